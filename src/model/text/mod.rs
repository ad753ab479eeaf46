//! Helpers for text: phrases, spelling suggestions and digests.

pub mod cell;
mod digest;
pub mod phrase;
pub mod spelling;

pub use digest::*;
