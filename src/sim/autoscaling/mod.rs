//! Auto Scaling: which instances belong to a group.

use super::{
    Fleet, State,
    wire::{Answer, Paging, Request},
};

const MAX_INSTANCES: usize = 50;
const PAGING: Paging =
    Paging { parameter: Some("MaxRecords"), allowed: 1..=MAX_INSTANCES, default: MAX_INSTANCES };

pub fn describe_instances(request: &Request, fleet: &Fleet) -> Answer {
    let ids = request.list("InstanceIds.member");
    let message = format!("The number of instance ids that may be passed in is limited to {MAX_INSTANCES}");
    request.invalid_if(ids.len() > MAX_INSTANCES, message)?;
    let members = fleet
        .visible_instances(request.time)
        .filter(|it| it.auto_scaling_group.is_some() && it.state != State::Terminated)
        .filter(|it| ids.is_empty() || ids.contains(&it.id.as_str()));
    PAGING.page(request, fleet, members)?.query_body(request, "AutoScalingInstances", |xml, instance| {
        let state = instance.scaling_state.as_deref().unwrap_or("InService");
        // A group does not check the health of instances on standby.
        let is_healthy = state == "Standby" || matches!(instance.state, State::Pending | State::Running);
        xml.text("InstanceId", &instance.id);
        xml.text("InstanceType", &instance.instance_type);
        xml.optional("AutoScalingGroupName", instance.auto_scaling_group.as_ref());
        xml.text("AvailabilityZone", &instance.zone);
        xml.text("LifecycleState", state);
        xml.text("HealthStatus", if is_healthy { "HEALTHY" } else { "UNHEALTHY" });
        xml.text("ProtectedFromScaleIn", false);
    })
}
