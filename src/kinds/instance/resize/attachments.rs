//! Checks that the new type can take the interfaces, addresses and volumes that are attached.

use super::Resize;
use crate::kinds::common::findings::{aws_cli, check_read};
use crate::kinds::instance::{Interface, Support};
use crate::model::{Code, Finding};

pub(super) fn ena_express(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    let interface =
        instance.interfaces.iter().find(|it| it.ena_express && new.ena_express == Support::Unsupported)?;
    let message = format!("{} uses ENA Express, which {} lacks", interface.id, new.name);
    Some(Code::EnaExpress.blocker(message).remedy("turn ENA Express off on that interface first"))
}

pub(super) fn efa(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    let id = &instance.interfaces.iter().find(|it| it.efa && new.efa == Support::Unsupported)?.id;
    Some(Code::Efa.blocker(format!("{id} is an Elastic Fabric Adapter, which {} lacks", new.name)))
}

pub(super) fn interface_limit(resize: &Resize<'_>) -> Option<Finding> {
    let interfaces = &resize.instance.interfaces;
    let cards =
        max_per_interface(resize, |interface| usize::try_from(interface.network_card).unwrap_or(0) + 1);
    over_limit(
        resize,
        Code::InterfaceLimit,
        "network interfaces",
        interfaces.len(),
        resize.new.max_interfaces,
    )
    .or_else(|| {
        over_limit(resize, Code::InterfaceLimit, "network cards", cards, resize.new.max_network_cards)
    })
}

pub(super) fn address_limit(resize: &Resize<'_>) -> Option<Finding> {
    let (ipv4, ipv6) = (
        max_per_interface(resize, |it| it.ipv4_addresses),
        max_per_interface(resize, |it| it.ipv6_addresses),
    );
    let check = |what, used, limit| over_limit(resize, Code::AddressLimit, what, used, limit);
    check("IPv4 addresses on one interface", ipv4, resize.new.ipv4_per_interface)
        .or_else(|| check("IPv6 addresses on one interface", ipv6, resize.new.ipv6_per_interface))
}

pub(super) fn volume_limit(resize: &Resize<'_>) -> Option<Finding> {
    let Resize { instance, new, .. } = resize;
    let extra_interfaces =
        if new.shared_attachments { instance.interfaces.len().saturating_sub(1) } else { 0 };
    let what = if extra_interfaces > 0 { "volumes and extra interfaces" } else { "volumes" };
    over_limit(resize, Code::VolumeLimit, what, instance.volumes.len() + extra_interfaces, new.max_volumes)
}

pub(super) fn volume_encryption(Resize { instance, new, lookup, .. }: &Resize<'_>) -> Option<Finding> {
    if new.ebs_encryption != Support::Unsupported {
        return None;
    }
    check_read("volume encryption", lookup.volumes(&instance.key), |volumes| {
        let id = &volumes.iter().find(|volume| volume.encrypted)?.id;
        Some(
            Code::EncryptedVolumes.blocker(format!("{id} is encrypted, which {} does not support", new.name)),
        )
    })
}

pub(super) fn bandwidth_weighting(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    let weighting = instance.bandwidth_weighting.as_ref().filter(|weighting| *weighting != "default")?;
    (!new.bandwidth_weightings.contains(weighting)).then(|| {
        Code::BandwidthWeighting
            .blocker(format!("it has the bandwidth weighting {weighting}, which {} lacks", new.name))
            .remedy(aws_cli("set it to default with ", "ec2 modify-instance-network-performance-options"))
    })
}

fn max_per_interface(resize: &Resize<'_>, count: impl Fn(&Interface) -> usize) -> usize {
    resize.instance.interfaces.iter().map(count).max().unwrap_or(0)
}

fn over_limit(
    resize: &Resize<'_>,
    code: Code,
    what: &str,
    used: usize,
    limit: Option<i32>,
) -> Option<Finding> {
    let limit = usize::try_from(limit?).ok()?;
    (used > limit)
        .then(|| code.blocker(format!("it has {used} {what}, and {} takes {limit}", resize.new.name)))
}
