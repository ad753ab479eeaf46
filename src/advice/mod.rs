//! Pure: from an instance's usage and the catalogue to a verdict, a proposal and its reasons.

mod credits;
mod load;
mod market;
mod reasons;
mod reserved;
mod rule;
mod settings;
#[cfg(test)]
mod tests;
mod volumes;

use self::{
    load::Load,
    market::{Market, series_of},
};
use crate::kinds::instance::{
    Advice, Attribute, HOURS_PER_MONTH, Instance, Metric, Proposal, SECONDS_PER_HOUR, State, Usage,
};
use crate::model::{AwsError, Known, Lookup, Read};
pub use settings::Settings;

/// The series whose point is an accelerator, which has no metric here.
const ACCELERATED: [&str; 8] = ["g", "gr", "p", "inf", "trn", "f", "dl", "vt"];

/// Why the instance's type is not judged at all, so that its metrics need not be paid for.
pub fn exemption(instance: &Instance, settings: &Settings) -> Option<String> {
    Some(match instance.state.settled() {
        _ if settings.opts_out(instance) => format!("Its tag {} opts it out.", settings.opt_out_tag),
        _ if instance.is_spot() => "It is a Spot instance, which cannot change type.".into(),
        _ if instance.outpost_arn.is_some() || instance.is_in_capacity_block() => {
            "Its capacity is paid for as a whole, so another type saves nothing.".into()
        }
        State::Running if ACCELERATED.contains(&series_of(&instance.instance_type)) => {
            "It has an accelerator, whose use refit cannot see.".into()
        }
        State::Running => return None,
        state => format!("It is {}, so its type is not judged.", state.name()),
    })
}

/// The answer holds once `lookup` misses nothing.
pub fn advise(
    instance: &Instance,
    usage: Result<&Usage, &AwsError>,
    settings: &Settings,
    lookup: &Lookup<'_>,
) -> Advice {
    let mut advice = Advice {
        instance_type: instance.instance_type.clone(),
        read_at: usage.ok().map(|it| it.read_at),
        ..Advice::default()
    };
    volumes::advise(&mut advice, instance, !settings.opts_out(instance), lookup);
    advice.reason = judge(&mut advice, instance, usage, settings, lookup).unwrap_or_default();
    advice
}

/// Fills in all that concerns the type, and gives the reason. `None` while reads are missing.
fn judge(
    advice: &mut Advice,
    instance: &Instance,
    usage: Result<&Usage, &AwsError>,
    settings: &Settings,
    lookup: &Lookup<'_>,
) -> Option<String> {
    // Asked for together, so that the history is gone through only once.
    let misses = lookup.misses();
    let (catalogue, prices) = (lookup.catalogue(), lookup.prices(&instance.platform()));
    let reservations = lookup.reserved_instances();
    instance.zone.iter().for_each(|zone| _ = lookup.names(Read::Offerings(zone.clone())));
    let credits =
        instance.may_burst().then(|| lookup.attribute(&instance.key, Attribute::Credits).value()).flatten();
    if lookup.misses() > misses {
        return None;
    }
    let hourly = prices.value().and_then(|prices| prices.get(&instance.instance_type));
    let is_billed = instance.state.settled() == State::Running && !instance.is_spot();
    advice.monthly_price = hourly.filter(|_| is_billed).map(|hourly| hourly * HOURS_PER_MONTH);
    let exempt = exemption(instance, settings);
    let memory_error = usage.ok().and_then(|it| it.memory_error.as_ref());
    advice.history_error =
        catalogue.error().cloned().or_else(|| memory_error.map(|it| AwsError::local(it.as_str())));
    let (usage, catalogue) = match (usage, catalogue) {
        (Err(error), _) => return exempt.or(Some(format!("Its metrics are unknown: {}.", error.brief()))),
        (_, Known::Failed(error)) => return Some(format!("The types are unknown: {}.", error.brief())),
        (Ok(usage), catalogue) => (usage, catalogue.value()?),
    };
    let Some(present) = catalogue.get(&instance.instance_type).filter(|it| it.vcpus > 0 && it.memory_mib > 0)
    else {
        return exempt.or(Some(format!("EC2 does not describe {}.", instance.instance_type)));
    };
    let resized = last_resize(usage);
    let hours = resized.map_or(usage.hours.start, |hour| hour + 1)..usage.hours.end;
    let load = Load::of(instance, present, usage, hours, settings);
    advice.history = load.as_ref().map(|load| load.history.clone());
    let resized_on =
        resized.and_then(|hour| jiff::Timestamp::from_second(hour.checked_mul(SECONDS_PER_HOUR)?).ok());
    let resized_on = resized_on.map(|time| time.strftime("%F").to_string());
    let load = match &load {
        _ if exempt.is_some() => return exempt,
        Some(load) if load.is_long_enough() => load,
        short => return Some(reasons::too_short(short.as_ref(), resized_on)),
    };
    let market = Market {
        instance,
        present,
        load,
        catalogue,
        prices: prices.value().filter(|_| hourly.is_some()),
        has_standard_credits: present.burstable && credits.and_then(|it| it.text()) != Some("unlimited"),
        settings,
        lookup,
    };
    let (decision, now) = (rule::decide(&market), market.present_offer());
    advice.verdict = decision.verdict;
    advice.monthly_price = market.prices.map(|_| now.cost);
    advice.notes.extend(reasons::notes(&market, &decision));
    advice
        .notes
        .extend(resized_on.map(|day| format!("History from before its resize on {day} is left out.")));
    if usage.memory_error.is_some() {
        advice.warnings.push("It may be short of memory, which could not be read.".into());
    }
    if market.prices.is_none() {
        let why = prices.error().map_or("none is listed".into(), AwsError::brief);
        advice.notes.push(format!("Its price is unknown ({why}), so only its own family was tried."));
    }
    if let Some(offer) = decision.offer {
        let reserved = reservations.value().and_then(|all| reserved::warning(instance, offer.spec, all));
        advice.proposal = Some(Proposal {
            spec: offer.spec.clone(),
            monthly_difference: market.prices.map(|_| offer.cost - now.cost),
            needs_unlimited: offer.spec.burstable && !present.burstable,
            is_reserved: reserved.is_some(),
        });
        let unread = reservations.error().map(|it| format!("A reservation may cover it: {}.", it.brief()));
        advice.warnings.extend(reserved.into_iter().chain(unread).chain(reasons::warnings(&market, offer)));
    }
    Some(reasons::verdict(&market, &decision))
}

/// The last hour of the history in which the instance had another type.
fn last_resize(usage: &Usage) -> Option<i64> {
    let by_agent = usage.span(Metric::FormerType, &usage.hours).map(|span| span.end - 1);
    usage.resized.map(Usage::hour_of).max(by_agent).filter(|hour| *hour >= usage.hours.start)
}
