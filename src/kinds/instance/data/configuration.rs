//! The facts that an instance has in common with those that were launched like it.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
};

use super::{Attribute, Instance, SecurityGroup};
use crate::model::{Pool, Value};

static CONFIGURATIONS: Pool<Configuration> = Pool::new();

/// It is half of an instance's memory, and is held once for all that are alike. So a field that
/// differs for each instance, such as an id or an address, belongs in [`Instance`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Configuration {
    pub instance_type: String,
    pub image_id: Option<String>,
    pub key_name: Option<String>,
    pub profile_arn: Option<String>,
    pub architecture: Option<String>,
    pub windows: bool,
    pub platform_details: Option<String>,
    pub usage_operation: Option<String>,
    pub zone: Option<String>,
    pub zone_id: Option<String>,
    pub tenancy: Option<String>,
    pub placement_group: Option<String>,
    pub placement_group_id: Option<String>,
    pub outpost_arn: Option<String>,
    pub vpc_id: Option<String>,
    pub subnet_id: Option<String>,
    pub security_groups: Vec<SecurityGroup>,
    pub lifecycle: Option<String>,
    pub root_device_type: Option<String>,
    pub root_device: Option<String>,
    pub virtualization: Option<String>,
    pub ena_support: Option<bool>,
    pub ebs_optimized: Option<bool>,
    pub boot_mode: Option<String>,
    pub current_boot_mode: Option<String>,
    pub tpm: bool,
    pub hibernation: bool,
    pub enclave: bool,
    pub sev_snp: bool,
    pub nested_virtualization: bool,
    /// Cores, and threads per core.
    pub cpu_options: Option<(i32, i32)>,
    pub product_codes: Vec<String>,
    pub reservation_id: Option<String>,
    /// It may start only inside a capacity reservation.
    pub reservation_bound: bool,
    pub bandwidth_weighting: Option<String>,
    pub managed_by: Option<String>,
    /// Those that DescribeInstances showed.
    pub attributes: Box<[(Attribute, Value)]>,
    pub host_id: Option<String>,
    pub partition_number: Option<i32>,
}

impl Configuration {
    pub fn shared(self) -> Arc<Self> {
        CONFIGURATIONS.share(self)
    }
}

impl Deref for Instance {
    type Target = Configuration;

    fn deref(&self) -> &Configuration {
        &self.configuration
    }
}

/// A change goes to a copy, so the other instances do not see it.
impl DerefMut for Instance {
    fn deref_mut(&mut self) -> &mut Configuration {
        Arc::make_mut(&mut self.configuration)
    }
}
