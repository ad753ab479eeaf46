//! What a stack's status allows.

use super::Stack;
use crate::model::{Code, Finding, Suggestion, remedy};

/// Why its status allows no update, if that is so.
pub(super) fn not_updatable(stack: &Stack) -> Option<Finding> {
    // By id, since the AWS CLI may be signed in to another account that has a stack of the same name.
    let (id, region) = (&stack.key.id, &stack.key.scope.region);
    let aws = |verb| Suggestion::Aws(format!("cloudformation {verb} --stack-name {id} --region {region}"));
    let delete =
        remedy![Suggestion::DeleteStack(stack.name.clone()), " lists what would go, then deletes it"];
    let retry = "mend the cause and choose Retry in the CloudFormation console";
    let remedy = match stack.status.as_str() {
        _ if stack.is_ready() || stack.is_in_review() => return None,
        _ if stack.is_busy() => "wait for that to end".into(),
        "UPDATE_ROLLBACK_FAILED" => remedy!["mend the cause, then run ", aws("continue-update-rollback")],
        "CREATE_FAILED" => remedy![
            "to keep what it has made, ",
            retry,
            "; a rollback would delete it all. To start afresh, ",
            delete
        ],
        "UPDATE_FAILED" => remedy![
            retry,
            ". ",
            aws("rollback-stack"),
            " goes back instead, but deletes a stack that was never complete"
        ],
        "ROLLBACK_COMPLETE" | "ROLLBACK_FAILED" => {
            remedy!["it never came up, and can only be deleted: ", delete]
        }
        "DELETE_FAILED" => remedy!["its deletion has begun, and can only be finished: ", delete],
        _ => remedy![
            "its resources may still be in use; ",
            Suggestion::StackEvents(stack.name.clone()),
            " shows what went wrong"
        ],
    };
    Some(Code::WrongState.blocker(format!("it is {}, which allows no update", stack.status)).remedy(remedy))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_stack_at_rest_in_a_sound_status_can_be_updated() {
        let is_blocked =
            |status: &str| not_updatable(&Stack { status: status.into(), ..Stack::default() }).is_some();
        assert_eq!(["CREATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE"].map(is_blocked), [false; 2]);
        assert_eq!(["UPDATE_IN_PROGRESS", "ROLLBACK_COMPLETE", "A_NEW_STATUS"].map(is_blocked), [true; 3]);
    }
}
