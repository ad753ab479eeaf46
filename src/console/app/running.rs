//! Opens reviews, starts runs, and follows a run to its end.

use std::{collections::BTreeSet, sync::Arc};

use super::App;
use crate::console::{
    dialog::{Intent, Review, RunView},
    keymap::Command,
    live_run::LiveRun,
    message::{Subject, Work},
    pane::Focus,
};
use crate::engine::Preview;
use crate::model::{
    Change, Consent, Direction, Edit, Entry, Error, Event, Fact, Field, Progress, Read, Report, ResourceKey,
    Rollout, Run, RunState, RunSummary, Scope, Status, Target,
};
use crate::render::{self, Line, Tone, Wording};

impl App {
    pub fn running(&self) -> Option<&Run> {
        self.run.as_ref().filter(|live| live.is_running()).map(|live| &live.run)
    }

    pub(super) fn review_staged(&mut self) {
        if self.running().is_some() || self.run.as_mut().is_some_and(|live| std::mem::take(&mut live.unseen))
        {
            self.open(RunView::default());
        } else if self.state.staging.is_empty() {
            let [resize, tags, protect] =
                [Command::Resize, Command::EditTags, Command::Protect].map(|it| self.key(it));
            self.warn(format!(
                "Nothing is staged. Stage a change first, with {resize}, {tags} or {protect}."
            ));
        } else {
            // A plan covers one account: that of the current row, if anything is staged there.
            let (staged, current) = (self.state.staging.keys(), self.current_scope());
            let key = staged.iter().find(|key| key.scope.account == current.account).or(staged.first());
            self.review(Subject::Staged, key.map_or(current, |key| key.scope.clone()));
        }
    }

    pub(super) fn review_launch(&mut self, targets: Vec<ResourceKey>) {
        let [key] = &targets[..] else {
            return self.warn(format!("A launch copies one instance, and {} are marked.", targets.len()));
        };
        let entry = Entry::new(Target::like(Target::Exactly(key.clone())), Edit::default());
        self.review(Subject::Launch(Box::new(entry)), key.scope.clone());
    }

    pub(super) fn review_undo(&mut self) {
        let history = &self.panes.history;
        // The journal says which run is the last, since another process may have added one.
        let (id, run) = match self.panes.focus {
            Focus::History => (history.current().map(|run| run.id.clone()), history.current()),
            Focus::Resources(_) | Focus::Advice => {
                (Some("last".to_owned()), history.runs().iter().find(|run| !run.is_imported))
            }
        };
        if run.is_some_and(|run| run.state() == RunState::Unfinished) {
            let [history, resume, back] =
                [Command::ShowHistory, Command::Resume, Command::RollBack].map(|it| self.key(it));
            let advice = format!("In History ({history}), {resume} resumes it and {back} rolls it back.");
            return self.warn(format!("That run did not finish. {advice}"));
        }
        let Some(id) = id else { return self.warn("There is no run to undo.") };
        self.review(Subject::Undo(id), run.map_or_else(|| self.current_scope(), |run| run.scope.clone()));
    }

    /// The run under the cursor, if it is unfinished and free. Otherwise it warns, or offers to take the run over.
    fn unfinished_run(&mut self) -> Option<RunSummary> {
        let run = self.panes.history.current()?.clone();
        let is_open = matches!(run.state(), RunState::Running | RunState::Unfinished);
        if is_open && run.holder.as_ref().is_some_and(|it| it.remote.is_some()) {
            let mut text = render::run::to_take_over(&run, self.state.now);
            text.push(
                "refit first waits for it to let go, or to stay silent for longer than its lease.".into(),
            );
            self.confirm(
                &format!("Take over run {}?", run.id),
                text,
                "take over",
                Intent::Work(Work::TakeOver(run.into())),
            );
            return None;
        }
        if run.state() != RunState::Unfinished {
            self.warn(format!("That is for an unfinished run, and {} is {}.", run.id, run.state().label()));
            return None;
        }
        Some(run)
    }

    pub(super) fn on_taken_over(&mut self, id: &str) {
        let [resume, back, abandon] =
            [Command::Resume, Command::RollBack, Command::Abandon].map(|it| self.key(it));
        self.notify(format!(
            "Run {id} is free: {resume} resumes it, {back} rolls it back, {abandon} abandons it."
        ));
        self.work(Work::History);
    }

