//! `list` and the selectors.

use refit::sim::{Fault, Rule};
use serde_json::{Value, json};

use super::{WEB_1, named, sandbox, selected};
use crate::support::Sandbox;

#[test]
fn the_table_has_a_row_for_each_instance_by_name() {
    let sandbox = sandbox();
    let table = sandbox.run("list instances").exits(0);
    let column = |index| {
        table.stdout.lines().map(|row| row.split_whitespace().nth(index).unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(column(0), ["NAME", "db", "spare", "web-1", "web-2"]);
    assert_eq!(column(2), ["STATE", "running", "stopped", "running", "running"]);
    assert_eq!(table.stderr, "");
    sandbox.assert_no_writes();
}

#[test]
fn ids_and_names_are_alternatives() {
    assert_eq!(selected(&sandbox(), &format!("--id {WEB_1} --name db --name spare")), "web-1 db spare");
}

#[test]
fn tags_and_filters_must_all_hold() {
    let sandbox = sandbox();
    assert_eq!(selected(&sandbox, "--tag Role=web --tag Env=prod"), "web-1");
    assert_eq!(selected(&sandbox, "--tag Env=prod --tag Env=test"), "");
    assert_eq!(selected(&sandbox, "--tag Env=prod --filter instance-type=m5.*"), "db");
    assert_eq!(selected(&sandbox, "--name web-2 --name db --tag Role=web"), "web-2");
}

#[test]
fn only_filters_have_wildcards() {
    let sandbox = named(["web-1", "web-*", "a=b"]);
    assert_eq!(selected(&sandbox, "--name web-*"), "web-*");
    assert_eq!(selected(&sandbox, "--tag Name=web-?"), "");
    assert_eq!(selected(&sandbox, "--filter tag:Name=web-*"), "web-1 web-*");
    assert_eq!(selected(&sandbox, "--tag Name=a=b"), "a=b");
}

#[test]
fn stacks_are_selected_by_name() {
    let sandbox = sandbox();
    sandbox.run("list stacks").exits(0).prints("billing").prints("network");
    let stacks = &sandbox.run("list stacks --stack billing -o json").exits(0).json()["stacks"];
    assert_eq!((stacks.as_array().unwrap().len(), &stacks[0]["stack_name"]), (1, &json!("billing")));
}

#[test]
fn what_to_list_follows_from_the_selector_if_it_is_left_out() {
    let sandbox = sandbox();
    sandbox.run("list").exits(0).prints(WEB_1);
    sandbox.run("list --stack billing").exits(0).prints("CREATE_COMPLETE");
    sandbox.run("list --stack billing --name web-1").exits(2).says("--stack selects stacks");
}

#[test]
fn an_empty_list_is_a_success_that_says_where_it_looked() {
    let listed = sandbox().run("list instances --region us-east-1").exits(0).says("111122223333, us-east-1");
    assert_eq!(listed.stdout, "");
}

#[test]
fn json_is_oldest_first_even_after_a_restart() {
    let sandbox = Sandbox::new(
        r#"page_size = 2
        instance = [{ name = "a", age_days = 1 }, { name = "b", age_days = 9, state = "stopped" }, { name = "c", age_days = 5 }]"#,
    );
    assert_eq!(selected(&sandbox, ""), "b c a");
    sandbox.run("start --name b --yes").exits(0);
    assert_eq!(selected(&sandbox, ""), "b c a");
}

#[test]
fn a_page_that_fails_never_passes_for_the_whole_list() {
    let sandbox = sandbox();
    sandbox.sim().edit(|fleet| fleet.page_size = Some(2));
    sandbox.sim().inject(Rule::on("DescribeInstances", Fault::Deny).skip(1));
    assert_eq!(sandbox.run("list instances").exits(1).says("ec2:DescribeInstances is denied").stdout, "");
}

fn flags(document: &Value) -> Value {
    json!([document["instances"][0]["disable_api_termination"], document["instances"][0]["disable_api_stop"]])
}

#[test]
fn protection_flags_are_not_fetched_unless_asked_for() {
    let sandbox = sandbox();
    assert_eq!(flags(&sandbox.run("list instances --name db -o json").json()), json!([null, null]));
    assert!(sandbox.sim().calls().iter().all(|call| call.action != "DescribeInstanceAttribute"));
    assert_eq!(
        flags(&sandbox.run("list instances --name db --protection -o json").json()),
        json!([true, true])
    );
    let stacks = &sandbox.run("list stacks --protection -o json").json()["stacks"];
    assert_eq!(
        [0, 1].map(|index| stacks[index]["enable_termination_protection"].as_bool()),
        [Some(false), Some(true)]
    );
}

#[test]
fn protection_that_cannot_be_read_is_unknown_not_off() {
    let sandbox = sandbox();
    sandbox.sim().inject(Rule::on("DescribeInstanceAttribute", Fault::Deny));
    sandbox.run("list instances --name db --protection").exits(0).prints("unknown").says("is denied");
    assert_eq!(
        flags(&sandbox.run("list instances --name db --protection -o json").json()),
        json!([null, null])
    );
}
