//! Launching: what the preview checks, what the new instance gets, and what it never does twice.

use refit::kinds::instance::InstanceAction;
use refit::model::{Action, Code, Direction, Status};
use refit::sim::{Fault, Instance, Rule, Sim, State};

use super::{
    account::{Account, assert_has, blockers, error, finding, first, message, statuses},
    file::{SMALL, web_fleet},
};

type Holds = fn(&Instance) -> bool;

const OPTIONS: &[(&str, Holds)] = &[
    ("", |it| it.zone == "eu-west-1a" && it.public_ip.is_some() && it.state == State::Running),
    ("availability_zone = 'eu-west-1c'", |it| it.zone == "eu-west-1c"),
    (
        "volumes = [{ device_name = '/dev/sdb', ebs = { volume_type = 'gp3', volume_size = 50, iops = 4000, throughput = 250, encrypted = true, delete_on_termination = false } }]",
        |it| {
            let disk = &it.origin.disks[1];
            (disk.size, disk.iops, disk.throughput, disk.encrypted, disk.delete_on_termination)
                == (50, 4000, Some(250), true, false)
        },
    ),
    ("cpu_options = { core_count = 1, threads_per_core = 1 }", |it| {
        it.cpu_options.unwrap().threads_per_core == 1
    }),
    (
        "network.interfaces = ['eni-2', 'eni-1']; network.source_dest_check = false; security_group = 'web'",
        |it| {
            it.attached.values().eq(["eni-2", "eni-1"])
                && it.security_groups == ["web"]
                && !it.source_dest_check
        },
    ),
    ("instance_role = 'arn:aws:iam::111122223333:instance-profile/path/app'", |it| {
        it.profile.as_deref() == Some("app")
    }),
    ("user_data = 'echo hi'; tags.Team = 'a'; network.source_dest_check = false", |it| {
        it.origin.user_data.as_deref() == Some("ZWNobyBoaQ==")
            && it.tags["Team"] == "a"
            && !it.source_dest_check
    }),
    ("termination_protection = true", |it| it.termination_protection),
    ("instance_initiated_shutdown_behavior = 'terminate'", |it| it.shutdown_terminates),
    ("state = 'stopped'; stop_protection = true", |it| it.stop_protection && it.state == State::Stopped),
    ("vpc_subnet_id = 'subnet-b'; network.assign_public_ip = true; security_groups = ['web', 'ssh']", |it| {
        it.zone == "eu-west-1b" && it.public_ip.is_some() && it.security_groups.len() == 2
    }),
    ("vpc_subnet_id = 'subnet-b'; network.private_ip_address = '10.0.64.9'", |it| {
        it.origin.private_ip.as_deref() == Some("10.0.64.9")
    }),
    ("network.assign_public_ip = false", |it| it.public_ip.is_none()),
    (
        "key_name = 'deploy'; ebs_optimized = true; detailed_monitoring = true; cpu_credit_specification = 'standard'",
        |it| it.key_name.is_some() && it.ebs_optimized && it.monitoring && it.credits == "standard",
    ),
    (
        "metadata_options = { http_tokens = 'optional', http_put_response_hop_limit = 3 }; placement.tenancy = 'dedicated'",
        |it| !it.metadata_tokens && it.metadata_hops == 3 && it.tenancy == "dedicated",
    ),
    ("launch_template.name = 'base'", |it| {
        it.zone == "eu-west-1b" && it.security_groups == ["ssh"] && it.tags["Owner"] == "ops"
    }),
    ("launch_template.name = 'base'; security_group = 'web'; tags = {}; purge_tags = true", |it| {
        it.zone == "eu-west-1b" && it.security_groups == ["web"] && !it.tags.contains_key("Owner")
    }),
];

#[tokio::test(start_paused = true)]
async fn each_launch_option_is_previewed_without_a_write_or_a_wait_and_then_done_once() {
    for (keys, holds) in OPTIONS {
        let (account, table) = (Account::with_parts(&[]).await, format!("name = 'new'; {SMALL}; {keys}"));
        let began = tokio::time::Instant::now();
        let plan = account.table(&table).await.plan;
        assert!(began.elapsed().is_zero(), "{keys}");
        assert_eq!((plan.changes.len(), &plan.changes[0].findings), (1, &vec![]), "{keys}");
        account.assert_no_writes();
        account.converge(&table).await;
        assert_eq!(account.living_names(), ["new"]);
        assert!(holds(&account.instance("new")), "{keys}: {:#?}", account.instance("new"));
    }
}

