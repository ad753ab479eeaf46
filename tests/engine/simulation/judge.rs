//! The promises, held against the cloud's own record of a history.

use std::time::Duration;

use refit::kinds::{batch::BatchSetting, stack::StackField};
use refit::model::{
    Change, Code, Direction, Event, Field, Outcome, Power, Protection, Status, Value, once_settled,
};
use refit::sim::{Fleet, Instance, Moment, State};

use super::{
    draw::{BYSTANDER, Job},
    play::{Attempt, End, Played},
};
use crate::engine::account::values;

/// How long refit may take to notice what somebody else has done.
const NOTICE: Duration = Duration::from_secs(16);

pub type Verdict = Result<(), String>;

macro_rules! ensure {
    ($holds:expr, $($broken:tt)+) => {
        if !$holds {
            return Err(format!($($broken)+));
        }
    };
}

pub(super) use ensure;

pub fn judge(played: &Played) -> Verdict {
    for attempt in &played.attempts {
        ensure!(!matches!(attempt.end, End::TimedOut), "a run did not end");
        nothing_is_lost_without_consent(played, attempt)?;
        outages_keep_to_the_batch(played, attempt)?;
        let End::Reported(report) = &attempt.end else { continue };
        for change in &attempt.plan.changes {
            let outcome = report.outcomes.get(&change.key).ok_or("a change has no outcome")?;
            let case = Case { played, attempt, change, outcome };
            case.report_is_the_cloud()
                .and_then(|()| case.nothing_is_stranded())
                .map_err(|broken| format!("{}: {broken}", change.label()))?;
        }
    }
    nothing_is_launched_twice(played)?;
    super::service::judge(played)?;
    nothing_stays_down_in_silence(played)
}

/// Who last changed an instance's power state.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Hand {
    RefitStopped,
    RefitStarted,
    Other,
}

fn hand(moment: &Moment, id: &str) -> Option<Hand> {
    let (before, after) = (moment.before.instance(id)?.state, moment.after.instance(id)?.state);
    match moment.call.as_ref().map(|call| call.action.as_str()) {
        _ if before == after => None,
        None => Some(Hand::Other),
        Some("StopInstances") => Some(Hand::RefitStopped),
        Some("StartInstances") => Some(Hand::RefitStarted),
        Some(_) => None,
    }
}

/// Newest first.
fn hands<'a>(moments: &'a [Moment], id: &'a str) -> impl Iterator<Item = (&'a Moment, Hand)> {
    moments.iter().rev().filter_map(move |moment| Some((moment, hand(moment, id)?)))
}

/// Whether refit stopped it, and nobody else has touched its power since.
fn is_refits_outage(moments: &[Moment], id: &str) -> bool {
    let latest = hands(moments, id).find(|(_, hand)| *hand != Hand::RefitStarted);
    latest.is_some_and(|(_, hand)| hand == Hand::RefitStopped)
}

fn is_stopped(instance: &Instance) -> bool {
    matches!(instance.state, State::Stopping | State::Stopped)
}

fn falls_back(instance: &Instance) -> bool {
    instance.start_falls_back.is_some()
        && (instance.falls_back_on.is_empty() || instance.falls_back_on.contains(&instance.instance_type))
}

/// Whether the request is a resize that must bring back what it stops.
fn owes_starts(played: &Played) -> bool {
    played.scenario.job == Job::Resize
        && played.scenario.request().is_some_and(|request| request.entries[0].edit.power != Some(Power::Stop))
}

