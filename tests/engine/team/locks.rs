//! What a lock keeps a second machine from, and what it costs.

use refit::model::{MinHealthy, Power, Status::Applied};

use super::*;

#[tokio::test(start_paused = true)]
async fn a_second_machine_is_refused_before_any_write_and_told_who_holds_the_lock() {
    let (ann, bob) = pair(2).await;
    let early = bob.preview(&named("web-2", resize("m5.large"))).await;
    let meanwhile = async |_: &_| {
        let late = bob.refusal(&named("web-2", tag("Owner", "bob"))).await;
        for refused in [late, bob.apply(early).await.error.unwrap()] {
            assert_eq!(refused.code.name(), "busy");
            let host = gethostname::gethostname().into_string().unwrap();
            for part in
                [refit::model::phrase::caller(&ann.session.identity().arn), &host, "since 20", "last heard"]
            {
                assert_has(refused.brief(), part);
            }
        }
    };
    let preview = ann.preview(&web(resize(NEW))).await;
    let mut run = pin!(ann.apply(preview));
    until(&ann.sim, &mut run, wrote("web-1 stop")).await;
    meanwhile(&()).await;
    assert_eq!(statuses(&run.await), [Applied; 2]);
    assert_eq!(ann.sim.writes().iter().find(|it| it.access_key == "bob"), None);

    bob.open_runs().await;
    assert_eq!(statuses(&bob.run(&named("web-2", tag("Owner", "bob"))).await), [Applied]);
}

#[tokio::test(start_paused = true)]
async fn of_two_that_confirm_at_once_only_one_stops_the_instance_and_runs_on_others_both_go_ahead() {
    for (other, expected) in [("web-1", ["", "busy"]), ("web-2", ["", ""])] {
        let (ann, bob) = pair(2).await;
        ann.sim.edit(|fleet| fleet.timing.latency = 20);
        let previews = (
            ann.preview(&named("web-1", resize(NEW))).await,
            bob.preview(&named(other, resize("m5.large"))).await,
        );
        let reports = tokio::join!(ann.apply(previews.0), bob.apply(previews.1));
        let mut errors = [error(&reports.0), error(&reports.1)];
        errors.sort();
        assert_eq!(errors, expected);
        assert_eq!(ann.calls("StopInstances").len(), errors.iter().filter(|it| it.is_empty()).count());
    }
}

#[tokio::test(start_paused = true)]
async fn one_count_is_launched_once_whether_the_other_run_is_under_way_or_ended_and_unlisted() {
    for at_once in [true, false] {
        let sim = cloud(0, "").await;
        let ann = machine(&sim, "ann").await;
        // Ann's clock keeps time with the cloud's, and Bob's is an hour behind.
        tokio::time::sleep(Duration::from_hours(1)).await;
        let bob = machine(&sim, "bob").await;
        let previews =
            (bob.preview(&bob.count_of_workers(2)).await, ann.preview(&ann.count_of_workers(2)).await);
        sim.inject(Rule::on("DescribeInstances", Fault::OldRead(LEASE * 4..LEASE * 4)).signed_by("ann"));
        let reports = match at_once {
            true => tokio::join!(bob.apply(previews.0), ann.apply(previews.1)),
            false => (bob.apply(previews.0).await, ann.apply(previews.1).await),
        };
        let mut errors = [error(&reports.0), error(&reports.1)];
        errors.sort();
        assert_eq!((errors, workers(&sim)), (["", if at_once { "busy" } else { "stale" }], 2));
    }
}

