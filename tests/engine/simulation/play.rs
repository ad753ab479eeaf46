//! Plays one seed's history: the request, its resumes, and a repeat of the request.

use std::{collections::BTreeSet, fmt::Write, ops::Range, time::Duration};

use fastrand::Rng;
use futures_util::future::join_all;
use refit::{
    engine::{Control, Preview, WhenBlocked},
    model::{Code, Consent, Direction, Event, Plan, Progress, Report, Run},
    sim::{Call, Fleet, Moment, Rule},
};

use super::{
    draw::{Ask, Job, Scenario, TEMPLATE, chance, pick},
    troubles::{self, Meddling, When},
};
use crate::engine::{
    account::{Account, WholeRuns},
    file::request_at,
};

/// No history has faults that last, or waits that add up to, anything like this.
const TIME_LIMIT: Duration = Duration::from_mins(60);
pub const LEAD: Duration = Duration::from_hours(1);
/// Attempts after these meet no fault but old reads.
const TROUBLED_ATTEMPTS: usize = 3;

pub enum End {
    Reported(Box<Report>),
    Crashed,
    TimedOut,
}

/// One go at the request, or at resuming it.
pub struct Attempt {
    /// `None` unless it is a resume.
    pub resumes: Option<Direction>,
    pub plan: Plan,
    pub consent: Consent,
    pub during: Range<Duration>,
    /// Its part of the history.
    pub moments: Range<usize>,
    pub end: End,
    /// The account when it ended.
    pub fleet: Fleet,
    /// What it told its front end, by resource id.
    pub events: Vec<(String, Event)>,
    troubles: String,
}

pub struct Played {
    pub scenario: Scenario,
    pub attempts: Vec<Attempt>,
    pub history: Vec<Moment>,
    pub calls: Vec<Call>,
    /// The journal's runs, newest first.
    pub runs: Vec<Run>,
    /// The account once everything has come to rest.
    pub fleet: Fleet,
    old_reads: Option<Rule>,
}

struct Player {
    account: Account,
    random: Rng,
    scenario: Scenario,
    old_reads: Option<Rule>,
    attempts: Vec<Attempt>,
}

pub async fn play(seed: u64) -> Played {
    let mut random = Rng::with_seed(seed);
    let mut scenario = Scenario::draw(&mut random);
    scenario.add_extras(seed, &mut random);
    let account = Account::of(Fleet::from_toml(&scenario.fleet).unwrap(), scenario.timeouts).await;
    let account = account.with_hooks(scenario.hooks.clone()).await;
    if let (Some(window), Ask::Request(request)) = (scenario.window, &mut scenario.ask) {
        request.rollout.not_after = Some(jiff::Timestamp::now() + LEAD + window);
    }
    // With this lead, the time that the machine takes never counts.
    tokio::time::sleep(LEAD).await;
    // The SDK's pauses between retries, and the ids of runs, come from this generator.
    fastrand::seed(seed);
    account.sim.keep_history();
    let old_reads = troubles::old_reads(&mut random);
    let mut player = Player { account, random, scenario, old_reads, attempts: Vec::new() };
    player.run_request().await;
    // A job that failed is run again, and one that did not must find nothing to do.
    if player.scenario.converges && chance(&mut player.random, 35) {
        player.run_request().await;
    }
    tokio::time::sleep(Duration::from_mins(2)).await;
    let Player { account, scenario, attempts, old_reads, .. } = player;
    let runs = account.session.history(10).unwrap();
    Played {
        scenario,
        attempts,
        history: account.sim.history(),
        calls: account.sim.calls(),
        runs,
        fleet: account.sim.fleet(),
        old_reads,
    }
}

impl Player {
    async fn run_request(&mut self) {
        let request = match &self.scenario.ask {
            Ask::Request(request) => request.clone(),
            Ask::File(text) => {
                std::fs::write(self.account.setup.paths.config.with_file_name("app.yaml"), TEMPLATE).unwrap();
                request_at(&self.account.setup.paths.config.with_file_name("request.toml"), text)
            }
        };
        let mut preview = None;
        for _ in 0..=TROUBLED_ATTEMPTS {
            let in_preview = preview.is_none() && chance(&mut self.random, 20);
            let troubles = self.inject(in_preview);
            if let Ok(made) = self.account.session.preview(&request).await {
                preview = Some((made, troubles));
                break;
            }
        }
        let Some((preview, troubles)) = preview else { return };
        self.attempt(preview, None, troubles).await;
        for tries in 0.. {
            let Some(run) = self.account.session.unfinished_runs().unwrap().pop() else { return };
            if tries == TROUBLED_ATTEMPTS + 2 {
                return self.account.session.abandon(&run).await.unwrap();
            }
            tokio::time::sleep(Duration::from_secs(pick(&mut self.random, &[0, 0, 3, 60]))).await;
            let direction =
                pick(&mut self.random, &[Direction::Forward, Direction::Forward, Direction::Back]);
            let troubles = self.inject(false);
            let preview = self.account.session.preview_resume(&run.id, direction).await.unwrap();
            self.attempt(preview, Some(direction), troubles).await;
        }
    }

