//! Standby for the length of an outage.

use std::time::Duration;

use refit::engine::{Control, WhenBlocked};
use refit::model::{Code, Direction, Event, Power, Request, Status};
use refit::sim::{Fault, Rule, State};

use super::{group, shape};
use crate::engine::{
    account::*,
    draining::{draining, dropped},
    requests::*,
};

const AT_MINIMUM: &str = "min = 3; max = 3";
const OWN_GROUP: &str = "[[target_group]]; name = 'admin'; delay = 5; targets = [{ instance = 'web-1', port = 9000 }, { instance = 'web-2' }]";

fn only_the_first() -> Request {
    Request { rollout: draining(|_| ()).rollout, ..named("web-1", resize(NEW)) }
}

/// A group that is out of shape may take a while to act on it.
async fn assert_as_found(account: &Account, before: &[String], case: &str) {
    tokio::time::sleep(Duration::from_mins(2)).await;
    let fleet = account.sim.fleet();
    assert_eq!(
        (&shape(&fleet)[..], dropped(&fleet), account.has_unfinished_run()),
        (before, 0, false),
        "{case}"
    );
}

#[tokio::test(start_paused = true)]
async fn members_go_on_standby_and_the_group_ends_as_it_was_where_an_undrained_one_is_replaced() {
    for keys in [AT_MINIMUM, "min = 1; max = 3"] {
        for edit in [resize(NEW), power(Power::Reboot), power(Power::Relocate)] {
            let account = group(&[""; 3], keys, OWN_GROUP).await;
            let before = shape(&account.sim.fleet());
            let preview = account.preview(&Request { rollout: draining(|_| ()).rollout, ..web(edit) }).await;
            assert!(!preview.plan.risks().contains(&Code::AutoScaling));
            assert_eq!(statuses(&account.apply(preview).await), [Status::Applied; 3]);
            assert_eq!(account.calls("UpdateAutoScalingGroup").len(), if keys == AT_MINIMUM { 6 } else { 0 });
            assert_as_found(&account, &before, keys).await;
        }
    }
    let account = group(&[""; 3], AT_MINIMUM, "").await;
    account.run(&named("web-1", resize(NEW))).await;
    assert_eq!(account.sim.fleet().scaling_groups[0].replaced, 1);
}

#[tokio::test(start_paused = true)]
async fn standby_surrounds_the_drain_and_shows_its_countdown() {
    let account = group(&[""; 3], AT_MINIMUM, "").await;
    assert_eq!(error(&account.run(&only_the_first()).await), "");
    let expected = "UpdateAutoScalingGroup EnterStandby DeregisterTargets StopInstances ModifyInstanceAttribute \
        StartInstances RegisterTargets ExitStandby UpdateAutoScalingGroup";
    assert_eq!(Vec::from_iter(account.sim.writes().into_iter().map(|it| it.action)).join(" "), expected);
    assert!(
        account
            .events()
            .contains(&Event::Waiting("draining from web (2 of 2 healthy), under 30s left".into()))
    );
}

