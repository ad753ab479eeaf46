//! What a stack's status allows.

use super::Stack;
use crate::model::{Code, Finding};

/// Why its status allows no update, if that is so.
pub(super) fn not_updatable(stack: &Stack) -> Option<Finding> {
    // By its id, since the AWS CLI may be signed in to an account that has a namesake.
    let target = format!("--stack-name {} --region {}", stack.key.id, stack.key.scope.region);
    let terminate = format!("`refit terminate --stack {}` lists what would go, then deletes it", stack.name);
    let remedy = match stack.status.as_str() {
        _ if stack.is_ready() || stack.is_in_review() => return None,
        _ if stack.is_busy() => "wait for that to end".to_owned(),
        "UPDATE_ROLLBACK_FAILED" => {
            format!("mend the cause, then run `aws cloudformation continue-update-rollback {target}`")
        }
        "CREATE_FAILED" => format!(
            "to keep what it has made, mend the cause and choose Retry in the CloudFormation console; \
             a rollback would delete it all. To start afresh, {terminate}"
        ),
        "UPDATE_FAILED" => format!(
            "mend the cause and choose Retry in the CloudFormation console. \
             `aws cloudformation rollback-stack {target}` goes back instead, \
             but deletes a stack that was never complete"
        ),
        "ROLLBACK_COMPLETE" | "ROLLBACK_FAILED" => {
            format!("it never came up, and can only be deleted: {terminate}")
        }
        "DELETE_FAILED" => format!("its deletion has begun, and can only be finished: {terminate}"),
        _ => format!(
            "its resources may still be in use; `refit stack {} events` shows what went wrong",
            stack.name
        ),
    };
    Some(Code::WrongState.blocker(format!("it is {}, which allows no update", stack.status)).remedy(remedy))
}
