//! The settings that a volume ends with, and why EBS would refuse them.

use std::collections::BTreeMap;

use crate::kinds::instance::{VolumeField, VolumeLimits, VolumeSettings};
use crate::model::{Code, Finding, Value};

pub(super) type Wanted = BTreeMap<VolumeField, Value>;

pub(super) const COPY_TO_SMALLER: &str = "only copying its data to a new, smaller volume does that";

/// A speed that is not asked for stays as it is, also across a change of type. It is always sent,
/// since AWS's guide and its API reference disagree on the default.
pub(super) fn resolve(now: &VolumeSettings, wanted: &Wanted) -> VolumeSettings {
    let number = |field| wanted.get(&field)?.number().map(|it| i32::try_from(it).unwrap_or(i32::MAX));
    let volume_type = wanted.get(&VolumeField::Type).and_then(Value::text).unwrap_or(&now.volume_type);
    let size = number(VolumeField::Size).unwrap_or(now.size);
    let (iops, throughput) = match VolumeLimits::of(volume_type) {
        _ if volume_type == now.volume_type => (now.iops, now.throughput),
        Some(limits) if limits.throughput.is_some() => {
            let equal = now.as_gp3();
            let most = number(VolumeField::Iops).map_or(i32::MAX, |iops| limits.most_throughput(iops));
            (equal.iops, equal.throughput.map(|it| it.min(most)))
        }
        // Provisioned IOPS are dear, so only a number that somebody chose is carried over.
        Some(limits) if limits.iops.is_some() => (now.iops, None),
        _ => (None, None),
    };
    VolumeSettings {
        volume_type: volume_type.to_owned(),
        size,
        iops: number(VolumeField::Iops).or(iops),
        throughput: number(VolumeField::Throughput).or(throughput),
    }
}

pub(super) fn obstacle(
    device: &str,
    is_root: bool,
    from: &VolumeSettings,
    to: &VolumeSettings,
) -> Option<Finding> {
    let (name, size) = (&to.volume_type, to.size);
    if size < from.size {
        let message = format!("{device} is {} GiB, and a volume cannot shrink", from.size);
        return Some(Code::VolumeShrink.blocker(message).remedy(COPY_TO_SMALLER));
    }
    let bad = |message: String, remedy: String| Some(Code::BadSetting.blocker(message).remedy(remedy));
    let Some(limits) = VolumeLimits::of(name) else {
        // A type that the volume has already may be newer than refit, so EC2 judges its numbers.
        let known = format!("choose one of {}", VolumeLimits::NAMES.join(", "));
        return bad(format!("{name} is not a volume type"), known).filter(|_| *name != from.volume_type);
    };
    if is_root && !limits.can_boot {
        return bad(format!("{device} is the root volume, which cannot be {name}"), "choose gp3".into());
    }
    let outside = |what: String, least: &i32, most: i32, why: String| {
        bad(format!("{device} cannot have {what}"), format!("{name} takes {least} to {most}{why}"))
    };
    if !limits.sizes.contains(&size) {
        return outside(format!("{size} GiB"), limits.sizes.start(), *limits.sizes.end(), " GiB".into());
    }
    match (&limits.iops, to.iops) {
        (None, Some(_)) => {
            return bad(format!("{device} cannot be given IOPS as {name}"), "make it gp3, io1 or io2".into());
        }
        (Some(_), None) => {
            let finding = Code::MissingSetting.blocker(format!("{device} needs a number of IOPS as {name}"));
            return Some(finding.remedy("give its IOPS too; each one is billed"));
        }
        (Some((range, per_gib)), Some(iops))
            if !(*range.start()..=limits.most_iops(size)).contains(&iops) =>
        {
            let why = format!(" IOPS at {size} GiB, and up to {per_gib} for each GiB");
            return outside(format!("{iops} IOPS"), range.start(), limits.most_iops(size), why);
        }
        _ => {}
    }
    let (throughput, iops) = (to.throughput?, to.iops.unwrap_or(0));
    match &limits.throughput {
        None => bad(format!("{device} cannot be given a throughput as {name}"), "make it gp3".into()),
        Some(range) if (*range.start()..=limits.most_throughput(iops)).contains(&throughput) => None,
        Some(range) => {
            let why =
                format!(" MiB/s at {iops} IOPS, and up to 1 for every {} IOPS", VolumeLimits::IOPS_PER_MIB);
            outside(format!("{throughput} MiB/s"), range.start(), limits.most_throughput(iops), why)
        }
    }
}

/// A change of type can take away speed that the diff does not show, since nobody chose it.
pub(super) fn slowdown(device: &str, from: &VolumeSettings, to: &VolumeSettings) -> Option<Finding> {
    let falls = |unit, before: Option<i32>, after: Option<i32>| {
        before
            .zip(after)
            .filter(|(before, after)| after < before)
            .map(|(a, b)| format!("from {a} to {b} {unit}"))
    };
    let spins = to.steady_iops().is_none() && from.steady_iops().is_some();
    let losses = [
        falls("IOPS", from.steady_iops(), to.steady_iops()),
        falls("MiB/s", from.peak_throughput(), to.peak_throughput()),
        spins.then(|| "from an SSD to a hard disk".to_owned()),
    ];
    let losses = Vec::from_iter(losses.into_iter().flatten()).join(", and ");
    let finding = Code::VolumeSpeed.warning(format!("{device} gets slower as {}: {losses}", to.volume_type));
    let is_hidden = !losses.is_empty() && from.volume_type != to.volume_type;
    is_hidden.then(|| finding.remedy("check that its work needs no more"))
}
