//! Reading CloudTrail: its pages, its pace and its limits.

use refit::{
    kinds::Kind,
    model::{ErrorCode, NamedResource, RunFilter, Trail},
    sim::{Fault, Rule, TrailEvent},
};

use super::account::Account;

/// An instance with an event for each of these ages in hours, of which only every hundredth is a write.
async fn with_events(ages: impl Iterator<Item = u64>) -> Account {
    let account = Account::new("throttle = true\ninstance = [{ name = 'web', id = 'i-1' }]").await;
    let event = |age_hours| TrailEvent {
        action: if age_hours % 100 == 0 { "ec2:StopInstances" } else { "sts:AssumeRole" }.into(),
        read_only: age_hours % 100 != 0,
        resources: [("i-1".into(), String::new())].into(),
        age_hours,
        ..TrailEvent::default()
    };
    account.sim.edit(|fleet| fleet.trail.extend(ages.map(event).map(Into::into)));
    account
}

async fn trail(account: &Account, filter: &RunFilter) -> Trail {
    let key = account.session.identity().scope.key(Kind::Instance, "i-1");
    account.session.trail(&NamedResource { key, name: None }, filter).await
}

#[tokio::test(start_paused = true)]
async fn a_search_that_drowns_in_reads_says_where_it_stopped_and_can_go_on_from_there() {
    let account = with_events(1..2400).await;
    let first = trail(&account, &RunFilter::default()).await;
    assert_eq!((first.events.len(), first.error), (15, None));
    assert_eq!(first.cut_at, Some(first.events[14].at));
    assert_eq!(account.calls("LookupEvents").len(), 30);

    // The events of the last 90 days end at 2,160 hours.
    let rest = trail(&account, &RunFilter { until: first.cut_at, ..RunFilter::default() }).await;
    assert_eq!((rest.events.len(), rest.cut_at), (7, None));
    assert!(account.calls("LookupEvents").iter().all(|call| call.error.is_none()));
}

#[tokio::test(start_paused = true)]
async fn throttling_is_waited_out_and_a_later_failure_keeps_what_was_read() {
    let account = with_events(100..300).await;
    account.sim.inject(Rule::on("LookupEvents", Fault::Throttle).times(3));
    assert_eq!(trail(&account, &RunFilter::default()).await.events.len(), 2);

    account.sim.inject(Rule::on("LookupEvents", Fault::Intercept(200)).skip(1));
    let partial = trail(&account, &RunFilter::default()).await;
    assert_eq!((partial.events.len(), partial.error.map(|it| it.code)), (1, Some(ErrorCode::Aws)));
}
