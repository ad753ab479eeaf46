//! An instance as a member of an Auto Scaling group: standby for its outage, and the group's own type.

pub(crate) mod standby;
pub(crate) mod template;
pub(super) mod watch;

use super::{GroupField, Instance, Lifecycle, ScalingGroup, TemplateVersion};
use crate::model::{Known, Lookup, Read, ResourceKey, Scope, Value};

/// The group that lists the instance as a member. Its tag can be missing, or left over.
fn group_of<'a>(instance: &Instance, lookup: &Lookup<'a>) -> Known<'a, Option<&'a ScalingGroup>> {
    let read = |name: &str| lookup.group(&instance.key.scope, name);
    let group = match instance.scaling_group() {
        Some(name) => read(name),
        None => lookup
            .text(Read::ScalingGroup(instance.key.clone()))
            .and_then(|it| it.map_or(Known::Is(None), read)),
    };
    group.map(|group| group.filter(|it| it.member(&instance.key.id).is_some()))
}

/// `None` if the group is gone, or the instance has left it.
pub(super) fn lifecycle<'a>(
    key: &ResourceKey,
    group: &str,
    lookup: &Lookup<'a>,
) -> Known<'a, Option<&'a Lifecycle>> {
    lookup.group(&key.scope, group).map(|group| Some(&group?.member(&key.id)?.state))
}

/// The launch template version that the group would launch from now.
fn template_of<'a>(
    scope: &Scope,
    group: &str,
    lookup: &Lookup<'a>,
) -> Known<'a, Option<&'a TemplateVersion>> {
    lookup.group(scope, group).and_then(|group| match group.and_then(|it| it.template.as_ref()) {
        Some(choice) => lookup.group_template(scope, choice),
        None => Known::Is(None),
    })
}

pub(super) fn value<'a>(
    key: &ResourceKey,
    field: GroupField,
    group: &str,
    lookup: &Lookup<'a>,
) -> Known<'a, Value> {
    match field {
        GroupField::InstanceType => template_of(&key.scope, group, lookup)
            .map(|it| it.and_then(|it| it.instance_type.as_ref()).into()),
        GroupField::MinSize => lookup
            .group(&key.scope, group)
            .map(|it| it.map_or(Value::Absent, |it| Value::Number(it.min_size))),
        GroupField::Standby => {
            lifecycle(key, group, lookup).map(|it| it.map_or(Value::Absent, |it| it.is_standing_by().into()))
        }
    }
}
