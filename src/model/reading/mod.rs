//! Reads, their answers, and the way that pure code asks for them.

mod answers;
mod known;
mod lookup;
mod observation;
mod read;
mod values;

pub use known::Known;
pub use lookup::Lookup;
pub use observation::Observation;
pub use read::{Fact, Filter, Read, Reading};
