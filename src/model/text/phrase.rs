//! Counts, lists and times in a sentence.

/// `1 tag`, `2 tags`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a`, `a and b`, or `a, b and c`.
pub fn in_words<'a>(items: impl IntoIterator<Item = &'a str>) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last.to_owned() } else { format!("{} and {last}", items.join(", ")) }
}

/// As many as a message has room for.
pub fn listed(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    first_of(8, items)
}

/// `a, b and 3 more`.
pub fn first_of(most: usize, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut items = items.into_iter();
    let first: Vec<_> = items.by_ref().take(most).map(|item| item.as_ref().to_owned()).collect();
    match items.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// `1 core × 2 threads`
pub fn cpu_layout(cores: i32, threads: i32) -> String {
    let counted = |number: i32, noun| count(number.unsigned_abs() as usize, noun);
    format!("{} × {}", counted(cores, "core"), counted(threads, "thread"))
}

/// Such as `1m 30s`.
pub fn span(duration: std::time::Duration) -> String {
    format!("{:#}", jiff::SignedDuration::from_secs(i64::try_from(duration.as_secs()).unwrap_or(i64::MAX)))
}

/// Such as `2026-03-01 02:30 CET`, in this machine's time zone.
pub fn moment(at: jiff::Timestamp) -> String {
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R %Z").to_string()
}

/// Without its sign. Cents matter only for small sums.
pub fn dollars(sum: f64) -> String {
    let sum = sum.abs();
    if sum < 10.0 { format!("${sum:.2}") } else { format!("${sum:.0}") }
}

/// Control characters, bidirectional overrides and invisible characters.
pub fn is_unsafe(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// The part of a caller's ARN that names a person: the user, or the role and its session.
pub fn caller(arn: &str) -> &str {
    arn.split_once('/').map_or_else(|| arn.rsplit(':').next().unwrap_or(arn), |(_, name)| name)
}
