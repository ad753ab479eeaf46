//! Opens reviews, starts runs, and follows a run to its end.

use std::{collections::BTreeSet, sync::Arc};

use super::App;
use crate::console::{
    dialog::{Intent, Review, RunView},
    keymap::Command,
    live_run::{LiveRun, Turn},
    message::{Previews, Subject, Work},
    pane::Focus,
};
use crate::engine::Preview;
use crate::model::{
    Change, Consent, Direction, Draft, Edit, Entry, Error, Event, Fact, Field, Progress, Read, Report,
    ResourceKey, Rollout, Run, RunState, RunSummary, Scope, Status, Target,
};
use crate::render::{self, Line, Tone, Wording};

impl App {
    pub fn running(&self) -> Option<&Run> {
        self.run.as_ref().filter(|live| live.is_running()).map(|live| &live.run)
    }

    pub(super) fn review_staged(&mut self) {
        if self.running().is_some() || self.run.as_mut().is_some_and(|live| std::mem::take(&mut live.unseen))
        {
            self.show_run();
        } else if self.state.staging.is_empty() {
            let [resize, tags, protect] =
                [Command::Resize, Command::EditTags, Command::Protect].map(|it| self.key(it));
            self.warn(format!(
                "Nothing is staged. Stage a change first, with {resize}, {tags} or {protect}."
            ));
        } else {
            // The header shows the guard of one account, so that is one with a label or a colour if any has.
            let staged = self.state.staging.keys();
            let is_marked = |key: &&ResourceKey| {
                let guard = &self.state.identity_of(&key.scope).guard;
                guard.label.is_some() || guard.colour.is_some()
            };
            let key = staged.iter().find(is_marked).or(staged.first());
            self.review(Subject::Staged, key.map_or_else(|| self.current_scope(), |key| key.scope.clone()));
        }
    }

    fn show_run(&mut self) {
        self.open(RunView::default());
        self.follow_account();
    }

    /// The run's dialog is about the account whose turn it is.
    fn follow_account(&mut self) {
        if let Some(live) = self.run.as_ref().filter(|_| self.dialogs.iter().any(|it| it.shows_the_run())) {
            self.dialog_scope = live.run.plan.scope.clone();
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
            let rollout =
                Rollout { drain: self.review_drains.or(self.config.rollout.drain), ..self.config.rollout };
            let accounts = match subject {
                Subject::Staged => self.staged_accounts(),
                _ => vec![self.dialog_scope.account.clone()],
            };
            let request = |account: Arc<str>| {
                let mut staged = self.state.staging.draft.of_account(&account).request(rollout);
                for edit in staged.entries.iter_mut().map(|entry| &mut entry.edit.instance) {
                    edit.snapshot =
                        self.review_snapshots && (edit.instance_type.is_some() || !edit.volumes.is_empty());
                }
                (account, staged)
            };
            let staged = accounts.into_iter().map(request).collect();
            self.work(Work::Preview { ticket: self.preview_ticket, subject, staged });
        }
    }

    /// In the order of their runs. With nothing staged, the review's own.
    fn staged_accounts(&self) -> Vec<Arc<str>> {
        let staged: BTreeSet<_> =
            self.state.staging.draft.iter().map(|(key, _)| &key.scope.account).collect();
        let mut accounts: Vec<_> = staged.into_iter().cloned().collect();
        let order = self.context.in_turn(&self.state.identities);
        accounts.sort_by_key(|account| order.iter().position(|it| it.scope.account == *account));
        accounts.extend(accounts.is_empty().then(|| self.dialog_scope.account.clone()));
        accounts
    }

    /// The plan is made again, since a change's steps and findings can depend on the others.
    pub(super) fn unstage_reviewed(&mut self, keys: Vec<ResourceKey>) {
        self.unstage(keys);
        if self.state.staging.draft.is_empty() {
            self.dialogs.pop();
        } else {
            self.preview(Subject::Staged);
        }
    }

    pub(super) fn on_previewed(&mut self, mut previews: Result<Previews, Error>) {
        match &mut previews {
            Ok(Previews { made, left_out }) => {
                left_out.iter().for_each(|error| self.log_error(error));
                let order = self.context.in_turn(&self.state.identities);
                made.sort_by_key(|it| order.iter().position(|of| of.scope.account == it.plan.scope.account));
                if let [only] = &made[..]
                    && only.plan.scope.account != self.dialog_scope.account
                    && self.dialogs.iter().any(|dialog| dialog.awaits_previews())
                {
                    self.dialog_scope = only.plan.scope.clone();
                }
            }
            Err(error) => self.log_error(error),
        }
        self.dialogs.iter_mut().for_each(|dialog| dialog.previewed(previews.clone()));
    }

