//! The reads that take a scratch change set. Only a preview makes them.

use std::sync::Arc;

use futures_util::future::join_all;

use super::Session;
use crate::kinds::stack::{Deployment, StackFact, StackRead};
use crate::model::{AwsError, Fact, Read, Reading, ResourceKey};

impl Session {
    /// As [`Self::read`], which leaves a forecast unanswered.
    pub(in crate::engine) async fn read_for_preview(
        &self,
        reads: impl IntoIterator<Item = Read>,
    ) -> Vec<(Read, Reading)> {
        let (mut plain, mut forecasts) = (Vec::new(), Vec::new());
        let (advised, reads): (Vec<_>, Vec<_>) =
            reads.into_iter().partition(|it| matches!(it, Read::Advice(_)));
        for read in reads {
            let Read::Stack(key, StackRead::Forecast(deployment)) = read.clone() else {
                plain.push(read);
                continue;
            };
            forecasts.push(async move { (read, self.forecast(&key, &deployment).await) });
        }
        let (mut readings, forecasts) = tokio::join!(self.read_with_retry(plain), join_all(forecasts));
        readings.extend(forecasts);
        readings.extend(self.recent_advice(advised).await);
        readings
    }

    async fn forecast(&self, key: &ResourceKey, deployment: &Deployment) -> Reading {
        if self.is_off_limits(key).await {
            return Err(AwsError::local("no change set is made for what is off limits"));
        }
        let there = self.elsewhere(&key.scope)?;
        let access = there.as_deref().unwrap_or(self).write_access.as_ref();
        let scratch = access.ok_or_else(|| AwsError::local("read-only mode makes no change set"))?.scratch();
        let forecast = scratch.forecast(&key.id, deployment).await;
        Ok(Fact::Stack(Arc::new(StackFact::Forecast(Some(forecast)))))
    }
}
