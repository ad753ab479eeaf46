//! What each writing verb does to the account.

use super::{sandbox, statuses};
use crate::support::Sandbox;

/// Each with the writes that it takes.
const CHANGES: [(&str, &[&str]); 12] = [
    (
        "resize --name web-1 --type t3.large --allow downtime",
        &["StopInstances", "ModifyInstanceAttribute", "StartInstances"],
    ),
    ("resize --name spare --type t3.large", &["ModifyInstanceAttribute"]),
    ("tag --name web-1 --set Owner=me", &["CreateTags"]),
    ("tag --name web-1 --remove Env", &["DeleteTags"]),
    ("protect --name web-1", &["ModifyInstanceAttribute"]),
    ("unprotect --name db --stop", &["ModifyInstanceAttribute"]),
    ("protect --stack billing", &["UpdateTerminationProtection"]),
    ("unprotect --stack network", &["UpdateTerminationProtection"]),
    ("start --name spare", &["StartInstances"]),
    ("stop --name web-1", &["StopInstances"]),
    ("terminate --name web-1", &["TerminateInstances"]),
    ("reboot --name web-1", &["RebootInstances"]),
];

#[test]
fn a_second_run_changes_nothing_unless_it_is_a_reboot() {
    for (line, writes) in CHANGES {
        let sandbox = sandbox();
        sandbox.run(&format!("{line} --yes")).exits(0).prints("1 applied");
        assert_eq!(sandbox.writes(), writes, "{line}");
        let (again, reboot) =
            (sandbox.run(&format!("{line} --yes -o json")).exits(0), line.starts_with("reboot"));
        assert_eq!(again.json()["changed"], reboot, "{line}");
        assert_eq!(sandbox.writes().len(), writes.len() + usize::from(reboot), "{line}");
    }
}

#[test]
fn check_shows_the_change_and_sends_not_even_a_dry_run() {
    let sandbox = sandbox();
    for (line, _) in CHANGES {
        sandbox.run(&format!("{line} --check --yes")).exits(0).prints("1 to change");
    }
    assert!(sandbox.sim().calls().iter().all(|call| !call.is_write() && !call.dry_run));
    sandbox.run("history").exits(0).says("No runs yet");
}

#[test]
fn with_no_terminal_and_no_yes_every_verb_refuses() {
    let sandbox = sandbox();
    for (line, _) in CHANGES {
        sandbox.run(line).exits(3).prints("1 to change").says("add --yes");
    }
    sandbox.assert_no_writes();
}

#[test]
fn read_only_refuses_every_verb() {
    let sandbox = sandbox();
    for (line, _) in CHANGES {
        sandbox.run(&format!("--read-only {line} --yes")).exits(3).says("read-only mode");
    }
    sandbox.run("stop --name web-1 --check --read-only").exits(0);
    assert!(sandbox.sim().calls().iter().all(|call| !call.is_write() && !call.dry_run));
}

#[test]
fn read_only_can_be_set_in_the_config() {
    let sandbox = sandbox();
    sandbox.write("careful.toml", "read_only = true");
    sandbox.run("stop --name web-1 --yes --config careful.toml").exits(3).says("read-only mode");
    let sandbox = sandbox.with_config("read_only = true");
    sandbox.run("stop --name web-1 --yes").exits(3).says("read-only mode");
    sandbox.assert_no_writes();
}

#[test]
fn exit_code_tells_pending_from_clean_and_blocked() {
    let sandbox = sandbox();
    for (name, status) in [("web-1", 4), ("spare", 0), ("db", 3), ("nobody", 1)] {
        sandbox.run(&format!("stop --name {name} --check --exit-code")).exits(status);
    }
    sandbox.run("stop --name web-1 --exit-code --yes").exits(2).says("--check");
    sandbox.assert_no_writes();
}

#[test]
fn results_go_to_stdout_and_progress_to_stderr() {
    let ran = sandbox().run("stop --name web-1 --yes").exits(0);
    let ran = ran.prints("running → stopped").prints("refit undo").says("web-1: stop");
    assert!(!ran.stdout.contains("web-1: stop") && !ran.stderr.contains('→'), "{ran}");
}

