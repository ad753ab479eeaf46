//! A version of a launch template, as EC2 describes it.

use crate::sim::{
    ec2::{instance_xml::write_tags, parts::zone_id},
    fleet::{BlockDevice, LaunchTemplate, group_id},
    wire::Xml,
};

pub fn write_identity(xml: &mut Xml, template: &LaunchTemplate) {
    xml.text("launchTemplateId", template.id());
    xml.text("launchTemplateName", &template.name);
}

pub fn write_version(xml: &mut Xml, number: usize, template: &LaunchTemplate, is_default: bool) {
    write_identity(xml, template);
    xml.text("versionNumber", number);
    xml.optional("versionDescription", template.description.as_ref());
    xml.text("defaultVersion", is_default);
    xml.element("launchTemplateData", |xml| {
        write_launch_settings(xml, template);
        write_processor(xml, template);
        xml.optional("userData", template.user_data.as_ref());
        if !template.block_devices.is_empty() {
            xml.items("blockDeviceMappingSet", &template.block_devices, write_block_device);
        }
    });
}

fn write_launch_settings(xml: &mut Xml, template: &LaunchTemplate) {
    xml.optional("imageId", template.image.as_ref());
    xml.optional("instanceType", template.instance_type.as_ref());
    xml.element("placement", |xml| {
        xml.optional("availabilityZoneId", template.zone.as_deref().map(zone_id));
        xml.optional("groupName", template.placement_group.as_ref());
    });
    xml.items("networkInterfaceSet", template.has_interface().then_some(()), |xml, ()| {
        xml.text("deviceIndex", 0);
        xml.optional("subnetId", template.subnet.as_ref());
        xml.optional("networkInterfaceId", template.interface.as_ref());
        xml.element("groupSet", |xml| {
            for name in &template.security_groups {
                xml.text("groupId", group_id(name));
            }
        });
    });
    xml.words("securityGroupIdSet", template.groups_by_id.iter().map(|name| group_id(name)));
    xml.words("securityGroupSet", &template.groups_by_name);
    if template.metadata_tags {
        xml.element("metadataOptions", |xml| xml.text("instanceMetadataTags", "enabled"));
    }
    let tags = [("instance", &template.tags), ("volume", &template.volume_tags)];
    xml.items("tagSpecificationSet", tags, |xml, (kind, tags)| {
        xml.text("resourceType", kind);
        write_tags(xml, tags);
    });
}

fn write_processor(xml: &mut Xml, template: &LaunchTemplate) {
    if let Some(options) = template.cpu_options {
        xml.element("cpuOptions", |xml| {
            xml.text("coreCount", options.cores);
            xml.text("threadsPerCore", options.threads_per_core);
        });
    }
    if let Some(credits) = &template.credits {
        xml.element("creditSpecification", |xml| xml.text("cpuCredits", credits));
    }
    if let Some(least) = template.requirements {
        xml.element("instanceRequirements", |xml| {
            xml.element("vCpuCount", |xml| xml.text("min", least.vcpus));
            xml.element("memoryMiB", |xml| xml.text("min", least.memory_mib));
        });
    }
}

fn write_block_device(xml: &mut Xml, it: &BlockDevice) {
    xml.text("deviceName", &it.device);
    xml.optional("virtualName", it.virtual_name.as_ref());
    xml.optional("noDevice", it.no_device.then_some(""));
    if it.virtual_name.is_none() && !it.no_device {
        xml.element("ebs", |xml| {
            xml.optional("snapshotId", it.snapshot.as_ref());
            xml.optional("volumeSize", it.size);
            xml.optional("volumeType", it.volume_type.as_ref());
            xml.optional("iops", it.iops);
            xml.optional("throughput", it.throughput);
            xml.optional("encrypted", it.encrypted);
            xml.optional("kmsKeyId", it.kms_key.as_ref());
            xml.optional("deleteOnTermination", it.delete_on_termination);
        });
    }
}
