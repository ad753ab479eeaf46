//! The flags and settings that steer a resize, and what is reported when it goes wrong.

use refit::sim::{Fault, Rule};

use super::{FLEET, sandbox, statuses};
use crate::support::Sandbox;

const RESIZE: &str = "resize --name old --type m5.large --allow downtime --yes";

#[test]
fn instances_are_resized_one_at_a_time_unless_a_batch_is_given() {
    let stopped_before_the_first_start = |config: &str, flags: &str| {
        let sandbox = sandbox().with_config(config);
        sandbox
            .run(&format!("resize --tag Role=web --type t3.large --allow downtime --yes {flags}"))
            .exits(0);
        let early = sandbox.sim().writes().into_iter().take_while(|call| call.action != "StartInstances");
        early.filter(|call| call.action == "StopInstances").flat_map(|call| call.ids).count()
    };
    assert_eq!(stopped_before_the_first_start("", ""), 1);
    assert_eq!(stopped_before_the_first_start("", "--batch 2"), 2);
    assert_eq!(stopped_before_the_first_start("rollout.batch = 2", "--batch 1"), 1);
}

#[test]
fn a_resize_that_cannot_start_is_rolled_back_and_halts_the_rest() {
    let sandbox =
        Sandbox::new(&format!("sold_out = ['m5.large']{FLEET}")).with_config("timeouts.capacity = '0s'");
    let line = "resize --tag Role=web --type m5.large --allow downtime --yes -o json";
    let ran = sandbox.run(line).exits(1).says("InsufficientInstanceCapacity");
    assert_eq!(statuses(&ran.json()), ["rolled_back", "skipped"]);
    assert_eq!(
        statuses(&sandbox.run(&format!("{line} --max-failures 1")).exits(1).json()),
        ["rolled_back"; 2]
    );
    assert_eq!(["web-1", "web-2"].map(|name| sandbox.type_and_state(name)), ["t3.small running"; 2]);
}

