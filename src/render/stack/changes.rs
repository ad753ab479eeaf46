//! What a change does inside a stack: its template's text, and its resources.

use std::{cmp::Reverse, collections::BTreeSet, time::Duration};

use similar::{ChangeTag, TextDiff};

use crate::kinds::stack::{Outline, PropertyChange, Replacement, ResourceChange, StackPlan};
use crate::model::MASK;
use crate::render::{Detail, Line, Tone, words};

const CONTEXT_LINES: usize = 2;
const LONGEST_VALUE: usize = 240;
/// After this long, the diff is less precise but still correct.
const DIFF_TIME: Duration = Duration::from_millis(200);
const NOT_YET_KNOWN: &str = "{{changeSet:KNOWN_AFTER_APPLY}}";

pub fn plan(plan: &StackPlan, detail: Detail) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some((old, new)) = &plan.texts.0 {
        let diff = template(old, new, 6);
        let changed = diff.iter().filter(|line| line.text().trim_start().starts_with(['+', '-'])).count();
        if detail == Detail::Brief && changed > 0 {
            lines.push(indented(6).dim(format!("{} in the template's diff", words::count(changed, "line"))));
        } else {
            lines.extend(diff);
        }
    }
    lines.extend(super::resized::instances(&plan.instances, detail));
    lines.extend(plan.note.as_ref().map(|note| Line::indent(4).dim(note)));
    lines.extend(resources(&plan.resources, 4));
    lines
}

/// Unlike [`Line::indent`], it wraps to the left margin.
fn indented(columns: usize) -> Line {
    Line::default().pad_to(columns)
}

/// Both texts, with the values that they give a parameter masked if either says NoEcho. `None` if
/// one may hold such a value, and cannot be parsed to find it.
fn masked(texts: [&str; 2]) -> Option<[String; 2]> {
    if !texts.iter().any(|text| text.contains("NoEcho")) {
        return Some(texts.map(str::to_owned));
    }
    let outlines = [Outline::of(texts[0])?, Outline::of(texts[1])?];
    let is_secret = |it: &Outline| {
        it.get("NoEcho").is_some()
            && !it.word("NoEcho").is_some_and(|word| word.eq_ignore_ascii_case("false"))
    };
    let declared = outlines.iter().flat_map(|outline| outline.section("Parameters"));
    let secret: BTreeSet<_> = declared.filter(|(_, it)| is_secret(it)).map(|(key, _)| key).collect();
    let span =
        |side: usize, key: &str, part: &str| outlines[side].get("Parameters")?.get(key)?.get(part)?.span();
    Some([0, 1].map(|side| {
        let mut masks = Vec::new();
        for (key, part) in secret.iter().flat_map(|key| [(key, "Default"), (key, "AllowedValues")]) {
            let Some(place) = span(side, key, part) else { continue };
            let differs = span(0, key, part).is_some_and(|old| texts[0][old] != texts[side][place.clone()]);
            // The mask spans as many lines as the value, so that line numbers stay right.
            let lines = "\n".repeat(texts[side][place.clone()].matches('\n').count());
            masks.push((place, format!("{MASK}{}{lines}", if differs { " (changed)" } else { "" })));
        }
        masks.sort_by_key(|(place, _)| Reverse(place.start));
        let mut text = texts[side].to_owned();
        masks.into_iter().for_each(|(place, mask)| text.replace_range(place, &mask));
        text
    }))
}

pub(super) fn template(old: &str, new: &str, indent: usize) -> Vec<Line> {
    let Some(texts) = masked([old, new]) else {
        let why = "the diff is not shown: refit cannot parse the template to mask its NoEcho defaults";
        return vec![Line::indent(indent).add(Tone::Warn, why)];
    };
    let [old, new] = texts.map(|text| text.trim_end().replace("\r\n", "\n").replace('\t', "    ") + "\n");
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new);
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(CONTEXT_LINES) {
        let first = hunk.first().map_or(0, |op| op.new_range().start) + 1;
        lines.push(indented(indent).add(Tone::Accent, format!("@ line {first}")));
        for change in hunk.iter().flat_map(|op| diff.iter_changes(op)) {
            let (tone, sign) = match change.tag() {
                ChangeTag::Delete => (Tone::Bad, "- "),
                ChangeTag::Insert => (Tone::Good, "+ "),
                ChangeTag::Equal => (Tone::Dim, "  "),
            };
            let text = change.value().trim_end_matches('\n');
            lines.push(indented(indent).add(tone, sign).hang().add(tone, text));
        }
    }
    lines
}

pub(super) fn resources(changes: &[ResourceChange], indent: usize) -> Vec<Line> {
    let width = changes.iter().map(|change| change.logical_id.len()).max().unwrap_or(0).min(28);
    let mut lines = Vec::new();
    for change in changes {
        let (tone, sign, fate) = match (change.action.as_str(), change.replacement) {
            ("Add", _) => (Tone::Good, "+ ", ""),
            ("Import", _) => (Tone::Good, "+ ", "  imported"),
            ("Remove", _) => match change.policy.as_deref() {
                Some("Retain") => (Tone::Good, "= ", "  retained"),
                Some(ResourceChange::UNKNOWN_POLICY) => (Tone::Warn, "- ", "  may be deleted"),
                _ => (Tone::Bad, "- ", "  deleted"),
            },
            (_, Replacement::Yes) => (Tone::Bad, "± ", "  replaced"),
            (_, Replacement::Maybe) => (Tone::Warn, "± ", "  may be replaced"),
            (_, Replacement::No) => (Tone::Changed, "~ ", ""),
        };
        let old = match change.policy.as_deref().map(|policy| policy.trim_start_matches("ReplaceAnd")) {
            Some("Retain") if !change.is_removal() => "  the old one is retained",
            Some("Snapshot") => "  after a snapshot",
            _ => "",
        };
        // Stack tags reach every resource, and a line for that under each would bury the rest.
        let (tags, properties): (Vec<_>, Vec<_>) =
            change.properties.iter().partition(|it| it.name == "Tags" && it.after.is_none());
        let name =
            indented(indent).add(tone, sign).hang().plain(&change.logical_id).pad_to(indent + 2 + width);
        let line = name.dim(format!("  {}", change.resource_type)).add(tone, fate).dim(old);
        lines.push(line.dim(if tags.is_empty() { "" } else { "  tags" }));
        lines.extend(properties.into_iter().map(|it| property(it, indent + 4)));
        lines.extend(resources(&change.nested, indent + 4));
    }
    lines
}

fn property(property: &PropertyChange, indent: usize) -> Line {
    let shown = |value: &Option<String>, tone| match value.as_deref() {
        None => Line::of(Tone::Dim, "(none)"),
        Some(text) => {
            Line::of(tone, text.replace(NOT_YET_KNOWN, "(known after apply)")).truncated(LONGEST_VALUE)
        }
    };
    let line = Line::indent(indent).dim(&property.name);
    let line = match (&property.before, &property.after) {
        (None, None) => line,
        (_, Some(after)) if after == MASK => line.plain("  ").add(Tone::Changed, MASK),
        (old, new) => {
            line.plain("  ").join(shown(old, Tone::Plain)).dim(" → ").join(shown(new, Tone::Changed))
        }
    };
    line.add(Tone::Bad, if property.replacement == Replacement::Yes { "  forces replacement" } else { "" })
}
