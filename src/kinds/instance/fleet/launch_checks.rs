//! Checks that the parts of a launch exist and fit together.

use std::net::Ipv4Addr;

use crate::kinds::{
    Kind,
    common::{
        findings::{cannot_check, check_read, missing, unchecked},
        tags::over_the_limit,
    },
    instance::{
        Attribute, Blueprint, Image, Launch, PartRead, Subnet, Support, TemplateVersion, TypeSpec,
        attributes::{metadata_finding, no_credits},
        interfaces::too_many,
        type_checks::{self, excludes},
    },
};
use crate::model::{Code, Finding, Known, Lookup, Read, Scope, phrase::cpu_layout, spelling::did_you_mean};

/// A launch, with its type and its image.
struct LaunchParts<'a> {
    launch: &'a Launch,
    spec: &'a TypeSpec,
    image: Option<&'a Image>,
    lookup: &'a Lookup<'a>,
}

const CHECKS: &[fn(&LaunchParts<'_>) -> Option<Finding>] =
    &[image_runs, zone_offering, placement, cpu_options, credits, ebs_optimized, interfaces, volume_sizes];

pub(super) fn launch(launch: &Launch, lookup: &Lookup<'_>) -> Vec<Finding> {
    let mut findings = Vec::from_iter(key_pair(launch, lookup).into_iter().chain(user_data(launch)));
    let image = image(launch, lookup).unwrap_or_else(|finding| {
        findings.push(finding);
        None
    });
    let name = &launch.instance_type;
    match lookup.instance_type(name) {
        Known::Is(Some(spec)) => {
            let found = CHECKS.iter().filter_map(|check| check(&LaunchParts { launch, spec, image, lookup }));
            findings.extend(found.map(|it| {
                if it.remedy.is_some() { it } else { it.remedy("choose another type, or another place") }
            }));
        }
        Known::Is(None) => {
            let known =
                lookup.catalogue().value().into_iter().flat_map(|types| types.keys().map(String::as_str));
            let remedy = did_you_mean(name, known).unwrap_or_else(|| "types look like m7i.large".into());
            let finding = Code::UnknownType.blocker(format!("this region has no instance type {name}"));
            findings.push(finding.remedy(remedy));
        }
        Known::Failed(error) => findings.push(unchecked(format!("type {name}"), error)),
        Known::Unread => {}
    }
    findings
}

pub(super) fn tags(launch: &Launch, template: Option<&TemplateVersion>) -> Vec<Finding> {
    let mut options = launch.metadata.clone();
    if template.is_some_and(|it| it.metadata_tags) {
        options.entry(Attribute::InstanceMetadataTags).or_insert_with(|| "enabled".into());
    }
    // The template's tags are on the instance at its launch, even those that are then removed.
    let keys = || launch.tags.keys().chain(template.iter().flat_map(|it| it.tags.keys()));
    let options = options.iter().filter_map(|(option, text)| metadata_finding(*option, text, keys()));
    options.chain(over_the_limit(&launch.tags, "EC2")).collect()
}

fn user_data(launch: &Launch) -> Option<Finding> {
    launch.blueprint.user_data.as_ref().filter(|data| data.byte_order_mark)?;
    let message = "its user data begins with a byte order mark, which hides a first line such as #!/bin/sh or #cloud-config, so it may never run";
    Some(Code::UserData.warning(message).remedy("save it as UTF-8 without a byte order mark (BOM)"))
}

fn mismatch(message: String, remedy: &str) -> Option<Finding> {
    Some(Code::Mismatch.blocker(message).remedy(remedy))
}

pub(super) fn subnet(blueprint: &Blueprint, subnet: &Subnet, count: usize) -> Option<Finding> {
    let Subnet { id, zone, .. } = subnet;
    if let Some(asked) = blueprint.subnet_id.as_ref().filter(|asked| *asked != id) {
        return mismatch(format!("its first interface is in {id}, not {asked}"), "leave out vpc_subnet_id");
    }
    if let Some(asked) = blueprint.availability_zone.as_ref().filter(|asked| *asked != zone) {
        return mismatch(format!("{id} is in {zone}, not {asked}"), "leave out availability_zone");
    }
    let free = usize::try_from(subnet.free_addresses?)
        .ok()
        .filter(|free| *free < count && blueprint.interfaces.is_empty())?;
    mismatch(format!("{id} has {free} free addresses, and {count} are needed"), "choose another subnet")
}

/// Why a new instance in `subnet` cannot have this private address.
pub(super) fn address(address: &str, subnet: &Subnet, scope: &Scope, lookup: &Lookup<'_>) -> Option<Finding> {
    if let Some(cidr) = &subnet.cidr
        && let Some((offset, size)) = offset_in(cidr, address)
    {
        if offset >= size {
            let message = format!("{address} is outside {}, which is {cidr}", subnet.id);
            return mismatch(message, "choose an address inside it");
        }
        if offset < 4 || offset == size - 1 {
            let remedy = "AWS keeps a subnet's first four addresses and its last";
            return mismatch(format!("{address} is reserved in {cidr}"), remedy);
        }
    }
    let found = lookup.interface_at(&subnet.vpc_id, address);
    check_read(format_args!("whether {address} is free"), found, |found| {
        let holder = found?.holder.as_deref().unwrap_or("a detached network interface");
        let instance = holder.starts_with("i-").then(|| scope.key(Kind::Instance, holder));
        let name = instance.and_then(|key| lookup.resource(&key).value()??.name());
        let holder = name.map_or(holder.to_owned(), |name| format!("{name} ({holder})"));
        mismatch(format!("{address} is in use by {holder}"), "choose another address, or leave it out")
    })
}

/// How far the address is from the start of the block, and the block's size.
fn offset_in(cidr: &str, address: &str) -> Option<(u64, u64)> {
    let (network, length) = cidr.split_once('/')?;
    let offset = network.parse::<Ipv4Addr>().ok()?.to_bits() ^ address.parse::<Ipv4Addr>().ok()?.to_bits();
    Some((offset.into(), 1 << 32_u32.checked_sub(length.parse().ok()?)?))
}

fn key_pair(launch: &Launch, lookup: &Lookup<'_>) -> Option<Finding> {
    let name = launch.blueprint.key_name.as_ref()?;
    let known = match lookup.names(Read::Part(PartRead::KeyPairs)) {
        Known::Failed(error) => return Some(unchecked(format!("key pair {name}"), error)),
        known => known.value().filter(|known| !known.contains(name))?,
    };
    let remedy = did_you_mean(name, known.iter().map(String::as_str));
    let finding = Code::NotFound.blocker(format!("there is no key pair {name}"));
    Some(finding.remedy(remedy.unwrap_or_else(|| "each region has its own key pairs".into())))
}

fn image<'a>(launch: &Launch, lookup: &Lookup<'a>) -> Result<Option<&'a Image>, Finding> {
    let id = launch.blueprint.image_id.as_deref().unwrap_or_default();
    if id.starts_with("resolve:ssm:") {
        return Err(cannot_check(format!("EC2 picks the image for {id} only at the launch")));
    }
    match lookup.image(id) {
        Known::Unread => Ok(None),
        Known::Failed(error) => Err(unchecked(format!("image {id}"), error)),
        Known::Is(None) => Err(missing(&format!("image {id}"))),
        Known::Is(Some(Image { state: Some(state), .. })) if state != "available" => Err(Code::WrongState
            .blocker(format!("image {id} is {state}"))
            .remedy("use one that is available")),
        Known::Is(image) => Ok(image),
    }
}

