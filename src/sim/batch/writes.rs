//! Creating, updating and deleting compute environments, with the rules that Batch has for each.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{add_tags, forbid, locate, member};
use crate::sim::{
    Environment, Fleet, catalogue,
    wire::{Refusal, Request},
};

const MAX_ENVIRONMENTS: usize = 50;
/// Any other member of `computeResources` makes an update replace the instances.
const SCALING: [&str; 3] = ["minvCpus", "maxvCpus", "desiredvCpus"];
const FOR_FARGATE: [&str; 4] = ["type", "maxvCpus", "subnets", "securityGroupIds"];

pub fn create(request: &Request, fleet: &mut Fleet) -> Result<Value, Refusal> {
    let name = request.require("computeEnvironmentName")?;
    let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
    forbid(!is_plain || !(1..=128).contains(&name.len()), "Compute environment name is not valid")?;
    forbid(fleet.environment(name).is_some(), "Object already exists")?;
    let live = fleet.environments.iter().filter(|it| it.status != "DELETED");
    forbid(live.count() >= MAX_ENVIRONMENTS, "Maximum number of compute environments exceeded")?;
    forbid(request.get("state") == Some("DISABLED"), "Compute Environment must be created in ENABLED state")?;
    let mut new = Environment {
        name: name.to_owned(),
        service_role: request.get("serviceRole").map(str::to_owned),
        resource_type: "UNMANAGED".to_owned(),
        strategy: String::new(),
        instance_types: Vec::new(),
        subnets: Vec::new(),
        security_groups: Vec::new(),
        instance_role: None,
        ..Environment::default()
    };
    add_tags(&mut new, member(&request.input, "tags")?.unwrap_or_default())?;
    let resources = &request.input["computeResources"];
    if request.require("type")? == "UNMANAGED" {
        forbid(!resources.is_null(), "computeResources is not applicable to an UNMANAGED environment")?;
        request.require("serviceRole")?;
    } else {
        let require = |name: &str| request.require(&format!("computeResources.{name}")).map(drop);
        ["type", "maxvCpus", "subnets.1"].into_iter().try_for_each(require)?;
        apply_resources(&mut new, resources)?;
        if new.is_fargate() {
            require("securityGroupIds.1")?;
        } else {
            ["minvCpus", "instanceRole", "instanceTypes.1"].into_iter().try_for_each(require)?;
            let has_groups = !new.security_groups.is_empty() || !new.launch_template.is_empty();
            forbid(!has_groups, "Security groups are required, here or in a launch template")?;
        }
        if new.resource_type == "SPOT" && new.is_best_fit() {
            require("spotIamFleetRole")?;
        }
    }
    fleet.write_environment(new, Some("CREATING"), request.time);
    Ok(named(name, fleet))
}

pub fn update(request: &Request, fleet: &mut Fleet) -> Result<Value, Refusal> {
    let old = locate_idle(request, fleet, "update")?;
    let mut new = old.clone();
    new.state = member(&request.input, "state")?.unwrap_or(new.state);
    new.service_role = member(&request.input, "serviceRole")?.or(new.service_role);
    let swaps_role = new.has_linked_role() != old.has_linked_role();
    forbid(swaps_role, "The service role cannot be changed to or from the Batch Service Linked Role")?;
    let resources = &request.input["computeResources"];
    if let Some(members) = resources.as_object() {
        forbid(!old.is_managed(), "computeResources is not applicable to an UNMANAGED environment")?;
        apply_resources(&mut new, resources)?;
        let retyped = new.resource_type != old.resource_type;
        let involves_fargate = old.is_fargate() || new.is_fargate();
        forbid(retyped && involves_fargate, "The type cannot be changed to or from Fargate")?;
        forbid(resources["allocationStrategy"] == "BEST_FIT", "BEST_FIT is not supported in an update")?;
        forbid(
            new.desired < old.desired,
            "Manually scaling down compute environment is not supported. \
             Disconnecting job queues from compute environment will cause it to scale-down to minvCpus.",
        )?;
        if !old.is_fargate() && members.keys().any(|name| !SCALING.contains(&name.as_str())) {
            forbid(
                !old.has_linked_role() || old.is_best_fit(),
                "These fields can be updated only for a compute environment with the Batch Service Linked \
                 Role and an allocation strategy other than BEST_FIT",
            )?;
            new.replacements += 1;
        }
    }
    fleet.write_environment(new, Some("UPDATING"), request.time);
    Ok(named(&old.name, fleet))
}

pub fn delete(request: &Request, fleet: &mut Fleet) -> Result<Value, Refusal> {
    let environment = locate_idle(request, fleet, "delete")?;
    forbid(!environment.queues.is_empty(), "Cannot delete, found existing JobQueue relationship")?;
    forbid(environment.state != "DISABLED", "Cannot delete, the compute environment is not DISABLED")?;
    fleet.write_environment(environment, Some("DELETING"), request.time);
    Ok(json!({}))
}

