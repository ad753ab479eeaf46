//! Compute environments on MiniStack, which creates and updates them, and on moto, which tags and deletes them.

use aws_sdk_batch::types::{CeState, CeType, ComputeEnvironmentDetail};

use super::account::Account;

const RENDER: &str = r#"
[[compute_environment]]
compute_environment_name = "render"
subnets = ["subnet-1"]
security_group_ids = ["sg-1"]
instance_types = ["optimal"]
instance_role = "ecsInstanceRole"
tags = { Owner = "video" }
"#;

fn described(account: &Account) -> Vec<ComputeEnvironmentDetail> {
    let reply = account.granted(account.batch.describe_compute_environments().send());
    reply.compute_environments.unwrap()
}

fn limits(account: &Account) -> [Option<i32>; 2] {
    let resources = described(account).remove(0).compute_resources.unwrap();
    [resources.minv_cpus, resources.maxv_cpus]
}

#[test]
#[ignore = "needs .ci/emulators"]
fn an_environment_is_checked_created_updated_and_undone() {
    let account = Account::on_ministack();
    let run = |keys: &str, flags: &str| {
        let path = account.sandbox.write("r.toml", format!("{RENDER}{keys}"));
        account.sandbox.run(&format!("apply {} {flags}", path.display()))
    };
    run("maxv_cpus = 8", "--check").exits(0).prints("absent → present");
    run("maxv_cpus = 8\nminv_cpus = 9", "--yes").exits(3).says("above the maximum");
    assert_eq!(described(&account), []);
    run("maxv_cpus = 8\nminv_cpus = 4", "--yes").exits(0).prints("1 applied");
    run("maxv_cpus = 8\nminv_cpus = 4", "--yes").exits(0).prints("No changes");

    run("maxv_cpus = 64\nminv_cpus = 0", "--check").exits(0).prints("8 → 64").prints("4 → 0");
    assert_eq!(limits(&account), [Some(4), Some(8)]);
    run("maxv_cpus = 64\nminv_cpus = 0", "--yes").exits(0);
    assert_eq!(limits(&account), [Some(0), Some(64)]);
    account.sandbox.run("undo last --yes").exits(0);
    assert_eq!(limits(&account), [Some(4), Some(8)]);

    run("ec2_key_pair = 'ops'", "--yes").exits(3).says("--allow replacement");
    run("ec2_key_pair = 'ops'", "--yes --allow replacement").exits(0);
    account.sandbox.run("stop --environment render --yes").exits(0);
    let it = described(&account).remove(0);
    assert_eq!(it.state, Some(CeState::Disabled));
    assert_eq!(it.compute_resources.unwrap().ec2_key_pair.as_deref(), Some("ops"));
}

#[test]
#[ignore = "needs .ci/emulators"]
fn an_attached_queue_blocks_a_delete() {
    let account = Account::on_ministack();
    let request = account.batch.create_compute_environment().compute_environment_name("own");
    let created = account.granted(request.r#type(CeType::Unmanaged).service_role("r").send());
    let order = aws_sdk_batch::types::ComputeEnvironmentOrder::builder().order(1);
    let order = order.set_compute_environment(created.compute_environment_arn).build();
    let request = account.batch.create_job_queue().job_queue_name("video").priority(1);
    account.granted(request.compute_environment_order(order).send());

    account.sandbox.run("list environments").exits(0).prints("video");
    account.sandbox.run("terminate --environment own --yes").exits(3).says("job queue video");
    assert_eq!(described(&account)[0].state, Some(CeState::Enabled));
}

#[test]
#[ignore = "needs .ci/emulators"]
fn an_environment_is_tagged_untagged_and_deleted() {
    let account = Account::on_moto();
    let role = account.create_role("batch");
    let request = account.batch.create_compute_environment().compute_environment_name("own");
    let request =
        request.r#type(CeType::Unmanaged).state(CeState::Enabled).service_role(role).tags("Old", "x");
    account.granted(request.send());

    account.sandbox.run("tag --environment own --rename Old=New --yes").exits(0);
    assert_eq!(described(&account).remove(0).tags, Some([("New".into(), "x".into())].into()));
    account.sandbox.run("terminate --environment own --yes").exits(0).prints("1 applied");
    assert_eq!(described(&account), []);
}
