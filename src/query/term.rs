//! One word of a filter, and whether a row passes it.

use strum::{IntoEnumIterator, VariantNames};

use super::{
    Row,
    audit::Audit,
    comparison::Comparison,
    facts, wildcard_matches,
    words::{Word, folded},
};
use crate::kinds::{
    Resource,
    instance::{Instance, State, Targets},
};
use crate::model::{Known, Lookup};

pub(super) const FIELDS: &str =
    "state, type, tag, tagkey, name, id, zone, ip, region, account, target, imds, generation, drift, is";

/// What a stack's status or a compute environment's state can be, or be part of.
const OTHER_STATES: &str = "create_complete create_failed create_in_progress delete_complete delete_failed delete_in_progress \
    update_complete_cleanup_in_progress update_failed update_in_progress review_in_progress \
    update_rollback_complete_cleanup_in_progress update_rollback_failed update_rollback_in_progress \
    import_complete import_in_progress import_rollback_complete import_rollback_failed import_rollback_in_progress \
    enabled disabled invalid creating updating deleting deleted";

/// Whether a field of the resource matches a value, which is in lower case.
type FieldMatcher = fn(&Resource, &str) -> bool;

/// Where a test has a list, any one item may match.
pub(super) enum Test {
    Text(Vec<Word>),
    Field(FieldMatcher, Vec<String>),
    Tag {
        key: String,
        value: Option<String>,
    },
    /// Keys in their exact case.
    TagKey(Vec<String>),
    Is(Audit),
    /// The start of a target group's name, or `*` for any.
    TargetGroup(Vec<String>),
    Compare(Comparison),
    Imds(Vec<String>),
    /// Numbers, `current` or `previous`.
    Generation(Vec<String>),
}

pub(super) struct Term {
    /// As it was typed.
    pub word: String,
    pub test: Test,
    pub negated: bool,
}

impl Term {
    pub fn parse(typed: &str) -> Result<Self, String> {
        let word = typed.replace('"', "");
        let (negated, word) = word.strip_prefix('!').map_or((false, word.as_str()), |rest| (true, rest));
        // `Env!=prod` is `!tag:Env=prod`.
        let is_not_equal = word.split_once('=').is_some_and(|(key, _)| key.ends_with('!'));
        let test = Test::parse(&word.replacen("!=", "=", is_not_equal.into()))?;
        Ok(Self { word: typed.to_owned(), test, negated: negated != is_not_equal })
    }

    /// Whether it depends on more than the listing.
    pub fn is_lazy(&self) -> bool {
        matches!(self.test, Test::Is(_) | Test::TargetGroup(_) | Test::Compare(_) | Test::Generation(_))
    }

    pub fn holds<'a>(&self, row: Row<'_>, lookup: &Lookup<'a>) -> Known<'a, bool> {
        let holds = match (&self.test, row.resource.instance()) {
            (Test::Is(audit), _) => audit.holds(row, lookup),
            (Test::Text(words), _) => {
                Known::Is(words.iter().any(|word| row.words.matches(word, word.mode.get())))
            }
            (Test::Field(matches, values), _) => {
                Known::Is(values.iter().any(|value| matches(row.resource, value)))
            }
            (Test::Tag { key, value }, _) => {
                let matches = |text| value.as_ref().is_none_or(|value| tag_value_matches(text, value));
                Known::Is(row.words.tag_values(key).any(matches))
            }
            (Test::TagKey(keys), _) => {
                Known::Is(keys.iter().any(|key| row.resource.tags().contains_key(key)))
            }
            (_, None) => Known::Is(false),
            (Test::TargetGroup(names), Some(instance)) => {
                let is_named =
                    |group: &str| names.iter().any(|name| starts_with(group, name.trim_end_matches('*')));
                let is_in =
                    |all: &Targets| all.of(instance).iter().any(|it| is_named(it.registration.group_name()));
                lookup.targets_near(instance).map(is_in)
            }
            (Test::Imds(values), Some(instance)) => {
                facts::imds(instance).map(|it| values.iter().any(|value| value == it))
            }
            (Test::Generation(values), Some(instance)) => {
                let each: Known<'_, Vec<_>> =
                    values.iter().map(|it| is_of_generation(instance, it, lookup)).collect();
                each.map(|each| each.contains(&true))
            }
            // An instance with no such number passes neither way, or `!cpu>5` would call it quiet.
            (Test::Compare(comparison), Some(instance)) => {
                return comparison.holds(instance, lookup).map(|holds| holds == Some(!self.negated));
            }
        };
        holds.map(|holds| holds != self.negated)
    }
}

