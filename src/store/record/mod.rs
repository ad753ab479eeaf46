//! What is stored, as types of its own, so that the model can change and the files stay as they are.
//!
//! A few of the model's enums appear in records as they are. Each is stored by the name that it has
//! in `-o json` or the config, where it cannot change either.

mod action;
mod catalogue;
mod convert;
mod format;
mod kinds;
mod launch;
mod listing;
mod outline;
mod plan;
mod request;
mod run;
mod stack;
mod team;
mod value;

pub use catalogue::TypeSpec;
pub use convert::Record;
pub(super) use format::{Format, UnknownFormat};
pub(super) use listing::{Flag, Row, SignIn};
pub(super) use outline::planned_resources;
pub use plan::{Consent, Plan, ResourceKey, SavedPlan};
pub use run::{Event, RunSummary};
pub use team::{Act, Holder, Intent, Locks, RunLog};
pub use value::Remedy;