    /// Replaces the faults, and says what they are.
    fn inject(&mut self, troubled: bool) -> String {
        let sim = &self.account.sim;
        let faults =
            if troubled { troubles::faults(&mut self.random, &self.scenario, sim) } else { Vec::new() };
        let described = faults.iter().map(|rule| format!("  {rule:?}\n")).collect();
        sim.clear_faults();
        let old_reads = self.old_reads.clone().map(|rule| rule.seeded(self.random.u64(..)));
        faults.into_iter().chain(old_reads).for_each(|rule| sim.inject(rule));
        described
    }

    async fn attempt(&mut self, preview: Preview, resumes: Option<Direction>, in_preview: String) {
        let troubled = self.attempts.len() < TROUBLED_ATTEMPTS;
        let faults = self.inject(troubled);
        let Self { account, random, scenario, .. } = self;
        let mut maybe = |percent| (troubled && chance(random, percent)).then(|| When::draw(random, scenario));
        let (interrupt, crash) = (maybe(12), maybe(18));
        let others = if troubled { pick(random, &[0, 0, 0, 0, 1, 1, 2]) } else { 0 };
        let meddlings: Vec<_> = (0..others).map(|_| Meddling::draw(random, scenario)).collect();
        let mut consent = scenario.consent.clone();
        // In the end the operator forces a stop that is stuck.
        consent.extend((!troubled).then_some(Code::ForceStop));

        let (sim, control, plan) = (&account.sim, Control::default(), preview.plan.clone());
        let (began, first_moment, told) = (sim.elapsed(), sim.history().len(), account.progress().len());
        let at = async |when: Option<When>| match when {
            Some(when) => when.comes(sim).await,
            None => std::future::pending().await,
        };
        let meanwhile = async {
            let interrupting = async {
                at(interrupt).await;
                control.interrupt();
            };
            tokio::join!(interrupting, join_all(meddlings.iter().map(|meddling| meddling.play(sim))));
            std::future::pending().await
        };
        let end = tokio::select! {
            biased;
            end = meanwhile => end,
            () = at(crash) => End::Crashed,
            () = tokio::time::sleep(TIME_LIMIT) => End::TimedOut,
            report = account.apply_with(preview, consent.clone(), WhenBlocked::ApplyTheRest, &control) => {
                End::Reported(Box::new(report))
            }
        };
        let events = account.progress().into_iter().skip(told).filter_map(|news| match news {
            Progress::Change { key, event, .. } => Some((key.id.to_string(), event)),
            _ => None,
        });
        consent.extend(plan.standing_consent());
        self.attempts.push(Attempt {
            resumes,
            plan,
            consent,
            during: began..sim.elapsed(),
            moments: first_moment..sim.history().len(),
            end,
            fleet: sim.fleet(),
            events: events.collect(),
            troubles: format!(
                "in the preview:\n{in_preview}in the run:\n{faults}  interrupt {interrupt:?}, crash {crash:?}, {meddlings:?}"
            ),
        });
    }
}

impl Played {
    /// What kind of history this was.
    pub fn marks(&self) -> BTreeSet<String> {
        let mut marks = BTreeSet::from([format!("{:?}", self.scenario.job)]);
        marks.extend(self.scenario.drains().then(|| "drain".to_owned()));
        let any_call = |action| self.calls.iter().any(|it| it.action == action && it.error.is_none());
        let changes = || self.attempts.iter().flat_map(|it| &it.plan.changes);
        let more = [
            ("standby", any_call("EnterStandby")),
            ("through the owner", any_call("CreateLaunchTemplateVersion")),
            ("hooks", changes().flat_map(|it| &it.steps).any(|it| it.action.is_hook())),
            ("restart", self.scenario.job == Job::Resize && changes().any(|it| it.only_restarts())),
            ("ENA", changes().any(|it| it.has_risk(Code::Ena))),
            ("deadline", self.scenario.window.is_some()),
        ];
        marks.extend(more.into_iter().filter(|it| it.1).map(|it| it.0.to_owned()));
        for attempt in &self.attempts {
            marks.extend(attempt.resumes.map(|_| "resume".to_owned()));
            let End::Reported(report) = &attempt.end else {
                marks.insert("crash".into());
                continue;
            };
            for outcome in report.outcomes.values() {
                marks.insert(outcome.status.label().into());
                marks.extend(outcome.left_stopped.then(|| "left stopped".to_owned()));
            }
        }
        marks
    }

    pub fn story(&self) -> String {
        let Scenario { fleet, ask, consent, timeouts, .. } = &self.scenario;
        let mut story = format!("{fleet}\n{ask:?}\n{consent:?}\n{timeouts:?}\n{:?}\n", self.old_reads);
        for attempt in &self.attempts {
            writeln!(
                story,
                "\n== {:?}, resuming {:?}\n{}",
                attempt.during, attempt.resumes, attempt.troubles
            )
            .unwrap();
            for moment in &self.history[attempt.moments.clone()] {
                let states =
                    |fleet: &Fleet| -> Vec<_> { fleet.instances.iter().map(|it| it.state.name()).collect() };
                let call = moment.call.as_ref().map(|call| (&call.action, &call.ids, &call.error));
                writeln!(
                    story,
                    "{:?} {call:?} {:?} → {:?}",
                    moment.at,
                    states(&moment.before),
                    states(&moment.after)
                )
                .unwrap();
            }
            for (id, event) in &attempt.events {
                writeln!(story, "{id}: {event:?}").unwrap();
            }
            if let End::Reported(report) = &attempt.end {
                writeln!(story, "problem: {:?}", report.error).unwrap();
            }
        }
        story
    }
}
