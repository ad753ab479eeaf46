//! From a review to a run, and from its end back to the panes.

use std::sync::Arc;

use super::App;
use crate::console::{
    dialog::{Intent, Question, Review, RunView},
    keymap::Command,
    live_run::LiveRun,
    message::{Subject, Work},
    pane::Focus,
};
use crate::engine::Preview;
use crate::model::{
    Change, Consent, Direction, Error, Event, Fact, Field, Progress, Read, Report, Run, RunState, RunSummary,
    Scope, Status,
};
use crate::render;
use crate::render::{Line, Tone, Wording};

impl App {
    pub fn running(&self) -> Option<&Run> {
        self.run.as_ref().filter(|live| live.is_going()).map(|live| &live.run)
    }

    pub(super) fn review_staged(&mut self) {
        if self.running().is_some() || self.run.as_mut().is_some_and(|live| std::mem::take(&mut live.unseen))
        {
            self.open(RunView::default());
        } else if self.known.staging.is_empty() {
            let key = |command| self.known.keys.label(command);
            let (resize, tags, protect) =
                (key(Command::Resize), key(Command::EditTags), key(Command::Protect));
            self.warn(format!(
                "Nothing is staged. Stage a change first, with {resize}, {tags} or {protect}."
            ));
        } else {
            // A plan is of one account: that of the row in hand, if anything is staged there.
            let (staged, in_hand) = (self.known.staging.keys(), self.current_scope());
            let key = staged.iter().find(|key| key.scope.account == in_hand.account).or(staged.first());
            self.review_in(Subject::Staged, key.map_or(in_hand, |key| key.scope.clone()));
        }
    }

    pub(super) fn review_undo(&mut self) {
        let history = &self.panes.history;
        // The journal says which run is the last, since another process may have added one.
        let (id, run) = match self.panes.focus {
            Focus::History => (history.current().map(|run| run.id.clone()), history.current()),
            Focus::Resources(_) => (Some("last".to_owned()), history.runs().first()),
        };
        match (id, run.map(|run| (run.state(), run.scope.clone()))) {
            (_, Some((RunState::Unfinished, _))) => {
                let key = |command| self.known.keys.label(command);
                let (history, resume, back) =
                    (key(Command::ShowHistory), key(Command::Resume), key(Command::RollBack));
                self.warn(format!("That run did not finish. In History ({history}), {resume} resumes it and {back} takes it back."));
            }
            (Some(id), run) => self
                .review_in(Subject::Undo(id), run.map_or_else(|| self.current_scope(), |(_, scope)| scope)),
            (None, _) => self.warn("There is no run to undo."),
        }
    }

    /// The run under the cursor, if it is unfinished. Otherwise it says why not.
    fn unfinished_run(&mut self) -> Option<RunSummary> {
        let run = self.panes.history.current()?.clone();
        if run.state() != RunState::Unfinished {
            self.warn(format!("That is for an unfinished run, and {} is {}.", run.id, run.state().label()));
            return None;
        }
        Some(run)
    }

    pub(super) fn review_resume(&mut self, direction: Direction) {
        if let Some(run) = self.unfinished_run() {
            self.review_in(Subject::Resume(run.id, direction), run.scope);
        }
    }

    pub(super) fn ask_to_abandon(&mut self) {
        let Some(run) = self.unfinished_run() else { return };
        let down: Vec<_> = run.down.iter().map(|instance| instance.label.as_str()).collect();
        let mut text = vec![
            "Its resources stay exactly as they are now, and other plans may touch them again.".to_owned(),
        ];
        text.extend((!down.is_empty()).then(|| {
            format!("It may have left {} stopped, and nothing will start that again.", down.join(", "))
        }));
        self.open(Question::new(
            format!("Abandon run {}?", run.id),
            text,
            "abandon",
            Intent::Work(Work::Abandon { account: run.scope.account, run: run.id }),
        ));
    }

    /// In the account of the dialog that asked for it.
    pub(super) fn review(&mut self, subject: Subject) {
        self.review_in(subject, self.dialog_scope.clone());
    }

    fn review_in(&mut self, subject: Subject, scope: Scope) {
        if self.running().is_some() {
            return self.warn("A run is in progress. Wait for it to end.");
        }
        if !self.link.is_up() {
            return self.warn_signed_out();
        }
        self.open(Review::new(subject.clone()));
        self.dialog_scope = scope;
        self.preview(subject);
    }

    pub(super) fn preview(&mut self, subject: Subject) {
        self.preview_ticket += 1;
        self.reviews_staged = subject == Subject::Staged;
        self.review_waits = subject == Subject::Staged && !self.known.staging.toggles.is_empty();
        if !self.review_waits {
            let account = self.dialog_scope.account.clone();
            let staged = self.known.staging.draft.of_account(&account).request(self.config.rollout);
            self.work(Work::Preview { account, ticket: self.preview_ticket, subject, staged });
        }
    }

