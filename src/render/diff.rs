//! A plan as a diff. It is drawn from the same data as the JSON.

use std::collections::{BTreeSet, HashSet};

pub use super::{Detail, text::shift};
use super::{Line, Tone, group::GroupedPlan, launch, words};
use crate::kinds::{
    Kind,
    instance::InstanceAction,
    stack::{Stack, StackField},
};
use crate::model::{
    Action, Change, Code, Consent, Cost, Direction, Fate, Field, FieldChange, Finding, Grade, Identity, Plan,
    Purpose, Remedy, Run, Scope, Value, phrase::moment,
};

/// A longer label overflows in its own row, and does not widen the others.
const MAX_LABEL_WIDTH: usize = 22;
/// The command line's lists of names wrap here, so that they suit a terminal and a ticket alike.
pub const NAMES_WIDTH: usize = 80;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Grouped,
    /// Each change on its own, in the order of the rollout.
    Expanded,
}

impl Layout {
    pub fn expanded_if(expand: bool) -> Self {
        if expand { Self::Expanded } else { Self::Grouped }
    }
}

/// The heading of one region's changes, in a plan that has several.
pub fn place(scope: &Scope, account: Option<&str>) -> Line {
    let account = account.map(|name| format!("{name} · ")).unwrap_or_default();
    Line::of(Tone::Dim, "── ").add(Tone::Accent, format!("{account}{}", scope.region)).dim(" ──")
}

/// The account, and the regions that the plan changes.
pub fn target_of(identity: &Identity, plan: &Plan) -> Line {
    match plan.region_names() {
        names if names == *identity.scope.region => target(identity),
        names => target(&Identity {
            scope: Scope { region: names.into(), ..identity.scope.clone() },
            region_source: String::new(),
            ..identity.clone()
        }),
    }
}

pub fn target(identity: &Identity) -> Line {
    let Identity { scope, profile, region_source, endpoint, .. } = identity;
    let label = identity.guard.label.as_deref().map(|label| format!("{label} · ")).unwrap_or_default();
    let line = Line::of(Tone::Warn, label).dim("account ").add(Tone::Strong, &*scope.account).aside(profile);
    let line = line.dim(" · region ").add(Tone::Strong, &*scope.region).aside(region_source);
    line.detail(Some(endpoint).filter(|endpoint| !endpoint.is_empty()))
}

/// The whole preview, as the command line prints it.
pub fn plan(identity: &Identity, plan: &Plan, consent: &Consent, layout: Layout) -> Vec<Line> {
    let mut lines = vec![target_of(identity, plan)];
    lines.extend(purpose(plan).map(|purpose| Line::of(Tone::Accent, purpose)));
    lines.extend(plan.headcounts.iter().map(launch::headcount));
    lines.extend(match layout {
        Layout::Grouped => {
            GroupedPlan::of(plan, consent, &BTreeSet::new(), NAMES_WIDTH, usize::MAX).lines(|_| false).0
        }
        Layout::Expanded => expanded(plan, consent),
    });
    lines.push(Line::default());
    lines.extend(totals(plan, consent, &identity.prices));
    lines
}

fn expanded(plan: &Plan, consent: &Consent) -> Vec<Line> {
    let (mut lines, spans_regions, mut region) = (Vec::new(), plan.regions().len() > 1, None);
    for (each, _) in plan.schedule(plan.changes.iter()) {
        lines.push(Line::default());
        if spans_regions && region.replace(&each.key.scope) != Some(&each.key.scope) {
            lines.push(place(&each.key.scope, None));
        }
        lines.extend(change(each, consent, Detail::Full));
    }
    for remark in &plan.remarks {
        lines.extend([Line::default(), heading(Tone::Dim, "=", remark).dim("  unchanged")]);
        lines.extend(remark.findings.iter().flat_map(|it| finding(it, Detail::Full)));
    }
    lines
}

pub fn purpose(plan: &Plan) -> Option<String> {
    let which = plan.origin.as_ref().map(|run| {
        let (who, when) = (words::caller(&run.who), words::time(run.started));
        format!(" ({}, by {who}, {when})", run.plan.summary())
    });
    let which = which.unwrap_or_default();
    match &plan.purpose {
        Purpose::Change => None,
        Purpose::Undo { run } => Some(format!("undo of run {run}{which}")),
        Purpose::Resume { run, .. } => Some(format!("what remains of run {run}{which}")),
    }
}

