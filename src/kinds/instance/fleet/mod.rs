//! Plans an entry that describes instances: which there are, which to launch, which are too many.

mod count;
mod launch;
mod launch_checks;
mod launch_only;
mod like;
mod location;
mod match_after_edit;
mod match_at_launch;
mod network;
mod not_copied;
mod numbered_tags;
mod unique_addresses;
mod unmatched;

use self::{count::Matches, numbered_tags::Numbers};
use super::{Fleet, Headcount, Size};
use crate::kinds::{
    Kind,
    common::{findings::unknown, selection::Selection},
};
use crate::model::{Edit, Entry, Error, Lookup, Power, Scope, Selector};
use crate::query;
pub use count::{already_launched, counted_by, launched_by, recount};
pub(crate) use launch::resumed;
pub(crate) use launch_only::differences;
pub(crate) use like::like;
pub(crate) use match_after_edit::check_stays;
pub(crate) use match_at_launch::{check_overlap, validate};
pub(crate) use unique_addresses::Unique;

pub(crate) fn selection<'a>(
    entry: &Entry,
    fleet: &Fleet,
    scope: &Scope,
    lookup: &Lookup<'a>,
) -> Result<Selection<'a>, Error> {
    let edit = &entry.edit;
    let Some(matched) = Matches::find(&fleet.selector, scope, lookup)? else {
        return Ok(Selection::default());
    };
    let terminate = Edit { power: Some(Power::Terminate), ..Edit::default() };
    if edit.removes() {
        let live = matched.live.iter().map(|it| (*it, edit.clone()));
        let members: Vec<_> = live.chain(matched.gone.iter().map(|it| (*it, terminate.clone()))).collect();
        matched.require_all_listed()?;
        let warning = members.is_empty().then(|| unmatched::warning(entry, &fleet.selector, lookup));
        let findings = location::check_terminations(&fleet.blueprint, &[], &matched.live, lookup);
        return Ok(Selection { members, findings, warning, ..Selection::default() });
    }
    let (live, total) = (matched.live.len(), matched.len());
    let (kept, lacking) = match fleet.size {
        Size::More(count) => (live, count as usize),
        Size::Exactly(count) => (live.min(count as usize), (count as usize).saturating_sub(total)),
        Size::Any => (live, usize::from(total == 0 && fleet.can_launch())),
    };
    if matches!(fleet.size, Size::Exactly(count) if total > count as usize) {
        matched.require_all_listed()?;
    }
    let (remaining, surplus) = matched.live.split_at(kept);
    // A `count` with no selector has no members, and must still not give out a number twice.
    let holders = match fleet.selector.is_empty() {
        true => numbered_tags::possible_holders(&edit.tags.set),
        false => Selector::default(),
    };
    let Some(holders) = Matches::find(&holders, scope, lookup)? else { return Ok(Selection::default()) };
    let unlisted_tags = matched.unlisted.iter().chain(&holders.unlisted).map(|past| &past.launch.tags);
    let tags = remaining.iter().chain(&holders.live).map(|it| it.tags()).chain(unlisted_tags);
    let mut numbers = Numbers::new(&edit.tags.set, tags);
    let findings = location::check_terminations(&fleet.blueprint, remaining, surplus, lookup);
    let mut selection = Selection { findings, ..Selection::default() };
    let only_adds = matches!(fleet.size, Size::More(_));
    for (index, member) in remaining.iter().enumerate() {
        let edit = if only_adds { Edit::default() } else { numbers.for_member(index, edit) };
        selection.members.push((*member, edit));
    }
    selection.members.extend(surplus.iter().rev().map(|member| (*member, terminate.clone())));

    // A terminated instance that was named by its id is kept, so that the plan reports it.
    let named = matched.gone.iter().filter(|it| fleet.selector.ids.iter().any(|id| **id == *it.key().id));
    selection.members.extend(named.map(|member| (*member, edit.clone())));
    let found: Vec<_> = selection.members.iter().map(|(member, _)| *member).collect();
    if fleet.size == Size::Any && found.is_empty() && total + lacking == 0 {
        return Err(unmatched::error(&fleet.selector, scope, lookup));
    }
    if !fleet.selector.ids.is_empty() {
        let absent = query::unmatched(&fleet.selector, &found);
        selection.missing = absent.into_iter().map(|(_, id)| scope.key(Kind::Instance, &id)).collect();
    }

    if lacking > 0 {
        let edits = (0..lacking).map(|_| numbers.for_new_member(edit)).collect();
        selection.creations = launch::plan(entry, fleet, edits, total, scope, lookup);
        let held = matched.held_by(&fleet.selector);
        let unread =
            lookup.past_launches().error().map(|error| unknown("the journal's recent launches", error));
        let findings = [held, unread, unmatched::literal_name(&fleet.selector)];
        for change in &mut selection.creations {
            change.findings.extend(findings.iter().flatten().cloned());
        }
    }
    let wanted = match fleet.size {
        Size::Exactly(count) => Some(count),
        Size::Any if lacking > 0 || !matched.unlisted.is_empty() => Some(total.max(1) as u32),
        Size::Any | Size::More(_) => None,
    };
    selection.headcount = wanted.map(|wanted| Headcount {
        origin: entry.origin.clone(),
        scope: scope.clone(),
        selector: fleet.selector.clone(),
        wanted,
        members: matched.members(),
    });
    Ok(selection)
}
