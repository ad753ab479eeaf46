//! `history` and `undo`.

use serde_json::json;

use super::{WEB_1, apply, demo, runs, sandbox, texts};
use crate::support::Issuer;

#[test]
fn history_lists_runs_newest_first() {
    let sandbox = sandbox();
    let (older, newer) = (apply(&sandbox, "protect --name web-1"), apply(&sandbox, "stop --name web-2"));
    assert_eq!(runs(&sandbox, ""), [newer.as_str(), &older]);
    assert_eq!(runs(&sandbox, "--limit 1"), [newer]);
    sandbox.run("history").exits(0).prints("protect web-1").prints("Operator/demo");
}

#[test]
fn a_run_shows_who_where_the_diff_and_each_step() {
    let sandbox = sandbox();
    let run = apply(&sandbox, "resize --name web-1 --type t3.large --allow downtime");
    let shown = sandbox.run(&format!("history {run}")).exits(0);
    let shown = shown.prints("assumed-role/Operator").prints("111122223333 · eu-west-1");
    shown.prints("t3.small → t3.large").prints("✓ stop").prints("✓ start");
    sandbox.run("history zzzzzz").exits(1).says("no run zzzzzz").says("refit history");
}

#[test]
fn accounts_and_endpoints_keep_their_runs_apart() {
    let (sandbox, other) = (sandbox(), sandbox());
    let run = apply(&sandbox, "protect --name web-1");
    sandbox.run(&format!("undo {run} --yes --endpoint-url {}", other.endpoint())).exits(1).says("no run");
    sandbox.sim().edit(|fleet| fleet.account = "444455556666".into());
    assert_eq!(runs(&sandbox, ""), [""; 0]);
}

#[test]
fn undo_returns_each_instance_to_its_own_type() {
    let sandbox = sandbox();
    sandbox.sim().edit(|fleet| fleet.instance_mut("web-2").unwrap().instance_type = "t3.micro".into());
    let run =
        apply(&sandbox, "resize --name web-1 --name web-2 --name spare --type m5.large --allow downtime");
    let writes = sandbox.writes();
    sandbox.run(&format!("undo {run} --yes")).exits(3).says("--allow downtime");
    sandbox.run(&format!("undo {run} --allow downtime")).exits(3).says("no terminal");
    sandbox
        .run(&format!("undo {run} --allow downtime --check --exit-code"))
        .exits(4)
        .prints("m5.large → t3.micro");
    assert_eq!(sandbox.writes(), writes);

    apply(&sandbox, &format!("undo {run} --allow downtime"));
    assert_eq!(
        ["web-1", "web-2", "spare"].map(|name| sandbox.type_and_state(name)),
        ["t3.small running", "t3.micro running", "t3.small stopped"]
    );
    assert_eq!(sandbox.run("history last -o json").json()["runs"][0]["undoes"], json!(run));
}

#[test]
fn undo_in_another_region_names_the_right_one() {
    let sandbox = sandbox();
    apply(&sandbox, "protect --name web-1");
    sandbox.run("undo last --yes --region us-east-1").exits(3).says("--region eu-west-1`");
}

#[test]
fn filters_apply_before_the_limit() {
    let sandbox = sandbox();
    let web = apply(&sandbox, "protect --name web-1");
    let stack = apply(&sandbox, "protect --stack billing");
    let both = apply(&sandbox, "tag --name web-2 --name spare --set Next=web-1");
    let journal = rusqlite::Connection::open(sandbox.data().join("journal.sqlite")).unwrap();
    let backdate = "UPDATE runs SET who = 'arn:aws:iam::111122223333:user/Maria', started = '2025-03-01T23:59:59.5Z' WHERE id = ?1";
    journal.execute(backdate, [&web]).unwrap();
    let arn = sandbox.sim().stack("billing").unwrap().id;
    for (flags, found) in [
        (format!("--id {WEB_1} --limit 1"), vec![&web]),
        ("--name web-1".into(), vec![&web]),
        ("--name web".into(), vec![]),
        ("--name billing".into(), vec![]),
        ("--name spare --stack billing".into(), vec![&both, &stack]),
        (format!("--id {arn}"), vec![&stack]),
        ("--by maria --limit 1".into(), vec![&web]),
        ("--by maria --name spare".into(), vec![]),
        ("--since 1h".into(), vec![&both, &stack]),
        ("--since 2025-03-01 --until 2025-03-01 --limit 1".into(), vec![&web]),
        ("--until 2025-02-28".into(), vec![]),
    ] {
        assert_eq!(Vec::from_iter(&runs(&sandbox, &flags)), found, "{flags}");
    }
    sandbox.run("history --by nobody").exits(0).says("No runs match in account 111122223333.");
    assert!(sandbox.sim().calls().iter().all(|call| call.action != "LookupEvents"));
}

