//! The plan of the staged edits, made from the console's cache.
//!
//! Each resource is planned separately, and only after a change, so that a draft of thousands plans only a
//! few hundred in each frame. Only the resizes that go through an owner are planned together, since several
//! can become one change of a stack.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{cache::Cache, context::Context, keymap::KeyMap};
use crate::engine;
use crate::kinds::Kind;
use crate::model::{Code, Consent, Draft, Identity, Plan, Read, ResourceKey, Rollout};
use crate::render::{
    Detail, Wording,
    group::{self, ChangeText, Group},
};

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
    /// Those that could not be planned, such as for a read that was denied.
    pub failed: BTreeSet<ResourceKey>,
    /// What was last planned together, and the stacks that this changed.
    owned: BTreeSet<ResourceKey>,
}

impl LivePlan {
    /// Risks are accepted or refused only in the review, so none blocks a change here.
    pub fn consent() -> Consent {
        Code::RISKS.into()
    }

    pub fn invalidate<'a>(&mut self, keys: impl IntoIterator<Item = &'a ResourceKey>) {
        self.outdated.extend(keys.into_iter().cloned());
    }

    /// For news of any resource, since a stack's plan rests on instances and stacks that are not staged.
    pub fn invalidate_owned(&mut self) {
        self.outdated.extend(self.owned.first().cloned());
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
        let together = planned_together(draft);
        let mut batches = BTreeMap::<_, Vec<_>>::new();
        if due.iter().any(|key| together.contains(key) || self.owned.contains(key)) {
            due.extend(std::mem::replace(&mut self.owned, together.clone()));
            due.extend(together.iter().cloned());
        }
        for key in &due {
            self.waiting.remove(key);
            self.failed.remove(key);
            let alone = (!together.contains(key)).then_some(key);
            batches.entry((&key.scope, alone)).or_default().push(key);
        }
        self.plan.changes.retain(|change| !due.contains(&change.key));
        self.texts.retain(|text| !due.contains(&text.key));
        for ((scope, alone), batch) in batches {
            let lookup = cache.lookup();
            let request = draft.only(batch.iter().copied()).request(rollout);
            let planned = lookup.within(scope, || engine::plan(&request, scope, &lookup));
            self.failed.extend(
                batch.iter().copied().filter(|it| planned.is_err() && draft.get(it).is_some()).cloned(),
            );
            let mut planned = planned.unwrap_or_default();
            if let Some(identity) = identities.iter().find(|identity| identity.scope == *scope) {
                engine::enforce(&mut planned, &identity.guard, &cache.lookup(), |_| true);
                context.wording(identity, keys).word_plan(&mut planned);
            }
            for mut change in planned.changes {
                // Only the journal knows what refit stopped, so guards on a start are left to the review.
                change.findings.retain(|finding| finding.code != Code::Restart);
                self.texts.push(ChangeText::of(&change, &Self::consent(), Detail::Brief, false));
                self.owned.extend(alone.is_none().then(|| change.key.clone()));
                self.plan.changes.push(change);
            }
            let needs = Some(lookup.needs()).filter(|needs| !needs.is_empty());
            self.waiting.extend(batch.first().copied().cloned().zip(needs));
        }
        self.plan.changes.sort_by(|a, b| a.key.cmp(&b.key));
        group::by_name(&mut self.texts);
        self.groups = group::groups(self.texts.iter().cloned());
        if self.texts.windows(2).any(|pair| pair[0].key.scope.account != pair[1].key.scope.account) {
            group::by_account(&mut self.groups, &context.in_turn(identities));
        }
        true
    }
}

/// The resizes that go through an owner, and the stacks whose own edits they may join.
fn planned_together(draft: &Draft) -> BTreeSet<ResourceKey> {
    let is_any = draft.iter().any(|(_, edit)| edit.instance.through_owner);
    let joined =
        draft.iter().filter(|(key, edit)| edit.instance.through_owner || (is_any && key.kind == Kind::Stack));
    joined.map(|(key, _)| key.clone()).collect()
}
