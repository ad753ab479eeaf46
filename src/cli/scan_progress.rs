//! Shows on stderr how far a long scan of target groups or metrics has come.

use std::convert::Infallible;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio::sync::watch;

use super::{Format, Output};
use crate::engine::ScanProgress;
use crate::render::{Flags, Tone};

/// The most lines that one scan adds to a log.
const PLAIN_LINES: usize = 5;

/// A terminal gets one live line, which is cleared when the scan ends or this future is dropped.
pub(super) async fn show(mut scans: watch::Receiver<ScanProgress>) -> Infallible {
    while scans.wait_for(|it| it.is_active()).await.is_ok() {
        let style = ProgressStyle::with_template("{spinner:.cyan} {wide_msg}");
        let line = ProgressBar::new_spinner()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
            .with_finish(ProgressFinish::AndClear);
        let mut printed = None;
        loop {
            let progress = *scans.borrow_and_update();
            if !progress.is_active() {
                break;
            }
            let part = Some((progress.read * PLAIN_LINES / progress.total).min(PLAIN_LINES - 1));
            if !line.is_hidden() {
                line.set_message(progress.to_string());
                line.tick();
            } else if part > printed {
                printed = part;
                Output::new(Format::Table, Flags::default()).note(Tone::Dim, progress.to_string());
            }
            if scans.changed().await.is_err() {
                return std::future::pending().await;
            }
        }
    }
    std::future::pending().await
}
