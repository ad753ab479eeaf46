//! Finds the CloudWatch agent's memory metrics. A read needs the exact dimensions, and each fleet has its own.

use std::collections::HashMap;

use aws_sdk_cloudwatch::types as sdk;

use super::queries::{self, Query};
use crate::aws::{calls::retry_throttled, services::ReadClients};
use crate::kinds::instance::{Instance, Metric};
use crate::model::AwsError;

/// Any of an instance's series may hold its peak, so one with more than this gets none.
const MAX_SERIES: usize = 50;

/// The queries for each of the instances, in their order.
pub async fn memory_queries(aws: &ReadClients, instances: &[&Instance]) -> Result<Vec<Vec<Query>>, AwsError> {
    let mut found = vec![Vec::new(); instances.len()];
    let mut owners = HashMap::<String, Vec<usize>>::new();
    for (index, instance) in instances.iter().enumerate() {
        let host = instance.private_ip.as_ref().map(|address| format!("ip-{}", address.replace('.', "-")));
        for name in host.into_iter().chain([instance.key.id.to_string()]) {
            owners.entry(name).or_default().push(index);
        }
    }
    for source in queries::of_agent(instances.iter().any(|it| it.windows)) {
        let mut listed = vec![Vec::new(); instances.len()];
        for metric in list(aws, source.1).await? {
            let host = || dimension(&metric, "host")?.split('.').next();
            // Two VPCs can hold one address, and a host name then says nothing.
            if let Some([index]) = dimension(&metric, "InstanceId")
                .or_else(host)
                .and_then(|it| owners.get(it))
                .map(Vec::as_slice)
            {
                listed[*index].push(metric);
            }
        }
        for ((queries, mut metrics), instance) in found.iter_mut().zip(listed).zip(instances) {
            if metrics.iter().any(|it| dimension(it, "InstanceId").is_some()) {
                metrics.retain(|it| dimension(it, "InstanceId").is_some());
            }
            if metrics.len() > MAX_SERIES {
                continue;
            }
            let is_former = |it: &sdk::Metric| {
                dimension(it, "InstanceType").is_some_and(|name| name != instance.instance_type)
            };
            let (former, present): (Vec<_>, Vec<_>) = metrics.into_iter().partition(is_former);
            let former =
                former.into_iter().map(|it| Query { series: Metric::FormerType, ..Query::new(*source, it) });
            let present = present.into_iter().map(|it| Query::new(*source, it));
            if Vec::is_empty(queries) {
                queries.extend(present.chain(former));
            }
        }
    }
    Ok(found)
}

async fn list(aws: &ReadClients, name: &str) -> Result<Vec<sdk::Metric>, AwsError> {
    let request = aws.cloudwatch.list_metrics().namespace("CWAgent").metric_name(name);
    let send = |token| request.clone().set_next_token(token).send();
    retry_throttled(|| aws.caller.paginate("cloudwatch:ListMetrics", send, |it| (it.metrics, it.next_token)))
        .await
}

fn dimension<'a>(metric: &'a sdk::Metric, name: &str) -> Option<&'a str> {
    metric.dimensions().iter().find(|it| it.name() == Some(name))?.value()
}
