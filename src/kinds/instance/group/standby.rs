//! Plans a member's standby, so that its group neither replaces it nor ends up another size.

use std::collections::BTreeMap;

use super::{group_of, lifecycle};
use crate::kinds::instance::{
    GroupAction, GroupField, GroupMember, Instance, InstanceAction, Lifecycle, ScalingGroup, drain,
    status_checks,
};
use crate::model::{Action, Change, Code, Field, Finding, Known, Lookup, Role, Rollout, Step, Value};

/// The group whose standby the instance needs for a drained outage, if it can have it.
pub(in crate::kinds::instance) fn group_for<'a>(
    change: &mut Change,
    instance: &Instance,
    rollout: Rollout,
    lookup: &Lookup<'a>,
) -> Option<&'a ScalingGroup> {
    let (what, group) = ("its Auto Scaling group", group_of(instance, lookup));
    // Draining a member that is not on standby can get it replaced.
    let group = match rollout.drain == Some(true) && instance.scaling_group().is_some() {
        true => change.required_read(what, group),
        false => group.value(),
    }??;
    let name = &group.name;
    let (message, remedy) = match &group.member(&instance.key.id)?.state {
        // Whoever put it there will take it off again.
        Lifecycle::Standby => return None,
        Lifecycle::InService if !group.suspended.contains("Launch") => return Some(group),
        Lifecycle::InService => (
            format!("group {name} has its Launch process suspended, so it could not come off standby again"),
            "resume that process first, or do not drain",
        ),
        state => (
            format!("it is {state} in group {name}, and only a member that is InService can go on standby"),
            "try again once it has settled",
        ),
    };
    change.give_up(Code::AutoScaling.blocker(message).remedy(remedy))
}

/// Wraps the steps from `down` on, drain included. The group so sees no target leave, and gets back a healthy one.
pub(in crate::kinds::instance) fn plan(
    change: &mut Change,
    down: usize,
    group: &ScalingGroup,
    lookup: &Lookup<'_>,
) {
    let Some(member) = group.member(&change.key.id) else { return };
    let name = &group.name;
    change.findings.retain(|it| it.code != Code::AutoScaling);
    change.findings.extend(imbalance(group, member));
    let wrap = |change: &mut Change, out: GroupAction, back: GroupAction| {
        change
            .steps
            .insert(down, Step::reversible(out.clone().on(name), back.clone().on(name)).marked(Role::Debt));
        change.steps.push(Step::reversible(back.on(name), out.on(name)).keep_on_failure(true));
    };
    let attached = change.drained().iter().filter(|it| group.target_groups.contains(&it.group));
    let seconds = drain::longest_delay(&change.key, attached, lookup);
    change.want(GroupField::Standby.of(name), false.into(), false.into());
    wrap(change, GroupAction::EnterStandby { seconds }, GroupAction::ExitStandby);
    if group.slack() >= member.weight {
        return;
    }
    let (from, to) = (group.min_size, group.desired.saturating_sub(member.weight).max(0));
    change.want(GroupField::MinSize.of(name), Value::Number(from), Value::Number(from));
    wrap(change, GroupAction::SetMinSize { from, to }, GroupAction::SetMinSize { from: to, to: from });
    let message =
        format!("group {name} is at its minimum of {from}, which is {to} while this member is on standby");
    change.report(
        Code::Standby.warning(message).remedy("its members go one at a time; scale it out first for more"),
    );
}

/// A group evens out its zones by launching in one and terminating in another.
fn imbalance(group: &ScalingGroup, leaving: &GroupMember) -> Option<Finding> {
    let in_zone = |zone: &String| {
        group
            .members
            .iter()
            .filter(|it| it.zone == *zone && it.state == Lifecycle::InService && *it != leaving)
            .count()
    };
    let fullest = group.zones.iter().map(in_zone).max()?;
    (fullest > in_zone(&leaving.zone) + 1 && !group.suspended.contains("AZRebalance")).then(|| {
        let message = format!(
            "its standby leaves the zones of {} uneven, so the group may replace another member",
            group.name
        );
        Code::Standby.warning(message).remedy("suspend the group's AZRebalance process meanwhile")
    })
}

