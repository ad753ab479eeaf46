//! Works out what a change set must hold for a stack to be as requested.

use super::{
    Deployment, Parameter, Stack, StackField, Summary, Template, capabilities, create, inputs, parameters,
    resend_template,
};
use crate::kinds::common::tags;
use crate::model::{
    AwsError, AwsErrorKind, Change, Code, Edit, Field, FieldChange, Known, Lookup, Origin, TagEdit, Tags,
    Value, is_reserved_tag,
};

/// What is to be sent, and how it differs from the stack.
pub(super) struct DesiredStack {
    pub deployment: Deployment,
    pub diff: Vec<FieldChange>,
    /// Part of it cannot be compared with the stack, so only a change set can show that it is no change.
    pub needs_change_set: bool,
    /// Why a change set that included the nested stacks failed, once the preview has fallen back to one without.
    pub nested_error: Option<String>,
}

impl DesiredStack {
    /// Whether the stack is as requested, so far as that shows without a change set.
    pub fn looks_unchanged(&self) -> bool {
        self.diff.is_empty() && !self.needs_change_set && !self.deployment.creates
    }
}

/// `None` while something is unread, or after a blocker that leaves nothing to show.
pub(super) fn resolve(
    change: &mut Change,
    stack: Option<&Stack>,
    edit: &Edit,
    lookup: &Lookup<'_>,
) -> Option<DesiredStack> {
    let desired = &edit.stack;
    let (mut template, mut supplied) = (desired.template.clone(), desired.parameters.clone());
    let is_read = inputs::fetch(&change.key, &mut template, &mut supplied, lookup);
    if !is_read.map_err(|finding| change.report(finding)).ok()? {
        return None;
    }
    if stack.is_none() && template.is_none() {
        let finding =
            Code::WrongState.blocker("it is REVIEW_IN_PROGRESS, and has no template of its own yet");
        return change.give_up(finding.remedy("execute its change set first, or give a template"));
    }
    // Without the deployed text, the template would look changed and get a needless change set.
    if template.is_some() && stack.is_some() && lookup.template(&change.key, None) == Known::Unread {
        lookup.summary(&change.key, template.as_ref());
        return None;
    }
    let (none, no_summary) = (Stack::default(), Summary::default());
    let now = stack.unwrap_or(&none);
    let mut deployment = Deployment {
        creates: stack.is_none(),
        template,
        tags: edit.tags.applied_to(&now.tags),
        capabilities: &now.capabilities | &desired.capabilities,
        role: desired.role.clone(),
        topics: desired.topics.clone(),
        on_failure: desired.on_create_failure.clone().filter(|_| stack.is_none()),
        ..Deployment::default()
    };
    let mut diff = retag(change, &edit.tags, &now.tags, &deployment.tags);
    // CloudFormation refuses AWS's own tags, even on a stack that has them.
    deployment.tags.retain(|key, _| !is_reserved_tag(key));
    let summary = if deployment.template.is_none() && supplied.is_empty() {
        deployment.parameters = now.parameters.keys().map(|key| (key.clone(), Parameter::Previous)).collect();
        deployment.secret = now.no_echo().cloned().collect();
        &no_summary
    } else {
        let summary = lookup.summary(&change.key, deployment.template.as_ref());
        let rejection = summary.error().filter(|error| is_refusal(error) && deployment.template.is_some());
        if let Some(error) = rejection {
            let message = format!("CloudFormation rejects the template: {}", error.message);
            return change.give_up(Code::Template.blocker(message).remedy("correct it and preview again"));
        }
        let summary = change.required_read("the template's parameters", summary)?;
        diff.extend(parameters::plan(change, &mut deployment, &supplied, &now.parameters, summary));
        summary
    };
    let role = desired.role.as_deref().map(Value::from);
    let role = role.map(|after| StackField::Role.change(now.role_arn.as_ref().into(), after));
    let topics = desired.topics.as_ref().map(StackField::topics);
    let topics = topics.map(|after| StackField::Topics.change(StackField::topics(&now.topics), after));
    diff.extend(role.into_iter().chain(topics).filter(|it| it.before != it.after));
    let why = summary.capabilities_reason.as_deref();
    capabilities::acknowledge(change, &mut deployment.capabilities, &summary.capabilities, why);
    let has_outside_inputs =
        !summary.transforms.is_empty() || summary.parameters.values().any(|it| it.is_looked_up());
    let needs_change_set = deployment.secrets().next().is_some()
        || matches!(deployment.template, Some(Template::Url(_)))
        || (deployment.template.is_some() && has_outside_inputs && stack.is_some());
    if stack.is_none() {
        create::describe(change, &deployment, summary);
        capabilities::of_new_stack(change, &mut deployment, summary);
    }
    if let Some(template) = &deployment.template {
        diff.extend(template_change(change, stack, template, template.text(), lookup));
    }
    let mut draft = DesiredStack { deployment, diff, needs_change_set, nested_error: None };
    if draft.deployment.template.is_none() && !draft.looks_unchanged() && now.is_ready() {
        let resent = resend_template::resend(change, &mut draft.deployment, !supplied.is_empty(), lookup);
        if resent.is_none() && !change.has_blocker() {
            return None;
        }
    }
    Some(draft)
}

/// Whether AWS received the request and rejected it.
pub(super) fn is_refusal(error: &AwsError) -> bool {
    matches!(error.kind, AwsErrorKind::Refused | AwsErrorKind::NotFound) && !error.code.is_empty()
}

pub(super) fn template_change(
    change: &mut Change,
    stack: Option<&Stack>,
    template: &Template,
    text: Option<&str>,
    lookup: &Lookup<'_>,
) -> Option<FieldChange> {
    let old =
        stack.and_then(|it| change.optional_read("the template's text", lookup.template(&it.key, None)));
    if let (Some(old), Some(new)) = (old, text) {
        let old = Template::restored(old, new);
        if Template::digest(&old) == Template::digest(new) {
            return None;
        }
        change.stack_plan().texts.0 = Some((old.into(), new.into()));
    }
    Some(template_diff(stack.is_some(), template))
}

pub(super) fn template_diff(is_deployed: bool, template: &Template) -> FieldChange {
    let after = match template {
        Template::Url(url) => url.split('?').next().unwrap_or(url).to_owned(),
        Template::Body { text, .. } => match &text.origin {
            Origin::TemplateFile(path) => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            _ => "as given".to_owned(),
        },
    };
    let before = if is_deployed { StackField::DEPLOYED.into() } else { Value::Absent };
    StackField::Template.change(before, Value::Text(after))
}

fn retag(change: &mut Change, edit: &TagEdit, before: &Tags, after: &Tags) -> Vec<FieldChange> {
    change.findings.extend(tags::over_the_limit(after, "CloudFormation"));
    change.findings.extend(tags::reserved_values(edit, "CloudFormation"));
    for (key, _) in edit.set.iter().filter(|(_, value)| value.is_empty()) {
        let finding = Code::TagKey.blocker(format!("on a stack, the value of tag {key} may not be empty"));
        change.report(finding.remedy("give another value, or remove the tag"));
    }
    change.findings.extend(tags::rename_conflicts(edit, before));
    FieldChange::of_maps(&before.to_map(), &after.to_map(), Field::Tag)
}
