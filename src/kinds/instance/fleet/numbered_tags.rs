//! `{n}` in a tag's value: each member keeps its number, and a new one takes the lowest that is free.

use std::collections::BTreeSet;

use crate::model::{Edit, Filter, Selector, Tags};

pub(super) struct Numbers {
    /// Of each member, in order. Where two show the same number, the older keeps it.
    held: Vec<Option<u32>>,
    taken: BTreeSet<u32>,
    /// No number up to this one is free.
    highest_given: u32,
}

impl Numbers {
    pub fn new<'a>(patterns: &Tags, members: impl Iterator<Item = &'a Tags>) -> Self {
        let mut taken = BTreeSet::new();
        let held =
            members.map(|tags| number_in(patterns, tags).filter(|number| taken.insert(*number))).collect();
        Self { held, taken, highest_given: 0 }
    }

    pub fn for_member(&mut self, index: usize, edit: &Edit) -> Edit {
        match self.held.get(index).copied().flatten() {
            Some(number) => numbered(edit, number),
            None => self.for_new_member(edit),
        }
    }

    pub fn for_new_member(&mut self, edit: &Edit) -> Edit {
        self.highest_given =
            (self.highest_given + 1..).find(|number| !self.taken.contains(number)).unwrap_or_default();
        numbered(edit, self.highest_given)
    }
}

fn numbered(edit: &Edit, number: u32) -> Edit {
    let mut edit = edit.clone();
    edit.tags.set = edit.tags.set.iter().map(|(key, value)| (key.clone(), fill(value, number))).collect();
    edit
}

/// The instances that may hold a number already. It is empty if no tag is numbered.
pub(super) fn possible_holders(patterns: &Tags) -> Selector {
    let keys = patterns.iter().filter(|(_, pattern)| is_numbered(pattern)).map(|(key, _)| key.clone());
    let filter = Filter { name: "tag-key".into(), values: keys.collect() };
    Selector { any_of: Vec::from_iter((!filter.values.is_empty()).then_some(filter)), ..Selector::default() }
}

fn is_numbered(pattern: &str) -> bool {
    fill(pattern, 1) != fill(pattern, 2)
}

/// `{{n}}` stands for a literal `{n}`.
fn fill(pattern: &str, number: u32) -> String {
    let pieces: Vec<_> =
        pattern.split("{{n}}").map(|piece| piece.replace("{n}", &number.to_string())).collect();
    pieces.join("{n}")
}

/// The Name tag is asked first, since that is the number that people know it by.
fn number_in(patterns: &Tags, tags: &Tags) -> Option<u32> {
    let numbered = patterns.iter().filter(|(_, pattern)| is_numbered(pattern));
    let (name, others): (Vec<_>, Vec<_>) = numbered.partition(|(key, _)| *key == "Name");
    name.into_iter().chain(others).find_map(|(key, pattern)| {
        let value = tags.get(key)?;
        let start =
            fill(pattern, 1).bytes().zip(fill(pattern, 2).bytes()).take_while(|(a, b)| a == b).count();
        let mut candidates = (1..=9).filter_map(|digits| value.get(start..start + digits)?.parse().ok());
        candidates.find(|number| fill(pattern, *number) == *value)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_back_only_from_a_value_that_its_pattern_gives() {
        let cases = [
            ("web-{n}", "web-12", Some(12)),
            ("k8s{n}0", "k8s120", Some(12)),
            ("{n}.é.{n}", "7.é.7", Some(7)),
            ("{{n}}-{n}", "{n}-3", Some(3)),
            ("web-{n}", "web-007", None),
            ("web-{n}", "api-1", None),
            ("{{n}}", "{n}", None),
        ];
        for (pattern, value, number) in cases {
            let name = |text: &str| Tags::from([("Name".into(), text.into())]);
            assert_eq!(number_in(&name(pattern), &name(value)), number, "{pattern} {value}");
        }
    }
}
