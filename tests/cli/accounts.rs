//! One command in several accounts.

use refit::sim::{Fault, Fleet, Rule, Sim, State};
use serde_json::json;

use super::{names, statuses, texts};
use crate::support::{Sandbox, Signal, key};

const BOTH: &str = "--profile test --profile prod";
const TEST: &str = r#"
account = "999900001111"
instance = [{ name = "web-test", tags = { Role = "web", env = "x" } }, { name = "lab" }]
"#;
const PROD: &str = r#"
instance = [{ name = "web-prod", tags = { Role = "web" } }, { name = "db" }]
other_region = [{ region = "us-east-1", instance = [{ name = "web-us", tags = { Role = "web" } }] }]
"#;
const WORDS: &str =
    "[[guard]]\nprofiles = ['test']\nconfirm = 'testing'\n[[guard]]\nprofiles = ['prod']\nconfirm = 'live'";

/// The sandbox's own account is that of `prod` and `prod-us`. The other is that of `test`, whose id sorts last.
fn accounts(config: &str) -> (Sandbox, Sim) {
    let sandbox = Sandbox::new(PROD).with_config(config).without("AWS_REGION");
    let test = Sim::new(Fleet::from_toml(TEST).unwrap());
    sandbox.sim().add_account("AKIATEST", test.clone());
    let profile = |(name, key, region)| {
        format!(
            "[profile {name}]\nregion = {region}\naws_access_key_id = {key}\naws_secret_access_key = dummy\n"
        )
    };
    let profiles = [
        ("test", "AKIATEST", "eu-west-1"),
        ("prod", "AKIAPROD", "eu-west-1"),
        ("prod-us", "AKIAPROD", "us-east-1"),
    ];
    sandbox.write(".aws/config", profiles.map(profile).concat());
    (sandbox, test)
}

fn protect(flags: &str) -> String {
    format!("protect --tag Role=web {BOTH} {flags}")
}

fn protected(sandbox: &Sandbox, test: &Sim) -> [bool; 2] {
    [test.instance("web-test").unwrap(), sandbox.instance("web-prod")].map(|it| it.termination_protection)
}

#[track_caller]
fn assert_no_writes(sandbox: &Sandbox, test: &Sim) {
    sandbox.assert_no_writes();
    assert_eq!(test.writes(), []);
}

#[test]
fn each_account_has_its_own_run_and_its_own_undo() {
    let (sandbox, test) = accounts("");
    sandbox.run(&protect("--check --exit-code")).exits(4).prints("In all 2 accounts: 2 to change");
    assert_no_writes(&sandbox, &test);
    let document = sandbox.run(&protect("--yes -o json")).exits(0).json();
    assert_eq!(protected(&sandbox, &test), [true, true]);
    assert_eq!(json!([document["changed"], document["account"], document["run"]]), json!([true, null, null]));
    assert_eq!(texts(&document["changes"], "/account"), ["999900001111", "111122223333"]);
    assert_eq!(texts(&document["accounts"], "/status"), ["applied"; 2]);
    assert_eq!(names(&document).len(), 2);
    assert!(document["instances"].as_array().unwrap().iter().all(|it| it["disable_api_termination"] == true));

    sandbox.run(&format!("undo last --yes {BOTH}")).exits(2).says("a last run of its own");
    sandbox
        .run(&format!("undo nope --yes {BOTH}"))
        .exits(1)
        .says("no run nope for the profiles test and prod");
    let run = &texts(&document["accounts"], "/run")[1];
    let undone = sandbox.run(&format!("undo {run} --yes {BOTH}")).exits(0).prints(" --profile prod`");
    assert!(!undone.stdout.contains("--profile test"), "{undone}");
    assert_eq!(protected(&sandbox, &test), [true, false]);

    let single = sandbox.run("protect --name db --profile prod --yes -o json").exits(0).json();
    assert!(single.get("accounts").is_none() && single["run"].is_string());
}

#[test]
fn markdown_has_a_section_for_each_plan_and_result() {
    let (sandbox, _test) = accounts("");
    let ran = sandbox.run(&protect("--yes -o markdown")).exits(0).prints(" --profile test`");
    assert_eq!(
        Vec::from_iter(ran.stdout.lines().filter_map(|line| line.strip_prefix("### "))),
        [
            "Plan 1 of 2: 1 to change",
            "Plan 2 of 2: 1 to change",
            "All accounts",
            "Result 1 of 2: 1 applied",
            "Result 2 of 2: 1 applied"
        ]
    );
}

