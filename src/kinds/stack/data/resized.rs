//! The instances that a stack's update gives a new type.

use crate::kinds::Kind;
use crate::model::{Change, Cost, ResourceKey};

/// What CloudFormation does to an instance whose type it changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Effect {
    /// It stops the instance, changes its type and starts it.
    Restarted,
    Replaced,
    /// A member of a group keeps its type. Only the members that are launched later get the new one.
    Kept,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ResizedInstance {
    pub id: String,
    pub name: Option<String>,
    pub before: String,
    pub after: String,
    pub running: bool,
    pub effect: Effect,
    /// Its Auto Scaling group.
    pub group: Option<String>,
    /// What the new type means, such as "memory 2 → 8 GiB".
    pub type_note: Option<String>,
    pub cost: Option<Cost>,
}

impl ResizedInstance {
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.id)
    }
}

impl Change {
    /// The instances whose type a stack's change is about.
    pub fn resized(&self) -> &[ResizedInstance] {
        self.stack.as_ref().map_or(&[], |plan| &plan.instances)
    }

    /// Those of them that the update stops or replaces.
    pub fn taken_down(&self) -> impl Iterator<Item = (ResourceKey, &ResizedInstance)> {
        let touched = self.resized().iter().filter(|it| it.effect != Effect::Kept);
        touched.map(|it| (self.key.scope.key(Kind::Instance, &it.id), it))
    }

    /// The resources whose edits it carries out: its own, and the instances that asked a stack for a type.
    pub fn serves(&self) -> impl Iterator<Item = ResourceKey> {
        let asking = self.edit.stack.resizes.values().flatten();
        std::iter::once(self.key.clone()).chain(asking.map(|id| self.key.scope.key(Kind::Instance, id)))
    }

    /// Its own, or those of the instances that it resizes.
    pub fn costs(&self) -> impl Iterator<Item = Cost> {
        self.cost
            .into_iter()
            .chain(self.volume_costs.values().copied())
            .chain(self.resized().iter().filter_map(|it| it.cost))
    }
}
