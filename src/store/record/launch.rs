//! Records of a launch and what it is made from.

use std::{collections::BTreeMap, path::PathBuf};

use super::convert::{Record, is_default, records};
use crate::kinds::instance::{self, Attribute};
use crate::model::Tags;

records! {
    #[derive(Default)] #[serde(default)]
    struct Launch for instance::Launch {
        client_token: String, instance_type: String, blueprint: Blueprint, wiring: Wiring, vpc_id: Option<String>,
        #[serde(skip_serializing_if = "is_default")] outpost_arn: Option<String>,
        architecture: Option<String>, security_groups: Vec<SecurityGroup>, ebs_optimized: Option<bool>,
        profile: Option<String>, monitoring: Option<bool>, credits: Option<String>,
        metadata: BTreeMap<Attribute, String>,
        termination_protection: Option<bool>, stop_protection: Option<bool>,
        tags: Tags,
        #[serde(skip_serializing_if = "is_default")] template_volume_tags: Tags,
    } unstored { skip_volume_tags };

    #[derive(Default)]
    enum Wiring for instance::Wiring { #[default] Plain, NewInterface, ExistingInterfaces, Template };

    struct SecurityGroup for instance::SecurityGroup { id: String, name: String };

    #[derive(Default)] #[serde(default)]
    struct Blueprint for instance::Blueprint {
        image_id: Option<String>, launch_template: Option<TemplateChoice>, key_name: Option<String>,
        subnet_id: Option<String>, availability_zone: Option<String>,
        assign_public_ip: Option<bool>, private_ip_address: Option<String>, interfaces: Vec<String>,
        volumes: Vec<VolumeSpec>, core_count: Option<i32>, threads_per_core: Option<i32>,
        placement_group: Option<String>, tenancy: Option<String>, host_id: Option<String>,
        partition_number: Option<i32>, user_data: Option<UserData>,
    };

    struct TemplateChoice for instance::TemplateChoice { id: Option<String>, name: Option<String>, version: String };

    #[derive(Default)] #[serde(default)]
    struct VolumeSpec for instance::VolumeSpec {
        device_name: String, volume_type: Option<String>, volume_size: Option<i32>,
        iops: Option<i32>, throughput: Option<i32>, encrypted: Option<bool>, kms_key_id: Option<String>,
        snapshot_id: Option<String>, delete_on_termination: Option<bool>,
    };

    struct UserData for instance::UserData {
        file: PathBuf, inline: bool, bytes: usize, checksum: String,
        #[serde(default, skip_serializing_if = "is_default")] byte_order_mark: bool,
    };
}
