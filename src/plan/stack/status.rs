//! What a stack's status allows.

use crate::model::{Code, Finding, Stack};

/// Why its status allows no update, if that is so.
pub(super) fn not_updatable(stack: &Stack) -> Option<Finding> {
    let target = format!("--stack-name {} --region {}", stack.name, stack.key.scope.region);
    let remedy = match stack.status.as_str() {
        _ if stack.is_ready() || stack.is_in_review() => return None,
        _ if stack.is_busy() => "wait for that to end".to_owned(),
        "UPDATE_ROLLBACK_FAILED" => {
            format!("mend the cause, then run `aws cloudformation continue-update-rollback {target}`")
        }
        "UPDATE_FAILED" | "CREATE_FAILED" => {
            format!("take it back to its last stable state with `aws cloudformation rollback-stack {target}`")
        }
        _ => format!("it can only be deleted: `refit terminate --stack {}`", stack.name),
    };
    Some(Code::WrongState.blocker(format!("it is {}, which allows no update", stack.status)).remedy(remedy))
}
