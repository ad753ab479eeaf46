//! A resize that also changes what the group launches.

use refit::engine::Control;
use refit::model::{Code, Direction, Edit, Request, Status};
use refit::sim::{Fault, Rule};

use super::{group, shape};
use crate::engine::{account::*, draining::draining, requests::*};

const TEMPLATE: &str = "[[parts.launch_templates]]; name = 'web'; type = 't3.small'; user_data = 'aGk='; tags = { Env = 'prod' }; \
    block_devices = [{ device = '/dev/sdf', snapshot = 'snap-1', size = 20, type = 'gp3', encrypted = true }]";

async fn account(version: &str, more: &str) -> Account {
    let keys = format!("launch_template = 'web'; version = '{version}'");
    let account = group(&[""; 2], &keys, &format!("{TEMPLATE}; {more}")).await;
    account.sim.edit(|fleet| fleet.target_groups[0].delay = 0);
    account
}

fn sticking(to: &str) -> Edit {
    let mut edit = resize(to);
    edit.instance.through_owner = true;
    edit
}

fn drained(request: Request) -> Request {
    Request { rollout: draining(|_| ()).rollout, ..request }
}

/// The number of the version that the group launches from, and its type.
fn launches(account: &Account) -> (usize, String) {
    let fleet = account.sim.fleet();
    let (number, version) = fleet.group_template(&fleet.scaling_groups[0]).unwrap();
    (number, version.instance_type.clone().unwrap())
}

fn owner_findings(plan: &refit::model::Plan) -> String {
    let findings = plan.changes.iter().flat_map(|it| &it.findings).filter(|it| it.code == Code::Owner);
    findings.map(|it| format!("{:?}: {}\n", it.grade, it.message)).collect()
}

#[tokio::test(start_paused = true)]
async fn the_group_gets_one_copy_with_the_new_type_and_all_else_kept_and_goes_on_following_what_it_did() {
    for (version, follows) in [("1", "2"), ("$Latest", "$Latest"), ("$Default", "$Default")] {
        let account = account(version, "").await;
        let (before, request) = (shape(&account.sim.fleet()), drained(web(sticking(NEW))));
        assert_eq!(statuses(&account.run(&request).await), [Status::Applied; 2]);
        let fleet = account.sim.fleet();
        let [old, new] = fleet.parts.launch_templates.as_slice() else { panic!("{:?}", account.actions()) };
        assert_eq!(
            (&new.block_devices, &new.user_data, &new.tags),
            (&old.block_devices, &old.user_data, &old.tags)
        );
        assert_eq!(
            (launches(&account), &*fleet.scaling_groups[0].version, shape(&fleet)),
            ((2, NEW.into()), follows, before)
        );
        assert!(account.calls("CreateLaunchTemplateVersion")[0].at >= account.calls("ExitStandby")[1].at);

        assert_eq!(account.preview(&request).await.plan.changes, []);
        assert_eq!(error(&account.apply(account.preview_undo().await).await), "");
        assert_eq!((launches(&account).1, account.fleet()), (OLD.into(), vec![format!("{OLD} running"); 2]));
    }
}

