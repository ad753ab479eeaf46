//! Instances that share a parameter.

use refit::{
    kinds::Kind,
    model::{Code, Edit, Hooks, Power, Protection, Status, Suggestion},
    sim::State,
    store::Config,
};

use super::{SHARED, both, diff, executions, first_one, fleet, risks, shared, size, through_owner};
use crate::engine::{
    account::{Account, assert_has, blockers, finding, statuses},
    file::request_at,
    requests::{NEW, OLD, named, power, protect, resize, tag},
};

const MOVED: [&str; 3] = ["m7i.large running", "m7i.large running", "t3.small running"];
const BALANCED: &str =
    "[[target_group]]\nname = 'shop'\ntargets = [{ instance = 'web-1' }, { instance = 'web-2' }]";

#[tokio::test(start_paused = true)]
async fn one_update_resizes_all_that_share_the_parameter_and_a_second_run_changes_nothing() {
    for request in [first_one(), both(first_one(), named("web-2", through_owner(NEW)))] {
        let account = shared([""; 3]).await;
        let ids: Vec<_> = account.sim.instances().into_iter().map(|it| it.id).collect();
        let change = account.change(&request).await;
        assert_eq!((change.key.kind, risks(&change)), (Kind::Stack, vec![Code::Downtime]));

        assert_eq!(statuses(&account.run(&request).await), [Status::Applied]);
        assert_eq!((account.fleet(), size(&account)), (MOVED.map(String::from).to_vec(), NEW.to_owned()));
        assert_eq!(Vec::from_iter(account.sim.instances().into_iter().map(|it| it.id)), ids);
        assert_eq!(executions(&account), 1);
        ["web-1", "web-2", "web-3"].into_iter().for_each(|name| account.assert_no_write_to(name));

        let again = account.preview(&request).await.plan;
        assert_eq!((again.changes, again.remarks), (vec![], vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn the_preview_names_and_prices_each_instance() {
    let account = shared([""; 3]).await;
    let diff = diff(&account, &first_one()).await;
    for part in [
        "parameter Size t3.small → m7i.large",
        "~ web-1 (i-0a1b2c3d4e5f60001), web-2 (i-0a1b2c3d4e5f60002) each",
        "takes web-1, web-2 down together, undrained",
        "also resizes web-2, which you did not select",
        "\n1 to change",
    ] {
        assert_has(&diff, part);
    }
    assert!(["web-3", "replace", "unchanged"].iter().all(|it| !diff.contains(it)), "{diff}");
    let each = account.change(&named("web-1", resize(NEW))).await.cost.unwrap().monthly_difference().unwrap();
    assert_has(&diff, &format!("+${each:.0}/month\n"));
    assert_has(&diff, &format!("+${:.0}/month at", 2.0 * each));
}

#[tokio::test(start_paused = true)]
async fn an_update_is_refused_rather_than_run_without_its_hooks_or_its_deadline() {
    let account = shared([""; 3]).await;
    let mut timed = first_one();
    timed.rollout.not_after = Some(jiff::Timestamp::MAX);
    assert_eq!(blockers(&account.change(&timed).await), [Code::Deadline]);

    let account = account.with_hooks(Hooks { health: "true".into(), ..Hooks::default() }).await;
    assert_eq!(blockers(&account.change(&first_one()).await), [Code::Hook]);
}

#[tokio::test(start_paused = true)]
async fn they_go_down_together_and_undrained_which_a_drain_refuses() {
    let account = Account::new(&(fleet(SHARED, &[""; 3]) + BALANCED)).await;
    let mut drained = first_one();
    drained.rollout.drain = Some(true);
    let change = account.change(&drained).await;
    assert_eq!(blockers(&change), [Code::Owner]);
    assert_has(&finding(&change.findings, Code::Owner).message, "cannot drain web-1, web-2 from shop");

    let preview = account.preview(&first_one()).await;
    let warning = finding(&preview.plan.changes[0].findings, Code::LoadBalancer);
    assert_has(&warning.message, "web-1, web-2 from shop (2 of 2 healthy)");
    let are_down = |sim: &refit::sim::Sim| sim.instances()[..2].iter().all(|it| it.state != State::Running);
    account.apply_and(preview, are_down, async |_| ()).await;
    assert_eq!(account.fleet(), MOVED);
    assert_eq!(
        (account.sim.fleet().target_groups[0].dropped, account.calls("DeregisterTargets").len()),
        (2, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn a_finding_about_an_instance_that_was_not_selected_counts() {
    for (keys, new_type, code, is_blocked) in [
        ("stop_protection = true", NEW, Code::StopProtection, true),
        ("type = 'm4.large'; ena = false", NEW, Code::Ena, true),
        ("spot = true", NEW, Code::Spot, true),
        ("state = 'stopping'; stuck_stop = true", NEW, Code::WrongState, true),
        ("ebs_optimized = true", "t2.large", Code::EbsOptimized, true),
        ("type = 'i4i.large'", NEW, Code::InstanceStore, false),
        ("state = 'stopped'", NEW, Code::Stopped, false),
        ("public_ip = 'auto'", NEW, Code::PublicIp, false),
    ] {
        let account = shared(["", keys, "stop_protection = true"]).await;
        let change = account.change(&named("web-1", through_owner(new_type))).await;
        assert!(finding(&change.findings, code).message.starts_with("web-2: "), "{keys}");
        assert_eq!(change.has_blocker(), is_blocked, "{keys}: {:#?}", change.findings);
    }
}

#[tokio::test(start_paused = true)]
async fn guards_see_every_instance_that_the_update_takes_down() {
    let account = shared(["", "tags.Keep = 'yes'", ""]).await;
    for (guard, code) in
        [("off_limits = ['Keep=yes']", Code::OffLimits), ("max_resources = 1", Code::TooMany)]
    {
        let guards = Config::parse(&format!("[[guard]]\n{guard}")).unwrap().guards;
        let session = account.open(|setup| setup.guards = guards).await;
        assert_eq!(blockers(&session.preview(&first_one()).await.unwrap().plan.changes[0]), [code]);
    }
}

#[tokio::test(start_paused = true)]
async fn two_types_for_one_parameter_block_both() {
    let account = shared([""; 3]).await;
    for other in ["m5.large", OLD] {
        let plan = account.preview(&both(first_one(), named("web-2", through_owner(other)))).await.plan;
        assert_eq!(Vec::from_iter(plan.changes.iter().map(blockers)), [[Code::Owner]; 2]);
        let message = &finding(&plan.changes[0].findings, Code::Owner).message;
        assert_has(message, "m7i.large for web-1");
        assert_has(message, &format!("{other} for web-2"));
    }
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn the_other_edits_of_an_instance_are_made_too() {
    let account = shared([""; 3]).await;
    let keys = "name = 'web-1'; instance_type = 'm7i.large'; through_owner = true; state = 'running'; tags.Team = 'a'";
    account.converge(keys).await;
    assert_eq!(account.fleet(), MOVED);
    assert_eq!(account.instance("web-1").tags["Team"], "a");
}

#[tokio::test(start_paused = true)]
async fn entries_that_overlap_still_go_through_the_owner() {
    let account = shared([""; 3]).await;
    account.run(&both(named("web-1", tag("Team", "a")), first_one())).await;
    assert_eq!((size(&account), account.instance("web-1").tags["Team"].clone()), (NEW.into(), "a".into()));
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_would_race_with_the_update_blocks_it() {
    let account = shared([""; 3]).await;
    let stopped = Edit { power: Some(Power::Stop), ..through_owner(NEW) };
    for (request, why) in [
        (named("web-1", stopped), "web-1 cannot be asked to stop"),
        (both(first_one(), named("web-2", power(Power::Reboot))), "web-2 cannot be asked to reboot"),
        (both(first_one(), named("web-2", resize(OLD))), "web-2 cannot be made t3.small in place"),
        (
            both(first_one(), named("web-2", protect(Protection::Stop, true))),
            "web-2 cannot get stop protection",
        ),
    ] {
        let plan = account.preview(&request).await.plan;
        let stack = plan.changes.iter().find(|it| it.key.kind == Kind::Stack).unwrap();
        assert_eq!(blockers(stack), [Code::Owner]);
        assert_has(&stack.findings[0].message, why);
    }
}

#[tokio::test(start_paused = true)]
async fn it_joins_the_stacks_own_entry_unless_that_disagrees() {
    let account = shared([""; 3]).await;
    let file = |keys: &str| {
        let instance = "[[instance]]; name = 'web-1'; instance_type = 'm7i.large'; through_owner = true";
        let path = account.setup.paths.config.with_file_name("request.toml");
        request_at(&path, &format!("{instance}; [[stack]]; stack_name = 'app'; {keys}"))
    };
    for keys in ["template_parameters.Size = 't3.small'", "state = 'absent'"] {
        assert_eq!(blockers(&account.preview(&file(keys)).await.plan.changes[0]), [Code::Owner], "{keys}");
    }
    assert_eq!(statuses(&account.run(&file("tags.Team = 'a'")).await), [Status::Applied]);
    assert_eq!((account.fleet(), executions(&account)), (MOVED.map(String::from).to_vec(), 1));
    assert_eq!(account.sim.stack("app").unwrap().tags["Team"], "a");
}

#[tokio::test(start_paused = true)]
async fn a_drifted_instance_ends_up_as_its_stack_says() {
    // The parameter is right, so no update would touch the instance.
    let account = shared(["type = 'm5.large'", "", ""]).await;
    let request = named("web-1", through_owner(OLD));
    assert_has(diff(&account, &request).await, "asks for t3.small already, so it is resized in place");
    assert_eq!(statuses(&account.run(&request).await), [Status::Applied]);
    assert_eq!((account.fleet(), executions(&account)), (vec!["t3.small running".to_owned(); 3], 0));

    // The instance is right, and the parameter is not.
    let account = shared(["type = 'm7i.large'", "", ""]).await;
    assert_has(diff(&account, &first_one()).await, "m7i.large already, but restarted");
    account.run(&first_one()).await;
    assert_eq!((account.fleet(), size(&account)), (MOVED.map(String::from).to_vec(), NEW.to_owned()));
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_no_stack_holds_is_resized_in_place() {
    for keys in ["", "stack = 'deleted-long-ago'"] {
        let account = Account::web(&[keys]).await;
        assert_eq!(statuses(&account.run(&first_one()).await), [Status::Applied]);
        assert_eq!(account.fleet(), ["m7i.large running"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_resize_in_place_suggests_the_owner_and_leaves_the_stack_alone() {
    let account = shared([""; 3]).await;
    let request = named("web-1", resize(NEW));
    let change = account.change(&request).await;
    let remedy = finding(&change.findings, Code::StackOwned).remedy.clone().unwrap();
    assert_eq!(Vec::from_iter(remedy.suggestions()), [&Suggestion::ThroughOwner]);
    account.run(&request).await;
    assert_eq!(account.fleet(), ["m7i.large running", "t3.small running", "t3.small running"]);
    assert_eq!((size(&account), account.calls("GetTemplate").len()), (OLD.to_owned(), 0));
}
