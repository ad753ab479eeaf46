//! Previews a new stack from its template, since there is no stack to make a change set for.

use std::collections::BTreeSet;

use super::{Deployment, Outline, Parameter, ResourceChange, Summary};
use crate::model::{Change, Code, Finding, phrase::listed};

pub(super) fn describe(change: &mut Change, deployment: &Deployment, summary: &Summary) {
    let outline = deployment.template_text().and_then(Outline::of);
    let is_read = outline.is_some();
    let template = outline.unwrap_or_default();
    let declared = template.section("Resources");
    let added = |(name, resource): &(String, Outline)| {
        Some(ResourceChange {
            logical_id: name.clone(),
            resource_type: resource.word("Type")?.to_owned(),
            action: "Add".into(),
            ..ResourceChange::default()
        })
    };
    let plan = change.stack_plan();
    plan.resources = declared.iter().filter_map(added).collect();
    let types: BTreeSet<_> = summary.resource_types.iter().collect();
    let loops: Vec<_> =
        declared.iter().map(|(name, _)| name).filter(|it| it.starts_with("Fn::ForEach::")).collect();
    plan.note = if !loops.is_empty() {
        Some(format!("the resources of {} are not listed: only the run expands it", listed(loops)))
    } else if plan.resources.is_empty() {
        (!types.is_empty()).then(|| format!("creates {}", listed(types)))
    } else {
        (!summary.transforms.is_empty() || declared.iter().any(|(_, it)| it.get("Condition").is_some()))
            .then(|| "as the template declares them, before its conditions and transforms".to_owned())
    };
    let parameters = template.section("Parameters");
    for (key, declaration) in parameters {
        let value = deployment.parameters.get(key).and_then(Parameter::text);
        change.findings.extend(value.and_then(|value| out_of_range(key, value, declaration)));
    }
    let has_patterns = template.get("Rules").is_some()
        || parameters.iter().any(|(_, it)| it.get("AllowedPattern").is_some());
    let skipped = match is_read {
        false if !summary.parameters.is_empty() => "ranges, patterns and rules",
        true if has_patterns => "patterns and rules",
        _ => return,
    };
    let finding =
        Code::Unchecked.warning(format!("the template's {skipped} for parameters were not checked"));
    change.report(finding.remedy("CloudFormation checks them in the run, before it creates anything"));
}

/// The message leaves the value out, since it may be a secret.
fn out_of_range(key: &str, value: &str, declaration: &Outline) -> Option<Finding> {
    let (measure, [least, most], unit) = match declaration.word("Type")? {
        "Number" => (value.trim().parse::<f64>().ok()?, ["MinValue", "MaxValue"], ""),
        "String" => (value.chars().count() as f64, ["MinLength", "MaxLength"], " characters"),
        _ => return None,
    };
    let limit = |name| declaration.word(name)?.parse::<f64>().ok();
    let (side, name, limit, bound) = match (limit(least), limit(most)) {
        (Some(limit), _) if measure < limit => ("below", least, limit, "at least"),
        (_, Some(limit)) if measure > limit => ("above", most, limit, "at most"),
        _ => return None,
    };
    let finding = Code::Parameter.blocker(format!("{key} is {side} its {name} of {limit}"));
    Some(finding.remedy(format!("give {bound} {limit}{unit}")))
}
