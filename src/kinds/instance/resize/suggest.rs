//! Types to offer in place of one that is mistyped or does not fit.

use crate::kinds::instance::{Instance, TypeSpec};
use crate::model::{Code, Finding, Lookup};

const SHOWN: usize = 3;

pub(super) fn for_unknown_type(
    instance: &Instance,
    typed: &str,
    fits: impl Fn(&TypeSpec) -> bool,
    lookup: &Lookup<'_>,
) -> Finding {
    let mut near: Vec<_> =
        catalogue(lookup).filter_map(|spec| Some((spec.edit_distance_from(typed)?, spec))).collect();
    near.sort_by_key(|(edit_distance, _)| *edit_distance);
    // Only the types at the smallest edit distance that has any that fit are offered.
    let mut ties = near.chunk_by(|a, b| a.0 == b.0);
    let remedy = match ties.find_map(|tied| best(tied.iter().map(|(_, spec)| (age(spec), *spec)), &fits)) {
        Some(names) => format!("did you mean {names}?"),
        None => "types look like m7i.large; the console's type picker lists them all".to_owned(),
    };
    let region = &instance.key.scope.region;
    Code::UnknownType.blocker(format!("{region} has no instance type {typed}")).remedy(remedy)
}

/// Lowest for the newest of the current generations.
fn age(spec: &TypeSpec) -> f64 {
    let retired = if spec.current_generation == Some(false) { 100.0 } else { 0.0 };
    retired - f64::from(spec.generation())
}

pub(super) fn alternatives(
    instance: &Instance,
    wanted: &TypeSpec,
    fits: impl Fn(&TypeSpec) -> bool,
    lookup: &Lookup<'_>,
) -> String {
    let others = catalogue(lookup).filter(|spec| spec.name != instance.instance_type);
    match best(others.map(|spec| (spec.distance_from(wanted), spec)), fits) {
        Some(names) => format!("the closest types that fit: {names}"),
        None => "choose another type".to_owned(),
    }
}

fn catalogue<'a>(lookup: &Lookup<'a>) -> impl Iterator<Item = &'a TypeSpec> {
    lookup.catalogue().value().into_iter().flat_map(|catalogue| catalogue.values())
}

/// The names of the lowest-scoring types that fit.
fn best<'a>(
    scored: impl Iterator<Item = (f64, &'a TypeSpec)>,
    fits: impl Fn(&TypeSpec) -> bool,
) -> Option<String> {
    let mut scored = Vec::from_iter(scored);
    scored.sort_by(|a, b| a.0.total_cmp(&b.0));
    let fitting = scored.into_iter().filter(|(_, spec)| fits(spec));
    let names: Vec<_> = fitting.take(SHOWN).map(|(_, spec)| spec.name.as_str()).collect();
    (!names.is_empty()).then(|| names.join(", "))
}
