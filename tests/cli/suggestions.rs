//! The commands that refit suggests must reach the same account when pasted.

use std::{fs, path::Path};

use refit::{
    render::Place,
    sim::{Fault, Rule},
};

use super::{sandbox, verbs};

/// Each line under `folder` that names a command and does not put it in backticks.
fn bare_commands(folder: &Path, verbs: &[String]) -> Vec<String> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.ends_with("cli/args") {
            continue;
        } else if path.is_dir() {
            found.extend(bare_commands(&path, verbs));
        } else {
            let text = fs::read_to_string(&path).unwrap();
            let bare = text.lines().filter(|line| has_bare_command(line, verbs));
            found.extend(bare.map(|line| format!("{}: {}", path.display(), line.trim())));
        }
    }
    found
}

fn has_bare_command(line: &str, verbs: &[String]) -> bool {
    let is_bare = |(at, name): (usize, &str)| {
        let after = &line[at + name.len()..];
        let word = after.split(|letter: char| !letter.is_alphanumeric()).next().unwrap();
        !line[..at].ends_with('`') && (after.starts_with("{verb") || verbs.iter().any(|verb| verb == word))
    };
    !line.trim().starts_with("//") && !line.contains("Example") && line.match_indices("refit ").any(is_bare)
}

#[test]
fn every_suggested_command_is_in_backticks() {
    let verbs = verbs();
    assert!(has_bare_command("lift it: refit unprotect{flag} --id {}", &verbs));
    assert_eq!(bare_commands(Path::new("src"), &verbs), [""; 0]);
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
fn only_commands_with_a_verb_are_completed_and_only_with_what_they_lack() {
    let place = Place::new(["--profile", "my prod", "--region", "eu-west-1"].map(String::from).to_vec());
    assert_eq!(
        place.text("a`b: `refit undo x --region us-east-1`, `refit --help`, `aws login`"),
        "a`b: `refit undo x --region us-east-1 --profile 'my prod'`, `refit --help`, `aws login`"
    );
}

#[test]
fn a_suggested_aws_command_gets_the_one_profile_and_region_and_no_flag_of_refit() {
    let complete = |flags: &str| Place::new(shlex::split(flags).unwrap()).text("`aws ec2 describe-hosts`");
    assert_eq!(
        complete("--profile p --config c --region r"),
        "`aws ec2 describe-hosts --profile p --region r`"
    );
    for flags in ["--demo --region all", "--region a --region b"] {
        assert_eq!(complete(flags), "`aws ec2 describe-hosts`");
    }
}
