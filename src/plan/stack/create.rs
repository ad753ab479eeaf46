//! What a new stack's template shows. Its preview can have no change set to tell it.

use std::collections::BTreeSet;

use super::{detail, listed};
use crate::model::{
    Change, Code, Deployment, Finding, Outline, Parameter, ResourceChange, Summary, Template,
};

pub(super) fn describe(change: &mut Change, deployment: &Deployment, summary: &Summary) {
    let text = deployment.template.as_ref().and_then(Template::text);
    let template = Outline::of(text.unwrap_or_default());
    let declared = template.section("Resources");
    let added = |(name, resource): &(&str, Outline<'_>)| {
        Some(ResourceChange {
            logical_id: (*name).to_owned(),
            resource_type: resource.word("Type")?.to_owned(),
            action: "Add".into(),
            ..ResourceChange::default()
        })
    };
    let plan = detail(change);
    plan.resources = declared.iter().filter_map(added).collect();
    let types: BTreeSet<_> = summary.resource_types.iter().collect();
    plan.note = if plan.resources.is_empty() {
        (!types.is_empty()).then(|| format!("creates {}", listed(types)))
    } else {
        (!summary.transforms.is_empty() || declared.iter().any(|(_, it)| it.get("Condition").is_some()))
            .then(|| "as the template declares them, before its conditions and transforms".to_owned())
    };
    let parameters = template.section("Parameters");
    for (key, declaration) in &parameters {
        let value = match deployment.parameters.get(*key) {
            Some(Parameter::Plain(text)) => Some(text.as_str()),
            Some(Parameter::Withheld(secret)) => secret.text(),
            Some(Parameter::Previous) | None => None,
        };
        change.findings.extend(value.and_then(|value| out_of_range(key, value, *declaration)));
    }
    let has_patterns = template.get("Rules").is_some()
        || parameters.iter().any(|(_, it)| it.get("AllowedPattern").is_some());
    let skipped = match text {
        None if !summary.parameters.is_empty() => "ranges, patterns and rules",
        Some(_) if has_patterns => "patterns and rules",
        _ => return,
    };
    let finding =
        Code::Unchecked.warning(format!("the template's {skipped} for parameters were not checked"));
    change.findings.push(finding.remedy("CloudFormation checks them in the run, before it creates anything"));
}

/// The message leaves the value out, since it may be a secret.
fn out_of_range(key: &str, value: &str, declaration: Outline<'_>) -> Option<Finding> {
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
