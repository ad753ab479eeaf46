//! What is planned for a volume, what is refused, and how a modification ends.

use std::time::Duration;

use refit::model::{Code, Consent, Direction, Draft, Edit, Grade, Power, Status};
use refit::sim::{Fault, Rule};

use super::*;
use crate::engine::{account::*, requests::*};

#[tokio::test(start_paused = true)]
async fn growth_is_a_risk_and_is_followed_until_the_room_can_be_used() {
    let account = account("").await;
    let change = account.change(&modify("root", "size=100")).await;
    assert_eq!(Vec::from_iter(change.obstacles(&Consent::new()).map(|it| it.code)), [Code::VolumeGrowth]);
    assert_eq!(change.volume_costs[ROOT].monthly_difference().map(|it| (it * 100.0).round()), Some(616.0));
    account.assert_no_writes();

    let report = account.run(&modify("root", "size=100")).await;
    assert_eq!((statuses(&report), account.actions()), (vec![Status::Applied], vec!["ModifyVolume".into()]));
    assert_eq!(disks(&account), ["gp3 100 3000 125", AS_IT_WAS[1]]);
    let (sent, last) =
        (account.calls("ModifyVolume")[0].at, account.calls("DescribeVolumesModifications").pop());
    assert!((700..5000).contains(&(last.unwrap().at - sent).as_millis()));
    assert_has(first(&report).volumes.guest_commands.join("\n"), "sudo growpart");
    assert_eq!(account.session.run("last").unwrap().outcomes().next(), Some(first(&report)));
    assert_eq!(account.preview(&modify("root", "size=100")).await.plan.changes, []);
}

#[tokio::test(start_paused = true)]
async fn a_speed_that_is_not_asked_for_is_kept() {
    for (device, settings, ends) in [
        ("sdf", "type=gp3", [AS_IT_WAS[0], "gp3 2000 6000 250"]),
        (DATA, "type=gp3 size=3000", [AS_IT_WAS[0], "gp3 3000 6000 250"]),
        (DATA, "type=gp3 iops=4000", [AS_IT_WAS[0], "gp3 2000 4000 250"]),
        (DATA, "type=io2 iops=20000", [AS_IT_WAS[0], "io2 2000 20000 0"]),
        (ROOT, "type=io2", ["io2 30 3000 0", AS_IT_WAS[1]]),
        (ROOT, "throughput=500", ["gp3 30 3000 500", AS_IT_WAS[1]]),
    ] {
        let account = account("").await;
        let report = account.run(&modify(device, settings)).await;
        assert_eq!((error(&report), disks(&account)), ("", ends.map(String::from).into()), "{settings}");
        assert_eq!(first(&report).volumes.guest_commands.is_empty(), !settings.contains("size"));
    }
}

#[tokio::test(start_paused = true)]
async fn gp3_gets_the_throughput_that_provisioned_iops_gave_as_far_as_it_can() {
    for (has, settings, ends, is_slower) in [
        ("'io2', iops = 4000", "type=gp3", "gp3 500 4000 1000", false),
        ("'io2', iops = 12000", "type=gp3", "gp3 500 12000 2000", true),
        ("'io2', iops = 12000", "type=gp3 iops=3000", "gp3 500 3000 750", true),
        ("'io1', iops = 12000", "type=gp3", "gp3 500 12000 500", false),
    ] {
        let account = Account::web(&[&format!("disks = [{{ size = 500, type = {has} }}]")]).await;
        let preview = account.preview(&modify(ROOT, settings)).await;
        assert_eq!(preview.plan.changes[0].findings.iter().any(|it| it.code == Code::VolumeSpeed), is_slower);
        assert_eq!((error(&account.apply(preview).await), &*disks(&account)[0]), ("", ends));
    }
}

