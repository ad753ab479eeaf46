//! Records of what is asked of a stack, and of its change sets.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use super::{
    convert::{Record, is_default, records},
    plan::Cost,
};
use crate::kinds::stack::{self, Replacement};
use crate::model;

records! {
    #[derive(Default)] #[serde(default)]
    struct StackEdit for stack::StackEdit {
        template: Option<Template>, parameters: BTreeMap<String, Parameter>, capabilities: BTreeSet<String>,
        role: Option<String>, topics: Option<BTreeSet<String>>, policy: Option<String>,
        on_create_failure: Option<String>, for_review: bool, change_set_name: Option<String>,
        waiting: Option<Waiting>, created_by: Option<jiff::Timestamp>,
        #[serde(skip_serializing_if = "is_default")] resizes: BTreeMap<String, BTreeSet<String>>,
    };

    enum Template for stack::Template { Body { text: Withheld, digest: Option<String> }, Url(url: String) };
    enum Parameter for stack::Parameter { Withheld(secret: Withheld), Plain(text: String), Previous };
    enum Waiting for stack::Waiting { Execute(set: String), Discard(set: String) };

    enum StackAction for stack::StackAction {
        Propose { name: String, deployment: Box<Deployment>, expected: Option<Vec<ResourceChange>>, for_review: bool },
        Execute(execution: Execution), Follow(execution: Execution),
        Discard(set: SetName), Withdraw(set: SetName),
        SetPolicy(policy: String), Delete,
    };

    struct SetName for stack::SetName { name: String, id: Option<String> };
    struct Execution for stack::Execution { set: SetName, from: String, has_failure_rule: bool, secrets: Vec<Withheld> };

    #[derive(Default)] #[serde(default)]
    struct Deployment for stack::Deployment {
        creates: bool, template: Option<Template>, parameters: BTreeMap<String, Parameter>,
        secret: BTreeSet<String>, tags: model::Tags, capabilities: BTreeSet<String>,
        role: Option<String>, topics: Option<BTreeSet<String>>, on_failure: Option<String>,
        skips_nested: bool, allowed: BTreeSet<String>,
    };

    #[derive(Default)] #[serde(default)]
    struct StackPlan for stack::StackPlan {
        revision: Option<String>, resources: Vec<ResourceChange>, note: Option<String>, may_need: BTreeSet<String>,
        #[serde(skip_serializing_if = "is_default")] instances: Vec<ResizedInstance>,
    } unstored { texts };

    struct ResizedInstance for stack::ResizedInstance {
        id: String, name: Option<String>, before: String, after: String, running: bool, effect: Effect,
        group: Option<String>, type_note: Option<String>, cost: Option<Cost>,
    };

    enum Effect for stack::Effect { Restarted, Replaced, Kept };

    #[derive(Default)] #[serde(default)]
    struct ResourceChange for stack::ResourceChange {
        logical_id: String, resource_type: String, action: String, replacement: Replacement, policy: Option<String>,
        properties: Vec<PropertyChange>, nested: Vec<ResourceChange>, uninspected: Option<String>,
    };

    #[derive(Default)] #[serde(default)]
    struct PropertyChange for stack::PropertyChange {
        name: String, before: Option<String>, after: Option<String>, replacement: Replacement, causes: BTreeSet<String>,
    };

    struct Withheld for model::Withheld { origin: Origin } unstored { text };

    enum Origin for model::Origin {
        Typed, Variable(name: String), TemplateFile(path: PathBuf), Deployed,
        ParametersFile { path: PathBuf, key: String },
        RequestFile { path: PathBuf, stack: String, key: String },
    };
}
