//! EC2's writes: what they change, how long it takes, and what is refused.

use aws_sdk_ec2::types::{AttributeBooleanValue, Placement, Tag};
use aws_smithy_types::base64;

use super::*;
use crate::sim::State;

#[tokio::test(start_paused = true)]
async fn resize_passes_through_each_state_in_time() {
    let account = Account::new(
        r#"timing = { stop = 3000, start = 2000, checks = 1000, type_lag = 500 }
        [[instance]]
        public_ip = "auto"
        cpu_options = { cores = 1, threads_per_core = 1 }"#,
    );
    let before = account.describe(FIRST).await;
    assert_eq!(account.set_type(FIRST, "m7i.large").await, "IncorrectInstanceState");
    assert_eq!(account.stop(FIRST).await, "ok");
    assert_eq!(account.start(FIRST).await, "IncorrectInstanceState");
    pass_millis(3000).await;
    assert_eq!(account.describe(FIRST).await.public_ip_address(), None);
    assert_eq!(account.set_type(FIRST, "m7i.large").await, "ok");
    assert_eq!(account.start(FIRST).await, "InvalidParameterValue");
    pass_millis(500).await;
    assert_eq!(account.start(FIRST).await, "ok");
    assert_eq!(account.state(FIRST).await, "pending");
    pass_millis(2000).await;
    assert_eq!(account.guest_check(FIRST).await, "initializing");
    pass_millis(1000).await;
    assert_eq!(account.guest_check(FIRST).await, "ok");

    let after = account.describe(FIRST).await;
    assert!(after.public_ip_address().is_some());
    assert_ne!(after.public_ip_address(), before.public_ip_address());
    assert!(after.launch_time() > before.launch_time());
    assert_eq!(after.cpu_options().unwrap().threads_per_core(), Some(2));
}

#[tokio::test(start_paused = true)]
async fn each_mismatch_is_refused_at_the_call_where_aws_notices() {
    let cases = [
        ("stop_protection = true", "t3.large", "stop OperationNotPermitted"),
        ("root_device = 'instance-store'", "m3.large", "stop UnsupportedOperation"),
        ("spot = true", "t3.large", "stop UnsupportedOperation"),
        ("spot = true\nspot_persistent = true", "t3.large", "modify UnsupportedOperation"),
        ("", "t3.vast", "modify InvalidInstanceAttributeValue"),
        ("", "m7g.large", "modify InvalidInstanceAttributeValue"),
        ("virtualization = 'paravirtual'", "t3.large", "modify InvalidParameterCombination"),
        ("hibernation = true", "t3.large", "modify UnsupportedOperation"),
        ("tpm = true", "t2.large", "modify UnsupportedOperation"),
        ("type = 't2.small'\nena = false", "t3.large", "start InvalidParameterCombination"),
        ("ena = false", "t3.large", "start ok"),
        ("boot_mode = 'uefi'", "t2.large", "start InvalidParameterValue"),
        ("boot_mode = 'uefi-preferred'", "t2.large", "start ok"),
        ("ebs_optimized = true", "t2.large", "start Unsupported"),
        ("interfaces = 3", "t3.nano", "start AttachmentLimitExceeded"),
        ("placement_group = 'hpc'", "t3.large", "start InvalidParameterCombination"),
        ("capacity_reservation = 'targeted'", "t3.large", "start ReservationCapacityExceeded"),
        ("", "m7a.large", "start Unsupported"),
        ("", "m7i.8xlarge", "start VcpuLimitExceeded"),
        ("", "c7i.large", "start InsufficientInstanceCapacity"),
    ];
    for (keys, target, expected) in cases {
        let account = Account::new(&format!(
            "sold_out = ['c7i.large']\nnot_offered.eu-west-1a = ['m7a.large']\nvcpu_limit = 16\n\
             [[instance]]\n{keys}"
        ));
        let mut last = format!("stop {}", account.stop(FIRST).await);
        if last.ends_with("ok") {
            last = format!("modify {}", account.set_type(FIRST, target).await);
        }
        if last.ends_with("ok") {
            last = format!("start {}", account.start(FIRST).await);
        }
        assert_eq!(last, expected, "{keys} to {target}");
    }
}

