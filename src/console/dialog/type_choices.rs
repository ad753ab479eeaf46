//! The types that some instances could become, best first, and a search among them.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::type_obstacle;
use crate::kinds::instance::{HOURS_PER_MONTH, History, Instance, Platform, Trace, TypeSpec};
use crate::model::{Draft, Edit, Finding, Lookup, Scope};

/// Each type is checked against at most this many distinct instances. The review checks them all.
const MAX_TRIED: usize = 40;
const MAX_SUGGESTED: usize = 8;
/// In view even in a small window.
const LAST_ROW_FOR_A_STEP_UP: usize = 5;

pub struct Choice {
    pub spec: TypeSpec,
    /// Every target is on it already.
    pub is_current: bool,
    /// Why some target cannot become it.
    pub obstacle: Option<Finding>,
    pub fits_any: bool,
    /// Dollars, over all the targets.
    pub hourly: Option<f64>,
    /// Dollars a month, over all the targets.
    pub difference: Option<f64>,
    /// The advice proposes it for every target.
    pub is_advised: bool,
    /// The highest percentage of its CPU that any target would have used, if that is known of them all.
    pub cpu: Option<f64>,
    pub memory: Option<f64>,
}

/// The advised type, the current one, then those that fit, nearest first, then the rest.
pub fn choices(targets: &[&Instance], draft: &Draft, lookup: &Lookup<'_>) -> Vec<Choice> {
    let Some(catalogue) = lookup.catalogue().value().filter(|_| !targets.is_empty()) else {
        return Vec::new();
    };
    let unedited = Edit::default();
    let mut seen = BTreeSet::new();
    let distinct =
        targets.iter().filter(|it| seen.insert((&it.instance_type, &it.zone, &it.image_id, it.is_spot())));
    let tried: Vec<_> = distinct.take(MAX_TRIED).collect();
    let mut billing = BTreeMap::<_, f64>::new();
    for it in targets {
        *billing.entry(((&it.key.scope, it.platform()), &it.instance_type)).or_default() += 1.0;
    }
    let price = |(scope, platform): &(&Scope, Platform), name: &str| {
        lookup.within(scope, || lookup.prices(platform)).value()?.get(name).copied()
    };
    // It stops at the first that has none, so a large selection is not read for nothing.
    let advice: Option<Vec<_>> = targets.iter().map(|it| lookup.advice(it).value()?).collect();
    let peak = |trace: fn(&History) -> Option<&Trace>| {
        advice
            .as_ref()?
            .iter()
            .try_fold(0.0, |most: f64, it| Some(most.max(trace(it.history.as_ref()?)?.peak)))
    };
    let (vcpus, gib) = (peak(|it| Some(&it.cpu)), peak(|it| it.memory.as_ref()));
    let choice = |spec: &TypeSpec| {
        let moving: Vec<_> = tried.iter().filter(|it| it.instance_type != spec.name).collect();
        let mut obstacles = moving.iter().map(|it| {
            let edit = draft.get(&it.key).unwrap_or(&unedited);
            Some((it, lookup.within(&it.key.scope, || type_obstacle(it, edit, spec, lookup))?))
        });
        let fits_any = moving.is_empty() || obstacles.clone().any(|obstacle| obstacle.is_none());
        let obstacle = obstacles.find_map(|obstacle| obstacle).map(|(it, mut finding)| {
            if fits_any {
                finding.message = format!("not {}: {}", it.name().unwrap_or(&it.key.id), finding.message);
            }
            finding
        });
        let hourly = billing.iter().map(|((platform, old), count)| {
            Some((price(platform, &spec.name)? - price(platform, old)?) * count)
        });
        Choice {
            is_current: targets.iter().all(|it| it.instance_type == spec.name),
            hourly: billing
                .iter()
                .map(|((platform, _), count)| Some(price(platform, &spec.name)? * count))
                .sum(),
            difference: hourly.sum::<Option<f64>>().map(|sum| sum * HOURS_PER_MONTH),
            is_advised: advice
                .as_ref()
                .is_some_and(|all| all.iter().all(|it| it.proposed_type() == Some(&spec.name))),
            cpu: vcpus.map(|peak| 100.0 * peak / f64::from(spec.vcpus)),
            memory: gib.map(|peak| 100.0 * peak * 1024.0 / spec.memory_mib as f64),
            spec: spec.clone(),
            obstacle,
            fits_any,
        }
    };
    let commonest =
        billing.iter().max_by(|a, b| a.1.total_cmp(b.1)).and_then(|((_, name), _)| catalogue.get(*name));
    let distance = |choice: &Choice| commonest.map_or(0.0, |from| choice.spec.distance_from(from));
    let tier = |choice: &Choice| {
        (!choice.is_advised, !choice.is_current, !choice.fits_any, choice.obstacle.is_some())
    };
    let mut choices: Vec<_> = catalogue.values().map(choice).collect();
    choices.sort_by(|a, b| tier(a).cmp(&tier(b)).then(distance(a).total_cmp(&distance(b))));
    // All the types nearest to a large one may be no larger, and more memory is a common reason to resize.
    let is_step_up = |it: &Choice| {
        it.obstacle.is_none() && commonest.is_some_and(|from| it.spec.memory_mib > from.memory_mib)
    };
    if let Some(index) = choices.iter().position(is_step_up).filter(|index| *index > LAST_ROW_FOR_A_STEP_UP) {
        choices[LAST_ROW_FOR_A_STEP_UP..=index].rotate_right(1);
    }
    choices
}

#[derive(Default)]
pub struct Found {
    /// Indices into the choices.
    pub rows: Vec<usize>,
    /// Nothing matched, and the rows are what may have been meant.
    pub are_guesses: bool,
}

/// Each word is part of a name, or a size such as `4cpu` or `16gb`, an architecture, or `cheaper`.
pub fn search(choices: &[Choice], text: &str) -> Found {
    let text = text.trim().to_lowercase();
    let holds = |choice: &Choice, word: &str| {
        let (spec, is_cheaper) = (&choice.spec, choice.difference.is_some_and(|sum| sum < 0.0));
        let amount =
            |units: [&str; 2]| units.iter().find_map(|unit| word.strip_suffix(unit)?.parse::<f64>().ok());
        spec.name.contains(word)
            || spec.architecture() == word
            || amount(["vcpu", "cpu"]) == Some(spec.vcpus.into())
            || amount(["gib", "gb"]) == Some(spec.memory_gib())
            || (word.len() > 2 && "cheaper".starts_with(word) && is_cheaper)
    };
    let matches = |row: &usize| text.split_whitespace().all(|word| holds(&choices[*row], word));
    let mut rows: Vec<_> = (0..choices.len()).filter(matches).collect();
    rows.sort_by_key(|row| (choices[*row].spec.name != text, !choices[*row].spec.name.starts_with(&text)));
    if !rows.is_empty() {
        return Found { rows, are_guesses: false };
    }
    let distance = |row: usize| Some((choices[row].spec.edit_distance_from(&text)?, row));
    let near: BTreeSet<_> = (0..choices.len()).filter_map(distance).collect();
    Found { rows: near.into_iter().take(MAX_SUGGESTED).map(|(_, row)| row).collect(), are_guesses: true }
}
