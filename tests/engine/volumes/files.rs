//! Volumes in request files.

use refit::model::Code;

use super::*;
use crate::engine::{account::*, file::SMALL};

const GROWN: &str =
    "volumes = [{ device_name = '/dev/sdf', ebs = { volume_size = 2010, volume_type = 'gp3' } }]";

#[tokio::test(start_paused = true)]
async fn only_the_new_key_changes_an_existing_volume() {
    let account = account("").await;
    for key in ["", "modify_volumes = false"] {
        let plan = account.table(&format!("name = 'web-1'; {GROWN}; {key}")).await.plan;
        assert_has(
            &finding(&plan.remarks[0].findings, Code::NotInPlace).message,
            "size is 2000 GiB, not 2010 GiB",
        );
        assert_eq!((plan.changes, account.calls("DescribeVolumesModifications")), (vec![], vec![]));
    }
    account.converge(&format!("name = 'web-1'; {GROWN}; modify_volumes = true; snapshot = true")).await;
    assert_eq!(account.actions(), ["CreateSnapshots", "ModifyVolume"]);
    assert_eq!(disks(&account), [AS_IT_WAS[0], "gp3 2010 6000 250"]);
}

#[tokio::test(start_paused = true)]
async fn what_no_modification_can_change_is_still_a_warning() {
    let account = account("").await;
    let volumes = "volumes = [{ device_name = 'root', ebs = { volume_size = 40, encrypted = true } }]";
    let plan = account.table(&format!("name = 'web-1'; {volumes}; modify_volumes = true")).await.plan;
    assert_eq!(
        finding(&plan.changes[0].findings, Code::NotInPlace).message,
        "its /dev/xvda encryption is false, not true"
    );
}

#[tokio::test(start_paused = true)]
async fn a_limit_goes_by_what_the_volume_has() {
    let account = Account::web(&["disks = [{ size = 100, iops = 12000 }]"]).await;
    let volumes = "volumes = [{ device_name = 'root', ebs = { throughput = 1000 } }]";
    account.converge(&format!("name = 'web-1'; {volumes}; modify_volumes = true")).await;
    assert_eq!(disks(&account), ["gp3 100 12000 1000"]);
}

#[tokio::test(start_paused = true)]
async fn a_new_instance_is_launched_with_its_volumes_and_not_modified() {
    let account = Account::with_parts(&[]).await;
    account
        .converge(&format!("name = 'web-1'; {SMALL}; {GROWN}; modify_volumes = true; snapshot = true"))
        .await;
    assert_eq!((account.actions(), account.sim.disks("web-1")[1].size), (vec!["RunInstances".into()], 2010));
}

#[tokio::test(start_paused = true)]
async fn a_key_that_could_do_nothing_is_an_error() {
    let account = account("").await;
    for (keys, says) in [
        ("modify_volumes = true", "gives no volume"),
        ("snapshot = true", "has neither"),
        ("snapshot = true; state = 'absent'; instance_type = 't3.large'", "cannot be given together"),
    ] {
        assert_has(account.try_table(&format!("name = 'web-1'; {keys}")).await.unwrap_err().brief(), says);
    }
}
