//! Records of a plan and its changes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    action::Step,
    convert::{Record, is_default, records},
    kinds::Selector,
    request::{Edit, Request, Rollout, Wait},
    stack::StackPlan,
    value::{FieldChange, Remedy, Values},
};
use crate::kinds::{Kind, instance};
use crate::model::{Code, Grade};
use crate::{model, store};

pub type Consent = BTreeSet<Code>;

records! {
    /// `SavedPlan::looks_like_plan` knows the file by its first keys.
    struct SavedPlan for store::SavedPlan {
        format: u32, saved: jiff::Timestamp, endpoint: String, allow: Consent, request: Request,
        matched: Vec<ResourceKey>, plan: Plan,
    } then store::SavedPlan::restore_matched;

    struct Plan for model::Plan {
        scope: Scope, purpose: Purpose, rollout: Rollout, changes: Vec<Change>,
        #[serde(default, skip_serializing_if = "is_default")] remarks: Vec<Change>,
        #[serde(default, skip_serializing_if = "is_default")] headcounts: Vec<Headcount>,
    } unstored { matched, warnings, origin, in_team };

    enum Purpose for model::Purpose { Change, Undo { run: String }, Resume { run: String, accepted: Consent } };

    /// Every stored change becomes a live one here, from the journal and from a saved plan alike.
    struct Change for model::Change {
        key: ResourceKey, name: Option<String>, edit: Edit,
        fields: Vec<FieldChange>, before: Values, after: Values, steps: Vec<Step>, findings: Vec<Finding>,
        #[serde(default, skip_serializing_if = "is_default")] destroys: BTreeSet<String>,
        type_note: Option<String>, cost: Option<Cost>,
        #[serde(default, skip_serializing_if = "is_default")] volume_costs: BTreeMap<String, Cost>,
        #[serde(default, skip_serializing_if = "is_default")] stack: Option<Box<StackPlan>>,
        public_ip: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")] metal_type: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")] last_started: Option<jiff::Timestamp>,
        resumed: Option<Direction>,
        #[serde(default)] wait: Wait,
    } implied { group: RolloutGroup = usual_group };

    enum RolloutGroup for model::RolloutGroup { Parallel, Rolling };

    /// The journal compares keys as text, so even the order of these fields is part of the format.
    struct ResourceKey for model::ResourceKey { kind: Kind, id: Arc<str>, #[serde(flatten)] scope: Scope };
    struct Scope for model::Scope { account: Arc<str>, region: Arc<str> };

    struct Finding for model::Finding { grade: Grade, code: Code, message: String, remedy: Option<Remedy> };
    struct Cost for model::Cost { before: Option<f64>, after: Option<f64>, billed: bool };
    enum Direction for model::Direction { Forward, Back };

    struct Headcount for instance::Headcount {
        origin: Option<String>, scope: Scope, selector: Selector, wanted: u32, members: Vec<Member>,
    };

    struct Member for instance::Member { id: String, name: Option<String>, state: Option<String> };
}

/// The group of a change that is stored without one.
fn usual_group(change: &model::Change) -> model::RolloutGroup {
    let needs_outage = change.steps.iter().any(|step| step.action.needs_outage());
    if needs_outage { model::RolloutGroup::Rolling } else { model::RolloutGroup::Parallel }
}
