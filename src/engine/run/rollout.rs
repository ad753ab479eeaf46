//! Runs the changes of a plan wave by wave, and halts the rollout when one goes wrong.

use std::{collections::BTreeMap, time::Duration};

use futures_util::future::join_all;
use tokio::time::Instant;

use super::{change::ChangeContext, context::RunContext, runner::run_change};
use crate::engine::backoff::Backoff;
use crate::model::{
    Change, Error, ErrorCode, Finding, Grade, Observation, Outcome, Read, Report, ResourceKey, Status,
    Suggestion,
    phrase::{moment, span},
    remedy,
};
use crate::plan::{Evidence, InService, Sighting, Trust, Verdict};

/// As many as one poll can cover.
const CHANGES_AT_ONCE: usize = 200;

/// Why the rest of a run is not started.
pub(super) struct Halt {
    /// What each remaining change gets.
    pub outcome: Outcome,
    /// Set if no change's own outcome accounts for it.
    pub error: Option<Error>,
}

/// What an earlier attempt touched goes first, then all that needs no rollout, then the rollout's batches.
pub(super) async fn roll_out(
    run: &RunContext<'_>,
    in_service: InService,
    probed: &BTreeMap<ResourceKey, Finding>,
    report: &mut Report,
) -> Option<Halt> {
    let plan = &run.record.plan;
    let (touched, fresh): (Vec<_>, Vec<_>) = plan.changes.iter().partition(|change| change.resumed.is_some());
    let (rolling, at_once): (Vec<_>, Vec<_>) = fresh.into_iter().partition(|change| change.is_rolling());
    let prefetched = Observation::default();
    let mut waves = Waves {
        run,
        in_service,
        probed,
        report,
        halt: None,
        failures: 0,
        prefetched,
        slowest: Duration::ZERO,
    };
    for wave in touched.chunks(CHANGES_AT_ONCE).chain(at_once.chunks(CHANGES_AT_ONCE)) {
        waves.run_wave(wave).await;
    }
    let mut rest = rolling.as_slice();
    while !rest.is_empty() {
        let joins = |change: &&&Change| !change.steps.iter().any(|it| it.action.policy().concludes_rollout);
        let batch = 1 + rest[1..].iter().take(plan.rollout.batch.get() - 1).take_while(joins).count();
        let size = waves.admit(&rest[..batch]).await;
        let wave;
        (wave, rest) = rest.split_at(size);
        waves.check_start(wave);
        let began = Instant::now();
        waves.run_wave(wave).await;
        waves.slowest = waves.slowest.max(began.elapsed());
    }
    waves.halt
}

struct Waves<'a> {
    run: &'a RunContext<'a>,
    in_service: InService,
    probed: &'a BTreeMap<ResourceKey, Finding>,
    report: &'a mut Report,
    halt: Option<Halt>,
    failures: usize,
    /// What the next wave was admitted on. It saves each change a read.
    prefetched: Observation,
    /// The longest that a wave of the rollout has taken.
    slowest: Duration,
}

impl<'a> Waves<'a> {
    /// Halts the rollout before a wave that would not be back in time, or whose hooks have no command.
    fn check_start(&mut self, wave: &[&Change]) {
        let (session, rollout) = (self.run.session, self.run.record.plan.rollout);
        if self.halt.is_some() || wave.iter().all(|it| it.steps.is_empty()) {
            return;
        }
        if let Some(label) = self.still_out() {
            let outcome =
                Outcome { resumable: true, ..not_started(&format!("{label} is not back in service")) };
            self.halt = Some(Halt { outcome, error: None });
        } else if let Some(flags) = session.hooks.missing(rollout.hooks) {
            let hint = remedy!["give the same again, to ", Suggestion::Resume(self.run.record.id.clone())];
            let error = Error::failed(
                ErrorCode::Halted,
                format!("the rollout halted, since it was begun with {flags}"),
            );
            let outcome = Outcome { resumable: true, ..not_started("its hooks were not given") };
            self.halt = Some(Halt { outcome, error: Some(error.hint(hint)) });
        } else if let Some(deadline) = rollout.not_after.filter(|_| wave.iter().any(|it| it.takes_down())) {
            let takes = wave.iter().map(|it| it.usual_duration()).fold(self.slowest, Duration::max);
            let left: Duration = deadline.duration_since(session.clock.now()).try_into().unwrap_or_default();
            if takes > left {
                let why = format!("it was not expected back by {}", moment(deadline));
                let error = Error::failed(ErrorCode::Halted, "the rollout halted, since its time is up")
                    .cause(format!(
                        "the next takes about {}, and {} is left until {}",
                        span(takes),
                        span(left),
                        moment(deadline)
                    ))
                    .hint("repeat the command in the next window, for those that were not started");
                self.halt = Some(Halt { outcome: not_started(&why), error: Some(error) });
            }
        }
    }

