//! The parts of a stack as lines, for the console and the command line alike.

pub mod changes;
mod resized;

use std::collections::BTreeSet;

use super::{Line, Tone, column_widths, text::shift, words};
use crate::kinds::{
    Kind,
    stack::{ChangeSet, Stack, StackEvent, Template, failure_cause},
};
use crate::model::{FieldChange, Known, Lookup, MASK, ResourceKey, Value};

const MAX_COLUMN_WIDTH: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    Overview,
    Parameters,
    Outputs,
    Resources,
    Events,
    Template,
    ChangeSets,
    Drift,
}

impl Part {
    pub const ALL: [(Self, &'static str); 8] = [
        (Self::Overview, "overview"),
        (Self::Parameters, "parameters"),
        (Self::Outputs, "outputs"),
        (Self::Resources, "resources"),
        (Self::Events, "events"),
        (Self::Template, "template"),
        (Self::ChangeSets, "change sets"),
        (Self::Drift, "drift"),
    ];
}

/// What a row leads to.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    Resource(ResourceKey),
    ChangeSet(String),
}

pub type Rows = Vec<(Line, Option<Link>)>;

pub fn status(status: &str) -> Line {
    let tone = match status {
        _ if status.contains("FAILED") || matches!(status, "ROLLBACK_COMPLETE" | "DELETED") => Tone::Bad,
        _ if status.contains("ROLLBACK") || matches!(status, "MODIFIED" | "DRIFTED") => Tone::Warn,
        "UNKNOWN" | "NOT_CHECKED" => Tone::Dim,
        _ if status.ends_with("IN_PROGRESS") => Tone::Accent,
        _ => Tone::Good,
    };
    Line::of(tone, status)
}

/// Empty if the stack has nothing to show in that part.
pub fn part<'a>(part: Part, stack: &Stack, lookup: &Lookup<'a>) -> Known<'a, Rows> {
    let unlinked = |lines: Vec<Line>| lines.into_iter().map(|line| (line, None)).collect();
    match part {
        Part::Overview => Known::Is(unlinked(overview(stack, lookup))),
        Part::Parameters => Known::Is(unlinked(parameters(stack, lookup))),
        Part::Outputs => Known::Is(unlinked(outputs(stack))),
        Part::Resources => resources(&stack.key, "", lookup).map(linked),
        Part::Events => lookup.stack_events(&stack.key).map(events).map(unlinked),
        Part::Template => lookup.template(&stack.key, None).map(|text| {
            unlinked(text.lines().map(|line| Line::of(Tone::Plain, line.replace('\t', "    "))).collect())
        }),
        Part::ChangeSets => {
            lookup.change_sets(&stack.key).map(|sets| linked(sets.iter().map(change_set_row)))
        }
        Part::Drift => drift(&stack.key, lookup).map(unlinked),
    }
}

/// A row's cells, before they are aligned.
type LinkedCells = (Vec<Line>, Option<Link>);

fn linked(rows: impl IntoIterator<Item = LinkedCells>) -> Rows {
    let (cells, links): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    aligned(cells).into_iter().zip(links).collect()
}

fn change_set_row(set: &ChangeSet) -> LinkedCells {
    let cells = vec![
        Line::of(Tone::Strong, &set.name),
        Line::of(if set.can_execute() { Tone::Good } else { Tone::Warn }, set.state()),
        Line::of(Tone::Dim, set.created.map(words::time).unwrap_or_default()),
        Line::of(Tone::Plain, set.description.as_deref().unwrap_or_default()),
    ];
    (cells, Some(Link::ChangeSet(set.name.clone())))
}

/// Pads the cells into columns. The last cell of each row is free to wrap.
fn aligned(rows: Vec<Vec<Line>>) -> Vec<Line> {
    let widths: Vec<_> = column_widths(&rows).into_iter().map(|width| width.min(MAX_COLUMN_WIDTH)).collect();
    let join = |mut row: Vec<Line>| {
        let last = row.pop().unwrap_or_default();
        let padded = row.into_iter().zip(&widths).map(|(cell, width)| cell.pad_to(*width).plain("  "));
        padded.fold(Line::default(), Line::join).hang().join(last)
    };
    rows.into_iter().map(join).collect()
}

/// Why its latest operation failed, if it did.
pub fn cause(stack: &Stack, lookup: &Lookup<'_>) -> Option<Line> {
    match failure_cause(stack, lookup) {
        Known::Is(cause) => Some(Line::of(Tone::Warn, cause?)),
        Known::Unread => Some(Line::of(Tone::Dim, "reading its events…")),
        Known::Failed(error) => Some(Line::of(Tone::Dim, format!("unknown: {}", error.brief()))),
    }
}

