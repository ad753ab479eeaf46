//! The EC2 call behind each action.

use aws_sdk_ec2::types::{
    AttributeBooleanValue, AttributeValue, InstanceStateChange, InstanceStateName, Tag,
};

use crate::aws::services::{WriteClients, no_such_write};
use crate::model::{Action, AwsError, Protection};

pub async fn send(
    aws: &WriteClients,
    ids: &[String],
    action: &Action,
    dry_run: bool,
) -> Result<(), AwsError> {
    let WriteClients { ec2, caller, .. } = aws;
    let affected = if dry_run { 0 } else { ids.len() };
    let dry_run = dry_run.then_some(true);
    let all = Some(ids.to_vec());
    let flag = |on: &bool| AttributeBooleanValue::builder().value(*on).build();
    let modify = |id: &String| ec2.modify_instance_attribute().instance_id(id).set_dry_run(dry_run);
    let modification = match (action, ids) {
        // The SDK drops an empty list, and DeleteTags without one removes every tag.
        (Action::RemoveTags(keys), _) if keys.is_empty() => return Err(no_such_write(action)),
        (Action::Start, _) => {
            let request = ec2.start_instances().set_instance_ids(all).set_dry_run(dry_run);
            caller.pace_instances("ec2:StartInstances", affected).await;
            return caller.call("ec2:StartInstances", request.send()).await.map(drop);
        }
        (Action::Stop | Action::ForceStop, _) => {
            return stop(aws, ids, action, dry_run.is_some()).await.map(drop);
        }
        (Action::Reboot, _) => {
            let request = ec2.reboot_instances().set_instance_ids(all).set_dry_run(dry_run);
            return caller.call("ec2:RebootInstances", request.send()).await.map(drop);
        }
        (Action::Terminate, [_]) => {
            let request = ec2.terminate_instances().set_instance_ids(all).set_dry_run(dry_run);
            caller.pace_instances("ec2:TerminateInstances", affected).await;
            return caller.call("ec2:TerminateInstances", request.send()).await.map(drop);
        }
        (Action::SetTags(tags), _) => {
            let tags = tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build()).collect();
            let request = ec2.create_tags().set_resources(all).set_tags(Some(tags)).set_dry_run(dry_run);
            return caller.call("ec2:CreateTags", request.send()).await.map(drop);
        }
        (Action::RemoveTags(keys), _) => {
            let tags = keys.iter().map(|key| Tag::builder().key(key).build()).collect();
            let request = ec2.delete_tags().set_resources(all).set_tags(Some(tags)).set_dry_run(dry_run);
            return caller.call("ec2:DeleteTags", request.send()).await.map(drop);
        }
        (Action::Adjust(adjustment), [id]) if dry_run.is_none() => {
            return super::adjust::send(aws, id, adjustment).await;
        }
        (Action::SetType(name), [id]) => {
            modify(id).instance_type(AttributeValue::builder().value(name).build())
        }
        (Action::SetEbsOptimized(on), [id]) => modify(id).ebs_optimized(flag(on)),
        (Action::SetProtection(Protection::Termination, on), [id]) => {
            modify(id).disable_api_termination(flag(on))
        }
        (Action::SetProtection(Protection::Stop, on), [id]) => modify(id).disable_api_stop(flag(on)),
        _ => return Err(no_such_write(action)),
    };
    caller.call("ec2:ModifyInstanceAttribute", modification.send()).await.map(drop)
}

/// Gives the instances that were stopped already.
pub async fn stop(
    aws: &WriteClients,
    ids: &[String],
    action: &Action,
    dry_run: bool,
) -> Result<Vec<String>, AwsError> {
    let request = aws
        .ec2
        .stop_instances()
        .set_instance_ids(Some(ids.to_vec()))
        .set_force((*action == Action::ForceStop).then_some(true))
        .set_dry_run(dry_run.then_some(true));
    aws.caller.pace_instances("ec2:StopInstances", if dry_run { 0 } else { ids.len() }).await;
    let reply = aws.caller.call("ec2:StopInstances", request.send()).await?;
    let was_stopped = |it: &InstanceStateChange| {
        it.previous_state().and_then(|state| state.name()) == Some(&InstanceStateName::Stopped)
    };
    Ok(reply
        .stopping_instances
        .into_iter()
        .flatten()
        .filter(was_stopped)
        .filter_map(|it| it.instance_id)
        .collect())
}
