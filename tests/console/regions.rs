//! Several accounts and regions in one table.

use refit::sim::{Fault, Rule};

use super::Desk;

const FLEET: &str = r#"
instance = [{ name = "web-eu" }]
[[other_region]]
region = "us-east-1"
not_offered = { us-east-1a = ["m7a.large"] }
instance = [{ name = "web-us", type = "m5.large", termination_protection = true }]
"#;

#[tokio::test(start_paused = true)]
async fn one_plan_spans_regions_and_is_grouped_by_them() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("c 'all' enter")
        .await
        .until("web-us")
        .await
        .shows("prod · 111122223333 · 17 regions")
        .shows("NAME REGION");
    desk.shows("web-us us-east-1").shows("m5.large 1a yes 70");
    desk.keys("* r 'm7a.large'")
        .await
        .shows("It fits some, but not web-us")
        .keys("ctrl-u 'm7i.large' enter")
        .await
        .shows("── us-east-1 ──");
    desk.keys("a")
        .await
        .until("y apply")
        .await
        .shows("region eu-west-1, us-east-1")
        .shows("── eu-west-1 ── ~ web-eu")
        .confirm()
        .await;
    assert_eq!(["web-eu", "web-us"].map(|name| desk.type_and_state(name)), ["m7i.large running"; 2]);
    desk.keys("u").await.confirm().await;
    assert_eq!(
        ["web-eu", "web-us"].map(|name| desk.type_and_state(name)),
        ["t3.small running", "m5.large running"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_failing_or_silent_region_is_marked_and_the_others_go_on() {
    let mut desk = Desk::open(FLEET).await;
    desk.sim.inject(Rule::any(Fault::Deny).region("ap-south-1"));
    desk.sim.inject(Rule::any(Fault::Hang).region("sa-east-1"));
    desk.keys("c 'all' enter")
        .await
        .shows("web-us")
        .shows("incomplete in ap-south-1: ec2:DescribeInstances is denied");
    desk.until("and 1 more")
        .await
        .keys("* p a")
        .await
        .until("y apply")
        .await
        .shows("The list of instances is not complete")
        .confirm()
        .await;
    assert!(desk.instance("web-eu").termination_protection);
}

#[tokio::test(start_paused = true)]
async fn regions_are_added_and_dropped_and_remembered() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("c 'add region us-east-1' enter").await.until("2 regions").await;
    assert_eq!(desk.app.last_context().unwrap().regions, ["eu-west-1", "us-east-1"]);
    assert_eq!(desk.keys("/ 'region:us' enter").await.names(), ["web-us"]);
    desk.keys("p Y G enter").await;
    assert!(desk.copied[0].ends_with("--profile prod --region us-east-1"), "{:?}", desk.copied);
    assert_eq!(desk.keys("X esc c 'drop region eu-west-1' enter").await.lacks("REGION").names(), ["web-us"]);
}

#[tokio::test(start_paused = true)]
async fn a_profile_that_cannot_sign_in_is_named_and_the_others_go_on() {
    let mut desk = Desk::before_loading(FLEET, "");
    let other = desk.add_profile("other", "account = '999900001111'\n[[instance]]\nname = 'theirs'");
    other.inject(Rule::any(Fault::Expired));
    desk.until("refreshed")
        .await
        .keys("c 'add profile other' enter")
        .await
        .until("is left out")
        .await
        .shows("web-eu");
    other.clear_faults();
    desk.keys("R").await.until("theirs").await.lacks("left out");
}

#[tokio::test(start_paused = true)]
async fn a_profile_that_is_signed_out_keeps_its_tick_and_can_be_dropped() {
    let mut desk = Desk::before_loading(FLEET, "");
    desk.add_profile("other", "account = '999900001111'").inject(Rule::any(Fault::Expired));
    desk.until("refreshed").await.keys("c 'add profile other' enter").await.until("is left out").await;
    desk.keys("c").await.shows("✓ profile other").keys("'drop profile other' enter").await;
    desk.until("web-eu").await.lacks("left out");
}

#[tokio::test(start_paused = true)]
async fn an_account_that_two_profiles_guard_differently_is_not_changed_whichever_signs_in_first() {
    for guarded in ["prod", "other"] {
        let mut desk =
            Desk::before_loading(FLEET, &format!("[[guard]]\nprofiles = ['{guarded}']\nconfirm = 'word'"));
        let other = desk.add_profile("other", FLEET);
        desk.until("refreshed")
            .await
            .keys("c 'add profile other' enter")
            .await
            .until("different guards")
            .await;
        desk.until("web-eu")
            .await
            .keys("p a")
            .await
            .until("Review")
            .await
            .pass(std::time::Duration::from_secs(5))
            .await;
        desk.keys("y 'word' enter").await.pass(std::time::Duration::from_secs(5)).await.shows("read-only");
        assert_eq!([desk.sim.writes(), other.writes()], [[], []]);
    }
}
