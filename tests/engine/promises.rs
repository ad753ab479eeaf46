//! What holds for every change: honest previews, fresh reads, and the right target.

use refit::engine::WhenBlocked;
use refit::kinds::Kind;
use refit::model::{Code, Draft, Edit, Power, Protection, Rollout, Selector, Status};
use refit::render;
use refit::sim::{Fault, Instance, Rule, State};
use strum::IntoEnumIterator;

use super::{account::*, requests::*};

#[tokio::test(start_paused = true)]
async fn preview_shows_the_change_and_writes_and_waits_for_nothing() {
    let account = Account::web(&["", "state = 'stopped'"]).await;
    let began = tokio::time::Instant::now();
    for edit in Power::iter().map(power).chain([full_refit(), tag("Foo", "bar")]) {
        assert_ne!(account.preview(&web(edit)).await.plan.changes, []);
    }
    assert!(account.sim.calls().iter().all(|call| !call.is_write() && !call.dry_run));
    assert!(began.elapsed().is_zero() && !account.setup.paths.data.exists());
}

#[tokio::test(start_paused = true)]
async fn read_only_session_previews_but_cannot_confirm_resume_or_abandon() {
    let account = Account::web(&["", ""]).await;
    let run = account.crash_after(&named("web-1", resize(NEW)), "web-1 stop").await;
    let session = account.open(|setup| setup.read_only = true).await;
    let resume = session.preview_resume(&run.id, refit::model::Direction::Forward).await.unwrap();
    for preview in [session.preview(&named("web-2", full_refit())).await.unwrap(), resume] {
        assert_eq!(
            session.confirm(preview, consent(), WhenBlocked::ApplyNothing).err().unwrap().code.name(),
            "read-only"
        );
    }
    assert_eq!(session.abandon(&run).await.unwrap_err().code.name(), "read-only");
    assert_eq!(account.writes(), ["web-1 stop"]);
}

#[tokio::test(start_paused = true)]
async fn instance_that_moved_since_the_preview_is_left_alone() {
    let moves: [fn(&mut Instance); 8] = [
        |it| it.instance_type = "t3.large".into(),
        |it| it.state = State::Stopped,
        |it| it.state = State::Terminated,
        |it| it.termination_protection = true,
        |it| it.stop_protection = true,
        |it| it.interfaces = 4,
        |it| it.tags.extend([("Owner".into(), "search".into())]),
        |it| it.tags.extend([("aws:autoscaling:groupName".into(), "web".into())]),
    ];
    for (index, change) in moves.into_iter().enumerate() {
        let account = Account::web(&[""]).await;
        let preview = account.preview(&web(full_refit())).await;
        account.edit("web-1", change);
        let report = account.apply(preview).await;
        assert_eq!((statuses(&report), error(&report)), (vec![Status::Blocked], "stale"), "move {index}");
        account.assert_no_writes();
    }
}

#[tokio::test(start_paused = true)]
async fn what_the_plan_did_not_rely_on_may_move() {
    let account = Account::web(&[""]).await;
    let preview = account.preview(&web(full_refit())).await;
    account.edit("web-1", |it| it.tags.extend([("Other".into(), "x".into())]));
    assert_eq!(account.apply(preview).await.error, None);
    assert_eq!(account.instance("web-1").tags["Other"], "x");
}

