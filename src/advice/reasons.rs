//! Puts a verdict into sentences, with the numbers behind it.

use super::{
    load::{Demand, IDLE_CPU_PERCENT, Load, MIN_DAYS, MONTH_DAYS, Measure},
    market::{Market, Offer, is_xen},
    rule::{self, Decision},
};
use crate::kinds::instance::{TypeSpec, Verdict, type_findings};
use crate::model::{
    Code, Edit, Read,
    phrase::{count, dollars},
};

/// Below this share of the time, it is stopped on purpose, and its metrics do not just have gaps.
const FULL_TIME: f64 = 0.8;

pub(super) fn too_short(load: Option<&Load>, resized_on: Option<String>) -> String {
    let history = match load {
        None => "no CPU history".to_owned(),
        Some(load) if load.history.days < 2 || load.history.days >= MIN_DAYS => {
            format!("only {} of history", count(load.hours, "hour"))
        }
        Some(load) => format!("only {} of history", count(load.history.days, "day")),
    };
    let since = resized_on.map(|day| format!(" since its resize on {day}")).unwrap_or_default();
    format!("It has {history}{since}, and advice needs {MIN_DAYS} days.")
}

pub(super) fn verdict(market: &Market<'_>, decision: &Decision<'_>) -> String {
    let (load, present) = (market.load, market.present);
    let (days, peaks) = (load.history.days, peaks(load));
    let finding = match decision.verdict {
        Verdict::Undersized => format!("Over {days} days {}", shortage(market)),
        Verdict::Idle => {
            let (days, traffic) = (days.min(MONTH_DAYS), load.idle.unwrap_or(0.0));
            format!(
                "For {days} days CPU stayed under {IDLE_CPU_PERCENT}% and traffic at {traffic:.1} MB a day"
            )
        }
        Verdict::OldGeneration => {
            format!("{} is an old generation, and over {days} days {peaks}", present.family())
        }
        _ => format!("Over {days} days {peaks}"),
    };
    let outcome = match (decision.offer, &decision.obstacle) {
        (Some(offer), _) => fit(load, offer.spec),
        (None, Some((spec, obstacle))) => format!("{} would do, but {}", spec.name, obstacle.message),
        (None, None) if decision.verdict == Verdict::Undersized => "no allowed type is large enough".into(),
        (None, None) if decision.verdict == Verdict::OldGeneration => {
            "no newer type carries it for the same price".into()
        }
        (None, None) => next_size_down(market).unwrap_or_else(|| match market.settings.families.is_empty() {
            true => "no smaller type would save enough".into(),
            false => "no smaller type of the configured families would save enough".into(),
        }),
    };
    format!("{finding}; {outcome}.")
}

fn peaks(load: &Load) -> String {
    let (cpu, memory) = (&load.history.cpu, load.history.memory.as_ref());
    let memory = memory.map(|it| {
        format!(" and memory at {:.0}% of {}", it.peak_percent(), amount(Measure::Memory, it.capacity))
    });
    format!(
        "CPU peaked at {:.0}% of {}{}",
        cpu.peak_percent(),
        amount(Measure::Cpu, cpu.capacity),
        memory.unwrap_or_default()
    )
}

fn fit(load: &Load, spec: &TypeSpec) -> String {
    let (name, cpu) = (&spec.name, load.history.cpu.percent_of(spec.vcpus.into()));
    match load.history.memory.as_ref().zip(Measure::Memory.of(spec)) {
        Some((memory, gib)) => {
            format!("on {name} the peaks would be {cpu:.0}% CPU and {:.0}% memory", memory.percent_of(gib))
        }
        None => format!("on {name} the peak would be {cpu:.0}% CPU"),
    }
}

fn shortage(market: &Market<'_>) -> String {
    let short = |it: &Demand| {
        let present = it.present.filter(|_| it.is_short())?;
        let (percent, present) = (100.0 * it.busy / present, amount(it.measure, present));
        Some(format!("{} reached {percent:.0}% of {present}", name(it.measure)))
    };
    let shortages: Vec<_> = market.load.demands.iter().filter_map(short).collect();
    match market.load.hours_without_credits {
        _ if !shortages.is_empty() => {
            let limit = 100.0 * market.settings.ceiling();
            format!("{} in its busy hours, past the limit of {limit:.0}%", shortages.join(" and "))
        }
        Some(hours) if rule::is_throttled(market) => {
            format!("it ran out of CPU credits in {}, and was throttled", count(hours, "hour"))
        }
        _ => format!(
            "it ran above its CPU baseline, for {} a month in credits",
            dollars(market.present_offer().surplus)
        ),
    }
}

/// Why the next size down in its own family will not do.
fn next_size_down(market: &Market<'_>) -> Option<String> {
    let present = market.present;
    let smaller = |it: &&TypeSpec| it.family() == present.family() && it.memory_mib < present.memory_mib;
    let next = market.catalogue.values().filter(smaller).max_by_key(|it| it.memory_mib)?;
    Some(match market.load.shortfall(next) {
        Some(Demand { measure: Measure::Memory, .. }) if market.load.memory_kept.is_some() => {
            format!("{} has less memory", next.name)
        }
        Some(it) => format!("it needs {}, more than {} has", amount(it.measure, it.needed), next.name),
        None => present.instance_store.then(|| format!("{} has less local disk", next.name))?,
    })
}

