//! What a signal means to a verb.
//!
//! Signals are handled on a task of their own, since the verb may be stuck printing to a full pipe.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use tokio::sync::{mpsc, watch};

use super::{Format, Output, exit::Exit, scan_progress};
use crate::engine;
use crate::engine::{Control, ScanProgress};
use crate::model::{Error, ErrorCode};
use crate::render::{Flags, Tone};
use crate::signals::{Signal, Signals};

/// How long an interrupted verb has to print its result.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Interruption {
    /// The run has been told to restore what is in flight.
    Halt,
    Exit,
}

#[derive(Default)]
struct InterruptState {
    control: Control,
    applying: AtomicBool,
}

pub(super) struct Interrupts {
    shared: Arc<InterruptState>,
    interruptions: mpsc::UnboundedReceiver<Interruption>,
    scans: watch::Receiver<ScanProgress>,
}

/// While this lives, only a second Ctrl-C ends the process.
pub(super) struct Applying(Arc<InterruptState>);

impl Interrupts {
    pub fn watch(signals: Signals, scans: watch::Receiver<ScanProgress>) -> Self {
        let (shared, (sender, interruptions)) = (Arc::<InterruptState>::default(), mpsc::unbounded_channel());
        tokio::spawn(listen(signals, shared.clone(), sender));
        Self { shared, interruptions, scans }
    }

    pub async fn next(&mut self) -> Interruption {
        self.interruptions.recv().await.unwrap_or(Interruption::Exit)
    }

    /// For work that writes nothing, and so can be dropped at any point. A long scan shows its progress.
    pub async fn cancellable<T>(&mut self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let progress = scan_progress::show(self.scans.clone());
        tokio::select! {
            result = work => result,
            never = progress => match never {},
            _ = self.next() => Err(Error::failed(ErrorCode::Interrupted, "interrupted; nothing was changed")),
        }
    }

    pub fn is_interrupted(&self) -> bool {
        self.shared.control.is_interrupted()
    }

    pub fn applying(&self) -> Applying {
        self.shared.applying.store(true, Ordering::SeqCst);
        Applying(self.shared.clone())
    }
}

impl Applying {
    pub fn control(&self) -> &Control {
        &self.0.control
    }
}

impl Drop for Applying {
    fn drop(&mut self) {
        self.0.applying.store(false, Ordering::SeqCst);
    }
}

async fn listen(
    mut signals: Signals,
    shared: Arc<InterruptState>,
    interruptions: mpsc::UnboundedSender<Interruption>,
) {
    loop {
        let signal = signals.next().await;
        let again = shared.control.is_interrupted();
        shared.control.interrupt();
        if !shared.applying.load(Ordering::SeqCst) || (again && signal == Signal::Interrupt) {
            break;
        }
        if !again {
            let _ = interruptions.send(Interruption::Halt);
        }
    }
    let _ = interruptions.send(Interruption::Exit);
    // Wait for scratch change sets to be deleted, unless Ctrl-C is pressed again.
    let again = async { while signals.next().await != Signal::Interrupt {} };
    tokio::select! {
        () = engine::scratch_sets_deleted() => tokio::time::sleep(GRACE).await,
        () = again => {}
    }
    std::process::exit(Exit::Failed as i32);
}

/// Waits for an interrupted preview to delete its scratch change set.
pub async fn wait_for_cleanup() {
    let mut deleted = std::pin::pin!(engine::scratch_sets_deleted());
    if tokio::time::timeout(Duration::from_millis(500), &mut deleted).await.is_ok() {
        return;
    }
    let output = Output::new(Format::Table, Flags::default());
    for set in engine::scratch_sets() {
        output.note(Tone::Plain, format!("Deleting the scratch change set {set}. Ctrl-C leaves it."));
    }
    tokio::select! {
        () = deleted => {}
        _ = tokio::signal::ctrl_c() => {}
    }
}