impl Test {
    /// An incomplete term, such as `state:`, is an error too.
    fn parse(word: &str) -> Result<Self, String> {
        if let Some(comparison) = Comparison::parse(word) {
            return comparison.map(Self::Compare);
        }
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
        let is_one_of = |known: &[&str]| lowercase.replace('_', "-").split(',').all(|it| known.contains(&it));
        let is_generation = |part: &str| matches!(part, "current" | "previous") || part.parse::<u8>().is_ok();
        let test = match field.to_ascii_lowercase().as_str() {
            "state" | "status" if value.is_empty() || !lowercase.split(',').all(is_state) => {
                let names = Vec::from_iter(State::names()).join(", ");
                return Err(format!("state: takes {names}, or part of a status"));
            }
            "tag" if value.is_empty() => return Err("tag: takes KEY, KEY=VALUE or KEY=PREFIX*".to_owned()),
            "type" | "zone" | "name" | "id" | "ip" | "region" | "account" | "target" | "tagkey"
                if value.is_empty() =>
            {
                return Err(format!("{field}: needs a value"));
            }
            "imds" if is_one_of(&["v1", "v2", "off"]) => Self::Imds(values),
            "imds" => return Err("imds: takes v1 (IMDSv1 is allowed), v2 (only IMDSv2 is) or off".to_owned()),
            "drift" if is_one_of(&["drifted", "in-sync", "not-checked", "unknown"]) => {
                Self::Field(has_drift, values)
            }
            "drift" => return Err("drift: takes drifted, in-sync, not-checked or unknown".to_owned()),
            "generation" if lowercase.split(',').all(is_generation) => Self::Generation(values),
            "generation" => return Err("generation: takes a number, current or previous".to_owned()),
            "state" | "status" => Self::Field(has_state, values),
            "region" => Self::Field(|it, wanted| it.key().scope.region.starts_with(wanted), values),
            "account" => Self::Field(|it, wanted| it.key().scope.account.starts_with(wanted), values),
            "target" => Self::TargetGroup(values),
            "type" => Self::Field(has_type, values),
            "zone" => Self::Field(is_in_zone, values),
            "name" => Self::Field(has_name, vec![lowercase]),
            "id" => Self::Field(|it, wanted| contains(&it.key().id, wanted), vec![lowercase]),
            "ip" => Self::Field(has_address, vec![lowercase]),
            "tagkey" => Self::TagKey(value.split(',').chain([value]).map(str::to_owned).collect()),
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

/// Any part of the name, or all of it if there is a `*`.
fn has_name(resource: &Resource, wanted: &str) -> bool {
    let fits = |name: &str| wanted.contains('*') && wildcard_matches(wanted, &name.to_lowercase());
    resource.name().is_some_and(|name| contains(name, wanted) || fits(name))
}

fn has_drift(resource: &Resource, wanted: &str) -> bool {
    let status = resource.stack().map(|it| it.drift.as_deref().unwrap_or("unknown"));
    status.is_some_and(|status| status.eq_ignore_ascii_case(&wanted.replace('-', "_")))
}

fn is_of_generation<'a>(instance: &Instance, wanted: &str, lookup: &Lookup<'a>) -> Known<'a, bool> {
    if let Ok(number) = wanted.parse() {
        return Known::Is(facts::generation(instance) == Some(number));
    }
    let spec = lookup.within(&instance.key.scope, || lookup.instance_type(&instance.instance_type));
    let is_current = spec.and_then(|spec| facts::shown(spec.and_then(|it| it.current_generation)));
    is_current.map(|is_current| is_current == (wanted == "current"))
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
    let is_whole = wanted.parse::<std::net::Ipv4Addr>().is_ok();
    let start = wanted.strip_suffix('*').unwrap_or(wanted);
    addresses.flatten().any(|address| if is_whole { address == wanted } else { address.starts_with(start) })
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
pub(super) fn tag_value_matches(text: &str, wanted: &str) -> bool {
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
