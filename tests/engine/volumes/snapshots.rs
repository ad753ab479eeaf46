//! Snapshots before a resize or a modification.

use refit::model::{Code, Report, Status};
use refit::sim::{Fault, Rule};

use super::*;
use crate::engine::{account::*, requests::*};

/// The devices of the snapshots in the report, which must be just those that the account has.
pub fn named_in(account: &Account, report: &Report) -> Vec<String> {
    let (named, held) = (&first(report).volumes.snapshots, account.instance("web-1").snapshots);
    assert_eq!(
        Vec::from_iter(named.iter().map(|it| (&it.snapshot_id, &it.volume_id, &it.device_name))),
        Vec::from_iter(held.iter().map(|it| (&it.id, &it.volume_id, &it.disk.device)))
    );
    named.iter().map(|it| it.device_name.clone()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_modification_takes_a_tagged_snapshot_of_its_own_volume_first() {
    for (device, size) in [(ROOT, 30), (DATA, 2000)] {
        let (account, request) = (account("").await, with_snapshots(modify(device, "size=2010")));
        let report = account.run(&request).await;
        assert_eq!(account.actions(), ["CreateSnapshots", "ModifyVolume"]);
        assert_eq!(named_in(&account, &report), [device]);
        let instance = account.instance("web-1");
        let snapshot = &instance.snapshots[0];
        assert_eq!((snapshot.disk.size, &snapshot.tags["refit:instance"]), (size, &instance.id));
        assert_eq!(snapshot.tags.get("refit:run"), report.run.as_ref());
        assert_eq!(account.preview(&request).await.plan.changes, []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_resize_takes_every_volume_before_the_stop_and_a_rollback_keeps_them() {
    let account = account("").await;
    account.sell_out(&[NEW]);
    let report = account.run(&with_snapshots(web(resize(NEW)))).await;
    assert_eq!(account.actions()[..2], ["CreateSnapshots", "StopInstances"]);
    assert_eq!(
        (statuses(&report), named_in(&account, &report)),
        (vec![Status::RolledBack], vec![ROOT.into(), DATA.into()])
    );
}

#[tokio::test(start_paused = true)]
async fn without_its_snapshots_nothing_else_is_done() {
    let denied = account("").await;
    denied.sim.inject(Rule::on("CreateSnapshots", Fault::Deny));
    let failing = account(", snapshot_fails = true").await;
    failing.sim.edit(|fleet| fleet.timing.snapshot = 0);
    for (account, writes) in [(denied, 0), (failing, 1)] {
        let report = account.run(&with_snapshots(web(resize(NEW)))).await;
        assert_has(message(&report), "could not snapshot");
        assert_eq!((statuses(&report), account.actions().len()), (vec![Status::Failed], writes));
        assert_eq!(account.fleet(), [format!("{OLD} running")]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_that_fails_during_the_run_is_not_offered_as_one() {
    let account = account(", snapshot_fails = true").await;
    account.sim.edit(|fleet| fleet.timing.snapshot = 500);
    let report = account.run(&with_snapshots(modify(DATA, "size=2010"))).await;
    assert_has(&finding(&first(&report).findings, Code::Snapshot).message, "key is not accessible");
    assert_eq!(first(&report).volumes.snapshots, []);
}

#[tokio::test(start_paused = true)]
async fn a_second_run_waits_for_its_turn_and_names_only_its_own() {
    let account = account("").await;
    account.run(&with_snapshots(web(resize(NEW)))).await;
    let report = account.run(&with_snapshots(modify(ROOT, "size=40"))).await;
    let held = account.instance("web-1").snapshots;
    assert_eq!((error(&report), held.len()), ("", 3));
    assert_eq!(
        Vec::from_iter(first(&report).volumes.snapshots.iter().map(|it| &it.snapshot_id)),
        [&held[2].id]
    );
    assert!(account.calls("CreateSnapshots").iter().any(|it| it.error.is_some()));
}

#[tokio::test(start_paused = true)]
async fn an_undo_takes_none() {
    let account = account("").await;
    account.run(&with_snapshots(web(resize(NEW)))).await;
    assert_eq!(error(&account.apply(account.preview_undo().await).await), "");
    assert_eq!((account.calls("CreateSnapshots").len(), account.instance("web-1").snapshots.len()), (1, 2));
}
