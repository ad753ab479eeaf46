//! Adding and deleting versions of a launch template, and choosing its default.

use super::{
    named, version,
    version_xml::{write_identity, write_version},
};
use crate::sim::{
    CpuOptions, Fleet,
    fleet::{BlockDevice, LaunchTemplate, Requirements, fingerprint},
    wire::{Refusal, Request, Xml, refuse_if},
};

const DATA: &str = "LaunchTemplateData";
/// What a new version can set. Anything else is refused, so that no test passes on a setting that was lost.
const SETTINGS: [&str; 7] = [
    "BlockDeviceMapping",
    "CpuOptions",
    "CreditSpecification",
    "ImageId",
    "InstanceRequirements",
    "InstanceType",
    "UserData",
];

/// Like EC2, it does not check that the version could launch.
pub fn create_version(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let name = version(&named(request, &fleet.parts.launch_templates)?, "$Default")?.1.name.clone();
    let (number, template) = match created_before(request, fleet, &name)? {
        Some(earlier) => earlier,
        None => {
            let template = build(request, fleet, &name)?;
            let all = fleet.write_templates(request.time);
            all.push(template.clone());
            (all.iter().filter(|it| it.name == name).count(), template)
        }
    };
    let is_default = fleet.template_versions(&name).is_default(number);
    xml.element("launchTemplateVersion", |xml| write_version(xml, number, &template, is_default));
    Ok(())
}

fn client_token(request: &Request) -> Option<(String, u64)> {
    let token = request.get("ClientToken").filter(|token| !token.is_empty())?;
    Some((token.to_owned(), fingerprint(&format!("{:?}", request.params), 0)))
}

/// A token still answers for a version that has since been deleted, as one does for a terminated instance.
fn created_before(
    request: &Request,
    fleet: &Fleet,
    name: &str,
) -> Result<Option<(usize, LaunchTemplate)>, Refusal> {
    let Some(given) = client_token(request) else { return Ok(None) };
    let mut versions = (1..).zip(fleet.parts.launch_templates.iter().filter(|it| it.name == name));
    let found = versions.find(|(_, it)| it.client_token.as_ref().is_some_and(|(token, _)| *token == given.0));
    let differs = found.is_some_and(|(_, it)| it.client_token.as_ref() != Some(&given));
    refuse_if(differs, "IdempotentParameterMismatch", "Client token already used before.")?;
    Ok(found.map(|(number, it)| (number, it.clone())))
}

fn build(request: &Request, fleet: &Fleet, name: &str) -> Result<LaunchTemplate, Refusal> {
    let source = match request.get("SourceVersion") {
        Some(wanted) => version(&fleet.template_versions(name), wanted)?.1.clone(),
        None => LaunchTemplate { name: name.to_owned(), ..LaunchTemplate::default() },
    };
    let mut template = LaunchTemplate {
        default: false,
        description: request.get("VersionDescription").map(str::to_owned),
        client_token: client_token(request),
        ..source
    };
    // EC2 copies the source's mappings without their snapshots.
    for device in &mut template.block_devices {
        device.snapshot = None;
    }
    overlay(&mut template, request)?;
    let has_both = template.instance_type.is_some() && template.requirements.is_some();
    let message = "InstanceType and InstanceRequirements cannot be specified together.";
    refuse_if(has_both, "InvalidParameterCombination", message)?;
    Ok(template)
}

