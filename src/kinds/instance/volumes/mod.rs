//! Plans changes to an instance's volumes, and the snapshots that go before a change.

mod guest;
mod settings;
pub(crate) mod snapshots;
pub(super) mod watch;

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use self::settings::Wanted;
use super::{
    HOURS_PER_MONTH, Instance, InstanceAction, Modification, ModificationState, ROOT_DEVICE, Volume,
    VolumeChange, VolumeField, VolumeSettings,
};
use crate::kinds::common::findings::{aws_cli, resume_instead};
use crate::model::{
    Change, ChangeLog, Code, Cost, Edit, Field, FieldChange, Finding, Known, Lookup, Remedy, ResourceKey,
    Setting, Step, Value, phrase::moment,
};
pub use guest::guest_commands;

/// The most GiB that a disk with an MBR partition table can use.
const MBR_LIMIT: i32 = 2048;

/// Call it last: a modification cannot be rolled back, so all that can be comes before it.
pub(super) fn plan(change: &mut Change, instance: &Instance, edit: &Edit, lookup: &Lookup<'_>) {
    for (device, wanted) in by_device(change, instance, edit) {
        let Some(modification) = plan_volume(change, instance, device, &wanted, lookup) else { continue };
        let step = Step::one_way(InstanceAction::ModifyVolume(modification.into()));
        change.steps.push(step.keep_on_failure(true));
    }
    if modifications(change).next().is_none() {
        return;
    }
    if edit.removes() {
        let finding = Code::Unsupported.blocker("it cannot be both terminated and have a volume changed");
        change.report(finding.remedy("ask for one of the two"));
    }
    if let Some(group) = instance.scaling_group() {
        let message = format!("an instance that group {group} launches in its place gets the old volumes");
        change.report(Code::Temporary.warning(message).remedy("change the group's launch template too"));
    }
}

pub(crate) fn modifications(change: &Change) -> impl Iterator<Item = &VolumeChange> {
    change.steps.iter().filter_map(|step| step.action.of_instance()?.of_volume())
}

/// What the edit asks of each volume, by the device's name as EC2 gives it.
fn by_device<'a>(change: &mut Change, instance: &'a Instance, edit: &Edit) -> BTreeMap<&'a str, Wanted> {
    let mut wanted = BTreeMap::<_, Wanted>::new();
    for (field, value) in &edit.instance.volumes {
        let Field::Volume(name, field) = field else { continue };
        let Some(device) = find_device(instance, name) else {
            change.report(no_such_device(instance, name));
            continue;
        };
        if let Some(other) = wanted.entry(device).or_default().insert(*field, value.clone())
            && other != *value
        {
            let message = format!("{} is given as both {other} and {value}", field.of(device));
            change.report(Code::BadSetting.blocker(message).remedy("name each volume once"));
        }
    }
    wanted
}

/// `name` may leave out `/dev/`.
pub(super) fn find_device<'a>(instance: &'a Instance, name: &str) -> Option<&'a str> {
    let name = if name == ROOT_DEVICE { instance.root_device.as_deref()? } else { name };
    let devices = || instance.volumes.iter().map(|it| it.device.as_str());
    devices().find(|it| *it == name).or_else(|| devices().find(|it| it.strip_prefix("/dev/") == Some(name)))
}

fn no_such_device(instance: &Instance, name: &str) -> Finding {
    let message = match name {
        ROOT_DEVICE => "it has no root volume on EBS".to_owned(),
        _ => format!("it has no volume at {name}"),
    };
    let devices = Vec::from_iter(instance.volumes.iter().map(|it| it.device.as_str())).join(", ");
    let remedy = if devices.is_empty() { "leave it out".to_owned() } else { format!("it has {devices}") };
    Code::NotFound.blocker(message).remedy(remedy)
}

