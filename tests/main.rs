//! All integration tests, in one binary.

// Helpers outside `#[test]` functions are test code too.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod cli;
mod console;
mod emulators;
mod engine;
mod support;
