//! `refit volume` and `--snapshot`, in the demo's account.

use serde_json::json;

use super::{blocks, demo, texts};

const MANUAL: &str = include_str!("../../docs/volumes.md");

#[test]
fn growth_needs_its_risk_allowed_and_the_json_has_the_snapshots_and_the_commands() {
    let sandbox = demo();
    let line = "volume --name logs-1 --device sdf --size 2000 --snapshot --yes";
    assert!(sandbox.run(line).exits(3).stderr.contains("--allow volume-growth"));
    sandbox.run("volume --name logs-1 --device sdf --size 1000 --allow volume-growth --yes").exits(3);
    sandbox.assert_no_writes();

    let applied = sandbox.run(&format!("{line} --allow volume-growth -o json")).exits(0).json();
    let change = &applied["changes"][0];
    assert_eq!(
        change["fields"],
        json!([{ "field": "volumes./dev/sdf.size", "before": 1500, "after": 2000 }])
    );
    assert_eq!(
        (&change["monthly_price_difference"], sandbox.sim().disks("logs-1")[1].size),
        (&json!(55.0), 2000)
    );
    let snapshot = sandbox.instance("logs-1").snapshots.remove(0).id;
    assert_eq!(texts(&change["snapshots"], "/snapshot_id"), [&*snapshot]);
    let script = texts(&change["guest_commands"], "").join("\n");
    assert!(std::process::Command::new("sh").args(["-n", "-c", &script]).status().unwrap().success());
    let history = sandbox.run("history last").exits(0).stdout;
    assert!(history.contains(&snapshot) && history.contains("sudo growpart"), "{history}");
}

#[test]
fn bad_arguments_are_refused_before_any_write() {
    let sandbox = demo();
    for arguments in [
        "--name web-1",
        "--size 100",
        "--name web-1 --size 0",
        "--name web-1 --type gp9",
        "--stack billing --size 100",
        "--environment render --size 100",
    ] {
        sandbox.run(&format!("volume {arguments} --yes")).exits(2);
    }
    sandbox.assert_no_writes();
}

#[test]
fn a_stack_cannot_take_the_snapshots_of_a_resize() {
    let sandbox = demo();
    let line = "resize --name billing-1 --type m7i.large --through-owner --snapshot --allow downtime --yes";
    assert!(sandbox.run(line).exits(3).stdout.contains("cannot have snapshots taken"));
    assert_eq!(sandbox.type_and_state("billing-1"), "m5.large running");
}

#[test]
fn the_manual_s_request_file_applies_through_a_saved_plan() {
    let sandbox = demo();
    sandbox.write("r.toml", blocks(MANUAL, "toml")[0]);
    sandbox.run("plan r.toml --out r.plan").exits(0);
    sandbox.run("apply r.plan --yes").exits(0);
    assert_eq!(sandbox.writes(), ["CreateSnapshots", "ModifyVolume"]);
    sandbox.run("plan r.toml --exit-code").exits(0);
}
