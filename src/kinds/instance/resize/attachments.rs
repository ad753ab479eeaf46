//! Checks that the new type can take the interfaces, addresses and volumes that are attached.

use super::Resize;
use crate::kinds::{
    common::findings::unchecked,
    instance::{Interface, Support},
};
use crate::model::{Code, Finding, Known, Suggestion, remedy};

pub(super) fn ena_express(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    let interface = instance.interfaces.iter().find(|interface| interface.ena_express)?;
    (new.ena_express == Support::Unsupported).then(|| {
        Code::EnaExpress
            .blocker(format!("{} uses ENA Express, which {} lacks", interface.id, new.name))
            .remedy("turn ENA Express off on that interface first")
    })
}

pub(super) fn efa(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    let interface = instance.interfaces.iter().find(|interface| interface.efa)?;
    (new.efa == Support::Unsupported).then(|| {
        Code::Efa.blocker(format!("{} is an Elastic Fabric Adapter, which {} lacks", interface.id, new.name))
    })
}

pub(super) fn interface_limit(resize: &Resize<'_>) -> Option<Finding> {
    let interfaces = &resize.instance.interfaces;
    let cards = most(resize, |interface| usize::try_from(interface.network_card).unwrap_or(0) + 1);
    over(resize, Code::InterfaceLimit, "network interfaces", interfaces.len(), resize.new.max_interfaces)
        .or_else(|| over(resize, Code::InterfaceLimit, "network cards", cards, resize.new.max_network_cards))
}

pub(super) fn address_limit(resize: &Resize<'_>) -> Option<Finding> {
    let (ipv4, ipv6) = (most(resize, |it| it.ipv4_addresses), most(resize, |it| it.ipv6_addresses));
    over(resize, Code::AddressLimit, "IPv4 addresses on one interface", ipv4, resize.new.ipv4_per_interface)
        .or_else(|| {
            over(
                resize,
                Code::AddressLimit,
                "IPv6 addresses on one interface",
                ipv6,
                resize.new.ipv6_per_interface,
            )
        })
}

pub(super) fn volume_limit(resize: &Resize<'_>) -> Option<Finding> {
    let Resize { instance, new, .. } = resize;
    let extra_interfaces =
        if new.shared_attachments { instance.interfaces.len().saturating_sub(1) } else { 0 };
    let what = if extra_interfaces > 0 { "volumes and extra interfaces" } else { "volumes" };
    over(resize, Code::VolumeLimit, what, instance.volumes.len() + extra_interfaces, new.max_volumes)
}

pub(super) fn volume_encryption(Resize { instance, new, lookup, .. }: &Resize<'_>) -> Option<Finding> {
    if new.ebs_encryption != Support::Unsupported {
        return None;
    }
    let volume = match lookup.volumes(&instance.key) {
        Known::Failed(error) => return Some(unchecked("volume encryption", error)),
        known => known.value()?.iter().find(|volume| volume.encrypted)?,
    };
    Some(
        Code::EncryptedVolumes
            .blocker(format!("{} is encrypted, which {} does not support", volume.id, new.name)),
    )
}

pub(super) fn bandwidth_weighting(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    let weighting = instance.bandwidth_weighting.as_ref().filter(|weighting| *weighting != "default")?;
    (!new.bandwidth_weightings.contains(weighting)).then(|| {
        Code::BandwidthWeighting
            .blocker(format!("it has the bandwidth weighting {weighting}, which {} lacks", new.name))
            .remedy(remedy![
                "set it to default with ",
                Suggestion::Aws("ec2 modify-instance-network-performance-options".into())
            ])
    })
}

fn most(resize: &Resize<'_>, count: impl Fn(&Interface) -> usize) -> usize {
    resize.instance.interfaces.iter().map(count).max().unwrap_or(0)
}

fn over(resize: &Resize<'_>, code: Code, what: &str, used: usize, limit: Option<i32>) -> Option<Finding> {
    let limit = usize::try_from(limit?).ok()?;
    (used > limit)
        .then(|| code.blocker(format!("it has {used} {what}, and {} takes {limit}", resize.new.name)))
}
