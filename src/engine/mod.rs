//! The engine: observes, previews and applies, for the console and the command line alike.
//!
//! It holds no rule about any kind of resource. Those are the planner's.

mod apply;
mod conclude;
mod control;
mod gather;
mod guard;
mod history;
mod launch;
mod patience;
mod perform;
mod preview;
mod probe;
mod reach;
mod runner;
mod saved;
mod scratch;
mod session;
mod shared;

pub use control::Control;
pub use preview::{Confirmed, Preview, WhenBlocked, refusal};
pub use reach::Reach;
pub use session::{Session, Setup};

// A front end asks the engine, and needs to know neither the planner nor the SDK.
pub use crate::{
    aws::{
        CallLog, ENVIRONMENT_KEYS, Keyring, Pacer, Profile, SignIn, Source, aws_files, profiles,
        scratch_sets, scratch_sets_deleted,
    },
    plan::{
        enforce, plan as preview_from, restart_hint, settings, type_obstacle, type_warnings, validate,
        validate_tag,
    },
    query::validate as validate_selector,
};
