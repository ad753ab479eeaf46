//! Values that every kind of table spells the same way.

use std::{borrow::Cow, collections::BTreeMap, fmt, num::NonZeroU32, time::Duration};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer,
    de::{self, Error as _, value::SeqAccessDeserializer},
};

use super::key_error::{AtKey, KeyError};
use crate::kinds::instance::TemplateChoice;
use crate::model::{Code, TagEdit, Wait, spelling::which_of, validate_tag};

/// Far above what AWS allows on a resource, so that a few too many still get the preview's finding.
const MAX_TAG_KEYS: usize = 500;

/// A finding code that can be allowed.
pub(super) struct Risk(pub Code);

impl<'de> Deserialize<'de> for Risk {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Code::RISKS.into_iter().find(|risk| risk.name() == name).map(Self).ok_or_else(|| {
            let hint = which_of(&name, &Code::RISKS.map(Code::name));
            de::Error::custom(format!("\"{name}\" is not a risk; {hint}"))
        })
    }
}

impl JsonSchema for Risk {
    fn schema_name() -> Cow<'static, str> {
        "Risk".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "enum": Code::RISKS.map(Code::name) })
    }
}

/// One text, or a list of them.
#[derive(Clone, Default)]
pub(super) struct Texts(pub Vec<String>);

impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany;

        impl<'de> de::Visitor<'de> for OneOrMany {
            type Value = Vec<String>;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("text or a list of texts")
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(vec![text.to_owned()])
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(items))
            }
        }

        deserializer.deserialize_any(OneOrMany).map(Self)
    }
}

impl JsonSchema for Texts {
    fn schema_name() -> Cow<'static, str> {
        "Texts".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "array"], "items": { "type": "string" } })
    }
}

impl Texts {
    /// An empty list would select everything or nothing, and is usually a template's mistake.
    pub fn non_empty(self) -> Result<Vec<String>, KeyError> {
        if self.0.is_empty() {
            let hint = "give at least one value, or leave the key out";
            return Err(KeyError::new("the list is empty").hint(hint));
        }
        self.0.into_iter().map(non_empty).collect()
    }
}

/// A name or an id, which cannot be blank.
pub(super) fn non_empty(text: String) -> Result<String, KeyError> {
    if text.trim().is_empty() {
        return Err(KeyError::new("it is empty").hint("give a value, or leave the key out"));
    }
    Ok(text)
}

pub(super) fn check_tag_count(keys: usize) -> Result<(), KeyError> {
    if keys > MAX_TAG_KEYS {
        let error = KeyError::new(format!("it names {keys} tags, and the limit is {MAX_TAG_KEYS}"));
        return Err(error.hint("AWS allows 50 on a resource; purge_tags removes all that tags does not name"));
    }
    Ok(())
}

pub(super) type TagTable = BTreeMap<String, String>;

/// The keys `tags` and `purge_tags`.
pub(super) fn tag_edit(tags: Option<TagTable>, purge: Option<bool>) -> Result<TagEdit, KeyError> {
    if purge == Some(true) && tags.is_none() {
        let key_error = KeyError::new("it needs tags, to say which ones stay");
        return Err(key_error.hint("to remove them all, add tags = {}").at("purge_tags"));
    }
    let set = tags.unwrap_or_default();
    check_tag_count(set.len()).at("tags")?;
    for (key, value) in &set {
        validate_tag(key, value).at(key).at("tags")?;
    }
    Ok(TagEdit { set: set.into(), purge: purge.unwrap_or(false), ..TagEdit::default() })
}

/// The keys `wait` and `wait_timeout`.
pub(super) fn wait(wait: Option<bool>, seconds: Option<NonZeroU32>) -> Wait {
    let timeout = seconds.map(|seconds| Duration::from_secs(seconds.get().into()));
    Wait { skip: wait == Some(false), timeout }
}

/// A launch template, by its id or its name.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LaunchTemplate {
    pub id: Option<String>,
    pub name: Option<String>,
    /// A number, $Latest or $Default, which is the default.
    #[serde(default, deserialize_with = "version")]
    #[schemars(extend("type" = ["string", "integer"]))]
    pub version: Option<String>,
}

fn version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    if !matches!(text.as_str(), "$Latest" | "$Default") && text.parse::<NonZeroU32>().is_err() {
        return Err(D::Error::custom("it must be a version's number, \"$Latest\" or \"$Default\""));
    }
    Ok(Some(text))
}

impl LaunchTemplate {
    pub fn choice(&self) -> Result<TemplateChoice, KeyError> {
        if self.id.is_some() == self.name.is_some() {
            return Err(KeyError::new("it needs exactly one of id and name")
                .hint("write it as { name = \"…\", version = 2 }"));
        }
        Ok(TemplateChoice {
            id: optional_name(&self.id, "id")?,
            name: optional_name(&self.name, "name")?,
            version: self.version.clone().unwrap_or_else(|| "$Default".into()),
        })
    }
}

/// An optional name or id under `key`.
pub(super) fn optional_name(text: &Option<String>, key: &str) -> Result<Option<String>, KeyError> {
    if text.as_ref().is_some_and(|text| text.trim() != text && !text.trim().is_empty()) {
        return Err(KeyError::new("it begins or ends with a space").hint("remove the space").at(key));
    }
    text.clone().map(non_empty).transpose().at(key)
}
