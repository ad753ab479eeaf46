//! What a reading of an instance says about a write to it: done, failed, or overtaken by somebody else.

use std::time::Duration;

use super::{
    Checks, Instance, InstanceAction, State, group, reboot, target_watch,
    volumes::{snapshots::SnapshotWatch, watch::ModificationWatch},
};
use crate::kinds::{
    Watch, WatchStart,
    common::{
        evidence::{Sighting, Trust},
        verdict::{MUST_SHOW_WITHIN, Verdict},
    },
};
use crate::model::{Action, Field, Known, Lookup, ResourceKey, Value, Values};

pub const ALREADY_DOWN: &str = "somebody else had already stopped it";
const STARTED_AGAIN: &str = "somebody else started it again";
const STOPPED: &str = "somebody else stopped it";

pub(super) fn start(start: &WatchStart<'_>) -> Option<Box<dyn Watch>> {
    let &WatchStart { change, rolling_back, timeouts, .. } = start;
    let (key, action) = (change.key.clone(), start.action.of_instance()?.clone());
    match action {
        InstanceAction::Start | InstanceAction::Stop | InstanceAction::ForceStop => {}
        InstanceAction::Reboot | InstanceAction::Terminate | InstanceAction::Launch(_) => {}
        InstanceAction::SetType(_)
        | InstanceAction::SetEbsOptimized(_)
        | InstanceAction::SetEna(_)
        | InstanceAction::Adjust(_) => {
            return None;
        }
        InstanceAction::ModifyVolume(change) => {
            return Some(Box::new(ModificationWatch { key, change: *change }));
        }
        InstanceAction::Snapshot(set) => {
            return Some(Box::new(SnapshotWatch { key, set: *set, run: start.run.to_owned() }));
        }
        InstanceAction::AwaitReboot => return Some(reboot::watch(start)),
        InstanceAction::Group(name, action) => return Some(group::watch::start(start, name, *action)),
        InstanceAction::Drain(_) | InstanceAction::Register(_) | InstanceAction::AwaitHealthy(_) => {
            return Some(target_watch::start(key, action, rolling_back));
        }
        InstanceAction::AwaitChecks => {
            let impaired = timeouts.impaired.min(change.time_limit(start.action, timeouts));
            return Some(Box::new(ChecksWatch { key, impaired }));
        }
    }
    let last = change.steps.iter().rfind(|step| step.action.is_power());
    // A rollout always waits, since its gate and its rollback depend on that.
    let skips_wait =
        change.wait.skip && !change.gates_rollout() && last.is_some_and(|last| last.action == action);
    let resize = change.field(&Field::InstanceType).filter(|_| !rolling_back);
    let new_type = resize.and_then(|resize| resize.after.text()).map(str::to_owned);
    let before = instance(&key, start.before).cloned();
    Some(Box::new(PowerWatch { key, action, before, new_type, rolling_back, has_moved: false, skips_wait }))
}

struct PowerWatch {
    key: ResourceKey,
    action: InstanceAction,
    /// The latest reading ahead of the write.
    before: Option<Instance>,
    /// The type that a resize has set. No read from before this start shows it running on that type.
    new_type: Option<String>,
    /// An old read can then show the very state that the write is to bring back.
    rolling_back: bool,
    /// Whether any reading has shown the write at work.
    has_moved: bool,
    /// Whether `pending` counts as `running`, and `stopping` as `stopped`.
    skips_wait: bool,
}

impl Watch for PowerWatch {
    fn judge<'a>(&mut self, lookup: &Lookup<'a>, waited: Duration) -> Known<'a, Sighting> {
        // No read shows a reboot: the state stays `running` throughout.
        if self.action == InstanceAction::Reboot {
            return Known::Is(Sighting::done());
        }
        read_instance(&self.key, lookup).map(|now| {
            let Some(now) = now else { return Sighting::not_yet() };
            let state = if self.skips_wait { now.state.settled() } else { now.state };
            match (&self.action, state) {
                (InstanceAction::Terminate, State::Terminated) => Sighting::done(),
                (InstanceAction::Terminate, _) => Sighting::not_yet(),
                (InstanceAction::Launch(_), _) if now.is_gone() => {
                    Sighting::broken(format!("it was terminated ({})", reason(now)), Trust::Fresh)
                }
                (InstanceAction::Launch(_), State::Pending | State::Unknown) => Sighting::not_yet(),
                // A launch that is resumed may have got as far as its stop.
                (InstanceAction::Launch(_), _) => Sighting::done(),
                _ if now.is_gone() => terminated(),
                (InstanceAction::Start, _) => self.judge_start(now, state, waited),
                _ => self.judge_stop(now, state, waited),
            }
        })
    }

    fn shows_write<'a>(&self, lookup: &Lookup<'a>, is_recent: bool) -> Known<'a, bool> {
        let shows = |now: &Instance| match (&self.action, now.state.settled()) {
            (InstanceAction::Terminate, State::Terminated) => true,
            (InstanceAction::Start, State::Running) => !is_recent || self.is_this_start(now),
            // It came up, and somebody has stopped it since. Another try would undo that.
            (InstanceAction::Start, State::Stopped) => self.has_started_since(now) && is_manual(now),
            (InstanceAction::Stop, State::Stopped) => !is_recent || !self.rolling_back,
            _ => false,
        };
        read_instance(&self.key, lookup).map(|now| now.is_some_and(shows))
    }
}

