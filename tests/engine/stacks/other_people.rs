//! A run on a stack that somebody else is at work on, and reads of it that are old.

use std::time::Duration;

use aws_sdk_cloudformation::{Client, types::Parameter};
use refit::{
    model::{Code, Direction, Event, Report, Status},
    sim::{Fault, Rule, Sim},
};
use tokio::time::Instant;

use super::Shop;
use crate::engine::account::{assert_has, blockers, error, finding, first, message, statuses};

const RESIZE: &str = "template_parameters = { Size = '2' }";
const PROMPTLY: Duration = Duration::from_secs(30);

fn client(shop: &Shop) -> Client {
    Client::new(&shop.sim.sdk_config())
}

/// Makes the change set `theirs`, and executes it as soon as it is ready.
async fn their_update(shop: &Shop, tier: &str) {
    let keep = |key| Parameter::builder().parameter_key(key).use_previous_value(true).build();
    let tier = Parameter::builder().parameter_key("Tier").parameter_value(tier).build();
    let parameters = vec![keep("Size"), keep("QueueName"), keep("Password"), tier];
    shop.sim.edit(|fleet| {
        (fleet.timing.change_set, fleet.timing.read_lag, fleet.timing.resource) = (0, 0, 600_000)
    });
    let create = client(shop).create_change_set().stack_name("app").change_set_name("theirs");
    create.use_previous_template(true).set_parameters(Some(parameters)).send().await.unwrap();
    let execute = client(shop).execute_change_set().stack_name("app").change_set_name("theirs");
    execute.client_request_token("theirs").disable_rollback(false).send().await.unwrap();
}

fn is(status: &str) -> impl Fn(&Sim) -> bool {
    move |sim| sim.stack("app").is_some_and(|app| app.status == status)
}

