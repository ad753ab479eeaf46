//! The console's filter language: words that must all hold, each fuzzy text or a `field:value` term.

use std::cell::RefCell;

use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{Atom, AtomKind, CaseMatching, Normalization},
};

use crate::model::{Checks, Instance, Known, Lookup, Protection, Resource, State};

/// A resource, with what the operator has done to its row.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub resource: &'a Resource,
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

impl From<bool> for Verdict {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl From<Known<'_, bool>> for Verdict {
    fn from(holds: Known<'_, bool>) -> Self {
        match holds {
            Known::Is(holds) => holds.into(),
            Known::Unread => Self::Unread,
            Known::Failed(_) => Self::Unknown,
        }
    }
}

/// The `is:` terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audit {
    Unprotected,
    Protected,
    StopProtected,
    Failing,
    Scheduled,
    Public,
    Spot,
    Marked,
    Staged,
}

impl Audit {
    const NAMES: [(&str, Self); 9] = [
        ("unprotected", Self::Unprotected),
        ("protected", Self::Protected),
        ("stop-protected", Self::StopProtected),
        ("failing", Self::Failing),
        ("scheduled", Self::Scheduled),
        ("public", Self::Public),
        ("spot", Self::Spot),
        ("marked", Self::Marked),
        ("staged", Self::Staged),
    ];

    fn holds(self, row: Row<'_>, lookup: &Lookup<'_>) -> Verdict {
        let key = row.resource.key();
        let instance = row.resource.instance();
        match (self, instance) {
            (Self::Marked, _) => row.marked.into(),
            (Self::Staged, _) => row.staged.into(),
            (_, Some(instance)) if instance.is_gone() => Verdict::No,
            _ if key.kind.protections().is_empty() => Verdict::No,
            (Self::Unprotected, _) => lookup.protection(key, Protection::Termination).map(|on| !on).into(),
            (Self::Protected, _) => lookup.protection(key, Protection::Termination).into(),
            (_, None) => Verdict::No,
            (Self::StopProtected, _) => lookup.protection(key, Protection::Stop).into(),
            (Self::Failing, _) => lookup.health(key).map(|health| health.checks == Checks::Failing).into(),
            (Self::Scheduled, _) => lookup.health(key).map(|health| !health.events.is_empty()).into(),
            (Self::Public, Some(instance)) => instance.public_ip.is_some().into(),
            (Self::Spot, Some(instance)) => instance.is_spot().into(),
        }
    }
}

const FIELDS: &str = "state, type, tag, name, id, zone, ip, is";

enum Test {
    Text { fuzzy: Atom, lowercase: String },
    State(Vec<String>),
    Type(Vec<String>),
    Zone(Vec<String>),
    Name(String),
    Id(String),
    Ip(String),
    Tag { key: String, value: Option<String> },
    Is(Audit),
}

struct Term {
    test: Test,
    negated: bool,
}

#[derive(Default)]
pub struct Filter {
    terms: Vec<Term>,
    /// Why a word cannot match, for showing beside the filter.
    complaint: Option<String>,
    scratch: RefCell<Option<(Matcher, Vec<char>)>>,
}

impl Filter {
    /// Never fails, since it runs on half-typed text. Double quotes keep spaces inside a word.
    pub fn parse(text: &str) -> Self {
        let mut filter = Self::default();
        for word in Self::words(text).map(|word| word.replace('"', "")) {
            let (negated, word) = word.strip_prefix('!').map_or((false, word.as_str()), |rest| (true, rest));
            match Test::parse(word) {
                Ok(test) => filter.terms.extend(test.map(|test| Term { test, negated })),
                Err(complaint) => filter.complaint = Some(complaint),
            }
        }
        // Terms that cost a call go last, so that only rows which pass the others are read.
        filter.terms.sort_by_key(|term| matches!(term.test, Test::Is(_)));
        filter
    }

