//! What instances are built from: images, subnets, groups, keys and interfaces.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::Ipv4Addr,
    ops::Range,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Fleet, Instance, LaunchTemplate, Platform, State, derived_id, group_id};

/// The `[parts]` table. Whatever an instance names exists as well.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Parts {
    pub security_groups: BTreeSet<String>,
    pub key_pairs: BTreeSet<String>,
    pub no_default_vpc: bool,
    /// In addition to the default subnet of each zone.
    pub subnets: Vec<Subnet>,
    /// In addition to one for each platform and architecture.
    pub images: Vec<Image>,
    /// Those that were not made with an instance.
    pub interfaces: Vec<NetworkInterface>,
    /// One for each version, in order.
    pub launch_templates: Vec<LaunchTemplate>,
    /// The types that the account's Outpost has.
    pub outpost_types: Vec<String>,
    /// A policy denies a launch whose volumes lack one of these tags.
    pub required_volume_tags: Vec<String>,
    /// A policy allows ec2:CreateTags on instances only.
    pub volume_tags_denied: bool,
    /// The caller lacks ec2:RunInstances or iam:PassRole, which giving a group a launch template needs.
    pub template_use_denied: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subnet {
    pub id: String,
    pub zone: String,
    pub cidr: String,
    /// Whether it gives public addresses unless told otherwise, as a default subnet does.
    #[serde(default)]
    pub public: bool,
    /// It is on the account's Outpost.
    #[serde(default)]
    pub outpost: bool,
}

impl Subnet {
    /// As numbers. AWS keeps the first four addresses, and the last.
    pub(in crate::sim) fn usable_addresses(&self) -> Option<Range<u64>> {
        let (network, length) = self.cidr.split_once('/')?;
        let first = u64::from(network.parse::<Ipv4Addr>().ok()?.to_bits());
        let size = 1_u64 << 32_u32.checked_sub(length.parse().ok()?)?;
        Some(first + 4..first + size - 1)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Image {
    pub id: String,
    pub platform: Platform,
    pub architecture: String,
    pub virtualization: String,
    pub ena: bool,
}

impl Default for Image {
    fn default() -> Image {
        let (architecture, virtualization) = ("x86_64".into(), "hvm".into());
        Image { id: String::new(), platform: Platform::Linux, architecture, virtualization, ena: true }
    }
}

impl Image {
    pub(in crate::sim) const ROOT_GIB: u32 = 8;

    /// A new instance of this image, before anything else is known of it.
    pub(in crate::sim) fn instance(&self) -> Instance {
        Instance {
            image: Some(self.id.clone()).filter(|id| !id.is_empty()),
            platform: self.platform,
            architecture: self.architecture.clone(),
            virtualization: self.virtualization.clone(),
            ena: self.ena,
            ..Instance::default()
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetworkInterface {
    pub id: String,
    pub subnet: String,
}

/// A volume as a launch asked for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Disk {
    pub device: String,
    pub size: u32,
    pub volume_type: String,
    pub iops: u32,
    pub throughput: Option<u32>,
    pub encrypted: bool,
    pub kms_key: Option<String>,
    pub delete_on_termination: bool,
}

/// What RunInstances leaves on an instance.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub client_token: String,
    /// A hash of the call's parameters, which must be the same when its token is used again.
    pub fingerprint: u64,
    /// In base64.
    pub user_data: Option<String>,
    pub disks: Vec<Disk>,
    pub volume_tags: BTreeMap<String, String>,
    pub private_ip: Option<String>,
    /// The name and version of the launch template that its group launched it from.
    pub template: Option<(String, usize)>,
    /// Until then, no call knows its id.
    pub hidden_until: Option<Timestamp>,
}

impl Fleet {
    pub(in crate::sim) fn images(&self) -> Vec<Image> {
        let stock = Platform::ALL.into_iter().flat_map(|platform| {
            [("x86_64", "hvm"), ("arm64", "hvm"), ("x86_64", "paravirtual")].map(|(architecture, kind)| {
                let (architecture, virtualization) = (architecture.into(), kind.into());
                let image =
                    Image { platform, architecture, virtualization, ena: kind == "hvm", ..Image::default() };
                Image { id: image.instance().image_id(), ..image }
            })
        });
        stock.chain(self.parts.images.iter().cloned()).collect()
    }

    /// Each with whether it is its zone's default.
    pub(in crate::sim) fn subnets(&self) -> Vec<(Subnet, bool)> {
        let defaults = self.zones().into_iter().zip(0..).map(|(zone, index)| {
            let cidr = format!("10.0.{}.0/18", index * 64);
            let subnet =
                Subnet { id: derived_id("subnet", &zone, 0), zone, cidr, public: true, outpost: false };
            (subnet, !self.parts.no_default_vpc)
        });
        defaults.chain(self.parts.subnets.iter().map(|subnet| (subnet.clone(), false))).collect()
    }

    pub(in crate::sim) fn subnet(&self, id: &str) -> Option<Subnet> {
        self.subnets().into_iter().map(|(subnet, _)| subnet).find(|subnet| subnet.id == id)
    }

    pub(in crate::sim) fn outpost_arn(&self) -> String {
        let id = derived_id("op", &self.region, 0);
        format!("arn:aws:outposts:{}:{}:outpost/{id}", self.region, self.account)
    }

    /// Names by id.
    pub(in crate::sim) fn security_groups(&self) -> BTreeMap<String, String> {
        let in_use = self.instances.iter().flat_map(|it| &it.security_groups);
        let names: BTreeSet<_> =
            in_use.chain(&self.parts.security_groups).map(String::as_str).chain(["default"]).collect();
        names.into_iter().map(|name| (group_id(name), name.to_owned())).collect()
    }

    pub(in crate::sim) fn key_pairs(&self) -> BTreeSet<&String> {
        self.instances.iter().filter_map(|it| it.key_name.as_ref()).chain(&self.parts.key_pairs).collect()
    }

    /// The position of the instance that holds the interface, and its device index there.
    pub(in crate::sim) fn holder_of(&self, interface: &str) -> Option<(usize, u32)> {
        let mut alive = self.instances.iter().enumerate().filter(|(_, it)| it.state != State::Terminated);
        alive.find_map(|(position, it)| {
            Some((position, it.device_indexes().find(|index| it.interface_id(*index) == interface)?))
        })
    }

    pub(in crate::sim) fn interface_subnet(&self, interface: &str) -> Option<Subnet> {
        match self.parts.interfaces.iter().find(|it| it.id == interface) {
            Some(listed) => self.subnet(&listed.subnet),
            None => self.subnet(&self.instances[self.holder_of(interface)?.0].subnet_id()),
        }
    }
}
