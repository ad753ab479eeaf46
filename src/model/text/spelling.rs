//! What may have been meant by a name that is mistyped.

/// Beyond this distance, a short name is more likely to be a different word.
const MAX_EDIT_DISTANCE: usize = 2;

/// Letters that are wrong, missing, extra or swapped. Case does not count.
pub fn edit_distance(typed: &str, known: &str) -> usize {
    strsim::damerau_levenshtein(&typed.to_lowercase(), &known.to_lowercase())
}

/// The nearest of `known`, if any is near.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let length = typed.chars().count();
    // The edit distance is slow to compute, and is at least the difference in length.
    let alike = known.into_iter().filter(|name| name.chars().count().abs_diff(length) <= MAX_EDIT_DISTANCE);
    let scored = alike.map(|name| (edit_distance(typed, name), name));
    scored.filter(|(edit_distance, _)| *edit_distance <= MAX_EDIT_DISTANCE).min().map(|(_, name)| name)
}

pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(typed, known).map(|name| format!("did you mean {name}?"))
}

/// For a fixed set of words, which are long and are more often misremembered than mistyped.
pub fn which_of(typed: &str, known: &[&str]) -> String {
    let plain = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    let likeness = |name: &str| strsim::jaro_winkler(&plain(typed), &plain(name));
    let closest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match closest.filter(|name| likeness(name) >= 0.8) {
        Some(name) => format!("did you mean {name}?"),
        None => format!("use one of: {}", known.join(", ")),
    }
}
