//! The question that a writing verb asks in a terminal.

use super::{WEB_1, sandbox};
use crate::support::{Sandbox, Signal, Terminal, key};

fn asking(sandbox: &Sandbox, line: &str) -> Terminal {
    let mut terminal = sandbox.terminal(line, 120, 200);
    terminal.wait_for("Apply 1 change? [y/N]");
    sandbox.assert_no_writes();
    terminal
}

#[test]
fn yes_applies_the_diff_that_was_shown() {
    let sandbox = sandbox();
    let mut terminal = asking(&sandbox, "stop --name web-1");
    terminal.wait_for("running → stopped").send("y").send(key::ENTER).exits(0).wait_for("1 applied");
    terminal.assert_restored();
    assert_eq!(sandbox.type_and_state("web-1"), "t3.small stopped");
}

#[test]
fn anything_but_yes_changes_nothing() {
    let sandbox = sandbox();
    for keys in ["n\r", key::ENTER, "yep\r", key::CTRL_D, key::CTRL_C] {
        let mut terminal = asking(&sandbox, "stop --name web-1");
        terminal.send(keys).exits(3).wait_for("not confirmed, so nothing was changed").assert_restored();
    }
    sandbox.assert_no_writes();
}

#[test]
fn a_signal_or_a_lost_terminal_at_the_prompt_changes_nothing() {
    let sandbox = sandbox();
    asking(&sandbox, "stop --name web-1").signal(Signal::SIGTERM).exits(3);
    asking(&sandbox, "stop --name web-1").send("y").close().exits(3);
    sandbox.assert_no_writes();
}

#[test]
fn terminating_one_instance_takes_its_name() {
    let sandbox = sandbox();
    let answer = |keys, status| {
        let mut terminal = sandbox.terminal(&format!("terminate --id {WEB_1}"), 120, 40);
        terminal.wait_for("Type web-1 to go ahead:").send(keys).send(key::ENTER).exits(status);
    };
    answer("y", 3);
    answer("web-2", 3);
    sandbox.assert_no_writes();
    answer("web-1", 0);
    assert_eq!(sandbox.type_and_state("web-1"), "t3.small terminated");
}

#[test]
fn terminating_several_takes_their_count() {
    let sandbox = sandbox();
    let mut terminal = sandbox.terminal("terminate --tag Role=web", 120, 40);
    terminal.wait_for("Type 2 to go ahead:").send("2").send(key::ENTER).exits(0);
    assert_eq!(sandbox.writes(), ["TerminateInstances"; 2]);
}

#[test]
fn a_change_made_while_the_prompt_waits_is_stale() {
    let sandbox = sandbox();
    let mut terminal = asking(&sandbox, "resize --name web-1 --type t3.large --allow downtime");
    sandbox.sim().edit(|fleet| fleet.instance_mut("web-1").unwrap().instance_type = "m5.large".into());
    terminal.send("y").send(key::ENTER).exits(3).wait_for("stale").wait_for("was left alone");
    sandbox.assert_no_writes();
    assert_eq!(sandbox.type_and_state("web-1"), "m5.large running");
}

#[test]
fn the_diff_is_shown_before_the_question_even_for_json() {
    let sandbox = sandbox();
    let mut terminal = asking(&sandbox, "stop --name web-1 -o json");
    terminal.wait_for("running → stopped").send("n").send(key::ENTER).exits(3).wait_for("\"not-confirmed\"");
}

#[test]
fn nothing_is_asked_when_nothing_can_be_applied() {
    let sandbox = sandbox();
    for (line, status) in
        [("start --name web-1", 0), ("stop --name db", 3), ("stop --name web-1 --read-only", 3)]
    {
        assert!(!sandbox.terminal(line, 120, 40).exits(status).text().contains("[y/N]"), "{line}");
    }
    sandbox.assert_no_writes();
}
