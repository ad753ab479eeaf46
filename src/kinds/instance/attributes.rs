//! Plans the settings that change while an instance runs: groups, profile, metadata and the like.

use strum::IntoEnumIterator;

use super::{
    Adjustment, Attribute, AttributeSource, Instance, SecurityGroup, State, group_names, profile_name,
};
use crate::kinds::common::findings::{not_shown, unknown};
use crate::model::{
    Change, Code, Edit, Field, Finding, Known, Lookup, Setting, Step, Value, spelling::did_you_mean,
};

const HOP_LIMITS: std::ops::RangeInclusive<u32> = 1..=64;

/// What an editor offers for this instance.
pub(crate) fn settings(instance: &Instance, lookup: &Lookup<'_>) -> Vec<Setting> {
    let burstable = is_burstable(&instance.instance_type, lookup) == Known::Is(true);
    let offered = Attribute::iter().filter(|it| *it != Attribute::Credits || burstable);
    let secondary = instance.interfaces.iter().filter(|interface| interface.device_index != 0);
    let interfaces = secondary.map(|it| Field::Interface(it.id.clone()));
    let ebs_optimized = instance.ebs_optimized.map(|_| Field::EbsOptimized);
    offered.map(Field::Attribute).chain(interfaces).chain(ebs_optimized).map(Setting::from).collect()
}

pub(super) fn value<'a>(instance: &Instance, attribute: Attribute, lookup: &Lookup<'a>) -> Known<'a, Value> {
    let read = || lookup.attribute(&instance.key, attribute).map(Value::clone);
    match attribute.row().source {
        AttributeSource::Listing => Known::Is(instance.attribute(attribute).clone()),
        AttributeSource::Derived(derive) => Known::Is(derive(instance)),
        // A type that is not burstable has no credits, whatever EC2 says of it.
        AttributeSource::SeparateRead if attribute == Attribute::Credits => {
            is_burstable(&instance.instance_type, lookup)
                .and_then(|burstable| if burstable { read() } else { Known::Is(Value::Absent) })
        }
        AttributeSource::SeparateRead => read(),
    }
}

fn is_burstable<'a>(name: &str, lookup: &Lookup<'a>) -> Known<'a, bool> {
    lookup.instance_type(name).map(|spec| spec.is_some_and(|spec| spec.burstable))
}

/// Adds the steps to the change, except one that must wait for the new type, which it returns.
pub(super) fn plan(
    change: &mut Change,
    instance: &Instance,
    edit: &Edit,
    lookup: &Lookup<'_>,
) -> Option<Step> {
    let mut after_resize = None;
    for setting in edit.batch.keys() {
        let finding = Code::Unsupported.blocker(format!("an instance has no {}", setting.label()));
        change.report(finding.remedy("leave it out"));
    }
    for (&attribute, wanted) in &edit.instance.attributes {
        let planned = match attribute {
            Attribute::SecurityGroups => groups(change, instance, wanted, lookup),
            Attribute::Credits => credits(change, instance, wanted, lookup),
            // The others need only their row.
            _ => simple(change, instance, attribute, wanted, lookup),
        };
        match planned {
            // A type that is not burstable has no mode to go back to, and takes none until it is resized.
            Some(step) if attribute == Attribute::Credits && step.compensation.is_none() => {
                after_resize = Some(step.keep_on_failure(true))
            }
            step => change.steps.extend(step),
        }
    }
    after_resize
}

/// The step from one value to the other. `None` if they are the same.
fn adjust(change: &mut Change, from: Adjustment, to: Adjustment) -> Option<Step> {
    let ((field, before), (_, after)) = (from.value(), to.value());
    change.want(field, before, after).then(|| Step::reversible(to, from))
}

/// The primary interface, if there are several: EC2 then takes some settings only on the interface.
fn primary_of_several(instance: &Instance) -> Option<String> {
    let primary = instance.interfaces.iter().find(|interface| interface.device_index == 0);
    primary.filter(|_| instance.interfaces.len() > 1).map(|interface| interface.id.clone())
}

