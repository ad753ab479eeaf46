//! Plans power changes, and the stop and start around work that needs a stopped instance.

use super::{Checks, Instance, InstanceAction, State, stop_checks};
use crate::kinds::Kind;
use crate::model::{
    Change, Code, Edit, Field, FieldChange, Gate, Lookup, Power, Protection, Role, Rollout, RolloutGroup,
    Step, Suggestion, remedy,
};

pub(super) fn plan(
    change: &mut Change,
    instance: &Instance,
    edit: &Edit,
    while_stopped: Vec<Step>,
    rollout: Rollout,
    lookup: &Lookup<'_>,
) {
    if edit.power.is_none() && while_stopped.is_empty() {
        return;
    }
    let settled = instance.state.settled();
    let final_state = match edit.power {
        None | Some(Power::Reboot | Power::Relocate) => settled,
        Some(Power::Start) => State::Running,
        Some(Power::Stop) => State::Stopped,
        Some(Power::Terminate) => State::Terminated,
    };
    change.before.insert(Field::State, settled.into());
    change.after.insert(Field::State, final_state.into());
    // A stop that is under way is planned again, so that it can be waited for or forced.
    let acts =
        |power: &Power| power.restarts() || final_state != settled || instance.state == State::Stopping;
    let power = edit.power.filter(acts);
    change.fields.extend(power.map(|power| FieldChange {
        field: Field::State,
        before: instance.state.into(),
        after: power.leads_to(),
    }));

    let needs_settled = !while_stopped.is_empty() && instance.state.in_transition();
    if instance.state == State::Unknown
        || needs_settled
        || (power.is_some_and(Power::restarts) && instance.state != State::Running)
    {
        let is_stopped = instance.state == State::Stopped;
        let remedy = if is_stopped { "start it instead" } else { "try again once it has settled" };
        let finding = Code::WrongState.blocker(format!("it is {}", instance.state.name()));
        return change.report(finding.remedy(remedy));
    }
    match power {
        Some(Power::Terminate) => terminate(change, instance, !while_stopped.is_empty(), lookup),
        _ if !while_stopped.is_empty() => {
            with_outage(change, instance, while_stopped, final_state, rollout, lookup)
        }
        Some(Power::Start) => change.steps.push(Step::one_way(InstanceAction::Start)),
        Some(Power::Relocate) => with_outage(change, instance, Vec::new(), final_state, rollout, lookup),
        Some(Power::Reboot) => {
            change.group = RolloutGroup::Rolling;
            change.steps.push(Step::one_way(InstanceAction::Reboot));
        }
        Some(Power::Stop) => {
            change.steps.push(Step::one_way(InstanceAction::Stop));
            if settled == State::Running {
                check_stop(change, instance, lookup);
            }
        }
        None => {}
    }
}

pub(crate) fn stop_for_outage() -> Step {
    Step::reversible(InstanceAction::Stop, InstanceAction::Start).marked(Role::Debt)
}

pub(crate) fn status_checks() -> Step {
    Step::one_way(InstanceAction::AwaitChecks).marked(Role::Gate)
}

/// Puts a stop before `work` and a start after it, as far as the instance's power state calls for them.
fn with_outage(
    change: &mut Change,
    instance: &Instance,
    work: Vec<Step>,
    final_state: State,
    rollout: Rollout,
    lookup: &Lookup<'_>,
) {
    change.group = RolloutGroup::Rolling;
    let running = instance.state == State::Running;
    if running {
        change.steps.push(stop_for_outage());
        check_stop(change, instance, lookup);
    }
    let is_resize = !work.is_empty();
    change.steps.extend(work);
    if final_state != State::Running {
        return;
    }
    let start = Step::reversible(InstanceAction::Start, InstanceAction::Stop);
    change.steps.push(start.marked(Role::PointOfNoReturn));
    if running {
        let changed = if is_resize { ", changed" } else { "" };
        let finding =
            Code::Downtime.risk(format!("it is running, and must be stopped{changed} and started again"));
        change.report(finding.remedy("take it out of service first, or choose a quiet moment"));
    }
    if rollout.gate == Gate::StatusChecks {
        let failing = running && is_resize && already_failing(change, lookup);
        change.steps.push(status_checks().keep_on_failure(failing || !rollout.rollback));
    }
}

