//! Plans the deletion of a stack: what goes, and what stands in the way.

use std::collections::BTreeSet;

use super::{
    Outline, ResourceChange, Stack, StackAction, StackEdit, StackField, StackRead, status::not_updatable,
};
use crate::kinds::{Kind, common::findings::unchecked};
use crate::model::{
    Change, Code, Edit, Field, Known, Lookup, Protection, Read, ResourceKey, Step, Suggestion, Value,
    phrase::listed, remedy,
};

pub(super) fn plan(change: &mut Change, stack: &Stack, edit: &Edit, lookup: &Lookup<'_>) {
    change.want(Field::Stack(StackField::State), stack.state(), Value::Absent);
    let desired = StackEdit { created_by: None, ..edit.stack.clone() };
    if !desired.is_empty() || !edit.tags.is_empty() {
        let finding = Code::Unsupported.blocker("it cannot be both changed and deleted");
        change.findings.push(finding.remedy("ask for one or the other"));
    }
    if stack.created.zip(edit.stack.created_by).is_some_and(|(created, by)| created > by) {
        let finding =
            Code::Moved.blocker("it is newer than the run, so it is another stack of the same name");
        change.findings.push(finding.remedy("delete it directly, if that is what you want"));
    }
    change.findings.extend(not_updatable(stack).filter(|_| stack.is_busy()));
    let wanted = edit.protection.get(&Protection::Termination).copied();
    match wanted.map_or_else(|| lookup.protection(&stack.key, Protection::Termination), Known::Is) {
        Known::Is(true) => change.findings.push(
            Code::TerminationProtection.blocker("it has termination protection").remedy(remedy![
                "lift that first, with ",
                Suggestion::Unprotect(Kind::Stack, stack.name.clone(), Protection::Termination)
            ]),
        ),
        Known::Failed(error) => change.findings.push(unchecked("termination protection", error)),
        Known::Is(false) | Known::Unread => {}
    }
    let mut family = vec![stack];
    let resources = if stack.is_in_review() {
        Vec::new()
    } else {
        contents(change, &stack.key, None, &mut family, lookup)
    };
    exports(change, &family, lookup);
    change.findings.push(
        Code::Terminate
            .risk(describe_deletion(&resources))
            .remedy("to keep a resource, first deploy it with DeletionPolicy: Retain"),
    );
    let plan = change.stack_plan();
    (plan.revision, plan.resources) = (Some(stack.revision()), resources);
    change.steps.push(Step::one_way(StackAction::Delete));
}

/// How many resources go, and which do not.
fn describe_deletion(resources: &[ResourceChange]) -> String {
    let all = ResourceChange::flattened(resources);
    let under = |policy: &str| -> Vec<&String> {
        all.iter().filter(|(_, it)| it.policy.as_deref() == Some(policy)).map(|(path, _)| path).collect()
    };
    let (retained, saved, unknown) =
        (under("Retain"), under("Snapshot"), under(ResourceChange::UNKNOWN_POLICY));
    let mut what = match (all.len() - retained.len() - unknown.len(), all.len()) {
        (0, _) => "the stack is deleted for good".to_owned(),
        (1, 1) => "the stack and its resource are deleted for good".to_owned(),
        (going, all) if going == all => format!("the stack and its {all} resources are deleted for good"),
        (going, all) => format!("the stack and {going} of its {all} resources are deleted for good"),
    };
    for (fate, paths) in [("snapshotted first", saved), ("retained", retained), ("may be deleted", unknown)] {
        if !paths.is_empty() {
            what += &format!("; {fate}: {}", listed(paths));
        }
    }
    what
}

/// What its DeletionPolicy does to a resource. `None` where a condition or a transform decides.
fn policy(declared: &Outline, resource_type: &str) -> Option<&'static str> {
    if declared.get("DeletionPolicy").is_none() {
        let in_cluster = declared.get("Properties").and_then(|it| it.get("DBClusterIdentifier")).is_some();
        // These two have another default.
        let is_saved = resource_type == "AWS::RDS::DBCluster"
            || (resource_type == "AWS::RDS::DBInstance" && !in_cluster);
        return Some(if is_saved { "Snapshot" } else { "Delete" });
    }
    match declared.word("DeletionPolicy")? {
        "Retain" | "RetainExceptOnCreate" => Some("Retain"),
        "Snapshot" => Some("Snapshot"),
        "Delete" => Some("Delete"),
        _ => None,
    }
}

/// Adds the nested stacks that go with it to `family`. What is in a stack that stays `inherits` its fate.
fn contents<'a>(
    change: &mut Change,
    key: &ResourceKey,
    inherits: Option<&str>,
    family: &mut Vec<&'a Stack>,
    lookup: &Lookup<'a>,
) -> Vec<ResourceChange> {
    let resources = lookup.stack_resources(key);
    change.findings.extend(resources.error().map(|error| unchecked("what goes with it", error)));
    let template = lookup.template(key, None);
    change.findings.extend(template.error().map(|error| unchecked("which resources are retained", error)));
    let outline = template.value().and_then(Outline::of).unwrap_or_default();
    let mut going = Vec::new();
    for resource in resources.value().unwrap_or_default().iter().filter(|it| it.status != "DELETE_COMPLETE") {
        let child = resource.nested_stack().map(|id| key.scope.key(Kind::Stack, id));
        let child = child.filter(|child| family.iter().all(|seen| seen.key != *child));
        let declared = outline.get("Resources").and_then(|all| all.get(&resource.logical_id));
        let own = declared.and_then(|it| policy(it, &resource.resource_type));
        let fate = inherits.or(own).unwrap_or(ResourceChange::UNKNOWN_POLICY);
        if let Some(child) = child.as_ref().filter(|_| fate != "Retain") {
            let found = lookup.stack(child);
            change
                .findings
                .extend(found.error().map(|error| unchecked("the exports of a nested stack", error)));
            family.extend(found.value().flatten());
        }
        let passed_on = Some(fate).filter(|fate| *fate != "Delete");
        going.push(ResourceChange {
            policy: Some(fate.to_owned()),
            logical_id: resource.logical_id.clone(),
            resource_type: resource.resource_type.clone(),
            action: "Remove".into(),
            nested: child
                .map(|child| contents(change, &child, passed_on, family, lookup))
                .unwrap_or_default(),
            ..ResourceChange::default()
        });
    }
    going
}

fn exports(change: &mut Change, family: &[&Stack], lookup: &Lookup<'_>) {
    let own: BTreeSet<_> = family.iter().map(|stack| &stack.name).collect();
    for export in family.iter().flat_map(|stack| &stack.outputs).filter_map(|output| output.export.as_ref()) {
        let importers = lookup.names(Read::Stack(change.key.clone(), StackRead::Importers(export.clone())));
        change.findings.extend(importers.error().map(|error| unchecked("exports in use", error)));
        let users: Vec<_> =
            importers.value().into_iter().flatten().filter(|name| !own.contains(name)).collect();
        if !users.is_empty() {
            let finding =
                Code::ExportInUse.blocker(format!("its export {export} is imported by {}", listed(users)));
            change.findings.push(finding.remedy("remove those imports, or those stacks, first"));
        }
    }
}
