//! Reads, their answers, and the way that pure code asks for them.

mod answers;
mod dated;
mod known;
mod lookup;
mod observation;
mod read;
mod values;

pub use dated::*;
pub use known::*;
pub use lookup::*;
pub use observation::*;
pub use read::*;