#[test]
fn a_name_is_missing_only_if_no_account_has_it() {
    let (sandbox, test) = accounts("");
    let stop = |names: &str| sandbox.run(&format!("stop {names} --yes {BOTH}"));
    stop("--name nope").exits(1).says("looked in 2 regions of 2 accounts");
    stop("--name lab --name db --name nope")
        .exits(3)
        .prints("2 to change, 1 blocked")
        .says("in any of the accounts");
    assert_no_writes(&sandbox, &test);
    stop("--name db").exits(0).prints("nothing matches here");
    stop("--name lab --name db").exits(0);
    assert_eq!([test.instance("lab").unwrap().state, sandbox.instance("db").state], [State::Stopped; 2]);
    sandbox.run(&format!("tag --tag Role=web --rename env=Env --strict --yes {BOTH}")).exits(0);
    sandbox.run(&format!("tag --tag Role=web --rename nope=New --strict --yes {BOTH}")).exits(3);
}

#[test]
fn whatever_stops_the_last_account_keeps_the_first_from_being_written() {
    let guarded = |keys: &str| accounts(&format!("[[guard]]\nprofiles = ['prod']\n{keys}"));
    let (sandbox, test) = guarded("read_only = true");
    sandbox.run(&protect("--yes")).exits(3).says("account 111122223333 (prod) read-only");
    sandbox.run(&protect("--yes --profile gone")).exits(2).says("profile gone: ");
    sandbox.sim().inject(Rule::on("DescribeInstances", Fault::Deny));
    sandbox.run(&protect("--yes")).exits(1).says("account 111122223333 (prod): ");
    sandbox.sim().inject(Rule::any(Fault::Expired));
    sandbox.run(&protect("--yes")).exits(1).says("profile prod: ");
    assert_no_writes(&sandbox, &test);

    let (sandbox, test) = guarded("off_limits = ['Role=web']");
    sandbox.run(&protect("--yes")).exits(3).says("(prod): web-prod").says("--skip-blocked");
    assert_no_writes(&sandbox, &test);
    sandbox.run(&protect("--yes --skip-blocked")).exits(0);
    assert_eq!(protected(&sandbox, &test), [true, false]);
}

#[test]
fn a_script_gives_the_word_of_each_account() {
    let (sandbox, test) = accounts(WORDS);
    sandbox.run(&protect("--check")).exits(0).says("--confirm testing").says("--confirm live");
    sandbox.run(&protect("--yes --confirm testing")).exits(3).says("add --confirm live");
    assert_no_writes(&sandbox, &test);
    sandbox.run(&protect("--yes --confirm live --confirm testing")).exits(0);
    assert_eq!(protected(&sandbox, &test), [true, true]);
}

#[test]
fn every_word_is_typed_before_the_first_write() {
    let (sandbox, test) = accounts(WORDS);
    let answer = |last: &str, status| {
        let mut terminal = sandbox.terminal(&protect(""), 120, 80);
        terminal.wait_for("Apply 2 changes in 2 accounts, one after another? [y/N]").send("y\r");
        terminal.wait_for("(test)? Type testing").send("testing\r").wait_for("(prod)? Type live");
        assert_no_writes(&sandbox, &test);
        terminal.send(last).exits(status);
    };
    answer("testing\r", 3);
    answer(key::CTRL_C, 3);
    answer("live\r", 0);
    assert_eq!(protected(&sandbox, &test), [true, true]);
}

#[test]
fn a_failure_halts_the_accounts_that_follow() {
    let (sandbox, test) = accounts("");
    test.inject(Rule::on("ModifyInstanceAttribute", Fault::Deny));
    let ran = sandbox.run(&protect("--yes")).exits(1).says("error: account 999900001111 (test): web-test");
    ran.prints("Not begun: 1 change, since the run in account 999900001111 (test) did not succeed");
    let document = sandbox.run(&protect("--yes -o json")).exits(1).json();
    assert_eq!(statuses(&document), ["failed", "skipped"]);
    assert_eq!(texts(&document["accounts"], "/status"), ["failed", "not_begun"]);
    sandbox.assert_no_writes();
}

