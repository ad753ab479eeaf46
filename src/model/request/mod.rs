//! What the operator asks for: edits, and the resources that each is for.

mod draft;
mod edit;
mod hooks;
mod min_healthy;
mod pace;
mod setting;
mod tag_map;
mod tags;
mod withheld;

use strum::IntoEnumIterator;

use super::{Error, Filter, Purpose, ResourceKey};
use crate::kinds::{
    Kind,
    instance::{Fleet, Size},
};
pub use draft::*;
pub use edit::*;
pub use hooks::*;
pub use min_healthy::*;
pub use pace::*;
pub use setting::*;
pub use tag_map::*;
pub use tags::*;
pub use withheld::*;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub entries: Vec<Entry>,
    pub rollout: Rollout,
    pub purpose: Purpose,
    /// Where it may run; anywhere if `None`.
    pub account: Option<String>,
    pub region: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub target: Target,
    pub edit: Edit,
    pub wait: Wait,
    /// The file and line that it came from.
    pub origin: Option<String>,
    /// Where it applies, for a row of a spreadsheet whose rows are in several places.
    pub account: Option<String>,
    pub region: Option<String>,
}

impl Entry {
    pub fn new(target: Target, edit: Edit) -> Self {
        Self { target, edit, wait: Wait::default(), origin: None, account: None, region: None }
    }

    /// Whether it does more than edit what it finds, and so would act in a place that has none of it.
    pub fn counts_or_creates(&self) -> bool {
        match &self.target {
            Target::Fleet(fleet) => fleet.size != Size::Any || fleet.can_launch(),
            Target::Like(..) => true,
            Target::Environment(_) => !self.edit.removes(),
            Target::Stack(_) => self.edit.stack.template.is_some(),
            Target::Matching(_) | Target::Exactly(_) | Target::Row(..) => false,
        }
    }

    /// Says which entry of a file the error is about.
    pub fn locate(&self, error: Error) -> Error {
        match &self.origin {
            Some(origin) => Error { message: format!("{origin}: {}", error.message), ..error },
            None => error,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Matching(Selector),
    Exactly(ResourceKey),
    /// The compute environment of this name, which is created if there is none.
    Environment(String),
    /// The stack of this name, which need not exist.
    Stack(String),
    /// Instances that may have to be launched first.
    Fleet(Box<Fleet>),
    /// One more instance like the one that this selects, with the start of its client token.
    Like(Box<Target>, String),
    /// What a row of a spreadsheet names. It is never created.
    Row(Kind, RowKey),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RowKey {
    Id(String),
    Name(String),
    /// The id selects, and the name must agree.
    Both {
        id: String,
        name: String,
    },
}

impl Target {
    pub fn like(source: Self) -> Self {
        Self::Like(Box::new(source), Fleet::new_token())
    }

    /// The one resource that it starts from, if it gives its key.
    pub fn key(&self) -> Option<&ResourceKey> {
        match self {
            Self::Exactly(key) => Some(key),
            Self::Like(source, _) => source.key(),
            _ => None,
        }
    }

    /// The one name that it gives, of a resource that need not exist yet.
    pub fn named(&self) -> Option<(Kind, &str)> {
        match self {
            Self::Stack(name) => Some((Kind::Stack, name)),
            Self::Environment(name) => Some((Kind::Environment, name)),
            Self::Matching(_) | Self::Exactly(_) | Self::Fleet(_) | Self::Like(..) | Self::Row(..) => None,
        }
    }
}

/// Ids, names, stacks and environments are alternatives. Tags and filters must all hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selector {
    pub ids: Vec<String>,
    pub names: Vec<String>,
    pub tags: Vec<(String, String)>,
    pub filters: Vec<(String, String)>,
    /// More filters, each with values that are alternatives.
    pub any_of: Vec<Filter>,
    pub stacks: Vec<String>,
    pub environments: Vec<String>,
    /// Filters in the console's language, which narrow all that the rest selects.
    pub conditions: Vec<String>,
    /// What the conditions choose from, if nothing else selects.
    pub kind: Kind,
}

impl Selector {
    pub fn selects_instances(&self) -> bool {
        !(self.ids.is_empty()
            && self.names.is_empty()
            && self.tags.is_empty()
            && self.filters.is_empty()
            && self.any_of.is_empty())
    }

    pub fn is_empty(&self) -> bool {
        self.kinds().is_empty()
    }

    /// The kinds that it can select.
    pub fn kinds(&self) -> Vec<Kind> {
        self.given_kinds().chain(self.searched_kind()).collect()
    }

    /// The kind of which every resource is tried, if there are only conditions.
    pub fn searched_kind(&self) -> Option<Kind> {
        (!self.conditions.is_empty() && self.given_kinds().next().is_none()).then_some(self.kind)
    }

    fn given_kinds(&self) -> impl Iterator<Item = Kind> {
        let named = self.named().filter(|(_, names)| !names.is_empty()).map(|(kind, _)| kind);
        self.selects_instances().then_some(Kind::Instance).into_iter().chain(named)
    }

    /// The names or ids that it gives for each kind but instances.
    pub fn named(&self) -> impl Iterator<Item = (Kind, &Vec<String>)> {
        Kind::iter().filter_map(|kind| match kind {
            Kind::Instance => None,
            Kind::Stack => Some((kind, &self.stacks)),
            Kind::Environment => Some((kind, &self.environments)),
        })
    }
}
