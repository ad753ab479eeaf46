//! `refit plan`, `refit apply` and saved plans.

use serde_json::Value;

use super::{names, sandbox, statuses};
use crate::support::Sandbox;

const OWNER: &str = "[[instance]]\nfilters = { \"tag:Role\" = \"web\" }\ntags = { Owner = \"payments\" }\n";

pub(super) fn file(sandbox: &Sandbox, name: &str, text: impl AsRef<[u8]>) -> String {
    sandbox.write(name, text).display().to_string()
}

fn saved(sandbox: &Sandbox, text: &str) -> String {
    let (request, plan) = (file(sandbox, "r.toml", text), file(sandbox, "r.plan", ""));
    sandbox.run(&format!("plan {request} --out {plan}")).exits(0).prints("Saved.");
    sandbox.assert_no_writes();
    plan
}

#[test]
fn a_file_is_previewed_then_applied_once() {
    let sandbox = sandbox();
    let path = file(&sandbox, "r.toml", OWNER);
    let preview = sandbox.run(&format!("plan {path} --exit-code -o json")).exits(4).json();
    assert_eq!((&preview["check"], statuses(&preview)), (&Value::Bool(true), vec!["planned".to_owned(); 2]));
    sandbox.assert_no_writes();
    sandbox.run(&format!("apply {path} --yes")).exits(0);
    assert_eq!(sandbox.instance("web-2").tags["Owner"], "payments");
    let again = sandbox.run(&format!("apply {path} --yes -o json")).exits(0).json();
    assert_eq!(
        (&again["changed"], names(&again)),
        (&Value::Bool(false), vec!["web-1".into(), "web-2".into()])
    );
}

#[test]
fn json_a_byte_order_mark_and_crlf_give_the_same_plan() {
    let sandbox = sandbox();
    let json = "{\n\"instance\": [{ \"filters\": { \"tag:Role\": \"web\" }, \"tags\": { \"Owner\": \"payments\" } }]\n}";
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let plan = |name, text: &str| {
        sandbox.run(&format!("plan {} -o json", file(&sandbox, name, text))).exits(0).json()
    };
    let clean = plan("a.toml", OWNER);
    assert_eq!(statuses(&clean).len(), 2);
    assert_eq!(plan("b.toml", &windows(OWNER)), clean);
    assert_eq!(plan("c.json", json), clean);
    assert_eq!(plan("d.txt", &windows(json)), clean);
}

#[test]
fn an_error_names_the_file_the_line_and_the_key() {
    let sandbox = sandbox();
    let table =
        |lines: &str| format!("[[instance]]\nname = \"db\"\n\n[[instance]]\nname = \"web-1\"\n{lines}\n");
    let cases = [
        (
            "r.toml",
            table("instance_typ = \"t3.small\""),
            "r.toml:6: instance.instance_typ",
            "did you mean instance_type?",
        ),
        ("r.toml", table("state = \"runing\""), "r.toml:6: instance.state", "did you mean running?"),
        (
            "r.toml",
            table("[instance.tags]\nA = \"b\"\nVersion = 1.10"),
            "r.toml:8: instance.tags.Version",
            "in quotes",
        ),
        ("r.toml", table("tags = { On = true }"), "r.toml:6: instance.tags.On", "in quotes"),
        ("r.toml", table("tags = { Until = 2027-01-01 }"), "r.toml:6: instance.tags.Until", "in quotes"),
        ("r.toml", table("tags = { \"aws:x\" = \"\" }"), "r.toml:6: instance.tags.aws:x", "another prefix"),
        ("r.toml", table("stop_protection = \"yes\""), "r.toml:6: instance.stop_protection", "no quotes"),
        ("r.toml", table("state = “running”"), "r.toml:6: it is not valid TOML", "curly"),
        ("r.toml", "[instance]\nname = \"db\"".into(), "r.toml:1: instance", "double brackets"),
        (
            "r.toml",
            "[[instance]]\nstate = \"absent\"".into(),
            "r.toml:1: instance: it selects nothing",
            "add name",
        ),
        (
            "r.toml",
            "[[instance]]\ninstance_ids = []".into(),
            "r.toml:2: instance.instance_ids",
            "at least one",
        ),
        ("r.toml", "allow = [\"downtim\"]".into(), "r.toml:1: allow", "did you mean downtime?"),
        ("r.toml", "format = 2\nnew = 1".into(), "r.toml:1: format", "upgrade"),
        ("r.toml", String::new(), "r.toml: it asks for nothing", "[[instance]]"),
        ("r.toml", "# padding\n".repeat(110_000), "larger than 1 MiB", "split"),
        (
            "r.json",
            "{\"instance\": [{\n\"name\": \"db\",\n\"tag\": {}}]}".into(),
            "r.json:3: instance.tag",
            "did you mean tags?",
        ),
        (
            "r.json",
            "{\"instance\": [{\n\"name\": \"db\",\n\"name\": \"x\"}]}".into(),
            "r.json:3",
            "name is given twice",
        ),
    ];
    for (name, text, place, advice) in cases {
        sandbox.run(&format!("apply {} --yes", file(&sandbox, name, text))).exits(2).says(place).says(advice);
    }
    assert_eq!(sandbox.sim().calls(), []);
}