fn simple(
    change: &mut Change,
    instance: &Instance,
    attribute: Attribute,
    wanted: &Value,
    lookup: &Lookup<'_>,
) -> Option<Step> {
    let field = Field::Attribute(attribute);
    let now = change.required_read(&format!("its {field}"), lookup.value(&instance.key, &field))?;
    let wanted = &match (attribute, wanted.text()) {
        (Attribute::Profile, None | Some("")) => Value::Absent,
        // IAM does not tell two names apart by their case.
        (Attribute::Profile, Some(name)) if now.text().is_some_and(|it| it.eq_ignore_ascii_case(name)) => {
            now.clone()
        }
        (Attribute::Profile, Some(name)) => profile_name(name).into(),
        _ if now == Value::Absent || *wanted == Value::Absent => return change.give_up(not_shown(field)),
        _ => wanted.clone(),
    };
    let adjustment = |value| Adjustment::of(attribute, value, primary_of_several(instance));
    let step = adjust(change, adjustment(now), adjustment(wanted.clone()))?;
    let (text, tags) = (wanted.as_typed().unwrap_or_default(), change.edit.tags.applied_to(&instance.tags));
    change.findings.extend(metadata_finding(attribute, &text, tags.keys()));
    change.findings.extend(metadata_warning(attribute, wanted));
    if attribute == Attribute::ShutdownBehavior {
        change.findings.extend(shutdown_finding(instance, &text));
    }
    let swaps = attribute == Attribute::Profile && instance.profile_arn.is_some() && !text.is_empty();
    if swaps && instance.state != State::Running {
        let message = "EC2 swaps a profile only on a running instance, so the old one is taken off first";
        let remedy = "it takes ec2:AssociateIamInstanceProfile and iam:PassRole to put either one on";
        change.report(Code::WrongState.warning(message).remedy(remedy));
    }
    Some(step)
}

fn shutdown_finding(instance: &Instance, behavior: &str) -> Option<Finding> {
    let fixed = |code: Code, which| {
        let finding = code.blocker(format!("EC2 does not change what a shutdown does on {which} instance"));
        Some(finding.remedy("leave out instance_initiated_shutdown_behavior"))
    };
    if instance.is_spot() {
        return fixed(Code::Spot, "a Spot");
    } else if instance.has_instance_store_root() {
        return fixed(Code::InstanceStoreRoot, "an instance-store");
    }
    let message = "a shutdown from inside will terminate it, even with termination protection";
    (behavior == "terminate")
        .then(|| Code::ShutdownBehavior.warning(message).remedy("keep stop for a server"))
}

/// Why EC2 would refuse this metadata option for an instance with these tag keys.
pub(super) fn metadata_finding<'a>(
    attribute: Attribute,
    text: &str,
    keys: impl Iterator<Item = &'a String>,
) -> Option<Finding> {
    match attribute {
        Attribute::HttpPutResponseHopLimit if !text.parse().is_ok_and(|hops| HOP_LIMITS.contains(&hops)) => {
            let finding = Code::Unsupported.blocker(format!("a hop limit of {text} is not from 1 to 64"));
            Some(finding.remedy("containers usually need 2, and anything else 1"))
        }
        Attribute::InstanceMetadataTags if text == "enabled" => check_metadata_keys(keys),
        _ => None,
    }
}

pub(super) fn check_metadata_keys<'a>(mut keys: impl Iterator<Item = &'a String>) -> Option<Finding> {
    let key = keys.find(|key| {
        let fits = |letter: char| letter.is_ascii_alphanumeric() || "+-=.,_:@".contains(letter);
        !key.chars().all(fits) || [".", "..", "_index"].contains(&key.as_str())
    })?;
    let message = format!("the tag key \"{key}\" is not allowed where tags are served in instance metadata");
    let remedy =
        "such a key has only A-Z, a-z, 0-9 and + - = . , _ : @, and is not \".\", \"..\" or \"_index\"";
    Some(Code::TagKey.blocker(message).remedy(remedy))
}

