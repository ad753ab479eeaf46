//! The capabilities that a template needs, and that the stack does not have yet.

use std::collections::BTreeSet;

use super::{Deployment, NESTED_STACK, Outline, Summary, resend_template::LANGUAGE_EXTENSIONS};
use crate::model::{Change, Code, Suggestion, phrase::listed, remedy};

const IAM: &str = "CAPABILITY_IAM";
const NAMED_IAM: &str = "CAPABILITY_NAMED_IAM";
const AUTO_EXPAND: &str = "CAPABILITY_AUTO_EXPAND";

fn is_covered(capability: &str, granted: &BTreeSet<String>) -> bool {
    granted.contains(capability) || (capability == IAM && granted.contains(NAMED_IAM))
}

/// Adds what `granted` lacks of `needed`, and reports that as a risk. False if nothing was lacking.
pub(super) fn acknowledge(
    change: &mut Change,
    granted: &mut BTreeSet<String>,
    needed: &BTreeSet<String>,
    why: Option<&str>,
) -> bool {
    let missing: Vec<_> = needed.iter().filter(|it| !is_covered(it, granted)).cloned().collect();
    if missing.is_empty() {
        return false;
    }
    let why = why.map(|why| format!(" ({why})")).unwrap_or_default();
    let message = format!("it needs {}, which the stack does not have{why}", listed(&missing));
    let remedy = "read what the template grants; `capabilities` in a request accepts it for good";
    change.report(Code::Capabilities.risk(message).remedy(remedy));
    granted.extend(missing);
    true
}

/// GetTemplateSummary expands neither transforms nor nested templates, and the preview of a new stack has no
/// change set that would.
pub(super) fn of_new_stack(change: &mut Change, deployment: &mut Deployment, summary: &Summary) {
    let text = deployment.template_text();
    let outline = text.and_then(Outline::of).unwrap_or_default();
    let may_have_iam = text.is_none_or(|text| text.contains("AWS::IAM::"));
    let resources = outline.section("Resources");
    let with_roles: Vec<_> =
        resources.iter().filter(|(_, it)| gets_a_role(it)).map(|(name, _)| name).collect();
    if !with_roles.is_empty() {
        let why = format!("SAM makes a role for {}", listed(with_roles));
        acknowledge(change, &mut deployment.capabilities, &[IAM.to_owned()].into(), Some(&why));
    }
    let declared = resources.iter().filter_map(|(_, it)| it.word("Type"));
    let mut types = summary.resource_types.iter().map(String::as_str).chain(declared);
    let nests = types.any(|it| it == NESTED_STACK || it == "AWS::Serverless::Application");
    let of_transforms = summary.transforms.iter().filter_map(|transform| match transform.as_str() {
        LANGUAGE_EXTENSIONS if !may_have_iam => None,
        sam if sam.starts_with("AWS::Serverless") => Some(IAM),
        _ => Some(NAMED_IAM),
    });
    let possible = of_transforms.chain([NAMED_IAM, AUTO_EXPAND].into_iter().filter(|_| nests));
    let may_need: BTreeSet<_> =
        possible.filter(|it| !is_covered(it, &deployment.capabilities)).map(str::to_owned).collect();
    if !may_need.is_empty() {
        let source = if nests { "nested stacks" } else { "transforms" };
        let finding = Code::Unchecked
            .warning(format!("its {source} may need {}, which only the run can tell", listed(&may_need)));
        let allow = Suggestion::Allow([Code::Capabilities].into());
        change.report(finding.remedy(remedy![allow, " grants that; without it, such a run fails"]));
        change.stack_plan().may_need = may_need;
    }
}

fn gets_a_role(resource: &Outline) -> bool {
    matches!(resource.word("Type"), Some("AWS::Serverless::Function" | "AWS::Serverless::StateMachine"))
        && resource.get("Properties").and_then(|it| it.get("Role")).is_none()
}
