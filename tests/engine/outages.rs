//! Outages other than a plain resize, and the time by which any must be over.

use std::time::Duration;

use jiff::Timestamp;
use refit::engine::{Control, WhenBlocked};
use refit::kinds::instance::InstanceAction;
use refit::model::{Code, Direction, Event, Gate, Grade, Power, Request, Rollout, Status};
use refit::sim::{Fault, Rule, State};

use super::{
    account::*,
    draining::{dropped, members, tier},
    requests::*,
};

fn restart(how: Power, adjust: impl FnOnce(&mut Rollout)) -> Request {
    let mut request = web(power(how));
    adjust(&mut request.rollout);
    request
}

async fn slow_to_reboot(instances: &[&str]) -> Account {
    let account = tier(instances, "").await;
    account.sim.edit(|fleet| (fleet.timing.reboot_delay, fleet.timing.reboot) = (10_000, 30_000));
    account
}

#[tokio::test(start_paused = true)]
async fn reboots_go_a_batch_at_a_time_and_each_is_over_before_the_next() {
    let account = slow_to_reboot(&[""; 3]).await;
    let report = account.run(&restart(Power::Reboot, |it| it.batch = 2.try_into().unwrap())).await;
    assert_eq!(statuses(&report), [Status::Applied; 3]);
    assert_eq!(account.writes(), ["web-1+web-2 reboot", "web-3 reboot"]);
    let calls = account.calls("RebootInstances");
    assert!(
        calls[1].at >= calls[0].at + Duration::from_secs(40),
        "the second began while the first was down"
    );
}

