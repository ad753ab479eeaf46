//! Fault injection: what goes wrong, and for which calls.

use std::{ops::Range, time::Duration};

use super::{Call, wire::Refusal};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Refuse(Refusal),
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
    /// The call takes effect, and its reply is damaged on the way. The HTTP framing stays valid.
    Spoil(Damage),
    /// The call has no effect, and a proxy answers with a web page and this status.
    Intercept(u16),
    /// The call takes effect, and the service reports an internal error all the same.
    FailAfter,
    /// A read shows the account as it was this long ago, as one replica of many may. Writes pass.
    OldRead(Range<Duration>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Damage {
    /// A proxy's web page with this status takes its place.
    Page(u16),
    /// Only this many thousandths of the body arrive.
    Cut(u16),
    /// Only the root element of an XML reply arrives, with nothing in it.
    Emptied,
}

impl Fault {
    pub fn refuse(status: u16, code: impl Into<String>, message: impl Into<String>) -> Fault {
        Fault::Refuse(Refusal { status, code: code.into(), message: message.into() })
    }
}

/// Says which calls meet a fault. Each retry by the SDK counts as a call.
#[derive(Clone, Debug)]
pub struct Rule {
    fault: Fault,
    action: Option<String>,
    id: Option<String>,
    region: Option<String>,
    access_key: Option<String>,
    param: Option<(String, String)>,
    during: Range<Duration>,
    real_only: bool,
    skip: usize,
    times: Option<usize>,
    chance: f64,
    random: fastrand::Rng,
}

impl Rule {
    pub fn on(action: impl Into<String>, fault: Fault) -> Rule {
        Rule { action: Some(action.into()), ..Rule::any(fault) }
    }

    /// Matches every action, except that `Deny` spares GetCallerIdentity, as any policy does.
    pub fn any(fault: Fault) -> Rule {
        Rule {
            fault,
            action: None,
            id: None,
            region: None,
            access_key: None,
            param: None,
            during: Duration::ZERO..Duration::MAX,
            real_only: false,
            skip: 0,
            times: None,
            chance: 1.0,
            random: fastrand::Rng::with_seed(0),
        }
    }

    /// Matches only calls that have this among their [`Call::ids`].
    pub fn id(self, id: impl Into<String>) -> Rule {
        Rule { id: Some(id.into()), ..self }
    }

    pub fn region(self, region: impl Into<String>) -> Rule {
        Rule { region: Some(region.into()), ..self }
    }

    pub fn signed_by(self, access_key: impl Into<String>) -> Rule {
        Rule { access_key: Some(access_key.into()), ..self }
    }

    /// Matches only calls that have this among their [`Call::params`], as a policy's condition does.
    pub fn param(self, name: impl Into<String>, value: impl Into<String>) -> Rule {
        Rule { param: Some((name.into(), value.into())), ..self }
    }

    /// Matches only calls whose [`Call::at`] is in this range.
    pub fn during(self, during: Range<Duration>) -> Rule {
        Rule { during, ..self }
    }

    /// Fires for this share of the matching calls.
    pub fn sometimes(self, chance: f64) -> Rule {
        Rule { chance, ..self }
    }

    /// The seed picks those calls, and the age of each old read.
    pub fn seeded(self, seed: u64) -> Rule {
        Rule { random: fastrand::Rng::with_seed(seed), ..self }
    }

    pub(super) fn needs_history(&self) -> bool {
        matches!(self.fault, Fault::OldRead(_))
    }

    /// Lets this many matching calls pass first.
    pub fn skip(self, calls: usize) -> Rule {
        Rule { skip: calls, ..self }
    }

    /// Fires this many times, instead of always.
    pub fn times(self, calls: usize) -> Rule {
        Rule { times: Some(calls), ..self }
    }

    /// Ignores dry runs.
    pub fn real_only(self) -> Rule {
        Rule { real_only: true, ..self }
    }

    fn matches(&self, call: &Call) -> bool {
        let action_matches = match &self.action {
            Some(action) => *action == call.action,
            None => self.fault != Fault::Deny || call.action != "GetCallerIdentity",
        };
        action_matches
            && self.id.as_ref().is_none_or(|id| call.ids.contains(id))
            && (self.region.is_none() || self.region == call.region)
            && self.access_key.as_ref().is_none_or(|key| *key == call.access_key)
            && self.param.as_ref().is_none_or(|(name, value)| call.params.get(name) == Some(value))
            && self.during.contains(&call.at)
            && !(self.real_only && call.dry_run)
            && !(self.needs_history() && (call.is_write() || call.dry_run || call.is_to_bucket()))
    }
}

/// Counts the call against every rule that matches it, and fires the first that is due.
pub(super) fn fire(rules: &mut [Rule], call: &Call) -> Option<Fault> {
    let mut fired = None;
    for rule in rules.iter_mut().filter(|rule| rule.matches(call)) {
        if rule.skip > 0 {
            rule.skip -= 1;
        } else if fired.is_none() && rule.times != Some(0) && rule.random.f64() < rule.chance {
            rule.times = rule.times.map(|left| left - 1);
            fired = Some(match &rule.fault {
                Fault::OldRead(ages) => {
                    let age = ages.start + ages.end.saturating_sub(ages.start).mul_f64(rule.random.f64());
                    Fault::OldRead(age..age)
                }
                fault => fault.clone(),
            });
        }
    }
    fired
}
