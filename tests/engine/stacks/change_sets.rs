//! Change sets that are left for review, and protection beside them.

use refit::kinds::stack::{StackEdit, Waiting};
use refit::model::{Code, Edit, Field, Protection, Request, Status};
use refit::sim::{Fault, Rule};

use super::{NESTED, Shop};
use crate::engine::{
    account::{assert_has, blockers, error, finding, statuses},
    requests::stack,
};

const THEIRS: &str = "[[stack.change_set]]\nname = 'theirs'\nparameters = { QueueName = 'new' }\n";

fn waiting(wish: Waiting) -> Request {
    stack("app", Edit { stack: StackEdit { waiting: Some(wish), ..StackEdit::default() }, ..Edit::default() })
}

#[tokio::test(start_paused = true)]
async fn protection_changes_whether_the_change_set_is_empty_left_or_executed() {
    let tag = "tags = { Env = 'prod' }";
    for (rest, left) in [
        ("create_changeset = true".to_owned(), 0),
        (format!("create_changeset = true; {tag}"), 1),
        (tag.to_owned(), 0),
    ] {
        let shop = Shop::new("").await;
        for on in [true, false] {
            let keys = format!("template = 'app.yaml'; termination_protection = {on}; {rest}");
            assert_eq!(
                shop.plans(&keys).await.field(&Field::Protection(Protection::Termination)).unwrap().after,
                on.into()
            );
            assert_eq!(statuses(&shop.runs(&keys).await), [Status::Applied], "{keys}");
            assert_eq!((shop.app().termination_protection, shop.change_sets().len()), (on, left), "{keys}");
            assert!(shop.is_settled(&keys).await, "{keys}");
        }
        assert_eq!(shop.app().tags.contains_key("Env"), rest == tag);
    }
}

#[tokio::test(start_paused = true)]
async fn request_for_review_run_twice_leaves_one_change_set_even_with_a_secret() {
    let shop = Shop::new("").await;
    for _ in 0..2 {
        assert_eq!(
            error(
                &shop
                    .runs("create_changeset = true; template_parameters = { Password = 'new-secret' }")
                    .await
            ),
            ""
        );
    }
    assert_eq!((shop.change_sets().len(), shop.calls("ExecuteChangeSet").len()), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn named_change_set_replaces_its_own_kind_and_never_somebody_elses() {
    let shop = Shop::new(THEIRS).await;
    for size in [2, 3] {
        shop.runs(&format!(
            "create_changeset = true; changeset_name = 'ours'; template_parameters = {{ Size = '{size}' }}"
        ))
        .await;
    }
    assert_eq!(shop.change_sets(), ["theirs", "ours"]);
    let clash = shop
        .plans("create_changeset = true; changeset_name = 'theirs'; template_parameters = { Size = '4' }")
        .await;
    assert_eq!(blockers(&clash), [Code::ChangeSet]);
    shop.run(&waiting(Waiting::Execute("ours".into()))).await;
    assert_eq!(shop.parameter("Size"), "3");
}

#[tokio::test(start_paused = true)]
async fn somebody_elses_change_set_is_shown_with_its_risks_executed_and_undone() {
    let shop = Shop::new(&format!("{THEIRS}[[stack.change_set]]\nname = 'other'")).await;
    let request = waiting(Waiting::Execute("theirs".into()));
    let change = shop.change(&request).await;
    assert!(change.has_risk(Code::Replacement));
    assert_has(&finding(&change.findings, Code::ChangeSet).message, "other");
    shop.assert_no_writes();
    assert_eq!(statuses(&shop.run(&request).await), [Status::Applied]);
    assert_eq!(shop.parameter("QueueName"), "new");
    assert_eq!(blockers(&shop.change(&request).await), [Code::NotFound]);
    shop.apply(shop.preview_undo().await).await;
    assert_eq!(shop.parameter("QueueName"), "orders");
}

#[tokio::test(start_paused = true)]
async fn waiting_change_set_names_a_nested_stack_that_cannot_be_inspected() {
    let shop = Shop::of(NESTED).await;
    shop.runs("create_changeset = true; changeset_name = 'ours'; template_parameters = { Name = 'new' }")
        .await;
    let request = waiting(Waiting::Execute("ours".into()));
    assert_has(&finding(&shop.change(&request).await.findings, Code::Replacement).message, "Child/Queue");
    shop.deny_reading_the_child();
    let change = shop.change(&request).await;
    assert_has(&finding(&change.findings, Code::Replacement).message, "nested stack Child was not inspected");
}

#[tokio::test(start_paused = true)]
async fn discarding_deletes_the_change_set_and_nothing_else() {
    let shop = Shop::new(THEIRS).await;
    assert_eq!(statuses(&shop.run(&waiting(Waiting::Discard("theirs".into()))).await), [Status::Applied]);
    assert_eq!((shop.writes(), shop.change_sets()), (vec!["app DeleteChangeSet".to_owned()], vec![]));
    assert_eq!(blockers(&shop.preview_undo().await.plan.changes[0]), [Code::Irreversible]);
}

#[tokio::test(start_paused = true)]
async fn change_set_that_was_swapped_for_a_namesake_is_not_executed() {
    let shop = Shop::new("").await;
    let leave = |size| {
        format!(
            "create_changeset = true; changeset_name = 'ours'; template_parameters = {{ Size = '{size}' }}"
        )
    };
    shop.runs(&leave(2)).await;
    let preview = shop.preview(&waiting(Waiting::Execute("ours".into()))).await;
    shop.runs(&leave(3)).await;
    assert_eq!((error(&shop.apply(preview).await), shop.parameter("Size").as_str()), ("stale", "1"));
}

#[tokio::test(start_paused = true)]
async fn undo_of_a_request_for_review_discards_its_change_set() {
    let shop = Shop::new("").await;
    shop.runs("create_changeset = true; termination_protection = true; tags = { Env = 'prod' }").await;
    assert_eq!(error(&shop.apply(shop.preview_undo().await).await), "");
    assert_eq!((shop.change_sets(), shop.app().termination_protection), (vec![], false));
}

#[tokio::test(start_paused = true)]
async fn change_sets_that_cannot_be_listed_are_not_taken_for_none() {
    let shop = Shop::new(THEIRS).await;
    shop.sim.inject(Rule::on("ListChangeSets", Fault::Deny));
    let change = shop.change(&waiting(Waiting::Execute("theirs".into()))).await;
    assert_has(&finding(&change.findings, Code::Unchecked).message, "waiting change sets");
    let change = shop.change(&waiting(Waiting::Execute("other".into()))).await;
    assert_has(finding(&change.findings, Code::NotFound).remedy.as_ref().unwrap(), "could not be listed");
}
