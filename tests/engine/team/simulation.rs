//! Seeded histories of two and three machines, with crashes, pauses, wrong clocks and outages of the bucket.
//! The cloud's own record of who sent which write judges them.

use std::{cell::RefCell, collections::BTreeSet};

use fastrand::Rng;
use futures_util::future::join_all;
use refit::engine::{Control, Preview};
use refit::model::{Progress, Selector};
use refit::sim::{Fleet, State};
use tokio::time::sleep;

use super::*;
use crate::engine::simulation::{chance, for_each_seed, pick};

const INSTANCES: usize = 3;
const WORKERS: usize = 2;
const TYPES: [&str; 3] = ["m5.large", "m5.xlarge", "t3.large"];
const NAMES: [&str; 3] = ["ann", "bob", "eve"];

/// One go at a run, from when it had the lock.
#[derive(Debug)]
struct Attempt {
    machine: &'static str,
    run: String,
    is_resume: bool,
    /// How many calls the cloud had had by then.
    began: usize,
    ids: BTreeSet<String>,
}

struct World {
    sim: Sim,
    attempts: RefCell<Vec<Attempt>>,
    marks: RefCell<BTreeSet<String>>,
}

fn seconds(random: &mut Rng, most: u64) -> Duration {
    Duration::from_millis(random.u64(..most * 1000))
}

impl World {
    fn mark(&self, mark: &str) {
        self.marks.borrow_mut().insert(mark.to_owned());
    }

    /// A session's clock begins at the wall's time, so each that is opened later is further behind.
    async fn work(&self, name: &'static str, mut random: Rng) {
        sleep(Duration::from_mins(pick(&mut random, &[0, 0, 20]))).await;
        let mut account = machine(&self.sim, name).await;
        sleep(Duration::from_mins(21).saturating_sub(self.sim.elapsed())).await;
        for _ in 0..4 {
            let most = pick(&mut random, &[1, 1, 20, 90]);
            sleep(seconds(&mut random, most)).await;
            let Some(preview) = self.preview(&account, &mut random).await else { continue };
            let most = pick(&mut random, &[1, 1, 30]);
            sleep(seconds(&mut random, most)).await;
            // Several machines then confirm within one call's time of each other.
            if chance(&mut random, 60) {
                let past = Duration::from_millis((self.sim.elapsed().as_millis() % 15_000) as u64);
                sleep(Duration::from_millis(15_000 + random.u64(..60)) - past).await;
            }
            let crash =
                if chance(&mut random, 25) { seconds(&mut random, 25) } else { Duration::from_hours(2) };
            let pause =
                chance(&mut random, 30).then(|| (seconds(&mut random, 20), seconds(&mut random, 150)));
            let run = self.apply(name, &account, preview);
            if tokio::time::timeout(crash, self.pausing(name, pause, run)).await.is_err() {
                self.mark("crash");
                if chance(&mut random, 60) {
                    account = machine(&self.sim, name).await;
                }
            }
        }
    }

    async fn preview(&self, account: &Account, random: &mut Rng) -> Option<Preview> {
        let session = &account.session;
        let _ = session.sync(Wanted::Current).await;
        if let Some(run) = session.open_runs().unwrap().sound.pop().filter(|_| chance(random, 55)) {
            if run.holder.is_some() {
                let is_alive = std::sync::atomic::AtomicBool::new(false);
                let on_alive = || is_alive.store(true, std::sync::atomic::Ordering::Relaxed);
                session.take_over(&run.id, chance(random, 70), &on_alive).await.ok()?;
                self.mark(if is_alive.into_inner() { "hand-over" } else { "take-over" });
            }
            return session
                .preview_resume(&run.id, pick(random, &[Direction::Forward, Direction::Back]))
                .await
                .ok();
        }
        let names = (1..=INSTANCES)
            .filter(|it| *it == 1 || chance(random, 50))
            .map(|it| format!("web-{it}"))
            .collect();
        let request = match chance(random, 35) {
            true => account.count_of_workers(WORKERS),
            false => selecting(Selector { names, ..Selector::default() }, resize(pick(random, &TYPES))),
        };
        session.preview(&request).await.ok()
    }

