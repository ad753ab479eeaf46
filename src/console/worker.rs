//! Carries out the console's effects in the background, and posts what comes of them.

use std::sync::{Arc, OnceLock};

use tokio::{
    sync::mpsc::UnboundedSender,
    task::{AbortHandle, JoinSet},
};

use super::message::{Message, Reply, Subject, Work};
use crate::{
    engine::{self, Control, Preview, Session, Setup, WhenBlocked},
    model::{Consent, Kind, Problem, Report, Run},
    store::saved_filters,
};

const RUNS_SHOWN: usize = 100;

pub struct Worker {
    setup: Setup,
    post: Post,
    session: Arc<OnceLock<Arc<Session>>>,
    /// Reads, which end when their connection does. A run is never among them.
    reads: JoinSet<()>,
    listings: Vec<(Kind, AbortHandle)>,
    run: Option<(Control, AbortHandle)>,
}

#[derive(Clone)]
struct Post {
    outbox: UnboundedSender<Message>,
    connection: u64,
}

impl Post {
    fn reply(&self, reply: Reply) {
        let _ = self.outbox.send(Message::Reply { connection: self.connection, reply });
    }
}

impl Worker {
    pub fn new(setup: Setup, outbox: UnboundedSender<Message>) -> Self {
        let post = Post { outbox, connection: 0 };
        Self { setup, post, session: Arc::default(), reads: JoinSet::new(), listings: Vec::new(), run: None }
    }

    pub fn post(&self, message: Message) {
        let _ = self.post.outbox.send(message);
    }

    /// True if a run is in flight, whose end is then still to be posted.
    pub fn interrupt(&self) -> bool {
        let in_flight = self.run.as_ref().filter(|(_, task)| !task.is_finished());
        in_flight.inspect(|(control, _)| control.interrupt()).is_some()
    }

    pub fn start(&mut self, work: Work) {
        while self.reads.try_join_next().is_some() {}
        match work {
            Work::Connect { connection, source } => {
                self.connect(connection, Setup { source, ..self.setup.clone() })
            }
            Work::List { kind, ticket } => self.list(kind, ticket),
            Work::Read(reads) => {
                self.ask(|session| async move { Reply::Readings(session.read(reads).await) })
            }
            Work::History => self.ask(|session| async move { Reply::History(history(&session)) }),
            Work::Preview { ticket, subject, staged } => self.ask(move |session| async move {
                let preview = match subject {
                    Subject::Staged => session.preview(&staged).await,
                    Subject::Undo(run) => session.preview_undo(&run, staged.rollout).await,
                    Subject::Resume(run, direction) => session.preview_resume(&run, direction).await,
                };
                Reply::Previewed { ticket, preview: preview.map(Box::new) }
            }),
            Work::Apply { preview, consent } => self.apply(Arc::unwrap_or_clone(preview), consent),
            Work::Interrupt => _ = self.interrupt(),
            Work::Force(keys) => self
                .run
                .iter()
                .for_each(|(control, _)| keys.iter().for_each(|key| control.force(key.clone()))),
            Work::Abandon(id) => self.ask(|session| async move {
                Reply::Abandoned(
                    session.preview_abandon(&id).and_then(|run| session.abandon(&run)).map(|()| id),
                )
            }),
            Work::GiveCode(serial, code) => self.setup.keyring.give_code(&serial, code),
            Work::Calls => self.post.reply(Reply::Calls(self.setup.calls.recent())),
            Work::LoadFilters => {
                self.post.reply(Reply::SavedFilters(saved_filters::load(&self.setup.paths.data)))
            }
            Work::SaveFilter(name, text) => self.post.reply(Reply::SavedFilters(saved_filters::change(
                &self.setup.paths.data,
                name,
                text,
            ))),
        }
    }

    fn connect(&mut self, connection: u64, setup: Setup) {
        self.reads.abort_all();
        self.post.connection = connection;
        self.session = Arc::default();
        self.watch_lapses();
        let (post, slot) = (self.post.clone(), self.session.clone());
        self.reads.spawn(async move {
            post.reply(Reply::Profiles(engine::profiles(&setup.source).await));
            let session = Session::open(&setup).await.map(|session| slot.get_or_init(|| Arc::new(session)));
            post.reply(Reply::Connected(session.map(|session| session.identity().clone())));
        });
    }

    fn watch_lapses(&mut self) {
        let (post, mut lapses) = (self.post.clone(), self.setup.keyring.lapses());
        self.setup.keyring.forget_lapses();
        self.reads.spawn(async move {
            while lapses.changed().await.is_ok() {
                post.reply(Reply::Lapses(lapses.borrow_and_update().clone()));
            }
        });
    }

    fn ask<F: Future<Output = Reply> + Send + 'static>(&mut self, work: impl FnOnce(Arc<Session>) -> F) {
        if let Some(session) = self.session.get() {
            let (post, reply) = (self.post.clone(), work(session.clone()));
            self.reads.spawn(async move { post.reply(reply.await) });
        }
    }

    /// A new listing replaces one of the same kind that is still going.
    fn list(&mut self, kind: Kind, ticket: u64) {
        let Some(session) = self.session.get().cloned() else { return };
        self.listings.extract_if(.., |(listed, _)| *listed == kind).for_each(|(_, task)| task.abort());
        let post = self.post.clone();
        let task = self.reads.spawn(async move {
            let mut pages = session.pages(kind);
            loop {
                let page = pages.next().await;
                let more = matches!(page, Ok(Some(_)));
                post.reply(Reply::Page { kind, ticket, page });
                if !more {
                    return;
                }
            }
        });
        self.listings.push((kind, task));
    }

    fn apply(&mut self, preview: Preview, consent: Consent) {
        let Some(session) = self.session.get().cloned() else { return };
        let post = self.post.clone();
        let confirmed = match session.confirm(preview, consent, WhenBlocked::ApplyTheRest) {
            Ok(confirmed) => confirmed,
            Err(problem) => {
                return post.reply(Reply::RunEnded(Box::new(Report {
                    problem: Some(problem),
                    ..Report::default()
                })));
            }
        };
        post.reply(Reply::RunBegan(Box::new(confirmed.run())));
        let control = Control::default();
        let applying = tokio::spawn({
            let (control, post) = (control.clone(), post.clone());
            async move {
                session
                    .apply(confirmed, &control, &move |progress| post.reply(Reply::Progress(progress)))
                    .await
            }
        });
        // A second task, so that the end is posted even if the first one panics.
        let task = tokio::spawn(async move {
            post.reply(Reply::RunEnded(Box::new(applying.await.unwrap_or_else(|_| super::crash_report()))));
        });
        self.run = Some((control, task.abort_handle()));
    }
}

/// The newest runs, and any unfinished one however old.
fn history(session: &Session) -> Result<Vec<Run>, Problem> {
    let mut runs = session.history(RUNS_SHOWN)?;
    let older: Vec<_> = session
        .unfinished_runs()?
        .into_iter()
        .filter(|run| runs.iter().all(|seen| seen.id != run.id))
        .collect();
    runs.extend(older);
    Ok(runs)
}
