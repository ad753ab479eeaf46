//! The progress bar of a run.

use refit::sim::State;

use super::sandbox;
use crate::support::Sandbox;

const RESIZE: &str = "resize --tag Role=web --type t3.large --allow downtime --yes";

/// web-2 stays `stopping` until [`let_it_stop`].
fn held_half_way() -> Sandbox {
    let sandbox = sandbox();
    sandbox.sim().edit(|fleet| fleet.instance_mut("web-2").unwrap().stuck_stop = true);
    sandbox
}

fn let_it_stop(sandbox: &Sandbox) {
    sandbox.wait_for(|sim| sim.instance("web-2").unwrap().state == State::Stopping);
    sandbox.sim().edit(|fleet| {
        let instance = fleet.instance_mut("web-2").unwrap();
        (instance.stuck_stop, instance.state) = (false, State::Stopped);
    });
}

#[test]
fn a_terminal_shows_a_bar_that_is_gone_at_the_end() {
    let sandbox = held_half_way();
    let mut terminal = sandbox.terminal(RESIZE, 80, 60);
    terminal.wait_for("1 of 2 done").wait_for("━━━━━━━━━━━━╸─");
    let_it_stop(&sandbox);
    let screen = terminal.exits(0).text();
    assert!(!screen.contains("of 2 done") && screen.contains("web-2: stop\n"), "{screen}");
    terminal.assert_restored();
}

#[test]
fn a_pipe_gets_plain_lines_and_no_bar() {
    let sandbox = held_half_way();
    let process = sandbox.spawn(RESIZE);
    let_it_stop(&sandbox);
    let said = process.finish().exits(0).says("web-2: stop\n").stderr;
    assert!(!said.contains(['\r', '\u{1b}', '━', '─']), "{said}");
}
