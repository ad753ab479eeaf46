//! A folder or file for each service, and the SDK's clients for one region.

/// A [`Check`] that sends this request.
macro_rules! check {
    ($aws:ident, $action:literal, $needed_for:literal, $request:expr) => {
        (
            $action,
            $needed_for,
            Some(Box::pin(async move { $aws.caller.call($action, $request.send()).await.map(drop) }) as _),
        )
    };
}

pub mod autoscaling;
pub mod batch;
pub mod cloudformation;
pub mod cloudtrail;
pub mod cloudwatch;
pub mod ec2;
pub mod load_balancing;
pub mod pricing;
pub mod s3;
pub mod volume_pricing;

use std::{collections::HashMap, sync::Arc, time::Duration};

use aws_config::SdkConfig;
use aws_smithy_types::{retry::RetryConfig, timeout::TimeoutConfig};
use aws_types::sdk_ua_metadata::FrameworkMetadata;
use futures_util::future::BoxFuture;

use super::{
    calls::{Caller, client},
    regions::pricing_region,
};
use crate::kinds::{Kind, Resource};
use crate::model::{Action, AwsError, Fact, Scope};

/// Reads that a change can do without get one short try, so that they delay nothing.
const OPTIONAL_TIMEOUT: Duration = Duration::from_secs(3);
const MEMBERSHIP_TIMEOUT: Duration = Duration::from_secs(8);
const TRAIL_TIMEOUT: Duration = Duration::from_secs(20);
const LARGE_REPLY_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct ReadClients {
    pub scope: Scope,
    pub caller: Caller,
    pub ec2: aws_sdk_ec2::Client,
    pub cloudformation: aws_sdk_cloudformation::Client,
    pub batch: aws_sdk_batch::Client,
    pub autoscaling: aws_sdk_autoscaling::Client,
    pub cloudtrail: aws_sdk_cloudtrail::Client,
    pub cloudwatch: aws_sdk_cloudwatch::Client,
    pub load_balancing: aws_sdk_elasticloadbalancingv2::Client,
    pub quick_pricing: aws_sdk_pricing::Client,
    pub pricing: aws_sdk_pricing::Client,
}

/// Facts by resource id, from a call that covers many.
pub(super) type ById = Result<HashMap<String, Fact>, AwsError>;

/// One page of a listing, and the token for the next.
pub(super) type Page = Result<(Vec<Resource>, Option<String>), AwsError>;

impl ReadClients {
    /// Only EC2 takes a `size`.
    pub async fn page(&self, kind: Kind, size: i32, token: Option<String>) -> Page {
        match kind {
            Kind::Instance => ec2::instances::page(self, size, token).await,
            Kind::Stack => cloudformation::page(self, token).await,
            Kind::Environment => batch::page(self, &[], token).await,
        }
    }

    /// One try at each read that the kind needs. `subject` is a resource to try them on, if there is one.
    pub fn checks<'a>(&'a self, kind: Kind, subject: Option<&'a str>) -> Vec<Check<'a>> {
        match kind {
            Kind::Instance => ec2::checks(self, subject)
                .into_iter()
                .chain(cloudtrail::checks(self))
                .chain(cloudwatch::checks(self))
                .chain(load_balancing::checks(self))
                .collect(),
            Kind::Stack => cloudformation::checks(self, subject),
            Kind::Environment => batch::checks(self),
        }
    }

