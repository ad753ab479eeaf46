//! Plans an outage behind load balancers: the drain before it, and the registration after it.

use std::collections::BTreeMap;

use super::{
    Drain, Instance, InstanceAction, Registration, ScalingGroup, State, TargetHealth, Targets,
    floor::{floor_risk, shortage},
    watch,
};
use crate::model::{
    Change, Code, Field, Finding, Known, Lookup, ResourceKey, Role, Rollout, Step, Suggestion, Value, remedy,
};

/// AWS's default, for a group whose delay cannot be read.
const USUAL_DELAY_SECONDS: u32 = 300;

/// Wraps the steps from `down` on in a drain, or warns that there is none. `standby` is the Auto Scaling group
/// that will have drained it from its own target groups by then.
pub(super) fn plan(
    change: &mut Change,
    down: usize,
    comes_back: bool,
    standby: Option<&ScalingGroup>,
    instance: &Instance,
    rollout: Rollout,
    lookup: &Lookup<'_>,
) {
    let scan = lookup.targets_near(instance);
    let scan = match comes_back && rollout.drain == Some(true) {
        true => change.required_read("its target groups", scan),
        false => change.optional_read("its target groups", scan),
    };
    let Some(scan) = scan else { return };
    let found = Vec::from_iter(scan.of(instance).into_iter().map(|it| it.registration.clone()));
    if found.is_empty() {
        return;
    }
    if !(comes_back && rollout.drains()) {
        return change.report(not_drained(&found, scan, comes_back));
    }
    // The scan is made once. Its groups are read again just before the instance is touched.
    let groups = read_groups(&instance.key, &found, lookup);
    let Some(now) = change.required_read("its target groups", groups) else { return };
    // Somebody else's drain must not be cut short, and its target is not refit's to put back.
    if let Some(draining) = now.of(instance).into_iter().find(|it| !it.is_registered()) {
        let finding = Code::WrongState
            .blocker(format!("it is still draining from {}", draining.registration.group_name()));
        return change.report(finding.remedy("wait until that has ended, or register it again"));
    }
    let drained_first = standby.map_or(&[][..], |it| &it.target_groups);
    add_steps(change, down, instance, &now, drained_first, rollout, lookup);
}

/// The groups of these targets, as they are now.
pub(super) fn read_groups<'a>(
    key: &ResourceKey,
    own: &[Registration],
    lookup: &Lookup<'a>,
) -> Known<'a, Targets> {
    let groups = Registration::groups(own).into_iter().map(|group| lookup.targets_in(&key.scope, group));
    groups.collect::<Known<'a, Vec<_>>>().map(Targets::merged)
}

pub(super) fn longest_delay<'t>(
    key: &ResourceKey,
    targets: impl Iterator<Item = &'t Registration>,
    lookup: &Lookup<'_>,
) -> u32 {
    let delay = |it: &Registration| {
        lookup.drain_seconds(&key.scope, &it.group).value().unwrap_or(USUAL_DELAY_SECONDS)
    };
    targets.map(delay).max().unwrap_or_default()
}

fn add_steps(
    change: &mut Change,
    before: usize,
    instance: &Instance,
    now: &Targets,
    drained_first: &[String],
    rollout: Rollout,
    lookup: &Lookup<'_>,
) {
    let targets = Vec::from_iter(now.of(instance).into_iter().map(|it| it.registration.clone()));
    if targets.is_empty() {
        return;
    }
    for target in &targets {
        change.want(Field::Target(target.clone().into()), true.into(), true.into());
    }
    let seconds =
        longest_delay(&change.key, targets.iter().filter(|it| !drained_first.contains(&it.group)), lookup);
    let (healthy, others): (Vec<_>, Vec<_>) =
        targets.iter().cloned().partition(|it| now.find(it).is_some_and(TargetHealth::is_healthy));
    change.findings.extend(shortage(&targets, now, rollout.min_healthy).map(floor_risk));
    if !others.is_empty() {
        let groups = Registration::group_names(&others);
        let message =
            format!("it does not show as healthy in {groups}, so refit will not wait for that afterwards");
        change.report(Code::LoadBalancer.warning(message).remedy("check it there when the run has ended"));
    }
    for downtime in change.findings.iter_mut().filter(|it| it.code == Code::Downtime) {
        downtime.remedy = Some("it is drained first, and the other targets take its load meanwhile".into());
    }
    let register = InstanceAction::Register(targets.clone());
    let drain = InstanceAction::Drain(Drain { targets, seconds });
    change.steps.insert(before, Step::reversible(drain.clone(), register.clone()).marked(Role::Debt));
    // A rollback would end in the same registration, so its failure is no reason for a second outage.
    change.steps.push(Step::reversible(register, drain).keep_on_failure(true));
    if !healthy.is_empty() {
        let gate = Step::one_way(InstanceAction::AwaitHealthy(healthy)).marked(Role::Gate);
        change.steps.push(gate.keep_on_failure(!rollout.rollback));
    }
}

