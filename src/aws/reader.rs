//! The read-only handle: answers reads, in as few calls as each service allows.

use std::collections::BTreeMap;

use futures_util::{
    FutureExt, StreamExt,
    future::{BoxFuture, join_all},
    stream::BoxStream,
};
use jiff::Timestamp;

use super::{
    paging::{Tokens, all_pages, listing},
    scans::{Scan, Scanned},
    services::{
        ReadClients, autoscaling, batch, cloudformation, cloudtrail, cloudwatch, ec2, load_balancing,
        pricing, volume_pricing,
    },
};
use crate::kinds::{
    Kind, Resource,
    instance::{Attribute, Health, Instance, PartRead, Usage},
};
use crate::model::{AwsError, AwsErrorKind, Fact, NamedResource, Read, Reading, RunFilter, Trail, Value};

/// Every resource of one kind, a page at a time.
pub struct Pages<'a> {
    reader: &'a Reader,
    kind: Kind,
    token: Option<String>,
    tokens: Tokens,
    read: usize,
    finished: bool,
}

impl Pages<'_> {
    pub async fn next(&mut self) -> Result<Option<Vec<Resource>>, AwsError> {
        if self.finished {
            return Ok(None);
        }
        let token = self.token.take();
        let size = page_size(self.read);
        self.read += 1;
        let (resources, next) = self.reader.0.page(self.kind, size, token).await?;
        self.token = self.tokens.next(next)?;
        self.finished = self.token.is_none();
        Ok(Some(resources))
    }
}

/// A short first page puts rows on the screen sooner. A page is held both as XML and as the SDK's
/// types while it is read, so full ones come only once the rate limit's burst is running out.
fn page_size(pages_read: usize) -> i32 {
    match pages_read {
        0 => ec2::instances::FIRST_PAGE,
        1..30 => ec2::instances::FULL_PAGE / 2,
        _ => ec2::instances::FULL_PAGE,
    }
}

pub struct Reader(pub(super) ReadClients);

type Readings = Vec<(Read, Reading)>;

/// The reads that one call can answer for many resources.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Bulk {
    Instances,
    Health,
    ElasticIps,
    ScalingGroups,
    ScalingStates,
    Volumes,
    Modifications,
    Credits,
    Environments,
    JobQueues,
}

impl Bulk {
    /// With the id to ask about.
    fn of(read: &Read) -> Option<(Self, &str)> {
        match read {
            Read::Resource(key) => match key.kind {
                Kind::Instance => Some((Self::Instances, &key.id)),
                Kind::Environment => Some((Self::Environments, &key.id)),
                Kind::Stack => None,
            },
            Read::JobQueues(key) => Some((Self::JobQueues, &key.id)),
            Read::Health(key) => Some((Self::Health, &key.id)),
            Read::ElasticIps(key) => Some((Self::ElasticIps, &key.id)),
            Read::ScalingGroup(key) => Some((Self::ScalingGroups, &key.id)),
            Read::ScalingState(key) => Some((Self::ScalingStates, &key.id)),
            Read::Modification(_, volume_id) => Some((Self::Modifications, volume_id)),
            Read::Volumes(key) | Read::CurrentVolumes(key) => Some((Self::Volumes, &key.id)),
            Read::Attribute(key, Attribute::Credits) => Some((Self::Credits, &key.id)),
            _ => None,
        }
    }

    fn ids_per_call(self) -> usize {
        match self {
            Self::ScalingGroups | Self::ScalingStates => 50,
            Self::Health | Self::Credits | Self::Environments => 100,
            Self::JobQueues => usize::MAX,
            Self::Instances | Self::ElasticIps | Self::Volumes | Self::Modifications => 200,
        }
    }

    /// The fact for a resource that the reply does not mention.
    fn absent(self) -> Fact {
        match self {
            Self::Instances | Self::Environments => Fact::Resource(None),
            Self::Health => Fact::Health(Health::default()),
            Self::ElasticIps | Self::JobQueues => Fact::Names(Default::default()),
            Self::ScalingGroups | Self::ScalingStates => Fact::Text(None),
            Self::Credits => Fact::Value(Value::Absent),
            Self::Volumes => Fact::Volumes(Vec::new()),
            Self::Modifications => Fact::Modification(None),
        }
    }
}

