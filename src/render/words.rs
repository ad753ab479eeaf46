//! Formats counts, prices and times for people.

use std::time::Duration;

use jiff::Timestamp;

pub use crate::model::phrase::{caller, count, dollars};

/// To the second under ten minutes, and coarser as it grows.
pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..600 if seconds % 60 != 0 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h {}m", seconds / 3600, seconds % 3600 / 60),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn ago(then: Timestamp, now: Timestamp) -> String {
    match now.duration_since(then).as_secs() {
        ..5 => "just now".to_owned(),
        seconds @ ..60 => format!("{seconds}s ago"),
        seconds @ ..3600 => format!("{}m ago", seconds / 60),
        seconds @ ..172_800 => format!("{}h ago", seconds / 3600),
        seconds => format!("{}d ago", seconds / 86_400),
    }
}

pub fn time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

pub fn dollar_difference(sum: f64) -> String {
    format!("{}{}", if sum < 0.0 { '-' } else { '+' }, dollars(sum))
}

pub fn flag(on: Option<bool>) -> &'static str {
    on.map_or("unknown", |on| if on { "yes" } else { "no" })
}
