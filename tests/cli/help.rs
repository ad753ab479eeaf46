//! What refit says of itself: examples, completions and man pages.

use std::{fs, process::Command};

use clap::{CommandFactory, Parser};
use refit::cli::Args;

use super::{sandbox, verbs};
use crate::support::{Process, Sandbox};

/// Its config is broken, and its data folder cannot be made.
fn unusable() -> Sandbox {
    let sandbox = sandbox().with_config("not toml").without("AWS_REGION");
    sandbox.write(sandbox.data().with_file_name("in-the-way"), "");
    let blocked = sandbox.data().with_file_name("in-the-way");
    sandbox.with("XDG_DATA_HOME", blocked)
}

#[test]
fn every_verb_has_an_example_of_itself_that_parses() {
    assert!(verbs().len() > 10, "the walk misses verbs");
    for verb in Args::command().get_subcommands() {
        let (name, help) = (verb.get_name(), verb.get_after_help().map(ToString::to_string));
        let help = help.unwrap_or_default();
        let examples: Vec<_> = help.lines().filter_map(|line| line.strip_prefix("Example: ")).collect();
        assert!(!examples.is_empty(), "{name} has no example");
        for example in examples {
            let words = shlex::split(example).unwrap().into_iter().take_while(|it| it != ">" && it != "|");
            let words: Vec<_> = words.collect();
            assert_eq!(words[..2], ["refit", name]);
            assert_eq!(Args::try_parse_from(words).err().map(|error| error.to_string()), None, "{example}");
        }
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
    assert!(fs::read_to_string(folder.join("refit.1")).unwrap().contains("Exit status"));
    for verb in verbs() {
        let page = fs::read_to_string(folder.join(format!("refit-{verb}.1"))).unwrap();
        assert!(page.contains("Example: refit "), "{verb}");
    }
    sandbox.run("man file/man1").exits(1).says("cannot write the man pages to file/man1");
}
