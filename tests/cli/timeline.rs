//! `history --cloudtrail`.

use refit::sim::{Fault, Rule, TrailEvent};
use serde_json::{Value, json};

use super::{WEB_1, apply, demo, sandbox, stored, texts};
use crate::support::Sandbox;

fn entries(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.run(&format!("history --cloudtrail -o json {flags}")).exits(0).json()["timeline"]["entries"]
        .take()
}

/// A call by somebody else, an hour ago.
fn record(sandbox: &Sandbox, action: &str, resource: &str, adjust: impl FnOnce(&mut TrailEvent)) {
    let resources = [(resource.to_owned(), String::new())].into();
    let mut event = TrailEvent {
        action: action.into(),
        who: "user/sam".into(),
        age_hours: 1,
        resources,
        ..TrailEvent::default()
    };
    adjust(&mut event);
    sandbox.sim().edit(|fleet| fleet.trail.push(event.into()));
}

#[test]
fn a_run_shows_once_with_its_calls_among_those_of_people_and_services() {
    let sandbox = demo();
    let run = apply(&sandbox, "resize --name web-1 --type t3.large --allow downtime");
    let all = entries(&sandbox, "--name web-1");
    let by_others =
        ["RebootInstances", "StartInstances", "ModifyInstanceAttribute: type t3.small", "StopInstances"];
    assert_eq!(texts(&all, "/summary")[1..5], by_others);
    assert_eq!(texts(&all, "/via")[..3], ["refit", "ssm.amazonaws.com", "AWS console"]);
    assert_eq!(
        json!([all[0]["run"], all[0]["status"], all[5]["via"], all[6]]),
        json!([run, "applied", "Terraform", null])
    );
    assert_eq!(
        texts(&all[0]["calls"], "/action"),
        ["StopInstances", "ModifyInstanceAttribute", "StartInstances"]
    );

    assert_eq!(texts(&entries(&sandbox, "--name web-1 --by maria"), "/summary"), by_others[1..]);
    assert_eq!(texts(&entries(&sandbox, "--name web-1 --since 7d --until 1d"), "/summary"), by_others[..1]);
    let table = sandbox.run("history --name web-1 --cloudtrail --limit 2").exits(0);
    table.prints("t3.small → t3.large · applied").says("newest 2").says("15 minutes");
    sandbox
        .run("history --name db-primary --cloudtrail")
        .exits(0)
        .prints("failed with OperationNotPermitted");
}

#[test]
fn a_call_is_not_hidden_by_naming_somebody_elses_run() {
    let sandbox = sandbox();
    let run = apply(&sandbox, "protect --name web-1");
    record(&sandbox, "ec2:StopInstances", WEB_1, |it| it.agent = format!("lib/refit-run/{run}"));
    assert_eq!(texts(&entries(&sandbox, "--name web-1"), "/source"), ["journal", "cloudtrail"]);
}

#[test]
fn a_stack_is_looked_up_by_name_and_arn_and_its_previews_are_left_out() {
    let sandbox = demo();
    sandbox.run("deploy --stack billing --parameter RetentionDays=7 --check").exits(0);
    apply(&sandbox, "deploy --stack billing --parameter RetentionDays=14");
    record(&sandbox, "cloudformation:SetStackPolicy", &sandbox.sim().stack("billing").unwrap().id, |_| ());
    record(&sandbox, "s3:DeleteBucket", "billing", |_| ());
    let all = entries(&sandbox, "--stack billing");
    assert_eq!(texts(&all, "/summary")[1..], ["SetStackPolicy", "UpdateStack"]);
    // Two lookups found them, and CloudTrail gives no order within one second.
    let mut calls = texts(&all[0]["calls"], "/action");
    calls.sort();
    assert_eq!(calls, ["CreateChangeSet", "ExecuteChangeSet"]);
    sandbox.run("history --stack biling --cloudtrail").exits(0).says("no stack biling in eu-west-1 now");
}

