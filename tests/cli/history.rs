//! `history` and `undo`, and the demo's own state and journal.

use serde_json::json;

use super::{sandbox, texts};
use crate::support::Sandbox;

fn apply(sandbox: &Sandbox, line: &str) -> String {
    sandbox.run(&format!("{line} --yes -o json")).exits(0).json()["run"].as_str().unwrap().to_owned()
}

fn runs(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    texts(&sandbox.run(&format!("history -o json {flags}")).exits(0).json()["runs"], "/run")
}

#[test]
fn history_lists_runs_newest_first() {
    let sandbox = sandbox();
    let (older, newer) = (apply(&sandbox, "protect --name web-1"), apply(&sandbox, "stop --name web-2"));
    assert_eq!(runs(&sandbox, ""), [newer.as_str(), &older]);
    assert_eq!(runs(&sandbox, "--limit 1"), [newer]);
    sandbox.run("history").exits(0).prints("protect web-1").prints("Operator/demo");
}

#[test]
fn a_run_shows_who_where_the_diff_and_each_step() {
    let sandbox = sandbox();
    let run = apply(&sandbox, "resize --name web-1 --type t3.large --allow downtime");
    let shown = sandbox.run(&format!("history {run}")).exits(0);
    let shown = shown.prints("assumed-role/Operator").prints("111122223333 · eu-west-1");
    shown.prints("t3.small → t3.large").prints("✓ stop").prints("✓ start");
    sandbox.run("history zzzzzz").exits(1).says("no run zzzzzz").says("refit history");
}

#[test]
fn accounts_and_endpoints_keep_their_runs_apart() {
    let (sandbox, other) = (sandbox(), sandbox());
    let run = apply(&sandbox, "protect --name web-1");
    sandbox.run(&format!("undo {run} --yes --endpoint-url {}", other.endpoint())).exits(1).says("no run");
    sandbox.sim().edit(|fleet| fleet.account = "444455556666".into());
    assert_eq!(runs(&sandbox, ""), [""; 0]);
}

#[test]
fn undo_returns_each_instance_to_its_own_type() {
    let sandbox = sandbox();
    sandbox.sim().edit(|fleet| fleet.instance_mut("web-2").unwrap().instance_type = "t3.micro".into());
    let run =
        apply(&sandbox, "resize --name web-1 --name web-2 --name spare --type m5.large --allow downtime");
    let writes = sandbox.writes();
    sandbox.run(&format!("undo {run} --yes")).exits(3).says("--allow downtime");
    sandbox.run(&format!("undo {run} --allow downtime")).exits(3).says("no terminal");
    sandbox
        .run(&format!("undo {run} --allow downtime --check --exit-code"))
        .exits(4)
        .prints("m5.large → t3.micro");
    assert_eq!(sandbox.writes(), writes);

    apply(&sandbox, &format!("undo {run} --allow downtime"));
    assert_eq!(
        ["web-1", "web-2", "spare"].map(|name| sandbox.type_and_state(name)),
        ["t3.small running", "t3.micro running", "t3.small stopped"]
    );
    assert_eq!(sandbox.run("history last -o json").json()["runs"][0]["undoes"], json!(run));
}

#[test]
fn undo_leaves_a_value_that_has_moved_since() {
    let sandbox = sandbox();
    apply(&sandbox, "tag --name web-1 --set Env=staging");
    sandbox
        .sim()
        .edit(|fleet| drop(fleet.instance_mut("web-1").unwrap().tags.insert("Env".into(), "qa".into())));
    sandbox.run("undo last --yes").exits(3).prints("moved").says("qa");
    assert_eq!(sandbox.writes(), ["CreateTags"]);
}

#[test]
fn undo_says_that_a_terminated_instance_cannot_come_back() {
    let sandbox = sandbox();
    apply(&sandbox, "terminate --name web-1");
    sandbox.run("undo last --yes").exits(3).says("terminated");
    assert_eq!(sandbox.writes(), ["TerminateInstances"]);
}

#[test]
fn undo_in_another_region_names_the_right_one() {
    let sandbox = sandbox();
    apply(&sandbox, "protect --name web-1");
    sandbox.run("undo last --yes --region us-east-1").exits(3).says("--region eu-west-1`");
}

#[test]
fn a_suggested_command_goes_to_the_same_account_when_pasted() {
    let (elsewhere, sandbox) = (sandbox(), sandbox());
    sandbox.write("my config.toml", "");
    let flags = format!("--endpoint-url {} --config 'my config.toml'", elsewhere.endpoint());
    for flags in [flags.as_str(), "--demo=fresh"] {
        let applied = sandbox.run(&format!("tag --name web-1 --set A=b --yes {flags}")).exits(0);
        let (_, suggested) = applied.stdout.trim_end_matches(['`', '\n']).rsplit_once("· `refit ").unwrap();
        sandbox.run(&format!("{suggested} --yes")).exits(0).prints("1 applied");
    }
    assert_eq!(elsewhere.writes(), ["CreateTags", "DeleteTags"]);
    assert_eq!(sandbox.sim().calls(), []);
}

#[test]
fn the_demo_needs_no_account_and_calls_nothing() {
    let sandbox =
        sandbox().without("AWS_ACCESS_KEY_ID").without("AWS_SECRET_ACCESS_KEY").without("AWS_REGION");
    sandbox.run("--demo protect --name web-1 --check").exits(0).prints("(demo)");
    assert_eq!(sandbox.sim().calls(), []);
}

#[test]
fn the_demo_keeps_its_own_state_and_journal_until_it_is_started_over() {
    let sandbox = sandbox();
    let note = |demo: &str| {
        sandbox.run(&format!("{demo} list instances --name web-1 -o json")).json()["instances"][0]["tags"]["Note"].clone()
    };
    let real = apply(&sandbox, "tag --name web-1 --set Note=real");
    let demo = apply(&sandbox, "tag --name web-1 --set Note=demo --demo");
    assert_eq!([note(""), note("--demo")], ["real", "demo"]);
    assert_eq!([runs(&sandbox, ""), runs(&sandbox, "--demo")], [[real.clone()], [demo]]);

    assert_eq!([note("--demo=fresh"), note("--demo")], [json!(null), json!(null)]);
    assert_eq!([runs(&sandbox, ""), runs(&sandbox, "--demo")], [vec![real], vec![]]);
}

#[test]
fn a_damaged_demo_says_how_to_start_over() {
    let sandbox = sandbox();
    sandbox.write(sandbox.data().join("demo/cloud.json"), "{");
    sandbox.run("--demo list stacks").exits(1).says("--demo=fresh");
    sandbox.run("--demo=fresh list stacks").exits(0);
}

#[test]
fn the_demo_is_not_started_over_under_a_live_run() {
    let sandbox = sandbox();
    let mut running = sandbox.spawn("--demo resize --name web-1 --type m7i.xlarge --allow downtime --yes");
    running.wait_for_stderr("web-1: stop");
    let before = runs(&sandbox, "--demo");
    sandbox.run("--demo=fresh list").exits(3).says(&format!("run {} is still running", before[0]));
    assert_eq!(runs(&sandbox, "--demo"), before);

    running.signal(crate::support::Signal::SIGKILL);
    running.finish();
    assert_eq!(runs(&sandbox, "--demo=fresh"), [""; 0]);
}
