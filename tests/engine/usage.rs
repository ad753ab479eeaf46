//! Reading metrics: batches, pages, the cache, and resizes.

use std::time::Duration;

use refit::{
    kinds::{
        Kind, Resource,
        instance::{Advice, Verdict},
    },
    model::{AwsError, AwsErrorKind, Selector},
    sim::{Call, Damage, Fault, Rule},
};

use super::account::{Account, assert_has};

const BIG: &str = "[[instance]]\nname = 'big'\ntype = 'm6i.2xlarge'\ncpu = 5\nload = { memory = 10 }\n";

/// As a new process would: reads what is due, and advises on every instance.
async fn advise(account: &Account) -> (Vec<Advice>, Option<AwsError>) {
    let session = account.open(|_| {}).await;
    let (found, _) = session.list(Kind::Instance, &Selector::default(), false).await.unwrap();
    let instances: Vec<_> = found.iter().filter_map(Resource::instance).collect();
    let due: Vec<_> = instances.iter().copied().filter(|it| session.is_usage_due(it)).collect();
    let error = session.read_usage(&due).await;
    (session.advise(&instances, &Default::default()).await.into_iter().flatten().collect(), error)
}

async fn only(account: &Account) -> Advice {
    advise(account).await.0.remove(0)
}

fn hours_asked(call: &Call) -> f64 {
    let time = |name: &str| call.params[name].parse::<f64>().unwrap();
    (time("EndTime") - time("StartTime")) / 3600.0
}

