//! Plans launches: resolves a blueprint and its launch template into complete RunInstances calls.

use std::collections::BTreeSet;

use strum::IntoEnumIterator;

use super::match_at_launch::{final_state, mismatch};
use super::{launch_checks, network};
use crate::kinds::{
    Kind,
    common::findings::{missing, resume_instead, unknown},
    instance::{
        Adjustment, AtLaunch, Attribute, Fleet, InstanceAction, Launch, Platform, Size, State,
        TemplateChoice, TemplateVersion, Wiring, group_names, groups_value, profile_name,
    },
};
use crate::model::{
    Action, Change, ChangeLog, Code, Cost, Direction, Edit, Entry, Field, Finding, Known, Lookup, Protection,
    Scope, Step, Value, Values, checksum,
};
use crate::query;

/// One change for each of `edits`, which differ only in their tags. `present` members exist already.
pub(super) fn plan(
    entry: &Entry,
    fleet: &Fleet,
    edits: Vec<Edit>,
    present: usize,
    scope: &Scope,
    lookup: &Lookup<'_>,
) -> Vec<Change> {
    let (shared, findings) = resolve(fleet, &entry.edit, edits.len(), scope, lookup);
    let price = if shared.outpost_arn.is_some() { None } else { price(&shared, lookup) };
    let template =
        fleet.blueprint.launch_template.as_ref().and_then(|it| lookup.launch_template(it).value()?);
    // Two runs that would launch the same member get the same key, so the journal admits only one.
    let digest = match fleet.size {
        Size::More(_) => checksum(fleet.token.as_bytes()),
        _ => checksum(query::describe(&fleet.selector).as_bytes()),
    };
    let change = |(index, mut edit): (usize, Edit)| {
        // The blueprint has the same volumes, so a new instance needs no modification.
        edit.instance.volumes.clear();
        let mut launch = Launch { client_token: format!("{}-{}", fleet.token, index + 1), ..shared.clone() };
        launch.tags = edit.tags.applied_to(&shared.tags);
        let unwanted = shared.tags.keys().filter(|key| !launch.tags.contains_key(key)).cloned().collect();
        let ends = final_state(&edit);
        let mut change = Change {
            key: scope.key(Kind::Instance, &format!("new-{}-{:04}", &digest[8..], present + index + 1)),
            name: launch.tags.get("Name").filter(|name| !name.is_empty()).cloned(),
            findings: findings.iter().cloned().chain(launch_checks::tags(&launch, template)).collect(),
            cost: Some(Cost { before: Some(0.0), after: price, billed: ends == State::Running }),
            edit,
            ..Change::default()
        };
        // A blocked launch has unresolved settings, which would fail the selector as well.
        if !change.has_blocker() {
            change.findings.extend(mismatch(&launch, Some(ends), &fleet.selector).map(|it| it.blocker()));
        }
        let named = Some(&launch.instance_type).filter(|name| !name.is_empty());
        let spec = named.and_then(|name| lookup.instance_type(name).value()?);
        change.type_note = spec.map(|spec| format!("{} vCPU, {} GiB", spec.vcpus, spec.memory_gib()));
        record_expected(&mut change, &launch, ends);
        change.steps = steps(launch, &change.edit, unwanted);
        change
    };
    edits.into_iter().enumerate().map(change).collect()
}

/// Records the values that the new instance is read back against.
fn record_expected(change: &mut Change, launch: &Launch, ends: State) {
    let mut values: Values = change.edit.values().into_iter().collect();
    values.insert(Field::State, ends.into());
    if !launch.instance_type.is_empty() {
        values.insert(Field::InstanceType, launch.instance_type.as_str().into());
    }
    // The groups may come from a template. They read back by name, so bare ids cannot be compared.
    if launch.security_groups.first().is_some_and(|group| !group.name.is_empty()) {
        values.insert(Field::Attribute(Attribute::SecurityGroups), groups_value(&launch.security_groups));
    }
    values.extend(launch.tags.iter().map(|(key, value)| (Field::Tag(key.clone()), value.as_str().into())));
    if let Some(profile) = values.get_mut(&Field::Attribute(Attribute::Profile)) {
        *profile = launch.profile.as_ref().into();
    }
    for (field, value) in values {
        change.want(field, Value::Absent, value);
    }
}

