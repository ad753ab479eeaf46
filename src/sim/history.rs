//! What the simulator records: each call, and the account around each write, for tests and old reads.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;

use super::{Cloud, Fleet, Sim, wire::Request};

/// Any other action counts as a write, so that a new one cannot escape a test or the state file.
const READ_VERBS: [&str; 4] = ["Describe", "Get", "List", "Lookup"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub action: String,
    /// The region that the request was signed for.
    pub region: Option<String>,
    pub access_key: String,
    /// The instances or stack named, also by an instance-id filter or a metric's dimension.
    /// A call that names neither has its Auto Scaling groups or its launch template.
    pub ids: Vec<String>,
    /// As in a query string (`InstanceType.Value`, `Tag.1.Key`). JSON and CBOR are flattened alike.
    pub params: BTreeMap<String, String>,
    pub dry_run: bool,
    /// The error code: `DryRunOperation` for a permitted dry run, `Offline` or `Hang` for a call
    /// that those faults swallowed. A call whose reply was lost has the code it would have had.
    pub error: Option<String>,
    /// Whether an injected fault refused it, or kept its reply from the caller.
    pub was_disturbed: bool,
    /// Time since the simulator started.
    pub at: Duration,
}

impl Call {
    pub(super) fn new(request: &Request, at: Duration) -> Call {
        Call {
            action: request.action.clone(),
            region: request.region.clone(),
            access_key: request.access_key.clone(),
            ids: request.resource_ids(),
            params: request.params.clone(),
            dry_run: request.flag("DryRun"),
            error: None,
            was_disturbed: false,
            at,
        }
    }

    pub fn is_to_bucket(&self) -> bool {
        self.params.contains_key("Bucket")
    }

    pub fn is_write(&self) -> bool {
        !self.dry_run && !READ_VERBS.iter().any(|verb| self.action.starts_with(verb))
    }
}

/// One write or edit, with the account on either side of it.
#[derive(Clone, Debug)]
pub struct Moment {
    /// Time since the simulator started.
    pub at: Duration,
    /// `None` for an edit from outside. Its `error` is the service's own, whatever the caller was told.
    pub call: Option<Call>,
    pub before: Fleet,
    pub after: Fleet,
    pub time: Timestamp,
}

impl Sim {
    /// From now on, keeps a copy of the account at every write and edit.
    pub fn keep_history(&self) {
        if self.cloud().history.is_none() {
            self.cloud().history = Some(Vec::new());
            self.edit(|_| {});
        }
    }

    /// Oldest first. Empty unless it was kept.
    pub fn history(&self) -> Vec<Moment> {
        self.cloud().history.clone().unwrap_or_default()
    }
}

impl Cloud {
    /// A copy of the account as it is now, or `None` if no history is kept.
    pub(super) fn snapshot(&mut self, now: Timestamp) -> Option<Fleet> {
        self.history.as_ref()?;
        self.fleet.advance(now);
        Some(self.fleet.clone())
    }

    pub fn record(&mut self, before: Option<Fleet>, call: Option<Call>, at: Duration, time: Timestamp) {
        if let (Some(history), Some(before)) = (&mut self.history, before) {
            history.push(Moment { at, call, before, after: self.fleet.clone(), time });
        }
    }

    /// The account at `time`, or where its history begins if that is later. Gives the time shown.
    pub(super) fn as_of(&self, time: Timestamp) -> Option<(Fleet, Timestamp)> {
        let history = self.history.as_ref()?;
        let moment = history.iter().rfind(|moment| moment.time <= time).or(history.first())?;
        let (mut fleet, time) = (moment.after.clone(), time.max(moment.time));
        fleet.advance(time);
        Some((fleet, time))
    }
}
