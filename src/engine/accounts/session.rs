//! A signed-in connection to one account, at home in one of its regions.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use crate::advice;
use crate::aws::{self, CallLog, Keyring, Pacer, Pages, Reader, SignedIn, Source, WriteAccess};
use crate::engine::{advice::UsageStore, clock::Clock, team::TeamJournal};
use crate::kinds::Kind;
use crate::model::{Error, Fact, Guard, Hooks, Identity, Permission, Read, Scope, Team, Timeouts};
use crate::store::{Cache, Journal, Paths, UsageCache, Warnings};

/// Everything that it takes to open a session.
#[derive(Clone)]
pub struct Setup {
    pub source: Source,
    pub paths: Paths,
    pub read_only: bool,
    pub timeouts: Timeouts,
    pub hooks: Hooks,
    pub calls: CallLog,
    pub warnings: Warnings,
    pub pacer: Pacer,
    pub keyring: Keyring,
    pub guards: Vec<Guard>,
    pub advice: advice::Settings,
    pub team: Option<Team>,
}

pub struct Session {
    pub(in crate::engine) identity: Identity,
    pub(in crate::engine) journal: Journal,
    pub(in crate::engine) team: Option<Box<TeamJournal>>,
    pub(in crate::engine) timeouts: Timeouts,
    pub(in crate::engine) hooks: Hooks,
    pub(in crate::engine) clock: Clock,
    /// `None` in read-only mode, so that no code path can write there.
    pub(in crate::engine) write_access: Option<WriteAccess>,
    /// Under a read-only guard, the way to start what refit stopped, and to do nothing else.
    pub(in crate::engine) restart_access: Option<WriteAccess>,
    pub(in crate::engine) scopes: Vec<Scope>,
    pub(in crate::engine) other_regions: Mutex<BTreeMap<Scope, Arc<Session>>>,
    pub(in crate::engine) reader: Reader,
    pub(in crate::engine) cache: Cache,
    pub(in crate::engine) usage: UsageStore,
    signed_in: SignedIn,
    pub(in crate::engine) setup: Setup,
}

impl Session {
    pub async fn open(setup: &Setup) -> Result<Self, Error> {
        let signed_in = aws::sign_in(&setup.source, &setup.calls, &setup.pacer, &setup.keyring).await?;
        Ok(Self::new(if setup.read_only { signed_in.read_only() } else { signed_in }, setup))
    }

    pub fn into_read_only(self) -> Self {
        Self::new(self.signed_in.read_only(), &Setup { read_only: true, ..self.setup })
    }

    /// The same sign-in in another region. It makes no call, and fails only on a malformed name.
    pub fn in_region(&self, region: &str) -> Result<Self, Error> {
        Ok(Self::new(self.signed_in.in_region(region)?, &self.setup))
    }

    fn new(signed_in: SignedIn, setup: &Setup) -> Self {
        let aws::Connection { mut identity, reader, mut write_access } = signed_in.connect();
        identity.guard = Guard::on(&identity, &setup.guards).into();
        let clock = Clock::start();
        Self {
            journal: Journal::new(&setup.paths.data, &identity),
            team: TeamJournal::new(setup, &signed_in, &identity, clock).map(Box::new),
            cache: Cache::new(&setup.paths.cache, &identity, setup.warnings.clone()),
            usage: UsageStore::new(UsageCache::new(&setup.paths.cache, &identity), setup.warnings.clone()),
            timeouts: setup.timeouts,
            hooks: setup.hooks.clone(),
            clock,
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
    pub async fn regions(&self) -> Result<Vec<String>, Error> {
        match self.read([Read::Regions]).await.pop() {
            Some((_, Ok(Fact::Names(names)))) => Ok(names.into_iter().collect()),
            Some((_, Err(error))) => Err(error.to_error("list the account's regions")),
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
}