/// A resize of an instance that already fails its checks must not be rolled back because they still fail.
fn already_failing(change: &mut Change, lookup: &Lookup<'_>) -> bool {
    let health = change.optional_read("status checks", lookup.health(&change.key));
    let is_failing = health.is_some_and(|health| health.checks == Checks::Failing);
    if is_failing {
        let message = "it already fails its status checks, so it keeps the new type even if they still fail";
        change.report(Code::FailingChecks.warning(message).remedy("its console output may say why"));
    }
    is_failing
}

fn check_stop(change: &mut Change, instance: &Instance, lookup: &Lookup<'_>) {
    // Protection that this same change turns on comes after the stop.
    if change.edit.protection.get(&Protection::Stop) != Some(&false) {
        check_unprotected(change, Protection::Stop, lookup);
    }
    change
        .findings
        .extend(stop_checks::of_stop(&super::interfaces::after_edit(instance, &change.edit), lookup));
}

fn terminate(change: &mut Change, instance: &Instance, also_resized: bool, lookup: &Lookup<'_>) {
    let conflict = |message| Code::Unsupported.blocker(message).remedy("ask for one of the two");
    if also_resized {
        change.report(conflict("it cannot be both resized and terminated"));
    }
    // Stop protection blocks termination too.
    for which in Protection::BOTH {
        match change.edit.protection.get(&which) {
            Some(false) => {}
            Some(true) => change.report(conflict("it cannot be both protected and terminated")),
            None => check_unprotected(change, which, lookup),
        }
    }
    change.steps.push(Step::one_way(InstanceAction::Terminate));
    change.destroys = stop_checks::deleted_volumes(instance).map(|volume| volume.volume_id.clone()).collect();
    change.findings.extend(stop_checks::of_termination(instance, lookup));
}

fn check_unprotected(change: &mut Change, which: Protection, lookup: &Lookup<'_>) {
    let code = match which {
        Protection::Termination => Code::TerminationProtection,
        Protection::Stop => Code::StopProtection,
    };
    if change.optional_read(which.label(), lookup.protection(&change.key, which)) == Some(true) {
        let unprotect = Suggestion::Unprotect(Kind::Instance, change.key.id.to_string(), which);
        let remedy = remedy!["lift it as a change of its own: ", unprotect];
        change.report(code.blocker(format!("it has {}", which.label())).remedy(remedy));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resize_owes_a_start_only_to_an_instance_that_was_running() {
        use Role::{Debt, Gate, PointOfNoReturn, Reversible};
        for (state, power, roles) in [
            (State::Running, None, &[Debt, Reversible, PointOfNoReturn, Gate][..]),
            (State::Running, Some(Power::Stop), &[Debt, Reversible]),
            (State::Stopped, None, &[Reversible]),
            (State::Stopped, Some(Power::Start), &[Reversible, PointOfNoReturn, Gate]),
            (State::Stopping, None, &[]),
        ] {
            let [new, old] = ["new", "old"].map(|it| InstanceAction::SetType(it.into()));
            let (instance, edit) =
                (Instance { state, ..Instance::default() }, Edit { power, ..Edit::default() });
            let (mut change, nothing) = (Change::default(), crate::model::Observation::default());
            let work = vec![Step::reversible(new, old)];
            plan(&mut change, &instance, &edit, work, Rollout::default(), &nothing.lookup());
            assert_eq!(Vec::from_iter(change.steps.iter().map(|it| it.role)), roles, "{state:?} {power:?}");
        }
    }
}