#[test]
fn entries_that_agree_are_merged_and_entries_that_differ_are_both_named() {
    let sandbox = sandbox();
    let with = |tags: &str| {
        file(&sandbox, "r.toml", format!("{OWNER}[[instance]]\nname = \"web-2\"\ntags = {tags}"))
    };
    let clash = sandbox.run(&format!("apply {} --yes", with("{ Owner = \"search\" }"))).exits(2);
    clash.says("r.toml:1 and ").says("r.toml:4 want different things of web-2").says("tag Owner is payments");
    sandbox.assert_no_writes();
    sandbox.run(&format!("apply {} --yes", with("{ Owner = \"payments\", Tier = \"2\" }"))).exits(0);
    let tags = sandbox.instance("web-2").tags;
    assert_eq!((&*tags["Owner"], &*tags["Tier"]), ("payments", "2"));
}

#[test]
fn a_request_or_a_plan_for_another_place_is_refused() {
    let sandbox = sandbox();
    let plan = saved(&sandbox, OWNER);
    sandbox.run(&format!("apply {plan} --yes --region us-east-1")).exits(3).says("region eu-west-1");
    for place in ["account = \"999988887777\"", "region = \"us-east-1\""] {
        let path = file(&sandbox, "r.toml", format!("{place}\n{OWNER}"));
        sandbox.run(&format!("apply {path} --yes")).exits(3).says("the request is for");
    }
    sandbox.assert_no_writes();
}

#[test]
fn a_saved_plan_is_refused_at_another_endpoint_that_looks_the_same() {
    let (sandbox, twin) = (sandbox(), sandbox());
    let plan = saved(&sandbox, OWNER);
    let ran = sandbox.run(&format!("apply {plan} --yes --endpoint-url {}", twin.endpoint())).exits(3);
    ran.says("the plan is for").says(sandbox.endpoint()).says(twin.endpoint());
    sandbox.assert_no_writes();
    twin.assert_no_writes();
}

#[test]
fn a_saved_plan_does_what_was_saved_whatever_the_file_says_now() {
    let sandbox = sandbox();
    let plan = saved(&sandbox, OWNER);
    file(&sandbox, "r.toml", OWNER.replace("payments", "search"));
    sandbox.run(&format!("apply {plan} --yes")).exits(0);
    assert_eq!(sandbox.instance("web-1").tags["Owner"], "payments");
}

#[test]
fn a_stale_plan_says_what_moved_and_writes_nothing() {
    let moves = [
        ("web-2", "Owner", "search", "web-2: tag Owner was (none) in the preview, and is now search"),
        ("web-2", "Role", "api", "web-2 no longer matches"),
        ("db", "Role", "web", "db now matches too"),
    ];
    for (name, key, value, cause) in moves {
        let sandbox = sandbox();
        let plan = saved(&sandbox, OWNER);
        sandbox
            .sim()
            .edit(|fleet| drop(fleet.instance_mut(name).unwrap().tags.insert(key.into(), value.into())));
        sandbox.run(&format!("apply {plan} --yes")).exits(3).says("stale").says(cause);
        sandbox.assert_no_writes();
    }
}

#[test]
fn a_saved_plan_that_was_cut_short_is_not_taken_for_a_request() {
    let sandbox = sandbox();
    let plan = saved(&sandbox, OWNER);
    sandbox.write(&plan, &std::fs::read(&plan).unwrap()[..500]);
    sandbox.run(&format!("apply {plan} --yes")).exits(2).says("save it again");
    sandbox.assert_no_writes();
}

#[test]
fn saving_a_plan_never_overwrites_another_kind_of_file() {
    let sandbox = sandbox();
    let path = file(&sandbox, "r.toml", OWNER);
    sandbox.run(&format!("plan {path} --out {path}")).exits(1).says("not a plan");
    assert_eq!(std::fs::read_to_string(path).unwrap(), OWNER);
}

#[test]
fn a_null_is_refused_rather_than_taken_for_a_key_that_was_left_out() {
    let sandbox = sandbox();
    for (text, key) in [
        (r#"{"instance": [{"name": "x", "exact_count": null}]}"#, "instance.exact_count"),
        (
            r#"{"instance": [{"name": null, "filters": {"tag:Role": "web"}, "state": "stopped"}]}"#,
            "instance.name",
        ),
        (r#"{"account": null, "instance": [{"name": "web-1", "state": "stopped"}]}"#, "account"),
    ] {
        sandbox.write("r.json", text);
        sandbox.run("apply r.json --yes").exits(2).says(&format!("{key}: it is null"));
    }
    sandbox.assert_no_writes();
    assert!(!sandbox.run("schema").exits(0).stdout.contains("null"));
}

#[test]
fn a_plan_is_not_saved_over_other_json_that_has_a_key_called_plan() {
    let sandbox = sandbox();
    let other = sandbox.write("billing.json", r#"{"plan": "pro"}"#);
    sandbox.write("r.toml", OWNER);
    sandbox.run("plan r.toml --out billing.json").exits(1).says("something that is not a plan is there");
    assert_eq!(std::fs::read_to_string(other).unwrap(), r#"{"plan": "pro"}"#);
    sandbox.run("apply billing.json").exits(2).says("plan: there is no such key");
}

#[test]
fn a_batch_launch_template_is_sent_as_the_id_or_the_name_that_it_was_given_as() {
    let sandbox = sandbox();
    for (template, complaint) in
        [("id = 'my-template'", "it is not an id"), ("name = 'lt-0123456789abcdef0'", "it is not a name")]
    {
        sandbox.write(
            "r.toml",
            format!(
                "[[compute_environment]]\ncompute_environment_name = 'a'\nlaunch_template = {{ {template} }}"
            ),
        );
        sandbox.run("plan r.toml").exits(2).says(complaint);
    }
}
