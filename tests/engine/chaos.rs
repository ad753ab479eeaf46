//! Seeded runs with several troubles at once, also in rollbacks and in resumes, on a lagging cloud.

use std::time::Duration;

use fastrand::Rng;
use refit::{
    engine::{Control, Preview, WhenBlocked},
    model::{Direction, Edit, Field, Power, Protection, Status, Value},
    sim::{Fault, Rule},
};

use super::{account::*, requests::*};

/// `REFIT_CHAOS_SEEDS=1000` asks for a longer search.
const SEEDS: u64 = 32;

/// Applies the preview through a few faults, and perhaps an interrupt and a crash.
async fn troubled(account: &Account, preview: Preview, random: &mut Rng) {
    let faults = [
        refusal(),
        Fault::Throttle,
        Fault::LoseReply,
        Fault::HangAfter,
        Fault::Expired,
        Fault::refuse(500, "InternalError", "try again"),
    ];
    for _ in 0..random.usize(0..3) {
        let fault = random.choice(&faults).unwrap().clone();
        let rule = Rule::any(fault).skip(random.usize(..40)).times(random.choice([1, 1, 3, 14]).unwrap());
        println!("{rule:?}");
        account.sim.inject(rule.real_only());
    }
    let (interrupt, crash) = (random.usize(1..120), random.usize(1..80));
    println!("interrupt after {interrupt} calls, crash after {crash}");
    let (control, so_far) = (Control::default(), account.sim.calls().len());
    let after = |calls| account.sim.wait_for(move |sim| sim.calls().len() >= so_far + calls);
    let interrupt = async {
        after(interrupt).await;
        control.interrupt();
        std::future::pending().await
    };
    tokio::select! {
        biased;
        () = after(crash) => {}
        () = interrupt => {}
        _ = account.apply_with(preview, consent(), WhenBlocked::ApplyTheRest, &control) => {}
    }
    account.sim.clear_faults();
}

async fn trial(seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let kinds = ["", "state = 'stopped'", "type = 'm4.large'; nvme_driver = false; ebs_optimized = true"];
    let fleet = [(); 2].map(|()| random.choice(kinds).unwrap());
    let account = Account::web(&fleet).await;
    let read_lag = random.choice([0, 700, 2500]).unwrap();
    account
        .sim
        .edit(|fleet| (fleet.timing.read_lag, fleet.timing.stop, fleet.timing.start) = (read_lag, 900, 900));
    let target = random.choice([NEW, NEW, "t2.large"]).unwrap();
    if random.u8(..5) == 0 {
        account.sell_out(&[target]);
    }
    let power = random.choice([None, None, None, Some(Power::Start), Some(Power::Stop)]).unwrap();
    let mut request = web(Edit { instance_type: Some(target.into()), power, ..full_refit() });
    request.entries[0].edit.protection.extend(random.bool().then_some((Protection::Stop, true)));
    request.rollout.batch = random.usize(1..3).try_into().unwrap();
    println!("seed {seed}: {fleet:?} lag {read_lag} {request:?}");

    let before = account.settings();
    troubled(&account, account.preview(&request).await, random).await;
    for attempt in 0..5 {
        if !account.has_unfinished_run() {
            break;
        }
        let direction = random.choice([Direction::Forward, Direction::Back]).unwrap();
        println!("resume {direction:?} after {:?}", account.writes());
        let preview = account.preview_resume(direction).await;
        if attempt < 2 {
            troubled(&account, preview, random).await;
        } else {
            account.apply_with(preview, consent(), WhenBlocked::ApplyTheRest, &Control::default()).await;
        }
    }
    tokio::time::sleep(Duration::from_secs(5)).await;

    let cloud = account.settings();
    let Ok(run) = account.session.run("last") else { return assert_eq!(cloud, before) };
    for (change, log) in run.changes() {
        let (now, before) = (&cloud[&*change.key.id], &before[&*change.key.id]);
        let steps: Vec<_> = log.steps.iter().map(|it| format!("{} {:?}", it.action, it.state)).collect();
        let story = format!(
            "seed {seed}, {}: {:?}\n{now:?}\n{:?}\n{steps:#?}",
            change.label(),
            log.outcome,
            account.writes()
        );
        assert!(!log.is_open(), "still unfinished: {story}");
        let outcome = log.outcome.as_ref().unwrap();
        let shows = |(field, value): (&Field, &Value)| now.get(field).unwrap_or(&Value::Absent) == value;
        assert!(outcome.now.iter().all(shows), "the report is not the cloud: {story}");
        let is_down = before[&Field::State] == "running".into() && now[&Field::State] != "running".into();
        let as_asked = power == Some(Power::Stop) && !outcome.left_stopped;
        assert!(outcome.left_stopped == is_down || as_asked, "stranded: {story}");
        match outcome.status {
            Status::Applied => assert!(change.after.iter().all(shows), "not applied: {story}"),
            Status::Failed => assert!(now == before || !outcome.now.is_empty(), "changed unseen: {story}"),
            _ => assert_eq!(now, before, "not as it was: {story}"),
        }
    }
}

#[test]
fn whatever_comes_together_nothing_is_stranded_in_silence() {
    let seeds = std::env::var("REFIT_CHAOS_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    (0..seeds).for_each(|seed| on_a_paused_clock(trial(seed)));
}