    pub fn new(config: &SdkConfig, caller: Caller) -> Self {
        let scope = caller.scope.clone();
        let within = |timeout: Duration| TimeoutConfig::builder().operation_timeout(timeout).build();
        let optional = |timeout| {
            config.to_builder().retry_config(RetryConfig::disabled()).timeout_config(within(timeout))
        };
        let pricing = |timeout| {
            let config = optional(timeout).region(pricing_region(&scope.region)).build();
            client!(aws_sdk_pricing, &config, caller)
        };
        // A network that reaches only EC2 must not hold up a preview. Throttling is still retried.
        let membership = config.to_builder().timeout_config(within(MEMBERSHIP_TIMEOUT)).build();
        Self {
            ec2: client!(aws_sdk_ec2, config, caller),
            cloudformation: client!(aws_sdk_cloudformation, config, caller),
            batch: client!(aws_sdk_batch, config, caller),
            autoscaling: client!(aws_sdk_autoscaling, &membership, caller),
            cloudtrail: client!(aws_sdk_cloudtrail, &optional(TRAIL_TIMEOUT).build(), caller),
            cloudwatch: client!(aws_sdk_cloudwatch, &optional(LARGE_REPLY_TIMEOUT).build(), caller),
            load_balancing: client!(aws_sdk_elasticloadbalancingv2, &membership, caller),
            quick_pricing: pricing(OPTIONAL_TIMEOUT),
            pricing: pricing(LARGE_REPLY_TIMEOUT),
            scope,
            caller,
        }
    }
}

#[derive(Clone)]
pub(super) struct WriteClients {
    pub ec2: aws_sdk_ec2::Client,
    pub cloudformation: aws_sdk_cloudformation::Client,
    pub batch: aws_sdk_batch::Client,
    pub autoscaling: aws_sdk_autoscaling::Client,
    pub load_balancing: aws_sdk_elasticloadbalancingv2::Client,
    pub caller: Arc<Caller>,
    /// The id of the run, for the tags of its snapshots.
    pub run: Arc<str>,
}

impl WriteClients {
    pub async fn send(&self, kind: Kind, ids: &[String], action: &Action) -> Result<Vec<String>, AwsError> {
        match kind {
            Kind::Instance => ec2::writes::send(self, ids, action, false).await,
            Kind::Stack => cloudformation::send(self, ids, action).await.map(|()| Vec::new()),
            Kind::Environment => batch::writes::send(self, ids, action).await.map(|()| Vec::new()),
        }
    }

    /// Names the run in the user agent, by which its calls are known again in CloudTrail.
    pub fn for_run(mut self, run: &str) -> Self {
        if let Ok(mark) = FrameworkMetadata::new(cloudtrail::RUN_MARK, Some(run.to_owned())) {
            macro_rules! mark {
                ($($client:ident: $sdk:ident),*) => {$(
                    let config = self.$client.config().to_builder().framework_metadata(mark.clone());
                    self.$client = $sdk::Client::from_conf(config.build());
                )*};
            }
            mark!(
                ec2: aws_sdk_ec2, cloudformation: aws_sdk_cloudformation, batch: aws_sdk_batch,
                autoscaling: aws_sdk_autoscaling, load_balancing: aws_sdk_elasticloadbalancingv2
            );
        }
        Self { run: run.into(), ..self }
    }

    pub fn new(config: &SdkConfig, caller: Arc<Caller>) -> Self {
        // The engine retries writes itself. The SDK would hide from it that an attempt got no
        // reply and may have taken effect, and would retry a capacity error silently.
        let config = config.to_builder().retry_config(RetryConfig::disabled()).build();
        Self {
            ec2: client!(aws_sdk_ec2, &config, caller),
            cloudformation: client!(aws_sdk_cloudformation, &config, caller),
            batch: client!(aws_sdk_batch, &config, caller),
            autoscaling: client!(aws_sdk_autoscaling, &config, caller),
            load_balancing: client!(aws_sdk_elasticloadbalancingv2, &config, caller),
            caller,
            run: Arc::default(),
        }
    }
}

pub(super) fn no_such_write(action: &Action) -> AwsError {
    AwsError::local(format!("there is no call to {action} for these resources"))
}

/// An IAM action, what it is needed for, and a call that tries it, if one can be made.
pub(super) type Check<'a> = (&'static str, &'static str, Option<BoxFuture<'a, Result<(), AwsError>>>);
