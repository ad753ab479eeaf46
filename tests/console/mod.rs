//! The console: in this process on a paused clock, and as the real binary in a pseudo-terminal.

mod accounts;
mod advice;
mod audits;
mod batch;
mod browsing;
mod cached;
mod choices;
mod desk;
mod draining;
mod files;
mod groups;
mod guards;
mod history;
mod hostile;
mod manual;
mod owner;
mod regions;
mod review;
mod screens;
mod stacks;
mod staging;
mod tasks;
#[cfg(unix)]
mod terminal;
mod trouble;
mod type_picker;
mod volumes;

use desk::Desk;

/// Transitions last, so that there is something to watch.
const FLEET: &str = r#"
timing = { stop = 4000, start = 2000, checks = 3000, terminate = 2000 }
sold_out = ["c7i.4xlarge"]
instance = [
    { name = "web-1", tags = { Env = "prod", Role = "web", Owner = "shop" } },
    { name = "web-2", tags = { Env = "prod", Role = "web", Owner = "search" } },
    { name = "web-10", tags = { Env = "test", Role = "web" } },
    { name = "db", type = "m5.large", termination_protection = true, tags = { Env = "prod" } },
    { name = "scratch", type = "i4i.large" },
    { name = "spare", state = "stopped" },
]
stack = [{ name = "billing" }, { name = "network", termination_protection = true }]
"#;

/// `count` instances named from node-1 on.
fn many(count: usize) -> String {
    (1..=count).map(|number| format!("[[instance]]\nname = \"node-{number}\"\n")).collect()
}