#[test]
fn a_launch_is_found_by_the_id_that_it_was_given() {
    let sandbox = demo();
    sandbox.write("fleet.toml", include_str!("../../assets/examples/fleet.toml"));
    let run = apply(&sandbox, "apply fleet.toml");
    let id = sandbox.instance("storefront-2").id;
    assert_eq!(runs(&sandbox, &format!("--id {id}")), [run]);
    let document = sandbox.run(&format!("history --id {id} --cloudtrail -o json")).exits(0).json();
    assert_eq!(texts(&document["timeline"]["entries"], "/summary"), ["launch"]);
    assert_eq!(document["timeline"]["entries"][0]["calls"][0]["action"], "RunInstances");
}

#[test]
fn a_damaged_run_is_reported_whatever_the_filter() {
    let sandbox = sandbox();
    let (damaged, sound) = (apply(&sandbox, "protect --name web-1"), apply(&sandbox, "stop --name web-1"));
    let journal = rusqlite::Connection::open(sandbox.data().join("journal.sqlite")).unwrap();
    journal.execute("UPDATE runs SET plan = '{' WHERE id = ?1", [&damaged]).unwrap();
    let document = sandbox.run("history --name web-1 -o json").exits(0).says(&damaged).json();
    assert_eq!((texts(&document["runs"], "/run"), &document["partial"]), (vec![sound], &json!(true)));
}

#[test]
fn a_filter_that_cannot_be_meant_is_refused_before_any_call() {
    let sandbox = sandbox();
    for (flags, cause) in [
        ("--since soon", "such as 12h or 7d"),
        ("--since 2d --until 7d", "--since is not before --until"),
        ("--id web-1", "give an instance id"),
        ("--by ''", "a value is required"),
        ("last --by maria", "cannot be used with"),
        ("--cloudtrail", "one resource at a time"),
        ("--cloudtrail --name a --name b", "one resource at a time"),
    ] {
        sandbox.run(&format!("history {flags}")).exits(2).says(cause);
    }
    assert_eq!(sandbox.sim().calls(), []);
}

#[test]
fn several_profiles_share_one_list_and_one_that_fails_is_named() {
    // The issuer puts the stranger in an account of their own.
    let (_, sandbox) = Issuer::serve_for(sandbox());
    let profiles = [("prod", "AKIAPROD"), ("twin", "AKIATWIN"), ("lab", "AKIASTRANGER")];
    let profile =
        |(name, key)| format!("[profile {name}]\naws_access_key_id = {key}\naws_secret_access_key = dummy\n");
    sandbox.write(".aws/config", profiles.map(profile).concat());
    let older = apply(&sandbox, "protect --name web-1 --profile prod");
    let newer = apply(&sandbox, "protect --name web-2 --profile lab");
    let all = "--profile prod --profile twin --profile lab";
    let document = sandbox.run(&format!("history {all} -o json")).exits(0).json();
    assert_eq!(texts(&document["runs"], "/run"), [newer.as_str(), &older]);
    assert_eq!(texts(&document["runs"], "/profile"), ["lab", "prod"]);
    assert_eq!(document["account"], json!(null));
    assert_eq!(runs(&sandbox, &format!("{all} --limit 1")), [newer.as_str()]);
    assert_eq!(runs(&sandbox, &format!("last {all}")), [newer.as_str()]);
    assert_eq!(runs(&sandbox, &format!("{older} {all}")), [older.as_str()]);
    sandbox.run(&format!("history {all}")).exits(0).prints(&format!("999988887777  lab      {newer}"));
    let arn = format!("arn:aws:ec2:eu-west-1:999988887777:instance/{}", sandbox.instance("web-2").id);
    sandbox.run(&format!("history {all} --id {arn} --cloudtrail")).exits(0).prints("no → yes · applied");

    let document =
        sandbox.run("history --profile prod --profile gone -o json").exits(1).says("profile gone: ").json();
    assert_eq!(texts(&document["runs"], "/run"), [older]);
    assert_eq!(document["unread"][0]["profile"], "gone");
}
