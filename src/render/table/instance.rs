//! The columns of an instance.

use super::{Cell, Source, protection, text};
use crate::kinds::{
    Resource,
    instance::{Checks, Health, Instance},
};
use crate::model::{Known, Protection};
use crate::query::facts;

pub(super) const COLUMNS: &[(&str, Source)] = &[
    ("state", |it, _, _| text(it.instance()?.state.name())),
    ("type", |it, _, _| text(&it.instance()?.instance_type)),
    ("zone", |it, _, _| text(it.instance()?.zone.as_ref()?)),
    ("private_ip", |it, _, _| text(it.instance()?.private_ip.as_ref()?)),
    ("public_ip", |it, _, _| text(it.instance()?.public_ip.as_ref()?)),
    ("protected", |it, lookup, _| protection(it, Protection::Termination, lookup)),
    ("stop_protected", |it, lookup, _| protection(it, Protection::Stop, lookup)),
    ("checks", |it, lookup, _| Some(lookup.health(&live(it)?.key).map(checks))),
    ("monthly", |it, lookup, _| number(facts::monthly(it.instance()?, lookup), 2)),
    ("price", |it, lookup, _| number(facts::monthly(it.instance()?, lookup), 2)),
    ("cpu", |it, lookup, _| number(facts::cpu(it.instance()?, lookup), 1)),
    ("memory", |it, lookup, _| number(facts::memory(it.instance()?, lookup), 1)),
    ("verdict", |it, lookup, _| {
        Some(facts::advice(live(it)?, lookup).map(|it| Some(it.verdict.to_string())))
    }),
    ("proposed", |it, lookup, _| {
        Some(facts::advice(live(it)?, lookup).map(|it| it.proposed_type().map(str::to_owned)))
    }),
    ("change", |it, lookup, _| {
        number(facts::advice(live(it)?, lookup).map(|it| it.has_proposal().then(|| it.difference())), 2)
    }),
    ("age", |it, _, _| {
        let created = it.instance().and_then(|it| it.created.or(it.launch_time))?;
        text(jiff::Timestamp::now().duration_since(created).as_hours() / 24)
    }),
    ("architecture", |it, _, _| text(it.instance()?.architecture.as_ref()?)),
    ("platform", |it, _, _| text(it.instance()?.platform_details.as_ref()?)),
    ("imds", |it, _, _| Some(facts::imds(it.instance()?).map(|it| Some(it.to_owned())))),
    ("target_groups", |it, lookup, _| {
        let instance = it.instance()?;
        Some(lookup.targets_near(instance).map(|all| {
            let each =
                all.of(instance).into_iter().map(|it| format!("{} {}", it.registration.label(), it.state));
            Some(each.collect::<Vec<_>>().join(", "))
        }))
    }),
    ("vpc", |it, _, _| text(it.instance()?.vpc_id.as_ref()?)),
    ("subnet", |it, _, _| text(it.instance()?.subnet_id.as_ref()?)),
    ("image", |it, _, _| text(it.instance()?.image_id.as_ref()?)),
];

fn live(resource: &Resource) -> Option<&Instance> {
    resource.instance().filter(|it| !it.is_gone())
}

fn number(value: Known<'_, Option<f64>>, decimals: usize) -> Option<Cell<'_>> {
    Some(value.map(|value| value.map(|it| format!("{it:.decimals$}"))))
}

fn checks(health: &Health) -> Option<String> {
    let word = match health.checks {
        Checks::Failing => "failing",
        _ if !health.events.is_empty() => "event",
        Checks::Passing => "ok",
        Checks::Initializing => "booting",
        Checks::Absent => return None,
    };
    Some(word.to_owned())
}
