//! The planner: pure functions from a request and what has been read to a plan.
//!
//! Each function works with whatever its lookup holds. Its result is final only once the lookup
//! has no more needs; until then the engine reads those and calls it again.

mod arrange;
mod coverage;
mod deadline;
mod guards;
mod regions;
mod request;
mod resume;
mod rollout;
mod saved;
mod shared;
mod targets;
mod undo;
mod validate;

pub use crate::kinds::{
    common::{
        evidence::{Evidence, Freshness, Sighting, Trust, contradicts},
        findings::{stale, stale_plan},
        verdict::{Verdict, shows_values},
        watch::watch,
    },
    instance::{
        fleet::{already_launched, launched_by, recount},
        hints::{
            checks_hint, force_hint, may_be_about_volume_tags, new_public_ip, put_back_hint, restart_hint,
            untagged_volumes,
        },
        hook_facts, type_findings, type_obstacle,
        volumes::{
            guest_commands,
            snapshots::{taken_snapshots, unlisted_snapshots},
        },
        watch::{
            ALREADY_DOWN, can_force, capacity_pool, interference, is_gone, is_in_service, is_left_down,
            is_repaid, is_stopped_by_hand,
        },
    },
};
pub use coverage::Coverage;
pub use deadline::check_deadline;
pub use guards::{enforce, last_stopped, off_limits};
pub use regions::{across, part_of_several};
pub use request::plan;
pub use resume::resume;
pub use rollout::{Downtime, InService};
pub use saved::same_as_saved;
pub use shared::held_by;
pub use undo::undo;
pub use validate::validate;
