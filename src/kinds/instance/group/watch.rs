//! What a reading of an Auto Scaling group says about a write to it.

use std::time::Duration;

use super::{lifecycle, template_of};
use crate::kinds::{
    Watch, WatchStart,
    common::{
        evidence::{Sighting, Trust},
        verdict::Verdict,
    },
    instance::{GroupAction, Lifecycle, Registration, TemplateVersion, drain, target_watch::countdown},
};
use crate::model::{Direction, Known, Lookup, ResourceKey};

const NOT_SHOWN: &str = "AWS accepted it, but does not show it";

pub(in crate::kinds::instance) fn start(
    start: &WatchStart<'_>,
    group: String,
    action: GroupAction,
) -> Box<dyn Watch> {
    let rolling_back = start.rolling_back || start.change.resumed == Some(Direction::Back);
    let (key, targets) = (start.change.key.clone(), start.change.drained().to_vec());
    let was_in_service = lifecycle(&key, &group, start.before) == Known::Is(Some(&Lifecycle::InService));
    Box::new(GroupWatch { key, group, action, targets, rolling_back, was_in_service, status: None })
}

struct GroupWatch {
    key: ResourceKey,
    group: String,
    action: GroupAction,
    targets: Vec<Registration>,
    rolling_back: bool,
    /// By the latest reading ahead of the write.
    was_in_service: bool,
    status: Option<String>,
}

impl GroupWatch {
    /// Whether the group launches from the version that is to be copied, and still names it the same way.
    fn is_as_previewed(&self, now: &TemplateVersion, lookup: &Lookup<'_>) -> bool {
        let GroupAction::SetType { template, source, .. } = &self.action else { return false };
        let choice = lookup.group(&self.key.scope, &self.group).value().and_then(|it| it?.template.as_ref());
        now.version == *source && choice.is_some_and(|it| it.version == template.version)
    }
}

impl Watch for GroupWatch {
    fn judge<'a>(&mut self, lookup: &Lookup<'a>, waited: Duration) -> Known<'a, Sighting> {
        let (group, not_shown) = (&self.group, Sighting::not_shown(waited, NOT_SHOWN.into()));
        // What puts things back leads to the very state that an old read shows.
        let back = Sighting::new(Verdict::Done, Trust::Likely);
        let done = if self.rolling_back { back.clone() } else { Sighting::done() };
        match &self.action {
            GroupAction::SetMinSize { from, to } => {
                lookup.group(&self.key.scope, group).map(|it| match it.map(|it| it.min_size) {
                    Some(now) if now == *to => {
                        if to > from {
                            back
                        } else {
                            done
                        }
                    }
                    Some(now) if now == *from => not_shown,
                    _ => Sighting::overtaken(&format!("somebody else changed the minimum of {group}")),
                })
            }
            GroupAction::SetType { instance_type, .. } => {
                template_of(&self.key.scope, group, lookup).map(|now| match now {
                    Some(now) if now.instance_type.as_ref() == Some(instance_type) => done,
                    Some(now) if self.is_as_previewed(now, lookup) || self.rolling_back => not_shown,
                    _ => Sighting::overtaken(&format!("somebody else changed what {group} launches")),
                })
            }
            action => lifecycle(&self.key, group, lookup).map(|state| match (action, state) {
                (_, None | Some(Lifecycle::Other(_))) => {
                    Sighting::overtaken(&format!("it is no longer in group {group}"))
                }
                (GroupAction::EnterStandby { .. }, Some(Lifecycle::Standby)) => done,
                (GroupAction::EnterStandby { seconds }, Some(Lifecycle::EnteringStandby)) => {
                    let all = drain::read_groups(&self.key, &self.targets, lookup).value();
                    let groups = all
                        .filter(|_| !self.targets.is_empty())
                        .map(|all| drain::health_counts(&self.targets, &all));
                    self.status =
                        groups.map(|it| format!("draining from {it}{}", countdown(*seconds, waited)));
                    Sighting::not_yet()
                }
                (GroupAction::ExitStandby, Some(Lifecycle::InService)) => back,
                (GroupAction::ExitStandby, Some(Lifecycle::Pending)) => Sighting::not_yet(),
                _ => not_shown,
            }),
        }
    }

    fn shows_write<'a>(&self, lookup: &Lookup<'a>, is_recent: bool) -> Known<'a, bool> {
        let shows = |state: Option<&Lifecycle>| match (&self.action, state) {
            (GroupAction::EnterStandby { .. }, Some(state)) => {
                state.is_standing_by() && !(self.rolling_back && is_recent)
            }
            (GroupAction::ExitStandby, Some(Lifecycle::Pending)) => true,
            (GroupAction::ExitStandby, Some(Lifecycle::InService)) => !is_recent,
            // The others can simply be sent again.
            _ => false,
        };
        lifecycle(&self.key, &self.group, lookup).map(shows)
    }

    /// True also where the write would overwrite somebody else's. The poll then says so.
    fn is_sent<'a>(&self, lookup: &Lookup<'a>) -> Known<'a, bool> {
        match &self.action {
            GroupAction::SetMinSize { from, to } => lookup
                .group(&self.key.scope, &self.group)
                .map(|it| it.is_none_or(|it| ![*from, *to].contains(&it.min_size))),
            GroupAction::SetType { .. } if self.rolling_back => Known::Is(false),
            GroupAction::SetType { .. } => template_of(&self.key.scope, &self.group, lookup)
                .map(|it| it.is_none_or(|it| !self.is_as_previewed(it, lookup))),
            GroupAction::EnterStandby { .. } | GroupAction::ExitStandby => {
                self.shows_write(lookup, !self.was_in_service)
            }
        }
    }

    fn status(&self) -> Option<String> {
        self.status.clone()
    }
}
