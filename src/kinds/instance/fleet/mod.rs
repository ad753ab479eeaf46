//! Plans an entry that describes instances: which there are, which to launch, which are too many.

mod census;
mod fit;
mod fixed;
mod launch;
mod membership;
mod network;
mod numbers;
mod place;
mod staying;
mod unique;
mod unmatched;

use self::{census::Census, numbers::Numbers};
use super::{Fleet, Headcount, Size};
use crate::kinds::{
    Kind,
    common::{findings::unknown, selection::Selection},
};
use crate::model::{Edit, Entry, Error, Known, Lookup, Power, Scope};
use crate::query;
pub use census::{already_launched, launched_by, recount};
pub(crate) use fixed::differences;
pub(crate) use launch::resumed;
pub(crate) use membership::{check_overlap, validate};
pub(crate) use staying::check_stays;
pub(crate) use unique::Unique;

pub(crate) fn selection<'a>(
    entry: &Entry,
    fleet: &Fleet,
    scope: &Scope,
    lookup: &Lookup<'a>,
) -> Result<Selection<'a>, Error> {
    let edit = &entry.edit;
    let Some(census) = Census::take(&fleet.selector, scope, lookup)? else { return Ok(Selection::default()) };
    let terminate = Edit { power: Some(Power::Terminate), ..Edit::default() };
    if edit.removes() {
        let living = census.living.iter().map(|it| (*it, edit.clone()));
        let members: Vec<_> = living.chain(census.gone.iter().map(|it| (*it, terminate.clone()))).collect();
        census.all_shown()?;
        let warning = members.is_empty().then(|| unmatched::warning(entry, &fleet.selector, lookup));
        let findings = place::check_terminations(&fleet.blueprint, &[], &census.living, lookup);
        return Ok(Selection { members, findings, warning, ..Selection::default() });
    }
    let (kept, lacking) = match fleet.size {
        Size::More(count) => (census.living.len(), count as usize),
        Size::Exactly(count) => {
            (census.living.len().min(count as usize), (count as usize).saturating_sub(census.len()))
        }
        Size::Any => (census.living.len(), usize::from(census.len() == 0 && fleet.can_launch())),
    };
    if matches!(fleet.size, Size::Exactly(count) if census.len() > count as usize) {
        census.all_shown()?;
    }
    let (survivors, surplus) = census.living.split_at(kept);
    // A `count` with no selector has no members, and must still not give out a number twice.
    let holders = if fleet.selector.is_empty() {
        numbers::possible_holders(&edit.tags.set)
    } else {
        Default::default()
    };
    let Some(holders) = Census::take(&holders, scope, lookup)? else { return Ok(Selection::default()) };
    let unseen_tags = census.unseen.iter().chain(&holders.unseen).map(|past| &past.launch.tags);
    let mut numbers = Numbers::new(
        &edit.tags.set,
        survivors.iter().chain(&holders.living).map(|it| it.tags()).chain(unseen_tags),
    );
    let findings = place::check_terminations(&fleet.blueprint, survivors, surplus, lookup);
    let mut selection = Selection { findings, ..Selection::default() };
    for (place, member) in survivors.iter().enumerate() {
        let adding = matches!(fleet.size, Size::More(_));
        selection
            .members
            .push((*member, if adding { Edit::default() } else { numbers.for_member(place, edit) }));
    }
    selection.members.extend(surplus.iter().rev().map(|member| (*member, terminate.clone())));

    // One that was asked for by id is not passed over in silence.
    let named = census.gone.iter().filter(|it| fleet.selector.ids.iter().any(|id| **id == *it.key().id));
    selection.members.extend(named.map(|member| (*member, edit.clone())));
    let found: Vec<_> = selection.members.iter().map(|(member, _)| *member).collect();
    if fleet.size == Size::Any && found.is_empty() && census.len() + lacking == 0 {
        return Err(unmatched::error(&fleet.selector, scope, lookup));
    }
    if !fleet.selector.ids.is_empty() {
        let absent = query::unmatched(&fleet.selector, &found);
        selection.missing = absent.into_iter().map(|(_, id)| scope.key(Kind::Instance, &id)).collect();
    }

    if lacking > 0 {
        let edits = (0..lacking).map(|_| numbers.for_newcomer(edit)).collect();
        selection.creations = launch::plan(entry, fleet, edits, census.len(), scope, lookup);
        let held = census.held_by(&fleet.selector);
        let unread = match lookup.past_launches() {
            Known::Failed(error) => Some(unknown("the journal's recent launches", error)),
            _ => None,
        };
        for change in &mut selection.creations {
            change
                .findings
                .extend(held.iter().chain(&unread).cloned().chain(unmatched::literal_name(&fleet.selector)));
        }
    }
    let wanted = match fleet.size {
        Size::Exactly(count) => Some(count),
        Size::Any if lacking > 0 || !census.unseen.is_empty() => Some(census.len().max(1) as u32),
        Size::Any | Size::More(_) => None,
    };
    selection.headcount = wanted.map(|wanted| Headcount {
        origin: entry.origin.clone(),
        scope: scope.clone(),
        selector: fleet.selector.clone(),
        wanted,
        members: census.members(),
    });
    Ok(selection)
}
