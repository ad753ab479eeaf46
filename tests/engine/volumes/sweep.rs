//! Each kind of trouble at each API call of a change that takes snapshots and modifies two volumes.

use std::time::Duration;

use refit::model::{Code, Direction, Report, Request, Status};
use refit::sim::{Damage, Fault, Rule};

use super::{snapshots::named_in, *};
use crate::engine::{account::*, requests::*};

const CHANGED: [&str; 2] = ["gp3 40 3000 125", "gp3 2000 6000 250"];

fn request(resizes: bool) -> Request {
    let mut both = edit(ROOT, "size=40");
    both.instance.volumes.extend(edit(DATA, "type=gp3").instance.volumes);
    both.instance.instance_type = resizes.then(|| NEW.into());
    with_snapshots(named("web-1", both))
}

/// `trial` gets the position of the call among those of the run. No write is ever granted twice.
async fn at_each_call(resizes: bool, trial: impl AsyncFn(&Account, usize)) {
    let rehearsal = account("").await;
    let preview = rehearsal.preview(&request(resizes)).await;
    let reads = rehearsal.sim.calls().len();
    assert_done(&rehearsal, &rehearsal.apply(preview).await);
    for (index, call) in rehearsal.sim.calls()[reads..].iter().enumerate().filter(|(_, it)| !it.dry_run) {
        println!("at call {index}: {}", call.action);
        let account = account("").await;
        // EC2 would otherwise refuse a needless second modification, and so hide it.
        account.sim.edit(|fleet| fleet.timing.optimize = 0);
        trial(&account, index).await;
        let instance = account.instance("web-1");
        assert!(!account.has_unfinished_run());
        assert_eq!(instance.state.name(), "running");
        assert!(
            instance.snapshots.len() <= 2 && instance.modifications.len() <= 2,
            "{:?}",
            account.actions()
        );
        assert!(instance.modifications.is_empty() || instance.snapshots.len() == 2);
    }
}

fn assert_done(account: &Account, report: &Report) {
    assert_eq!((error(report), disks(account)), ("", CHANGED.map(String::from).into()), "{report:#?}");
    assert_eq!(named_in(account, report), [ROOT, DATA]);
    assert_has(first(report).volumes.guest_commands.join("\n"), "growpart");
}

async fn crash(account: &Account, resizes: bool, fault: &Fault, index: usize) {
    let preview = account.preview(&request(resizes)).await;
    let last = account.sim.calls().len() + index;
    account.crash(preview, Rule::any(fault.clone()).skip(index), |sim| sim.calls().len() > last).await;
}

#[tokio::test(start_paused = true)]
async fn a_lost_or_damaged_reply_at_any_call_only_delays_the_run_even_with_old_reads() {
    let cut = Fault::Spoil(Damage::Cut(500));
    for (fault, age) in
        [(Fault::LoseReply, 10), (Fault::Offline, 10), (Fault::FailAfter, 10), (cut, 0), (Fault::Throttle, 0)]
    {
        println!("{fault:?}, with reads up to {age} s old");
        at_each_call(false, async |account, index| {
            let preview = account.preview(&request(false)).await;
            account.sim.inject(Rule::any(fault.clone()).skip(index).times(1));
            let ages = Duration::ZERO..Duration::from_secs(age);
            account.sim.inject(Rule::any(Fault::OldRead(ages)).seeded(index as u64));
            assert_done(account, &account.apply(preview).await);
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_call_resumes_to_the_end() {
    for (resizes, fault) in [(false, Fault::Hang), (false, Fault::HangAfter), (true, Fault::HangAfter)] {
        at_each_call(resizes, async |account, index| {
            crash(account, resizes, &fault, index).await;
            assert_done(account, &account.resume(Direction::Forward).await);
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_can_be_rolled_back_until_a_volume_is_modified() {
    at_each_call(true, async |account, index| {
        crash(account, true, &Fault::HangAfter, index).await;
        if account.calls("ModifyVolume").is_empty() {
            let before = account.calls("CreateSnapshots").len();
            assert_eq!(error(&account.resume(Direction::Back).await), "");
            assert_eq!(
                (account.fleet(), account.calls("CreateSnapshots").len()),
                (vec![format!("{OLD} running")], before)
            );
            assert_eq!(disks(account), AS_IT_WAS);
        } else {
            let preview = account.preview_resume(Direction::Back).await;
            assert_eq!(blockers(&preview.plan.changes[0]), [Code::Irreversible]);
            assert_done(account, &account.resume(Direction::Forward).await);
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_refusal_or_expired_credentials_at_any_call_are_reported_truly() {
    for (fault, times) in [(refusal(), 1), (Fault::Expired, usize::MAX)] {
        at_each_call(false, async |account, index| {
            let preview = account.preview(&request(false)).await;
            account.sim.inject(Rule::any(fault.clone()).skip(index).times(times));
            let report = account.apply(preview).await;
            account.sim.clear_faults();
            match first(&report) {
                it if it.resumable => assert_done(account, &account.resume(Direction::Forward).await),
                it if it.status == Status::Applied => assert_done(account, &report),
                it => {
                    assert_ne!(disks(account), CHANGED);
                    assert_eq!(it.volumes.guest_commands.is_empty(), disks(account)[0] == AS_IT_WAS[0]);
                    named_in(account, &report);
                }
            }
        })
        .await;
    }
}