    pub(super) fn on_previewed(&mut self, preview: Result<Box<Preview>, Error>) {
        if let Err(error) = &preview {
            self.notices.log(self.known.now, error);
        }
        let preview = preview.map(Arc::from);
        self.dialogs.iter_mut().for_each(|dialog| dialog.previewed(preview.clone()));
    }

    pub(super) fn apply(&mut self, preview: Arc<Preview>, consent: Consent) {
        let plan = &preview.plan;
        let mut live =
            LiveRun { left_out: plan.blocked(&consent).count(), began: self.known.now, ..LiveRun::default() };
        if self.reviews_staged {
            // Only what is blocked stays staged.
            live.edits = self.known.staging.draft.of_account(&plan.scope.account);
            live.edits.iter().for_each(|(key, _)| _ = self.known.staging.unstage(key));
            for change in plan.blocked(&consent) {
                self.known.staging.edit(&change.key, |edit| {
                    *edit = live.edits.get(&change.key).cloned().unwrap_or_default()
                });
            }
            self.panes.lists.iter_mut().for_each(|pane| pane.clear_marks());
        }
        self.run = Some(live);
        let scope = preview.plan.scope.clone();
        self.work(Work::Apply { preview, consent });
        self.open(RunView::default());
        self.dialog_scope = scope;
    }

    pub(super) fn halt(&mut self) {
        if let Some(live) = self.run.as_mut().filter(|live| live.is_going()) {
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
        self.open(Question::new(
            format!("Force {} to stop?", names.join(", ")),
            vec![risk.to_owned()],
            "force",
            Intent::Work(Work::Force(stuck)),
        ));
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
                self.known.facts.renew([Read::Resource(key.clone()), Read::Health(key.clone())]);
            }
            Progress::Change { key, event: Event::Settled, .. } => {
                self.known.facts.renew([Read::Resource(key.clone())])
            }
            Progress::Change { event: Event::Stuck, .. } if self.dialogs.is_empty() => {
                self.warn(format!(
                    "A stop is stuck. Press {} to see the run.",
                    self.known.keys.label(Command::Review)
                ));
            }
            Progress::Started { .. } => self.work(Work::History),
            _ => {}
        }
    }

    pub(super) fn on_run_ended(&mut self, report: &Report) {
        let Some(mut live) = self.run.take() else { return };
        live.end(report, self.known.now);
        // What was never begun is staged again, unless something newer is.
        let not_begun = |key| {
            report
                .outcomes
                .get(key)
                .is_none_or(|it| matches!(it.status, Status::Skipped | Status::Blocked) && !it.resumable)
        };
        let was_planned = |key| report.outcomes.is_empty() || report.outcomes.contains_key(key);
        for (key, taken) in live.edits.iter().filter(|(key, _)| was_planned(*key) && not_begun(*key)) {
            if self.known.staging.draft.get(key).is_none() && self.panes.get(key).is_some() {
                self.known.staging.edit(key, |edit| *edit = taken.clone());
            }
        }
        let watched = self.dialogs.iter().any(|dialog| dialog.shows_the_run());
        match &report.error {
            Some(error) if watched => self.notices.log(self.known.now, error),
            Some(error) => {
                let hint = format!("{} shows the run", self.known.keys.label(Command::Review));
                self.show_error(&Error { cause: None, ..error.clone() }.hint(hint));
                live.unseen = true;
            }
            None if watched => {}
            None => self.tell(format!("Run {} is done: {}.", live.run.id, live.tally().text())),
        }
        self.run = Some(live);
        self.reread_stacks();
        self.list_everything();
    }

    /// What to say on leaving in the middle of the run.
    pub fn cut_short(&self) -> Option<Error> {
        let run = self.running()?;
        Some(
            self.context
                .command_wording(self.known.identity_of(&run.plan.scope))
                .error(&render::run::cut_short(run)),
        )
    }

    /// What became of the last run, for the terminal that the console leaves behind.
    pub fn exit_summary(&self) -> Vec<Line> {
        let Some(live) = self.run.as_ref().filter(|live| live.is_recorded()) else { return Vec::new() };
        let heading = Line::of(Tone::Strong, format!("run {}: ", live.run.id)).join(live.tally());
        let troubled = live.run.changes().filter_map(|(change, log)| Some((change, log.outcome.as_ref()?)));
        let troubled = troubled.filter(|(change, outcome)| !outcome.is_as_planned(change));
        [heading]
            .into_iter()
            .chain(troubled.flat_map(|(change, outcome)| {
                let mut outcome = outcome.clone();
                self.context
                    .command_wording(self.known.identity_of(&change.key.scope))
                    .word_outcome(&mut outcome);
                render::run::outcome(change, &outcome)
            }))
            .collect()
    }
}
