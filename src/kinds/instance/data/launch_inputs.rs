//! What an instance is built from: images, subnets, groups, keys, interfaces and launch templates.

use crate::kinds::instance::{SecurityGroup, TemplateChoice};
use crate::model::Tags;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum PartRead {
    Image(String),
    Subnet(String),
    DefaultSubnets,
    /// Every security group of a VPC.
    Groups(String),
    KeyPairs,
    Interface(String),
    /// The interface that has a private address.
    InterfaceAt {
        vpc_id: String,
        address: String,
    },
    Template(TemplateChoice),
}

/// `None`, or an empty list, where there is no such thing.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Image(Option<Image>),
    Subnets(Vec<Subnet>),
    Groups(Vec<SecurityGroup>),
    Interface(Option<NetworkInterface>),
    Template(Option<Box<TemplateVersion>>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Image {
    pub state: Option<String>,
    pub architecture: Option<String>,
    pub virtualization: Option<String>,
    pub boot_mode: Option<String>,
    pub ena_support: Option<bool>,
    pub usage_operation: Option<String>,
    /// The device name and the size in GiB of each of its volumes.
    pub volumes: Vec<(String, i32)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subnet {
    pub id: String,
    pub vpc_id: String,
    pub zone: String,
    pub outpost_arn: Option<String>,
    pub cidr: Option<String>,
    pub free_addresses: Option<i32>,
    /// Whether an instance gets a public address unless its launch says otherwise.
    pub assigns_public_ip: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NetworkInterface {
    pub subnet_id: String,
    pub zone: Option<String>,
    /// The instance or the service that it is attached to.
    pub holder: Option<String>,
}

/// One version of a launch template, as far as a preview checks it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TemplateVersion {
    pub id: String,
    pub name: String,
    pub version: i64,
    pub image_id: Option<String>,
    pub instance_type: Option<String>,
    pub key_name: Option<String>,
    pub zone: Option<String>,
    pub zone_id: Option<String>,
    pub placement_group: Option<String>,
    pub tags: Tags,
    pub volume_tags: Tags,
    /// Whether it serves tags as instance metadata.
    pub metadata_tags: bool,
    /// The security groups that it holds outside any interface, by id and by name.
    pub group_ids: Vec<String>,
    pub group_names: Vec<String>,
    pub primary_interface: Option<TemplateInterface>,
    /// Whether it fixes the cores or threads, sets a credit mode, or asks for attributes in place of a type.
    pub has_cpu_options: bool,
    pub has_credits: bool,
    pub has_requirements: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TemplateInterface {
    /// Set if it names one that exists already.
    pub id: Option<String>,
    pub subnet_id: Option<String>,
    pub group_ids: Vec<String>,
    pub assign_public_ip: Option<bool>,
}
