//! Refuses a `--where` that would not mean what it seems to. The console shows the rows as a filter is typed,
//! but a script sees nothing, and a negated mistake matches everything.

use strum::{IntoEnumIterator, VariantNames};

use super::{
    Filter, Words,
    audit::Audit,
    comparison::Measure,
    term::{FIELDS, Term, Test, tag_value_matches},
};
use crate::kinds::{Kind, Resource, instance::State};

/// The first mistake, as a sentence. `kinds` are those of the resources that it will be tried on.
pub(super) fn find(text: &str, kinds: &[Kind]) -> Option<String> {
    let filter = Filter::parse(text);
    if text.trim().is_empty() {
        return Some("it is empty; if it comes from a shell variable, check that the variable is set".into());
    }
    if text.matches('"').count() % 2 == 1 {
        return Some("a double quote is not closed".into());
    }
    let of_term = |term: &Term| {
        let unfit = kinds.iter().find(|kind| !applies_to(term, **kind));
        let mistake = mistake(term).or_else(|| Some(other_kind(term, *unfit?)));
        Some(format!("{}: {}", term.word, mistake?))
    };
    filter.error_text().map(str::to_owned).or_else(|| filter.terms().find_map(of_term))
}

fn other_kind(term: &Term, tried: Kind) -> String {
    let fit = Kind::iter().find(|kind| applies_to(term, *kind));
    let flag = fit.map(|it| format!("; for that, use --kind {}", it.list_name()));
    format!("it says nothing about {}s{}", tried.noun(), flag.unwrap_or_default())
}

/// A key can have a colon in it, so only the resources can show that `tag:Env:prod` stands for `tag:Env=prod`.
pub(super) fn colon_for_equals(filter: &Filter, resources: &[&Resource]) -> Option<String> {
    filter.terms().filter(|term| !term.word.contains('"')).find_map(|term| {
        let Test::Tag { key, value: None } = &term.test else { return None };
        let any = |holds: &dyn Fn(Words) -> bool| resources.iter().any(|it| holds(Words::of(it)));
        let (start, value) =
            key.match_indices(':').map(|(at, _)| (&key[..at], &key[at + 1..])).find(|(start, value)| {
                any(&|words| words.tag_values(start).any(|it| tag_value_matches(it, value)))
            })?;
        let is_a_key = any(&|words| words.tag_values(key).next().is_some());
        (!is_a_key)
            .then(|| format!("{}: nothing has that key; for the value, write {start}={value}", term.word))
    })
}

/// The field as it was typed, and its value.
fn parts(term: &Term) -> (String, String) {
    let word = term.word.replace('"', "").to_lowercase();
    let (field, value) = word.trim_start_matches('!').split_once(':').unwrap_or_default();
    (field.to_owned(), value.to_owned())
}

fn mistake(term: &Term) -> Option<String> {
    // Whatever is in quotes is no slip of the hand.
    let bare = term.word.split('"').step_by(2).collect::<Vec<_>>().join("_").to_lowercase();
    let bare = bare.strip_prefix('!').unwrap_or(&bare);
    let quoted: String = term.word.split('"').skip(1).step_by(2).collect();
    let (field, value) = parts(term);
    let is_text = matches!(term.test, Test::Text(_));
    let is_field = |key: &str| FIELDS.split(", ").chain(["status"]).any(|it| it == key && it != "name");
    let key = bare.split('=').next().unwrap_or_default().trim_end_matches('!');
    Some(match &term.test {
        Test::Is(Audit::Marked | Audit::Staged) => "only the console has marks and staged changes".into(),
        Test::Is(audit) if audit.as_ref() != value => format!("write it in full, as is:{}", audit.as_ref()),
        Test::Compare(_) => return None,
        Test::Tag { .. } if quoted.contains([',', '*']) => {
            "a comma or * in a tag's value is never plain text; use --tag for that value".into()
        }
        Test::Text(_) if quoted.contains('|') => {
            "a | in a word is never plain text; write name:\"a|b\"".into()
        }
        _ if bare.contains(['\'', '‘', '’', '“', '”', ';']) => {
            "only straight double quotes quote, and only commas separate values".into()
        }
        _ if !is_text && bare.contains('?') => "? is not a wildcard".into(),
        _ if field == "ip" && value.contains('/') => {
            "it takes the start of an address, as in ip:10.0.".into()
        }
        _ if field == "zone" && value.ends_with(|it: char| it.is_ascii_digit()) => {
            "it takes the end of a zone's name, as in zone:1a; for a region, write region:".into()
        }
        _ if field == "account" && value.contains(|it: char| !it.is_ascii_digit() && it != ',') => {
            "it takes the start of an account's id, not a profile's name".into()
        }
        _ if bare == "or" => "it needs a term on each side".into(),
        _ if matches!(bare, "and" | "not" | "&&" | "||") => {
            "a space means and, ! means not, and or is a word".into()
        }
        _ if bare.starts_with('!') => "it has more than one !".into(),
        _ if bare.contains(['(', ')']) => "there are no brackets: a b or c means a, and either b or c".into(),
        _ if key.contains(['<', '>']) || Measure::VARIANTS.contains(&key) => {
            format!("a comparison has no spaces, as in cpu<5, and takes {}", Measure::VARIANTS.join(", "))
        }
        Test::Tag { .. } if is_field(key) => {
            format!("write {key}:VALUE or !{key}:VALUE; for a tag, tag:{key}=VALUE")
        }
        _ if bare.contains("==") => "write one =".into(),
        _ if bare.starts_with('=') || bare.ends_with(['=', ',', '|']) || bare.contains(":=") => {
            "a key or value is missing; for an empty value, write KEY=\"\"".into()
        }
        _ if is_text && bare.contains(['*', '?']) => format!("a word has no wildcards; write name:{bare}"),
        Test::Field(..) if field == "ip" && bare.find('*') == Some(bare.len() - 1) => return None,
        Test::TagKey(_) if bare.contains(['*', '=']) => "it takes whole keys; for a value, write tag:".into(),
        Test::Field(..) if field != "name" && bare.contains('*') => "it matches a prefix with no *".into(),
        Test::Tag { .. }
            if key.contains('*') || bare.replace("*,", ",").trim_end_matches('*').contains('*') =>
        {
            "a * can only end a tag's value".into()
        }
        _ if !is_text && bare.contains('|') => "put or between two terms".into(),
        _ if bare.contains(',') && (is_text || ["name", "id", "ip"].contains(&field.as_str())) => {
            "it takes one value; put or between two terms".into()
        }
        _ => return None,
    })
}

fn applies_to(term: &Term, kind: Kind) -> bool {
    let (field, value) = parts(term);
    match (&term.test, field.as_str()) {
        (Test::Text(_) | Test::Tag { .. } | Test::TagKey(_), _)
        | (_, "name" | "id" | "region" | "account") => true,
        (Test::Is(audit), _) => audit.applies_to(kind),
        (_, "state" | "status" | "is") => value.split(',').all(|part| match kind {
            Kind::Instance => State::names().any(|name| name.starts_with(part)),
            Kind::Stack | Kind::Environment => State::named(part) == State::Unknown,
        }),
        (_, "drift") => kind == Kind::Stack,
        (_, "type") => kind != Kind::Stack,
        _ => kind == Kind::Instance,
    }
}
