//! What to tell the operator about an instance once its change has ended.

use super::settle::instance;
use crate::model::{Change, Lookup};

pub fn new_public_ip(change: &Change, lookup: &Lookup<'_>) -> Option<String> {
    let now = &instance(&change.key, lookup)?.public_ip;
    now.clone().filter(|_| *now != change.public_ip)
}

/// What to run for an instance that a failed rollback left stopped.
pub fn restart_hint(change: &Change) -> String {
    let target = format!("--id {} --region {}", change.key.id, change.key.scope.region);
    format!(
        "run `refit start {target}`, or for another type `refit resize {target} --type TYPE --state running`"
    )
}

/// Where to look when an instance fails its status checks. `kept` is whether the change stands.
pub fn checks_hint(change: &Change, kept: bool) -> String {
    let target = format!("--instance-id {} --region {}", change.key.id, change.key.scope.region);
    let keep = if kept { "" } else { "; --no-rollback keeps the new type, so that you can see it fail" };
    format!(
        "its console output may say why: `l` in refit's console, or `aws ec2 get-console-output {target}`{keep}"
    )
}
