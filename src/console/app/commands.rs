//! Carries out the commands of the panes, and the intents of dialogs.

use strum::IntoEnumIterator;

use super::App;
use crate::console::{
    context::Context,
    dialog::{FilePrompt, FilterBar, Intent, SettingsEditor, TagEditor, menu, page},
    keymap::{Command, Mode},
    message::{Effect, External, Subject, UsageRead, Work},
    pane::{Column, Focus},
};
use crate::kinds::{Kind, Resource, instance::State};
use crate::model::{Direction, NamedResource, Protection, Read, ResourceKey};
use crate::render::{stack::Part, words};

impl App {
    pub(super) fn command(&mut self, command: Command) {
        if self.hold(command) {
            return;
        }
        match command {
            Command::Resize => self.with_targets(Self::pick_a_type),
            Command::StageAdvice => self.with_targets(|app, targets| app.stage_advice(&targets)),
            Command::ReadMetrics => self.ask_to_read_metrics(),
            Command::EditTags => self.with_targets(|app, targets| app.open(TagEditor::new(targets))),
            Command::MergeTagKeys => self.merge_tag_keys(),
            Command::LaunchLike => self.with_targets(Self::review_launch),
            Command::Export => self.ask_where_to_export(),
            Command::DetectDrift => self.with_targets(Self::detect_drift),
            Command::EditSettings => self.with_targets(|app, targets| app.open(SettingsEditor::new(targets))),
            Command::EditVolumes => {
                self.with_targets(|app, targets| app.open(SettingsEditor::of_volumes(targets)))
            }
            Command::Protect => self.toggle(Protection::Termination),
            Command::ProtectStop => self.toggle(Protection::Stop),
            Command::Power => {
                self.with_targets(|app, targets| app.open_with(|view| menu::power(targets, view)))
            }
            Command::Unstage => self.unstage_targets(),
            Command::UnstageAll => self.unstage_all(),
            Command::OpenFile => self.open(FilePrompt::to_open(&self.last_file)),
            Command::SaveFile => self.ask_where_to_save(),
            Command::Review => self.review_staged(),
            Command::Filter => self.open(FilterBar::new(self.panes.list().filter_text())),
            Command::FilterRuns => self.open(FilterBar::new(self.panes.history.filter_text())),
            Command::Audits => {
                let (configured, saved) = (self.config.filters.clone(), self.saved_filters.clone());
                self.open(menu::audits(self.panes.list(), configured, saved));
            }
            Command::Mark => {
                self.panes.list_mut().toggle_mark();
                self.panes.list_mut().step(Command::Down);
            }
            Command::MarkAll => self.panes.list_mut().toggle_all_marks(),
            Command::Sort => self.open(menu::sort()),
            Command::Columns if self.panes.focus == Focus::Advice => {
                self.warn("The columns of Advice are fixed.")
            }
            Command::Columns => self.open(menu::columns()),
            Command::Open => self.show_details(),
            Command::Output => self.show_output(),
            Command::Timeline => self.show_timeline(),
            Command::Jump => self.jump(),
            Command::Shell => self.open_shell(),
            Command::Copy => self.open_with(menu::copy),
            Command::Calls => {
                self.work(Work::Calls);
                self.open(page::calls(self.notices.errors.clone().into()));
            }
            Command::Refresh => self.refresh_everything(),
            Command::Undo => self.review_undo(),
            Command::Resume => self.review_resume(Direction::Forward),
            Command::RollBack => self.review_resume(Direction::Back),
            Command::Abandon => self.ask_to_abandon(),
            Command::Halt => self.halt(),
            Command::Force => self.ask_to_force(),
            Command::Show(kind) => self.focus(Focus::Resources(kind)),
            Command::ShowHistory => self.focus(Focus::History),
            Command::ShowAdvice => self.focus(Focus::Advice),
            Command::NextPane => self.cycle(1),
            Command::PreviousPane => self.cycle(Focus::all().len() - 1),
            Command::Switch => self.open(menu::switch(self.context.clone(), self.auth.profiles.clone())),
            Command::SignIn => self.renew_credentials(),
            Command::Palette => self.open(menu::palette()),
            Command::Help => self.open(page::help(self.mode().unwrap_or(Mode::Pager))),
            Command::Back => self.back(),
            Command::Quit => self.quit(),
            _ if self.panes.focus == Focus::History => self.panes.history.step(command),
            _ => self.panes.list_mut().step(command),
        }
    }

