//! Reads that go backwards, and trouble that passes by itself.

use std::time::Duration;

use refit::{
    engine::{self, Control},
    model::{Code, Event, Fact, Gate, Grade, Power, Protection, Read, Status},
    sim::{Fault, Rule, Sim, State},
};

use super::{account::*, requests::*};

const ONE_OUTAGE: [&str; 3] = ["web-1 stop", "web-1 InstanceType=m7i.large", "web-1 start"];

fn old(from: u64, to: u64) -> Fault {
    Fault::OldRead(Duration::from_millis(from)..Duration::from_millis(to))
}

async fn slow(instances: &[&str]) -> Account {
    let account = Account::web(instances).await;
    account
        .sim
        .edit(|fleet| (fleet.timing.stop, fleet.timing.start, fleet.timing.checks) = (2000, 2000, 2000));
    account.sim.keep_history();
    account
}

#[tokio::test(start_paused = true)]
async fn old_read_of_stopped_after_pending_is_not_a_failed_start() {
    let account = slow(&[""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let rule = Rule::on("DescribeInstances", old(1500, 1500)).skip(1).times(1);
    let report = account.apply_and(preview, wrote("web-1 start"), async |_| account.sim.inject(rule)).await;
    assert_eq!(
        (statuses(&report), account.writes()),
        (vec![Status::Applied], ONE_OUTAGE.map(String::from).into())
    );
}

#[tokio::test(start_paused = true)]
async fn with_half_of_all_reads_old_each_instance_has_one_outage_in_its_turn() {
    for (seed, gate) in (0..12).zip([Gate::StatusChecks, Gate::Running].into_iter().cycle()) {
        let account = slow(&["", ""]).await;
        account.sim.inject(Rule::any(old(3000, 8000)).sometimes(0.5).seeded(seed));
        let report = account.run(&rolling(|it| it.gate = gate)).await;
        assert_eq!(statuses(&report), [Status::Applied; 2], "seed {seed}");
        let (stops, starts) = (account.calls("StopInstances"), account.calls("StartInstances"));
        assert_eq!((stops.len(), starts.len()), (2, 2), "seed {seed}");
        let in_service = Duration::from_secs(if gate == Gate::Running { 2 } else { 4 });
        assert!(stops[1].at >= starts[0].at + in_service, "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn rollback_among_old_reads_ends_running_and_says_so() {
    for seed in 0..12 {
        let falls_back = format!("start_falls_back = 'Client.InternalError'; falls_back_on = ['{NEW}']");
        let account = slow(&[&falls_back]).await;
        account.sim.inject(Rule::any(old(3000, 8000)).sometimes(0.5).seeded(seed));
        let report = account.run(&web(resize(NEW))).await;
        assert_eq!(
            (first(&report).status, first(&report).left_stopped),
            (Status::RolledBack, false),
            "seed {seed}"
        );
        assert_eq!(account.fleet(), ["t3.small running"], "seed {seed}");
    }
}

async fn impaired_for(seconds: u64) -> (Account, Vec<Status>) {
    let account = Account::web(&[""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let reboot = async {
        account.sim.wait_for(wrote("web-1 start")).await;
        account.edit("web-1", |it| it.failing_checks = true);
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        account.edit("web-1", |it| it.failing_checks = false);
    };
    let (report, ()) = tokio::join!(account.apply(preview), reboot);
    (account, statuses(&report))
}

#[tokio::test(start_paused = true)]
async fn status_checks_that_fail_for_a_while_are_waited_out_in_view() {
    for seconds in [3, 170] {
        let (account, statuses) = impaired_for(seconds).await;
        assert_eq!(
            (statuses, account.writes()),
            (vec![Status::Applied], ONE_OUTAGE.map(String::from).into())
        );
        let is_shown = |it: &Event| matches!(it, Event::Waiting(why) if why.contains("status checks") && why.contains("3m"));
        assert!(account.events().iter().any(is_shown), "{:?}", account.events());
    }
}

#[tokio::test(start_paused = true)]
async fn status_checks_that_fail_for_three_minutes_roll_back() {
    let (account, statuses) = impaired_for(200).await;
    assert_eq!((statuses, account.fleet()), (vec![Status::RolledBack], vec!["t3.small running".into()]));
    let waited = account.calls("StopInstances")[1].at - account.calls("StartInstances")[0].at;
    assert!((180..195).contains(&waited.as_secs()), "{waited:?}");
}

#[tokio::test(start_paused = true)]
async fn what_was_stopped_just_before_an_old_read_is_not_started() {
    let account = slow(&[""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    tokio::time::advance(Duration::from_secs(10)).await;
    account.edit("web-1", |it| it.state = State::Stopped);
    account.sim.inject(Rule::on("DescribeInstances", old(5000, 5000)).times(1));
    let report = account.apply(preview).await;
    assert_eq!((error(&report), first(&report).left_stopped), ("stale", false));
    assert_eq!(account.fleet(), ["t3.small stopped"]);
}

#[tokio::test(start_paused = true)]
async fn instance_left_stopped_is_not_called_running_on_an_old_read() {
    let account = slow(&[""]).await;
    account.sim.inject(Rule::on("ModifyInstanceAttribute", refusal()).real_only());
    account.sim.inject(Rule::on("StartInstances", refusal()).real_only());
    let preview = account.preview(&web(resize(NEW))).await;
    let start_refused = |sim: &Sim| sim.writes().iter().any(|call| call.action == "StartInstances");
    let go_back = async |_: &Control| account.sim.inject(Rule::any(old(8000, 8000)).times(3));
    let report = account.apply_and(preview, start_refused, go_back).await;
    assert_eq!((error(&report), account.fleet()), ("left-stopped", vec!["t3.small stopped".into()]));
}

#[tokio::test(start_paused = true)]
async fn answer_to_another_question_blocks_the_change() {
    let account = Account::web(&["stop_protection = true"]).await;
    let request = web(resize(NEW));
    let mut preview = account.preview(&request).await;
    let key = preview.plan.changes[0].key.clone();
    preview.observation.record(Read::Protection(key.clone(), Protection::Stop), Ok(Fact::Text(None)));
    let plan = engine::plan(&request, &key.scope, &preview.observation.lookup()).unwrap();
    assert_eq!(finding(&plan.changes[0].findings, Code::Unknown).grade, Grade::Blocker);
}

#[tokio::test(start_paused = true)]
async fn undo_does_not_take_an_old_read_for_nothing_to_undo() {
    let account = slow(&[""]).await;
    tokio::time::advance(Duration::from_secs(10)).await;
    account.run(&web(tag("Owner", "payments"))).await;
    account.sim.inject(Rule::on("DescribeInstances", old(5000, 5000)).times(1));
    assert_eq!(statuses(&account.apply(account.preview_undo().await).await), [Status::Applied]);
    assert!(!account.instance("web-1").tags.contains_key("Owner"));
}

#[tokio::test(start_paused = true)]
async fn next_command_does_not_plan_from_a_read_older_than_the_last_run() {
    for (edits, writes) in [
        ([power(Power::Stop), power(Power::Start)], &["web-1 stop", "web-1 start"][..]),
        ([resize(NEW), resize(NEW)], &ONE_OUTAGE),
    ] {
        let account = slow(&[""]).await;
        tokio::time::advance(Duration::from_secs(20)).await;
        let [last, next] = edits.map(web);
        account.run(&last).await;
        let age = account.sim.elapsed().as_millis() as u64 - 19_000;
        assert!(age < 15_000, "{age}");
        account.sim.inject(Rule::on("DescribeInstances", old(age, age)).times(1));
        assert_eq!(account.run(&next).await.error, None);
        assert_eq!(account.writes(), writes);
    }
}

#[tokio::test(start_paused = true)]
async fn next_command_does_not_wait_where_reads_show_the_last_run() {
    let account = slow(&[""]).await;
    account.run(&web(power(Power::Stop))).await;
    let began = account.sim.elapsed();
    account.change(&web(power(Power::Start))).await;
    assert!(account.sim.elapsed() - began < Duration::from_secs(1));
}

#[tokio::test(start_paused = true)]
async fn one_old_read_of_passing_checks_does_not_open_the_gate() {
    let account = slow(&["type = 'm4.large'; nvme_driver = false", ""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let rule = Rule::on("DescribeInstanceStatus", old(12_000, 12_000)).times(1);
    let report = account.apply_and(preview, wrote("web-1 start"), async |_| account.sim.inject(rule)).await;
    assert_eq!(statuses(&report), [Status::RolledBack, Status::Skipped]);
    account.assert_no_write_to("web-2");
}

#[tokio::test(start_paused = true)]
async fn stop_that_ended_in_time_is_not_forced_on_old_reads() {
    let mut account = slow(&[""]).await;
    account.session = account.open(|setup| setup.timeouts.stop = Duration::from_secs(30)).await;
    account.sim.edit(|fleet| fleet.timing.stop = 60_000);
    let (preview, control) = (account.preview(&web(resize(NEW))).await, Control::default());
    account.sim.inject(Rule::any(old(10_000, 10_000)));
    let restart = async {
        tokio::time::sleep(Duration::from_secs(28)).await;
        account.edit("web-1", |it| it.state = State::Pending);
    };
    let consent = [Code::Downtime, Code::ForceStop].into();
    tokio::join!(account.apply_with(preview, consent, engine::WhenBlocked::ApplyNothing, &control), restart);
    assert_eq!(
        (account.writes(), account.fleet()),
        (vec!["web-1 stop".into()], vec!["t3.small running".into()])
    );
}
