//! A listing asks for each page before the one before it has been parsed.

use std::time::Duration;

use refit::model::{AwsError, AwsErrorKind, Fact, Read};
use refit::sim::{Damage, Fault, Rule};

use super::account::*;

const LIST: &str = "DescribeInstances";
/// All but the last few bytes arrive, so the reply has its token and is read again all the same.
const ALMOST: Fault = Fault::Spoil(Damage::Cut(999));

async fn five_pages() -> Account {
    let account = Account::web(&[""; 10]).await;
    account.sim.edit(|fleet| fleet.page_size = Some(2));
    account
}

fn on_page(token: &str, fault: Fault) -> Rule {
    Rule::on(LIST, fault).param("NextToken", token)
}

async fn listed(account: &Account) -> Result<Vec<String>, AwsError> {
    let (_, reading) = account.session.read([Read::Instances(Vec::new())]).await.remove(0);
    let Fact::Listing(found) = reading? else { panic!("not a listing") };
    Ok(found.iter().map(|it| it.key().id.to_string()).collect())
}

fn all(account: &Account) -> Vec<String> {
    account.sim.instances().into_iter().map(|it| it.id).collect()
}

/// Where each page that was asked for begins.
fn asked(account: &Account) -> String {
    let calls = account.calls(LIST).into_iter();
    Vec::from_iter(
        calls.map(|it| it.params.get("NextToken").map_or("0".into(), |it| it.replace("from-", ""))),
    )
    .join(" ")
}

#[tokio::test(start_paused = true)]
async fn each_page_is_asked_for_once() {
    let account = five_pages().await;
    assert_eq!((listed(&account).await.unwrap(), asked(&account)), (all(&account), "0 2 4 6 8".into()));
}

#[tokio::test(start_paused = true)]
async fn one_page_is_read_ahead_and_keeps_its_place() {
    let account = five_pages().await;
    account.sim.inject(on_page("from-2", ALMOST).times(1));
    assert_eq!((listed(&account).await.unwrap(), asked(&account)), (all(&account), "0 2 4 2 6 8".into()));
}

#[tokio::test(start_paused = true)]
async fn page_that_a_garbled_reply_led_to_is_dropped_if_the_token_changes() {
    let account = five_pages().await;
    account.sim.inject(on_page("from-2", ALMOST).times(1));
    let lengthen = async {
        account.sim.wait_for(|_| asked(&account) == "0 2 4").await;
        account.sim.edit(|fleet| fleet.page_size = Some(5));
    };
    let (found, ()) = tokio::join!(listed(&account), lengthen);
    assert_eq!((found.unwrap(), asked(&account)), (all(&account), "0 2 4 2 7".into()));
}

#[tokio::test(start_paused = true)]
async fn page_that_stays_garbled_fails_the_listing() {
    for fault in
        [ALMOST, Fault::Spoil(Damage::Cut(500)), Fault::Spoil(Damage::Emptied), Fault::Intercept(200)]
    {
        let account = five_pages().await;
        account.sim.inject(on_page("from-4", fault.clone()));
        assert_eq!(listed(&account).await.unwrap_err().kind, AwsErrorKind::Garbled, "{fault:?}");
        assert!(!asked(&account).contains('8'), "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn throttled_page_is_tried_past_the_sdks_own_retries() {
    let account = five_pages().await;
    account.sim.inject(on_page("from-4", Fault::Throttle).times(4));
    assert_eq!(
        (listed(&account).await.unwrap(), asked(&account)),
        (all(&account), "0 2 4 4 4 4 4 6 8".into())
    );
}

#[tokio::test(start_paused = true)]
async fn cancelled_listing_makes_no_more_calls() {
    let account = five_pages().await;
    account.sim.inject(on_page("from-2", ALMOST));
    account.sim.inject(on_page("from-4", Fault::Throttle));
    tokio::select! {
        _ = listed(&account) => panic!("the listing ended"),
        () = account.sim.wait_for(|_| asked(&account) == "0 2 4") => {}
    }
    tokio::time::sleep(Duration::from_secs(600)).await;
    assert_eq!(asked(&account), "0 2 4");
}

/// The simulator's tokens are offsets, so an instance that comes in front pushes one onto the next page too.
#[tokio::test(start_paused = true)]
async fn instance_on_two_pages_is_listed_once() {
    let account = five_pages().await;
    let last = account.sim.instances().pop().unwrap();
    account.sim.edit(|fleet| fleet.instances.truncate(9));
    let before = all(&account);
    account.sim.inject(on_page("from-4", Fault::Throttle).times(1));
    let push_in = async {
        account.sim.wait_for(|_| asked(&account) == "0 2 4").await;
        account.sim.edit(|fleet| fleet.instances.insert(0, last));
    };
    let (found, ()) = tokio::join!(listed(&account), push_in);
    assert_eq!(found.unwrap(), before);
}
