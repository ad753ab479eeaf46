//! The commands that refit suggests must reach the same account when pasted.

use std::{fs, path::Path};

use refit::model::Suggestion;
use refit::render::{Flags, Wording};
use refit::sim::{Fault, Rule};
use refit::store::record::{self, Record};

use super::{sandbox, verbs};

/// Each line of code under `folder` that spells out one of `commands`.
fn lines_with(folder: &Path, commands: &[String]) -> Vec<String> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(lines_with(&path, commands));
        } else {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.lines().filter(|line| !line.trim().starts_with("//"));
            let spelt = code.filter(|line| commands.iter().any(|command| line.contains(command)));
            found.extend(spelt.map(|line| format!("{}: {}", path.display(), line.trim())));
        }
    }
    found
}

/// A command in prose would get neither the account's flags nor, in the console, its key.
#[test]
fn the_core_suggests_commands_only_as_values() {
    let refit = verbs().into_iter().flat_map(|verb| [format!("`refit {verb}"), format!("refit {verb} --")]);
    let others = ["`aws ec2", "`aws batch", "`aws cloudformation", "--allow", "--rollback"].map(String::from);
    let commands: Vec<_> = refit.chain(others).collect();
    assert!(!lines_with(Path::new("src/cli/args"), &commands).is_empty());
    for folder in ["src/kinds", "src/plan", "src/engine", "src/store/journal"] {
        assert_eq!(lines_with(Path::new(folder), &commands), [""; 0]);
    }
}

#[test]
fn a_suggested_command_goes_to_the_same_account_when_pasted() {
    let (elsewhere, sandbox) = (sandbox(), sandbox());
    sandbox.write("my config.toml", "");
    let flags = format!("--endpoint-url {} --config 'my config.toml'", elsewhere.endpoint());
    for flags in [flags.as_str(), "--demo=fresh"] {
        let applied = sandbox.run(&format!("tag --name web-1 --set A=b --yes {flags}")).exits(0);
        let (_, suggested) = applied.stdout.trim_end_matches(['`', '\n']).rsplit_once("· `refit ").unwrap();
        sandbox.run(&format!("{suggested} --yes")).exits(0).prints("1 applied");
    }
    assert_eq!(elsewhere.writes(), ["CreateTags", "DeleteTags"]);
    assert_eq!(sandbox.sim().calls(), []);
}

#[test]
fn the_command_that_lifts_protection_stays_in_the_demo() {
    let sandbox = sandbox();
    let refused = sandbox.run("--demo terminate --name db-primary --yes").exits(3);
    for stream in [&refused.stdout, &refused.stderr] {
        let suggested = stream.split_once("`refit ").unwrap().1.split('`').next().unwrap();
        sandbox.run(&format!("{suggested} --check")).exits(0).prints("(demo)").prints("db-primary");
    }
    assert_eq!(sandbox.sim().calls(), []);
}

#[test]
fn a_hint_in_the_history_repeats_the_flags_too() {
    let sandbox = sandbox();
    sandbox.sim().inject(Rule::on("StartInstances", Fault::Deny).real_only());
    sandbox.run("resize --name web-1 --type t3.large --allow downtime --yes").exits(1);
    let flag = format!("--endpoint-url {}", sandbox.endpoint());
    for format in ["table", "json"] {
        sandbox.run(&format!("history last -o {format} {flag}")).exits(0).prints(&format!("{flag}`, or"));
    }
}

#[test]
fn a_stored_remedy_has_its_commands_completed_and_only_with_what_they_lack() {
    let flags = Flags(["--profile", "my prod", "--region", "eu-west-1"].map(String::from).to_vec());
    let stored = r#""`refit undo x --region us-east-1`, `refit --help`, `aws login`: a`b""#;
    let mut remedy = record::Remedy::decode(stored).ok();
    flags.word(&mut remedy);
    assert_eq!(
        remedy.unwrap().to_string(),
        "`refit undo x --region us-east-1 --profile 'my prod'`, `refit --help`, `aws login`: a`b"
    );
}

#[test]
fn a_suggested_aws_command_gets_the_one_profile_and_region_and_no_flag_of_refit() {
    let hosts = Suggestion::Aws("ec2 describe-hosts".into());
    let complete = |flags: &str| Flags(shlex::split(flags).unwrap()).suggestion(&hosts);
    assert_eq!(
        complete("--profile p --config c --region r"),
        "`aws ec2 describe-hosts --profile p --region r`"
    );
    for flags in ["--demo --region all", "--region a --region b"] {
        assert_eq!(complete(flags), "`aws ec2 describe-hosts`");
    }
}
