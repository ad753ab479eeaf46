//! One machine finishes, reverses or lets go of what another began.

use refit::model::{ActKind, Power, Rollout, RunState, Status::*};

use super::*;

const WRITES: [&str; 3] = ["web-1 stop", "web-1 InstanceType=m7i.large", "web-1 start"];

#[tokio::test(start_paused = true)]
async fn a_machine_that_dies_after_any_write_is_resumed_or_taken_back_from_another() {
    for write in WRITES {
        for (direction, ends_as) in
            [(Direction::Forward, "m7i.large running"), (Direction::Back, "t3.small running")]
        {
            let (ann, bob) = pair(2).await;
            let run = ann.crash_after(&web(resize(NEW)), write).await.id;
            drop(ann);
            assert_eq!(bob.refusal(&web(resize(NEW))).await.code.name(), "busy");
            assert_eq!(bob.session.preview_resume(&run, direction).await.unwrap_err().code.name(), "busy");
            tokio::time::sleep(LEASE * 2).await;
            let announced = bob.open_runs().await.remove(0);
            assert_eq!((announced.state(), &*announced.down[0].label), (RunState::Unfinished, "web-1"));

            let report = bob.take_over_and_resume(&run, direction).await;
            assert_eq!((report.error, bob.fleet()), (None, vec![ends_as.to_owned(); 2]), "{write}");
            let eve = machine(&bob.sim, "eve").await;
            assert_eq!(eve.open_runs().await, []);
            let acts = Vec::from_iter(eve.session.run(&run).unwrap().acts.iter().map(|it| it.kind));
            assert_eq!(acts, [ActKind::Begun, ActKind::TakenOver, ActKind::Resumed]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_launch_whose_reply_died_with_its_machine_is_not_repeated() {
    let (ann, bob) = pair(0).await;
    let preview = ann.preview(&ann.count_of_workers(1)).await;
    ann.crash(preview, Rule::on("RunInstances", Fault::HangAfter).real_only(), |sim| workers(sim) == 1).await;
    let run = bob.open_runs().await.remove(0).id;
    assert_eq!(statuses(&bob.take_over_and_resume(&run, Direction::Forward).await), [Applied]);
    assert_eq!((workers(&bob.sim), bob.calls("RunInstances").len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_crash_on_this_machine_needs_no_take_over_and_frees_the_run_for_others() {
    let (ann, bob) = pair(1).await;
    ann.crash_after(&web(resize(NEW)), WRITES[0]).await;
    assert_eq!([&ann.open_runs().await[0].holder, &bob.open_runs().await[0].holder], [&None, &None]);
    assert_eq!(statuses(&ann.resume(Direction::Forward).await), [Applied]);
    assert_eq!((bob.open_runs().await, bob.fleet()), (vec![], vec!["m7i.large running".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn a_live_holder_finishes_its_instance_and_hands_over_the_rest_but_only_if_asked_by_name() {
    let (ann, bob) = pair(3).await;
    ann.sim.edit(|fleet| fleet.timing.stop = 100_000);
    let request = web(resize(NEW));
    let (first, second) = tokio::join!(ann.run(&request), async {
        ann.sim.wait_for(wrote(WRITES[0])).await;
        let run = bob.open_runs().await.remove(0).id;
        assert_eq!(bob.session.take_over(&run, false, &|| {}).await.unwrap_err().code.name(), "busy");
        bob.take_over(&run).await;
        assert_eq!(bob.fleet(), ["m7i.large running", "t3.small running", "t3.small running"]);
        bob.resume(Direction::Forward).await
    });
    assert_eq!((statuses(&first), error(&first)), (vec![Applied, Skipped, Skipped], "busy"));
    assert_eq!((second.error, bob.fleet()), (None, vec!["m7i.large running".to_owned(); 3]));
    assert_eq!([writes_by(&ann.sim, "ann").len(), writes_by(&ann.sim, "bob").len()], [3, 6]);
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_wakes_after_a_take_over_starts_what_it_stopped_and_nothing_new() {
    let (ann, bob) = pair(2).await;
    let preview = ann.preview(&web(resize(NEW))).await;
    let mut run = pin!(ann.apply(preview));
    until(&ann.sim, &mut run, wrote(WRITES[0])).await;
    let (id, began) = (bob.open_runs().await.remove(0).id, ann.sim.elapsed());
    bob.take_over(&id).await;
    assert!(ann.sim.elapsed() - began > LEASE);

    let report = run.await;
    assert_eq!(ann.writes(), [WRITES[0], WRITES[2]]);
    assert_has(report.error.unwrap().brief(), "has taken it over");
    assert_eq!(ann.open_runs().await[0].state(), RunState::Unfinished);
    assert_eq!(statuses(&bob.resume(Direction::Forward).await), [Applied; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_has_lost_its_lock_makes_no_second_outage_to_roll_back() {
    let (ann, bob) = pair(1).await;
    let preview = ann.preview(&web(resize(NEW))).await;
    let mut run = pin!(ann.apply(preview));
    until(&ann.sim, &mut run, wrote(WRITES[2])).await;
    ann.edit("web-1", |it| it.failing_checks = true);
    ann.sim.inject(on_bucket(Fault::Offline).signed_by("ann"));
    let id = bob.open_runs().await.remove(0).id;
    let (report, ()) = tokio::join!(run, bob.take_over(&id));
    assert_eq!((ann.writes(), first(&report).resumable), (WRITES.map(String::from).to_vec(), true));
    ann.edit("web-1", |it| it.failing_checks = false);
    bob.resume(Direction::Back).await;
    assert_eq!(bob.fleet(), ["t3.small running"]);
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_was_only_paused_carries_on() {
    let (ann, _) = pair(2).await;
    let preview = ann.preview(&web(resize(NEW))).await;
    let mut run = pin!(ann.apply(preview));
    until(&ann.sim, &mut run, wrote(WRITES[0])).await;
    tokio::time::sleep(LEASE * 3).await;
    assert_eq!(statuses(&run.await), [Applied; 2]);
}

#[tokio::test(start_paused = true)]
async fn what_a_silent_holder_stopped_can_be_started_and_its_run_abandoned_for_everybody() {
    let (ann, bob) = pair(1).await;
    let run = ann.crash_after(&web(resize(NEW)), WRITES[0]).await.id;
    tokio::time::sleep(LEASE * 2).await;
    assert_eq!(statuses(&bob.run(&web(power(Power::Start))).await), [Applied]);
    bob.take_over(&run).await;
    bob.session.abandon(&bob.session.preview_abandon(&run).unwrap()).await.unwrap();
    assert_eq!(
        (ann.open_runs().await, ann.session.run(&run).unwrap().state()),
        (vec![], RunState::Abandoned)
    );
    assert_eq!(statuses(&ann.run(&web(resize(NEW))).await), [Applied]);
}

#[tokio::test(start_paused = true)]
async fn an_old_run_is_undone_from_another_machine_by_its_id_and_never_as_last() {
    let (ann, bob) = pair(1).await;
    let run = ann.run(&web(resize(NEW))).await.run.unwrap();
    tokio::time::sleep(Duration::from_hours(1)).await;
    ann.run(&web(tag("Owner", "ops"))).await;
    assert_eq!(bob.session.preview_undo("last", Rollout::default()).await.unwrap_err().code.name(), "no-run");
    bob.apply(bob.session.preview_undo(&run, Rollout::default()).await.unwrap()).await;
    assert_eq!(bob.fleet(), ["t3.small running"]);
    for machine in [&ann, &bob] {
        machine.open_runs().await;
        let listed = machine.session.recent_runs(10).unwrap().sound.into_iter().map(|it| it.what);
        assert_eq!(
            Vec::from_iter(listed),
            [&format!("undo {run}: resize web-1"), "tag web-1", "resize web-1"]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_from_before_the_team_joins_it_when_it_is_resumed() {
    let (mut ann, bob) = pair(1).await;
    let in_team = ann.open(|_| ()).await;
    ann.session = ann.open(|setup| setup.team = None).await;
    let run = ann.crash_after(&web(resize(NEW)), WRITES[0]).await.id;
    ann.session = in_team;
    assert_eq!(statuses(&ann.resume(Direction::Forward).await), [Applied]);
    bob.open_runs().await;
    assert_eq!(bob.session.run(&run).unwrap().state(), RunState::Applied);
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_wakes_leaves_alone_what_others_have_worked_on_since() {
    for abandons in [false, true] {
        let (ann, bob) = pair(1).await;
        ann.sim.inject(Rule::on("StartInstances", refusal()).real_only().times(1));
        let preview = ann.preview(&web(resize(NEW))).await;
        let mut run = pin!(ann.apply(preview));
        until(&ann.sim, &mut run, |sim| sim.writes().iter().any(|it| it.action == "StartInstances")).await;
        let id = bob.open_runs().await.remove(0).id;
        bob.take_over(&id).await;
        if abandons {
            bob.session.abandon(&bob.session.run(&id).unwrap()).await.unwrap();
            bob.run(&web(power(Power::Start))).await;
        } else {
            bob.resume(Direction::Forward).await;
        }
        assert_eq!(statuses(&bob.run(&web(power(Power::Stop))).await), [Applied]);
        let before = writes_by(&ann.sim, "ann");
        assert_eq!(error(&run.await), "busy");
        assert_eq!((writes_by(&ann.sim, "ann"), ann.fleet()), (before, vec!["m7i.large stopped".to_owned()]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_take_over_that_is_given_up_lets_a_live_holder_go_on() {
    let (ann, bob) = pair(2).await;
    ann.sim.edit(|fleet| fleet.timing.stop = 100_000);
    let request = web(resize(NEW));
    let (report, ()) = tokio::join!(ann.run(&request), async {
        ann.sim.wait_for(wrote(WRITES[0])).await;
        let run = bob.open_runs().await.remove(0).id;
        tokio::time::timeout(LEASE, bob.take_over(&run)).await.unwrap_err();
        bob.session.withdraw_take_over(&run).await;
    });
    assert_eq!(statuses(&report), [Applied; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_run_is_resumed_although_another_holds_a_resource_that_it_has_finished_with() {
    let (ann, bob) = pair(2).await;
    let first = ann.crash_after(&web(resize(NEW)), "web-2 stop").await.id;
    ann.open_runs().await;
    ann.crash_after(&named("web-1", tag("Owner", "ann")), "web-1 CreateTags").await;
    let preview = bob.session.preview_resume(&first, Direction::Forward).await.unwrap();
    assert_eq!(
        (bob.apply(preview).await.error, bob.fleet()),
        (None, vec!["m7i.large running".to_owned(); 2])
    );
}
