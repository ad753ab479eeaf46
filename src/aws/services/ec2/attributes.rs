//! Reads and writes each attribute of an instance. Every write can be sent again after a lost reply.
#![deny(clippy::wildcard_enum_match_arm)]

use aws_sdk_ec2::types as sdk;

use super::filter;
use crate::aws::{
    services::{ReadClients, WriteClients},
    word,
};
use crate::kinds::instance::{Adjustment, Attribute, profile_name};
use crate::model::{AwsError, AwsErrorKind, Fact, Reading, Value};

/// `None` if DescribeInstances does not show it.
pub(super) fn listed(attribute: Attribute, found: &sdk::Instance) -> Option<Value> {
    let metadata = found.metadata_options();
    match attribute {
        Attribute::SourceDestCheck => primary_of_several(found)
            .map_or(found.source_dest_check, |it| it.source_dest_check)
            .map(Value::Flag),
        Attribute::Monitoring => {
            let state = found.monitoring()?.state()?;
            Some(matches!(state, sdk::MonitoringState::Enabled | sdk::MonitoringState::Pending).into())
        }
        Attribute::HttpTokens => word(metadata?.http_tokens()).map(Value::Text),
        Attribute::HttpEndpoint => word(metadata?.http_endpoint()).map(Value::Text),
        Attribute::HttpPutResponseHopLimit => {
            Some(Value::Number(metadata?.http_put_response_hop_limit?.into()))
        }
        Attribute::HttpProtocolIpv6 => word(metadata?.http_protocol_ipv6()).map(Value::Text),
        Attribute::InstanceMetadataTags => word(metadata?.instance_metadata_tags()).map(Value::Text),
        Attribute::SecurityGroups | Attribute::Profile | Attribute::Credits | Attribute::ShutdownBehavior => {
            None
        }
    }
}

/// With several interfaces, an instance's groups and its source check are those of the primary one.
pub(super) fn primary_of_several(found: &sdk::Instance) -> Option<&sdk::InstanceNetworkInterface> {
    let all = found.network_interfaces();
    all.iter().find(|it| all.len() > 1 && it.attachment().and_then(|it| it.device_index) == Some(0))
}

/// For an attribute that takes a call of its own.
pub async fn read(aws: &ReadClients, id: &str, attribute: Attribute) -> Reading {
    match attribute {
        Attribute::Credits => Ok(super::details::credits(aws, vec![id.into()])
            .await?
            .remove(id)
            .unwrap_or(Fact::Value(Value::Absent))),
        Attribute::ShutdownBehavior => {
            let name = sdk::InstanceAttributeName::InstanceInitiatedShutdownBehavior;
            let request = aws.ec2.describe_instance_attribute().instance_id(id).attribute(name);
            let reply = aws.caller.call("ec2:DescribeInstanceAttribute", request.send()).await?;
            Ok(Fact::Value(
                reply.instance_initiated_shutdown_behavior.and_then(|it| it.value).as_ref().into(),
            ))
        }
        Attribute::SecurityGroups
        | Attribute::Profile
        | Attribute::SourceDestCheck
        | Attribute::Monitoring
        | Attribute::HttpTokens
        | Attribute::HttpEndpoint
        | Attribute::HttpPutResponseHopLimit
        | Attribute::HttpProtocolIpv6
        | Attribute::InstanceMetadataTags => Err(AwsError::local("only a listing shows it")),
    }
}

async fn set(aws: &WriteClients, id: &str, attribute: Attribute, value: &Value) -> Result<(), AwsError> {
    let WriteClients { ec2, caller, .. } = aws;
    let unfit = || AwsError::local(format!("{} cannot be set to {value}", attribute.row().label));
    let text = || value.text().ok_or_else(unfit);
    let options = ec2.modify_instance_metadata_options().instance_id(id);
    let options = match attribute {
        Attribute::SecurityGroups | Attribute::SourceDestCheck => return Err(unfit()),
        Attribute::Profile => return profile(aws, id, value.text()).await,
        Attribute::Credits => return credits(aws, id, text()?).await,
        Attribute::Monitoring if value.flag().ok_or_else(unfit)? => {
            return caller
                .call("ec2:MonitorInstances", ec2.monitor_instances().instance_ids(id).send())
                .await
                .map(drop);
        }
        Attribute::Monitoring => {
            let request = ec2.unmonitor_instances().instance_ids(id);
            return caller.call("ec2:UnmonitorInstances", request.send()).await.map(drop);
        }
        Attribute::ShutdownBehavior => {
            let behavior = sdk::AttributeValue::builder().value(text()?).build();
            let request = ec2
                .modify_instance_attribute()
                .instance_id(id)
                .instance_initiated_shutdown_behavior(behavior);
            return caller.call("ec2:ModifyInstanceAttribute", request.send()).await.map(drop);
        }
        Attribute::HttpTokens => options.http_tokens(text()?.into()),
        Attribute::HttpEndpoint => options.http_endpoint(text()?.into()),
        Attribute::HttpPutResponseHopLimit => options
            .http_put_response_hop_limit(value.number().and_then(|it| it.try_into().ok()).ok_or_else(unfit)?),
        Attribute::HttpProtocolIpv6 => options.http_protocol_ipv6(text()?.into()),
        Attribute::InstanceMetadataTags => options.instance_metadata_tags(text()?.into()),
    };
    caller.call("ec2:ModifyInstanceMetadataOptions", options.send()).await.map(drop)
}