#[tokio::test(start_paused = true)]
async fn a_batch_is_no_larger_than_the_group_can_spare() {
    for (minimum, most) in [(6, 1), (4, 2), (0, 3)] {
        let account = group(&[""; 6], &format!("min = {minimum}"), "").await;
        let before = shape(&account.sim.fleet());
        assert_eq!(error(&account.run(&draining(|it| it.batch = 3.try_into().unwrap())).await), "");
        let out = account.actions().into_iter().scan(0, |out, action| {
            *out += i32::from(action == "EnterStandby") - i32::from(action == "ExitStandby");
            Some(*out)
        });
        assert_eq!(out.max(), Some(most), "minimum {minimum}");
        assert_as_found(&account, &before, "").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollback_comes_off_standby_only_once_it_is_healthy() {
    let unhealthy = format!("unhealthy_on = ['{NEW}']");
    for (keys, sold_out) in [(unhealthy.as_str(), &[][..]), ("", &[NEW])] {
        let account = group(&[keys, "", ""], AT_MINIMUM, "").await;
        account.sell_out(sold_out);
        let before = shape(&account.sim.fleet());
        assert_eq!(statuses(&account.run(&only_the_first()).await), [Status::RolledBack]);
        assert!(
            account.calls("ExitStandby")[0].at
                >= account.calls("RegisterTargets").pop().unwrap().at + Duration::from_secs(3)
        );
        assert_as_found(&account, &before, keys).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_member_that_is_stopped_or_unhealthy_stays_on_standby_until_a_resume_can_put_it_back() {
    for is_sold_out in [true, false] {
        let account = group(&[&format!("unhealthy_on = ['{NEW}']"), "", ""], AT_MINIMUM, "").await;
        account.sell_out(if is_sold_out { &[OLD, NEW] } else { &[] });
        let (before, mut request) = (shape(&account.sim.fleet()), only_the_first());
        request.rollout.rollback = false;
        let report = account.run(&request).await;
        assert_has(message(&report), "exit standby in web, set the minimum of web to 3");
        assert_eq!((account.instance("web-1").group_state(), account.sim.instances().len()), ("Standby", 3));

        account.sell_out(&[]);
        account.resume(Direction::Back).await;
        assert_as_found(&account, &before, "").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_an_interrupt_a_refusal_or_a_lost_reply_at_any_write_leaves_the_group_as_it_was() {
    for write in 1..=9 {
        for trouble in ["resume", "rollback", "undo", "interrupt", "refusal", "lost reply"] {
            let account = group(&[""; 3], AT_MINIMUM, "").await;
            account.sim.edit(|fleet| (fleet.target_groups[0].delay, fleet.timing.warm_up) = (1, 500));
            let (before, preview) = (shape(&account.sim.fleet()), account.preview(&only_the_first()).await);
            let steps = Vec::from_iter(preview.plan.changes[0].steps.iter().filter(|it| it.action.writes()));
            let case = format!("{trouble} at {}", steps[write - 1].action);
            let has_come = |sim: &refit::sim::Sim| sim.writes().len() >= write;
            let call = [
                "UpdateAutoScalingGroup",
                "EnterStandby",
                "DeregisterTargets",
                "StopInstances",
                "ModifyInstanceAttribute",
                "StartInstances",
                "RegisterTargets",
                "ExitStandby",
            ][(write - 1) % 8];
            let rule = |fault| Rule::on(call, fault).real_only().skip(usize::from(write == 9)).times(1);
            match trouble {
                "interrupt" => {
                    _ = account.apply_and(preview, has_come, async |it: &Control| it.interrupt()).await
                }
                "refusal" | "lost reply" => {
                    account.sim.inject(rule(if trouble == "refusal" { refusal() } else { Fault::LoseReply }));
                    let report = account.apply(preview).await;
                    assert_eq!(report.error.is_some(), trouble == "refusal", "{case}: {report:#?}");
                    assert!(write > 6 || !account.has_unfinished_run(), "{case}: {report:#?}");
                }
                _ => account.crash(preview, rule(Fault::HangAfter), has_come).await,
            }
            if trouble == "undo" {
                account.session.abandon(&account.session.run("last").unwrap()).await.unwrap();
                tokio::time::sleep(Duration::from_secs(20)).await;
                assert_eq!(account.apply(account.preview_undo().await).await.error, None, "{case}");
            } else if account.has_unfinished_run() {
                let direction = if trouble == "rollback" { Direction::Back } else { Direction::Forward };
                assert_eq!(account.resume(direction).await.error, None, "{case}");
            }
            assert_as_found(&account, &before, &case).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_resume_carries_on_with_the_other_members_although_it_finds_the_minimum_lowered() {
    let account = group(&[""; 3], AT_MINIMUM, "").await;
    let before = shape(&account.sim.fleet());
    account.crash_after(&draining(|_| ()), "web-1 stop").await;
    assert_eq!(statuses(&account.resume(Direction::Forward).await), [Status::Applied; 3]);
    assert_as_found(&account, &before, "").await;
}

#[tokio::test(start_paused = true)]
async fn a_minimum_that_somebody_else_has_set_meanwhile_is_not_overwritten() {
    let account = group(&[""; 3], AT_MINIMUM, "").await;
    let lower = async |_: &Control| account.sim.edit(|fleet| fleet.scaling_groups[0].min = 0);
    let report =
        account.apply_and(account.preview(&only_the_first()).await, wrote("web-1 stop"), lower).await;
    assert_has(message(&report), "somebody else changed the minimum of web");
    assert_eq!(
        (account.sim.fleet().scaling_groups[0].min, account.instance("web-1").group_state()),
        (0, "InService")
    );
    assert!(first(&report).owed.is_empty());
}

#[tokio::test(start_paused = true)]
async fn one_that_somebody_stops_stays_on_standby_and_an_undo_puts_it_back() {
    let account = group(&[""; 3], AT_MINIMUM, "").await;
    let before = shape(&account.sim.fleet());
    let stop = async |_: &Control| account.edit("web-1", |it| it.state = State::Stopped);
    let has_drained = |sim: &refit::sim::Sim| sim.writes().iter().any(|it| it.action == "DeregisterTargets");
    let report = account.apply_and(account.preview(&only_the_first()).await, has_drained, stop).await;
    assert_has(message(&report), "exit standby in web");
    assert_eq!(account.calls("ExitStandby"), []);
    assert_eq!(error(&account.apply(account.preview_undo().await).await), "");
    assert_as_found(&account, &before, "").await;
}

#[tokio::test(start_paused = true)]
async fn a_member_that_could_not_come_back_is_blocked_and_one_on_standby_already_stays_there() {
    let account = group(&[""; 3], "suspended = ['Launch']", "").await;
    assert_has(
        &finding(&account.change(&only_the_first()).await.findings, Code::AutoScaling).message,
        "Launch process",
    );
    assert_eq!(blockers(&account.change(&only_the_first()).await), [Code::AutoScaling]);

    let account = group(&[""; 3], "", "").await;
    account.sim.inject(Rule::on("DescribeAutoScalingGroups", Fault::Deny));
    assert_eq!(blockers(&account.change(&only_the_first()).await), [Code::Unknown]);

    let account = group(&["scaling_state = 'Standby'", "", ""], "", "").await;
    assert_eq!(error(&account.run(&only_the_first()).await), "");
    assert_eq!((account.actions().len(), account.instance("web-1").group_state()), (3, "Standby"));
}

#[tokio::test(start_paused = true)]
async fn a_standby_that_would_make_the_group_rebalance_its_zones_is_warned_of() {
    for (keys, warns) in [("", true), ("suspended = ['AZRebalance']", false)] {
        let account = group(&[""; 4], keys, "").await;
        let request = Request { rollout: draining(|_| ()).rollout, ..named("web-2", resize(NEW)) };
        assert_eq!(account.change(&request).await.findings.iter().any(|it| it.code == Code::Standby), warns);
    }
}

#[tokio::test(start_paused = true)]
async fn standby_adds_a_bounded_number_of_calls() {
    let calls = async |keys, drain| {
        let account = group(&[""; 20], keys, "").await;
        account.sim.edit(|fleet| {
            (fleet.timing, fleet.target_groups[0].delay) = (Default::default(), 0);
            fleet.scaling_groups[0].suspended.push("HealthCheck".into());
        });
        assert_eq!(error(&account.run(&draining(|it| it.drain = Some(drain))).await), "");
        account.sim.calls().len()
    };
    for (keys, limit) in [("min = 1; max = 20", 14), ("min = 20; max = 20", 19)] {
        let added = calls(keys, true).await - calls(keys, false).await;
        println!("standby and drain of 20 instances with {keys} add {added} calls");
        assert!(added <= limit * 20, "{added}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_resume_of_a_member_on_its_way_to_standby_asks_for_no_new_risk() {
    for write in ["UpdateAutoScalingGroup", "EnterStandby"] {
        let account = group(&[""; 3], AT_MINIMUM, "").await;
        let (before, preview) = (shape(&account.sim.fleet()), account.preview(&draining(|_| ())).await);
        let has_come = |sim: &refit::sim::Sim| sim.writes().iter().any(|it| it.action == write);
        account.crash(preview, Rule::on(write, Fault::HangAfter), has_come).await;
        let preview = account.preview_resume(Direction::Forward).await;
        assert!(!preview.plan.risks().contains(&Code::AutoScaling), "{write}");
        assert_eq!(error(&account.apply(preview).await), "");
        assert_as_found(&account, &before, write).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_resume_takes_down_no_other_while_a_member_that_is_blocked_is_on_standby() {
    let account = group(&[""; 3], "min = 1", "").await;
    let run = account.crash_after(&draining(|_| ()), " DeregisterTargets").await;
    account.edit(run.plan.changes[0].label(), |it| it.instance_type = "c5.large".into());
    let preview = account.preview_resume(Direction::Forward).await;
    account.apply_with(preview, consent(), WhenBlocked::ApplyTheRest, &Control::default()).await;
    assert_eq!((account.calls("EnterStandby").len(), account.has_unfinished_run()), (1, true));
}

#[tokio::test(start_paused = true)]
async fn an_undo_leaves_the_minimum_alone_until_the_member_is_back() {
    let account = group(&[""; 3], AT_MINIMUM, "").await;
    account.sim.edit(|fleet| fleet.target_groups[0].delay = 300);
    let has_come = |sim: &refit::sim::Sim| sim.writes().iter().any(|it| it.action == "EnterStandby");
    account
        .crash(account.preview(&only_the_first()).await, Rule::on("EnterStandby", Fault::HangAfter), has_come)
        .await;
    account.session.abandon(&account.session.run("last").unwrap()).await.unwrap();
    assert_eq!(blockers(&account.preview_undo().await.plan.changes[0]), [Code::WrongState]);

    tokio::time::sleep(Duration::from_mins(6)).await;
    account.sim.inject(Rule::on("ExitStandby", refusal()));
    assert_has(message(&account.apply(account.preview_undo().await).await), "could not exit standby");
    assert_eq!((account.sim.fleet().scaling_groups[0].min, account.fleet().len()), (2, 3));
}
