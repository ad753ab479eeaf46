//! Refuses a request that gives one network interface or private address to several instances.

use std::collections::HashMap;

use crate::kinds::{Resource, common::overlap};
use crate::model::{Change, Edit, Entry, Error, ErrorCode, ResourceKey};

#[derive(Clone)]
struct Claimant<'a> {
    entry: &'a Entry,
    key: ResourceKey,
    label: String,
}

#[derive(Default)]
pub(crate) struct Unique<'a>(HashMap<String, Claimant<'a>>);

impl<'a> Unique<'a> {
    pub fn for_member(&mut self, entry: &'a Entry, member: &Resource, edit: &Edit) -> Result<(), Error> {
        let mut interfaces = edit.instance.interfaces.iter().filter(|(_, on)| **on).map(|(id, _)| id.clone());
        interfaces.try_for_each(|id| {
            self.take(id, Claimant { entry, key: member.key().clone(), label: member.label().to_owned() })
        })
    }

    pub fn for_launch(&mut self, entry: &'a Entry, change: &Change) -> Result<(), Error> {
        let Some(launch) = change.launch() else { return Ok(()) };
        let address = launch.blueprint.private_ip_address.as_ref().zip(launch.vpc_id.as_ref());
        let address = address.map(|(address, vpc)| format!("{address} in {vpc}"));
        let claimant = Claimant { entry, key: change.key.clone(), label: change.label().to_owned() };
        let mut wanted = launch.blueprint.interfaces.iter().cloned().chain(address);
        wanted.try_for_each(|thing| self.take(thing, claimant.clone()))
    }

    fn take(&mut self, thing: String, later: Claimant<'a>) -> Result<(), Error> {
        let first = self.0.entry(thing.clone()).or_insert_with(|| later.clone());
        if first.key == later.key {
            return Ok(());
        }
        let (one, other) = (overlap::name(first.entry), overlap::name(later.entry));
        let message = match std::ptr::eq(first.entry, later.entry) {
            true => format!("{one} gives {thing} to several instances"),
            false => format!("{one} and {other} both claim {thing}"),
        };
        Err(Error::bad_input(ErrorCode::Conflict, message)
            .cause(format!("{} and {} cannot share it", first.label, later.label))
            .hint("give each instance its own"))
    }
}
