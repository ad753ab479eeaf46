//! Whatever goes wrong, a drained instance is registered again, or the outcome says that it is not.

use std::time::Duration;

use refit::engine::{Control, WhenBlocked};
use refit::model::{Code, Direction, Status};
use refit::sim::{Fault, Rule, Sim, State};

use super::{ADMIN, draining, dropped, members, tier};
use crate::engine::{account::*, requests::*};

fn is_draining(sim: &Sim) -> bool {
    sim.writes().iter().any(|call| call.action == "DeregisterTargets")
}

#[tokio::test(start_paused = true)]
async fn a_target_that_never_turns_healthy_is_rolled_back_unless_told_otherwise() {
    for (rollback, status, ends) in [(true, Status::RolledBack, OLD), (false, Status::Failed, NEW)] {
        let account = tier(&["unhealthy_on = ['m7i.large']", ""], "").await;
        let before = members(&account.sim.fleet());
        let report = account.run(&draining(|it| it.rollback = rollback)).await;
        assert_eq!(statuses(&report), [status, Status::Skipped]);
        assert_eq!(account.fleet(), [format!("{ends} running"), format!("{OLD} running")]);
        assert_eq!((dropped(&account.sim.fleet()), members(&account.sim.fleet())), (0, before));
    }
}

#[tokio::test(start_paused = true)]
async fn a_target_that_was_unhealthy_before_is_put_back_and_not_waited_for() {
    let account = tier(&["unhealthy_on = ['t3.small', 'm7i.large']", "", ""], "").await;
    assert_eq!(statuses(&account.run(&draining(|_| ())).await), [Status::Applied; 3]);
    assert_eq!(members(&account.sim.fleet()).len(), 3);
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_ends_a_drain_at_once_and_stops_nothing() {
    let account = tier(&["", ""], "").await;
    account.sim.edit(|fleet| fleet.target_groups[0].delay = 3600);
    let preview = account.preview(&draining(|_| ())).await;
    let report = account.apply_and(preview, is_draining, async |control| control.interrupt()).await;
    assert_eq!(statuses(&report), [Status::RolledBack, Status::Skipped]);
    assert_eq!((account.calls("StopInstances"), members(&account.sim.fleet()).len()), (vec![], 2));
    assert!(account.sim.elapsed() < Duration::from_secs(30));
}

#[tokio::test(start_paused = true)]
async fn a_second_group_that_refuses_puts_it_back_in_the_first() {
    let account = tier(&["", ""], ADMIN).await;
    let before = members(&account.sim.fleet());
    account.sim.inject(Rule::on("DeregisterTargets", Fault::Deny).skip(1));
    let report = account.run(&draining(|_| ())).await;
    assert_eq!(statuses(&report), [Status::RolledBack, Status::Skipped]);
    assert_eq!((account.calls("StopInstances"), members(&account.sim.fleet())), (vec![], before));
}

#[tokio::test(start_paused = true)]
async fn a_refused_registration_halts_without_a_second_outage_and_a_resume_makes_it() {
    let account = tier(&["", ""], "").await;
    account.sim.inject(Rule::on("RegisterTargets", Fault::Deny));
    let report = account.run(&draining(|it| it.max_failures = 5)).await;
    assert_eq!(statuses(&report), [Status::Failed, Status::Skipped]);
    assert_has(message(&report), "STILL TO DO: register in web");
    assert_eq!(
        (account.calls("StopInstances").len(), members(&account.sim.fleet())),
        (1, vec!["web web-2:80".into()])
    );

    account.sim.clear_faults();
    assert_eq!(error(&account.resume(Direction::Forward).await), "");
    assert_eq!(
        (account.fleet(), members(&account.sim.fleet()).len()),
        (vec!["m7i.large running".into(); 2], 2)
    );
}

#[tokio::test(start_paused = true)]
async fn an_instance_left_stopped_stays_owed_until_a_resume_can_start_it() {
    let account = tier(&["", ""], "").await;
    account.sell_out(&[OLD, NEW]);
    let report = account.run(&draining(|_| ())).await;
    assert_eq!((error(&report), first(&report).resumable), ("left-stopped", true));
    assert_has(message(&report), "STILL TO DO: register in web");

    account.sell_out(&[]);
    account.resume(Direction::Back).await;
    assert_eq!(
        (account.fleet(), members(&account.sim.fleet()).len()),
        (vec!["t3.small running".into(); 2], 2)
    );
    assert!(!account.has_unfinished_run());
}

#[tokio::test(start_paused = true)]
async fn an_undo_of_an_abandoned_run_starts_and_registers_it() {
    for write in [" DeregisterTargets", "web-1 stop"] {
        let account = tier(&["", ""], "").await;
        let run = account.crash_after(&draining(|_| ()), write).await;
        assert_eq!(run.summary().still_to_do, ["web-1: register in web"]);
        account.session.abandon(&run).await.unwrap();
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_eq!(error(&account.apply(account.preview_undo().await).await), "", "{write}");
        assert_eq!(
            (account.fleet(), members(&account.sim.fleet()).len()),
            (vec!["t3.small running".into(); 2], 2)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn one_that_somebody_stops_during_its_drain_stays_stopped_and_is_said_to_be_out() {
    let account = tier(&["", ""], "").await;
    let preview = account.preview(&draining(|_| ())).await;
    let stop = async |_: &Control| account.edit("web-1", |it| it.state = State::Stopped);
    let report = account.apply_and(preview, is_draining, stop).await;
    assert_eq!((first(&report).status, account.instance("web-1").state), (Status::Failed, State::Stopped));
    assert_has(message(&report), "STILL TO DO: register in web");

    assert_eq!(error(&account.apply(account.preview_undo().await).await), "");
    assert_eq!((account.instance("web-1").state, members(&account.sim.fleet()).len()), (State::Running, 2));
}

#[tokio::test(start_paused = true)]
async fn one_that_somebody_starts_again_is_still_registered() {
    let account = tier(&["", ""], "").await;
    let preview = account.preview(&draining(|_| ())).await;
    let start = async |_: &Control| account.edit("web-1", |it| it.state = State::Pending);
    let report = account.apply_and(preview, wrote("web-1 stop"), start).await;
    assert_eq!(first(&report).status, Status::Failed);
    assert_eq!((account.instance("web-1").state, members(&account.sim.fleet()).len()), (State::Running, 2));
}

#[tokio::test(start_paused = true)]
async fn one_wrong_reply_does_not_end_a_drain() {
    let account = tier(&["", ""], "").await;
    let preview = account.preview(&draining(|_| ())).await;
    let gone = Fault::refuse(400, "TargetGroupNotFound", "One or more target groups not found");
    let mislead =
        async |_: &Control| account.sim.inject(Rule::on("DescribeTargetHealth", gone).skip(2).times(1));
    assert_eq!(error(&account.apply_and(preview, is_draining, mislead).await), "");
    assert_eq!(dropped(&account.sim.fleet()), 0);
}

#[tokio::test(start_paused = true)]
async fn a_group_that_is_deleted_meanwhile_is_owed_nothing() {
    let account = tier(&["", ""], ADMIN).await;
    let preview = account.preview(&draining(|_| ())).await;
    let delete = async |_: &Control| account.sim.edit(|fleet| _ = fleet.target_groups.pop());
    let report = account.apply_and(preview, wrote("web-1 stop"), delete).await;
    assert_eq!(
        (statuses(&report), first(&report).left_deregistered()),
        (vec![Status::Failed, Status::Skipped], false)
    );
    assert_eq!((account.has_unfinished_run(), members(&account.sim.fleet()).len()), (false, 2));
    assert_eq!(error(&account.apply(account.preview_undo().await).await), "");
    assert_eq!(account.fleet(), ["t3.small running"; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_resume_asks_before_it_drains_the_last_healthy_target() {
    let account = tier(&["", ""], "").await;
    let (request, control) = (draining(|_| ()), Control::default());
    let preview = account.preview(&request).await;
    tokio::select! {
    () = account.sim.wait_for(wrote(" RegisterTargets")) => {}
    _ = account.apply_with(preview, [Code::Downtime].into(), WhenBlocked::ApplyNothing, &control) => panic!("it ended"),
    }
    account.edit("web-2", |it| it.unhealthy_on = vec![OLD.into()]);
    let plan = account.preview_resume(Direction::Back).await.plan;
    assert_eq!(
        Vec::from_iter(plan.changes[0].obstacles(&plan.standing_consent()).map(|it| it.code)),
        [Code::MinHealthy]
    );
}