#[tokio::test(start_paused = true)]
async fn guest_without_nvme_driver_boots_only_on_xen() {
    let account = Account::new("[[instance]]\ntype = 'm4.large'\nnvme_driver = false");
    for (target, check, ending) in [("m5.large", "impaired", "panic"), ("m4.large", "ok", "login")] {
        account.stop(FIRST).await;
        account.set_type(FIRST, target).await;
        account.start(FIRST).await;
        assert_eq!(account.guest_check(FIRST).await, check);
        let request = account.ec2.get_console_output().instance_id(FIRST);
        let log = base64::decode(request.send().await.unwrap().output().unwrap()).unwrap();
        assert!(String::from_utf8(log).unwrap().contains(ending));
    }
}

#[tokio::test(start_paused = true)]
async fn accepted_start_can_fall_back_to_stopped() {
    let account = Account::new("[[instance]]\nstate = 'stopped'\nstart_falls_back = 'Client.InternalError'");
    assert_eq!(account.start(FIRST).await, "ok");
    assert_eq!(account.state(FIRST).await, "stopped");
    let reason = account.describe(FIRST).await.state_reason.unwrap();
    assert_eq!(reason.code(), Some("Client.InternalError"));
}

#[tokio::test(start_paused = true)]
async fn stuck_stop_ends_only_when_forced() {
    let account = Account::new("[[instance]]\nstuck_stop = true");
    account.stop(FIRST).await;
    pass_millis(3_600_000).await;
    assert_eq!(account.state(FIRST).await, "stopping");
    let request = account.ec2.stop_instances().instance_ids(FIRST);
    request.force(true).send().await.unwrap();
    assert_eq!(account.state(FIRST).await, "stopped");
    let reboot = account.ec2.reboot_instances().instance_ids(FIRST);
    assert_eq!(outcome(reboot.send().await), "IncorrectInstanceState");
}

#[tokio::test(start_paused = true)]
async fn reads_lag_behind_writes() {
    let account = Account::new("timing.read_lag = 1000\n[[instance]]");
    account.stop(FIRST).await;
    assert_eq!(account.state(FIRST).await, "running");
    assert_eq!(account.sim.instance(FIRST).unwrap().state, State::Stopped);
    pass_millis(1000).await;
    assert_eq!(account.state(FIRST).await, "stopped");
}

#[tokio::test(start_paused = true)]
async fn protected_instance_saves_only_its_own_zone() {
    let account = Account::new("instance = [{}, {}, { zone = 'eu-west-1b' }]");
    let request = account.ec2.modify_instance_attribute().instance_id(FIRST);
    let on = AttributeBooleanValue::builder().value(true).build();
    request.disable_api_termination(on).send().await.unwrap();

    let ids = [FIRST, SECOND, THIRD].map(String::from).to_vec();
    let request = account.ec2.terminate_instances().set_instance_ids(Some(ids));
    assert_eq!(outcome(request.send().await), "OperationNotPermitted");
    assert_eq!(account.state(SECOND).await, "running");
    assert_eq!(account.state(THIRD).await, "terminated");
    pass_millis(3_600_000).await;
    assert_eq!(account.start(THIRD).await, "InvalidInstanceID.NotFound");
}

