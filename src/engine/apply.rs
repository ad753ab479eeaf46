//! Applies a confirmed plan: probes, journals, and runs its changes wave by wave.

use std::{collections::BTreeMap, sync::OnceLock};

use futures_util::future::join_all;

use super::{
    Confirmed, Control, Preview, Session, WhenBlocked,
    probe::{needs_probing, probe},
    runner::Runner,
    shared::Shared,
};
use crate::{
    aws::Urgency,
    model::{
        Change, Clock, Finding, Grade, Observation, Outcome, Plan, Problem, ProblemKind, Progress, Read,
        Report, ResourceKey, Run, Status,
    },
    plan,
    store::OpenRun,
};

/// As many as one poll can cover.
const CHANGES_AT_ONCE: usize = 200;

impl Session {
    /// `tell` must not block: no step ever waits for a front end.
    pub async fn apply(
        &self,
        confirmed: Confirmed,
        control: &Control,
        tell: &(dyn Fn(Progress) + Sync),
    ) -> Report {
        let clock = Clock::start();
        let mut run = Run { started: clock.now(), who: self.identity.arn.clone(), ..confirmed.run() };
        let Confirmed { preview, consent, when_blocked, writers } = confirmed;
        let mut report = Report { after: Some(preview.observation.clone()), ..Report::default() };
        let blocked = Outcome { status: Status::Blocked, ..Outcome::default() };
        report
            .outcomes
            .extend(preview.plan.blocked(&consent).map(|change| (change.key.clone(), blocked.clone())));

        if run.plan.changes.iter().any(needs_probing) {
            tell(Progress::CheckingPermissions);
        }
        let probed = Urgency::Apply.of(probe(&writers, &run.plan.changes)).await;
        let denial =
            |change: &Change| probed.get(&change.key).filter(|finding| finding.grade == Grade::Blocker);
        let opened = match run.plan.changes.iter().find_map(|change| Some((change, denial(change)?))) {
            Some((change, finding)) if when_blocked == WhenBlocked::ApplyNothing => {
                Err(left_alone(change, finding))
            }
            _ if run.plan.changes.is_empty() => return report,
            _ => {
                let (counted, _) = self.observe(|lookup| plan::recount(&preview.plan, lookup)).await;
                counted.and_then(|()| self.open_journal(&mut run, preview.resuming.as_ref(), tell))
            }
        };
        let journal = match opened {
            Ok(journal) => journal,
            Err(problem) => {
                let outcome = |change| {
                    denial(change)
                        .cloned()
                        .map_or(Outcome::new(Status::Skipped, "nothing was applied"), Outcome::blocked_by)
                };
                report
                    .outcomes
                    .extend(run.plan.changes.iter().map(|change| (change.key.clone(), outcome(change))));
                return Report { problem: Some(problem), ..report };
            }
        };
        report.run = journal.is_some().then(|| run.id.clone());
        if let Some(id) = &report.run {
            tell(Progress::Started { run: id.clone() });
        }
        let shared = Shared {
            session: self,
            run: &run,
            earlier: &preview.observation,
            writers: &writers,
            journal: journal.into(),
            journal_trouble: OnceLock::new(),
            gathering: Default::default(),
            under_way: preview.resuming.is_some().into(),
            control,
            tell,
            clock,
        };
        // A resume has already stored the changes that it now leaves out, and must let go of them.
        for change in preview
            .plan
            .blocked(&consent)
            .filter(|change| preview.resuming.is_some() && change.resumed.is_none())
        {
            let findings = change.obstacles(&consent).cloned().collect();
            Runner::new(&shared, change, Vec::new()).end(Outcome { findings, ..blocked.clone() }).await;
        }
        let halt = run_waves(&shared, &probed, &mut report).await;
        if !halt.is_some_and(|halt| halt.resumable) {
            self.refresh_untouched(&preview.plan, &mut report).await;
        }
        report.problem = verdict(&shared, &preview, &report);
        report
    }

