//! CloudFormation's change sets: what is refused, and what becomes of one that is executed.

use aws_sdk_cloudformation::{
    Client,
    operation::create_change_set::builders::CreateChangeSetFluentBuilder,
    types::{Parameter, Tag},
};

use super::*;

const FLEET: &str = r#"
timing.resource = 1000
rejected.huge = "too large"

[[stack]]
name = "app"
parameters.Size = "1"

[[stack]]
name = "serverless"
parameters.Size = "1"
template = """
Transform: AWS::Serverless-2016-10-31
Parameters: {Size: {Type: String}}
Resources: {Queue: {Type: AWS::SQS::Queue}}
"""
"#;

fn open() -> (Sim, Client) {
    let account = Account::new(FLEET);
    (account.sim, Client::new(&account.config))
}

fn resize(client: &Client, size: &str) -> CreateChangeSetFluentBuilder {
    let size = Parameter::builder().parameter_key("Size").parameter_value(size).build();
    let request = client.create_change_set().stack_name("app").change_set_name("next");
    request.use_previous_template(true).parameters(size)
}

#[tokio::test(start_paused = true)]
async fn names_tags_and_values_keep_to_the_limits() {
    let (_, client) = open();
    let request = || resize(&client, "2");
    let tag = |key: &str, value: &str| Tag::builder().key(key).value(value).build();
    let numbered = |count| Some((0..count).map(|n| tag(&format!("k{n}"), "v")).collect());
    for refused in [
        request().change_set_name("1st"),
        request().change_set_name("a_b"),
        request().tags(tag("k", "")),
        request().tags(tag("k", "AWS:v")),
        request().tags(tag(&"k".repeat(129), "v")),
        request().set_tags(numbered(51)),
        resize(&client, &"9".repeat(4097)),
    ] {
        assert_eq!(outcome(refused.send().await), "ValidationError");
    }
    assert_eq!(outcome(request().set_tags(numbered(50)).send().await), "ok");
}

#[tokio::test(start_paused = true)]
async fn empty_change_set_is_worded_otherwise_with_a_transform() {
    let (_, client) = open();
    for (stack, words) in [("app", "didn't contain changes"), ("serverless", "No updates are")] {
        let id = resize(&client, "1").stack_name(stack).send().await.unwrap().id.unwrap();
        let set = client.describe_change_set().change_set_name(id).send().await.unwrap();
        assert!(set.status_reason().unwrap().contains(words), "{set:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn executed_change_set_shows_its_progress_and_does_not_run_twice() {
    let (_, client) = open();
    let id = resize(&client, "2").send().await.unwrap().id.unwrap();
    let execute = || client.execute_change_set().change_set_name(&id).send();
    execute().await.unwrap();
    for expected in ["EXECUTE_IN_PROGRESS", "EXECUTE_COMPLETE"] {
        let set = client.describe_change_set().change_set_name(&id).send().await.unwrap();
        assert_eq!(set.execution_status().unwrap().as_str(), expected);
        assert_eq!(outcome(execute().await), "InvalidChangeSetStatus");
        pass_millis(1000).await;
    }
}

#[tokio::test(start_paused = true)]
async fn failed_update_rolls_back_only_if_asked_to() {
    for (disabled, expected) in [(Some(false), "UPDATE_ROLLBACK_COMPLETE"), (None, "UPDATE_FAILED")] {
        let (sim, client) = open();
        let id = resize(&client, "huge").send().await.unwrap().id.unwrap();
        let request = client.execute_change_set().change_set_name(id);
        request.set_disable_rollback(disabled).send().await.unwrap();
        pass_millis(2000).await;
        assert_eq!(sim.stack("app").unwrap().status, expected);
    }
}
