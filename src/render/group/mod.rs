//! Shows changes with the same fields and steps once, with their names, and says each finding once.

mod change_text;
mod findings;
mod names;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    rc::Rc,
};

use self::findings::SharedFinding;
use super::{Detail, Line, Tone, diff, words};
use crate::model::{Change, Consent, Grade, Identity, Plan, ResourceKey, Scope, phrase::first_of};
pub use change_text::ChangeText;
pub use names::{Name, Names};

/// A group of up to this many always gives each member a row, with its id.
const MAX_ALWAYS_OPEN: usize = 3;

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// In the order in which each key first comes.
pub(super) fn group_by<T, K: Eq + Hash>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let (mut sets, mut places) = (Vec::<Vec<T>>::new(), HashMap::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert(sets.len());
        match sets.get_mut(place) {
            Some(set) => set.push(item),
            None => sets.push(vec![item]),
        }
    }
    sets
}

pub struct Group {
    /// Never empty, and in the order of their names.
    members: Vec<Rc<ChangeText>>,
    findings: Vec<SharedFinding>,
    /// Above the first group of each region, if there are several.
    region_heading: Option<Line>,
}

/// The stable sort takes one pass over what is in order already.
pub fn by_name(changes: &mut [Rc<ChangeText>]) {
    changes.sort_by(|a, b| (a.key.kind, &a.order, &a.key).cmp(&(b.key.kind, &b.order, &b.key)));
}

/// Sorted by region, then blocked changes first, then in the order given.
pub fn groups(changes: impl Iterator<Item = Rc<ChangeText>>) -> Vec<Group> {
    let sets = group_by(changes, |it| it.shape);
    let group = |mut members: Vec<_>| {
        by_name(&mut members);
        Group { findings: findings::collect(&members, |_| true), members, region_heading: None }
    };
    let mut groups: Vec<_> = sets.into_iter().map(group).collect();
    groups.sort_by_cached_key(|group| (group.scope().clone(), group.members[0].rank));
    if let [first, .., last] = &groups[..]
        && first.scope() != last.scope()
    {
        for region in groups.chunk_by_mut(|a, b| a.scope() == b.scope()) {
            region[0].region_heading = Some(diff::place(region[0].scope(), None));
        }
    }
    groups
}

/// Puts the groups in the order of `accounts`, and names the account and its profile above each region.
pub fn by_account(groups: &mut [Group], accounts: &[&Identity]) {
    let turn = |group: &Group| accounts.iter().position(|it| it.scope.account == group.scope().account);
    groups.sort_by_key(turn);
    for region in groups.chunk_by_mut(|a, b| a.scope() == b.scope()) {
        let name = turn(&region[0]).map(|turn| accounts[turn].account_name());
        region[0].region_heading = Some(diff::place(region[0].scope(), name.as_deref()));
    }
}

impl Group {
    /// The same for the same change in a later plan, whichever resources get it.
    pub fn id(&self) -> u64 {
        self.members[0].shape
    }

    pub fn members(&self) -> &[Rc<ChangeText>] {
        &self.members
    }

    pub fn has(&self, key: &ResourceKey) -> bool {
        self.members.iter().any(|member| member.serves().any(|it| it == key))
    }

    pub fn can_close(&self) -> bool {
        self.members.len() > MAX_ALWAYS_OPEN
    }

    fn scope(&self) -> &Scope {
        &self.members[0].key.scope
    }

    fn heading(&self) -> Line {
        let first = &self.members[0];
        let start = first.mark.clone().hang();
        match self.members.len() {
            1 => {
                let hidden = if first.name.hidden { "  hidden by the filter" } else { "" };
                start.join(first.title.clone()).add(Tone::Warn, hidden)
            }
            count => start.add(Tone::Strong, words::count(count, first.noun)),
        }
        .join(first.state.clone())
    }

    /// The group on its own, for a small pane: with all its findings, and only a few names.
    pub fn brief(&self, width: usize) -> Vec<Line> {
        let names = Names::new([], width, MAX_ALWAYS_OPEN);
        let mut heading = self.heading();
        if self.members.len() > 1 {
            let labels = self.members.iter().map(|it| it.name.listed());
            heading = heading.plain("  ").plain(first_of(MAX_ALWAYS_OPEN, labels));
        }
        let mut lines = Vec::from_iter(self.region_heading.clone());
        lines.push(heading);
        lines.extend(self.members[0].rows.iter().cloned());
        lines.extend(self.findings.iter().flat_map(|it| it.lines(&self.members, true, &names)));
        lines
    }

