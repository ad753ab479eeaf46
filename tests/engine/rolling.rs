//! Many instances in turn: batches, the health gate, and what halts the rest.

use std::time::Duration;

use refit::{
    engine::{Control, WhenBlocked},
    model::{
        Code, Gate,
        Status::{Applied, Failed, RolledBack, Skipped},
    },
    sim::{Fault, Rule},
};

use super::{account::*, requests::*};

/// Runs on the old type, and fails its status checks on the new one.
const WILL_NOT_BOOT: &str = "type = 'm4.large'; nvme_driver = false";

#[tokio::test(start_paused = true)]
async fn each_instance_passes_its_checks_before_the_next_is_stopped() {
    let account = Account::web(&[""; 3]).await;
    account.sim.edit(|fleet| fleet.timing.checks = 20_000);
    assert_eq!(statuses(&account.run(&web(resize(NEW))).await), [Applied; 3]);
    let (stops, starts) = (account.calls("StopInstances"), account.calls("StartInstances"));
    assert_eq!(stops.len(), 3);
    for (start, next_stop) in starts.iter().zip(&stops[1..]) {
        assert!(next_stop.at >= start.at + Duration::from_secs(20));
    }
}

#[tokio::test(start_paused = true)]
async fn batch_goes_together_and_shortens_the_estimate() {
    let account = Account::web(&[""; 3]).await;
    let single = account.preview(&web(resize(NEW))).await.plan.estimate(&consent());
    let preview = account.preview(&rolling(|it| it.batch = 2.try_into().unwrap())).await;
    assert_eq!(preview.plan.estimate(&consent()) * 3, single * 2);
    account.apply(preview).await;
    let power: Vec<_> = account.writes().into_iter().filter(|it| !it.contains('=')).collect();
    assert_eq!(power, ["web-1+web-2 stop", "web-1+web-2 start", "web-3 stop", "web-3 start"]);
}

#[tokio::test(start_paused = true)]
async fn one_refused_start_in_a_batch_does_not_fail_its_neighbour() {
    let account = Account::web(&["capacity_reservation = 'targeted'", "", ""]).await;
    let report = account.run(&rolling(|it| it.batch = 2.try_into().unwrap())).await;
    assert_eq!(statuses(&report), [RolledBack, Applied, Skipped]);
    assert_eq!(account.fleet(), ["t3.small running", "m7i.large running", "t3.small running"]);
}

#[tokio::test(start_paused = true)]
async fn failed_checks_roll_that_instance_back_and_halt_the_rest() {
    let account = Account::web(&["", WILL_NOT_BOOT, ""]).await;
    let report = account.run(&web(resize(NEW))).await;
    assert_eq!((statuses(&report), error(&report)), (vec![Applied, RolledBack, Skipped], "rolled-back"));
    assert_eq!(account.fleet(), ["m7i.large running", "m4.large running", "t3.small running"]);
    assert!(!account.has_unfinished_run());
    assert_has(report.outcomes.values().nth(1).unwrap().message.as_ref().unwrap(), "fails its status checks");
}

#[tokio::test(start_paused = true)]
async fn max_failures_goes_on_past_that_many_clean_rollbacks() {
    let account = Account::web(&[WILL_NOT_BOOT, "", WILL_NOT_BOOT, ""]).await;
    let report = account.run(&rolling(|it| it.max_failures = 1)).await;
    assert_eq!(statuses(&report), [RolledBack, Applied, RolledBack, Skipped]);
    assert_eq!(
        account.fleet(),
        ["m4.large running", "m7i.large running", "m4.large running", "t3.small running"]
    );
    account.assert_no_write_to("web-4");
}

#[tokio::test(start_paused = true)]
async fn rollback_that_stays_unhealthy_halts_whatever_max_failures_says() {
    let account = Account::web(&["", ""]).await;
    let preview = account.preview(&rolling(|it| it.max_failures = 5)).await;
    let sicken = async |_: &Control| account.edit("web-1", |it| it.failing_checks = true);
    assert_eq!(statuses(&account.apply_and(preview, wrote("web-1 stop"), sicken).await), [Failed, Skipped]);
    assert_eq!(account.fleet(), ["t3.small running", "t3.small running"]);
    account.assert_no_write_to("web-2");
}

