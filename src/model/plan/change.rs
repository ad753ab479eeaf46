//! What a plan does to one resource.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use crate::kinds::{
    Kind,
    instance::{GroupAction, GroupField, HOURS_PER_MONTH, InstanceAction, Launch, Registration},
    stack::StackPlan,
};
use crate::model::{
    Action, Code, Consent, Edit, Field, FieldChange, Finding, Grade, Hook, Power, ResourceKey, Role, Step,
    Timeouts, Value, Values, Wait,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Back,
}

/// How a change is scheduled among the others of its plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RolloutGroup {
    /// It runs beside all the others.
    #[default]
    Parallel,
    /// It takes its turn in the rollout's batches.
    Rolling,
}

#[derive(Clone, Debug, Default, PartialEq)]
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
    pub group: RolloutGroup,
    pub findings: Vec<Finding>,
    /// The ids of whatever else a termination destroys.
    pub destroys: BTreeSet<String>,
    /// What the new type means, such as "memory 2 → 8 GiB".
    pub type_note: Option<String>,
    pub cost: Option<Cost>,
    /// By device.
    pub volume_costs: BTreeMap<String, Cost>,
    pub stack: Option<Box<StackPlan>>,
    /// The address at the time of the preview, so that a resume too can tell when it has changed.
    pub public_ip: Option<String>,
    /// The type at the time of the preview, if it is bare metal, which is slow to stop and start.
    pub metal_type: Option<String>,
    /// For a relocation, when the instance had last started. A later start shows that it has happened.
    pub last_started: Option<jiff::Timestamp>,
    /// Set when an earlier attempt has already touched the resource.
    pub resumed: Option<Direction>,
    pub wait: Wait,
}

impl Change {
    /// Records that the plan relies on `before` and ends with `after`. True if that is a change.
    pub fn want(&mut self, field: Field, before: Value, after: Value) -> bool {
        let differs = before != after;
        self.before.insert(field.clone(), before.clone());
        self.after.insert(field.clone(), after.clone());
        if differs {
            self.fields.push(FieldChange { field, before, after });
        }
        differs
    }

