//! The `Filter.N` parameters of a listing, with their wildcards.

use std::collections::BTreeSet;

use crate::sim::wire::{Refusal, Request, refuse_if};

const MAX_VALUES: usize = 200;

pub struct Filters<'a>(Vec<Filter<'a>>);

struct Filter<'a> {
    name: &'a str,
    /// Values with no wildcard are kept in a set, so that long lists of ids stay quick.
    literals: BTreeSet<&'a str>,
    patterns: Vec<Vec<Token>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    AnyRun,
    AnyOne,
    Exactly(char),
}

impl<'a> Filters<'a> {
    /// In `known`, a name that ends in a colon stands for all that begin with it.
    pub fn parse(request: &'a Request, known: &[&str]) -> Result<Filters<'a>, Refusal> {
        let mut filters = Vec::new();
        let mut value_count = 0;
        for entry in request.entries("Filter") {
            let name = request.field(&entry, "Name").unwrap_or_default();
            let covers = |it: &&str| *it == name || (it.ends_with(':') && name.starts_with(it));
            let values = request.list(&format!("{entry}.Value"));
            let is_valid = known.iter().any(covers) && !values.is_empty();
            request.invalid_if(!is_valid, format!("The filter '{name}' is invalid"))?;
            value_count += values.len();
            let (patterns, literals): (BTreeSet<&str>, _) =
                values.into_iter().partition(|value| value.contains(['*', '?', '\\']));
            filters.push(Filter { name, literals, patterns: patterns.into_iter().map(tokens).collect() });
        }
        let message =
            format!("The maximum number of filter values specified on a single call is {MAX_VALUES}");
        refuse_if(value_count > MAX_VALUES, "FilterLimitExceeded", message)?;
        Ok(Filters(filters))
    }

    /// Whether every filter matches one of the values that a resource has for its name.
    pub fn admit(&self, values_of: impl Fn(&str) -> Vec<String>) -> bool {
        self.0.iter().all(|filter| values_of(filter.name).iter().any(|value| filter.accepts(value)))
    }
}

impl Filter<'_> {
    fn accepts(&self, value: &str) -> bool {
        self.literals.contains(value) || self.patterns.iter().any(|pattern| matches(pattern, value))
    }
}

fn tokens(pattern: &str) -> Vec<Token> {
    let mut characters = pattern.chars();
    std::iter::from_fn(|| {
        Some(match characters.next()? {
            '*' => Token::AnyRun,
            '?' => Token::AnyOne,
            '\\' => Token::Exactly(characters.next().unwrap_or('\\')),
            other => Token::Exactly(other),
        })
    })
    .collect()
}

fn matches(pattern: &[Token], text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    // reached[n]: the tokens so far can match the first n characters.
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;
    for &token in pattern {
        if token == Token::AnyRun {
            let first = reached.iter().position(|&it| it).unwrap_or(reached.len());
            reached[first..].fill(true);
            continue;
        }
        for (index, &character) in text.iter().enumerate().rev() {
            let fits = token == Token::AnyOne || token == Token::Exactly(character);
            reached[index + 1] = reached[index] && fits;
        }
        reached[0] = false;
    }
    reached[text.len()]
}
