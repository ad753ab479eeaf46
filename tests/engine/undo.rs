//! Undo: the inverse request, through the same preview and apply.

use refit::kinds::instance::InstanceEdit;
use refit::model::{Code, Edit, Grade, Power, Protection, Purpose, Rollout, Status};

use super::{account::*, requests::*};

#[tokio::test(start_paused = true)]
async fn each_instance_returns_to_its_own_type() {
    let account = Account::web(&["", "type = 'c5.large'", "type = 'r5.large'; state = 'stopped'"]).await;
    let run = account.run(&web(resize(NEW))).await.run.unwrap();
    let preview = account.preview_undo().await;
    assert_eq!(
        (preview.plan.risks(), &preview.plan.purpose),
        ([Code::Downtime].into(), &Purpose::Undo { run })
    );
    account.apply(preview).await;
    assert_eq!(account.fleet(), ["t3.small running", "c5.large running", "r5.large stopped"]);
}

#[tokio::test(start_paused = true)]
async fn undo_is_a_run_that_can_be_undone_and_a_repeat_changes_nothing() {
    let account = Account::web(&[""]).await;
    let run = account.run(&web(tag("A", "1"))).await.run.unwrap();
    account.apply(account.preview_undo().await).await;
    assert_eq!(account.session.preview_undo(&run, Rollout::default()).await.unwrap().plan.changes, []);
    account.apply(account.preview_undo().await).await;
    assert_eq!(account.instance("web-1").tags["A"], "1");
}

#[tokio::test(start_paused = true)]
async fn undo_is_blocked_only_where_the_value_has_moved() {
    let account = Account::web(&[""; 3]).await;
    account.run(&web(full_refit())).await;
    account.edit("web-1", |it| it.instance_type = "c7i.large".into());
    account.edit("web-2", |it| it.tags.extend([("Owner".into(), "search".into())]));
    account.edit("web-3", |it| it.tags.extend([("Other".into(), "x".into())]));
    let changes = account.preview_undo().await.plan.changes;
    assert_eq!(
        changes.iter().map(blockers).collect::<Vec<_>>(),
        [vec![Code::Moved], vec![Code::Moved], vec![]]
    );
    assert_eq!(
        finding(&changes[0].findings, Code::Moved).message,
        "type is now c7i.large, but the run left it m7i.large"
    );
}

#[tokio::test(start_paused = true)]
async fn undo_says_what_the_stop_took_for_good() {
    let account = Account::web(&["type = 'm5d.large'; public_ip = 'auto'"]).await;
    account.run(&web(resize(NEW))).await;
    let change = account.preview_undo().await.plan.changes.remove(0);
    let lost: Vec<_> = change.findings.iter().filter(|it| it.code == Code::Irreversible).collect();
    assert!(lost.len() == 2 && lost.iter().all(|it| it.grade == Grade::Warning));
    assert_has(&lost[0].message, "public IP");
    assert_has(&lost[1].message, "local disks");
}

#[tokio::test(start_paused = true)]
async fn terminated_instance_cannot_come_back_even_once_it_is_unlisted() {
    let account = Account::web(&[""]).await;
    account.run(&web(power(Power::Terminate))).await;
    assert_eq!(blockers(&account.preview_undo().await.plan.changes[0]), [Code::Irreversible]);
    tokio::time::advance(std::time::Duration::from_hours(2)).await;
    assert_eq!(blockers(&account.preview_undo().await.plan.changes[0]), [Code::NotFound, Code::Irreversible]);
}

#[tokio::test(start_paused = true)]
async fn undo_reverses_only_what_a_halted_run_really_changed() {
    let account = Account::web(&["", "capacity_reservation = 'targeted'", ""]).await;
    account.run(&web(full_refit())).await;
    let changes = account.preview_undo().await.plan.changes;
    assert_eq!(changes.iter().map(|it| it.label()).collect::<Vec<_>>(), ["web-1"]);
}

#[tokio::test(start_paused = true)]
async fn undo_starts_an_instance_that_was_left_stopped() {
    let account = Account::web(&[""]).await;
    account.sell_out(&[OLD, NEW]);
    account.run(&web(resize(NEW))).await;
    account.sell_out(&[]);
    account.apply(account.preview_undo().await).await;
    assert_eq!(account.fleet(), ["t3.small running"]);
}

#[tokio::test(start_paused = true)]
async fn undo_lifts_the_stop_protection_that_the_run_set_and_restores_ebs_optimisation() {
    let account = Account::web(&["ebs_optimized = true"]).await;
    let before = account.settings();
    account
        .run(&web(Edit { instance: InstanceEdit::resize("t2.large"), ..protect(Protection::Stop, true) }))
        .await;
    assert_eq!(statuses(&account.apply(account.preview_undo().await).await), [Status::Applied]);
    assert_eq!(account.settings(), before);
}

#[tokio::test(start_paused = true)]
async fn undo_does_not_lift_protection_that_the_run_found() {
    let account = Account::web(&["state = 'stopped'; stop_protection = true"]).await;
    account.run(&web(power(Power::Start))).await;
    assert_eq!(blockers(&account.preview_undo().await.plan.changes[0]), [Code::StopProtection]);
}

#[tokio::test(start_paused = true)]
async fn protection_of_a_stack_can_be_undone() {
    let account = Account::new("stack = [{ name = 'shop', termination_protection = true }]").await;
    account.run(&stack("shop", protect(Protection::Termination, false))).await;
    account.apply(account.preview_undo().await).await;
    assert!(account.sim.stack("shop").unwrap().termination_protection && account.writes().len() == 2);
}

#[tokio::test(start_paused = true)]
async fn unfinished_or_unknown_run_cannot_be_undone() {
    let account = Account::web(&[""]).await;
    let undo =
        async || account.session.preview_undo("last", Rollout::default()).await.unwrap_err().code.name();
    assert_eq!(undo().await, "no-run");
    account.crash_after(&web(resize(NEW)), "web-1 stop").await;
    assert_eq!(undo().await, "unfinished-run");
}