    pub fn stack_plan(&mut self) -> &mut StackPlan {
        self.stack.get_or_insert_default()
    }

    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(if self.launch().is_some() { "unnamed" } else { &self.key.id })
    }

    /// Set if the instance does not exist yet. The change's key is then only a placeholder.
    pub fn launch(&self) -> Option<&Launch> {
        match self.steps.first()?.action.of_instance()? {
            InstanceAction::Launch(launch) => Some(launch),
            _ => None,
        }
    }

    /// The load balancer targets that it takes out of their groups for a while.
    pub fn drained(&self) -> &[Registration] {
        let debts = self.steps.iter().filter(|step| step.role == Role::Debt);
        debts
            .filter_map(|step| step.action.of_instance())
            .map(InstanceAction::targets)
            .find(|it| !it.is_empty())
            .unwrap_or_default()
    }

    /// The Auto Scaling group in which it goes on standby for a while.
    pub fn standby(&self) -> Option<&str> {
        self.debts().find_map(|(action, _)| match action.of_instance()?.of_group()? {
            (group, GroupAction::EnterStandby { .. }) => Some(group),
            _ => None,
        })
    }

    /// Whether its group's minimum is lowered to make room for that.
    pub fn lowers_minimum(&self) -> bool {
        self.before.keys().any(|field| matches!(field, Field::Group(GroupField::MinSize, _)))
            && self.standby().is_some()
    }

    /// Whether it is taken out of its target groups or its Auto Scaling group for its outage.
    pub fn drains(&self) -> bool {
        !self.drained().is_empty() || self.standby().is_some()
    }

    /// Each action that incurs a debt, with the one that repays it, in the order of the steps.
    pub fn debts(&self) -> impl DoubleEndedIterator<Item = (&Action, &Action)> {
        let marked = || self.steps.iter().filter_map(|step| Some((&step.action, step.repayment()?)));
        let actions = || self.steps.iter().map(|step| &step.action);
        // With no hook before the outage, it is the outage that makes the hook after it owed.
        let after =
            actions().find(|it| **it == Action::Hook(Hook::After) && marked().all(|(_, owed)| owed != *it));
        marked().chain(actions().find(|it| it.interrupts_service()).zip(after))
    }

    /// Whether it counts against the rollout's batch while it is under way.
    pub fn takes_down(&self) -> bool {
        self.has_debt() || (self.is_rolling() && self.steps.iter().any(|it| it.action.interrupts_service()))
    }

    /// Whether it is a reboot or a relocation, with no work done meanwhile that a rollback could reverse.
    pub fn only_restarts(&self) -> bool {
        self.edit.power.is_some_and(Power::restarts) && !self.steps.iter().any(|it| it.action.needs_outage())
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
        match self.extra_id() {
            _ if self.key.kind != Kind::Instance => format!("{} {}", self.key.kind.noun(), self.label()),
            Some(id) => format!("{} ({id})", self.label()),
            None => self.label().to_owned(),
        }
    }

    pub fn field(&self, field: &Field) -> Option<&FieldChange> {
        self.fields.iter().find(|change| change.field == *field)
    }

    /// `None` if the resource is there both before and after. The end of an instance is a change of its state.
    pub fn fate(&self) -> Option<Fate> {
        self.key.kind.rules().fate(self)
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

    pub fn is_rolling(&self) -> bool {
        self.group == RolloutGroup::Rolling
    }

    /// Whether one of its steps takes the resource out of service.
    pub fn has_debt(&self) -> bool {
        self.steps.iter().any(|step| step.role == Role::Debt)
    }

    pub fn remaining_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| !step.done)
    }

    /// Whether the rollout waits for it, and halts if it fails.
    pub fn gates_rollout(&self) -> bool {
        self.is_rolling() || self.steps.iter().any(|step| step.role == Role::Gate)
    }

    /// How long `action` may take to settle.
    pub fn time_limit(&self, action: &Action, timeouts: &Timeouts) -> Duration {
        // A rollback stops the new type and starts the old one, so the slower of the two counts.
        let is_slow = (action.is_power() || !action.writes()) && self.types().into_iter().any(is_metal);
        let allowance = if is_slow { METAL_START } else { Duration::ZERO };
        self.wait.timeout.unwrap_or_else(|| (action.policy().timeout)(timeouts).saturating_add(allowance))
    }

    /// How long the resource may be busy with something else, and so refuse a write.
    pub fn longest_transition(&self, timeouts: &Timeouts) -> Duration {
        let limit = |action: InstanceAction| self.time_limit(&action.into(), timeouts);
        limit(InstanceAction::Stop).max(limit(InstanceAction::Start))
    }

    pub fn usual_duration(&self) -> Duration {
        let [old, new] = self.types();
        let usual = |step: &Step| match step.action.of_instance() {
            Some(InstanceAction::Stop | InstanceAction::Terminate) if old.starts_with("mac") => MAC_STOP,
            Some(InstanceAction::Start | InstanceAction::Launch(_)) if is_metal(new) => METAL_START,
            _ => Duration::from_secs(step.action.policy().usual_seconds),
        };
        self.remaining_steps().map(usual).sum()
    }

    /// The instance's type before and after, or nothing where the plan does not hold it.
    fn types(&self) -> [&str; 2] {
        let launched = self.launch().map(|launch| launch.instance_type.as_str());
        let unchanged = launched.or(self.metal_type.as_deref());
        [&self.before, &self.after].map(|values| {
            values.get(&Field::InstanceType).and_then(Value::text).or(unchanged).unwrap_or_default()
        })
    }
}

/// The EC2 guide's figures.
const METAL_START: Duration = Duration::from_mins(20);
const MAC_STOP: Duration = Duration::from_mins(15);

/// Macs are among these.
pub fn is_metal(instance_type: &str) -> bool {
    instance_type.contains(".metal")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Launched,
    Created,
    Deleted,
}

/// On-demand list prices of the old and the new type or volume, in dollars an hour.
#[derive(Clone, Copy, Debug, PartialEq)]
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
