//! The catalogue as EC2 shows it, and the zones in which each type is offered.

use super::{PAGING, filter::Filters, write_page};
use crate::sim::{
    Fleet,
    catalogue::{self, InstanceType},
    wire::{Paging, Refusal, Request, Xml, refuse_if},
};

const MAX_TYPES: usize = 100;
const TYPE_PAGING: Paging = Paging { allowed: 5..=MAX_TYPES, default: MAX_TYPES, ..PAGING };

pub fn describe(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let names = request.list("InstanceType");
    let message = format!("At most {MAX_TYPES} instance types can be specified.");
    request.invalid_if(names.len() > MAX_TYPES, message)?;
    let unknown: Vec<_> = names.iter().copied().filter(|name| catalogue::find(name).is_none()).collect();
    let message = format!("The following supplied instance types do not exist: [{}]", unknown.join(", "));
    refuse_if(!unknown.is_empty(), "InvalidInstanceType", message)?;
    let filters = Filters::parse(request, &["instance-type"])?;
    let matching = catalogue::all()
        .iter()
        .filter(|spec| names.is_empty() || names.contains(&spec.name.as_str()))
        .filter(|spec| filters.admit(|_| vec![spec.name.clone()]));
    let page = TYPE_PAGING.page(request, fleet, matching)?;
    write_page(xml, "instanceTypeSet", page, write_type);
    Ok(())
}

pub fn describe_offerings(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let location_type = request.get("LocationType").unwrap_or("region");
    let locations = match location_type {
        "region" => vec![fleet.region.clone()],
        "availability-zone" => fleet.zones().into(),
        "outpost" => vec![fleet.outpost_arn()],
        other => return Err(request.invalid(format!("The simulator has no location type {other}"))),
    };
    let filters = Filters::parse(request, &["instance-type", "location"])?;
    let offerings = locations
        .iter()
        .flat_map(|place| catalogue::all().iter().map(move |spec| (&spec.name, place)))
        .filter(|(name, place)| match location_type {
            "outpost" => fleet.parts.outpost_types.contains(name),
            _ => fleet.offers(name, place),
        })
        .filter(|&(name, place)| {
            filters.admit(|filter| vec![if filter == "location" { place } else { name }.clone()])
        });
    let page = PAGING.page(request, fleet, offerings)?;
    write_page(xml, "instanceTypeOfferingSet", page, |xml, (name, place)| {
        xml.text("instanceType", name);
        xml.text("locationType", location_type);
        xml.text("location", place);
    });
    Ok(())
}

fn write_type(xml: &mut Xml, spec: &InstanceType) {
    let has = |feature| spec.features.has(feature);
    xml.text("instanceType", &spec.name);
    xml.text("currentGeneration", has("current"));
    xml.text("bareMetal", false);
    xml.optional("hypervisor", spec.hypervisor.as_ref());
    xml.words("supportedUsageClasses", ["on-demand", "spot"]);
    xml.words("supportedVirtualizationTypes", spec.virtualization.iter());
    xml.words("supportedBootModes", spec.boot_modes.iter());
    xml.text("burstablePerformanceSupported", has("burstable"));
    xml.text("dedicatedHostsSupported", has("hosts"));
    xml.text("hibernationSupported", has("hibernation"));
    xml.text("nitroEnclavesSupport", support(has("enclaves")));
    xml.text("nitroTpmSupport", support(has("tpm")));
    xml.element("placementGroupInfo", |xml| {
        xml.words("supportedStrategies", spec.placement_strategies.iter());
    });
    write_compute(xml, spec);
    write_storage(xml, spec);
    write_network(xml, spec);
}

fn write_compute(xml: &mut Xml, spec: &InstanceType) {
    xml.element("processorInfo", |xml| {
        let sev_snp = spec.features.has("sev-snp").then_some("amd-sev-snp");
        xml.words("supportedArchitectures", spec.architectures.iter());
        let nested = spec.features.has("nested").then_some("nested-virtualization");
        xml.words("supportedFeatures", sev_snp.into_iter().chain(nested));
        xml.text("manufacturer", &spec.manufacturer);
    });
    xml.element("vCpuInfo", |xml| {
        xml.text("defaultVCpus", spec.vcpus());
        xml.text("defaultCores", spec.cores);
        xml.text("defaultThreadsPerCore", spec.threads_per_core);
    });
    xml.element("memoryInfo", |xml| xml.text("sizeInMiB", spec.memory_mib));
    if let Some((manufacturer, name)) = spec.gpu.as_ref().and_then(|gpu| gpu.split_once(' ')) {
        xml.element("gpuInfo", |xml| {
            xml.items("gpus", [name], |xml, name| {
                xml.text("name", name);
                xml.text("manufacturer", manufacturer);
                xml.text("count", 1);
            });
        });
    }
}

fn write_storage(xml: &mut Xml, spec: &InstanceType) {
    let store_root = spec.features.has("store-root").then_some("instance-store");
    xml.words("supportedRootDeviceTypes", ["ebs"].into_iter().chain(store_root));
    xml.text("instanceStorageSupported", spec.instance_store_gb > 0);
    if spec.instance_store_gb > 0 {
        xml.element("instanceStorageInfo", |xml| xml.text("totalSizeInGB", spec.instance_store_gb));
    }
    xml.element("ebsInfo", |xml| {
        xml.text("ebsOptimizedSupport", &spec.ebs_optimized);
        xml.text("encryptionSupport", support(spec.features.has("encryption")));
        xml.text("nvmeSupport", &spec.nvme);
        xml.text("maximumEbsAttachments", spec.max_volumes);
        xml.text("attachmentLimitType", &spec.volume_limit);
        if let Some((iops, mbps)) = spec.baseline_iops.zip(spec.baseline_mbps) {
            xml.element("ebsOptimizedInfo", |xml| {
                xml.text("baselineIops", iops);
                xml.text("baselineThroughputInMBps", mbps);
            });
        }
    });
}

fn write_network(xml: &mut Xml, spec: &InstanceType) {
    xml.element("networkInfo", |xml| {
        xml.text("networkPerformance", &spec.network);
        xml.text("maximumNetworkInterfaces", spec.max_interfaces);
        xml.text("maximumNetworkCards", 1);
        xml.items("networkCards", [spec.baseline_gbps], |xml, gbps| {
            xml.text("networkCardIndex", 0);
            xml.text("baselineBandwidthInGbps", gbps);
        });
        xml.text("ipv4AddressesPerInterface", spec.ipv4_per_interface);
        xml.text("ipv6AddressesPerInterface", spec.ipv6_per_interface);
        xml.text("ipv6Supported", spec.ipv6_per_interface > 0);
        xml.text("enaSupport", &spec.ena);
        xml.text("enaSrdSupported", spec.features.has("ena-express"));
        xml.text("efaSupported", spec.features.has("efa"));
        xml.words("bandwidthWeightings", spec.bandwidth_weightings.iter());
    });
}

fn support(is_supported: bool) -> &'static str {
    if is_supported { "supported" } else { "unsupported" }
}
