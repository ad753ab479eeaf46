//! The target groups of application, network and gateway load balancers.

use aws_sdk_elasticloadbalancingv2::types as sdk;
use futures_util::future::try_join_all;

use super::{Check, ReadClients, WriteClients};
use crate::aws::{calls::retry_throttled, paging::all_pages, scans::Scan};
use crate::kinds::instance::{Registration, TargetHealth, TargetState, Targets};
use crate::model::{AwsError, AwsErrorKind, Value};

const GROUP_NOT_FOUND: &str = "TargetGroupNotFound";
const GROUPS_PER_PAGE: i32 = 400;

/// The targets of every group in this VPC that a load balancer uses. AWS has no lookup by instance.
pub async fn scan(aws: &ReadClients, vpc_id: &str) -> Result<Targets, AwsError> {
    const ACTION: &str = "elasticloadbalancing:DescribeTargetGroups";
    let page = |marker| async move {
        let request =
            aws.load_balancing.describe_target_groups().page_size(GROUPS_PER_PAGE).set_marker(marker);
        let reply = aws.caller.call(ACTION, request.send()).await?;
        Ok((reply.target_groups.ok_or_else(|| incomplete(ACTION))?, reply.next_marker))
    };
    let is_relevant = |group: &sdk::TargetGroup| {
        let holds_instances =
            !matches!(group.target_type, Some(sdk::TargetTypeEnum::Lambda | sdk::TargetTypeEnum::Alb));
        holds_instances && group.vpc_id() == Some(vpc_id) && !group.load_balancer_arns().is_empty()
    };
    let groups = all_pages(page).await?.into_iter().filter(is_relevant);
    let arns: Vec<_> = groups.filter_map(|it| it.target_group_arn).collect();
    let progress = &aws.caller.log.begin_scan(crate::aws::scans::Scanned::TargetGroups, arns.len());
    let reads = arns.iter().map(|arn| async move {
        let targets = retry_throttled(|| health(aws, arn)).await;
        progress.iter().for_each(Scan::advance);
        targets
    });
    Ok(Targets::merged(&try_join_all(reads).await?))
}

/// A list that is left out would pass for no load balancer, or for a finished drain.
fn incomplete(action: &'static str) -> AwsError {
    AwsError::new(AwsErrorKind::Garbled, action, "the reply leaves part of its list out")
}

pub async fn health(aws: &ReadClients, group: &str) -> Result<Targets, AwsError> {
    const ACTION: &str = "elasticloadbalancing:DescribeTargetHealth";
    let request = aws.load_balancing.describe_target_health().target_group_arn(group);
    let listed = match aws.caller.call(ACTION, request.send()).await {
        Err(error) if error.code == GROUP_NOT_FOUND => return Ok(Targets::deleted(group)),
        reply => reply?.target_health_descriptions,
    };
    let listed = listed.filter(|all| all.iter().all(|it| it.target().is_some_and(|it| it.id.is_some())));
    Ok(listed.ok_or_else(|| incomplete(ACTION))?.into_iter().filter_map(|it| target(group, it)).collect())
}

fn target(group: &str, found: sdk::TargetHealthDescription) -> Option<TargetHealth> {
    use sdk::TargetHealthStateEnum as State;
    let (target, health) = (found.target?, found.target_health);
    let state = match health.as_ref().map(|it| (it.state(), it.reason())) {
        Some((_, Some(sdk::TargetHealthReasonEnum::NotRegistered))) => return None,
        Some((Some(State::Healthy), _)) => TargetState::Healthy,
        Some((Some(State::Initial), _)) => TargetState::Initial,
        Some((Some(State::Draining), _)) => TargetState::Draining,
        // The second is a failed target whose connections are kept. It is still registered.
        Some((Some(State::Unhealthy | State::UnhealthyDraining), _)) => TargetState::Unhealthy,
        Some((Some(State::Unused), _)) => TargetState::Unused,
        Some((_, Some(sdk::TargetHealthReasonEnum::HealthCheckDisabled))) => TargetState::Unchecked,
        _ => TargetState::Unknown,
    };
    let registration = Registration {
        id: target.id?,
        group: group.to_owned(),
        port: target.port,
        zone: target.availability_zone,
        quic_server: target.quic_server_id,
    };
    Some(TargetHealth { registration, state, description: health.and_then(|it| it.description) })
}

