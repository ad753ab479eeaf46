//! Each kind of trouble at each call of a stack update; then resume and undo.

use std::time::Duration;

use refit::{
    engine::Preview,
    model::{Code, Direction, Report, Status},
    sim::{Call, Fault, Rule},
};

use super::{PASSWORD, Shop, TEMPLATE};
use crate::engine::account::{assert_has, blockers, error, finding, first, message, refusal, statuses};

const UPDATE: &str = "template = 'app.yaml'; template_parameters = { Size = '2', Password = 'the-new-password' }; \
                      tags = { Env = 'prod' }; termination_protection = true";

/// Whether the update and the protection have each been made. Anything in between fails the test.
fn made(shop: &Shop) -> [bool; 2] {
    let app = shop.app();
    let updated = app.parameters["Size"] == "2";
    assert_eq!((app.parameters["Password"] != PASSWORD, app.tags.contains_key("Env")), (updated, updated));
    [updated, app.termination_protection]
}

/// A fresh account for each call of the apply, with the number of calls that it has had by then.
async fn at_each_call(trial: impl AsyncFn(&Shop, Preview, usize, &Call)) {
    let rehearsal = Shop::new("").await;
    let preview = rehearsal.preview(&rehearsal.request(UPDATE)).await;
    let before = rehearsal.sim.calls().len();
    assert_eq!(statuses(&rehearsal.apply(preview).await), [Status::Applied]);
    let calls = rehearsal.sim.calls().split_off(before);
    assert_eq!(calls.iter().filter(|call| call.is_write()).count(), 3);
    for (index, call) in calls.iter().enumerate() {
        println!("at call {index}: {}", call.action);
        let shop = Shop::new("").await;
        trial(&shop, shop.preview(&shop.request(UPDATE)).await, index, call).await;
    }
}

async fn check(shop: &Shop, report: &Report) {
    // Whatever CloudFormation still had under way comes to rest.
    tokio::time::sleep(Duration::from_secs(5)).await;
    let outcome = first(report);
    match outcome.status {
        Status::Applied => assert_eq!(made(shop), [true; 2]),
        Status::Unknown => assert!(outcome.resumable),
        _ => assert_eq!(made(shop), [false; 2], "{outcome:#?}"),
    }
    assert!(outcome.resumable || shop.change_sets().is_empty(), "{outcome:#?}");
    assert_eq!(
        (report.error.is_none(), shop.has_unfinished_run()),
        (outcome.status == Status::Applied, outcome.resumable)
    );
}