impl PowerWatch {
    fn judge_start(&mut self, now: &Instance, state: State, waited: Duration) -> Sighting {
        self.has_moved |= now.state == State::Pending || self.has_started_since(now);
        let differs = |from: &dyn Fn(&Instance) -> bool| self.before.as_ref().is_some_and(from);
        match state {
            State::Running if self.is_this_start(now) => Sighting::done(),
            State::Running
                if self.new_type.is_some() || differs(&|then| then.instance_type != now.instance_type) =>
            {
                Sighting { is_behind: true, ..Sighting::new(Verdict::Done, Trust::MayBeOld) }
            }
            State::Running => Sighting::new(Verdict::Done, Trust::Likely),
            State::Stopping if self.has_started_since(now) && is_manual(now) => Sighting::overtaken(STOPPED),
            // A start can be accepted and then fall back. But `stopped` may also be an old read.
            State::Stopped => {
                let has_new_reason = !is_manual(now)
                    && now.state_reason.is_some()
                    && differs(&|then| then.state_reason != now.state_reason);
                if !self.has_moved && !has_new_reason && waited <= MUST_SHOW_WITHIN {
                    return Sighting::behind();
                }
                let is_fresh = self.has_started_since(now) || (has_new_reason && !self.rolling_back);
                let fell_back = format!("it fell back to stopped ({})", reason(now));
                let shows = match &now.state_reason {
                    Some(reason) if reason.code.contains("InsufficientInstanceCapacity") => {
                        Verdict::NoCapacity(fell_back)
                    }
                    _ if self.has_moved && is_manual(now) => Verdict::Overtaken(STOPPED.into()),
                    _ => Verdict::Broken(fell_back),
                };
                Sighting::new(shows, if is_fresh { Trust::Fresh } else { Trust::MayBeOld })
            }
            _ => Sighting::not_yet(),
        }
    }

    fn judge_stop(&mut self, now: &Instance, state: State, waited: Duration) -> Sighting {
        self.has_moved |= now.state == State::Stopping || self.has_started_since(now);
        let was_pending = self.before.as_ref().is_some_and(|then| then.state == State::Pending);
        match state {
            State::Stopped if self.rolling_back => Sighting::new(Verdict::Done, Trust::Likely),
            State::Stopped => Sighting::done(),
            State::Pending if was_pending && !self.has_moved => Sighting::not_yet(),
            State::Pending | State::Running if self.has_moved => {
                Sighting { is_behind: true, ..Sighting::overtaken(STARTED_AGAIN) }
            }
            State::Pending | State::Running if waited <= MUST_SHOW_WITHIN => Sighting::behind(),
            State::Pending | State::Running => {
                let cause = "AWS accepted it, but it still runs; somebody may have started it again";
                Sighting::broken(cause, Trust::MayBeOld)
            }
            _ => Sighting::not_yet(),
        }
    }

    /// The launch time is that of the latest start, so an old read cannot show a later one.
    fn has_started_since(&self, now: &Instance) -> bool {
        self.before.as_ref().is_some_and(|then| now.started_after(then))
    }

    fn is_this_start(&self, now: &Instance) -> bool {
        self.has_started_since(now) || self.new_type.as_ref() == Some(&now.instance_type)
    }
}

struct ChecksWatch {
    key: ResourceKey,
    /// How long a failure must last.
    impaired: Duration,
}

impl Watch for ChecksWatch {
    fn judge<'a>(&mut self, lookup: &Lookup<'a>, _: Duration) -> Known<'a, Sighting> {
        let Self { key, impaired } = self;
        lookup.health(key).and_then(|health| match health.checks {
            // Nothing in a status tells whether it is from before the stop.
            Checks::Passing => Known::Is(Sighting::new(Verdict::Done, Trust::Likely)),
            Checks::Failing => {
                Known::Is(Sighting::broken("it fails its status checks", Trust::MayPass(*impaired)))
            }
            Checks::Initializing => Known::Is(Sighting::not_yet()),
            Checks::Absent => judge_staying_up(key, lookup),
        })
    }
}

