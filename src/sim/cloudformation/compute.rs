//! What an update does to instances: it restarts those whose type changes, and replaces those whose launch
//! template changes. A group's members are replaced only if its UpdatePolicy says so.

use jiff::Timestamp;
use serde_json::Value;

use super::{difference::Change, template::text};
use crate::sim::{
    Addressing, Fleet, Instance, RootDevice, State,
    clock::after_millis,
    fleet::{Built, GROUP, INSTANCE, Lifecycle, Resource, Restart},
};

/// The properties that say what an instance or a group is launched from.
pub const LAUNCH_PROPERTIES: [&str; 3] =
    ["LaunchTemplate", "LaunchConfigurationName", "MixedInstancesPolicy"];

/// The instance that this change stops, and the type that it is to have.
pub fn retyped<'a>(fleet: &'a Fleet, change: &'a Change) -> Option<(&'a Instance, &'a String)> {
    let is_retyped = change.resource.kind == INSTANCE && change.properties.contains("InstanceType");
    let new_type = change.after.as_ref().filter(|_| is_retyped)?.properties.get("InstanceType")?;
    let instance = fleet.instance(&change.resource.physical_id)?;
    (instance.root_device == RootDevice::Ebs && !instance.state.is_ended()).then_some((instance, new_type))
}

pub fn restart(fleet: &Fleet, instance: &Instance, new_type: &str, at: Timestamp) -> Restart {
    Restart {
        id: instance.id.clone(),
        old_type: instance.instance_type.clone(),
        new_type: new_type.to_owned(),
        stops: at,
        starts: after_millis(at, fleet.timing.stop),
        has_stopped: false,
        has_started: false,
    }
}

/// The restart that takes it back to the old type.
pub fn reversed(fleet: &Fleet, restart: &Restart, at: Timestamp) -> Restart {
    let (old_type, new_type) = (restart.new_type.clone(), restart.old_type.clone());
    let starts = after_millis(at, fleet.timing.stop);
    Restart {
        id: restart.id.clone(),
        old_type,
        new_type,
        stops: at,
        starts,
        has_stopped: false,
        has_started: false,
    }
}

/// Makes the stops and starts that are due. Nothing is drained first.
pub fn advance(fleet: &mut Fleet, restarts: &mut [Restart], now: Timestamp) {
    for restart in restarts {
        let Some(position) =
            fleet.instances.iter().position(|it| it.id == restart.id && !it.state.is_ended())
        else {
            continue;
        };
        if restart.stops <= now
            && !std::mem::replace(&mut restart.has_stopped, true)
            && fleet.instances[position].state != State::Stopped
        {
            fleet.take_down(position, State::Stopping, restart.stops);
        }
        if restart.starts <= now && !std::mem::replace(&mut restart.has_started, true) {
            let has_capacity = !fleet.sold_out.contains(&restart.new_type);
            let gets_address = has_capacity && fleet.instances[position].addressing == Addressing::Auto;
            let address = gets_address.then(|| fleet.issue_public_ip());
            let instance = &mut fleet.instances[position];
            instance.enter(State::Stopped, restart.starts);
            instance.instance_type.clone_from(&restart.new_type);
            if has_capacity {
                instance.public_ip = address.or(instance.public_ip.take());
                instance.enter(State::Pending, restart.starts);
            }
        }
    }
}

/// Launches a successor for each instance that the step from `old` to `new` replaces.
pub fn replace(fleet: &mut Fleet, old: &Built, new: &Built, now: Timestamp) {
    for resource in &new.resources {
        let Some(was) = old.resource(&resource.logical_id) else { continue };
        let differs = |key: &&str| was.properties.get(*key) != resource.properties.get(*key);
        let is_relaunched = LAUNCH_PROPERTIES.iter().any(differs);
        let is_replaced = |it: &Instance| match resource.kind.as_str() {
            INSTANCE if it.id == was.physical_id => {
                is_relaunched || (differs(&"InstanceType") && it.root_device == RootDevice::InstanceStore)
            }
            GROUP if it.auto_scaling_group.as_ref() == Some(&was.physical_id) => {
                is_relaunched && resource.replaces_members
            }
            _ => false,
        };
        let mut successors = Vec::new();
        for instance in fleet.instances.iter_mut().filter(|it| is_replaced(it) && !it.state.is_ended()) {
            successors.push(Instance {
                id: String::new(),
                instance_type: launched_type(resource, new).unwrap_or_else(|| instance.instance_type.clone()),
                state: State::Running,
                public_ip: None,
                age_days: 0,
                lifecycle: Lifecycle::default(),
                ..instance.clone()
            });
            instance.enter(State::ShuttingDown, now);
        }
        for successor in successors {
            fleet.add_instance(successor, now);
        }
    }
}

fn launched_type(resource: &Resource, built: &Built) -> Option<String> {
    let json = |it: &Resource, key: &str| serde_json::from_str::<Value>(it.properties.get(key)?).ok();
    let own = |it: &Resource| {
        let overridden = || {
            json(it, "MixedInstancesPolicy")?.pointer("/LaunchTemplate/Overrides/0/InstanceType").map(text)
        };
        let in_data = || json(it, "LaunchTemplateData")?.get("InstanceType").map(text);
        it.properties.get("InstanceType").cloned().or_else(overridden).or_else(in_data)
    };
    let choices = || LAUNCH_PROPERTIES.iter().filter_map(|key| resource.properties.get(*key));
    let is_chosen = |it: &&Resource| choices().any(|choice| choice.contains(&it.physical_id));
    own(resource).or_else(|| built.resources.iter().filter(is_chosen).find_map(own))
}
