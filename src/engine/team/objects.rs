//! Reads and writes each of the bucket's objects.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::TeamJournal;
use crate::aws::Object;
use crate::model::{AwsError, AwsErrorKind, Run};
use crate::store::team::{Intent, Locks, MAX_BYTES, RunLog, shift};

const LOCKS: &str = "locks.json";
const MAX_LOCKS_BYTES: usize = 4 << 20;
const TRIES_WHEN_CONTENDED: u32 = 20;
/// S3 tells the time only to the second, and its reply takes a while.
const SMALLEST_SKEW: SignedDuration = SignedDuration::from_secs(3);

impl TeamJournal {
    /// How far the bucket's clock is ahead of this machine's.
    pub(super) fn skew(&self) -> SignedDuration {
        let skew = self.bucket.get().and_then(|it| it.now()).map(|now| now.duration_since(self.clock.now()));
        skew.filter(|it| it.abs() >= SMALLEST_SKEW).unwrap_or_default()
    }

    /// By the bucket's clock.
    pub(super) fn now(&self) -> Timestamp {
        shift(self.clock.now(), self.skew())
    }

    pub(super) fn key(&self, name: &str) -> String {
        self.config.folder(&self.account) + name
    }

    async fn get(&self, name: &str, max_bytes: usize) -> Result<Option<Object>, AwsError> {
        self.bucket().await?.get(&self.key(name), max_bytes).await
    }

    async fn put(&self, name: &str, body: &[u8], etag: Option<&str>) -> Result<Option<String>, AwsError> {
        if body.len() > MAX_BYTES {
            let message = format!("{name} would be larger than {} MiB", MAX_BYTES >> 20);
            return Err(AwsError { hint: Some("split the request".into()), ..AwsError::local(message) });
        }
        self.bucket().await?.put(&self.key(name), body, etag).await
    }

    pub(super) async fn read_locks(&self) -> Result<Locks, AwsError> {
        Ok(self.read_locks_and_etag().await?.0)
    }

    async fn read_locks_and_etag(&self) -> Result<(Locks, Option<String>), AwsError> {
        let damaged = |cause| AwsError {
            hint: Some("restore its last sound version, which the bucket keeps".into()),
            ..AwsError::local(format!("{LOCKS}: {cause}"))
        };
        let read = match self.get(LOCKS, MAX_LOCKS_BYTES).await? {
            Some(Object { body, etag }) => (Locks::parse(&body).map_err(damaged)?, Some(etag)),
            None => Default::default(),
        };
        self.state().locks = Some(read.clone());
        Ok(read)
    }

    /// Changes the locks as one step. `change` may be called again, also on what it has already changed.
    pub(super) async fn update_locks<T>(&self, change: impl Fn(&mut Locks) -> T) -> Result<T, AwsError> {
        let mut remembered = self.state().locks.clone();
        for tries in 0..TRIES_WHEN_CONTENDED {
            let is_fresh = remembered.is_none();
            let (found, etag) = match remembered.take() {
                Some(remembered) => remembered,
                None => self.read_locks_and_etag().await?,
            };
            let mut locks = found.clone();
            let answer = change(&mut locks);
            if locks == found {
                if is_fresh {
                    return Ok(answer);
                }
            } else if let Some(etag) = self.put(LOCKS, &locks.to_json(), etag.as_deref()).await? {
                self.state().locks = Some((locks, Some(etag)));
                return Ok(answer);
            }
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..25)) * tries).await;
        }
        Err(AwsError::new(AwsErrorKind::Throttled, "s3:PutObject", format!("others keep changing {LOCKS}")))
    }

    pub(super) async fn read_intent(&self, id: &str) -> Result<Intent, AwsError> {
        let name = format!("plans/{id}.json");
        let found = self.get(&name, MAX_BYTES).await?.ok_or_else(|| "it is missing".to_owned());
        let intent = found.and_then(|it| Intent::parse(&it.body, id, &self.account));
        let intent = intent.map_err(|cause| AwsError::local(format!("{name}: {cause}")))?;
        Ok(Intent { started: shift(intent.started, -self.skew()), ..intent })
    }

    /// Does nothing if the run's plan is there already.
    pub(super) async fn write_intent(&self, run: &Run) -> Result<(), AwsError> {
        let intent = Intent { started: shift(run.started, self.skew()), ..Intent::of(run) };
        let name = format!("plans/{}.json", run.id);
        if self.put(&name, &intent.to_json(), None).await?.is_some() {
            return Ok(());
        }
        let keys = |it: &Intent| Vec::from_iter(it.plan.changes.iter().map(|change| change.key.clone()));
        match self.get(&name, MAX_BYTES).await?.map(|it| Intent::parse(&it.body, &run.id, &self.account)) {
            Some(Ok(found)) if keys(&found) == keys(&intent) => Ok(()),
            Some(_) => {
                let message = format!("another run has the id {}", run.id);
                Err(AwsError { hint: Some("try again".into()), ..AwsError::local(message) })
            }
            None => Err(AwsError::new(
                AwsErrorKind::Unavailable,
                "s3:PutObject",
                format!("S3 keeps refusing {name}"),
            )),
        }
    }

    /// With its ETag. Its times are the bucket's.
    pub(super) async fn read_log(&self, id: &str) -> Result<Option<(RunLog, String)>, AwsError> {
        let name = format!("runs/{id}.json");
        let Some(Object { body, etag }) = self.get(&name, MAX_BYTES).await? else { return Ok(None) };
        Ok(Some((RunLog::parse(&body).map_err(|cause| AwsError::local(format!("{name}: {cause}")))?, etag)))
    }

    /// `None` if the log no longer has this ETag.
    pub(super) async fn write_log(
        &self,
        id: &str,
        json: &[u8],
        etag: Option<&str>,
    ) -> Result<Option<String>, AwsError> {
        self.put(&format!("runs/{id}.json"), json, etag).await
    }
}