/// How many of `wave`, from its front, their groups can spare together, and why no more. `None` if all.
pub(crate) fn limit<'a>(wave: &[&Change], lookup: &Lookup<'a>) -> Known<'a, Option<(usize, String)>> {
    let members =
        wave.iter().enumerate().filter_map(|(index, change)| Some((index, *change, change.standby()?)));
    let groups = members
        .map(|(index, change, name)| lookup.group(&change.key.scope, name).map(|it| (index, change, it)));
    groups.collect::<Known<'a, Vec<_>>>().map(|members| {
        let mut spare = BTreeMap::new();
        members.into_iter().find_map(|(index, change, group)| {
            let (group, weight) = group.and_then(|it| Some((it, it.member(&change.key.id)?.weight)))?;
            let which = (&change.key.scope, &group.name);
            let is_first = !spare.contains_key(&which);
            let left = spare.entry(which).or_insert(group.slack());
            // The first to come back would put the minimum back, and the group would then launch for the other.
            *left = if change.lowers_minimum() { -1 } else { left.saturating_sub(weight) };
            (!is_first && *left < 0).then(|| (index, format!("group {} is at its minimum", group.name)))
        })
    })
}

/// Ends the standby that an earlier run left, and puts the group's minimum back.
pub(in crate::kinds::instance) fn restore(change: &mut Change, instance: &Instance, lookup: &Lookup<'_>) {
    // In reverse, since the standby must end first.
    for (field, wanted) in change.edit.instance.restored.clone().into_iter().rev() {
        let Field::Group(GroupField::Standby | GroupField::MinSize, name) = &field else { continue };
        let now = change.required_read("its Auto Scaling group", lookup.value(&instance.key, &field));
        let Some(now) = now.filter(|now| ![&wanted, &Value::Absent].contains(&now)) else { continue };
        let action = match now.number().zip(wanted.number()) {
            Some((from, to)) => GroupAction::SetMinSize { from, to },
            None if wanted == false.into() => GroupAction::ExitStandby,
            None => continue,
        };
        if action == GroupAction::ExitStandby {
            drain::require_running(change, instance, "come off standby");
            if lifecycle(&instance.key, name, lookup).value().flatten() == Some(&Lifecycle::EnteringStandby) {
                let finding = Code::WrongState.blocker(format!("it is still entering standby in {name}"));
                change.report(finding.remedy("try again once its drain has ended"));
            }
            let is_gated = change.steps.iter().any(|step| step.action == InstanceAction::AwaitChecks);
            change.steps.extend((!is_gated).then(|| status_checks().keep_on_failure(true)));
        }
        change.steps.push(Step::one_way(action.on(name)).keep_on_failure(true));
        change.want(field, now, wanted);
    }
}

/// For a resume. `goes_down` is whether the outage is still to come.
pub(in crate::kinds::instance) fn mark_done(change: &mut Change, goes_down: bool, lookup: &Lookup<'_>) {
    let (mut enters, mut lowers) = (false, false);
    for step in &mut change.steps {
        let Some((name, action)) = step.action.of_instance().and_then(InstanceAction::of_group) else {
            continue;
        };
        let Some(group) = lookup.group(&change.key.scope, name).value() else { continue };
        let (state, minimum) =
            (group.and_then(|it| it.member(&change.key.id)).map(|it| &it.state), group.map(|it| it.min_size));
        let is_out = state.is_some_and(Lifecycle::is_standing_by);
        let must_enter = goes_down && !is_out;
        step.done = match action {
            GroupAction::SetMinSize { from, to } if to < from => {
                lowers = must_enter && minimum != Some(*to);
                !lowers
            }
            // It cannot come off standby until it has got there.
            GroupAction::EnterStandby { .. } => {
                enters = must_enter || state == Some(&Lifecycle::EnteringStandby);
                !enters
            }
            GroupAction::ExitStandby => !enters && !is_out && state != Some(&Lifecycle::Pending),
            GroupAction::SetMinSize { from, .. } => !lowers && minimum != Some(*from),
            GroupAction::SetType { .. } => continue,
        };
    }
}

/// The field that `repayment` puts back, and its value until then.
pub(in crate::kinds::instance) fn left_by(repayment: &Action) -> Option<(Field, Value)> {
    match repayment.of_instance()?.of_group()? {
        (group, GroupAction::ExitStandby) => Some((GroupField::Standby.of(group), true.into())),
        (group, GroupAction::SetMinSize { from, .. }) => {
            Some((GroupField::MinSize.of(group), Value::Number(*from)))
        }
        _ => None,
    }
}