#[tokio::test(start_paused = true)]
async fn a_target_group_is_drained_by_one_machine_at_a_time() {
    let targets = "{ instance = 'web-1' }, { instance = 'web-2' }, { instance = 'web-3' }";
    let sim = cloud(4, &format!("[[target_group]]\nname = 'web'\ndelay = 20\ntargets = [{targets}]")).await;
    let (ann, bob) = (machine(&sim, "ann").await, machine(&sim, "bob").await);
    let drained = |name| {
        let mut request = named(name, resize(NEW));
        (request.rollout.drain, request.rollout.min_healthy) = (Some(true), MinHealthy::Count(0));
        request
    };
    let (preview, early) = (ann.preview(&drained("web-1")).await, bob.preview(&drained("web-2")).await);
    let meanwhile = async |_: &_| {
        assert_has(bob.refusal(&drained("web-2")).await.brief(), "target group web");
        assert_eq!(error(&bob.apply(early).await), "busy");
        assert_eq!(writes_by(&sim, "bob"), []);
        assert_eq!(statuses(&bob.run(&drained("web-4")).await), [Applied]);
    };
    let has_drained = |sim: &Sim| sim.writes().iter().any(|it| it.action == "DeregisterTargets");
    let (report, ()) = tokio::join!(ann.apply(preview), async {
        sim.wait_for(has_drained).await;
        meanwhile(&()).await
    });
    assert_eq!(statuses(&report), [Applied]);
}

#[tokio::test(start_paused = true)]
async fn a_long_run_keeps_its_lock_fresh() {
    let (ann, bob) = pair(1).await;
    ann.sim.edit(|fleet| fleet.timing.stop = 200_000);
    let request = web(resize(NEW));
    let (report, ()) = tokio::join!(ann.run(&request), async {
        tokio::time::sleep(LEASE * 5).await;
        assert!(!bob.open_runs().await[0].holder.as_ref().unwrap().is_silent());
        assert_eq!(bob.refusal(&web(power(Power::Start))).await.code.name(), "busy");
    });
    assert_eq!(statuses(&report), [Applied]);
}

#[tokio::test(start_paused = true)]
async fn tagging_a_thousand_instances_adds_at_most_thirty_calls_to_the_bucket() {
    let (ann, _) = pair(1000).await;
    ann.sim.edit(|fleet| fleet.timing.latency = 100);
    ann.session.sync(Wanted::Current).await.unwrap();
    assert_eq!(statuses(&ann.run(&web(tag("Owner", "ops"))).await), [Applied; 1000]);
    let calls = ann.sim.calls().iter().filter(|it| it.is_to_bucket()).count();
    println!("{calls} calls to the bucket");
    assert!(calls <= 30, "{calls}");
}

#[tokio::test(start_paused = true)]
async fn a_preview_writes_nothing_to_the_bucket_and_no_team_means_no_call_to_it() {
    let (ann, _) = pair(1).await;
    ann.preview(&web(resize(NEW))).await;
    ann.assert_no_writes();
    let alone = Account::web(&[""]).await;
    alone.run(&web(resize(NEW))).await;
    assert_eq!(alone.sim.calls().iter().find(|it| it.is_to_bucket()), None);
}

#[tokio::test(start_paused = true)]
async fn a_bucket_in_another_region_is_found() {
    let (ann, bob) = pair(1).await;
    ann.sim.bucket(BUCKET, |bucket| bucket.region = "us-east-2".into());
    let run = ann.run(&web(tag("Owner", "ops"))).await.run.unwrap();
    bob.open_runs().await;
    assert_eq!(bob.session.run(&run).unwrap().plan.summary(), "tag web-1");
}

#[tokio::test(start_paused = true)]
async fn the_checkup_finds_a_server_that_ignores_conditions_and_a_policy_that_lacks_listing() {
    let (ann, bob) = pair(0).await;
    assert_eq!([ann.session.check_bucket().await, ann.session.check_bucket().await], [Ok(true), Ok(true)]);
    ann.sim.bucket(BUCKET, |bucket| bucket.ignores_conditions = true);
    assert_has(ann.session.check_bucket().await.unwrap_err().brief(), "ignores If-Match");
    ann.sim.bucket(BUCKET, |bucket| bucket.hides_listing = true);
    assert_has(bob.session.check_bucket().await.unwrap_err().hint.unwrap(), "iam-team.json");
}
