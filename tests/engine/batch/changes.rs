//! Creating, updating, deleting and undoing.

use std::time::Duration;

use refit::{
    model::{Code, Direction, Grade, Rollout, Status},
    sim::{Environment, Fault, Rule},
};

use super::{NEEDED, account, table};
use crate::engine::account::{
    Account, assert_has, blockers, error, finding, first, message, refusal, statuses,
};

const OWN_ROLE: &str = "service_role = 'service-role/AWSBatchServiceRole'";

fn render(account: &Account) -> Environment {
    account.sim.environment("render").unwrap()
}

/// What each granted write said, beside the environment's name.
fn sent(account: &Account) -> Vec<String> {
    let describe = |call: refit::sim::Call| {
        let given = call
            .params
            .iter()
            .filter(|(key, _)| !matches!(key.as_str(), "computeEnvironment" | "resourceArn"));
        let given =
            given.map(|(key, value)| format!(" {}={value}", key.trim_start_matches("computeResources.")));
        call.action.replace("ComputeEnvironment", "") + &given.collect::<String>()
    };
    account.sim.writes().into_iter().filter(|call| call.error.is_none()).map(describe).collect()
}

#[tokio::test(start_paused = true)]
async fn raising_the_maximum_sends_only_that_whatever_batch_has_scaled_to() {
    let account = account("max = 64; desired = 32").await;
    let request = table("render", "minv_cpus = 0; maxv_cpus = 128; instance_types = 'optimal'");
    let preview = account.preview(&request).await;
    account.sim.edit(|fleet| fleet.environment_mut("render").unwrap().desired = 48);
    assert_eq!(statuses(&account.apply(preview).await), [Status::Applied]);
    assert_eq!(sent(&account), ["Update maxvCpus=128"]);
    let it = render(&account);
    assert_eq!((it.status.as_str(), it.desired, it.replacements), ("VALID", 48, 0));
    assert_eq!(account.preview(&request).await.plan.changes, []);
}

#[tokio::test(start_paused = true)]
async fn desired_below_the_present_count_is_a_warning_and_is_not_sent() {
    let account = account("max = 64; desired = 32").await;
    let plan = account.preview(&table("render", "desiredv_cpus = 0")).await.plan;
    assert_eq!(plan.changes, []);
    assert_eq!(finding(&plan.remarks[0].findings, Code::DesiredVcpus).grade, Grade::Warning);
    account.run(&table("render", "desiredv_cpus = 0; maxv_cpus = 96")).await;
    account.run(&table("render", "desiredv_cpus = 40")).await;
    assert_eq!(sent(&account), ["Update maxvCpus=96", "Update desiredvCpus=40"]);
}

#[tokio::test(start_paused = true)]
async fn zero_is_a_value_for_the_minimum_and_the_maximum() {
    let account = account("min = 4; desired = 4").await;
    account.run(&table("render", "minv_cpus = 0")).await;
    assert_eq!(blockers(&account.change(&table("render", "maxv_cpus = 0")).await), [Code::VcpuRange]);
    account.sim.edit(|fleet| fleet.environment_mut("render").unwrap().desired = 0);
    account.run(&table("render", "maxv_cpus = 0")).await;
    assert_eq!(sent(&account), ["Update minvCpus=0", "Update maxvCpus=0"]);
}

#[tokio::test(start_paused = true)]
async fn other_spellings_of_the_present_values_are_no_change() {
    let keys = "subnets = ['b', 'a']; instance_types = ['m7i', 'c7i']; strategy = ''; \
                launch_template = { launchTemplateName = 'disk', version = '$Default' }";
    let account = account(&format!("{keys}; {OWN_ROLE}")).await;
    let request = "subnets = ['a', 'b', 'a']; instance_types = 'c7i, m7i'; allocation_strategy = 'best_fit'; \
                   service_role = 'AWSBatchServiceRole'; launch_template = { name = 'disk' }; image_id = ''; \
                   instance_role = 'arn:aws:iam::111122223333:instance-profile/ecsInstanceRole'; type = 'managed'";
    let plan = account.preview(&table("render", request)).await.plan;
    assert_eq!((plan.changes, plan.remarks, plan.matched.len()), (vec![], vec![], 1));
}