fn nothing_is_lost_without_consent(played: &Played, attempt: &Attempt) -> Verdict {
    let allows = |risk| attempt.consent.contains(&risk);
    for index in attempt.moments.clone() {
        let moment = &played.history[index];
        let Some(call) = &moment.call else { continue };
        let bystander = &moment.before.instance(BYSTANDER).unwrap().id;
        ensure!(!call.ids.contains(bystander), "{} named the bystander", call.action);
        if matches!(&*call.action, "TerminateInstances" | "DeleteStack" | "DeleteComputeEnvironment") {
            let ends =
                |id: &str| attempt.plan.changes.iter().any(|it| *it.key.id == *id && it.edit.removes());
            let is_planned = call.action != "TerminateInstances" || call.ids.iter().all(|id| ends(id));
            let was_only_a_draft = call.action == "DeleteStack"
                && call
                    .ids
                    .iter()
                    .all(|id| moment.before.stack(id).is_none_or(|it| it.status == "REVIEW_IN_PROGRESS"));
            ensure!(
                was_only_a_draft || (allows(Code::Terminate) && is_planned),
                "{} without consent",
                call.action
            );
        }
        if call.params.contains_key("Force") {
            ensure!(allows(Code::ForceStop), "a stop was forced without consent");
            for id in call.ids.iter().filter(|id| hand(moment, id) == Some(Hand::RefitStopped)) {
                let started = hands(&played.history[..index], id).next().map(|(then, _)| then.at);
                ensure!(started.is_some_and(|at| moment.at - at < NOTICE), "{id} was forced while it ran");
            }
        }
    }
    let first = &played.history[attempt.moments.start.saturating_sub(1)].after;
    let queue = |fleet: &Fleet| {
        fleet.stack("app").filter(|it| !it.is_deleted())?.parameters.get("QueueName").cloned()
    };
    let replacements = |fleet: &Fleet| fleet.environment("render").map(|it| it.replacements);
    if !allows(Code::Replacement) {
        let (was, is) = (queue(first), queue(&played.fleet));
        ensure!(
            is.is_none_or(|is| is == was.unwrap_or("orders".into())),
            "the queue was replaced without consent"
        );
        ensure!(replacements(&played.fleet).unwrap_or(0) == 0, "instances were replaced without consent");
    }
    let replaced = replacements(&attempt.fleet).unwrap_or(0).saturating_sub(replacements(first).unwrap_or(0));
    let rolled_back = attempt.events.iter().any(|(_, event)| *event == Event::RollingBack);
    ensure!(replaced <= 1 + u32::from(rolled_back), "Batch replaced its instances {replaced} times");
    Ok(())
}

fn outages_keep_to_the_batch(played: &Played, attempt: &Attempt) -> Verdict {
    let Some(request) = played.scenario.request().filter(|_| owes_starts(played)) else { return Ok(()) };
    // A repeat of the request takes the fleet as it finds it.
    let run =
        played.attempts.iter().rfind(|it| it.resumes.is_none() && it.moments.start <= attempt.moments.start);
    let start = run.unwrap().moments.start;
    for index in attempt.moments.clone() {
        let (moment, so_far) = (&played.history[index], &played.history[start..index]);
        let instances = &moment.after.instances;
        for instance in instances.iter().filter(|it| hand(moment, &it.id) == Some(Hand::RefitStopped)) {
            let name = &instance.name;
            if is_refits_outage(so_far, &instance.id) {
                ensure!(
                    must_stop_again(played, attempt, index, instance),
                    "{name} had a second outage for nothing"
                );
                continue;
            }
            let is_down = |it: &&Instance| {
                // A rollback that stops one again only leaves it as it was found.
                let was_running =
                    played.history[start].before.instance(&it.id).is_none_or(|it| it.state != State::Stopped);
                was_running
                    && it.state != State::Running
                    && is_refits_outage(&played.history[start..=index], &it.id)
            };
            let down = instances.iter().filter(is_down).count();
            ensure!(down <= request.rollout.batch.get(), "{down} were down at once when {name} was stopped");
            // With a batch of one, the previous instance's start is a moment before which nothing was counted.
            let counted = so_far
                .iter()
                .rfind(|then| instances.iter().any(|it| hand(then, &it.id) == Some(Hand::RefitStarted)));
            for other in instances
                .iter()
                .filter(|it| request.rollout.batch.get() == 1 && it.id != instance.id && is_stopped(it))
            {
                let stopped = hands(so_far, &other.id).next().filter(|(_, hand)| *hand == Hand::Other);
                let is_known =
                    stopped.zip(counted).is_some_and(|((stop, _), count)| stop.at + NOTICE < count.at);
                let was_in_rollout = played.history[start]
                    .before
                    .instance(&other.id)
                    .is_some_and(|it| it.state == State::Running);
                ensure!(
                    !(is_known && was_in_rollout),
                    "{name} was stopped although somebody had stopped {}",
                    other.name
                );
            }
        }
        for instance in instances.iter().filter(|it| hand(moment, &it.id) == Some(Hand::RefitStarted)) {
            let in_attempt = &played.history[attempt.moments.start..index];
            let mut earlier = hands(in_attempt, &instance.id);
            if let (Some((stop, Hand::Other)), Some((_, Hand::RefitStarted))) =
                (earlier.next(), earlier.next())
            {
                let was_blind = has_failed_call(&played.calls, stop.at..moment.at);
                ensure!(
                    was_blind
                        || !is_stopped(stop.after.instance(&instance.id).unwrap())
                        || moment.at - stop.at < NOTICE,
                    "{} was started although somebody had stopped it",
                    instance.name
                );
            }
        }
    }
    for (id, _) in attempt.events.iter().filter(|(_, event)| *event == Event::Stuck) {
        ensure!(
            attempt.fleet.instance(id).is_some_and(|it| it.stuck_stop),
            "the stop of {id} was called stuck"
        );
    }
    Ok(())
}

