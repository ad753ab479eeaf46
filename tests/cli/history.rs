//! `history` and `undo`.

use serde_json::json;

use super::{apply, runs, sandbox};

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
fn undo_in_another_region_names_the_right_one() {
    let sandbox = sandbox();
    apply(&sandbox, "protect --name web-1");
    sandbox.run("undo last --yes --region us-east-1").exits(3).says("--region eu-west-1`");
}
