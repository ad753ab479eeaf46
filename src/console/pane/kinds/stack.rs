//! How the console shows a stack.

use super::View;
use crate::console::{
    pane::{
        Column, Scene,
        column::{protection, staged},
    },
    widget::{detail, text_detail},
};
use crate::kinds::{Resource, stack::Stack};
use crate::model::{Power, Protection};
use crate::render::{self, Line, Tone, words};

pub(super) static VIEW: View = View {
    title: "Stacks",
    columns: &[
        (Column::Name, "name", Some(0)),
        (Column::Status, "status", Some(1)),
        (Column::Protected(Protection::Termination), "protected", Some(2)),
        (Column::Updated, "updated", Some(3)),
        (Column::Drift, "drift", Some(5)),
        (Column::Description, "description", Some(4)),
    ],
    cell,
    details: |it, scene| {
        Some([summary(it, it.stack()?, scene), vec![text_detail("id", [Some(&*it.key().id)])]])
    },
    audits: &[
        ("unprotected", "is:unprotected"),
        ("failed or rolled back", "state:failed,rollback"),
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
        text_detail("about", [stack.description.as_ref()]),
        Some(detail("protection", protected.add(Tone::Dim, inherited))),
        text_detail("created", [stack.created.map(when)]),
        text_detail("updated", [stack.updated.map(when)]),
        text_detail("drift", [stack.drift.as_ref()]),
        text_detail("role", [stack.role_arn.as_ref()]),
    ]
}
