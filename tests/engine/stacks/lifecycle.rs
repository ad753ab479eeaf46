//! Creating and deleting.

use refit::{
    model::{Code, Status},
    sim::{Fault, Rule},
};

use super::{NESTED, Shop};
use crate::engine::account::{assert_has, blockers, error, finding, message, statuses};

const NEW: &str = "template = 'app.yaml'; template_parameters = { Password = 'first-secret' }; termination_protection = true";

#[tokio::test(start_paused = true)]
async fn preview_of_a_stack_that_does_not_exist_makes_no_change_set() {
    let shop = Shop::of("").await;
    for _ in 0..2 {
        assert_eq!(blockers(&shop.plans("tags = { Env = 'prod' }").await), [Code::NotFound]);
        assert_has(shop.diff(NEW).await, "+ Queue AWS::SQS::Queue");
        assert_has(shop.diff(NEW).await, "state absent → present");
        assert_eq!(blockers(&shop.plans("template = 'app.yaml'").await), [Code::Parameter]);
        assert!(shop.is_settled("state = 'absent'").await);
    }
    shop.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn new_stack_gets_its_protection_and_undo_deletes_it() {
    let shop = Shop::of("").await;
    assert_eq!(statuses(&shop.runs(NEW).await), [Status::Applied]);
    assert_eq!((shop.app().status.as_str(), shop.app().termination_protection), ("CREATE_COMPLETE", true));
    assert!(shop.is_settled(NEW).await);
    let undo = shop.preview_undo().await;
    assert!(undo.plan.changes[0].has_risk(Code::Terminate));
    assert_eq!(error(&shop.apply(undo).await), "");
    assert!(shop.app().is_deleted());
}

#[tokio::test(start_paused = true)]
async fn new_stack_can_be_left_for_review_protected_and_created_later() {
    let shop = Shop::of("").await;
    for _ in 0..2 {
        assert_eq!(error(&shop.runs(&format!("{NEW}; create_changeset = true")).await), "");
    }
    let app = shop.app();
    assert_eq!(
        (app.status.as_str(), app.termination_protection, app.change_sets.len()),
        ("REVIEW_IN_PROGRESS", true, 1)
    );
    assert_eq!((error(&shop.runs(NEW).await), shop.app().status.as_str()), ("", "CREATE_COMPLETE"));
}

#[tokio::test(start_paused = true)]
async fn failed_creation_ends_as_on_create_failure_says_and_names_the_cause() {
    for (rule, status) in
        [("ROLLBACK", "ROLLBACK_COMPLETE"), ("DELETE", "DELETE_COMPLETE"), ("DO_NOTHING", "CREATE_FAILED")]
    {
        let shop = Shop::of("").await;
        shop.reject("orders", "that queue exists");
        let report = shop.runs(&format!("{NEW}; on_create_failure = '{rule}'")).await;
        assert_has(message(&report), "Queue (AWS::SQS::Queue) failed: that queue exists");
        assert_eq!((shop.app().status.as_str(), shop.app().termination_protection), (status, false));
        assert!(report.error.is_some());
    }
}

#[tokio::test(start_paused = true)]
async fn creation_that_may_not_be_executed_leaves_no_empty_stack() {
    let shop = Shop::of("").await;
    shop.sim.inject(Rule::on("ExecuteChangeSet", Fault::Deny));
    assert_eq!(error(&shop.runs(NEW).await), "rolled-back");
    assert!(shop.app().is_deleted());
}

#[tokio::test(start_paused = true)]
async fn deletion_lists_what_goes_and_cannot_be_undone() {
    let shop = Shop::of(NESTED).await;
    let diff = shop.diff("state = 'absent'").await;
    assert_has(&diff, "- Child AWS::CloudFormation::Stack deleted\n- Queue AWS::SQS::Queue deleted");
    assert_has(&diff, "terminate risk");
    assert_eq!(statuses(&shop.runs("state = 'absent'").await), [Status::Applied]);
    assert!(shop.app().is_deleted() && shop.sim.stack("app-child").unwrap().is_deleted());
    assert_eq!(blockers(&shop.preview_undo().await.plan.changes[0]), [Code::Irreversible]);
    assert!(shop.is_settled("state = 'absent'").await);
}

#[tokio::test(start_paused = true)]
async fn protection_blocks_a_deletion_unless_the_request_lifts_it() {
    let shop = Shop::new("termination_protection = true").await;
    assert_eq!(blockers(&shop.plans("state = 'absent'").await), [Code::TerminationProtection]);
    assert_eq!(error(&shop.runs("state = 'absent'; termination_protection = false").await), "");
    assert_eq!(shop.writes(), ["app UpdateTerminationProtection", "app DeleteStack"]);
}

#[tokio::test(start_paused = true)]
async fn export_in_use_blocks_a_deletion() {
    let shop = Shop::of(
        "[[stack]]\nname = 'app'\ntemplate = '''\nResources: {Vpc: {Type: AWS::EC2::VPC}}\n\
         Outputs: {Id: {Value: !Ref Vpc, Export: {Name: vpc}}}\n'''\n\
         [[stack]]\nname = 'user'\ntemplate = 'Resources: {Net: {Type: AWS::EC2::Subnet, Properties: {VpcId: !ImportValue vpc}}}'",
    )
    .await;
    let change = shop.plans("state = 'absent'").await;
    assert_eq!(finding(&change.findings, Code::ExportInUse).message, "its export vpc is imported by user");
    shop.run(&shop.request_for("user", "state = 'absent'")).await;
    assert_eq!(blockers(&shop.plans("state = 'absent'").await), []);
}

#[tokio::test(start_paused = true)]
async fn failed_deletion_names_the_resource_and_can_be_tried_again() {
    let shop = Shop::new("").await;
    shop.reject("app/Queue", "it is in use");
    let report = shop.runs("state = 'absent'").await;
    assert_has(message(&report), "Queue (AWS::SQS::Queue) failed: it is in use; the stack is DELETE_FAILED");
    shop.sim.edit(|fleet| fleet.rejected.clear());
    assert_eq!(error(&shop.runs("state = 'absent'").await), "");
    assert!(shop.app().is_deleted());
}

#[tokio::test(start_paused = true)]
async fn deletion_says_which_resources_are_retained_or_snapshotted() {
    let shop = Shop::of(
        "[[stack]]\nname = 'app'\ntemplate = '''\nResources:\n  Vault: {Type: AWS::S3::Bucket, DeletionPolicy: Retain}\n  \
         Data: {Type: AWS::RDS::DBCluster}\n  Queue: {Type: AWS::SQS::Queue}\n  \
         Logs: {Type: AWS::S3::Bucket, DeletionPolicy: !If [Prod, Retain, Delete]}\n'''",
    )
    .await;
    let diff = shop.diff("state = 'absent'").await;
    for line in [
        "= Vault AWS::S3::Bucket retained\n",
        "- Data AWS::RDS::DBCluster deleted after a snapshot\n",
        "- Queue AWS::SQS::Queue deleted\n",
        "2 of its 4 resources are deleted for good; snapshotted first: Data; retained: Vault; may be deleted: Logs",
    ] {
        assert_has(&diff, line);
    }
    shop.sim.inject(Rule::on("GetTemplate", Fault::Deny));
    assert_has(shop.diff("state = 'absent'").await, "- Vault AWS::S3::Bucket may be deleted");
}

#[tokio::test(start_paused = true)]
async fn new_stack_has_its_ranges_checked_and_says_that_patterns_are_not() {
    let shop = Shop::of("").await;
    shop.write(
        "app.yaml",
        "Parameters:\n  Size: {Type: Number, MaxValue: 5}\n  Name: {Type: String, MinLength: 3, AllowedPattern: '.*'}\n\
         Resources:\n  Queue: {Type: AWS::SQS::Queue}",
    );
    let keys = |size, name| {
        format!("template = 'app.yaml'; template_parameters = {{ Size = '{size}', Name = '{name}' }}")
    };
    assert_has(shop.diff(&keys(9, "abc")).await, "Size is above its MaxValue of 5");
    assert_has(shop.diff(&keys(5, "ab")).await, "Name is below its MinLength of 3");
    let change = shop.plans(&keys(5, "abc")).await;
    assert_eq!(Vec::from_iter(change.findings.iter().map(|it| it.code)), [Code::Unchecked]);
}

#[tokio::test(start_paused = true)]
async fn request_for_a_protected_stack_becomes_its_removal_with_one_word() {
    let shop = Shop::new("").await;
    assert_eq!(error(&shop.runs("state = 'absent'; termination_protection = true").await), "");
    assert!(shop.app().is_deleted());
    assert_eq!(shop.writes(), ["app DeleteStack"]);
}

#[tokio::test(start_paused = true)]
async fn stack_that_is_being_deleted_is_already_absent() {
    let shop = Shop::new("").await;
    shop.sim.edit(|fleet| fleet.timing.read_lag = 0);
    let run = shop.crash_after(&shop.request("state = 'absent'"), "app DeleteStack").await;
    shop.session.abandon(&run).await.unwrap();
    assert_eq!(shop.app().status, "DELETE_IN_PROGRESS");
    assert!(shop.is_settled("state = 'absent'").await);
}

#[tokio::test(start_paused = true)]
async fn export_of_a_nested_stack_blocks_a_deletion_only_if_that_stack_goes_too() {
    let exporting =
        NESTED.replacen("}}\n'''", "}}\nOutputs: {Url: {Value: !Ref Queue, Export: {Name: queue}}}\n'''", 1);
    let user = "[[stack]]\nname = 'user'\ntemplate = 'Resources: {Note: {Type: AWS::SSM::Parameter, Properties: {Value: !ImportValue queue}}}'";
    for (policy, blocked) in [("Delete", vec![Code::ExportInUse]), ("Retain", vec![])] {
        let fleet = exporting.replace("  Child:\n", &format!("  Child:\n    DeletionPolicy: {policy}\n"));
        let shop = Shop::of(&format!("{fleet}{user}")).await;
        assert_eq!(blockers(&shop.plans("state = 'absent'").await), blocked, "{policy}");
    }
}