#[tokio::test(start_paused = true)]
async fn every_update_that_replaces_instances_is_a_risk_is_applied_and_can_be_undone() {
    for (keys, wire) in [
        ("instance_types = ['m7i.large', 'c7i']", "instanceTypes.1=c7i instanceTypes.2=m7i.large"),
        (
            "instance_types = ['m7i', 'c7i']; allocation_strategy = 'BEST_FIT_PROGRESSIVE_ORDERED'",
            "allocationStrategy=BEST_FIT_PROGRESSIVE_ORDERED instanceTypes.1=m7i instanceTypes.2=c7i",
        ),
        ("compute_resource_type = 'Spot'; bid_percentage = 40", "bidPercentage=40 type=SPOT"),
        ("subnets = ['subnet-2']", "subnets.1=subnet-2"),
        ("security_group_ids = 'sg-2'", "securityGroupIds.1=sg-2"),
        ("instance_role = 'other'", "instanceRole=other"),
        ("image_id = 'ami-1'", "imageId=ami-1"),
        ("ec2_key_pair = ''", "ec2KeyPair="),
        (
            "launch_template = { id = 'lt-0123456789abcdef0', version = 3 }",
            "launchTemplate.launchTemplateId=lt-0123456789abcdef0 launchTemplate.version=3",
        ),
    ] {
        let account = account("key_pair = 'ops'").await;
        let (before, request) = (render(&account), table("render", keys));
        assert_eq!(Vec::from_iter(account.change(&request).await.risks()), [Code::Replacement], "{keys}");
        assert_eq!(statuses(&account.run(&request).await), [Status::Applied], "{keys}");
        assert_eq!((sent(&account), render(&account).replacements), (vec![format!("Update {wire}")], 1));
        assert_eq!(account.preview(&request).await.plan.changes, [], "{keys}");

        assert_eq!(statuses(&account.apply(account.preview_undo().await).await), [Status::Applied], "{keys}");
        let mut after = render(&account);
        after.bid_percentage.take_if(|bid| *bid == 100);
        after.replacements = 0;
        assert_eq!(after, before);
    }
}

#[tokio::test(start_paused = true)]
async fn fargate_changes_its_network_and_maximum_with_no_risk() {
    let account = account("type = 'FARGATE'").await;
    let request = table("render", "subnets = 'subnet-2'; maxv_cpus = 4");
    assert_eq!(account.change(&request).await.findings, []);
    assert_eq!(statuses(&account.run(&request).await), [Status::Applied]);
    assert_eq!(sent(&account), ["Update maxvCpus=4 subnets.1=subnet-2"]);
}

