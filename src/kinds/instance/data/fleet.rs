//! A set of instances that a request describes and counts. It is unrelated to EC2 Fleet.

use crate::kinds::instance::Blueprint;
use crate::model::{Scope, Selector};

/// The most instances that one request may count or launch.
pub const MAX_INSTANCES: u32 = 1000;

/// The instances that a selector finds, and how to make those that are missing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fleet {
    pub selector: Selector,
    pub size: Size,
    pub blueprint: Blueprint,
    /// Random, and the start of each launch's client token.
    pub token: String,
}

impl Fleet {
    pub fn new_token() -> String {
        format!("refit-{:032x}", fastrand::u128(..))
    }

    pub fn can_launch(&self) -> bool {
        self.selector.ids.is_empty()
            && (self.blueprint.image_id.is_some() || self.blueprint.launch_template.is_some())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Size {
    /// As many as there are, but at least one.
    #[default]
    Any,
    Exactly(u32),
    /// This many new ones, whatever there is.
    More(u32),
}

/// The instances that an entry counted. Its launches and terminations depend on this count.
#[derive(Clone, Debug, PartialEq)]
pub struct Headcount {
    pub origin: Option<String>,
    pub scope: Scope,
    pub selector: Selector,
    pub wanted: u32,
    /// Oldest first.
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// Or the client token, for a launch that got no reply.
    pub id: String,
    pub name: Option<String>,
    /// `None` for a launch that reads do not show yet.
    pub state: Option<String>,
}

impl Member {
    /// The id of an instance that was launched and that reads do not show yet.
    pub fn unseen_id(&self) -> Option<&str> {
        Some(self.id.as_str()).filter(|id| self.state.is_none() && id.starts_with("i-"))
    }

    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.id)
    }
}