    async fn apply(&self, machine: &'static str, account: &Account, preview: Preview) {
        let is_resume = preview.plan.resumed().is_some();
        let confirmed = account.session.confirm(preview, consent(), WhenBlocked::ApplyTheRest).unwrap();
        let ids = confirmed.run().plan.changes.iter().map(|it| it.key.id.to_string()).collect();
        let (started, mut start) = tokio::sync::mpsc::unbounded_channel();
        let sim = &self.sim;
        let tell = move |news| {
            if let Progress::Started { run } = news {
                started.send((run, sim.calls().len())).unwrap();
            }
        };
        let noting = async {
            if let Some((run, began)) = start.recv().await {
                self.attempts.borrow_mut().push(Attempt { machine, run, is_resume, began, ids });
            }
            std::future::pending().await
        };
        let control = Control::default();
        let report = tokio::select! {
            biased;
            never = noting => never,
            report = Box::pin(account.session.apply(confirmed, &control, &tell)) => report,
        };
        let lost = report.error.as_ref().is_some_and(|it| it.message.contains("lost its lock"));
        self.mark(if lost { "lost lock" } else { error(&report) });
    }

    /// No lock can stop a write that has passed its check, so a pause never begins in the instant after one.
    async fn pausing(&self, name: &str, pause: Option<(Duration, Duration)>, run: impl Future<Output = ()>) {
        let mut run = pin!(run);
        if let Some((after, lasts)) = pause {
            let is_quiet = || {
                let last = self.sim.calls().into_iter().rfind(|it| it.access_key == name);
                last.is_none_or(|it| self.sim.elapsed() - it.at > Duration::from_millis(50))
            };
            let mut wait = after;
            loop {
                if tokio::time::timeout(wait, &mut run).await.is_ok() {
                    return;
                }
                if is_quiet() {
                    break;
                }
                wait = Duration::from_millis(17);
            }
            self.mark("pause");
            sleep(lasts).await;
        }
        run.await
    }

    /// A new machine, with no fault left, finishes whatever is unfinished.
    async fn recover(&self) -> Result<(), String> {
        self.sim.clear_faults();
        let account = machine(&self.sim, "new").await;
        for _ in 0..12 {
            let Some(run) = account.open_runs().await.pop() else { return Ok(()) };
            account.take_over(&run.id).await;
            if let Ok(preview) = account.session.preview_resume(&run.id, Direction::Forward).await {
                match preview.plan.ready(&consent()).count() {
                    0 => account.session.abandon(&account.session.run(&run.id).unwrap()).await.unwrap(),
                    _ => self.apply("new", &account, preview).await,
                }
            }
        }
        Err("a run cannot be finished".into())
    }

    fn judge(&self) -> Result<(), String> {
        let (calls, attempts) = (self.sim.calls(), self.attempts.borrow());
        let granted = |action: &'static str| {
            let is_granted =
                move |(_, it): &(_, &Call)| it.action == action && it.is_write() && it.error.is_none();
            calls.iter().enumerate().filter(is_granted)
        };
        for (place, call) in granted("StopInstances").chain(granted("ModifyInstanceAttribute")) {
            let on_it = attempts.iter().filter(|it| it.began <= place && it.ids.contains(&call.ids[0]));
            let holder = on_it.max_by_key(|it| it.began).ok_or("a write came before any lock")?;
            if holder.machine != call.access_key {
                return Err(format!(
                    "{} sent {} at {:?}, after {holder:?}",
                    call.access_key, call.action, call.at
                ));
            }
        }
        for attempt in attempts.iter().filter(|it| !it.is_resume) {
            for id in &attempt.ids {
                let last = |action| {
                    granted(action)
                        .rfind(|(place, it)| *place < attempt.began && it.ids.contains(id))
                        .map(|it| it.0)
                };
                if last("StopInstances") > last("StartInstances") {
                    return Err(format!("run {} began while another had {id} down", attempt.run));
                }
            }
        }
        if let Some(down) = self.sim.instances().iter().find(|it| it.state != State::Running) {
            return Err(format!("{} is left {:?}", down.name, down.state));
        }
        match workers(&self.sim) {
            ..=WORKERS => Ok(()),
            more => Err(format!("{more} were launched for a count of {WORKERS}")),
        }
    }

    fn story(&self) -> String {
        let write = |it: &Call| {
            format!(
                "{:?} {} {} {:?} {:?} {:?}\n",
                it.at,
                it.access_key,
                it.action,
                it.ids,
                it.params.get("Key"),
                it.error
            )
        };
        format!("{}{:#?}", String::from_iter(self.sim.writes().iter().map(write)), self.attempts.borrow())
    }
}

