//! Lays out a plan for the screen. Identical changes are grouped and shown once, with all their targets.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    rc::Rc,
};

use super::order::Natural;
use crate::model::{Change, Consent, Direction, ResourceKey, Scope};
use crate::render::{
    Line, Tone,
    diff::{self, Detail},
    words,
};

const INDENT: usize = 4;
const GAP: usize = 3;
const MAX_NAMED_IN_HEADING: usize = 3;

/// One rendered change. It is cached, so that a large draft is not rendered at every frame.
pub struct ChangeText {
    pub key: ResourceKey,
    /// The instances whose edits a stack carries out.
    served: Vec<ResourceKey>,
    name: Natural,
    heading: Line,
    /// What the heading of a group begins and ends with.
    sign: (Line, Line),
    label: Line,
    /// What follows the label in a list of targets.
    aside: Line,
    /// Of `label` and `aside`.
    widths: (usize, usize),
    has_blocker: bool,
    body: Vec<Line>,
    /// Equal for changes that belong in one group.
    group_hash: u64,
}

impl ChangeText {
    /// `hidden` says that a filter keeps its row off the screen.
    pub fn of(change: &Change, consent: &Consent, detail: Detail, hidden: bool) -> Rc<Self> {
        let mut body = diff::change(change, consent, detail);
        let note = |text| if hidden { text } else { "" };
        let heading = body.remove(0).add(Tone::Warn, note("  hidden by the filter"));
        let sign = heading.spans().first().map(|it| Line::of(it.tone, it.text())).unwrap_or_default();
        let state = match change.resumed {
            _ if change.is_blocked(consent) => Line::of(Tone::Bad, "  blocked"),
            Some(Direction::Back) => Line::of(Tone::Warn, "  going back"),
            _ => Line::default(),
        };
        let text: Vec<_> = body.iter().map(Line::text).collect();
        let shape = (&change.key.scope, change.key.kind, change.resumed.is_some(), state.text(), text);
        let group_hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(shape);
        let aside =
            Line::of(Tone::Dim, change.extra_id().unwrap_or_default()).add(Tone::Warn, note(" (hidden)"));
        let (label, has_blocker) = (Line::of(Tone::Strong, change.label()), change.has_blocker());
        Rc::new(Self {
            key: change.key.clone(),
            served: change.serves().skip(1).collect(),
            name: Natural::of(change.label()),
            heading,
            sign: (sign, state),
            widths: (label.width(), aside.width()),
            label,
            aside,
            has_blocker,
            body,
            group_hash,
        })
    }
}

#[derive(Default)]
pub struct Group {
    /// Never empty.
    members: Vec<Rc<ChangeText>>,
    /// Of the members' labels and asides.
    widest: (usize, usize),
    /// Above the first group of each region, if there are several.
    region_heading: Option<Line>,
}

/// Sorted by region, then blocked changes first, then in the order given.
pub fn groups(changes: impl Iterator<Item = Rc<ChangeText>>) -> Vec<Group> {
    let (mut groups, mut indices) = (Vec::<Group>::new(), HashMap::new());
    for change in changes {
        let index = *indices.entry(change.group_hash).or_insert(groups.len());
        if index == groups.len() {
            groups.push(Group::default());
        }
        let Group { members, widest, .. } = &mut groups[index];
        *widest = (widest.0.max(change.widths.0), widest.1.max(change.widths.1));
        members.push(change);
    }
    groups.sort_by_cached_key(|group| (group.scope().clone(), !group.members[0].has_blocker));
    if let [first, .., last] = &groups[..]
        && first.scope() != last.scope()
    {
        let names_account = first.scope().account != last.scope().account;
        for region in groups.chunk_by_mut(|a, b| a.scope() == b.scope()) {
            region[0].region_heading = Some(diff::place(region[0].scope(), names_account));
        }
    }
    groups
}

/// The stable sort takes one pass over what is in order already.
pub fn by_name(changes: &mut [Rc<ChangeText>]) {
    changes.sort_by(|a, b| (a.key.kind, &a.name, &a.key).cmp(&(b.key.kind, &b.name, &b.key)));
}

impl Group {
    fn scope(&self) -> &Scope {
        &self.members[0].key.scope
    }

    pub fn has(&self, key: &ResourceKey) -> bool {
        self.members.iter().any(|member| member.key == *key || member.served.contains(key))
    }

    pub fn lines(&self, width: usize) -> impl Iterator<Item = Line> {
        let first = &self.members[0];
        let (heading, listed) = match self.members.len() {
            1 => (first.heading.clone(), &[][..]),
            count => {
                let name = if count > MAX_NAMED_IN_HEADING {
                    words::count(count, first.key.kind.noun())
                } else {
                    self.members.iter().map(|member| member.label.text()).collect::<Vec<_>>().join(", ")
                };
                let name = first.sign.0.clone().hang().add(Tone::Strong, name);
                (name.add(Tone::Dim, "  each").join(first.sign.1.clone()), &self.members[..])
            }
        };
        let (label, aside) = self.widest;
        let cell = label + 2 + aside + GAP;
        let across = ((width + GAP).saturating_sub(INDENT) / cell).max(1);
        let targets = listed.chunks(across).map(move |row| {
            let append = |line: Line, (column, member): (usize, &Rc<ChangeText>)| {
                let name = member.label.clone().toned(Tone::Plain).pad_to((label + 2).min(width / 2));
                let gap = if label + 2 > width / 2 { " " } else { "" };
                line.pad_to(INDENT + column * cell).hang().join(name).plain(gap).join(member.aside.clone())
            };
            row.iter().enumerate().fold(Line::default(), append)
        });
        self.region_heading.iter().cloned().chain([heading]).chain(first.body.iter().cloned()).chain(targets)
    }
}
