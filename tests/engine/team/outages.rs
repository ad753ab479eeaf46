//! A bucket that cannot be reached, or whose replies go astray.

use refit::model::{Power, RunState};
use refit::sim::{Damage, State};

use super::*;

#[tokio::test(start_paused = true)]
async fn with_no_bucket_nothing_begins_but_a_preview_and_a_start_work() {
    for fault in [
        Fault::Offline,
        Fault::Hang,
        Fault::Deny,
        Fault::Throttle,
        Fault::Intercept(200),
        Fault::Intercept(502),
    ] {
        let (ann, bob) = pair(2).await;
        ann.edit("web-2", |it| it.state = State::Stopped);
        ann.sim.inject(on_bucket(fault.clone()));
        let preview = ann.preview(&named("web-1", resize(NEW))).await;
        assert_has(&finding(&preview.plan.warnings, Code::Unchecked).message, BUCKET);
        let report = ann.apply(preview).await;
        assert_eq!((error(&report), ann.writes().len()), ("bucket", 0), "{fault:?}");

        let started = ann.run(&named("web-2", power(Power::Start))).await;
        assert_eq!((started.error, ann.writes()), (None, vec!["web-2 start".to_owned()]));
        ann.sim.clear_faults();
        tokio::time::sleep(LEASE).await;
        ann.open_runs().await;
        bob.open_runs().await;
        assert_eq!(bob.session.run(&started.run.unwrap()).unwrap().state(), RunState::Applied);
    }
}

/// The outage begins at each of the run's calls to the bucket in turn, and lasts until it has ended.
#[tokio::test(start_paused = true)]
async fn an_outage_at_any_call_leaves_nothing_down_and_no_write_that_the_bucket_did_not_know_of() {
    for fault in [Fault::Offline, Fault::Hang, Fault::LoseReply] {
        for passed in 0.. {
            let (ann, bob) = pair(2).await;
            let preview = ann.preview(&web(resize(NEW))).await;
            ann.sim.inject(on_bucket(fault.clone()).skip(passed));
            ann.apply(preview).await;
            if ann.sim.calls().iter().all(|it| !it.was_disturbed) {
                assert!(passed > 8);
                break;
            }
            assert!(ann.fleet().iter().all(|it| it.ends_with("running")), "{fault:?} after {passed}");
            let stops = ann.calls("StopInstances").len();
            assert!(
                stops == 0 || object(&ann.sim, "runs/").1.matches(r#"{"began":"stop"}"#).count() >= stops
            );

            ann.sim.clear_faults();
            tokio::time::sleep(LEASE).await;
            assert_eq!([ann.open_runs().await, bob.open_runs().await], [[], []], "{fault:?} after {passed}");
            assert_eq!(bob.run(&web(resize(NEW))).await.error, None);
            assert_eq!(bob.fleet(), ["m7i.large running"; 2]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn one_bad_reply_from_the_bucket_at_any_write_changes_nothing() {
    let conflict = Fault::refuse(409, "ConditionalRequestConflict", "A conflicting operation occurred.");
    for fault in [
        Fault::LoseReply,
        Fault::HangAfter,
        Fault::FailAfter,
        Fault::Spoil(Damage::Page(200)),
        Fault::Intercept(200),
        conflict,
    ] {
        for passed in 0.. {
            let (ann, bob) = pair(1).await;
            ann.sim.inject(Rule::on("PutObject", fault.clone()).skip(passed).times(1));
            let report = ann.run(&web(resize(NEW))).await;
            assert_eq!((report.error, ann.writes().len()), (None, 3), "{fault:?} after {passed}");
            assert_eq!(bob.open_runs().await, []);
            assert_eq!(bob.session.run(&report.run.unwrap()).unwrap().state(), RunState::Applied);
            if ann.sim.calls().iter().all(|it| !it.was_disturbed) {
                break;
            }
        }
    }
}
