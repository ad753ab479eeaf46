//! Guards as the command line meets them.

use super::sandbox;
use crate::support::Sandbox;

const GUARD: &str = "[[guard]]\naccounts = ['111122223333']\nlabel = 'PRODUCTION'\nconfirm = 'prod'\n";

#[test]
fn a_script_must_give_the_word_of_the_guard() {
    let sandbox = sandbox().with_config(GUARD);
    sandbox.run("stop --name web-1 --check").exits(0).prints("PRODUCTION · account 111122223333");
    sandbox.run("stop --name web-1 --yes").exits(3).says("add --confirm prod");
    sandbox.run("stop --name web-1 --yes --confirm test").exits(3).says("asks for \"prod\", not \"test\"");
    sandbox.assert_no_writes();
    sandbox.run("stop --name web-1 --yes --confirm prod").exits(0);
    sandbox.run("start --name web-1 --yes").exits(0).prints("refit stopped it");
    assert_eq!(sandbox.writes(), ["StopInstances", "StartInstances"]);
}

#[test]
fn a_person_types_the_word_and_then_the_name_of_what_ends() {
    let sandbox = sandbox().with_config(GUARD);
    sandbox.terminal("stop --name web-1", 100, 30).wait_for("Type prod to").send("y\r").exits(3);
    sandbox
        .terminal("terminate --name web-1", 100, 30)
        .wait_for("Type prod web-1 to")
        .send("prod\r")
        .exits(3);
    sandbox.assert_no_writes();
    sandbox.terminal("terminate --name web-1", 100, 30).wait_for("Type prod").send("prod web-1\r").exits(0);
    assert_eq!(sandbox.writes(), ["TerminateInstances"]);
}

#[test]
fn a_guard_on_a_profile_holds_for_that_profile_alone() {
    let sandbox = sandbox().with_config("[[guard]]\nprofiles = ['prod']\nread_only = true");
    sandbox
        .write(".aws/config", "[profile prod]\naws_access_key_id = AKIAPROD\naws_secret_access_key = dummy");
    sandbox.run("stop --name web-1 --yes --profile prod").exits(3).says("a guard makes account");
    sandbox.assert_no_writes();
    sandbox.run("stop --name web-1 --yes").exits(0);
}

#[test]
fn every_guard_holds_for_every_kind_in_a_request_file_and_a_saved_plan() {
    let template = "Resources: { Queue: { Type: AWS::SQS::Queue } }";
    let fleet = format!(
        "instance = [{{ name = 'web', tags = {{ Keep = 'x' }} }}]
         stack = [{{ name = 'app', template = '{template}', tags = {{ Keep = 'x' }} }}]
         compute_environment = [{{ name = 'render', tags = {{ Keep = 'x' }} }}]"
    );
    let tables = [
        "[[instance]]\nname = 'web'\ntags = { A = 'b' }\n",
        "[[stack]]\nstack_name = 'app'\ntags = { A = 'b' }\n",
        "[[compute_environment]]\ncompute_environment_name = 'render'\nmaxv_cpus = 99\n",
    ];
    let sandbox = Sandbox::new(&fleet);
    let refusal = |guard: &str, file: &str| {
        sandbox.write("guard.toml", format!("[[guard]]\n{guard}"));
        let before = sandbox.writes().len();
        let ran = sandbox.run(&format!("apply {file} --yes --config guard.toml")).exits(3);
        (ran.stderr, sandbox.writes().split_off(before))
    };
    for table in tables {
        sandbox.write("one.toml", table);
        sandbox.run("plan one.toml --out saved.json").exits(0);
        for file in ["one.toml", "saved.json"] {
            let (said, writes) = refusal("off_limits = ['Keep']", file);
            assert!(said.contains("off limits") && writes.is_empty(), "{table}{file}: {said} {writes:?}");
            assert_eq!(refusal("read_only = true", file).1, [""; 0]);
            assert!(refusal("confirm = 'prod'", file).0.contains("--confirm prod"));
        }
    }
    sandbox.write("all.toml", tables.concat());
    assert!(refusal("max_resources = 2", "all.toml").0.contains("changes 3 resources"));
    let scratch = ["CreateChangeSet", "DeleteChangeSet"];
    assert_eq!(sandbox.writes().iter().find(|write| !scratch.contains(&write.as_str())), None);
}

#[test]
fn exported_keys_do_not_lift_the_guard_of_the_profile_that_the_environment_names() {
    for variable in ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"] {
        let sandbox = sandbox().with_config("[[guard]]\nprofiles = ['prod']\nread_only = true");
        sandbox.write(".aws/config", "[profile prod]\nregion = eu-west-1");
        let sandbox = sandbox.with(variable, "prod");
        sandbox
            .run("stop --name web-1 --yes")
            .exits(3)
            .prints("environment keys")
            .says("a guard makes account");
        sandbox.assert_no_writes();
    }
}

#[test]
fn a_check_tells_of_the_guard_that_the_run_would_meet() {
    sandbox().with_config(GUARD).run("stop --name web-1 --check").exits(0).says("--confirm prod");
    let sandbox = sandbox().with_config("[[guard]]\nread_only = true");
    sandbox.run("stop --name web-1 --check").exits(0).says("read-only, so this cannot be applied");
    assert_eq!(sandbox.run("start --name web-1 --check").exits(0).stderr, "");
}

#[test]
fn a_plan_over_the_cap_is_told_so_once() {
    let sandbox = sandbox().with_config("[[guard]]\nmax_resources = 1");
    let ran = sandbox.run("stop --name web-1 --name web-2 --yes").exits(3).prints("2 blocked");
    assert_eq!(ran.stdout.matches("too-many").count(), 1, "{ran}");
}