#[tokio::test(start_paused = true)]
async fn instance_left_stopped_halts_whatever_max_failures_says() {
    let account = Account::web(&["", ""]).await;
    account.sell_out(&[OLD, NEW]);
    assert_eq!(statuses(&account.run(&rolling(|it| it.max_failures = 5)).await), [Failed, Skipped]);
    assert_eq!(account.fleet(), ["t3.small stopped", "t3.small running"]);
    account.assert_no_write_to("web-2");
}

#[tokio::test(start_paused = true)]
async fn no_rollback_keeps_the_new_type_when_checks_fail() {
    let account = Account::web(&[WILL_NOT_BOOT, ""]).await;
    assert_eq!(statuses(&account.run(&rolling(|it| it.rollback = false)).await), [Failed, Skipped]);
    assert_eq!(account.fleet(), ["m7i.large running", "t3.small running"]);
}

#[tokio::test(start_paused = true)]
async fn no_rollback_still_restarts_an_instance_that_cannot_start() {
    let account = Account::web(&[""]).await;
    account.sell_out(&[NEW]);
    assert_eq!(statuses(&account.run(&rolling(|it| it.rollback = false)).await), [RolledBack]);
    assert_eq!(account.fleet(), ["t3.small running"]);
}

#[tokio::test(start_paused = true)]
async fn emergency_upsize_of_a_failing_instance_never_undoes_itself() {
    let account = Account::web(&["failing_checks = true"]).await;
    assert_eq!(statuses(&account.run(&web(resize(NEW))).await), [Failed]);
    assert_eq!(account.fleet(), ["m7i.large running"]);
}

#[tokio::test(start_paused = true)]
async fn running_gate_does_not_read_status_checks() {
    let account = Account::web(&[WILL_NOT_BOOT, ""]).await;
    assert_eq!(statuses(&account.run(&rolling(|it| it.gate = Gate::Running)).await), [Applied; 2]);
    assert_eq!(account.calls("DescribeInstanceStatus"), []);
}

#[tokio::test(start_paused = true)]
async fn unreadable_status_checks_warn_and_do_not_stop_the_rollout() {
    let account = Account::web(&["", ""]).await;
    account.sim.inject(Rule::on("DescribeInstanceStatus", Fault::Deny));
    let report = account.run(&web(resize(NEW))).await;
    assert_eq!(statuses(&report), [Applied; 2]);
    assert_has(&finding(&first(&report).findings, Code::Unchecked).message, "await status checks");
}

#[tokio::test(start_paused = true)]
async fn checks_that_outlast_their_time_out_roll_back() {
    let mut account = Account::web(&["", ""]).await;
    account.session = account.open(|setup| setup.timeouts.checks = Duration::from_secs(10)).await;
    account.sim.edit(|fleet| fleet.timing.checks = 60_000);
    let report = account.run(&web(resize(NEW))).await;
    assert_eq!(statuses(&report), [RolledBack, Skipped]);
    assert_has(message(&report), "did not pass in 10s");
    assert_eq!(account.fleet(), ["t3.small running", "t3.small running"]);
    account.assert_no_write_to("web-2");
}

#[tokio::test(start_paused = true)]
async fn start_that_outlasts_its_time_out_rolls_back() {
    let mut account = Account::web(&[""]).await;
    account.session = account.open(|setup| setup.timeouts.start = Duration::from_secs(10)).await;
    account.sim.edit(|fleet| fleet.timing.start = 60_000);
    let preview = account.preview(&web(resize(NEW))).await;
    let mend = async |_: &Control| account.sim.edit(|fleet| fleet.timing.start = 200);
    let report = account.apply_and(preview, wrote("web-1 InstanceType=t3.small"), mend).await;
    assert_eq!((statuses(&report), account.fleet()), (vec![RolledBack], vec!["t3.small running".into()]));
}

