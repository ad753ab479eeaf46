//! What previews and reports say, held against the cloud.

use refit::{
    engine::Preview,
    model::{Code, Direction, Field, Power},
    render::{self, Line},
    sim::{Fault, Rule},
};

use super::{account::*, requests::*};

fn shown(account: &Account, preview: &Preview) -> String {
    let lines = render::diff::plan(
        account.session.identity(),
        &preview.plan,
        &consent(),
        render::diff::Layout::Grouped,
    );
    lines.iter().map(Line::text).collect::<Vec<_>>().join("\n")
}

#[tokio::test(start_paused = true)]
async fn instance_that_is_stopping_is_called_neither_stopped_nor_running() {
    let account = Account::web(&["stuck_stop = true"]).await;
    let report = account.run(&web(resize(NEW))).await;
    assert_eq!(account.fleet(), ["t3.small stopping"]);
    assert_eq!(first(&report).now[&Field::State], "stopping".into());

    let preview = account.preview_resume(Direction::Forward).await;
    let diff = shown(&account, &preview);
    assert_has(&diff, "stopping → running");
    assert!(!diff.contains("it is running"), "{diff}");
    assert_eq!(preview.plan.summary(), "resize web-1");
}

#[tokio::test(start_paused = true)]
async fn undo_names_the_run_and_says_when_it_left_nothing() {
    let account = Account::web(&[""]).await;
    account.sell_out(&[NEW]);
    for (edit, what) in [(resize(NEW), "resize web-1"), (power(Power::Reboot), "reboot web-1")] {
        let run = account.run(&web(edit)).await.run.unwrap();
        let diff = shown(&account, &account.preview_undo().await);
        let when = render::words::time(account.session.run(&run).unwrap().started);
        assert_has(&diff, &format!("undo of run {run} ({what}, by Operator/demo, {when})"));
        assert_has(&diff, &format!("No changes: run {run} left nothing to undo"));
    }
    account.run(&web(tag("A", "b"))).await;
    account.edit("web-1", |it| drop(it.tags.remove("A")));
    assert_has(shown(&account, &account.preview_undo().await), "changed is already back as it was");
}

#[tokio::test(start_paused = true)]
async fn undo_of_a_new_tag_that_has_moved_says_to_remove_it() {
    let account = Account::web(&[""]).await;
    account.run(&web(tag("A", "b"))).await;
    account.edit("web-1", |it| drop(it.tags.insert("A".into(), "c".into())));
    assert_has(shown(&account, &account.preview_undo().await), "if it should still go, remove it directly");
}

#[tokio::test(start_paused = true)]
async fn rename_warns_only_when_neither_key_is_anywhere() {
    let account = Account::web(&["tags = { Env = 'prod' }", ""]).await;
    let diff = shown(&account, &account.preview(&web(rename("env", "Stage"))).await);
    assert_has(&diff, "tag-missing: nothing that matched has a tag env to rename");
    assert_has(&diff, "did you mean tag Env?");
    assert!(!diff.contains("as requested"), "{diff}");
    for (old, new) in [("Env", "Stage"), ("env", "Env")] {
        assert_eq!(account.preview(&web(rename(old, new))).await.plan.warnings, []);
    }
}

#[tokio::test(start_paused = true)]
async fn white_space_round_a_tag_is_shown_and_kept() {
    let account = Account::web(&[""]).await;
    let preview = account.preview(&web(tag(" a ", " b "))).await;
    assert_has(shown(&account, &preview), r#"+ tag " a "  " b ""#);
    account.apply(preview).await;
    assert_eq!(account.instance("web-1").tags[" a "], " b ");
}

#[tokio::test(start_paused = true)]
async fn offerings_that_cannot_be_read_are_no_reason_to_choose_another_type() {
    let account = Account::web(&[""]).await;
    account.sim.inject(Rule::on("DescribeInstanceTypeOfferings", Fault::Deny));
    let change = account.change(&web(resize(NEW))).await;
    assert_has(finding(&change.findings, Code::Unchecked).remedy.as_ref().unwrap(), "IAM policy");
}