    pub(super) fn review_resume(&mut self, direction: Direction) {
        if let Some(run) = self.unfinished_run() {
            self.review(Subject::Resume(run.id, direction), run.scope);
        }
    }

    pub(super) fn ask_to_abandon(&mut self) {
        let Some(run) = self.unfinished_run() else { return };
        let effect = "Its resources stay exactly as they are now, and other plans may touch them again.";
        let mut text = vec![effect.to_owned()];
        if let Some(names) = left_stopped(&run) {
            text.push(format!("It may have left {names} stopped, and nothing will start that again."));
        }
        text.extend(
            run.still_to_do.iter().map(|it| format!("Still to do for {it}. An undo of the run does that.")),
        );
        self.confirm(
            &format!("Abandon run {}?", run.id),
            text,
            "abandon",
            Intent::Work(Work::Abandon(run.into())),
        );
    }

    pub(super) fn review(&mut self, subject: Subject, scope: Scope) {
        if self.running().is_some() {
            return self.warn("A run is in progress. Wait for it to end.");
        }
        if !self.auth.signed_in {
            return self.warn_signed_out();
        }
        self.open(Review::new(subject.clone()));
        self.dialog_scope = scope;
        (self.review_drains, self.review_snapshots) = (None, false);
        self.preview(subject);
    }

    pub(super) fn preview(&mut self, subject: Subject) {
        self.preview_ticket += 1;
        self.reviews_staged = subject == Subject::Staged;
        self.review_waits = subject == Subject::Staged && !self.state.staging.toggles.is_empty();
        if !self.review_waits {
            let account = self.dialog_scope.account.clone();
            let rollout =
                Rollout { drain: self.review_drains.or(self.config.rollout.drain), ..self.config.rollout };
            let mut staged = self.state.staging.draft.of_account(&account).request(rollout);
            for edit in staged.entries.iter_mut().map(|entry| &mut entry.edit.instance) {
                edit.snapshot =
                    self.review_snapshots && (edit.instance_type.is_some() || !edit.volumes.is_empty());
            }
            self.work(Work::Preview { account, ticket: self.preview_ticket, subject, staged });
        }
    }

    /// The plan is made again, since a change's steps and findings can depend on the others.
    pub(super) fn unstage_reviewed(&mut self, keys: Vec<ResourceKey>) {
        self.unstage(keys);
        if self.state.staging.draft.of_account(&self.dialog_scope.account).is_empty() {
            self.dialogs.pop();
        } else {
            self.preview(Subject::Staged);
        }
    }

    pub(super) fn on_previewed(&mut self, preview: Result<Box<Preview>, Error>) {
        if let Err(error) = &preview {
            self.log_error(error);
        }
        let preview = preview.map(Arc::from);
        self.dialogs.iter_mut().for_each(|dialog| dialog.previewed(preview.clone()));
    }

    pub(super) fn apply(&mut self, preview: Arc<Preview>, consent: Consent) {
        let plan = &preview.plan;
        let mut live =
            LiveRun { left_out: plan.blocked(&consent).count(), began: self.state.now, ..LiveRun::default() };
        if self.reviews_staged {
            // Only what is blocked stays staged.
            live.edits = self.state.staging.draft.of_account(&plan.scope.account);
            live.edits.iter().for_each(|(key, _)| _ = self.state.staging.unstage(key));
            for key in plan.blocked(&consent).flat_map(Change::serves) {
                let staged = live.edits.get(&key).cloned().unwrap_or_default();
                self.state.staging.edit(&key, |edit| *edit = staged);
            }
            self.panes.lists.iter_mut().for_each(|pane| pane.clear_marks());
        }
        self.run = Some(live);
        let scope = preview.plan.scope.clone();
        self.work(Work::Apply(preview, consent));
        self.open(RunView::default());
        self.dialog_scope = scope;
    }

    pub(super) fn halt(&mut self) {
        if let Some(live) = self.run.as_mut().filter(|live| live.is_running()) {
            live.halting = true;
            self.work(Work::Interrupt);
        }
    }

    pub(super) fn ask_to_force(&mut self) {
        let Some(live) = &self.run else { return };
        let stuck = live.stuck();
        let names: Vec<_> =
            live.run.plan.changes.iter().filter(|it| stuck.contains(&it.key)).map(Change::label).collect();
        if names.is_empty() {
            return self.warn("No stop is stuck.");
        }
        let risk = "force-stop risk: this is like pulling the plug. Nothing is flushed to disk, so check the file systems afterwards.";
        let title = format!("Force {} to stop?", names.join(", "));
        self.confirm(&title, [risk.to_owned()], "force", Intent::Work(Work::Force(stuck)));
    }