    /// With their quotes.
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
        self.terms.iter().any(|term| matches!(term.test, Test::Is(_)))
    }

    pub fn complaint(&self) -> Option<&str> {
        self.complaint.as_deref()
    }

    /// Whether some word is fuzzy text, so that [`Self::closeness`] tells rows apart.
    pub fn has_text(&self) -> bool {
        self.texts().next().is_some()
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.terms.iter().filter(|term| !term.negated).filter_map(|term| match &term.test {
            Test::Text { lowercase, .. } => Some(lowercase.as_str()),
            _ => None,
        })
    }

    /// Lower is closer: a row named exactly what was typed must come before any that resembles it.
    pub fn closeness(&self, resource: &Resource) -> usize {
        let rank = |text: &str| match resource.label() {
            name if name.eq_ignore_ascii_case(text) || *resource.key().id == *text => 0,
            name if starts_with(name, text) => 1,
            name if contains(name, text) => 2,
            _ => 3,
        };
        self.texts().map(rank).sum()
    }

    pub fn judge(&self, row: Row<'_>, lookup: &Lookup<'_>) -> Verdict {
        // A mistyped term must not widen the selection that a bulk edit is about to use.
        if self.complaint.is_some() {
            return Verdict::No;
        }
        let mut overall = Verdict::Yes;
        for term in &self.terms {
            let verdict = match (self.holds(term, row, lookup), term.negated) {
                (Verdict::Yes, true) | (Verdict::No, false) => return Verdict::No,
                (Verdict::No, true) => Verdict::Yes,
                (verdict, _) => verdict,
            };
            overall = overall.min(verdict);
        }
        overall
    }

    fn holds(&self, term: &Term, row: Row<'_>, lookup: &Lookup<'_>) -> Verdict {
        let resource = row.resource;
        let instance = resource.instance();
        let holds = match &term.test {
            Test::Is(audit) => return audit.holds(row, lookup),
            // Excluding whatever merely resembles a word would hide too much.
            Test::Text { lowercase, .. } if term.negated => mentions(resource, lowercase),
            Test::Text { fuzzy, lowercase } => {
                self.resembles(resource.label(), fuzzy) || mentions(resource, lowercase)
            }
            Test::State(wanted) => wanted.iter().any(|wanted| match resource {
                Resource::Instance(instance) => instance.state.name().starts_with(wanted),
                Resource::Stack(stack) => contains(&stack.status, wanted),
                Resource::Environment(it) => {
                    starts_with(&it.state, wanted) || starts_with(&it.status, wanted)
                }
            }),
            Test::Type(wanted) => wanted.iter().any(|wanted| match resource {
                Resource::Environment(it) => {
                    contains(it.type_name(), wanted)
                        || it.compute.instance_types.iter().any(|name| is_of_type(name, wanted))
                }
                _ => instance.is_some_and(|it| is_of_type(&it.instance_type, wanted)),
            }),
            Test::Zone(wanted) => instance
                .and_then(|instance| instance.zone.as_deref())
                .is_some_and(|zone| wanted.iter().any(|wanted| zone.ends_with(wanted))),
            Test::Name(wanted) => resource.name().is_some_and(|name| contains(name, wanted)),
            Test::Id(wanted) => contains(&resource.key().id, wanted),
            Test::Ip(wanted) => {
                instance.is_some_and(|it| addresses(it).any(|address| address.starts_with(wanted)))
            }
            Test::Tag { key, value } => resource.tags().iter().any(|(name, text)| {
                name.eq_ignore_ascii_case(key)
                    && value.as_ref().is_none_or(|value| tag_value_matches(text, value))
            }),
        };
        holds.into()
    }

    fn resembles(&self, name: &str, fuzzy: &Atom) -> bool {
        let mut scratch = self.scratch.borrow_mut();
        let (matcher, letters) = scratch.get_or_insert_with(|| (Matcher::new(Config::DEFAULT), Vec::new()));
        fuzzy.score(Utf32Str::new(name, letters), matcher).is_some()
    }
}

