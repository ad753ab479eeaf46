//! The handle that can write.

use std::sync::Arc;

use aws_config::SdkConfig;
use aws_smithy_types::retry::RetryConfig;

use super::{
    batch,
    calls::{Caller, client},
    cloudformation, ec2,
};
use crate::model::{Action, Fault, FaultKind, Kind, Launch};

/// The right to make a [`Writer`].
pub struct WriteAccess(Writer);

impl WriteAccess {
    pub(super) fn new(config: &SdkConfig, caller: Arc<Caller>) -> Self {
        // The engine retries writes itself. The SDK would hide from it that an attempt got no
        // reply and may have taken effect, and would sit on a capacity error without a word.
        let config = config.to_builder().retry_config(RetryConfig::disabled()).build();
        Self(Writer {
            ec2: client!(aws_sdk_ec2, &config, caller),
            cloudformation: client!(aws_sdk_cloudformation, &config, caller),
            batch: client!(aws_sdk_batch, &config, caller),
            caller,
        })
    }

    pub fn scratch(&self) -> super::Scratch {
        let Writer { cloudformation: client, caller, .. } = self.writer();
        super::Scratch { client, caller }
    }

    pub fn writer(&self) -> Writer {
        self.0.clone()
    }
}

#[derive(Clone)]
pub struct Writer {
    pub(super) ec2: aws_sdk_ec2::Client,
    pub(super) cloudformation: aws_sdk_cloudformation::Client,
    pub(super) batch: aws_sdk_batch::Client,
    pub(super) caller: Arc<Caller>,
}

/// What a dry run shows. It speaks of permission only, never of state or capacity.
#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    Permitted,
    Denied(Fault),
    Inconclusive(Fault),
    /// The endpoint took the dry run for the real thing, so no more may be sent.
    Performed,
}

impl Writer {
    /// How many resources one call for `action` can cover.
    pub fn ids_per_call(kind: Kind, action: &Action) -> usize {
        match (kind, action) {
            (
                Kind::Instance,
                Action::SetTags(_) | Action::RemoveTags(_) | Action::Start | Action::Stop | Action::Reboot,
            ) => 200,
            // One protected instance fails a terminate call while those in other zones still go.
            _ => 1,
        }
    }

    /// For an action that EC2 allows few calls of: about how long its next call must wait. Meanwhile
    /// other resources can join that call.
    pub fn queue_delay(&self, action: &Action) -> Option<std::time::Duration> {
        (*action == Action::Start).then(|| self.caller.pacer.delay(&self.caller.scope, "ec2:StartInstances"))
    }

    /// Gives the ids that, by the reply, needed no such write. Unlike a read, that cannot be out of date.
    pub async fn send(&self, kind: Kind, ids: &[String], action: &Action) -> Result<Vec<String>, Fault> {
        match kind {
            Kind::Instance if matches!(action, Action::Stop | Action::ForceStop) => {
                return ec2::writes::stop(self, ids, action, false).await;
            }
            Kind::Instance => ec2::writes::send(self, ids, action, false).await?,
            Kind::Stack => cloudformation::send(self, ids, action).await?,
            Kind::Environment => batch::writes::send(self, ids, action).await?,
        }
        Ok(Vec::new())
    }

    /// Gives the new instance's id.
    pub async fn launch(&self, launch: &Launch, user_data: Option<&[u8]>) -> Result<String, Fault> {
        ec2::launch::send(self, launch, user_data).await
    }

    /// Only EC2 has dry runs.
    pub async fn probe(&self, ids: &[String], action: &Action) -> Probe {
        match ec2::writes::send(self, ids, action, true).await {
            Ok(()) => Probe::Performed,
            Err(fault) if fault.code == "DryRunOperation" => Probe::Permitted,
            Err(fault) if fault.kind == FaultKind::Denied => Probe::Denied(fault),
            Err(fault) => Probe::Inconclusive(fault),
        }
    }
}

pub(super) fn no_such_write(action: &Action) -> Fault {
    Fault::local(format!("there is no call to {action} for these resources"))
}
