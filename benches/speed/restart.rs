//! A second start of the console, which shows the cached rows before AWS has answered.

use std::time::{Duration, Instant};

use crate::{
    measure::{Samples, peak_memory},
    server,
    support::Sandbox,
};

const INSTANCES: usize = 10_000;
const LATENCY: Duration = Duration::from_millis(500);
const STARTS: usize = 20;

pub fn run() {
    println!("\nA second start with {INSTANCES} instances, {} ms a call", LATENCY.as_millis());
    let sandbox = Sandbox::at(&server::serve(INSTANCES, LATENCY).0, "eu-west-1");
    let [mut first, mut second] = <[Samples; 2]>::default();
    let began = Instant::now();
    let mut terminal = sandbox.terminal("", 140, 40);
    terminal.wait_for(&format!("Instances {INSTANCES}"));
    first.add(began.elapsed());
    terminal.wait_for("refreshed").send("q").exits(0);
    let matches = format!("Instances {}/{INSTANCES}", INSTANCES / server::SHARDS);
    for _ in 0..STARTS {
        let began = Instant::now();
        let mut terminal = sandbox.terminal("", 140, 40);
        terminal.wait_for(&format!("Instances {INSTANCES}")).send("/tag:Shard=s0\r").wait_for(&matches);
        second.add(began.elapsed());
    }
    let mut terminal = sandbox.terminal("", 140, 40);
    terminal.wait_for("cached").wait_for("refreshed");
    first.print("first start to the last row");
    second.print("second start to a search of every row");
    println!("peak memory {:.0} MiB, once the cached rows are replaced", peak_memory(terminal.id()).unwrap());
}
