//! The console's filter language: words that must all hold, each fuzzy text or a `field:value` term.

use strum::{IntoEnumIterator, VariantNames};

use super::words::{MatchMode, Word, Words, folded};
use crate::kinds::{
    Resource,
    instance::{Checks, State, TargetState, Targets},
};
use crate::model::{Known, Lookup, Protection};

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
#[derive(Clone, Copy, strum::AsRefStr, strum::EnumIter, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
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
    Unhealthy,
    Oversized,
    Undersized,
    Idle,
    OldGeneration,
}

impl Audit {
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
            (Self::Unhealthy, Some(instance)) => {
                let is_unhealthy =
                    |all: &Targets| all.of(instance).iter().any(|it| it.state == TargetState::Unhealthy);
                lookup.targets_near(instance).map(is_unhealthy).into()
            }
            (Self::Oversized | Self::Undersized | Self::Idle | Self::OldGeneration, Some(instance)) => {
                match lookup.advice(instance) {
                    // Its metrics were never read.
                    Known::Is(None) => Verdict::Unknown,
                    known => {
                        known.map(|it| it.is_some_and(|it| it.verdict.to_string() == self.as_ref())).into()
                    }
                }
            }
            (Self::Public, Some(instance)) => instance.public_ip.is_some().into(),
            (Self::Spot, Some(instance)) => instance.is_spot().into(),
        }
    }
}

const FIELDS: &str = "state, type, tag, name, id, zone, ip, region, account, target, is";

/// What a stack's status or a compute environment's state can be, or be part of.
const OTHER_STATES: &str = "create_complete create_failed create_in_progress delete_complete delete_failed delete_in_progress \
    update_complete_cleanup_in_progress update_failed update_in_progress review_in_progress \
    update_rollback_complete_cleanup_in_progress update_rollback_failed update_rollback_in_progress \
    import_complete import_in_progress import_rollback_complete import_rollback_failed import_rollback_in_progress \
    enabled disabled invalid creating updating deleting deleted";

/// Whether a field of the resource matches a value, which is in lower case.
type FieldMatcher = fn(&Resource, &str) -> bool;

