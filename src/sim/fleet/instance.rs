//! An instance as a fleet file describes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Disk, DiskSpec, Lifecycle, Load, Modification, Origin, Snapshot, State, derived_id};
use crate::sim::catalogue::{self, InstanceType};

/// An `[[instance]]` table. By default: a healthy, running Linux t3.small in the first zone.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Instance {
    /// Becomes the Name tag, and still finds the instance after that tag has changed.
    pub name: String,
    /// By default from the position: `i-0a1b2c3d4e5f60001` for the first.
    pub id: String,
    #[serde(rename = "type")]
    pub instance_type: String,
    /// A transitional state ends after its usual time.
    pub state: State,
    /// A `StateReason` code. A stopped instance has `Client.UserInitiatedShutdown` by default.
    pub state_reason: Option<String>,
    pub zone: String,
    pub tags: BTreeMap<String, String>,
    /// Days since the first launch. By default 90, and each is a minute younger than the last.
    pub age_days: u32,
    pub termination_protection: bool,
    pub stop_protection: bool,
    /// Whether a shutdown from inside terminates it. For one that cannot stop, it always does.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shutdown_terminates: bool,
    /// Whether tags are served as instance metadata, which restricts their keys.
    pub metadata_tags: bool,
    /// Whether IMDSv2 is required; true by default.
    pub metadata_tokens: bool,
    pub metadata_endpoint: bool,
    pub metadata_ipv6: bool,
    pub metadata_hops: u32,
    /// Detailed monitoring.
    pub monitoring: bool,
    pub key_name: Option<String>,
    /// An image's id; by default the one of its platform and architecture.
    pub image: Option<String>,
    /// The name of its IAM instance profile.
    pub profile: Option<String>,

    pub platform: Platform,
    /// `x86_64` or `arm64`; by default as fits the type.
    pub architecture: String,
    /// `hvm` or `paravirtual`; by default as fits the type.
    pub virtualization: String,
    /// `legacy-bios`, `uefi` or `uefi-preferred`. Most images set none.
    pub boot_mode: Option<String>,
    pub tpm: bool,
    /// Launched with hibernation configured.
    pub hibernation: bool,
    pub sev_snp: bool,
    pub enclave: bool,
    pub nested_virtualization: bool,
    /// `{ cores = 2, threads_per_core = 1 }`, where they differ from the type's.
    pub cpu_options: Option<CpuOptions>,
    /// `standard` or `unlimited`; by default as the type launches.
    pub credits: String,
    /// A Marketplace product code.
    pub product_code: Option<String>,
    /// The only types on which that product starts; any if empty.
    pub product_types: Vec<String>,

    pub root_device: RootDevice,
    /// The number of EBS volumes, counting an EBS root.
    pub volumes: u32,
    /// `[{ size = 100, type = "gp2" }]`, for those that are not the usual gp3.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disks: Vec<DiskSpec>,
    pub encrypted: bool,
    pub ebs_optimized: bool,

    /// `public_ip = "auto"` or `"elastic"`.
    #[serde(rename = "public_ip")]
    pub addressing: Addressing,
    /// The public address it has now. The simulator sets this.
    #[serde(rename = "public_address")]
    pub public_ip: Option<String>,
    /// The number of network interfaces.
    pub interfaces: u32,
    /// The number of private IPv4 addresses on the primary interface.
    pub ipv4_addresses: u32,
    /// The number of IPv6 addresses on the primary interface.
    pub ipv6_addresses: u32,
    pub security_groups: Vec<String>,
    /// A subnet's id; by default its zone's default subnet.
    pub subnet: Option<String>,
    pub source_dest_check: bool,
    /// The ids of interfaces that were attached to it, by device index.
    pub attached: BTreeMap<u32, String>,
    /// The `EnaSupport` flag; true by default.
    pub ena: bool,
    pub ena_express: bool,
    pub efa: bool,
    /// `default`, `vpc-1` or `ebs-1`.
    pub bandwidth_weighting: String,

    /// A Spot instance, which can stop only with `spot_persistent` as well.
    pub spot: bool,
    pub spot_persistent: bool,
    /// `default`, `dedicated` or `host`.
    pub tenancy: String,
    pub placement_group: Option<String>,
    /// That group's strategy; `cluster` by default.
    pub placement_strategy: String,
    /// Another account owns that group, so EC2 knows it here only by its id.
    pub placement_shared: bool,
    /// It runs on the account's Outpost.
    pub outpost: bool,
    /// Its targeted reservation is a Capacity Block.
    pub capacity_block: bool,
    /// `open` or `targeted`: it runs in a reservation for the type it was launched as.
    pub capacity_reservation: Option<Reservation>,
    /// The service principal that manages it, and so refuses changes by anyone else.
    pub operator: Option<String>,
    /// Makes it a member of this group, with the group's tag.
    pub auto_scaling_group: Option<String>,
    /// Its lifecycle state there; `InService` by default.
    pub scaling_state: Option<String>,
    /// Gives it the tags of a resource of this stack.
    pub stack: Option<String>,

    /// If false, the guest does not boot on a type that requires NVMe, though it is `running`.
    pub nvme_driver: bool,
    /// If false, the guest has no network on a type that requires ENA, whatever its flag says.
    pub ena_driver: bool,
    /// A reboot, or a stop and start, turns `failing_checks` on.
    pub breaks_on_reboot: bool,
    /// Its instance status check fails on any type.
    pub failing_checks: bool,
    /// What its application status checks report while it runs, if it has any.
    pub application_status: Option<String>,
    /// The types on which it boots, but fails a load balancer's health checks.
    pub unhealthy_on: Vec<String>,
    /// It stays `stopping` until a stop is forced.
    pub stuck_stop: bool,
    /// A start is accepted, and then ends in `stopped` with this reason code.
    pub start_falls_back: Option<String>,
    /// Limits `start_falls_back` to these types.
    pub falls_back_on: Vec<String>,
    /// The code of an event scheduled for next week, such as `system-reboot`.
    pub scheduled_event: Option<String>,
    /// Its usual CPU utilisation, in percent.
    pub cpu: f64,
    #[serde(skip_serializing_if = "Load::is_default")]
    pub load: Load,

    /// The simulator's own bookkeeping.
    pub lifecycle: Lifecycle,
    pub origin: Origin,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub modifications: Vec<Modification>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub snapshots: Vec<Snapshot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Platform {
    Linux,
    Rhel,
    Windows,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RootDevice {
    Ebs,
    InstanceStore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Addressing {
    None,
    Auto,
    Elastic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reservation {
    Open,
    Targeted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CpuOptions {
    pub cores: u32,
    pub threads_per_core: u32,
}

impl Default for Instance {
    fn default() -> Instance {
        Instance {
            name: String::new(),
            id: String::new(),
            instance_type: "t3.small".into(),
            state: State::Running,
            state_reason: None,
            zone: String::new(),
            tags: BTreeMap::new(),
            age_days: 90,
            termination_protection: false,
            stop_protection: false,
            shutdown_terminates: false,
            metadata_tags: false,
            metadata_tokens: true,
            metadata_endpoint: true,
            metadata_ipv6: false,
            metadata_hops: 2,
            monitoring: false,
            key_name: None,
            image: None,
            profile: None,
            platform: Platform::Linux,
            architecture: String::new(),
            virtualization: String::new(),
            boot_mode: None,
            tpm: false,
            hibernation: false,
            sev_snp: false,
            enclave: false,
            nested_virtualization: false,
            cpu_options: None,
            credits: String::new(),
            product_code: None,
            product_types: Vec::new(),
            root_device: RootDevice::Ebs,
            volumes: 1,
            disks: Vec::new(),
            encrypted: false,
            ebs_optimized: false,
            addressing: Addressing::None,
            public_ip: None,
            interfaces: 1,
            ipv4_addresses: 1,
            ipv6_addresses: 0,
            security_groups: vec!["default".into()],
            subnet: None,
            source_dest_check: true,
            attached: BTreeMap::new(),
            ena: true,
            ena_express: false,
            efa: false,
            bandwidth_weighting: "default".into(),
            spot: false,
            spot_persistent: false,
            tenancy: "default".into(),
            placement_group: None,
            placement_strategy: "cluster".into(),
            placement_shared: false,
            outpost: false,
            capacity_block: false,
            capacity_reservation: None,
            operator: None,
            auto_scaling_group: None,
            scaling_state: None,
            stack: None,
            nvme_driver: true,
            ena_driver: true,
            breaks_on_reboot: false,
            failing_checks: false,
            application_status: None,
            unhealthy_on: Vec::new(),
            stuck_stop: false,
            start_falls_back: None,
            falls_back_on: Vec::new(),
            scheduled_event: None,
            cpu: 20.0,
            load: Load::default(),
            lifecycle: Lifecycle::default(),
            origin: Origin::default(),
            modifications: Vec::new(),
            snapshots: Vec::new(),
        }
    }
}

impl Platform {
    pub(in crate::sim) const ALL: [Platform; 3] = [Platform::Linux, Platform::Rhel, Platform::Windows];

    pub(in crate::sim) fn details(self) -> &'static str {
        match self {
            Platform::Linux => "Linux/UNIX",
            Platform::Rhel => "Red Hat Enterprise Linux",
            Platform::Windows => "Windows",
        }
    }

    pub(in crate::sim) fn usage_operation(self) -> &'static str {
        match self {
            Platform::Linux => "RunInstances",
            Platform::Rhel => "RunInstances:0010",
            Platform::Windows => "RunInstances:0002",
        }
    }
}

impl Instance {
    pub(in crate::sim) fn has_name_or_id(&self, name_or_id: &str) -> bool {
        self.id == name_or_id
            || self.name == name_or_id
            || self.tags.get("Name").is_some_and(|tag| tag == name_or_id)
    }

    /// Absent only if an edit gave it a type that the catalogue lacks.
    pub(in crate::sim) fn spec(&self) -> Option<&'static InstanceType> {
        catalogue::find(&self.instance_type)
    }

    pub(in crate::sim) fn guest_boots(&self) -> bool {
        self.nvme_driver || self.spec().is_none_or(|spec| spec.nvme != "required")
    }

    pub(in crate::sim) fn guest_has_network(&self) -> bool {
        // EC2 lets a paravirtual instance have the flag, and warns that it can become unreachable.
        let is_misflagged = self.ena && self.lifecycle.ena_modified && self.virtualization == "paravirtual";
        !is_misflagged && (self.ena_driver || self.spec().is_none_or(|spec| spec.ena != "required"))
    }

    pub(in crate::sim) fn passes_checks(&self) -> bool {
        self.guest_boots() && self.guest_has_network() && !self.failing_checks
    }

    /// Whether its application answers a load balancer at this moment.
    pub(in crate::sim) fn answers_requests(&self) -> bool {
        self.is_up() && self.passes_checks() && !self.unhealthy_on.contains(&self.instance_type)
    }

    /// The firmware it boots with on the given type.
    pub(in crate::sim) fn firmware_on(&self, spec: &InstanceType) -> &str {
        match self.boot_mode.as_deref() {
            Some("uefi-preferred") if spec.boot_modes.has("uefi") => "uefi",
            None if self.architecture == "arm64" => "uefi",
            None | Some("uefi-preferred") => "legacy-bios",
            Some(mode) => mode,
        }
    }

    pub(in crate::sim) fn image_id(&self) -> String {
        let image = [self.platform.details(), &self.architecture, &self.virtualization];
        self.image.clone().unwrap_or_else(|| derived_id("ami", &image.concat(), 0))
    }

    pub(in crate::sim) fn subnet_id(&self) -> String {
        self.subnet.clone().unwrap_or_else(|| derived_id("subnet", &self.zone, 0))
    }

    pub(in crate::sim) fn interface_id(&self, interface: u32) -> String {
        self.attached.get(&interface).cloned().unwrap_or_else(|| derived_id("eni", &self.id, interface))
    }

    pub(in crate::sim) fn attachment_id(&self, interface: u32) -> String {
        derived_id("eni-attach", &self.id, interface)
    }

    pub(in crate::sim) fn device_indexes(&self) -> impl Iterator<Item = u32> {
        (0..self.interfaces).chain(self.attached.range(self.interfaces..).map(|(index, _)| *index))
    }

    pub(in crate::sim) fn interface_count(&self) -> u32 {
        self.device_indexes().count() as u32
    }

    /// The `address`th private address of the given interface. Each zone has its own block.
    pub(in crate::sim) fn private_ip(&self, interface: u32, address: u32) -> String {
        if let (0, 0, Some(chosen)) = (interface, address, &self.origin.private_ip) {
            return chosen.clone();
        }
        let zone = u32::from(self.zone.bytes().last().unwrap_or(0).wrapping_sub(b'a') % 4);
        let serial = self.lifecycle.serial;
        let block = interface.wrapping_add(self.interfaces.wrapping_mul(address)) % 256;
        let subnet = zone * 64 + serial / 240 % 64;
        format!("10.{block}.{subnet}.{}", serial % 240 + 10)
    }

    pub(in crate::sim) fn root_device_name(&self) -> &'static str {
        match self.platform {
            Platform::Linux if self.virtualization == "hvm" => "/dev/xvda",
            _ => "/dev/sda1",
        }
    }

    pub(in crate::sim) fn attached_volumes(&self) -> impl Iterator<Item = Volume> {
        let first = u32::from(self.root_device == RootDevice::InstanceStore);
        let usual = |index| Disk {
            device: if index == 0 { self.root_device_name().to_owned() } else { data_device_name(index - 1) },
            size: if index == 0 { 30 } else { 200 },
            volume_type: "gp3".into(),
            iops: 3000,
            throughput: Some(125),
            encrypted: self.encrypted,
            kms_key: None,
            delete_on_termination: index == 0,
        };
        (first..self.volumes).map(move |index| {
            let spec = self.disks.get(index as usize).cloned().unwrap_or_default();
            let disk =
                self.origin.disks.get(index as usize).cloned().unwrap_or_else(|| spec.over(usual(index)));
            Volume { id: derived_id("vol", &self.id, index), disk, spec }
        })
    }
}

pub(in crate::sim) struct Volume {
    pub id: String,
    pub disk: Disk,
    pub spec: DiskSpec,
}

/// `/dev/sdf` to `/dev/sdz`, then `/dev/xvdba` onwards.
fn data_device_name(index: u32) -> String {
    let letter = |offset: u32| char::from(b'a' + (offset % 26) as u8);
    match index.checked_sub(21) {
        None => format!("/dev/sd{}", letter(index + 5)),
        Some(rest) => format!("/dev/xvd{}{}", letter(rest / 26 + 1), letter(rest)),
    }
}
