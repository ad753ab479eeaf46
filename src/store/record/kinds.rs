//! The records that have a variant or a field for each kind of resource.

use super::{
    action::{Hook, InstanceAction, Protection},
    convert::{Record, is_default, records},
    plan::ResourceKey,
    request::{Filter, Fleet},
    stack::StackAction,
    value::Values,
};
use crate::{
    kinds::{Kind, batch},
    model,
};
use std::collections::BTreeSet;

records! {
    #[serde(expecting = "unknown action")]
    enum Action for model::Action {
        SetProtection(which: Protection, on: bool),
        SetTags(tags: model::Tags), RemoveTags(keys: BTreeSet<String>),
        Batch(action: BatchAction),
        Stack(action: Box<StackAction>),
        Hook(hook: Hook),
        #[serde(untagged)] Instance(action: InstanceAction),
    };

    enum BatchAction for batch::BatchAction { Create(values: Values), Update(values: Values), Delete };

    enum Target for model::Target {
        Matching(selector: Selector), Exactly(key: ResourceKey),
        Environment(name: String), Stack(name: String), Fleet(fleet: Box<Fleet>), Row(kind: Kind, key: RowKey),
        Like(source: Box<Target>, token: String),
    };

    enum RowKey for model::RowKey { Id(id: String), Name(name: String), Both { id: String, name: String } };

    #[derive(Default)] #[serde(default)]
    struct Selector for model::Selector {
        ids: Vec<String>, names: Vec<String>, tags: Vec<(String, String)>, filters: Vec<(String, String)>,
        any_of: Vec<Filter>, stacks: Vec<String>, environments: Vec<String>,
        #[serde(skip_serializing_if = "is_default")] conditions: Vec<String>,
        #[serde(skip_serializing_if = "is_default")] kind: Kind,
    };
}
