//! The calls that change a setting of an instance in place. Each can be sent again after a lost reply.

use aws_sdk_ec2::types as sdk;

use super::filter;
use crate::aws::services::WriteClients;
use crate::kinds::instance::{Adjustment, Attribute, profile_name};
use crate::model::{AwsError, AwsErrorKind};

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
        Adjustment::Profile(name) => profile(aws, id, name.as_deref()).await,
        Adjustment::Monitoring(true) => caller
            .call("ec2:MonitorInstances", ec2.monitor_instances().instance_ids(id).send())
            .await
            .map(drop),
        Adjustment::Monitoring(false) => caller
            .call("ec2:UnmonitorInstances", ec2.unmonitor_instances().instance_ids(id).send())
            .await
            .map(drop),
        Adjustment::Credits(mode) => credits(aws, id, mode).await,
        Adjustment::Metadata(attribute, text) => {
            let given = |option| (*attribute == option).then_some(text.as_str());
            let request = ec2
                .modify_instance_metadata_options()
                .instance_id(id)
                .set_http_tokens(given(Attribute::HttpTokens).map(Into::into))
                .set_http_endpoint(given(Attribute::HttpEndpoint).map(Into::into))
                .set_http_put_response_hop_limit(
                    given(Attribute::HttpPutResponseHopLimit).and_then(|it| it.parse().ok()),
                )
                .set_http_protocol_ipv6(given(Attribute::HttpProtocolIpv6).map(Into::into))
                .set_instance_metadata_tags(given(Attribute::InstanceMetadataTags).map(Into::into));
            caller.call("ec2:ModifyInstanceMetadataOptions", request.send()).await.map(drop)
        }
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
