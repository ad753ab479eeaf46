//! The questions that refit can ask about an account, and their answers.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::kinds::{
    Kind, Resource,
    instance::{
        Advice, Attribute, Health, Modification, Part, PartRead, PastLaunch, Platform, ReservedInstances,
        ScalingGroup, Snapshot, Targets, TemplateChoice, TypeSpec, Volume,
    },
    stack::{StackFact, StackRead},
};
use crate::model::{AwsError, Claim, Origin, Protection, ResourceKey, Scope, Value, Withheld};

/// An EC2 filter. Its values are alternatives, and have EC2's wildcards.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Filter {
    pub name: String,
    pub values: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Read {
    /// Every instance that passes all the filters.
    Instances(Vec<Filter>),
    Stacks,
    StackNamed(String),
    Stack(ResourceKey, StackRead),
    /// A template or a secret, from this machine.
    Withheld(Origin),
    /// The compute environments with these names; all of them if there is none.
    Environments(Vec<String>),
    /// The job queues that a compute environment is attached to.
    JobQueues(ResourceKey),
    Resource(ResourceKey),
    Protection(ResourceKey, Protection),
    Health(ResourceKey),
    ElasticIps(ResourceKey),
    ScalingGroup(ResourceKey),
    /// Its lifecycle state in that group, such as `InService` or `Standby`.
    ScalingState(ResourceKey),
    /// The Auto Scaling group with this name, or all of them.
    Groups(Scope, Option<String>),
    /// The launch template version that a group goes by. Unlike a launch's, it is read afresh during a run.
    GroupTemplate(Scope, TemplateChoice),
    Volumes(ResourceKey),
    /// The same, for a change to them. It is read afresh during a run.
    CurrentVolumes(ResourceKey),
    /// The latest one of the instance's volume with this id.
    Modification(ResourceKey, String),
    /// Those that the run with this id took of the instance's volumes.
    Snapshots(ResourceKey, String),
    /// The targets of every load balancer in this VPC. It takes a call for each target group.
    TargetScan(Scope, String),
    /// The targets of the group with this ARN.
    TargetGroup(Scope, String),
    /// The deregistration delay of the group with this ARN.
    DrainSeconds(Scope, String),
    /// One that takes a call of its own.
    Attribute(ResourceKey, Attribute),
    /// From the metrics that have been read before, so it costs nothing.
    Advice(ResourceKey),
    ReservedInstances,
    ConsoleOutput(ResourceKey),
    Type(String),
    Catalogue,
    /// The types that a zone offers, or an Outpost that is given by its ARN.
    Offerings(String),
    /// By the group's name or id.
    PlacementStrategy(String),
    Part(PartRead),
    UserDataChecksum(ResourceKey),
    /// The launches that reads may not show yet. The journal answers this one.
    Launches,
    Price(Platform, String),
    Prices(Platform),
    VolumePrices,
    /// The regions that are enabled for the account.
    Regions,
    /// The resources that unfinished runs hold. The journal answers this one.
    Claims,
    /// A read that names no resource, asked of another account or region than the usual one.
    In(Scope, Box<Read>),
}

impl Read {
    /// Every resource of a kind.
    pub fn all(kind: Kind) -> Self {
        match kind {
            Kind::Instance => Self::Instances(Vec::new()),
            Kind::Stack => Self::Stacks,
            Kind::Environment => Self::Environments(Vec::new()),
        }
    }

    /// The reads that find these names, each with the words that follow "cannot" if it fails.
    pub fn named(kind: Kind, names: &[String]) -> Vec<(Self, String)> {
        let stack = |name: &String| (Self::StackNamed(name.clone()), format!("read stack {name}"));
        let environments =
            |names: &[String]| (Self::Environments(names.to_vec()), "list compute environments".into());
        match kind {
            // Instances are found by filters.
            Kind::Instance => Vec::new(),
            Kind::Stack => BTreeSet::from_iter(names).into_iter().map(stack).collect(),
            Kind::Environment => names.chunks(100).map(environments).collect(),
        }
    }

