//! The `[[instance]]` table.

use std::{collections::BTreeMap, num::NonZeroU32};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Flaw, Place, Table,
    values::{self, Texts, filled},
};
use crate::model::{Edit, Entry, Filter, Power, Protection, Selector, Tags, Target};

/// What should be true of the instances that `name`, `instance_ids` and `filters` select.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct InstanceTable {
    /// Selects by the Name tag, exactly.
    name: Option<String>,
    /// Selects by id.
    instance_ids: Option<Texts>,
    /// Selects by EC2 filters, which must all hold. A list gives alternatives; * and ? are wildcards.
    #[serde(default)]
    filters: BTreeMap<String, Texts>,
    /// The power state. `present` leaves it untouched.
    state: Option<State>,
    /// Whether to wait until the last change of power state is complete. The default is true.
    wait: Option<bool>,
    /// Seconds to wait for each change of power state, in place of the config's time-outs.
    wait_timeout: Option<NonZeroU32>,
    /// Changing it on a running instance needs the risk `downtime` allowed.
    instance_type: Option<String>,
    /// Changes only while the instance is stopped, like the type.
    ebs_optimized: Option<bool>,
    termination_protection: Option<bool>,
    stop_protection: Option<bool>,
    tags: Option<Tags>,
    /// Remove the tags that `tags` does not name. The default is false.
    purge_tags: Option<bool>,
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

impl Table for InstanceTable {
    fn entry(self, _: &Place<'_>) -> Result<Entry, Flaw> {
        let selector = self.selector()?;
        let protection = [
            (Protection::Termination, self.termination_protection),
            (Protection::Stop, self.stop_protection),
        ];
        let edit = Edit {
            instance_type: self.instance_type.map(filled).transpose().map_err(|it| it.at("instance_type"))?,
            ebs_optimized: self.ebs_optimized,
            power: self.state.and_then(State::power),
            protection: protection.into_iter().filter_map(|(which, on)| Some((which, on?))).collect(),
            tags: values::tag_edit(self.tags, self.purge_tags)?,
            ..Edit::default()
        };
        let wait = values::wait(self.wait, self.wait_timeout);
        Ok(Entry { wait, ..Entry::new(Target::Matching(selector), edit) })
    }
}

impl InstanceTable {
    fn selector(&self) -> Result<Selector, Flaw> {
        let mut selector = Selector::default();
        selector.names.extend(self.name.clone().map(filled).transpose().map_err(|it| it.at("name"))?);
        if let Some(ids) = self.instance_ids.clone() {
            selector.ids = ids.filled().map_err(|it| it.at("instance_ids"))?;
            if self.name.is_some() {
                let flaw = Flaw::new("name and instance_ids both select, so only one can be given");
                return Err(flaw.hint("to rename an instance, set Name in tags").at("name"));
            }
        }
        for (name, Texts(values)) in &self.filters {
            let at = |flaw: Flaw| flaw.at(name).at("filters");
            filled(name.clone()).map_err(at)?;
            match (name.strip_prefix("tag:"), values.as_slice()) {
                (Some(key), [value]) if !value.contains(['*', '?', '\\']) => {
                    selector.tags.push((key.to_owned(), value.clone()))
                }
                _ => {
                    let values = Texts(values.clone()).filled().map_err(at)?;
                    selector.any_of.push(Filter { name: name.clone(), values })
                }
            }
        }
        if selector.is_empty() {
            let flaw = Flaw::new("it selects nothing, and refit never assumes everything");
            return Err(flaw.hint("add name, instance_ids or filters"));
        }
        Ok(selector)
    }
}
