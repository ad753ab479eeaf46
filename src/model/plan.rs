//! A plan: everything that apply will do, with no choice left open.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    Action, Code, Edit, Field, FieldChange, Finding, Grade, HOURS_PER_MONTH, Headcount, Kind, Launch,
    ResourceKey, Rollout, Run, Scope, StackAction, StackField, StackPlan, Step, Values, Wait,
};

/// The risks that the operator has accepted.
pub type Consent = BTreeSet<Code>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub scope: Scope,
    pub purpose: Purpose,
    pub rollout: Rollout,
    pub changes: Vec<Change>,
    /// Resources that need no step but have a warning, such as a difference that cannot be changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<Change>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headcounts: Vec<Headcount>,
    /// Every resource that the request matched, changed or not.
    #[serde(skip)]
    pub matched: Vec<ResourceKey>,
    /// About the request as a whole, rather than any one resource.
    #[serde(skip)]
    pub warnings: Vec<Finding>,
    /// The run that a preview undoes or carries on.
    #[serde(skip)]
    pub origin: Option<Arc<Run>>,
}

impl Plan {
    /// Those that its changes are in.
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

    /// The risks that consent could still make a difference to.
    pub fn risks(&self) -> BTreeSet<Code> {
        let open = self.changes.iter().filter(|change| !change.has_blocker());
        open.flat_map(Change::risks).collect()
    }

    /// Whether an undo would have anything to reverse.
    pub fn is_reversible(&self) -> bool {
        let reversible = |step: &Step| {
            !matches!(step.action, Action::Reboot | Action::Terminate)
                && !matches!(step.action.of_stack(), Some(StackAction::Discard(_)))
        };
        self.changes
            .iter()
            .any(|change| !change.has_risk(Code::Terminate) && change.steps.iter().any(reversible))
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
        let (rolling, at_once): (Vec<_>, Vec<_>) =
            self.ready(consent).partition(|change| change.is_rolling());
        let longest =
            |wave: &[&Change]| wave.iter().map(|change| change.usual_duration()).max().unwrap_or_default();
        longest(&at_once) + rolling.chunks(self.rollout.batch.get()).map(longest).sum::<Duration>()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Forward,
    Back,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub key: ResourceKey,
    pub name: Option<String>,
    /// Kept so that the change can be planned again, and compared, just before it is applied.
    pub edit: Edit,
    /// The diff.
    pub fields: Vec<FieldChange>,
    /// Every value that the plan relies on, and what each must be in the end.
    pub before: Values,
    pub after: Values,
    pub steps: Vec<Step>,
    pub findings: Vec<Finding>,
    /// What the new type means, such as "memory 2 → 8 GiB".
    pub type_note: Option<String>,
    pub cost: Option<Cost>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack: Option<Box<StackPlan>>,
    /// The address at the time of the preview, so that a resume too can tell when it has changed.
    pub public_ip: Option<String>,
    /// Set when an earlier attempt has already touched the resource.
    pub resumed: Option<Direction>,
    #[serde(default)]
    pub wait: Wait,
}

impl Change {
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(if self.launch().is_some() { "unnamed" } else { &self.key.id })
    }

    /// Set if the instance does not exist yet. The change's key is then only a stand-in.
    pub fn launch(&self) -> Option<&Launch> {
        match &self.steps.first()?.action {
            Action::Launch(launch) => Some(launch),
            _ => None,
        }
    }

    /// The id, where it adds to the label. A stack's id is a long ARN that repeats its name.
    pub fn extra_id(&self) -> Option<&str> {
        if self.launch().is_some() {
            return Some("new instance");
        }
        (self.key.kind == Kind::Instance && self.label() != &*self.key.id).then_some(&self.key.id)
    }

    /// `web-1 (i-0a1b…)`, for messages.
    pub fn title(&self) -> String {
        match (self.key.kind, self.extra_id()) {
            (kind @ (Kind::Stack | Kind::Environment), _) => format!("{} {}", kind.noun(), self.label()),
            (_, Some(id)) => format!("{} ({id})", self.label()),
            (_, None) => self.label().to_owned(),
        }
    }

    pub fn field(&self, field: &Field) -> Option<&FieldChange> {
        self.fields.iter().find(|change| change.field == *field)
    }

    /// "create" or "delete", if that is what becomes of a stack or a compute environment.
    pub fn fate(&self) -> Option<&'static str> {
        if let Some(state) = self.field(&Field::Stack(StackField::State)) {
            return Some(if state.after == super::Value::Absent { "delete" } else { "create" });
        }
        let state = self.field(&Field::State).filter(|_| self.key.kind == Kind::Environment)?;
        Some(if state.after == super::Environment::presence(true) { "create" } else { "delete" })
    }

    pub fn has_blocker(&self) -> bool {
        self.findings.iter().any(|finding| finding.grade == Grade::Blocker)
    }

    pub fn risks(&self) -> impl Iterator<Item = Code> {
        self.findings.iter().filter(|finding| finding.grade == Grade::Risk).map(|risk| risk.code)
    }

    pub fn has_risk(&self, code: Code) -> bool {
        self.risks().any(|risk| risk == code)
    }

    /// The blockers, then the risks that were not accepted.
    pub fn obstacles<'a>(&'a self, consent: &'a Consent) -> impl Iterator<Item = &'a Finding> {
        self.findings.iter().filter(|finding| match finding.grade {
            Grade::Blocker => true,
            Grade::Risk => !consent.contains(&finding.code),
            Grade::Warning => false,
        })
    }

    pub fn is_blocked(&self, consent: &Consent) -> bool {
        self.obstacles(consent).next().is_some()
    }

    /// Whether it takes its turn in the rollout, instead of running beside all the others.
    pub fn is_rolling(&self) -> bool {
        self.steps.iter().any(|step| step.action.needs_stopped())
    }

    pub fn remaining_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| !step.done)
    }

    fn usual_duration(&self) -> Duration {
        self.remaining_steps().map(|step| step.action.usual_duration()).sum()
    }
}

/// On-demand list prices of the old and the new type, in dollars an hour.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub before: Option<f64>,
    pub after: Option<f64>,
    /// Whether the instance ends up running, and so is billed.
    pub billed: bool,
}

impl Cost {
    pub fn monthly_difference(&self) -> Option<f64> {
        Some((self.after? - self.before?) * HOURS_PER_MONTH)
    }
}
