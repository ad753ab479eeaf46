//! The calls that change a stack.

use aws_sdk_cloudformation::types::StackStatus;

use super::{
    DESCRIBE,
    change_sets::{ChangeSets, has_wrong_status},
};
use crate::aws::services::{WriteClients, no_such_write};
use crate::kinds::stack::{Execution, Stack, StackAction};
use crate::model::{Action, AwsError, AwsErrorKind, Protection};

pub async fn send(aws: &WriteClients, ids: &[String], action: &Action) -> Result<(), AwsError> {
    let WriteClients { cloudformation: client, caller, .. } = aws;
    let (stack, action) = match (ids, action) {
        ([stack], Action::Stack(action)) => (stack, &**action),
        ([stack], Action::SetProtection(Protection::Termination, on)) => {
            let request =
                client.update_termination_protection().stack_name(stack).enable_termination_protection(*on);
            return caller.call("cloudformation:UpdateTerminationProtection", request.send()).await.map(drop);
        }
        _ => return Err(no_such_write(action)),
    };
    let sets = ChangeSets { client, caller, stack };
    match action {
        StackAction::Propose { name, deployment, for_review, .. } => {
            // Reaching into nested stacks can fail a good change set, and a new stack has nothing to replace.
            let nested = if deployment.creates { *for_review } else { !deployment.skips_nested };
            sets.create(name, deployment, nested).await
        }
        StackAction::Execute(execution) => execute(aws, stack, execution).await,
        StackAction::Follow(_) => Ok(()),
        StackAction::Discard(set) => sets.delete(set.address()).await,
        StackAction::Withdraw(set) => {
            sets.delete(set.address()).await?;
            let found = match caller.call(DESCRIBE, client.describe_stacks().stack_name(stack).send()).await {
                Err(error) if error.kind == AwsErrorKind::NotFound => return Ok(()),
                reply => reply?.stacks.into_iter().flatten().next(),
            };
            // Delete the stack only if it has never had resources, and holds nobody else's change set.
            let empty = found.filter(|it| it.stack_status == Some(StackStatus::ReviewInProgress));
            match empty.and_then(|it| it.stack_id) {
                Some(id) if sets.list().await?.is_empty() => delete(aws, &id).await,
                _ => Ok(()),
            }
        }
        StackAction::SetPolicy(policy) => {
            let request = client.set_stack_policy().stack_name(stack).stack_policy_body(policy);
            caller.call("cloudformation:SetStackPolicy", request.send()).await.map(drop)
        }
        StackAction::Delete => delete(aws, stack).await,
    }
}

async fn delete(aws: &WriteClients, stack: &str) -> Result<(), AwsError> {
    let request = aws.cloudformation.delete_stack().stack_name(stack);
    aws.caller.call("cloudformation:DeleteStack", request.send()).await.map(drop)
}

async fn execute(aws: &WriteClients, stack: &str, execution: &Execution) -> Result<(), AwsError> {
    let request = (aws.cloudformation.execute_change_set().stack_name(Stack::name_in(stack)))
        .change_set_name(execution.set.address())
        .client_request_token(execution.token(stack))
        // The API's stated default is not to roll back.
        .set_disable_rollback((!execution.has_failure_rule).then_some(false));
    match aws.caller.call("cloudformation:ExecuteChangeSet", request.send()).await {
        // An earlier try got through, and its reply did not.
        Err(error) if error.code.starts_with("TokenAlreadyExists") => Ok(()),
        Err(error) if has_wrong_status(&error, "EXECUTE_") => Ok(()),
        reply => reply.map(drop),
    }
}
