//! Records of what happened in a run.

use super::{
    convert::{Record, is_default, records},
    kinds::Action,
    plan::{Finding, Scope},
    team::Act,
    value::{Remedy, Values},
};
use crate::model::{RunState, Status};
use crate::{kinds::instance, model};

records! {
    enum Event for model::Event {
        Began(action: Action), Launched(id: String), Waiting(reason: String), Note(text: String),
        Stuck, Settled, Failed(cause: String), RollingBack, Ended(outcome: Outcome),
    };

    #[derive(Default)] #[serde(default)]
    struct Outcome for model::Outcome {
        status: Status, message: Option<String>, hint: Option<Remedy>, now: Values, findings: Vec<Finding>,
        downtime_seconds: Option<u64>, new_public_ip: Option<String>,
        #[serde(skip_serializing_if = "is_default")] launched: Option<String>,
        left_stopped: bool, resumable: bool,
        #[serde(skip_serializing_if = "is_default")] owed: Vec<Action>,
        #[serde(skip_serializing_if = "is_default")] volumes: Box<VolumeResults>,
    };

    #[derive(Default)]
    struct VolumeResults for instance::VolumeResults { snapshots: Vec<TakenSnapshot>, guest_commands: Vec<String> };

    struct TakenSnapshot for instance::TakenSnapshot { snapshot_id: String, volume_id: String, device_name: String };

    struct RunSummary for model::RunSummary {
        id: String, started: jiff::Timestamp, who: String, scope: Scope, regions: Vec<String>, what: String,
        down: Vec<DownInstance>, reversible: bool, launches: bool, state: RunState,
        #[serde(default, skip_serializing_if = "is_default")] still_to_do: Vec<String>,
        #[serde(default, skip_serializing_if = "is_default")] acts: Vec<Act>,
    } unstored { holder, is_imported };

    struct DownInstance for model::DownInstance { label: String, title: String };
}