impl Reader {
    pub fn pages(&self, kind: Kind) -> Pages<'_> {
        Pages { reader: self, kind, token: None, tokens: Tokens::default(), read: 0, finished: false }
    }

    /// The time as requests state it.
    pub fn now(&self) -> Timestamp {
        cloudwatch::now(&self.0)
    }

    /// The usage of each instance from its first hour until `now`, with its position. AWS bills for it.
    pub async fn usage<'a>(
        &'a self,
        wanted: &'a [(&'a Instance, i64)],
        now: Timestamp,
    ) -> BoxStream<'a, (usize, Result<Usage, AwsError>)> {
        cloudwatch::usage(&self.0, wanted, now).await.boxed()
    }

    /// The writes to the resource, between the filter's dates. It can take half a minute.
    pub async fn trail(&self, resource: &NamedResource, filter: &RunFilter) -> Trail {
        Box::pin(cloudtrail::writes(&self.0, resource, filter)).await
    }

    pub(crate) fn begin_usage_scan(&self, instances: usize) -> Option<Scan> {
        self.0.caller.log.begin_scan(Scanned::Metrics, instances)
    }

    /// One reading for each read, in no particular order.
    pub async fn read(&self, reads: Vec<Read>) -> Readings {
        let mut bulk = BTreeMap::<Bulk, Vec<(Read, String)>>::new();
        let mut calls: Vec<BoxFuture<'_, Readings>> = Vec::new();
        for read in reads {
            match Bulk::of(&read).map(|(kind, id)| (kind, id.to_owned())) {
                Some((kind, id)) => bulk.entry(kind).or_default().push((read, id)),
                None => calls.push(async move { vec![(read.clone(), self.read_one(read).await)] }.boxed()),
            }
        }
        for (kind, reads) in bulk {
            let chunks = reads.chunks(kind.ids_per_call());
            calls.extend(chunks.map(|chunk| self.read_bulk(kind, chunk.to_vec()).boxed()));
        }
        join_all(calls).await.into_iter().flatten().collect()
    }

    async fn read_bulk(&self, kind: Bulk, reads: Vec<(Read, String)>) -> Readings {
        let aws = &self.0;
        let ids: Vec<_> = reads.iter().map(|(_, id)| id.clone()).collect();
        let facts = match kind {
            Bulk::Instances => ec2::instances::by_id(aws, ids).await,
            Bulk::Health => ec2::details::health(aws, ids).await,
            Bulk::ElasticIps => ec2::details::elastic_ips(aws, ids).await,
            Bulk::ScalingGroups => autoscaling::groups(aws, ids).await,
            Bulk::ScalingStates => autoscaling::states(aws, ids).await,
            Bulk::Volumes => ec2::volumes::attached(aws, ids).await,
            Bulk::Modifications => ec2::volumes::modifications(aws, ids).await,
            Bulk::Credits => ec2::details::credits(aws, ids).await,
            Bulk::Environments => batch::by_id(aws, ids).await,
            Bulk::JobQueues => batch::queues(aws, ids).await,
        };
        // One id that has vanished fails some calls for all the others too.
        if reads.len() > 1 && facts.as_ref().is_err_and(|error| error.kind == AwsErrorKind::NotFound) {
            let (left, right) = reads.split_at(reads.len() / 2);
            return self.read_halves(kind, [left.to_vec(), right.to_vec()]).await;
        }
        let reading =
            |id: &str| Ok(facts.as_ref().map_err(AwsError::clone)?.get(id).cloned().unwrap_or(kind.absent()));
        reads.into_iter().map(|(read, id)| (read, reading(&id))).collect()
    }

    /// A function of its own, since recursion needs a boxed future.
    fn read_halves(&self, kind: Bulk, halves: [Vec<(Read, String)>; 2]) -> BoxFuture<'_, Readings> {
        async move { join_all(halves.map(|half| self.read_bulk(kind, half))).await.concat() }.boxed()
    }

    async fn read_one(&self, read: Read) -> Reading {
        let aws = &self.0;
        match read {
            Read::Instances(filters) => ec2::instances::matching(aws, &filters).await.map(listing),
            Read::Stacks => all_pages(|token| cloudformation::page(aws, token)).await.map(listing),
            Read::Stack(key, read) => cloudformation::read(aws, &key.id, read).await,
            Read::StackNamed(name) => {
                Ok(Fact::Listing(Vec::from_iter(cloudformation::stack(aws, &name).await?)))
            }
            Read::Environments(names) => batch::named(aws, &names).await.map(listing),
            Read::Resource(key) => match key.kind {
                Kind::Stack => cloudformation::stack(aws, &key.id).await.map(Fact::Resource),
                Kind::Instance | Kind::Environment => Err(AwsError::local("it is read in bulk")),
            },
            Read::Protection(key, which) => match key.kind {
                Kind::Instance => ec2::details::protection(aws, &key.id, which).await.map(Fact::Flag),
                Kind::Stack => cloudformation::protection(aws, &key.id).await.map(Fact::Flag),
                Kind::Environment => Ok(Fact::Flag(false)),
            },
            Read::Attribute(key, attribute) => ec2::attributes::read(aws, &key.id, attribute).await,
            Read::TargetScan(_, vpc_id) => {
                Ok(Fact::Targets(load_balancing::scan(aws, &vpc_id).await?.into()))
            }
            Read::TargetGroup(_, group) => {
                Ok(Fact::Targets(load_balancing::health(aws, &group).await?.into()))
            }
            Read::DrainSeconds(_, group) => load_balancing::drain_seconds(aws, &group).await.map(Fact::Value),
            Read::Groups(_, name) => Ok(Fact::Groups(autoscaling::describe(aws, name).await?.into())),
            Read::GroupTemplate(_, choice) => {
                Box::pin(ec2::parts::read(aws, PartRead::Template(choice))).await
            }
            Read::ReservedInstances => ec2::reserved::active(aws).await.map(Fact::ReservedInstances),
            Read::ConsoleOutput(key) => ec2::details::console_output(aws, &key.id).await.map(Fact::Text),
            Read::Type(name) => Ok(Fact::Types(ec2::types::describe(aws, Some(name)).await?.into())),
            Read::Catalogue => Ok(Fact::Types(ec2::types::describe(aws, None).await?.into())),
            Read::Regions => ec2::regions(aws).await.map(Fact::Names),
            Read::Offerings(zone) => ec2::types::offerings(aws, &zone).await.map(Fact::Names),
            Read::PlacementStrategy(group) => {
                ec2::details::placement_strategy(aws, &group).await.map(Fact::Text)
            }
            Read::Part(part) => Box::pin(ec2::parts::read(aws, part)).await,
            Read::UserDataChecksum(key) => ec2::parts::user_data_checksum(aws, &key.id).await.map(Fact::Text),
            Read::Price(platform, name) => {
                Ok(Fact::Prices(pricing::prices(aws, &platform, Some(&name)).await?.into()))
            }
            Read::Prices(platform) => Ok(Fact::Prices(pricing::prices(aws, &platform, None).await?.into())),
            Read::VolumePrices => Ok(Fact::Prices(volume_pricing::prices(aws).await?.into())),
            Read::Snapshots(key, run) => {
                ec2::volumes::snapshots(aws, &key.id, &run).await.map(Fact::Snapshots)
            }
            Read::JobQueues(_)
            | Read::Health(_)
            | Read::ElasticIps(_)
            | Read::ScalingGroup(_)
            | Read::ScalingState(_)
            | Read::CurrentVolumes(_)
            | Read::Modification(..)
            | Read::Volumes(_) => Err(AwsError::local("it is read in bulk")),
            Read::Withheld(_) | Read::Advice(_) | Read::Launches | Read::Claims | Read::In(..) => {
                Err(AwsError::local("it is no question for AWS"))
            }
        }
    }
}