    pub(super) fn on_progress(&mut self, progress: &Progress) {
        self.run.iter_mut().for_each(|live| live.follow(progress));
        match progress {
            Progress::Change { key, event: Event::Ended(outcome), .. } => {
                for (field, value) in &outcome.now {
                    if let (Field::Protection(which), Some(on)) = (field, value.flag()) {
                        self.on_reading(Read::Protection(key.clone(), *which), Ok(Fact::Flag(on)));
                    }
                }
                self.state.cache.reread([Read::Resource(key.clone()), Read::Health(key.clone())]);
                if outcome.now.keys().any(|field| matches!(field, Field::Volume(..))) {
                    self.state.cache.forget(|read, _| {
                        matches!(read, Read::Volumes(of) | Read::CurrentVolumes(of) | Read::Modification(of, _) if of == key)
                    });
                }
            }
            Progress::Change { key, event: Event::Settled, .. } => {
                self.state.cache.reread([Read::Resource(key.clone())])
            }
            Progress::Change { event: Event::Stuck, .. } if self.dialogs.is_empty() => {
                self.warn(format!("A stop is stuck. Press {} to see the run.", self.key(Command::Review)));
            }
            Progress::Started { .. } => self.work(Work::History),
            _ => {}
        }
    }

    pub(super) fn on_run_ended(&mut self, report: &Report) {
        let Some(mut live) = self.run.take() else { return };
        live.end(report, self.state.now);
        // What was never begun is staged again, unless something newer is.
        let not_begun = |key| match report.outcomes.get(key) {
            Some(outcome) => {
                matches!(outcome.status, Status::Skipped | Status::Blocked) && !outcome.resumable
            }
            None => report.outcomes.is_empty(),
        };
        let idle = live.run.plan.changes.iter().filter(|change| not_begun(&change.key));
        let unserved: BTreeSet<_> = idle.flat_map(Change::serves).collect();
        for (key, taken) in live.edits.iter().filter(|(key, _)| not_begun(*key) || unserved.contains(*key)) {
            if self.state.staging.draft.get(key).is_none() && self.panes.get(key).is_some() {
                self.state.staging.edit(key, |edit| *edit = taken.clone());
            }
        }
        let watched = self.dialogs.iter().any(|dialog| dialog.shows_the_run());
        match &report.error {
            Some(error) if watched => self.log_error(error),
            Some(error) => {
                let hint = format!("{} shows the run", self.key(Command::Review));
                self.show_error(&Error { cause: None, ..error.clone() }.hint(hint));
                live.unseen = true;
            }
            None if watched => {}
            None => self.notify(format!("Run {} is done: {}.", live.run.id, live.tally().text())),
        }
        self.run = Some(live);
        self.state.cache.forget(|read, _| matches!(read, Read::TargetScan(..) | Read::TargetGroup(..)));
        self.reread_stacks();
        self.list_everything();
    }

    /// The error to print on exiting in the middle of a run.
    pub fn interrupted_error(&self) -> Option<Error> {
        let run = self.running()?;
        let wording = self.context.command_wording(self.state.identity_of(&run.plan.scope));
        Some(wording.error(&render::run::cut_short(run)))
    }

    /// The result of the last run, to print after the console closes.
    pub fn exit_summary(&self) -> Vec<Line> {
        let Some(live) = self.run.as_ref().filter(|live| live.is_recorded()) else { return Vec::new() };
        let mut lines = vec![Line::of(Tone::Strong, format!("run {}: ", live.run.id)).join(live.tally())];
        for (change, log) in live.run.changes() {
            if let Some(mut outcome) = log.outcome.clone().filter(|it| !it.is_as_planned(change)) {
                let identity = self.state.identity_of(&change.key.scope);
                self.context.command_wording(identity).word_outcome(&mut outcome);
                lines.extend(render::run::outcome(change, &outcome));
            }
        }
        lines
    }
}

/// The names of the instances that an unfinished run may have left stopped.
pub(super) fn left_stopped(run: &RunSummary) -> Option<String> {
    let names: Vec<_> = run.down.iter().map(|instance| instance.label.as_str()).collect();
    (!names.is_empty()).then(|| names.join(", "))
}
