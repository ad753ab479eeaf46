//! Plans one more instance like an existing one, by describing that one as a request would.

use strum::IntoEnumIterator;

use super::not_copied::{not_copied, omissions};
use crate::kinds::{
    common::{findings::unknown, selection::Selection},
    instance::{
        Attribute, AttributeSource, Blueprint, Fleet, Instance, Size, Volume, VolumeSpec, attributes,
    },
};
use crate::model::{
    Code, Edit, Entry, Error, ErrorCode, Finding, Known, Lookup, Protection, Scope, Value, is_reserved_tag,
    phrase::listed,
};

/// More digits than these at the end of a name are a date or a version.
const MAX_DIGITS: usize = 3;

/// `found` is what the entry selects. The tags that the entry sets win over the copied ones.
pub(crate) fn like<'a>(
    entry: &Entry,
    found: Selection<'a>,
    token: &str,
    scope: &Scope,
    lookup: &Lookup<'a>,
) -> Result<Selection<'a>, Error> {
    let sources: Vec<_> = found.members.iter().filter_map(|(it, _)| it.instance()).collect();
    let source = match sources[..] {
        [] => return Ok(found),
        [source] => source,
        [first, ..] => {
            let message = format!("{} instances are named {}", sources.len(), label(first));
            let hint = format!("give one of their ids: {}", listed(sources.iter().map(|it| &it.key.id)));
            return Err(Error::bad_input(ErrorCode::Selector, message).hint(hint));
        }
    };
    let refusal = Error::refused(ErrorCode::Blocked, format!("cannot launch one like {}", label(source)));
    if source.is_gone() {
        return Err(refusal.cause("it is terminated, and EC2 no longer shows its network or volumes"));
    }
    if let Some(id) = source.image_id.as_ref().filter(|id| matches!(lookup.image(id), Known::Is(None))) {
        let hint = "describe it in a request file, with count = 1 and another image_id";
        return Err(refusal.cause(format!("its image {id} is deregistered, or no longer shared")).hint(hint));
    }
    let mut findings = omissions(source, lookup);
    let blueprint = blueprint(source, lookup, &mut findings);
    let mut edit = edit(source, lookup, &mut findings);
    edit.tags.set.extend(entry.edit.tags.set.clone());
    let fleet = Fleet { size: Size::More(1), blueprint, token: token.to_owned(), ..Fleet::default() };
    let mut selection = super::selection(&Entry { edit, ..entry.clone() }, &fleet, scope, lookup)?;
    selection.creations.iter_mut().for_each(|change| change.findings.extend(findings.iter().cloned()));
    Ok(selection)
}

fn label(instance: &Instance) -> &str {
    instance.name().unwrap_or(&instance.key.id)
}

fn blueprint(source: &Instance, lookup: &Lookup<'_>, findings: &mut Vec<Finding>) -> Blueprint {
    // Many types refuse CPU options, even their own defaults.
    let spec = lookup.instance_type(&source.instance_type);
    findings.extend(spec.error().map(|error| unknown("the type's usual CPU options", error)));
    let usual = spec.value().flatten().and_then(|it| it.default_cpu_options);
    let (core_count, threads_per_core) =
        source.cpu_options.filter(|it| usual.is_some_and(|usual| usual != *it)).unzip();
    Blueprint {
        image_id: source.image_id.clone(),
        key_name: source.key_name.clone(),
        subnet_id: source.subnet_id.clone(),
        assign_public_ip: Some(source.public_ip.is_some()),
        volumes: volumes(source, lookup, findings),
        core_count,
        threads_per_core,
        placement_group: source.placement_group.clone(),
        tenancy: source.tenancy.clone().filter(|it| it != "default"),
        host_id: source.host_id.clone(),
        partition_number: source.partition_number,
        ..Blueprint::default()
    }
}

