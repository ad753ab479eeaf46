//! Every key that format 1 of the JSON output has, with its type. Lines may be added to the fixture,
//! and none may be changed or removed.

use std::collections::BTreeSet;

use refit::model::{RunState, Status};
use serde_json::{Value, json};

use super::demo;

/// Objects whose keys are the operator's own.
const FREE_FORM: [&str; 3] = ["tags", "parameters", "outputs"];

fn walk(path: &str, value: &Value, found: &mut BTreeSet<String>) {
    found.insert(path.to_owned());
    let kind = match value {
        Value::Null => return,
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "text",
        Value::Array(items) => {
            items.iter().for_each(|item| walk(&format!("{path}[]"), item, found));
            "list"
        }
        Value::Object(keys) => {
            for (key, inner) in keys.iter().filter(|_| !FREE_FORM.iter().any(|name| path.ends_with(name))) {
                walk(&format!("{path}.{key}"), inner, found);
            }
            "object"
        }
    };
    found.insert(format!("{path} {kind}"));
}

#[test]
fn no_key_of_format_1_is_renamed_removed_or_given_another_type() {
    let sandbox = demo();
    sandbox.write("fleet.toml", include_str!("../../assets/examples/fleet.toml"));
    sandbox.write("gateway.toml", include_str!("../../assets/examples/gateway.toml"));
    sandbox.write("remark.toml", "[[instance]]\nname = 'web-1'\nkey_name = 'other'");
    let parts =
        ["outputs", "resources", "events", "template", "drift"].map(|part| format!("stack billing {part}"));
    let lines = [
        "list instances --name web-1 --protection",
        "list stacks",
        "list environments",
        "plan fleet.toml",
        "plan gateway.toml",
        "plan remark.toml",
        "stack checkout change-sets",
        "stack checkout --change-set spring-sale",
        "deploy --stack billing --parameter RetentionDays=14 --check",
        "resize --name web-1 --type t3.large --allow downtime --yes",
        "terminate --name db-primary --check",
        "advise --name warehouse-1",
        "history",
        "history --name web-1 --cloudtrail",
        "doctor",
    ];
    let mut found = BTreeSet::new();
    for line in lines.into_iter().chain(parts.iter().map(String::as_str)) {
        walk("", &sandbox.run(&format!("{line} -o json")).json(), &mut found);
    }
    let pinned: Vec<_> = include_str!("../fixtures/json-format-1.txt").lines().collect();
    assert!(pinned.len() > 200, "the fixture is cut short");
    assert_eq!(Vec::from_iter(pinned.into_iter().filter(|line| !found.contains(*line))), [""; 0]);
}

#[test]
fn statuses_of_changes_and_runs_keep_their_names() {
    use Status::{Applied, Blocked, Failed, Planned, RolledBack, Skipped, Unknown};
    assert_eq!(
        json!([Planned, Applied, Blocked, Failed, RolledBack, Skipped, Unknown]),
        json!(["planned", "applied", "blocked", "failed", "rolled_back", "skipped", "unknown"])
    );
    let states = [
        RunState::Running,
        RunState::Unfinished,
        RunState::Abandoned,
        RunState::Applied,
        RunState::RolledBack,
        RunState::Failed,
        RunState::Partial,
    ];
    assert_eq!(
        json!(states),
        json!(["running", "unfinished", "abandoned", "applied", "rolled_back", "failed", "partial"])
    );
}
