//! Times and durations as they are typed.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp, ZonedDateTime, civil};

/// A time of day that is further off than this has just been missed.
const HORIZON: SignedDuration = SignedDuration::from_hours(12);

pub(super) fn deadline(text: &str) -> Result<Timestamp, &'static str> {
    deadline_from(text.trim(), &ZonedDateTime::now())
        .ok_or("give a time such as 05:30, 2026-03-01 05:30 or 2026-03-01T05:30Z, or a duration such as 90m")
}

fn deadline_from(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    // As a duration, `05:30:00` would be five and a half hours. A date alone could mean its start or its end.
    let Some((hour, _)) = text.split_once(':') else {
        return now.timestamp().checked_add(text.parse::<SignedDuration>().ok()?).ok();
    };
    if text.contains('[') {
        return text.parse::<ZonedDateTime>().ok().map(|it| it.timestamp());
    }
    if let Ok(exact) = text.parse() {
        return Some(exact);
    }
    let local = |it: civil::DateTime| Some(it.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp());
    if hour.len() > 2 {
        return local(text.parse().ok()?);
    }
    // An offset would be dropped in silence.
    let time = ["%H:%M", "%H:%M:%S"].iter().find_map(|form| civil::Time::strptime(form, text).ok())?;
    let days = [now.date().tomorrow().ok()?, now.date(), now.date().yesterday().ok()?];
    days.into_iter()
        .filter_map(|day| local(day.to_datetime(time)))
        .find(|it| it.duration_since(now.timestamp()) <= HORIZON)
}

pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.trim().parse::<SignedDuration>().ok().and_then(|it| Duration::try_from(it).ok());
    parsed.filter(|it| !it.is_zero()).ok_or("give a duration above zero, such as 30s or 5m")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_of_day_is_the_nearest_one_so_a_missed_window_is_not_tomorrows() {
        let now: ZonedDateTime = "2026-03-01T23:00+01:00[+01:00]".parse().unwrap();
        for (text, meant) in [
            ("2:30", Some("2026-03-02T01:30:00Z")),
            ("23:45", Some("2026-03-01T22:45:00Z")),
            ("22:55", Some("2026-03-01T21:55:00Z")),
            ("23:45:15", Some("2026-03-01T22:45:15Z")),
            ("2026-03-05T04:00[-05:00]", Some("2026-03-05T09:00:00Z")),
            ("2026-03-05T04:00[No/Where]", None),
            ("90m", Some("2026-03-01T23:30:00Z")),
            ("2026-03-05 04:00", Some("2026-03-05T03:00:00Z")),
            ("2026-03-05T04:00Z", Some("2026-03-05T04:00:00Z")),
            ("2026-03-05T04:00:00-05:00", Some("2026-03-05T09:00:00Z")),
            ("2026-03-05", None),
            ("04:00+05:00", None),
            ("25:00", None),
            ("5", None),
        ] {
            assert_eq!(deadline_from(text, &now).map(|it| it.to_string()).as_deref(), meant, "{text}");
        }
    }
}