fn plan_volume(
    change: &mut Change,
    instance: &Instance,
    device: &str,
    wanted: &Wanted,
    lookup: &Lookup<'_>,
) -> Option<VolumeChange> {
    let volume = change.required_read("its volumes", at_device(&instance.key, device, lookup))?;
    let Some((volume, from)) = volume.and_then(|it| Some((it, it.settings()?))) else {
        let finding = Code::Unknown.blocker(format!("EC2 did not describe its volume at {device}"));
        return change.give_up(finding.remedy("it may be attaching or detaching; preview the change again"));
    };
    let to = settings::resolve(&from, wanted);
    let is_root = instance.root_device.as_deref() == Some(device);
    let obstacle = settings::obstacle(device, is_root, &from, &to);
    if to == from {
        let latest = lookup.modification(&instance.key, &volume.id).value().flatten()?;
        let finding =
            Code::VolumeBusy.warning(format!("{device} has these settings, but is still modifying"));
        let is_modifying = latest.state == ModificationState::Modifying;
        change
            .findings
            .extend(is_modifying.then(|| finding.remedy("any new room cannot be used until that has ended")));
        return None;
    }
    let undone = change.edit.undoing.as_ref().and_then(|it| it.volumes.get(device));
    if let Some(old) = undone.filter(|old| **old != volume.id) {
        let finding =
            Code::Moved.blocker(format!("{device} is now {}, but the run modified {old}", volume.id));
        return change.give_up(finding.remedy("if this one should change too, change it directly"));
    }
    for field in VolumeField::iter() {
        change.want(field.of(device), field.value(&from), field.value(&to));
    }
    if let Some(obstacle) = obstacle.or_else(|| shared(volume)) {
        return change.give_up(obstacle);
    }
    let prices = lookup.volume_prices().value();
    let hourly = |settings| Some(prices?.monthly(settings)? / HOURS_PER_MONTH);
    change
        .volume_costs
        .insert(device.into(), Cost { before: hourly(&from), after: hourly(&to), billed: true });
    change.findings.extend(growth(device, &from, &to));
    change.findings.extend(settings::slowdown(device, &from, &to));
    // Without this read, the modification could not be followed.
    let latest = lookup.modification(&instance.key, &volume.id);
    let latest = change.required_read("the modifications of its volumes", latest)?;
    change.findings.extend(latest.and_then(|it| turn(device, it)));
    let previous = latest.and_then(|it| it.started);
    Some(VolumeChange { volume_id: volume.id.clone(), device: device.into(), from, to, previous })
}

fn shared(volume: &Volume) -> Option<Finding> {
    let message = format!("{} is attached to other instances too", volume.device);
    let remedy =
        aws_cli("change it for all of them with ", &format!("ec2 modify-volume --volume-id {}", volume.id));
    volume.is_shared.then(|| Code::Unsupported.blocker(message).remedy(remedy))
}

fn growth(device: &str, from: &VolumeSettings, to: &VolumeSettings) -> Option<Finding> {
    let message = format!("{device} can never shrink back from {} to {} GiB", to.size, from.size);
    let remedy = match from.size <= MBR_LIMIT && to.size > MBR_LIMIT {
        true => "check the size, and that the disk is not MBR, which cannot use more than 2048 GiB",
        false => "check the size; the result gives the commands that grow the file system",
    };
    (to.size > from.size).then(|| Code::VolumeGrowth.risk(message).remedy(remedy))
}

/// EC2 shows only the latest modification, so how many of the day's four are left cannot be read.
fn turn(device: &str, latest: &Modification) -> Option<Finding> {
    if latest.is_under_way() {
        let message = format!("{device} is still {} after its last modification", latest.status());
        let remedy = "EC2 takes one at a time; try again once it has completed, which can take hours";
        return Some(Code::VolumeBusy.blocker(message).remedy(remedy));
    }
    let when = moment(latest.started.filter(|_| latest.is_recent)?);
    let message =
        format!("{device} was last modified at {when}, and EC2 allows four modifications in 24 hours");
    Some(Code::VolumeQuota.warning(message).remedy("change its size, type and speed together"))
}