#[tokio::test(start_paused = true)]
async fn second_look_that_day_is_free_and_a_later_one_reads_only_what_is_new() {
    let account = Account::new(BIG).await;
    let first = only(&account).await;
    assert_eq!((first.verdict, first.history.as_ref().unwrap().days), (Verdict::Oversized, 62));
    tokio::time::advance(Duration::from_hours(23)).await;
    assert_eq!(only(&account).await, first);
    assert_eq!([account.calls("GetMetricData").len(), account.calls("ListMetrics").len()], [1, 1]);

    tokio::time::advance(Duration::from_hours(49)).await;
    let later = only(&account).await;
    let asked: Vec<_> = account.calls("GetMetricData").iter().map(hours_asked).collect();
    assert!(matches!(asked[..], [1488.0, 74.0..=75.0]), "{asked:?}");
    std::fs::remove_dir_all(&account.setup.paths.cache).unwrap();
    assert_eq!(only(&account).await.history, later.history);
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn a_fleet_is_read_in_calls_of_one_page_each_at_half_of_the_rate_for_points() {
    let account = Account::new(&BIG.repeat(40)).await;
    assert!(advise(&account).await.0.iter().all(|it| it.verdict == Verdict::Oversized));
    let calls = account.calls("GetMetricData");
    assert_eq!(calls.len(), 6);
    assert!(calls.iter().all(|call| !call.params.contains_key("NextToken")));
    assert!(calls[5].at - calls[0].at > Duration::from_millis(1600));
}

#[tokio::test(start_paused = true)]
async fn series_that_pages_cut_in_two_are_joined() {
    let (whole, paged) = (Account::new(BIG).await, Account::new(&format!("page_size = 5000\n{BIG}")).await);
    assert_eq!(only(&paged).await.reason, only(&whole).await.reason);
    assert_eq!(paged.calls("GetMetricData").len(), 3);
}

#[tokio::test(start_paused = true)]
async fn memory_is_found_whatever_its_dimensions() {
    let with = |load: &str| format!("[[instance]]\ntype = 'm6i.large'\nload = {{ memory = 40, {load} }}\n");
    let fleet = [
        with("dimensions = ['host']"),
        with("dimensions = ['ImageId', 'InstanceId', 'InstanceType']"),
        with("dimensions = ['InstanceId', 'Team']") + "tags.Team = 'shop'\n",
        with("dimensions = ['InstanceId']") + "platform = 'windows'\n",
    ];
    let (advice, _) = advise(&Account::new(&fleet.concat()).await).await;
    let peaks: Vec<_> =
        advice.into_iter().map(|it| it.history.unwrap().memory.unwrap().peak_percent().round()).collect();
    assert!(peaks.len() == 4 && peaks.iter().all(|peak| (42.0..=45.0).contains(peak)), "{peaks:?}");
}

#[tokio::test(start_paused = true)]
async fn denied_listing_keeps_the_memory_and_is_made_up_for_later() {
    let account = Account::new(BIG).await;
    account.sim.inject(Rule::on("ListMetrics", Fault::Deny));
    let advice = only(&account).await;
    assert_has(advice.notes.concat(), "cloudwatch:ListMetrics is denied");
    assert_eq!(advice.proposal.unwrap().spec.memory_mib, 32 * 1024);
    account.sim.clear_faults();
    tokio::time::advance(Duration::from_hours(25)).await;
    assert_eq!(only(&account).await.proposal.unwrap().spec.memory_mib, 8 * 1024);
}

#[tokio::test(start_paused = true)]
async fn series_that_fails_inside_a_good_reply_is_unknown_and_is_not_cached() {
    use AwsErrorKind::{Denied, Garbled, Unavailable};
    for (status, kind) in [("InternalError", Unavailable), ("Forbidden", Denied), ("PartialData", Garbled)] {
        let account = Account::new(&format!("metric_status = '{status}'\n{BIG}")).await;
        let (advice, error) = advise(&account).await;
        assert_eq!((advice[0].verdict, error.unwrap().kind), (Verdict::Unknown, kind));
        account.sim.edit(|fleet| fleet.metric_status = None);
        assert_eq!(only(&account).await.verdict, Verdict::Oversized);
    }
}

#[tokio::test(start_paused = true)]
async fn throttling_and_a_lost_reply_are_tried_again() {
    let account = Account::new(BIG).await;
    account.sim.inject(Rule::on("GetMetricData", Fault::Throttle).times(3));
    account.sim.inject(Rule::on("GetMetricData", Fault::LoseReply).times(1));
    assert_eq!(only(&account).await.verdict, Verdict::Oversized);
}

#[tokio::test(start_paused = true)]
async fn resize_by_somebody_else_is_noticed_from_the_cache() {
    let account = Account::new(BIG).await;
    only(&account).await;
    account.edit("big", |it| it.instance_type = "m6i.xlarge".into());
    assert_has(only(&account).await.reason, "no CPU history since its resize");
    tokio::time::advance(Duration::from_hours(24 * 20)).await;
    only(&account).await;
    tokio::time::advance(Duration::from_hours(24 * 20)).await;
    assert_eq!(only(&account).await.history.unwrap().days, 20);
}

#[tokio::test(start_paused = true)]
async fn a_garbled_reply_is_never_taken_for_a_quiet_instance() {
    for damage in [Damage::Cut(0), Damage::Cut(500), Damage::Cut(999), Damage::Page(200), Damage::Emptied] {
        let account = Account::new(BIG).await;
        account.sim.inject(Rule::on("GetMetricData", Fault::Spoil(damage)));
        assert_eq!(
            advise(&account).await.1.map(|error| error.kind),
            Some(AwsErrorKind::Garbled),
            "{damage:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_listing_that_fails_is_tried_again_and_otherwise_fails_the_read() {
    let account = Account::new(BIG).await;
    let fault = || Rule::on("ListMetrics", Fault::refuse(500, "InternalServiceError", "try again"));
    account.sim.inject(fault().times(1));
    assert_eq!(only(&account).await.proposal.unwrap().spec.memory_mib, 8 * 1024);
    tokio::time::advance(Duration::from_hours(44)).await;
    account.sim.inject(fault());
    let (advice, error) = advise(&account).await;
    assert_eq!(
        (advice[0].verdict, error.is_some(), account.calls("GetMetricData").len()),
        (Verdict::Unknown, true, 1)
    );
}