impl Test {
    /// `None` for a word that says nothing yet, such as `state:`.
    fn parse(word: &str) -> Result<Option<Self>, String> {
        let Some((field, value)) =
            word.split_once(':').filter(|(field, _)| field.chars().all(|c| c.is_ascii_alphabetic()))
        else {
            let fuzzy = Atom::new(word, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy, false);
            return Ok((!word.is_empty()).then(|| Self::Text { fuzzy, lowercase: word.to_lowercase() }));
        };
        let lowercase = value.to_lowercase();
        let alternatives =
            || lowercase.split(',').filter(|part| !part.is_empty()).map(str::to_owned).collect();
        let test = match field.to_ascii_lowercase().as_str() {
            "state" | "status" => Self::State(alternatives()),
            "type" => Self::Type(alternatives()),
            "zone" => Self::Zone(alternatives()),
            "name" => Self::Name(lowercase),
            "id" => Self::Id(lowercase),
            "ip" => Self::Ip(lowercase),
            "tag" => {
                let (key, value) =
                    value.split_once('=').map_or((value, None), |(key, value)| (key, Some(value.to_owned())));
                Self::Tag { key: key.to_owned(), value }
            }
            "is" if State::named(&lowercase) != State::Unknown => Self::State(vec![lowercase]),
            "is" => match Audit::NAMES.iter().find(|(name, _)| name.starts_with(&lowercase)) {
                Some((_, audit)) => Self::Is(*audit),
                None => return Err(format!("is: takes {}", Audit::NAMES.map(|(name, _)| name).join(", "))),
            },
            _ => return Err(format!("no field {field}: try {FIELDS}")),
        };
        Ok((!value.is_empty()).then_some(test))
    }
}

/// `t3` takes in `t3a` too, `t3.` does not, and `.large` is that size of any family.
fn is_of_type(name: &str, wanted: &str) -> bool {
    let (family, size) = name.split_once('.').unwrap_or((name, ""));
    match wanted.split_once('.') {
        Some((wanted_family, wanted_size)) => {
            (wanted_family.is_empty() || wanted_family == family) && size.starts_with(wanted_size)
        }
        None => family.starts_with(wanted),
    }
}

/// Whole values only, so that `prod` never takes in `production-test`. A final `*` makes it a prefix.
fn tag_value_matches(text: &str, wanted: &str) -> bool {
    text.eq_ignore_ascii_case(wanted)
        || wanted.strip_suffix('*').is_some_and(|prefix| starts_with(text, prefix))
}

fn addresses(instance: &Instance) -> impl Iterator<Item = &str> {
    [&instance.private_ip, &instance.public_ip].into_iter().flatten().map(String::as_str)
}

fn mentions(resource: &Resource, text: &str) -> bool {
    let elsewhere = match resource {
        Resource::Instance(instance) => {
            [&*instance.key.id, &instance.instance_type, instance.state.name()]
                .into_iter()
                .chain(addresses(instance))
                .any(|field| field.starts_with(text))
                || (text.len() >= 4 && instance.key.id.contains(text))
        }
        Resource::Stack(stack) => contains(&stack.status, text),
        Resource::Environment(it) => [&it.state, &it.status, it.type_name()]
            .into_iter()
            .chain(it.compute.instance_types.iter().map(String::as_str))
            .any(|field| starts_with(field, text)),
    };
    elsewhere
        || contains(resource.label(), text)
        || resource.tags().values().any(|value| starts_with(value, text))
}

fn starts_with(text: &str, prefix: &str) -> bool {
    text.as_bytes().get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

fn contains(text: &str, lowercase: &str) -> bool {
    if text.is_ascii() {
        lowercase.is_empty()
            || text
                .as_bytes()
                .windows(lowercase.len())
                .any(|part| part.eq_ignore_ascii_case(lowercase.as_bytes()))
    } else {
        text.to_lowercase().contains(lowercase)
    }
}
