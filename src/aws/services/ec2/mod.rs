//! EC2's calls, and its types turned into the model's.

pub mod attributes;
pub mod details;
pub mod instances;
pub mod launch;
pub mod parts;
pub mod types;
pub mod writes;

use std::collections::BTreeSet;

use super::ReadClients;
use crate::aws::word;
use crate::model::AwsError;

pub async fn regions(aws: &ReadClients) -> Result<BTreeSet<String>, AwsError> {
    let reply = aws.caller.call("ec2:DescribeRegions", aws.ec2.describe_regions().send()).await?;
    Ok(reply.regions.into_iter().flatten().filter_map(|region| region.region_name).collect())
}

fn filter(name: &str, values: Vec<String>) -> aws_sdk_ec2::types::Filter {
    aws_sdk_ec2::types::Filter::builder().name(name).set_values(Some(values)).build()
}
