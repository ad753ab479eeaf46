//! A home that cannot be written, and a journal or cache that cannot be read: in both front ends.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
};

use refit::sim::{Fault, Rule};
use rusqlite::Connection;

use super::{WEB_1, apply, sandbox, texts};
use crate::support::{Finished, Process, Sandbox, Signal};

const PREVIEW: &str = "resize --name web-1 --type t3.large --allow downtime --check";

fn journal(sandbox: &Sandbox) -> PathBuf {
    sandbox.data().join("journal.sqlite")
}

fn tag(sandbox: &Sandbox, value: &str) -> String {
    apply(sandbox, &format!("tag --name web-1 --set A={value}"))
}

/// Prices get one short try, which a busy machine can miss.
fn priced_preview(sandbox: &Sandbox) -> Finished {
    let mut previews = (0..5).map(|_| sandbox.run(PREVIEW).exits(0));
    previews.find(|ran| ran.stdout.contains("/month")).expect("no preview had prices")
}

fn damage(sandbox: &Sandbox, statement: &str, run: &str) {
    assert_ne!(Connection::open(journal(sandbox)).unwrap().execute(statement, [run]).unwrap(), 0);
}

/// Permissions would not stop root, but a file in place of the folder does.
fn homeless() -> Sandbox {
    let sandbox = sandbox();
    let file = sandbox.write("file", "");
    ["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"]
        .into_iter()
        .fold(sandbox, |sandbox, variable| sandbox.with(variable, &file))
}

#[test]
fn a_home_that_cannot_be_written_is_named_and_browsing_goes_on() {
    let sandbox = homeless();
    sandbox.run("list").exits(0).prints("web-1").says("cannot write the log").says("permissions");
    priced_preview(&sandbox).prints("t3.small → t3.large").says("cannot write the cache");
    sandbox.run("tag --name web-1 --set A=b --yes").exits(1).says("cannot write the journal");
    let mut console = sandbox.terminal("", 200, 24);
    console.wait_for("web-2").wait_for("✗ cannot").send("4").wait_for("cannot read the journal");
    console.send("q").exits(0);
    sandbox.assert_no_writes();
}

#[test]
fn the_demo_can_be_browsed_from_a_home_that_cannot_be_written() {
    homeless().run("--demo list").exits(0).prints("web-1").says("can be browsed but not changed");
}

#[test]
fn a_damaged_or_newer_journal_is_named_and_left_as_it_is() {
    type Spoiler = fn(PathBuf);
    let spoilers: [(Spoiler, &str); 2] = [
        (|path| fs::write(path, "not a database".repeat(99)).unwrap(), "move it aside"),
        (
            |path| Connection::open(path).unwrap().pragma_update(None, "user_version", 2).unwrap(),
            "upgrade refit",
        ),
    ];
    for (spoil, hint) in spoilers {
        let sandbox = sandbox();
        tag(&sandbox, "1");
        spoil(journal(&sandbox));
        let stored = fs::read(journal(&sandbox)).unwrap();
        sandbox.run("list").exits(0).prints("web-1").says("warning: cannot read the journal").says(hint);
        sandbox.run("history").exits(1).says(hint);
        sandbox.run("doctor").exits(1).says(hint);
        sandbox
            .run("tag --name web-1 --set A=2 --check")
            .exits(0)
            .prints("only a start can be applied")
            .prints(hint);
        sandbox.run("tag --name web-1 --set A=2 --yes").exits(1).says(hint);
        sandbox.terminal("", 400, 24).wait_for("web-2").wait_for(hint).send("q").exits(0);
        assert_eq!(sandbox.writes(), ["CreateTags"]);
        assert!(fs::read(journal(&sandbox)).unwrap() == stored, "the journal was changed");
    }
}

#[test]
fn one_damaged_entry_hides_only_its_own_run() {
    for statement in [
        "UPDATE events SET event = '{' WHERE run = ?1",
        "UPDATE runs SET plan = x'ff00' WHERE id = ?1",
        "UPDATE runs SET started = 'soon' WHERE id = ?1",
    ] {
        let sandbox = sandbox();
        let (sound, damaged) = (tag(&sandbox, "1"), tag(&sandbox, "2"));
        damage(&sandbox, statement, &damaged);
        let warning = format!("cannot read run {damaged}");
        let listed = sandbox.run("history -o json").exits(0).says(&warning).json();
        assert_eq!((texts(&listed["runs"], "/run"), &listed["partial"]), (vec![sound.clone()], &true.into()));
        // The run before it must not pass for the last.
        sandbox.run("undo last --yes").exits(1).says(&warning);
        assert_eq!(sandbox.instance("web-1").tags["A"], "2");
        sandbox.terminal("", 80, 24).wait_for("web-2").send("4").wait_for(&warning).wait_for(&sound);
    }
}

