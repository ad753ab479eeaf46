//! Ansible's other names for the keys of an `[[instance]]` table.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{InstanceTable, KeyError, Texts, conflict, nested::Network};
use crate::store::request_file::key_error::Segment;

const MAKE_IT_FIRST: &str = "make the interfaces beforehand, and give their ids in network.interfaces";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Image {
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct InterfaceId {
    id: String,
    /// Its place in the list, from 0.
    #[serde(default)]
    device_index: usize,
}

/// Each alias that a table used, and the key that it stands for, as dotted paths.
#[derive(Default)]
pub(super) struct Aliases(Vec<(&'static str, &'static str)>);

impl Aliases {
    fn take<T>(
        &mut self,
        alias: &'static str,
        value: Option<T>,
        key: &'static str,
        slot: &mut Option<T>,
    ) -> Result<(), KeyError> {
        let Some(value) = value else { return Ok(()) };
        if slot.replace(value).is_some() {
            let other = self.0.iter().find(|(_, known)| *known == key).map_or(key, |(alias, _)| alias);
            return Err(self.as_typed(KeyError { path: path(alias), ..conflict(alias, other) }));
        }
        self.0.push((alias, key));
        Ok(())
    }

    /// Rewrites the error's path with the aliases that the file used.
    pub fn as_typed(&self, mut error: KeyError) -> KeyError {
        for (alias, key) in self.0.iter().rev() {
            if let Some(rest) = error.path.strip_prefix(path(key).as_slice()) {
                error.path = [&path(alias), rest].concat();
            }
        }
        error
    }
}

fn path(dotted: &str) -> Vec<Segment> {
    dotted.split('.').map(|key| Segment::Key(key.to_owned())).collect()
}

impl InstanceTable {
    /// Moves each alias's value to the key that it stands for.
    pub(super) fn resolve_aliases(&mut self) -> Result<Aliases, KeyError> {
        let mut used = Aliases::default();
        let primary = only_one(self.network_interfaces.take().unwrap_or_default())?;
        used.take("network_interfaces", primary, "network", &mut self.network)?;
        let network = self.network.get_or_insert_default();
        check_primary(network).map_err(|error| used.as_typed(error.at("network")))?;
        let ids = interface_ids(self.network_interfaces_ids.take().unwrap_or_default())?;
        used.take("network_interfaces_ids", ids, "network.interfaces", &mut network.interfaces)?;
        let check = self.source_dest_check.take();
        used.take("source_dest_check", check, "network.source_dest_check", &mut network.source_dest_check)?;
        used.take("network.groups", network.groups.take(), "security_groups", &mut self.security_groups)?;
        used.take("subnet_id", self.subnet_id.take(), "vpc_subnet_id", &mut self.vpc_subnet_id)?;
        // Playbooks often name the subnet in both places.
        let subnet = network.subnet_id.take().filter(|id| self.vpc_subnet_id.as_ref() != Some(id));
        used.take("network.subnet_id", subnet, "vpc_subnet_id", &mut self.vpc_subnet_id)?;
        used.take("resource_tags", self.resource_tags.take(), "tags", &mut self.tags)?;
        used.take("image", self.image.take().map(|image| image.id), "image_id", &mut self.image_id)?;
        let placement = self.placement.get_or_insert_default();
        used.take("tenancy", self.tenancy.take(), "placement.tenancy", &mut placement.tenancy)?;
        let group = self.placement_group.take();
        used.take("placement_group", group, "placement.group_name", &mut placement.group_name)?;
        Ok(used)
    }
}

fn only_one(mut interfaces: Vec<Network>) -> Result<Option<Network>, KeyError> {
    if interfaces.len() > 1 {
        let error = KeyError::new("Ansible makes several interfaces, and refit only the primary one");
        return Err(error.hint(MAKE_IT_FIRST).at_index(1).at("network_interfaces"));
    }
    Ok(interfaces.pop())
}

fn check_primary(network: &Network) -> Result<(), KeyError> {
    let (key, only) = match network {
        Network { device_index: Some(1..), .. } => ("device_index", "0"),
        Network { delete_on_termination: Some(false), .. } => ("delete_on_termination", "true"),
        _ => return Ok(()),
    };
    Err(KeyError::new(format!("Ansible takes that value, and refit only {only}")).hint(MAKE_IT_FIRST).at(key))
}

fn interface_ids(mut interfaces: Vec<InterfaceId>) -> Result<Option<Texts>, KeyError> {
    interfaces.sort_by_key(|interface| interface.device_index);
    if interfaces.iter().enumerate().any(|(place, interface)| interface.device_index != place) {
        let error = KeyError::new("refit needs the values of device_index to be 0, 1, 2 and so on")
            .hint("to attach to an existing instance at the next free index, use network.interfaces");
        return Err(error.at("network_interfaces_ids"));
    }
    Ok((!interfaces.is_empty()).then(|| Texts(interfaces.into_iter().map(|it| it.id).collect())))
}
