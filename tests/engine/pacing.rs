//! How many calls the work takes, how fast they go, and which go first.

use std::time::Duration;

use futures_util::future::join_all;
use refit::engine::{Pacer, Session};
use refit::kinds::Kind;
use refit::model::{Pacing, Protection, Read, Selector, Status};
use refit::sim::{Call, Fault, Rule};
use refit::store::Config;
use tokio::time::Instant;

use super::{account::*, requests::*};

const FLAG: &str = "DescribeInstanceAttribute";

/// EC2's limits are enforced, and every transition is instant.
async fn fleet_of(count: usize, keys: impl Fn(usize) -> String) -> Account {
    let instances: Vec<_> = (0..count).map(keys).collect();
    let account = Account::web(&instances.iter().map(String::as_str).collect::<Vec<_>>()).await;
    account.sim.edit(|fleet| (fleet.throttle, fleet.timing) = (true, Default::default()));
    account
}

async fn plain_fleet(count: usize) -> Account {
    fleet_of(count, |_| String::new()).await
}

fn throttled(account: &Account) -> Vec<Call> {
    let calls = account.sim.calls().into_iter();
    calls.filter(|call| call.error.as_deref() == Some("RequestLimitExceeded")).collect()
}

/// The termination flag of each instance, `times` over.
fn flags(account: &Account, session: &Session, times: usize) -> Vec<Read> {
    let key = |id: &str| session.identity().scope.key(Kind::Instance, id);
    let once: Vec<_> = account
        .sim
        .instances()
        .iter()
        .map(|it| Read::Protection(key(&it.id), Protection::Termination))
        .collect();
    once.iter().cycle().take(once.len() * times).cloned().collect()
}

async fn seconds<T>(work: impl Future<Output = T>) -> f64 {
    let began = Instant::now();
    work.await;
    began.elapsed().as_secs_f64()
}

#[tokio::test(start_paused = true)]
async fn renaming_a_tag_key_on_200_instances_takes_at_most_30_calls() {
    let account = fleet_of(200, |index| format!("tags = {{ env = 'value-{}' }}", index % 10)).await;
    account.run(&web(rename("env", "Env"))).await;
    for (index, instance) in account.sim.instances().iter().enumerate() {
        assert_eq!(instance.tags.get("Env"), Some(&format!("value-{}", index % 10)));
        assert!(!instance.tags.contains_key("env"));
    }
    let calls = account.sim.calls().len();
    println!("rename a tag key on 200: {calls} calls");
    assert!(calls <= 30, "{calls} calls");
}

#[tokio::test(start_paused = true)]
async fn resizing_20_instances_takes_at_most_280_calls() {
    for batch in [1, 20] {
        let account = plain_fleet(20).await;
        let report = account.run(&rolling(|rollout| rollout.batch = batch.try_into().unwrap())).await;
        assert_eq!(statuses(&report), [Status::Applied; 20]);
        assert_eq!(account.fleet(), vec![format!("{NEW} running"); 20]);
        assert_eq!(throttled(&account), []);
        let calls = account.sim.calls();
        println!("resize 20, {batch} at a time: {} calls", calls.len());
        let actions: Vec<_> = calls.iter().map(|call| &call.action).collect();
        assert!(calls.len() <= 280, "{} calls: {actions:?}", calls.len());
    }
}

#[tokio::test(start_paused = true)]
async fn protection_flags_of_1000_instances_load_unthrottled_near_the_floor() {
    let account = plain_fleet(1000).await;
    account.sim.edit(|fleet| fleet.timing.latency = 100);
    let took = seconds(account.session.list(Kind::Instance, &Selector::default(), true)).await;
    assert_eq!(account.calls(FLAG).len(), 2000);
    assert_eq!(throttled(&account), []);
    // Half of a bucket of 100 goes at once, and the rest at half of 20 a second.
    let floor = (2000.0 - 50.0) / 10.0;
    println!("flags of 1,000: {took:.1} s, {:.3} times the floor of {floor} s", took / floor);
    assert!((floor..floor * 1.3).contains(&took), "{took} s");
}

#[tokio::test(start_paused = true)]
async fn the_configured_share_sets_the_pace() {
    for (share, floor) in [(1.0, 5.0), (0.25, 35.0)] {
        let account = plain_fleet(10).await;
        let pacing: Pacing = Config::parse(&format!("pacing.share = {share}")).unwrap().pacing;
        let session = account.open(|setup| setup.pacer = Pacer::new(pacing)).await;
        let took = seconds(session.read(flags(&account, &session, 20))).await;
        assert!((floor..floor + 0.5).contains(&took), "{took} s at {share}");
    }
}

#[tokio::test(start_paused = true)]
async fn sessions_share_the_buckets_of_one_region_but_not_of_another() {
    let account = plain_fleet(10).await;
    let (again, elsewhere) = (account.open(|_| {}).await, account.session.in_region("us-east-1").unwrap());
    let burst = |session| seconds(Session::read(session, flags(&account, session, 5)));
    assert!(burst(&account.session).await < 0.1);
    assert!(burst(&elsewhere).await < 0.1);
    assert!(burst(&again).await > 4.9);
}

