//! The types that an instance could have, and what its load would cost on each.

use std::collections::BTreeMap;

use super::{Settings, credits, load::Load};
use crate::kinds::instance::{HOURS_PER_MONTH, Instance, TypeSpec, type_findings};
use crate::model::{Code, Edit, Finding, Grade, Lookup, is_metal};

/// The first generation that runs on Nitro.
const FIRST_NITRO: u32 = 5;

pub(super) struct Market<'a> {
    pub instance: &'a Instance,
    pub present: &'a TypeSpec,
    pub load: &'a Load,
    pub catalogue: &'a BTreeMap<String, TypeSpec>,
    /// `None` unless the present type has a price.
    pub prices: Option<&'a BTreeMap<String, f64>>,
    /// It is burstable, and not known to have unlimited credits.
    pub has_standard_credits: bool,
    pub settings: &'a Settings,
    pub lookup: &'a Lookup<'a>,
}

/// Sums are dollars a month.
#[derive(Clone, Copy)]
pub(super) struct Offer<'a> {
    pub spec: &'a TypeSpec,
    /// With the surplus. Without prices it is a stand-in that only puts a family's sizes in order.
    pub cost: f64,
    /// For CPU credits.
    pub surplus: f64,
}

impl<'a> Market<'a> {
    fn list_price(&self, spec: &TypeSpec) -> Option<f64> {
        match self.prices {
            Some(prices) => prices.get(&spec.name).map(|hourly| hourly * HOURS_PER_MONTH),
            None => (spec.family() == self.present.family()).then_some(spec.memory_mib as f64),
        }
    }

    /// What it costs as it is.
    pub fn present_offer(&self) -> Offer<'a> {
        let replay = credits::replay(self.present, self.instance.windows, &self.load.hourly_cpu);
        let surplus = replay.filter(|_| !self.has_standard_credits).map_or(0.0, |it| it.surplus);
        Offer { spec: self.present, cost: self.list_price(self.present).unwrap_or(0.0) + surplus, surplus }
    }

    /// `None` for a burstable type that would be throttled, or whose credits cannot be priced.
    fn offer(&self, spec: &'a TypeSpec, price: f64) -> Option<Offer<'a>> {
        if !spec.burstable {
            return Some(Offer { spec, cost: price, surplus: 0.0 });
        }
        let replay = credits::replay(spec, self.instance.windows, &self.load.hourly_cpu)?;
        let is_usable = !replay.ran_out || (!self.has_standard_credits && self.prices.is_some());
        is_usable.then_some(Offer { spec, cost: price + replay.surplus, surplus: replay.surplus })
    }

    /// The cheapest type that carries the load and is `wanted`. Of two at one price, the newer.
    pub fn cheapest(&self, architecture: &str, wanted: impl Fn(&Offer<'a>) -> bool) -> Option<Offer<'a>> {
        let fitting = self.catalogue.values().filter(|it| {
            it.architecture() == architecture && self.load.shortfall(it).is_none() && self.considers(it)
        });
        let mut priced: Vec<_> = fitting.filter_map(|spec| Some((self.list_price(spec)?, spec))).collect();
        priced.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| b.1.generation().cmp(&a.1.generation())));
        let mut best: Option<Offer<'a>> = None;
        for (price, spec) in priced {
            let is_better = |cost: f64| best.is_none_or(|best| cost < best.cost);
            if !is_better(price) {
                break;
            }
            best = self.offer(spec, price).filter(|it| is_better(it.cost) && wanted(it)).or(best);
        }
        best
    }

    /// A risk that comes with the type counts too, since one key stages many proposals.
    pub fn obstacle(&self, spec: &TypeSpec) -> Option<Finding> {
        if self.instance.has_instance_store_root() {
            return Some(
                Code::InstanceStoreRoot.blocker("it boots from instance store, and cannot be stopped"),
            );
        }
        let findings = type_findings(self.instance, &Edit::default(), spec, self.lookup);
        findings.into_iter().find(|finding| finding.grade != Grade::Warning)
    }

    /// Metrics do not show how fast a vCPU is or how full a local disk is, so neither may get worse.
    fn considers(&self, spec: &TypeSpec) -> bool {
        let present = self.present;
        let keeps_disks = !present.instance_store
            || (present.instance_store_gb.is_some() && spec.instance_store_gb >= present.instance_store_gb);
        let is_usual = || {
            let oldest = if present.burstable { FIRST_NITRO } else { present.generation().max(FIRST_NITRO) };
            let is_recent = if spec.burstable { !is_xen(spec) } else { spec.generation() >= oldest };
            // A flex type has a baseline, and no credits that would show a load above it.
            spec.family() == present.family()
                || (matches!(series(spec), "t" | "m" | "c" | "r")
                    && is_recent
                    && !spec.family().ends_with("-flex"))
        };
        spec.name != present.name
            && keeps_disks
            && is_metal(&spec.name) == is_metal(&present.name)
            && self.settings.allows(spec).unwrap_or_else(is_usual)
    }
}

/// `m` of `m7i.large`, and `inf` of `inf2.xlarge`.
fn series(spec: &TypeSpec) -> &str {
    series_of(&spec.name)
}

pub(super) fn series_of(name: &str) -> &str {
    name.split(|letter: char| !letter.is_ascii_alphabetic()).next().unwrap_or_default()
}

pub(super) fn is_xen(spec: &TypeSpec) -> bool {
    spec.hypervisor.as_deref() == Some("xen")
}
