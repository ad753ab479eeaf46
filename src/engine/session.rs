//! A signed-in connection to one account and region, and reading through it.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use crate::{
    aws::{self, CallLog, Keyring, Pacer, Pages, Reader, SignedIn, Source, Urgency, WriteAccess},
    model::{
        Fact, Fault, FaultKind, Guard, Identity, Kind, Known, Lookup, Observation, Permission, Problem, Read,
        Reading, Resource, Scope, Selector, Timeouts,
    },
    query,
    store::{Cache, Journal, Mishaps, Paths},
};

/// Everything that it takes to open a session.
#[derive(Clone)]
pub struct Setup {
    pub source: Source,
    pub paths: Paths,
    pub read_only: bool,
    pub timeouts: Timeouts,
    pub calls: CallLog,
    pub mishaps: Mishaps,
    pub pacer: Pacer,
    pub keyring: Keyring,
    pub guards: Vec<Guard>,
}

pub struct Session {
    pub(super) identity: Identity,
    pub(super) journal: Journal,
    pub(super) timeouts: Timeouts,
    /// `None` in read-only mode, so that no code path can write there.
    pub(super) write_access: Option<WriteAccess>,
    /// Under a read-only guard, the way to start what refit stopped, and to do nothing else.
    pub(super) restart_access: Option<WriteAccess>,
    pub(super) scopes: Vec<Scope>,
    pub(super) other_regions: Mutex<BTreeMap<Scope, Arc<Session>>>,
    reader: Reader,
    cache: Cache,
    signed_in: SignedIn,
    setup: Setup,
}

impl Session {
    pub async fn open(setup: &Setup) -> Result<Self, Problem> {
        let signed_in = aws::sign_in(&setup.source, &setup.calls, &setup.pacer, &setup.keyring).await?;
        Ok(Self::new(if setup.read_only { signed_in.read_only() } else { signed_in }, setup))
    }

    /// The same sign-in in another region. It makes no call, and fails only on a malformed name.
    pub fn in_region(&self, region: &str) -> Result<Self, Problem> {
        Ok(Self::new(self.signed_in.in_region(region)?, &self.setup))
    }

    fn new(signed_in: SignedIn, setup: &Setup) -> Self {
        let aws::Connection { mut identity, reader, mut write_access } = signed_in.connect();
        identity.guard = Guard::on(&identity, &setup.guards).into();
        Self {
            journal: Journal::new(&setup.paths.data, &identity),
            cache: Cache::new(&setup.paths.cache, &identity, setup.mishaps.clone()),
            timeouts: setup.timeouts,
            setup: setup.clone(),
            restart_access: write_access.take_if(|_| identity.guard.read_only),
            scopes: vec![identity.scope.clone()],
            other_regions: Mutex::default(),
            write_access,
            identity,
            reader,
            signed_in,
        }
    }

    /// The regions that are enabled for the account, by name.
    pub async fn regions(&self) -> Result<Vec<String>, Problem> {
        match self.read([Read::Regions]).await.pop() {
            Some((_, Ok(Fact::Names(names)))) => Ok(names.into_iter().collect()),
            Some((_, Err(fault))) => Err(fault.problem("list the account's regions")),
            _ => Ok(Vec::new()),
        }
    }

    pub async fn check_reads(&self) -> Vec<Permission> {
        self.reader.check_reads().await
    }

    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    pub fn pages(&self, kind: Kind) -> Pages<'_> {
        self.reader.pages(kind)
    }

    /// Answers each read from the journal, the cache or AWS.
    pub(super) async fn read_here(&self, reads: impl IntoIterator<Item = Read>) -> Vec<(Read, Reading)> {
        let (mut readings, mut remote) = (Vec::new(), Vec::new());
        for read in reads {
            match self.read_locally(&read) {
                Some(reading) => readings.push((read, reading)),
                None => remote.push(read),
            }
        }
        for (read, reading) in self.reader.read(remote).await {
            if let Ok(fact) = &reading {
                self.cache.put(&read, fact);
            }
            readings.push((read, reading));
        }
        readings
    }

    fn read_locally(&self, read: &Read) -> Option<Reading> {
        if let Read::Withheld(origin) = read {
            let fault = |it: Problem| Fault {
                hint: it.hint.clone(),
                ..Fault::new(FaultKind::Refused, "", it.brief())
            };
            return Some(
                crate::store::request_file::stack_inputs::reread(origin).map(Fact::Withheld).map_err(fault),
            );
        }
        let noted = match read {
            Read::Claims => self.journal.claims().map(Fact::Claims),
            Read::Launches => self.journal.launches(&self.identity.scope.region).map(Fact::Launches),
            _ => return self.cache.get(read).map(Ok),
        };
        Some(noted.map_err(|problem| Fault::new(FaultKind::Refused, "", problem.brief())))
    }

    /// Calls `work`, reads what it missed, and calls it again until it misses nothing.
    pub async fn observe<T>(&self, mut work: impl FnMut(&Lookup<'_>) -> T) -> (T, Observation) {
        let mut observation = Observation::at(&self.identity.scope);
        loop {
            let needs = {
                let lookup = observation.lookup();
                let result = work(&lookup);
                let needs = lookup.needs();
                if needs.is_empty() {
                    return (result, observation);
                }
                needs
            };
            observation.extend(Urgency::Apply.of(self.read_for_preview(needs)).await);
        }
    }

    /// The resources of one kind that the selector matches; all of them if it is empty. The
    /// observation holds their protection flags, if those were asked for.
    pub async fn list(
        &self,
        kind: Kind,
        selector: &Selector,
        protection: bool,
    ) -> Result<(Vec<Resource>, Observation), Problem> {
        let everything = match kind {
            Kind::Instance => Read::Instances(Vec::new()),
            Kind::Stack => Read::Stacks,
            Kind::Environment => Read::Environments(Vec::new()),
        };
        let (found, observation) = self
            .observe(|lookup| {
                let found: Vec<_> = match (selector.is_empty()).then(|| lookup.listing(everything.clone())) {
                    Some(Known::Failed(fault)) => {
                        return Err(fault.problem(&format!("list {}s", kind.noun())));
                    }
                    Some(all) => all.value().unwrap_or_default().to_vec(),
                    None => query::select(selector, lookup)?.resources.into_iter().cloned().collect(),
                };
                for environment in found.iter().filter_map(Resource::environment) {
                    lookup.names(Read::JobQueues(environment.key.clone()));
                }
                for resource in found.iter().filter(|_| protection) {
                    for which in kind.protections() {
                        lookup.protection(resource.key(), *which);
                    }
                }
                Ok(found)
            })
            .await;
        Ok((found?, observation))
    }
}
