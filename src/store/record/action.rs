//! Records of steps, their actions and the values that they set.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    convert::{Record, records},
    launch::{Launch, SecurityGroup},
    stack::StackAction,
};
use crate::kinds::{
    batch,
    instance::{self, Attribute},
};
use crate::model;
use crate::model::Field;

pub type Values = BTreeMap<Field, Value>;

records! {
    #[serde(untagged)]
    enum Value for model::Value { Absent, Flag(on: bool), Text(text: String) };

    struct FieldChange for model::FieldChange { field: Field, before: Value, after: Value };

    #[derive(Eq, PartialOrd, Ord)]
    enum Protection for model::Protection { Termination, Stop };

    struct Step for model::Step {
        action: Action, compensation: Option<Action>, keep_on_failure: bool, done: bool,
    } unstored { role } then infer_role;

    enum Action for model::Action {
        SetProtection(which: Protection, on: bool),
        SetTags(tags: BTreeMap<String, String>), RemoveTags(keys: BTreeSet<String>),
        Batch(action: BatchAction),
        Stack(action: Box<StackAction>),
        #[serde(untagged)] Instance(action: InstanceAction),
    };

    enum InstanceAction for instance::InstanceAction {
        Start, Stop, ForceStop, Reboot, Terminate, SetType(name: String), SetEbsOptimized(on: bool),
        Adjust(adjustment: Adjustment), Launch(launch: Box<Launch>), AwaitChecks,
    };

    enum BatchAction for batch::BatchAction { Create(values: Values), Update(values: Values), Delete };

    enum Adjustment for instance::Adjustment {
        Groups { interface: Option<String>, groups: Vec<SecurityGroup> },
        SourceDestCheck { interface: Option<String>, on: bool },
        Profile(name: Option<String>), Monitoring(on: bool), Credits(mode: String),
        Metadata(attribute: Attribute, text: String),
        Attach { interface: String, device_index: i32 }, Detach { interface: String },
    };
}

/// Format 1 stores no marks. For its actions they follow from the compensation.
fn infer_role(step: &mut model::Step) {
    use instance::InstanceAction::{Start, Stop};
    step.role = match &step.compensation {
        _ if !step.action.writes() => model::Role::Gate,
        Some(action) if *action == Start => model::Role::Debt,
        Some(action) if *action != Stop => model::Role::Reversible,
        _ => model::Role::PointOfNoReturn,
    };
}
