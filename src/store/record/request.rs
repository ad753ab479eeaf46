//! Records of a request, its targets and its edits.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroUsize,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{
    action::Protection,
    convert::{Record, is_default, records},
    kinds::{Selector, Target},
    launch::Blueprint,
    plan::{Finding, Purpose},
    stack::StackEdit,
    value::{FieldChange, Values},
};
use crate::kinds::instance;
use crate::model;
use crate::model::{Gate, MinHealthy};

records! {
    struct Request for model::Request {
        entries: Vec<Entry>, rollout: Rollout, purpose: Purpose, account: Option<String>, region: Option<String>,
    };

    #[serde(default, deny_unknown_fields)]
    struct Rollout for model::Rollout {
        batch: NonZeroUsize, max_failures: usize, gate: Gate, rollback: bool,
        #[serde(skip_serializing_if = "is_default")] drain: Option<bool>,
        #[serde(skip_serializing_if = "is_default")] drain_by_default: bool,
        #[serde(skip_serializing_if = "is_default")] min_healthy: MinHealthy,
        #[serde(skip_serializing_if = "is_default")] not_after: Option<jiff::Timestamp>,
        #[serde(skip_serializing_if = "is_default")] hooks: HookSet,
    };

    #[derive(Default)]
    struct HookSet for model::HookSet { before: bool, after: bool, health: bool };

    struct Entry for model::Entry {
        target: Target, edit: Edit, wait: Wait, origin: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")] account: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")] region: Option<String>,
    };

    #[derive(Default)] #[serde(default)]
    struct Wait for model::Wait { skip: bool, timeout: Option<Duration> };

    struct Filter for model::Filter { name: String, values: Vec<String> };
    struct Fleet for instance::Fleet { selector: Selector, size: Size, blueprint: Blueprint, token: String };
    enum Size for instance::Size { Any, Exactly(count: u32), More(count: u32) };

    #[derive(Default)] #[serde(default)]
    struct TagEdit for model::TagEdit {
        set: model::Tags, remove: BTreeSet<String>, rename: BTreeMap<String, String>, purge: bool,
    };

    enum Power for model::Power { Start, Stop, Reboot, Relocate, Terminate };
    struct Undoing for model::Undoing {
        changed: Vec<FieldChange>, lost: Vec<Finding>,
        #[serde(default, skip_serializing_if = "is_default")] volumes: BTreeMap<String, String>,
    };
}

impl Default for Rollout {
    fn default() -> Self {
        Self {
            batch: NonZeroUsize::MIN,
            max_failures: 0,
            gate: Gate::StatusChecks,
            rollback: true,
            drain: None,
            drain_by_default: false,
            min_healthy: MinHealthy::Count(1),
            not_after: None,
            hooks: HookSet::default(),
        }
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Edit {
    instance_type: Option<String>,
    ebs_optimized: Option<bool>,
    power: Option<Power>,
    protection: BTreeMap<Protection, bool>,
    tags: TagEdit,
    #[serde(skip_serializing_if = "is_default")]
    stack: StackEdit,
    #[serde(skip_serializing_if = "is_default")]
    settings: Values,
    undoing: Option<Undoing>,
    #[serde(skip_serializing_if = "is_default")]
    through_owner: bool,
    #[serde(skip_serializing_if = "is_default")]
    reasons: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    snapshot: bool,
}

impl Record for Edit {
    type Live = model::Edit;

    fn from_live(live: &Self::Live) -> Self {
        Self {
            instance_type: live.instance.instance_type.clone(),
            ebs_optimized: live.instance.ebs_optimized,
            power: Record::from_live(&live.power),
            protection: Record::from_live(&live.protection),
            tags: Record::from_live(&live.tags),
            stack: Record::from_live(&live.stack),
            settings: Record::from_live(&live.settings()),
            undoing: Record::from_live(&live.undoing),
            through_owner: live.instance.through_owner,
            reasons: live.instance.reasons.clone(),
            snapshot: live.instance.snapshot,
        }
    }

    fn into_live(self) -> Self::Live {
        let Self { instance_type, ebs_optimized, through_owner, reasons, snapshot, .. } = self;
        let mut live = model::Edit {
            instance: instance::InstanceEdit {
                instance_type,
                ebs_optimized,
                through_owner,
                reasons,
                snapshot,
                ..Default::default()
            },
            power: self.power.into_live(),
            protection: self.protection.into_live(),
            tags: self.tags.into_live(),
            stack: self.stack.into_live(),
            undoing: self.undoing.into_live(),
            ..Default::default()
        };
        self.settings.into_live().iter().for_each(|(field, value)| live.set(field, value));
        live
    }
}
