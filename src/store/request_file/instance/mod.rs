//! The `[[instance]]` table.

mod aliases;
mod blueprint;
mod filters;
mod nested;
mod settings;

use std::{
    collections::BTreeMap,
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::Deserialize;

use self::{
    aliases::{Image, InterfaceId},
    nested::{CpuOptions, Credits, MetadataOptions, Network, Placement, Tenancy, Volume},
};
use super::{
    KeyError, Table,
    values::{self, LaunchTemplate, Texts, filled, given},
};
use crate::kinds::instance::{Fleet, MAX_INSTANCES, Size};
use crate::model::{Edit, Entry, Filter, Power, Protection, Selector, Tags, Target};
pub use blueprint::user_data;

/// What should be true of the instances that `name`, `instance_ids` and `filters` select.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct InstanceTable {
    /// Selects by the Name tag, exactly. A new instance gets that tag.
    name: Option<String>,
    /// Selects by id.
    instance_ids: Option<Texts>,
    /// Selects by EC2 filters, which must all hold. A list gives alternatives; * and ? are wildcards.
    #[serde(default)]
    filters: BTreeMap<String, Texts>,
    /// The power state. `present`, the default, leaves it untouched.
    state: Option<State>,
    /// Launch or terminate until this many match.
    #[schemars(range(max = MAX_INSTANCES))]
    exact_count: Option<u32>,
    /// Launch this many on every run, and leave those that exist alone.
    #[schemars(range(max = MAX_INSTANCES))]
    count: Option<u32>,
    /// Whether to wait until the last change of power state is complete. The default is true.
    wait: Option<bool>,
    /// Seconds to wait for each step, in place of the config's time-outs.
    wait_timeout: Option<NonZeroU32>,
    /// Changing it on a running instance needs the risk `downtime` allowed.
    instance_type: Option<String>,
    /// Changes only while the instance is stopped, like the type.
    ebs_optimized: Option<bool>,
    termination_protection: Option<bool>,
    /// It blocks termination too.
    stop_protection: Option<bool>,
    /// {n} in a value is the instance's number: each keeps its own, and a new one takes the lowest free.
    tags: Option<Tags>,
    /// Remove the tags that `tags` does not name. The default is false.
    purge_tags: Option<bool>,
    /// Keys of tags to remove.
    remove_tags: Option<Texts>,
    /// The whole set of security groups, by name or id.
    security_groups: Option<Texts>,
    /// The one security group, by name or id.
    security_group: Option<String>,
    /// An instance profile's name or ARN; empty for none.
    iam_instance_profile: Option<String>,
    /// Another name for `iam_instance_profile`.
    instance_role: Option<String>,
    /// CloudWatch metrics every minute, at a charge.
    detailed_monitoring: Option<bool>,
    /// For burstable types.
    cpu_credit_specification: Option<Credits>,
    metadata_options: Option<MetadataOptions>,
    network: Option<Network>,
    /// Only at launch.
    image_id: Option<String>,
    /// Only at launch. The table's other keys override the template.
    launch_template: Option<LaunchTemplate>,
    /// Only at launch.
    key_name: Option<String>,
    /// Only at launch. Left out, a subnet of the default VPC is used.
    vpc_subnet_id: Option<String>,
    /// Only at launch.
    availability_zone: Option<String>,
    /// Only at launch.
    #[serde(default)]
    volumes: Vec<Volume>,
    /// Only at launch.
    cpu_options: Option<CpuOptions>,
    /// Only at launch.
    placement: Option<Placement>,
    /// Only at launch. Plain text, not base64.
    user_data: Option<String>,
    /// Only at launch. A file that is sent byte for byte as the user data.
    user_data_file: Option<PathBuf>,
    /// Another name for `tags`.
    resource_tags: Option<Tags>,
    /// Another name for `vpc_subnet_id`.
    subnet_id: Option<String>,
    /// Another name for `network.source_dest_check`.
    source_dest_check: Option<bool>,
    /// Another name for `placement.tenancy`.
    tenancy: Option<Tenancy>,
    /// Another name for `placement.group_name`.
    placement_group: Option<String>,
    /// Another form of `image_id`.
    image: Option<Image>,
    /// Another form of `network`: a list of that one table.
    #[schemars(length(max = 1))]
    network_interfaces: Option<Vec<Network>>,
    /// Another form of `network.interfaces`.
    network_interfaces_ids: Option<Vec<InterfaceId>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum State {
    Present,
    Running,
    Started,
    Stopped,
    Rebooted,
    Restarted,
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
            Self::Absent | Self::Terminated => Some(Power::Terminate),
        }
    }
}

