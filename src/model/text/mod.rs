//! Helpers for text: phrases, spelling suggestions and digests.

mod digest;
pub mod phrase;
pub mod spelling;

pub use digest::*;
