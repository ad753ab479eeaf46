//! Refuses a request that gives one network interface or private address to several instances.

use std::collections::HashMap;

use crate::kinds::{Resource, common::overlap};
use crate::model::{Change, Edit, Entry, Error, ErrorCode, ResourceKey};

/// For each interface or address: the entry that first claimed it, and that instance's key and label.
#[derive(Default)]
pub(crate) struct Unique<'a>(HashMap<String, (&'a Entry, ResourceKey, String)>);

impl<'a> Unique<'a> {
    pub fn for_member(&mut self, entry: &'a Entry, member: &Resource, edit: &Edit) -> Result<(), Error> {
        let mut attached = edit.instance.interfaces.iter().filter(|(_, on)| **on);
        attached.try_for_each(|(id, _)| self.claim(id, entry, member.key(), member.label()))
    }

    pub fn for_launch(&mut self, entry: &'a Entry, change: &Change) -> Result<(), Error> {
        let Some(launch) = change.launch() else { return Ok(()) };
        let address = launch.blueprint.private_ip_address.as_ref().zip(launch.vpc_id.as_ref());
        let address = address.map(|(address, vpc)| format!("{address} in {vpc}"));
        let mut wanted = launch.blueprint.interfaces.iter().chain(&address);
        wanted.try_for_each(|what| self.claim(what, entry, &change.key, change.label()))
    }

    fn claim(&mut self, what: &str, entry: &'a Entry, key: &ResourceKey, label: &str) -> Result<(), Error> {
        let (first_entry, first_key, first_label) =
            self.0.entry(what.to_owned()).or_insert_with(|| (entry, key.clone(), label.to_owned()));
        if first_key == key {
            return Ok(());
        }
        let (one, other) = (overlap::name(first_entry), overlap::name(entry));
        let message = match std::ptr::eq(*first_entry, entry) {
            true => format!("{one} gives {what} to several instances"),
            false => format!("{one} and {other} both claim {what}"),
        };
        Err(Error::bad_input(ErrorCode::Conflict, message)
            .cause(format!("{first_label} and {label} cannot share it"))
            .hint("give each instance its own"))
    }
}