fn both(one: &str, other: &str) -> KeyError {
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
            token: format!("refit-{:032x}", fastrand::u128(..)),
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
            (Some(_), Some(_)) => return Err(both("count", "exact_count")),
            (Some(count), _) => ("exact_count", count, Size::Exactly(count)),
            (_, Some(count)) => ("count", count, Size::More(count)),
        };
        if count > MAX_INSTANCES {
            let error = KeyError::new(format!("{count} is more than the limit of {MAX_INSTANCES}"));
            return Err(error.hint("split the instances over several requests").at(key));
        }
        if self.instance_ids.is_some() {
            return Err(
                both(key, "instance_ids").hint("a new instance has a new id, so select by name or filters")
            );
        }
        if self.state.and_then(State::power) == Some(Power::Terminate) && size != Size::Exactly(0) {
            return Err(both(key, "state = \"absent\""));
        }
        Ok(size)
    }

    fn selector(&self, size: Size) -> Result<Selector, KeyError> {
        let mut selector =
            Selector { names: Vec::from_iter(given(&self.name, "name")?), ..Selector::default() };
        if self.name.as_ref().is_some_and(|name| name.contains("{n}")) {
            let error = KeyError::new("it selects one exact name, so it cannot hold {n}");
            return Err(error.hint("select with filters, and put the numbered Name in tags").at("name"));
        }
        if let Some(ids) = self.instance_ids.clone() {
            selector.ids = ids.filled().map_err(|it| it.at("instance_ids"))?;
            if self.name.is_some() {
                return Err(
                    both("name", "instance_ids").hint("both select; to rename an instance, set Name in tags")
                );
            }
        }
        for (name, values) in &self.filters {
            let at = |error: KeyError| error.at(name).at("filters");
            filled(name.clone()).map_err(at)?;
            filters::check_name(name).map_err(at)?;
            match (name.strip_prefix("tag:"), values.0.as_slice()) {
                (Some(key), [value]) if !value.contains(['*', '?', '\\']) => {
                    selector.tags.push((key.to_owned(), value.clone()))
                }
                _ => selector
                    .any_of
                    .push(Filter { name: name.clone(), values: values.clone().filled().map_err(at)? }),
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
        values::check_tag_count(tags.remove.len()).map_err(|error| error.at("remove_tags"))?;
        if let Some(name) = self.name.as_ref().filter(|_| tags.purge || fleet.can_launch()) {
            tags.set.entry("Name".into()).or_insert_with(|| name.clone());
        }
        if let Some((key, _)) =
            fleet.selector.tags.iter().find(|(key, _)| {
                tags.purge && !tags.set.contains_key(key) && !crate::model::is_reserved_tag(key)
            })
        {
            let error = KeyError::new(format!("it would remove the tag {key}, by which the table selects"));
            return Err(error.hint(format!("add {key} to tags")).at("purge_tags"));
        }
        let protection = [
            (Protection::Termination, self.termination_protection),
            (Protection::Stop, self.stop_protection),
        ];
        Ok(Edit {
            instance_type: given(&self.instance_type, "instance_type")?,
            ebs_optimized: self.ebs_optimized,
            power: self.state.and_then(State::power),
            protection: protection.into_iter().filter_map(|(which, on)| Some((which, on?))).collect(),
            settings: self.settings()?,
            tags,
            ..Edit::default()
        })
    }
}
