//! Carries out the console's work in the background, and sends the replies.
//!
//! Work for an account that is not signed in is answered with a failure, or the app would wait for ever.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use futures_util::{FutureExt, future::join_all};
use jiff::Timestamp;
use tokio::{
    sync::mpsc::UnboundedSender,
    task::{AbortHandle, JoinSet},
};

use super::{
    keeper::Keeper,
    message::{CacheUse, Keep, ListingId, Message, Reply, UsageRead, Work, crashed},
    previews::{from_home, preview},
};
use crate::advice::exemption;
use crate::engine::{self, Control, Preview, Session, Setup, Source, Wanted, WhenBlocked};
use crate::kinds::{Kind, Resource};
use crate::model::{
    AwsError, AwsErrorKind, Consent, Error, ErrorCode, Identity, NamedResource, Read, Report, RunFilter,
    RunState, RunSummary, Scope,
};
use crate::store::{self, Runs, request_file, saved_filters};

const RUNS_SHOWN: usize = 100;
/// The cache is not worth a longer wait for a slow disk on the way out.
const SAVING_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Worker {
    setup: Setup,
    sender: Sender,
    /// One for each account, in the order that they signed in.
    sessions: Arc<Mutex<Vec<Arc<Session>>>>,
    /// Aborted on a new connection. A run is never among them.
    reads: JoinSet<()>,
    listings: Vec<((Scope, Kind), AbortHandle)>,
    timeline: Option<AbortHandle>,
    run: Option<(Control, AbortHandle)>,
    keeper: Keeper,
    /// Writes to the cache, which outlast a connection.
    saves: JoinSet<()>,
}

#[derive(Clone)]
struct Sender {
    outbox: UnboundedSender<Message>,
    connection: u64,
}

impl Sender {
    fn reply(&self, reply: Reply) {
        let _ = self.outbox.send(Message::Reply { connection: self.connection, reply });
    }
}

impl Worker {
    pub fn new(setup: Setup, outbox: UnboundedSender<Message>) -> Self {
        let sender = Sender { outbox, connection: 0 };
        Self {
            keeper: Keeper::new(&setup),
            saves: JoinSet::new(),
            setup,
            sender,
            sessions: Arc::default(),
            reads: JoinSet::new(),
            listings: Vec::new(),
            timeline: None,
            run: None,
        }
    }

    pub fn post(&self, message: Message) {
        let _ = self.sender.outbox.send(message);
    }

    /// True if a run is in flight, so that a `RunEnded` reply is still to come.
    pub fn interrupt(&self) -> bool {
        let in_flight = self.run.as_ref().filter(|(_, task)| !task.is_finished());
        in_flight.inspect(|(control, _)| control.interrupt()).is_some()
    }

    pub async fn finish_saving(&mut self) {
        let _ =
            tokio::time::timeout(SAVING_TIMEOUT, async { while self.saves.join_next().await.is_some() {} })
                .await;
    }

