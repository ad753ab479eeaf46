//! Tag edits, within EC2's limits.

use refit::{
    model::{Code, Edit, ErrorKind, Status, TagEdit},
    sim::{Fault, Rule},
};

use super::{account::*, requests::*};

fn edit(adjust: impl FnOnce(&mut TagEdit)) -> Edit {
    let mut edit = Edit::default();
    adjust(&mut edit.tags);
    edit
}

fn tags(account: &Account) -> Vec<String> {
    account.instance("web-1").tags.iter().map(|(key, value)| format!("{key}={value}")).collect()
}

/// With the name and one of AWS's own, which does not count.
async fn with_fifty_tags() -> Account {
    let account = Account::web(&["auto_scaling_group = 'web'"]).await;
    account.edit("web-1", |it| it.tags.extend((1..50).map(|number| (format!("k{number}"), "v".into()))));
    account
}

#[tokio::test(start_paused = true)]
async fn unmentioned_tags_stay_and_an_empty_value_is_a_value() {
    let account = Account::web(&["tags = { Env = 'prod', env = 'x', Old = '' }"]).await;
    let mut request = tag("Env", "");
    request.tags.set.insert("New".into(), String::new());
    request.tags.remove.extend(["Old".into(), "NeverThere".into()]);
    assert_eq!(account.change(&web(request.clone())).await.fields.len(), 3);
    account.run(&web(request)).await;
    assert_eq!(tags(&account), ["Env=", "Name=web-1", "New=", "env=x"]);
}

#[tokio::test(start_paused = true)]
async fn removing_a_missing_tag_sends_nothing() {
    let account = Account::web(&[""]).await;
    let report = account.run(&web(edit(|tags| tags.remove.extend(["Gone".into()])))).await;
    assert_eq!((report.run, report.error), (None, None));
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn purge_spares_what_is_set_and_what_aws_owns() {
    let account = Account::web(&["auto_scaling_group = 'web'; tags = { A = '1', B = '2' }"]).await;
    let mut request = tag("A", "1");
    request.tags.purge = true;
    account.run(&web(request)).await;
    assert_eq!(tags(&account), ["A=1", "aws:autoscaling:groupName=web"]);
}

#[tokio::test(start_paused = true)]
async fn rename_across_a_fleet_blocks_only_where_the_new_key_differs() {
    let mut fleet = vec!["tags = { Team = 'ops' }"; 194];
    fleet.extend(["tags = { Team = 'ops', Owner = 'ops' }"]);
    fleet.extend(["tags = { Team = 'ops', Owner = 'web' }"; 5]);
    let account = Account::web(&fleet).await;
    let preview = account.preview(&web(rename("Team", "Owner"))).await;
    let conflicts: Vec<_> =
        preview.plan.changes.iter().flat_map(|it| &it.findings).map(|it| &it.message).collect();
    assert_eq!(conflicts, [r#"Team is "ops", but Owner is already "web""#; 5]);
    let rest = refit::engine::WhenBlocked::ApplyTheRest;
    account.apply_with(preview, consent(), rest, &Default::default()).await;
    assert_eq!(account.sim.instances().iter().filter(|it| it.tags.contains_key("Team")).count(), 5);
    assert!(account.sim.writes().len() <= 3, "equal writes share a call");
}

#[tokio::test(start_paused = true)]
async fn failed_rename_loses_no_value() {
    let account = Account::web(&["tags = { Team = 'ops' }"]).await;
    account.sim.inject(Rule::on("DeleteTags", Fault::Deny));
    assert_eq!(statuses(&account.run(&web(rename("Team", "Owner"))).await), [Status::Failed]);
    assert_eq!(tags(&account), ["Name=web-1", "Owner=ops", "Team=ops"]);
}

#[tokio::test(start_paused = true)]
async fn fifty_first_tag_is_blocked() {
    let account = with_fifty_tags().await;
    assert_eq!(blockers(&account.change(&web(tag("One", "more"))).await), [Code::TagLimit]);
    assert_eq!(statuses(&account.run(&web(tag("k1", "other"))).await), [Status::Applied]);
}

#[tokio::test(start_paused = true)]
async fn rename_at_the_limit_removes_first_and_puts_the_tag_back_on_failure() {
    let account = with_fifty_tags().await;
    let before = account.settings();
    account.sim.inject(Rule::on("CreateTags", refusal()).times(1));
    assert_eq!(statuses(&account.run(&web(rename("k1", "new"))).await), [Status::RolledBack]);
    assert_eq!(account.settings(), before);
    assert_eq!(statuses(&account.run(&web(rename("k1", "new"))).await), [Status::Applied]);
}

#[tokio::test(start_paused = true)]
async fn bad_tags_are_refused_before_any_read() {
    let account = Account::web(&[""]).await;
    let twice = edit(|tags| (tags.set, tags.remove) = (tag("A", "1").tags.set, ["A".into()].into()));
    for (edit, expected) in [
        (tag("aws:team", "x"), "cannot be edited"),
        (tag("AWS:team", "x"), "cannot be edited"),
        (rename("Name", "aws:name"), "cannot be edited"),
        (edit(|tags| tags.remove.extend(["aws:autoscaling:groupName".into()])), "cannot be edited"),
        (tag("", "x"), "is empty"),
        (tag(&"k".repeat(129), ""), "too long"),
        (tag("k", &"v".repeat(257)), "too long"),
        (twice, "more than once"),
    ] {
        let error = account.session.preview(&web(edit)).await.unwrap_err();
        assert_has(error.message, expected);
        assert!(error.kind == ErrorKind::BadInput && error.hint.is_some());
    }
    assert_eq!(account.calls("DescribeInstances"), []);
}

#[tokio::test(start_paused = true)]
async fn length_limits_count_characters_not_bytes() {
    let account = Account::web(&[""]).await;
    let (key, value) = ("é".repeat(128), "語".repeat(256));
    account.run(&web(tag(&key, &value))).await;
    assert_eq!(account.instance("web-1").tags[&key], value);
}

#[tokio::test(start_paused = true)]
async fn key_that_instance_metadata_cannot_serve_is_blocked() {
    let account = Account::web(&["metadata_tags = true"]).await;
    assert_eq!(blockers(&account.change(&web(tag("Cost centre", "7"))).await), [Code::TagKey]);
}

#[tokio::test(start_paused = true)]
async fn refusal_for_one_instance_does_not_fail_those_in_the_same_call() {
    let account = Account::web(&[""; 3]).await;
    account.sim.inject(Rule::on("CreateTags", Fault::Deny).id(account.instance("web-2").id));
    assert_eq!(
        statuses(&account.run(&web(tag("A", "1"))).await),
        [Status::Applied, Status::Failed, Status::Applied]
    );
    let tagged = ["web-1", "web-2", "web-3"].map(|name| account.instance(name).tags.contains_key("A"));
    assert_eq!(tagged, [true, false, true]);
}

#[tokio::test(start_paused = true)]
async fn a_rename_that_must_remove_its_key_first_says_so() {
    for (others, warnings) in [(48, 0), (49, 1)] {
        let account = Account::web(&[""]).await;
        account
            .edit("web-1", |it| it.tags.extend((0..others).map(|number| (format!("k{number}"), "v".into()))));
        let change = account.change(&web(rename("k1", "K1"))).await;
        assert_eq!(
            change.findings.iter().filter(|it| it.code == refit::model::Code::TagLimit).count(),
            warnings
        );
    }
}