    /// `None` only for plain starts, which go ahead even with no journal.
    fn open_journal(
        &self,
        run: &mut Run,
        resuming: Option<&Run>,
        tell: &dyn Fn(Progress),
    ) -> Result<Option<OpenRun>, Problem> {
        if let Some(earlier) = resuming {
            return self.journal.take_over(earlier).map(Some);
        }
        // No vowels and no look-alikes, so that it is easy to copy by eye and never a word.
        run.id = std::iter::repeat_with(|| fastrand::choice(*b"23456789bcdfghjkmnpqrstvwxz"))
            .take(6)
            .flatten()
            .map(char::from)
            .collect();
        match self.journal.begin(run) {
            Err(problem)
                if problem.kind == ProblemKind::Failed
                    && run.plan.changes.iter().all(|it| it.edit.is_plain_start()) =>
            {
                tell(Progress::Trouble(problem.hint("the start goes ahead, and will not be in the history")));
                Ok(None)
            }
            opened => opened.map(Some),
        }
    }

    /// A long run outlives its preview's reads of the resources that it did not touch.
    async fn refresh_untouched(&self, plan: &Plan, report: &mut Report) {
        let untouched = plan
            .matched
            .iter()
            .filter(|key| report.outcomes.get(key).is_none_or(|outcome| outcome.now.is_empty()));
        let reads: Vec<_> = untouched.cloned().map(Read::Resource).collect();
        let readings = Urgency::Apply.of(self.read(reads)).await;
        report
            .after
            .get_or_insert_default()
            .extend(readings.into_iter().filter(|(_, reading)| reading.is_ok()));
    }
}

/// What an earlier attempt touched, then all that needs no rollout, then the rollout's batches.
fn waves(run: &Run) -> Vec<Vec<&Change>> {
    let (touched, fresh): (Vec<_>, Vec<_>) =
        run.plan.changes.iter().partition(|change| change.resumed.is_some());
    let (rolling, at_once): (Vec<_>, Vec<_>) = fresh.into_iter().partition(|change| change.is_rolling());
    let waves = touched.chunks(CHANGES_AT_ONCE).chain(at_once.chunks(CHANGES_AT_ONCE));
    waves.chain(rolling.chunks(run.plan.rollout.batch.get())).map(<[_]>::to_vec).collect()
}

/// Gives the outcome that the remaining changes got, if the run halted.
async fn run_waves(
    shared: &Shared<'_>,
    probed: &BTreeMap<ResourceKey, Finding>,
    report: &mut Report,
) -> Option<Outcome> {
    let mut halt: Option<Outcome> = None;
    let mut failures = 0;
    for wave in waves(shared.run) {
        let runs: Vec<_> = wave
            .iter()
            .map(|change| run_change(shared, change, probed.get(&change.key), halt.clone()))
            .collect();
        for (change, (outcome, seen)) in wave.into_iter().zip(join_all(runs).await) {
            let skipped = |why: &str| {
                Outcome::new(Status::Skipped, format!("not started, since {} {why}", change.label()))
            };
            if outcome.resumable && halt.as_ref().is_none_or(|halt| !halt.resumable) {
                let why = if outcome.status == Status::Unknown { "is in doubt" } else { "did not finish" };
                halt = Some(Outcome { resumable: true, ..skipped(why) });
            } else if change.is_rolling()
                && matches!(outcome.status, Status::Failed | Status::RolledBack)
                && !outcome.is_as_planned(change)
            {
                failures += 1;
                let clean = outcome.status == Status::RolledBack
                    || (outcome.now == change.before && outcome.downtime_seconds.is_none());
                if !clean || failures > shared.run.plan.rollout.max_failures {
                    halt = halt.or_else(|| Some(skipped("failed")));
                }
            }
            report.outcomes.insert(change.key.clone(), outcome);
            report.after.get_or_insert_default().extend(seen);
        }
    }
    halt
}

