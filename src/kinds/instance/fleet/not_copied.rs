//! What an instance has that one more like it will not.

use crate::kinds::instance::{Instance, State};
use crate::model::{Code, Finding, Known, Lookup, Read, checksum, is_reserved_tag, phrase::listed};

pub(super) fn not_copied(what: impl Into<String>) -> Finding {
    Code::NotCopied.warning(what)
}

pub(super) fn omissions(source: &Instance, lookup: &Lookup<'_>) -> Vec<Finding> {
    let some = |noun: &str, names: String| (!names.is_empty()).then(|| format!("{noun}: {names}"));
    let addresses = source.private_ip.iter().chain(&source.other_addresses);
    let interfaces = source.interfaces.iter().filter(|it| (it.device_index, it.network_card) != (0, 0));
    let owners = [
        source.stack_name().map(|name| format!("stack {name}")),
        source.scaling_group().map(|name| format!("Auto Scaling group {name}")),
        source.managed_by.clone(),
    ];
    let features = [
        (source.hibernation, "hibernation"),
        (source.enclave, "Nitro Enclaves"),
        (source.sev_snp, "AMD SEV-SNP"),
        (source.nested_virtualization, "nested virtualization"),
        (source.interfaces.iter().any(|it| it.efa), "EFA"),
        (source.interfaces.iter().any(|it| it.ena_express), "ENA Express"),
        (source.bandwidth_weighting.as_ref().is_some_and(|it| it != "default"), "bandwidth weighting"),
        (source.reservation_bound || source.is_in_capacity_block(), "its capacity reservation"),
    ];
    let messages = [
        Some("data on its volumes: the new ones hold only what the image has".to_owned()),
        Some(
            "settings that refit does not read: volume tags, hostname, auto-recovery and licences".to_owned(),
        ),
        some("its private addresses", listed(addresses)),
        some("its other network interfaces", listed(interfaces.map(|it| &it.id))),
        some("tags that AWS reserves", listed(source.tags.keys().filter(|key| is_reserved_tag(key)))),
        some("its owner, which will not know the new one", listed(owners.into_iter().flatten())),
        some("options that refit cannot set", listed(features.iter().filter(|it| it.0).map(|it| it.1))),
        source.is_spot().then(|| "Spot pricing: the new one is On-Demand".to_owned()),
        public_address(source),
        target_groups(source, lookup),
        extra_volumes(source, lookup),
    ];
    messages.into_iter().flatten().map(not_copied).chain(user_data(source, lookup)).collect()
}

fn public_address(source: &Instance) -> Option<String> {
    match &source.public_ip {
        Some(address) => Some(format!("its public address {address}: the new one gets an automatic one")),
        None if source.state == State::Running => None,
        None => Some(format!("any public address, since one that is {} shows none", source.state.name())),
    }
}

fn target_groups(source: &Instance, lookup: &Lookup<'_>) -> Option<String> {
    match lookup.targets_near(source) {
        Known::Failed(error) => {
            Some(format!("any target groups, which could not be read: {}", error.brief()))
        }
        known => {
            let groups = listed(known.value()?.of(source).iter().map(|it| it.registration.label()));
            (!groups.is_empty()).then(|| format!("its target groups, so it gets no requests: {groups}"))
        }
    }
}

/// A launch makes every volume that the image has.
fn extra_volumes(source: &Instance, lookup: &Lookup<'_>) -> Option<String> {
    let image = lookup.image(source.image_id.as_ref()?).value()??;
    let devices = image.volumes.iter().map(|(device, _)| device);
    let extra = listed(devices.filter(|device| source.volumes.iter().all(|it| it.device != **device)));
    (!extra.is_empty()).then(|| format!("its exact set of volumes: the image adds {extra}"))
}

/// It may hold secrets, or enrol the machine under the old one's name.
fn user_data(source: &Instance, lookup: &Lookup<'_>) -> Option<Finding> {
    let message = match lookup.text(Read::UserDataChecksum(source.key.clone())) {
        Known::Is(sum) if sum? != checksum(b"") => {
            "its user data, so its first-boot setup will not run".into()
        }
        known => format!("any user data, which could not be read: {}", known.error()?.brief()),
    };
    Some(not_copied(message).remedy("to give user data, launch from a request file with count = 1"))
}
