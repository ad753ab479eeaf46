//! What filters and columns say of an instance, where that takes more than one field.

use std::sync::LazyLock;

use crate::kinds::instance::{Advice, Attribute, HOURS_PER_MONTH, Instance, State};
use crate::model::{AwsError, Known, Lookup, Suggestion, remedy};

pub(super) static NO_METRICS: LazyLock<AwsError> = LazyLock::new(|| AwsError {
    hint: Some(remedy![Suggestion::Refit("advise".into()), " reads them, and CloudWatch bills for that"]),
    ..AwsError::local("the metrics have not been read in the last day")
});
static NO_PRICE: LazyLock<AwsError> = LazyLock::new(|| AwsError::local("the price list lacks the type"));
static NOT_SHOWN: LazyLock<AwsError> = LazyLock::new(|| AwsError::local("AWS does not show it"));

/// A value that the endpoint left out is unknown.
pub(super) fn shown<'a, T>(value: Option<T>) -> Known<'a, T> {
    value.map_or_else(|| Known::Failed(&NOT_SHOWN), Known::Is)
}

pub fn advice<'a>(instance: &Instance, lookup: &Lookup<'a>) -> Known<'a, &'a Advice> {
    let read = lookup.advice(instance).map(|advice| advice.filter(|it| it.read_at.is_some()));
    read.and_then(|advice| match advice {
        None => Known::Failed(&NO_METRICS),
        Some(Advice { history: None, history_error: Some(error), .. }) => Known::Failed(error),
        Some(advice) => Known::Is(advice),
    })
}

/// The peak, as a percentage. `None` unless it is running and has a history.
pub fn cpu<'a>(instance: &Instance, lookup: &Lookup<'a>) -> Known<'a, Option<f64>> {
    while_running(instance, || {
        advice(instance, lookup).map(|it| Some(it.history.as_ref()?.cpu.peak_percent()))
    })
}

/// As [`cpu`], and `None` too without the CloudWatch agent.
pub fn memory<'a>(instance: &Instance, lookup: &Lookup<'a>) -> Known<'a, Option<f64>> {
    let peak = |advice: &'a Advice| match (
        advice.history.as_ref().and_then(|it| it.memory.as_ref()),
        &advice.history_error,
    ) {
        (None, Some(error)) => Known::Failed(error),
        (memory, _) => Known::Is(memory.map(|it| it.peak_percent())),
    };
    while_running(instance, || advice(instance, lookup).and_then(peak))
}

/// The list price in dollars. `None` unless it is running on demand.
pub fn monthly<'a>(instance: &Instance, lookup: &Lookup<'a>) -> Known<'a, Option<f64>> {
    if instance.is_spot() {
        return Known::Is(None);
    }
    while_running(instance, || {
        let prices = lookup.within(&instance.key.scope, || lookup.prices(&instance.platform()));
        prices.and_then(|prices| match prices.get(&instance.instance_type) {
            Some(hourly) => Known::Is(Some(hourly * HOURS_PER_MONTH)),
            None => Known::Failed(&NO_PRICE),
        })
    })
}

fn while_running<'a>(
    instance: &Instance,
    value: impl FnOnce() -> Known<'a, Option<f64>>,
) -> Known<'a, Option<f64>> {
    if instance.state.settled() == State::Running { value() } else { Known::Is(None) }
}

/// `v1` if IMDSv1 is allowed, `v2` if only IMDSv2 is, or `off`. Empty once it is terminated.
pub fn imds<'a>(instance: &Instance) -> Known<'a, &'static str> {
    let setting = |attribute| instance.attribute(attribute).text();
    shown(match (setting(Attribute::HttpEndpoint), setting(Attribute::HttpTokens)) {
        _ if instance.is_gone() => Some(""),
        (Some("disabled"), _) => Some("off"),
        (_, Some("required")) => Some("v2"),
        (_, tokens) => tokens.map(|_| "v1"),
    })
}

/// 7 of `m7i.large`. `None` for a name such as `u-6tb1`, whose digits are its memory.
pub(super) fn generation(instance: &Instance) -> Option<f64> {
    let rest = instance.instance_type.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
    rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}
