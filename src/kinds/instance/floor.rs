//! Keeps enough healthy targets in each group while others are drained.

use std::collections::BTreeMap;

use super::{InstanceAction, Registration, TargetHealth, TargetState, Targets, group::standby};
use crate::model::{Change, Code, Finding, Known, Lookup, MinHealthy, Plan, Step};

/// Names a group that would fall below the floor without these targets. Taking out one that is known not
/// to serve costs its group nothing.
pub(super) fn shortage(leaving: &[Registration], all: &Targets, floor: MinHealthy) -> Option<String> {
    let listed = || leaving.iter().filter_map(|it| all.find(it));
    listed().find_map(|TargetHealth { registration, state, .. }| {
        let (healthy, registered) = all.count(&registration.group);
        // With no healthy target, a load balancer sends requests to the others.
        let fails_open = healthy == 0 && *state == TargetState::Unhealthy;
        let serves = |it: &&TargetHealth| {
            let is_tried = fails_open && matches!(it.state, TargetState::Unhealthy | TargetState::Initial);
            it.registration.group == registration.group && (it.is_serving() || is_tried)
        };
        let left = all.iter().filter(serves).count().saturating_sub(listed().filter(serves).count());
        let (name, needed) = (registration.group_name(), floor.of(registered));
        let what = if fails_open { "to send requests to while none is healthy" } else { "healthy" };
        ((fails_open || *state >= TargetState::Unknown) && left < needed)
            .then(|| format!("{name} has {left} of {registered} {what}, below the minimum of {needed}"))
    })
}

pub(super) fn floor_risk(shortage: String) -> Finding {
    Code::MinHealthy
        .risk(format!("without it, {shortage}"))
        .remedy("add a healthy target first, or lower the minimum")
}

/// The floor of a rollout, and how many targets were serving in each group at its preview.
#[derive(Default)]
pub struct Floor {
    minimum: MinHealthy,
    previewed: BTreeMap<String, usize>,
}

impl Floor {
    /// `lookup` is what the plan was made from.
    pub fn of(plan: &Plan, lookup: &Lookup<'_>) -> Self {
        let all = groups_of(&plan.changes, lookup).value().unwrap_or_default();
        let previewed =
            all.by_group().into_iter().map(|(arn, it)| (arn.to_owned(), it.count(arn).0)).collect();
        Self { minimum: plan.rollout.min_healthy, previewed }
    }

    /// How many of `wave`, from its front, may be drained together, and why no more. `None` if all may.
    pub fn limit<'a>(&self, wave: &[&Change], lookup: &Lookup<'a>) -> Known<'a, Option<(usize, String)>> {
        let for_standby = standby::limit(wave, lookup);
        let for_health = groups_of(wave.iter().copied(), lookup).map(|all| {
            let is_no_worse =
                |it: &Registration| Some(&all.count(&it.group).0) >= self.previewed.get(&it.group);
            let mut leaving = Vec::new();
            wave.iter().enumerate().find_map(|(index, change)| {
                leaving.extend_from_slice(change.drained());
                // Consent covers what the preview showed: this one alone, and no further failure.
                let is_accepted =
                    index == 0 && change.has_risk(Code::MinHealthy) && leaving.iter().all(is_no_worse);
                let shortage = shortage(&leaving, &all, self.minimum).filter(|_| !is_accepted)?;
                Some((index, format!("without {}, {shortage}", change.label())))
            })
        });
        for_health.and_then(|one| for_standby.map(|other| one.into_iter().chain(other).min()))
    }
}

fn groups_of<'a, 'c>(
    changes: impl IntoIterator<Item = &'c Change>,
    lookup: &Lookup<'a>,
) -> Known<'a, Targets> {
    let groups = changes
        .into_iter()
        .flat_map(|change| change.drained().iter().map(|it| (&it.group, &change.key.scope)));
    let groups =
        BTreeMap::from_iter(groups).into_iter().map(|(group, scope)| lookup.targets_in(scope, group));
    groups.collect::<Known<'a, Vec<_>>>().map(Targets::merged)
}

/// The changes that a resume takes up all go at once, so their floor is checked together, in the preview.
pub fn check_resumed(changes: &mut [Change], floor: MinHealthy, lookup: &Lookup<'_>) {
    let drains = |step: &Step| matches!(step.action.of_instance(), Some(InstanceAction::Drain(_)));
    let mut draining: Vec<_> =
        changes.iter_mut().filter(|it| it.resumed.is_some() && it.remaining_steps().any(drains)).collect();
    let Some(all) = groups_of(draining.iter().map(|it| &**it), lookup).value() else { return };
    let mut leaving = Vec::new();
    for change in &mut draining {
        change.findings.retain(|it| it.code != Code::MinHealthy);
        let own = change
            .drained()
            .iter()
            .filter(|it| all.find(it).is_some_and(|it| it.state >= TargetState::Unknown));
        let own = Vec::from_iter(own.cloned());
        leaving.extend_from_slice(&own);
        change.findings.extend(shortage(&leaving, &all, floor).filter(|_| !own.is_empty()).map(floor_risk));
    }
}
