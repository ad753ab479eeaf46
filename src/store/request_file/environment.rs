//! The `[[compute_environment]]` table.

use std::{num::NonZeroU32, path::Path};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    AtKey, KeyError, Table,
    values::{self, LaunchTemplate, Texts, non_empty},
};
use crate::kinds::{batch::BatchSetting, instance::TemplateChoice};
use crate::model::{Edit, Entry, Field, Target, Value, spelling::which_of};

const MAX_NAME_LENGTH: usize = 128;
const MAX_LIST_LENGTH: usize = 1000;

/// What should be true of one Batch compute environment, which is created if it does not exist.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EnvironmentTable {
    /// Up to 128 letters, digits, - and _.
    compute_environment_name: String,
    /// `absent` disables and deletes it, which needs the risk `terminate` allowed.
    state: Option<State>,
    /// ENABLED or DISABLED.
    compute_environment_state: Option<String>,
    /// MANAGED or UNMANAGED. Fixed at creation.
    #[serde(rename = "type")]
    management: Option<String>,
    /// EC2, SPOT, FARGATE or FARGATE_SPOT.
    compute_resource_type: Option<String>,
    minv_cpus: Option<u32>,
    maxv_cpus: Option<u32>,
    /// Not sent if Batch has already scaled above it.
    desiredv_cpus: Option<u32>,
    /// Sizes, families, optimal, default_x86_64 or default_arm64, of one architecture.
    instance_types: Option<Texts>,
    /// BEST_FIT_PROGRESSIVE for a new environment, unless another is named.
    allocation_strategy: Option<String>,
    subnets: Option<Texts>,
    security_group_ids: Option<Texts>,
    /// The name or ARN of an instance profile.
    instance_role: Option<String>,
    /// A name or an ARN. Left out, a new environment gets Batch's service-linked role.
    service_role: Option<String>,
    /// The empty text goes back to Batch's own image.
    image_id: Option<String>,
    /// The empty text removes it.
    ec2_key_pair: Option<String>,
    /// The empty table removes it.
    launch_template: Option<LaunchTemplate>,
    /// The most to pay for Spot, as a percentage of the on-demand price.
    bid_percentage: Option<u32>,
    /// A name or an ARN. Fixed at creation.
    spot_iam_fleet_role: Option<String>,
    /// The tags of the environment itself, not of its instances.
    tags: Option<values::TagTable>,
    /// Remove the tags that `tags` does not name. The default is false.
    purge_tags: Option<bool>,
    /// Seconds to wait for a settled status, in place of the config's time-out.
    wait_timeout: Option<NonZeroU32>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "EnvironmentState")]
enum State {
    Present,
    Absent,
}

/// The setting is stored as text, so an id must look like an id, and a name must not.
fn template_text(template: LaunchTemplate) -> Result<String, KeyError> {
    if let LaunchTemplate { id: None, name: None, version: None } = template {
        return Ok(String::new());
    }
    let choice = template.choice()?;
    let text = format!("{}:{}", choice.label(), choice.version);
    let (key, message, hint) = match choice.id {
        _ if TemplateChoice::parse(&text) == choice => return Ok(text),
        Some(_) => ("id", "it is not an id", "an id looks like lt-0123456789abcdef0; give a name as name"),
        None => ("name", "it is not a name", "give an id as id, and a version as version"),
    };
    Err(KeyError::new(message).hint(hint).at(key))
}

impl Table for EnvironmentTable {
    fn entry(self, _: &Path) -> Result<Entry, KeyError> {
        use BatchSetting as Key;
        let name = checked_name(self.compute_environment_name).at("compute_environment_name")?;
        let word = |setting, text: Option<String>| (setting, text.map(|text| choice(setting, &text)));
        let number = |setting, number: Option<u32>| (setting, number.map(|number| Ok(number.to_string())));
        let list = |setting, texts: Option<Texts>| (setting, texts.map(joined));
        let role = |setting, text: Option<String>| (setting, text.map(non_empty));
        let given = [
            word(Key::State, self.compute_environment_state),
            word(Key::Management, self.management),
            word(Key::ResourceType, self.compute_resource_type),
            word(Key::Strategy, self.allocation_strategy),
            number(Key::Min, self.minv_cpus),
            number(Key::Desired, self.desiredv_cpus),
            number(Key::Max, self.maxv_cpus),
            number(Key::Bid, self.bid_percentage),
            list(Key::InstanceTypes, self.instance_types),
            list(Key::Subnets, self.subnets),
            list(Key::SecurityGroups, self.security_group_ids),
            role(Key::InstanceRole, self.instance_role),
            role(Key::ServiceRole, self.service_role),
            role(Key::SpotFleetRole, self.spot_iam_fleet_role),
            (Key::Image, self.image_id.map(Ok)),
            (Key::KeyPair, self.ec2_key_pair.map(Ok)),
            (Key::LaunchTemplate, self.launch_template.map(template_text)),
        ];
        let mut edit = Edit { tags: values::tag_edit(self.tags, self.purge_tags)?, ..Edit::default() };
        for (setting, text) in given.into_iter().filter_map(|(setting, text)| Some((setting, text?))) {
            edit.set(&Field::Batch(setting), &Value::Text(text.at(setting.name())?));
        }
        // The other keys are ignored, so that changing only `state` turns a creation into a removal.
        if self.state == Some(State::Absent) {
            edit = edit.into_removal();
        }
        let wait = values::wait(None, self.wait_timeout);
        Ok(Entry { wait, ..Entry::new(Target::Environment(name), edit) })
    }
}

fn checked_name(name: String) -> Result<String, KeyError> {
    let name = non_empty(name)?;
    let error = match name.chars().find(|it| !it.is_ascii_alphanumeric() && !"-_".contains(*it)) {
        Some(letter) => format!("a name cannot hold {letter:?}"),
        None if name.len() > MAX_NAME_LENGTH => format!("it has {} characters", name.len()),
        None => return Ok(name),
    };
    Err(KeyError::new(error).hint(format!("Batch takes up to {MAX_NAME_LENGTH} letters, digits, - and _")))
}

fn choice(setting: BatchSetting, text: &str) -> Result<String, KeyError> {
    let word = text.trim().to_ascii_uppercase();
    if setting.choices().contains(&word.as_str()) {
        return Ok(word);
    }
    Err(KeyError::new(format!("\"{text}\" is not one of its values"))
        .hint(which_of(&word, setting.choices())))
}

fn joined(Texts(items): Texts) -> Result<String, KeyError> {
    if items.len() > MAX_LIST_LENGTH {
        return Err(KeyError::new(format!("it has {} items", items.len()))
            .hint(format!("give at most {MAX_LIST_LENGTH}")));
    }
    Ok(items.into_iter().map(non_empty).collect::<Result<Vec<_>, _>>()?.join(", "))
}
