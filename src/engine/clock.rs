//! Wall time that advances with tokio's clock, so that durations hold when the clock is paused.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    wall: Timestamp,
    started: Instant,
}

impl Clock {
    pub fn start() -> Self {
        Self { wall: Timestamp::now(), started: Instant::now() }
    }

    /// Never behind the wall, since tokio's clock stands still while the machine sleeps.
    pub fn now(&self) -> Timestamp {
        self.wall.checked_add(self.started.elapsed()).unwrap_or(self.wall).max(Timestamp::now())
    }

    pub fn ago(&self, span: Duration) -> Timestamp {
        self.now().checked_sub(span).unwrap_or(Timestamp::MIN)
    }

    /// Zero for a time in the future.
    pub fn since(&self, then: Timestamp) -> Duration {
        self.now().duration_since(then).try_into().unwrap_or_default()
    }
}