fn has_failed_call(calls: &[refit::sim::Call], during: std::ops::Range<Duration>) -> bool {
    calls.iter().any(|call| during.contains(&call.at) && call.was_disturbed)
}

/// Whether something real explains the second stop at `index`.
fn must_stop_again(played: &Played, attempt: &Attempt, index: usize, instance: &Instance) -> bool {
    let original = played.history[0].after.instance(&instance.id).unwrap();
    let change = attempt.plan.changes.iter().find(|change| *change.key.id == *instance.id).unwrap();
    let in_attempt = &played.history[attempt.moments.start..index];
    let is_first_of_resume = attempt.resumes.is_some() && hands(in_attempt, &instance.id).next().is_none();
    let goal = if change.resumed == Some(Direction::Back) { &change.before } else { &change.after };
    let has_work = [Field::InstanceType, Field::EbsOptimized]
        .iter()
        .any(|field| goal.get(field).is_some_and(|value| values(instance).get(field) != Some(value)))
        || goal.get(&Field::EnaSupport).is_some_and(|value| *value != instance.ena.into());
    let is_sick = original.failing_checks
        || original.unhealthy_on.contains(&instance.instance_type)
        || (!instance.nvme_driver && instance.instance_type == "m7i.large");
    let began = hands(in_attempt, &instance.id).last().map_or(attempt.during.start, |(moment, _)| moment.at);
    let starts =
        played.calls.iter().filter(|call| call.action == "StartInstances" && call.ids.contains(&instance.id));
    let start_failed = starts
        .filter(|call| (began..played.history[index].at).contains(&call.at))
        .any(|call| call.error.is_some());
    (is_first_of_resume && has_work) || is_sick || falls_back(instance) || start_failed
}

/// One change of an attempt that ended with a report.
struct Case<'a> {
    played: &'a Played,
    attempt: &'a Attempt,
    change: &'a Change,
    outcome: &'a Outcome,
}

impl Case<'_> {
    fn id(&self) -> &str {
        self.outcome.launched.as_deref().unwrap_or(&self.change.key.id)
    }

    /// What the simulator holds for the field. `None` for one that is not judged.
    fn value(&self, fleet: &Fleet, field: &Field) -> Option<Value> {
        if let Field::Target(target) = field {
            // A terminated instance drops out of its groups by itself.
            let exists = fleet.instance(self.id()).is_some_and(|it| it.state != State::Terminated);
            return exists
                .then(|| super::service::is_registered(fleet, target.group_name(), self.id()).into());
        }
        if let Field::Group(field, _) = field {
            return super::service::group_value(fleet, *field, self.id());
        }
        if let Some(instance) = fleet.instance(self.id()) {
            if *field == Field::EnaSupport {
                return Some(instance.ena.into());
            }
            return Some(once_settled(&values(instance)).remove(field).unwrap_or(Value::Absent));
        }
        let name = self.change.label();
        if let Some(stack) = fleet.stack(name).filter(|stack| !stack.is_deleted()) {
            return match field {
                Field::Tag(key) => Some(stack.tags.get(key).into()),
                Field::Protection(Protection::Termination) => Some(stack.termination_protection.into()),
                Field::Stack(StackField::Parameter(key)) if key != "Password" => {
                    stack.parameters.get(key).map(|it| it.as_str().into())
                }
                _ => None,
            };
        }
        let environment = fleet.environment(name).filter(|it| it.status != "DELETED");
        match (field, environment) {
            (Field::Stack(StackField::State), _) => Some(Value::Absent),
            (Field::State, _) if self.change.launch().is_none() => {
                Some(if environment.is_some() { "present" } else { "absent" }.into())
            }
            (Field::Tag(key), Some(it)) => Some(it.tags.get(key).into()),
            (Field::Batch(BatchSetting::Max), Some(it)) => Some(Value::Number(it.max)),
            (Field::Batch(BatchSetting::State), Some(it)) => Some(it.state.as_str().into()),
            (Field::Batch(BatchSetting::InstanceTypes), Some(it)) => Some(it.instance_types.iter().collect()),
            _ => None,
        }
    }

    /// Whether somebody else changed it during the attempt, or too shortly before for reads to show.
    fn was_meddled_with(&self) -> bool {
        let recent =
            |moment: &&Moment| moment.call.is_none() && moment.at + NOTICE > self.attempt.during.start;
        self.played.history[1..self.attempt.moments.end].iter().filter(recent).any(|moment| {
            self.change
                .before
                .keys()
                .any(|field| self.value(&moment.before, field) != self.value(&moment.after, field))
                || hand(moment, self.id()).is_some()
        })
    }

    fn report_is_the_cloud(&self) -> Verdict {
        let Self { attempt, change, outcome, played } = self;
        let status = outcome.status;
        if status == Status::Unknown || self.was_meddled_with() {
            return Ok(());
        }
        let promised = match status {
            Status::Applied => Some(&change.after),
            Status::RolledBack => Some(&change.before),
            _ => None,
        };
        for (field, told) in once_settled(&outcome.now).iter().chain(promised.into_iter().flatten()) {
            let is = self.value(&attempt.fleet, field);
            ensure!(
                is.as_ref().is_none_or(|is| is == told),
                "it is {status:?} with {field} {told}, but that is {is:?}"
            );
        }
        if outcome.now.is_empty() && status != Status::Applied {
            for moment in played.history[attempt.moments.clone()].iter().filter(|it| it.call.is_some()) {
                let moved = change
                    .before
                    .keys()
                    .find(|it| self.value(&moment.before, it) != self.value(&moment.after, it));
                ensure!(moved.is_none(), "it is {status:?} and reports no change, but {moved:?} was changed");
            }
        }
        Ok(())
    }

    fn nothing_is_stranded(&self) -> Verdict {
        let Self { played, attempt, outcome, .. } = self;
        let Some(instance) = attempt.fleet.instance(self.id()).filter(|_| owes_starts(played)) else {
            return Ok(());
        };
        let in_attempt = &played.history[attempt.moments.clone()];
        if is_stopped(instance)
            && is_refits_outage(in_attempt, self.id())
            && self.change.before.get(&Field::State) == Some(&"running".into())
        {
            ensure!(outcome.left_stopped, "refit stopped it, and does not say that it is still down");
        }
        if outcome.left_stopped && !outcome.resumable && !self.was_meddled_with() {
            ensure!(is_stopped(instance), "it is called left stopped, and is {}", instance.state.name());
            // A call that names others too may fail because of them.
            let last = played.calls.iter().rfind(|call| {
                call.action == "StartInstances"
                    && !call.dry_run
                    && call.at <= attempt.during.end
                    && call.ids.contains(&instance.id)
            });
            let was_refused = last.is_some_and(|call| call.ids.len() == 1 && call.error.is_some());
            ensure!(
                was_refused || falls_back(instance),
                "it was left stopped, though AWS never refused its start"
            );
        }
        Ok(())
    }
}

