//! Plans the change set that creates or updates a stack.

use std::collections::BTreeSet;

use super::{create, detail, inputs, listed, not_updatable, parameters, waiting};
use crate::{
    model::{
        Change, ChangeSet, Code, Deployment, Edit, Execution, Fault, FaultKind, Field, FieldChange, Finding,
        Known, Lookup, MASK, Origin, Parameter, SetName, Stack, StackAction, StackField, Step, Summary,
        TagEdit, Tags, Template, Value, digest, is_reserved_tag,
    },
    plan::{MAX_TAGS, unchecked, unknown, want},
};

/// What is to be sent, and how it differs from the stack.
struct Draft {
    deployment: Deployment,
    diff: Vec<FieldChange>,
    /// Only a change set can tell whether it changes anything.
    opaque: bool,
}

/// What the scratch change set made of the draft.
enum Verdict<'a> {
    Changes(&'a ChangeSet),
    Empty,
    Uninspected,
}

pub(super) fn plan(
    change: &mut Change,
    stack: Option<&Stack>,
    edit: &Edit,
    lookup: &Lookup<'_>,
) -> Vec<Step> {
    let wish = &edit.stack;
    let asks = wish.template.is_some()
        || !wish.parameters.is_empty()
        || wish.role.is_some()
        || wish.topics.is_some();
    if !asks && edit.tags.is_empty() {
        return Vec::new();
    }
    let deployed = stack.filter(|stack| !stack.is_in_review());
    let draft = draft(change, deployed, edit, lookup);
    let Some(mut draft) =
        draft.filter(|draft| draft.opaque || !draft.diff.is_empty() || draft.deployment.creates)
    else {
        // On paper a stack matches the request that it failed on, or may yet fail on.
        change.findings.extend(stack.filter(|it| it.is_busy() || asks).and_then(not_updatable));
        return Vec::new();
    };
    change.findings.extend(stack.and_then(not_updatable));
    if change.has_blocker() {
        change.fields.extend(draft.diff);
        return Vec::new();
    }
    let expected = match deployed.map(|_| forecast(change, &mut draft, lookup)) {
        None | Some(Some(Verdict::Uninspected)) => None,
        Some(Some(Verdict::Changes(set))) => Some(set.changes.clone()),
        Some(Some(Verdict::Empty)) => {
            found_empty(change, draft.diff);
            return Vec::new();
        }
        Some(None) => {
            change.fields.extend(draft.diff);
            return Vec::new();
        }
    };
    let Draft { deployment, diff, opaque } = draft;
    let from = stack.map_or_else(|| "REVIEW_IN_PROGRESS".to_owned(), Stack::revision);
    let name = wish.change_set_name.clone().unwrap_or_else(|| match wish.for_review {
        true => format!("refit-{}", deployment.digest()),
        false => format!("refit-apply-{}", digest(&format!("{} {from}", deployment.digest()))),
    });
    let mut steps = Vec::new();
    let others = match stack.map_or(Known::Is(&[][..]), |stack| lookup.change_sets(&stack.key)) {
        Known::Is(others) => others,
        Known::Unread => &[],
        Known::Failed(fault) if wish.for_review => {
            change.findings.push(unknown("its change sets", fault));
            &[]
        }
        Known::Failed(fault) => {
            change.findings.push(unchecked("waiting change sets", fault));
            &[]
        }
    };
    let namesake = others.iter().find(|set| set.name == name);
    if let Some(set) = namesake {
        if wish.for_review
            && !opaque
            && set.can_execute()
            && set.description == Some(deployment.description())
        {
            change.findings.retain(|finding| finding.code != Code::Capabilities);
            change.stack = None;
            return steps;
        }
        change.findings.push(replacing(set));
        steps.push(Step::one_way(
            StackAction::Discard(SetName { name: name.clone(), id: Some(set.id.clone()) }).into(),
        ));
    }
    if let Some(changes) = &expected {
        waiting::consequences(change, changes, wish.for_review);
    }
    let set = SetName { name: name.clone(), id: None };
    let (state, before) = (Field::Stack(StackField::State), stack.map_or(Value::Absent, Stack::state));
    let execution = Execution {
        set: set.clone(),
        from,
        has_failure_rule: deployment.on_failure.is_some(),
        secrets: deployment.secrets().cloned().collect(),
    };
    let back = if stack.is_none() { StackAction::Withdraw(set) } else { StackAction::Discard(set) };
    let propose = StackAction::Propose {
        name: name.clone(),
        deployment: Box::new(deployment),
        expected,
        for_review: wish.for_review,
    };
    steps.push(Step::reversible(propose.into(), back.into()));
    if wish.for_review {
        want(change, state, before, if deployed.is_some() { Stack::READY } else { Stack::IN_REVIEW }.into());
        let was = namesake.map_or(Value::Absent, |_| "waiting".into());
        want(change, Field::Stack(StackField::ChangeSet(name)), was, "waiting".into());
        change.fields.extend(diff);
        let note = "left for review: the stack changes only once the change set is executed";
        detail(change).note = Some(note.to_owned());
    } else {
        want(change, state, before, Stack::READY.into());
        rely_on(change, diff);
        waiting::others_go(change, others, &name);
        steps.push(Step::one_way(StackAction::Execute(execution).into()));
    }
    steps
}

