//! Signals, lost output and crashes in the middle of a resize, and `resume` afterwards.

use std::{
    io::{self, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
};

use refit::sim::{Fault, Rule, State};

use super::{hold_stop, release_stop, sandbox, statuses};
use crate::support::{Process, Sandbox, Signal, key};

const RESIZE: &str = "resize --tag Role=web --type t3.large --allow downtime --yes";

/// For when refit cannot say that it has heard a signal: two more polls give it the time.
fn wait_for_polls(sandbox: &Sandbox) {
    let before = sandbox.sim().calls().len();
    sandbox.wait_for(|sim| sim.calls().len() >= before + 2);
}

fn web(sandbox: &Sandbox) -> [String; 2] {
    ["web-1", "web-2"].map(|name| sandbox.type_and_state(name))
}

#[track_caller]
fn assert_wound_down(sandbox: &Sandbox) {
    assert_eq!(sandbox.instance("web-1").state, State::Running);
    let second = sandbox.instance("web-2").id;
    assert!(sandbox.sim().writes().iter().all(|call| !call.ids.contains(&second)), "web-2 was touched");
    sandbox.run("resume").exits(0).prints("No run is unfinished");
}

/// Kills a run after web-1 has its new type and before it is started. Gives the run's id.
fn crashed() -> (Sandbox, String) {
    let sandbox = sandbox();
    sandbox.sim().inject(Rule::on("ModifyInstanceAttribute", Fault::HangAfter).real_only().times(1));
    let process = sandbox.spawn(RESIZE);
    sandbox.wait_for_write("ModifyInstanceAttribute");
    process.signal(Signal::SIGKILL);
    process.finish();
    assert_eq!(web(&sandbox), ["t3.large stopped", "t3.small running"]);
    let run = sandbox.run("history -o json").json()["runs"][0]["run"].as_str().unwrap().to_owned();
    (sandbox, run)
}

#[test]
fn the_first_signal_brings_the_instance_back_and_starts_nothing_new() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let sandbox = hold_stop("web-1");
        let mut process = sandbox.spawn(&format!("{RESIZE} -o json"));
        sandbox.wait_for_write("StopInstances");
        process.signal(signal);
        process.wait_for_stderr("Interrupted");
        // A supervisor may well send this on top.
        process.signal(Signal::SIGTERM);
        release_stop(&sandbox, "web-1");
        let document = process.finish().exits(1).json();
        assert_eq!(
            (&document["error"]["code"], statuses(&document)[1].as_str()),
            (&"interrupted".into(), "skipped")
        );
        assert_wound_down(&sandbox);
    }
}

#[test]
fn a_second_ctrl_c_exits_at_once_and_names_what_is_down() {
    let sandbox = hold_stop("web-1");
    let mut terminal = sandbox.terminal(RESIZE, 140, 60);
    sandbox.wait_for_write("StopInstances");
    terminal.send(key::CTRL_C).wait_for("Interrupted").send(key::CTRL_C).exits(1);
    terminal.wait_for("DOWN: web-1").wait_for("refit resume").assert_restored();
    assert_eq!(sandbox.writes(), ["StopInstances"]);

    release_stop(&sandbox, "web-1");
    sandbox.run("resume --yes").exits(0);
    assert_eq!(web(&sandbox), ["t3.large running"; 2]);
}

#[test]
fn a_lost_terminal_brings_the_instance_back() {
    let sandbox = hold_stop("web-1");
    let mut terminal = sandbox.terminal(RESIZE, 140, 60);
    sandbox.wait_for_write("StopInstances");
    terminal.close();
    wait_for_polls(&sandbox);
    release_stop(&sandbox, "web-1");
    terminal.exits(1);
    assert_wound_down(&sandbox);
}

#[test]
fn closed_output_never_aborts_a_step() {
    let sandbox = sandbox();
    let mut command = sandbox.command(RESIZE);
    command.stdout(io::pipe().unwrap().1).stderr(io::pipe().unwrap().1);
    Process::spawn(command).finish().exits(0);
    assert_eq!(web(&sandbox), ["t3.large running"; 2]);
}