/// The simulator is the witness that each of these is something that Batch refuses.
#[tokio::test(start_paused = true)]
async fn what_batch_would_refuse_is_a_blocker() {
    for (has, keys, code) in [
        ("", "minv_cpus = 32", Code::VcpuRange),
        ("", "desiredv_cpus = 17", Code::VcpuRange),
        ("desired = 12", "maxv_cpus = 8", Code::VcpuRange),
        ("strategy = ''", "instance_types = 'm7i'", Code::FixedSetting),
        (OWN_ROLE, "image_id = 'ami-1'", Code::FixedSetting),
        ("", OWN_ROLE, Code::FixedSetting),
        (OWN_ROLE, "service_role = 'AWSServiceRoleForBatch'", Code::FixedSetting),
        ("", "allocation_strategy = 'BEST_FIT'", Code::FixedSetting),
        ("", "compute_resource_type = 'FARGATE'", Code::FixedSetting),
        ("type = 'FARGATE'", "compute_resource_type = 'FARGATE_SPOT'", Code::FixedSetting),
        ("", "allocation_strategy = 'SPOT_CAPACITY_OPTIMIZED'", Code::BadSetting),
        ("type = 'FARGATE'", "minv_cpus = 0", Code::BadSetting),
        ("type = 'FARGATE'", "security_group_ids = 'sg-a sg-b sg-c sg-d sg-e sg-f'", Code::BadSetting),
        ("type = 'UNMANAGED'", "maxv_cpus = 4", Code::BadSetting),
        ("", "instance_types = ['m7i', 'm7g.large']", Code::Architecture),
        ("", "instance_types = ['m99']", Code::UnknownType),
        ("", "instance_types = ['m7i.huge']", Code::UnknownType),
        ("", "tags = { Owner = 'AWS:me' }", Code::TagKey),
        ("queues = ['video']", "state = 'absent'", Code::JobQueues),
    ] {
        let account = account(has).await;
        let mut preview = account.preview(&table("render", keys)).await;
        assert_eq!(blockers(&preview.plan.changes[0]), [code], "{keys}");
        account.assert_no_writes();

        // Posing as a resume gets the write past the recheck, which would plan it afresh.
        preview.plan.changes[0].findings.clear();
        preview.plan.changes[0].resumed = Some(Direction::Forward);
        let report = account.apply(preview).await;
        assert_has(message(&report), "ClientException");
    }
}

#[tokio::test(start_paused = true)]
async fn what_batch_has_no_way_to_take_is_a_blocker() {
    for (has, keys, code) in [
        ("", "type = 'UNMANAGED'", Code::FixedSetting),
        ("type = 'SPOT'", "spot_iam_fleet_role = 'fleet'", Code::FixedSetting),
        ("type = 'SPOT'", "bid_percentage = 101", Code::BadSetting),
        ("", "bid_percentage = 50", Code::BadSetting),
        ("", "maxv_cpus = 4000000000", Code::BadSetting),
        (
            "launch_template.launchTemplateName = 'a'; template_overrides = ['b']",
            "launch_template.name = 'c'",
            Code::Unsupported,
        ),
        ("", "subnets = ['subnet-1', 'banana']", Code::BadSetting),
        ("type = 'FARGATE'", "security_group_ids = 'subnet-1'", Code::BadSetting),
        ("", "image_id = 'ami-latest'", Code::BadSetting),
        ("", "subnets = []", Code::MissingSetting),
        ("status = 'DELETING'", "maxv_cpus = 4", Code::WrongState),
    ] {
        assert_eq!(blockers(&account(has).await.change(&table("render", keys)).await), [code], "{keys}");
    }
}

#[tokio::test(start_paused = true)]
async fn new_environment_of_each_type_is_created_once() {
    let spot = format!(
        "{NEEDED}; compute_resource_type = 'SPOT'; allocation_strategy = 'BEST_FIT'; spot_iam_fleet_role = 'f'"
    );
    for (keys, expected) in [
        (NEEDED, "EC2 BEST_FIT_PROGRESSIVE ENABLED"),
        (
            &format!("{NEEDED}; desiredv_cpus = 4; compute_environment_state = 'DISABLED'"),
            "EC2 BEST_FIT_PROGRESSIVE DISABLED",
        ),
        (&spot, "SPOT BEST_FIT ENABLED"),
        (
            "compute_resource_type = 'Fargate'; maxv_cpus = 4; subnets = 'subnet-1'; security_group_ids = 'sg-1'",
            "FARGATE  ENABLED",
        ),
        ("type = 'UNMANAGED'; service_role = 'own'", "UNMANAGED  ENABLED"),
    ] {
        let account = account("").await;
        let request = table("new", &format!("{keys}; tags = {{ Env = '' }}"));
        assert_eq!(statuses(&account.run(&request).await), [Status::Applied], "{keys}");
        let it = account.sim.environment("new").unwrap();
        assert_eq!(format!("{} {} {}", it.resource_type, it.strategy, it.state), expected);
        assert_eq!((it.status.as_str(), it.tags["Env"].as_str()), ("VALID", ""));
        assert_eq!(account.preview(&request).await.plan.changes, [], "{keys}");
    }
}