pub async fn send(aws: &WriteClients, id: &str, adjustment: &Adjustment) -> Result<(), AwsError> {
    let WriteClients { ec2, caller, .. } = aws;
    match adjustment {
        Adjustment::Groups { interface, groups } => {
            let ids = groups.iter().map(|group| group.id.clone()).collect();
            modify(aws, id, interface.as_deref(), Some(ids), None).await
        }
        Adjustment::SourceDestCheck { interface, on } => {
            modify(aws, id, interface.as_deref(), None, Some(*on)).await
        }
        Adjustment::Set(attribute, value) => set(aws, id, *attribute, value).await,
        Adjustment::Attach { interface, device_index } => {
            if attachment(aws, id, interface).await?.is_some() {
                return Ok(());
            }
            let request = ec2.attach_network_interface().instance_id(id).network_interface_id(interface);
            caller
                .call("ec2:AttachNetworkInterface", request.device_index(*device_index).send())
                .await
                .map(drop)
        }
        Adjustment::Detach { interface } => {
            let Some(attachment) = attachment(aws, id, interface).await? else { return Ok(()) };
            let request = ec2.detach_network_interface().attachment_id(attachment);
            caller.call("ec2:DetachNetworkInterface", request.send()).await.map(drop)
        }
    }
}

async fn modify(
    WriteClients { ec2, caller, .. }: &WriteClients,
    id: &str,
    interface: Option<&str>,
    groups: Option<Vec<String>>,
    check: Option<bool>,
) -> Result<(), AwsError> {
    let check = check.map(|on| sdk::AttributeBooleanValue::builder().value(on).build());
    let Some(interface) = interface else {
        let request =
            ec2.modify_instance_attribute().instance_id(id).set_groups(groups).set_source_dest_check(check);
        return caller.call("ec2:ModifyInstanceAttribute", request.send()).await.map(drop);
    };
    let request = ec2.modify_network_interface_attribute().network_interface_id(interface);
    let request = request.set_groups(groups).set_source_dest_check(check);
    caller.call("ec2:ModifyNetworkInterfaceAttribute", request.send()).await.map(drop)
}

/// The id of the interface's attachment to this instance.
async fn attachment(aws: &WriteClients, id: &str, interface: &str) -> Result<Option<String>, AwsError> {
    let request = aws.ec2.describe_network_interfaces().network_interface_ids(interface);
    let reply = aws.caller.call("ec2:DescribeNetworkInterfaces", request.send()).await?;
    let mut attachments = reply.network_interfaces.into_iter().flatten().filter_map(|it| it.attachment);
    Ok(attachments.find(|it| it.instance_id() == Some(id)).and_then(|it| it.attachment_id))
}

/// This call succeeds even when it has refused the instance.
async fn credits(aws: &WriteClients, id: &str, mode: &str) -> Result<(), AwsError> {
    const ACTION: &str = "ec2:ModifyInstanceCreditSpecification";
    let desired =
        sdk::InstanceCreditSpecificationRequest::builder().instance_id(id).cpu_credits(mode).build();
    let request = aws.ec2.modify_instance_credit_specification().instance_credit_specifications(desired);
    let reply = aws.caller.call(ACTION, request.send()).await?;
    match reply.unsuccessful_instance_credit_specifications().iter().find_map(|it| it.error()) {
        Some(error) => Err(AwsError {
            code: super::word(error.code()).unwrap_or_default(),
            ..AwsError::new(AwsErrorKind::Refused, ACTION, error.message().unwrap_or("EC2 gave no reason"))
        }),
        None => Ok(()),
    }
}

async fn profile(aws: &WriteClients, id: &str, name: Option<&str>) -> Result<(), AwsError> {
    let WriteClients { ec2, caller, .. } = aws;
    let named = |name: &str| sdk::IamInstanceProfileSpecification::builder().name(name).build();
    let associate = async |name: &str| {
        let request = ec2.associate_iam_instance_profile().instance_id(id).iam_instance_profile(named(name));
        caller.call("ec2:AssociateIamInstanceProfile", request.send()).await.map(drop)
    };
    let Some((association, present)) = association(aws, id).await? else {
        return if let Some(name) = name { associate(name).await } else { Ok(()) };
    };
    let disassociate = async || {
        let request = ec2.disassociate_iam_instance_profile().association_id(&association);
        caller.call("ec2:DisassociateIamInstanceProfile", request.send()).await.map(drop)
    };
    let Some(name) = name else { return disassociate().await };
    if name == present {
        return Ok(());
    }
    let request = ec2
        .replace_iam_instance_profile_association()
        .association_id(&association)
        .iam_instance_profile(named(name));
    match caller.call("ec2:ReplaceIamInstanceProfileAssociation", request.send()).await {
        // EC2 replaces a profile only on a running instance.
        Err(error) if error.kind == AwsErrorKind::WrongState => {
            disassociate().await?;
            let associated = associate(name).await;
            match associated {
                Err(error) if !error.may_have_taken_effect() && associate(&present).await.is_err() => {
                    let message =
                        format!("{error}; {present} was taken off first, and could not be put back");
                    Err(AwsError { hint: error.hint, ..AwsError::local(message) })
                }
                associated => associated,
            }
        }
        replaced => replaced.map(drop),
    }
}

/// The id of the instance's association, and its profile's name.
async fn association(aws: &WriteClients, id: &str) -> Result<Option<(String, String)>, AwsError> {
    use sdk::IamInstanceProfileAssociationState::{Associated, Associating};
    let request =
        aws.ec2.describe_iam_instance_profile_associations().filters(filter("instance-id", vec![id.into()]));
    let reply = aws.caller.call("ec2:DescribeIamInstanceProfileAssociations", request.send()).await?;
    let mut all = reply.iam_instance_profile_associations.into_iter().flatten();
    let current =
        all.find(|it| it.instance_id() == Some(id) && matches!(it.state, Some(Associated | Associating)));
    Ok(current
        .and_then(|it| Some((it.association_id?, profile_name(&it.iam_instance_profile?.arn?).to_owned()))))
}
