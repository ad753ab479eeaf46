//! The words that all kinds of resource share. Nothing here does I/O.

mod account;
mod error;
mod plan;
mod pool;
mod reading;
mod request;
mod run;
mod text;

pub use account::*;
pub use error::*;
pub use plan::*;
pub(crate) use pool::Pool;
pub use reading::*;
pub use request::*;
pub use run::*;
pub use text::*;
