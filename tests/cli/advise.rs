//! `refit advise`.

use std::fs;

use refit::sim::{Fault, Rule};
use serde_json::Value;

use super::{demo, texts};
use crate::support::Sandbox;

const FLEET: &str = r#"
reserved_instances = [{ type = "c6i.2xlarge", count = 1, days_left = -3 }]
instance = [
    { name = "big", type = "m6i.2xlarge", cpu = 5, load = { memory = 10, dimensions = ["InstanceId", "InstanceType"] } },
    { name = "tight", type = "c6i.large", cpu = 40, load = { memory = 90 } },
    { name = "blind", type = "c6i.2xlarge", cpu = 5 },
    { name = "new", age_days = 3 },
    { name = "off", state = "stopped", disks = [{ size = 2000, type = "gp2" }] },
    { name = "pinned", type = "m6i.2xlarge", cpu = 5, tags = { "refit:advice" = "off" } },
]
"#;

fn advice(sandbox: &Sandbox, name: &str) -> Value {
    sandbox.run(&format!("advise --name {name} -o json")).exits(0).json()["advice"][0].clone()
}

fn metrics_read(sandbox: &Sandbox) -> Vec<String> {
    let calls = sandbox.sim().calls().into_iter().filter(|call| call.action == "GetMetricData");
    calls.flat_map(|call| call.ids).collect()
}

#[test]
fn json_has_an_entry_for_each_instance_with_the_largest_saving_first() {
    let sandbox = Sandbox::new(FLEET);
    let document =
        sandbox.run("advise -o json --read-only").exits(0).says("33 metrics of 4 instances").json();
    let all = &document["advice"];
    assert_eq!(texts(all, "/name"), ["big", "blind", "off", "tight", "new", "pinned"]);
    assert_eq!(
        texts(all, "/verdict"),
        ["oversized", "oversized", "unknown", "undersized", "unknown", "unknown"]
    );
    assert_eq!(
        (&all[0]["proposed_type"], &all[0]["monthly_price_difference"]),
        (&"t3a.large".into(), &(-225.42).into())
    );
    assert_eq!((&all[2]["proposed_type"], &all[2]["volumes"][0]["iops"]), (&Value::Null, &6000.into()));
    assert!(!all.to_string().contains("reservation"), "a retired one counts");
    assert!(document["advice_totals"]["notes"].to_string().contains("Savings Plans"));
    for name in ["off", "pinned"] {
        assert!(!metrics_read(&sandbox).contains(&sandbox.instance(name).id), "{name} was paid for");
    }
    sandbox.assert_no_writes();
}

#[test]
fn only_the_first_look_and_a_refresh_are_paid_for() {
    let sandbox = Sandbox::new(FLEET);
    sandbox.run("advise").exits(0).says("costs under $0.01").prints("on offer").prints("Savings Plans");
    let paid = metrics_read(&sandbox).len();
    sandbox
        .run("advise --reasons")
        .exits(0)
        .prints("so its memory is not cut")
        .prints("only 3 days of history");
    sandbox.run("advise -o csv").exits(0).prints("oversized,m6i.2xlarge,t3a.large,280.32,-225.42,");
    assert_eq!(metrics_read(&sandbox).len(), paid);
    sandbox.run("advise --refresh").exits(0);
    assert_eq!(metrics_read(&sandbox).len(), 2 * paid);
}

#[test]
fn saved_proposals_apply_and_the_history_before_them_is_then_left_out() {
    let sandbox = Sandbox::new(FLEET);
    let path = sandbox.write("marker", "").with_file_name("advice.toml");
    sandbox.run("advise --out advice.toml").exits(0).says("refit plan advice.toml");
    let text = fs::read_to_string(&path).unwrap();
    assert!(text.contains("# big, now m6i.2xlarge\n# Over 62 days CPU peaked at"), "{text}");
    sandbox.run("advise --out advice.toml").exits(1).says("choose another name");
    sandbox.assert_no_writes();
    sandbox.run("apply advice.toml --allow downtime --yes").exits(0);
    assert_eq!(sandbox.type_and_state("big"), "t3a.large running");
    assert_eq!(sandbox.instance("big").credits, "unlimited");
    assert_eq!(sandbox.writes().iter().filter(|write| write.contains("ModifyVolume")).count(), 1);
    assert_eq!(advice(&sandbox, "off")["volumes"], serde_json::json!([]));
    assert_eq!(sandbox.type_and_state("pinned"), "m6i.2xlarge running");
    assert!(advice(&sandbox, "big")["reasons"][0].as_str().unwrap().contains("since its resize"));
}

#[test]
fn the_journal_tells_of_a_resize_that_came_before_any_read() {
    let sandbox = Sandbox::new(FLEET);
    sandbox.run("resize --name blind --type c6i.xlarge --allow downtime --yes").exits(0);
    sandbox.run("tag --name tight --set Team=shop --yes").exits(0);
    assert_eq!(advice(&sandbox, "blind")["verdict"], "unknown");
    assert_eq!(advice(&sandbox, "tight")["verdict"], "undersized");
}

#[test]
fn a_name_stays_text_in_the_file_the_csv_and_the_table() {
    let name = r#"=1+1\n[[instance]]\nname = 'tight'\nstate = 'absent'\u001b[2J"#;
    let sandbox = Sandbox::new(&FLEET.replace("\"big\"", &format!("\"{name}\"")));
    let path = sandbox.write("marker", "").with_file_name("advice.toml");
    sandbox.run("advise --out advice.toml").exits(0).prints("=1+1␊[[instance]]");
    sandbox.run("advise -o csv").exits(0).prints("'=1+1␊");
    let file: toml::Table = fs::read_to_string(path).unwrap().parse().unwrap();
    assert!(!file.to_string().contains("absent"), "{file}");
}

#[test]
fn denied_metrics_fail_and_denied_extras_are_said() {
    let sandbox = Sandbox::new(FLEET);
    sandbox.sim().inject(Rule::on("GetMetricData", Fault::Deny));
    sandbox.run("advise").exits(1).prints("unknown").says("cloudwatch:GetMetricData is denied");
    sandbox.sim().clear_faults();
    sandbox.sim().inject(Rule::on("DescribeReservedInstances", Fault::Deny));
    sandbox
        .run("advise --name big")
        .exits(0)
        .prints("A reservation may cover it: ec2:DescribeReservedInstances is denied");
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_a_warning() {
    let sandbox = Sandbox::new(FLEET);
    let sandbox = {
        let file = sandbox.write("file", "");
        sandbox.with("XDG_CACHE_HOME", file)
    };
    assert_eq!(advice(&sandbox, "big")["verdict"], "oversized");
}

#[test]
fn the_demo_has_each_verdict_and_sees_the_month_end() {
    let document = demo().run("advise -o json").exits(0).json();
    let of =
        |name: &str| document["advice"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    for (name, verdict) in [
        ("sandbox-3", "idle"),
        ("worker-3", "undersized"),
        ("warehouse-1", "oversized"),
        ("legacy-crm", "old-generation"),
        ("forecast-1", "right"),
        ("forecast-2", "oversized"),
    ] {
        assert_eq!(of(name)["verdict"], verdict, "{}", of(name));
    }
    assert!(of("logs-1")["reasons"].to_string().contains("A reservation for 5 × m6i.large"));
    assert_eq!(of("legacy-ftp")["proposed_type"], Value::Null, "it may lack the ENA driver");
}
