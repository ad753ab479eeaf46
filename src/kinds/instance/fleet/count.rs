//! Counts a selector's instances, including those that were launched too recently for reads to show.

use super::match_at_launch::{may_match, mismatch, split_state_filter};
use crate::kinds::{
    Kind, Resource,
    common::{checks, findings::stale_plan},
    instance::{Headcount, Instance, Launch, Member, PastLaunch, State},
};
use crate::model::{Change, Error, ErrorCode, Finding, Known, Lookup, Plan, Read, Scope, Selector};
use crate::query;

/// The instances that match a selector.
#[derive(Default)]
pub(super) struct Matches<'a> {
    /// Oldest first.
    pub live: Vec<&'a Resource>,
    pub gone: Vec<&'a Resource>,
    /// Launched, and not in any read yet.
    pub unlisted: Vec<&'a PastLaunch>,
    journal: &'a [PastLaunch],
}

impl<'a> Matches<'a> {
    /// `None` until everything has been read.
    pub fn find(selector: &Selector, scope: &Scope, lookup: &Lookup<'a>) -> Result<Option<Self>, Error> {
        if selector.is_empty() {
            return Ok(Some(Self::default()));
        }
        let missed = lookup.misses();
        // States are filtered here and not by EC2, since `running` must also count a pending instance.
        let (any_state, admits) = split_state_filter(selector);
        let mut listed = query::select(&any_state, lookup)?;
        let mut matched =
            Self { journal: lookup.past_launches().value().unwrap_or_default(), ..Self::default() };
        if lookup.misses() > missed {
            return Ok(None);
        }
        for past in matched.journal {
            let token = Some(past.launch.client_token.as_str());
            let is_listed = listed.iter().filter_map(|it| it.instance()).any(|it| {
                it.client_token.as_deref() == token || Some(&*it.key.id) == past.instance_id.as_deref()
            });
            // A launch with no reply may never have happened. While its run holds it, a resume finds out.
            let in_doubt = past.instance_id.is_none() && past.claim.is_some();
            if is_listed || in_doubt || !may_match(&past.launch, &any_state) {
                continue;
            }
            let found = match &past.instance_id {
                Some(id) => lookup.resource(&scope.key(Kind::Instance, id)),
                None => launched_by(&past.launch, lookup),
            };
            match found {
                Known::Failed(error) => return Err(error.to_error("read a recent launch")),
                Known::Is(None) if admits(State::Pending) => matched.unlisted.push(past),
                // A search can lag further behind than a read by id.
                Known::Is(Some(found)) if still_matches(found, past, &any_state) => listed.push(found),
                Known::Is(_) | Known::Unread => {}
            }
        }
        listed.retain(|it| it.instance().is_some_and(|instance| admits(instance.state)));
        listed.sort_by_key(|it| it.instance().map(Instance::age_order));
        (matched.gone, matched.live) = listed.into_iter().partition(|it| it.is_gone());
        Ok((lookup.misses() == missed).then_some(matched))
    }

    pub fn len(&self) -> usize {
        self.live.len() + self.unlisted.len()
    }

    /// Refuses while a launch is not listed yet, since nothing may be terminated on an incomplete count.
    pub fn require_all_listed(&self) -> Result<(), Error> {
        let Some(member) = self.members().into_iter().find(|member| member.state.is_none()) else {
            return Ok(());
        };
        let message = format!("{} was just launched, and EC2 does not show it yet", member.label());
        Err(Error::refused(ErrorCode::Lagging, message).hint("try again in a minute"))
    }

    /// The blocker for new launches while another run has some of its own left to do.
    pub fn held_by(&self, selector: &Selector) -> Option<Finding> {
        let selector = split_state_filter(selector).0;
        let mut ours = self.journal.iter().filter(|past| may_match(&past.launch, &selector));
        ours.find_map(|past| past.claim.as_ref()).map(checks::claimed)
    }

    pub fn members(&self) -> Vec<Member> {
        let live = self.live.iter().filter_map(|it| it.instance()).map(|it| Member {
            id: it.key.id.to_string(),
            name: it.name().map(str::to_owned),
            state: Some(it.state.name().to_owned()),
        });
        let unlisted = self.unlisted.iter().map(|past| Member {
            id: past.instance_id.clone().unwrap_or_else(|| past.launch.client_token.clone()),
            name: past.launch.tags.get("Name").cloned(),
            state: None,
        });
        live.chain(unlisted).collect()
    }
}

/// Whether it matches with the tags and the type that it has now.
fn still_matches(found: &Resource, past: &PastLaunch, selector: &Selector) -> bool {
    let instance_type = found.instance().map(|it| it.instance_type.clone()).unwrap_or_default();
    let now = Launch { instance_type, tags: found.tags().clone(), ..past.launch.clone() };
    mismatch(&now, None, selector).is_none()
}

/// The instance that a launch made, if reads show one.
pub fn launched_by<'a>(launch: &Launch, lookup: &Lookup<'a>) -> Known<'a, Option<&'a Resource>> {
    let has_token = |it: &&Resource| {
        it.instance().is_some_and(|it| it.client_token.as_ref() == Some(&launch.client_token))
    };
    lookup.listing(Read::Instances(vec![launch.search()])).map(|found| found.iter().find(has_token))
}

/// Refuses a plan whose launches or terminations depend on a count that has changed since.
pub fn recount(plan: &Plan, lookup: &Lookup<'_>) -> Result<(), Error> {
    for headcount in plan.headcounts.iter().filter(|it| it.members.len() != it.wanted as usize) {
        let Headcount { selector, scope, .. } = headcount;
        let Some(matched) = lookup.within(scope, || Matches::find(selector, scope, lookup))? else {
            continue;
        };
        let (then, now) = (&headcount.members, &matched.members());
        let only_in = |these: &[Member], others: &[Member], what: &str| {
            let member = these.iter().find(|member| others.iter().all(|other| other.id != member.id))?;
            Some(format!("{} {what}", member.label()))
        };
        let cause = only_in(now, then, "now matches too").or_else(|| only_in(then, now, "no longer matches"));
        if let Some(cause) = cause {
            let message = "the count has moved since the preview, so nothing was changed";
            return Err(Error::refused(ErrorCode::Stale, message).cause(cause).hint("preview it again"));
        }
    }
    Ok(())
}

/// Refuses a saved plan that has launched before. Where neither a read nor the journal can tell,
/// the client token still keeps EC2 from launching again.
pub fn already_launched(plan: &Plan, lookup: &Lookup<'_>) -> Result<(), Error> {
    let launched = |launch: &Launch| {
        let journal = lookup.past_launches().value().unwrap_or_default();
        let noted = journal.iter().find(|past| past.launch.client_token == launch.client_token);
        let shown = launched_by(launch, lookup).value().flatten().map(|found| found.key().id.to_string());
        shown.or_else(|| noted?.instance_id.clone())
    };
    let in_its_scope = |change: &Change| lookup.within(&change.key.scope, || launched(change.launch()?));
    let ids: Vec<_> = plan.changes.iter().filter_map(in_its_scope).collect();
    if ids.is_empty() {
        return Ok(());
    }
    Err(stale_plan(format!("it has already launched {}", ids.join(", "))))
}

/// Whether the change adds an instance to the count, or takes one away.
pub fn counted_by(count: &Headcount, change: &Change) -> bool {
    change.key.scope == count.scope
        && match change.launch() {
            Some(launch) => may_match(launch, &split_state_filter(&count.selector).0),
            None => change.edit.removes() && count.members.iter().any(|it| *it.id == *change.key.id),
        }
}
