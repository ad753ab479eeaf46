//! The document that `-o json` prints.

use refit::sim::{Fault, Rule};
use serde_json::json;

use super::{WEB_1, keys, names, sandbox, statuses, texts};

const KEYS: [&str; 22] = [
    "format",
    "changed",
    "check",
    "run",
    "error",
    "account",
    "region",
    "partial",
    "unread",
    "changes",
    "instance_ids",
    "instances",
    "stacks",
    "compute_environments",
    "warnings",
    "unmet",
    "notices",
    "runs",
    "timeline",
    "doctor",
    "advice",
    "advice_totals",
];

#[test]
fn the_keys_are_the_same_whatever_the_outcome() {
    let sandbox = sandbox();
    sandbox.sim().inject(Rule::on("CreateTags", Fault::Deny));
    sandbox.sim().inject(Rule::on("StartInstances", Fault::Deny));
    let outcomes = [
        ("list instances", 0, false, None),
        ("stop --name web-1 --check", 0, true, None),
        ("stop --name web-1 --check --exit-code", 4, true, None),
        ("stop --name web-1", 3, false, Some("not-confirmed")),
        ("stop --name web-1 --yes --read-only", 3, false, Some("read-only")),
        ("resize --name web-1 --type t3.large --allow downtime --yes", 3, false, Some("blocked")),
        ("stop --name web-1 --yes", 0, true, None),
        ("stop --name web-1 --yes", 0, false, None),
        ("stop --name db --check", 3, false, Some("blocked")),
        ("tag --name web-1 --set A=b --yes", 1, false, Some("failed")),
        ("terminate --name web-2 --yes", 0, true, None),
        ("undo last --yes", 3, false, Some("blocked")),
        ("resume", 0, false, None),
        ("undo nothing", 1, false, Some("no-run")),
        ("stop --check", 2, false, Some("selector")),
        ("stop --name web-1 --check --config missing.toml", 2, false, Some("config")),
        ("stop --name web-1 --check --bogus", 2, false, Some("arguments")),
        ("doctor --region a --region b", 2, false, Some("arguments")),
        ("history --bogus", 2, false, Some("arguments")),
        ("frobnicate", 2, false, Some("arguments")),
        ("", 2, false, Some("arguments")),
    ];
    let mut shapes = Vec::new();
    for (line, status, changed, error) in outcomes {
        let document = sandbox.run(&format!("{line} -o json")).exits(status).json();
        assert_eq!(keys(&document), KEYS, "{line}");
        assert_eq!(
            json!([document["format"], document["changed"], document["check"], document["error"]["code"]]),
            json!([1, changed, line.contains("--check"), error]),
            "{line}"
        );
        for list in ["changes", "instances"] {
            shapes.extend(document[list].get(0).map(|entry| (list, keys(entry).join(" "))));
        }
    }
    assert_eq!(sandbox.writes(), ["StopInstances", "CreateTags", "TerminateInstances"]);
    shapes.sort();
    shapes.dedup();
    assert_eq!(shapes.len(), 2, "{shapes:#?}");
}

#[test]
fn a_change_names_its_target_fields_and_findings() {
    let sandbox = sandbox();
    let document =
        sandbox.run("resize --name web-1 --type m7i.large --allow downtime --check -o json").json();
    let change = &document["changes"][0];
    assert_eq!(
        ["kind", "id", "name", "account", "region", "status"].map(|key| change[key].as_str().unwrap()),
        ["instance", WEB_1, "web-1", "111122223333", "eu-west-1", "planned"]
    );
    assert_eq!(
        change["fields"],
        json!([{ "field": "instance_type", "before": "t3.small", "after": "m7i.large" }])
    );
    let finding = &change["findings"][0];
    assert_eq!(
        json!([finding["grade"], finding["code"], document["run"]]),
        json!(["risk", "downtime", null])
    );
    assert_eq!(document["instances"][0]["instance_type"], "t3.small");
}

#[test]
fn every_matched_instance_is_returned_as_it_now_is() {
    let sandbox = sandbox();
    let line = "stop --name spare --name web-1 --yes -o json";
    let (first, second) = (sandbox.run(line).exits(0).json(), sandbox.run(line).exits(0).json());
    assert_eq!((statuses(&first), statuses(&second)), (vec!["applied".to_owned()], vec![]));
    assert!(first["run"].is_string() && second["run"].is_null());
    assert_eq!(names(&first), ["web-1", "spare"]);
    assert_eq!(first["instance_ids"], json!([WEB_1, sandbox.instance("spare").id]));
    assert_eq!(first["instance_ids"], second["instance_ids"]);
    assert_eq!(texts(&second["instances"], "/state/name"), ["stopped"; 2]);
    let instance = &first["instances"][0];
    assert_eq!(instance["state"], json!({ "name": "stopped" }));
    assert_eq!(instance["tags"], json!({ "Env": "prod", "Name": "web-1", "Role": "web" }));
    assert!(instance["launch_time"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
}

#[test]
fn a_changed_stack_is_returned_with_its_new_protection() {
    let document = sandbox().run("protect --stack billing --yes -o json").exits(0).json();
    assert_eq!(document["changes"][0]["kind"], "stack");
    assert_eq!(document["stacks"][0]["enable_termination_protection"], true);
}

#[test]
fn a_rename_of_a_key_that_nothing_has_is_a_warning() {
    let document = sandbox().run("tag --name web-1 --rename Nope=X --yes -o json").exits(0).json();
    assert_eq!(document["warnings"][0]["findings"][0]["code"], "tag-missing");
}

#[test]
fn a_check_that_a_guard_would_refuse_says_so_in_the_document() {
    let sandbox = sandbox().with_config("[[guard]]\nread_only = true");
    let document = sandbox.run("tag --name web-1 --set A=b --check -o json").exits(0).json();
    assert_eq!(texts(&document["notices"], "/code"), ["guard"]);
}
