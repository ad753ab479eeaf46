//! Opening a request file into the review, and saving what is staged as one.

use std::collections::BTreeMap;

use super::App;
use crate::console::{
    dialog::FilePrompt,
    message::{Subject, Work},
};
use crate::engine;
use crate::model::{Edit, Form, ResourceKey};
use crate::render::words;
use crate::store::request_file::Staged;

impl App {
    pub(super) fn open_file(&mut self, path: String) {
        self.last_file.clone_from(&path);
        self.review(Subject::File(path), self.dialog_scope.clone());
    }

    pub(super) fn ask_where_to_save(&mut self) {
        let staging = &self.state.staging;
        if !staging.toggles.is_empty() {
            self.warn("A protection flag is still being read. Try again in a moment.");
        } else if staging.draft.is_empty() {
            self.warn("Nothing is staged, so there is nothing to save.");
        } else {
            self.open(FilePrompt::to_save(&words::count(staging.draft.len(), "resource")));
        }
    }

    pub(super) fn save_file(&mut self, path: String) {
        let (draft, lookup) = (&self.state.staging.draft, self.state.cache.observation.lookup());
        let staged = |(key, edit): (&ResourceKey, &Edit)| {
            // Just after a new sign-in, only the pane has it.
            let resource = lookup.resource(key).value().flatten().or(self.panes.get(key))?.clone();
            let settings = resource.settings(Some(edit), &lookup).into_iter();
            let shown = settings.filter(|it| it.form != Form::Secret).map(|it| it.field).collect();
            Some(Staged { resource, edit: edit.clone(), shown, drains: false, fields: Vec::new() })
        };
        let mut edits: Vec<_> = draft.iter().filter_map(staged).collect();
        let scope = edits.first().map(|it| it.resource.key().scope.clone()).unwrap_or_default();
        let plan =
            lookup.within(&scope, || engine::plan(&draft.request(self.config.rollout), &scope, &lookup));
        let plan = plan.unwrap_or_default();
        let changes: BTreeMap<_, _> = plan.changes.iter().map(|change| (&change.key, change)).collect();
        for it in &mut edits {
            if let Some(change) = changes.get(it.resource.key()) {
                (it.drains, it.fields) = (change.drains(), change.fields.clone());
            }
        }
        self.work(Work::SaveRequest(path, edits, plan.risks()));
    }
}
