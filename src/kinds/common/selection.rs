//! The resources that one entry of a request selects or must create, before they are planned.

use crate::kinds::{Resource, instance::Headcount};
use crate::model::{Change, Edit, Error, ErrorCode, Finding, Known, Lookup, ResourceKey, Scope};

#[derive(Default)]
pub(crate) struct Selection<'a> {
    /// Each resource that the entry selects, with what it asks of that one.
    pub members: Vec<(&'a Resource, Edit)>,
    /// Findings about members that arise from the selection itself.
    pub findings: Vec<(ResourceKey, Finding)>,
    /// Ids and names that match no resource.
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

/// The resource that has this key.
pub(crate) fn exactly<'a>(
    key: &ResourceKey,
    edit: &Edit,
    scope: &Scope,
    lookup: &Lookup<'a>,
) -> Result<Selection<'a>, Error> {
    if key.scope != *scope {
        let Scope { account, region } = &key.scope;
        let message = format!("{} is in account {account}, region {region}", key.id);
        let cause = format!("these credentials reach account {}, region {}", scope.account, scope.region);
        return Err(Error::refused(ErrorCode::WrongScope, message).cause(cause));
    }
    match lookup.resource(key) {
        Known::Is(None) => Ok(Selection { missing: vec![key.clone()], ..Selection::default() }),
        Known::Failed(error) => Err(error.to_error(&format!("read {}", key.id))),
        found => Ok(Selection::alike(found.value().flatten(), edit)),
    }
}
