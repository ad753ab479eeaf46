//! A change set, and what it would do to each resource.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::kinds::stack::{Deployment, SetName, Stack, StackField};
use crate::model::{AwsError, Field, FieldChange, MASK, Tags, Withheld, without_secrets};

/// The prefix of a scratch change set, which lives only as long as a preview.
pub const SCRATCH_PREFIX: &str = "refit-preview-";

/// In a listing it has no parameters, tags or changes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChangeSet {
    pub id: String,
    pub name: String,
    pub description: Option<String>,
    pub created: Option<Timestamp>,
    pub status: String,
    pub execution: String,
    pub reason: Option<String>,
    pub parameters: BTreeMap<String, String>,
    pub tags: Option<Tags>,
    pub capabilities: BTreeSet<String>,
    pub has_failure_rule: bool,
    /// It does not reach into nested stacks.
    pub skips_nested: bool,
    pub changes: Vec<ResourceChange>,
}

impl ChangeSet {
    pub(crate) fn name_and_id(&self) -> SetName {
        SetName { name: self.name.clone(), id: Some(self.id.clone()) }
    }

    pub(crate) fn is_from_refit(&self) -> bool {
        self.description.as_ref().is_some_and(|it| it.starts_with(Deployment::DESCRIBED_AS))
    }

    pub fn is_being_made(&self) -> bool {
        matches!(self.status.as_str(), "CREATE_PENDING" | "CREATE_IN_PROGRESS")
    }

    pub fn can_execute(&self) -> bool {
        self.status == "CREATE_COMPLETE" && self.execution == "AVAILABLE"
    }

    /// Goes by the reason, since a change set that changes only outputs or tags also lists no changes.
    pub fn is_empty(&self) -> bool {
        self.status == "FAILED" && self.reason.as_deref().is_some_and(Self::says_no_changes)
    }

    pub fn says_no_changes(reason: &str) -> bool {
        reason.contains("didn't contain changes") || reason.contains("No updates are to be performed")
    }

    pub fn has_failed(&self) -> bool {
        self.status == "FAILED" && !self.is_empty()
    }

    /// Whether CloudFormation's early validation found fault with a resource.
    pub fn failed_validation(&self) -> bool {
        let says = |words| self.reason.as_ref().is_some_and(|reason| reason.contains(words));
        self.has_failed() && (says("EarlyValidation") || says("hook(s)/validation") || says("DescribeEvents"))
    }

    /// Whether it has neither been executed nor deleted.
    pub fn is_waiting(&self) -> bool {
        !self.execution.starts_with("EXECUTE_") && self.status != "DELETE_COMPLETE"
    }

    /// How its parameters and tags differ from the stack's. Secrets cannot be compared.
    pub fn against(&self, stack: &Stack) -> Vec<FieldChange> {
        let mut parameters = self.parameters.clone();
        let secret = stack.no_echo().filter(|key| self.parameters.contains_key(*key));
        parameters.extend(secret.map(|key| (key.clone(), MASK.into())));
        let field = |key| Field::Stack(StackField::Parameter(key));
        let mut diff = FieldChange::of_maps(&stack.parameters, &parameters, field);
        diff.extend(
            self.tags
                .iter()
                .flat_map(|tags| FieldChange::of_maps(&stack.tags.to_map(), &tags.to_map(), Field::Tag)),
        );
        diff
    }

    /// Its changes, with whatever follows from the stack's secrets masked.
    pub fn changes_to(&self, stack: &Stack) -> Vec<ResourceChange> {
        let mut changes = self.changes.clone();
        ResourceChange::conceal(&mut changes, &stack.no_echo().cloned().collect(), &[]);
        changes
    }

