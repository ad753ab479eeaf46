//! Runs that did not finish: what they block, and resuming, rolling back or abandoning them.

use refit::{
    engine::{Control, WhenBlocked},
    model::{
        Code, Consent,
        Direction::{Back, Forward},
        Edit, Power, Protection, RunState,
        Status::{Applied, Blocked, Failed, RolledBack, Skipped},
    },
    render,
    sim::{Fault, Rule, State},
};

use super::{account::*, requests::*};

const RETYPED: &str = "web-1 InstanceType=m7i.large";

#[tokio::test(start_paused = true)]
async fn same_command_after_a_kill_names_the_run_instead_of_calling_it_done() {
    let account = Account::web(&["", ""]).await;
    let run = account.crash_after(&named("web-1", resize(NEW)), RETYPED).await;
    assert_has(render::run::unfinished(&run.summary(), "eu-west-1").cause.unwrap(), "may have left web-1");
    for edit in [resize(NEW), tag("A", "1"), power(Power::Stop)] {
        let change = account.change(&named("web-1", edit)).await;
        assert_has(
            finding(&change.findings, Code::UnfinishedRun).remedy.as_ref().unwrap(),
            &format!("refit resume {}", run.id),
        );
    }
    assert_eq!(account.run(&named("web-2", tag("A", "1"))).await.error, None);
}

#[tokio::test(start_paused = true)]
async fn plain_start_is_never_blocked_and_resume_then_causes_no_second_outage() {
    let account = Account::web(&[""]).await;
    account.crash_after(&web(resize(NEW)), RETYPED).await;
    assert_eq!(account.run(&web(power(Power::Start))).await.error, None);
    assert_eq!(statuses(&account.resume(Forward).await), [Applied]);
    // The start is repeated, since `running` may be an old read.
    assert_eq!(account.writes(), ["web-1 stop", RETYPED, "web-1 start", "web-1 start"]);
}

#[tokio::test(start_paused = true)]
async fn resume_shows_and_does_only_what_remains() {
    let account = Account::web(&["", ""]).await;
    let run = account.crash_after(&web(full_refit()), RETYPED).await;
    let plan = account.preview_resume(Forward).await.plan;
    let steps: Vec<_> = plan.changes[0].remaining_steps().map(|step| step.action.to_string()).collect();
    assert_eq!(steps, ["start", "await status checks"]);
    let report = account.resume(Forward).await;
    assert_eq!((statuses(&report), report.run), (vec![Applied; 2], Some(run.id)));
    assert_eq!((account.writes().len(), account.session.history(9).unwrap().len()), (10, 1));
}

#[tokio::test(start_paused = true)]
async fn rollback_reverses_what_was_in_flight_and_undo_what_had_finished() {
    let account = Account::web(&[""; 3]).await;
    let before = account.settings();
    account.crash_after(&web(full_refit()), "web-2 InstanceType=m7i.large").await;
    let report = account.resume(Back).await;
    assert_eq!((statuses(&report), error(&report)), (vec![RolledBack, Skipped], ""));
    assert_eq!(account.fleet(), ["m7i.large running", "t3.small running", "t3.small running"]);
    account.apply(account.preview_undo().await).await;
    assert_eq!(account.settings(), before);
}

#[tokio::test(start_paused = true)]
async fn abandon_lets_go_writes_nothing_and_can_still_be_undone() {
    let account = Account::web(&[""]).await;
    let run = account.crash_after(&web(resize(NEW)), RETYPED).await;
    account.session.abandon(&account.session.preview_abandon(&run.id).unwrap()).await.unwrap();
    assert_eq!(
        (account.writes().len(), account.session.run("last").unwrap().state()),
        (2, RunState::Abandoned)
    );
    assert_eq!(account.session.preview_resume(&run.id, Forward).await.unwrap_err().code.name(), "finished");
    account.apply(account.preview_undo().await).await;
    assert_eq!(account.fleet(), ["t3.small running"]);
}

#[tokio::test(start_paused = true)]
async fn failure_after_a_resume_also_reverses_the_first_attempt() {
    let account = Account::web(&["", ""]).await;
    let before = account.settings();
    account.crash_after(&web(full_refit()), RETYPED).await;
    account.sell_out(&[NEW]);
    assert_eq!(statuses(&account.resume(Forward).await), [RolledBack, Skipped]);
    assert_eq!(account.settings(), before);
}

