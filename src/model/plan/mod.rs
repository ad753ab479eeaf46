//! A plan: everything that apply will do, with no choice left open.

mod action;
mod change;
mod field;
mod finding;
mod policy;
mod remedy;
mod step;
mod suggestion;
mod value;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use super::{ResourceKey, Rollout, Run, Scope};
use crate::kinds::instance::Headcount;
pub use action::*;
pub use change::*;
pub use field::*;
pub use finding::*;
pub use policy::*;
pub use remedy::*;
pub use step::*;
pub use suggestion::*;
pub use value::*;

/// The risks that the operator has accepted.
pub type Consent = BTreeSet<Code>;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Purpose {
    #[default]
    Change,
    Undo {
        run: String,
    },
    /// Carries on in the same run, which is why it is never stored as a run's own purpose.
    Resume {
        run: String,
        accepted: Consent,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub scope: Scope,
    pub purpose: Purpose,
    pub rollout: Rollout,
    pub changes: Vec<Change>,
    /// Resources that need no step but have a warning, such as a difference that cannot be changed.
    pub remarks: Vec<Change>,
    pub headcounts: Vec<Headcount>,
    /// Every resource that the request matched, changed or not.
    pub matched: Vec<ResourceKey>,
    /// About the request as a whole, rather than any one resource.
    pub warnings: Vec<Finding>,
    /// The run that a preview undoes or carries on.
    pub origin: Option<Arc<Run>>,
    /// Whether it was checked against a team's runs too.
    pub in_team: bool,
}

impl Plan {
    /// Takes in the plan of another region, or, only to show the two together, that of another account.
    pub fn absorb(&mut self, other: Self) {
        self.changes.extend(other.changes);
        self.remarks.extend(other.remarks);
        self.headcounts.extend(other.headcounts);
        self.matched.extend(other.matched);
        for warning in other.warnings {
            if self.warnings.iter().all(|it| it.message != warning.message) {
                self.warnings.push(warning);
            }
        }
    }

    /// The plans of several accounts as one, to show and to count. No session would confirm it.
    pub fn joined(plans: impl IntoIterator<Item = Self>) -> Self {
        let mut plans = plans.into_iter();
        let mut whole = plans.next().unwrap_or_default();
        plans.for_each(|plan| whole.absorb(plan));
        whole
    }

    /// The run as its earlier attempts left it, if this plan resumes one.
    pub fn resumed(&self) -> Option<&Run> {
        self.origin.as_deref().filter(|_| matches!(self.purpose, Purpose::Resume { .. }))
    }

    /// The regions of its changes, or its own if it has none.
    pub fn regions(&self) -> BTreeSet<&str> {
        let scopes = self.changes.iter().map(|change| &change.key.scope);
        scopes.chain(self.changes.is_empty().then_some(&self.scope)).map(|scope| &*scope.region).collect()
    }

    pub fn region_names(&self) -> String {
        Vec::from_iter(self.regions()).join(", ")
    }

    pub fn ready<'a>(&'a self, consent: &'a Consent) -> impl Iterator<Item = &'a Change> {
        self.changes.iter().filter(|change| !change.is_blocked(consent))
    }

    pub fn blocked<'a>(&'a self, consent: &'a Consent) -> impl Iterator<Item = &'a Change> {
        self.changes.iter().filter(|change| change.is_blocked(consent))
    }

    /// What will still differ from the request once the plan is applied. A finding with no change is
    /// about the request as a whole.
    pub fn unmet(&self) -> Vec<(Option<&Change>, &Finding)> {
        // A resume only finishes what was accepted, and nothing may hold up its restarts.
        if matches!(self.purpose, Purpose::Resume { .. }) {
            return Vec::new();
        }
        let resources = self.changes.iter().filter(|change| !change.has_blocker()).chain(&self.remarks);
        let findings = resources.flat_map(|change| change.findings.iter().map(move |it| (Some(change), it)));
        let is_unmet = |(change, finding): &(Option<&Change>, &Finding)| match finding.code {
            Code::NotInPlace
            | Code::DesiredVcpus
            | Code::VcpuRange
            | Code::TagMissing
            | Code::Irreversible => true,
            // With no step to check, it was a requested value that could not be compared.
            Code::Unchecked => change.is_some_and(|change| change.steps.is_empty()),
            _ => false,
        };
        findings.chain(self.warnings.iter().map(|it| (None, it))).filter(is_unmet).collect()
    }

    /// The risks that consent could still make a difference to.
    pub fn risks(&self) -> BTreeSet<Code> {
        let open = self.changes.iter().filter(|change| !change.has_blocker());
        open.flat_map(Change::risks).collect()
    }

    /// Whether an undo would have anything to reverse.
    pub fn is_reversible(&self) -> bool {
        let reversible = |change: &Change| {
            let lasts = |step: &&Step| !(change.only_restarts() && step.action.is_power());
            change.steps.iter().filter(lasts).any(|step| step.action.policy().is_undoable)
        };
        self.changes.iter().any(|change| !change.has_risk(Code::Terminate) && reversible(change))
    }

    /// Consent that was given before this plan was made.
    pub fn standing_consent(&self) -> Consent {
        match &self.purpose {
            Purpose::Resume { accepted, .. } => accepted.clone(),
            Purpose::Change | Purpose::Undo { .. } => Consent::new(),
        }
    }

    /// What must be typed to go ahead: the name of the one resource that ends, or their count.
    pub fn confirmation_phrase(&self, consent: &Consent) -> Option<String> {
        let ending: Vec<_> = self.ready(consent).filter(|change| change.has_risk(Code::Terminate)).collect();
        match ending.as_slice() {
            [] => None,
            // A name that cannot be typed must not make an instance impossible to end.
            [only] if only.label().chars().all(|letter| letter.is_ascii_graphic()) => {
                Some(only.label().to_owned())
            }
            [only] => Some(only.key.id.to_string()),
            many => Some(many.len().to_string()),
        }
    }

    pub fn estimate(&self, consent: &Consent) -> Duration {
        self.schedule(self.ready(consent)).last().map_or(Duration::ZERO, |(_, ends)| *ends)
    }

    /// Each change, and how long after the run's start its wave is expected to end.
    pub fn schedule<'a>(&self, changes: impl Iterator<Item = &'a Change>) -> Vec<(&'a Change, Duration)> {
        let (rolling, at_once): (Vec<_>, Vec<_>) = changes.partition(|change| change.is_rolling());
        let mut waves = vec![at_once, Vec::new()];
        for change in rolling {
            let clashes = |other: &&Change| change.lowers_minimum() && other.standby() == change.standby();
            match waves.last_mut().filter(|it| it.len() < self.rollout.batch.get() && !it.iter().any(clashes))
            {
                Some(wave) => wave.push(change),
                None => waves.push(vec![change]),
            }
        }
        let (mut schedule, mut ends) = (Vec::new(), Duration::ZERO);
        for wave in waves {
            ends += wave.iter().map(|change| change.usual_duration()).max().unwrap_or_default();
            schedule.extend(wave.into_iter().map(|change| (change, ends)));
        }
        schedule
    }
}