fn overview(stack: &Stack, lookup: &Lookup<'_>) -> Vec<Line> {
    let text = |text: &str| Line::of(Tone::Plain, text);
    let joined = |all: &BTreeSet<String>| all.iter().cloned().reduce(|a, b| format!("{a}, {b}"));
    let facts = [
        ("status", Some(status(&stack.status))),
        ("", stack.status_reason.as_deref().map(text)),
        ("cause", cause(stack, lookup)),
        ("about", stack.description.as_deref().map(text)),
        ("protection", Some(text(words::flag(stack.termination_protection)))),
        ("nested in", stack.parent_id.as_deref().map(Stack::name_in).map(text)),
        ("created", stack.created.map(|at| text(&words::time(at)))),
        ("updated", stack.updated.map(|at| text(&words::time(at)))),
        ("drift", stack.drift.as_deref().map(text)),
        ("role", stack.role_arn.as_deref().map(text)),
        ("capabilities", joined(&stack.capabilities).as_deref().map(text)),
        ("notifies", joined(&stack.topics).as_deref().map(text)),
        ("id", Some(text(&stack.key.id))),
    ];
    let tags = stack.tags.iter().map(|(key, value)| Line::of(Tone::Accent, key).dim(" = ").plain(value));
    let tags = tags.enumerate().map(|(index, tag)| (if index == 0 { "tags" } else { "" }, Some(tag)));
    let rows = facts.into_iter().chain(tags);
    aligned(rows.filter_map(|(label, value)| Some(vec![Line::of(Tone::Dim, label), value?])).collect())
}

fn parameters(stack: &Stack, lookup: &Lookup<'_>) -> Vec<Line> {
    let summary = stack.is_ready().then(|| lookup.summary(&stack.key, None).value()).flatten();
    let row = |(key, value): (&String, &String)| {
        let declared = summary.and_then(|summary| summary.parameters.get(key));
        let allowed = declared
            .filter(|it| !it.allowed.is_empty() && !it.no_echo)
            .map(|it| format!("one of {}", it.allowed.join(", ")));
        let description = declared.and_then(|it| it.description.as_deref());
        let notes = [description, allowed.as_deref(), (value == MASK).then_some("NoEcho")];
        annotated(key, &Value::from(Some(value)).to_string(), &notes)
    };
    aligned(stack.parameters.iter().map(row).collect())
}

fn outputs(stack: &Stack) -> Vec<Line> {
    let rows = stack.outputs.iter().map(|output| {
        let export = output.export.as_ref().map(|name| format!("exported as {name}"));
        annotated(&output.key, &output.value, &[output.description.as_deref(), export.as_deref()])
    });
    aligned(rows.collect())
}

fn annotated(key: &str, value: &str, notes: &[Option<&str>]) -> Vec<Line> {
    let notes: Vec<_> = notes.iter().flatten().copied().collect();
    vec![Line::of(Tone::Accent, key), Line::of(Tone::Plain, value), Line::of(Tone::Dim, notes.join(" · "))]
}

/// Nested stacks are expanded into a tree. `trunk` is the prefix of this level's rows.
fn resources<'a>(key: &ResourceKey, trunk: &str, lookup: &Lookup<'a>) -> Known<'a, Vec<LinkedCells>> {
    const MAX_TRUNK_WIDTH: usize = 30;
    lookup.stack_resources(key).map(|all| {
        let mut rows = Vec::new();
        for (index, resource) in all.iter().enumerate() {
            let (branch, below) = if index + 1 == all.len() { ("└ ", "  ") } else { ("├ ", "│ ") };
            let child = resource.nested_stack().map(|id| key.scope.key(Kind::Stack, id));
            let instance =
                resource.physical_id.as_deref().filter(|_| resource.resource_type == "AWS::EC2::Instance");
            let id = resource.nested_stack().map(Stack::name_in).or(resource.physical_id.as_deref());
            let reason = resource.reason.as_ref().map(|it| format!("  {it}")).unwrap_or_default();
            let cells = vec![
                Line::of(Tone::Dim, format!("{trunk}{branch}")).plain(&resource.logical_id),
                Line::of(Tone::Dim, resource.resource_type.trim_start_matches("AWS::")),
                status(&resource.status),
                Line::of(Tone::Plain, id.unwrap_or_default()).add(Tone::Warn, reason),
            ];
            let target = child.clone().or(instance.map(|id| key.scope.key(Kind::Instance, id)));
            rows.push((cells, target.map(Link::Resource)));
            let trunk = format!("{trunk}{below}");
            let child = child.filter(|_| trunk.chars().count() < MAX_TRUNK_WIDTH);
            match child.map(|child| resources(&child, &trunk, lookup)) {
                Some(Known::Is(inner)) => rows.extend(inner),
                Some(Known::Failed(error)) => {
                    let branch = Line::of(Tone::Dim, format!("{trunk}└ "));
                    rows.push((vec![branch, Line::of(Tone::Warn, error.brief())], None));
                }
                Some(Known::Unread) | None => {}
            }
        }
        rows
    })
}

