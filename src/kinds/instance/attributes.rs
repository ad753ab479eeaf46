//! Plans the settings that change while an instance runs: groups, profile, metadata and the like.

use strum::IntoEnumIterator;

use super::{
    Adjustment, Attribute, AttributeSource, Instance, SecurityGroup, State, group_names, groups_value,
    profile_name,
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
        AttributeSource::OwnCall if attribute == Attribute::Credits => {
            is_burstable(&instance.instance_type, lookup)
                .and_then(|burstable| if burstable { read() } else { Known::Is(Value::Absent) })
        }
        AttributeSource::OwnCall => read(),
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
        change.findings.push(finding.remedy("leave it out"));
    }
    for (&attribute, wanted) in &edit.instance.attributes {
        let planned = match attribute {
            Attribute::SecurityGroups => groups(change, instance, wanted, lookup),
            Attribute::Credits => credits(change, instance, edit, wanted, lookup),
            // The others need only their row.
            _ => plain(change, instance, attribute, wanted, lookup),
        };
        match planned {
            // A type that is not burstable has no mode to go back to, and takes none until it is resized.
            Ok(Some(step)) if attribute == Attribute::Credits && step.compensation.is_none() => {
                after_resize = Some(step.keeping(true))
            }
            Ok(step) => change.steps.extend(step),
            Err(finding) => change.findings.push(finding),
        }
    }
    after_resize
}

type Planned = Result<Option<Step>, Finding>;

/// The step, unless both adjustments come to the same.
fn shift(change: &mut Change, from: Adjustment, to: Adjustment) -> Option<Step> {
    let ((field, before), (_, after)) = (from.value(), to.value());
    change.want(field, before, after).then(|| Step::reversible(to, from))
}

/// EC2 takes some settings on the instance only while it has one interface.
fn primary_of_several(instance: &Instance) -> Option<String> {
    let primary = instance.interfaces.iter().find(|interface| interface.device_index == 0);
    primary.filter(|_| instance.interfaces.len() > 1).map(|interface| interface.id.clone())
}

fn plain(
    change: &mut Change,
    instance: &Instance,
    attribute: Attribute,
    wanted: &Value,
    lookup: &Lookup<'_>,
) -> Planned {
    let field = Field::Attribute(attribute);
    let now = match lookup.value(&instance.key, &field) {
        Known::Unread => return Ok(None),
        Known::Failed(error) => return Err(unknown(&format!("its {field}"), error)),
        Known::Is(now) => now,
    };
    let wanted = &match (attribute, wanted.text()) {
        (Attribute::Profile, None | Some("")) => Value::Absent,
        // IAM does not tell two names apart by their case.
        (Attribute::Profile, Some(name)) if now.text().is_some_and(|it| it.eq_ignore_ascii_case(name)) => {
            now.clone()
        }
        (Attribute::Profile, Some(name)) => profile_name(name).into(),
        _ if now == Value::Absent || *wanted == Value::Absent => return Err(not_shown(field)),
        _ => wanted.clone(),
    };
    let adjustment = |value| Adjustment::of(attribute, value, primary_of_several(instance));
    let step = shift(change, adjustment(now), adjustment(wanted.clone()));
    if step.is_some() {
        let tags = change.edit.tags.applied_to(&instance.tags);
        change.findings.extend(metadata_finding(
            attribute,
            &wanted.as_typed().unwrap_or_default(),
            tags.keys(),
        ));
        change.findings.extend(consequence(attribute, wanted));
        let swaps = attribute == Attribute::Profile
            && instance.profile_arn.is_some()
            && wanted.text().is_some_and(|it| !it.is_empty());
        if swaps && instance.state != State::Running {
            let message = "EC2 swaps a profile only on a running instance, so the old one is taken off first";
            let remedy = "it takes ec2:AssociateIamInstanceProfile and iam:PassRole to put either one on";
            change.findings.push(Code::WrongState.warning(message).remedy(remedy));
        }
    }
    Ok(step)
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
        Attribute::InstanceMetadataTags if text == "enabled" => unfit_for_metadata(keys),
        _ => None,
    }
}

pub(super) fn unfit_for_metadata<'a>(mut keys: impl Iterator<Item = &'a String>) -> Option<Finding> {
    let key = keys.find(|key| {
        let fits = |letter: char| letter.is_ascii_alphanumeric() || "+-=.,_:@".contains(letter);
        !key.chars().all(fits) || [".", "..", "_index"].contains(&key.as_str())
    })?;
    let message = format!("the tag key \"{key}\" is not allowed where tags are served in instance metadata");
    Some(Code::TagKey.blocker(message).remedy(
        "such a key has only A-Z, a-z, 0-9 and + - = . , _ : @, and is not \".\", \"..\" or \"_index\"",
    ))
}

fn consequence(attribute: Attribute, wanted: &Value) -> Option<Finding> {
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

fn groups(change: &mut Change, instance: &Instance, wanted: &Value, lookup: &Lookup<'_>) -> Planned {
    let names = group_names(wanted);
    // Groups that it has already need no read.
    let groups = match find_groups(&names, &instance.security_groups) {
        Ok(groups) => groups,
        Err(_) => {
            let Some(groups) =
                resolve_groups(&names, instance.vpc_id.as_deref().unwrap_or_default(), lookup)?
            else {
                return Ok(None);
            };
            groups
        }
    };
    if groups.is_empty() {
        return Err(Code::Unsupported.blocker("it needs at least one security group").remedy("name one"));
    }
    let adjustment = |groups| Adjustment::Groups { interface: primary_of_several(instance), groups };
    if groups_value(&groups) == groups_value(&instance.security_groups) {
        change.want(
            Field::Attribute(Attribute::SecurityGroups),
            groups_value(&groups),
            groups_value(&groups),
        );
        return Ok(None);
    }
    Ok(shift(change, adjustment(instance.security_groups.clone()), adjustment(groups)))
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

fn credits(
    change: &mut Change,
    instance: &Instance,
    edit: &Edit,
    wanted: &Value,
    lookup: &Lookup<'_>,
) -> Planned {
    // An undo that leaves a burstable type has no mode to go back to.
    let Some(mode) = wanted.text() else { return Ok(None) };
    let (field, to) =
        (Field::Attribute(Attribute::Credits), Adjustment::Set(Attribute::Credits, mode.into()));
    let type_name = edit.instance.instance_type.as_ref().unwrap_or(&instance.instance_type);
    if is_burstable(type_name, lookup) == Known::Is(false) {
        return Err(no_credits(type_name));
    }
    Ok(match lookup.value(&instance.key, &field) {
        Known::Unread => None,
        Known::Failed(error) => return Err(unknown("its CPU credits", error)),
        Known::Is(now @ Value::Text(_)) => shift(change, Adjustment::Set(Attribute::Credits, now), to),
        Known::Is(now) => change.want(field, now, wanted.clone()).then(|| Step::one_way(to)),
    })
}

pub(super) fn no_credits(type_name: &str) -> Finding {
    Code::Credits
        .blocker(format!("{type_name} is not burstable, so it has no CPU credits"))
        .remedy("leave out cpu_credit_specification")
}