#[tokio::test(start_paused = true)]
async fn rollback_that_was_cut_short_carries_on_back_and_is_no_success() {
    let account = Account::web(&["", ""]).await;
    account.sell_out(&[NEW]);
    account.crash_after(&web(resize(NEW)), "web-1 InstanceType=t3.small").await;
    let report = account.resume(Forward).await;
    assert_eq!((statuses(&report), error(&report)), (vec![RolledBack, Skipped], "rolled-back"));
    assert_eq!(account.fleet(), ["t3.small running"; 2]);
}

#[tokio::test(start_paused = true)]
async fn failures_before_the_break_still_count_against_the_limit() {
    let bad = "capacity_reservation = 'targeted'";
    let account = Account::web(&[bad, "", bad, ""]).await;
    account.crash_after(&rolling(|it| it.max_failures = 1), "web-2 stop").await;
    assert_eq!(statuses(&account.resume(Forward).await), [Applied, RolledBack, Skipped]);
    assert_eq!(
        account.fleet(),
        ["t3.small running", "m7i.large running", "t3.small running", "t3.small running"]
    );
    account.assert_no_write_to("web-4");
}

#[tokio::test(start_paused = true)]
async fn way_back_to_a_sold_out_type_ends_running_on_the_new_one() {
    let account = Account::web(&[""]).await;
    account.crash_after(&web(resize(NEW)), RETYPED).await;
    account.sell_out(&[OLD]);
    assert_eq!(statuses(&account.resume(Back).await), [Failed]);
    assert_eq!(account.fleet(), ["m7i.large running"]);
}

#[tokio::test(start_paused = true)]
async fn failed_way_back_never_makes_a_change_that_was_not_yet_made() {
    let account = Account::web(&[""]).await;
    account.crash_after(&web(resize(NEW)), "web-1 stop").await;
    account.sim.inject(Rule::on("StartInstances", refusal()).times(1));
    account.resume(Back).await;
    assert_eq!(
        (account.calls("ModifyInstanceAttribute"), account.fleet()),
        (vec![], vec!["t3.small running".into()])
    );
}

#[tokio::test(start_paused = true)]
async fn resize_that_was_to_end_stopped_goes_back_to_running() {
    let account = Account::web(&[""]).await;
    account.crash_after(&web(Edit { power: Some(Power::Stop), ..resize(NEW) }), RETYPED).await;
    assert_eq!(account.resume(Back).await.error, None);
    assert_eq!(account.fleet(), ["t3.small running"]);
}

#[tokio::test(start_paused = true)]
async fn way_back_asks_for_a_risk_that_the_run_did_not_accept() {
    let account = Account::web(&["", ""]).await;
    let preview = account.preview(&web(resize("m5d.large"))).await;
    let control = Control::default();
    tokio::select! {
        () = account.sim.wait_for(wrote("web-1 start")) => {}
        _ = account.apply_with(preview, [Code::Downtime].into(), WhenBlocked::ApplyNothing, &control) => panic!(),
    }
    let report = account.resume(Back).await;
    assert_eq!(statuses(&report), [Blocked, Skipped]);
    assert_has(report.error.unwrap().hint.unwrap(), "--allow instance-store");
    assert!(account.has_unfinished_run() && account.calls("StopInstances").len() == 1);
}

#[tokio::test(start_paused = true)]
async fn resume_asks_for_a_risk_that_has_come_up_before_the_stop() {
    let account = Account::web(&[""]).await;
    account.crash_after(&web(full_refit()), "web-1 CreateTags").await;
    account.edit("web-1", |it| it.auto_scaling_group = Some("frontend".into()));
    assert_eq!(
        account.preview_resume(Forward).await.plan.risks(),
        [Code::Downtime, Code::AutoScaling].into()
    );
}

#[tokio::test(start_paused = true)]
async fn rollback_straight_after_a_crash_is_not_misled_by_a_lagging_read() {
    for write in ["web-1 CreateTags", RETYPED, "web-1 start"] {
        let account = Account::web(&[""]).await;
        account.sim.edit(|fleet| fleet.timing.read_lag = 3000);
        let before = account.settings();
        account.crash_after(&web(full_refit()), write).await;
        assert_eq!(account.resume(Back).await.error, None);
        assert_eq!(account.settings(), before, "{write}");
    }
}

#[tokio::test(start_paused = true)]
async fn interrupted_resume_reverses_a_write_that_reads_did_not_show_yet() {
    let account = Account::web(&[""]).await;
    account.sim.edit(|fleet| fleet.timing.read_lag = 3000);
    let before = account.settings();
    account.crash_after(&web(full_refit()), "web-1 CreateTags").await;
    let control = Control::default();
    control.interrupt();
    account
        .apply_with(account.preview_resume(Forward).await, consent(), WhenBlocked::ApplyNothing, &control)
        .await;
    assert_eq!(account.settings(), before);
}