    /// Leaves the rest of the run to whoever is waiting to take it over.
    fn hand_over_if_wanted(&mut self) {
        let Some(operator) = self.run.lease.and_then(|it| it.wanted_by()).filter(|_| self.halt.is_none())
        else {
            return;
        };
        let id = &self.run.record.id;
        let error = Error::failed(ErrorCode::Busy, format!("run {id} was handed over"))
            .cause(format!("{operator} asked to take it over"))
            .hint(remedy![Suggestion::History(id.clone()), " shows what became of it"]);
        let outcome =
            Outcome { resumable: true, ..not_started(&format!("{operator} is taking the run over")) };
        self.halt = Some(Halt { outcome, error: Some(error) });
    }

    /// One that an earlier attempt took out of service, and that this one was blocked from putting back.
    fn still_out(&self) -> Option<&'a str> {
        let is_blocked = |key| self.report.outcomes.get(key).is_some_and(|it| it.status == Status::Blocked);
        let mut changes = self.run.record.plan.resumed()?.changes();
        changes
            .find(|(change, log)| log.has_unpaid(change) && is_blocked(&change.key))
            .map(|(it, _)| it.label())
    }

    async fn run_wave(&mut self, wave: &[&'a Change]) {
        self.hand_over_if_wanted();
        let prefetched = std::mem::take(&mut self.prefetched);
        let has_failed =
            self.failures > 0 || self.run.record.plan.resumed().is_some_and(|it| it.rollout_failures() > 0);
        let start = |change: &&'a Change| {
            let probed = self.probed.get(&change.key);
            let mut cx = ChangeContext::new(self.run, change);
            cx.follows_failure = has_failed;
            let groups = change
                .drained()
                .iter()
                .map(|it| Read::TargetGroup(change.key.scope.clone(), it.group.clone()));
            let own = change.standby().map(|it| Read::Groups(change.key.scope.clone(), Some(it.into())));
            for read in groups.chain(own).chain([Read::Resource(change.key.clone())]) {
                cx.prefetched.extend(prefetched.get(&read).map(|reading| (read.clone(), reading.clone())));
            }
            run_or_skip(cx, probed, self.halt.as_ref().map(|halt| halt.outcome.clone()))
        };
        let runs: Vec<_> = wave.iter().map(start).collect();
        for (change, (outcome, seen)) in wave.iter().zip(join_all(runs).await) {
            let skipped = |why: &str| not_started(&format!("{} {why}", change.label()));
            if outcome.resumable && self.halt.as_ref().is_none_or(|halt| !halt.outcome.resumable) {
                let why = if outcome.status == Status::Unknown { "is in doubt" } else { "did not finish" };
                self.halt = Some(Halt { outcome: Outcome { resumable: true, ..skipped(why) }, error: None });
            } else if change.gates_rollout()
                && matches!(outcome.status, Status::Failed | Status::RolledBack)
                && !outcome.is_as_planned(change)
            {
                self.failures += 1;
                let is_as_found = outcome.now == change.before && outcome.owed.is_empty();
                let clean = outcome.status == Status::RolledBack
                    || (is_as_found && (outcome.downtime_seconds.is_none() || change.only_restarts()));
                if !clean || self.failures > self.run.record.plan.rollout.max_failures {
                    self.halt.get_or_insert_with(|| Halt { outcome: skipped("failed"), error: None });
                }
            }
            self.in_service.update(change, &outcome);
            self.report.outcomes.insert(change.key.clone(), outcome);
            self.report.after.get_or_insert_default().extend(seen);
        }
    }

    /// How many of the batch go now, given what is down already, whoever took it down. Where none
    /// may, the rollout halts, and the whole batch goes on to be skipped.
    async fn admit(&mut self, batch: &[&Change]) -> usize {
        let Some(first) = batch.first().filter(|_| self.halt.is_none() && self.in_service.is_at_stake(batch))
        else {
            return batch.len();
        };
        let timeouts = self.run.session.timeouts;
        let mut cx = ChangeContext::new(self.run, first);
        let (began, mut backoff, mut evidence) =
            (Instant::now(), Backoff::new(), Evidence::new(timeouts.lag));
        while cx.halt_reason().is_none() && self.run.lease.is_none_or(|it| it.wanted_by().is_none()) {
            let downtime = match cx.read_with_retry(|lookup| self.in_service.downtime(batch, lookup)).await {
                Ok(downtime) => downtime,
                Err(_) if cx.halt_reason().is_some() => break,
                Err(cause) => {
                    let resumable = cause.is_loss_of_contact() && cx.is_worth_resuming();
                    let mut error = cause.to_error("tell how many instances are down, so the rollout halted");
                    if resumable {
                        error.hint = Some(cx.resume_hint(error.hint.take()));
                    }
                    let outcome = Outcome { resumable, ..not_started("the others could not be read") };
                    self.halt = Some(Halt { outcome, error: Some(error) });
                    break;
                }
            };
            let (waited, room) = (began.elapsed(), self.in_service.room(batch, &downtime));
            let who = self.in_service.describe(&downtime);
            if downtime.is_worth_waiting_for(room < batch.len(), waited, first, &timeouts) {
                if waited > Duration::from_secs(2) || !downtime.booting.is_empty() {
                    cx.show_wait(Some(format!("waiting, since {who}"))).await;
                }
            } else {
                self.in_service.pass_gate();
                // A wave that only the floor of healthy targets makes smaller is no surprise.
                let is_at_floor = downtime.floor.as_ref().is_some_and(|(fits, _)| *fits == room);
                if room == batch.len() || (room > 0 && is_at_floor) {
                    self.prefetched = cx.seen;
                    return room;
                }
                let (sighting, freshness) =
                    (Sighting::new(Verdict::Overtaken(who), Trust::MayBeOld), *self.run.freshness());
                match evidence.weigh(sighting, waited, freshness) {
                    Verdict::Overtaken(_) if room > 0 => return room,
                    Verdict::Overtaken(why) if is_at_floor => {
                        self.halt = Some(too_few_healthy(&why));
                        break;
                    }
                    Verdict::Overtaken(who) => {
                        self.halt = Some(too_many_down(&who, self.run.record.plan.rollout.batch.get()));
                        break;
                    }
                    _ => cx.show_wait(evidence.doubt()).await,
                }
            }
            self.run.control.pause(backoff.next_pause().min(evidence.next_read_within())).await;
        }
        batch.len()
    }
}