/// The launch, then the settings that RunInstances cannot set or may not have applied. A later step is
/// skipped if the new instance already shows its effect.
fn steps(mut launch: Launch, edit: &Edit, unwanted_tags: BTreeSet<String>) -> Vec<Step> {
    let interfaces = &launch.blueprint.interfaces;
    let interface = interfaces.first().filter(|_| interfaces.len() > 1).cloned();
    let mut later = Vec::from_iter((!unwanted_tags.is_empty()).then_some(Action::RemoveTags(unwanted_tags)));
    if launch.wiring == Wiring::ExistingInterfaces && !launch.security_groups.is_empty() {
        let groups = launch.security_groups.clone();
        later.push(Adjustment::Groups { interface: interface.clone(), groups }.into());
    }
    let afterwards =
        edit.instance.attributes.iter().filter(|(it, _)| it.row().at_launch == AtLaunch::Afterwards);
    later.extend(afterwards.map(|(it, value)| Adjustment::of(*it, value.clone(), interface.clone()).into()));
    if edit.instance.attributes.contains_key(&Attribute::Profile)
        && launch.profile.is_none()
        && launch.blueprint.launch_template.is_some()
    {
        later.push(Adjustment::Set(Attribute::Profile, Value::Absent).into());
    }
    let protect = |which, on: Option<bool>| on.filter(|on| *on).map(|on| Action::SetProtection(which, on));
    later.extend(protect(Protection::Termination, launch.termination_protection));
    let stop_protection = protect(Protection::Stop, launch.stop_protection);
    if final_state(edit) == State::Stopped {
        launch.stop_protection = launch.stop_protection.map(|_| false);
        later.push(InstanceAction::Stop.into());
    }
    later.extend(stop_protection);
    let later = later.into_iter().map(|action| Step::one_way(action).keep_on_failure(true));
    [Step::one_way(InstanceAction::Launch(Box::new(launch)))].into_iter().chain(later).collect()
}

fn resolve(
    fleet: &Fleet,
    edit: &Edit,
    count: usize,
    scope: &Scope,
    lookup: &Lookup<'_>,
) -> (Launch, Vec<Finding>) {
    let setting = |attribute| edit.get(&Field::Attribute(attribute));
    let text = |attribute| setting(attribute)?.as_typed().filter(|text| !text.is_empty()).map(String::from);
    let metadata = Attribute::iter().filter(|it| it.is_metadata());
    let mut launch = Launch {
        instance_type: edit.instance.instance_type.clone().unwrap_or_default(),
        blueprint: fleet.blueprint.clone(),
        ebs_optimized: edit.instance.ebs_optimized,
        profile: text(Attribute::Profile).map(|given| profile_name(&given).to_owned()),
        monitoring: setting(Attribute::Monitoring).and_then(|value| value.flag()),
        credits: text(Attribute::Credits),
        metadata: metadata.filter_map(|option| Some((option, text(option)?))).collect(),
        termination_protection: edit.protection.get(&Protection::Termination).copied(),
        stop_protection: edit.protection.get(&Protection::Stop).copied(),
        ..Launch::default()
    };
    let asked = setting(Attribute::SecurityGroups).unwrap_or(Value::Absent);
    let mut groups = group_names(&asked);
    let mut template = None;
    if let Some(choice) = &fleet.blueprint.launch_template {
        let what = format!("version {} of launch template {}", choice.version, choice.label());
        match lookup.launch_template(choice) {
            Known::Is(Some(found)) => inherit(&mut launch, &mut groups, template.insert(found)),
            Known::Is(None) => return (launch, vec![missing(&what)]),
            Known::Failed(error) => return (launch, vec![unknown(&what, error)]),
            Known::Unread => return (launch, Vec::new()),
        }
    }
    let incomplete = |key| {
        let finding = Code::Incomplete.blocker(format!("there is no {key} to launch it with"));
        finding.remedy(format!("add {key}, or a launch_template that has one"))
    };
    let mut findings = Vec::from_iter(launch.blueprint.image_id.is_none().then(|| incomplete("image_id")));
    findings.extend(launch.instance_type.is_empty().then(|| incomplete("instance_type")));
    if !findings.is_empty() {
        return (launch, findings);
    }
    findings.extend(network::resolve(&mut launch, &groups, count, scope, lookup));
    if let Some(template) = template {
        let inherits = groups.is_empty();
        findings.extend(network::template_groups(&mut launch, &fleet.blueprint, template, inherits, lookup));
    }
    launch.architecture =
        launch.blueprint.ami().and_then(|id| lookup.image(id).value()??.architecture.clone());
    findings.extend(launch_checks::launch(&launch, lookup));
    (launch, findings)
}

