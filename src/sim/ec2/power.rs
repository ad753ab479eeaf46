//! Starting, stopping, rebooting and terminating.

use super::{compatibility, ensure_self_managed, instance_xml::write_state, targets};
use crate::sim::{
    Addressing, Fleet, Instance, RootDevice, State,
    clock::after_millis,
    wire::{Refusal, Request, Xml},
};

pub fn start(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let positions = targets(request, fleet, "InstanceId")?;
    let named = positions.iter().map(|&position| &fleet.instances[position]);
    named.clone().try_for_each(|instance| check_start(request, fleet, instance))?;
    compatibility::check_quota(named.filter(|it| it.state == State::Stopped), fleet)?;
    change_states(xml, fleet, &positions, |fleet, position| {
        let instance = &fleet.instances[position];
        if instance.state != State::Stopped {
            return;
        }
        // With a second interface, the address released by the stop is not replaced.
        let gets_address = instance.addressing == Addressing::Auto && instance.interface_count() == 1;
        let address = gets_address.then(|| fleet.issue_public_ip());
        let instance = fleet.write_instance(position, request.time);
        instance.public_ip = address.or(instance.public_ip.take());
        instance.lifecycle.stop_forced = false;
        instance.lifecycle.first_ran.get_or_insert(request.time);
        instance.enter(State::Pending, request.time);
    });
    Ok(())
}

pub fn stop(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let positions = targets(request, fleet, "InstanceId")?;
    positions.iter().try_for_each(|&position| check_stop(&fleet.instances[position]))?;
    let force = request.flag("Force");
    change_states(xml, fleet, &positions, |fleet, position| {
        let instance = &fleet.instances[position];
        let has_effect = match instance.state {
            State::Stopped => false,
            State::Stopping => force && !instance.lifecycle.stop_forced,
            _ => true,
        };
        if has_effect {
            fleet.take_down(position, State::Stopping, request.time);
            fleet.instances[position].lifecycle.stop_forced = force;
        }
    });
    Ok(())
}

/// A reboot is only queued: the guest goes down later, and nothing that EC2 shows changes.
pub fn reboot(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let positions = targets(request, fleet, "InstanceId")?;
    for &position in &positions {
        let instance = &fleet.instances[position];
        ensure_self_managed(instance)?;
        if !matches!(instance.state, State::Running | State::Terminated) {
            return Err(wrong_state(instance, "rebooted"));
        }
    }
    let due = after_millis(request.time, fleet.timing.reboot_delay);
    for position in positions {
        let instance = &mut fleet.instances[position];
        if instance.state == State::Running {
            instance.lifecycle.reboot_due.get_or_insert(due);
        }
    }
    xml.text("return", true);
    Ok(())
}

/// A protected instance fails the call, but only its zone is spared: the rest are terminated.
pub fn terminate(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let mut positions = targets(request, fleet, "InstanceId")?;
    let (mut refusal, mut spared_zones) = (None, Vec::new());
    for &position in &positions {
        let instance = &fleet.instances[position];
        if let Err(reason) = check_terminate(instance) {
            refusal.get_or_insert(reason);
            spared_zones.push(&instance.zone);
        }
    }
    positions.retain(|&position| !spared_zones.contains(&&fleet.instances[position].zone));
    change_states(xml, fleet, &positions, |fleet, position| {
        if !fleet.instances[position].state.is_ended() {
            fleet.take_down(position, State::ShuttingDown, request.time);
        }
    });
    refusal.map_or(Ok(()), Err)
}

fn check_start(request: &Request, fleet: &Fleet, instance: &Instance) -> Result<(), Refusal> {
    ensure_self_managed(instance)?;
    match instance.state {
        State::Pending | State::Running => return Ok(()),
        State::Stopped => {}
        _ => return Err(wrong_state(instance, "started")),
    }
    let changed = instance.lifecycle.type_changed;
    let is_lagging = changed.is_some_and(|time| request.time < after_millis(time, fleet.timing.type_lag));
    let message = format!(
        "Invalid value '{}' for instanceType. LaunchPlan instance type does not match attribute value",
        instance.instance_type
    );
    request.invalid_if(is_lagging, message)?;
    compatibility::check_start(instance, fleet)
}

fn check_stop(instance: &Instance) -> Result<(), Refusal> {
    ensure_self_managed(instance)?;
    let unsupported = |reason| {
        let message = format!("You can't stop the instance '{}' because {reason}.", instance.id);
        Err(Refusal::new("UnsupportedOperation", message))
    };
    let is_first_boot = instance.lifecycle.first_ran.is_none();
    match instance.state {
        State::ShuttingDown | State::Terminated => Err(wrong_state(instance, "stopped")),
        State::Pending if is_first_boot => Err(wrong_state(instance, "stopped")),
        _ if instance.root_device == RootDevice::InstanceStore => {
            unsupported("it does not have an 'ebs' root device type")
        }
        _ if instance.spot && !instance.spot_persistent => {
            unsupported("it is associated with a one-time Spot Instance request")
        }
        _ if instance.stop_protection => Err(protected(instance, "stopped", "disableApiStop")),
        _ => Ok(()),
    }
}

fn check_terminate(instance: &Instance) -> Result<(), Refusal> {
    ensure_self_managed(instance)?;
    if instance.termination_protection {
        Err(protected(instance, "terminated", "disableApiTermination"))
    } else if instance.stop_protection {
        Err(protected(instance, "terminated", "disableApiStop"))
    } else {
        Ok(())
    }
}

/// Applies `change` to each instance, and reports its state before and after.
fn change_states(xml: &mut Xml, fleet: &mut Fleet, positions: &[usize], change: impl Fn(&mut Fleet, usize)) {
    xml.items("instancesSet", positions, |xml, &position| {
        write_state(xml, "previousState", fleet.instances[position].state);
        change(fleet, position);
        write_state(xml, "currentState", fleet.instances[position].state);
        xml.text("instanceId", &fleet.instances[position].id);
    });
}

fn wrong_state(instance: &Instance, outcome: &str) -> Refusal {
    let id = &instance.id;
    let message = format!("The instance '{id}' is not in a state from which it can be {outcome}.");
    Refusal::new("IncorrectInstanceState", message)
}

fn protected(instance: &Instance, outcome: &str, attribute: &str) -> Refusal {
    let message = format!(
        "The instance '{}' may not be {outcome}. \
         Modify its '{attribute}' instance attribute and try again.",
        instance.id
    );
    Refusal::new("OperationNotPermitted", message)
}