    /// The one resource that it is about.
    pub fn key(&self) -> Option<&ResourceKey> {
        match self {
            Self::Resource(key)
            | Self::Protection(key, _)
            | Self::Health(key)
            | Self::ElasticIps(key)
            | Self::ScalingGroup(key)
            | Self::ScalingState(key)
            | Self::Volumes(key)
            | Self::CurrentVolumes(key)
            | Self::Modification(key, _)
            | Self::Snapshots(key, _)
            | Self::Attribute(key, _)
            | Self::Advice(key)
            | Self::Stack(key, _)
            | Self::ConsoleOutput(key)
            | Self::UserDataChecksum(key)
            | Self::JobQueues(key) => Some(key),
            // Spelt out, since a read with a key that is missed here would go to the wrong region.
            Self::Instances(_)
            | Self::Stacks
            | Self::StackNamed(_)
            | Self::Environments(_)
            | Self::Type(_)
            | Self::Catalogue
            | Self::Offerings(_)
            | Self::PlacementStrategy(_)
            | Self::Price(..)
            | Self::Prices(_)
            | Self::VolumePrices
            | Self::Regions
            | Self::ReservedInstances
            | Self::Claims
            | Self::Withheld(_)
            | Self::Part(_)
            | Self::Launches
            | Self::TargetScan(..)
            | Self::TargetGroup(..)
            | Self::DrainSeconds(..)
            | Self::Groups(..)
            | Self::GroupTemplate(..)
            | Self::In(..) => None,
        }
    }

    /// Where it must be asked. `None` for the usual account and region.
    pub fn scope(&self) -> Option<&Scope> {
        match self {
            Self::In(scope, _)
            | Self::TargetScan(scope, _)
            | Self::TargetGroup(scope, _)
            | Self::Groups(scope, _)
            | Self::GroupTemplate(scope, _)
            | Self::DrainSeconds(scope, _) => Some(scope),
            _ => self.key().map(|key| &key.scope),
        }
    }

    /// As it is asked in its own region.
    pub fn local(&self) -> &Self {
        if let Self::In(_, read) = self { read } else { self }
    }

    /// Whether a run may go by the preview's answer. All else is asked again just before a resource is touched.
    pub fn outlasts_a_preview(&self) -> bool {
        match self.local() {
            Self::Part(part) => !matches!(part, PartRead::Interface(_) | PartRead::InterfaceAt { .. }),
            Self::Type(_)
            | Self::Catalogue
            | Self::Offerings(_)
            | Self::PlacementStrategy(_)
            | Self::Price(..)
            | Self::Prices(_)
            | Self::VolumePrices
            | Self::Withheld(_) => true,
            // The instance itself shows both a new volume and a group's tag, so a call each is saved.
            Self::Volumes(_) | Self::ScalingGroup(_) => true,
            // A scan is too slow to repeat for each instance. A drain reads its own groups again.
            Self::TargetScan(..) | Self::DrainSeconds(..) => true,
            // The run's own entries would be taken for another's.
            Self::Claims | Self::Launches => true,
            _ => false,
        }
    }

    /// Whether it is among those that a change most often moves.
    pub fn is_volatile(&self) -> bool {
        matches!(
            self.local(),
            Self::Resource(_)
                | Self::Stack(..)
                | Self::Protection(..)
                | Self::Health(_)
                | Self::JobQueues(_)
                | Self::Attribute(..)
                | Self::CurrentVolumes(_)
                | Self::Modification(..)
                | Self::TargetScan(..)
        )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    Listing(Vec<Resource>),
    /// `None` when it does not exist.
    Resource(Option<Resource>),
    Flag(bool),
    Value(Value),
    Stack(Arc<StackFact>),
    Withheld(Withheld),
    Health(Health),
    Text(Option<String>),
    Names(BTreeSet<String>),
    Volumes(Vec<Volume>),
    /// `None` if the instance's metrics were never asked for.
    Advice(Option<Arc<Advice>>),
    ReservedInstances(Vec<ReservedInstances>),
    Modification(Option<Box<Modification>>),
    Snapshots(Vec<Snapshot>),
    Targets(Arc<Targets>),
    Groups(Arc<[ScalingGroup]>),
    Part(Box<Part>),
    Launches(Vec<PastLaunch>),
    Types(Arc<BTreeMap<String, TypeSpec>>),
    /// Dollars an hour, by instance type; or the rates of volumes.
    Prices(Arc<BTreeMap<String, f64>>),
    Claims(BTreeMap<ResourceKey, Claim>),
}

pub type Reading = Result<Fact, AwsError>;
