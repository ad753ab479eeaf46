//! Failures on command: what goes wrong, and for which calls.

use super::Call;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Refuse {
        status: u16,
        code: String,
        message: String,
    },
    /// The service's own denial, naming the IAM action.
    Deny,
    /// The service's own throttling error.
    Throttle,
    /// The service's own error for expired credentials.
    Expired,
    /// The call takes effect and the caller gets an I/O error.
    LoseReply,
    /// The call has no effect and the caller gets an I/O error.
    Offline,
    /// The call has no effect and is never answered.
    Hang,
    /// The call takes effect and is never answered.
    HangAfter,
}

impl Fault {
    pub fn refuse(status: u16, code: impl Into<String>, message: impl Into<String>) -> Fault {
        Fault::Refuse { status, code: code.into(), message: message.into() }
    }
}

/// Says which calls meet a fault. Each retry by the SDK counts as a call.
#[derive(Clone, Debug)]
pub struct Rule {
    fault: Fault,
    action: Option<String>,
    id: Option<String>,
    region: Option<String>,
    real_only: bool,
    skip: usize,
    times: Option<usize>,
}

impl Rule {
    pub fn on(action: impl Into<String>, fault: Fault) -> Rule {
        Rule { action: Some(action.into()), ..Rule::any(fault) }
    }

    /// Matches every action, except that `Deny` spares GetCallerIdentity, as any policy does.
    pub fn any(fault: Fault) -> Rule {
        Rule { fault, action: None, id: None, region: None, real_only: false, skip: 0, times: None }
    }

    /// Matches only calls that have this among their [`Call::ids`].
    pub fn id(mut self, id: impl Into<String>) -> Rule {
        self.id = Some(id.into());
        self
    }

    pub fn region(mut self, region: impl Into<String>) -> Rule {
        self.region = Some(region.into());
        self
    }

    /// Lets this many matching calls pass first.
    pub fn skip(mut self, calls: usize) -> Rule {
        self.skip = calls;
        self
    }

    /// Fires this many times, instead of always.
    pub fn times(mut self, calls: usize) -> Rule {
        self.times = Some(calls);
        self
    }

    /// Ignores dry runs.
    pub fn real_only(mut self) -> Rule {
        self.real_only = true;
        self
    }

    fn matches(&self, call: &Call) -> bool {
        let action_matches = match &self.action {
            Some(action) => *action == call.action,
            None => self.fault != Fault::Deny || call.action != "GetCallerIdentity",
        };
        action_matches
            && self.id.as_ref().is_none_or(|id| call.ids.contains(id))
            && (self.region.is_none() || self.region == call.region)
            && !(self.real_only && call.dry_run)
    }
}

/// Counts the call against every rule that matches it, and fires the first that is due.
pub(super) fn fire(rules: &mut [Rule], call: &Call) -> Option<Fault> {
    let mut fired = None;
    for rule in rules.iter_mut().filter(|rule| rule.matches(call)) {
        if rule.skip > 0 {
            rule.skip -= 1;
        } else if fired.is_none() && rule.times != Some(0) {
            rule.times = rule.times.map(|left| left - 1);
            fired = Some(rule.fault.clone());
        }
    }
    fired
}
