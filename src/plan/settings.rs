//! What can be edited in place on each kind of resource.

use crate::kinds::Resource;
use crate::model::{Edit, Field, Lookup, Setting};

/// In the order in which an editor lists them.
pub fn settings(resource: &Resource, staged: Option<&Edit>, lookup: &Lookup<'_>) -> Vec<Setting> {
    let protections =
        resource.key().kind.row().protections.iter().map(|which| Field::Protection(*which).into());
    let own = resource.key().kind.rules().settings(resource, staged, lookup);
    own.into_iter().chain(protections).collect()
}
