//! Browsing and changing the demo's stacks.

use std::time::Duration;

use super::desk::Desk;

/// With the cursor on this stack.
async fn at(stack: &str) -> Desk {
    let mut desk = Desk::demo(120, 36).await;
    desk.keys(&format!("2 / 'name:{stack}' enter")).await;
    desk
}

#[tokio::test(start_paused = true)]
async fn each_part_of_a_stack_has_a_tab_and_looking_writes_nothing() {
    let mut desk = at("billing").await;
    desk.keys("enter").await.shows("Owner = payments");
    desk.keys("tab").await.until("How long backups are kept").await.shows("****").lacks("only-in-the-demo");
    desk.keys("tab").await.shows("billing.shop.internal");
    desk.keys("tab").await.until("RDS::DBInstance").await;
    desk.keys("tab").await.until("CREATE_IN_PROGRESS").await;
    desk.keys("tab").await.until("NoEcho: true").await;
    desk.keys("tab").await.until("It has no change sets").await;
    desk.keys("tab").await.shows("Last result: NOT_CHECKED").wrote_nothing();
}

#[tokio::test(start_paused = true)]
async fn nested_stacks_are_a_tree_that_can_be_entered() {
    let mut desk = at("network").await;
    desk.shows("└ network-s").keys("enter 4").await.until("  └ ZoneB").await;
    desk.keys("j j enter").await.until("network-subnets  UPDATE_COMPLETE").await;
    desk.keys("1").await.shows("nested in");
}

#[tokio::test(start_paused = true)]
async fn drift_is_detected_on_request_and_shows_the_properties() {
    let mut desk = at("monitoring").await;
    desk.keys("enter 8 enter").await.until("Threshold  should be 80, is 95").await;
    assert_eq!(desk.pass(Duration::from_secs(30)).await.calls_to("DetectStackDrift"), 1);
}

#[tokio::test(start_paused = true)]
async fn jump_goes_from_an_instance_to_its_stack_and_back() {
    let mut desk = Desk::demo(120, 36).await;
    desk.keys("/ 'name:billing' enter j J enter").await.shows("Invoicing service").shows("OVERVIEW");
    desk.keys("esc J r").await.shows("billing-2");
    let mut desk = at("cache").await;
    desk.keys("J").await.shows("stack-name=cache");
    desk.keys("J 1").await.lacks("stack-name=cache");
    desk.keys("2 enter 4")
        .await
        .until("Replica")
        .await
        .keys("j enter")
        .await
        .lacks("RESOURCES")
        .shows("cache-2");
}

#[tokio::test(start_paused = true)]
async fn parameters_and_tags_are_staged_without_a_write_and_a_secret_is_never_drawn() {
    let mut desk = at("billing").await;
    desk.keys("e").await.until("DatabasePassword").await;
    desk.keys("j enter 'correct-horse'").await.shows("•••").lacks("horse");
    desk.keys("enter j")
        .await
        .until("one of m5.large")
        .await
        .keys("enter")
        .await
        .shows("m5.large → m7i.large");
    desk.keys("esc t a 'Team' enter 'invoices' enter esc")
        .await
        .until("(supplied")
        .await
        .lacks("horse")
        .wrote_nothing();
    desk.keys("a").await.until("may replace ServerA, ServerB").await.lacks("horse");
    desk.keys("1 y").await.until("1 applied").await.lacks("horse");
    let billing = desk.sim.stack("billing").unwrap();
    assert_eq!(
        [&billing.parameters["DatabasePassword"], &billing.tags["Team"]],
        ["correct-horse", "invoices"]
    );
    assert_eq!(desk.type_and_state("billing-1"), "m7i.large running");
}

#[tokio::test(start_paused = true)]
async fn template_is_changed_from_a_file() {
    let mut desk = at("backups").await;
    let file = desk.data().join("backups.yaml");
    std::fs::write(
        &file,
        desk.sim.stack("backups").unwrap().template
            + "  Alerts:\n    Type: AWS::SNS::Topic\nParameters:\n  Topic: {Type: String}\n",
    )
    .unwrap();
    desk.keys("e enter 'nowhere.yaml' enter").await.until("cannot be read").await;
    desk.keys(&format!("x enter '{}' enter", file.display())).await.until("needs a value for Topic").await;
    desk.keys("g enter 'alerts' enter esc a").await.until("+   Alerts:").await;
    desk.confirm().await;
    assert_eq!(desk.sim.stack("backups").unwrap().logical_ids(), ["Vault", "Nightly", "Alerts"]);
    assert_eq!(desk.sim.stack("backups").unwrap().parameters["Topic"], "alerts");
}

#[tokio::test(start_paused = true)]
async fn waiting_change_set_is_viewed_then_executed_or_discarded() {
    for (key, max_size) in [("E", "24"), ("d", "9")] {
        let mut desk = at("checkout").await;
        desk.keys("enter 7")
            .await
            .until("spring-sale")
            .await
            .keys("enter")
            .await
            .until("MaxSize  9 → 24")
            .await;
        desk.keys(key)
            .await
            .wrote_nothing()
            .keys("a")
            .await
            .until("y apply")
            .await
            .shows("change set spring-sale");
        desk.confirm().await;
        let checkout = desk.sim.stack("checkout").unwrap();
        assert_eq!(
            (checkout.parameters["MaxSize"].as_str(), checkout.change_sets.len(), checkout.is_deleted()),
            (max_size, 0, false)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn events_follow_an_update_as_it_happens() {
    let mut desk = at("checkout").await;
    desk.sim.edit(|fleet| fleet.timing.resource = 20_000);
    desk.keys("enter 7").await.until("spring-sale").await.keys("E a").await.until("y apply").await;
    desk.keys("y").await.until("Group UPDATE_IN_PROGRESS").await;
    desk.keys("esc l")
        .await
        .until("EVENTS")
        .await
        .lacks("CLEANUP")
        .until("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS")
        .await;
}

#[tokio::test(start_paused = true)]
async fn deleting_lists_what_goes_and_needs_the_name_typed() {
    let mut desk = at("backups").await;
    desk.keys("s 1 a").await.until("y apply").await.shows("- Nightly");
    desk.keys("y").await.shows("This deletes 1 stack for good").keys("'backup' enter").await.wrote_nothing();
    desk.keys("ctrl-u 'backups' enter").await.until("1 applied").await;
    assert!(desk.sim.stack("backups").unwrap().is_deleted());
}

#[tokio::test(start_paused = true)]
async fn a_parameter_is_edited_from_its_tab() {
    let mut desk = at("billing").await;
    desk.keys("enter 2").await.shows("e edit").keys("e").await.lacks("PARAMETERS");
    desk.until("parameter InstanceType").await.wrote_nothing();
}

#[tokio::test(start_paused = true)]
async fn a_stack_whose_update_was_rolled_back_shows_what_failed() {
    at("monitoring").await.keys("l").await.until("UPDATE_FAILED").await.shows("failed to update: [CpuAlarm]");
}
