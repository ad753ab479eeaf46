//! The real binary, headless, against the simulator on loopback.

#![cfg(unix)]

mod accounts;
mod advise;
mod aws_files;
mod bad_input;
mod batch;
mod certificates;
mod columns;
mod conditions;
mod credentials;
mod demo;
mod diff;
mod doctor;
mod files;
mod guards;
mod help;
mod history;
mod hooks;
mod json;
mod json_format;
mod launch;
mod launch_like;
mod limits;
mod list;
mod manual;
mod output;
mod owner;
mod pipes;
mod progress;
mod prompt;
mod recovery;
mod regions;
mod rollout;
mod sign_in;
mod spreadsheets;
mod stacks;
mod storage;
mod suggestions;
mod team;
mod timeline;
mod tour;
mod unmet;
mod verbs;
mod volumes;

use std::{fs, path::Path};

use clap::CommandFactory;
use refit::{
    cli::Args,
    sim::{Fleet, Instance, State},
};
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

/// The demo's account, without its waits.
fn demo() -> Sandbox {
    let mut fleet = Fleet::demo().unwrap();
    fleet.timing = Default::default();
    Sandbox::serving(fleet)
}

/// An account with an instance of each name.
fn named(names: impl IntoIterator<Item = impl Into<String>>) -> Sandbox {
    let mut fleet = Fleet::default();
    fleet
        .instances
        .extend(names.into_iter().map(|name| Instance { name: name.into(), ..Instance::default() }));
    Sandbox::serving(fleet)
}

/// Gives the id of the run.
fn apply(sandbox: &Sandbox, line: &str) -> String {
    sandbox.run(&format!("{line} --yes -o json")).exits(0).json()["run"].as_str().unwrap().to_owned()
}

/// The ids in the history, newest first.
fn runs(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    texts(&sandbox.run(&format!("history -o json {flags}")).exits(0).json()["runs"], "/run")
}

/// The names of the instances that are listed.
fn selected(sandbox: &Sandbox, selector: &str) -> String {
    names(&sandbox.run(&format!("list instances -o json {selector}")).exits(0).json()).join(" ")
}

/// The instance stays `stopping` until [`release_stop`], which holds a run at a known point.
fn hold_stop(name: &str) -> Sandbox {
    let sandbox = sandbox();
    sandbox.sim().edit(|fleet| fleet.instance_mut(name).unwrap().stuck_stop = true);
    sandbox
}

fn release_stop(sandbox: &Sandbox, name: &str) {
    sandbox.wait_for(|sim| sim.instance(name).unwrap().state == State::Stopping);
    sandbox.sim().edit(|fleet| {
        let instance = fleet.instance_mut(name).unwrap();
        (instance.stuck_stop, instance.state) = (false, State::Stopped);
    });
}

/// Every file that refit keeps for itself, as one text: the journal, the log and the cache.
fn stored(sandbox: &Sandbox) -> String {
    fn read(path: &Path) -> String {
        if path.is_dir() {
            return fs::read_dir(path).unwrap().map(|entry| read(&entry.unwrap().path())).collect();
        }
        String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
    }
    let caches = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let caches = sandbox.command("").get_current_dir().unwrap().join(caches);
    read(&sandbox.data()) + &if caches.exists() { read(&caches) } else { String::new() }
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

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

fn verbs() -> Vec<String> {
    Args::command().get_subcommands().map(|verb| verb.get_name().to_owned()).collect()
}

/// The fenced blocks of a Markdown page.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split(&format!("```{language}\n")).skip(1).filter_map(|rest| rest.split("```").next()).collect()
}
