//! Failures, stale plans, resume and undo.

use refit::{
    model::{Code, Direction, Status},
    sim::{Instance, State},
};

use super::{executions, first_one, risks, shared, size};
use crate::engine::{
    account::{assert_has, blockers, finding, first, message, statuses},
    requests::{NEW, OLD, named, resize},
};

const AS_BEFORE: [&str; 3] = ["t3.small running"; 3];

#[tokio::test(start_paused = true)]
async fn a_type_without_capacity_is_rolled_back_by_cloudformation() {
    let account = shared([""; 3]).await;
    account.sell_out(&[NEW]);
    let report = account.run(&first_one()).await;
    assert_eq!(statuses(&report), [Status::RolledBack]);
    assert_has(message(&report), "sufficient m7i.large capacity");
    assert_eq!((account.fleet(), size(&account)), (AS_BEFORE.map(String::from).to_vec(), OLD.to_owned()));
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_moved_since_the_preview_makes_the_update_stale() {
    type Meddle = fn(&mut Instance);
    let cases: [(Meddle, &str); 3] = [
        (|it| it.instance_type = "m5.large".into(), "is now m5.large"),
        (|it| it.state = State::Stopped, "web-2 was running in the preview"),
        (|it| it.stop_protection = true, "web-2: it has stop protection"),
    ];
    for (meddle, why) in cases {
        let account = shared([""; 3]).await;
        let preview = account.preview(&first_one()).await;
        account.edit("web-2", meddle);
        let report = account.apply(preview).await;
        assert_has(&finding(&first(&report).findings, Code::Stale).message, why);
        assert_eq!((executions(&account), size(&account)), (0, OLD.to_owned()));
    }
}

#[tokio::test(start_paused = true)]
async fn the_types_of_the_instances_are_read_back() {
    let account = shared([""; 3]).await;
    let preview = account.preview(&first_one()).await;
    let is_updated = |sim: &refit::sim::Sim| sim.stack("app").unwrap().status == "UPDATE_COMPLETE";
    let meddle = async |_: &_| account.edit("web-2", |it| it.instance_type = OLD.into());
    let report = account.apply_and(preview, is_updated, meddle).await;
    assert_eq!(statuses(&report), [Status::Failed]);
    assert_has(message(&report), "type of i-0a1b2c3d4e5f60002 reads back as t3.small");
}

#[tokio::test(start_paused = true)]
async fn a_killed_run_resumes_without_a_second_update() {
    let account = shared([""; 3]).await;
    account.crash_after(&first_one(), "app ExecuteChangeSet").await;
    assert!(blockers(&account.change(&first_one()).await).contains(&Code::UnfinishedRun));
    assert_eq!(statuses(&account.resume(Direction::Forward).await), [Status::Applied]);
    assert_eq!((&account.fleet()[1][..], executions(&account)), ("m7i.large running", 1));
    assert!(!account.has_unfinished_run());
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_an_unfinished_run_holds_blocks_the_update() {
    let account = shared([""; 3]).await;
    account.crash_after(&named("web-2", resize("m5.large")), "web-2 stop").await;
    let change = account.change(&first_one()).await;
    assert_has(&finding(&change.findings, Code::UnfinishedRun).message, "web-2: run ");
}

#[tokio::test(start_paused = true)]
async fn undo_goes_through_the_stack_too() {
    let account = shared([""; 3]).await;
    account.run(&first_one()).await;
    let preview = account.preview_undo().await;
    let change = &preview.plan.changes[0];
    assert_eq!((risks(change), change.resized().len()), (vec![Code::Downtime], 2));
    assert_eq!(statuses(&account.apply(preview).await), [Status::Applied]);
    assert_eq!((account.fleet(), size(&account)), (AS_BEFORE.map(String::from).to_vec(), OLD.to_owned()));
}

#[tokio::test(start_paused = true)]
async fn undo_does_not_overwrite_a_later_resize() {
    let account = shared([""; 3]).await;
    account.run(&first_one()).await;
    account.edit("web-2", |it| it.instance_type = "m5.large".into());
    assert_eq!(blockers(&account.preview_undo().await.plan.changes[0]), [Code::Moved]);
}