/// Shows the diff, and has the run read back what can be read.
pub(super) fn rely_on(change: &mut Change, diff: Vec<FieldChange>) {
    for it in diff {
        if is_comparable(&it) {
            want(change, it.field, it.before, it.after);
        } else {
            change.fields.push(it);
        }
    }
}

/// AWS masks a secret, and does not always give a template back letter for letter.
pub(super) fn is_comparable(it: &FieldChange) -> bool {
    let is_masked = |value: &Value| matches!(value.text(), Some(MASK | parameters::SUPPLIED_SECRET));
    match it.field {
        Field::Stack(StackField::Template) => false,
        Field::Stack(StackField::Parameter(_)) => !is_masked(&it.before) && !is_masked(&it.after),
        _ => true,
    }
}

fn replacing(set: &ChangeSet) -> Finding {
    if set.description.as_ref().is_some_and(|it| it.starts_with(Deployment::DESCRIBED_AS)) {
        let finding =
            Code::ChangeSet.warning(format!("change set {} from an earlier run is replaced", set.name));
        return finding.remedy("give another changeset_name to keep both");
    }
    let finding =
        Code::ChangeSet.blocker(format!("a change set {} is waiting, and refit did not make it", set.name));
    finding.remedy("choose another name, or discard that one first")
}

/// `None` while something is unread, or after a blocker that leaves nothing to show.
fn draft(change: &mut Change, stack: Option<&Stack>, edit: &Edit, lookup: &Lookup<'_>) -> Option<Draft> {
    let wish = &edit.stack;
    let (mut template, mut supplied) = (wish.template.clone(), wish.parameters.clone());
    match inputs::fetch(&change.key, &mut template, &mut supplied, lookup) {
        Ok(complete) => complete.then_some(())?,
        Err(finding) => return blocked(change, finding),
    }
    if stack.is_none() && template.is_none() {
        let finding =
            Code::WrongState.blocker("it is REVIEW_IN_PROGRESS, and has no template of its own yet");
        return blocked(change, finding.remedy("execute its change set first, or give a template"));
    }
    // Without it the template would pass for changed, and get a needless change set.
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
        capabilities: &now.capabilities | &wish.capabilities,
        role: wish.role.clone(),
        topics: wish.topics.clone(),
        on_failure: wish.on_create_failure.clone().filter(|_| stack.is_none()),
        ..Deployment::default()
    };
    let mut diff = tags(change, &edit.tags, &now.tags, &deployment.tags);
    let summary = if deployment.template.is_none() && supplied.is_empty() {
        deployment.parameters = now.parameters.keys().map(|key| (key.clone(), Parameter::Previous)).collect();
        deployment.secret = now.no_echo().cloned().collect();
        &no_summary
    } else {
        let summary = match lookup.summary(&change.key, deployment.template.as_ref()) {
            Known::Is(summary) => summary,
            Known::Unread => return None,
            Known::Failed(fault) if is_refusal(fault) && deployment.template.is_some() => {
                let finding =
                    Code::Template.blocker(format!("CloudFormation rejects the template: {}", fault.message));
                return blocked(change, finding.remedy("correct it and preview again"));
            }
            Known::Failed(fault) => return blocked(change, unknown("the template's parameters", fault)),
        };
        diff.extend(parameters::plan(change, &mut deployment, &supplied, &now.parameters, summary));
        summary
    };
    let mut differ = |field, before: Value, after: Option<Value>| {
        diff.extend(after.filter(|after| *after != before).map(|after| FieldChange {
            field: Field::Stack(field),
            before,
            after,
        }));
    };
    differ(StackField::Role, now.role_arn.as_ref().into(), wish.role.as_deref().map(Value::from));
    differ(StackField::Topics, StackField::topics(&now.topics), wish.topics.as_ref().map(StackField::topics));
    acknowledge(change, &mut deployment, &summary.capabilities, summary.capabilities_reason.as_deref());
    let follows_others =
        !summary.transforms.is_empty() || summary.parameters.values().any(|it| it.is_looked_up());
    let opaque = deployment.secrets().next().is_some()
        || matches!(deployment.template, Some(Template::Url(_)))
        || (deployment.template.is_some() && follows_others && stack.is_some());
    if stack.is_none() {
        create::describe(change, &deployment, summary);
    }
    match &deployment.template {
        Some(template) => diff.extend(template_change(change, stack, template, template.text(), lookup)),
        // With this transform, the previous template can keep the previous values baked in.
        None if summary.transforms.iter().any(|it| it == "AWS::LanguageExtensions") => {
            match lookup.template(&change.key, None) {
                Known::Is(text) => deployment.template = Some(Template::body(Origin::Deployed, text)),
                Known::Unread => return None,
                Known::Failed(fault) => return blocked(change, unknown("its template", fault)),
            }
        }
        None => {}
    }
    Some(Draft { deployment, diff, opaque })
}

