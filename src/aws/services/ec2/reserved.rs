//! The account's Reserved Instances.

use aws_sdk_ec2::types as sdk;

use super::filter;
use crate::aws::{present, services::ReadClients, timestamp, word};
use crate::kinds::instance::ReservedInstances;
use crate::model::AwsError;

pub async fn active(aws: &ReadClients) -> Result<Vec<ReservedInstances>, AwsError> {
    let request = aws.ec2.describe_reserved_instances().filters(filter("state", vec!["active".into()]));
    let reply = aws.caller.call("ec2:DescribeReservedInstances", request.send()).await?;
    let reserved = |it: sdk::ReservedInstances| {
        Some(ReservedInstances {
            instance_type: word(it.instance_type)?,
            count: it.instance_count.unwrap_or(1),
            zone: present(it.availability_zone),
            // Accounts that once had EC2-Classic get this suffix, and others do not.
            platform: word(it.product_description)?.trim_end_matches(" (Amazon VPC)").to_owned(),
            tenancy: word(it.instance_tenancy).unwrap_or_else(|| "default".into()),
            end: it.end.as_ref().and_then(timestamp),
        })
    };
    Ok(reply.reserved_instances.into_iter().flatten().filter_map(reserved).collect())
}