fn not_drained(own: &[Registration], scan: &Targets, can_drain: bool) -> Finding {
    let message = format!("it is not drained from {}, so requests to it fail", health_counts(own, scan));
    Code::LoadBalancer.warning(message).remedy(match can_drain {
        true => remedy![Suggestion::Drain, " takes it out of its target groups first, and puts it back"],
        false => "deregister it first; refit drains only an instance that comes back up".into(),
    })
}

/// `admin (1 of 1 healthy), web (2 of 3 healthy)`
pub(super) fn health_counts(own: &[Registration], all: &Targets) -> String {
    let groups: BTreeMap<_, _> = own.iter().map(|it| (it.group_name(), all.count(&it.group))).collect();
    let count = |(name, (healthy, registered))| format!("{name} ({healthy} of {registered} healthy)");
    groups.into_iter().map(count).collect::<Vec<_>>().join(", ")
}

/// Orders the drained changes so that neighbours are in other groups and zones, as far as there are any.
pub fn spread(changes: &mut [Change], lookup: &Lookup<'_>) {
    let mut drained: Vec<_> = changes.iter_mut().filter(|it| it.drains()).collect();
    let mut so_far = BTreeMap::<_, usize>::new();
    let turn = |change: &mut &mut Change| {
        let zone = watch::instance(&change.key, lookup).and_then(|it| it.zone.as_deref());
        let groups = Registration::group_names(change.drained());
        let round = so_far.entry((zone, groups.clone())).and_modify(|it| *it += 1).or_default();
        ((*round, zone, groups), std::mem::take(*change))
    };
    let mut turns: Vec<_> = drained.iter_mut().map(turn).collect();
    turns.sort_by(|(a, _), (b, _)| a.cmp(b));
    drained.into_iter().zip(turns).for_each(|(place, (_, change))| *place = change);
}

/// Registers the targets that an earlier run left out of their groups.
pub(super) fn restore(change: &mut Change, instance: &Instance, lookup: &Lookup<'_>) {
    let mut missing = Vec::new();
    for (field, _) in change.edit.instance.restored.clone().into_iter().filter(|(_, it)| *it == true.into()) {
        let Field::Target(target) = field.clone() else { continue };
        let now = change.required_read("its target groups", lookup.value(&instance.key, &field));
        match now {
            Some(Value::Absent) => change.report(
                Code::Irreversible.warning(format!("target group {} no longer exists", target.group_name())),
            ),
            Some(now) if now != true.into() => {
                change.want(field, now, true.into());
                missing.push(*target);
            }
            _ => {}
        }
    }
    if missing.is_empty() {
        return;
    }
    require_running(change, instance, "go back in its target groups");
    change.steps.push(Step::one_way(InstanceAction::Register(missing)).keep_on_failure(true));
}

pub(super) fn require_running(change: &mut Change, instance: &Instance, to: &str) {
    let ends = change.after.get(&Field::State).cloned().unwrap_or(instance.state.settled().into());
    if ends != State::Running.into() {
        let finding = Code::WrongState.blocker(format!("only a running instance can {to}"));
        change.report(finding.remedy(remedy!["start it with ", Suggestion::Start(change.key.clone())]));
    }
}