#[test]
fn a_damaged_run_keeps_its_claims_until_it_is_abandoned() {
    let sandbox = sandbox();
    sandbox.sim().inject(Rule::on("ModifyInstanceAttribute", Fault::HangAfter).real_only().times(1));
    let process = sandbox.spawn("resize --name web-1 --type t3.large --allow downtime --yes");
    sandbox.wait_for_write("ModifyInstanceAttribute");
    let run = texts(&sandbox.run("history -o json").json()["runs"], "/run").remove(0);
    damage(&sandbox, "UPDATE runs SET plan = '{' WHERE id = ?1", &run);
    let abandon = format!("resume {run} --abandon --yes");
    sandbox.run(&abandon).exits(3).says("another refit is working");
    process.signal(Signal::SIGKILL);
    process.finish();

    let held = format!("still holds {WEB_1}");
    sandbox.run("list").exits(0).says(&held);
    sandbox.terminal("", 400, 24).wait_for(&held);
    sandbox.run("resume --yes").exits(1).says(&format!("refit resume {run} --abandon"));
    sandbox.run("tag --name web-1 --set A=1 --yes").exits(3).prints("unfinished-run");
    sandbox.run("tag --name web-2 --set A=1 --yes").exits(0);
    sandbox.run("start --name web-1 --yes").exits(0);
    sandbox.run(&format!("{abandon} --read-only")).exits(3);
    sandbox.run(&abandon).exits(0).prints("is abandoned");
    tag(&sandbox, "1");
}

#[test]
#[cfg(target_os = "linux")]
fn a_damaged_cache_is_filled_again_and_a_newer_one_is_left_alone() {
    let sandbox = sandbox();
    let cache = sandbox.write("file", "").with_file_name(".cache/refit");
    let expected = priced_preview(&sandbox).stdout;
    // The console keeps files of its own, with every price in them.
    sandbox.terminal("", 400, 24).wait_for(" 70  10.0.0.13").send("q").exits(0);
    let inside = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = inside(cache).filter(|it| !it.ends_with("listings")).flat_map(inside).collect();
    let spoil = |text| files.iter().for_each(|file| fs::write(file, text).unwrap());

    spoil("{");
    let mended = priced_preview(&sandbox).says("it was damaged").prints(&expected);
    assert_eq!(mended.stderr.matches("warning").count(), 1);
    assert_eq!(sandbox.run(PREVIEW).exits(0).stderr, "");

    const NEWER: &str = r#"{"format":2}"#;
    spoil(NEWER);
    priced_preview(&sandbox).says("upgrade refit").prints(&expected);
    sandbox.terminal("", 400, 24).wait_for("web-2").wait_for("upgrade refit");
    assert!(files.iter().all(|file| fs::read_to_string(file).unwrap() == NEWER));
}

#[test]
fn the_last_context_of_a_newer_refit_is_left_alone() {
    let sandbox = sandbox();
    let path = sandbox.write(sandbox.data().join("last-context.json"), r#"{"format":2}"#);
    sandbox.terminal("", 80, 24).wait_for("web-2").send("q").exits(0);
    assert_eq!(fs::read_to_string(path).unwrap(), r#"{"format":2}"#);
}

/// Runs refit so that no file can grow.
fn limited(sandbox: &Sandbox, line: &str) -> Finished {
    let refit = sandbox.command(line);
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "ulimit -f 0; exec \"$@\"", "sh"]).arg(refit.get_program()).args(refit.get_args());
    shell.env_clear().envs(refit.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Process::spawn(shell).finish()
}

#[test]
fn a_limit_on_file_sizes_is_met_like_a_full_disk() {
    let sandbox = sandbox();
    limited(&sandbox, "list").exits(0).prints("web-1").says("cannot write the log").says("free space");
    limited(&sandbox, "doctor").says("cannot write the log");
    limited(&sandbox, "tag --name web-1 --set A=b --yes").exits(1).says("cannot write the journal");
    sandbox.assert_no_writes();
}

#[test]
fn a_demo_that_cannot_be_saved_still_previews_a_stack_and_keeps_its_state() {
    let sandbox = sandbox();
    sandbox.run("--demo tag --name web-1 --set Kept=yes --yes").exits(0);
    limited(&sandbox, "--demo deploy --stack billing --parameter DatabaseName=ledger --check")
        .exits(3)
        .prints("forces replacement")
        .says("can be browsed but not changed");
    sandbox.run("--demo list --tag Kept=yes").exits(0).prints("web-1");
}

#[test]
fn a_demo_that_cannot_be_cleared_can_be_browsed_afresh() {
    let sandbox = sandbox();
    sandbox.write(sandbox.data().join("demo"), "a file, which cannot be removed as a folder");
    sandbox.run("--demo=fresh list").exits(0).prints("web-1").says("can be browsed but not changed");
}
