//! Resources as the rows of a table or a CSV.

use super::kinds;
use crate::kinds::{Kind, Resource};
use crate::model::Lookup;
use crate::render::words;

#[derive(Clone, Copy)]
pub(super) struct Columns {
    pub kind: Kind,
    /// The account and the region.
    pub place: bool,
    pub protection: bool,
    /// For a program: times as in JSON, and a stack's id.
    pub exact: bool,
}

impl Columns {
    pub fn headings(self) -> Vec<&'static str> {
        let own = kinds::headings(self.kind, self.exact);
        let flags = ["protected", "stop_protected"].into_iter().take(self.kind.row().protections.len());
        let place = ["account", "region"].into_iter().filter(|_| self.place);
        place.chain(own.iter().copied()).chain(flags.filter(|_| self.protection)).collect()
    }

    pub fn row(self, resource: &Resource, lookup: &Lookup<'_>) -> Vec<String> {
        let key = resource.key();
        let mut row = Vec::from_iter(
            [&key.scope.account, &key.scope.region]
                .into_iter()
                .filter(|_| self.place)
                .map(ToString::to_string),
        );
        row.extend(kinds::row(resource, self.exact, lookup));
        let flags = self.kind.row().protections.iter().filter(|_| self.protection);
        row.extend(flags.map(|which| words::flag(lookup.protection(key, *which).value()).to_owned()));
        row
    }
}
