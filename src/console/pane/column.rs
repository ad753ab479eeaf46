//! The columns that a list of resources can have, and what each shows for a resource.

use std::{
    fmt,
    hash::{Hash, Hasher},
};

use strum::IntoEnumIterator;

use super::{Scene, advice, order::SortKey, view};
use crate::kinds::{
    Kind, Resource,
    instance::{Checks, HOURS_PER_MONTH, Instance, State},
};
use crate::model::{Error, ErrorCode, Lookup, Protection, Read};
use crate::render::{Line, Tone, diff::shift, words};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Column {
    #[default]
    Name,
    Account,
    Region,
    Id,
    State,
    Type,
    Zone,
    Protected(Protection),
    Checks,
    Monthly,
    PrivateIp,
    PublicIp,
    Age,
    Platform,
    Architecture,
    Vpc,
    Subnet,
    Image,
    Status,
    Updated,
    Drift,
    Description,
    Own(OwnColumn),
    Tag(String),
}

/// A column that is declared whole in the file of its kind.
#[derive(Clone, Copy, Debug)]
pub struct OwnColumn {
    pub name: &'static str,
    pub cell: fn(&Resource, Scene<'_>) -> Option<Line>,
    pub sort_key: for<'a> fn(&'a Resource, &Lookup<'a>) -> Option<SortKey<'a>>,
    /// It needs a read beyond the listing.
    pub is_lazy: bool,
    /// For a column whose cells come after its width has been set.
    pub usual_width: usize,
    /// A narrow window may cut it short.
    pub shrinks: bool,
}

impl PartialEq for OwnColumn {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for OwnColumn {}

impl Hash for OwnColumn {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// Every kind has these, and shows them when there are several.
const SCOPE_COLUMNS: &[(Column, &str, Option<usize>)] =
    &[(Column::Account, "account", None), (Column::Region, "region", None)];

impl Column {
    /// Common tags rank after the essential columns, and before the rest.
    pub const TAG_RANK: usize = 10;

    pub fn all(kind: Kind) -> impl Iterator<Item = Self> {
        view(kind).columns.iter().chain(SCOPE_COLUMNS).map(|(column, ..)| column.clone())
    }

    pub fn built_in(kind: Kind) -> Vec<(Self, usize)> {
        view(kind).columns.iter().filter_map(|(column, _, rank)| Some((column.clone(), (*rank)?))).collect()
    }

    pub fn parse(kind: Kind, name: &str) -> Result<Self, Error> {
        if let Some(key) = name.strip_prefix("tag:").filter(|key| !key.is_empty()) {
            return Ok(Self::Tag(key.to_owned()));
        }
        Self::all(kind).find(|column| column.to_string().eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
            let names: Vec<_> = Self::all(kind).map(|column| column.to_string()).collect();
            Error::bad_input(ErrorCode::Config, format!("cannot use {}_columns in the config", kind.word()))
                .cause(format!("there is no column \"{name}\""))
                .hint(format!("choose from {}, or tag:KEY", names.join(", ")))
        })
    }

    pub fn title(&self) -> String {
        match self {
            Self::Tag(key) => key.clone(),
            Self::Monthly => "$/MONTH".to_owned(),
            Self::Architecture => "ARCH".to_owned(),
            _ => self.to_string().replace('-', " ").to_uppercase(),
        }
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self, Self::Monthly | Self::Age)
            || [advice::CPU, advice::MEMORY, advice::CHANGE].contains(self)
    }

    /// Whether it needs a read beyond the listing.
    pub fn is_lazy(&self) -> bool {
        matches!(
            self,
            Self::Protected(_) | Self::Checks | Self::Monthly | Self::Own(OwnColumn { is_lazy: true, .. })
        )
    }

    /// The value from the listing, if the column is plain text.
    pub fn text<'a>(&self, resource: &'a Resource) -> Option<&'a str> {
        let (instance, stack) = (resource.instance(), resource.stack());
        let state = |index: usize| Some(resource.states()[index]).filter(|it| !it.is_empty());
        match self {
            Self::Name => resource.name(),
            Self::Account => Some(&resource.key().scope.account),
            Self::Region => Some(&resource.key().scope.region),
            Self::Id => Some(&resource.key().id),
            Self::Tag(key) => resource.tags().get(key).map(String::as_str),
            Self::State => state(0),
            Self::Type => resource.type_name(),
            Self::Zone => Some(short_zone(instance?.zone.as_deref()?, &resource.key().scope.region)),
            Self::PrivateIp => instance?.private_ip.as_deref(),
            Self::PublicIp => instance?.public_ip.as_deref(),
            Self::Platform => instance?.platform_details.as_deref(),
            Self::Architecture => instance?.architecture.as_deref(),
            Self::Vpc => instance?.vpc_id.as_deref(),
            Self::Subnet => instance?.subnet_id.as_deref(),
            Self::Image => instance?.image_id.as_deref(),
            Self::Status => state(1),
            Self::Drift => stack?.drift.as_deref(),
            Self::Description => stack?.description.as_deref(),
            Self::Protected(_) | Self::Checks | Self::Monthly | Self::Age | Self::Updated | Self::Own(_) => {
                None
            }
        }
    }

    pub fn sort_key<'a>(&self, resource: &'a Resource, lookup: &Lookup<'a>) -> SortKey<'a> {
        let number = |number: Option<i64>| number.map_or(SortKey::Missing, SortKey::Number);
        let key = resource.key();
        match self {
            Self::Protected(which) => number(lookup.protection(key, *which).value().map(i64::from)),
            Self::Checks => number(lookup.health(key).value().map(|it| match it.checks {
                Checks::Failing => 0,
                _ if !it.events.is_empty() => 1,
                Checks::Initializing => 2,
                Checks::Passing => 3,
                Checks::Absent => 4,
            })),
            Self::Monthly => {
                let running = resource.instance().filter(|it| it.state == State::Running);
                let monthly = running.and_then(|it| price(it, &it.instance_type, lookup));
                number(monthly.map(|sum| (sum * 100.0) as i64))
            }
            Self::Own(own) => (own.sort_key)(resource, lookup).unwrap_or(SortKey::Missing),
            Self::Age | Self::Updated => number(time(resource).map(|at| -at.as_second())),
            _ => self.text(resource).map_or(SortKey::Missing, SortKey::Text),
        }
    }
}

