//! The changes in the review: groups that open and close, and a cursor on a group or one of its members.

use std::collections::HashSet;

use crate::console::keymap::Command;
use crate::model::ResourceKey;
use crate::render::{
    Line,
    group::{Group, GroupedPlan},
};

const MEMBERS_PER_PAGE: usize = 10;

/// Groups are held by their ids, so that both they and the cursor stay as they are when the plan is made again.
#[derive(Default)]
pub struct ReviewList {
    plan: Option<GroupedPlan>,
    open: HashSet<u64>,
    /// A group, and a row in it: 0 for its heading, and then its members.
    cursor: Option<(u64, usize)>,
    /// The line of each group's heading.
    headings: Vec<usize>,
}

impl ReviewList {
    pub fn set(&mut self, plan: Option<GroupedPlan>) {
        self.plan = plan;
    }

    /// Puts the changes after `lines`.
    pub fn append_to(&mut self, lines: &mut Vec<Line>) {
        let Some(plan) = &self.plan else { return };
        let (own, headings) = plan.lines(|group| self.open.contains(&group.id()));
        // The first is blank.
        let skipped = usize::from(lines.is_empty());
        self.headings = headings.into_iter().map(|line| lines.len() + line - skipped).collect();
        lines.extend(own.into_iter().skip(skipped));
    }

    fn groups(&self) -> &[Group] {
        self.plan.as_ref().map_or(&[], |plan| &plan.groups)
    }

    fn member_rows(&self, group: &Group) -> usize {
        let is_listed =
            if group.can_close() { self.open.contains(&group.id()) } else { group.members().len() > 1 };
        if is_listed { group.members().len() } else { 0 }
    }

    /// The index of the selected group, that group, and the row in it.
    fn selected(&self) -> Option<(usize, &Group, usize)> {
        let (id, row) = self.cursor?;
        let (index, group) = self.groups().iter().enumerate().find(|(_, group)| group.id() == id)?;
        Some((index, group, row.min(self.member_rows(group))))
    }

    pub fn selected_line(&self) -> Option<usize> {
        let (index, _, row) = self.selected()?;
        Some(self.headings.get(index)? + row)
    }

    /// How many changes are selected, and the resources whose staged edits they carry out.
    pub fn selection(&self) -> Option<(usize, impl Iterator<Item = &ResourceKey>)> {
        let (_, group, row) = self.selected()?;
        let members = if row == 0 { group.members() } else { &group.members()[row - 1..row] };
        Some((members.len(), members.iter().flat_map(|member| member.serves())))
    }

    pub fn has_choice(&self) -> bool {
        self.groups().len() > 1 || self.groups().iter().any(|group| group.members().len() > 1)
    }

    pub fn select_next(&mut self, forward: bool) {
        let count = self.groups().len().max(1);
        let index = match (self.selected(), forward) {
            (Some((index, ..)), true) => index + 1,
            (Some((index, ..)), false) => index + count - 1,
            (None, true) => 0,
            (None, false) => count - 1,
        };
        self.cursor = self.groups().get(index % count).map(|group| (group.id(), 0));
    }

    /// The group that would open or close, and whether it is open: the selected one, or else the first that can.
    pub fn toggled(&self) -> Option<(u64, bool)> {
        let group = match self.selected() {
            Some((_, group, _)) => Some(group).filter(|it| it.can_close()),
            None => self.groups().iter().find(|it| it.can_close()),
        };
        group.map(|it| (it.id(), self.open.contains(&it.id())))
    }

    pub fn toggle(&mut self) {
        if let Some((id, is_open)) = self.toggled() {
            _ = if is_open { self.open.remove(&id) } else { self.open.insert(id) };
            self.cursor = Some((id, 0));
        }
    }

    /// Moves among the members of the selected group. False if the cursor stays, so that the text scrolls on.
    pub fn step(&mut self, command: Command) -> bool {
        let Some((_, group, row)) = self.selected() else { return false };
        let target = match command {
            Command::Up => row.saturating_sub(1),
            Command::Down => row + 1,
            Command::PageUp => row.saturating_sub(MEMBERS_PER_PAGE),
            Command::PageDown => row + MEMBERS_PER_PAGE,
            _ => row,
        };
        let target = target.min(self.member_rows(group));
        self.cursor = Some((group.id(), target));
        target != row
    }
}
