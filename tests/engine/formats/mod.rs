//! What an earlier release stored still opens whole. Never edit a fixture that these tests read: a
//! new format gets a new one.

mod files;
mod journal;
mod records;

use serde_json::Value;

use super::{account::Account, file::PARTS};

/// The account in which the plan and the journal of every kind were made.
async fn every_kind() -> Account {
    let rest = r#"
        templates = { "https://templates.example/queue" = "Resources: {Queue: {Type: AWS::SQS::Queue}}" }
        instance = [{ name = "web-1", image = "ami-1", profile = "old", tags = { Role = "web", Old = "x" } }]
        compute_environment = [{ name = "render" }]
    "#;
    Account::new(&format!("{PARTS}{rest}")).await
}

/// A later release may add keys, but must lose none.
fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| holds(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => new == old,
    }
}
