//! The call behind each action on an instance.

use aws_sdk_ec2::types::{
    AttributeBooleanValue, AttributeValue, InstanceStateChange, InstanceStateName, Tag,
};

use crate::aws::services::{WriteClients, autoscaling, load_balancing, no_such_write};
use crate::kinds::instance::InstanceAction;
use crate::model::{Action, AwsError, Protection};

/// For a stop, returns the instances that were stopped already.
pub async fn send(
    aws: &WriteClients,
    ids: &[String],
    action: &Action,
    dry_run: bool,
) -> Result<Vec<String>, AwsError> {
    let WriteClients { ec2, caller, .. } = aws;
    let affected = if dry_run { 0 } else { ids.len() };
    let (all, dry_run) = (Some(ids.to_vec()), dry_run.then_some(true));
    let flag = |on: &bool| AttributeBooleanValue::builder().value(*on).build();
    let one = || if let [id] = ids { Ok(id) } else { Err(no_such_write(action)) };
    let modify = || one().map(|id| ec2.modify_instance_attribute().instance_id(id).set_dry_run(dry_run));
    const MODIFY: &str = "ec2:ModifyInstanceAttribute";
    match action {
        Action::SetTags(tags) => {
            let tags = tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build()).collect();
            let request = ec2.create_tags().set_resources(all).set_tags(Some(tags)).set_dry_run(dry_run);
            caller.call("ec2:CreateTags", request.send()).await?;
        }
        // The SDK drops an empty list, and DeleteTags without one removes every tag.
        Action::RemoveTags(keys) if !keys.is_empty() => {
            let tags = keys.iter().map(|key| Tag::builder().key(key).build()).collect();
            let request = ec2.delete_tags().set_resources(all).set_tags(Some(tags)).set_dry_run(dry_run);
            caller.call("ec2:DeleteTags", request.send()).await?;
        }
        Action::SetProtection(which, on) => {
            let request = match which {
                Protection::Termination => modify()?.disable_api_termination(flag(on)),
                Protection::Stop => modify()?.disable_api_stop(flag(on)),
            };
            caller.call(MODIFY, request.send()).await?;
        }
        _ => match action.of_instance().ok_or_else(|| no_such_write(action))? {
            InstanceAction::Start => {
                let request = ec2.start_instances().set_instance_ids(all).set_dry_run(dry_run);
                caller.pace_instances("ec2:StartInstances", affected).await;
                caller.call("ec2:StartInstances", request.send()).await?;
            }
            stop @ (InstanceAction::Stop | InstanceAction::ForceStop) => {
                let force = (*stop == InstanceAction::ForceStop).then_some(true);
                let request =
                    ec2.stop_instances().set_instance_ids(all).set_force(force).set_dry_run(dry_run);
                caller.pace_instances("ec2:StopInstances", affected).await;
                let reply = caller.call("ec2:StopInstances", request.send()).await?;
                return Ok(reply.stopping_instances().iter().filter_map(already_stopped).collect());
            }
            InstanceAction::Reboot => {
                let request = ec2.reboot_instances().set_instance_ids(all).set_dry_run(dry_run);
                caller.call("ec2:RebootInstances", request.send()).await?;
            }
            InstanceAction::Terminate => {
                let request = ec2.terminate_instances().instance_ids(one()?).set_dry_run(dry_run);
                caller.pace_instances("ec2:TerminateInstances", affected).await;
                caller.call("ec2:TerminateInstances", request.send()).await?;
            }
            InstanceAction::SetType(name) => {
                let request = modify()?.instance_type(AttributeValue::builder().value(name).build());
                caller.call(MODIFY, request.send()).await?;
            }
            InstanceAction::SetEbsOptimized(on) => {
                _ = caller.call(MODIFY, modify()?.ebs_optimized(flag(on)).send()).await?
            }
            InstanceAction::SetEna(on) => {
                _ = caller.call(MODIFY, modify()?.ena_support(flag(on)).send()).await?
            }
            InstanceAction::Group(group, action) if dry_run.is_none() => {
                Box::pin(autoscaling::send(aws, one()?, group, action)).await?
            }
            InstanceAction::Adjust(adjustment) if dry_run.is_none() => {
                super::attributes::send(aws, one()?, adjustment).await?
            }
            InstanceAction::Drain(drain) if dry_run.is_none() => {
                load_balancing::deregister(aws, &drain.targets).await?
            }
            InstanceAction::Register(targets) if dry_run.is_none() => {
                load_balancing::register(aws, targets).await?
            }
            InstanceAction::ModifyVolume(change) if dry_run.is_none() => {
                Box::pin(super::volumes::modify(aws, change)).await?
            }
            InstanceAction::Snapshot(set) if dry_run.is_none() => {
                Box::pin(super::volumes::take_snapshots(aws, one()?, set)).await?
            }
            InstanceAction::Adjust(_)
            | InstanceAction::ModifyVolume(_)
            | InstanceAction::Snapshot(_)
            | InstanceAction::Drain(_)
            | InstanceAction::Register(_)
            | InstanceAction::Launch(_)
            | InstanceAction::Group(..)
            | InstanceAction::AwaitReboot
            | InstanceAction::AwaitChecks
            | InstanceAction::AwaitHealthy(_) => {
                return Err(no_such_write(action));
            }
        },
    }
    Ok(Vec::new())
}

fn already_stopped(change: &InstanceStateChange) -> Option<String> {
    let was_stopped = *change.previous_state()?.name()? == InstanceStateName::Stopped;
    change.instance_id.clone().filter(|_| was_stopped)
}
