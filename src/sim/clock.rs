//! The simulator's time, which follows tokio's so that tests can pause and skip it.

use std::time::{Duration, SystemTime};

use aws_smithy_async::time::TimeSource;
use jiff::Timestamp;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    start: Timestamp,
    started: Instant,
    follows_wall_clock: bool,
}

impl Clock {
    pub fn starting_at(start: Timestamp) -> Clock {
        Clock { start, started: Instant::now(), follows_wall_clock: false }
    }

    /// For state shared between processes, whose clocks must still agree after the machine slept.
    pub fn wall() -> Clock {
        Clock { follows_wall_clock: true, ..Clock::starting_at(Timestamp::now()) }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn now(&self) -> Timestamp {
        let now = after(self.start, self.elapsed());
        if self.follows_wall_clock { now.max(Timestamp::now()) } else { now }
    }
}

impl TimeSource for Clock {
    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Clock::now(self).as_duration().unsigned_abs()
    }
}

pub fn after(time: Timestamp, wait: Duration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}

pub fn after_millis(time: Timestamp, millis: u64) -> Timestamp {
    after(time, Duration::from_millis(millis))
}

pub fn before(time: Timestamp, age: Duration) -> Timestamp {
    time.checked_sub(age).unwrap_or(Timestamp::UNIX_EPOCH)
}

pub fn days(count: u32) -> Duration {
    Duration::from_hours(24 * u64::from(count))
}
