//! Versions of launch templates.

use aws_sdk_ec2::{
    operation::create_launch_template_version::builders::CreateLaunchTemplateVersionFluentBuilder as Create,
    types::{
        LaunchTemplateBlockDeviceMappingRequest as Mapping, LaunchTemplateEbsBlockDeviceRequest as Ebs,
        LaunchTemplateVersion, RequestLaunchTemplateData as Data,
    },
};

use super::*;
use crate::sim::{Fault, Rule};

const TEMPLATES: &str = "
    [[parts.launch_templates]]
    name = 'web'
    requirements = { vcpus = 2, memory_mib = 4096 }
    [[parts.launch_templates]]
    name = 'web'
    default = true
    image = 'ami-1'
    type = 't3.small'
    user_data = 'aGk='
    credits = 'standard'
    cpu_options = { cores = 1, threads_per_core = 1 }
    block_devices = [{ device = '/dev/sdf', snapshot = 'snap-1', size = 50 }]";

impl Account {
    async fn versions(&self, wanted: &[&str]) -> Vec<LaunchTemplateVersion> {
        let request = self.ec2.describe_launch_template_versions().launch_template_name("web");
        let request = wanted.iter().fold(request, |request, it| request.versions(*it));
        request.into_paginator().items().send().try_collect().await.unwrap()
    }

    /// Such as `2* 1`, with a star on the default.
    async fn numbers(&self, wanted: &[&str]) -> String {
        let star = |it: &LaunchTemplateVersion| if it.default_version.unwrap() { "*" } else { "" };
        let versions = self.versions(wanted).await;
        Vec::from_iter(versions.iter().map(|it| format!("{}{}", it.version_number.unwrap(), star(it))))
            .join(" ")
    }

    fn create(&self, instance_type: &str) -> Create {
        let data = Data::builder().instance_type(instance_type.into()).build();
        self.ec2.create_launch_template_version().launch_template_name("web").launch_template_data(data)
    }
}

#[tokio::test(start_paused = true)]
async fn versions_are_found_by_number_and_by_alias() {
    let account = Account::new(&format!("page_size = 1\n{TEMPLATES}"));
    assert_eq!(account.numbers(&[]).await, "2* 1");
    assert_eq!(account.numbers(&["$Latest", "$Default"]).await, "2*");
    let first = account.versions(&["1"]).await.remove(0).launch_template_data.unwrap();
    assert_eq!(first.instance_requirements.unwrap().memory_mib.unwrap().min, Some(4096));
    for (name, code) in [
        ("web", "InvalidLaunchTemplateId.VersionNotFound"),
        ("other", "InvalidLaunchTemplateName.NotFoundException"),
    ] {
        let request = account.ec2.describe_launch_template_versions().launch_template_name(name);
        assert_eq!(outcome(request.versions("1").versions("3").send().await), code);
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_inherits_only_from_a_source_and_never_its_snapshots() {
    let account = Account::new(TEMPLATES);
    let data = async |it: Create| {
        it.send().await.unwrap().launch_template_version.unwrap().launch_template_data.unwrap()
    };
    assert_eq!(data(account.create("m5.large")).await.image_id, None);

    let mut expected = account.versions(&["2"]).await.remove(0).launch_template_data.unwrap();
    assert_eq!(expected.cpu_options().unwrap().core_count, Some(1));
    assert_eq!(expected.credit_specification().unwrap().cpu_credits(), Some("standard"));
    assert_eq!(expected.user_data(), Some("aGk="));
    let ebs = Ebs::builder().snapshot_id("snap-1").volume_size(50).build();
    let again =
        Data::builder().block_device_mappings(Mapping::builder().device_name("/dev/sdf").ebs(ebs).build());
    assert_eq!(
        data(account.create("").source_version("2").launch_template_data(again.build())).await,
        expected
    );

    expected.instance_type = Some("m5.large".into());
    expected.block_device_mappings.as_mut().unwrap()[0].ebs.as_mut().unwrap().snapshot_id = None;
    assert_eq!(data(account.create("m5.large").source_version("$Default")).await, expected);
    let beside_requirements = account.create("m5.large").source_version("1");
    assert_eq!(outcome(beside_requirements.send().await), "InvalidParameterCombination");
}

#[tokio::test(start_paused = true)]
async fn a_client_token_makes_one_version_and_a_dry_run_none() {
    let account = Account::new(TEMPLATES);
    assert_eq!(outcome(account.create("m5.large").dry_run(true).send().await), "DryRunOperation");
    account.sim.inject(Rule::any(Fault::LoseReply).id("web").times(1));
    for (name, expected) in
        [("m5.large", "no reply"), ("m5.large", "ok"), ("c5.large", "IdempotentParameterMismatch")]
    {
        assert_eq!(outcome(account.create(name).client_token("once").send().await), expected);
    }
    assert_eq!(account.numbers(&[]).await, "3 2* 1");
}

#[tokio::test(start_paused = true)]
async fn the_default_cannot_be_deleted_and_a_number_is_not_used_again() {
    let account = Account::new(TEMPLATES);
    let delete = || account.ec2.delete_launch_template_versions().launch_template_name("web").versions("2");
    let modify =
        |it| account.ec2.modify_launch_template().launch_template_name("web").default_version(it).send();
    assert_eq!(outcome(delete().send().await), "InvalidParameterValue");
    assert_eq!(outcome(modify("9").await), "InvalidLaunchTemplateId.VersionNotFound");
    assert_eq!(modify("1").await.unwrap().launch_template.unwrap().default_version_number, Some(1));
    let reply = delete().versions("9").send().await.unwrap();
    assert_eq!(reply.successfully_deleted_launch_template_versions()[0].version_number, Some(2));
    assert_eq!(reply.unsuccessfully_deleted_launch_template_versions()[0].version_number, Some(9));
    assert_eq!(account.numbers(&["$Latest"]).await, "1*");
    account.create("m5.large").send().await.unwrap();
    assert_eq!(account.numbers(&[]).await, "3 1*");
}

#[tokio::test(start_paused = true)]
async fn reads_lag_behind_a_new_version() {
    let account = Account::new(&format!("timing.read_lag = 500\n{TEMPLATES}"));
    account.create("m5.large").send().await.unwrap();
    assert_eq!(account.numbers(&["$Latest"]).await, "2*");
    pass_millis(500).await;
    assert_eq!(account.numbers(&["$Latest"]).await, "3");
}