#[test]
fn failed_status_checks_roll_back_unless_told_otherwise() {
    for (flags, status, end) in [
        ("", 1, "m4.large running"),
        ("--no-rollback", 1, "m5.large running"),
        ("--gate running", 0, "m5.large running"),
    ] {
        let sandbox =
            Sandbox::new(r#"instance = [{ name = "old", type = "m4.large", nvme_driver = false }]"#)
                .with_config("timeouts.checks = '1s'");
        let report = sandbox.run(&format!("{RESIZE} {flags}")).exits(status).stdout;
        assert_eq!(report.contains("`aws ec2 get-console-output --instance-id i-"), status == 1, "{report}");
        assert_eq!(report.contains("--no-rollback"), flags.is_empty(), "{report}");
        assert_eq!(sandbox.type_and_state("old"), end, "{flags}");
    }
}

#[test]
fn downtime_and_the_new_address_are_reported() {
    let sandbox = Sandbox::new(r#"instance = [{ name = "old", public_ip = "auto" }]"#);
    let before = sandbox.instance("old").public_ip;
    let change = &sandbox.run(&format!("{RESIZE} -o json")).exits(0).json()["changes"][0];
    let after = sandbox.instance("old").public_ip;
    assert_ne!(after, before);
    assert_eq!(change["new_public_ip"].as_str(), after.as_deref());
    assert!(change["downtime_seconds"].is_u64(), "{change}");
}

#[test]
fn a_rollback_that_fails_says_so_loudly_and_gives_a_command_that_works() {
    let sandbox = Sandbox::new(r#"instance = [{ name = "old" }]"#).with_config("timeouts.capacity = '0s'");
    let sold_out = Fault::refuse(500, "InsufficientInstanceCapacity", "Insufficient capacity.");
    sandbox.sim().inject(Rule::on("StartInstances", sold_out).real_only());
    let document = sandbox.run(&format!("{RESIZE} -o json")).exits(1).says("LEFT STOPPED").json();
    assert_eq!(document["changes"][0]["left_stopped"], true);
    assert_eq!(document["instances"][0]["state"]["name"], "stopped");
    assert_eq!(sandbox.type_and_state("old"), "t3.small stopped");

    sandbox.sim().clear_faults();
    let suggested = document["error"]["hint"].as_str().unwrap().split('`').nth(1).unwrap();
    sandbox.run(&format!("{} --yes", suggested.strip_prefix("refit ").unwrap())).exits(0);
    assert_eq!(sandbox.type_and_state("old"), "t3.small running");
}

#[test]
fn a_stuck_stop_is_forced_only_with_consent() {
    let sandbox = Sandbox::new(r#"instance = [{ name = "old", stuck_stop = true }]"#)
        .with_config("timeouts.stop = '1s'");
    let forced = || sandbox.sim().writes().iter().any(|call| call.params.contains_key("Force"));
    sandbox.run(RESIZE).exits(1).says("--allow force-stop");
    assert!(!forced());
    sandbox.run("history last").prints("state stopping");
    // The short limit would bind the forced stop too.
    sandbox.write("default.toml", "");
    let resumed = sandbox.run("resume --allow force-stop --yes --config default.toml").exits(0);
    assert!(!resumed.stderr.contains("failed"), "{resumed}");
    assert!(forced());
    assert_eq!(sandbox.type_and_state("old"), "m5.large running");
}

#[test]
fn the_cause_of_a_failure_is_given_once_on_each_stream() {
    for (status, code) in [(400, "OperationNotPermitted"), (500, "InsufficientInstanceCapacity")] {
        let sandbox =
            Sandbox::new(r#"instance = [{ name = "old" }]"#).with_config("timeouts.capacity = '200ms'");
        let tries = if status == 500 { 2 } else { 1 };
        let refusal = Rule::on("StartInstances", Fault::refuse(status, code, "no"));
        sandbox.sim().inject(refusal.real_only().times(tries));
        let ran = sandbox.run(RESIZE).exits(1);
        assert_eq!([&ran.stdout, &ran.stderr].map(|text| text.matches(code).count()), [1, 1], "{ran}");
    }
}

#[test]
fn a_flag_overrides_the_request_file_and_that_the_config_on_whether_to_drain() {
    let group = "[[target_group]]\nname = 'web'\ndelay = 0\ntargets = [{ instance = 'web-1' }, { instance = 'web-2' }]";
    for (config, keys, flags, drains) in [
        ("", "", "", false),
        ("", "", "--drain --min-healthy 50%", true),
        ("rollout.drain = true", "", "", true),
        ("rollout.drain = false", "drain = true\nmin_healthy = 1", "", true),
        ("", "drain = true", "--no-drain", false),
    ] {
        let sandbox = Sandbox::new(&format!("{FLEET}\n{group}")).with_config(config);
        let file = sandbox
            .write("r.toml", format!("{keys}\n[[instance]]\nname = 'web-1'\ninstance_type = 't3.large'"));
        let plan = file.with_extension("plan");
        sandbox
            .run(&format!("plan {} --out {} --allow downtime {flags}", file.display(), plan.display()))
            .exits(0);
        sandbox.run(&format!("apply {} --yes", plan.display())).exits(0);
        let registered = sandbox.sim().writes().iter().any(|call| call.action == "RegisterTargets");
        assert_eq!(
            (registered, sandbox.sim().fleet().target_groups[0].dropped),
            (drains, (!drains).into()),
            "{config} {keys} {flags}"
        );
    }
}

#[test]
fn a_floor_needs_a_drain_and_a_count_or_percentage() {
    let sandbox = sandbox();
    sandbox.run(&format!("{RESIZE} --min-healthy 2")).exits(2).says("--drain");
    sandbox.run(&format!("{RESIZE} --drain --min-healthy half")).exits(2).says("percentage");
    let file = sandbox.write("r.toml", "min_healthy = 2\n[[instance]]\nname = 'web-1'");
    sandbox.run(&format!("apply {} --yes", file.display())).exits(2).says("drain = true");
    sandbox.assert_no_writes();
}

fn with_target_groups(count: usize) -> Sandbox {
    let groups: String = (0..count).map(|it| format!("{{ name = 'group-{it}' }},")).collect();
    Sandbox::new(&format!("instance = [{{ name = 'old' }}]\ntarget_group = [{groups}]"))
}

#[test]
fn only_a_long_scan_of_target_groups_leaves_a_few_lines_on_stderr() {
    for (groups, lines) in [(3, 0..=0), (35, 2..=5)] {
        let ran = with_target_groups(groups).run(&format!("{RESIZE} -o json")).exits(0);
        assert_eq!(statuses(&ran.json()), ["applied"]);
        let is_progress = |it: &&str| it.starts_with("reading target groups: ") && it.ends_with(" of 35");
        assert!(lines.contains(&ran.stderr.lines().filter(is_progress).count()), "{}", ran.stderr);
        assert_eq!(ran.stderr.contains("reading target groups"), groups == 35);
    }
}

#[test]
fn a_terminal_shows_a_long_scan_on_one_line_and_clears_it() {
    let sandbox = with_target_groups(35);
    let mut terminal =
        sandbox.terminal("resize --name old --type m5.large --allow downtime --check", 100, 40);
    terminal.wait_for(" of 35").wait_for("m5.large").exits(0);
    assert!(!terminal.text().contains("reading target groups"), "{}", terminal.text());
}
