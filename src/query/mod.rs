//! Choosing resources: selectors, and the filter language of the console and `--where`.

mod audit;
mod comparison;
mod condition;
pub mod facts;
mod filter;
mod selector;
mod tag_keys;
mod term;
mod typos;
mod upgrade;
mod wildcard;
mod words;

pub use condition::{Narrowed, Purpose, narrow};
pub use filter::{Filter, Row, Verdict};
pub use selector::{
    NO_WILDCARDS, as_filters, describe, list, no_match_hint, select, unmatched, validate_selector,
};
pub use tag_keys::{Spellings, spellings};
pub use upgrade::from_format_1;
pub use wildcard::wildcard_matches;
pub use words::Words;