#[test]
fn a_running_instance_is_resized_only_if_downtime_is_allowed() {
    let sandbox = sandbox();
    sandbox.run("resize --name web-1 --type t3.large --yes").exits(3).says("--allow downtime");
    sandbox.run("resize --name web-1 --type t3.large --check").exits(3);
    sandbox.assert_no_writes();
    sandbox.run("resize --name web-1 --type t3.large --yes --allow downtime").exits(0);
    assert_eq!(sandbox.type_and_state("web-1"), "t3.large running");
}

#[test]
fn each_risk_needs_its_own_consent() {
    let sandbox = Sandbox::new(r#"instance = [{ name = "worker", auto_scaling_group = "workers" }]"#);
    let resize =
        |allow: &str| sandbox.run(&format!("resize --name worker --type t3.large --check --allow {allow}"));
    resize("downtime").exits(3).says("workers").says("--allow auto-scaling");
    resize("downtime,auto-scaling").exits(0);
    resize("auto-scaling --allow downtime").exits(0);
}

#[test]
fn a_resize_keeps_the_power_state_unless_told_otherwise() {
    let sandbox = sandbox();
    sandbox.run("resize --name spare --type t3.large --yes").exits(0);
    assert_eq!(sandbox.type_and_state("spare"), "t3.large stopped");
    sandbox.run("resize --name spare --type t3.xlarge --state running --yes").exits(0);
    assert_eq!(sandbox.type_and_state("spare"), "t3.xlarge running");
    sandbox.run("resize --name spare --type t3.small --state stopped --yes").exits(0);
    assert_eq!(sandbox.type_and_state("spare"), "t3.small stopped");
}

#[test]
fn tags_are_set_removed_renamed_and_purged() {
    let sandbox = sandbox();
    let tags_after = |edit: &str| {
        sandbox.run(&format!("tag --name web-1 --yes {edit}")).exits(0);
        let tags = sandbox.instance("web-1").tags;
        tags.iter().map(|(key, value)| format!("{key}:{value}")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        tags_after("--set A=x=y --set B= --remove Env --rename Role=Job"),
        "A:x=y B: Job:web Name:web-1"
    );
    assert_eq!(tags_after("--purge --set Name=web-1"), "Name:web-1");
    assert_eq!(sandbox.instance("web-2").tags.len(), 3);
}

#[test]
fn the_two_protections_are_independent() {
    let sandbox = sandbox();
    sandbox.run("protect --name web-1 --stack billing --yes").exits(0);
    sandbox.run("unprotect --name db --stop --yes").exits(0);
    for instance in ["web-1", "db"].map(|name| sandbox.instance(name)) {
        assert!(instance.termination_protection && !instance.stop_protection, "{}", instance.name);
    }
    assert!(sandbox.sim().stack("billing").unwrap().termination_protection);
}

#[test]
fn protection_is_never_lifted_on_the_side() {
    let sandbox = sandbox();
    sandbox.run("terminate --name db --yes").exits(3).prints("termination-protection");
    sandbox
        .run("resize --name db --type m5.xlarge --allow downtime --yes")
        .exits(3)
        .prints("stop-protection");
    sandbox.assert_no_writes();
}

#[test]
fn one_blocked_change_holds_back_the_rest_unless_it_is_skipped() {
    let sandbox = sandbox();
    sandbox.run("stop --tag Env=prod --yes").exits(3).says("--skip-blocked");
    sandbox.assert_no_writes();
    let ran = sandbox.run("stop --tag Env=prod --yes --skip-blocked -o json").exits(0);
    let mut statuses = statuses(&ran.json());
    statuses.sort();
    assert_eq!(statuses, ["applied", "blocked"]);
    assert_eq!(
        ["web-1", "db"].map(|name| sandbox.type_and_state(name)),
        ["t3.small stopped", "m5.large running"]
    );
}

#[test]
fn a_name_that_is_missing_beside_others_blocks_the_run() {
    let sandbox = sandbox();
    sandbox.run("stop --name web-1 --name web-9 --yes").exits(3).says("web-9");
    sandbox.run("stop --name web-9 --yes").exits(1).says("nothing matches --name web-9");
    sandbox.assert_no_writes();
}

#[test]
fn a_name_that_matches_nothing_is_not_counted_among_the_unchanged() {
    let ran = sandbox().run("start --name web-1 --name web-2 --name nosuch --check").exits(3);
    ran.prints("1 blocked, 2 unchanged");
}
