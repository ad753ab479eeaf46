//! A plan laid out for a screen: changes that read alike are told once, with all their targets.

use std::collections::{BTreeSet, HashMap};

use crate::{
    model::{Change, Code, Consent, Plan, ResourceKey},
    render::{
        Line, Tone,
        diff::{self, Detail},
        words,
    },
};

const INDENT: usize = 4;
const GAP: usize = 3;
const MOST_ROWS_BEFORE: usize = 2;

pub struct Group {
    heading: Line,
    body: Vec<Line>,
    members: Vec<(ResourceKey, Line)>,
}

/// In the plan's order. `hidden` are the targets that a filter keeps off the screen.
pub fn groups(plan: &Plan, consent: &Consent, detail: Detail, hidden: &BTreeSet<ResourceKey>) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut places = HashMap::new();
    for change in &plan.changes {
        let mut body = diff::change(change, consent, detail);
        let note = if hidden.contains(&change.key) { "  hidden by the filter" } else { "" };
        let heading = body.remove(0).add(Tone::Warn, note);
        let text: Vec<_> = body.iter().map(Line::text).collect();
        let place = *places.entry((change.key.kind, change.resumed.is_some(), text)).or_insert(groups.len());
        let title = diff::title(change).add(Tone::Warn, if note.is_empty() { "" } else { " (hidden)" });
        let member = (change.key.clone(), title);
        match groups.get_mut(place) {
            Some(group) => {
                group.members.push(member);
                group.heading = shared_heading(change, consent, group.members.len());
            }
            None => groups.push(Group { heading, body, members: vec![member] }),
        }
    }
    groups
}

fn shared_heading(change: &Change, consent: &Consent, count: usize) -> Line {
    let name = Line::of(Tone::Strong, words::count(count, change.key.kind.noun()))
        .add(Tone::Dim, "  the same for each");
    match change.is_blocked(consent) {
        true => Line::of(Tone::Bad, "✗ ").join(name).add(Tone::Bad, "  blocked"),
        false if change.has_risk(Code::Terminate) => Line::of(Tone::Bad, "- ").join(name),
        false => Line::of(Tone::Changed, "~ ").join(name),
    }
}

impl Group {
    pub fn has(&self, key: &ResourceKey) -> bool {
        self.members.iter().any(|(member, _)| member == key)
    }

    pub fn lines(&self, width: usize) -> impl Iterator<Item = Line> {
        let listed = if self.members.len() > 1 { &self.members[..] } else { &[] };
        let cell = listed.iter().map(|(_, title)| title.width()).max().unwrap_or(0) + GAP;
        let across = ((width + GAP).saturating_sub(INDENT) / cell).max(1);
        let targets = listed.chunks(across).map(move |row| {
            let place = |line: Line, (column, (_, title)): (usize, &(_, Line))| {
                line.pad_to(INDENT + column * cell).hang().join(title.clone())
            };
            row.iter().enumerate().fold(Line::default(), place)
        });
        // A long list must not push what happens to it out of view.
        let (before, after) = if targets.len() > MOST_ROWS_BEFORE {
            (&self.body[..], &[][..])
        } else {
            (&[][..], &self.body[..])
        };
        [self.heading.clone()]
            .into_iter()
            .chain(before.iter().cloned())
            .chain(targets)
            .chain(after.iter().cloned())
    }
}
