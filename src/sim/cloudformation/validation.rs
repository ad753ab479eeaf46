//! The validation errors of a change set, and DescribeEvents, which reports them.

use super::{
    PAGING,
    change_sets::{NESTING, find},
    difference::Change,
    invalid, named,
    template::{Template, text},
};
use crate::sim::{
    Fleet,
    fleet::{ChangeSet, ChangeSetError, NESTED, Resource},
    wire::{Answer, Refusal, Request},
};

const FAILED_VALIDATION: &str = "The following hook(s)/validation failed: \
    [AWS::EarlyValidation::ResourceExistenceCheck]. To troubleshoot Early Validation errors, use the \
    DescribeEvents API for detailed failure information.";

/// Early validation: a new resource cannot have the name of one that exists.
pub fn name_conflicts(fleet: &Fleet, changes: &[Change], includes_nested: bool) -> Vec<ChangeSetError> {
    let mut errors = Vec::new();
    for change in changes {
        let Some(resource) = &change.after else { continue };
        let Resource { logical_id, kind, properties, .. } = resource;
        for (key, name) in properties {
            if key.ends_with("Name") && change.touches(key) && fleet.taken_names.contains(name) {
                let reason = format!("Resource of type '{kind}' with identifier '{name}' already exists.");
                let resource = Some((logical_id.clone(), kind.clone()));
                errors.push(ChangeSetError { nesting: Vec::new(), resource, reason });
            }
        }
        for mut inner in name_conflicts(fleet, &change.nested, true).into_iter().filter(|_| includes_nested) {
            inner.nesting.insert(0, logical_id.clone());
            errors.push(inner);
        }
    }
    errors
}

/// With IncludeNestedStacks, an import or output that is passed to a nested stack is only a placeholder,
/// so whatever depends on its value fails. The same change set succeeds without that flag.
pub fn placeholders(fleet: &Fleet, template: &Template) -> Result<Vec<ChangeSetError>, Refusal> {
    let mut errors = Vec::new();
    for (name, declared) in template.section("Resources").filter(|(_, it)| it["Type"] == NESTED) {
        let [url, parameters] = ["TemplateURL", "Parameters"].map(|key| text(&declared["Properties"][key]));
        if url.contains("Fn::ImportValue") {
            return Err(invalid("TemplateURL must be a supported URL."));
        }
        let child = fleet.templates.get(&url).and_then(|body| Template::parse(body).ok());
        if parameters.contains("Fn::GetAtt") && child.is_some_and(|it| text(&it.tree).contains("Fn::Select"))
        {
            let reason = "Template error: Fn::Select cannot select nonexistent value at index 1".into();
            errors.push(ChangeSetError { nesting: vec![name.clone()], resource: None, reason });
        }
    }
    Ok(errors)
}

/// The logical ids of the nested stacks on the way to the change set with this id.
fn nesting(id: &str) -> Vec<String> {
    id.split(NESTING).skip(1).map(str::to_owned).collect()
}

/// The status reason of the change set with this id, which is `root` or one nested in it.
pub fn reason(id: &str, root: &ChangeSet) -> Option<String> {
    let nesting = nesting(id);
    let error = root.errors.iter().find(|it| it.nesting.starts_with(&nesting))?;
    Some(match error.nesting.get(nesting.len()) {
        Some(child) => format!(
            "Nested change set {id}{NESTING}{child} was not successfully created: Currently in FAILED."
        ),
        None if error.resource.is_some() => FAILED_VALIDATION.to_owned(),
        None => error.reason.clone(),
    })
}

/// Only validation errors are kept, and they are deleted with their change set.
pub fn events(request: &Request, fleet: &Fleet) -> Answer {
    let errors = match request.get("ChangeSetName") {
        Some(_) => &find(request, fleet)?.1.errors[..],
        None => named(request, fleet).map(|_| &[][..])?,
    };
    let nesting = nesting(request.get("ChangeSetName").unwrap_or_default());
    let own = errors.iter().filter(|it| it.nesting == nesting);
    let page = PAGING.page(request, fleet, own.filter_map(|it| Some((it.resource.as_ref()?, &it.reason))))?;
    page.query_body(request, "OperationEvents", |xml, ((logical_id, kind), reason)| {
        xml.text("EventType", "VALIDATION_ERROR");
        xml.text("LogicalResourceId", logical_id);
        xml.text("ResourceType", kind);
        xml.text("ValidationFailureMode", "FAIL");
        xml.text("ValidationName", "NAME_CONFLICT_VALIDATION");
        xml.text("ValidationStatus", "FAILED");
        xml.text("ValidationStatusReason", reason);
        xml.text("ValidationPath", format_args!("/Resources/{logical_id}"));
    })
}