    pub(super) fn perform(&mut self, intent: Intent) {
        match intent {
            Intent::Command(command) => self.command_from_anywhere(command),
            Intent::Resize(targets, name) => self.pick_type(&targets, &name),
            Intent::StageResize { targets, name, through_owner } => {
                self.stage_resize(&targets, &name, through_owner)
            }
            Intent::Power(targets, power) => self.stage_power(&targets, power),
            Intent::Tags(targets, change) => {
                self.stage_each(&targets, |edit, it| change.stage(&mut edit.tags, it.tags()))
            }
            Intent::Set(targets, field, value) => self.stage_setting(&targets, &field, value.as_ref()),
            Intent::Filter(text) if self.panes.focus == Focus::History => {
                self.panes.history.set_filter(&text, self.state.now)
            }
            Intent::Filter(text) => self.panes.list_mut().set_filter(&text),
            Intent::SaveFilter(name, text) => {
                self.notify(format!(
                    "{} the filter {name}.",
                    if text.is_some() { "Saved" } else { "Forgot" }
                ));
                self.work(Work::SaveFilter(name, text));
            }
            Intent::Sort(column) => self.panes.list_mut().sort_by(column),
            Intent::Columns(columns) => self.choose_columns(columns),
            Intent::Copy(what, text) => {
                self.notify(format!("Sent the {what} to the terminal's clipboard."));
                self.effects.push(Effect::Copy(text));
            }
            Intent::Switch(context) => self.ask_to_switch(context),
            Intent::ForceSwitch(context) => self.switch(*context),
            Intent::Reread(read) => self.state.cache.forget(|known, _| *known == read),
            Intent::ReadUsage(keys) => self.read_usage(&keys, UsageRead::ForAdvice),
            Intent::RereadStacks => self.reread_stacks(),
            Intent::ShowStack(key) => self.show_stack(key, Part::Resources),
            Intent::EditStack(key) => {
                self.dialogs.clear();
                self.open(SettingsEditor::new(vec![key]));
            }
            Intent::GoTo(key) => self.go_to(&key),
            Intent::ChangeSet(key, waiting) => self.stage_change_set(&key, waiting),
            Intent::OpenFile(path) => self.open_file(path),
            Intent::Export(path) => self.begin_export(path),
            Intent::SaveFile(path) => self.save_file(path),
            Intent::Review(subject) => self.review(subject, self.dialog_scope.clone()),
            Intent::Preview(subject) => self.preview(subject),
            Intent::Drain(subject, on) => {
                self.review_drains = Some(on);
                self.preview(subject);
            }
            Intent::Snapshots(on) => {
                self.review_snapshots = on;
                self.preview(Subject::Staged);
            }
            Intent::UnstageReviewed(keys) => self.unstage_reviewed(keys),
            Intent::Apply(previews, consent) => self.apply(previews, &consent),
            Intent::GiveCode(serial, code) => self.give_code(serial, code),
            Intent::Warn(text) => self.warn(text),
            Intent::Work(work) => {
                if let Work::TakeOver(run) = &work {
                    self.warn(format!(
                        "Waiting for the holder of run {} to let go, or to stay silent.",
                        run.id
                    ));
                }
                self.work(work);
            }
            Intent::Quit => self.effects.push(Effect::Quit),
        }
    }

    /// The palette offers every command. One that belongs to another pane only moves the focus there.
    fn command_from_anywhere(&mut self, command: Command) {
        if !self.dialogs.is_empty() || self.mode().is_none_or(|mode| command.works_in(mode)) {
            return self.command(command);
        }
        self.focus(Self::pane_of(command));
        self.warn(format!("That works in this pane: choose a row, and press {}.", self.key(command)));
    }

    /// The first pane in which it works.
    pub(super) fn pane_of(command: Command) -> Focus {
        Kind::iter().find(|kind| command.works_in(Mode::of(*kind))).map_or(Focus::History, Focus::Resources)
    }

    /// The targets are fixed here, so that no refresh can change them under a dialog.
    pub(super) fn with_targets(&mut self, act: impl FnOnce(&mut Self, Vec<ResourceKey>)) {
        if !self.auth.signed_in {
            return self.warn_signed_out();
        }
        let pane = self.panes.list_mut();
        pane.hold_cursor();
        let targets = pane.take_targets();
        match (pane.targets().is_empty(), targets.is_empty()) {
            (true, _) => self.warn("There is no row to act on."),
            (_, true) => self.warn("What you chose is terminated or deleted, so nothing was done."),
            _ => act(self, targets),
        }
    }

    fn focus(&mut self, focus: Focus) {
        self.panes.go_to(focus);
        if focus == Focus::History {
            self.work(Work::History);
        } else {
            // A forgotten filter would hide the unfinished run that a banner points to.
            self.panes.history.set_filter("", self.state.now);
        }
    }

    fn cycle(&mut self, by: usize) {
        let index = Focus::all().iter().position(|focus| *focus == self.panes.focus).unwrap_or(0);
        self.focus(Focus::all()[(index + by) % Focus::all().len()]);
    }

    fn back(&mut self) {
        let is_filtered = !self.panes.history.filter_text().is_empty();
        match (self.panes.focus, self.panes.list_mut()) {
            (Focus::History, _) if is_filtered => self.panes.history.set_filter("", self.state.now),
            (Focus::History, _) => self.focus(Focus::Resources(Kind::Instance)),
            (_, pane) if pane.filter_text().is_empty() => pane.clear_marks(),
            (_, pane) => pane.set_filter(""),
        }
    }