    /// A row for each member, with the findings that set it apart from the others.
    fn member_rows(&self, width: usize) -> impl Iterator<Item = Line> {
        let label = |it: &ChangeText| Line::indent(2).plain(&it.name.label);
        let widest = self.members.iter().map(|it| label(it).width()).max().unwrap_or(0).min(width / 2);
        let common = self.findings.iter().filter(|it| it.is_on_all(&self.members));
        let common: HashSet<_> = common.map(|it| it.text().likeness).collect();
        self.members.iter().map(move |member| {
            let row =
                label(member).pad_to(widest).plain("  ").dim(member.name.id.as_deref().unwrap_or_default());
            let row = row.add(Tone::Warn, if member.name.hidden { " (hidden)" } else { "" });
            let own = member.findings.iter().filter(|it| !common.contains(&it.likeness));
            own.fold(row, |row, it| row.plain("  ").add(diff::tone(it.grade), it.code.name())).trimmed()
        })
    }
}

/// A whole plan in groups.
pub struct GroupedPlan {
    pub groups: Vec<Group>,
    changes: Vec<Rc<ChangeText>>,
    /// The findings that several groups have. They are said for the plan, and left out of the groups.
    shared: Vec<SharedFinding>,
    lifted: HashSet<u64>,
    remarks: Vec<Group>,
    names: Names,
}

impl GroupedPlan {
    /// Lists of names wrap at `width`, and count those past `most_names`.
    pub fn of(
        plan: &Plan,
        consent: &Consent,
        hidden: &BTreeSet<ResourceKey>,
        width: usize,
        most_names: usize,
    ) -> Self {
        let text = |it: &Change| ChangeText::of(it, consent, Detail::Full, hidden.contains(&it.key));
        let mut changes: Vec<_> = plan.changes.iter().map(text).collect();
        let remarks = groups(plan.remarks.iter().map(ChangeText::of_remark));
        let groups = groups(changes.iter().cloned());
        by_name(&mut changes);
        let mut seen = HashSet::new();
        let said = groups.iter().flat_map(|group| &group.findings).map(|it| it.text().likeness);
        let lifted: HashSet<_> = said.filter(|it| !seen.insert(*it)).collect();
        let shared = findings::collect(&changes, |it| lifted.contains(&it.likeness));
        let labels = plan.changes.iter().chain(&plan.remarks).map(Change::label);
        Self { groups, changes, shared, lifted, remarks, names: Names::new(labels, width, most_names) }
    }

    /// For a plan that joins those of several accounts.
    pub fn in_accounts(mut self, accounts: &[&Identity]) -> Self {
        by_account(&mut self.groups, accounts);
        by_account(&mut self.remarks, accounts);
        self
    }

    /// The lines, with a blank one before each block, and the line of each group's heading. The members of an
    /// open group are on the lines that follow its heading.
    pub fn lines(&self, is_open: impl Fn(&Group) -> bool) -> (Vec<Line>, Vec<usize>) {
        let (warnings, obstacles): (Vec<_>, Vec<_>) =
            self.shared.iter().partition(|it| it.text().grade == Grade::Warning);
        let (mut lines, mut headings) = (self.shared_lines("Blockers and risks", &obstacles), Vec::new());
        for group in &self.groups {
            lines.push(Line::default());
            lines.extend(group.region_heading.clone());
            headings.push(lines.len());
            lines.extend(self.group_lines(group, is_open(group), &self.lifted));
        }
        lines.extend(self.shared_lines("Warnings", &warnings));
        for group in &self.remarks {
            lines.push(Line::default());
            lines.extend(group.region_heading.clone());
            lines.extend(self.group_lines(group, false, &HashSet::new()));
        }
        (lines, headings)
    }

    fn shared_lines(&self, what: &str, findings: &[&SharedFinding]) -> Vec<Line> {
        if findings.is_empty() {
            return Vec::new();
        }
        let heading = Line::of(Tone::Strong, what).dim(" that several changes share");
        let lines = findings.iter().flat_map(|it| it.lines(&self.changes, false, &self.names));
        [Line::default(), heading].into_iter().chain(lines).collect()
    }

    fn group_lines(&self, group: &Group, is_open: bool, lifted: &HashSet<u64>) -> Vec<Line> {
        let (above, own): (Vec<_>, Vec<_>) =
            group.findings.iter().partition(|it| lifted.contains(&it.text().likeness));
        // A blocked group says why, even if the finding itself is further up.
        let mut causes: Vec<_> =
            above.iter().filter(|it| it.text().blocks).map(|it| it.text().code.name()).collect();
        causes.dedup();
        let mut lines = vec![group.heading().aside(&causes.join(", "))];
        if group.can_close() && !is_open {
            lines.extend(self.names.list(Line::indent(2), 2, group.members.iter().map(|it| &it.name)));
        } else if group.members.len() > 1 {
            lines.extend(group.member_rows(self.names.width));
        }
        lines.extend(group.members[0].rows.iter().cloned());
        lines.extend(own.into_iter().flat_map(|it| it.lines(&group.members, true, &self.names)));
        lines
    }
}
