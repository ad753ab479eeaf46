//! How the console shows a stack.

use super::View;
use crate::console::{
    pane::{
        Column, Scene,
        column::{protection, staged},
    },
    widget::{detail, text_detail},
};
use crate::kinds::{
    Resource,
    stack::{Stack, StackRead},
};
use crate::model::{Known, Power, Protection, Read, phrase::listed};
use crate::render::{self, Line, Tone, words};

pub(super) static VIEW: View = View {
    title: "Stacks",
    columns: &[
        (Column::Name, "name", Some(0)),
        (Column::Status, "status", Some(1)),
        (Column::Protected(Protection::Termination), "protected", Some(2)),
        (Column::Updated, "updated", Some(4)),
        (Column::Drift, "drift", Some(3)),
        (Column::Description, "description", Some(5)),
    ],
    cell,
    details: |it, scene| {
        Some([summary(it, it.stack()?, scene), vec![text_detail("id", [Some(&*it.key().id)])]])
    },
    audits: &[
        ("unprotected", "is:unprotected"),
        ("failed or rolled back", "state:failed,rollback"),
        ("drifted, when last checked", "drift:drifted"),
        ("not checked for drift", "drift:not-checked,unknown"),
        ("with staged changes", "is:staged"),
    ],
    filter_example: "a name, or state:rollback tag:Env=prod is:unprotected",
    power: &[(Power::Terminate, "delete", "with its resources, after a typed confirmation")],
    is_already: |_, _| false,
    web_page: |_, encoded| ("cloudformation", format!("/stacks/stackinfo?stackId={encoded}")),
};

fn cell(column: &Column, resource: &Resource, scene: Scene<'_>) -> Option<Line> {
    let stack = resource.stack()?;
    let is_deleted = scene.draft.get(&stack.key).is_some_and(|edit| edit.power.is_some());
    match column {
        // CloudFormation names a nested stack after its parent, so it sorts right below.
        Column::Name => {
            Some(Line::of(Tone::Dim, if stack.parent_id.is_some() { "└ " } else { "" }).plain(&stack.name))
        }
        Column::Status if is_deleted => staged(Some(&stack.status), Some("deleted")),
        Column::Status => Some(render::stack::status(&stack.status)),
        Column::Drift => stack.drift.as_deref().map(render::stack::status),
        _ => None,
    }
}

fn summary(resource: &Resource, stack: &Stack, scene: Scene<'_>) -> Vec<Option<Line>> {
    let inherited = stack.root_name().map(|root| format!(", from its root stack {root}")).unwrap_or_default();
    let protected = protection(resource, Protection::Termination, scene);
    let when = |at| format!("{} ({})", words::time(at), words::ago(at, scene.now));
    vec![
        Some(detail("status", render::stack::status(&stack.status))),
        text_detail("", [stack.status_reason.as_ref()]),
        render::stack::cause(stack, scene.lookup).map(|cause| detail("cause", cause)),
        text_detail("about", [stack.description.as_ref()]),
        Some(detail("protection", protected.add(Tone::Dim, inherited))),
        text_detail("created", [stack.created.map(when)]),
        text_detail("updated", [stack.updated.map(when)]),
        text_detail("drift", [stack.drift.clone(), detected(stack, scene)]),
        text_detail("role", [stack.role_arn.as_ref()]),
    ]
}

/// What a detection in this console found. Showing it starts none.
fn detected(stack: &Stack, scene: Scene<'_>) -> Option<String> {
    let _ = scene.lookup.peek(Read::Stack(stack.key.clone(), StackRead::Drift))?;
    match scene.lookup.drift(&stack.key) {
        Known::Is(drift) => {
            let drifted = drift.resources.iter().filter(|it| it.has_drifted()).map(|it| &it.logical_id);
            let incomplete = drift.incomplete.as_ref().map(|why| format!("incomplete: {why}"));
            let parts = [listed(drifted)].into_iter().filter(|it| !it.is_empty()).chain(incomplete);
            parts.reduce(|all, part| format!("{all}; {part}"))
        }
        other => other.error().map(|error| format!("the detection failed: {}", error.brief())),
    }
}
