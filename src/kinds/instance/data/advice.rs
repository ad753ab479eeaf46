//! What refit advises for one instance, and the history that it rests on.

use jiff::Timestamp;

use super::{Attribute, Gp3Move, InstanceEdit, TypeSpec, VolumeField};
use crate::model::{AwsError, Field, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    Undersized,
    Idle,
    Oversized,
    OldGeneration,
    Right,
    #[default]
    Unknown,
}

/// Sums are dollars a month at list prices, and a difference is negative for a saving.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Advice {
    /// The type that was judged.
    pub instance_type: String,
    pub verdict: Verdict,
    pub proposal: Option<Proposal>,
    pub volumes: Vec<VolumeProposal>,
    /// The sentence that gives the verdict its numbers.
    pub reason: String,
    /// What could make the proposal wrong, or its saving untrue.
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    /// With surplus CPU credits. `None` unless it is running at a known price.
    pub monthly_price: Option<f64>,
    pub monthly_volume_price: Option<f64>,
    pub history: Option<History>,
    /// The failed read that left it without a history, or without the memory in it.
    pub history_error: Option<AwsError>,
    /// `None` if its metrics could not be read.
    pub read_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Proposal {
    pub spec: TypeSpec,
    pub monthly_difference: Option<f64>,
    /// It becomes burstable, and was priced with unlimited credits.
    pub needs_unlimited: bool,
    /// Reserved Instances may cover the present type.
    pub is_reserved: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct VolumeProposal {
    pub volume_id: String,
    pub device: String,
    pub change: Gp3Move,
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    pub days: usize,
    /// In vCPUs.
    pub cpu: Trace,
    /// In GiB.
    pub memory: Option<Trace>,
}

/// Use over time, oldest first and coarse enough for a chart. A gap is NaN.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// What the present type has.
    pub capacity: f64,
    pub peak: f64,
    pub usual: Vec<f32>,
    pub peaks: Vec<f32>,
}

impl Trace {
    pub fn peak_percent(&self) -> f64 {
        self.percent_of(self.capacity)
    }

    /// How full a type with this capacity would have been at the peak.
    pub fn percent_of(&self, capacity: f64) -> f64 {
        100.0 * self.peak / capacity
    }
}

impl Advice {
    pub fn proposed_type(&self) -> Option<&str> {
        self.proposal.as_ref().map(|it| it.spec.name.as_str())
    }

    /// Of the change of type: zero if there is none, and `None` if its price is unknown.
    pub fn type_difference(&self) -> Option<f64> {
        self.proposal.as_ref().map_or(Some(0.0), |it| it.monthly_difference)
    }

    pub fn volume_difference(&self) -> f64 {
        self.volumes.iter().filter_map(|it| it.change.monthly_difference).fold(0.0, |sum, it| sum + it)
    }

    /// Of all that is proposed, as far as it is priced.
    pub fn difference(&self) -> f64 {
        self.type_difference().unwrap_or(0.0) + self.volume_difference()
    }

    pub fn has_proposal(&self) -> bool {
        self.proposal.is_some() || !self.volumes.is_empty()
    }

    /// Every sentence, the most important first.
    pub fn reasons(&self) -> impl Iterator<Item = &String> {
        let volumes = self.volumes.iter().map(|it| &it.reason);
        [&self.reason].into_iter().chain(&self.warnings).chain(volumes).chain(&self.notes)
    }

    /// Asks for the proposed type, if there is one.
    pub fn stage_type(&self, edit: &mut InstanceEdit) {
        edit.reasons.clear();
        if let Some(proposal) = &self.proposal {
            edit.instance_type = Some(proposal.spec.name.clone());
            edit.reasons.extend([&self.reason].into_iter().chain(&self.warnings).cloned());
            if proposal.needs_unlimited {
                edit.attributes.insert(Attribute::Credits, "unlimited".into());
            }
        }
    }

    /// Asks for all that is proposed.
    pub fn stage(&self, edit: &mut InstanceEdit) {
        self.stage_type(edit);
        for VolumeProposal { device, change: Gp3Move { settings, .. }, reason, .. } in &self.volumes {
            let mut set =
                |field, value| edit.volumes.insert(Field::Volume(device.as_str().into(), field), value);
            set(VolumeField::Type, settings.volume_type.as_str().into());
            for (field, number) in
                [(VolumeField::Iops, settings.iops), (VolumeField::Throughput, settings.throughput)]
            {
                if let Some(number) = number {
                    set(field, Value::Number(number.into()));
                }
            }
            edit.reasons.push(reason.clone());
        }
    }
}

/// The bill of some instances and their volumes, and what the advice would do to it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub bill: f64,
    pub saving: f64,
    /// The part of the saving that Reserved Instances may make untrue.
    pub reserved_saving: f64,
    /// What the larger types cost.
    pub increase: f64,
}

impl Totals {
    pub fn add(&mut self, advice: &Advice) {
        let difference = advice.type_difference().unwrap_or(0.0);
        self.bill += advice.monthly_price.unwrap_or(0.0) + advice.monthly_volume_price.unwrap_or(0.0);
        self.saving -= difference.min(0.0) + advice.volume_difference();
        self.increase += difference.max(0.0);
        if advice.proposal.as_ref().is_some_and(|it| it.is_reserved) {
            self.reserved_saving -= difference.min(0.0);
        }
    }
}
