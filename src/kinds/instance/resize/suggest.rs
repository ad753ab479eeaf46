//! Types to offer in place of one that is mistyped or does not fit.

use super::type_obstacle;
use crate::kinds::instance::{Instance, TypeSpec};
use crate::model::{Code, Edit, Finding, Lookup};

const SHOWN: usize = 3;

pub(super) fn for_unknown_type(
    instance: &Instance,
    edit: &Edit,
    typed: &str,
    lookup: &Lookup<'_>,
) -> Finding {
    let catalogue = lookup.catalogue().value().into_iter().flat_map(|catalogue| catalogue.values());
    let mut near: Vec<_> =
        catalogue.filter_map(|spec| Some((spec.edit_distance_from(typed)?, spec))).collect();
    near.sort_by_key(|(edit_distance, _)| *edit_distance);
    // A type that takes more slips to reach is no guess at all beside one that takes fewer.
    let likeliest = near.chunk_by(|a, b| a.0 == b.0).find_map(|equally_near| {
        best_that_fit(
            instance,
            edit,
            equally_near.iter().map(|(_, spec)| (age(spec), *spec)).collect(),
            lookup,
        )
    });
    let remedy = match likeliest {
        Some(names) => format!("did you mean {names}?"),
        None => "types look like m7i.large; the console's type picker lists them all".to_owned(),
    };
    Code::UnknownType
        .blocker(format!("{} has no instance type {typed}", instance.key.scope.region))
        .remedy(remedy)
}

/// Lowest for the newest of the current generations.
fn age(spec: &TypeSpec) -> f64 {
    let retired = if spec.current_generation == Some(false) { 100.0 } else { 0.0 };
    retired - f64::from(spec.generation())
}

pub(super) fn alternatives(
    instance: &Instance,
    edit: &Edit,
    wanted: &TypeSpec,
    lookup: &Lookup<'_>,
) -> Option<String> {
    let catalogue = lookup.catalogue().value().into_iter().flat_map(|catalogue| catalogue.values());
    let scored = catalogue
        .filter(|spec| spec.name != instance.instance_type)
        .map(|spec| (spec.distance_from(wanted), spec));
    Some(match best_that_fit(instance, edit, scored.collect(), lookup) {
        Some(names) => format!("the closest types that fit: {names}"),
        None => "choose another type".to_owned(),
    })
}

fn best_that_fit(
    instance: &Instance,
    edit: &Edit,
    mut scored: Vec<(f64, &TypeSpec)>,
    lookup: &Lookup<'_>,
) -> Option<String> {
    scored.sort_by(|a, b| a.0.total_cmp(&b.0));
    let fitting =
        scored.into_iter().filter(|(_, spec)| type_obstacle(instance, edit, spec, lookup).is_none());
    let names: Vec<_> = fitting.take(SHOWN).map(|(_, spec)| spec.name.as_str()).collect();
    (!names.is_empty()).then(|| names.join(", "))
}