#[tokio::test(start_paused = true)]
async fn tags_keep_to_the_limits() {
    let account = Account::new("[[instance]]\nname = 'web'\nauto_scaling_group = 'web'");
    let tag = |key: &str, value: &str| Tag::builder().key(key).value(value).build();
    let create = |tags| account.ec2.create_tags().resources(FIRST).set_tags(Some(tags));
    let numbered = |count| (0..count).map(|n| tag(&format!("k{n}"), "")).collect();
    for (tags, expected) in [
        (vec![tag("aws:x", "")], "InvalidParameterValue"),
        (vec![tag(&"k".repeat(129), "")], "InvalidParameterValue"),
        (vec![tag("k", &"v".repeat(257))], "InvalidParameterValue"),
        (numbered(50), "TagLimitExceeded"),
        (numbered(49), "ok"),
    ] {
        assert_eq!(outcome(create(tags).send().await), expected);
    }

    let delete = || account.ec2.delete_tags().resources(FIRST);
    let count = || account.sim.instance("web").unwrap().tags.len();
    let request = delete().tags(tag("Name", "")).tags(tag("k0", ""));
    request.send().await.unwrap();
    assert_eq!(count(), 50, "a value must match");
    delete().send().await.unwrap();
    assert_eq!(count(), 1, "naming no tag removes all but AWS's own");
}

#[tokio::test(start_paused = true)]
async fn dry_run_checks_only_permission() {
    let account = Account::new("[[instance]]\nstop_protection = true");
    let request = account.ec2.stop_instances().instance_ids(FIRST);
    assert_eq!(outcome(request.dry_run(true).send().await), "DryRunOperation");
    assert!(account.sim.writes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn sixth_start_in_a_burst_is_throttled() {
    let account = Account::new("throttle = true\n[[instance]]");
    for _ in 0..5 {
        assert_eq!(account.start(FIRST).await, "ok");
    }
    assert_eq!(account.start(FIRST).await, "RequestLimitExceeded");
    pass_millis(500).await;
    assert_eq!(account.start(FIRST).await, "ok");
}

#[tokio::test(start_paused = true)]
async fn write_with_no_rate_of_its_own_has_a_burst_of_fifty() {
    let account = Account::new("throttle = true\n[[instance]]");
    let monitor = || account.ec2.monitor_instances().instance_ids(FIRST).send();
    for _ in 0..50 {
        assert_eq!(outcome(monitor().await), "ok");
    }
    assert_eq!(outcome(monitor().await), "RequestLimitExceeded");
}

#[tokio::test(start_paused = true)]
async fn instances_of_one_start_count_together_against_the_quota() {
    let account = Account::new("vcpu_limit = 2\ninstance = [{ state = 'stopped' }, { state = 'stopped' }]");
    let both = account.ec2.start_instances().instance_ids(FIRST).instance_ids(SECOND);
    assert_eq!(outcome(both.send().await), "VcpuLimitExceeded");
    assert_eq!(account.start(FIRST).await, "ok");
}

#[tokio::test(start_paused = true)]
async fn modify_takes_one_attribute() {
    let account = Account::new("[[instance]]");
    let on = || AttributeBooleanValue::builder().value(true).build();
    let request = account.ec2.modify_instance_attribute().instance_id(FIRST);
    let request = request.source_dest_check(on()).disable_api_stop(on());
    assert_eq!(outcome(request.send().await), "InvalidParameterCombination");
}

#[tokio::test(start_paused = true)]
async fn client_token_holds_only_in_its_zone() {
    let account = Account::new("[[instance]]");
    let image = account.describe(FIRST).await.image_id;
    for (zone, instance_type, expected, count) in [
        ("eu-west-1a", "t3.small", "ok", 2),
        ("eu-west-1a", "t3.small", "ok", 2),
        ("eu-west-1a", "t3.large", "IdempotentParameterMismatch", 2),
        ("eu-west-1b", "t3.small", "ok", 3),
    ] {
        let request = account.ec2.run_instances().min_count(1).max_count(1).client_token("once");
        let request = request.set_image_id(image.clone()).instance_type(instance_type.into());
        let request = request.placement(Placement::builder().availability_zone(zone).build());
        assert_eq!(outcome(request.send().await), expected);
        assert_eq!(account.sim.instances().len(), count);
    }
}
