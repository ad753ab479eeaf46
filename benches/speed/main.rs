//! `cargo bench` measures the real binary against replies made beforehand and served on loopback.
//! `cargo bench -- NAME` runs one part. It needs Linux.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[cfg(unix)]
mod advice;
#[cfg(unix)]
mod console;
#[cfg(unix)]
mod history;
#[cfg(unix)]
mod listing;
#[cfg(unix)]
mod measure;
#[cfg(unix)]
mod requests;
#[cfg(unix)]
mod restart;
#[cfg(unix)]
mod server;
#[allow(dead_code, unused_imports, reason = "the benchmark needs only part of it")]
#[path = "../../tests/support/mod.rs"]
mod support;

#[cfg(unix)]
const PARTS: [(&str, fn()); 9] = [
    ("list", listing::run),
    ("start", console::start),
    ("restart", restart::run),
    ("large", || console::fleet(10_000)),
    ("huge", || console::fleet(100_000)),
    ("regions", console::regions),
    ("history", history::run),
    ("requests", requests::run),
    ("advice", advice::run),
];

#[cfg(not(unix))]
fn main() {
    eprintln!("the benchmark needs Linux");
}

#[cfg(unix)]
fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if arguments == [listing::BARE] {
        return listing::bare_loop();
    }
    for (name, run) in PARTS {
        if arguments.is_empty() || arguments.iter().any(|argument| argument == name) {
            run();
        }
    }
}
