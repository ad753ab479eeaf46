//! Plans the deletion of a stack: which resources are deleted, and what blocks it.

use std::collections::BTreeSet;

use super::{
    Outline, ResourceChange, Stack, StackAction, StackEdit, StackField, StackRead, status::not_updatable,
};
use crate::kinds::Kind;
use crate::model::{
    Change, Code, Edit, Field, Known, Lookup, Protection, Read, ResourceKey, Step, Suggestion, Value,
    phrase::listed, remedy,
};

pub(super) fn plan(change: &mut Change, stack: &Stack, edit: &Edit, lookup: &Lookup<'_>) {
    change.want(Field::Stack(StackField::State), stack.state(), Value::Absent);
    let desired = StackEdit { created_by: None, ..edit.stack.clone() };
    if !desired.is_empty() || !edit.tags.is_empty() {
        let finding = Code::Unsupported.blocker("it cannot be both changed and deleted");
        change.report(finding.remedy("ask for one or the other"));
    }
    if stack.created.zip(edit.stack.created_by).is_some_and(|(created, by)| created > by) {
        let finding =
            Code::Moved.blocker("it is newer than the run, so it is another stack of the same name");
        change.report(finding.remedy("delete it directly, if that is what you want"));
    }
    change.findings.extend(not_updatable(stack).filter(|_| stack.is_busy()));
    let wanted = edit.protection.get(&Protection::Termination).copied();
    let protection = wanted.map_or_else(|| lookup.protection(&stack.key, Protection::Termination), Known::Is);
    if change.optional_read("termination protection", protection) == Some(true) {
        let unprotect = Suggestion::Unprotect(Kind::Stack, stack.name.clone(), Protection::Termination);
        let finding = Code::TerminationProtection.blocker("it has termination protection");
        change.report(finding.remedy(remedy!["lift that first, with ", unprotect]));
    }
    let mut stacks = vec![stack];
    let resources = if stack.is_in_review() {
        Vec::new()
    } else {
        list_resources(change, &stack.key, None, &mut stacks, lookup)
    };
    check_exports(change, &stacks, lookup);
    let finding = Code::Terminate.risk(describe_deletion(&resources));
    change.report(finding.remedy("to keep a resource, first deploy it with DeletionPolicy: Retain"));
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
        // These two default to Snapshot.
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

/// Lists the stack's resources, each with its deletion policy, and adds the nested stacks that may be deleted
/// to `stacks`. `parent_policy` is the policy of a parent that is not simply deleted.
fn list_resources<'a>(
    change: &mut Change,
    key: &ResourceKey,
    parent_policy: Option<&str>,
    stacks: &mut Vec<&'a Stack>,
    lookup: &Lookup<'a>,
) -> Vec<ResourceChange> {
    let resources = change.optional_read("what goes with it", lookup.stack_resources(key));
    let template = change.optional_read("which resources are retained", lookup.template(key, None));
    let outline = template.and_then(Outline::of).unwrap_or_default();
    let mut going = Vec::new();
    for resource in resources.unwrap_or_default().iter().filter(|it| it.status != "DELETE_COMPLETE") {
        let child = resource.nested_stack().map(|id| key.scope.key(Kind::Stack, id));
        let child = child.filter(|child| stacks.iter().all(|seen| seen.key != *child));
        let declared = outline.get("Resources").and_then(|all| all.get(&resource.logical_id));
        let own = declared.and_then(|it| policy(it, &resource.resource_type));
        let fate = parent_policy.or(own).unwrap_or(ResourceChange::UNKNOWN_POLICY);
        if let Some(child) = child.as_ref().filter(|_| fate != "Retain") {
            stacks
                .extend(change.optional_read("the exports of a nested stack", lookup.stack(child)).flatten());
        }
        let passed_on = Some(fate).filter(|fate| *fate != "Delete");
        let nested = child.map(|child| list_resources(change, &child, passed_on, stacks, lookup));
        going.push(ResourceChange {
            policy: Some(fate.to_owned()),
            logical_id: resource.logical_id.clone(),
            resource_type: resource.resource_type.clone(),
            action: "Remove".into(),
            nested: nested.unwrap_or_default(),
            ..ResourceChange::default()
        });
    }
    going
}

fn check_exports(change: &mut Change, stacks: &[&Stack], lookup: &Lookup<'_>) {
    let own: BTreeSet<_> = stacks.iter().map(|stack| &stack.name).collect();
    for export in stacks.iter().flat_map(|stack| &stack.outputs).filter_map(|output| output.export.as_ref()) {
        let importers = lookup.names(Read::Stack(change.key.clone(), StackRead::Importers(export.clone())));
        let importers = change.optional_read("exports in use", importers);
        let users: Vec<_> = importers.into_iter().flatten().filter(|name| !own.contains(name)).collect();
        if !users.is_empty() {
            let finding =
                Code::ExportInUse.blocker(format!("its export {export} is imported by {}", listed(users)));
            change.report(finding.remedy("remove those imports, or those stacks, first"));
        }
    }
}
