//! Protection flags on instances and stacks.

use refit::kinds::Kind;
use refit::model::{Code, Edit, ErrorKind, Grade, Power, Protection, Selector, Status};
use refit::sim::{Fault, Rule};

use super::{account::*, requests::*};

const STACKS: &str = "stack = [
    { name = 'shop', termination_protection = true },
    { name = 'shop-db', parent = 'shop' },
    { name = 'old', status = 'DELETE_IN_PROGRESS' },
    { name = 'hurt', status = 'UPDATE_ROLLBACK_COMPLETE' },
]";

fn termination(on: bool) -> Edit {
    protect(Protection::Termination, on)
}

#[tokio::test(start_paused = true)]
async fn each_flag_changes_alone_and_off_is_a_value() {
    let account = Account::web(&["termination_protection = true; stop_protection = true"]).await;
    account.run(&web(termination(false))).await;
    assert_eq!(account.writes(), ["web-1 DisableApiTermination=false"]);
    assert!(account.instance("web-1").stop_protection);
}

#[tokio::test(start_paused = true)]
async fn protection_is_never_lifted_on_the_side() {
    let account = Account::web(&["termination_protection = true", "stop_protection = true"]).await;
    let plan = account.preview(&web(power(Power::Terminate))).await.plan;
    let found: Vec<_> = plan.changes.iter().map(blockers).collect();
    assert_eq!(found, [[Code::TerminationProtection], [Code::StopProtection]]);
    assert_eq!(blockers(&account.change(&named("web-2", power(Power::Stop))).await), [Code::StopProtection]);
}

#[tokio::test(start_paused = true)]
async fn protection_lifted_on_request_comes_back_if_the_termination_fails() {
    let account = Account::web(&["termination_protection = true"]).await;
    let request = web(Edit { power: Some(Power::Terminate), ..termination(false) });
    account.sim.inject(Rule::on("TerminateInstances", Fault::Deny).times(1));
    assert_eq!(statuses(&account.run(&request).await), [Status::RolledBack]);
    assert!(account.instance("web-1").termination_protection);
    account.run(&request).await;
    assert_eq!(account.fleet(), ["t3.small terminated"]);
}

#[tokio::test(start_paused = true)]
async fn protection_that_aws_does_not_offer_is_blocked() {
    let account = Account::web(&["spot = true", "type = 'm3.medium'; root_device = 'instance-store'"]).await;
    let plan = account.preview(&web(protect(Protection::Stop, true))).await.plan;
    assert_eq!(
        plan.changes.iter().map(blockers).collect::<Vec<_>>(),
        [[Code::Spot], [Code::InstanceStoreRoot]]
    );
}

#[tokio::test(start_paused = true)]
async fn protection_warns_that_auto_scaling_ignores_it() {
    let account = Account::web(&["auto_scaling_group = 'web'"]).await;
    assert_eq!(
        finding(&account.change(&web(termination(true))).await.findings, Code::AutoScaling).grade,
        Grade::Warning
    );
}

#[tokio::test(start_paused = true)]
async fn stack_flag_missing_from_the_listing_is_read_before_planning() {
    let account = Account::new(STACKS).await;
    let (listed, _) = account.session.list(Kind::Stack, &Selector::default(), false).await.unwrap();
    assert!(listed.iter().all(|it| it.stack().unwrap().termination_protection.is_none()));
    assert_eq!(statuses(&account.run(&stack("shop", termination(false))).await), [Status::Applied]);
    assert!(!account.sim.stack("shop").unwrap().termination_protection);
    assert_eq!(account.preview(&stack("shop", termination(false))).await.plan.changes, []);
}

#[tokio::test(start_paused = true)]
async fn earlier_failed_update_does_not_block_protecting_a_stack() {
    let account = Account::new(STACKS).await;
    account.run(&stack("hurt", termination(true))).await;
    assert!(account.sim.stack("hurt").unwrap().termination_protection);
}

#[tokio::test(start_paused = true)]
async fn nested_stack_is_refused_and_its_root_named() {
    let change = Account::new(STACKS).await.change(&stack("shop-db", termination(false))).await;
    assert_eq!(finding(&change.findings, Code::NestedStack).remedy, Some("change shop instead".into()));
}

#[tokio::test(start_paused = true)]
async fn stack_that_is_going_missing_or_asked_for_more_is_refused() {
    let account = Account::new(STACKS).await;
    assert_eq!(blockers(&account.change(&stack("old", termination(true))).await), [Code::WrongState]);
    assert_eq!(
        account.session.preview(&stack("app", termination(true))).await.unwrap_err().code.name(),
        "no-match"
    );
    assert_eq!(
        account.session.preview(&stack("shop", super::requests::resize("m7i.large"))).await.unwrap_err().kind,
        ErrorKind::BadInput
    );
    account.assert_no_writes();
}
