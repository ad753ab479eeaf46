//! Gives a load its verdict, and picks the type to propose.

use super::{
    credits,
    load::{Demand, Measure},
    market::{Market, Offer, is_xen},
};
use crate::kinds::instance::{TypeSpec, Verdict};
use crate::model::Finding;

/// A smaller saving is not worth an outage.
const MIN_SAVING: f64 = 0.05;
/// In dollars a month.
const MIN_REBUILD_SAVING: f64 = 5.0;

pub(super) struct Decision<'a> {
    pub verdict: Verdict,
    pub offer: Option<Offer<'a>>,
    /// Why a type that would have done is not proposed.
    pub obstacle: Option<(&'a TypeSpec, Finding)>,
}

pub(super) fn decide<'a>(market: &Market<'a>) -> Decision<'a> {
    let (present, load, now) = (market.present, market.load, market.present_offer());
    let find = |verdict, wanted: &dyn Fn(&Offer<'a>) -> bool| {
        let offer =
            market.cheapest(present.architecture(), |it| wanted(it) && market.obstacle(it.spec).is_none());
        let blocked = offer.is_none().then(|| market.cheapest(present.architecture(), wanted)).flatten();
        Decision {
            verdict,
            offer,
            obstacle: blocked.and_then(|it| Some((it.spec, market.obstacle(it.spec)?))),
        }
    };
    let has_less = |spec: &TypeSpec| {
        let mut sizes = load.demands.iter().filter(|it| matches!(it.measure, Measure::Cpu | Measure::Memory));
        sizes.any(|it| it.measure.of(spec) < it.present)
    };
    let is_throttled = is_throttled(market);
    if is_throttled || load.demands.iter().any(Demand::is_short) {
        // A shortage holds back the rest of the load, and throttling hides how much CPU it wants.
        let may_burst = present.burstable && !is_throttled;
        return find(Verdict::Undersized, &|it| !has_less(it.spec) && (may_burst || !it.spec.burstable));
    }
    let saves = |it: &Offer<'_>| it.cost <= now.cost * (1.0 - MIN_SAVING);
    // The same size with credits is smaller only in what it sustains, so that must have headroom too.
    let mean = load.hourly_cpu.iter().sum::<f64>() / load.hourly_cpu.len() as f64;
    let is_calm = |it: &Offer<'_>| {
        it.surplus == 0.0
            && credits::baseline(it.spec).is_some_and(|vcpus| mean <= vcpus * market.settings.ceiling())
    };
    let is_smaller = |it: &Offer<'_>| has_less(it.spec) || (!present.burstable && is_calm(it));
    let verdict = if load.idle.is_some() { Verdict::Idle } else { Verdict::Oversized };
    let smaller = find(verdict, &|it| saves(it) && is_smaller(it));
    if smaller.offer.is_some() || load.idle.is_some() {
        return smaller;
    }
    if now.surplus > 0.0 {
        let steadier = find(Verdict::Undersized, &|it| saves(it) && it.surplus < now.surplus);
        if steadier.offer.is_some() {
            return steadier;
        }
    }
    if is_xen(present) || present.current_generation == Some(false) {
        let is_successor =
            |spec: &TypeSpec| spec.burstable == present.burstable && spec.generation() > present.generation();
        let newer = find(Verdict::OldGeneration, &|it| it.cost <= now.cost && is_successor(it.spec));
        if newer.offer.is_some() || is_xen(present) {
            return newer;
        }
    }
    Decision { verdict: Verdict::Right, ..smaller }
}

pub(super) fn is_throttled(market: &Market<'_>) -> bool {
    market.has_standard_credits && market.load.hours_without_credits.is_some()
}

/// A Graviton type that would carry the load for less than `cost`.
pub(super) fn graviton<'a>(market: &Market<'a>, cost: f64) -> Option<Offer<'a>> {
    let could_move = !market.instance.windows && market.present.architecture() == "x86_64";
    let cheapest = could_move.then(|| market.cheapest("arm64", |_| true))??;
    (cost - cheapest.cost >= MIN_REBUILD_SAVING.max(cost * MIN_SAVING)).then_some(cheapest)
}
