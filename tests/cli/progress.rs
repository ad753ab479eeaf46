//! The progress bar of a run.

use super::{hold_stop, release_stop};

const RESIZE: &str = "resize --tag Role=web --type t3.large --allow downtime --yes";

#[test]
fn a_terminal_shows_a_bar_that_is_gone_at_the_end() {
    let sandbox = hold_stop("web-2");
    let mut terminal = sandbox.terminal(RESIZE, 80, 60);
    terminal.wait_for("1 of 2 done").wait_for("━━━━━━━━━━━━╸─");
    release_stop(&sandbox, "web-2");
    let screen = terminal.exits(0).text();
    assert!(!screen.contains("of 2 done") && screen.contains("web-2: stop\n"), "{screen}");
    terminal.assert_restored();
}

#[test]
fn a_pipe_gets_plain_lines_and_no_bar() {
    let sandbox = hold_stop("web-2");
    let process = sandbox.spawn(RESIZE);
    release_stop(&sandbox, "web-2");
    let said = process.finish().exits(0).says("web-2: stop\n").stderr;
    assert!(!said.contains(['\r', '\u{1b}', '━', '─']), "{said}");
}