#[test]
fn an_interrupt_ends_the_run_in_progress_and_begins_no_other() {
    let (sandbox, test) = accounts("");
    test.edit(|fleet| fleet.instance_mut("web-test").unwrap().stuck_stop = true);
    let resize = format!("resize --tag Role=web --type t3.large --allow downtime --yes {BOTH}");
    let mut process = sandbox.spawn(&resize);
    sandbox.wait_on(&test, |sim| sim.instance("web-test").unwrap().state == State::Stopping);
    process.signal(Signal::SIGINT);
    process.wait_for_stderr("Interrupted");
    test.edit(|fleet| {
        let instance = fleet.instance_mut("web-test").unwrap();
        (instance.stuck_stop, instance.state) = (false, State::Stopped);
    });
    process.finish().exits(1).prints("Not begun");
    assert_eq!(test.instance("web-test").unwrap().state, State::Running);
    sandbox.assert_no_writes();
}

#[test]
fn a_run_that_was_killed_in_the_second_account_is_found_again() {
    let (sandbox, _test) = accounts("");
    sandbox.sim().inject(Rule::on("ModifyInstanceAttribute", Fault::Hang).real_only());
    let process =
        sandbox.spawn(&format!("resize --tag Role=web --type t3.large --allow downtime --yes {BOTH}"));
    sandbox.wait_for_write("ModifyInstanceAttribute");
    process.signal(Signal::SIGKILL);
    process.finish();
    sandbox.sim().clear_faults();
    let warned = sandbox.run(&protect("--check")).exits(3).says(" --profile prod` shows what remains");
    assert!(!warned.stderr.contains("--profile test"), "{warned}");
    sandbox.run(&format!("resume --yes {BOTH}")).exits(0);
    assert_eq!(sandbox.type_and_state("web-prod"), "t3.large running");
}

#[test]
fn two_profiles_of_one_account_share_a_run_unless_their_guards_differ() {
    let line = "protect --tag Role=web --yes -o json --profile prod --profile prod-us";
    let (sandbox, _test) = accounts("[[guard]]\nprofiles = ['prod-us']\nread_only = true");
    sandbox.run(line).exits(2).says("both reach account 111122223333");
    sandbox.assert_no_writes();
    let (sandbox, _test) = accounts("");
    let document = sandbox.run(line).exits(0).says("prod is used for both").json();
    assert_eq!(texts(&document["changes"], "/name"), ["web-prod", "web-us"]);
    assert!(document["run"].is_string());
}

#[test]
fn a_saved_plan_holds_every_account_and_is_stale_if_any_has_moved() {
    let (sandbox, test) = accounts("");
    sandbox.write("r.toml", "[[instance]]\nfilters = { 'tag:Role' = 'web' }\ntermination_protection = true");
    sandbox.run(&format!("plan r.toml --out r.plan {BOTH}")).exits(0).prints(&format!("apply r.plan {BOTH}"));
    sandbox.run("apply r.plan --yes --profile test").exits(3).says("reaches 111122223333");
    sandbox
        .sim()
        .edit(|fleet| _ = fleet.instance_mut("db").unwrap().tags.insert("Role".into(), "web".into()));
    sandbox.run(&format!("apply r.plan --yes {BOTH}")).exits(3).says("(prod): ").says("db now matches too");
    assert_no_writes(&sandbox, &test);
    sandbox.run(&format!("plan r.toml --out r.plan {BOTH}")).exits(0);
    sandbox.run(&format!("apply r.plan --yes {BOTH}")).exits(0);
    assert_eq!(protected(&sandbox, &test), [true, true]);
}

#[test]
fn an_edited_list_of_several_accounts_goes_back_row_by_row() {
    let (sandbox, test) = accounts("");
    let places = format!("{BOTH} --region eu-west-1 --region us-east-1");
    let csv =
        sandbox.run(&format!("list --columns account,region,id,tag:Name -o csv {places}")).exits(0).stdout;
    // All three have the same id.
    sandbox.write("s.csv", csv.replace("web-test", "one").replace("web-us", "two"));
    sandbox.run(&format!("apply s.csv --yes {BOTH}")).exits(2).says("is for region us-east-1");
    sandbox.run("apply s.csv --yes --profile prod --region all").exits(2).says("is for account 999900001111");
    assert_no_writes(&sandbox, &test);
    sandbox.run(&format!("apply s.csv --yes {places}")).exits(0);
    let name = |instance: Option<refit::sim::Instance>| instance.unwrap().tags["Name"].clone();
    let now =
        [test.instance("web-test"), sandbox.sim().instance("web-prod"), sandbox.sim().instance("web-us")];
    assert_eq!(now.map(name), ["one", "web-prod", "two"]);
}