    pub fn start(&mut self, work: Work) {
        while self.reads.try_join_next().is_some() {}
        let data = &self.setup.paths.data;
        match work {
            Work::Connect { connection, sources, regions, cache } => {
                self.connect(connection, sources, &regions, cache)
            }
            Work::Keep(keep) => self.keep(*keep),
            Work::List(id) => self.list(id),
            Work::Read(reads) => self.read(reads),
            Work::ReadUsage(scope, found, purpose) => self.read_usage(&scope, found, purpose),
            Work::History => self.history(),
            Work::FindRuns { filter, is_first } => {
                let (sessions, warnings) = (self.sessions(), self.setup.warnings.clone());
                self.spawn_reply(async move {
                    let syncs =
                        sessions.iter().filter(|_| is_first).map(|it| it.sync(Wanted::Newest(usize::MAX)));
                    join_all(syncs)
                        .await
                        .into_iter()
                        .filter_map(Result::err)
                        .for_each(|error| warnings.note(error));
                    Reply::FoundRuns(filter.clone(), find_runs(&sessions, &filter))
                });
            }
            Work::Timeline(resource) => self.timeline(resource),
            Work::Record(run) => {
                let RunSummary { id, scope, .. } = *run;
                let session = self.session_to("read the run", &scope.account);
                self.spawn_reply(async move {
                    let run = session.and_then(|session| session.run(&id));
                    Reply::Record(id, run.map(Box::new))
                });
            }
            Work::Preview { ticket, subject, staged } => {
                let sessions = self.sessions();
                self.spawn_reply(async move {
                    Reply::Previewed(ticket, preview(&sessions, subject, staged).await)
                });
            }
            Work::Apply(preview, consent) => self.apply(Arc::unwrap_or_clone(preview), consent),
            Work::Interrupt => _ = self.interrupt(),
            Work::Force(keys) => {
                if let Some((control, _)) = &self.run {
                    keys.into_iter().for_each(|key| control.force(key));
                }
            }
            Work::Abandon(run) => {
                let RunSummary { id, scope, .. } = *run;
                let session = self.session_to("abandon the run", &scope.account);
                self.spawn_reply(async move {
                    let abandon = async |it: Arc<Session>| it.abandon(&it.preview_abandon(&id)?).await;
                    let abandoned = async { abandon(session?).await }.await;
                    Reply::Abandoned(abandoned.map(|()| id))
                });
            }
            Work::TakeOver(run) => {
                let RunSummary { id, scope, .. } = *run;
                let (session, sender) =
                    (self.session_to("take over the run", &scope.account), self.sender.clone());
                self.spawn_reply(async move {
                    let on_alive = || sender.reply(Reply::HolderIsAlive(id.clone()));
                    let taken = async { session?.take_over(&id, true, &on_alive).await }.await;
                    Reply::TakenOver(taken.map(|()| id.clone()))
                });
            }
            Work::GiveCode(serial, code) => self.setup.keyring.give_code(&serial, code),
            Work::Calls => self.sender.reply(Reply::Calls(self.setup.calls.recent())),
            Work::SaveRequest(path, edits, risks) => {
                let saved = request_file::save(&from_home(&path), &edits, &risks);
                self.sender.reply(Reply::FileSaved(saved.map(|()| path)));
            }
            Work::Export(path, csv, done) => {
                let error = Error::failed(ErrorCode::Output, format!("cannot export to {path}"));
                let written = store::create_new(&from_home(&path), &csv, error);
                self.sender.reply(Reply::Exported(written.map(|()| done)));
            }
            Work::LoadFilters => self.sender.reply(Reply::SavedFilters(saved_filters::load(data))),
            Work::SaveFilter(name, text) => {
                self.sender.reply(Reply::SavedFilters(saved_filters::change(data, name, text)))
            }
        }
    }

    fn connect(
        &mut self,
        connection: u64,
        sources: Vec<Source>,
        regions: &[String],
        cache: (CacheUse, Timestamp),
    ) {
        self.reads.abort_all();
        self.sender.connection = connection;
        self.sessions = Arc::default();
        self.watch_signed_out();
        self.watch_scans();
        for (index, source) in sources.into_iter().enumerate() {
            let (sender, sessions, regions) = (self.sender.clone(), self.sessions.clone(), regions.to_vec());
            let profile = source.chosen_profile();
            let (setup, keeper) = (Setup { source, ..self.setup.clone() }, self.keeper.clone());
            self.reads.spawn(async move {
                if index == 0 {
                    sender.reply(Reply::Profiles(engine::profiles(&setup.source).await));
                }
                let opened = keeper.sign_in(&setup, &regions, cache, |reply| sender.reply(reply)).await;
                // The lock is held until the reply is sent, so that the app sees the same order.
                let mut sessions = sessions.lock().unwrap_or_else(PoisonError::into_inner);
                let identities = opened.and_then(|session| add_session(&mut sessions, session));
                sender.reply(Reply::Connected(profile, identities));
            });
        }
    }

    fn keep(&mut self, keep: Keep) {
        while self.saves.try_join_next().is_some() {}
        let (keeper, sender, warnings) =
            (self.keeper.clone(), self.sender.clone(), self.setup.warnings.clone());
        self.saves.spawn_blocking(move || {
            keeper.keep(keep).unwrap_or_else(|error| warnings.note(error));
            warnings.take().into_iter().for_each(|error| sender.reply(Reply::Warning(error)));
        });
    }

    fn watch_signed_out(&mut self) {
        let (sender, mut signed_out_profiles) =
            (self.sender.clone(), self.setup.keyring.signed_out_profiles());
        self.setup.keyring.forget_signed_out();
        self.reads.spawn(async move {
            while signed_out_profiles.changed().await.is_ok() {
                sender.reply(Reply::SignedOut(signed_out_profiles.borrow_and_update().clone()));
            }
        });
    }

    fn watch_scans(&mut self) {
        let (sender, mut scans) = (self.sender.clone(), self.setup.calls.scans());
        // The app may still show a scan of the connection before.
        scans.mark_changed();
        self.reads.spawn(async move {
            while scans.changed().await.is_ok() {
                sender.reply(Reply::Scan(*scans.borrow_and_update()));
            }
        });
    }

