//! What can be edited in place on each kind of resource.

use crate::kinds::{Resource, batch, instance, stack};
use crate::model::{Edit, Field, Form, Lookup, Setting};

/// In the order in which an editor lists them.
pub fn settings(resource: &Resource, staged: Option<&Edit>, lookup: &Lookup<'_>) -> Vec<Setting> {
    let flag = |field| Setting { field, form: Form::Flag };
    let protections = resource.key().kind.protections().iter().map(|which| flag(Field::Protection(*which)));
    let own = match resource {
        Resource::Instance(instance) => {
            let ebs_optimized = instance.ebs_optimized.map(|_| flag(Field::EbsOptimized));
            instance::attributes::settings(instance, lookup).into_iter().chain(ebs_optimized).collect()
        }
        Resource::Stack(stack) => {
            stack::settings(stack, staged.and_then(|edit| edit.stack.template.as_ref()), lookup)
        }
        Resource::Environment(environment) => batch::settings(environment),
    };
    own.into_iter().chain(protections).collect()
}