#[tokio::test(start_paused = true)]
async fn what_ebs_would_refuse_is_blocked_in_the_preview() {
    let account = account("").await;
    for (device, settings, code, says) in [
        (ROOT, "size=29", Code::VolumeShrink, "cannot shrink"),
        ("/dev/sdz", "size=29", Code::NotFound, "no volume at /dev/sdz"),
        (ROOT, "type=st1 size=500", Code::BadSetting, "root volume"),
        (ROOT, "type=gp9", Code::BadSetting, "not a volume type"),
        (ROOT, "iops=15001", Code::BadSetting, "15001 IOPS"),
        (ROOT, "iops=2999", Code::BadSetting, "2999 IOPS"),
        (ROOT, "throughput=751", Code::BadSetting, "751 MiB/s"),
        (DATA, "size=16385", Code::BadSetting, "16385 GiB"),
        (DATA, "size=99999999999", Code::BadSetting, "GiB"),
        (DATA, "iops=6000", Code::BadSetting, "IOPS as gp2"),
        (DATA, "throughput=250", Code::BadSetting, "throughput as gp2"),
        (DATA, "type=io1", Code::MissingSetting, "needs a number of IOPS"),
    ] {
        let change = account.change(&modify(device, settings)).await;
        assert_eq!((blockers(&change), change.steps.len()), (vec![code], 0), "{settings}");
        assert_has(&finding(&change.findings, code).message, says);
    }
    let doomed = Edit { power: Some(Power::Terminate), ..edit(ROOT, "size=40") };
    assert_eq!(blockers(&account.change(&named("web-1", doomed)).await), [Code::Unsupported]);
    let shared = super::account(", shared = true").await;
    assert_eq!(blockers(&shared.change(&modify(DATA, "size=2001")).await), [Code::Unsupported]);
}