async fn run_change(
    shared: &Shared<'_>,
    change: &Change,
    probed: Option<&Finding>,
    halt: Option<Outcome>,
) -> (Outcome, Observation) {
    let runner = Runner::new(shared, change, probed.cloned().into_iter().collect());
    let not_started = |why: &str| Outcome::new(Status::Skipped, format!("not started, since {why}"));
    let outcome = match (probed, halt, runner.reason_to_halt()) {
        _ if change.resumed.is_some() => return runner.run().await,
        _ if change.steps.is_empty() => not_started("it was dropped from the run"),
        (Some(finding), ..) if finding.grade == Grade::Blocker => Outcome::blocked_by(finding.clone()),
        (_, Some(halt), _) => halt,
        (_, None, Some(reason)) => not_started(reason),
        (_, None, None) => return runner.run().await,
    };
    runner.end(outcome).await
}

/// The gravest thing that kept the run from doing all that was confirmed.
fn verdict(shared: &Shared<'_>, preview: &Preview, report: &Report) -> Option<Problem> {
    let Preview { plan, going_back, .. } = preview;
    let ended: Vec<_> =
        plan.changes.iter().filter_map(|change| Some((change, report.outcomes.get(&change.key)?))).collect();
    let problem = |code, what: &str, applies: &dyn Fn(&Change, &Outcome) -> bool| {
        let hit: Vec<_> = ended.iter().filter(|(change, outcome)| applies(change, outcome)).collect();
        let (change, outcome) = hit.first()?;
        let others = if hit.len() > 1 { format!(" and {} more", hit.len() - 1) } else { String::new() };
        let problem = Problem::failed(code, format!("{}{others}: {what}", change.title()));
        let cause = outcome.message.clone().or_else(|| Some(outcome.findings.first()?.message.clone()));
        Some(Problem { cause, hint: outcome.hint.clone(), ..problem })
    };
    problem("left-stopped", "LEFT STOPPED", &|_, outcome| {
        outcome.left_stopped && outcome.status != Status::Unknown
    })
    .or_else(|| problem("unknown", "MAY BE LEFT STOPPED", &|_, outcome| outcome.left_stopped))
    .or_else(|| problem("unknown", "the outcome is unknown", &|_, outcome| outcome.status == Status::Unknown))
    .or_else(|| {
        shared
            .journal_trouble
            .get()
            .filter(|_| !plan.changes.iter().all(|it| it.edit.is_plain_start()))
            .cloned()
    })
    .or_else(|| problem("failed", "the change failed", &|_, outcome| outcome.status == Status::Failed))
    .or_else(|| {
        shared.control.is_interrupted().then(|| Problem::failed("interrupted", "the run was interrupted"))
    })
    .or_else(|| {
        // A resume that can only finish a rollback has not done what the run was for.
        problem("rolled-back", "the change was rolled back", &|_, it| {
            it.status == Status::RolledBack && !going_back
        })
    })
    .or_else(|| {
        problem("halted", "not started, since the rollout had halted", &|change, it| {
            it.status == Status::Skipped && change.steps.is_empty() && !going_back
        })
    })
    .or_else(|| {
        ended.iter().find_map(|(change, outcome)| {
            // What a resume leaves out was not skipped by choice, so it counts as well.
            let in_preview = change.obstacles(&shared.run.consent).filter(|_| preview.resuming.is_some());
            let blockers = outcome.findings.iter().filter(|finding| finding.grade == Grade::Blocker);
            Some(left_alone(change, blockers.chain(in_preview).next()?))
        })
    })
}

fn left_alone(change: &Change, blocker: &Finding) -> Problem {
    let problem = Problem::refused(blocker.code.name(), format!("{} was left alone", change.title()))
        .cause(&blocker.message);
    match blocker.grade {
        Grade::Risk => problem.hint(format!("to accept that, add --allow {}", blocker.code)),
        _ => Problem { hint: blocker.remedy.clone(), ..problem },
    }
}