fn metadata_warning(attribute: Attribute, wanted: &Value) -> Option<Finding> {
    let (message, remedy) = match (attribute, wanted.text()?) {
        (Attribute::HttpTokens, "required") => (
            "software that still uses IMDSv1 loses its metadata and its role's credentials",
            "its CloudWatch metric MetadataNoToken should be zero first",
        ),
        (Attribute::HttpEndpoint, "disabled") => (
            "nothing on it can read its metadata or get its role's credentials any more",
            "check that no agent on it needs them, Session Manager's included",
        ),
        _ => return None,
    };
    Some(Code::Metadata.warning(message).remedy(remedy))
}

fn groups(change: &mut Change, instance: &Instance, wanted: &Value, lookup: &Lookup<'_>) -> Option<Step> {
    let (names, vpc_id) = (group_names(wanted), instance.vpc_id.as_deref().unwrap_or_default());
    // Groups that it has already need no read.
    let groups = match find_groups(&names, &instance.security_groups) {
        Ok(groups) => groups,
        Err(_) => resolve_groups(&names, vpc_id, lookup).unwrap_or_else(|finding| change.give_up(finding))?,
    };
    if groups.is_empty() {
        let finding = Code::Unsupported.blocker("it needs at least one security group");
        return change.give_up(finding.remedy("name one"));
    }
    let adjustment = |groups| Adjustment::Groups { interface: primary_of_several(instance), groups };
    adjust(change, adjustment(instance.security_groups.clone()), adjustment(groups))
}

/// `None` until the VPC's groups have been read.
pub(super) fn resolve_groups(
    names: &[&str],
    vpc_id: &str,
    lookup: &Lookup<'_>,
) -> Result<Option<Vec<SecurityGroup>>, Finding> {
    match lookup.security_groups(vpc_id) {
        Known::Unread => Ok(None),
        Known::Failed(error) => Err(unknown("the security groups", error)),
        Known::Is(known) => find_groups(names, known).map(Some).map_err(|name| {
            let remedy = did_you_mean(name, known.iter().map(|group| group.name.as_str()));
            Code::NotFound
                .blocker(format!("{vpc_id} has no security group {name}"))
                .remedy(remedy.unwrap_or_else(|| "a group works only in its own VPC".into()))
        }),
    }
}

/// In the order of their ids, or else the name that is missing.
fn find_groups<'a>(names: &[&'a str], known: &[SecurityGroup]) -> Result<Vec<SecurityGroup>, &'a str> {
    let find =
        |name: &&'a str| known.iter().find(|it| it.id == *name || it.name == *name).cloned().ok_or(*name);
    Ok(names.iter().map(find).collect::<Result<std::collections::BTreeSet<_>, _>>()?.into_iter().collect())
}

fn credits(change: &mut Change, instance: &Instance, wanted: &Value, lookup: &Lookup<'_>) -> Option<Step> {
    // An undo that leaves a burstable type has no mode to go back to.
    let to = Adjustment::Set(Attribute::Credits, wanted.text()?.into());
    let type_name = change.edit.instance.instance_type.as_ref().unwrap_or(&instance.instance_type);
    if is_burstable(type_name, lookup) == Known::Is(false) {
        return change.give_up(no_credits(type_name));
    }
    let field = Field::Attribute(Attribute::Credits);
    match change.required_read("its CPU credits", lookup.value(&instance.key, &field))? {
        now @ Value::Text(_) => adjust(change, Adjustment::Set(Attribute::Credits, now), to),
        now => change.want(field, now, wanted.clone()).then(|| Step::one_way(to)),
    }
}

pub(super) fn no_credits(type_name: &str) -> Finding {
    let finding = Code::Credits.blocker(format!("{type_name} is not burstable, so it has no CPU credits"));
    finding.remedy("leave out cpu_credit_specification")
}