fn locate_idle(request: &Request, fleet: &Fleet, verb: &str) -> Result<Environment, Refusal> {
    let found = locate(fleet, request.require("computeEnvironment")?)?;
    let busy = found.status.ends_with("ING");
    forbid(busy, format!("Cannot {verb}, compute environment {} is being modified.", found.name))?;
    Ok(found)
}

fn named(name: &str, fleet: &Fleet) -> Value {
    json!({ "computeEnvironmentName": name, "computeEnvironmentArn": fleet.batch_arn("compute-environment", name) })
}

/// Applies the members that the request gives, and checks the result.
fn apply_resources(it: &mut Environment, given: &Value) -> Result<(), Refusal> {
    fn set_if_given<T>(slot: &mut T, given: Option<T>) {
        if let Some(value) = given {
            *slot = value;
        }
    }
    // An empty text removes the setting.
    let text =
        |name| member::<String>(given, name).map(|text| text.map(|it| Some(it).filter(|it| !it.is_empty())));
    set_if_given(&mut it.resource_type, member(given, "type")?);
    set_if_given(&mut it.min, member(given, "minvCpus")?);
    set_if_given(&mut it.max, member(given, "maxvCpus")?);
    set_if_given(&mut it.desired, member(given, "desiredvCpus")?);
    set_if_given(&mut it.instance_types, member(given, "instanceTypes")?);
    set_if_given(&mut it.strategy, member(given, "allocationStrategy")?);
    set_if_given(&mut it.instance_role, text("instanceRole")?);
    set_if_given(&mut it.image, text("imageId")?);
    set_if_given(&mut it.key_pair, text("ec2KeyPair")?);
    set_if_given(&mut it.spot_fleet_role, text("spotIamFleetRole")?);
    set_if_given(&mut it.bid_percentage, member(given, "bidPercentage")?.map(Some));
    let template: Option<BTreeMap<String, String>> = member(given, "launchTemplate")?;
    set_if_given(&mut it.template_overrides, template.is_some().then(Vec::new));
    let kept =
        |template: BTreeMap<_, String>| template.into_iter().filter(|(_, it)| !it.is_empty()).collect();
    set_if_given(&mut it.launch_template, template.map(kept));
    // An empty list clears it on EC2, and is ignored on Fargate.
    let fargate = it.is_fargate();
    let list =
        |name| member::<Vec<String>>(given, name).map(|list| list.filter(|it| !fargate || !it.is_empty()));
    set_if_given(&mut it.subnets, list("subnets")?);
    set_if_given(&mut it.security_groups, list("securityGroupIds")?);
    check_vcpus(it, given)?;
    if fargate { check_fargate(it, given) } else { check_ec2(it) }
}

fn check_vcpus(it: &Environment, given: &Value) -> Result<(), Refusal> {
    forbid(it.min < 0 || it.max < it.min, "maxvCpus should be greater than or equal to minvCpus")?;
    let too_low = !given["desiredvCpus"].is_null() && it.desired < it.min;
    // Batch may itself have overshot the maximum, which only matters once one of the two is sent.
    let too_high = it.desired > it.max && !(given["maxvCpus"].is_null() && given["desiredvCpus"].is_null());
    forbid(too_low || too_high, "desiredvCpus should be between minvCpus and maxvCpus")
}

fn check_fargate(it: &Environment, given: &Value) -> Result<(), Refusal> {
    for name in given.as_object().into_iter().flat_map(|members| members.keys()) {
        forbid(!FOR_FARGATE.contains(&name.as_str()), format!("{name} is not applicable for Fargate."))?;
    }
    forbid(it.subnets.len() > 16, "Fargate takes at most 16 subnets")?;
    forbid(it.security_groups.len() > 5, "Fargate takes at most 5 security groups")
}

fn check_ec2(it: &Environment) -> Result<(), Refusal> {
    let needs_spot = it.strategy.starts_with("SPOT_") && it.resource_type != "SPOT";
    forbid(needs_spot, format!("{} is only available for Spot compute resources", it.strategy))?;
    forbid(it.bid_percentage.is_some_and(|bid| !(0..=100).contains(&bid)), "bidPercentage is not valid")?;
    let mut architectures = BTreeSet::new();
    for name in &it.instance_types {
        let is_arm = match name.as_str() {
            "optimal" | "default_x86_64" => Some(false),
            "default_arm64" => Some(true),
            _ => catalogue::all()
                .iter()
                .find(|known| known.name == *name || known.name.split('.').next() == Some(name))
                .map(|known| known.architectures.has("arm64")),
        };
        forbid(is_arm.is_none(), format!("Instance type {name} is not valid"))?;
        architectures.extend(is_arm);
    }
    forbid(architectures.len() > 1, "All instance types must share the same architecture")
}
