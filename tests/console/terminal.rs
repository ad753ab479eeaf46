//! The real binary in a pseudo-terminal: every way out gives the terminal back.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use refit::{console::terminal::Screen, sim::State};

use crate::support::{Sandbox, Signal, Terminal, key};

const FLEET: &str = r#"instance = [{ name = "web-1" }, { name = "web-2" }]"#;

fn open(sandbox: &Sandbox) -> Terminal {
    let mut terminal = sandbox.terminal("", 80, 24);
    terminal.wait_for("web-2");
    terminal
}

/// A resize of both instances that has reached the first stop, which lasts until [`let_it_stop`].
fn in_a_resize() -> (Sandbox, Terminal) {
    let sandbox = Sandbox::new(&FLEET.replace(r#""web-1""#, r#""web-1", stuck_stop = true"#));
    let mut terminal = open(&sandbox);
    terminal.send("*rt3.large\ra").wait_for("y apply").send("y");
    sandbox.wait_for_write("StopInstances");
    (sandbox, terminal)
}

fn let_it_stop(sandbox: &Sandbox) {
    sandbox.sim().edit(|fleet| {
        let instance = fleet.instance_mut("web-1").unwrap();
        (instance.stuck_stop, instance.state) = (false, State::Stopped);
    });
}

#[test]
fn the_terminal_is_restored_after_quit_ctrl_c_and_sigterm() {
    let sandbox = Sandbox::new(FLEET);
    open(&sandbox).send("q").exits(0).assert_restored();
    open(&sandbox).send(key::CTRL_C).exits(0).assert_restored();
    open(&sandbox).send("p").wait_for("staged").signal(Signal::SIGTERM).exits(0).assert_restored();
    sandbox.assert_no_writes();
}

#[test]
fn the_terminal_is_restored_before_a_panic_is_printed() {
    const CHILD: &str = "REFIT_TEST_PANIC";
    if std::env::var_os(CHILD).is_some() {
        let _screen = Screen::enter(true, tokio::sync::mpsc::unbounded_channel().0).unwrap();
        std::thread::spawn(|| panic!("a bug on another thread")).join().unwrap_err();
        std::process::exit(70);
    }
    // This test binary, running this one test, stands in for a refit with a bug in it.
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["--nocapture", "the_terminal_is_restored_before_a_panic_is_printed"])
        .env(CHILD, "1")
        .current_dir("/");
    let mut terminal = Terminal::spawn(&command, 120, 24);
    terminal.exits(70).assert_restored();
    assert!(terminal.text().contains("a bug on another thread"), "{}", terminal.text());
    assert!(terminal.bytes().windows(8).any(|bytes| bytes == b"\x1b[?1049h"), "it never took the terminal");
}

#[test]
fn a_bad_config_or_no_terminal_is_an_error_that_leaves_the_terminal_alone() {
    for (config, cause) in [
        ("keys.resize = 't'", "both resize and tags"),
        ("console.stack_columns = ['size']", "no column \"size\""),
    ] {
        let sandbox = Sandbox::new(FLEET).with_config(config);
        sandbox.terminal("", 80, 24).wait_for(cause).exits(2).assert_restored();
    }
    Sandbox::new(FLEET).run("").exits(2).says("the console needs a terminal");
}

#[test]
fn with_no_credentials_the_console_says_what_to_do() {
    let sandbox = Sandbox::new(FLEET).without("AWS_ACCESS_KEY_ID").without("AWS_SECRET_ACCESS_KEY");
    sandbox
        .terminal("", 80, 24)
        .wait_for("credentials")
        .wait_for("refit --demo")
        .wait_for("R try again")
        .send("q")
        .exits(0)
        .assert_restored();
}

#[test]
fn the_demo_needs_no_account_and_remembers_its_state() {
    let sandbox = Sandbox::new(FLEET).without("AWS_ACCESS_KEY_ID").without("AWS_REGION");
    let mut terminal = sandbox.terminal("--demo", 80, 24);
    terminal
        .wait_for("api-1")
        .send("pa")
        .wait_for("y apply")
        .send("y")
        .wait_for("esc close")
        .send("q")
        .wait_for("run ")
        .exits(0);
    sandbox.terminal("--demo", 80, 24).wait_for("api-1").send("4").wait_for("protect api-1");
    assert_eq!(sandbox.sim().calls(), []);
}

#[test]
fn ctrl_c_and_sigterm_in_a_run_restore_the_terminal_and_then_the_instance() {
    for by_signal in [false, true] {
        let (sandbox, mut terminal) = in_a_resize();
        if by_signal { terminal.signal(Signal::SIGTERM) } else { terminal.send(key::CTRL_C) }
            .wait_for("Interrupted")
            .assert_restored();
        let_it_stop(&sandbox);
        terminal.exits(1).wait_for("the run was interrupted");
        assert_eq!(["web-1", "web-2"].map(|name| sandbox.type_and_state(name)), ["t3.small running"; 2]);
    }
}

#[test]
fn a_lost_terminal_in_a_run_strands_nothing() {
    let (sandbox, mut terminal) = in_a_resize();
    terminal.close();
    let_it_stop(&sandbox);
    terminal.exits(1);
    assert_eq!(["web-1", "web-2"].map(|name| sandbox.instance(name).state), [State::Running; 2]);
}

#[test]
fn a_second_ctrl_c_names_what_is_down_and_the_next_start_announces_it() {
    let (sandbox, mut terminal) = in_a_resize();
    terminal
        .send(key::CTRL_C)
        .wait_for("Interrupted")
        .send(key::CTRL_C)
        .exits(1)
        .wait_for("DOWN: web-1")
        .assert_restored();
    let_it_stop(&sandbox);
    let mut terminal = open(&sandbox);
    terminal
        .wait_for("may have left web-1 stopped")
        .send("4r")
        .wait_for("y apply")
        .send("y")
        .wait_for("2 applied");
    assert_eq!(["web-1", "web-2"].map(|name| sandbox.type_and_state(name)), ["t3.large running"; 2]);
}

#[test]
fn a_shell_gets_the_terminal_and_gives_it_back() {
    let sandbox = Sandbox::new(FLEET);
    let script = "#!/bin/sh\necho \"aws $*\"\nread line\necho \"no agent, said $line\" >&2\nexit $line\n";
    let aws = sandbox.write("bin/aws", script);
    fs::set_permissions(&aws, fs::Permissions::from_mode(0o755)).unwrap();
    let sandbox = sandbox.with("PATH", aws.parent().unwrap());
    let mut terminal = open(&sandbox);
    let command =
        format!("aws ssm start-session --target {} --region eu-west-1", sandbox.instance("web-1").id);
    terminal.send("S").wait_for(&command).assert_restored();
    terminal
        .send("0\r")
        .wait_for("web-2")
        .send("jS")
        .wait_for(&format!("--target {}", sandbox.instance("web-2").id));
    terminal.send("3\r").wait_for("cannot open a shell: no agent, said 3");
    fs::remove_file(aws).unwrap();
    terminal.send("S").wait_for("not on PATH").send("q").exits(0).assert_restored();
}

#[test]
fn ctrl_z_gives_the_terminal_back_until_the_job_is_continued() {
    let sandbox = Sandbox::new(FLEET);
    let refit = sandbox.command("");
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-mc", r#""$0"; echo "at the prompt"; read line; fg"#])
        .arg(refit.get_program())
        .envs(refit.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .current_dir(refit.get_current_dir().unwrap());
    let mut terminal = Terminal::spawn(&shell, 80, 24);
    terminal.wait_for("web-2").send("p").wait_for("1 staged");
    terminal.send("\x1a").wait_for("at the prompt").assert_restored();
    terminal.send(key::ENTER).wait_for("1 staged").send("qy").exits(0).assert_restored();
}

#[test]
fn no_color_is_obeyed_and_a_copy_goes_through_the_terminal() {
    let has = |terminal: &Terminal, code: &str| String::from_utf8_lossy(terminal.bytes()).contains(code);
    assert!(has(&open(&Sandbox::new(FLEET)), "38;5;"));
    let sandbox = Sandbox::new(FLEET).with("NO_COLOR", "1");
    let mut terminal = open(&sandbox);
    terminal.send("Y1").wait_for("clipboard").send("q").exits(0);
    assert!(!has(&terminal, "38;5;"));
    assert!(has(
        &terminal,
        &format!("\x1b]52;c;{}", aws_smithy_types::base64::encode(sandbox.instance("web-1").id))
    ));
}

#[test]
fn a_bracketed_paste_is_text_and_a_resize_redraws() {
    let sandbox = Sandbox::new(FLEET);
    let mut terminal = open(&sandbox);
    terminal.send("\x1b[200~*payq\r\x1b[201~").wait_for("it was ignored").resize(40, 8).wait_for("too small");
    terminal.resize(140, 40).wait_for("There are no stacks").send("q").exits(0);
    sandbox.assert_no_writes();
}
