//! The `[[instance]]` table.

mod aliases;
mod blueprint;
mod nested;
mod settings;
mod table;
mod volumes;

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    AtKey, KeyError, Table,
    values::{self, Texts, non_empty, optional_name},
};
use crate::kinds::instance::{Fleet, InstanceEdit, MAX_INSTANCES, Size};
use crate::model::spelling::{edit_distance, nearest};
use crate::model::{Edit, Entry, Filter, Power, Protection, Selector, Target, is_reserved_tag};
pub use blueprint::user_data;
pub(super) use table::{InstanceTable, LACKING};

const FILTER_NAMES: &str = include_str!("../../../../assets/instance-filters.txt");

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    Present,
    Running,
    Started,
    Stopped,
    Rebooted,
    Restarted,
    Relocated,
    Absent,
    Terminated,
}

impl State {
    fn power(self) -> Option<Power> {
        match self {
            Self::Present => None,
            Self::Running | Self::Started => Some(Power::Start),
            Self::Stopped => Some(Power::Stop),
            Self::Rebooted | Self::Restarted => Some(Power::Reboot),
            Self::Relocated => Some(Power::Relocate),
            Self::Absent | Self::Terminated => Some(Power::Terminate),
        }
    }
}

fn conflict(one: &str, other: &str) -> KeyError {
    KeyError::new(format!("it cannot be given together with {other}")).hint("keep one of the two").at(one)
}

impl Table for InstanceTable {
    fn entry(mut self, file: &Path) -> Result<Entry, KeyError> {
        let aliases = self.resolve_aliases()?;
        self.resolved_entry(file).map_err(|error| aliases.as_typed(error))
    }
}

impl InstanceTable {
    fn resolved_entry(&self, file: &Path) -> Result<Entry, KeyError> {
        let size = self.size()?;
        let fleet = Fleet {
            selector: self.selector(size)?,
            blueprint: self.blueprint(file, size)?,
            token: Fleet::new_token(),
            size,
        };
        let mut edit = self.edit(&fleet)?;
        if edit.removes() {
            edit = edit.into_removal();
        }
        let wait = values::wait(self.wait, self.wait_timeout);
        Ok(Entry { wait, ..Entry::new(Target::Fleet(Box::new(fleet)), edit) })
    }

    fn size(&self) -> Result<Size, KeyError> {
        let (key, count, size) = match (self.exact_count, self.count) {
            (None, None) => return Ok(Size::Any),
            (Some(_), Some(_)) => return Err(conflict("count", "exact_count")),
            (Some(count), _) => ("exact_count", count, Size::Exactly(count)),
            (_, Some(count)) => ("count", count, Size::More(count)),
        };
        if count > MAX_INSTANCES {
            let error = KeyError::new(format!("{count} is more than the limit of {MAX_INSTANCES}"));
            return Err(error.hint("split the instances over several requests").at(key));
        }
        if self.instance_ids.is_some() {
            let hint = "a new instance has a new id, so select by name or filters";
            return Err(conflict(key, "instance_ids").hint(hint));
        }
        if self.state.and_then(State::power) == Some(Power::Terminate) && size != Size::Exactly(0) {
            return Err(conflict(key, "state = \"absent\""));
        }
        Ok(size)
    }

    fn selector(&self, size: Size) -> Result<Selector, KeyError> {
        let mut selector =
            Selector { names: Vec::from_iter(optional_name(&self.name, "name")?), ..Selector::default() };
        if self.name.as_ref().is_some_and(|name| name.contains("{n}")) {
            let error = KeyError::new("it selects one exact name, so it cannot hold {n}");
            return Err(error.hint("select with filters, and put the numbered Name in tags").at("name"));
        }
        if let Some(ids) = self.instance_ids.clone() {
            selector.ids = ids.non_empty().at("instance_ids")?;
            if self.name.is_some() {
                let hint = "both select; to rename an instance, set Name in tags";
                return Err(conflict("name", "instance_ids").hint(hint));
            }
        }
        for (name, values) in &self.filters {
            let at = |error: KeyError| error.at(name).at("filters");
            non_empty(name.clone()).map_err(at)?;
            check_filter_name(name).map_err(at)?;
            if let (Some(key), [value]) = (name.strip_prefix("tag:"), values.0.as_slice())
                && !value.contains(['*', '?', '\\'])
            {
                selector.tags.push((key.to_owned(), value.clone()));
            } else {
                let values = values.clone().non_empty().map_err(at)?;
                selector.any_of.push(Filter { name: name.clone(), values });
            }
        }
        if selector.is_empty() && !matches!(size, Size::More(_)) {
            let error = KeyError::new("it selects nothing, and refit never assumes everything");
            return Err(error.hint("add name, instance_ids or filters"));
        }
        Ok(selector)
    }

    fn edit(&self, fleet: &Fleet) -> Result<Edit, KeyError> {
        let mut tags = values::tag_edit(self.tags.clone(), self.purge_tags)?;
        tags.remove.extend(self.remove_tags.clone().unwrap_or_default().0);
        values::check_tag_count(tags.remove.len()).at("remove_tags")?;
        if let Some(name) = self.name.as_ref().filter(|_| tags.purge || fleet.can_launch())
            && !tags.set.contains_key("Name")
        {
            tags.set.insert("Name".into(), name.clone());
        }
        let is_purged = |key: &String| tags.purge && !tags.set.contains_key(key) && !is_reserved_tag(key);
        if let Some((key, _)) = fleet.selector.tags.iter().find(|(key, _)| is_purged(key)) {
            let error = KeyError::new(format!("it would remove the tag {key}, by which the table selects"));
            return Err(error.hint(format!("add {key} to tags")).at("purge_tags"));
        }
        let through_owner = self.through_owner == Some(true);
        if through_owner && self.instance_type.is_none() {
            let error = KeyError::new("only a type can go through the owner, and the table gives none");
            return Err(error.hint("add instance_type, or leave this key out").at("through_owner"));
        }
        let protection = [
            (Protection::Termination, self.termination_protection),
            (Protection::Stop, self.stop_protection),
        ];
        Ok(Edit {
            instance: InstanceEdit {
                reasons: Vec::new(),
                restored: Default::default(),
                instance_type: optional_name(&self.instance_type, "instance_type")?,
                through_owner,
                ebs_optimized: self.ebs_optimized,
                attributes: self.attributes()?,
                interfaces: self.interfaces_to_change()?,
                volumes: self.volume_fields(&fleet.blueprint)?,
                snapshot: self.takes_snapshots()?,
            },
            power: self.state.and_then(State::power),
            protection: protection.into_iter().filter_map(|(which, on)| Some((which, on?))).collect(),
            tags,
            ..Edit::default()
        })
    }
}

/// Catches a typo before EC2 does, while its line is still known.
/// A name that resembles no known one is left for EC2 to judge, since it may be new.
fn check_filter_name(name: &str) -> Result<(), KeyError> {
    if name.starts_with("tag:") || FILTER_NAMES.lines().any(|known| known == name) {
        return Ok(());
    }
    let plain = name.replace('_', "-");
    let meant = match name.split_once([':', '.']) {
        Some((prefix, key)) if edit_distance(prefix, "tag") <= 1 => Some(format!("tag:{key}")),
        _ => nearest(&plain, FILTER_NAMES.lines()).map(str::to_owned),
    };
    let Some(meant) = meant else { return Ok(()) };
    Err(KeyError::new("EC2 has no such filter").hint(format!("did you mean {meant}?")))
}
