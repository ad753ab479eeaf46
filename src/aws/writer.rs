//! The handle that can write.

use std::sync::Arc;

use aws_config::SdkConfig;

use super::{
    calls::Caller,
    services::{WriteClients, ec2},
};
use crate::kinds::{
    Kind,
    instance::{InstanceAction, Launch},
};
use crate::model::{Action, AwsError, AwsErrorKind};

/// The right to make a [`Writer`].
pub struct WriteAccess(Writer);

impl WriteAccess {
    pub(super) fn new(config: &SdkConfig, caller: Arc<Caller>) -> Self {
        Self(Writer(WriteClients::new(config, caller)))
    }

    pub fn scratch(&self) -> super::Scratch {
        let Writer(WriteClients { cloudformation: client, caller, .. }) = self.writer();
        super::Scratch { client, caller }
    }

    pub fn writer(&self) -> Writer {
        self.0.clone()
    }
}

#[derive(Clone)]
pub struct Writer(WriteClients);

/// The result of a dry run, which checks permission only, never state or capacity.
#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    Permitted,
    Denied(AwsError),
    Inconclusive(AwsError),
    /// The endpoint ignored the dry-run flag and made the change, so no more may be sent.
    Performed,
}

impl Writer {
    pub fn for_run(self, run: &str) -> Self {
        Self(self.0.for_run(run))
    }

    /// How many resources one call for `action` can cover.
    pub fn ids_per_call(kind: Kind, action: &Action) -> usize {
        use InstanceAction::{Reboot, Start, Stop};
        // Not a terminate: one protected instance fails that call, while those in other zones still go.
        let takes_many = matches!(
            action,
            Action::SetTags(_) | Action::RemoveTags(_) | Action::Instance(Start | Stop | Reboot)
        );
        if kind == Kind::Instance && takes_many { 200 } else { 1 }
    }

    /// For an action with a low rate limit: about how long its next call must wait. Meanwhile other
    /// resources can join that call.
    pub fn queue_delay(&self, action: &Action) -> Option<std::time::Duration> {
        (*action == InstanceAction::Start)
            .then(|| self.0.caller.pacer.delay(&self.0.caller.scope, "ec2:StartInstances"))
    }

    /// Returns the ids that the reply shows were already in that state. Unlike a read, it cannot be stale.
    pub async fn send(&self, kind: Kind, ids: &[String], action: &Action) -> Result<Vec<String>, AwsError> {
        self.0.send(kind, ids, action).await
    }

    /// Returns the new instance's id.
    pub async fn launch(&self, launch: &Launch, user_data: Option<&[u8]>) -> Result<String, AwsError> {
        ec2::launch::send(&self.0, launch, user_data).await
    }

    /// Only EC2 has dry runs.
    pub async fn probe(&self, ids: &[String], action: &Action) -> Probe {
        match ec2::writes::send(&self.0, ids, action, true).await {
            Ok(_) => Probe::Performed,
            Err(error) if error.code == "DryRunOperation" => Probe::Permitted,
            Err(error) if error.kind == AwsErrorKind::Denied => Probe::Denied(error),
            Err(error) => Probe::Inconclusive(error),
        }
    }
}