#[test]
fn blocked_output_holds_up_neither_a_step_nor_a_signal() {
    let (mut full, reader) = UnixStream::pair().unwrap();
    full.set_nonblocking(true).unwrap();
    while full.write(&[0; 4096]).is_ok() {}
    full.set_nonblocking(false).unwrap();

    let sandbox = hold_stop("web-1");
    let mut command = sandbox.command(RESIZE);
    command.stderr(OwnedFd::from(full));
    let process = Process::spawn(command);
    sandbox.wait_for_write("StopInstances");
    process.signal(Signal::SIGTERM);
    wait_for_polls(&sandbox);
    release_stop(&sandbox, "web-1");
    sandbox.wait_for_write("StartInstances");
    assert_eq!(sandbox.type_and_state("web-1"), "t3.small running");
    drop(reader);
    process.finish().exits(1);
    assert_wound_down(&sandbox);
}

#[test]
fn after_a_crash_the_same_command_names_the_run_and_resume() {
    let (sandbox, run) = crashed();
    let (writes, resume) = (sandbox.writes(), format!("refit resume {run}"));
    sandbox.run(RESIZE).exits(3).prints("unfinished-run").says(&resume);
    sandbox.run("resize --name web-1 --type t3.large --yes").exits(3).says(&resume);
    sandbox.run("list instances").exits(0).says("may have left web-1").says(&resume);
    assert_eq!(sandbox.writes(), writes);
}

#[test]
fn every_mention_of_resume_repeats_the_flags_that_chose_the_account() {
    let (sandbox, run) = crashed();
    let ran = sandbox.run(&format!("{RESIZE} --region eu-west-1")).exits(3).to_string();
    let mentions: Vec<_> = ran.split('`').filter(|it| it.starts_with("refit resume")).collect();
    assert!(mentions.len() >= 3, "{ran}");
    for mention in mentions {
        assert!(mention.contains(&*run) && mention.ends_with(" --region eu-west-1"), "{ran}");
    }
}

#[test]
fn a_run_that_loses_its_network_is_announced_and_resumed() {
    let sandbox = hold_stop("web-1").with_config("timeouts.outage = '0s'");
    let process = sandbox.spawn(&format!("{RESIZE} -o json"));
    sandbox.wait_for_write("StopInstances");
    sandbox.sim().inject(Rule::any(Fault::Offline));
    let ran = process.finish().exits(1).says("outcome unknown").says("refit resume");
    assert_eq!(statuses(&ran.json()), ["unknown", "skipped"]);

    sandbox.sim().clear_faults();
    release_stop(&sandbox, "web-1");
    sandbox.run("list").exits(0).says("may have left web-1");
    sandbox.run("resume --yes").exits(0);
    assert_eq!(web(&sandbox), ["t3.large running"; 2]);
}

#[test]
fn resume_shows_what_remains_asks_and_finishes() {
    let (sandbox, run) = crashed();
    let writes = sandbox.writes();
    sandbox.run("resume --check --exit-code").exits(4).prints(&format!("what remains of run {run}"));
    sandbox.run("resume").exits(3).says("--yes");
    sandbox.run("resume --yes --read-only").exits(3);
    assert_eq!(sandbox.writes(), writes);

    assert_eq!(sandbox.run("resume --yes -o json").exits(0).json()["run"], *run);
    assert_eq!(web(&sandbox), ["t3.large running"; 2]);
    assert_eq!(sandbox.run(RESIZE).exits(0).prints("No changes").stderr, "");
    sandbox.run(&format!("resume {run} --yes")).exits(3).says("has ended");
}

#[test]
fn resume_can_go_back() {
    let (sandbox, run) = crashed();
    sandbox.run(&format!("resume {run} --rollback --yes")).exits(0);
    assert_eq!(web(&sandbox), ["t3.small running"; 2]);
    assert_wound_down(&sandbox);
}

#[test]
fn an_abandoned_run_lets_go_and_says_what_is_still_stopped() {
    let (sandbox, _) = crashed();
    let writes = sandbox.writes();
    sandbox.run("resume --abandon").exits(3);
    sandbox.run("resume --abandon --check").exits(0);
    sandbox.run("resume --abandon --yes").exits(0).says("may still be stopped").says("refit start");
    assert_eq!(sandbox.writes(), writes);
    sandbox.run("tag --name web-1 --set A=b --yes").exits(0);
}

#[test]
fn an_unfinished_run_never_blocks_a_start() {
    let (sandbox, _) = crashed();
    sandbox.run("start --name web-1 --yes").exits(0);
    assert_eq!(sandbox.type_and_state("web-1"), "t3.large running");
}