/// Unlike `wait_for`, it sees a status that no call has shown to the run.
async fn until(shop: &Shop, status: &str) {
    while !is(status)(&shop.sim) {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

/// Applies the request, does something else at that moment, and checks that the run ends promptly.
async fn runs_and(
    shop: &Shop,
    keys: &str,
    moment: impl Fn(&Sim) -> bool,
    meanwhile: impl AsyncFnOnce(),
) -> Report {
    let preview = shop.preview(&shop.request(keys)).await;
    let began = Instant::now();
    let report = shop.apply_and(preview, moment, async |_| meanwhile().await).await;
    assert!(began.elapsed() < PROMPTLY, "{:?}", began.elapsed());
    report
}

fn own_change_set(sim: &Sim) -> Option<String> {
    sim.stack("app")?.change_sets.into_iter().map(|set| set.name).find(|name| name.starts_with("refit-apply"))
}

/// Half of the reads are three to eight seconds old.
fn old_reads(seed: u64) -> Rule {
    Rule::any(Fault::OldRead(Duration::from_secs(3)..Duration::from_secs(8))).sometimes(0.5).seeded(seed)
}

#[tokio::test(start_paused = true)]
async fn old_reads_change_the_outcome_of_no_operation() {
    let (good, bad) = (RESIZE, "template_parameters = { Size = '901' }");
    let new = "template = 'app.yaml'; template_parameters = { Password = 'first-secret' }";
    let cases = [
        (Some("UPDATE_ROLLBACK_COMPLETE"), good, "", "UPDATE_COMPLETE"),
        (Some("UPDATE_COMPLETE"), bad, "rolled-back", "UPDATE_ROLLBACK_COMPLETE"),
        (Some("CREATE_COMPLETE"), "state = 'absent'", "", "DELETE_COMPLETE"),
        (Some("DELETE_FAILED"), "state = 'absent'", "", "DELETE_COMPLETE"),
        (None, new, "", "CREATE_COMPLETE"),
    ];
    for (seed, (status, keys, expected, end)) in (0..30).zip(cases.into_iter().cycle()) {
        let shop = match status {
            Some(status) => Shop::new(&format!("status = '{status}'")).await,
            None => Shop::of("").await,
        };
        shop.sim.edit(|fleet| fleet.timing.resource = 3000 + 1000 * seed);
        shop.reject("901", "too long");
        let preview = shop.preview(&shop.request(keys)).await;
        shop.sim.inject(old_reads(seed));
        let report = shop.apply(preview).await;
        assert_eq!((error(&report), shop.app().status.as_str()), (expected, end), "{seed}: {report:#?}");
        assert_eq!(message(&report).contains("too long"), keys == bad, "{seed}: {report:#?}");
        assert_eq!(shop.change_sets(), [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn read_from_before_the_previous_update_is_not_an_outcome() {
    let shop = Shop::new("").await;
    shop.sim.keep_history();
    let began = Instant::now();
    shop.runs("tags = { Env = 'prod' }").await;
    shop.reject("2", "too long");
    let sent = |_: &Sim| shop.calls("ExecuteChangeSet").len() == 2;
    let report = runs_and(&shop, RESIZE, sent, async || {
        let age = began.elapsed();
        shop.sim.inject(Rule::on("DescribeStacks", Fault::OldRead(age..age)).times(1));
    })
    .await;
    assert_has(message(&report), "failed: too long");
}

#[tokio::test(start_paused = true)]
async fn update_that_somebody_cancels_is_said_to_be_cancelled() {
    let shop = Shop::new("").await;
    let report = runs_and(&shop, RESIZE, is("UPDATE_IN_PROGRESS"), async || {
        client(&shop).cancel_update_stack().stack_name("app").send().await.unwrap();
    })
    .await;
    assert_has(message(&report), "somebody else cancelled the update; the stack is UPDATE_ROLLBACK_COMPLETE");
    assert_eq!((error(&report), shop.parameter("Size").as_str()), ("rolled-back", "1"));
}

#[tokio::test(start_paused = true)]
async fn update_that_follows_between_two_reads_is_neither_waited_for_nor_taken_for_this_one() {
    for (size, end, status) in
        [(2, "UPDATE_COMPLETE", Status::Applied), (901, "UPDATE_ROLLBACK_COMPLETE", Status::RolledBack)]
    {
        let shop = Shop::new("").await;
        shop.reject("901", "too long");
        let preview =
            shop.preview(&shop.request(&format!("template_parameters = {{ Size = '{size}' }}"))).await;
        let began = Instant::now();
        let theirs = async {
            until(&shop, end).await;
            their_update(&shop, "large").await;
        };
        let (report, ()) = tokio::join!(shop.apply(preview), theirs);
        assert_eq!((statuses(&report), shop.app().status.as_str()), (vec![status], "UPDATE_IN_PROGRESS"));
        assert!(began.elapsed() < PROMPTLY);
        let notes = shop
            .events()
            .into_iter()
            .filter_map(|it| if let Event::Note(note) = it { Some(note) } else { None });
        let told = notes.collect::<String>() + message(&report);
        assert_has(&told, "somebody else has begun another update");
        assert!(!told.contains("Setting") && told.contains("too long") == (size == 901), "{told}");
    }
}

#[tokio::test(start_paused = true)]
async fn creation_that_somebody_deletes_is_not_waited_for() {
    let shop = Shop::of("").await;
    let keys = "template = 'app.yaml'; template_parameters = { Password = 'first-secret' }";
    let report = runs_and(&shop, keys, is("CREATE_IN_PROGRESS"), async || {
        client(&shop).delete_stack().stack_name("app").send().await.unwrap();
    })
    .await;
    assert_has(message(&report), "somebody else has begun to delete the stack");
    assert_eq!(shop.calls("DeleteStack").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn update_or_deletion_that_begins_while_the_change_set_is_made_ends_the_run() {
    for deletes in [false, true] {
        let shop = Shop::new("").await;
        let report = runs_and(
            &shop,
            RESIZE,
            |sim| own_change_set(sim).is_some(),
            async || match deletes {
                true => _ = client(&shop).delete_stack().stack_name("app").send().await.unwrap(),
                false => their_update(&shop, "large").await,
            },
        )
        .await;
        assert_has(format!("{:?}", first(&report)), "somebody else is changing the stack");
        assert_eq!(error(&report), if deletes { "failed" } else { "stale" });
        assert_eq!(shop.calls("ExecuteChangeSet").len(), usize::from(!deletes));
    }
}

#[tokio::test(start_paused = true)]
async fn change_set_that_somebody_deletes_ends_the_run_with_nothing_changed() {
    let shop = Shop::new("").await;
    let report = runs_and(
        &shop,
        RESIZE,
        |sim| own_change_set(sim).is_some(),
        async || {
            shop.sim.edit(|fleet| fleet.stacks[0].change_sets.clear());
        },
    )
    .await;
    assert_has(&finding(&first(&report).findings, Code::Stale).message, "somebody else has deleted it");
    assert_eq!(shop.calls("ExecuteChangeSet"), []);
}

#[tokio::test(start_paused = true)]
async fn policy_that_somebody_replaces_is_neither_waited_for_nor_overwritten() {
    let shop = Shop::new("").await;
    shop.write("policy.json", r#"{ "Statement": [] }"#);
    let is_set = |sim: &Sim| sim.stack("app").unwrap().policy.is_some();
    let report = runs_and(&shop, "stack_policy = 'policy.json'", is_set, async || {
        shop.sim.edit(|fleet| fleet.stacks[0].policy = Some(r#"{"Statement":[{"Effect":"Deny"}]}"#.into()));
    })
    .await;
    assert_has(message(&report), "somebody else has set another policy");
    assert_has(shop.app().policy.unwrap(), "Deny");
}

#[tokio::test(start_paused = true)]
async fn resume_does_not_take_somebody_elses_update_for_a_call_that_never_arrived() {
    for (keys, call) in [(RESIZE, "ExecuteChangeSet"), ("state = 'absent'", "DeleteStack")] {
        let shop = Shop::new("").await;
        let preview = shop.preview(&shop.request(keys)).await;
        shop.crash(preview, Rule::on(call, Fault::Hang), |_| !shop.calls(call).is_empty()).await;
        let early = shop.preview_resume(Direction::Forward).await;
        their_update(&shop, "large").await;
        assert_eq!(blockers(&shop.preview_resume(Direction::Forward).await.plan.changes[0]), [Code::Moved]);
        let writes = shop.writes();
        assert_eq!((error(&shop.apply(early).await), shop.writes()), ("stale", writes));
    }
}

#[tokio::test(start_paused = true)]
async fn resume_follows_an_execution_that_the_stack_does_not_show_yet() {
    let shop = Shop::new("").await;
    shop.sim.edit(|fleet| fleet.timing.read_lag = 5000);
    shop.crash_after(
        &shop.request(&format!("{RESIZE}; termination_protection = true")),
        "app ExecuteChangeSet",
    )
    .await;
    assert_eq!(shop.app().status, "CREATE_COMPLETE");
    assert_eq!(blockers(&shop.preview_resume(Direction::Back).await.plan.changes[0]), [Code::Irreversible]);
    let writes = shop.writes();
    assert_eq!((error(&shop.resume(Direction::Forward).await), shop.writes()), ("", writes));
    assert_eq!((shop.parameter("Size").as_str(), shop.app().termination_protection), ("2", true));
}
