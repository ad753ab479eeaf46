//! The columns of `list` and of an export. They have the console's names, and hold plain values that a program can read.

mod batch;
mod csv;
mod instance;
mod stack;

pub use self::csv::csv;
use crate::kinds::{Kind, Resource};
use crate::model::{Error, ErrorCode, Known, Lookup, Protection, spelling::nearest};
use crate::render::words;

/// `None` is an empty cell.
pub type Cell<'a> = Known<'a, Option<String>>;

/// The last argument asks for a value as in JSON, where people would get a shorter one.
type Source = for<'a> fn(&Resource, &Lookup<'a>, bool) -> Option<Cell<'a>>;

const COMMON: &[(&str, Source)] = &[
    ("name", |it, _, _| text(it.name()?)),
    ("id", |it, _, _| text(&*it.key().id)),
    ("account", |it, _, _| text(&*it.key().scope.account)),
    ("region", |it, _, _| text(&*it.key().scope.region)),
];

fn text<'a>(value: impl ToString) -> Option<Cell<'a>> {
    Some(Known::Is(Some(value.to_string())))
}

fn protection<'a>(resource: &Resource, which: Protection, lookup: &Lookup<'a>) -> Option<Cell<'a>> {
    // `list` has a warning of its own for these, since JSON has them too.
    text(words::flag(lookup.protection(resource.key(), which).value()))
}

pub struct Column {
    pub heading: String,
    /// `None` for a tag.
    source: Option<Source>,
}

impl Column {
    pub fn tag(key: &str) -> Self {
        Self { heading: format!("tag:{key}"), source: None }
    }

    pub fn parse(kind: Kind, typed: &str) -> Result<Self, Error> {
        let typed = typed.trim();
        if let Some((_, key)) =
            typed.split_once(':').filter(|(it, key)| it.eq_ignore_ascii_case("tag") && !key.is_empty())
        {
            return Ok(Self::tag(key));
        }
        let own = match kind {
            Kind::Instance => instance::COLUMNS,
            Kind::Stack => stack::COLUMNS,
            Kind::Environment => batch::COLUMNS,
        };
        let heading = typed.to_lowercase().replace(['-', ' '], "_");
        let all = || COMMON.iter().chain(own);
        if let Some((_, source)) = all().find(|(name, _)| *name == heading) {
            return Ok(Self { heading, source: Some(*source) });
        }
        let names: Vec<_> = all().map(|(name, _)| *name).collect();
        let hint = match nearest(&heading, names.iter().copied()) {
            Some(name) => format!("did you mean {name}?"),
            None => format!("choose from {}, or tag:KEY", names.join(", ")),
        };
        let message = format!("{}s have no column \"{typed}\"", kind.noun());
        Err(Error::bad_input(ErrorCode::Arguments, message).hint(hint))
    }

    pub fn cell<'a>(&self, resource: &Resource, lookup: &Lookup<'a>, exact: bool) -> Cell<'a> {
        let cell = match self.source {
            Some(source) => source(resource, lookup, exact),
            None => self.heading.strip_prefix("tag:").and_then(|key| text(resource.tags().get(key)?)),
        };
        cell.unwrap_or(Known::Is(None))
    }
}

/// The names of the columns that show unless others are chosen.
pub fn usual(kind: Kind, exact: bool) -> &'static [&'static str] {
    match kind {
        Kind::Instance => &["name", "id", "state", "type", "zone", "private_ip", "public_ip"],
        Kind::Stack if exact => &["name", "status", "updated", "root", "id"],
        Kind::Stack => &["name", "status", "updated", "root"],
        Kind::Environment => &[
            "name",
            "state",
            "status",
            "type",
            "min",
            "desired",
            "max",
            "instance_types",
            "queues",
            "reason",
        ],
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::{Column, Kind};

    #[test]
    fn list_has_every_column_of_the_console() {
        for kind in Kind::iter() {
            for column in crate::console::Column::all(kind) {
                assert_eq!(Column::parse(kind, &column.to_string()).err(), None);
            }
        }
    }
}