/// Where a test has a list, any one item may match.
enum Test {
    Text(Vec<Word>),
    Field(FieldMatcher, Vec<String>),
    Tag {
        key: String,
        value: Option<String>,
    },
    Is(Audit),
    /// The start of a target group's name, or `*` for any.
    TargetGroup(Vec<String>),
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
            let is_not_equal = word.split_once('=').is_some_and(|(key, _)| key.ends_with('!'));
            match Test::parse(&word.replacen("!=", "=", is_not_equal.into())) {
                Ok(test) => filter.terms.push(Term { test, negated: negated != is_not_equal }),
                Err(error_text) => filter.error_text = Some(error_text),
            }
        }
        // Terms that cost a call go last, so that only rows which pass the others are read.
        filter.terms.sort_by_key(|term| term.test.is_lazy());
        filter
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
        self.terms.iter().any(|term| term.test.is_lazy())
    }

    pub fn error_text(&self) -> Option<&str> {
        self.error_text.as_deref()
    }

    /// Whether some word is fuzzy text, so that [`Self::closeness`] tells rows apart.
    pub fn has_text(&self) -> bool {
        self.texts().next().is_some()
    }

    fn texts(&self) -> impl Iterator<Item = &Word> {
        self.terms.iter().filter(|term| !term.negated).flat_map(|term| match &term.test {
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
        for term in &self.terms {
            let verdict = match (term.test.holds(row, lookup), term.negated) {
                (Verdict::Yes, true) | (Verdict::No, false) => return Verdict::No,
                (Verdict::No, true) => Verdict::Yes,
                (verdict, _) => verdict,
            };
            overall = overall.min(verdict);
        }
        overall
    }
}

impl Test {
    fn is_lazy(&self) -> bool {
        matches!(self, Self::Is(_) | Self::TargetGroup(_))
    }

    fn holds(&self, row: Row<'_>, lookup: &Lookup<'_>) -> Verdict {
        match self {
            Self::Is(audit) => audit.holds(row, lookup),
            Self::TargetGroup(names) => {
                let Some(instance) = row.resource.instance() else { return Verdict::No };
                let is_named =
                    |group: &str| names.iter().any(|name| starts_with(group, name.trim_end_matches('*')));
                let is_in =
                    |all: &Targets| all.of(instance).iter().any(|it| is_named(it.registration.group_name()));
                lookup.targets_near(instance).map(is_in).into()
            }
            Self::Text(words) => words.iter().any(|word| row.words.matches(word, word.mode.get())).into(),
            Self::Field(matches, values) => values.iter().any(|value| matches(row.resource, value)).into(),
            Self::Tag { key, value } => {
                let matches = |text| value.as_ref().is_none_or(|value| tag_value_matches(text, value));
                row.words.tag_values(key).any(matches).into()
            }
        }
    }

    /// An incomplete term, such as `state:`, is an error too.
    fn parse(word: &str) -> Result<Self, String> {
        let named = word.split_once(':').filter(|(field, _)| field.chars().all(|c| c.is_ascii_alphabetic()));
        let Some((field, value)) = named.or_else(|| word.contains('=').then_some(("tag", word))) else {
            let words: Vec<_> = word.split('|').filter(|part| !part.is_empty()).map(Word::new).collect();
            if words.is_empty() {
                return Err("a word must follow, as in !web or !tag:Owner".to_owned());
            }
            return Ok(Self::Text(words));
        };
        let lowercase = value.to_lowercase();
        let values = lowercase.split(',').filter(|part| !part.is_empty()).map(str::to_owned).collect();
        let is_state =
            |part: &str| State::names().any(|name| name.starts_with(part)) || OTHER_STATES.contains(part);
        let test = match field.to_ascii_lowercase().as_str() {
            "state" | "status" if value.is_empty() || !lowercase.split(',').all(is_state) => {
                let names = Vec::from_iter(State::names()).join(", ");
                return Err(format!("state: takes {names}, or part of a status"));
            }
            "tag" if value.is_empty() => return Err("tag: takes KEY, KEY=VALUE or KEY=PREFIX*".to_owned()),
            "type" | "zone" | "name" | "id" | "ip" | "region" | "account" | "target" if value.is_empty() => {
                return Err(format!("{field}: needs a value"));
            }
            "state" | "status" => Self::Field(has_state, values),
            "region" => Self::Field(|it, wanted| it.key().scope.region.starts_with(wanted), values),
            "account" => Self::Field(|it, wanted| it.key().scope.account.starts_with(wanted), values),
            "target" => Self::TargetGroup(values),
            "type" => Self::Field(has_type, values),
            "zone" => Self::Field(is_in_zone, values),
            "name" => {
                Self::Field(|it, wanted| it.name().is_some_and(|it| contains(it, wanted)), vec![lowercase])
            }
            "id" => Self::Field(|it, wanted| contains(&it.key().id, wanted), vec![lowercase]),
            "ip" => Self::Field(has_address, vec![lowercase]),
            "tag" => match value.split_once('=') {
                Some((key, value)) => Self::Tag { key: folded(key), value: Some(folded(value)) },
                None => Self::Tag { key: folded(value), value: None },
            },
            "is" if State::named(&lowercase) != State::Unknown => Self::Field(has_state, vec![lowercase]),
            "is" => match Audit::iter().find(|it| !value.is_empty() && it.as_ref().starts_with(&lowercase)) {
                Some(audit) => Self::Is(audit),
                None => return Err(format!("is: takes {}", Audit::VARIANTS.join(", "))),
            },
            _ => return Err(format!("no field {field}: try {FIELDS}")),
        };
        Ok(test)
    }
}

fn has_state(resource: &Resource, wanted: &str) -> bool {
    // A stack's status has several words.
    let matches = if resource.stack().is_some() { contains } else { starts_with };
    resource.states().into_iter().any(|state| matches(state, wanted))
}

fn has_type(resource: &Resource, wanted: &str) -> bool {
    let Some(it) = resource.environment() else {
        return resource.instance().is_some_and(|it| is_of_type(&it.instance_type, wanted));
    };
    contains(it.type_name(), wanted) || it.compute.instance_types.iter().any(|name| is_of_type(name, wanted))
}

fn is_in_zone(resource: &Resource, wanted: &str) -> bool {
    resource.instance().and_then(|it| it.zone.as_deref()).is_some_and(|zone| zone.ends_with(wanted))
}

fn has_address(resource: &Resource, wanted: &str) -> bool {
    let addresses = resource.instance().into_iter().flat_map(|it| [&it.private_ip, &it.public_ip]);
    addresses.flatten().any(|address| address.starts_with(wanted))
}

/// `t3` matches `t3a` too, `t3.` does not, and `.large` is that size of any family.
fn is_of_type(name: &str, wanted: &str) -> bool {
    let (family, size) = name.split_once('.').unwrap_or((name, ""));
    match wanted.split_once('.') {
        Some((wanted_family, wanted_size)) => {
            (wanted_family.is_empty() || wanted_family == family) && size.starts_with(wanted_size)
        }
        None => family.starts_with(wanted),
    }
}

/// Whole values only, so that `prod` never matches `production-test`. A final `*` makes it a prefix,
/// and commas separate alternatives.
fn tag_value_matches(text: &str, wanted: &str) -> bool {
    let matches = |wanted: &str| {
        text.eq_ignore_ascii_case(wanted)
            || wanted.strip_suffix('*').is_some_and(|prefix| starts_with(text, prefix))
    };
    matches(wanted) || wanted.split(',').any(|part| !part.is_empty() && matches(part))
}

fn starts_with(text: &str, prefix: &str) -> bool {
    text.as_bytes().get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

fn contains(text: &str, lowercase: &str) -> bool {
    if !text.is_ascii() {
        return text.to_lowercase().contains(lowercase);
    }
    let wanted = lowercase.as_bytes();
    wanted.is_empty() || text.as_bytes().windows(wanted.len()).any(|part| part.eq_ignore_ascii_case(wanted))
}
