//! The real binary, headless, against the simulator on loopback.

#![cfg(unix)]

mod prompt;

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