#[tokio::test(start_paused = true)]
async fn report_gives_measured_downtime_and_the_new_address() {
    let account = Account::web(&["public_ip = 'auto'", "public_ip = 'elastic'"]).await;
    account.sim.edit(|fleet| {
        (fleet.timing.stop, fleet.timing.start, fleet.timing.checks) = (30_000, 10_000, 60_000)
    });
    let old_address = account.instance("web-1").public_ip;
    let report = account.run(&web(resize(NEW))).await;
    let addresses: Vec<_> = report.outcomes.values().map(|it| it.new_public_ip.clone()).collect();
    assert_eq!(addresses, [account.instance("web-1").public_ip, None]);
    assert_ne!(addresses[0], old_address);
    // Each of the two waits can overshoot by one poll.
    assert!((40..=50).contains(&first(&report).downtime_seconds.unwrap()), "{report:#?}");
}

#[tokio::test(start_paused = true)]
async fn stale_instance_is_passed_over_and_the_rollout_goes_on() {
    let account = Account::web(&[""; 3]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let meddle = async |_: &Control| account.edit("web-2", |it| it.stop_protection = true);
    let report = account.apply_and(preview, wrote("web-1 stop"), meddle).await;
    assert_eq!(error(&report), "stale");
    assert_eq!(account.fleet(), ["m7i.large running", "t3.small running", "m7i.large running"]);
}

#[tokio::test(start_paused = true)]
async fn blocked_instance_stops_everything_unless_it_is_skipped() {
    let account = Account::web(&["spot = true", ""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let refused =
        account.session.confirm(preview.clone(), consent(), WhenBlocked::ApplyNothing).err().unwrap();
    assert_has(refused.hint.unwrap(), "--skip-blocked");
    account.apply_with(preview, consent(), WhenBlocked::ApplyTheRest, &Control::default()).await;
    assert_eq!(account.fleet(), ["t3.small running", "m7i.large running"]);
}

#[tokio::test(start_paused = true)]
async fn large_batch_finishes_within_the_rate_limits_of_ec2() {
    let account = Account::web(&[""; 60]).await;
    account.sim.edit(|fleet| fleet.throttle = true);
    let report = account.run(&rolling(|it| it.batch = 60.try_into().unwrap())).await;
    assert_eq!(statuses(&report), [Applied; 60]);
    assert!(!account.sim.calls().iter().any(|call| call.error.as_deref() == Some("RequestLimitExceeded")));
}

#[tokio::test(start_paused = true)]
async fn bare_metal_gets_the_twenty_minutes_that_it_takes_to_start() {
    for (start, checks) in [(20 * 60_000, 1000), (1000, 20 * 60_000)] {
        let account = Account::web(&["type = 'm5.large'"]).await;
        account.sim.edit(|fleet| (fleet.timing.start, fleet.timing.checks) = (start, checks));
        let preview = account.preview(&web(resize("m5.metal"))).await;
        assert!(preview.plan.estimate(&consent()) > Duration::from_mins(20));
        assert_eq!(statuses(&account.apply(preview).await), [Applied]);
        assert_eq!(account.fleet(), ["m5.metal running"]);
    }
}

#[tokio::test(start_paused = true)]
async fn mac_gets_the_fifteen_minutes_that_it_takes_to_stop() {
    let account = Account::web(&["type = 'mac1.metal'; tenancy = 'host'"]).await;
    account.sim.edit(|fleet| fleet.timing.stop = 15 * 60_000);
    let preview = account.preview(&web(power(refit::model::Power::Stop))).await;
    assert_eq!(preview.plan.estimate(&consent()), Duration::from_mins(15));
    assert_eq!(statuses(&account.apply(preview).await), [Applied]);
    assert!(!account.events().contains(&refit::model::Event::Stuck));
    assert_eq!(account.fleet(), ["mac1.metal stopped"]);
}
