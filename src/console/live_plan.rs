//! The plan of the staged edits, made from the console's cache.
//!
//! Each resource is planned separately, and only after a change, so that a draft of thousands plans only a
//! few hundred in each frame.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{
    cache::Cache,
    context::Context,
    keymap::KeyMap,
    pane::diff::{self, ChangeText, Group},
};
use crate::engine;
use crate::model::{Code, Consent, Draft, Identity, Plan, Read, ResourceKey, Rollout};
use crate::render::{Wording, diff::Detail};

const PLANNED_PER_FRAME: usize = 400;

#[derive(Default)]
pub(super) struct LivePlan {
    /// Its changes are in the order of their keys.
    pub plan: Plan,
    pub groups: Vec<Group>,
    /// In the order of their names.
    texts: Vec<Rc<ChangeText>>,
    /// What each resource's plan is still waiting for.
    waiting: BTreeMap<ResourceKey, BTreeSet<Read>>,
    outdated: BTreeSet<ResourceKey>,
}

impl LivePlan {
    /// Risks are accepted or refused only in the review, so none blocks a change here.
    pub fn consent() -> Consent {
        Code::RISKS.into()
    }

    pub fn invalidate<'a>(&mut self, keys: impl IntoIterator<Item = &'a ResourceKey>) {
        self.outdated.extend(keys.into_iter().cloned());
    }

    pub fn needs(&self) -> impl Iterator<Item = &Read> {
        self.waiting.values().flatten()
    }

    /// Whether planning has work left that waits for no read.
    pub fn is_behind(&self) -> bool {
        !self.outdated.is_empty()
    }

    pub fn is_final(&self) -> bool {
        self.waiting.is_empty() && !self.is_behind()
    }

    /// Plans the next batch of outdated resources. True if there were any.
    pub fn catch_up(
        &mut self,
        draft: &Draft,
        rollout: Rollout,
        cache: &Cache,
        identities: &[Identity],
        context: &Context,
        keys: &KeyMap,
    ) -> bool {
        // All unstaged resources are dropped at once: it is cheap, and they must not show as staged.
        let mut due: BTreeSet<_> = self.outdated.extract_if(.., |key| draft.get(key).is_none()).collect();
        due.extend(std::iter::from_fn(|| self.outdated.pop_first()).take(PLANNED_PER_FRAME));
        if due.is_empty() {
            return false;
        }
        self.plan.changes.retain(|change| !due.contains(&change.key));
        self.texts.retain(|text| !due.contains(&text.key));
        for key in due {
            self.waiting.remove(&key);
            let lookup = cache.lookup();
            let request = draft.only([&key]).request(rollout);
            let planned = lookup.within(&key.scope, || engine::plan(&request, &key.scope, &lookup));
            let mut planned = planned.unwrap_or_default();
            if let Some(identity) = identities.iter().find(|identity| identity.scope == key.scope) {
                engine::enforce(&mut planned, &identity.guard, &cache.lookup(), |_| true);
                context.wording(identity, keys).word_plan(&mut planned);
            }
            for mut change in planned.changes {
                // Only the journal knows what refit stopped, so guards on a start are left to the review.
                change.findings.retain(|finding| finding.code != Code::Restart);
                self.texts.push(ChangeText::of(&change, &Self::consent(), Detail::Brief, false));
                self.plan.changes.push(change);
            }
            self.waiting.extend(Some((key, lookup.needs())).filter(|(_, needs)| !needs.is_empty()));
        }
        self.plan.changes.sort_by(|a, b| a.key.cmp(&b.key));
        diff::by_name(&mut self.texts);
        self.groups = diff::groups(self.texts.iter().cloned());
        true
    }
}