/// Newest first. A reason gets a line of its own, since it is what the reader came for.
fn events(events: &[StackEvent]) -> Vec<Line> {
    let row = |event: &StackEvent| {
        let time = Line::of(Tone::Dim, event.at.strftime("%Y-%m-%d %H:%M:%S").to_string());
        let tone = if event.of_stack { Tone::Strong } else { Tone::Plain };
        vec![time, Line::of(tone, &event.resource.logical_id), status(&event.resource.status)]
    };
    let with_reason = |(line, event): (Line, &StackEvent)| {
        let reason = event.resource.reason.as_ref().filter(|reason| *reason != "User Initiated");
        [line].into_iter().chain(reason.map(|reason| Line::indent(23).dim(reason)))
    };
    aligned(events.iter().map(row).collect()).into_iter().zip(events).flat_map(with_reason).collect()
}

fn drift<'a>(key: &ResourceKey, lookup: &Lookup<'a>) -> Known<'a, Vec<Line>> {
    lookup.drift(key).map(|drift| {
        let (same, others): (Vec<_>, Vec<_>) = drift.resources.iter().partition(|it| it.status == "IN_SYNC");
        let drifted = others.iter().filter(|it| it.has_drifted()).count();
        let unchecked = match others.len() - drifted {
            0 => String::new(),
            count => format!(", {count} could not be checked"),
        };
        let counts =
            format!("  {} in sync, {drifted} not{unchecked}; nested stacks have their own check", same.len());
        let mut lines = vec![status(&drift.status).hang().dim(counts)];
        lines.extend(drift.incomplete.iter().map(|it| Line::of(Tone::Warn, "incomplete: ").hang().plain(it)));
        for resource in others {
            let name =
                Line::of(Tone::Strong, &resource.logical_id).dim(format!("  {}  ", resource.resource_type));
            lines.extend([Line::default(), name.join(status(&resource.status))]);
            lines.extend(resource.reason.as_ref().map(|why| Line::indent(2).dim(why)));
            lines.extend(resource.differences.iter().map(|it| {
                let path = Line::indent(2).add(Tone::Accent, &it.path);
                path.dim("  should be ").plain(&it.expected).dim(", is ").add(Tone::Changed, &it.actual)
            }));
        }
        lines
    })
}

/// One change set against its stack. `None` if it is not waiting.
pub fn change_set<'a>(stack: &Stack, name: &str, lookup: &Lookup<'a>) -> Known<'a, Option<Vec<Line>>> {
    lookup.change_set(&stack.key, name).map(|set| {
        let set = set?;
        let made = set.created.map(|at| format!(", made {}", words::time(at))).unwrap_or_default();
        let mut lines = vec![Line::of(Tone::Strong, &set.name).dim(format!("  {}{made}", set.state()))];
        lines.extend(set.description.iter().chain(&set.reason).map(|text| Line::of(Tone::Plain, text)));
        lines.push(Line::default());
        let row = |it: FieldChange| {
            let values = shift(&it.before.to_string(), &it.after.to_string());
            vec![Line::of(Tone::Dim, it.field.to_string()), values]
        };
        lines.extend(aligned(set.against(stack).into_iter().map(row).collect()));
        if !stack.is_in_review()
            && let (Known::Is(old), Known::Is(new)) =
                (lookup.template(&stack.key, None), lookup.template(&stack.key, Some(&set.id)))
            && Template::digest(old) != Template::digest(new)
        {
            lines.extend([Line::of(Tone::Dim, "template")].into_iter().chain(changes::template(old, new, 2)));
        }
        lines.extend(changes::resources(&set.changes_to(stack), 0));
        Some(lines)
    })
}
