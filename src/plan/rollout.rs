//! What a rollout must keep in service, and how many may go down next.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use crate::kinds::Resource;
use crate::kinds::instance::{Checks, InstanceAction, State, floor::Floor, watch::instance};
use crate::model::{
    Change, Field, Gate, Known, Lookup, Outcome, Plan, ResourceKey, Timeouts, once_settled, phrase::first_of,
};

/// The instances of a rollout that should be running now, by their labels.
pub struct InService {
    members: BTreeMap<ResourceKey, String>,
    /// Those that had the new type already, and that nobody has yet seen pass the gate.
    ungated: BTreeSet<ResourceKey>,
    batch: usize,
    floor: Floor,
}

/// What a reading shows of them.
#[derive(Debug, Default)]
pub struct Downtime {
    /// With the state that each is in.
    pub down: BTreeMap<ResourceKey, State>,
    /// Running, with status checks that have no result yet.
    pub booting: Vec<ResourceKey>,
    /// How many of the wave the floor of healthy targets lets go, and why no more. `None` if all.
    pub floor: Option<(usize, String)>,
}

impl Downtime {
    /// Whether to wait for some to come into service, before `next` goes or the rollout halts.
    pub fn is_worth_waiting_for(
        &self,
        is_room_short: bool,
        waited: Duration,
        next: &Change,
        timeouts: &Timeouts,
    ) -> bool {
        let is_starting = self.down.values().any(|state| *state == State::Pending);
        (!self.booting.is_empty() || (is_room_short && is_starting))
            && waited < next.time_limit(&InstanceAction::AwaitChecks.into(), timeouts)
    }
}

impl InService {
    /// `lookup` is what the plan was made from.
    pub fn of(plan: &Plan, lookup: &Lookup<'_>) -> Self {
        let mut set = Self {
            members: BTreeMap::new(),
            ungated: BTreeSet::new(),
            batch: plan.rollout.batch.get(),
            floor: Floor::of(plan, lookup),
        };
        let resumed = plan.resumed();
        let changes = resumed.map_or(&plan.changes, |run| &run.plan.changes);
        let rolling = || changes.iter().filter(|change| change.is_rolling());
        set.members
            .extend(rolling().filter(|it| it.takes_down()).map(|it| (it.key.clone(), it.label().to_owned())));
        let new_types =
            BTreeSet::from_iter(rolling().filter_map(|it| it.after.get(&Field::InstanceType)?.text()));
        for peer in plan.matched.iter().filter_map(|key| instance(key, lookup)).filter(|_| resumed.is_none())
        {
            if peer.state.settled() == State::Running
                && new_types.contains(peer.instance_type.as_str())
                && !set.members.contains_key(&peer.key)
            {
                set.members.insert(peer.key.clone(), peer.name().unwrap_or(&peer.key.id).to_owned());
                set.ungated.extend((plan.rollout.gate == Gate::StatusChecks).then(|| peer.key.clone()));
            }
        }
        for (change, log) in resumed.iter().flat_map(|run| run.changes()) {
            log.outcome.iter().for_each(|outcome| set.update(change, outcome));
        }
        set
    }

    /// Takes in what the run itself has started, or stopped on purpose.
    pub fn update(&mut self, change: &Change, outcome: &Outcome) {
        let now = once_settled(&outcome.now);
        let Some(state) = now.get(&Field::State) else { return };
        let is_running = *state == State::Running.into();
        if is_running && change.gates_rollout() {
            self.members.insert(change.key.clone(), change.label().to_owned());
        } else if !is_running && change.after.get(&Field::State) == Some(state) {
            self.members.remove(&change.key);
            self.ungated.remove(&change.key);
        }
    }

    /// Whether stopping `wave` could put more out of service than the batch or the floor allows.
    pub fn is_at_stake(&self, wave: &[&Change]) -> bool {
        let inside = wave.iter().filter(|change| self.members.contains_key(&change.key)).count();
        let drains = wave.iter().any(|change| change.drains());
        drains || (wave.iter().any(|change| change.takes_down()) && inside < self.members.len())
    }

    pub fn downtime<'a>(&self, wave: &[&Change], lookup: &Lookup<'a>) -> Known<'a, Downtime> {
        let state = |found: Option<&Resource>| {
            found.and_then(Resource::instance).map_or(State::Terminated, |it| it.state)
        };
        let states: Known<'a, Vec<_>> =
            self.members.keys().map(|key| lookup.resource(key).map(|it| (key.clone(), state(it)))).collect();
        // Checks that cannot be read hold nothing up, as at the gate.
        let is_booting = |key: &&ResourceKey| {
            lookup.health(key).value().is_some_and(|it| it.checks == Checks::Initializing)
        };
        let booting = self.ungated.iter().filter(is_booting).cloned().collect();
        let down = |all: Vec<_>| all.into_iter().filter(|(_, state)| *state != State::Running).collect();
        let floor = self.floor.limit(wave, lookup);
        states.and_then(|all| floor.map(|floor| Downtime { down: down(all), booting, floor }))
    }

    /// Stops waiting for the status checks of those that the run does not touch.
    pub fn pass_gate(&mut self) {
        self.ungated.clear();
    }

    /// How many of `wave`, from its front, may go now.
    pub fn room(&self, wave: &[&Change], downtime: &Downtime) -> usize {
        let mut down = downtime.down.len();
        let fits = |change: &&&Change| {
            down += usize::from(change.takes_down() && !downtime.down.contains_key(&change.key));
            !change.takes_down() || down <= self.batch
        };
        wave.iter().take_while(fits).take(downtime.floor.as_ref().map_or(usize::MAX, |it| it.0)).count()
    }

    /// Such as `web-2 is stopped, web-3 is terminated`.
    pub fn describe(&self, downtime: &Downtime) -> String {
        let label = |key: &ResourceKey| self.members.get(key).map_or(&*key.id, String::as_str).to_owned();
        let down = downtime.down.iter().map(|(key, state)| format!("{} is {}", label(key), state.name()));
        let booting =
            downtime.booting.iter().map(|key| format!("{} has not passed its status checks", label(key)));
        first_of(3, downtime.floor.iter().map(|(_, why)| why.clone()).chain(down).chain(booting))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::Kind;
    use crate::model::{Role, Scope, Step};

    #[test]
    fn what_somebody_else_took_down_counts_against_the_batch() {
        let key = |id| Scope::default().key(Kind::Instance, id);
        let stop = Step::one_way(InstanceAction::Stop).marked(Role::Debt);
        let wave =
            ["a", "b"].map(|id| Change { key: key(id), steps: vec![stop.clone()], ..Change::default() });
        let in_service = InService {
            members: BTreeMap::new(),
            ungated: BTreeSet::new(),
            batch: 2,
            floor: Floor::default(),
        };
        for (stopped, room) in [(&[][..], 2), (&["a"], 2), (&["c"], 1), (&["c", "d"], 0)] {
            let down = stopped.iter().map(|id| (key(id), State::Stopped)).collect();
            assert_eq!(
                in_service.room(&wave.each_ref(), &Downtime { down, ..Downtime::default() }),
                room,
                "{stopped:?}"
            );
        }
    }
}
