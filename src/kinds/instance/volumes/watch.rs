//! Follows a modification until the volume can be used with its new settings.

use std::time::Duration;

use super::at_device;
use crate::kinds::{
    Watch,
    common::evidence::{Sighting, Trust},
    instance::{Modification, ModificationState, VolumeChange, VolumeSettings},
};
use crate::model::{Known, Lookup, ResourceKey};

pub(in crate::kinds::instance) struct ModificationWatch {
    pub key: ResourceKey,
    pub change: VolumeChange,
}

struct Seen<'a> {
    /// `None` if the volume is no longer at its device.
    settings: Option<VolumeSettings>,
    /// The latest modification, if it is the one that is being followed.
    own: Option<&'a Modification>,
}

impl ModificationWatch {
    /// A volume shows its new size before that can be used, so both reads are needed.
    fn read<'a>(&self, lookup: &Lookup<'a>) -> Known<'a, Seen<'a>> {
        let VolumeChange { volume_id, device, to, previous, .. } = &self.change;
        let (volume, latest) =
            (at_device(&self.key, device, lookup), lookup.modification(&self.key, volume_id));
        // Times are whole seconds, so a tie decides only for one that failed.
        let is_earlier = |it: &Modification| {
            previous.zip(it.started).is_some_and(|(previous, started)| {
                started < previous || (started == previous && it.state == ModificationState::Failed)
            })
        };
        let is_own = |it: &&Modification| it.aims_at(to) && !is_earlier(it);
        volume.and_then(|volume| {
            let settings = volume.filter(|it| it.id == *volume_id).and_then(|it| it.settings());
            latest.map(|latest| Seen { settings, own: latest.filter(is_own) })
        })
    }
}

impl Watch for ModificationWatch {
    fn judge<'a>(&mut self, lookup: &Lookup<'a>, waited: Duration) -> Known<'a, Sighting> {
        let VolumeChange { device, from, to, .. } = &self.change;
        self.read(lookup).map(|Seen { settings, own }| match (settings, own) {
            (None, _) => {
                Sighting::overtaken(&format!("the volume is no longer at {device}, whether modified or not"))
            }
            (Some(now), Some(own)) => match own.state {
                ModificationState::Failed => {
                    let reason = own.message.as_deref().unwrap_or("no reason given");
                    Sighting::broken(format!("EC2 accepted it, and then it failed ({reason})"), Trust::Fresh)
                }
                ModificationState::Modifying => Sighting::not_yet(),
                _ if now == *to => Sighting::done(),
                _ => Sighting::behind(),
            },
            (Some(now), None) if now != *from && now != *to => {
                Sighting::overtaken(&format!("somebody else modified {device}"))
            }
            (Some(_), None) => Sighting::not_shown(waited, "AWS accepted it, but does not show it".into()),
        })
    }

    fn shows_write<'a>(&self, lookup: &Lookup<'a>, _: bool) -> Known<'a, bool> {
        self.is_sent(lookup)
    }

    /// True also where the write would overwrite somebody else's. The poll then says so.
    fn is_sent<'a>(&self, lookup: &Lookup<'a>) -> Known<'a, bool> {
        self.read(lookup).map(|seen| seen.own.is_some() || seen.settings.as_ref() != Some(&self.change.from))
    }
}

pub(in crate::kinds::instance) fn is_usable(
    key: &ResourceKey,
    change: &VolumeChange,
    lookup: &Lookup<'_>,
) -> bool {
    let mut watch = ModificationWatch { key: key.clone(), change: change.clone() };
    watch.judge(lookup, Duration::ZERO) == Known::Is(Sighting::done())
}