/// A volume that cannot be read blocks the launch, since the image's own may be smaller or unencrypted.
fn volumes(source: &Instance, lookup: &Lookup<'_>, findings: &mut Vec<Finding>) -> Vec<VolumeSpec> {
    let read = lookup.volumes(&source.key);
    findings.extend(read.error().map(|error| unknown("the volumes to copy", error)));
    let Some(described) = read.value() else { return Vec::new() };
    let mut specs = Vec::new();
    for attachment in &source.volumes {
        let (device, volume) =
            (&attachment.device, described.iter().find(|it| it.id == attachment.volume_id));
        match volume.zip(volume.and_then(Volume::settings)) {
            Some((volume, _)) if volume.is_shared => {
                findings.push(not_copied(format!("the volume at {device}, which other instances share")))
            }
            Some((volume, settings)) => specs.push(VolumeSpec {
                device_name: device.clone(),
                volume_type: Some(settings.volume_type),
                volume_size: Some(settings.size),
                iops: settings.iops,
                throughput: settings.throughput,
                encrypted: volume.encrypted.then_some(true),
                kms_key_id: volume.kms_key.clone(),
                snapshot_id: None,
                delete_on_termination: attachment.delete_on_termination,
            }),
            None => {
                findings.push(Code::Unknown.blocker(format!("EC2 did not describe the volume at {device}")))
            }
        }
    }
    specs
}

fn edit(source: &Instance, lookup: &Lookup<'_>, findings: &mut Vec<Finding>) -> Edit {
    let mut edit = Edit::default();
    edit.instance.instance_type = Some(source.instance_type.clone());
    edit.instance.ebs_optimized = source.ebs_optimized.filter(|on| *on);
    edit.instance.reasons = vec![format!("one more like {} ({})", label(source), source.key.id)];
    let mut unread = |what: &str, why: String| findings.push(not_copied(format!("{what}, since {why}")));
    for attribute in Attribute::iter() {
        let row = attribute.row();
        match attributes::value(source, attribute, lookup) {
            Known::Failed(error) => unread(row.label, format!("it could not be read: {}", error.brief())),
            Known::Is(Value::Absent) if matches!(row.source, AttributeSource::Listing) => {
                unread(row.label, "EC2 does not show it".into())
            }
            Known::Is(value) if !is_default(attribute, &value) => {
                edit.instance.attributes.insert(attribute, value);
            }
            Known::Is(_) | Known::Unread => {}
        }
    }
    for which in [Protection::Termination, Protection::Stop] {
        match lookup.protection(&source.key, which) {
            Known::Is(true) => _ = edit.protection.insert(which, true),
            Known::Failed(error) => unread(which.label(), format!("it could not be read: {}", error.brief())),
            Known::Is(false) | Known::Unread => {}
        }
    }
    let own = source.tags.iter().filter(|(key, _)| !is_reserved_tag(key));
    edit.tags.set = own.map(|(key, value)| (key.clone(), value.replace("{n}", "{{n}}"))).collect();
    if let Some(name) = edit.tags.set.get("Name").filter(|name| !name.is_empty()).cloned() {
        edit.tags.set.insert("Name".into(), numbered(&name));
    }
    edit
}

/// Whether every launch gives this anyway. An account can have its own defaults for credits and metadata.
fn is_default(attribute: Attribute, value: &Value) -> bool {
    match attribute {
        _ if *value == Value::Absent => true,
        Attribute::SourceDestCheck => value.flag() == Some(true),
        Attribute::Monitoring => value.flag() == Some(false),
        Attribute::ShutdownBehavior => value.text() == Some("stop"),
        _ => false,
    }
}

/// The name with `{n}` for its number, so that the new instance takes the lowest that is free.
fn numbered(name: &str) -> String {
    let (stem, digits) = name.split_at(name.trim_end_matches(|it: char| it.is_ascii_digit()).len());
    match digits.len() {
        1..=MAX_DIGITS => {
            let zeros = digits[..digits.len() - 1].bytes().take_while(|it| *it == b'0').count();
            format!("{stem}{}{{n}}", &digits[..zeros])
        }
        _ => format!("{name}-{{n}}"),
    }
}
