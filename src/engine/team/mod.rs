//! A team's journal: one S3 bucket, through which several machines share their runs and their locks.
//!
//! Its runs are copied into this machine's journal, so that nothing else needs to know where a run is from.
//! `docs/architecture.md` describes the protocol.

mod acquire;
mod checkup;
mod lease;
mod objects;
mod sync;
mod take_over;

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{sync::OnceCell, time::Instant};

use super::{Setup, backoff::Backoff, clock::Clock};
use crate::aws::{self, Bucket, SignedIn};
use crate::model::{AwsError, AwsErrorKind, Error, ErrorCode, Identity, Operator, Team};
use crate::store::{Journal, team::Locks};
pub(super) use lease::Lease;
pub use sync::Wanted;

/// How long errors are retried while the bucket may well be out of reach, and somebody is waiting.
const BRIEFLY: Duration = Duration::from_millis(1500);
/// The same for a change of the locks, once the bucket has answered.
const RETRIED_FOR: Duration = Duration::from_secs(10);

pub(super) struct TeamJournal {
    config: Team,
    account: String,
    /// Such as `s3://acme-refit/123456789012/`.
    pub place: String,
    pub operator: Operator,
    journal: Journal,
    clock: Clock,
    setup: Setup,
    signed_in: SignedIn,
    bucket: OnceCell<Bucket>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// As last read or written, with its ETag.
    locks: Option<(Locks, Option<String>)>,
    /// When the latest sync ended, and how.
    synced: Option<(Instant, Result<(), Error>)>,
    /// The unfinished runs that cannot be read, and so may hold anything.
    unreadable: BTreeMap<String, Error>,
}

impl TeamJournal {
    pub fn new(setup: &Setup, signed_in: &SignedIn, identity: &Identity, clock: Clock) -> Option<Self> {
        let (config, account) = (setup.team.clone()?, identity.scope.account.to_string());
        let host = gethostname::gethostname().to_string_lossy().into_owned();
        Some(Self {
            place: format!("s3://{}/{}", config.bucket, config.folder(&account)),
            operator: Operator { who: identity.arn.clone(), host: Some(host) },
            journal: Journal::new(&setup.paths.data, identity),
            setup: setup.clone(),
            signed_in: signed_in.clone(),
            bucket: OnceCell::new(),
            state: Mutex::default(),
            config,
            account,
            clock,
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn bucket(&self) -> Result<&Bucket, AwsError> {
        let connect = async {
            let Setup { source, calls, pacer, keyring, .. } = &self.setup;
            let Team { bucket, region, profile, .. } = &self.config;
            let home = region.as_deref().unwrap_or(self.signed_in.region());
            let signed_in = match profile {
                Some(name) => {
                    let source = source.clone().with_profile(name).in_region(Some(home.to_owned()));
                    Box::pin(aws::sign_in(&source, calls, pacer, keyring)).await?
                }
                None => self.signed_in.in_region(home)?,
            };
            Ok::<_, Error>(signed_in.bucket(bucket))
        };
        Ok(self.bucket.get_or_try_init(|| connect).await?)
    }

    /// `doing` completes "cannot …", and is followed by the bucket's address.
    fn error(&self, doing: &str, cause: &AwsError) -> Error {
        let hint = match cause.kind {
            _ if cause.code == "NoSuchBucket" => Some(
                "check `bucket` under [team] in the config; to deploy the bucket, leave [team] out".into(),
            ),
            AwsErrorKind::Denied => {
                Some("refit's assets/iam-team.json allows all three of the actions that it needs".into())
            }
            _ => cause.hint.clone(),
        };
        Error {
            hint,
            ..Error::failed(ErrorCode::Bucket, format!("cannot {doing} {}", self.place)).cause(cause)
        }
    }
}

/// Every use of the bucket can be repeated, since each write is conditional.
async fn retry<T, F>(limit: Duration, mut work: impl FnMut() -> F) -> Result<T, AwsError>
where
    F: Future<Output = Result<T, AwsError>>,
{
    let (began, mut backoff) = (Instant::now(), Backoff::new());
    loop {
        match Box::pin(work()).await {
            Err(error)
                if (error.may_have_taken_effect() || error.kind == AwsErrorKind::Throttled)
                    && began.elapsed() < limit =>
            {
                tokio::time::sleep(backoff.next_pause()).await;
            }
            result => return result,
        }
    }
}

fn new_token() -> String {
    format!("{:032x}", fastrand::u128(..))
}
