//! The pauses between tries, and how long each kind of error has gone on.

use std::time::Duration;

use tokio::time::Instant;

use crate::model::AwsErrorKind;

const FIRST_PAUSE: Duration = Duration::from_millis(300);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Each kind of error has its own clock, so that throttling never uses up the time allowed for another kind.
pub(super) struct Backoff {
    first_seen: Vec<(AwsErrorKind, Instant)>,
    pause: Duration,
}

impl Backoff {
    pub fn new() -> Self {
        Self { first_seen: Vec::new(), pause: FIRST_PAUSE }
    }

    pub fn next_pause(&mut self) -> Duration {
        let pause = self.pause;
        self.pause = pause.mul_f64(1.3).min(LONGEST_PAUSE);
        pause
    }

    /// The time since the first error of this kind. The first call starts that clock.
    pub fn elapsed(&mut self, kind: AwsErrorKind) -> Duration {
        self.start_clock(kind, Instant::now()).elapsed()
    }

    /// Does nothing if that clock is running already. Returns when it started.
    pub fn start_clock(&mut self, kind: AwsErrorKind, since: Instant) -> Instant {
        self.first_seen(kind).unwrap_or_else(|| {
            self.first_seen.push((kind, since));
            since
        })
    }

    pub fn first_seen(&self, kind: AwsErrorKind) -> Option<Instant> {
        self.first_seen.iter().find(|(seen, _)| *seen == kind).map(|(_, since)| *since)
    }
}
