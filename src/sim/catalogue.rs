//! The instance types that the simulated AWS sells.

use std::sync::LazyLock;

use serde::Deserialize;

const TYPES_CSV: &str = include_str!("../../assets/instance-types.csv");

/// A row of the catalogue. Text fields hold EC2's own words.
#[derive(Debug, Deserialize)]
pub struct InstanceType {
    pub name: String,
    /// US dollars an hour, on demand, for Linux.
    pub price: f64,
    pub cores: u32,
    pub threads_per_core: u32,
    pub memory_mib: u32,
    pub architectures: Words,
    pub manufacturer: String,
    /// Bare metal has none.
    pub hypervisor: Option<String>,
    pub virtualization: Words,
    pub boot_modes: Words,
    pub instance_store_gb: u32,
    pub ebs_optimized: String,
    pub nvme: String,
    pub max_volumes: u32,
    pub volume_limit: String,
    pub network: String,
    pub ena: String,
    pub max_interfaces: u32,
    pub ipv4_per_interface: u32,
    pub ipv6_per_interface: u32,
    pub placement_strategies: Words,
    pub bandwidth_weightings: Words,
    pub gpu: Option<String>,
    pub features: Words,
    pub baseline_gbps: f64,
    /// A type with no EBS optimisation has neither of these.
    pub baseline_iops: Option<u32>,
    pub baseline_mbps: Option<f64>,
}

/// A list, written with spaces between its items.
#[derive(Debug, Deserialize)]
pub struct Words(String);

impl Words {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace()
    }

    pub fn has(&self, word: &str) -> bool {
        self.iter().any(|item| item == word)
    }
}

impl InstanceType {
    pub fn vcpus(&self) -> u32 {
        self.cores * self.threads_per_core
    }
}

/// In order of family and size. A test proves that no row fails to parse.
pub fn all() -> &'static [InstanceType] {
    static TYPES: LazyLock<Vec<InstanceType>> = LazyLock::new(|| {
        let mut reader = csv::ReaderBuilder::new().comment(Some(b'#')).from_reader(TYPES_CSV.as_bytes());
        reader.deserialize().flatten().collect()
    });
    &TYPES
}

pub fn find(name: &str) -> Option<&'static InstanceType> {
    all().iter().find(|spec| spec.name == name)
}

#[test]
fn every_row_parses() {
    let rows = TYPES_CSV.lines().filter(|line| !line.starts_with('#'));
    assert_eq!(all().len(), rows.count() - 1);
}