#[tokio::test(start_paused = true)]
async fn a_type_that_is_slower_is_warned_of() {
    let account = account("").await;
    for (device, settings, says) in
        [(ROOT, "type=gp2", "from 3000 to 100 IOPS"), (DATA, "type=st1", "hard disk")]
    {
        let change = account.change(&modify(device, settings)).await;
        assert_has(&finding(&change.findings, Code::VolumeSpeed).message, says);
    }
    assert_eq!(account.change(&modify(DATA, "type=gp3")).await.findings, []);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_planned_without_the_reads_but_a_price_may_be_missing() {
    for (read, blocked) in
        [("DescribeVolumes", true), ("DescribeVolumesModifications", true), ("GetProducts", false)]
    {
        let account = account("").await;
        account.sim.inject(Rule::on(read, Fault::Deny));
        let change = account.change(&modify(ROOT, "size=40")).await;
        assert_eq!(blockers(&change), Vec::from_iter(blocked.then_some(Code::Unknown)), "{read}");
    }
}

#[tokio::test(start_paused = true)]
async fn one_modification_at_a_time_and_four_a_day() {
    let account = account("").await;
    for size in 31..35 {
        assert_eq!(error(&account.run(&modify(ROOT, &format!("size={size}"))).await), "");
        assert_eq!(blockers(&account.change(&modify(ROOT, "size=40")).await), [Code::VolumeBusy]);
        an_hour_passes().await;
    }
    let change = account.change(&modify(ROOT, "size=40")).await;
    assert_eq!(finding(&change.findings, Code::VolumeQuota).grade, Grade::Warning);
    let report = account.run(&modify(ROOT, "size=40")).await;
    assert_has(message(&report), "four modifications in any 24 hours");
    assert_has(message(&report), "Wait until");
    assert_eq!((statuses(&report), first(&report).volumes.guest_commands.len()), (vec![Status::Failed], 0));
    assert_eq!((account.calls("ModifyVolume").len(), &*disks(&account)[0]), (5, "gp3 34 3000 125"));
}

#[tokio::test(start_paused = true)]
async fn a_modification_that_fails_later_is_reported_and_can_be_tried_again() {
    let account = account(", modification_fails = true").await;
    let report = account.run(&modify(DATA, "size=2010")).await;
    assert_has(message(&report), "and then it failed");
    assert_eq!(
        (statuses(&report), disks(&account)),
        (vec![Status::Failed], AS_IT_WAS.map(String::from).into())
    );
    assert_eq!(first(&report).volumes.guest_commands, [""; 0]);

    account.edit("web-1", |it| it.disks[1].modification_fails = false);
    an_hour_passes().await;
    let preview = account.preview(&modify(DATA, "size=2010")).await;
    account.sim.inject(Rule::on(
        "DescribeVolumesModifications",
        Fault::OldRead(Duration::from_secs(5)..Duration::from_secs(6)),
    ));
    assert_eq!(error(&account.apply(preview).await), "");
    assert_eq!(disks(&account)[1], "gp2 2010 6030 0");
}

#[tokio::test(start_paused = true)]
async fn a_volume_that_somebody_else_has_changed_is_left_alone() {
    let account = account("").await;
    let preview = account.preview(&modify(ROOT, "iops=4000")).await;
    account.edit("web-1", |it| it.disks[0].size = Some(50));
    assert_eq!(error(&account.apply(preview).await), "stale");
    account.assert_no_writes();

    // The same, while the resize before it is under way.
    let mut both = edit(ROOT, "iops=4000");
    both.instance.instance_type = Some(NEW.into());
    let preview = account.preview(&named("web-1", both)).await;
    let meddle = async |_: &_| account.edit("web-1", |it| it.disks[0].iops = Some(9000));
    let report = account.apply_and(preview, wrote("web-1 stop"), meddle).await;
    assert_has(message(&report), "somebody else modified /dev/xvda");
    assert_eq!((account.calls("ModifyVolume").len(), account.fleet()), (0, vec![format!("{NEW} running")]));
}

#[tokio::test(start_paused = true)]
async fn a_resize_that_is_rolled_back_grows_nothing_and_a_refused_growth_keeps_the_resize() {
    let mut both = edit(ROOT, "size=40");
    both.instance.instance_type = Some(NEW.into());
    let account = account("").await;
    account.sell_out(&[NEW]);
    assert_eq!(statuses(&account.run(&named("web-1", both.clone())).await), [Status::RolledBack]);
    assert_eq!(account.calls("ModifyVolume"), []);

    account.sell_out(&[]);
    account.sim.inject(Rule::on("ModifyVolume", Fault::Deny));
    assert_has(message(&account.run(&named("web-1", both.clone())).await), "the steps before that stand");
    assert_eq!(account.fleet(), [format!("{NEW} running")]);

    // An instance that was meant to end stopped is not reported as stranded.
    (both.instance.instance_type, both.power) = (Some(OLD.into()), Some(Power::Stop));
    assert_eq!(error(&account.run(&named("web-1", both)).await), "failed");
    assert_eq!(account.fleet(), [format!("{OLD} stopped")]);
}

#[tokio::test(start_paused = true)]
async fn undo_waits_its_turn_and_reverses_all_but_the_growth() {
    let account = account("").await;
    account.run(&modify(DATA, "type=gp3 size=2010")).await;
    assert_eq!(blockers(&account.preview_undo().await.plan.changes[0]), [Code::VolumeBusy]);
    an_hour_passes().await;
    let undo = account.preview_undo().await;
    assert_has(&finding(&undo.plan.changes[0].findings, Code::Irreversible).message, "stays at 2010 GiB");
    assert_eq!(error(&account.apply(undo).await), "");
    assert_eq!(disks(&account)[1], "gp2 2010 6030 0");

    account.run(&modify(ROOT, "size=40")).await;
    assert!(!account.session.run("last").unwrap().plan.is_reversible());
    assert_eq!(blockers(&account.preview_undo().await.plan.changes[0]), [Code::Irreversible]);
}

#[tokio::test(start_paused = true)]
async fn a_modification_that_outlasts_its_time_out_is_unknown_until_it_is_resumed() {
    let account = account("").await;
    account.sim.edit(|fleet| fleet.timing.modify = 45 * 60 * 1000);
    let report = account.run(&modify(ROOT, "size=40")).await;
    assert_eq!((statuses(&report), first(&report).volumes.guest_commands.len()), (vec![Status::Unknown], 0));
    assert_eq!(
        blockers(&account.preview_resume(Direction::Back).await.plan.changes[0]),
        [Code::Irreversible]
    );
    let report = account.resume(Direction::Forward).await;
    assert_eq!((statuses(&report), account.calls("ModifyVolume").len()), (vec![Status::Applied], 1));
    assert!(account.sim.calls().pop().unwrap().at >= Duration::from_mins(45));
    assert_has(first(&report).volumes.guest_commands.join("\n"), "growpart");
}

#[tokio::test(start_paused = true)]
async fn the_commands_suit_the_guest_and_name_the_volume() {
    let account = Account::web(&["volumes = 2", "volumes = 2; platform = 'windows'"]).await;
    let report = account.run(&web(edit("sdf", "size=5000"))).await;
    for (outcome, tool) in report.outcomes.values().zip(["resize2fs", "Resize-Partition"]) {
        assert_has(outcome.volumes.guest_commands.join("\n"), tool);
    }
    let serial = account.instance("web-1").modifications[0].volume_id.replace('-', "");
    assert_has(
        first(&report).volumes.guest_commands.join("\n"),
        &format!("*{serial})\ndisk=${{disk:-/dev/xvdf}}"),
    );
}

#[tokio::test(start_paused = true)]
async fn staged_volumes_are_copied_as_one_command_each_with_its_own_risk() {
    let account = account("").await;
    let (mut draft, mut both) = (Draft::default(), edit(ROOT, "size=40 iops=4000"));
    both.instance.volumes.extend(edit(DATA, "type=gp3").instance.volumes);
    let plan = account.preview(&named("web-1", both.clone())).await.plan;
    let key = &plan.changes[0].key;
    draft.stage(key, |edit| *edit = both);
    assert_eq!(
        Vec::from_iter(refit::render::command::commands(&draft, &plan, &[]).replace(&*key.id, "ID").lines()),
        [
            "refit volume --device=/dev/sdf --type=gp3 --id ID",
            "refit volume --device=/dev/xvda --size=40 --iops=4000 --id ID --allow volume-growth",
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn nothing_is_sent_blind_when_the_read_before_it_fails() {
    for (read, write) in
        [("DescribeVolumesModifications", "ModifyVolume"), ("DescribeSnapshots", "CreateSnapshots")]
    {
        let account = account("").await;
        let preview = account.preview(&with_snapshots(modify(DATA, "type=gp3"))).await;
        let has_come = |sim: &refit::sim::Sim| sim.writes().iter().any(|it| it.action == write);
        account.crash(preview, Rule::on(write, Fault::HangAfter).real_only(), has_come).await;
        account.sim.inject(Rule::on(read, Fault::Deny));
        assert_eq!(statuses(&account.resume(Direction::Forward).await), [Status::Unknown], "{read}");
        account.sim.clear_faults();
        assert_eq!(error(&account.resume(Direction::Forward).await), "");
        assert_eq!(account.calls(write).len(), 1, "{read}");
    }
    let account = account("").await;
    account.sim.inject(Rule::on("DescribeSnapshots", Fault::Deny));
    assert_has(
        message(&account.run(&with_snapshots(modify(DATA, "type=gp3"))).await),
        "the check before it failed",
    );
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn an_undo_leaves_alone_another_volume_at_the_device() {
    let account = account("").await;
    account.run(&modify(DATA, "type=gp3")).await;
    an_hour_passes().await;
    let mut undo = refit::plan::undo(&account.session.run("last").unwrap(), Default::default()).unwrap();
    *undo.entries[0].edit.undoing.as_mut().unwrap().volumes.get_mut(DATA).unwrap() = "vol-detached".into();
    assert_eq!(blockers(&account.change(&undo).await), [Code::Moved]);
}

#[tokio::test(start_paused = true)]
async fn an_old_read_of_an_earlier_modification_with_the_same_target_is_not_taken_for_this_one() {
    let account = account("").await;
    for settings in ["iops=4000", "iops=3000"] {
        account.run(&modify(ROOT, settings)).await;
        an_hour_passes().await;
    }
    let preview = account.preview(&modify(ROOT, "iops=4000")).await;
    let age = Duration::from_mins(90);
    let read_old = async |_: &_| {
        account
            .sim
            .inject(Rule::on("DescribeVolumesModifications", Fault::OldRead(age..age * 61 / 60)).times(2))
    };
    account.sim.edit(|fleet| fleet.timing.modify = 10_000);
    let has_come = |sim: &refit::sim::Sim| sim.writes().len() == 3;
    let began = tokio::time::Instant::now();
    assert_eq!(error(&account.apply_and(preview, has_come, read_old).await), "");
    assert!(began.elapsed() >= Duration::from_secs(10));
}

#[tokio::test(start_paused = true)]
async fn a_size_that_cannot_be_used_yet_is_not_called_done() {
    let account = account("").await;
    account.sim.edit(|fleet| fleet.timing.modify = 3_600_000);
    account.run(&modify(ROOT, "size=40")).await;
    account.session.abandon(&account.session.run("last").unwrap()).await.unwrap();
    let plan = account.preview(&modify(ROOT, "size=40")).await.plan;
    assert_has(&finding(&plan.remarks[0].findings, Code::VolumeBusy).message, "still modifying");
}
