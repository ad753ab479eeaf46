//! The engine: reads, previews and applies, for the console and the command line alike.

mod accounts;
mod advice;
mod backoff;
mod clock;
mod preview;
mod run;
mod team;
mod timeline;

// Re-exported, so that a front end imports neither the planner nor `aws`.
pub use crate::aws::{
    CallLog, ENVIRONMENT_KEYS, Keyring, Pacer, Profile, ScanProgress, SignIn, Source, aws_files,
    commercial_regions, profiles, scratch_sets, scratch_sets_deleted, settings_digest,
};
pub use crate::plan::{enforce, plan, put_back_hint, restart_hint, type_findings, type_obstacle, validate};
pub use crate::query::validate_selector;
pub use accounts::{Accounts, Session, Setup};
pub use advice::ReadCost;
pub use preview::{Confirmed, Preview, WhenBlocked, preview_file_in, preview_in, refusal};
pub use run::Control;
pub use team::Wanted;
