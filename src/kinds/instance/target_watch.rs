//! What a reading of its target groups says about an instance's drain, registration or return to health.

use std::time::Duration;

use super::{InstanceAction, TargetHealth, TargetState, Targets, drain, watch};
use crate::kinds::{
    Watch,
    common::{
        evidence::{Sighting, Trust},
        verdict::Verdict,
    },
};
use crate::model::{Known, Lookup, ResourceKey, phrase::span};

pub(super) fn start(key: ResourceKey, action: InstanceAction, rolling_back: bool) -> Box<dyn Watch> {
    Box::new(TargetWatch { key, action, rolling_back, has_drained: false, status: None })
}

struct TargetWatch {
    key: ResourceKey,
    action: InstanceAction,
    /// An old read can then show the very state that the write is to bring back.
    rolling_back: bool,
    /// Whether any reading has shown every target on its way out.
    has_drained: bool,
    status: Option<String>,
}

impl Watch for TargetWatch {
    fn judge<'a>(&mut self, lookup: &Lookup<'a>, waited: Duration) -> Known<'a, Sighting> {
        drain::read_groups(&self.key, self.action.targets(), lookup).and_then(|all| {
            let targets = &all.existing(self.action.targets());
            let listed: Vec<_> = targets.iter().filter_map(|it| all.find(it)).collect();
            let registered = listed.iter().filter(|it| it.is_registered()).count();
            let (groups, is_whole) = (drain::health_counts(targets, &all), registered == targets.len());
            let done =
                Sighting::new(Verdict::Done, if self.rolling_back { Trust::Likely } else { Trust::Fresh });
            Known::Is(match &self.action {
                // AWS lists a target for the whole delay, so an earlier end needs more than one reading.
                InstanceAction::Drain(drain)
                    if listed.is_empty() && waited.as_secs() < drain.seconds.into() =>
                {
                    Sighting::new(Verdict::Done, Trust::MayBeOld)
                }
                InstanceAction::Drain(_) if listed.is_empty() => done,
                InstanceAction::Drain(drain) if registered == 0 => {
                    self.has_drained = true;
                    self.status = Some(format!("draining from {groups}{}", countdown(drain.seconds, waited)));
                    Sighting::not_yet()
                }
                InstanceAction::Drain(_) if self.has_drained => {
                    Sighting { is_behind: true, ..Sighting::overtaken("somebody else registered it again") }
                }
                InstanceAction::Drain(_) => Sighting::not_shown(waited, "it is still registered".into()),
                InstanceAction::Register(_) if is_whole => done,
                InstanceAction::Register(_) => {
                    Sighting::not_shown(waited, "AWS accepted it, but does not show it".into())
                }
                _ if !is_whole => Sighting::overtaken("somebody else deregistered it"),
                _ => return self.judge_health(&listed, &groups, lookup),
            })
        })
    }

    fn shows_write<'a>(&self, lookup: &Lookup<'a>, is_recent: bool) -> Known<'a, bool> {
        // A registration is simply sent again, which does no harm.
        let InstanceAction::Drain(drain) = &self.action else { return Known::Is(false) };
        let is_out = |all: Targets| {
            !drain.targets.iter().any(|it| all.find(it).is_some_and(TargetHealth::is_registered))
        };
        drain::read_groups(&self.key, &drain.targets, lookup)
            .map(|all| is_out(all) && !(self.rolling_back && is_recent))
    }

    fn status(&self) -> Option<String> {
        self.status.clone()
    }
}

impl TargetWatch {
    /// An unhealthy target is waited for until the time-out, since its application may still be starting.
    fn judge_health<'a>(
        &mut self,
        own: &[&TargetHealth],
        groups: &str,
        lookup: &Lookup<'a>,
    ) -> Known<'a, Sighting> {
        let Some(worst) = own.iter().filter(|it| !it.is_healthy()).min_by_key(|it| it.state) else {
            // Nothing in a target's health tells whether it is from before the drain.
            return Known::Is(Sighting::new(Verdict::Done, Trust::Likely));
        };
        let why = worst.description.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
        self.status = Some(format!("{} in {groups}{why}", worst.state));
        match worst.state {
            TargetState::Initial => Known::Is(Sighting::not_yet()),
            _ => watch::judge_staying_up(&self.key, lookup),
        }
    }
}

/// Coarse, since the command line prints a line for each change of it.
pub(super) fn countdown(seconds: u32, waited: Duration) -> String {
    let left = u64::from(seconds).saturating_sub(waited.as_secs());
    let left = left.next_multiple_of(if left > 60 { 60 } else { 15 });
    if left == 0 { String::new() } else { format!(", under {} left", span(Duration::from_secs(left))) }
}
