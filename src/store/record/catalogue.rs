//! The record of an instance type in the cache.

use super::convert::{Record, records};
use crate::kinds::instance;

records! {
    struct TypeSpec for instance::TypeSpec {
        name: String, vcpus: i32, memory_mib: i64, network: String, current_generation: Option<bool>,
        architectures: Vec<String>, virtualization: Vec<String>, hypervisor: Option<String>,
        boot_modes: Vec<String>, placement_strategies: Vec<String>, bandwidth_weightings: Vec<String>,
        default_cpu_options: Option<(i32, i32)>, burstable: bool, instance_store: bool, sev_snp: bool,
        #[serde(default)] nested_virtualization: Support,
        ena: Support, ena_express: Support, efa: Support, nvme: Support,
        ebs_optimized: Support, ebs_encryption: Support, tpm: Support, enclaves: Support, dedicated_hosts: Support,
        max_interfaces: Option<i32>, max_network_cards: Option<i32>,
        ipv4_per_interface: Option<i32>, ipv6_per_interface: Option<i32>,
        max_volumes: Option<i32>, shared_attachments: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")] instance_store_gb: Option<i64>,
        #[serde(default, skip_serializing_if = "Option::is_none")] baseline_gbps: Option<f64>,
        #[serde(default, skip_serializing_if = "Option::is_none")] baseline_iops: Option<i32>,
        #[serde(default, skip_serializing_if = "Option::is_none")] baseline_mbps: Option<f64>,
    };

    #[derive(Default)]
    enum Support for instance::Support { #[default] Unknown, Unsupported, Supported, Required };
}
