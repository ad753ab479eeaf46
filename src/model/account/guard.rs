//! The limits that the config puts on an account or a profile.

use std::{fmt, num::NonZeroUsize};

use serde::{Deserialize, Serialize};

use crate::model::{Code, Consent, Identity, Plan, Tags};

/// One `[[guard]]` table, or all those that apply to a sign-in taken together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Guard {
    pub accounts: Vec<AccountId>,
    pub profiles: Vec<String>,
    pub label: Option<Words>,
    #[serde(alias = "color")]
    pub colour: Option<Colour>,
    pub read_only: bool,
    /// What must be typed before a plan is applied.
    pub confirm: Option<Words>,
    #[serde(deserialize_with = "cap")]
    pub max_resources: Option<NonZeroUsize>,
    pub off_limits: Vec<TagPattern>,
}

impl Guard {
    /// Every limit of every table that applies holds. Of labels, colours and words, the last wins.
    pub fn on(identity: &Identity, tables: &[Self]) -> Self {
        let merge = |all: Self, table: &Self| Self {
            label: table.label.clone().or(all.label),
            colour: table.colour.or(all.colour),
            read_only: table.read_only || all.read_only,
            confirm: table.confirm.clone().or(all.confirm),
            max_resources: table.max_resources.into_iter().chain(all.max_resources).min(),
            off_limits: [all.off_limits, table.off_limits.clone()].concat(),
            ..all
        };
        tables.iter().filter(|table| table.applies_to(identity)).fold(Self::default(), merge)
    }

    fn applies_to(&self, identity: &Identity) -> bool {
        (self.accounts.is_empty() && self.profiles.is_empty())
            || self.accounts.iter().any(|account| *account.0 == *identity.scope.account)
            || self.profiles.contains(&identity.profile)
            || identity.shadowed_profile.as_ref().is_some_and(|name| self.profiles.contains(name))
    }

    /// The first pattern that puts a resource with these tags off limits.
    pub fn excluding(&self, tags: &Tags) -> Option<&TagPattern> {
        self.off_limits.iter().find(|TagPattern { key, value }| {
            tags.get(key).is_some_and(|found| value.as_ref().is_none_or(|value| value == found))
        })
    }

    /// Whether it is read-only, and the plan does more than start what refit stopped.
    pub fn forbids(&self, plan: &Plan, consent: &Consent) -> bool {
        self.read_only && !only_restarts(plan, consent)
    }

    /// The word that this plan needs. A resume needs none if it was already given, on this machine.
    pub fn word_for(&self, plan: &Plan, consent: &Consent) -> Option<&str> {
        let was_given = plan.resumed().is_some_and(|run| !run.is_imported);
        self.confirm.as_deref().filter(|_| !was_given && !only_restarts(plan, consent))
    }

    /// All that a person must type: the word, then whatever the plan itself asks for.
    pub fn phrase(&self, plan: &Plan, consent: &Consent) -> Option<String> {
        let word = self.word_for(plan, consent).map(str::to_owned);
        word.into_iter()
            .chain(plan.confirmation_phrase(consent))
            .reduce(|word, name| format!("{word} {name}"))
    }
}

fn cap<'de, D: serde::Deserializer<'de>>(written: D) -> Result<Option<NonZeroUsize>, D::Error> {
    Option::deserialize(written).map_err(|_| {
        serde::de::Error::custom("expected a whole number, at least 1; to allow no change, use read_only")
    })
}

fn only_restarts(plan: &Plan, consent: &Consent) -> bool {
    let mut ready = plan.ready(consent).filter(|change| !change.steps.is_empty()).peekable();
    ready.peek().is_some() && ready.all(|change| change.findings.iter().any(|it| it.code == Code::Restart))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Colour {
    Red,
    Orange,
    Yellow,
    Green,
    Blue,
    Purple,
}

/// Twelve digits. A mistyped id would silently guard nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "WrittenId")]
pub struct AccountId(String);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an account id of 12 digits")]
enum WrittenId {
    Text(String),
    Number(u64),
}

impl TryFrom<WrittenId> for AccountId {
    type Error = String;

    fn try_from(written: WrittenId) -> Result<Self, String> {
        // AWS's web console shows it as 1111-2222-3333.
        let digits = match written {
            WrittenId::Text(text) => text.replace(['-', ' '], ""),
            WrittenId::Number(number) => number.to_string(),
        };
        if digits.len() == 12 && digits.bytes().all(|digit| digit.is_ascii_digit()) {
            return Ok(Self(digits));
        }
        Err(format!("\"{digits}\" is not an account id, which has 12 digits, leading zeros included"))
    }
}

/// Short enough for the header, and possible to type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Words(String);

impl TryFrom<String> for Words {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if (1..=24).contains(&text.chars().count()) && !text.contains(char::is_control) {
            return Ok(Self(text));
        }
        Err("expected 1 to 24 printable characters")
    }
}

impl std::ops::Deref for Words {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// `KEY` for any value, or `KEY=VALUE`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TagPattern {
    key: String,
    value: Option<String>,
}

impl TryFrom<String> for TagPattern {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (key, value) = text.split_once('=').map_or((&*text, None), |(key, value)| (key, Some(value)));
        match key.trim() {
            "" => Err("expected a tag, as \"KEY\" or \"KEY=VALUE\""),
            // Either would match nothing, and leave the resource unguarded.
            _ if text.contains('*') => {
                Err("tags match exactly, with no wildcards; \"KEY\" alone matches any value")
            }
            key if key.starts_with("tag:") => {
                Err("write the tag without \"tag:\", as \"KEY\" or \"KEY=VALUE\"")
            }
            key => Ok(Self { key: key.to_owned(), value: value.map(|value| value.trim().to_owned()) }),
        }
    }
}

impl From<TagPattern> for String {
    fn from(pattern: TagPattern) -> Self {
        pattern.to_string()
    }
}

impl fmt::Display for TagPattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(out, "{}={value}", self.key),
            None => out.write_str(&self.key),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strictest_limit_of_the_tables_that_apply_holds() {
        let tables = ["max_resources = 2", "max_resources = 9", "profiles = ['prod']\nread_only = true"];
        let tables = tables.map(|table| toml::from_str(table).unwrap());
        let guard =
            |profile: &str| Guard::on(&Identity { profile: profile.into(), ..Identity::default() }, &tables);
        assert_eq!(guard("prod").max_resources, NonZeroUsize::new(2));
        assert_eq!([guard("prod").read_only, guard("test").read_only], [true, false]);
    }
}