pub fn title(change: &Change) -> Line {
    let kind = match change.key.kind {
        Kind::Instance => change.extra_id().unwrap_or_default(),
        kind => kind.noun(),
    };
    let name = Line::of(Tone::Strong, change.label());
    if kind.is_empty() { name } else { name.dim(format!("  {kind}")) }
}

pub(super) fn heading(tone: Tone, mark: &str, change: &Change) -> Line {
    Line::of(tone, format!("{mark} ")).hang().join(title(change))
}

pub fn change(change: &Change, consent: &Consent, detail: Detail) -> Vec<Line> {
    let (mark, state) = sign(change, consent);
    let mut lines = vec![mark.hang().join(title(change)).join(state)];
    lines.extend(rows(change, detail));
    lines.extend(findings(change).flat_map(|it| finding(it, detail)));
    lines
}

/// What a change's heading begins and ends with.
pub(super) fn sign(change: &Change, consent: &Consent) -> (Line, Line) {
    let is_new = matches!(change.fate(), Some(Fate::Created | Fate::Launched));
    let (tone, mark, state) = match change.is_blocked(consent) {
        true => (Tone::Bad, "✗ ", "  blocked"),
        false if change.has_risk(Code::Terminate) => (Tone::Bad, "- ", ""),
        false if is_new => (Tone::Good, "+ ", ""),
        false => (Tone::Changed, "~ ", ""),
    };
    let direction = if change.resumed == Some(Direction::Back) { "  going back" } else { "" };
    (Line::of(tone, mark), Line::of(tone, state).add(Tone::Warn, direction))
}

/// What a change does: its fields, its reasons and its steps.
pub(super) fn rows(change: &Change, detail: Detail) -> Vec<Line> {
    let mut lines = fields(change);
    let reason =
        |(index, text)| row_starter(change)("  ", Tone::Dim, if index == 0 { "why" } else { "" }).dim(text);
    lines.extend(change.edit.instance.reasons.iter().enumerate().map(reason));
    lines.extend(change.stack.iter().flat_map(|plan| super::stack::changes::plan(plan, detail)));
    if detail == Detail::Full && !change.has_blocker() {
        // A launch usually applies its settings itself, and their steps are then skipped.
        let name = |action: &Action| match action {
            Action::Instance(InstanceAction::Launch(_) | InstanceAction::Stop) => action.to_string(),
            _ => format!("{action}{}", if change.launch().is_some() { " if needed" } else { "" }),
        };
        let steps: Vec<_> = change.remaining_steps().map(|step| name(&step.action)).collect();
        let steps = match (steps.is_empty(), change.resumed) {
            (false, _) => steps.join(" › "),
            (true, Some(_)) => "none are left; it is read back and released".to_owned(),
            (true, None) => "none: it was never started, and is dropped from the run".to_owned(),
        };
        lines.push(row_starter(change)("  ", Tone::Dim, "steps").dim(steps));
    }
    lines
}

/// A change with a blocker will not run, so its risks and warnings are left out.
pub(super) fn findings(change: &Change) -> impl Iterator<Item = &Finding> {
    let has_blocker = change.has_blocker();
    let matters =
        move |it: &&Finding| !has_blocker || it.grade == Grade::Blocker || it.code == Code::Irreversible;
    change.findings.iter().filter(matters)
}

/// Begins a row with a mark and a label, padded to the width that all of the change's rows share.
fn row_starter(change: &Change) -> impl Fn(&str, Tone, &str) -> Line {
    let labels = change.fields.iter().map(|field| Line::of(Tone::Plain, field.field.to_string()).width());
    let shortest = if change.launch().is_some() { "private IP" } else { "steps" };
    let has_long_labels =
        change.stack.is_some() || change.fields.iter().any(|it| matches!(it.field, Field::Interface(_)));
    let max_width = if has_long_labels { MAX_LABEL_WIDTH + "parameter ".len() } else { MAX_LABEL_WIDTH };
    let width = labels.max().unwrap_or(0).clamp(shortest.len(), max_width);
    move |mark, tone, label| {
        Line::of(tone, format!("  {mark}")).dim(label).pad_to(4 + width).plain("  ").hang()
    }
}