pub async fn drain_seconds(aws: &ReadClients, group: &str) -> Result<Value, AwsError> {
    let request = aws.load_balancing.describe_target_group_attributes().target_group_arn(group);
    let reply = aws.caller.call("elasticloadbalancing:DescribeTargetGroupAttributes", request.send()).await?;
    let delay = reply.attributes().iter().find(|it| it.key() == Some("deregistration_delay.timeout_seconds"));
    let seconds = delay.and_then(|it| it.value()?.parse::<u32>().ok());
    seconds
        .map(|it| Value::Number(it.into()))
        .ok_or_else(|| AwsError::local("the group shows no deregistration delay"))
}

/// The port must be repeated: without it AWS reports success, and deregisters nothing.
fn described(targets: &[Registration], group: &str) -> Vec<sdk::TargetDescription> {
    let describe = |it: &Registration| {
        let target = sdk::TargetDescription::builder().id(&it.id).set_port(it.port);
        // AWS refuses a zone for an instance id.
        let zone = it.zone.clone().filter(|_| !it.id.starts_with("i-"));
        target.set_availability_zone(zone).set_quic_server_id(it.quic_server.clone()).build()
    };
    targets.iter().filter(|it| it.group == group).map(describe).collect()
}

/// A target that the group does not know has nothing to drain. The poll that follows shows if any is left.
pub async fn deregister(aws: &WriteClients, targets: &[Registration]) -> Result<(), AwsError> {
    for group in Registration::groups(targets) {
        let own = described(targets, group);
        // One unknown target fails the call for the others too.
        if !deregister_if_known(aws, group, own.clone()).await? && own.len() > 1 {
            for target in own {
                deregister_if_known(aws, group, vec![target]).await?;
            }
        }
    }
    Ok(())
}

/// Returns false if the group does not know one of them.
async fn deregister_if_known(
    aws: &WriteClients,
    group: &str,
    targets: Vec<sdk::TargetDescription>,
) -> Result<bool, AwsError> {
    let request = aws.load_balancing.deregister_targets().target_group_arn(group).set_targets(Some(targets));
    match aws.caller.call("elasticloadbalancing:DeregisterTargets", request.send()).await {
        Err(error) if error.code == "InvalidTarget" => Ok(false),
        reply => reply.map(|_| true),
    }
}

/// A group that refuses does not keep the instance out of the others, and one that is gone is owed nothing.
pub async fn register(aws: &WriteClients, targets: &[Registration]) -> Result<(), AwsError> {
    let mut result = Ok(());
    for group in Registration::groups(targets) {
        let request = aws
            .load_balancing
            .register_targets()
            .target_group_arn(group)
            .set_targets(Some(described(targets, group)));
        let reply = aws.caller.call("elasticloadbalancing:RegisterTargets", request.send()).await;
        result = result.and(reply.err().filter(|error| error.code != GROUP_NOT_FOUND).map_or(Ok(()), Err));
    }
    result
}

/// These calls have no dry run. AWS checks permission before it looks for the group, so any ARN will do.
#[rustfmt::skip]
pub fn checks(aws: &ReadClients) -> [Check<'_>; 3] {
    let (client, scope) = (&aws.load_balancing, &aws.scope);
    let arn = move || format!("arn:{}:elasticloadbalancing:{}:{}:targetgroup/refit-doctor/0123456789abcdef", scope.partition(), scope.region, scope.account);
    [
        check!(aws, "elasticloadbalancing:DescribeTargetGroups", "target groups", client.describe_target_groups().page_size(1)),
        check!(aws, "elasticloadbalancing:DescribeTargetHealth", "target groups", client.describe_target_health().target_group_arn(arn())),
        check!(aws, "elasticloadbalancing:DescribeTargetGroupAttributes", "drain times", client.describe_target_group_attributes().target_group_arn(arn())),
    ]
}
