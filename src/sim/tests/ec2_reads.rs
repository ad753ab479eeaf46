//! EC2's listings: their fields, filters and pages.

use aws_sdk_ec2::types::{InstanceAttributeName, LocationType};
use aws_types::region::Region;

use super::*;
use crate::sim::catalogue;

#[tokio::test(start_paused = true)]
async fn instance_shows_what_the_fleet_says() {
    let account = Account::new(
        r#"now = "2026-03-02T09:00:00Z"
        [[instance]]
        name = "a <b> & \u001b[31m"
        type = "m7g.large"
        public_ip = "elastic"
        interfaces = 2
        volumes = 2
        encrypted = true
        stack = "billing"
        scheduled_event = "system-reboot"
        stop_protection = true"#,
    );
    let ec2 = &account.ec2;
    let instance = account.describe(FIRST).await;
    assert_eq!(instance.architecture().unwrap().as_str(), "arm64");
    assert_eq!(instance.tags()[0].value(), Some("a <b> & \u{1b}[31m"));
    assert_eq!(instance.tags().len(), 4);
    assert_eq!(instance.block_device_mappings().len(), 2);
    let interface = &instance.network_interfaces()[0];
    let attached = interface.attachment().unwrap().attach_time().unwrap();
    assert_eq!(attached.to_string(), "2025-12-02T09:01:00Z");
    let owner = interface.association().unwrap().ip_owner_id();
    assert_eq!(owner, Some("111122223333"));

    let request = ec2.describe_addresses().filters(filter("instance-id", FIRST));
    let reply = request.send().await.unwrap();
    assert_eq!(reply.addresses()[0].public_ip(), instance.public_ip_address());

    let attached = filter("attachment.instance-id", FIRST);
    let reply = ec2.describe_volumes().filters(attached).send().await.unwrap();
    assert_eq!(reply.volumes()[1].encrypted(), Some(true));

    let reply = ec2.describe_instance_status().send().await.unwrap();
    let event = &reply.instance_statuses()[0].events()[0];
    assert_eq!(event.code().unwrap().as_str(), "system-reboot");

    let request = ec2.describe_instance_attribute().instance_id(FIRST);
    let request = request.attribute(InstanceAttributeName::DisableApiStop);
    let reply = request.send().await.unwrap();
    assert_eq!(reply.disable_api_stop().unwrap().value(), Some(true));

    let request = ec2.describe_instance_credit_specifications();
    let reply = request.instance_ids(FIRST).send().await.unwrap();
    let credits = reply.instance_credit_specifications()[0].cpu_credits();
    assert_eq!(credits, Some("standard"));
}

#[tokio::test(start_paused = true)]
async fn filters_have_wildcards_and_escapes() {
    let account = Account::new(r#"instance = [{ name = "web-1" }, { name = "web-22" }, { name = "web-*" }]"#);
    for (name, value, expected) in [
        ("tag:Name", "web-*", 3),
        ("tag:Name", "web-?", 2),
        ("tag:Name", r"web-\*", 1),
        ("tag:Name", "*2", 1),
        ("tag:Name", "web", 0),
        ("tag:Role", "*", 0),
        ("tag-key", "Name", 3),
        ("instance-id", "i-00000000000000000", 0),
    ] {
        let request = account.ec2.describe_instances().filters(filter(name, value));
        let found = request.send().await.unwrap().reservations().len();
        assert_eq!(found, expected, "{name}={value}");
    }
}

#[tokio::test(start_paused = true)]
async fn bad_listings_are_refused() {
    let account = Account::new("[[instance]]");
    let list = || account.ec2.describe_instances();
    let many = Filter::builder().name("instance-id");
    let many = many.set_values(Some(vec![FIRST.into(); 201])).build();
    for (request, code) in [
        (list().filters(filter("colour", "red")), "InvalidParameterValue"),
        (list().filters(many), "FilterLimitExceeded"),
        (list().instance_ids(SECOND), "InvalidInstanceID.NotFound"),
        (list().instance_ids("web-1"), "InvalidInstanceID.Malformed"),
        (list().instance_ids(FIRST).max_results(5), "InvalidParameterCombination"),
        (list().max_results(4), "InvalidParameterValue"),
        (list().next_token("?"), "InvalidPaginationToken"),
    ] {
        assert_eq!(outcome(request.send().await), code);
    }
}

#[tokio::test(start_paused = true)]
async fn whole_demo_is_listed_page_by_page() {
    let account = Account::of(Sim::new(Fleet::demo().unwrap()));
    account.sim.edit(|fleet| fleet.page_size = Some(25));
    let pages = account.ec2.describe_instances().into_paginator().items();
    let listed = pages.send().try_collect().await.unwrap();
    assert_eq!(listed.len(), account.sim.instances().len());
    assert_eq!(account.sim.calls().len(), listed.len().div_ceil(25));

    let pages = account.ec2.describe_instance_types().into_paginator().items();
    let types = pages.send().try_collect().await.unwrap();
    assert_eq!(types.len(), catalogue::all().len());
}

#[tokio::test(start_paused = true)]
async fn types_have_real_specifications_and_zones() {
    let account = Account::new(r#"not_offered = { eu-west-1c = ["m5d.large"] }"#);
    let describe = |name: &str| account.ec2.describe_instance_types().instance_types(name.into());
    let reply = describe("m5d.large").send().await.unwrap();
    let spec = &reply.instance_types()[0];
    assert_eq!(spec.memory_info().unwrap().size_in_mib(), Some(8192));
    assert_eq!(spec.v_cpu_info().unwrap().default_v_cpus(), Some(2));
    assert_eq!(spec.instance_storage_supported(), Some(true));
    assert_eq!(spec.supported_boot_modes().len(), 2);
    assert_eq!(outcome(describe("m5.vast").send().await), "InvalidInstanceType");

    let request = account.ec2.describe_instance_type_offerings();
    let request = request.location_type(LocationType::AvailabilityZone);
    let request = request.filters(filter("instance-type", "m5d.large"));
    let reply = request.send().await.unwrap();
    let offerings = reply.instance_type_offerings().iter();
    let zones: Vec<_> = offerings.filter_map(|it| it.location()).collect();
    assert_eq!(zones, ["eu-west-1a", "eu-west-1b"]);
}

#[tokio::test(start_paused = true)]
async fn another_region_is_empty() {
    let account = Account::new("[[instance]]");
    let config = account.config.to_builder().region(Region::new("us-east-1"));
    let ec2 = aws_sdk_ec2::Client::new(&config.build());
    let reply = ec2.describe_instances().send().await.unwrap();
    assert!(reply.reservations().is_empty());
}

#[tokio::test(start_paused = true)]
async fn placement_group_is_found_by_name() {
    let account = Account::new(
        "instance = [{ placement_group = 'hpc' }, { placement_group = 'db', placement_strategy = 'spread' }]",
    );
    let describe = |name: &str| account.ec2.describe_placement_groups().group_names(name).send();
    let reply = describe("db").await.unwrap();
    let strategies: Vec<_> =
        reply.placement_groups().iter().map(|it| it.strategy().unwrap().as_str()).collect();
    assert_eq!(strategies, ["spread"]);
    assert_eq!(outcome(describe("web").await), "InvalidPlacementGroup.Unknown");
}