#[tokio::test(start_paused = true)]
async fn throttling_slows_the_calls_down_until_it_has_passed() {
    let account = plain_fleet(10).await;
    let session = &account.session;
    // The SDK's own retry gets past this one, so only the pace shows that it was noticed.
    account.sim.inject(Rule::on(FLAG, Fault::Throttle).times(1));
    assert!(session.read(flags(&account, session, 1)).await.iter().all(|(_, reading)| reading.is_ok()));
    let slowed = seconds(session.read(flags(&account, session, 4))).await;
    assert!(slowed > 4.0, "{slowed} s");
    tokio::time::advance(Duration::from_mins(1)).await;
    assert!(seconds(session.read(flags(&account, session, 4))).await < 0.1);
}

#[tokio::test(start_paused = true)]
async fn a_run_goes_ahead_of_background_loading() {
    let account = plain_fleet(10).await;
    let request = named("web-1", protect(Protection::Termination, true));
    let (loading, running) = tokio::join!(
        seconds(account.session.read(flags(&account, &account.session, 30))),
        seconds(account.run(&request))
    );
    assert!(account.instance("web-1").termination_protection);
    assert!(loading > 25.0 && running < 1.0, "loading took {loading} s and the run {running} s");
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_is_down_goes_ahead_of_another_run() {
    let account = plain_fleet(101).await;
    // Time enough for the other run to fill the queue before the type is changed.
    account.sim.edit(|fleet| fleet.timing.stop = 10_000);
    let names = (2..=101).map(|number| format!("web-{number}")).collect();
    let many = selecting(Selector { names, ..Selector::default() }, protect(Protection::Termination, true));
    let (many, one) = (account.preview(&many).await, account.preview(&named("web-1", resize(NEW))).await);
    tokio::join!(account.apply(one), async {
        account.sim.wait_for(wrote("web-1 stop")).await;
        account.apply(many).await
    });
    let writes = account.writes();
    let changed = writes.iter().position(|write| *write == format!("web-1 InstanceType={NEW}")).unwrap();
    assert_eq!(writes.len(), 103);
    assert!((26..70).contains(&changed), "{writes:?}");
}

#[tokio::test(start_paused = true)]
async fn calls_that_are_given_up_do_not_hold_the_queue() {
    let account = plain_fleet(10).await;
    let session = &account.session;
    account.sim.inject(Rule::on(FLAG, Fault::Hang));
    let abandoned = tokio::time::timeout(Duration::from_secs(1), session.read(flags(&account, session, 30)));
    assert!(abandoned.await.is_err());
    account.sim.clear_faults();
    assert!(seconds(session.read(flags(&account, session, 1))).await < 0.1);
}

#[tokio::test(start_paused = true)]
async fn every_region_is_served_by_one_sign_in() {
    let account = plain_fleet(1).await;
    let regions = account.session.regions().await.unwrap();
    assert_eq!(regions.len(), 17);
    let sessions: Vec<_> = regions.iter().map(|region| account.session.in_region(region).unwrap()).collect();
    let everything = Selector::default();
    let listed =
        join_all(sessions.iter().map(|session| session.list(Kind::Instance, &everything, false))).await;
    let found = regions.iter().zip(listed).filter(|(_, listed)| !listed.as_ref().unwrap().0.is_empty());
    assert_eq!(found.map(|(region, _)| region).collect::<Vec<_>>(), ["eu-west-1"]);
    assert_eq!(account.calls("GetCallerIdentity").len(), 1);
    assert_eq!(account.session.in_region("eu west").err().unwrap().code.name(), "region");
}

#[tokio::test(start_paused = true)]
async fn preview_of_many_types_has_every_price() {
    let families = ["t3", "m5", "m6i", "m7i", "c5", "c6i", "c7i", "r6i"];
    let types: Vec<_> = families
        .iter()
        .flat_map(|it| ["large", "xlarge", "2xlarge"].map(|size| format!("{it}.{size}")))
        .collect();
    for others_use_it_too in [false, true] {
        let account = fleet_of(types.len(), |index| format!("type = '{}'", types[index % types.len()])).await;
        if others_use_it_too {
            account.sim.inject(Rule::on("GetProducts", Fault::Throttle).sometimes(0.3));
        }
        let plan = account.preview(&web(resize("m7i.4xlarge"))).await.plan;
        let priced =
            plan.changes.iter().filter(|it| it.cost.is_some_and(|cost| cost.monthly_difference().is_some()));
        assert_eq!(priced.count(), 24);
        let was_throttled = account.calls("GetProducts").iter().any(|call| call.error.is_some());
        assert_eq!(was_throttled, others_use_it_too);
    }
}

#[tokio::test(start_paused = true)]
async fn preview_of_many_stacks_waits_out_cloudformations_throttling() {
    let stacks: String = (0..40).map(|number| format!("[[stack]]\nname = 'app-{number}'\n")).collect();
    let account = Account::new(&format!("throttle = true\n{stacks}")).await;
    account.sim.inject(Rule::on("DescribeStacks", Fault::Throttle).sometimes(0.6));
    let selector =
        Selector { stacks: (0..40).map(|number| format!("app-{number}")).collect(), ..Selector::default() };
    let plan = account.preview(&selecting(selector, protect(Protection::Termination, true))).await.plan;
    assert_eq!(plan.ready(&consent()).count(), 40);
    account.assert_no_writes();
}