    fn choose_columns(&mut self, columns: Vec<Column>) {
        *self.last.columns.of(self.panes.list().kind) = columns.iter().map(Column::to_string).collect();
        self.panes.list_mut().choose_columns(columns);
    }

    fn current_stack(&self) -> Option<ResourceKey> {
        self.panes.list().current()?.stack().map(|stack| stack.key.clone())
    }

    fn show_details(&mut self) {
        if let Some(key) = self.current_stack() {
            return self.show_stack(key, Part::Overview);
        }
        let page = match self.panes.focus {
            Focus::History => self.panes.history.current().map(|run| page::run(run.id.clone())),
            Focus::Advice => self.panes.list().current().map(page::advice),
            Focus::Resources(_) => self.panes.list().current().map(page::details),
        };
        if let Some(page) = page {
            self.open(page);
        }
    }

    fn show_output(&mut self) {
        if let Some(key) = self.current_stack().filter(|_| self.dialogs.is_empty()) {
            return self.show_stack(key, Part::Events);
        }
        let of_run =
            self.run.as_ref().and_then(|live| self.panes.of(Kind::Instance).get(live.current_instance()?));
        let instance = if self.dialogs.is_empty() { self.panes.list().current() } else { of_run };
        if let Some(page) = instance.map(page::console_output) {
            self.state.cache.forget(|read, _| matches!(read, Read::ConsoleOutput(_)));
            self.open(page);
        }
    }

    fn show_timeline(&mut self) {
        if !self.auth.signed_in {
            return self.warn_signed_out();
        }
        let Some(row) = self.panes.list().current() else { return };
        let resource = NamedResource { key: row.key().clone(), name: row.name().map(str::to_owned) };
        self.panes.history.timeline = None;
        self.work(Work::Timeline(resource.clone()));
        self.open(page::timeline(resource));
    }

    fn open_shell(&mut self) {
        if !self.auth.signed_in {
            return self.warn_signed_out();
        }
        let Some(instance) = self.panes.list().current().and_then(Resource::instance) else { return };
        let identity = self.state.identity_of(&instance.key.scope);
        let guard = &identity.guard;
        let refusal = match () {
            () if self.context.read_only || guard.read_only => {
                "A shell can change anything, so read-only mode has none."
            }
            () if guard.excluding(&instance.tags).is_some() => "Its tags put it off limits, to a shell too.",
            () if self.context.sign_in().is_none() => "This account is simulated, so it has no shell.",
            () if self.running().is_some() => "Wait for the run to end: a shell would hide it.",
            () if instance.state != State::Running => "Only a running instance has a shell.",
            () => {
                let words = ["ssm", "start-session", "--target", &instance.key.id].map(str::to_owned);
                let arguments = words.into_iter().chain(self.context.flags(identity)).collect();
                return self.effects.push(Effect::External(External::Shell(arguments)));
            }
        };
        self.warn(refusal);
    }

    fn staged_work(&self) -> Option<String> {
        let count = self.state.staging.keys().len();
        (count > 0)
            .then(|| format!("The changes staged for {} will be discarded.", words::count(count, "resource")))
    }

    fn ask_to_switch(&mut self, context: Box<Context>) {
        match self.staged_work() {
            _ if self.running().is_some() => self.warn("A run is in progress. Switch once it has ended."),
            Some(loss) => self.confirm("Switch?", [loss], "discard and switch", Intent::ForceSwitch(context)),
            None => self.switch(*context),
        }
    }

    pub(super) fn quit(&mut self) {
        let halting = "A run is in progress. refit will bring what is in flight back to its power state, start nothing new, and then exit.";
        let running = self.running().map(|_| halting.to_owned());
        let yes = if running.is_some() { "halt and quit" } else { "discard and quit" };
        match running.into_iter().chain(self.staged_work()).collect::<Vec<_>>() {
            losses if losses.is_empty() => self.effects.push(Effect::Quit),
            losses => self.confirm("Quit?", losses, yes, Intent::Quit),
        }
    }

    /// Ctrl-Z. Refused during a run, since a suspended refit could not restart the instances that it stopped.
    pub(super) fn suspend(&mut self) {
        if self.running().is_some() {
            self.warn("A run is in progress, and suspending refit would freeze it part-way.");
        } else {
            self.effects.push(Effect::External(External::Suspend));
        }
    }

    /// Ctrl-C. It asks only about staged changes, and only once.
    pub(super) fn interrupt(&mut self) {
        if self.running().is_some() || self.dialogs.last().is_some_and(|dialog| dialog.asks_to_quit()) {
            self.effects.push(Effect::Quit);
        } else {
            self.quit();
        }
    }
}