async fn play(seed: u64) -> (World, Result<(), String>) {
    let mut random = Rng::with_seed(seed);
    fastrand::seed(seed);
    let tables: String = (1..=INSTANCES).map(|it| format!("[[instance]]\nname = 'web-{it}'\n")).collect();
    let mut fleet = Fleet::from_toml(&format!("{PARTS}{tables}")).unwrap();
    // A machine's clock is thus up to 20 minutes ahead of the cloud's, or behind it.
    fleet.now = Some(jiff::Timestamp::now() - Duration::from_mins(pick(&mut random, &[0, 20])));
    let timing = &mut fleet.timing;
    (timing.latency, timing.stop, timing.start) =
        (random.u64(1..20), pick(&mut random, &[2_000, 15_000, 70_000]), 3_000);
    timing.read_lag = pick(&mut random, &[0, 0, 8_000]);
    let sim = Sim::new(fleet);
    sim.bucket(BUCKET, |_| ());
    if chance(&mut random, 50) {
        // A search by tag can miss a new instance for far longer than a read by id.
        let old = Fault::OldRead(Duration::ZERO..Duration::from_secs(90));
        sim.inject(Rule::on("DescribeInstances", old).param("Filter.1.Name", "tag:Role").seeded(seed));
    }
    let names = &NAMES[..random.usize(2..=3)];
    for _ in 0..random.usize(..4) {
        let from = Duration::from_mins(21) + seconds(&mut random, 200);
        let fault = random
            .choice([Fault::Offline, Fault::Hang, Fault::LoseReply, Fault::HangAfter, Fault::Throttle])
            .unwrap();
        let rule = on_bucket(fault).during(from..from + seconds(&mut random, 120));
        let rule = rule.sometimes(pick(&mut random, &[1.0, 1.0, 0.3])).seeded(seed);
        sim.inject(if chance(&mut random, 60) { rule.signed_by(pick(&mut random, names)) } else { rule });
    }
    let world = World { sim, attempts: RefCell::default(), marks: RefCell::default() };
    world.mark(&format!("{} machines", names.len()));
    join_all(names.iter().map(|name| Box::pin(world.work(name, random.fork())))).await;
    let recovered = Box::pin(world.recover()).await;
    sleep(Duration::from_mins(2)).await;
    let verdict = recovered.and_then(|()| world.judge());
    (world, verdict)
}

#[test]
fn no_two_machines_ever_work_on_one_resource_or_launch_twice() {
    let expected = [
        "2 machines",
        "3 machines",
        "crash",
        "pause",
        "take-over",
        "hand-over",
        "lost lock",
        "busy",
        "bucket",
        "stale",
    ];
    for_each_seed(std::slice::from_ref(&(0..40)), &expected, |seed, is_replay| {
        let (world, verdict) = on_a_paused_clock(Box::pin(play(seed)));
        if is_replay {
            println!("{}", world.story());
        }
        (world.marks.into_inner(), verdict)
    });
}