/// What to weigh before taking a proposal.
pub(super) fn warnings(market: &Market<'_>, offer: Offer<'_>) -> Vec<String> {
    let (instance, lookup) = (market.instance, market.lookup);
    let mut warnings = Vec::new();
    let (load, saving) = (market.load, market.present_offer().cost - offer.cost);
    if load.history.days < MONTH_DAYS && saving > 0.0 {
        warnings.push(format!("Its {} days of history may miss a monthly peak.", load.history.days));
    } else if load.memory_days < MONTH_DAYS && offer.spec.memory_mib < market.present.memory_mib {
        warnings.push(format!("Its {} days of memory history may miss a monthly peak.", load.memory_days));
    }
    if load.uptime() < FULL_TIME && saving > 0.0 && market.prices.is_some() {
        let (percent, real) = (100.0 * load.uptime(), dollars(saving * load.uptime()));
        warnings
            .push(format!("It ran {percent:.0}% of the time, at which the saving is about {real} a month."));
    }
    if is_xen(market.present) && !is_xen(offer.spec) {
        warnings.push(
            "It moves from Xen to Nitro, where it needs the NVMe and ENA drivers: check for them first."
                .into(),
        );
    }
    let stack = instance.stack_name().map(|name| format!("Stack {name}"));
    let owner = stack.or_else(|| instance.scaling_group().map(|name| format!("Auto Scaling group {name}")));
    warnings.extend(owner.map(|owner| format!("{owner} owns it, so only a resize through the owner lasts.")));
    if let Some(error) = instance.zone.clone().and_then(|zone| lookup.names(Read::Offerings(zone)).error()) {
        warnings.push(format!("Whether its zone offers {} is unknown: {}.", offer.spec.name, error.brief()));
    }
    warnings.extend(
        market.present.instance_store.then(|| "The stop for a resize erases its local disks.".into()),
    );
    warnings
}

pub(super) fn notes(market: &Market<'_>, decision: &Decision<'_>) -> Vec<String> {
    let (load, now) = (market.load, market.present_offer());
    let mut notes = Vec::new();
    if decision.verdict == Verdict::Idle && market.prices.is_some() {
        notes.push(format!("If nobody needs it, a stop saves {} a month.", dollars(now.cost)));
    }
    if decision.verdict != Verdict::Undersized {
        notes.extend(load.memory_kept.as_ref().map(|why| format!("{why}, so its memory is not cut.")));
    }
    notes.extend(decision.offer.into_iter().flat_map(|offer| about_proposal(market, offer)));
    let cost = decision.offer.unwrap_or(now).cost;
    let could_compare = decision.verdict != Verdict::Undersized && market.prices.is_some();
    if let Some(offer) = could_compare.then(|| rule::graviton(market, cost)).flatten() {
        let (name, saving) = (&offer.spec.name, dollars(cost - offer.cost));
        let further = if decision.offer.is_some() { "another " } else { "" };
        notes.push(format!(
            "Graviton's {name} would save {further}{saving} a month, after a rebuild for arm64."
        ));
    }
    notes
}

fn about_proposal(market: &Market<'_>, offer: Offer<'_>) -> Vec<String> {
    let (name, mut notes) = (&offer.spec.name, Vec::new());
    if offer.surplus > 0.0 {
        notes.push(format!(
            "The price of {name} includes {} a month for CPU credits.",
            dollars(offer.surplus)
        ));
    } else if offer.spec.burstable && !market.present.burstable {
        notes.push(format!("{name} is burstable, and its CPU credits would have covered this load."));
    }
    if !market.load.has_ebs_metrics {
        notes.push("It has no EBS metrics, so its disk traffic was not compared.".into());
    }
    // The rule has weighed the size and the credits, which these two checks only guess at.
    let findings = type_findings(market.instance, &Edit::default(), offer.spec, market.lookup);
    let codes = findings.iter().map(|it| it.code).filter(|it| !matches!(it, Code::Downsize | Code::Credits));
    let codes: Vec<_> = codes.map(Code::name).collect();
    notes.extend((!codes.is_empty()).then(|| format!("The diff will warn about: {}.", codes.join(", "))));
    notes
}

fn name(measure: Measure) -> &'static str {
    match measure {
        Measure::Cpu => "CPU",
        Measure::Memory => "memory",
        Measure::Network => "traffic",
        Measure::Iops | Measure::Throughput => "disk use",
    }
}

fn amount(measure: Measure, value: f64) -> String {
    let value = if value < 100.0 { (value * 10.0).ceil() / 10.0 } else { value.round() };
    let unit = match measure {
        Measure::Cpu if value == 1.0 => "vCPU",
        Measure::Cpu => "vCPUs",
        Measure::Memory => "GiB",
        Measure::Network => "Mbit/s",
        Measure::Iops => "EBS IOPS",
        Measure::Throughput => "MB/s to EBS",
    };
    format!("{value} {unit}")
}
