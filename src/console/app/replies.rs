//! Routes each reply of the worker to the part of the app that waits for it.

use super::App;
use crate::console::message::{Reply, Work};
use crate::model::{Error, Event, Progress, Read, Scope};
use crate::render::Wording;
use crate::store::Runs;

impl App {
    /// Words each remedy as keys, or as a command with the flags of the account that it is about.
    fn word_remedies(&self, reply: &mut Reply) {
        let wording = |scope: &Scope| self.context.wording(self.state.identity_of(scope), &self.state.keys);
        match reply {
            Reply::History(Ok(runs)) => {
                for run in &mut runs.damaged {
                    run.error = wording(&self.state.identity.scope).error(&run.error);
                }
            }
            Reply::Timeline(timeline) => {
                let wording = wording(&timeline.resource.key.scope);
                let of_trail = timeline.trail.iter_mut().flat_map(|trail| &mut trail.error);
                timeline.journal_errors.iter_mut().chain(of_trail).for_each(|it| *it = wording.error(it));
            }
            Reply::Record(_, Ok(run)) => wording(&run.plan.scope).word_run(run),
            Reply::Previewed(_, Err(error)) | Reply::Abandoned(Err(error)) | Reply::TakenOver(Err(error)) => {
                *error = wording(&self.dialog_scope).error(error)
            }
            Reply::Progress(Progress::Change { key, event: Event::Ended(outcome), .. }) => {
                wording(&key.scope).word_outcome(outcome)
            }
            Reply::RunEnded(report) => {
                report.outcomes.iter_mut().for_each(|(key, it)| wording(&key.scope).word_outcome(it));
                // The error repeats the hint of the change that it is about.
                let hinted = report.outcomes.iter().find(|(_, outcome)| outcome.hint.is_some());
                let of_run = self.run.as_ref().map_or(&self.dialog_scope, |live| &live.run.plan.scope);
                let scope = hinted.map_or(of_run, |(key, _)| &key.scope);
                report.error = report.error.as_ref().map(|error| wording(scope).error(error));
            }
            _ => {}
        }
    }

    pub(super) fn on_reply(&mut self, mut reply: Reply) {
        self.word_remedies(&mut reply);
        match reply {
            Reply::Connected(profile, result) => {
                self.on_connected(profile, result);
                self.end_presumed_listings();
            }
            Reply::Recalled(recalled) => self.on_recalled(recalled),
            Reply::Identified(identities) => self.on_identified(&identities),
            Reply::SignedOut(signed_out_profiles) => self.on_signed_out(signed_out_profiles),
            Reply::Profiles(profiles) => self.auth.profiles = profiles,
            Reply::Page(id, page) => self.on_page(&id, page),
            Reply::Readings(readings) => {
                readings.into_iter().for_each(|(read, it)| self.on_reading(read, it))
            }
            Reply::UsageRead(keys, error) => self.on_usage_read(keys, error),
            Reply::Scan(progress) => self.scan = Some(progress).filter(|it| it.is_active()),
            Reply::History(runs) => self.on_history(runs),
            Reply::FoundRuns(filter, runs) => self.panes.history.set_found(&filter, runs),
            Reply::Timeline(timeline) => self.panes.history.timeline = Some(timeline),
            Reply::Record(id, run) => self.panes.history.set_record(id, run),
            Reply::Previewed(ticket, preview) if ticket == self.preview_ticket => self.on_previewed(preview),
            Reply::Previewed(..) => {}
            Reply::RunBegan(run) => self.run.iter_mut().for_each(|live| live.run.clone_from(&run)),
            Reply::Progress(progress) => self.on_progress(&progress),
            Reply::RunEnded(report) => self.on_run_ended(&report),
            Reply::Abandoned(Ok(id)) => {
                self.notify(format!("Run {id} is abandoned. Its resources are as it left them."));
                self.work(Work::History);
            }
            Reply::HolderIsAlive(id) => {
                self.warn(format!(
                    "The holder of run {id} is alive. It finishes what it began, and then lets go."
                ));
            }
            Reply::TakenOver(Ok(id)) => self.on_taken_over(&id),
            Reply::FileSaved(Ok(path)) => {
                self.notify(format!("Saved {path}. `refit apply` repeats it."));
                self.last_file = path;
            }
            // Keep the first warning on screen: it matters most, since the cache is written last.
            Reply::Warning(error) if self.notices.current.is_some() => self.log_error(&error),
            Reply::Warning(error) => self.show_error(&error),
            Reply::Exported(Ok(done)) => self.notify(done),
            Reply::Calls(calls) => self.calls = calls,
            Reply::SavedFilters(Ok(filters)) => self.saved_filters = filters,
            Reply::Abandoned(Err(error))
            | Reply::TakenOver(Err(error))
            | Reply::FileSaved(Err(error))
            | Reply::Exported(Err(error))
            | Reply::SavedFilters(Err(error)) => self.show_error(&error),
        }
    }

    fn on_history(&mut self, runs: Result<Runs, Error>) {
        let before = self.panes.history.urgent_error().cloned();
        self.panes.history.set(runs);
        if let Some(error) =
            self.panes.history.urgent_error().filter(|it| Some(*it) != before.as_ref()).cloned()
        {
            self.show_error(&error);
        }
        let elsewhere =
            self.state.identities.iter().map(|it| Read::In(it.scope.clone(), Box::new(Read::Claims)));
        self.state.cache.reread(elsewhere.chain([Read::Claims]));
    }
}
