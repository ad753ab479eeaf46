//! `exact_count`, `count`, and what a table selects.

use refit::{
    model::{Change, Code},
    sim::State,
};

use super::{
    account::{Account, assert_has, blockers, error},
    file::{SMALL, web_fleet},
};

#[tokio::test(start_paused = true)]
async fn stopped_instances_count_and_dying_ones_do_not() {
    let account =
        Account::with_parts(&["", "state = 'stopped'", "state = 'shutting-down'", "state = 'terminated'"])
            .await;
    let plan = account.table(&web_fleet(3)).await.plan;
    let counted: Vec<_> = plan.headcounts[0].members.iter().map(|it| it.label()).collect();
    assert_eq!((counted, plan.changes.len()), (vec!["web-1", "web-2"], 1));
    account.converge(&web_fleet(3)).await;
    assert_eq!(account.living_names(), ["web-1", "web-2", "web-3"]);
    assert_eq!(account.instance("web-2").state, State::Stopped);
    assert_eq!(account.table(&web_fleet(3)).await.plan.matched.len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_state_filter_decides_what_counts_and_pending_counts_as_running() {
    let account = Account::with_parts(&["", "state = 'stopped'", "state = 'pending'"]).await;
    let table = web_fleet(2).replace("'web' }; exact", "'web', instance-state-name = 'running' }; exact");
    let plan = account.table(&table).await.plan;
    assert_eq!((plan.changes.len(), plan.matched.len()), (0, 2));
    assert_has(
        account.try_table(&format!("{table}; state = 'stopped'")).await.unwrap_err().message,
        "would no longer match",
    );
}

#[tokio::test(start_paused = true)]
async fn a_scale_down_takes_the_newest_first_and_needs_consent() {
    let account =
        Account::with_parts(&["age_days = 5", "age_days = 9", "age_days = 1", "age_days = 3"]).await;
    let plan = account.table(&web_fleet(1)).await.plan;
    assert_eq!(plan.changes.iter().map(Change::label).collect::<Vec<_>>(), ["web-3", "web-4", "web-1"]);
    assert_eq!(plan.blocked(&Default::default()).count(), 3);
    account.converge(&web_fleet(1)).await;
    assert_eq!(account.living_names(), ["web-2"]);
    account.converge(&web_fleet(0)).await;
    assert_eq!(account.living().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_scale_down_never_lifts_protection_even_if_the_table_turns_it_off() {
    let account = Account::with_parts(&["termination_protection = true"; 3]).await;
    let plan = account.table(&format!("{}; termination_protection = false", web_fleet(2))).await.plan;
    let victim = plan.changes.iter().find(|it| it.label() == "web-3").unwrap();
    assert_eq!(blockers(victim), [Code::TerminationProtection]);
}

#[tokio::test(start_paused = true)]
async fn a_scale_down_stops_if_a_survivor_has_gone_since_the_preview() {
    let account = Account::with_parts(&["", ""]).await;
    let preview = account.table(&web_fleet(1)).await;
    account.edit("web-1", |it| it.state = State::Terminated);
    assert_eq!(error(&account.apply(preview).await), "stale");
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn members_keep_their_numbers_and_gaps_are_filled_from_below() {
    let account =
        Account::with_parts(&["tags.Name = 'web-7'", "", "tags.Name = 'web-7'", "tags.Name = 'odd'"]).await;
    account.converge(&web_fleet(5)).await;
    let names: Vec<_> = account.living().iter().map(|it| it.tags["Name"].clone()).collect();
    assert_eq!(names, ["web-7", "web-2", "web-1", "web-3", "web-4"]);
}

#[tokio::test(start_paused = true)]
async fn a_changed_type_goes_through_the_safe_resize_and_new_members_start_on_it() {
    let account = Account::with_parts(&["", "state = 'stopped'"]).await;
    let table = web_fleet(3).replace("t3.small", "m5.large");
    let plan = account.table(&table).await.plan;
    let none = Default::default();
    assert_eq!(plan.blocked(&none).map(Change::label).collect::<Vec<_>>(), ["web-1"]);
    account.converge(&table).await;
    assert_eq!(account.fleet(), ["m5.large running", "m5.large stopped", "m5.large running"]);
}

#[tokio::test(start_paused = true)]
async fn count_launches_on_every_run_and_leaves_the_others_alone() {
    let account = Account::with_parts(&["type = 'm5.large'"]).await;
    for _ in 0..2 {
        let report = account.apply(account.table(&web_fleet(2).replace("exact_count", "count")).await).await;
        assert_eq!(report.error, None);
    }
    assert_eq!(account.living_names(), ["web-1", "web-2", "web-3", "web-4", "web-5"]);
    assert_eq!(account.instance("web-1").instance_type, "m5.large");
}

#[tokio::test(start_paused = true)]
async fn matching_nothing_is_an_error_unless_the_table_launches_or_wants_it_absent() {
    let account = Account::with_parts(&[]).await;
    assert_eq!(account.try_table("name = 'x'; state = 'running'").await.unwrap_err().code.name(), "no-match");
    let by_id = "instance_ids = 'i-0123456789abcdef0'";
    assert_eq!(account.try_table(&format!("{by_id}; {SMALL}")).await.unwrap_err().code.name(), "no-match");
    for selector in ["name = 'x'", by_id] {
        assert_eq!(account.table(&format!("{selector}; state = 'absent'; {SMALL}")).await.plan.changes, []);
    }
}

#[tokio::test(start_paused = true)]
async fn each_state_is_reached_and_protection_blocks_absent() {
    let account = Account::with_parts(&["termination_protection = true"]).await;
    let table = |state: &str| format!("name = 'web-1'; state = '{state}'");
    for (state, ends) in
        [("stopped", State::Stopped), ("present", State::Stopped), ("started", State::Running)]
    {
        account.converge(&table(state)).await;
        assert_eq!(account.instance("web-1").state, ends);
    }
    account.apply(account.table(&table("rebooted")).await).await;
    assert_eq!(account.calls("RebootInstances").len(), 1);
    assert_eq!(
        blockers(&account.table(&table("absent")).await.plan.changes[0]),
        [Code::TerminationProtection]
    );
    account
        .converge(&format!("{}; termination_protection = false; instance_type = 'm5.large'", table("absent")))
        .await;
    assert_eq!(account.fleet(), ["t3.small terminated"]);
}

#[tokio::test(start_paused = true)]
async fn a_launch_that_would_escape_its_selector_or_fall_to_another_table_is_refused() {
    let account = Account::with_parts(&[""]).await;
    let beside = |keys: &str| format!("{}; [[instance]]; filters.'tag:Role' = 'w*'; {keys}", web_fleet(2));
    for table in [web_fleet(2).replace("Role = 'web', ", ""), format!("name = 'a'; {SMALL}; tags.Name = 'b'")]
    {
        assert_eq!(blockers(&account.table(&table).await.plan.changes[0]), [Code::Selector]);
    }
    let cases = [
        (beside("tags.Owner = 'ops'"), "without the tag Owner ops"),
        (beside("exact_count = 1"), "both would count it"),
    ];
    for (table, words) in cases {
        assert_has(account.try_table(&table).await.unwrap_err().brief(), words);
    }
    assert_eq!(account.table(&beside("state = 'running'")).await.plan.changes.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_launch_that_is_not_needed_holds_nothing_up() {
    let account = Account::with_parts(&[""; 3]).await;
    for keys in ["exact_count = 3", "tags.X = 'y'", "exact_count = 2"] {
        account.converge(&format!("filters.'tag:Role' = 'web'; {SMALL}; {keys}")).await;
    }
    assert_eq!(account.living_names(), ["web-1", "web-2"]);
    assert_eq!(account.instance("web-1").tags["X"], "y");
}

#[tokio::test(start_paused = true)]
async fn a_request_may_not_move_an_instance_out_of_its_count() {
    let account = Account::with_parts(&["security_groups = ['web']"; 2]).await;
    let cases = [
        ("'tag:Role' = 'web'", "tags.Role = 'www'"),
        ("'tag:Role' = 'w*'", "remove_tags = 'Role'"),
        ("tag-key = 'Role'", "tags = {}; purge_tags = true"),
        ("instance-state-name = 'running'", "state = 'stopped'"),
        ("instance-type = 't3.*'", "instance_type = 'm5.large'"),
        ("'instance.group-name' = 'web'", "security_group = 'ssh'"),
        ("'tag:Role' = 'web'", "[[instance]]; name = 'web-1'; tags.Role = 'www'"),
    ];
    for (filter, keys) in cases {
        let error =
            account.try_table(&format!("filters.{filter}; exact_count = 1; {keys}")).await.unwrap_err();
        assert_has(error.message, "web-1 would no longer match");
    }
    let ended = "filters.'tag:Role' = 'web'; exact_count = 2; [[instance]]; name = 'web-1'; state = 'absent'";
    assert_has(account.try_table(ended).await.unwrap_err().brief(), "terminates it");
    account.converge("filters.'tag:Role' = 'w*'; exact_count = 2; tags.Role = 'www'").await;
    assert_eq!(account.table("filters.'tag:Role' = 'www'; tags.Role = 'x'").await.plan.changes.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn count_with_no_selector_gives_no_number_twice() {
    let account = Account::with_parts(&[]).await;
    for _ in 0..2 {
        account.apply(account.table(&format!("count = 2; {SMALL}; tags.Name = 'c-{{n}}'")).await).await;
    }
    assert_eq!(account.living_names(), ["c-1", "c-2", "c-3", "c-4"]);
}