#[tokio::test(start_paused = true)]
async fn a_reboot_that_nothing_waits_for_ends_at_once_and_needs_no_consent() {
    for request in
        [named("web-1", power(Power::Reboot)), restart(Power::Reboot, |it| it.gate = Gate::Running)]
    {
        let account = slow_to_reboot(&[""; 2]).await;
        let preview = account.preview(&request).await;
        assert_eq!(preview.plan.risks(), [].into());
        assert_eq!(error(&account.apply(preview).await), "");
        assert!(
            account.sim.elapsed() < Duration::from_secs(5) && !account.calls("RebootInstances").is_empty()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn one_that_does_not_come_back_healthy_counts_against_the_failure_limit_with_no_second_outage() {
    for (how, call) in [(Power::Reboot, "RebootInstances"), (Power::Relocate, "StopInstances")] {
        for (max_failures, second, outages) in [(0, Status::Skipped, 1), (1, Status::Applied, 2)] {
            let account = Account::web(&["breaks_on_reboot = true", ""]).await;
            let report = account.run(&restart(how, |it| it.max_failures = max_failures)).await;
            assert_eq!(statuses(&report), [Status::Failed, second], "{how:?}");
            assert_eq!(
                (account.calls(call).len(), account.fleet()),
                (outages, vec![format!("{OLD} running"); 2])
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn rebooting_those_that_already_fail_is_no_failure() {
    let account = Account::web(&["failing_checks = true"; 2]).await;
    assert_eq!(error(&account.run(&web(power(Power::Reboot))).await), "");
    assert_eq!(account.writes(), ["web-1 reboot", "web-2 reboot"]);
}

#[tokio::test(start_paused = true)]
async fn a_drained_reboot_or_relocation_drops_nothing_and_an_undrained_one_does() {
    for how in [Power::Reboot, Power::Relocate] {
        for (drain, gate) in [(true, Gate::StatusChecks), (true, Gate::Running), (false, Gate::StatusChecks)]
        {
            let account = slow_to_reboot(&[""; 2]).await;
            let before = members(&account.sim.fleet());
            let report = account.run(&restart(how, |it| (it.drain, it.gate) = (Some(drain), gate))).await;
            tokio::time::sleep(Duration::from_mins(1)).await;
            let fleet = account.sim.fleet();
            assert_eq!(
                (error(&report), dropped(&fleet) == 0, members(&fleet)),
                ("", drain, before),
                "{how:?}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_does_not_register_an_instance_that_has_yet_to_go_down() {
    let account = slow_to_reboot(&[""; 2]).await;
    let preview = account.preview(&restart(Power::Reboot, |it| it.drain = Some(true))).await;
    account.apply_and(preview, wrote("web-1 reboot"), async |control: &Control| control.interrupt()).await;
    tokio::time::sleep(Duration::from_mins(1)).await;
    assert_eq!(account.actions(), ["DeregisterTargets", "RebootInstances", "RegisterTargets"]);
    assert_eq!(dropped(&account.sim.fleet()), 0);
}

#[tokio::test(start_paused = true)]
async fn a_relocation_stops_and_starts_each_in_turn_and_leaves_nothing_to_undo() {
    let account = Account::web(&["public_ip = 'auto'", ""]).await;
    let preview = account.preview(&web(power(Power::Relocate))).await;
    assert_eq!((preview.plan.risks(), preview.plan.is_reversible()), ([Code::Downtime].into(), false));
    let report = account.apply(preview).await;
    assert_eq!(account.writes(), ["web-1 stop", "web-1 start", "web-2 stop", "web-2 start"]);
    assert_eq!(first(&report).new_public_ip, account.instance("web-1").public_ip);
    assert_eq!(account.preview_undo().await.plan.changes, []);

    account.edit("web-1", |it| it.state = State::Stopped);
    assert_eq!(blockers(&account.change(&named("web-1", power(Power::Relocate))).await), [Code::WrongState]);
}

#[tokio::test(start_paused = true)]
async fn a_resumed_restart_has_its_one_outage_whenever_it_was_cut_short() {
    use Direction::{Back, Forward};
    for (how, write, direction, outages) in [
        (Power::Relocate, " DeregisterTargets", Forward, 1),
        (Power::Relocate, " DeregisterTargets", Back, 0),
        (Power::Relocate, "web-1 stop", Forward, 1),
        (Power::Relocate, "web-1 stop", Back, 1),
        (Power::Relocate, "web-1 start", Forward, 1),
        (Power::Relocate, " RegisterTargets", Back, 1),
        (Power::Reboot, " DeregisterTargets", Forward, 1),
        (Power::Reboot, " DeregisterTargets", Back, 0),
        (Power::Reboot, " RegisterTargets", Forward, 1),
    ] {
        let account = slow_to_reboot(&[""; 2]).await;
        let request = Request {
            rollout: restart(how, |it| it.drain = Some(true)).rollout,
            ..named("web-1", power(how))
        };
        account.crash_after(&request, write).await;
        let case = format!("{how:?} {write} {direction:?}");
        assert_eq!(account.resume(direction).await.error, None, "{case}");
        let (fleet, made) = (
            account.sim.fleet(),
            account.calls("StopInstances").len() + account.calls("RebootInstances").len(),
        );
        assert_eq!((made, dropped(&fleet), members(&fleet).len()), (outages, 0, 2), "{case}");
        assert_eq!(account.instance("web-1").state, State::Running, "{case}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_relocation_whose_stop_refit_never_saw_end_is_not_repeated_once_it_has_started() {
    let account = slow_to_reboot(&[""; 2]).await;
    account.crash_after(&named("web-1", power(Power::Relocate)), "web-1 stop").await;
    tokio::time::sleep(Duration::from_mins(2)).await;
    assert_eq!(error(&account.run(&named("web-1", power(Power::Start))).await), "");
    assert_eq!(account.resume(Direction::Forward).await.error, None);
    assert_eq!((account.calls("StopInstances").len(), account.instance("web-1").state), (1, State::Running));
}

#[tokio::test(start_paused = true)]
async fn a_relocated_instance_that_stops_again_during_its_checks_is_called_left_stopped() {
    let account = slow_to_reboot(&[""; 2]).await;
    account.sim.edit(|fleet| fleet.timing.checks = 60_000);
    let preview = account.preview(&named("web-1", power(Power::Relocate))).await;
    let awaits_checks =
        |_: &refit::sim::Sim| account.events().contains(&Event::Began(InstanceAction::AwaitChecks.into()));
    let fail = async |_: &Control| {
        account.edit("web-1", |it| it.state = State::Stopped);
        account.edit("web-1", |it| it.state_reason = Some("Server.InternalError".into()));
    };
    let report = account.apply_and(preview, awaits_checks, fail).await;
    assert!(first(&report).left_stopped, "{}", message(&report));
}

const WITHOUT_ENA: &str = "type = 't2.small'; ena = false";

#[tokio::test(start_paused = true)]
async fn ena_is_turned_on_only_with_consent_and_off_again_by_an_undo() {
    let account = Account::web(&[WITHOUT_ENA]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let refused =
        account.session.confirm(preview.clone(), [Code::Downtime].into(), WhenBlocked::ApplyNothing);
    assert_has(refused.err().unwrap().hint.unwrap(), "--allow ena");

    assert_eq!(error(&account.apply(preview).await), "");
    assert_eq!(
        account.writes(),
        ["web-1 stop", "web-1 EnaSupport=true", "web-1 InstanceType=m7i.large", "web-1 start"]
    );
    assert_eq!(error(&account.apply(account.preview_undo().await).await), "");
    assert_eq!((account.fleet(), account.instance("web-1").ena), (vec!["t2.small running".into()], false));
}

#[tokio::test(start_paused = true)]
async fn a_guest_without_the_ena_driver_is_rolled_back_flag_and_all() {
    let account = Account::web(&[&format!("{WITHOUT_ENA}; ena_driver = false")]).await;
    assert_eq!(statuses(&account.run(&web(resize(NEW))).await), [Status::RolledBack]);
    assert_eq!((account.fleet(), account.instance("web-1").ena), (vec!["t2.small running".into()], false));
}

fn within(minutes: u64) -> Request {
    rolling(|it| it.not_after = Some(Timestamp::now() + Duration::from_mins(minutes)))
}

#[tokio::test(start_paused = true)]
async fn none_goes_down_that_is_not_expected_back_in_time() {
    // Each takes five minutes, where three are assumed. After the first, that is known.
    for (minutes, resized) in [(9, 1), (14, 2), (20, 3)] {
        let account = Account::web(&[""; 3]).await;
        account.sim.edit(|fleet| fleet.timing.checks = 300_000);
        let preview = account.preview(&within(minutes)).await;
        assert_eq!(preview.plan.warnings.iter().any(|it| it.code == Code::Deadline), minutes == 9);
        let report = account.apply(preview).await;
        assert_eq!(account.calls("StopInstances").len(), resized, "{minutes}");
        assert!(account.sim.elapsed() < Duration::from_mins(minutes) && !account.has_unfinished_run());
        assert_eq!(error(&report), if resized < 3 { "halted" } else { "" });
    }
}

#[tokio::test(start_paused = true)]
async fn a_window_too_short_for_one_blocks_it_and_holds_up_no_restart() {
    let account = Account::web(&[""; 2]).await;
    let plan = account.preview(&within(2)).await.plan;
    assert!(plan.changes.iter().all(|it| finding(&it.findings, Code::Deadline).grade == Grade::Blocker));

    let preview = account.preview(&within(10)).await;
    account
        .crash(preview, Rule::on("StopInstances", Fault::HangAfter).real_only(), wrote("web-1 stop"))
        .await;
    tokio::time::sleep(Duration::from_hours(1)).await;
    assert_eq!(error(&account.resume(Direction::Forward).await), "halted");
    assert_eq!(account.fleet(), [format!("{NEW} running"), format!("{OLD} running")]);
}

#[tokio::test(start_paused = true)]
async fn a_reboot_whose_reply_is_lost_is_waited_out_before_the_registration() {
    let account = slow_to_reboot(&[""; 2]).await;
    account.sim.inject(Rule::on("RebootInstances", Fault::LoseReply).real_only());
    let report = account.run(&restart(Power::Reboot, |it| it.drain = Some(true))).await;
    assert_eq!(statuses(&report), [Status::Unknown, Status::Skipped]);
    let fleet = account.sim.fleet();
    assert_eq!((account.calls("RebootInstances").len(), dropped(&fleet), members(&fleet).len()), (1, 0, 2));
    assert!(
        account.calls("RegisterTargets")[0].at
            >= account.calls("RebootInstances")[0].at + Duration::from_secs(30)
    );
}