    /// In a few words, such as "ready".
    pub fn state(&self) -> String {
        match () {
            () if self.can_execute() => "ready".into(),
            () if self.is_empty() => "empty".into(),
            () if self.is_being_made() => "being made".into(),
            () if self.status == "CREATE_COMPLETE" => self.execution.to_lowercase(),
            () => self.status.to_lowercase(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Replacement {
    #[default]
    No,
    Maybe,
    Yes,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ResourceChange {
    pub logical_id: String,
    pub resource_type: String,
    /// CloudFormation's word: Add, Modify, Remove, Import or Dynamic.
    pub action: String,
    pub replacement: Replacement,
    /// What becomes of the old resource, such as `ReplaceAndSnapshot`.
    pub policy: Option<String>,
    pub properties: Vec<PropertyChange>,
    pub nested: Vec<ResourceChange>,
    /// Why the changes inside this nested stack are not known.
    pub uninspected: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct PropertyChange {
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
    pub replacement: Replacement,
    /// The parameters and resources that it follows from.
    pub causes: BTreeSet<String>,
}

impl PropertyChange {
    /// The resource's own property that holds this path.
    pub fn root(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    fn contradicts(&self, other: &Self) -> bool {
        let has_values = |it: &Self| it.before.is_some() || it.after.is_some();
        self.name == other.name
            && has_values(self)
            && has_values(other)
            && (&self.before, &self.after) != (&other.before, &other.after)
    }
}

impl ResourceChange {
    /// The `policy` of a resource whose DeletionPolicy could not be worked out.
    pub const UNKNOWN_POLICY: &str = "Unknown";

    pub fn is_removal(&self) -> bool {
        self.action == "Remove"
    }

    pub fn destroys(&self) -> bool {
        self.is_removal() || self.replacement != Replacement::No
    }

    /// The resources that two change sets treat differently.
    pub fn differing<'a>(one: &'a [Self], other: &'a [Self]) -> BTreeSet<&'a str> {
        let unmatched = |these: &'a [Self], those: &'a [Self]| {
            these.iter().filter(move |it| !those.iter().any(|theirs| it.agrees_with(theirs)))
        };
        unmatched(one, other).chain(unmatched(other, one)).map(|it| it.logical_id.as_str()).collect()
    }

    /// AWS does not always give property values, so one that is missing on either side is no difference.
    fn agrees_with<'a>(&'a self, other: &'a Self) -> bool {
        let effect =
            |it: &'a Self| (&it.resource_type, &it.action, it.replacement, &it.policy, &it.uninspected);
        let roots = |it: &'a Self| it.properties.iter().map(PropertyChange::root).collect::<BTreeSet<_>>();
        self.logical_id == other.logical_id
            && effect(self) == effect(other)
            && roots(self) == roots(other)
            && !self.properties.iter().any(|it| other.properties.iter().any(|theirs| it.contradicts(theirs)))
            && Self::differing(&self.nested, &other.nested).is_empty()
    }

    /// Every change, those in nested stacks too, each with a path such as `Network/Subnet`.
    pub fn flattened(changes: &[Self]) -> Vec<(String, &Self)> {
        let mut all = Vec::new();
        for change in changes {
            all.push((change.logical_id.clone(), change));
            let nested = Self::flattened(&change.nested).into_iter();
            all.extend(nested.map(|(path, inner)| (format!("{}/{path}", change.logical_id), inner)));
        }
        all
    }

    /// Masks user data, what follows from a secret parameter, and a supplied secret wherever it is.
    pub fn conceal(changes: &mut [Self], parameters: &BTreeSet<String>, secrets: &[&Withheld]) {
        let scrubbed = |text: &String| without_secrets(text, secrets.iter().copied());
        for change in changes {
            for property in &mut change.properties {
                // Where the new value holds a secret, the old value holds the old one.
                let secret = property.name.contains("UserData")
                    || !property.causes.is_disjoint(parameters)
                    || property.after.iter().chain(&property.before).any(|text| scrubbed(text) != *text);
                if secret {
                    property.before.iter_mut().chain(&mut property.after).for_each(|it| MASK.clone_into(it));
                }
            }
            change.uninspected = change.uninspected.as_ref().map(scrubbed);
            Self::conceal(&mut change.nested, parameters, secrets);
        }
    }
}

/// What a scratch change set showed.
#[derive(Clone, Debug, PartialEq)]
pub struct Forecast {
    pub set: Result<ChangeSet, AwsError>,
    /// The text of a template that was given by its URL.
    pub template: Option<Arc<str>>,
    /// The change set's name and the error, if it could not be deleted.
    pub left_behind: Option<(String, AwsError)>,
}
