//! Tries every kind of read once, to learn which are denied.

use aws_sdk_ec2::types::InstanceAttributeName;
use futures_util::{
    FutureExt,
    future::{BoxFuture, join_all},
};

use super::{
    Reader,
    services::{ReadClients, cloudwatch},
};
use crate::kinds::Kind;
use crate::model::{Access, AwsError, AwsErrorKind, Permission};

/// AWS checks permission before it looks for a thing, so a name that matches nothing will do.
const NOTHING: &str = "refit-doctor";
const NO_DETECTION: &str = "00000000-0000-0000-0000-000000000000";

type Try<'a> = (&'static str, &'static str, Option<BoxFuture<'a, Result<(), AwsError>>>);

impl Reader {
    pub async fn check_reads(&self) -> Vec<Permission> {
        // A policy can name resources, so a real one is the better subject.
        let (instance, stack) = tokio::join!(self.any(Kind::Instance), self.any(Kind::Stack));
        let tries = self.tries(instance.as_deref(), stack.as_deref().unwrap_or(NOTHING));
        let has_prices = super::services::pricing::is_available(&self.0.scope.region);
        let tries = tries.into_iter().filter(|(action, ..)| has_prices || !action.starts_with("pricing:"));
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

    #[rustfmt::skip]
    fn tries<'a>(&'a self, instance: Option<&'a str>, stack: &'a str) -> Vec<Try<'a>> {
        let ReadClients { ec2, cloudformation: stacks, batch, autoscaling, quick_pricing, caller, .. } = &self.0;
        macro_rules! read {
            ($action:literal, $needed_for:literal, $request:expr) => {
                ($action, $needed_for, Some(caller.call($action, $request.send()).map(|it| it.map(drop)).boxed()))
            };
        }
        macro_rules! dry {
            ($action:literal, $needed_for:literal, $request:expr) => { read!($action, $needed_for, $request.dry_run(true)) };
        }
        let of_instance = |(action, needed_for, reply): Try<'a>| (action, needed_for, reply.filter(|_| instance.is_some()));
        let id = instance.unwrap_or("i-00000000000000000");
        let flag = InstanceAttributeName::DisableApiTermination;
        vec![
            dry!("ec2:DescribeInstances", "instances", ec2.describe_instances()),
            of_instance(dry!("ec2:DescribeInstanceAttribute", "protection flags", ec2.describe_instance_attribute().instance_id(id).attribute(flag))),
            dry!("ec2:DescribeInstanceStatus", "status checks", ec2.describe_instance_status()),
            of_instance(dry!("ec2:GetConsoleOutput", "boot logs", ec2.get_console_output().instance_id(id))),
            dry!("ec2:DescribeRegions", "--region all", ec2.describe_regions()),
            dry!("ec2:DescribeInstanceTypes", "any resize", ec2.describe_instance_types()),
            dry!("ec2:DescribeInstanceTypeOfferings", "resize checks", ec2.describe_instance_type_offerings()),
            dry!("ec2:DescribeAddresses", "resize checks", ec2.describe_addresses()),
            dry!("ec2:DescribeVolumes", "resize checks", ec2.describe_volumes()),
            dry!("ec2:DescribePlacementGroups", "resize checks", ec2.describe_placement_groups()),
            dry!("ec2:DescribeInstanceCreditSpecifications", "CPU credits", ec2.describe_instance_credit_specifications()),
            read!("autoscaling:DescribeAutoScalingInstances", "resize checks", autoscaling.describe_auto_scaling_instances().max_records(1)),
            dry!("ec2:DescribeImages", "launches", ec2.describe_images().owners("self")),
            dry!("ec2:DescribeKeyPairs", "launches", ec2.describe_key_pairs()),
            dry!("ec2:DescribeLaunchTemplateVersions", "launches", ec2.describe_launch_template_versions().versions("$Default")),
            dry!("ec2:DescribeSubnets", "launches", ec2.describe_subnets()),
            dry!("ec2:DescribeSecurityGroups", "launches, settings", ec2.describe_security_groups()),
            dry!("ec2:DescribeNetworkInterfaces", "launches, settings", ec2.describe_network_interfaces()),
            read!("ec2:DescribeIamInstanceProfileAssociations", "instance profiles", ec2.describe_iam_instance_profile_associations().max_results(5)),
            read!("pricing:GetProducts", "prices", quick_pricing.get_products().service_code("AmazonEC2").max_results(1)),
            ("cloudwatch:GetMetricData", "the CPU chart", Some(cloudwatch::cpu(&self.0, id).map(|it| it.map(drop)).boxed())),
            read!("cloudformation:DescribeStacks", "stacks", stacks.describe_stacks()),
            read!("cloudformation:DescribeStackEvents", "stack events", stacks.describe_stack_events().stack_name(stack)),
            read!("cloudformation:ListStackResources", "stack resources", stacks.list_stack_resources().stack_name(stack)),
            read!("cloudformation:GetTemplate", "templates", stacks.get_template().stack_name(stack)),
            read!("cloudformation:GetTemplateSummary", "stack updates", stacks.get_template_summary().stack_name(stack)),
            read!("cloudformation:GetStackPolicy", "stack policies", stacks.get_stack_policy().stack_name(stack)),
            read!("cloudformation:ListChangeSets", "change sets", stacks.list_change_sets().stack_name(stack)),
            read!("cloudformation:DescribeChangeSet", "change sets", stacks.describe_change_set().stack_name(stack).change_set_name(NOTHING)),
            read!("cloudformation:DescribeEvents", "validation errors", stacks.describe_events().stack_name(stack)),
            read!("cloudformation:ListImports", "stack deletions", stacks.list_imports().export_name(NOTHING)),
            read!("cloudformation:DescribeStackResourceDrifts", "drift", stacks.describe_stack_resource_drifts().stack_name(stack)),
            read!("cloudformation:DescribeStackDriftDetectionStatus", "drift", stacks.describe_stack_drift_detection_status().stack_drift_detection_id(NO_DETECTION)),
            read!("batch:DescribeComputeEnvironments", "Batch", batch.describe_compute_environments().max_results(1)),
            read!("batch:DescribeJobQueues", "Batch", batch.describe_job_queues().max_results(1)),
        ]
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
        // EC2 can find fault with a request before it checks permission, so only its dry run counts.
        _ if action.starts_with("ec2:") => Access::Unknown(error.to_string()),
        AwsErrorKind::NotFound => Access::Allowed,
        AwsErrorKind::Refused if error.code == "ValidationError" => Access::Allowed,
        _ => Access::Unknown(error.to_string()),
    }
}
