//! The real binary, headless, against the simulator on loopback.

#![cfg(unix)]

mod bad_input;
mod batch;
mod credentials;
mod doctor;
mod files;
mod guards;
mod help;
mod history;
mod json;
mod launch;
mod list;
mod manual;
mod progress;
mod prompt;
mod recovery;
mod regions;
mod rollout;
mod sign_in;
mod stacks;
mod storage;
mod suggestions;
mod tour;
mod verbs;

use serde_json::Value;

use crate::support::Sandbox;

const WEB_1: &str = "i-0a1b2c3d4e5f60001";

const FLEET: &str = r#"
instance = [
    { name = "web-1", tags = { Role = "web", Env = "prod" } },
    { name = "web-2", tags = { Role = "web", Env = "test" } },
    { name = "db", type = "m5.large", tags = { Env = "prod" }, termination_protection = true, stop_protection = true },
    { name = "spare", state = "stopped" },
]
stack = [{ name = "network", termination_protection = true }, { name = "billing" }]
"#;

fn sandbox() -> Sandbox {
    Sandbox::new(FLEET)
}

/// The Name tag of each instance in a JSON document.
fn names(document: &Value) -> Vec<String> {
    texts(&document["instances"], "/tags/Name")
}

fn statuses(document: &Value) -> Vec<String> {
    texts(&document["changes"], "/status")
}

fn texts(list: &Value, pointer: &str) -> Vec<String> {
    let text = |entry: &Value| entry.pointer(pointer).and_then(Value::as_str).unwrap().to_owned();
    list.as_array().unwrap().iter().map(text).collect()
}