fn at_device<'a>(key: &ResourceKey, device: &str, lookup: &Lookup<'a>) -> Known<'a, Option<&'a Volume>> {
    lookup.current_volumes(key).map(|all| all.iter().find(|it| it.device == device))
}

pub(super) fn value<'a>(
    key: &ResourceKey,
    device: &str,
    field: VolumeField,
    lookup: &Lookup<'a>,
) -> Known<'a, Value> {
    let settings = at_device(key, device, lookup).map(|volume| volume?.settings());
    settings.map(|it| it.map_or(Value::Absent, |it| field.value(&it)))
}

/// What an editor offers. A speed is left out if neither the present type nor the staged one lets one choose it.
pub fn volume_settings(instance: &Instance, staged: Option<&Edit>, lookup: &Lookup<'_>) -> Vec<Setting> {
    let mut fields = Vec::new();
    for device in instance.volumes.iter().map(|it| it.device.as_str()) {
        let staged = |field: VolumeField| staged?.get(&field.of(device));
        let now = value(&instance.key, device, VolumeField::Type, lookup).value();
        let volume_type = staged(VolumeField::Type).or(now);
        let limits = volume_type.and_then(|it| super::VolumeLimits::of(it.text()?));
        let applies = |field: &VolumeField| match field {
            VolumeField::Type | VolumeField::Size => true,
            _ if staged(*field).is_some() => true,
            _ if value(&instance.key, device, *field, lookup)
                .value()
                .is_some_and(|it| it != Value::Absent) =>
            {
                true
            }
            VolumeField::Iops => limits.as_ref().is_some_and(|it| it.iops.is_some()),
            VolumeField::Throughput => limits.as_ref().is_some_and(|it| it.throughput.is_some()),
        };
        fields.extend(VolumeField::iter().filter(applies).map(|field| field.of(device)));
    }
    fields.into_iter().map(Setting::from).collect()
}

/// Takes the sizes out of what an undo reverses, and says so. That blocks it if nothing else is left.
pub(super) fn keep_sizes(changed: &mut Vec<FieldChange>, log: &ChangeLog) -> Vec<Finding> {
    let is_size = |it: &mut FieldChange| matches!(it.field, Field::Volume(_, VolumeField::Size));
    let sizes: Vec<_> = changed.extract_if(.., is_size).collect();
    let lost = |it: &VolumeChange| {
        sizes.iter().find(|size| size.field == VolumeField::Size.of(&it.device))?;
        let message = format!("{} stays at {} GiB, since a volume cannot shrink", it.device, it.to.size);
        let code = Code::Irreversible;
        let finding = if changed.is_empty() { code.blocker(message) } else { code.warning(message) };
        Some(finding.remedy(settings::COPY_TO_SMALLER))
    };
    begun(log).filter_map(lost).collect()
}

/// A blocker for a rollback that would have to reverse a modification.
pub(super) fn check_rollback(change: &Change, log: &ChangeLog) -> Option<Finding> {
    let has_moved =
        |it: &&VolumeChange| VolumeField::iter().any(|field| change.field(&field.of(&it.device)).is_some());
    let device = &begun(log).find(has_moved)?.device;
    let finding = Code::Irreversible.blocker(format!("the modification of {device} cannot be cancelled"));
    Some(finding.remedy(resume_instead("; an undo can then reverse all but a volume's growth")))
}

/// For a change that has been applied.
pub(super) fn hint(change: &Change) -> Option<Remedy> {
    let text = "EC2 may optimize for hours, and only then takes another modification, up to four in 24 hours";
    modifications(change).next().map(|_| text.into())
}

fn begun(log: &ChangeLog) -> impl Iterator<Item = &VolumeChange> {
    log.steps.iter().filter_map(|step| step.action.of_instance()?.of_volume())
}