#[tokio::test(start_paused = true)]
async fn apply_touches_nothing_that_the_preview_did_not_show() {
    let account = Account::web(&["tags = { A = '1' }"]).await;
    let mut purge = tag("Name", "web-1");
    purge.tags.purge = true;
    let preview = account.preview(&web(purge)).await;
    account.edit("web-1", |it| it.tags.extend([("B".into(), "2".into())]));
    account.sim.edit(|fleet| fleet.instances.push(Instance { name: "web-2".into(), ..Instance::default() }));
    assert_eq!(statuses(&account.apply(preview).await), [Status::Blocked]);
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn every_requested_setting_is_applied_and_a_second_run_changes_nothing() {
    let account = Account::web(&["", "type = 'm7i.large'", "state = 'stopped'"]).await;
    account.run(&web(full_refit())).await;
    for instance in account.sim.instances() {
        assert!(
            instance.instance_type == NEW
                && instance.termination_protection
                && instance.tags["Owner"] == "payments"
        );
    }
    let (writes, again) = (account.writes(), account.preview(&web(full_refit())).await);
    assert_eq!((again.plan.changes.len(), again.plan.matched.len()), (0, 3));
    assert_eq!(account.apply(again).await.run, None);
    assert_eq!(account.writes(), writes);
}

#[tokio::test(start_paused = true)]
async fn unknown_flag_is_not_taken_for_off() {
    let account = Account::web(&["termination_protection = true"]).await;
    for fault in [Fault::Deny, Fault::Throttle] {
        account.sim.inject(Rule::on("DescribeInstanceAttribute", fault));
        for on in [true, false] {
            let change = account.change(&web(protect(Protection::Termination, on))).await;
            assert_eq!((blockers(&change), change.steps), (vec![Code::Unknown], vec![]));
        }
        account.sim.clear_faults();
    }
}

#[tokio::test(start_paused = true)]
async fn throttled_flags_of_a_listing_are_unknown_and_the_rest_are_read() {
    let account = Account::web(&["termination_protection = true"; 20]).await;
    account
        .sim
        .inject(Rule::on("DescribeInstanceAttribute", Fault::Throttle).id(account.instance("web-7").id));
    let (found, observation) =
        account.session.list(Kind::Instance, &Selector::default(), true).await.unwrap();
    for resource in found {
        let flag = observation.lookup().protection(resource.key(), Protection::Termination).value();
        assert_eq!(flag, (resource.label() != "web-7").then_some(true));
    }
}

#[tokio::test(start_paused = true)]
async fn every_page_is_read_and_a_partial_list_plans_nothing() {
    let account = Account::web(&[""; 5]).await;
    account.sim.edit(|fleet| fleet.page_size = Some(2));
    assert_eq!(account.preview(&web(tag("A", "1"))).await.plan.changes.len(), 5);
    account.sim.inject(Rule::on("DescribeInstances", Fault::Throttle).skip(1));
    assert_eq!(account.session.preview(&web(tag("A", "1"))).await.unwrap_err().code.name(), "throttled");
}

#[tokio::test(start_paused = true)]
async fn accepted_write_that_does_not_last_is_not_called_applied() {
    let account = Account::web(&[""]).await;
    let preview = account.preview(&web(full_refit())).await;
    let revert = async |_: &_| account.edit("web-1", |it| it.termination_protection = false);
    let report = account.apply_and(preview, wrote("web-1 stop"), revert).await;
    assert_eq!(
        (statuses(&report), message(&report)),
        (vec![Status::Failed], "termination protection reads back as no, not yes")
    );
}

#[tokio::test(start_paused = true)]
async fn empty_selector_or_one_that_matches_nothing_is_an_error() {
    let account = Account::web(&[""]).await;
    for (request, code) in [
        (selecting(Selector::default(), power(Power::Stop)), "selector"),
        (named("", power(Power::Stop)), "selector"),
        (named("web-*", power(Power::Stop)), "no-match"),
        (named("WEB-1", power(Power::Stop)), "no-match"),
        (web(resize(" ")), "arguments"),
    ] {
        assert_eq!(account.session.preview(&request).await.unwrap_err().code.name(), code);
    }
}

#[tokio::test(start_paused = true)]
async fn missing_id_beside_others_is_a_blocker() {
    let account = Account::web(&[""]).await;
    let ids = vec![account.instance("web-1").id, "i-00000000000000000".into()];
    let plan =
        account.preview(&selecting(Selector { ids, ..Selector::default() }, power(Power::Stop))).await.plan;
    assert_eq!(plan.changes.iter().map(blockers).collect::<Vec<_>>(), [vec![Code::NotFound], vec![]]);
}

#[tokio::test(start_paused = true)]
async fn plan_and_draft_are_bound_to_their_account_and_region() {
    let account = Account::web(&[""]).await;
    let preview = account.preview(&web(power(Power::Stop))).await;
    let mut draft = Draft::default();
    draft.stage(&preview.plan.matched[0], |edit: &mut Edit| edit.power = Some(Power::Stop));
    let other = Account::new("account = '444455556666'\ninstance = [{ name = 'web-1' }]").await;
    let elsewhere = account.open_in("us-east-1").await;
    for session in [&other.session, &elsewhere] {
        let refused = session.confirm(preview.clone(), consent(), WhenBlocked::ApplyNothing).err().unwrap();
        assert_eq!(refused.code.name(), "wrong-scope");
    }
    let request = draft.request(Rollout::default());
    assert_eq!(other.session.preview(&request).await.unwrap_err().code.name(), "wrong-scope");
    assert_eq!(elsewhere.preview(&request).await.unwrap().plan.region_names(), "eu-west-1");
}

#[tokio::test(start_paused = true)]
async fn control_characters_from_the_cloud_never_reach_a_rendered_diff() {
    let account = Account::web(&[r#"tags = { Note = "a\u009b2Jb" }"#]).await;
    let plan = account.preview(&web(tag("Note", "\u{1b}[2J"))).await.plan;
    let text: String =
        render::diff::plan(account.session.identity(), &plan, &consent(), render::diff::Layout::Grouped)
            .iter()
            .map(render::Line::text)
            .collect();
    assert!(text.contains("2Jb") && !text.chars().any(char::is_control), "{text:?}");
}
