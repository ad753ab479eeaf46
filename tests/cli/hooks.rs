//! Hooks as real processes: where their commands come from, what they are told, and how they end.

use nix::sys::signal::{Signal, kill};

use super::{sandbox, stored};
use crate::support::Sandbox;

const RESIZE: &str = "resize --type t3.large --allow downtime --yes";

#[test]
fn a_hook_gets_the_instances_facts_as_variables_and_never_as_part_of_its_command() {
    let name = "$(touch hacked); `touch hacked`";
    let sandbox = Sandbox::new(&format!("instance = [{{ name = '{name}', tags.Role = 'web' }}]"));
    let instance = sandbox.instance(name);
    let hook =
        r#"'echo "[$REFIT_INSTANCE_NAME] $REFIT_INSTANCE_ID $REFIT_OLD_TYPE $REFIT_NEW_TYPE $REFIT_TAGS"'"#;
    let ran = sandbox.run(&format!("{RESIZE} --tag Role=web -o json --before {hook}")).exits(0);
    let ran = ran.says(&format!("[{name}] {} t3.small t3.large {{", instance.id)).says(r#""Role":"web""#);
    assert_eq!(ran.json()["changes"][0]["steps"][0], "run the before hook");
    assert!(!sandbox.command("").get_current_dir().unwrap().join("hacked").exists());
}

#[test]
fn a_flag_wins_over_the_config_and_neither_a_command_nor_its_output_is_stored() {
    let sandbox = sandbox().with_config("[hooks]\nbefore = 'echo hunter$((1+1))'\nafter = 'exit 1'");
    sandbox.run(&format!("{RESIZE} --name web-1 --after ''")).exits(0).says("hunter2");
    assert!(stored(&sandbox).contains("before") && !stored(&sandbox).contains("hunter"));
    let demo = sandbox.run("--demo resize --type t3.large --allow downtime --name web-1 --check").exits(0);
    assert!(!demo.stdout.contains("hook"), "{demo}");
}

#[test]
fn no_file_can_bring_a_command_and_a_saved_plan_asks_for_its_hooks_again() {
    let sandbox = sandbox();
    let table = "allow = ['downtime']\n[[instance]]\nname = 'web-1'\ninstance_type = 't3.large'";
    for text in [
        format!("before = 'true'\n{table}"),
        format!("{table}\nafter = 'true'"),
        format!("{table}\n[hooks]\nbefore = 'true'"),
    ] {
        sandbox.write("web.toml", text);
        sandbox.run("apply web.toml --yes").exits(2);
    }
    sandbox.write("web.toml", table);
    sandbox.run("plan web.toml --out web.plan --before 'echo hunter2'").exits(0);
    let saved = sandbox.command("").get_current_dir().unwrap().join("web.plan");
    assert!(!std::fs::read_to_string(saved).unwrap().contains("hunter2"));
    sandbox.run("apply web.plan --yes").exits(3).says("--before");
    sandbox.assert_no_writes();
    sandbox
        .run("apply web.plan --yes --not-after 1h --before 'echo leaving' --after 'echo back'")
        .exits(0)
        .says("leaving")
        .says("back");
}

#[test]
fn a_hook_that_runs_out_of_time_or_is_interrupted_is_ended_with_all_that_it_started() {
    for (flags, cause) in [("--hook-timeout 1s", "ended after 1s"), ("", "interrupted")] {
        let sandbox = sandbox();
        let hooks = "--before 'mkfifo held; cat held & echo child $!; wait' --after 'echo tidied up'";
        let mut process = sandbox.spawn(&format!("{RESIZE} --name web-1 {hooks} {flags}"));
        process.wait_for_stderr("child");
        if flags.is_empty() {
            process.signal(Signal::SIGINT);
        }
        let ran = process.finish().exits(1).says(cause).says("tidied up");
        let child = ran.stderr.split("child ").nth(1).unwrap().lines().next().unwrap().parse().unwrap();
        // It may stay a zombie where nothing reaps orphans.
        let is_zombie =
            std::fs::read_to_string(format!("/proc/{child}/stat")).is_ok_and(|it| it.contains(") Z "));
        assert!(is_zombie || kill(nix::unistd::Pid::from_raw(child), None).is_err());
        sandbox.assert_no_writes();
    }
}

#[test]
fn a_flood_of_output_is_thinned_out_and_stays_text() {
    let hook = r#"'printf "\033[2J\377\n"; seq 100000; echo the end'"#;
    let ran = sandbox()
        .run(&format!("{RESIZE} --name web-1 --before {hook}"))
        .exits(0)
        .says("more lines")
        .says("the end");
    assert!(ran.stderr.lines().count() < 400 && !ran.stderr.contains('\x1b'), "{ran}");
}