#[tokio::test(start_paused = true)]
async fn trouble_at_any_call_of_the_preview_leaves_no_change_set_unnamed() {
    let rehearsal = Shop::new("").await;
    rehearsal.plans(UPDATE).await;
    for index in 0..rehearsal.sim.calls().len() {
        for (fault, times) in
            [(refusal(), 1), (Fault::Throttle, 4), (Fault::LoseReply, 1), (Fault::Offline, 1)]
        {
            let shop = Shop::new("").await;
            shop.sim.inject(Rule::any(fault.clone()).skip(index).times(times));
            let said = format!("{:?}", shop.session.preview(&shop.request(UPDATE)).await.map(|it| it.plan));
            assert!(
                shop.change_sets().iter().all(|name| fault == refusal() && said.contains(name)),
                "{fault:?} at {index}"
            );
            assert_eq!(made(&shop), [false; 2]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn refusal_of_any_one_call_is_outlasted_or_rolled_back() {
    at_each_call(async |shop, preview, index, call| {
        shop.sim.inject(Rule::any(refusal()).skip(index).times(1));
        let report = shop.apply(preview).await;
        check(shop, &report).await;
        assert_eq!(report.error.is_some(), call.is_write(), "{report:#?}");
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn throttling_or_a_lost_reply_at_any_call_only_delays_the_update() {
    for (fault, times) in [(Fault::Throttle, 5), (Fault::LoseReply, 1)] {
        at_each_call(async |shop, preview, index, _| {
            shop.sim.inject(Rule::any(fault.clone()).skip(index).times(times));
            let report = shop.apply(preview).await;
            check(shop, &report).await;
            assert_eq!(error(&report), "", "{report:#?}");
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn credentials_expiring_at_any_call_leave_an_update_that_resumes() {
    at_each_call(async |shop, preview, index, _| {
        shop.sim.inject(Rule::any(Fault::Expired).skip(index));
        let report = shop.apply(preview).await;
        shop.sim.clear_faults();
        if shop.has_unfinished_run() {
            assert_has(message(&report), "submitted, outcome unknown");
            assert_eq!(shop.resume(Direction::Forward).await.error, None);
            assert_eq!((made(shop), shop.change_sets()), ([true; 2], vec![]));
        } else {
            check(shop, &report).await;
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn crash_at_any_call_resumes_to_the_end_or_goes_back() {
    for (fault, direction) in [Fault::Hang, Fault::HangAfter]
        .into_iter()
        .flat_map(|it| [(it.clone(), Direction::Forward), (it, Direction::Back)])
    {
        at_each_call(async |shop, preview, index, _| {
            let so_far = shop.sim.calls().len();
            shop.crash(preview, Rule::any(fault.clone()).skip(index), |sim| {
                sim.calls().len() > so_far + index
            })
            .await;
            let executed = shop.writes().contains(&"app ExecuteChangeSet".to_owned());
            if executed && direction == Direction::Back {
                return assert_eq!(
                    blockers(&shop.preview_resume(direction).await.plan.changes[0]),
                    [Code::Irreversible]
                );
            }
            assert_eq!(shop.resume(direction).await.error, None);
            assert_eq!((made(shop), shop.change_sets()), ([direction == Direction::Forward; 2], vec![]));
            assert!(!shop.has_unfinished_run());
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn interrupt_takes_back_what_is_not_executed_yet() {
    let shop = Shop::new("").await;
    let preview = shop.preview(&shop.request(UPDATE)).await;
    let report = shop
        .apply_and(preview, |_| !shop.change_sets().is_empty(), async |control| control.interrupt())
        .await;
    assert_eq!((error(&report), made(&shop), shop.change_sets()), ("interrupted", [false; 2], vec![]));
}

#[tokio::test(start_paused = true)]
async fn update_that_outlasts_its_time_is_unknown_and_resumes_to_its_real_end() {
    let shop = Shop::new("").await;
    shop.sim.edit(|fleet| fleet.timing.resource = 60_000);
    shop.reject("901", "too long");
    let report = shop.runs("template_parameters = { Size = '901' }; wait_timeout = 10").await;
    assert_eq!(statuses(&report), [Status::Unknown]);
    assert_eq!(blockers(&shop.plans("termination_protection = true").await), [Code::UnfinishedRun]);
    tokio::time::sleep(Duration::from_mins(5)).await;
    let report = shop.resume(Direction::Forward).await;
    assert_eq!(error(&report), "rolled-back");
    assert_has(message(&report), "failed: too long");
}

#[tokio::test(start_paused = true)]
async fn resume_refuses_a_template_that_was_edited_since() {
    let shop = Shop::new("").await;
    let preview = shop.preview(&shop.request(UPDATE)).await;
    shop.crash(preview, Rule::on("CreateChangeSet", Fault::Hang), |_| {
        shop.calls("CreateChangeSet").len() == 2
    })
    .await;
    shop.write("app.yaml", &TEMPLATE.replace("Default: 5", "Default: 6"));
    assert_eq!(blockers(&shop.preview_resume(Direction::Forward).await.plan.changes[0]), [Code::Stale]);
}

#[tokio::test(start_paused = true)]
async fn undo_restores_what_it_can_and_names_the_secret_and_the_template_that_stay() {
    let shop = Shop::new("").await;
    shop.write("app.yaml", &format!("{TEMPLATE}  Topic: {{Type: AWS::SNS::Topic}}\n"));
    shop.runs(UPDATE).await;
    let undo = shop.preview_undo().await;
    let warnings = format!("{:?}", undo.plan.changes[0].findings);
    assert_has(&warnings, "parameter Password stays");
    assert_has(&warnings, "the template stays");
    assert_eq!(error(&shop.apply(undo).await), "");
    let app = shop.app();
    assert_eq!(
        (app.parameters["Size"].as_str(), app.tags.len(), app.termination_protection),
        ("1", 2, false)
    );
    assert_eq!(app.parameters["Password"], "the-new-password");
    assert_has(&app.template, "Topic:");
}

#[tokio::test(start_paused = true)]
async fn undo_does_not_overwrite_a_parameter_that_was_set_since() {
    let shop = Shop::new("").await;
    shop.runs("template_parameters = { Size = '2' }").await;
    shop.sim.edit(|fleet| _ = fleet.stack_mut("app").unwrap().parameters.insert("Size".into(), "3".into()));
    let change = shop.preview_undo().await.plan.changes.remove(0);
    assert_eq!(blockers(&change), [Code::Moved]);
    assert_has(&finding(&change.findings, Code::Moved).message, "parameter Size is now 3");
}
