//! The keys that the footer offers.

use super::App;
use crate::console::{keymap::Command, pane::Focus, widget::Hint};
use crate::kinds::Kind;
use crate::model::{RunState, RunSummary};

impl App {
    pub(super) fn hints(&mut self) -> Vec<Hint> {
        if let Some(hints) = self.with_dialogs(|dialogs, app| Some(dialogs.last()?.hints(app))) {
            return hints;
        }
        let (list, history) = (self.panes.list(), &self.panes.history);
        let (staged, unseen) =
            (!self.state.staging.is_empty(), self.run.as_ref().is_some_and(|live| live.unseen));
        let is_undoable = |run: &RunSummary| run.state() != RunState::Unfinished && run.reversible;
        let undoable = self.running().is_none() && history.runs().first().is_some_and(is_undoable);
        let (filtered, marked) = (!list.filter_text().is_empty(), list.has_marks());
        let instances = self.panes.focus == Focus::Resources(Kind::Instance);
        let batch = self.panes.focus == Focus::Resources(Kind::Environment);
        // In order of importance, since a narrow window shows only the first few.
        let mut hints = vec![
            (self.running().is_some(), Command::Review, "watch the run"),
            (unseen, Command::Review, "see the run"),
            (self.running().is_none() && !unseen && staged, Command::Review, "review & apply"),
        ];
        match self.panes.focus {
            _ if !(self.auth.signed_in || (self.auth.is_signing_in() && self.has_rows_to_show())) => hints
                .extend([
                    (!self.auth.signed_out.is_empty(), Command::SignIn, "sign in"),
                    (true, Command::Refresh, "try again"),
                    (true, Command::Switch, "profile or region"),
                    (self.has_rows_to_show(), Command::Filter, "filter"),
                    (true, Command::Quit, "quit"),
                ]),
            Focus::History => {
                let state = history.current().map(|run| run.state());
                let open = state == Some(RunState::Unfinished);
                hints.extend([
                    (open, Command::Resume, "resume"),
                    (open, Command::RollBack, "take back"),
                    (open, Command::Abandon, "abandon"),
                    (state.is_some() && !open && self.running().is_none(), Command::Undo, "undo"),
                    (state.is_some(), Command::Open, "details"),
                    (!history.runs().is_empty(), Command::FilterRuns, "filter"),
                    (!history.filter_text().is_empty(), Command::Back, "clear"),
                    (true, Command::Show(Kind::Instance), "instances"),
                    (true, Command::Quit, "quit"),
                ]);
            }
            Focus::Advice => hints.extend([
                (list.summary.due > 0, Command::ReadMetrics, "read metrics"),
                (list.summary.advised > 0, Command::StageAdvice, "stage advice"),
                (true, Command::Mark, "mark"),
                (!marked, Command::MarkAll, "mark all"),
                (staged, Command::Unstage, "unstage"),
                (true, Command::Resize, "other type"),
                (true, Command::Filter, "filter"),
                (filtered || marked, Command::Back, if filtered { "clear" } else { "unmark" }),
                (true, Command::Open, "reasons"),
                (true, Command::Audits, "audit"),
                (true, Command::Sort, "sort"),
                (true, Command::Quit, "quit"),
            ]),
            Focus::Resources(_) => hints.extend([
                (list.count.lacking_metrics > 0, Command::ReadMetrics, "read metrics"),
                (!filtered && !marked, Command::Filter, "filter"),
                (!marked && !staged, Command::Audits, "audit"),
                (list.filters_on_tag_keys() && !staged, Command::MergeTagKeys, "merge keys"),
                (list.kind == Kind::Stack && (filtered || marked), Command::DetectDrift, "detect drift"),
                (
                    filtered && !marked && list.count.shown + list.count.unread > 1,
                    Command::MarkAll,
                    "mark all",
                ),
                (instances, Command::Resize, "resize"),
                (batch, Command::EditSettings, "edit"),
                (true, Command::EditTags, "tags"),
                (batch, Command::Power, "enable, disable, delete"),
                (!list.kind.row().protections.is_empty(), Command::Protect, "protect"),
                (staged, Command::Unstage, "unstage"),
                (undoable && !staged, Command::Undo, "undo"),
                (instances, Command::Power, "power"),
                (!batch, Command::EditSettings, "edit"),
                (instances, Command::EditVolumes, "volumes"),
                (true, Command::Mark, "mark"),
                (filtered || marked, Command::Back, if filtered { "clear" } else { "unmark" }),
                (filtered || marked, Command::Filter, "filter"),
                (filtered, Command::Export, "export"),
                (true, Command::Open, "details"),
                (true, Command::Palette, "commands"),
                (instances, Command::Output, "boot log"),
                (list.kind == Kind::Stack, Command::Output, "events"),
                (list.kind == Kind::Stack, Command::Power, "delete"),
                (list.kind == Kind::Stack, Command::Jump, "instances"),
                (list.current().and_then(|it| it.instance()?.stack_name()).is_some(), Command::Jump, "stack"),
                (true, Command::Timeline, "who changed it"),
                (true, Command::Copy, "copy"),
                (true, Command::Sort, "sort"),
                (true, Command::Switch, "context"),
                (true, Command::Quit, "quit"),
            ]),
        }
        hints.push((true, Command::Help, "help"));
        let keys = &self.state.keys;
        hints.into_iter().map(|(applies, command, does)| keys.hint_if(applies, command, does)).collect()
    }
}
