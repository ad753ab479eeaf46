//! The demo's own state and journal.

use refit::sim::Sim;
use serde_json::json;

use super::{apply, runs, sandbox};
use crate::support::Signal;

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
    sandbox.run("--demo list").exits(0);
    let demo = Sim::persistent(&sandbox.data().join("demo/cloud.json")).unwrap();
    // So that the run lasts until it is killed.
    demo.edit(|fleet| fleet.instance_mut("web-1").unwrap().stuck_stop = true);
    let mut running = sandbox.spawn("--demo resize --name web-1 --type m7i.xlarge --allow downtime --yes");
    running.wait_for_stderr("web-1: stop");
    let before = runs(&sandbox, "--demo");
    sandbox.run("--demo=fresh list").exits(3).says(&format!("run {} is still running", before[0]));
    assert_eq!(runs(&sandbox, "--demo"), before);

    running.signal(Signal::SIGKILL);
    running.finish();
    assert_eq!(runs(&sandbox, "--demo=fresh"), [""; 0]);
}

#[test]
fn the_demo_has_a_second_region_and_a_second_account() {
    let sandbox = sandbox();
    let both = "--demo --profile demo --profile demo-test";
    let tag = format!("tag --tag Role=db --set Seen=yes --yes {both} --region eu-west-1 --region us-east-1");
    sandbox.run(&tag).exits(0).prints("db-replica-us").prints("--demo --profile demo-test --region");
    sandbox.run(&format!("list --tag Seen=yes {both}")).exits(0).prints("444455556666 (demo-test)");
    sandbox.run("--demo=fresh list --tag Seen=yes --profile demo-test").exits(0).says("No instances");
}
