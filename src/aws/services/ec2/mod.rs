//! EC2's calls, and its types turned into the model's.

pub mod attributes;
pub mod details;
pub mod instances;
pub mod launch;
pub mod parts;
mod read_ahead;
pub mod reserved;
pub mod templates;
pub mod types;
pub mod volumes;
pub mod writes;

use std::collections::BTreeSet;

use super::{Check, ReadClients};
use crate::aws::word;
use crate::model::AwsError;

pub async fn regions(aws: &ReadClients) -> Result<BTreeSet<String>, AwsError> {
    let reply = aws.caller.call("ec2:DescribeRegions", aws.ec2.describe_regions().send()).await?;
    Ok(reply.regions.into_iter().flatten().filter_map(|region| region.region_name).collect())
}

fn filter(name: &str, values: Vec<String>) -> aws_sdk_ec2::types::Filter {
    aws_sdk_ec2::types::Filter::builder().name(name).set_values(Some(values)).build()
}

fn tag(found: aws_sdk_ec2::types::Tag) -> Option<(String, String)> {
    Some((found.key?, found.value.unwrap_or_default()))
}

/// The reads for instances, those of other services included.
#[rustfmt::skip]
pub fn checks<'a>(aws: &'a ReadClients, instance: Option<&'a str>) -> Vec<Check<'a>> {
    let ReadClients { ec2, autoscaling, quick_pricing, .. } = aws;
    let of_instance = |(action, needed_for, call): Check<'a>| (action, needed_for, call.filter(|_| instance.is_some()));
    let id = instance.unwrap_or("i-00000000000000000");
    let flag = aws_sdk_ec2::types::InstanceAttributeName::DisableApiTermination;
    vec![
        check!(aws, "ec2:DescribeInstances", "instances", ec2.describe_instances().dry_run(true)),
        of_instance(check!(aws, "ec2:DescribeInstanceAttribute", "protection flags", ec2.describe_instance_attribute().instance_id(id).attribute(flag).dry_run(true))),
        check!(aws, "ec2:DescribeInstanceStatus", "status checks", ec2.describe_instance_status().dry_run(true)),
        of_instance(check!(aws, "ec2:GetConsoleOutput", "boot logs", ec2.get_console_output().instance_id(id).dry_run(true))),
        check!(aws, "ec2:DescribeRegions", "--region all", ec2.describe_regions().dry_run(true)),
        check!(aws, "ec2:DescribeInstanceTypes", "any resize", ec2.describe_instance_types().dry_run(true)),
        check!(aws, "ec2:DescribeInstanceTypeOfferings", "resize checks", ec2.describe_instance_type_offerings().dry_run(true)),
        check!(aws, "ec2:DescribeAddresses", "resize checks", ec2.describe_addresses().dry_run(true)),
        check!(aws, "ec2:DescribeVolumes", "resize checks", ec2.describe_volumes().dry_run(true)),
        check!(aws, "ec2:DescribeVolumesModifications", "volume changes", ec2.describe_volumes_modifications().dry_run(true)),
        check!(aws, "ec2:DescribeSnapshots", "--snapshot", ec2.describe_snapshots().owner_ids("self").dry_run(true)),
        check!(aws, "ec2:DescribePlacementGroups", "resize checks", ec2.describe_placement_groups().dry_run(true)),
        check!(aws, "ec2:DescribeInstanceCreditSpecifications", "CPU credits", ec2.describe_instance_credit_specifications().dry_run(true)),
        check!(aws, "autoscaling:DescribeAutoScalingInstances", "resize checks", autoscaling.describe_auto_scaling_instances().max_records(1)),
        check!(aws, "autoscaling:DescribeAutoScalingGroups", "standby, owners", autoscaling.describe_auto_scaling_groups().max_records(1)),
        check!(aws, "ec2:DescribeImages", "launches", ec2.describe_images().owners("self").dry_run(true)),
        check!(aws, "ec2:DescribeKeyPairs", "launches", ec2.describe_key_pairs().dry_run(true)),
        check!(aws, "ec2:DescribeLaunchTemplateVersions", "launches, owners", ec2.describe_launch_template_versions().versions("$Default").dry_run(true)),
        check!(aws, "ec2:DescribeSubnets", "launches", ec2.describe_subnets().dry_run(true)),
        check!(aws, "ec2:DescribeSecurityGroups", "launches, settings", ec2.describe_security_groups().dry_run(true)),
        check!(aws, "ec2:DescribeNetworkInterfaces", "launches, settings", ec2.describe_network_interfaces().dry_run(true)),
        check!(aws, "ec2:DescribeIamInstanceProfileAssociations", "instance profiles", ec2.describe_iam_instance_profile_associations().max_results(5)),
        check!(aws, "pricing:GetProducts", "prices", quick_pricing.get_products().service_code("AmazonEC2").max_results(1)),
        check!(aws, "ec2:DescribeReservedInstances", "advice", ec2.describe_reserved_instances().dry_run(true)),
    ]
}