/// For a gate that is not passed yet: whether the instance has gone down again.
pub(super) fn judge_staying_up<'a>(key: &ResourceKey, lookup: &Lookup<'a>) -> Known<'a, Sighting> {
    read_instance(key, lookup).map(|now| match now {
        Some(now) if now.is_gone() => terminated(),
        Some(now) if was_stopped_by_hand(now) => Sighting::overtaken(STOPPED),
        Some(now) if now.state.settled() == State::Stopped => {
            Sighting::broken(format!("it stopped again ({})", reason(now)), Trust::MayBeOld)
        }
        _ => Sighting::not_yet(),
    })
}

/// Whether somebody else is the reason that AWS refuses `action` for the resource's state.
pub fn interference<'a>(key: &ResourceKey, action: &Action, lookup: &Lookup<'a>) -> Known<'a, Sighting> {
    read_instance(key, lookup).map(|now| match now.map(|it| it.state.settled()) {
        Some(State::Terminated) => terminated(),
        Some(State::Running) if action.needs_outage() => Sighting::overtaken(STARTED_AGAIN),
        _ => Sighting::not_yet(),
    })
}

fn terminated() -> Sighting {
    Sighting::fresh(Verdict::Overtaken("something else terminated it".into()))
}

/// For an instance that has been seen running. A guest that cannot boot shuts itself down, which counts as a
/// failure and not as a manual stop.
pub(crate) fn was_stopped_by_hand(instance: &Instance) -> bool {
    instance.state.settled() == State::Stopped && (instance.state_reason.is_none() || is_manual(instance))
}

fn is_manual(instance: &Instance) -> bool {
    instance.state_reason.as_ref().is_some_and(|reason| reason.code.starts_with("Client.UserInitiated"))
}

fn reason(instance: &Instance) -> &str {
    instance.state_reason.as_ref().map_or("no reason given", |reason| &reason.message)
}

pub(crate) fn instance<'a>(key: &ResourceKey, lookup: &Lookup<'a>) -> Option<&'a Instance> {
    read_instance(key, lookup).value()?
}

pub(super) fn read_instance<'a>(key: &ResourceKey, lookup: &Lookup<'a>) -> Known<'a, Option<&'a Instance>> {
    lookup.resource(key).map(|found| found?.instance())
}

pub fn is_in_service(key: &ResourceKey, lookup: &Lookup<'_>) -> bool {
    lookup.value(key, &Field::State).value() == Some(State::Running.into())
}

/// Whether these values show that an instance which refit stopped is still down. True if they hold no state.
pub fn is_left_down(now: &Values) -> bool {
    [State::Running, State::Terminated].iter().all(|state| now.get(&Field::State) != Some(&(*state).into()))
}

/// Each field that `repayment` puts back, with its value until then.
pub(super) fn left_by(repayment: &Action) -> Vec<(Field, Value)> {
    let targets = repayment.of_instance().map(InstanceAction::targets).unwrap_or_default();
    let targets = targets.iter().map(|it| (Field::Target(it.clone().into()), false.into()));
    targets.chain(group::standby::left_by(repayment)).collect()
}

/// Whether these values show that there is nothing left for `repayment` to do.
pub fn is_repaid(repayment: &Action, now: &Values) -> bool {
    let left = left_by(repayment);
    !left.is_empty() && left.iter().all(|(field, until)| now.get(field).is_some_and(|now| now != until))
}

pub fn is_stopped_by_hand(key: &ResourceKey, lookup: &Lookup<'_>) -> bool {
    instance(key, lookup).is_some_and(was_stopped_by_hand)
}

pub fn is_gone(key: &ResourceKey, lookup: &Lookup<'_>) -> bool {
    instance(key, lookup).is_some_and(Instance::is_gone)
}

/// Only a stop that is still under way is ever forced.
pub fn can_force(key: &ResourceKey, lookup: &Lookup<'_>) -> bool {
    instance(key, lookup).is_some_and(|instance| instance.state == State::Stopping)
}

/// The type and zone, which instances that lack capacity at the same time are likely to share.
pub fn capacity_pool(key: &ResourceKey, lookup: &Lookup<'_>) -> Option<(String, Option<String>)> {
    instance(key, lookup).map(|instance| (instance.instance_type.clone(), instance.zone.clone()))
}