fn too_many_down(who: &str, batch: usize) -> Halt {
    let message = "the rollout halted, since others of its instances are down";
    let error = Error::failed(ErrorCode::Halted, message)
        .cause(format!("{who}, and the batch allows {batch} down at once"))
        .hint("find out why; then repeat the command, which does not count what is stopped when it begins");
    Halt { outcome: not_started(who), error: Some(error) }
}

fn too_few_healthy(why: &str) -> Halt {
    let error = Error::failed(
        ErrorCode::Halted,
        "the rollout halted, since a target group has too few healthy targets",
    );
    let error = error.cause(why).hint("find out why the others are not healthy; then repeat the command");
    Halt { outcome: not_started(why), error: Some(error) }
}

fn not_started(why: &str) -> Outcome {
    Outcome::new(Status::Skipped, format!("not started, since {why}"))
}

async fn run_or_skip(
    cx: ChangeContext<'_>,
    probed: Option<&Finding>,
    halt: Option<Outcome>,
) -> (Outcome, Observation) {
    let (change, findings) = (cx.change, Vec::from_iter(probed.cloned()));
    let outcome = match (probed, halt, cx.halt_reason()) {
        _ if change.resumed.is_some() => return run_change(cx, findings).await,
        _ if change.steps.is_empty() => not_started("it was dropped from the run"),
        (Some(finding), ..) if finding.grade == Grade::Blocker => Outcome::blocked_by(finding.clone()),
        // An interrupt rolls back what is in flight, which is no failure of that instance.
        (_, Some(halt), reason) if halt.resumable || reason.is_none() => halt,
        (_, _, Some(reason)) => not_started(reason),
        (_, _, None) => return run_change(cx, findings).await,
    };
    cx.end(outcome).await
}
