//! What an instance is built from: images, subnets, groups, keys, interfaces and launch templates.

use super::{Fact, Known, Lookup, PastLaunch, Read, SecurityGroup, Tags, TemplateChoice};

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
    Template(Option<TemplateVersion>),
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
    pub cidr: Option<String>,
    pub free_addresses: Option<i32>,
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
    pub tags: Tags,
    pub primary_interface: Option<TemplateInterface>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TemplateInterface {
    pub subnet_id: Option<String>,
    pub group_ids: Vec<String>,
    pub assign_public_ip: Option<bool>,
}

macro_rules! part {
    ($lookup:ident, $read:expr, $part:pat => $value:expr) => {
        $lookup.ask(Read::Part($read)).and_then(|fact| match fact {
            Fact::Part(part) => match &**part {
                $part => Known::Is($value),
                _ => Known::Unread,
            },
            _ => Known::Unread,
        })
    };
}

impl<'a> Lookup<'a> {
    pub fn image(&self, id: &str) -> Known<'a, Option<&'a Image>> {
        part!(self, PartRead::Image(id.to_owned()), Part::Image(image) => image.as_ref())
    }

    pub fn subnet(&self, id: &str) -> Known<'a, Option<&'a Subnet>> {
        part!(self, PartRead::Subnet(id.to_owned()), Part::Subnets(subnets) => subnets.first())
    }

    pub fn default_subnets(&self) -> Known<'a, &'a [Subnet]> {
        part!(self, PartRead::DefaultSubnets, Part::Subnets(subnets) => subnets.as_slice())
    }

    pub fn security_groups(&self, vpc_id: &str) -> Known<'a, &'a [SecurityGroup]> {
        part!(self, PartRead::Groups(vpc_id.to_owned()), Part::Groups(groups) => groups.as_slice())
    }

    pub fn network_interface(&self, id: &str) -> Known<'a, Option<&'a NetworkInterface>> {
        part!(self, PartRead::Interface(id.to_owned()), Part::Interface(found) => found.as_ref())
    }

    pub fn interface_at(&self, vpc_id: &str, address: &str) -> Known<'a, Option<&'a NetworkInterface>> {
        let read = PartRead::InterfaceAt { vpc_id: vpc_id.to_owned(), address: address.to_owned() };
        part!(self, read, Part::Interface(found) => found.as_ref())
    }

    pub fn launch_template(&self, choice: &TemplateChoice) -> Known<'a, Option<&'a TemplateVersion>> {
        part!(self, PartRead::Template(choice.clone()), Part::Template(found) => found.as_ref())
    }

    pub fn past_launches(&self) -> Known<'a, &'a [PastLaunch]> {
        self.ask(Read::Launches).and_then(|fact| match fact {
            Fact::Launches(launches) => Known::Is(launches.as_slice()),
            _ => Known::Unread,
        })
    }
}