#[test]
fn a_compute_environment_is_found_in_the_parameters_at_cloudtrails_pace() {
    let sandbox = demo();
    apply(&sandbox, "tag --environment render --environment exports --set Team=film");
    let all = entries(&sandbox, "--environment render");
    assert_eq!(texts(&all, "/summary")[1..], ["UpdateComputeEnvironment: state ENABLED"]);
    assert_eq!(texts(&all[0]["calls"], "/details/0"), ["Team=film"]);
    let lookups = sandbox.sim().calls().into_iter().filter(|call| call.action == "LookupEvents");
    assert_eq!(Vec::from_iter(lookups.map(|call| call.error)), [const { None }; 5]);
}

#[test]
fn no_secret_in_an_event_is_shown_or_stored_and_text_stays_text() {
    let sandbox = sandbox();
    for parameters in [
        json!({ "instanceId": WEB_1, "userData": { "value": "hunter2" } }),
        json!({ "attribute": "userData", "value": "hunter2" }),
        json!({ "parameters": { "commands": ["hunter2"] }, "tags": { "Note": "\u{1b}[2J" } }),
    ] {
        record(&sandbox, "ec2:ModifyInstanceAttribute", WEB_1, |it| it.parameters = parameters);
    }
    for format in ["table", "json"] {
        let shown = sandbox
            .run(&format!("history --id {WEB_1} --cloudtrail -o {format}"))
            .exits(0)
            .prints("userData");
        let everything = [shown.stdout, shown.stderr].concat();
        assert!(!everything.contains('\u{1b}'));
        let everything = everything + &stored(&sandbox);
        assert!(!everything.contains("hunter2") && !everything.contains("ASIA"));
    }
}

#[test]
fn a_denial_leaves_refits_own_runs() {
    let sandbox = sandbox();
    let run = apply(&sandbox, "protect --name web-1");
    sandbox.sim().inject(Rule::on("LookupEvents", Fault::Deny));
    let shown = sandbox.run("history --name web-1 --cloudtrail -o json").exits(0);
    let document = shown.says("cloudtrail:LookupEvents is denied").json();
    assert_eq!(texts(&document["timeline"]["entries"], "/run"), [run]);
    assert_eq!(json!([document["partial"], document["unread"][0]["error"]["code"]]), json!([true, "denied"]));
}

#[test]
fn cloudtrail_is_asked_where_the_resource_is_or_was() {
    let sandbox = Sandbox::new(
        "instance = [{ name = 'twin' }]\n[[other_region]]\nregion = 'us-east-1'\n\
         instance = [{ name = 'twin', id = 'i-0aaaaaaaaaaaaaaa1' }, { name = 'far', id = 'i-0aaaaaaaaaaaaaaa2' }]",
    );
    apply(&sandbox, "protect --name far --region us-east-1");
    for flags in [
        "--name far --region eu-west-1 --region us-east-1",
        "--id i-0aaaaaaaaaaaaaaa2",
        "--id arn:aws:ec2:us-east-1:111122223333:instance/i-0aaaaaaaaaaaaaaa2",
    ] {
        assert_eq!(texts(&entries(&sandbox, flags)[0]["calls"], "/details/0"), ["termination protection on"]);
    }
    let lookups = sandbox.sim().calls().into_iter().filter(|call| call.action == "LookupEvents");
    assert_eq!(Vec::from_iter(lookups.flat_map(|call| call.region)), ["us-east-1"; 3]);

    sandbox.sim().inject(Rule::on("DescribeInstances", Fault::Deny).region("us-east-1").times(1));
    let both = "--region eu-west-1 --region us-east-1";
    sandbox.run(&format!("history --cloudtrail --name twin {both}")).exits(0).says("cannot list instances");

    record(&sandbox, "ec2:TerminateInstances", "i-0dead", |_| ());
    assert_eq!(texts(&entries(&sandbox, "--id i-0dead"), "/summary"), ["TerminateInstances"]);
    sandbox.run("history --cloudtrail --name twin --region all").exits(2).says("2 resources match");
    sandbox.run("history --cloudtrail --name none").exits(1).says("no instance is named none");
    sandbox
        .run("history --cloudtrail --id arn:aws:ec2:us-east-1:999900001111:instance/i-1")
        .exits(3)
        .says("do not reach");
}