fn overlay(template: &mut LaunchTemplate, request: &Request) -> Result<(), Refusal> {
    let given = request.params.keys().filter_map(|key| key.strip_prefix(DATA)?.split('.').nth(1));
    for setting in given {
        let message = format!("The simulator cannot set {setting} in a launch template.");
        request.invalid_if(!SETTINGS.contains(&setting), message)?;
    }
    let text = |name| request.field(DATA, name).map(str::to_owned);
    let pair = |first: &str, second: &str| -> Result<_, Refusal> {
        Ok(request.number(&format!("{DATA}.{first}"))?.zip(request.number(&format!("{DATA}.{second}"))?))
    };
    template.image = text("ImageId").or(template.image.take());
    template.instance_type = text("InstanceType").or(template.instance_type.take());
    template.user_data = text("UserData").or(template.user_data.take());
    template.credits = text("CreditSpecification.CpuCredits").or(template.credits.take());
    if let Some((cores, threads_per_core)) = pair("CpuOptions.CoreCount", "CpuOptions.ThreadsPerCore")? {
        template.cpu_options = Some(CpuOptions { cores, threads_per_core });
    }
    let least = pair("InstanceRequirements.VCpuCount.Min", "InstanceRequirements.MemoryMiB.Min")?;
    if let Some((vcpus, memory_mib)) = least {
        template.requirements = Some(Requirements { vcpus, memory_mib });
    }
    let devices = request.entries(&format!("{DATA}.BlockDeviceMapping"));
    if !devices.is_empty() {
        template.block_devices =
            devices.iter().map(|it| block_device(request, it)).collect::<Result<_, _>>()?;
    }
    Ok(())
}

fn block_device(request: &Request, entry: &str) -> Result<BlockDevice, Refusal> {
    let text = |name| request.field(entry, name).map(str::to_owned);
    let flag = |name| request.field(entry, name).map(|it| it == "true");
    let number = |name| request.number(&format!("{entry}.{name}"));
    Ok(BlockDevice {
        device: request.require(&format!("{entry}.DeviceName"))?.to_owned(),
        snapshot: text("Ebs.SnapshotId"),
        size: number("Ebs.VolumeSize")?,
        volume_type: text("Ebs.VolumeType"),
        iops: number("Ebs.Iops")?,
        throughput: number("Ebs.Throughput")?,
        encrypted: flag("Ebs.Encrypted"),
        kms_key: text("Ebs.KmsKeyId"),
        delete_on_termination: flag("Ebs.DeleteOnTermination"),
        virtual_name: text("VirtualName"),
        no_device: text("NoDevice").is_some(),
    })
}

pub fn modify(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let versions = named(request, &fleet.parts.launch_templates)?;
    let (default, template) = version(&versions, request.get("SetDefaultVersion").unwrap_or("$Default"))?;
    xml.element("launchTemplate", |xml| {
        write_identity(xml, template);
        xml.text("defaultVersionNumber", default);
        xml.optional("latestVersionNumber", versions.get("$Latest").map(|it| it.0));
    });
    let name = template.name.clone();
    for (number, it) in (1..).zip(fleet.write_templates(request.time).iter_mut().filter(|it| it.name == name))
    {
        it.default = number == default;
    }
    Ok(())
}

/// A version that is missing is reported beside the others, in a reply that succeeds. One in use is deleted.
pub fn delete_versions(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let versions = named(request, &fleet.parts.launch_templates)?;
    let (default, template) = version(&versions, "$Default")?;
    request.require("LaunchTemplateVersion.1")?;
    let (mut deleted, mut missing) = (Vec::new(), Vec::new());
    for wanted in request.list("LaunchTemplateVersion") {
        match versions.get(wanted) {
            Some((number, _)) => deleted.push(number),
            None => missing.push(wanted),
        }
    }
    let message = "The default version cannot be deleted. \
                   Either specify another version as default or delete the launch template.";
    request.invalid_if(deleted.contains(&default), message)?;
    xml.items("successfullyDeletedLaunchTemplateVersionSet", &deleted, |xml, number| {
        write_identity(xml, template);
        xml.text("versionNumber", number);
    });
    xml.items("unsuccessfullyDeletedLaunchTemplateVersionSet", missing, |xml, wanted| {
        write_identity(xml, template);
        xml.optional("versionNumber", wanted.parse::<u32>().ok());
        xml.element("responseError", |xml| {
            xml.text("code", "launchTemplateVersionDoesNotExist");
            xml.text("message", "The specified launch template version does not exist.");
        });
    });
    let name = template.name.clone();
    for (number, it) in (1..).zip(fleet.write_templates(request.time).iter_mut().filter(|it| it.name == name))
    {
        it.deleted |= deleted.contains(&number);
    }
    Ok(())
}
