//! The real console in a pseudo-terminal, from a key going in until its frame has come out.

use std::{
    thread,
    time::{Duration, Instant},
};

use crate::{
    measure::{Samples, code_memory, cpu_time, peak_memory},
    server::{self, REGIONS, SHARDS},
    support::{Sandbox, Terminal},
};

const STARTS: usize = 20;
const IDLE: Duration = Duration::from_secs(15);

/// As at a first start, with no cached rows.
fn open(sandbox: &Sandbox, flags: &str) -> Terminal {
    let _ = std::fs::remove_dir_all(format!("{}/refit/listings", sandbox.variable("XDG_CACHE_HOME")));
    sandbox.terminal(flags, 140, 40)
}

fn time(samples: &mut Samples, terminal: &mut Terminal, keys: &str, shown: &str) {
    let began = Instant::now();
    terminal.send(keys).wait_for(shown);
    samples.add(began.elapsed());
}

fn moves(samples: &mut Samples, terminal: &mut Terminal) {
    terminal.send("g").wait_for(" 1 of ");
    (2..300).for_each(|row| time(samples, terminal, "j", &format!(" {row} of ")));
}

fn filters(samples: &mut Samples, terminal: &mut Terminal, filters: &[&str]) {
    for filter in filters {
        terminal.send("/").wait_for("enter keep");
        for end in 1..=filter.len() {
            let typed = &filter[..end];
            // A space changes nothing on the screen.
            if typed.ends_with(' ') {
                terminal.send(" ");
            } else {
                time(samples, terminal, &typed[end - 1..], &format!("· /{typed} "));
            }
        }
        time(samples, terminal, "\x1b", "? help");
    }
}

fn sorts(samples: &mut Samples, terminal: &mut Terminal) {
    for (column, title) in
        [("type", "TYPE"), ("id", "ID"), ("private-ip", "PRIVATE IP"), ("state", "STATE")].repeat(13)
    {
        for arrow in ["↑", "↓"] {
            terminal.send("o").send(column).wait_for(&format!("/ {column} "));
            time(samples, terminal, "\r", &format!("{title} {arrow}"));
        }
    }
    terminal.send("oname\r").wait_until("the order by name", |screen| !screen.contains('↓'));
}

pub fn start() {
    println!("\nStart");
    let (mut first_frame, mut first_rows) = (Samples::default(), Samples::default());
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let unanswered = Sandbox::at(&format!("http://{}", silent.local_addr().unwrap()), "eu-west-1");
    let served = Sandbox::at(&server::serve(10_000, Duration::ZERO).0, "eu-west-1");
    for _ in 0..STARTS {
        for (samples, sandbox, shown) in
            [(&mut first_frame, &unanswered, "? help"), (&mut first_rows, &served, "running")]
        {
            let began = Instant::now();
            let mut terminal = open(sandbox, "");
            terminal.wait_for(shown);
            samples.add(began.elapsed());
        }
    }
    first_frame.print("to the first frame, with no reply");
    first_rows.print("to the first rows of 10,000");
}

pub fn fleet(instances: usize) {
    println!("\nThe console with {instances} instances");
    // A refresh in the middle would be measured as idling.
    let sandbox = Sandbox::at(&server::serve(instances, Duration::ZERO).0, "eu-west-1")
        .with_config("console.refresh = '1h'");
    let [mut load, mut loading, mut moving, mut filtering, mut sorting, mut staging] =
        <[Samples; 6]>::default();
    let loaded = |terminal: &Terminal| terminal.text().contains("refreshed");
    while loading.0.len() < 300 {
        let mut terminal = open(&sandbox, "");
        terminal.wait_for("running");
        while !loaded(&terminal) {
            filters(&mut loading, &mut terminal, &["web-1"]);
        }
    }
    let began = Instant::now();
    let mut terminal = open(&sandbox, "");
    terminal.wait_for("refreshed");
    load.add(began.elapsed());
    moves(&mut moving, &mut terminal);
    filters(
        &mut filtering,
        &mut terminal,
        &["worker-12", "wkr9", "tag:Role=api type:t3", "10.0.3"].repeat(5),
    );
    sorts(&mut sorting, &mut terminal);
    terminal.wait_until("the flags", |screen| {
        screen.lines().all(|it| !it.contains("unknown") || it.contains("targets"))
    });
    let before = cpu_time(terminal.id());
    thread::sleep(IDLE);
    let idle = cpu_time(terminal.id()).saturating_sub(before).div_duration_f64(IDLE) * 100.0;
    let (memory, code) = (peak_memory(terminal.id()).unwrap(), code_memory(terminal.id()).unwrap());

    let staged = instances / SHARDS;
    terminal.send("/tag:Shard=s0\r").wait_for(&format!("Instances {staged}/"));
    time(&mut staging, &mut terminal, "*", &format!("{staged} marked"));
    time(&mut staging, &mut terminal, "t", "Tags of");
    terminal.send("aTeam=x").wait_for("Add Team=x");
    time(&mut staging, &mut terminal, "\r", &format!("{staged} staged"));
    time(&mut staging, &mut terminal, "\x1b", "? help");
    moves(&mut staging, &mut terminal);
    terminal.wait_for(&format!("~ {staged} instances"));

    load.print("start to the last row");
    loading.print("filter key, while loading");
    moving.print("move");
    filtering.print("filter key");
    sorting.print("sort");
    staging.print(&format!("stage {staged} tag edits, and move among them"));
    println!("slowest of those {:.1} ms", staging.percentile(100).as_secs_f64() * 1000.0);
    println!(
        "peak memory {memory:.0} MiB ({code:.0} of code), and {:.0} MiB after staging; idle CPU {idle:.2}%",
        peak_memory(terminal.id()).unwrap()
    );
}

pub fn regions() {
    const PAGE: usize = 50;
    println!("\n3 accounts × {REGIONS} regions, {PAGE} instances each, 200 ms a call");
    let sandbox = Sandbox::at(&server::serve(PAGE, Duration::from_millis(200)).0, "eu-west-1");
    let profile = |number| {
        format!(
            "[profile p{number}]\naws_access_key_id = AKIA00000000000{number}\naws_secret_access_key = dummy\n"
        )
    };
    sandbox.write(".aws/config", [1, 2, 3].map(profile).concat());
    let mut samples = Samples::default();
    for _ in 0..5 {
        let began = Instant::now();
        let mut terminal = open(&sandbox, "--profile p1 --profile p2 --profile p3 --region all");
        terminal.wait_for(&format!("Instances {}", 3 * REGIONS * PAGE));
        samples.add(began.elapsed());
    }
    samples.print("start to the last row");
}
