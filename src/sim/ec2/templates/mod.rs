//! Launch templates: finding and describing their versions.

mod version_xml;
mod writes;

use std::collections::BTreeSet;

use version_xml::write_version;
pub use writes::{create_version, delete_versions, modify};

use super::write_page;
use crate::sim::{
    Fleet,
    fleet::{LaunchTemplate, Versions},
    wire::{Paging, Refusal, Request, Xml, refuse_if},
};

const PAGING: Paging = Paging { parameter: Some("MaxResults"), allowed: 1..=200, default: 200 };

/// The version's number, and what it holds.
pub fn find<'a>(
    fleet: &'a Fleet,
    id: Option<&str>,
    name: Option<&str>,
    wanted: &str,
) -> Result<(usize, &'a LaunchTemplate), Refusal> {
    version(&versions(&fleet.parts.launch_templates, id, name)?, wanted)
}

fn versions<'a>(
    all: &'a [LaunchTemplate],
    id: Option<&str>,
    name: Option<&str>,
) -> Result<Versions<'a>, Refusal> {
    let (code, label) = match (id, name) {
        (Some(id), None) => ("InvalidLaunchTemplateId.NotFound", format!("ID {id}")),
        (None, Some(name)) => ("InvalidLaunchTemplateName.NotFoundException", format!("name {name}")),
        _ => {
            let code = if id.is_some() { "InvalidParameterCombination" } else { "MissingParameter" };
            return Err(Refusal::new(code, "Specify either a launch template ID or a launch template name."));
        }
    };
    let message = format!("The specified launch template, with template {label}, does not exist.");
    let found = all.iter().find(|it| !it.deleted && (Some(&*it.name) == name || Some(&*it.id()) == id));
    found.map(|it| Versions::of(all, &it.name)).ok_or_else(|| Refusal::new(code, message))
}

/// The versions of the template that the request names.
fn named<'a>(request: &Request, all: &'a [LaunchTemplate]) -> Result<Versions<'a>, Refusal> {
    versions(all, request.get("LaunchTemplateId"), request.get("LaunchTemplateName"))
}

fn version<'a>(versions: &Versions<'a>, wanted: &str) -> Result<(usize, &'a LaunchTemplate), Refusal> {
    versions.get(wanted).ok_or_else(|| {
        let id = versions.0.first().map(|(_, it)| it.id()).unwrap_or_default();
        let message =
            format!("Could not find the specified version {wanted} for the launch template with ID {id}.");
        Refusal::new("InvalidLaunchTemplateId.VersionNotFound", message)
    })
}

/// Without a template, it gives the latest or default version of each one in the account.
pub fn describe(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let (all, wanted) = (fleet.visible_templates(), request.list("LaunchTemplateVersion"));
    let templates = if request.get("LaunchTemplateId").or(request.get("LaunchTemplateName")).is_some() {
        vec![named(request, all)?]
    } else {
        let needs_template = wanted.is_empty() || wanted.iter().any(|it| !it.starts_with('$'));
        let message = "Specify a launch template, or only the versions $Latest and $Default.";
        refuse_if(needs_template, "MissingParameter", message)?;
        let names: BTreeSet<_> = all.iter().filter(|it| !it.deleted).map(|it| &it.name).collect();
        names.into_iter().map(|name| Versions::of(all, name)).collect()
    };
    let bound = |name| request.number(name).map(|number| number.map(|it| it as usize));
    let range = bound("MinVersion")?.unwrap_or(0)..=bound("MaxVersion")?.unwrap_or(usize::MAX);
    let mut found = Vec::new();
    for versions in &templates {
        let numbers = wanted.iter().map(|it| Ok(version(versions, it)?.0));
        let numbers = numbers.collect::<Result<Vec<_>, Refusal>>()?;
        // Newest first, and each only once, whatever the order of the request.
        for &(number, template) in versions.0.iter().rev() {
            if range.contains(&number) && (numbers.is_empty() || numbers.contains(&number)) {
                found.push((number, template, versions.is_default(number)));
            }
        }
    }
    let page = PAGING.page(request, fleet, found)?;
    write_page(xml, "launchTemplateVersionSet", page, |xml, (number, template, is_default)| {
        write_version(xml, number, template, is_default);
    });
    Ok(())
}