#[test]
fn with_no_journal_only_a_start_goes_ahead() {
    let sandbox = sandbox();
    sandbox.write(sandbox.data(), "a file where the folder should be");
    sandbox.run(RESIZE).exits(1).says("journal");
    sandbox.assert_no_writes();
    sandbox.run("start --name spare --yes").exits(0).says("will not be in the history");
    assert_eq!(sandbox.type_and_state("spare"), "t3.small running");
}

#[test]
fn a_resource_in_a_live_run_is_refused_to_another_process() {
    let sandbox = hold_stop("web-1");
    let first = sandbox.spawn(RESIZE);
    sandbox.wait_for_write("StopInstances");
    sandbox.run("tag --name web-2 --set A=b --yes").exits(3).prints("busy");
    sandbox.run("resume --yes").exits(0).says("is still running in another process").prints("No other run");
    sandbox.run("resume last --yes").exits(3).says("another refit is working");
    assert_eq!(sandbox.writes(), ["StopInstances"]);
    sandbox.run("tag --name db --set A=b --yes").exits(0);
    release_stop(&sandbox, "web-1");
    first.finish().exits(0);
    assert_eq!(web(&sandbox), ["t3.large running"; 2]);
}

#[test]
fn a_plan_confirmed_after_another_process_took_its_resource_is_refused() {
    let sandbox = hold_stop("web-1");
    let mut waiting = sandbox.terminal("tag --name web-2 --set A=b", 120, 40);
    waiting.wait_for("[y/N]");
    let _working = sandbox.spawn(RESIZE);
    sandbox.wait_for_write("StopInstances");
    waiting.send("y").send(key::ENTER).exits(3);
    assert_eq!(sandbox.writes(), ["StopInstances"]);
}

#[test]
fn processes_that_start_together_share_a_new_journal() {
    let sandbox = sandbox();
    let names = ["web-1", "web-2", "db", "spare"];
    for process in names.map(|name| sandbox.spawn(&format!("tag --name {name} --set A=b --yes"))) {
        process.finish().exits(0);
    }
    assert_eq!(sandbox.run("history -o json").json()["runs"].as_array().unwrap().len(), names.len());
}

#[test]
#[cfg(target_os = "linux")]
fn a_suspended_run_is_named_and_never_keeps_its_instance_down() {
    for signal in [Signal::SIGTSTP, Signal::SIGSTOP] {
        let sandbox = sandbox();
        sandbox.sim().inject(Rule::on("ModifyInstanceAttribute", Fault::HangAfter).real_only().times(1));
        let mut process = sandbox.spawn(RESIZE);
        sandbox.wait_for_write("ModifyInstanceAttribute");
        let named = format!("process {}", process.id());
        sandbox.run("start --name web-1 --yes").exits(3).prints(&format!("in {named}"));

        process.signal(signal);
        if signal == Signal::SIGTSTP {
            process.wait_for_stderr("DOWN until then: web-1");
        }
        process.wait_until_suspended();
        let named = format!("suspended {named}");
        sandbox.run("list").exits(0).says(&named).says("may have left web-1");
        sandbox.run("tag --name web-1 --set A=1 --yes").exits(3).prints(&named).prints("kill -CONT");
        sandbox.run("resume last --yes").exits(3).says(&named);
        sandbox.run("start --name web-1 --yes").exits(0);
        assert_eq!(web(&sandbox), ["t3.large running", "t3.small running"]);
        assert_eq!(sandbox.writes(), ["StopInstances", "ModifyInstanceAttribute", "StartInstances"]);
    }
}

#[test]
fn a_resume_that_leaves_a_change_open_offers_no_undo() {
    let sandbox = sandbox();
    sandbox.sim().inject(Rule::on("CreateTags", Fault::Hang).real_only().times(1));
    let process = sandbox.spawn("tag --tag Role=web --set A=b --yes");
    sandbox.wait_for_write("CreateTags");
    process.signal(Signal::SIGKILL);
    process.finish();
    sandbox.sim().edit(|fleet| fleet.instances.retain(|it| it.name != "web-2"));
    let shown = sandbox.run("resume --yes --skip-blocked").prints("1 applied, 1 blocked").stdout;
    assert!(shown.contains("refit history") && !shown.contains("refit undo"), "{shown}");
    assert_eq!(sandbox.instance("web-1").tags["A"], "b");
    sandbox.run("undo last --yes").says("did not finish");
}
