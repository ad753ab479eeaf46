//! Works out every parameter of a change set. One that is left out would go back to its default.

use std::collections::BTreeMap;

use super::{Declaration, Deployment, Parameter, StackField, Summary, Template};
use crate::model::{
    Change, Code, FieldChange, Finding, MASK, Origin, Suggestion, Value, phrase::listed, remedy,
    spelling::did_you_mean,
};

const MAX_VALUE_BYTES: usize = 4096;
pub(super) const SUPPLIED_SECRET: &str = "(supplied, not comparable)";

/// Fills in the deployment, and gives the diff. `current` is empty for a new stack.
pub(super) fn plan(
    change: &mut Change,
    deployment: &mut Deployment,
    supplied: &BTreeMap<String, Parameter>,
    current: &BTreeMap<String, String>,
    summary: &Summary,
) -> Vec<FieldChange> {
    change.findings.extend(supplied.keys().filter_map(|key| undeclared(key, summary)));
    let was_secret = |key: &String| current.get(key).is_some_and(|value| value == MASK);
    let (mut diff, mut missing) = (Vec::new(), Vec::new());
    let mut show =
        |key: &String, before, after| diff.push(StackField::Parameter(key.clone()).change(before, after));
    for (key, declared) in &summary.parameters {
        let now = current.get(key);
        let from_variable = matches!(supplied.get(key), Some(Parameter::Withheld(it)) if matches!(it.origin, Origin::Variable(_)));
        let is_secret = declared.no_echo || from_variable || was_secret(key);
        deployment.secret.extend(is_secret.then(|| key.clone()));
        let text = supplied.get(key).and_then(Parameter::text);
        change.findings.extend(text.and_then(|text| check_value(key, text, declared, is_secret)));
        let sent = match (text, supplied.get(key), now) {
            (Some(_), Some(secret @ Parameter::Withheld(_)), _) if is_secret => {
                show(key, now.map_or(Value::Absent, |_| MASK.into()), SUPPLIED_SECRET.into());
                if !declared.no_echo {
                    let finding = Code::Secret
                        .warning(format!("{key} is not NoEcho, so CloudFormation will show its value"));
                    change.report(finding.remedy("add NoEcho: true to it in the template"));
                }
                secret.clone()
            }
            (Some(text), _, _) => {
                let text = declared.as_stored(text);
                change.edit.stack.parameters.insert(key.clone(), Parameter::Plain(text.clone()));
                if now.is_some_and(|now| declared.as_stored(now) == text) {
                    Parameter::Previous
                } else {
                    show(key, now.into(), text.as_str().into());
                    Parameter::Plain(text)
                }
            }
            (None, _, Some(_)) => Parameter::Previous,
            (None, Some(_), None) => {
                let finding = Code::Parameter.blocker(format!("{key} has no previous value to keep"));
                change.report(finding.remedy("give it a value"));
                continue;
            }
            (None, None, None) => {
                let Some(default) = &declared.default else {
                    missing.push(key);
                    continue;
                };
                let stored = declared.as_stored(default);
                show(key, Value::Absent, if is_secret { MASK } else { &stored }.into());
                if is_secret || stored == *default || Template::may_be_damaged(default) {
                    continue;
                }
                // Sent, so that it reads back as it is shown.
                Parameter::Plain(stored)
            }
        };
        deployment.parameters.insert(key.clone(), sent);
    }
    for (key, value) in current.iter().filter(|(key, _)| !summary.parameters.contains_key(*key)) {
        show(key, value.as_str().into(), Value::Absent);
    }
    if !missing.is_empty() {
        let finding = Code::Parameter.blocker(format!("the template needs a value for {}", listed(missing)));
        change.report(
            finding.remedy(remedy!["give each one in template_parameters, or with ", Suggestion::Parameter]),
        );
    }
    diff.retain(|it| it.before != it.after);
    diff
}

fn undeclared(key: &str, summary: &Summary) -> Option<Finding> {
    if summary.parameters.contains_key(key) {
        return None;
    }
    let declared = || summary.parameters.keys().map(String::as_str);
    let remedy = did_you_mean(key, declared()).unwrap_or_else(|| match summary.parameters.is_empty() {
        true => "it has none".to_owned(),
        false => format!("it has {}", listed(declared())),
    });
    Some(Code::Parameter.blocker(format!("the template has no parameter {key}")).remedy(remedy))
}

fn check_value(key: &str, text: &str, declared: &Declaration, is_secret: bool) -> Option<Finding> {
    let shown = if is_secret { "the value given".to_owned() } else { format!("\"{text}\"") };
    let items: Vec<_> =
        if declared.is_list() { text.split(',').map(str::trim).collect() } else { vec![text] };
    let is_number = |item: &&str| item.trim().parse::<f64>().is_ok_and(f64::is_finite);
    let is_allowed =
        |item: &&str| declared.allowed.is_empty() || declared.allowed.iter().any(|it| it == item);
    let blocker = |message: String, remedy: &str| Some(Code::Parameter.blocker(message).remedy(remedy));
    if text.len() > MAX_VALUE_BYTES {
        let message = format!("{key} has {} bytes, and CloudFormation allows {MAX_VALUE_BYTES}", text.len());
        blocker(message, "shorten it")
    } else if is_secret && text == MASK {
        let message = format!("{key} is given as {MASK}, which is the mask and not the secret");
        blocker(message, "leave it out to keep its value")
    } else if !items.iter().all(is_allowed) {
        let choices = if is_secret { "its AllowedValues".to_owned() } else { listed(&declared.allowed) };
        blocker(format!("{key} cannot be {shown}"), &format!("choose from {choices}"))
    } else if matches!(declared.kind.as_str(), "Number" | "List<Number>") && !items.iter().all(is_number) {
        blocker(format!("{key} is a number, and {shown} is not"), "give digits only, with no unit")
    } else {
        None
    }
}