    fn sessions(&self) -> Vec<Arc<Session>> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// With no account named, the first.
    fn session(&self, account: Option<&str>) -> Result<Arc<Session>, AwsError> {
        self.sessions()
            .into_iter()
            .find(|session| account.is_none_or(|account| *session.identity().scope.account == *account))
            .ok_or_else(|| AwsError::new(AwsErrorKind::SignIn, "sign-in", "the account is not signed in"))
    }

    /// `doing` completes "cannot …".
    fn session_to(&self, doing: &str, account: &str) -> Result<Arc<Session>, Error> {
        self.session(Some(account)).map_err(|error| error.to_error(doing))
    }

    fn session_in(&self, scope: &Scope) -> Result<Arc<Session>, AwsError> {
        let home = self.session(Some(&scope.account))?;
        let refused = |error: Error| AwsError::new(AwsErrorKind::Refused, "sign-in", error.brief());
        Ok(home.elsewhere(scope).map_err(refused)?.unwrap_or(home))
    }

    fn spawn_reply(&mut self, reply: impl Future<Output = Reply> + Send + 'static) {
        let (sender, warnings) = (self.sender.clone(), self.setup.warnings.clone());
        let task = async move {
            sender.reply(reply.await);
            warnings.take().into_iter().for_each(|error| sender.reply(Reply::Warning(error)));
        };
        // Boxed, so that tokio's task code is compiled once and not for each caller.
        self.reads.spawn(task.boxed());
    }

    fn read(&mut self, reads: Vec<Read>) {
        // A batch is of one sort of read, in one region.
        if let Some(Read::Advice(first)) = reads.first()
            && let Ok(session) = self.session_in(&first.scope)
        {
            let (keys, settings) =
                (reads.iter().filter_map(Read::key).cloned().collect(), self.setup.advice.clone());
            return self
                .spawn_reply(async move { Reply::Readings(session.advice_readings(keys, &settings).await) });
        }
        match self.session(reads.first().and_then(Read::scope).map(|scope| &*scope.account)) {
            Ok(session) => {
                self.spawn_reply(async move { Reply::Readings(session.read_with_retry(reads).await) })
            }
            Err(error) => {
                let failures = reads.into_iter().map(|read| (read, Err(error.clone())));
                self.sender.reply(Reply::Readings(failures.collect()));
            }
        }
    }

    fn read_usage(&mut self, scope: &Scope, found: Vec<Resource>, purpose: UsageRead) {
        let (session, settings) = (self.session_in(scope), self.setup.advice.clone());
        self.spawn_reply(async move {
            let keys = found.iter().map(|it| it.key().clone()).collect();
            let session = match session {
                Ok(session) => session,
                Err(error) => return Reply::UsageRead(keys, Some(error)),
            };
            let (mut due, exempt): (Vec<_>, Vec<_>) = (found.iter().filter_map(Resource::instance))
                .partition(|it| purpose == UsageRead::ForCharts || exemption(it, &settings).is_none());
            due.retain(|it| session.is_usage_due(it));
            session.skip_usage(&exempt);
            let error = session.read_usage(&due).await;
            Reply::UsageRead(keys, error.filter(|_| purpose == UsageRead::ForAdvice))
        });
    }

    /// No reply before the first sign-in, after which the app asks again.
    fn history(&mut self) {
        let sessions = self.sessions();
        if !sessions.is_empty() {
            let warnings = self.setup.warnings.clone();
            self.spawn_reply(async move {
                let synced = join_all(sessions.iter().map(|it| it.sync(Wanted::Newest(RUNS_SHOWN)))).await;
                synced.into_iter().filter_map(Result::err).for_each(|error| warnings.note(error));
                Reply::History(runs_of(&sessions))
            });
        }
    }

    /// A new one replaces one that is still going, since they share CloudTrail's low rate limit.
    fn timeline(&mut self, resource: NamedResource) {
        self.timeline.take().iter().for_each(AbortHandle::abort);
        let (session, sender) =
            (self.session_to("read the history", &resource.key.scope.account), self.sender.clone());
        self.timeline = Some(self.reads.spawn(async move {
            let session = match session {
                Ok(session) => session,
                Err(error) => return sender.reply(Reply::Warning(error)),
            };
            let filter = RunFilter::default();
            let synced = session.sync(Wanted::Newest(usize::MAX)).await;
            let mut timeline = session.own_timeline(&resource, &filter, RUNS_SHOWN);
            timeline.journal_errors.extend(synced.err());
            sender.reply(Reply::Timeline(Box::new(timeline.clone())));
            timeline.merge(session.trail(&resource, &filter).await, &filter, RUNS_SHOWN);
            sender.reply(Reply::Timeline(Box::new(timeline)));
        }));
    }

