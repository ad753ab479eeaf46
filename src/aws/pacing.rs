//! Keeps calls inside a share of AWS's rate limits, and lets the most urgent go first.
//!
//! EC2 keeps a token bucket for each account, region and action, which all callers of the account
//! draw on. refit keeps a smaller copy of each, and waits on that instead of being refused.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{sync::Notify, time::Instant};

use crate::model::{Pacing, Scope};

/// How much slower than its share a throttled action can get.
const MAX_SLOWDOWN: f64 = 8.0;
/// The slowdown halves for each such period without throttling.
const SLOWDOWN_HALF_LIFE: Duration = Duration::from_secs(10);
/// Calls in flight together are throttled together, so refusals this close count as one.
const THROTTLE_DEBOUNCE: Duration = Duration::from_secs(1);

/// All of this service's actions draw on one bucket.
const LOAD_BALANCING: &str = "elasticloadbalancing";

tokio::task_local! {
    static URGENCY: Urgency;
}

/// Most urgent first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// Something that refit stopped is down until this call is made.
    Restart,
    /// A preview or a run.
    Apply,
    #[default]
    Background,
}

impl Urgency {
    /// Gives this urgency to every call that `work` makes.
    pub fn of<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        URGENCY.scope(self, work)
    }

    /// That of the calls which this task makes. A task that it spawns does not inherit it.
    pub(super) fn current() -> Self {
        URGENCY.try_with(|urgency| *urgency).unwrap_or_default()
    }

    /// Each level has slots that less urgent calls cannot fill, even if they hang.
    fn calls_at_once(self) -> usize {
        match self {
            Self::Restart => 24,
            Self::Apply => 16,
            Self::Background => 8,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Meter {
    Requests,
    /// Some actions also count the instances that they name.
    Instances,
    /// CloudWatch counts the data points that it returns.
    Points,
}

/// The size of AWS's bucket, and the tokens it gains each second.
fn rate_limit(action: &str, meter: Meter) -> Option<(f64, f64)> {
    let (service, name) = action.split_once(':')?;
    Some(match (meter, name) {
        (Meter::Points, _) => (396_000.0, 396_000.0),
        (Meter::Instances, "StartInstances" | "RunInstances") => (1000.0, 2.0),
        (Meter::Instances, "StopInstances" | "TerminateInstances") => (1000.0, 20.0),
        (Meter::Instances, _) => return None,
        _ if service.starts_with(LOAD_BALANCING) => (40.0, 10.0),
        (_, "GetMetricData") => (50.0, 50.0),
        (_, "LookupEvents") => (2.0, 2.0),
        _ if service == "s3" => (3500.0, 3500.0),
        _ if service == "pricing" => (10.0, 5.0),
        // CloudFormation publishes no rates. Users report throttling from 5 to 10 calls a second.
        _ if service == "cloudformation" => (20.0, 10.0),
        // The rest are called seldom, and are paced like EC2's reads.
        _ if service != "ec2" || name.starts_with("Describe") || name.starts_with("Get") => (100.0, 20.0),
        (_, "StartInstances" | "RunInstances") => (5.0, 2.0),
        (_, "CreateTags" | "DeleteTags") => (100.0, 10.0),
        (
            _,
            "TerminateInstances"
            | "AssociateIamInstanceProfile"
            | "DisassociateIamInstanceProfile"
            | "ModifyNetworkInterfaceAttribute",
        ) => (100.0, 5.0),
        _ => (50.0, 5.0),
    })
}

type Buckets = HashMap<(Scope, String, Meter), Arc<Bucket>>;

/// The buckets of one process. Two profiles that reach one account share them.
#[derive(Clone, Debug, Default)]
pub struct Pacer {
    pacing: Pacing,
    buckets: Arc<Mutex<Buckets>>,
}

impl Pacer {
    pub fn new(pacing: Pacing) -> Self {
        Self { pacing, buckets: Arc::default() }
    }

    /// Waits until `cost` tokens are free. The call counts as in flight until the permit is dropped.
    pub(super) async fn acquire(
        &self,
        scope: &Scope,
        action: &str,
        meter: Meter,
        cost: usize,
    ) -> Option<Permit> {
        Some(self.bucket(scope, action, meter)?.acquire(Urgency::current(), cost as f64).await)
    }

    /// About how long one more urgent call would wait for a permit.
    pub(super) fn delay(&self, scope: &Scope, action: &str) -> Duration {
        self.bucket(scope, action, Meter::Requests).map_or(Duration::ZERO, |bucket| {
            let mut state = bucket.state();
            state.fill();
            let missing = state.queue.len() as f64 + 1.0 - state.tokens;
            Duration::from_secs_f64(missing.max(0.0) / state.per_second)
        })
    }

    /// Slows the action: AWS throttled it although refit kept to its share, so others use the bucket too.
    pub(super) fn back_off(&self, scope: &Scope, action: &str) {
        if let Some(bucket) = self.bucket(scope, action, Meter::Requests) {
            bucket.state().back_off();
        }
    }

    fn bucket(&self, scope: &Scope, action: &str, meter: Meter) -> Option<Arc<Bucket>> {
        let (size, per_second) = rate_limit(action, meter)?;
        let share = self.pacing.share.get();
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        let name = if action.starts_with(LOAD_BALANCING) { LOAD_BALANCING } else { action };
        let bucket = buckets.entry((scope.clone(), name.to_owned(), meter));
        Some(bucket.or_insert_with(|| Bucket::full((size * share).max(1.0), per_second * share)).clone())
    }
}

#[derive(Debug)]
struct Bucket(Mutex<BucketState>);

#[derive(Debug)]
struct BucketState {
    size: f64,
    per_second: f64,
    tokens: f64,
    filled: Instant,
    /// When AWS last refused, and the slowdown that it led to.
    throttled: Option<(Instant, f64)>,
    in_flight: usize,
    /// By urgency, then in order of arrival. Only the first is awake.
    queue: BTreeMap<(Urgency, u64), Arc<Notify>>,
    arrivals: u64,
}

impl Bucket {
    fn full(size: f64, per_second: f64) -> Arc<Self> {
        Arc::new(Self(Mutex::new(BucketState {
            size,
            per_second,
            tokens: size,
            filled: Instant::now(),
            throttled: None,
            in_flight: 0,
            queue: BTreeMap::new(),
            arrivals: 0,
        })))
    }

    fn state(&self) -> MutexGuard<'_, BucketState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn acquire(self: Arc<Self>, urgency: Urgency, cost: f64) -> Permit {
        let wakeup = Arc::new(Notify::new());
        let place = {
            let mut state = self.state();
            state.arrivals += 1;
            let place = (urgency, state.arrivals);
            state.queue.insert(place, wakeup.clone());
            place
        };
        let permit = Permit { bucket: self, place };
        loop {
            let admitted = permit.bucket.state().admit(place, cost);
            match admitted {
                Ok(()) => return permit,
                Err(Some(wait)) => _ = tokio::time::timeout(wait, wakeup.notified()).await,
                Err(None) => wakeup.notified().await,
            }
        }
    }
}

impl BucketState {
    /// The error is how long to wait for tokens, or `None` to wait until woken.
    fn admit(&mut self, place: (Urgency, u64), cost: f64) -> Result<(), Option<Duration>> {
        let (urgency, _) = place;
        if self.queue.keys().next() != Some(&place) || self.in_flight >= urgency.calls_at_once() {
            return Err(None);
        }
        self.fill();
        let cost = if urgency == Urgency::Restart { cost } else { cost * self.slowdown() };
        // A call that costs more than the bucket holds takes a full one, and leaves a debt.
        let missing = cost.min(self.size) - self.tokens;
        if missing > 1e-6 {
            return Err(Some(Duration::from_secs_f64(missing / self.per_second)));
        }
        self.tokens -= cost;
        self.in_flight += 1;
        self.queue.remove(&place);
        self.wake_next();
        Ok(())
    }

    fn fill(&mut self) {
        let now = Instant::now();
        self.tokens = (self.tokens + (now - self.filled).as_secs_f64() * self.per_second).min(self.size);
        self.filled = now;
    }

    fn slowdown(&self) -> f64 {
        let faded = |(at, slowdown): (Instant, f64)| {
            slowdown / at.elapsed().div_duration_f64(SLOWDOWN_HALF_LIFE).exp2()
        };
        self.throttled.map_or(1.0, faded).max(1.0)
    }

    fn back_off(&mut self) {
        self.fill();
        self.tokens = self.tokens.min(0.0);
        if self.throttled.is_none_or(|(at, _)| at.elapsed() >= THROTTLE_DEBOUNCE) {
            self.throttled = Some((Instant::now(), (self.slowdown() * 2.0).min(MAX_SLOWDOWN)));
        }
    }

    fn wake_next(&self) {
        if let Some(wakeup) = self.queue.values().next() {
            wakeup.notify_one();
        }
    }
}

/// A call's place in the queue, and then its slot in flight. Dropping it releases either.
pub(super) struct Permit {
    bucket: Arc<Bucket>,
    place: (Urgency, u64),
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut state = self.bucket.state();
        if state.queue.remove(&self.place).is_none() {
            state.in_flight -= 1;
        }
        state.wake_next();
    }
}