fn image_runs(LaunchParts { spec, image, .. }: &LaunchParts<'_>) -> Option<Finding> {
    let (image, name) = ((*image)?, &spec.name);
    let ruled_out =
        |list: &[String], value: &'_ Option<String>| value.clone().filter(|value| excludes(list, value));
    let finding = if let Some(architecture) = ruled_out(&spec.architectures, &image.architecture) {
        Code::Architecture
            .blocker(format!("the image is {architecture} and {name} is {}", spec.architecture()))
    } else if let Some(kind) = ruled_out(&spec.virtualization, &image.virtualization) {
        Code::Virtualization.blocker(format!("the image is {kind}, which {name} does not run"))
    } else if let Some(mode) =
        ruled_out(&spec.boot_modes, &image.boot_mode).filter(|mode| mode != "uefi-preferred")
    {
        Code::BootMode.blocker(format!("the image boots with {mode}, which {name} does not support"))
    } else if spec.ena == Support::Required && image.ena_support == Some(false) {
        Code::Ena.blocker(format!("{name} requires ENA networking, which the image lacks"))
    } else if spec.ena == Support::Required && image.ena_support.is_none() {
        // EC2 leaves the flag out where it is off, but so does an emulator that does not know it.
        Code::Ena.warning(format!(
            "{name} requires ENA networking, and the image does not show it: expect EC2 to refuse the launch"
        ))
    } else {
        return None;
    };
    Some(finding.remedy("choose another image or another type"))
}

