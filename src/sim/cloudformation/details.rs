//! Reads about one stack: its template, policy, resources, events and exports.

use super::{
    PAGING, change_sets, given_template, invalid, named,
    template::{Template, text},
    write_resource,
};
use crate::sim::{
    Fleet,
    fleet::Event,
    wire::{Answer, Request, query_body},
};

pub fn template(request: &Request, fleet: &Fleet) -> Answer {
    let body = match request.get("ChangeSetName") {
        Some(_) => &change_sets::find(request, fleet)?.1.proposal.built.template,
        None => &named(request, fleet)?.template,
    };
    // AWS stores non-ASCII characters, but returns each as a question mark.
    let body = body.replace(|letter: char| !letter.is_ascii(), "?");
    Ok(query_body(request, |xml| xml.text("TemplateBody", body)))
}

pub fn summary(request: &Request, fleet: &Fleet) -> Answer {
    let template = match given_template(request, fleet)? {
        Some(template) => template,
        None => match named(request, fleet)? {
            stack if stack.status == "REVIEW_IN_PROGRESS" => {
                return Err(invalid("GetTemplateSummary cannot be called on REVIEW_IN_PROGRESS stacks."));
            }
            stack => Template::parse(&stack.template).map_err(invalid)?,
        },
    };
    Ok(query_body(request, |xml| {
        xml.members("Parameters", template.section("Parameters"), |xml, (key, declared)| {
            xml.text("ParameterKey", key);
            xml.text("ParameterType", text(&declared["Type"]));
            xml.optional("DefaultValue", declared.get("Default").map(text));
            xml.optional("Description", declared["Description"].as_str());
            xml.text("NoEcho", text(&declared["NoEcho"]) == "true");
            let allowed = declared["AllowedValues"].as_array().into_iter().flatten().map(text);
            xml.element("ParameterConstraints", |xml| xml.strings("AllowedValues", allowed));
        });
        if let Some((needed, types)) = template.capability() {
            xml.strings("Capabilities", [needed]);
            let types = Vec::from_iter(types).join(", ");
            let reason = format!("The following resource(s) require capabilities: [{types}]");
            xml.text("CapabilitiesReason", reason);
        }
        xml.strings("DeclaredTransforms", template.transforms());
        xml.strings("ResourceTypes", template.section("Resources").filter_map(|(_, it)| it["Type"].as_str()));
    }))
}

pub fn policy(request: &Request, fleet: &Fleet) -> Answer {
    let stack = named(request, fleet)?;
    Ok(query_body(request, |xml| xml.optional("StackPolicyBody", stack.policy.as_ref())))
}

pub fn resources(request: &Request, fleet: &Fleet) -> Answer {
    let stack = named(request, fleet)?;
    let page = PAGING.page(request, fleet, &stack.record.built.resources)?;
    // A deletion after a replacement is of the old resource, so it counts only if the stack is being deleted.
    let counts = |event: &&Event| stack.status.starts_with("DELETE") || !event.status.starts_with("DELETE");
    page.query_body(request, "StackResourceSummaries", |xml, resource| {
        let latest =
            stack.record.events.iter().filter(counts).rfind(|it| it.logical_id == resource.logical_id);
        write_resource(xml, resource);
        xml.time("LastUpdatedTimestamp", latest.map_or(request.time, |event| event.at));
        xml.text("ResourceStatus", latest.map_or("CREATE_COMPLETE", |event| &event.status));
        xml.optional("ResourceStatusReason", latest.and_then(|event| event.reason.as_ref()));
    })
}

pub fn events(request: &Request, fleet: &Fleet) -> Answer {
    let stack = named(request, fleet)?;
    let page = PAGING.page(request, fleet, stack.record.events.iter().enumerate().rev())?;
    page.query_body(request, "StackEvents", |xml, (number, event)| {
        xml.text("StackId", &stack.id);
        xml.text("StackName", &stack.name);
        xml.text("EventId", format!("{}-{number}", event.logical_id));
        xml.text("Timestamp", format!("{:.3}", event.at));
        xml.text("LogicalResourceId", &event.logical_id);
        xml.text("PhysicalResourceId", &event.physical_id);
        xml.text("ResourceType", &event.kind);
        xml.text("ResourceStatus", &event.status);
        xml.optional("ResourceStatusReason", event.reason.as_ref());
        xml.optional("ClientRequestToken", event.token.as_ref());
    })
}

pub fn imports(request: &Request, fleet: &Fleet) -> Answer {
    let export = request.require("ExportName")?;
    let page = PAGING.page(request, fleet, fleet.importers(export))?;
    request.invalid_if(page.items.is_empty(), format!("Export '{export}' is not imported by any stack."))?;
    Ok(query_body(request, |xml| {
        xml.strings("Imports", page.items);
        xml.optional("NextToken", page.next_token);
    }))
}
