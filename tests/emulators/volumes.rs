//! Volumes and snapshots on moto, where a modification completes at once.

use aws_sdk_ec2::types::VolumeType;

use super::account::Account;

#[test]
#[ignore = "needs .ci/emulators"]
fn a_root_volume_grows_and_becomes_gp3_after_a_tagged_snapshot() {
    let account = Account::on_moto();
    let id = account.launch("web-1", "t3.small", &[]);
    let volume_id =
        account.instance(&id).block_device_mappings()[0].ebs().unwrap().volume_id.clone().unwrap();

    let line = "volume --name web-1 --size 100 --type gp3 --snapshot --allow volume-growth --yes -o json";
    let applied = account.sandbox.run(line).exits(0).json();
    let volume = account
        .granted(account.ec2.describe_volumes().volume_ids(&volume_id).send())
        .volumes
        .unwrap()
        .remove(0);
    assert_eq!(
        (volume.size, volume.volume_type, volume.iops),
        (Some(100), Some(VolumeType::Gp3), Some(3000))
    );

    let named = applied["changes"][0]["snapshots"][0]["snapshot_id"].as_str().unwrap();
    let snapshot = account
        .granted(account.ec2.describe_snapshots().snapshot_ids(named).send())
        .snapshots
        .unwrap()
        .remove(0);
    assert_eq!(snapshot.volume_id(), Some(&*volume_id));
    assert!(
        snapshot
            .tags()
            .iter()
            .any(|it| it.key() == Some("refit:run") && it.value() == applied["run"].as_str())
    );

    account.sandbox.run(line).exits(0);
    assert_eq!(account.wiretap.writes(), ["CreateSnapshots", "ModifyVolume"]);
}
