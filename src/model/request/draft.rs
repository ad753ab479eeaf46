//! The edits that are staged in the console.

use std::collections::BTreeMap;

use crate::model::{Edit, Entry, Request, ResourceKey, Rollout, Target};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draft(BTreeMap<ResourceKey, Edit>);

impl Draft {
    pub fn get(&self, key: &ResourceKey) -> Option<&Edit> {
        self.0.get(key)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ResourceKey, &Edit)> {
        self.0.iter()
    }

    pub fn stage(&mut self, key: &ResourceKey, change: impl FnOnce(&mut Edit)) {
        let edit = self.0.entry(key.clone()).or_default();
        change(edit);
        if edit.is_empty() {
            self.0.remove(key);
        }
    }

    pub fn unstage(&mut self, key: &ResourceKey) -> bool {
        self.0.remove(key).is_some()
    }

    pub fn only<'a>(&self, keys: impl IntoIterator<Item = &'a ResourceKey>) -> Self {
        Self(keys.into_iter().filter_map(|key| Some((key.clone(), self.get(key)?.clone()))).collect())
    }

    pub fn of_account(&self, account: &str) -> Self {
        self.only(self.0.keys().filter(|key| *key.scope.account == *account))
    }

    pub fn request(&self, rollout: Rollout) -> Request {
        let entry =
            |(key, edit): (&ResourceKey, &Edit)| Entry::new(Target::Exactly(key.clone()), edit.clone());
        Request { entries: self.iter().map(entry).collect(), rollout, ..Request::default() }
    }
}