#[tokio::test(start_paused = true)]
async fn missing_environment_with_too_few_keys_names_them_all() {
    let change = account("").await.change(&table("rendr", "maxv_cpus = 4")).await;
    assert_has(
        &finding(&change.findings, Code::MissingSetting).message,
        "instance_types, subnets, security_group_ids and instance_role",
    );
}

#[tokio::test(start_paused = true)]
async fn environment_that_appears_after_the_preview_is_left_alone() {
    let account = account("").await;
    let preview = account.preview(&table("new", NEEDED)).await;
    account.sim.edit(|fleet| fleet.environment_mut("render").unwrap().name = "new".into());
    assert_eq!(error(&account.apply(preview).await), "stale");
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn missing_service_role_fails_with_the_reason_and_is_rolled_back() {
    let account = account(OWN_ROLE).await;
    // The growth cannot be taken back, so it must not be sent before the role has proved good.
    let report = account
        .run(&table("render", "service_role = 'gone'; minv_cpus = 32; maxv_cpus = 64; tags = { A = 'b' }"))
        .await;
    assert_eq!(statuses(&report), [Status::RolledBack]);
    assert_has(message(&report), "INVALID: CLIENT_ERROR - Not authorized to perform sts:AssumeRole");
    let it = render(&account);
    assert_eq!((it.status.as_str(), it.max, it.tags.len()), ("VALID", 16, 0));
}

#[tokio::test(start_paused = true)]
async fn create_that_ends_invalid_fails_and_an_undo_deletes_it() {
    let account = account("").await;
    let report = account.run(&table("new", &format!("{NEEDED}; service_role = 'gone'"))).await;
    assert_eq!(statuses(&report), [Status::Failed]);
    assert_has(message(&report), "sts:AssumeRole");
    assert_has(first(&report).hint.as_ref().unwrap(), "refit undo");
    let undo = account.preview_undo().await;
    assert_eq!(Vec::from_iter(undo.plan.risks()), [Code::Terminate]);
    assert_eq!(statuses(&account.apply(undo).await), [Status::Applied]);
    assert_eq!(account.sim.environment("new"), None);
}

#[tokio::test(start_paused = true)]
async fn invalid_environment_stays_a_failure_until_an_update_mends_it() {
    let account = account("status = 'INVALID'; instance_role = 'gone'").await;
    let plan = account.preview(&table("render", "maxv_cpus = 16")).await.plan;
    assert_eq!(finding(&plan.remarks[0].findings, Code::InvalidEnvironment).grade, Grade::Warning);
    let report = account.run(&table("render", "maxv_cpus = 20")).await;
    assert_eq!((statuses(&report), render(&account).max), (vec![Status::Failed], 20));
    assert_has(message(&report), "Invalid IamInstanceProfile: gone; the new values stand");
    account.sim.edit(|fleet| fleet.timing.read_lag = 400);
    assert_eq!(statuses(&account.run(&table("render", "instance_role = 'good'")).await), [Status::Applied]);
    assert_eq!(render(&account).status, "VALID");
}

#[tokio::test(start_paused = true)]
async fn delete_disables_first_is_done_once_and_cannot_be_undone() {
    let account = account("").await;
    let request = table("render", "state = 'absent'; maxv_cpus = 4");
    assert_eq!(Vec::from_iter(account.change(&request).await.risks()), [Code::Terminate]);
    assert_eq!(statuses(&account.run(&request).await), [Status::Applied]);
    assert_eq!(sent(&account), ["Update state=DISABLED", "Delete"]);
    assert!(account.sim.writes().iter().all(|call| call.error.is_none()));
    assert_eq!(account.sim.environment("render"), None);
    assert_eq!(account.preview(&request).await.plan.changes, []);
    assert_has(
        &finding(&account.preview_undo().await.plan.changes[0].findings, Code::Irreversible).message,
        "cannot come back",
    );
    // Batch still lists the deleted one, which must not pass for the new one.
    assert_eq!(statuses(&account.run(&table("render", NEEDED)).await), [Status::Applied]);
}

#[tokio::test(start_paused = true)]
async fn queue_attached_after_the_preview_stops_the_delete_before_it_disables() {
    let account = account("").await;
    let preview = account.preview(&table("render", "state = 'absent'")).await;
    account.sim.edit(|fleet| fleet.environment_mut("render").unwrap().queues.push("video".into()));
    assert_has(&first(&account.apply(preview).await).findings[0].message, "job queue video");
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn delete_refused_for_an_unseen_queue_enables_it_again() {
    let account = account("queues = ['video']").await;
    account.sim.inject(Rule::on("DescribeJobQueues", Fault::Deny));
    let request = table("render", "state = 'absent'");
    finding(&account.change(&request).await.findings, Code::Unchecked);
    let report = account.run(&request).await;
    assert_eq!((statuses(&report), render(&account).state), (vec![Status::RolledBack], "ENABLED".into()));
    assert_has(message(&report), "JobQueue relationship");
}

#[tokio::test(start_paused = true)]
async fn queues_on_later_pages_count() {
    let account =
        account("queues = ['z']\n[[compute_environment]]\nname = 'other'; queues = ['a', 'b']").await;
    account.sim.edit(|fleet| fleet.page_size = Some(1));
    assert_eq!(blockers(&account.change(&table("render", "state = 'absent'")).await), [Code::JobQueues]);
}

#[tokio::test(start_paused = true)]
async fn disabling_warns_of_waiting_jobs_and_of_the_minimum_that_is_still_billed() {
    let account = account("min = 4; desired = 4; queues = ['video']").await;
    let change = account.change(&table("render", "compute_environment_state = 'disabled'")).await;
    let findings = Vec::from_iter(change.findings.iter().map(|it| (it.grade, it.code)));
    assert_eq!(findings, [(Grade::Warning, Code::JobQueues), (Grade::Warning, Code::IdleCapacity)]);
}

#[tokio::test(start_paused = true)]
async fn tags_are_set_removed_and_undone_without_an_update() {
    let account = account("tags = { Env = 'prod', 'cost centre' = 'a&b' }").await;
    let before = render(&account).tags;
    account.run(&table("render", "tags = { Env = 'dev' }; purge_tags = true")).await;
    assert_eq!(sent(&account), ["TagResource tags.Env=dev", "UntagResource tagKeys.1=cost centre"]);
    account.apply(account.preview_undo().await).await;
    assert_eq!(render(&account).tags, before);
}

#[tokio::test(start_paused = true)]
async fn slow_update_is_left_to_a_resume_and_the_next_one_waits_its_turn() {
    let account = account("").await;
    account.sim.edit(|fleet| fleet.timing.batch = 240_000);
    let report = account.run(&table("render", "instance_types = 'm7i'; wait_timeout = 60")).await;
    assert_eq!((error(&report), first(&report).resumable), ("unknown", true));
    assert_eq!(statuses(&account.resume(Direction::Forward).await), [Status::Unknown]);
    assert_eq!((sent(&account).len(), render(&account).status.as_str()), (1, "UPDATING"));
    account.session.abandon(&account.session.run("last").unwrap()).await.unwrap();

    account.sim.edit(|fleet| fleet.timing.batch = 500);
    assert_eq!(statuses(&account.run(&table("render", "maxv_cpus = 20")).await), [Status::Applied]);
    assert!(account.sim.writes().iter().any(|call| call.error.is_some()));
}

#[tokio::test(start_paused = true)]
async fn interrupt_does_not_sit_out_a_long_update() {
    let account = account("").await;
    account.sim.edit(|fleet| fleet.timing.batch = 1_800_000);
    let preview = account.preview(&table("render", "instance_types = 'm7i'")).await;
    let report =
        account.apply_and(preview, |sim| !sim.writes().is_empty(), async |control| control.interrupt()).await;
    assert_eq!((error(&report), render(&account).status.as_str()), ("unknown", "UPDATING"));
    assert_eq!(statuses(&account.resume(Direction::Forward).await), [Status::Applied]);
    assert_eq!(render(&account).replacements, 1);
}

#[tokio::test(start_paused = true)]
async fn changing_the_environment_of_a_stack_warns_of_drift() {
    let account = account("tags = { 'aws:cloudformation:stack-name' = 'jobs' }").await;
    finding(&account.change(&table("render", "state = 'absent'")).await.findings, Code::StackOwned);
}

#[tokio::test(start_paused = true)]
async fn undo_warns_that_the_desired_count_stays_and_restores_the_rest() {
    let account = account("").await;
    account.run(&table("render", "desiredv_cpus = 8; maxv_cpus = 32")).await;
    let undo = account.preview_undo().await;
    assert_eq!(finding(&undo.plan.changes[0].findings, Code::Irreversible).grade, Grade::Warning);
    account.apply(undo).await;
    assert_eq!((render(&account).desired, render(&account).max), (8, 16));
}

#[tokio::test(start_paused = true)]
async fn resume_does_not_call_an_update_applied_that_then_turns_invalid() {
    let account = account("").await;
    let preview = account.preview(&table("render", "instance_role = 'gone'")).await;
    account
        .crash(preview, Rule::on("UpdateComputeEnvironment", Fault::HangAfter), |sim| {
            !sim.writes().is_empty()
        })
        .await;
    let report = account.resume(Direction::Forward).await;
    assert_eq!((statuses(&report), render(&account).status), (vec![Status::RolledBack], "VALID".into()));
}

#[tokio::test(start_paused = true)]
async fn create_or_delete_that_got_through_cannot_be_taken_back_by_a_resume() {
    for (name, keys, action) in [
        ("new", NEEDED, "CreateComputeEnvironment"),
        ("render", "state = 'absent'", "DeleteComputeEnvironment"),
    ] {
        let account = account("").await;
        let preview = account.preview(&table(name, keys)).await;
        account
            .crash(preview, Rule::on(action, Fault::HangAfter), |sim| {
                sim.writes().iter().any(|it| it.action == action)
            })
            .await;
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_eq!(
            blockers(&account.preview_resume(Direction::Back).await.plan.changes[0]),
            [Code::Irreversible]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn unreadable_environment_is_not_taken_for_a_missing_one() {
    let account = account("").await;
    account.sim.inject(Rule::on("DescribeComputeEnvironments", refusal()));
    assert_has(account.session.preview(&table("render", NEEDED)).await.unwrap_err().message, "cannot read");
}

#[tokio::test(start_paused = true)]
async fn undo_of_a_scale_up_restores_the_minimum_now_and_the_maximum_once_batch_has_scaled_down() {
    let account = account("").await;
    account.run(&table("render", "minv_cpus = 32; maxv_cpus = 64")).await;
    let run = account.session.run("last").unwrap();
    let lower = account.change(&table("render", "minv_cpus = 0; maxv_cpus = 16")).await;
    assert_has(finding(&lower.findings, Code::VcpuRange).remedy.as_ref().unwrap(), "lower minv_cpus alone");
    let undo = account.preview_undo().await;
    assert_eq!(finding(&undo.plan.changes[0].findings, Code::VcpuRange).grade, Grade::Warning);
    assert_eq!(statuses(&account.apply(undo).await), [Status::Applied]);
    assert_eq!((render(&account).min, render(&account).max), (0, 64));
    account.sim.edit(|fleet| fleet.environment_mut("render").unwrap().desired = 0);
    account.run(&refit::plan::undo(&run, Rollout::default()).unwrap()).await;
    assert_eq!(render(&account).max, 16);
}
