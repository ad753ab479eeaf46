//! The one write that a preview may make: a change set that is read and then deleted.
//!
//! This handle can neither execute a change set nor create a stack.

use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock},
    time::Duration,
};

use aws_sdk_cloudformation::Client;
use jiff::{SignedDuration, Timestamp};
use tokio::{
    sync::{oneshot, watch},
    time::Instant,
};

use super::change_sets::{CREATE, ChangeSets};
use crate::aws::{Urgency, calls::Caller};
use crate::kinds::stack::{ChangeSet, Deployment, Forecast, ResourceChange, SCRATCH_PREFIX, Stack, Template};
use crate::model::{AwsError, AwsErrorKind, without_secrets};

const CREATE_TIMEOUT: Duration = Duration::from_mins(5);
const RETRY_LIMIT: Duration = Duration::from_secs(20);
/// Longer than any preview lasts, so only a process that was killed leaves one this old.
const ORPHANED_AFTER: SignedDuration = SignedDuration::from_mins(30);

/// The scratch change sets of this process that are not deleted yet. They outlive any one session.
static UNDELETED: LazyLock<watch::Sender<BTreeSet<String>>> = LazyLock::new(watch::Sender::default);

/// Each as "NAME of stack STACK".
pub fn scratch_sets() -> BTreeSet<String> {
    UNDELETED.borrow().clone()
}

/// Waits until all are deleted. The process must not exit before then.
pub async fn scratch_sets_deleted() {
    let _ = UNDELETED.subscribe().wait_for(BTreeSet::is_empty).await;
}

#[derive(Clone)]
pub struct Scratch {
    pub(in crate::aws) client: Client,
    pub(in crate::aws) caller: Arc<Caller>,
}

impl Scratch {
    /// The work has a task of its own, so dropping this future still deletes the change set.
    pub async fn forecast(&self, stack: &str, deployment: &Deployment) -> Forecast {
        let name = format!("{SCRATCH_PREFIX}{:012x}", fastrand::u64(..1 << 48));
        let label = format!("{name} of stack {}", Stack::name_in(stack));
        UNDELETED.send_modify(|sets| sets.extend([label.clone()]));
        // A change set of type CREATE would create a stack, which a preview must never do.
        let deployment = Deployment { creates: false, ..deployment.clone() };
        let (Self { client, caller }, stack) = (self.clone(), stack.to_owned());
        let (sender, answer) = oneshot::channel();
        tokio::spawn(Urgency::Apply.of(async move {
            let sets = ChangeSets { client: &client, caller: &caller, stack: &stack };
            let forecast = create_and_delete(sets, name, &deployment, || sender.is_closed()).await;
            UNDELETED.send_modify(|sets| _ = sets.remove(&label));
            let _ = sender.send(forecast);
        }));
        answer.await.unwrap_or_else(|_| forecast_of(Err(AwsError::local("the preview was cut short"))))
    }
}

fn forecast_of(set: Result<ChangeSet, AwsError>) -> Forecast {
    Forecast { set, template: None, left_behind: None }
}

async fn create_and_delete(
    sets: ChangeSets<'_>,
    name: String,
    deployment: &Deployment,
    cancelled: impl Fn() -> bool,
) -> Forecast {
    let mut may_exist = false;
    let created = call_with_retry(
        || sets.create(&name, deployment, !deployment.skips_nested),
        |error| may_exist |= error.may_have_taken_effect(),
    );
    let mut forecast = forecast_of(match created.await {
        Err(error) if !may_exist => return forecast_of(Err(error)),
        Err(error) => Err(error),
        Ok(()) => wait_until_created(sets, &name, deployment, &cancelled).await,
    });
    if forecast.set.as_ref().is_ok_and(|set| set.can_execute() || set.is_empty())
        && matches!(deployment.template, Some(Template::Url(_)))
    {
        forecast.template = sets.template(Some(&name)).await.ok().flatten().map(Arc::from);
    }
    let deleted = call_with_retry(|| sets.delete(&name), |_| ()).await;
    forecast.left_behind = deleted.err().map(|error| (name, error));
    if forecast.left_behind.is_none() && !cancelled() {
        delete_orphans(sets).await;
    }
    forecast
}

async fn wait_until_created(
    sets: ChangeSets<'_>,
    name: &str,
    deployment: &Deployment,
    cancelled: impl Fn() -> bool,
) -> Result<ChangeSet, AwsError> {
    let began = Instant::now();
    loop {
        match call_with_retry(|| sets.describe(name), |_| ()).await? {
            Some(mut set) if !set.is_being_made() => {
                let secrets = Vec::from_iter(deployment.secrets());
                ResourceChange::conceal(&mut set.changes, &deployment.secret, &secrets);
                // Masking a short secret could damage the reason by which an empty change set is known.
                if !set.is_empty() {
                    set.reason = set.reason.map(|reason| without_secrets(&reason, deployment.secrets()));
                }
                set.parameters.clear();
                return Ok(set);
            }
            None if began.elapsed() >= RETRY_LIMIT => {
                let action = "cloudformation:DescribeChangeSet";
                return Err(AwsError::new(AwsErrorKind::NotFound, action, "the change set is not there"));
            }
            _ if cancelled() || began.elapsed() >= CREATE_TIMEOUT => {
                let message = "the change set was not ready in 5m";
                return Err(AwsError::new(AwsErrorKind::Unavailable, CREATE, message));
            }
            _ => pause(began).await,
        }
    }
}

/// The client does not retry, since it must be known whether a call may have taken effect.
async fn call_with_retry<T, F: Future<Output = Result<T, AwsError>>>(
    call: impl Fn() -> F,
    mut note: impl FnMut(&AwsError),
) -> Result<T, AwsError> {
    let began = Instant::now();
    loop {
        let error = match call().await {
            Err(error) => error,
            done => return done,
        };
        note(&error);
        let limit = match error.kind {
            AwsErrorKind::Lagging => CREATE_TIMEOUT,
            AwsErrorKind::Throttled => RETRY_LIMIT,
            _ if error.may_have_taken_effect() => RETRY_LIMIT,
            _ => Duration::ZERO,
        };
        if began.elapsed() >= limit {
            return Err(error);
        }
        pause(began).await;
    }
}

async fn pause(began: Instant) {
    tokio::time::sleep((began.elapsed() / 4).clamp(Duration::from_millis(250), Duration::from_secs(3))).await;
}

/// Deletes the scratch change sets that killed previews have left on this stack.
async fn delete_orphans(sets: ChangeSets<'_>) {
    let is_orphan = |set: &ChangeSet| {
        set.name.starts_with(SCRATCH_PREFIX)
            && set.description.as_ref().is_some_and(|it| it.starts_with(Deployment::DESCRIBED_AS))
            && set.created.is_some_and(|at| Timestamp::now().duration_since(at) > ORPHANED_AFTER)
    };
    for orphan in sets.list().await.unwrap_or_default().into_iter().filter(is_orphan) {
        let _ = sets.delete(&orphan.id).await;
    }
}
