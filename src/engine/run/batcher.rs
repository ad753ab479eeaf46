//! Merges requests that arrive together into one piece of work.
//!
//! Each change runs as plain sequential code. This is what lets two hundred of them share one poll,
//! one tag write or one commit to the journal.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use tokio::sync::oneshot;

/// Long enough for the other changes of a wave to catch up.
const WINDOW: Duration = Duration::from_millis(2);

pub(super) struct Batcher<Q, A> {
    waiting: Mutex<Vec<(Q, oneshot::Sender<A>)>>,
}

impl<Q, A> Default for Batcher<Q, A> {
    fn default() -> Self {
        Self { waiting: Mutex::default() }
    }
}

impl<Q, A> Batcher<Q, A> {
    /// The first to ask runs its `serve` for everyone, which gives the answers in order.
    pub async fn ask<F: Future<Output = Vec<A>>>(&self, question: Q, serve: impl FnOnce(Vec<Q>) -> F) -> A {
        let answer_all = |batch: Vec<(Q, oneshot::Sender<A>)>| async {
            let (questions, senders): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
            for (sender, answer) in senders.into_iter().zip(serve(questions).await) {
                let _ = sender.send(answer);
            }
        };
        self.ask_each(question, Duration::ZERO, answer_all).await
    }

    /// Like [`Self::ask`], but `serve` sends each answer itself, as soon as it has it. Others can
    /// join for as long as `delay`.
    pub async fn ask_each<F: Future<Output = ()>>(
        &self,
        question: Q,
        delay: Duration,
        serve: impl FnOnce(Vec<(Q, oneshot::Sender<A>)>) -> F,
    ) -> A {
        let (sender, answer) = oneshot::channel();
        let first = {
            let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
            waiting.push((question, sender));
            waiting.len() == 1
        };
        if first {
            tokio::time::sleep(WINDOW.max(delay)).await;
            let batch = std::mem::take(&mut *self.waiting.lock().unwrap_or_else(PoisonError::into_inner));
            serve(batch).await;
        }
        match answer.await {
            Ok(answer) => answer,
            // Askers are only ever dropped all together, with their run.
            Err(_) => std::future::pending().await,
        }
    }
}
