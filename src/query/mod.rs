//! Choosing resources: selectors for the command line, and the console's filter language.

mod filter;
mod selector;
mod words;

pub use filter::{Audit, Filter, Row, Verdict};
pub use selector::{Selection, describe, select, unmatched, validate};
pub use words::Words;
