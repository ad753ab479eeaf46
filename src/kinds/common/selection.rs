//! What one entry of a request comes to, before its resources are planned.

use crate::kinds::{Resource, instance::Headcount};
use crate::model::{Change, Edit, Finding, ResourceKey};

#[derive(Default)]
pub(crate) struct Selection<'a> {
    /// Each resource that the entry selects, with what it asks of that one.
    pub members: Vec<(&'a Resource, Edit)>,
    /// About members, from how the entry came to select them.
    pub findings: Vec<(ResourceKey, Finding)>,
    /// Ids and names that name nothing.
    pub missing: Vec<ResourceKey>,
    /// The changes for what does not exist yet.
    pub creations: Vec<Change>,
    pub headcount: Option<Headcount>,
    pub warning: Option<Finding>,
}

impl<'a> Selection<'a> {
    pub fn alike(found: impl IntoIterator<Item = &'a Resource>, edit: &Edit) -> Self {
        Self { members: found.into_iter().map(|it| (it, edit.clone())).collect(), ..Self::default() }
    }
}
