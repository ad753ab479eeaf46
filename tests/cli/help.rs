//! What refit says of itself: examples, completions and man pages.

use std::{fs, process::Command};

use clap::CommandFactory;
use refit::cli::Args;

use super::{apply, demo, sandbox, verbs};
use crate::support::{Process, Sandbox};

/// Its config is broken, and its data folder cannot be made.
fn unusable() -> Sandbox {
    let sandbox = sandbox().with_config("not toml").without("AWS_REGION");
    sandbox.write(sandbox.data().with_file_name("in-the-way"), "");
    let blocked = sandbox.data().with_file_name("in-the-way");
    sandbox.with("XDG_DATA_HOME", blocked)
}

#[test]
fn every_verb_has_an_example_of_itself_that_works_on_the_demos_account() {
    assert!(verbs().len() > 10, "the walk misses verbs");
    for verb in Args::command().get_subcommands() {
        let (name, help) =
            (verb.get_name(), verb.get_after_help().map(ToString::to_string).unwrap_or_default());
        let example = help.strip_prefix("Example: refit ").unwrap_or_else(|| panic!("{name} has no example"));
        assert!(example.starts_with(name), "{example}");
        let sandbox = demo();
        sandbox.write("web.toml", include_str!("../../assets/examples/fleet.toml"));
        apply(&sandbox, "tag --name web-1 --set Seen=yes");
        let asks = verb.get_arguments().any(|flag| flag.get_id() == "yes") && !example.contains("--yes");
        let line = example.split(" > ").next().unwrap().to_owned() + if asks { " --yes" } else { "" };
        sandbox.run(&line).exits(0);
    }
}

#[test]
fn help_offers_a_verb_only_the_selectors_that_it_takes() {
    let sandbox = sandbox();
    let verbs = [
        "resize --type t3.large",
        "tag --set A=b",
        "protect",
        "unprotect",
        "start",
        "stop",
        "reboot",
        "terminate",
    ];
    for (verb, flag) in
        verbs.into_iter().flat_map(|verb| ["--stack", "--environment"].map(|flag| (verb, flag)))
    {
        let offered = sandbox.run(&format!("{verb} -h")).exits(0).stdout.contains(&format!("{flag} <NAME>"));
        let refused = sandbox.run(&format!("{verb} {flag} x --check")).status.unwrap().code() == Some(2);
        assert_ne!(offered, refused, "{verb} {flag}");
    }
}

#[test]
fn completions_name_every_verb_and_need_no_config_home_or_account() {
    let sandbox = unusable();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = sandbox.run(&format!("completions {shell}")).exits(0).prints("skip-blocked");
        assert_eq!(verbs().iter().find(|verb| !script.stdout.contains(*verb)), None, "{shell}");
        assert_eq!(script.stderr, "");
    }
    assert!(sandbox.run("schema").exits(0).json().is_object());
    assert_eq!(sandbox.sim().calls(), []);
}

#[test]
fn bash_completes_a_flag_of_a_verb() {
    let sandbox = sandbox();
    let script = sandbox.write("refit.bash", sandbox.run("completions bash").stdout);
    let mut bash = Command::new("bash");
    let typed = "source $0; COMP_WORDS=(refit resize --no-r); COMP_CWORD=2; _refit refit --no-r resize; echo $COMPREPLY";
    bash.args(["-c", typed]).arg(script).stdout(std::process::Stdio::piped());
    assert_eq!(Process::spawn(bash).finish().exits(0).stdout, "--no-rollback\n");
}

#[test]
fn every_verb_has_a_man_page_with_its_example() {
    let sandbox = unusable();
    let folder = sandbox.write("file", "").with_file_name("man/man1");
    sandbox.run("man man/man1").exits(0);
    assert!(fs::read_to_string(folder.join("refit.1")).unwrap().contains("EXIT STATUS"));
    assert!(fs::read_to_string(folder.join("refit-resize.1")).unwrap().contains("type <TYPE> <SELECTOR>"));
    for verb in verbs() {
        let page = fs::read_to_string(folder.join(format!("refit-{verb}.1"))).unwrap();
        assert!(page.split_once("EXAMPLES").unwrap().1.contains(&format!("refit {verb}")), "{verb}");
    }
    sandbox.run("man file/man1").exits(1).says("cannot write the man pages to file/man1");
}
