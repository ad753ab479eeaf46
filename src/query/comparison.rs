//! Terms that compare a number, such as `monthly>150`.

use std::cmp::Ordering;

use super::facts;
use crate::kinds::instance::Instance;
use crate::model::{Known, Lookup};

#[derive(Clone, Copy, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(super) enum Measure {
    #[strum(to_string = "monthly", serialize = "price")]
    Monthly,
    Cpu,
    Memory,
    Vcpus,
    Generation,
}

pub(super) struct Comparison {
    measure: Measure,
    side: Ordering,
    or_equal: bool,
    number: f64,
}

impl Comparison {
    /// `None` unless the word begins with a measure and a sign.
    pub fn parse(word: &str) -> Option<Result<Self, String>> {
        let (name, rest) = word.split_at(word.find(['<', '>'])?);
        let measure = name.parse().ok()?;
        let side = if rest.starts_with('<') { Ordering::Less } else { Ordering::Greater };
        let (or_equal, typed) = rest[1..].strip_prefix('=').map_or((false, &rest[1..]), |it| (true, it));
        let number = typed.trim_start_matches('$').trim_end_matches('%').parse::<f64>().ok();
        let comparison =
            number.filter(|it| it.is_finite()).map(|number| Self { measure, side, or_equal, number });
        Some(
            comparison
                .ok_or_else(|| format!("{name} is compared with a number, as in {name}>5 or {name}<=2.5")),
        )
    }

    /// `None` if the instance has no such number.
    pub fn holds<'a>(&self, instance: &Instance, lookup: &Lookup<'a>) -> Known<'a, Option<bool>> {
        let value = match self.measure {
            Measure::Monthly => facts::monthly(instance, lookup),
            Measure::Cpu => facts::cpu(instance, lookup),
            Measure::Memory => facts::memory(instance, lookup),
            Measure::Vcpus => facts::shown(instance.cpu_options)
                .map(|(cores, threads)| Some(f64::from(cores) * f64::from(threads))),
            Measure::Generation => Known::Is(facts::generation(instance)),
        };
        let order = value.map(|value| value?.partial_cmp(&self.number));
        order.map(|order| order.map(|it| it == self.side || (self.or_equal && it.is_eq())))
    }
}
