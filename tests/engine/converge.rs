//! Settings that change in place, and those that cannot.

use refit::{
    kinds::instance::Attribute,
    model::{Code, Field, Grade, Status, Value},
    sim::{Fault, Rule},
};
use strum::IntoEnumIterator;

use super::account::{Account, assert_has, blockers, finding, message, refusal, statuses, values};

const SETTINGS: [(&str, &str, &str); 14] = [
    ("security_groups = ['web', 'ssh']", "security_groups", "ssh, web"),
    ("iam_instance_profile = 'new'", "iam_instance_profile", "new"),
    ("iam_instance_profile = ''", "iam_instance_profile", "(none)"),
    ("network.source_dest_check = false", "network.source_dest_check", "no"),
    ("network.interfaces = 'eni-1'", "network.interfaces.eni-1", "yes"),
    ("detailed_monitoring = true", "detailed_monitoring", "yes"),
    ("cpu_credit_specification = 'standard'", "cpu_credit_specification", "standard"),
    ("metadata_options.http_tokens = 'optional'", "metadata_options.http_tokens", "optional"),
    ("metadata_options.http_endpoint = 'disabled'", "metadata_options.http_endpoint", "disabled"),
    ("metadata_options.http_put_response_hop_limit = 1", "metadata_options.http_put_response_hop_limit", "1"),
    ("metadata_options.http_protocol_ipv6 = 'enabled'", "metadata_options.http_protocol_ipv6", "enabled"),
    (
        "metadata_options.instance_metadata_tags = 'enabled'",
        "metadata_options.instance_metadata_tags",
        "enabled",
    ),
    (
        "instance_initiated_shutdown_behavior = 'terminate'",
        "instance_initiated_shutdown_behavior",
        "terminate",
    ),
    ("remove_tags = 'Role'", "tags.Role", "(none)"),
];

#[test]
fn every_attribute_is_among_the_settings_that_are_tried() {
    for key in Attribute::iter().map(|it| it.row().key) {
        assert!(SETTINGS.iter().any(|(_, field, _)| *field == key), "{key}");
    }
}