fn blocked<T>(change: &mut Change, finding: Finding) -> Option<T> {
    change.findings.push(finding);
    None
}

/// AWS read the request and said no.
fn is_refusal(fault: &Fault) -> bool {
    matches!(fault.kind, FaultKind::Refused | FaultKind::NotFound) && !fault.code.is_empty()
}

fn template_change(
    change: &mut Change,
    stack: Option<&Stack>,
    template: &Template,
    text: Option<&str>,
    lookup: &Lookup<'_>,
) -> Option<FieldChange> {
    let old = stack.map(|stack| lookup.template(&stack.key, None));
    if let (Some(Known::Is(old)), Some(new)) = (old, text) {
        if Template::digest(old) == Template::digest(new) {
            return None;
        }
        detail(change).texts.0 = Some((old.into(), new.into()));
    }
    change.findings.extend(old.and_then(Known::fault).map(|fault| unchecked("the template's text", fault)));
    let after = match template {
        Template::Url(url) => url.split('?').next().unwrap_or(url).to_owned(),
        Template::Body { text, .. } => match &text.origin {
            Origin::TemplateFile(path) => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            _ => "as given".to_owned(),
        },
    };
    let before = stack.map_or(Value::Absent, |_| "as deployed".into());
    Some(FieldChange { field: Field::Stack(StackField::Template), before, after: Value::Text(after) })
}

fn tags(change: &mut Change, edit: &TagEdit, before: &Tags, after: &Tags) -> Vec<FieldChange> {
    if after.len() > MAX_TAGS {
        let finding = Code::TagLimit
            .blocker(format!("it would have {} tags, and a stack may have {MAX_TAGS}", after.len()));
        change.findings.push(finding.remedy(format!("remove {} in the same change", after.len() - MAX_TAGS)));
    }
    for (key, _) in edit.set.iter().filter(|(_, value)| value.is_empty() || is_reserved_tag(value)) {
        let finding = Code::TagKey
            .blocker(format!("on a stack, the value of tag {key} may not be empty or begin with aws:"));
        change.findings.push(finding.remedy("give another value, or remove the tag"));
    }
    change.findings.extend(super::guards::rename_conflicts(edit, before));
    FieldChange::of_maps(before, after, Field::Tag)
}

/// Adds the capabilities that neither the stack nor the request has, as a risk. False if there are none.
fn acknowledge(
    change: &mut Change,
    deployment: &mut Deployment,
    needed: &BTreeSet<String>,
    why: Option<&str>,
) -> bool {
    let missing = waiting::capabilities(change, &deployment.capabilities, needed, why);
    deployment.capabilities.extend(missing.iter().cloned());
    !missing.is_empty()
}