pub fn fields(change: &Change) -> Vec<Line> {
    let mut lines = Vec::new();
    let row = row_starter(change);
    let mut fields: Vec<_> = change.fields.iter().collect();
    // The template's row goes last, since the template's diff follows these rows.
    fields.sort_by_key(|it| it.field == Field::Stack(StackField::Template));
    for (index, FieldChange { field, before, after }) in fields.iter().enumerate() {
        // The heading already shows the name. Without this row, identical launches can be shown once.
        if change.launch().is_some() && *field == Field::Tag("Name".into()) && change.name.is_some() {
            continue;
        }
        let label = field.to_string();
        lines.push(match (before, after) {
            _ if *field == Field::Stack(StackField::State) => {
                row("  ", Tone::Plain, "state").join(shift(presence(before), presence(after)))
            }
            (Value::Absent, _) => row("+ ", Tone::Good, &label).add(Tone::Good, field.show(after)),
            (_, Value::Absent) => row("- ", Tone::Bad, &label).add(Tone::Bad, field.show(before)),
            _ => row("  ", Tone::Plain, &label).join(shift(&field.show(before), &field.show(after))),
        });
        // A volume's price follows the last of its rows.
        if let Field::Volume(device, _) = field
            && !fields
                .get(index + 1)
                .is_some_and(|it| matches!(&it.field, Field::Volume(next, _) if next == device))
        {
            lines.extend(
                change.volume_costs.get(&**device).map(|it| row("  ", Tone::Plain, "").dim(price(*it))),
            );
        }
        if *field == Field::InstanceType {
            let notes: Vec<_> = change.type_note.iter().cloned().chain(change.cost.map(price)).collect();
            lines.extend((!notes.is_empty()).then(|| row("  ", Tone::Plain, "").dim(notes.join(", "))));
            let parts = change.launch().into_iter().flat_map(launch::rows);
            lines.extend(parts.map(|(label, text)| row("+ ", Tone::Good, label).add(Tone::Good, text)));
        }
    }
    lines
}

fn price(cost: Cost) -> String {
    let Some(sum) = cost.monthly_difference() else { return "price unknown".to_owned() };
    format!("{}/month{}", words::dollar_difference(sum), if cost.billed { "" } else { " once running" })
}

/// A stack's state, in the words of a request file.
fn presence(state: &Value) -> &str {
    state.text().map_or("absent", |state| if state == Stack::READY { "present" } else { state })
}

pub(super) fn tone(grade: Grade) -> Tone {
    match grade {
        Grade::Blocker => Tone::Bad,
        Grade::Risk => Tone::Warn,
        Grade::Warning => Tone::Accent,
    }
}

pub fn finding(finding: &Finding, detail: Detail) -> Vec<Line> {
    let tone = tone(finding.grade);
    let (mark, label) = match finding.grade {
        Grade::Blocker => ("✗", finding.code.to_string()),
        Grade::Risk => ("!", format!("{} risk", finding.code)),
        Grade::Warning => ("·", finding.code.to_string()),
    };
    let line = Line::of(tone, format!("  {mark} ")).hang().add(tone, format!("{label}: "));
    let mut lines = vec![line.plain(&finding.message)];
    if detail == Detail::Full || finding.grade == Grade::Blocker {
        lines.extend(finding.remedy.iter().map(|remedy| remedy_line(Tone::Dim, remedy)));
    }
    lines
}

pub(super) fn remedy_line(tone: Tone, remedy: &Remedy) -> Line {
    Line::of(tone, "    ↳ ").hang().add(tone, remedy.to_string())
}

/// How much will change, how long it should take, and what it will cost.
pub fn totals(plan: &Plan, consent: &Consent, price_basis: &str) -> Vec<Line> {
    let warnings = plan.warnings.iter().flat_map(|it| finding(it, Detail::Full));
    let unmet = unmet(plan).map(|text| Line::of(Tone::Warn, "Not met: ").hang().plain(text));
    warnings.chain(summary(plan, consent, price_basis)).chain(unmet).collect()
}

