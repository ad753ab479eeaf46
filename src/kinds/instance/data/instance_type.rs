//! An entry of the instance type catalogue, and what a price depends on.

use crate::model::spelling;

/// The month that AWS's own calculator uses.
pub const HOURS_PER_MONTH: f64 = 730.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Support {
    #[default]
    Unknown,
    Unsupported,
    Supported,
    Required,
}

/// An empty list or `None` means that the endpoint did not say, so it proves nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TypeSpec {
    pub name: String,
    pub vcpus: i32,
    pub memory_mib: i64,
    pub network: String,
    pub current_generation: Option<bool>,
    pub architectures: Vec<String>,
    pub virtualization: Vec<String>,
    pub hypervisor: Option<String>,
    pub boot_modes: Vec<String>,
    pub placement_strategies: Vec<String>,
    pub bandwidth_weightings: Vec<String>,
    pub default_cpu_options: Option<(i32, i32)>,
    pub burstable: bool,
    pub instance_store: bool,
    pub sev_snp: bool,
    pub nested_virtualization: Support,
    pub ena: Support,
    pub ena_express: Support,
    pub efa: Support,
    pub nvme: Support,
    pub ebs_optimized: Support,
    pub ebs_encryption: Support,
    pub tpm: Support,
    pub enclaves: Support,
    pub dedicated_hosts: Support,
    pub max_interfaces: Option<i32>,
    pub max_network_cards: Option<i32>,
    pub ipv4_per_interface: Option<i32>,
    pub ipv6_per_interface: Option<i32>,
    pub max_volumes: Option<i32>,
    /// Extra network interfaces use up volume slots too.
    pub shared_attachments: bool,
    pub instance_store_gb: Option<i64>,
    /// What it sustains on the network, in each direction.
    pub baseline_gbps: Option<f64>,
    /// What it sustains to EBS.
    pub baseline_iops: Option<i32>,
    /// The same in MB/s.
    pub baseline_mbps: Option<f64>,
}

impl TypeSpec {
    /// `m7i` of `m7i.large`.
    pub fn family(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    /// 7 of `m7i.large`.
    pub fn generation(&self) -> u32 {
        self.family().chars().find_map(|letter| letter.to_digit(10)).unwrap_or(0)
    }

    pub fn memory_gib(&self) -> f64 {
        (self.memory_mib as f64 / 102.4).round() / 10.0
    }

    /// The widest architecture: older types also list `i386`.
    pub fn architecture(&self) -> &str {
        let wide = self.architectures.iter().find(|name| *name != "i386");
        wide.or(self.architectures.first()).map_or("", String::as_str)
    }

    /// The edit distance from `typed` to its name, unless that is too large for a typo.
    pub fn edit_distance_from(&self, typed: &str) -> Option<usize> {
        Some(spelling::edit_distance(typed.trim(), &self.name)).filter(|edit_distance| *edit_distance <= 3)
    }

    /// How unlike `other` this type is, for putting sensible replacements first.
    pub fn distance_from(&self, other: &Self) -> f64 {
        let doublings = |a: f64, b: f64| (a.max(0.1) / b.max(0.1)).log2().abs();
        let size = doublings(self.vcpus.into(), other.vcpus.into())
            + doublings(self.memory_gib(), other.memory_gib());
        let is_mainstream = self.name.starts_with(['t', 'm', 'c', 'r']);
        let family = match (self.family() == other.family(), self.name.get(..1) == other.name.get(..1)) {
            (true, _) => 0.0,
            (false, true) => 1.2,
            (false, false) if is_mainstream => 1.4,
            (false, false) => 4.0,
        };
        let old_generation = if self.current_generation == Some(false) { 3.0 } else { 0.0 };
        size + family + old_generation - f64::from(self.generation()) / 100.0
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Platform {
    /// The billing code of the operating system and its licences.
    pub operation: String,
    pub tenancy: String,
}

impl Platform {
    /// What is left out is Linux, on shared hardware.
    pub fn new(operation: Option<&str>, tenancy: Option<&str>) -> Self {
        Self {
            operation: operation.unwrap_or("RunInstances").into(),
            tenancy: tenancy.unwrap_or("default").into(),
        }
    }
}