fn zone_offering(LaunchParts { launch, spec, lookup, .. }: &LaunchParts<'_>) -> Option<Finding> {
    let zone = launch.blueprint.availability_zone.as_deref();
    type_checks::zone_offering(zone, launch.outpost_arn.as_deref(), spec, lookup)
}

fn placement(LaunchParts { launch, spec, lookup, .. }: &LaunchParts<'_>) -> Option<Finding> {
    let group = launch.blueprint.placement_group.as_ref()?;
    let error = lookup.text(Read::PlacementStrategy(group.clone())).error();
    if error.is_some_and(|error| error.code == "InvalidPlacementGroup.Unknown") {
        let remedy =
            "check the spelling; a group that is shared with you needs a launch template that has its id";
        return Some(missing(&format!("placement group {group}")).remedy(remedy));
    }
    type_checks::placement(group, None, spec, lookup)
}

fn cpu_options(LaunchParts { launch, spec, .. }: &LaunchParts<'_>) -> Option<Finding> {
    let (cores, threads) = spec.default_cpu_options?;
    let message = format!("{} has at most {}", spec.name, cpu_layout(cores, threads));
    (launch.blueprint.core_count > Some(cores) || launch.blueprint.threads_per_core > Some(threads))
        .then(|| Code::CpuOptions.blocker(message).remedy("lower cpu_options, or choose a larger type"))
}

fn credits(LaunchParts { launch, spec, .. }: &LaunchParts<'_>) -> Option<Finding> {
    (launch.credits.is_some() && !spec.burstable).then(|| no_credits(&spec.name))
}

fn ebs_optimized(LaunchParts { launch, spec, lookup, .. }: &LaunchParts<'_>) -> Option<Finding> {
    type_checks::ebs_optimized(&spec.name, lookup).filter(|_| launch.ebs_optimized == Some(true))
}

fn interfaces(LaunchParts { launch, spec, lookup, .. }: &LaunchParts<'_>) -> Option<Finding> {
    too_many(launch.blueprint.interfaces.len(), &spec.name, lookup)
}

fn volume_sizes(LaunchParts { launch, image, .. }: &LaunchParts<'_>) -> Option<Finding> {
    let image = (*image)?;
    launch.blueprint.volumes.iter().find_map(|volume| {
        let device = &volume.device_name;
        let least = image.volumes.iter().find(|(name, _)| name == device).map(|(_, size)| *size);
        match (volume.volume_size, least) {
            (Some(size), Some(least)) if size < least => {
                let message =
                    format!("{device} is to be {size} GiB, and the image's snapshot of it is {least}");
                mismatch(message, &format!("give it at least {least}"))
            }
            (None, None) if volume.snapshot_id.is_none() => {
                let message = format!("{device} is not in the image, and has no size");
                Some(Code::Incomplete.blocker(message).remedy("add volume_size"))
            }
            _ => None,
        }
    })
}
