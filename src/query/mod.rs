//! Choosing resources: selectors for the command line, and the console's filter language.

mod filter;
mod selector;
mod wildcard;
mod words;

pub use filter::{Audit, Filter, Row, Verdict};
pub use selector::{Selection, as_filters, describe, select, unmatched, validate};
pub use wildcard::wildcard_matches;
pub use words::Words;
