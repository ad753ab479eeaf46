//! Tries every kind of read once, to learn which are denied.

use futures_util::future::join_all;
use strum::IntoEnumIterator;

use super::Reader;
use crate::kinds::Kind;
use crate::model::{Access, AwsError, AwsErrorKind, Permission};

impl Reader {
    pub async fn check_reads(&self) -> Vec<Permission> {
        // A policy can name resources, so try a real one where there is one.
        let subjects = join_all(Kind::iter().map(|kind| self.any(kind))).await;
        let tries =
            Kind::iter().zip(&subjects).flat_map(|(kind, subject)| self.0.checks(kind, subject.as_deref()));
        let has_prices = super::services::pricing::is_available(&self.0.scope.region);
        let tries = tries.filter(|(action, ..)| has_prices || !action.starts_with("pricing:"));
        let judged = tries.map(|(action, needed_for, reply)| async move {
            let access = match reply {
                Some(reply) => access(action, reply.await),
                None => Access::Unknown("no instance to try it on".to_owned()),
            };
            Permission { action, needed_for, access }
        });
        join_all(judged).await
    }

    async fn any(&self, kind: Kind) -> Option<String> {
        Some(self.pages(kind).next().await.ok()??.first()?.key().id.to_string())
    }
}

fn access(action: &str, reply: Result<(), AwsError>) -> Access {
    let Err(error) = reply else { return Access::Allowed };
    match error.kind {
        AwsErrorKind::Denied => Access::Denied(error.denied_by()),
        _ if error.code == "DryRunOperation" => Access::Allowed,
        _ if error.is_loss_of_contact() || error.kind == AwsErrorKind::Unavailable => {
            Access::Failed(error.to_string())
        }
        // EC2 can reject a request before it checks permission, so only its dry run counts.
        _ if action.starts_with("ec2:") => Access::Unknown(error.to_string()),
        AwsErrorKind::NotFound => Access::Allowed,
        AwsErrorKind::Refused if error.code == "ValidationError" => Access::Allowed,
        _ => Access::Unknown(error.to_string()),
    }
}