/// `None` while it is unread, or after a blocker.
fn forecast<'a>(change: &mut Change, draft: &mut Draft, lookup: &Lookup<'a>) -> Option<Verdict<'a>> {
    let forecast = match lookup.forecast(&change.key, &draft.deployment) {
        Known::Is(Some(forecast)) => forecast,
        Known::Unread => return None,
        Known::Is(None) => {
            detail(change).note = Some("the review shows what this does to its resources".to_owned());
            return Some(Verdict::Uninspected);
        }
        Known::Failed(fault) => return uninspected(change, &fault.message, fault),
    };
    if let Some((name, fault)) = &forecast.left_behind {
        let finding = Code::ChangeSet
            .warning(format!("the scratch change set {name} could not be deleted: {}", fault.brief()));
        let remedy = format!("`refit discard --stack {} --change-set {name}` deletes it", change.label());
        change.findings.push(finding.remedy(remedy));
    }
    if let (Some(text), Some(template)) = (&forecast.template, &draft.deployment.template) {
        let stack = lookup.stack(&change.key).value().flatten();
        draft.diff.retain(|it| it.field != Field::Stack(StackField::Template));
        draft.diff.extend(template_change(change, stack, template, Some(text), lookup));
    }
    let reason = match &forecast.set {
        Ok(set) if set.is_empty() => return Some(Verdict::Empty),
        Ok(set) if set.status == "CREATE_COMPLETE" => {
            if set.tags.as_ref().is_some_and(|tags| *tags != draft.deployment.tags) {
                let finding = Code::ChangeSet
                    .blocker("CloudFormation's change set does not hold the tags that were asked for");
                return blocked(change, finding.remedy("keep at least one tag on the stack"));
            }
            return Some(Verdict::Changes(set));
        }
        Ok(set) => set.reason.clone().unwrap_or_else(|| set.state()),
        Err(fault) if is_refusal(fault) => fault.message.clone(),
        Err(fault) => return uninspected(change, &fault.brief(), fault),
    };
    // A summary does not look into nested templates, so what those need shows only now.
    let words = reason.split(|letter: char| !letter.is_ascii_uppercase() && letter != '_');
    let needed = words.filter(|word| word.starts_with("CAPABILITY_")).map(str::to_owned).collect();
    if acknowledge(change, &mut draft.deployment, &needed, None) {
        return self::forecast(change, draft, lookup);
    }
    let nested = forecast.set.iter().flat_map(|set| crate::model::ResourceChange::flattened(&set.changes));
    let inner: String =
        nested.filter_map(|(path, it)| Some(format!("; in {path}: {}", it.uninspected.as_ref()?))).collect();
    let finding = Code::ChangeSet.blocker(format!("CloudFormation refuses the change: {reason}{inner}"));
    blocked(change, finding.remedy("correct the template or the parameters, and preview again"))
}

fn uninspected<'a>(change: &mut Change, why: &str, fault: &Fault) -> Option<Verdict<'a>> {
    let finding = Code::Unchecked.warning(format!("resources were not inspected: {why}"));
    let safeguard = "apply refuses if its change set would replace or remove one";
    change.findings.push(
        finding
            .remedy(fault.hint.as_ref().map_or(safeguard.to_owned(), |hint| format!("{hint}; {safeguard}"))),
    );
    Some(Verdict::Uninspected)
}

/// A secret that is the same, or a template that differs only in its comments, is no change. But
/// CloudFormation also stores nothing else that no resource depends on, and that must be said.
fn found_empty(change: &mut Change, diff: Vec<FieldChange>) {
    change.findings.retain(|finding| !matches!(finding.code, Code::Capabilities | Code::Secret));
    let texts = change.stack.take().and_then(|plan| plan.texts.0);
    let is_rewritten = texts.as_ref().is_some_and(|(old, new)| substance(old) != substance(new));
    if is_rewritten {
        detail(change).texts.0 = texts;
    } else if texts.is_some() {
        let finding = Code::ChangeSet.warning(
            "the template differs only in comments or layout, which CloudFormation does not store alone",
        );
        change.findings.push(finding.remedy("they are stored with the next change to a resource"));
    }
    let is_lost = |it: &FieldChange| {
        is_comparable(it) || (is_rewritten && it.field == Field::Stack(StackField::Template))
    };
    let lost: Vec<_> = diff.into_iter().filter(is_lost).collect();
    if !lost.is_empty() {
        let names = listed(lost.iter().map(|it| it.field.to_string()));
        let finding = Code::ChangeSet
            .blocker(format!("CloudFormation finds nothing to change, and so would not store {names}"));
        change.findings.push(finding.remedy("make it together with a change to a resource"));
        change.fields.extend(lost);
    }
}

/// Without comments and layout, or the letters outside ASCII that AWS can give back as `?`.
fn substance(template: &str) -> String {
    let lines = template.lines().filter(|line| !line.trim_start().starts_with('#'));
    let letters = lines.flat_map(|line| line.split(" #").next().unwrap_or(line).chars());
    letters.filter(|letter| letter.is_ascii_graphic() && *letter != '?').collect()
}
