//! The columns that a list of resources can have.

use std::fmt;

use strum::IntoEnumIterator;

use super::order::{Natural, SortKey};
use crate::kinds::{
    Kind, Resource,
    instance::{Checks, HOURS_PER_MONTH, Instance, State},
};
use crate::model::{Error, ErrorCode, Lookup, Protection, Read};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Column {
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
    Vcpus,
    InstanceTypes,
    Queues,
    Strategy,
    Reason,
    Tag(String),
}

/// Every kind has these, and shows them when there are several.
const PLACE_COLUMNS: &[(Column, &str, Option<usize>)] =
    &[(Column::Account, "account", None), (Column::Region, "region", None)];

impl Column {
    /// Common tags come after the columns that every operator wants, and before the rest.
    pub const TAG_RANK: usize = 10;

    pub fn all(kind: Kind) -> impl Iterator<Item = Self> {
        super::view(kind).columns.iter().chain(PLACE_COLUMNS).map(|(column, ..)| column.clone())
    }

    pub fn built_in(kind: Kind) -> Vec<(Self, usize)> {
        super::view(kind)
            .columns
            .iter()
            .filter_map(|(column, _, rank)| Some((column.clone(), (*rank)?)))
            .collect()
    }

    pub fn parse(kind: Kind, name: &str) -> Result<Self, Error> {
        if let Some(key) = name.strip_prefix("tag:").filter(|key| !key.is_empty()) {
            return Ok(Self::Tag(key.to_owned()));
        }
        Self::all(kind).find(|column| column.to_string().eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
            let names: Vec<_> = Self::all(kind).map(|column| column.to_string()).collect();
            let list = kind.noun().trim_start_matches("compute ");
            Error::bad_input(ErrorCode::Config, format!("cannot use {list}_columns in the config"))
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
    }

    /// Whether it needs a read beyond the listing.
    pub fn is_lazy(&self) -> bool {
        matches!(self, Self::Protected(_) | Self::Checks | Self::Monthly | Self::Queues)
    }

    /// What the listing says, where the column is plain text.
    pub fn text<'a>(&self, resource: &'a Resource) -> Option<&'a str> {
        let (instance, stack) = (resource.instance(), resource.stack());
        let environment = resource.environment();
        match self {
            Self::State if environment.is_some() => Some(&environment?.state),
            Self::Status if environment.is_some() => Some(&environment?.status),
            Self::Type if environment.is_some() => Some(environment?.type_name()),
            Self::Strategy => environment?.compute.strategy.as_deref(),
            Self::Reason => environment?.status_reason.as_deref(),
            Self::Vcpus | Self::InstanceTypes | Self::Queues => None,
            Self::Name => resource.name(),
            Self::Account => Some(&resource.key().scope.account),
            Self::Region => Some(&resource.key().scope.region),
            Self::Id => Some(&resource.key().id),
            Self::Tag(key) => resource.tags().get(key).map(String::as_str),
            Self::State => Some(instance?.state.name()),
            Self::Type => Some(&instance?.instance_type),
            Self::Zone => {
                instance?.zone.as_deref().map(|zone| short_zone(zone, &resource.key().scope.region))
            }
            Self::PrivateIp => instance?.private_ip.as_deref(),
            Self::PublicIp => instance?.public_ip.as_deref(),
            Self::Platform => instance?.platform_details.as_deref(),
            Self::Architecture => instance?.architecture.as_deref(),
            Self::Vpc => instance?.vpc_id.as_deref(),
            Self::Subnet => instance?.subnet_id.as_deref(),
            Self::Image => instance?.image_id.as_deref(),
            Self::Status => Some(&stack?.status),
            Self::Drift => stack?.drift.as_deref(),
            Self::Description => stack?.description.as_deref(),
            Self::Protected(_) | Self::Checks | Self::Monthly | Self::Age | Self::Updated => None,
        }
    }

    pub fn sort_key(&self, resource: &Resource, lookup: &Lookup<'_>) -> SortKey {
        let number = |number: Option<i64>| number.map_or(SortKey::Missing, SortKey::Number);
        let instance = resource.instance();
        match self {
            Self::Protected(which) => {
                number(lookup.protection(resource.key(), *which).value().map(i64::from))
            }
            Self::Checks => number(lookup.health(resource.key()).value().map(|it| match it.checks {
                Checks::Failing => 0,
                _ if !it.events.is_empty() => 1,
                Checks::Initializing => 2,
                Checks::Passing => 3,
                Checks::Absent => 4,
            })),
            Self::Monthly => {
                let running = instance.filter(|it| it.state == State::Running);
                number(
                    running
                        .and_then(|it| price(it, &it.instance_type, lookup))
                        .map(|sum| (sum * 100.0) as i64),
                )
            }
            Self::Vcpus => number(resource.environment().and_then(|it| it.compute.max)),
            Self::Queues => {
                let queues = lookup.names(Read::JobQueues(resource.key().clone())).value();
                number(queues.map(|queues| queues.len() as i64))
            }
            Self::InstanceTypes => {
                let first = resource.environment().and_then(|it| it.compute.instance_types.first());
                first.map_or(SortKey::Missing, |name| SortKey::Text(Natural::of(name)))
            }
            Self::Age | Self::Updated => number(time(resource).map(|at| -at.as_second())),
            _ => self.text(resource).map_or(SortKey::Missing, |text| SortKey::Text(Natural::of(text))),
        }
    }
}

/// Its name in the config.
impl fmt::Display for Column {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = Kind::iter()
            .flat_map(|kind| super::view(kind).columns)
            .chain(PLACE_COLUMNS)
            .find(|(column, ..)| column == self);
        match self {
            Self::Tag(key) => write!(out, "tag:{key}"),
            _ => out.write_str(named.map_or("", |(_, name, _)| name)),
        }
    }
}

/// What the age of an instance, or the last update of a stack, counts from.
pub(super) fn time(resource: &Resource) -> Option<jiff::Timestamp> {
    match resource {
        Resource::Instance(instance) => instance.created.or(instance.launch_time),
        Resource::Stack(stack) => stack.updated.or(stack.created),
        Resource::Environment(_) => None,
    }
}

/// `1a` of `eu-west-1a`: the header already names the region.
fn short_zone<'a>(zone: &'a str, region: &str) -> &'a str {
    zone.strip_prefix(region.trim_end_matches(|letter: char| letter.is_ascii_digit())).unwrap_or(zone)
}

pub(super) fn price(instance: &Instance, name: &str, lookup: &Lookup<'_>) -> Option<f64> {
    // The list price says nothing about what a Spot instance costs.
    let prices = (!instance.is_spot())
        .then(|| lookup.within(&instance.key.scope, || lookup.prices(&instance.platform())))?
        .value()?;
    prices.get(name).map(|hourly| hourly * HOURS_PER_MONTH)
}