    pub(super) fn apply(&mut self, previews: Vec<Arc<Preview>>, consent: &Consent) {
        let mut live = LiveRun { began: self.state.now, ..LiveRun::default() };
        for preview in previews {
            let (plan, mut edits) = (&preview.plan, Draft::default());
            live.left_out += plan.blocked(consent).count();
            if self.reviews_staged {
                // Only what is blocked stays staged.
                edits = self.state.staging.draft.of_account(&plan.scope.account);
                edits.iter().for_each(|(key, _)| _ = self.state.staging.unstage(key));
                for key in plan.blocked(consent).flat_map(Change::serves) {
                    let staged = edits.get(&key).cloned().unwrap_or_default();
                    self.state.staging.edit(&key, |edit| *edit = staged);
                }
                self.panes.lists.iter_mut().for_each(|pane| pane.clear_marks());
            }
            // A run records only the risks that its own plan has.
            let consent = &plan.risks() & consent;
            live.later.push_back(Turn { preview, consent, edits });
        }
        let Some((preview, consent)) = live.next_turn() else { return };
        self.run = Some(live);
        self.work(Work::Apply(preview, consent));
        self.show_run();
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
        let edits = live.edits.iter().filter(|(key, _)| not_begun(*key) || unserved.contains(*key));
        self.stage_again(edits);
        // Any error halts the accounts that follow.
        if report.error.is_none()
            && !live.halting
            && let Some((preview, consent)) = live.next_turn()
        {
            self.run = Some(live);
            self.work(Work::Apply(preview, consent));
            return self.follow_account();
        }
        self.stage_again(live.later.iter().flat_map(|turn| turn.edits.iter()));
        let watched = self.dialogs.iter().any(|dialog| dialog.shows_the_run());
        match &report.error {
            Some(error) if watched => self.log_error(error),
            Some(error) => {
                let hint = format!("{} shows the run", self.key(Command::Review));
                self.show_error(&Error { cause: None, ..error.clone() }.hint(hint));
                live.unseen = true;
            }
            None if watched => {}
            None if live.spans_accounts() => {
                self.notify(format!("The runs have ended: {}.", live.tally().text()))
            }
            None => self.notify(format!("Run {} is done: {}.", live.run.id, live.tally().text())),
        }
        self.run = Some(live);
        self.state.cache.forget(|read, _| matches!(read, Read::TargetScan(..) | Read::TargetGroup(..)));
        self.reread_stacks();
        self.list_everything();
    }

    fn stage_again<'a>(&mut self, edits: impl Iterator<Item = (&'a ResourceKey, &'a Edit)>) {
        for (key, taken) in edits {
            if self.state.staging.draft.get(key).is_none() && self.panes.get(key).is_some() {
                self.state.staging.edit(key, |edit| *edit = taken.clone());
            }
        }
    }

    /// The error to print on exiting in the middle of a run.
    pub fn interrupted_error(&self) -> Option<Error> {
        let run = self.running()?;
        let wording = self.context.command_wording(self.state.identity_of(&run.plan.scope));
        Some(wording.error(&render::run::cut_short(run)))
    }

    /// The result of the last run, to print after the console closes.
    pub fn exit_summary(&self) -> Vec<Line> {
        let Some(live) = &self.run else { return Vec::new() };
        let account = |scope: &Scope| format!("account {}", self.state.identity_of(scope).account_name());
        let mut lines = Vec::new();
        for run in live.runs().filter(|run| !run.id.is_empty()) {
            let place = if live.spans_accounts() {
                format!(" in {}", account(&run.plan.scope))
            } else {
                String::new()
            };
            let tally = match run.live {
                true => Line::of(
                    Tone::Plain,
                    format!("{} of {} done", run.outcomes().count(), run.plan.changes.len()),
                ),
                false => render::run::tally(run.outcomes()),
            };
            lines.push(Line::of(Tone::Strong, format!("run {}{place}: ", run.id)).join(tally));
            for (change, log) in run.changes() {
                if let Some(mut outcome) = log.outcome.clone().filter(|it| !it.is_as_planned(change)) {
                    let identity = self.state.identity_of(&change.key.scope);
                    self.context.command_wording(identity).word_outcome(&mut outcome);
                    lines.extend(render::run::outcome(change, &outcome));
                }
            }
        }
        let unrecorded = Some(&live.run.plan.scope).filter(|_| live.spans_accounts() && !live.is_recorded());
        let not_begun = unrecorded.into_iter().chain(live.later.iter().map(|turn| &turn.preview.plan.scope));
        lines.extend(not_begun.map(|scope| Line::of(Tone::Warn, format!("not begun: {}", account(scope)))));
        lines
    }
}

/// The names of the instances that an unfinished run may have left stopped.
pub(super) fn left_stopped(run: &RunSummary) -> Option<String> {
    let names: Vec<_> = run.down.iter().map(|instance| instance.label.as_str()).collect();
    (!names.is_empty()).then(|| names.join(", "))
}
