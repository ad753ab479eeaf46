//! A plan laid out for a screen: changes that read alike are told once, with all their targets.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    rc::Rc,
};

use super::order::Natural;
use crate::model::{Change, Consent, Direction, ResourceKey};
use crate::render::{
    Line, Tone,
    diff::{self, Detail},
    words,
};

const INDENT: usize = 4;
const GAP: usize = 3;
const MOST_NAMED_IN_HEADING: usize = 3;

/// One change in words. It is kept, so that a large draft is not put into words at every frame.
pub struct ChangeText {
    pub key: ResourceKey,
    name: Natural,
    heading: Line,
    /// What the heading of a group begins and ends with.
    sign: (Line, Line),
    label: Line,
    /// What follows the label in a list of targets.
    aside: Line,
    /// Of those two.
    widths: (usize, usize),
    has_blocker: bool,
    body: Vec<Line>,
    /// Equal for changes that read alike.
    likeness: u64,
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
        let likeness = BuildHasherDefault::<DefaultHasher>::new().hash_one((
            &change.key.scope,
            change.key.kind,
            change.resumed.is_some(),
            state.text(),
            text,
        ));
        let aside =
            Line::of(Tone::Dim, change.extra_id().unwrap_or_default()).add(Tone::Warn, note(" (hidden)"));
        let (label, has_blocker) = (Line::of(Tone::Strong, change.label()), change.has_blocker());
        Rc::new(Self {
            key: change.key.clone(),
            name: Natural::of(change.label()),
            heading,
            sign: (sign, state),
            widths: (label.width(), aside.width()),
            label,
            aside,
            has_blocker,
            body,
            likeness,
        })
    }
}

pub struct Group {
    /// Never empty.
    members: Vec<Rc<ChangeText>>,
    /// Of the labels, and of what follows them.
    widest: (usize, usize),
    /// Above the first group of each region, if there are several.
    place: Option<Line>,
}

/// By region; in each, what cannot be done, and then the rest in the order given.
pub fn groups(changes: impl Iterator<Item = Rc<ChangeText>>) -> Vec<Group> {
    let (mut groups, mut places) = (Vec::<Group>::new(), HashMap::new());
    for texts in changes {
        let place = *places.entry(texts.likeness).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Group { members: Vec::new(), widest: (0, 0), place: None });
        }
        let (label, aside) = groups[place].widest;
        groups[place].widest = (label.max(texts.widths.0), aside.max(texts.widths.1));
        groups[place].members.push(texts);
    }
    groups.sort_by_cached_key(|group| (group.members[0].key.scope.clone(), !group.members[0].has_blocker));
    let scopes = || groups.iter().map(|group| &group.members[0].key.scope);
    if let (Some(first), Some(last)) = (scopes().next().cloned(), scopes().next_back().cloned())
        && first != last
    {
        for region in groups.chunk_by_mut(|a, b| a.members[0].key.scope == b.members[0].key.scope) {
            region[0].place =
                Some(diff::place(&region[0].members[0].key.scope, first.account != last.account));
        }
    }
    groups
}

/// The stable sort takes one pass over what is in order already.
pub fn by_name(changes: &mut [Rc<ChangeText>]) {
    changes.sort_by(|a, b| (a.key.kind, &a.name, &a.key).cmp(&(b.key.kind, &b.name, &b.key)));
}

impl Group {
    pub fn has(&self, key: &ResourceKey) -> bool {
        self.members.iter().any(|member| member.key == *key)
    }

    pub fn lines(&self, width: usize) -> impl Iterator<Item = Line> {
        let first = &self.members[0];
        let (heading, listed) = match self.members.len() {
            1 => (first.heading.clone(), &[][..]),
            count => {
                let names: Vec<_> = self
                    .members
                    .iter()
                    .take(MOST_NAMED_IN_HEADING + 1)
                    .map(|texts| texts.label.text())
                    .collect();
                let name = if count > MOST_NAMED_IN_HEADING {
                    words::count(count, first.key.kind.noun())
                } else {
                    names.join(", ")
                };
                let name = first.sign.0.clone().hang().add(Tone::Strong, name);
                (name.add(Tone::Dim, "  each").join(first.sign.1.clone()), &self.members[..])
            }
        };
        let (label, aside) = self.widest;
        let cell = label + 2 + aside + GAP;
        let across = ((width + GAP).saturating_sub(INDENT) / cell).max(1);
        let targets = listed.chunks(across).map(move |row| {
            let place = |line: Line, (column, texts): (usize, &Rc<ChangeText>)| {
                let name = texts.label.clone().toned(Tone::Plain).pad_to((label + 2).min(width / 2));
                line.pad_to(INDENT + column * cell)
                    .hang()
                    .join(name)
                    .plain(if label + 2 > width / 2 { " " } else { "" })
                    .join(texts.aside.clone())
            };
            row.iter().enumerate().fold(Line::default(), place)
        });
        self.place.clone().into_iter().chain([heading]).chain(first.body.iter().cloned()).chain(targets)
    }
}
