//! What a plan does, in a few words.

use std::collections::BTreeSet;

use crate::model::{BatchSetting, Change, Fate, Field, FieldChange, Plan, Power, Purpose, StackField, Value};

/// Such as "resize, tag web-1 and 2 more".
pub fn summary(plan: &Plan) -> String {
    if let (Purpose::Resume { .. }, Some(run)) = (&plan.purpose, &plan.origin) {
        return summary(&run.plan);
    }
    let verb = |field: &FieldChange| match &field.field {
        Field::InstanceType | Field::EbsOptimized => "resize",
        Field::Batch(BatchSetting::State) if field.after.text() == Some("ENABLED") => "enable",
        Field::Batch(BatchSetting::State) => "disable",
        Field::Batch(_) => "update",
        Field::Tag(_) => "tag",
        Field::Stack(StackField::ChangeSet(_)) if field.after == Value::Absent => "discard a change set of",
        Field::Stack(StackField::ChangeSet(_)) if field.after == StackField::WAITING.into() => "propose",
        Field::Stack(_) => "update",
        Field::Attribute(_) | Field::Interface(_) => "configure",
        Field::Protection(_) if field.after.flag() == Some(true) => "protect",
        Field::Protection(_) => "unprotect",
        Field::State => {
            Power::ALL.into_iter().find(|it| it.leads_to() == field.after).map_or("change", |it| it.verb())
        }
    };
    let verbs = |change: &Change| match change.fate() {
        Some(Fate::Launched) => vec!["launch"],
        Some(Fate::Created) => vec!["create"],
        Some(Fate::Deleted) => vec!["delete"],
        None => change.fields.iter().map(verb).collect(),
    };
    let verbs: BTreeSet<_> = plan.changes.iter().flat_map(verbs).collect();
    let targets = match plan.changes.as_slice() {
        [] => String::new(),
        [only] => only.label().to_owned(),
        [first, second] => format!("{} and {}", first.label(), second.label()),
        [first, rest @ ..] => format!("{} and {} more", first.label(), rest.len()),
    };
    let undo =
        if let Purpose::Undo { run } = &plan.purpose { format!("undo {run}: ") } else { String::new() };
    format!("{undo}{} {targets}", Vec::from_iter(verbs).join(", "))
}