fn nothing_is_launched_twice(played: &Played) -> Verdict {
    // What a group launches is judged with the group.
    if played.scenario.has_group() {
        return Ok(());
    }
    let ended_by_others = played.history.iter().filter(|moment| moment.call.is_none()).flat_map(|moment| {
        moment
            .after
            .instances
            .iter()
            .filter(|it| it.state == State::ShuttingDown && hand(moment, &it.id).is_some())
    });
    let (launched, most) = (
        played.fleet.instances.len() - played.scenario.size - 1,
        played.scenario.launches + ended_by_others.count(),
    );
    ensure!(launched <= most, "{launched} instances were launched, and {most} were wanted");
    for instance in &played.fleet.instances[played.scenario.size + 1..] {
        let mut logs = played.runs.iter().flat_map(|run| run.logs.values());
        let is_known = logs.any(|log| log.launched.as_ref() == Some(&instance.id) || log.is_open());
        ensure!(is_known, "{} was launched, and no run says so", instance.id);
    }
    let stacks = played.fleet.stacks.iter().filter(|stack| stack.name == "new" && !stack.is_deleted());
    ensure!(stacks.count() <= 1, "the stack was created twice");
    Ok(())
}

/// Once all has come to rest, whatever crashed on the way.
fn nothing_stays_down_in_silence(played: &Played) -> Verdict {
    // A repeat of the request puts back to stopped what it found stopped.
    let was_running = |it: &&Instance| {
        let last_stop = hands(&played.history, &it.id).find(|(_, hand)| *hand == Hand::RefitStopped);
        let attempt = played
            .attempts
            .iter()
            .rfind(|attempt| last_stop.is_some_and(|(stop, _)| attempt.during.start <= stop.at));
        let mut changes = attempt.into_iter().flat_map(|attempt| &attempt.plan.changes);
        changes.any(|change| {
            *change.key.id == *it.id && change.before.get(&Field::State) == Some(&"running".into())
        })
    };
    let down = played
        .fleet
        .instances
        .iter()
        .filter(was_running)
        .filter(|it| is_stopped(it) && is_refits_outage(&played.history, &it.id));
    for instance in down.filter(|_| owes_starts(played)) {
        let is_told = played.runs.iter().any(|run| run.down().any(|change| *change.key.id == *instance.id));
        ensure!(is_told, "{} stays stopped, and the journal does not say so", instance.name);
    }
    Ok(())
}
