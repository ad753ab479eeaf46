//! Routes each reply of the worker to the part of the app that waits for it.

use super::App;
use crate::console::message::{Reply, Work};
use crate::model::{Error, Event, Progress, Read, Scope};
use crate::render::Wording;
use crate::store::Runs;

impl App {
    /// Remedies advise keys, and any command that is left names the account that it is about.
    fn word_remedies(&self, reply: &mut Reply) {
        let wording = |scope: &Scope| self.context.wording(self.known.identity_of(scope), &self.known.keys);
        match reply {
            Reply::History(Ok(runs)) => {
                for run in &mut runs.damaged {
                    run.error = wording(&self.known.identity.scope).error(&run.error);
                }
            }
            Reply::Record(_, Ok(run)) => wording(&run.plan.scope).word_run(run),
            Reply::Previewed { preview: Err(error), .. } | Reply::Abandoned(Err(error)) => {
                *error = wording(&self.dialog_scope).error(error)
            }
            Reply::Progress(Progress::Change { key, event: Event::Ended(outcome), .. }) => {
                wording(&key.scope).word_outcome(outcome)
            }
            Reply::RunEnded(report) => {
                report
                    .outcomes
                    .iter_mut()
                    .for_each(|(key, outcome)| wording(&key.scope).word_outcome(outcome));
                // The error repeats the hint of the change that it is about.
                let scope = report
                    .outcomes
                    .iter()
                    .find(|(_, outcome)| outcome.hint.is_some())
                    .map_or(&self.dialog_scope, |(key, _)| &key.scope);
                report.error = report.error.as_ref().map(|error| wording(scope).error(error));
            }
            _ => {}
        }
    }

    pub(super) fn on_reply(&mut self, mut reply: Reply) {
        self.word_remedies(&mut reply);
        match reply {
            Reply::Connected(profile, result) => self.on_connected(profile, result),
            Reply::SignedOut(signed_out_profiles) => self.on_signed_out(signed_out_profiles),
            Reply::Profiles(profiles) => self.profiles = profiles,
            Reply::Page { scope, kind, ticket, page }
                if self.panes.of(kind).listing.part(&scope).is_some_and(|part| part.ticket == ticket) =>
            {
                self.on_page(&scope, kind, page)
            }
            Reply::Readings(readings) => {
                readings.into_iter().for_each(|(read, reading)| self.on_reading(read, reading))
            }
            Reply::History(runs) => self.on_history(runs),
            Reply::Record(id, run) => self.panes.history.set_record(id, run),
            Reply::Previewed { ticket, preview } if ticket == self.preview_ticket => {
                self.on_previewed(preview)
            }
            Reply::Page { .. } | Reply::Previewed { .. } => {}
            Reply::RunBegan(run) => self.run.iter_mut().for_each(|live| live.run.clone_from(&run)),
            Reply::Progress(progress) => self.on_progress(&progress),
            Reply::RunEnded(report) => self.on_run_ended(&report),
            Reply::Abandoned(Ok(id)) => {
                self.tell(format!("Run {id} is abandoned. Its resources are as it left them."));
                self.work(Work::History);
            }
            Reply::FileSaved(saved) => self.on_file_saved(saved),
            // The first is the gravest, since the cache is written last.
            Reply::Warning(error) if self.notices.current.is_some() => {
                self.notices.log(self.known.now, &error)
            }
            Reply::Warning(error) => self.show_error(&error),
            Reply::Calls(calls) => self.calls = calls,
            Reply::SavedFilters(Ok(filters)) => self.saved_filters = filters,
            Reply::Abandoned(Err(error)) | Reply::SavedFilters(Err(error)) => self.show_error(&error),
        }
    }

    fn on_history(&mut self, runs: Result<Runs, Error>) {
        let before = self.panes.history.alarm().cloned();
        self.panes.history.set(runs);
        if let Some(error) = self.panes.history.alarm().cloned()
            && Some(&error) != before.as_ref()
        {
            self.show_error(&error);
        }
        let elsewhere =
            self.known.identities.iter().map(|it| Read::In(it.scope.clone(), Box::new(Read::Claims)));
        self.known.facts.renew(elsewhere.chain([Read::Claims]));
    }
}