#[tokio::test(start_paused = true)]
async fn each_setting_changes_alone_and_is_undone_on_any_kind_of_instance() {
    for kind in ["", "state = 'stopped'", "interfaces = 2"] {
        let account = Account::with_parts(&[&format!("zone = 'eu-west-1b'; profile = 'old'; {kind}")]).await;
        let before = values(&account.instance("web-1"));
        for (keys, field, shown) in SETTINGS {
            account.converge(&format!("name = 'web-1'; {keys}")).await;
            let (field, mut others) = (Field::try_from(field.to_owned()).unwrap(), before.clone());
            let mut now = values(&account.instance("web-1"));
            others.remove(&field);
            assert_eq!(
                (&*now.remove(&field).unwrap_or(Value::Absent).to_string(), now),
                (shown, others),
                "{kind} {keys}"
            );
            assert_eq!(account.apply(account.preview_undo().await).await.error, None, "{kind} {keys}");
            assert_eq!(values(&account.instance("web-1")), before, "{kind} {keys}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_setting_takes_the_earlier_ones_back() {
    let account = Account::with_parts(&["profile = 'old'"]).await;
    let before = values(&account.instance("web-1"));
    account.sim.inject(Rule::on("MonitorInstances", refusal()));
    let table = "name = 'web-1'; security_group = 'web'; instance_role = 'new'; detailed_monitoring = true";
    assert_eq!(statuses(&account.apply(account.table(table).await).await), [Status::RolledBack]);
    assert_eq!(values(&account.instance("web-1")), before);
}

#[tokio::test(start_paused = true)]
async fn a_stopped_instance_keeps_its_profile_when_the_new_one_is_refused() {
    let account = Account::with_parts(&["profile = 'old'; state = 'stopped'"]).await;
    assert_eq!(account.table("name = 'web-1'; instance_role = 'OLD'").await.plan.changes, []);
    account.sim.inject(Rule::on("AssociateIamInstanceProfile", refusal()).times(1));
    let report = account.apply(account.table("name = 'web-1'; instance_role = 'new'").await).await;
    assert_eq!(
        (statuses(&report), account.instance("web-1").profile),
        (vec![Status::Failed], Some("old".into()))
    );
}

#[tokio::test(start_paused = true)]
async fn an_attachment_or_a_profile_survives_a_lost_reply() {
    let account = Account::with_parts(&["zone = 'eu-west-1b'"]).await;
    for action in ["AttachNetworkInterface", "AssociateIamInstanceProfile"] {
        account.sim.inject(Rule::on(action, Fault::LoseReply).times(1));
    }
    account.converge("name = 'web-1'; network.interfaces = ['eni-1', 'eni-2']; instance_role = 'new'").await;
    assert_eq!(account.instance("web-1").attached.keys().collect::<Vec<_>>(), [&1, &2]);
}

#[tokio::test(start_paused = true)]
async fn credits_wait_for_the_type_that_has_them() {
    let account = Account::with_parts(&["type = 'm5.large'"]).await;
    let table = "name = 'web-1'; cpu_credit_specification = 'unlimited'";
    assert_eq!(blockers(&account.table(table).await.plan.changes[0]), [Code::Credits]);
    account.converge(&format!("{table}; instance_type = 't3.large'")).await;
    assert_eq!(account.instance("web-1").credits, "unlimited");
}

#[tokio::test(start_paused = true)]
async fn shutdown_behavior_is_blocked_where_ec2_fixes_it_and_terminate_is_a_warning() {
    for (kind, wanted, code, grade) in [
        ("spot = true", "stop", Code::Spot, Grade::Blocker),
        (
            "type = 'm5d.large'; root_device = 'instance-store'",
            "stop",
            Code::InstanceStoreRoot,
            Grade::Blocker,
        ),
        ("", "terminate", Code::ShutdownBehavior, Grade::Warning),
    ] {
        let table = format!("name = 'web-1'; instance_initiated_shutdown_behavior = '{wanted}'");
        let plan = Account::with_parts(&[kind]).await.table(&table).await.plan;
        assert_eq!(finding(&plan.changes[0].findings, code).grade, grade, "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn settings_that_ec2_would_refuse_are_blocked() {
    let account = Account::with_parts(&["tags.'Cost centre' = '7'"]).await;
    let cases = [
        ("security_group = 'nope'", Code::NotFound),
        ("network.interfaces = 'eni-1'", Code::Mismatch),
        ("metadata_options.instance_metadata_tags = 'enabled'", Code::TagKey),
    ];
    for (keys, code) in cases {
        assert_eq!(
            blockers(&account.table(&format!("name = 'web-1'; {keys}")).await.plan.changes[0]),
            [code]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_difference_that_only_a_launch_sets_is_a_warning_and_never_a_replacement() {
    let account = Account::with_parts(&["volumes = 2"]).await;
    let cases = [
        ("image_id = 'ami-old'", "its image is ami-1, not ami-old"),
        ("key_name = 'deploy'", "no key pair"),
        ("vpc_subnet_id = 'subnet-b'", "not subnet-b"),
        ("availability_zone = 'eu-west-1c'", "its zone is eu-west-1a"),
        ("network.assign_public_ip = true", "no public address"),
        ("network.private_ip_address = '10.0.0.99'", "not 10.0.0.99"),
        ("cpu_options = { core_count = 1, threads_per_core = 1 }", "threads per core is 2"),
        ("placement.tenancy = 'dedicated'", "not dedicated"),
        ("launch_template.name = 'base'", "no launch template"),
        ("user_data = 'hunter2'", "its user data is not"),
        (
            "volumes = [{ device_name = '/dev/sdf', ebs.volume_size = 500 }]",
            "/dev/sdf size is 200 GiB, not 500 GiB",
        ),
        ("volumes = [{ device_name = '/dev/sdz', ebs.volume_size = 1 }]", "no volume at /dev/sdz"),
    ];
    for (keys, words) in cases {
        let plan = account.table(&format!("name = 'web-1'; {keys}")).await.plan;
        assert_eq!(plan.changes, []);
        assert_has(&finding(&plan.remarks[0].findings, Code::NotInPlace).message, words);
    }
    let preview = account.table("name = 'web-1'; image_id = 'ami-old'; tags.A = 'b'").await;
    finding(&preview.plan.changes[0].findings, Code::NotInPlace);
    assert_eq!(statuses(&account.apply(preview).await), [Status::Applied]);
}

#[tokio::test(start_paused = true)]
async fn profile_that_iam_has_only_just_made_is_waited_for() {
    let account = Account::with_parts(&[""]).await;
    let unknown = Fault::refuse(400, "InvalidParameterValue", "Invalid IAM Instance Profile name");
    account.sim.inject(Rule::on("AssociateIamInstanceProfile", unknown).times(3));
    account.converge("name = 'web-1'; iam_instance_profile = 'new'").await;
    assert_eq!(account.instance("web-1").profile.as_deref(), Some("new"));
}

#[tokio::test(start_paused = true)]
async fn swap_of_a_stopped_instances_profile_is_foretold_and_a_lost_profile_is_named() {
    let account = Account::with_parts(&["state = 'stopped'; profile = 'old'"]).await;
    let preview = account.table("name = 'web-1'; iam_instance_profile = 'new'").await;
    assert_has(&finding(&preview.plan.changes[0].findings, Code::WrongState).message, "taken off first");
    account.sim.inject(Rule::on("AssociateIamInstanceProfile", Fault::Deny));
    let report = account.apply(preview).await;
    assert_eq!(account.instance("web-1").profile, None);
    assert_has(message(&report), "old was taken off first, and could not be put back");
    account.sim.clear_faults();
    account.apply(account.preview_undo().await).await;
    assert_eq!(account.instance("web-1").profile.as_deref(), Some("old"));
}

#[tokio::test(start_paused = true)]
async fn purge_in_one_table_agrees_with_a_removal_in_another() {
    let account = Account::with_parts(&["tags.Old = 'x'"]).await;
    account
        .converge(
            "name = 'web-1'; tags = {}; purge_tags = true; [[instance]]; name = 'web-1'; remove_tags = 'Old'",
        )
        .await;
    assert_eq!(Vec::from_iter(account.instance("web-1").tags.into_keys()), ["Name"]);
}