#[tokio::test(start_paused = true)]
async fn parts_that_are_missing_or_do_not_fit_block_the_launch() {
    let account = Account::with_parts(&[]).await;
    let with = |keys: &str| format!("{SMALL}; {keys}");
    let cases = [
        ("image_id = 'ami-9'; instance_type = 't3.small'".into(), Code::NotFound, "no image ami-9"),
        ("image_id = 'ami-1'".into(), Code::Incomplete, "no instance_type"),
        ("exact_count = 1; instance_type = 't3.small'".into(), Code::Incomplete, "no image_id"),
        ("image_id = 'ami-1'; instance_type = 't3.smal'".into(), Code::UnknownType, "did you mean t3.small?"),
        ("image_id = 'ami-arm'; instance_type = 't3.small'".into(), Code::Architecture, "arm64"),
        (
            "image_id = 'ami-1'; instance_type = 'm7a.large'; availability_zone = 'eu-west-1a'".into(),
            Code::ZoneOffering,
            "m7a",
        ),
        (
            "image_id = 'ami-1'; instance_type = 'm5.large'; cpu_credit_specification = 'standard'".into(),
            Code::Credits,
            "burstable",
        ),
        ("launch_template = { name = 'base', version = 3 }".into(), Code::NotFound, "version 3"),
        (with("vpc_subnet_id = 'subnet-9'"), Code::NotFound, "no subnet"),
        (
            with("vpc_subnet_id = 'subnet-b'; availability_zone = 'eu-west-1a'"),
            Code::Mismatch,
            "is in eu-west-1b",
        ),
        (
            with("vpc_subnet_id = 'subnet-b'; network.private_ip_address = '10.0.64.16'"),
            Code::Mismatch,
            "outside",
        ),
        (
            with("vpc_subnet_id = 'subnet-b'; network.private_ip_address = '10.0.64.3'"),
            Code::Mismatch,
            "reserved",
        ),
        (
            with("vpc_subnet_id = 'subnet-b'; network.private_ip_address = '10.0.64.15'"),
            Code::Mismatch,
            "reserved",
        ),
        (with("vpc_subnet_id = 'subnet-b'; count = 12"), Code::Mismatch, "11 free addresses"),
        (with("security_group = 'wbe'"), Code::NotFound, "did you mean web?"),
        (with("key_name = 'deplyo'"), Code::NotFound, "did you mean deploy?"),
        (with("network.interfaces = 'eni-9'"), Code::NotFound, "eni-9"),
        (with("placement.group_name = 'tight'"), Code::NotFound, "placement group"),
        (
            with("cpu_options = { core_count = 8, threads_per_core = 1 }"),
            Code::CpuOptions,
            "at most 1 core × 2 threads",
        ),
        (with("volumes = [{ device_name = '/dev/xvda', ebs.volume_size = 4 }]"), Code::Mismatch, "snapshot"),
        (with("filters.availability-zone = 'eu-west-1c'"), Code::Selector, "would not match"),
    ];
    for (keys, code, words) in cases {
        let change = account.table(&format!("name = 'new'; {keys}")).await.plan.changes.remove(0);
        assert_eq!(blockers(&change), [code], "{keys}");
        assert_has(format!("{:?}", finding(&change.findings, code)), words);
    }
    account.sim.edit(|fleet| fleet.parts.no_default_vpc = true);
    assert_has(
        &account.table(&with("name = 'new'")).await.plan.changes[0].findings[0].message,
        "no default VPC",
    );
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn the_plan_fixes_a_zone_that_offers_the_type_and_the_templates_version() {
    let account = Account::with_parts(&[]).await;
    account.converge("name = 'a'; image_id = 'ami-1'; instance_type = 'm7a.large'").await;
    assert_eq!(account.instance("a").zone, "eu-west-1b");
    let preview = account.table("name = 'b'; launch_template = { name = 'base', version = '$Latest' }").await;
    account.sim.edit(|fleet| fleet.parts.launch_templates.push(fleet.parts.launch_templates[0].clone()));
    assert_eq!(account.apply(preview).await.error, None);
    assert_eq!(account.instance("b").tags["aws:ec2launchtemplate:version"], "2");
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_part_is_a_warning_unless_a_setting_would_be_lost() {
    let account = Account::with_parts(&[]).await;
    for action in ["DescribeImages", "DescribeKeyPairs", "DescribeSubnets"] {
        account.sim.inject(Rule::on(action, Fault::Deny));
    }
    let table = format!("name = 'new'; {SMALL}; key_name = 'deploy'; vpc_subnet_id = 'subnet-b'");
    let with_groups = account.table(&format!("{table}; security_group = 'web'")).await;
    assert!(with_groups.plan.changes[0].has_blocker());
    let findings = account.table(&table).await.plan.changes.remove(0).findings;
    assert_eq!(findings.iter().map(|it| it.code).collect::<Vec<_>>(), [Code::Unchecked; 3]);
    account.converge(&table).await;
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_is_retried_with_the_same_token_while_reads_lag() {
    let account = Account::with_parts(&[]).await;
    account.sim.edit(|fleet| fleet.timing.read_lag = 20_000);
    account.sim.inject(Rule::on("RunInstances", Fault::LoseReply).times(2));
    let report = account.converge(&web_fleet(2)).await;
    let calls = account.calls("RunInstances");
    let tokens: std::collections::BTreeSet<_> = calls.iter().map(|it| &it.params["ClientToken"]).collect();
    assert_eq!((calls.len(), tokens.len()), (4, 2));
    assert_eq!(account.living_names(), ["web-1", "web-2"]);
    assert_eq!(first(&report).launched, Some(account.instance("web-1").id));
}

#[tokio::test(start_paused = true)]
async fn a_new_instance_that_ec2_does_not_know_yet_is_waited_for() {
    const CODE: &str = "InvalidInstanceID.NotFound";
    let table = format!("{}; network.source_dest_check = false; termination_protection = true", web_fleet(1));
    for action in ["DescribeInstances", "DescribeInstanceAttribute", "ModifyInstanceAttribute"] {
        let account = Account::with_parts(&[]).await;
        let preview = account.table(&table).await;
        let unknown = Rule::on(action, Fault::refuse(400, CODE, "The instance ID does not exist")).times(2);
        let launched = |sim: &Sim| !sim.writes().is_empty();
        let report = account.apply_and(preview, launched, async |_| account.sim.inject(unknown)).await;
        assert_eq!(statuses(&report), [Status::Applied], "{action}: {}", message(&report));
        let refused = account.calls(action).into_iter().filter(|call| call.error.as_deref() == Some(CODE));
        assert_eq!((refused.count(), account.calls("RunInstances").len()), (2, 1), "{action}");
        let instance = account.instance("web-1");
        assert!(instance.termination_protection && !instance.source_dest_check, "{action}");
        assert_eq!(first(&report).launched, Some(instance.id), "{action}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_around_the_call_holds_up_a_rerun_and_a_resume_ends_with_one_instance() {
    let table = format!("{}; network.source_dest_check = false", web_fleet(1));
    for fault in [Fault::Hang, Fault::HangAfter] {
        let account = Account::with_parts(&[]).await;
        account.sim.edit(|fleet| fleet.timing.read_lag = 20_000);
        let sent = |sim: &Sim| !sim.writes().is_empty();
        account.crash(account.table(&table).await, Rule::on("RunInstances", fault), sent).await;
        assert_eq!(blockers(&account.table(&table).await.plan.changes[0]), [Code::UnfinishedRun]);
        assert_eq!(
            blockers(&account.preview_resume(Direction::Back).await.plan.changes[0]),
            [Code::Irreversible]
        );
        assert_eq!(statuses(&account.resume(Direction::Forward).await), [Status::Applied]);
        assert_eq!(account.living_names(), ["web-1"]);
        assert!(!account.instance("web-1").source_dest_check && !account.has_unfinished_run());
    }
}

#[tokio::test(start_paused = true)]
async fn a_launch_that_reads_do_not_show_yet_is_counted_and_keeps_its_number() {
    let account = Account::with_parts(&[]).await;
    account.sim.edit(|fleet| fleet.timing.read_lag = 60_000);
    let report = account.apply(account.table(&format!("{}; wait_timeout = 5", web_fleet(1))).await).await;
    assert_eq!((statuses(&report), first(&report).launched.is_some()), (vec![Status::Failed], true));
    assert_eq!(account.table(&web_fleet(1)).await.plan.changes, []);
    assert_eq!(account.try_table(&web_fleet(0)).await.unwrap_err().code.name(), "lagging");
    account.apply(account.table(&web_fleet(2)).await).await;
    assert_eq!(account.living_names(), ["web-1", "web-2"]);
}

#[tokio::test(start_paused = true)]
async fn an_abandoned_launch_with_no_reply_still_counts_for_a_while() {
    let account = Account::with_parts(&[]).await;
    account.sim.edit(|fleet| fleet.timing.read_lag = 60_000);
    let preview = account.table(&web_fleet(1)).await;
    account.crash(preview, Rule::on("RunInstances", Fault::HangAfter), |sim| !sim.writes().is_empty()).await;
    account.session.abandon(&account.session.run("last").unwrap()).await.unwrap();
    assert_eq!(account.table(&web_fleet(1)).await.plan.changes, []);
}

#[tokio::test(start_paused = true)]
async fn a_refused_launch_fails_cleanly_and_does_not_count() {
    let account = Account::with_parts(&[]).await;
    account.sell_out(&["t3.small"]);
    let report = account.apply(account.table(&web_fleet(1)).await).await;
    assert_eq!((statuses(&report), account.has_unfinished_run()), (vec![Status::Failed], false));
    assert_has(message(&report), "InsufficientInstanceCapacity");
    account.sell_out(&[]);
    account.converge(&web_fleet(1)).await;
    assert_eq!(account.living_names(), ["web-1"]);
}

#[tokio::test(start_paused = true)]
async fn of_two_previews_of_one_launch_only_the_first_applied_launches() {
    let account = Account::with_parts(&[]).await;
    let (one, other) = (account.table(&web_fleet(1)).await, account.table(&web_fleet(1)).await);
    let (one, other) = tokio::join!(account.apply(one), account.apply(other));
    assert!(one.error.is_none() != other.error.is_none(), "{one:?} {other:?}");
    let (one, other) = (account.table(&web_fleet(2)).await, account.table(&web_fleet(2)).await);
    account.apply(one).await;
    assert_eq!(error(&account.apply(other).await), "stale");
    assert_eq!(account.living_names(), ["web-1", "web-2"]);
}

#[tokio::test(start_paused = true)]
async fn user_data_that_changes_after_the_preview_is_not_sent() {
    let account = Account::with_parts(&[]).await;
    let script = account.setup.paths.config.with_file_name("boot.sh");
    std::fs::write(&script, "one").unwrap();
    let preview = account.table(&format!("name = 'new'; {SMALL}; user_data_file = 'boot.sh'")).await;
    std::fs::write(&script, "two").unwrap();
    assert_has(message(&account.apply(preview).await), "has changed since the preview");
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn without_waiting_a_run_ends_while_the_instance_is_on_its_way() {
    let account = Account::with_parts(&[""]).await;
    account.sim.edit(|fleet| (fleet.timing.start, fleet.timing.stop) = (60_000, 60_000));
    account.converge(&format!("name = 'new'; {SMALL}; wait = false; termination_protection = true")).await;
    let report = account.apply(account.table("name = 'web-1'; state = 'stopped'; wait = false").await).await;
    assert_eq!(statuses(&report), [Status::Applied]);
    assert_eq!(account.fleet(), ["t3.small stopping", "t3.small pending"]);
}

#[tokio::test(start_paused = true)]
async fn undoing_a_launch_terminates_only_what_it_launched() {
    let account = Account::with_parts(&[""]).await;
    account.converge(&web_fleet(3)).await;
    let undo = account.preview_undo().await;
    assert_eq!(undo.plan.risks(), [Code::Terminate].into());
    assert_eq!(account.apply(undo).await.error, None);
    assert_eq!(account.living_names(), ["web-1"]);
}

#[tokio::test(start_paused = true)]
async fn undoing_a_launch_lifts_only_the_protection_that_it_turned_on() {
    let account = Account::with_parts(&[]).await;
    let launch = account.converge(&format!("name = 'new'; {SMALL}; termination_protection = true")).await;
    account.edit("new", |instance| instance.stop_protection = true);
    assert_eq!(blockers(&account.preview_undo().await.plan.changes[0]), [Code::StopProtection]);

    account.edit("new", |instance| instance.stop_protection = false);
    assert_eq!(account.apply(account.preview_undo().await).await.error, None);
    assert_eq!(account.living_names(), [""; 0]);
    let again = account.session.preview_undo(&launch.run.unwrap(), Default::default()).await.unwrap();
    assert_eq!(again.plan.changes, []);
}

#[tokio::test(start_paused = true)]
async fn lifting_protection_to_terminate_changes_nothing_the_second_time() {
    let account = Account::with_parts(&["termination_protection = true"]).await;
    let id = account.instance("web-1").id;
    let keys = &format!("instance_ids = ['{id}']; state = 'absent'; termination_protection = false");
    assert_eq!(account.apply(account.table(keys).await).await.error, None);
    assert_eq!(account.living_names(), [""; 0]);
    assert_eq!(account.table(keys).await.plan.changes, []);
}

#[tokio::test(start_paused = true)]
async fn an_address_or_an_interface_goes_to_only_one_instance() {
    let account = Account::with_parts(&["zone = 'eu-west-1b'"; 2]).await;
    let at = |name: &str| {
        format!(
            "name = '{name}'; {SMALL}; vpc_subnet_id = 'subnet-b'; network.private_ip_address = '10.0.64.9'"
        )
    };
    let on = |name: &str| format!("name = '{name}'; {SMALL}; network.interfaces = 'eni-1'");
    for (one, other) in
        [(at("a"), at("b")), (on("a"), on("b")), (on("web-1"), on("b")), (on("web-1"), on("web-2"))]
    {
        let message = account.try_table(&format!("{one}; [[instance]]; {other}")).await.unwrap_err().message;
        assert_has(&message, "request.toml:1 and ");
        assert_has(&message, "both claim");
    }
    let shared = account.try_table("filters.'tag:Role' = 'web'; network.interfaces = 'eni-1'").await;
    assert_has(shared.unwrap_err().brief(), "web-1 and web-2 cannot share it");
    account.converge(&at("a")).await;
    let change = account.table(&at("b")).await.plan.changes.remove(0);
    assert_eq!(blockers(&change), [Code::Mismatch]);
    assert_has(&change.findings[0].message, "10.0.64.9 is in use by a (i-");
}

#[tokio::test(start_paused = true)]
async fn the_simulator_refuses_a_launch_with_an_impossible_volume() {
    let account = Account::with_parts(&[]).await;
    let table =
        format!("name = 'a'; {SMALL}; volumes = [{{ device_name = '/dev/sdf', ebs.volume_size = 1 }}]");
    let mut preview = account.table(&table).await;
    let Action::Instance(InstanceAction::Launch(launch)) = &mut preview.plan.changes[0].steps[0].action
    else {
        panic!()
    };
    launch.blueprint.volumes[0].volume_size = Some(999_999);
    assert_has(message(&account.apply(preview).await), "out of range");
    assert_eq!(account.living().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn launch_is_blocked_rather_than_made_without_groups_that_cannot_be_looked_up() {
    let account = Account::with_parts(&[]).await;
    account.sim.inject(Rule::on("DescribeNetworkInterfaces", Fault::Deny));
    let table = format!("name = 'new'; {SMALL}; network.interfaces = 'eni-1'");
    assert_eq!(blockers(&account.table(&table).await.plan.changes[0]), []);
    let with_groups = account.table(&format!("{table}; security_groups = 'web'")).await;
    assert_eq!(blockers(&with_groups.plan.changes[0]), [Code::Unknown]);
}

#[tokio::test(start_paused = true)]
async fn launch_that_is_denied_says_what_to_ask_for() {
    let account = Account::with_parts(&[]).await;
    account.sim.inject(Rule::on("RunInstances", Fault::Deny));
    let report = account.apply(account.table(&web_fleet(1)).await).await;
    assert_has(first(&report).hint.as_ref().unwrap(), "ask for ec2:RunInstances");
    assert_eq!(account.fleet(), [""; 0]);
}