/// The first way in which the request will not be met, and how many others there are.
pub fn unmet(plan: &Plan) -> Option<String> {
    let unmet = plan.unmet();
    let ((change, first), others) = unmet.split_first()?;
    let subject = change.map(|change| format!("{}: ", change.label())).unwrap_or_default();
    let more = if others.is_empty() { String::new() } else { format!(" (and {} more)", others.len()) };
    Some(format!("{subject}{}{more}", first.message))
}

fn nothing_to_undo(run: &Run) -> String {
    let changed = run.changes().any(|(change, log)| match &log.outcome {
        Some(outcome) => !outcome.changed(change).is_empty(),
        None => !log.steps.is_empty(),
    });
    match changed {
        true => format!("what run {} changed is already back as it was", run.id),
        false => format!("run {} left nothing to undo", run.id),
    }
}

fn summary(plan: &Plan, consent: &Consent, price_basis: &str) -> Vec<Line> {
    if let (Purpose::Undo { .. }, Some(run), []) = (&plan.purpose, &plan.origin, plan.changes.as_slice()) {
        return vec![Line::of(Tone::Good, "No changes: ").plain(nothing_to_undo(run))];
    }
    if plan.changes.is_empty() {
        let matched = format!("{} matched", words::count(plan.matched.len(), "resource"));
        let matched = match plan.matched.len() {
            0 if !plan.warnings.is_empty() => "nothing matched".to_owned(),
            0 => "there is nothing left to do".to_owned(),
            _ if !plan.remarks.is_empty() => format!("{matched}, {} with a warning", plan.remarks.len()),
            _ if !plan.warnings.is_empty() => matched,
            _ => format!("{matched}, already as requested"),
        };
        let tone = if plan.unmet().is_empty() { Tone::Good } else { Tone::Strong };
        return vec![Line::of(tone, "No changes: ").plain(matched)];
    }
    let mut line = counts(plan, consent);
    let rolling = plan.ready(consent).filter(|change| change.is_rolling()).count();
    line = line.detail((rolling > 1).then(|| format!("{} at a time", plan.rollout.batch)));
    line = line
        .detail(plan.rollout.not_after.filter(|_| rolling > 0).map(|it| format!("not after {}", moment(it))));
    let seconds = plan.estimate(consent).as_secs();
    line = line.detail((seconds >= 15).then(|| format!("takes about {} min", seconds.div_ceil(60))));
    [line].into_iter().chain(cost(plan, consent, price_basis)).collect()
}

/// Such as `60 to change, 1 blocked`.
pub fn counts(plan: &Plan, consent: &Consent) -> Line {
    let (ready, blocked) = (plan.ready(consent).count(), plan.blocked(consent).count());
    let launching = plan.ready(consent).filter(|change| change.launch().is_some()).count();
    let counts = match (launching, ready - launching) {
        (0, others) => format!("{others} to change"),
        (_, 0) => format!("{launching} to launch"),
        (_, others) => format!("{launching} to launch, {others} to change"),
    };
    let mut line = Line::of(Tone::Strong, counts);
    if blocked > 0 {
        line = line.plain(", ").add(Tone::Bad, format!("{blocked} blocked"));
    }
    let changing: HashSet<_> = plan.changes.iter().flat_map(Change::serves).collect();
    let unchanged = plan.matched.iter().filter(|key| !changing.contains(*key)).count();
    if unchanged > 0 {
        line = line.plain(format!(", {unchanged} unchanged"));
    }
    line
}

pub fn cost(plan: &Plan, consent: &Consent, basis: &str) -> Option<Line> {
    let billed: Vec<_> = plan.ready(consent).flat_map(Change::costs).filter(|cost| cost.billed).collect();
    let known: Vec<_> = billed.iter().filter_map(|cost| cost.monthly_difference()).collect();
    let gaps = match billed.len() - known.len() {
        0 => String::new(),
        unknown => format!(", leaving out {unknown} with no price"),
    };
    let storage = if plan.ready(consent).any(|it| it.launch().is_some()) { ", without storage" } else { "" };
    let total = words::dollar_difference(known.iter().sum());
    let line = Line::of(Tone::Strong, format!("{total}/month")).dim(format!(" at {basis}{storage}{gaps}"));
    (!known.is_empty()).then_some(line)
}