#[tokio::test(start_paused = true)]
async fn resume_reports_an_address_that_changed_before_the_crash() {
    let account = Account::web(&["public_ip = 'auto'"]).await;
    account.crash_after(&web(resize(NEW)), "web-1 start").await;
    let report = account.resume(Forward).await;
    assert_eq!(first(&report).new_public_ip.as_deref(), Some(&*account.instance("web-1").public_ip.unwrap()));
}

#[tokio::test(start_paused = true)]
async fn value_set_by_someone_else_blocks_resume_and_holds_the_rollout() {
    let account = Account::web(&["", ""]).await;
    account.crash_after(&web(resize(NEW)), RETYPED).await;
    account.edit("web-1", |it| it.instance_type = "c7i.large".into());
    let preview = account.preview_resume(Forward).await;
    assert_eq!(
        preview.plan.changes.iter().map(blockers).collect::<Vec<_>>(),
        [[Code::Moved], [Code::UnfinishedRun]]
    );
    assert!(account.session.confirm(preview, Consent::new(), WhenBlocked::ApplyNothing).is_err());
}

#[tokio::test(start_paused = true)]
async fn value_set_after_the_preview_of_a_resume_is_not_overwritten() {
    let account = Account::web(&[""]).await;
    account.crash_after(&web(resize(NEW)), "web-1 stop").await;
    let preview = account.preview_resume(Forward).await;
    account.edit("web-1", |it| it.instance_type = "c7i.large".into());
    let report = account.apply(preview).await;
    assert!(first(&report).left_stopped && account.has_unfinished_run());
    assert_eq!(account.writes(), ["web-1 stop"]);
}

#[tokio::test(start_paused = true)]
async fn stale_instance_does_not_keep_another_one_down() {
    let account = Account::web(&["", ""]).await;
    account.crash_after(&web(resize(NEW)), RETYPED).await;
    account.edit("web-2", |it| it.stop_protection = true);
    let report = account.resume(Forward).await;
    assert_eq!((statuses(&report), error(&report)), (vec![Applied, Blocked], "stale"));
    assert!(!account.has_unfinished_run());
}

#[tokio::test(start_paused = true)]
async fn instance_terminated_or_unreadable_meanwhile_blocks_its_resume() {
    let account = Account::web(&[""]).await;
    account.crash_after(&web(resize(NEW)), RETYPED).await;
    account.edit("web-1", |it| it.state = State::Terminated);
    assert_eq!(blockers(&account.preview_resume(Forward).await.plan.changes[0]), [Code::Moved]);
    account.sim.inject(Rule::on("DescribeInstances", Fault::Deny));
    assert_eq!(blockers(&account.preview_resume(Forward).await.plan.changes[0]), [Code::Unknown]);
}

#[tokio::test(start_paused = true)]
async fn every_other_kind_of_change_resumes_both_ways() {
    for (fleet, edit, write) in [
        ("", tag("A", "1"), "web-1 CreateTags"),
        ("", protect(Protection::Stop, true), "web-1 DisableApiStop=true"),
        ("", power(Power::Stop), "web-1 stop"),
        ("state = 'stopped'", power(Power::Start), "web-1 start"),
        ("state = 'stopped'", Edit { power: Some(Power::Start), ..resize(NEW) }, "web-1 start"),
        ("ebs_optimized = true", resize("t2.large"), "web-1 EbsOptimized=false"),
    ] {
        for direction in [Forward, Back] {
            let account = Account::web(&[fleet]).await;
            let before = account.settings();
            account.crash_after(&web(edit.clone()), write).await;
            assert_eq!(account.resume(direction).await.error, None, "{write} {direction:?}");
            assert_eq!(account.settings() == before, direction == Back, "{write}");
            assert_eq!(
                account.preview(&web(edit.clone())).await.plan.changes.is_empty(),
                direction == Forward
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn termination_can_be_finished_but_not_rolled_back() {
    let account = Account::web(&[""]).await;
    account.crash_after(&web(power(Power::Terminate)), "web-1 terminate").await;
    assert_eq!(blockers(&account.preview_resume(Back).await.plan.changes[0]), [Code::Irreversible]);
    assert_eq!(statuses(&account.resume(Forward).await), [Applied]);
    assert_eq!(account.fleet(), ["t3.small terminated"]);
    assert_eq!(account.writes(), ["web-1 terminate"]);
}
