//! Trouble at each API call of a drained resize.

use refit::model::{Direction, Request};
use refit::sim::{Fault, Rule};

use super::{ADMIN, draining, dropped, members, tier};
use crate::engine::{account::*, requests::*};

fn request() -> Request {
    Request { rollout: draining(|_| ()).rollout, ..named("web-1", resize(NEW)) }
}

async fn account() -> Account {
    let account = tier(&["", ""], ADMIN).await;
    account.sim.edit(|fleet| {
        fleet.timing.warm_up = 500;
        fleet.target_groups.iter_mut().for_each(|group| group.delay = 1);
    });
    account
}

/// After `trial` has met trouble at one call, the instance must run, and be in every group again.
async fn at_each_call(trial: impl AsyncFn(&Account, usize)) {
    let rehearsal = account().await;
    let (before, preview) = (members(&rehearsal.sim.fleet()), rehearsal.preview(&request()).await);
    let reads = rehearsal.sim.calls().len();
    assert_eq!(error(&rehearsal.apply(preview).await), "");
    for (index, call) in rehearsal.sim.calls()[reads..].iter().enumerate().filter(|(_, it)| !it.dry_run) {
        println!("at call {index}: {}", call.action);
        let account = account().await;
        trial(&account, index).await;
        assert!(!account.has_unfinished_run());
        assert_eq!((dropped(&account.sim.fleet()), &members(&account.sim.fleet())), (0, &before));
        assert_eq!(account.instance("web-1").state.name(), "running");
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_after_any_call_resumes_either_way() {
    for (direction, ends) in [(Direction::Forward, NEW), (Direction::Back, OLD)] {
        at_each_call(async |account, index| {
            let preview = account.preview(&request()).await;
            let last = account.sim.calls().len() + index;
            account
                .crash(preview, Rule::any(Fault::HangAfter).skip(index), |sim| sim.calls().len() > last)
                .await;
            assert_eq!(account.resume(direction).await.error, None);
            assert_eq!(account.instance("web-1").instance_type, ends);
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_a_lost_reply_or_expired_credentials_at_any_call_leave_it_in_service() {
    for (fault, times) in [(refusal(), 1), (Fault::LoseReply, 1), (Fault::Expired, usize::MAX)] {
        at_each_call(async |account, index| {
            let preview = account.preview(&request()).await;
            account.sim.inject(Rule::any(fault.clone()).skip(index).times(times));
            let report = account.apply(preview).await;
            account.sim.clear_faults();
            assert!(fault != Fault::LoseReply || report.error.is_none(), "{report:#?}");
            if account.has_unfinished_run() {
                assert_eq!(account.resume(Direction::Forward).await.error, None);
            }
        })
        .await;
    }
}
