//! The association between an instance and its IAM instance profile.

use super::{editable, ensure_self_managed, filter::Filters, invalid_state};
use crate::sim::{
    Fleet, Instance, State,
    fleet::derived_id,
    wire::{Refusal, Request, Xml, refuse_if},
};

pub fn describe(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let filters = Filters::parse(request, &["instance-id"])?;
    let holders = fleet.instances.iter().filter(|it| filters.admit(|_| vec![it.id.clone()]));
    let held = holders.filter_map(|it| Some((it, it.profile.as_ref()?)));
    xml.items("iamInstanceProfileAssociationSet", held, |xml, (instance, name)| {
        xml.optional("associationId", association_id(instance));
        xml.text("instanceId", &instance.id);
        xml.text("state", "associated");
        xml.element("iamInstanceProfile", |xml| xml.text("arn", fleet.profile_arn(name)));
    });
    Ok(())
}

pub fn associate(request: &Request, fleet: &mut Fleet, _: &mut Xml) -> Result<(), Refusal> {
    let profile = requested(request, fleet)?;
    let position = editable(request, fleet, request.require("InstanceId")?)?;
    let instance = &fleet.instances[position];
    let message = format!("There is an existing association for instance {}", instance.id);
    refuse_if(instance.profile.is_some(), "IncorrectState", message)?;
    set(request, fleet, position, profile, &[State::Running, State::Stopped])
}

pub fn replace(request: &Request, fleet: &mut Fleet, _: &mut Xml) -> Result<(), Refusal> {
    let (profile, position) = (requested(request, fleet)?, holder(request, fleet)?);
    set(request, fleet, position, profile, &[State::Running])
}

pub fn disassociate(request: &Request, fleet: &mut Fleet, _: &mut Xml) -> Result<(), Refusal> {
    let position = holder(request, fleet)?;
    set(request, fleet, position, None, &[State::Running, State::Stopped])
}

/// The profile that the request names, if it names one.
pub fn requested(request: &Request, fleet: &Fleet) -> Result<Option<String>, Refusal> {
    let Some(name) = request.get("IamInstanceProfile.Name").map(str::to_owned) else { return Ok(None) };
    let message = format!(
        "Value ({name}) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name"
    );
    request.invalid_if(fleet.missing_roles.contains(&name), message)?;
    Ok(Some(name))
}

fn set(
    request: &Request,
    fleet: &mut Fleet,
    position: usize,
    profile: Option<String>,
    allowed: &[State],
) -> Result<(), Refusal> {
    let instance = &fleet.instances[position];
    ensure_self_managed(instance)?;
    if !allowed.contains(&instance.state) {
        return Err(invalid_state(instance));
    }
    fleet.write_instance(position, request.time).profile = profile;
    Ok(())
}

fn holder(request: &Request, fleet: &Fleet) -> Result<usize, Refusal> {
    let id = request.require("AssociationId")?;
    let found = fleet.instances.iter().position(|it| association_id(it).as_deref() == Some(id));
    let message = format!("An invalid association-id of '{id}' was given");
    found.ok_or_else(|| Refusal::new("InvalidAssociationID.NotFound", message))
}

fn association_id(instance: &Instance) -> Option<String> {
    Some(derived_id("iip-assoc", &format!("{}{}", instance.id, instance.profile.as_ref()?), 0))
}
