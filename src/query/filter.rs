//! The console's filter language: words that must all hold, each fuzzy text or a `field:value` term.

use std::cell::Cell;

use super::words::{Word, Words, folded};
use crate::kinds::{
    Resource,
    instance::{Checks, Instance, State},
};
use crate::model::{Known, Lookup, Protection};

/// A resource, with what the operator has done to its row.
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
enum Audit {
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
            _ if key.kind.row().protections.is_empty() => Verdict::No,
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

const FIELDS: &str = "state, type, tag, name, id, zone, ip, region, account, is";

/// What a stack's status or a compute environment's state can be, or be part of.
const OTHER_STATES: &str = "create_complete create_failed create_in_progress delete_complete delete_failed delete_in_progress \
    update_complete_cleanup_in_progress update_failed update_in_progress review_in_progress \
    update_rollback_complete_cleanup_in_progress update_rollback_failed update_rollback_in_progress \
    import_complete import_in_progress import_rollback_complete import_rollback_failed import_rollback_in_progress \
    enabled disabled invalid creating updating deleting deleted";

/// How freely a word is matched. It is only as free as it must be to find something, so that
/// `db` does not bring `sandbox` into a bulk edit.
#[derive(Clone, Copy)]
enum Looseness {
    WordStart,
    Anywhere,
    Fuzzy,
}

struct Text {
    word: Word,
    looseness: Cell<Looseness>,
}

enum Test {
    /// Any one of these.
    Text(Vec<Text>),
    State(Vec<String>),
    Type(Vec<String>),
    Zone(Vec<String>),
    Region(Vec<String>),
    Account(Vec<String>),
    Name(String),
    Id(String),
    Ip(String),
    Tag {
        key: String,
        value: Option<String>,
    },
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
    error_text: Option<String>,
}

impl Filter {
    /// Never fails, since it runs on half-typed text. Double quotes keep spaces inside a word.
    pub fn parse(text: &str) -> Self {
        let mut filter = Self::default();
        for word in Self::words(text).map(|word| word.replace('"', "")) {
            let (negated, word) = word.strip_prefix('!').map_or((false, word.as_str()), |rest| (true, rest));
            // `Env!=prod` is `!tag:Env=prod`.
            let turned = word.split_once('=').is_some_and(|(key, _)| key.ends_with('!'));
            match Test::parse(&word.replacen("!=", "=", turned.into())) {
                Ok(test) => filter.terms.push(Term { test, negated: negated != turned }),
                Err(error_text) => filter.error_text = Some(error_text),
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

    pub fn error_text(&self) -> Option<&str> {
        self.error_text.as_deref()
    }

    /// Whether some word is fuzzy text, so that [`Self::closeness`] tells rows apart.
    pub fn has_text(&self) -> bool {
        self.texts().next().is_some()
    }

    fn texts(&self) -> impl Iterator<Item = &Text> {
        self.terms.iter().filter(|term| !term.negated).flat_map(|term| match &term.test {
            Test::Text(texts) => texts.as_slice(),
            _ => &[],
        })
    }

    /// Decides how freely each word is matched among these rows.
    pub fn fit_to<'a>(&self, rows: impl Iterator<Item = &'a Words> + Clone) {
        for text in self.texts() {
            text.looseness.set(if rows.clone().any(|words| words.begin_with(&text.word)) {
                Looseness::WordStart
            } else if rows.clone().any(|words| words.contain(&text.word)) {
                Looseness::Anywhere
            } else {
                Looseness::Fuzzy
            });
        }
    }

    /// Lower is closer: a row named exactly what was typed must come before any that resembles it.
    pub fn closeness(&self, words: &Words) -> u8 {
        let rank = |text: &str| match words.label() {
            name if name == text || words.id() == text => 0,
            name if name.starts_with(text) => 1,
            name if name.contains(text) => 2,
            _ => 3,
        };
        self.texts().map(|text| rank(text.word.text())).fold(0, u8::saturating_add)
    }

    pub fn judge(&self, row: Row<'_>, lookup: &Lookup<'_>) -> Verdict {
        // A mistyped term must not widen the selection that a bulk edit is about to use.
        if self.error_text.is_some() {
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
            Test::Text(texts) => texts.iter().any(|text| match text.looseness.get() {
                Looseness::WordStart => row.words.begin_with(&text.word),
                Looseness::Anywhere => row.words.contain(&text.word),
                Looseness::Fuzzy => row.words.resemble(&text.word),
            }),
            Test::State(wanted) => {
                // A stack's status has several words.
                let fits = if resource.stack().is_some() { contains } else { starts_with };
                wanted.iter().any(|wanted| resource.states().into_iter().any(|state| fits(state, wanted)))
            }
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
            Test::Region(wanted) => {
                wanted.iter().any(|wanted| resource.key().scope.region.starts_with(wanted))
            }
            Test::Account(wanted) => {
                wanted.iter().any(|wanted| resource.key().scope.account.starts_with(wanted))
            }
            Test::Name(wanted) => resource.name().is_some_and(|name| contains(name, wanted)),
            Test::Id(wanted) => contains(&resource.key().id, wanted),
            Test::Ip(wanted) => {
                instance.is_some_and(|it| addresses(it).any(|address| address.starts_with(wanted)))
            }
            Test::Tag { key, value } => row
                .words
                .tag_values(key)
                .any(|text| value.as_ref().is_none_or(|value| tag_value_matches(text, value))),
        };
        holds.into()
    }
}

impl Test {
    /// A word that says nothing yet, such as `state:`, is not understood either.
    fn parse(word: &str) -> Result<Self, String> {
        let named = word.split_once(':').filter(|(field, _)| field.chars().all(|c| c.is_ascii_alphabetic()));
        let Some((field, value)) = named.or_else(|| word.contains('=').then_some(("tag", word))) else {
            let text =
                |part: &str| Text { word: Word::new(part), looseness: Cell::new(Looseness::WordStart) };
            let texts: Vec<_> = word.split('|').filter(|part| !part.is_empty()).map(text).collect();
            return if texts.is_empty() {
                Err("a word must follow, as in !web or !tag:Owner".to_owned())
            } else {
                Ok(Self::Text(texts))
            };
        };
        let lowercase = value.to_lowercase();
        let alternatives =
            || lowercase.split(',').filter(|part| !part.is_empty()).map(str::to_owned).collect();
        let is_state =
            |part: &str| State::names().any(|name| name.starts_with(part)) || OTHER_STATES.contains(part);
        let test = match field.to_ascii_lowercase().as_str() {
            "state" | "status" if value.is_empty() || !lowercase.split(',').all(is_state) => {
                return Err(format!(
                    "state: takes {}, or part of a status",
                    Vec::from_iter(State::names()).join(", ")
                ));
            }
            "tag" if value.is_empty() => return Err("tag: takes KEY, KEY=VALUE or KEY=PREFIX*".to_owned()),
            "type" | "zone" | "name" | "id" | "ip" | "region" | "account" if value.is_empty() => {
                return Err(format!("{field}: needs a value"));
            }
            "state" | "status" => Self::State(alternatives()),
            "region" => Self::Region(alternatives()),
            "account" => Self::Account(alternatives()),
            "type" => Self::Type(alternatives()),
            "zone" => Self::Zone(alternatives()),
            "name" => Self::Name(lowercase),
            "id" => Self::Id(lowercase),
            "ip" => Self::Ip(lowercase),
            "tag" => {
                let (key, value) =
                    value.split_once('=').map_or((value, None), |(key, value)| (key, Some(folded(value))));
                Self::Tag { key: folded(key), value }
            }
            "is" if State::named(&lowercase) != State::Unknown => Self::State(vec![lowercase]),
            "is" => match Audit::NAMES
                .iter()
                .find(|(name, _)| !value.is_empty() && name.starts_with(&lowercase))
            {
                Some((_, audit)) => Self::Is(*audit),
                None => return Err(format!("is: takes {}", Audit::NAMES.map(|(name, _)| name).join(", "))),
            },
            _ => return Err(format!("no field {field}: try {FIELDS}")),
        };
        Ok(test)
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

/// Whole values only, so that `prod` never takes in `production-test`. A final `*` makes it a prefix,
/// and commas part alternatives.
fn tag_value_matches(text: &str, wanted: &str) -> bool {
    let matches = |wanted: &str| {
        text.eq_ignore_ascii_case(wanted)
            || wanted.strip_suffix('*').is_some_and(|prefix| starts_with(text, prefix))
    };
    matches(wanted) || wanted.split(',').any(|part| !part.is_empty() && matches(part))
}

fn addresses(instance: &Instance) -> impl Iterator<Item = &str> {
    [&instance.private_ip, &instance.public_ip].into_iter().flatten().map(String::as_str)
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
