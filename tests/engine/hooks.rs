//! The operator's commands around an outage: when each runs, and what its failure means.

#![cfg(unix)]

use std::time::Duration;

use refit::engine::Control;
use refit::model::{Action, Direction, Event, Hook, Hooks, Power, Request, Status};

use super::{
    account::*,
    draining::{draining, dropped, members, tier},
    requests::*,
};

const TELL: &str = "echo $REFIT_HOOK $REFIT_INSTANCE_NAME $REFIT_INSTANCE_TYPE";

fn hooks(before: &str, after: &str, health: &str) -> Hooks {
    let [before, after, health] = [before, after, health].map(|it| it.replace("tell", TELL));
    Hooks { before, after, health, timeout: Some(Duration::from_secs(8)) }
}

async fn account(before: &str, after: &str, health: &str) -> Account {
    tier(&["", ""], "").await.with_hooks(hooks(before, after, health)).await
}

fn only_the_first() -> Request {
    Request { rollout: draining(|_| ()).rollout, ..named("web-1", resize(NEW)) }
}

/// What the hooks printed, among the steps that write to AWS.
fn story(account: &Account) -> String {
    let told = |event| match event {
        Event::Note(line) => Some(line),
        Event::Began(action) if action.writes() && !action.is_hook() => {
            action.to_string().split(' ').next().map(str::to_owned)
        }
        _ => None,
    };
    let mut lines: Vec<_> = account.events().into_iter().filter_map(told).collect();
    lines.dedup();
    lines.join(", ").replace("web-1 ", "")
}