/// Fills in what the request leaves to the template, so that it is checked and shown like the rest.
fn inherit<'a>(launch: &mut Launch, groups: &mut Vec<&'a str>, template: &'a TemplateVersion) {
    let blueprint = &mut launch.blueprint;
    blueprint.launch_template = Some(TemplateChoice {
        id: Some(template.id.clone()),
        name: Some(template.name.clone()),
        version: template.version.to_string(),
    });
    blueprint.image_id = blueprint.image_id.take().or(template.image_id.clone());
    blueprint.key_name = blueprint.key_name.take().or(template.key_name.clone());
    let placed = blueprint.names_a_network();
    if let Some(interface) = template.primary_interface.as_ref().filter(|_| blueprint.interfaces.is_empty()) {
        let overridden = placed
            || !groups.is_empty()
            || blueprint.assign_public_ip.is_some()
            || blueprint.private_ip_address.is_some();
        launch.wiring =
            if overridden || interface.subnet_id.is_none() { Wiring::NewInterface } else { Wiring::Template };
        blueprint.subnet_id = blueprint.subnet_id.take().or(interface.subnet_id.clone());
        blueprint.assign_public_ip = blueprint.assign_public_ip.or(interface.assign_public_ip);
        if groups.is_empty() {
            groups.extend(interface.group_ids.iter().map(String::as_str));
        }
    }
    if !placed {
        blueprint.availability_zone.clone_from(&template.zone);
    }
    if launch.instance_type.is_empty() {
        launch.instance_type = template.instance_type.clone().unwrap_or_default();
    }
    launch.tags.clone_from(&template.tags);
    launch.template_volume_tags.clone_from(&template.volume_tags);
}

fn price(launch: &Launch, lookup: &Lookup<'_>) -> Option<f64> {
    let image = lookup.image(launch.blueprint.ami()?).value()??;
    let platform = Platform::new(image.usage_operation.as_deref(), launch.blueprint.tenancy.as_deref());
    lookup.price(&platform, Some(&*launch.instance_type).filter(|name| !name.is_empty())?)
}

/// A launch that was begun is carried on with the same client token, which launches nothing new.
pub(crate) fn resumed(original: &Change, log: &ChangeLog, direction: Direction) -> Change {
    let mut change = Change { resumed: Some(Direction::Forward), findings: Vec::new(), ..original.clone() };
    if let Some(launch) = change.steps.first_mut() {
        launch.done = log.launched.is_some();
    }
    if direction == Direction::Back {
        let finding = Code::Irreversible.blocker("a launch that was sent cannot be taken back");
        change.report(finding.remedy(resume_instead("; an undo then terminates it")));
    }
    change
}
