//! The filter language: words that must all hold, each text or a term, with `or` between alternatives.

use super::{
    term::{Term, Test},
    words::{MatchMode, Word, Words},
};
use crate::kinds::Resource;
use crate::model::{AwsError, Known, Lookup};

/// A resource, with the state of its row in the console.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub resource: &'a Resource,
    pub words: &'a Words,
    pub marked: bool,
    pub staged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    No,
    /// It depends on a value that could not be read.
    Unknown,
    /// It depends on a value that has not been read yet.
    Unread,
    Yes,
}

impl From<Known<'_, bool>> for Verdict {
    fn from(holds: Known<'_, bool>) -> Self {
        match holds {
            Known::Is(true) => Self::Yes,
            Known::Is(false) => Self::No,
            Known::Unread => Self::Unread,
            Known::Failed(_) => Self::Unknown,
        }
    }
}

#[derive(Default)]
pub struct Filter {
    /// A row must pass one term of each.
    clauses: Vec<Vec<Term>>,
    /// Why a word cannot match, for showing beside the filter.
    error_text: Option<String>,
}

impl Filter {
    /// Never fails, since it runs on half-typed text. Double quotes keep spaces inside a word.
    pub fn parse(text: &str) -> Self {
        let mut filter = Self::default();
        let mut words = Self::words(text).peekable();
        while let Some(first) = words.next() {
            let mut clause = vec![Term::parse(first)];
            // At either end `or` is a word, such as the start of `orders`.
            while let Some(or) = words.next_if(|word| word.eq_ignore_ascii_case("or")) {
                match words.next() {
                    Some(word) => clause.push(Term::parse(word)),
                    None => filter.add(vec![Term::parse(or)]),
                }
            }
            filter.add(clause);
        }
        // Terms that cost a call go last, so that only the rows which the others leave open are read.
        filter.clauses.iter_mut().for_each(|clause| clause.sort_by_key(Term::is_lazy));
        filter.clauses.sort_by_key(|clause| clause.iter().any(Term::is_lazy));
        filter
    }

    fn add(&mut self, clause: Vec<Result<Term, String>>) {
        match clause.into_iter().collect() {
            Ok(clause) => self.clauses.push(clause),
            Err(error_text) => self.error_text = Some(error_text),
        }
    }

    pub(super) fn terms(&self) -> impl Iterator<Item = &Term> {
        self.clauses.iter().flatten()
    }

    /// Splits at spaces outside double quotes, and keeps the quotes.
    pub fn words(text: &str) -> impl Iterator<Item = &str> {
        let mut quoted = false;
        let words = text.split(move |letter: char| {
            quoted ^= letter == '"';
            letter.is_whitespace() && !quoted
        });
        words.filter(|word| !word.is_empty())
    }

    /// Whether it depends on more than the listing.
    pub fn is_lazy(&self) -> bool {
        self.terms().any(Term::is_lazy)
    }

    /// The keys that its `tagkey:` terms ask for.
    pub fn tag_keys(&self) -> impl Iterator<Item = &String> {
        self.terms().filter(|term| !term.negated).flat_map(|term| match &term.test {
            Test::TagKey(keys) => keys.as_slice(),
            _ => &[],
        })
    }

    pub fn error_text(&self) -> Option<&str> {
        self.error_text.as_deref()
    }

    /// Whether some word is fuzzy text, so that [`Self::closeness`] tells rows apart.
    pub fn has_text(&self) -> bool {
        self.texts().next().is_some()
    }

    fn texts(&self) -> impl Iterator<Item = &Word> {
        self.terms().filter(|term| !term.negated).flat_map(|term| match &term.test {
            Test::Text(texts) => texts.as_slice(),
            _ => &[],
        })
    }

    /// Picks the strictest mode in which each word matches one of these rows.
    pub fn fit_to<'a>(&self, rows: impl Iterator<Item = &'a Words> + Clone) {
        for word in self.texts() {
            let finds_a_row = |mode: &MatchMode| rows.clone().any(|words| words.matches(word, *mode));
            let mode = [MatchMode::WordStart, MatchMode::Substring].into_iter().find(finds_a_row);
            word.mode.set(mode.unwrap_or(MatchMode::Fuzzy));
        }
    }

    /// Makes each word match only a whole name or id. A negated word still leaves out all that it begins, so
    /// this never adds a row.
    pub(super) fn match_whole_names(&self) {
        self.texts().for_each(|word| word.mode.set(MatchMode::Whole));
    }

    /// Lower is closer: a row named exactly what was typed must come before any that resembles it.
    pub fn closeness(&self, words: &Words) -> u8 {
        let rank = |text: &str| match words.label() {
            name if name == text || words.id() == text => 0,
            name if name.starts_with(text) => 1,
            name if name.contains(text) => 2,
            _ => 3,
        };
        self.texts().map(|word| rank(word.text())).fold(0, u8::saturating_add)
    }

    pub fn judge(&self, row: Row<'_>, lookup: &Lookup<'_>) -> Verdict {
        // A mistyped term must not widen the selection that a bulk edit is about to use.
        if self.error_text.is_some() {
            return Verdict::No;
        }
        let mut overall = Verdict::Yes;
        for clause in &self.clauses {
            overall = overall.min(judge_clause(clause, row, lookup));
            if overall == Verdict::No {
                break;
            }
        }
        overall
    }

    /// For a row that is [`Verdict::Unknown`]: the word that could not be read, and why.
    pub fn why_unknown<'a>(&self, row: Row<'_>, lookup: &Lookup<'a>) -> Option<(&str, &'a AwsError)> {
        let open = self.clauses.iter().filter(|clause| judge_clause(clause, row, lookup) == Verdict::Unknown);
        open.flatten().find_map(|term| Some((term.word.as_str(), term.holds(row, lookup).error()?)))
    }

    /// For such a row: whether the reason is that nobody has asked for its metrics.
    pub fn lacks_metrics(&self, row: Row<'_>, lookup: &Lookup<'_>) -> bool {
        self.why_unknown(row, lookup).is_some_and(|(_, why)| *why == *super::facts::NO_METRICS)
    }
}

fn judge_clause(clause: &[Term], row: Row<'_>, lookup: &Lookup<'_>) -> Verdict {
    let mut best = Verdict::No;
    for term in clause {
        best = best.max(term.holds(row, lookup).into());
        if best == Verdict::Yes {
            break;
        }
    }
    best
}