    /// A new listing replaces one of the same region and kind that is still going.
    fn list(&mut self, id: ListingId) {
        let session = match self.session_in(&id.scope) {
            Ok(session) => session,
            Err(error) => return self.sender.reply(Reply::Page(id, Err(error))),
        };
        let what = (id.scope.clone(), id.kind);
        self.listings.extract_if(.., |(listed, _)| *listed == what).for_each(|(_, task)| task.abort());
        let (sender, signed_out_profiles) = (self.sender.clone(), self.setup.keyring.signed_out_profiles());
        let task = self.reads.spawn(async move {
            let mut pages = session.pages(id.kind);
            loop {
                let page = pages.next().await;
                let more = matches!(page, Ok(Some(_)));
                // Report the sign-out first, or the app would also show the error that it caused.
                if page.is_err() && signed_out_profiles.has_changed().unwrap_or(false) {
                    sender.reply(Reply::SignedOut(signed_out_profiles.borrow().clone()));
                }
                sender.reply(Reply::Page(id.clone(), page));
                if !more {
                    return;
                }
            }
        });
        self.listings.push((what, task));
    }

    fn apply(&mut self, preview: Preview, consent: Consent) {
        let sender = self.sender.clone();
        let confirmed = self
            .session_to("apply the plan", &preview.plan.scope.account)
            .and_then(|session| Ok((session.confirm(preview, consent, WhenBlocked::ApplyTheRest)?, session)));
        let (confirmed, session) = match confirmed {
            Ok(both) => both,
            Err(error) => return sender.reply(Reply::RunEnded(Box::new(failure(error)))),
        };
        sender.reply(Reply::RunBegan(Box::new(confirmed.run())));
        let control = Control::default();
        let (run_control, run_post) = (control.clone(), sender.clone());
        let on_progress = move |progress| run_post.reply(Reply::Progress(progress));
        let applying =
            tokio::spawn(async move { session.apply(confirmed, &run_control, &on_progress).await });
        // A second task, so that the end is posted even if the first one panics.
        let task = tokio::spawn(async move {
            sender.reply(Reply::RunEnded(Box::new(applying.await.unwrap_or_else(|_| failure(crashed())))));
        });
        self.run = Some((control, task.abort_handle()));
    }
}

fn failure(error: Error) -> Report {
    Report { error: Some(error), ..Report::default() }
}

/// If two profiles reach one account, the session of the first to sign in serves both. Which that is
/// must not decide the guards, so the account is read-only if theirs differ.
fn add_session(sessions: &mut Vec<Arc<Session>>, new: Session) -> Result<Vec<Identity>, Error> {
    let account = &new.identity().scope.account;
    let Some(serving) = sessions.iter_mut().find(|session| session.identity().scope.account == *account)
    else {
        let identities = new.identities();
        sessions.push(Arc::new(new));
        return Ok(identities);
    };
    if serving.identity().guard != new.identity().guard {
        let (first, second) = (&serving.identity().profile, &new.identity().profile);
        let error =
            Error::refused(ErrorCode::Guard, format!("account {account} is read-only")).cause(format!(
                "profiles {first} and {second} reach one account with different guards, so it is read-only"
            ));
        *serving = Arc::new(new.into_read_only());
        return Err(error.hint("open only one of them"));
    }
    Ok(new
        .scopes()
        .iter()
        .map(|scope| Identity { scope: scope.clone(), ..serving.identity().clone() })
        .collect())
}

fn find_runs(sessions: &[Arc<Session>], filter: &RunFilter) -> Result<Runs, Error> {
    let mut runs = Runs::default();
    for session in sessions {
        let found = session.find_runs(filter, RUNS_SHOWN, false)?;
        runs.sound.extend(found.sound);
        runs.damaged.extend(found.damaged);
    }
    runs.sound.sort_by_key(|run| std::cmp::Reverse(run.started));
    Ok(runs)
}

/// The newest runs of each account, and any unfinished one however old.
fn runs_of(sessions: &[Arc<Session>]) -> Result<Runs, Error> {
    let mut runs = Runs::default();
    for session in sessions {
        let (newest, mut older) = (session.recent_runs(RUNS_SHOWN)?, session.open_runs()?);
        older.sound.retain(|run| {
            run.state() == RunState::Unfinished && newest.sound.iter().all(|seen| seen.id != run.id)
        });
        runs.sound.extend(newest.sound.into_iter().chain(older.sound));
        let finished = newest.damaged.into_iter().filter(|run| run.holds.is_empty());
        runs.damaged.extend(older.damaged.into_iter().chain(finished));
    }
    if sessions.len() > 1 {
        runs.sound.sort_by_key(|run| std::cmp::Reverse(run.started));
    }
    Ok(runs)
}
