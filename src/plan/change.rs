//! Hands a resource and its edit to the planner of its kind.

use super::{checks, environment, instance, stack};
use crate::model::{Change, Edit, Lookup, Resource, Rollout};

pub(super) fn change_for(resource: &Resource, edit: &Edit, rollout: Rollout, lookup: &Lookup<'_>) -> Change {
    let mut change = Change {
        key: resource.key().clone(),
        name: resource.name().map(str::to_owned),
        edit: edit.clone(),
        public_ip: resource.instance().and_then(|instance| instance.public_ip.clone()),
        ..Change::default()
    };
    match resource {
        Resource::Instance(instance) => instance::plan(&mut change, instance, edit, rollout, lookup),
        Resource::Stack(stack) => stack::plan(&mut change, stack, edit, lookup),
        Resource::Environment(it) => environment::plan(&mut change, it, edit, lookup),
    }
    checks::moved_since(&mut change, lookup);
    change.fields.sort_by(|a, b| a.field.cmp(&b.field));
    change
}