#[track_caller]
fn assert_in_service(account: &Account, instance_type: &str) {
    let fleet = account.sim.fleet();
    assert_eq!(
        (&account.fleet()[0], members(&fleet).len(), dropped(&fleet)),
        (&format!("{instance_type} running"), 2, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn hooks_run_inside_the_drain_and_outside_the_outage() {
    let account = account("tell", "tell", "tell >&2").await;
    assert_eq!(error(&account.run(&only_the_first()).await), "");
    assert_eq!(
        story(&account),
        "drain, before t3.small, stop, change, start, after m7i.large, health m7i.large, register"
    );
    assert_in_service(&account, NEW);
}

#[tokio::test(start_paused = true)]
async fn a_failed_before_hook_costs_no_outage_and_the_after_hook_tidies_up() {
    let account = account("tell; exit 3", "tell", "").await;
    let report = account.run(&draining(|_| ())).await;
    assert_eq!(statuses(&report), [Status::RolledBack, Status::Skipped]);
    assert_has(message(&report), "could not run the before hook: it exited with 3");
    assert_eq!(story(&account), "drain, before t3.small, after t3.small, register");
    assert_eq!(account.actions(), ["DeregisterTargets", "RegisterTargets"]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_stop_still_ends_in_the_after_hook() {
    let account = account("tell", "tell", "").await;
    account.sim.inject(refit::sim::Rule::on("StopInstances", refusal()).real_only());
    account.run(&only_the_first()).await;
    assert_eq!(story(&account), "drain, before t3.small, stop, after t3.small, register");
    assert_in_service(&account, OLD);
}

#[tokio::test(start_paused = true)]
async fn a_health_hook_that_never_passes_rolls_back_through_the_same_hooks() {
    let account = account("tell", "tell", "tell; test $REFIT_ROLLBACK = true").await;
    assert_eq!(statuses(&account.run(&only_the_first()).await), [Status::RolledBack]);
    assert_has(
        story(&account),
        "health m7i.large, before m7i.large, stop, change, start, after t3.small, health t3.small, register",
    );
    assert_in_service(&account, OLD);
}

#[tokio::test(start_paused = true)]
async fn the_health_hook_is_repeated_until_it_passes() {
    let marker = tempfile::tempdir().unwrap();
    let account = account("", "", &format!("! mkdir {}/tried 2>/dev/null", marker.path().display())).await;
    assert_eq!(error(&account.run(&only_the_first()).await), "");
    assert!(account.events().contains(&Event::Waiting("not healthy yet: it exited with 1".into())));
    assert_in_service(&account, NEW);
}

#[tokio::test(start_paused = true)]
async fn the_after_hook_is_owed_once_the_instance_has_gone_down_even_with_no_before_hook() {
    let account = account("", "tell", "").await;
    account.sell_out(&[NEW]);
    assert_eq!(statuses(&account.run(&only_the_first()).await), [Status::RolledBack]);
    assert_has(story(&account), "change, start, after t3.small, register");
    assert_in_service(&account, OLD);
}

#[tokio::test(start_paused = true)]
async fn a_failed_after_hook_halts_with_no_second_outage_and_stays_owed() {
    let account = account("true", "false", "").await;
    let report = account.run(&draining(|_| ())).await;
    assert_eq!(
        (statuses(&report), &first(&report).owed),
        (vec![Status::Failed, Status::Skipped], &vec![Action::Hook(Hook::After)])
    );
    assert_in_service(&account, NEW);

    let account = account.with_hooks(hooks("true", "tell", "")).await;
    assert_eq!(error(&account.resume(Direction::Forward).await), "");
    assert_has(story(&account), "register, after m7i.large, drain");
    assert_eq!((account.calls("StopInstances").len(), account.has_unfinished_run()), (2, false));
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_still_waits_for_the_guest_before_the_after_hook() {
    let account = account("tell", "tell", "").await;
    account.sim.edit(|fleet| fleet.timing.checks = 60_000);
    let preview = account.preview(&draining(|_| ())).await;
    account.apply_and(preview, wrote("web-1 start"), async |control: &Control| control.interrupt()).await;
    assert_has(story(&account), "start, after m7i.large, register");
    assert!(
        account.calls("RegisterTargets")[0].at
            >= account.calls("StartInstances")[0].at + Duration::from_mins(1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_resume_runs_the_hooks_that_remain_in_either_direction() {
    use Direction::{Back, Forward};
    for (write, direction, hooks_run, ends) in [
        (" DeregisterTargets", Forward, "before after", NEW),
        (" DeregisterTargets", Back, "", OLD),
        ("web-1 stop", Forward, "before after", NEW),
        ("web-1 stop", Back, "before after", OLD),
        ("web-1 start", Back, "before after", OLD),
        (" RegisterTargets", Forward, "before after", NEW),
        (" RegisterTargets", Back, "before after before after", OLD),
    ] {
        let account = account("tell", "tell", "").await;
        account.crash_after(&only_the_first(), write).await;
        assert_eq!(account.resume(direction).await.error, None, "{write} {direction:?}");
        let story = story(&account);
        let run: Vec<_> = story.split([' ', ',']).filter(|it| ["before", "after"].contains(it)).collect();
        assert_eq!(run.join(" "), hooks_run, "{write} {direction:?}");
        assert_in_service(&account, ends);
    }
}

#[tokio::test(start_paused = true)]
async fn a_resume_without_the_commands_puts_back_what_is_down_and_takes_down_nothing_more() {
    let account = account("true", "true", "true").await;
    let run = account.crash_after(&draining(|_| ()), "web-1 stop").await;
    let account = account.with_hooks(Hooks::default()).await;
    assert_has(message(&account.resume(Direction::Forward).await), "STILL TO DO: run the after hook");
    assert_in_service(&account, NEW);
    assert_eq!(
        account.calls("StopInstances").iter().filter(|it| it.ids[0] == account.instance("web-2").id).count(),
        0
    );

    let refused = account.session.preview_resume(&run.id, Direction::Forward).await.unwrap_err();
    assert_has(refused.cause.unwrap(), "--before, --after and --health");
}

#[tokio::test(start_paused = true)]
async fn hooks_surround_every_rolling_outage_and_nothing_else() {
    for (edit, told) in [
        (power(Power::Reboot), "before t3.small, reboot, after t3.small"),
        (power(Power::Relocate), "before t3.small, stop, start, after t3.small"),
        (refit::model::Edit { power: Some(Power::Stop), ..resize(NEW) }, "before t3.small, stop, change"),
        (power(Power::Stop), "stop"),
        (tag("Owner", "payments"), "set"),
    ] {
        let account = account("tell", "tell", "").await;
        assert_eq!((error(&account.run(&named("web-1", edit)).await), &*story(&account)), ("", told));
    }
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_does_not_put_it_back_before_the_health_hook() {
    let account = account("", "", "tell").await;
    let preview = account.preview(&only_the_first()).await;
    account.apply_and(preview, wrote("web-1 start"), async |control: &Control| control.interrupt()).await;
    assert_has(story(&account), "start, health m7i.large, register");
}

#[tokio::test(start_paused = true)]
async fn an_undo_needs_the_hooks_of_its_run() {
    let account = account("true", "true", "").await;
    account.run(&only_the_first()).await;
    let account = account.with_hooks(Hooks::default()).await;
    let refused = account.session.preview_undo("last", Default::default()).await.unwrap_err();
    assert_has(refused.cause.unwrap(), "--before and --after");
}