/// Its name in the config.
impl fmt::Display for Column {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Tag(key) = self {
            return write!(out, "tag:{key}");
        }
        let mut columns = Kind::iter().flat_map(|kind| view(kind).columns).chain(SCOPE_COLUMNS);
        out.write_str(columns.find(|(column, ..)| column == self).map_or("", |(_, name, _)| name))
    }
}

/// What the age of an instance, or the last update of a stack, counts from.
fn time(resource: &Resource) -> Option<jiff::Timestamp> {
    let launched = resource.instance().and_then(|it| it.created.or(it.launch_time));
    launched.or_else(|| resource.stack().and_then(|it| it.updated.or(it.created)))
}

/// `1a` of `eu-west-1a`: the header already names the region.
fn short_zone<'a>(zone: &'a str, region: &str) -> &'a str {
    zone.strip_prefix(region.trim_end_matches(|letter: char| letter.is_ascii_digit())).unwrap_or(zone)
}

pub(super) fn price(instance: &Instance, name: &str, lookup: &Lookup<'_>) -> Option<f64> {
    // The list price says nothing about what a Spot instance costs.
    let key = (!instance.is_spot()).then_some(&instance.key)?;
    let prices = lookup.within(&key.scope, || lookup.prices(&instance.platform())).value()?;
    prices.get(name).map(|hourly| hourly * HOURS_PER_MONTH)
}

pub(super) fn cell(column: &Column, resource: &Resource, scene: Scene<'_>) -> Line {
    let text = column.text(resource);
    let cell = (view(resource.key().kind).cell)(column, resource, scene).or_else(|| match column {
        Column::Own(own) => (own.cell)(resource, scene),
        Column::Protected(which) => Some(protection(resource, *which, scene)),
        Column::Account => {
            let profile = &scene.identity_of(&resource.key().scope).profile;
            text.map(|id| Line::of(Tone::Plain, id).dim(format!(" {profile}")))
        }
        Column::Name | Column::Tag(_) => {
            let edit = scene.draft.get(resource.key()).filter(|edit| !edit.tags.is_empty())?;
            let key = if let Column::Tag(key) = column { key } else { "Name" };
            staged(text, edit.tags.applied_to(resource.tags()).remove(key).as_deref().or(text.map(|_| "–")))
        }
        Column::Age | Column::Updated => time(resource).map(|at| {
            let ago = words::ago(at, scene.now);
            let is_age = *column == Column::Age;
            Line::of(Tone::Dim, if is_age { ago.replace("just now", "new").replace(" ago", "") } else { ago })
        }),
        Column::Id | Column::Vpc | Column::Subnet | Column::Image | Column::Description => {
            text.map(|text| Line::of(Tone::Dim, text))
        }
        _ => None,
    });
    cell.unwrap_or_else(|| text.map_or(Line::of(Tone::Dim, "–"), |text| Line::of(Tone::Plain, text)))
}

/// `before → after`, unless they are the same.
pub(super) fn staged(before: Option<&str>, after: Option<&str>) -> Option<Line> {
    after.filter(|after| Some(*after) != before).map(|after| shift(before.unwrap_or("–"), after))
}

pub(super) fn protection(resource: &Resource, which: Protection, scene: Scene<'_>) -> Line {
    if resource.is_gone() {
        return Line::of(Tone::Dim, "–");
    }
    let now = scene.lookup.protection(resource.key(), which).value();
    let old = scene.cache.old_flags.recalled.get(&Read::Protection(resource.key().clone(), which));
    match scene.draft.get(resource.key()).and_then(|edit| edit.protection.get(&which).copied()) {
        Some(after) if Some(after) != now => shift(words::flag(now), words::flag(Some(after))),
        _ if let Some(old) = old.filter(|_| now.is_none()) => {
            let age = words::duration(scene.now.duration_since(old.read_at).try_into().unwrap_or_default());
            Line::of(Tone::Dim, words::flag(Some(old.on))).aside(age.split(' ').next().unwrap_or_default())
        }
        _ => {
            Line::of(now.map_or(Tone::Dim, |on| if on { Tone::Good } else { Tone::Plain }), words::flag(now))
        }
    }
}