#[tokio::test(start_paused = true)]
async fn the_preview_says_who_shares_the_template_and_how_many_members_keep_the_old_type() {
    let account =
        account("1", "[[scaling_group]]; name = 'canary'; launch_template = 'web'; version = '1'").await;
    let said = owner_findings(&account.preview(&drained(named("web-1", sticking(NEW)))).await.plan);
    assert_has(&said, "also used by group canary (stays on version 1)");
    assert_has(&said, "1 of the 2 members of web will still have another type");
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn a_resize_in_place_warns_that_it_will_not_last_and_can_be_made_to_with_no_outage() {
    let account = account("1", "").await;
    let preview = account.preview(&draining(|_| ())).await;
    assert_has(
        finding(&preview.plan.changes[0].findings, Code::Temporary).remedy.as_ref().unwrap(),
        "--through-owner",
    );
    account.apply(preview).await;
    let writes = account.actions().len();
    assert_eq!((launches(&account).1, error(&account.run(&web(sticking(NEW))).await)), (OLD.into(), ""));
    assert_eq!(account.actions()[writes..], ["CreateLaunchTemplateVersion", "UpdateAutoScalingGroup"]);
}

#[tokio::test(start_paused = true)]
async fn a_type_that_fails_does_not_stick() {
    for rollback in [true, false] {
        let account = account("$Latest", "").await;
        account.edit("web-2", |it| it.unhealthy_on = vec![NEW.into()]);
        let mut request = drained(web(sticking(NEW)));
        request.rollout.rollback = rollback;
        assert!(account.run(&request).await.error.is_some());
        assert_eq!(account.sim.fleet().parts.launch_templates.len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_set_up_that_cannot_be_changed_safely_is_blocked_with_the_reason() {
    let follower =
        |version| format!("[[scaling_group]]; name = 'b'; launch_template = 'web'; version = '{version}'");
    let template = "launch_template = 'web'";
    for (keys, more, why) in [
        ("", String::new(), "launch configuration"),
        ("launch_template = 'web'; overrides = ['t3.small']", String::new(), "mixed instances policy"),
        ("launch_template = 'web'; tags.'eks:nodegroup-name' = 'a'", String::new(), "EKS manages it"),
        (template, follower("$Latest"), "group b follows $Latest"),
        (template, follower("$Default"), "group b follows $Default"),
        (
            template,
            follower("1") + "; overrides = ['c5.large']; override_templates.'c5.large' = ['web', '$Latest']",
            "group b follows $Latest",
        ),
        (template, "credits = 'unlimited'".into(), "CPU credits"),
        (template, "cpu_options = { cores = 1, threads_per_core = 1 }".into(), "CPU options"),
        (
            template,
            "image = 'ami-1'; [[parts.images]]; id = 'ami-1'; architecture = 'arm64'".into(),
            "is arm64",
        ),
        (template, format!("[not_offered]; eu-west-1c = ['{NEW}']"), "eu-west-1c does not offer"),
    ] {
        let account = group(&[""; 2], keys, &format!("{TEMPLATE}; {more}")).await;
        let plan = account.preview(&drained(web(sticking(NEW)))).await.plan;
        assert_eq!(plan.changes.iter().map(blockers).collect::<Vec<_>>(), [[Code::Owner]; 2], "{why}");
        assert_has(owner_findings(&plan), why);
    }
    let mut request = drained(named("web-1", sticking(NEW)));
    request.entries.extend(named("web-2", sticking("t3.large")).entries);
    assert_has(
        owner_findings(&account("1", "").await.preview(&request).await.plan),
        "Blocker: group web can launch one type",
    );
}

#[tokio::test(start_paused = true)]
async fn a_version_that_somebody_deploys_during_the_outage_is_not_overwritten() {
    let account = account("1", "[[parts.launch_templates]]; name = 'web'; type = 't3.small'").await;
    let deploy = async |_: &Control| account.sim.edit(|fleet| fleet.scaling_groups[0].version = "2".into());
    let preview = account.preview(&drained(named("web-1", sticking(NEW)))).await;
    let report = account.apply_and(preview, wrote("web-1 stop"), deploy).await;
    assert_has(message(&report), "somebody else changed what web launches");
    assert_eq!((launches(&account), account.sim.fleet().parts.launch_templates.len()), ((2, OLD.into()), 2));
    assert_eq!(account.instance("web-1").group_state(), "InService");
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_or_a_crash_makes_no_second_version() {
    for fault in [Fault::LoseReply, Fault::HangAfter] {
        let account = account("1", "").await;
        let preview = account.preview(&drained(named("web-1", sticking(NEW)))).await;
        let rule = Rule::on("CreateLaunchTemplateVersion", fault.clone()).times(1);
        let report = if fault == Fault::LoseReply {
            account.sim.inject(rule);
            account.apply(preview).await
        } else {
            account.crash(preview, rule, |sim| sim.fleet().parts.launch_templates.len() > 1).await;
            account.resume(Direction::Forward).await
        };
        assert_eq!((error(&report), launches(&account)), ("", (2, NEW.into())));
        assert_eq!(
            (account.sim.fleet().parts.launch_templates.len(), account.calls("StopInstances").len()),
            (2, 1)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_copy_that_has_lost_a_setting_is_deleted_before_the_group_gets_it() {
    let account = account("1", "").await;
    account.sim.edit(|fleet| fleet.timing.latency = 100);
    let preview = account.preview(&drained(named("web-1", sticking(NEW)))).await;
    let spoil =
        async |_: &Control| account.sim.edit(|fleet| fleet.parts.launch_templates[1].user_data = None);
    let report = account.apply_and(preview, |sim| sim.fleet().parts.launch_templates.len() > 1, spoil).await;
    assert_has(message(&report), "differs from version 1 in more than its type, so refit deleted it");
    assert_eq!(
        (launches(&account), account.sim.fleet().parts.launch_templates[1].deleted),
        ((1, OLD.into()), true)
    );
}

#[tokio::test(start_paused = true)]
async fn a_type_that_fails_on_another_member_does_not_stick_whatever_the_batch_and_the_failure_limit() {
    for (batch, max_failures) in [(2, 0), (1, 5), (3, 5)] {
        let account = group(&[""; 3], "launch_template = 'web'; min = 0", TEMPLATE).await;
        let mut request = drained(web(sticking(NEW)));
        (request.rollout.batch, request.rollout.max_failures) = (batch.try_into().unwrap(), max_failures);
        let preview = account.preview(&request).await;
        account.edit(preview.plan.changes[1].label(), |it| it.unhealthy_on = vec![NEW.into()]);
        assert!(account.apply(preview).await.error.is_some());
        assert_eq!(account.calls("CreateLaunchTemplateVersion"), [], "{batch} {max_failures}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_that_the_group_could_not_be_given_is_named() {
    let account = account("1", "").await;
    account.sim.inject(Rule::on("UpdateAutoScalingGroup", Fault::Deny));
    account.sim.edit(|fleet| fleet.scaling_groups[0].min = 0);
    let report = account.run(&drained(named("web-1", sticking(NEW)))).await;
    assert_has(message(&report), "the new version 2 stays in the template");
    assert_eq!((launches(&account).0, account.sim.fleet().parts.launch_templates.len()), (1, 2));
}

#[tokio::test(start_paused = true)]
async fn a_group_that_is_set_to_follow_the_default_meanwhile_is_not_pinned_again() {
    let account = account("1", "").await;
    let unpin =
        async |_: &Control| account.sim.edit(|fleet| fleet.scaling_groups[0].version = "$Default".into());
    let preview = account.preview(&drained(named("web-1", sticking(NEW)))).await;
    assert_has(message(&account.apply_and(preview, wrote("web-1 stop"), unpin).await), "somebody else");
    assert_eq!(account.calls("CreateLaunchTemplateVersion"), []);
}
