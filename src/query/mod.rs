//! Choosing resources: selectors for the command line, and the console's filter language.

mod filter;
mod selector;
mod wildcard;
mod words;

pub use filter::{Filter, Row, Verdict};
pub use selector::{as_filters, describe, list, select, unmatched, validate_selector};
pub use wildcard::wildcard_matches;
pub use words::Words;
