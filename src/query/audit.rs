//! The `is:` terms.

use super::{Row, facts};
use crate::kinds::{
    Kind,
    instance::{Checks, TargetState, Targets},
};
use crate::model::{Known, Lookup, Protection};

#[derive(Clone, Copy, strum::AsRefStr, strum::EnumIter, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Audit {
    Unprotected,
    Protected,
    StopProtected,
    Failing,
    Scheduled,
    Public,
    Spot,
    Marked,
    Staged,
    Unhealthy,
    Oversized,
    Undersized,
    Idle,
    OldGeneration,
}

impl Audit {
    pub fn applies_to(self, kind: Kind) -> bool {
        match self {
            Self::Unprotected | Self::Protected => !kind.row().protections.is_empty(),
            _ => kind == Kind::Instance,
        }
    }

    pub fn holds<'a>(self, row: Row<'_>, lookup: &Lookup<'a>) -> Known<'a, bool> {
        let key = row.resource.key();
        match (self, row.resource.instance()) {
            (Self::Marked, _) => Known::Is(row.marked),
            (Self::Staged, _) => Known::Is(row.staged),
            (_, Some(instance)) if instance.is_gone() => Known::Is(false),
            _ if !self.applies_to(key.kind) => Known::Is(false),
            (Self::Unprotected, _) => lookup.protection(key, Protection::Termination).map(|on| !on),
            (Self::Protected, _) => lookup.protection(key, Protection::Termination),
            (_, None) => Known::Is(false),
            (Self::StopProtected, _) => lookup.protection(key, Protection::Stop),
            (Self::Failing, _) => lookup.health(key).map(|health| health.checks == Checks::Failing),
            (Self::Scheduled, _) => lookup.health(key).map(|health| !health.events.is_empty()),
            (Self::Unhealthy, Some(instance)) => {
                let is_unhealthy =
                    |all: &Targets| all.of(instance).iter().any(|it| it.state == TargetState::Unhealthy);
                lookup.targets_near(instance).map(is_unhealthy)
            }
            (Self::Oversized | Self::Undersized | Self::Idle | Self::OldGeneration, Some(instance)) => {
                facts::advice(instance, lookup).map(|it| it.verdict.to_string() == self.as_ref())
            }
            (Self::Public, Some(instance)) => Known::Is(instance.public_ip.is_some()),
            (Self::Spot, Some(instance)) => Known::Is(instance.is_spot()),
        }
    }
}
