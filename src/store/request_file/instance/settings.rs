//! Checks the keys of an `[[instance]]` table that change in place.

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use super::{AtKey, InstanceTable, KeyError, conflict, optional_name};
use crate::kinds::instance::{Attribute, profile_name};
use crate::model::Value;

/// Far above what EC2 lets an instance have.
const MAX_GROUPS: usize = 500;

impl InstanceTable {
    pub(super) fn attributes(&self) -> Result<BTreeMap<Attribute, Value>, KeyError> {
        let given = |attribute| Some(self.attribute(attribute).transpose()?.map(|value| (attribute, value)));
        Attribute::iter().filter_map(given).collect()
    }

    pub(super) fn interfaces_to_change(&self) -> Result<BTreeMap<String, bool>, KeyError> {
        let mut interfaces = BTreeMap::new();
        let Some(network) = &self.network else { return Ok(interfaces) };
        let lists = [
            ("interfaces", &network.interfaces, true),
            ("detach_interfaces", &network.detach_interfaces, false),
        ];
        for (key, list, attached) in lists {
            let at = |error: KeyError| error.at(key).at("network");
            for id in list.clone().map(|ids| ids.non_empty()).transpose().map_err(at)?.unwrap_or_default() {
                if interfaces.insert(id.clone(), attached).is_some() {
                    return Err(at(KeyError::new(format!("{id} is named twice")).hint("name it once")));
                }
            }
        }
        Ok(interfaces)
    }

    pub(super) fn hop_limit(&self) -> Result<Option<Value>, KeyError> {
        let hops = self.metadata_options.as_ref().and_then(|it| it.http_put_response_hop_limit);
        if hops.is_some_and(|hops| !(1..=64).contains(&hops)) {
            let error = KeyError::new("it must be from 1 to 64")
                .hint("containers usually need 2, and anything else 1");
            return Err(error.at("http_put_response_hop_limit").at("metadata_options"));
        }
        Ok(hops.map(|hops| Value::Number(hops.into())))
    }

    pub(super) fn groups(&self) -> Result<Option<Value>, KeyError> {
        let one = optional_name(&self.security_group, "security_group")?;
        let (key, mut names) = match (self.security_groups.clone(), one) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => return Err(conflict("security_group", "security_groups")),
            (Some(names), _) => ("security_groups", names.non_empty().at("security_groups")?),
            (_, Some(name)) => ("security_group", vec![name]),
        };
        if names.len() > MAX_GROUPS {
            let message = format!("it lists {}, and the limit is {MAX_GROUPS}", names.len());
            return Err(KeyError::new(message).at(key));
        }
        if let Some(name) = names.iter().find(|name| name.contains(',')) {
            let hint = "give several groups as a list, and one with a comma in its name by its id";
            return Err(KeyError::new(format!("\"{name}\" has a comma")).hint(hint).at(key));
        }
        names.sort();
        Ok(Some(names.iter().map(|name| name.trim()).collect()))
    }

    pub(super) fn profile(&self) -> Result<Option<Value>, KeyError> {
        let (key, name) = match (&self.iam_instance_profile, &self.instance_role) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => return Err(conflict("instance_role", "iam_instance_profile")),
            (Some(profile), _) => ("iam_instance_profile", profile),
            (_, Some(profile)) => ("instance_role", profile),
        };
        if name.is_empty() {
            return Ok(Some(Value::Absent));
        }
        let name = profile_name(name);
        if name.is_empty() || name.contains(|it: char| !it.is_ascii_alphanumeric() && !"+=,.@_-".contains(it))
        {
            let error = KeyError::new(format!("\"{name}\" cannot be the name of an instance profile"));
            return Err(error.hint("IAM takes ASCII letters, digits and +=,.@_-").at(key));
        }
        Ok(Some(name.into()))
    }
}
