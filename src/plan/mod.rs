//! The planner: pure functions from a request and what has been read to a plan.
//!
//! Each function works with whatever its lookup holds. Its result is final only once the lookup
//! has no more needs; until then the engine reads those and calls it again.

mod change;
mod checks;
mod environment;
mod evidence;
mod findings;
mod guards;
mod instance;
mod overlap;
mod protection;
mod recheck;
mod regions;
mod remainder;
mod request;
mod resume;
mod rollout;
mod saved;
mod selection;
mod settings;
mod stack;
mod tags;
mod targets;
mod undo;
mod validate;
mod verdict;
mod watch;

pub use environment::failure_hint;
pub use evidence::{Evidence, Freshness, Sighting, Trust, contradicts};
pub use findings::{stale, stale_plan};
pub use guards::{enforce, last_stopped, off_limits};
pub use instance::{
    fleet::{already_launched, launched_by, recount},
    hints::{
        checks_hint, force_hint, may_be_about_volume_tags, new_public_ip, restart_hint, untagged_volumes,
    },
    type_findings, type_obstacle,
};
pub use recheck::recheck;
pub use regions::across;
pub use request::plan;
pub use resume::resume;
pub use rollout::{Downtime, InService};
pub use saved::same_as_saved;
pub use settings::settings;
pub use stack::review_hint;
pub use undo::undo;
pub use validate::validate;
pub use verdict::Verdict;
pub use watch::{
    ALREADY_DOWN, Watch, can_force, can_read_backwards, capacity_pool, in_transition, is_in_service,
    is_left_down, is_sent, obstacle, shows,
};
