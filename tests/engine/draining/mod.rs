//! Resizes behind a load balancer.

mod recovery;
mod sweep;

use std::time::Duration;

use refit::engine::{Control, WhenBlocked};
use refit::model::{Code, Event, Grade, MinHealthy, Power, Request, Rollout, Status};
use refit::sim::{Fault, Fleet, Rule};

use super::{account::*, requests::*};

/// Instances `web-1` and so on, all in the group `web`, which has these keys. `more` is further tables.
fn fleet(instances: &[&str], group: &str, more: &str) -> String {
    let table = |(number, keys)| format!("[[instance]]; name = 'web-{number}'; {keys}; ");
    let tables: String = (1..).zip(instances).map(table).collect();
    let targets: String = (1..=instances.len()).map(|it| format!("{{ instance = 'web-{it}' }},")).collect();
    format!("{tables}[[target_group]]; name = 'web'; targets = [{targets}]; {group}; {more}")
        .replace("; ", "\n")
}

pub async fn tier(instances: &[&str], more: &str) -> Account {
    let account = Account::new(&fleet(instances, "delay = 20", more)).await;
    account.sim.edit(|fleet| fleet.timing.warm_up = 3_000);
    account
}

/// A second group, which has `web-1` on two ports that are not the group's own.
const ADMIN: &str = "[[target_group]]; name = 'admin'; delay = 5; by_address = true; \
    targets = [{ instance = 'web-1', port = 9000 }, { instance = 'web-1', port = 9001 }, { instance = 'web-2' }]";

pub fn draining(adjust: impl FnOnce(&mut Rollout)) -> Request {
    rolling(|rollout| {
        rollout.drain = Some(true);
        adjust(rollout);
    })
}

/// Such as `web web-1:80`, for each registered target.
pub fn members(fleet: &Fleet) -> Vec<String> {
    let mut members = Vec::new();
    for group in &fleet.target_groups {
        for target in group.targets.iter().filter(|it| it.deregistered.is_none()) {
            let (name, port) =
                (&fleet.instance(&target.instance).unwrap().name, target.port.unwrap_or(group.port));
            members.push(format!("{} {name}:{port}", group.name));
        }
    }
    members
}

pub fn dropped(fleet: &Fleet) -> u32 {
    fleet.target_groups.iter().map(|group| group.dropped).sum()
}

#[tokio::test(start_paused = true)]
async fn a_drained_rollout_of_twenty_drops_nothing_and_an_undrained_one_does() {
    for (drain, lost) in [(true, 0), (false, 22)] {
        let account = tier(&[""; 20], "[[target_group]]; name = 'b'; delay = 0; targets = [{ instance = 'web-1' }, { instance = 'web-2' }]").await;
        let before = members(&account.sim.fleet());
        let request = draining(|it| (it.drain, it.batch) = (Some(drain), 4.try_into().unwrap()));
        assert_eq!(statuses(&account.run(&request).await), [Status::Applied; 20]);
        assert_eq!(account.fleet(), ["m7i.large running"; 20]);
        assert_eq!((dropped(&account.sim.fleet()), members(&account.sim.fleet())), (lost, before));
    }
}

#[tokio::test(start_paused = true)]
async fn every_port_and_address_goes_out_before_the_stop_and_back_before_the_next_instance() {
    let account = tier(&["ipv4_addresses = 2", ""], &ADMIN.replace("port = 9001", "address = 1")).await;
    let before = members(&account.sim.fleet());
    assert_eq!(error(&account.run(&draining(|_| ())).await), "");
    let writes = account.sim.writes();
    let one = [
        "DeregisterTargets",
        "DeregisterTargets",
        "StopInstances",
        "ModifyInstanceAttribute",
        "StartInstances",
        "RegisterTargets",
        "RegisterTargets",
    ];
    assert_eq!(Vec::from_iter(writes.iter().map(|it| &*it.action)), [one, one].concat());
    assert!(writes[2].at >= writes[1].at + Duration::from_secs(20), "the stop came before the drain's end");
    assert!(writes[7].at >= writes[6].at + Duration::from_secs(3), "the next began before the warm-up's end");
    assert_eq!(writes[5].params["Targets.member.2.AvailabilityZone"], "eu-west-1a");
    assert_eq!((dropped(&account.sim.fleet()), members(&account.sim.fleet())), (0, before));
    let shown = |event: &Event| matches!(event, Event::Waiting(text) if text.contains("web (1 of 1 healthy), under 30s left"));
    assert!(account.events().iter().any(shown), "{:?}", account.events());
}

#[tokio::test(start_paused = true)]
async fn draining_adds_at_most_eight_calls_an_instance() {
    let calls = async |drain| {
        let fleet = Fleet::from_toml(&fleet(&[""; 20], "delay = 0", "")).unwrap();
        let account = Account::of(fleet, Default::default()).await;
        assert_eq!(error(&account.run(&draining(|it| it.drain = Some(drain))).await), "");
        account.sim.calls().len()
    };
    let added = calls(true).await - calls(false).await;
    println!("draining 20 instances adds {added} calls");
    assert!(added <= 8 * 20, "{added}");
}

#[tokio::test(start_paused = true)]
async fn what_takes_a_target_down_undrained_names_its_groups_in_a_warning() {
    let account = tier(&["", "state = 'stopped'"], ADMIN).await;
    for edit in [resize(NEW), power(Power::Stop), power(Power::Reboot), power(Power::Terminate)] {
        let change = account.change(&named("web-1", edit)).await;
        let warning = finding(&change.findings, Code::LoadBalancer);
        assert_eq!(warning.grade, Grade::Warning);
        assert_has(&warning.message, "admin (2 of 3 healthy), web (1 of 2 healthy)");
    }
    for request in [named("web-1", tag("a", "b")), named("web-2", resize(NEW))] {
        assert!(account.change(&request).await.findings.iter().all(|it| it.code != Code::LoadBalancer));
    }
}

#[tokio::test(start_paused = true)]
async fn the_scan_pages_keeps_to_the_rate_and_passes_over_other_vpcs_and_unused_groups() {
    let empty: String = (0..120).map(|it| format!("[[target_group]]; name = 'g{it}'; ")).collect();
    let alike = "by_address = true; targets = [{ instance = 'web-1' }]";
    let more = format!(
        "{empty}[[target_group]]; name = 'far'; vpc = 'vpc-2'; {alike}; [[target_group]]; name = 'idle'; in_use = false; {alike}; [[target_group]]; name = 'last'; {alike}"
    );
    let account = tier(&["", ""], &more).await;
    account.sim.edit(|fleet| (fleet.throttle, fleet.page_size) = (true, Some(50)));
    let plan = account.preview(&draining(|_| ())).await.plan;
    assert_eq!(Vec::from_iter(plan.changes[0].drained().iter().map(|it| it.label())), ["web:80", "last:80"]);
    let reads = account.calls("DescribeTargetHealth");
    assert_eq!((reads.len(), reads.iter().find(|it| it.error.is_some())), (122, None));
}

#[tokio::test(start_paused = true)]
async fn groups_that_cannot_be_read_block_only_a_drain_that_was_asked_for() {
    for action in ["DescribeTargetGroups", "DescribeTargetHealth"] {
        let account = tier(&["", ""], "").await;
        account.sim.inject(Rule::on(action, Fault::Deny));
        let change = async |request| account.preview(&request).await.plan.changes.remove(0);
        assert_eq!(blockers(&change(draining(|_| ())).await), [Code::Unknown]);
        for by_default in [true, false] {
            let change = change(rolling(|it| it.drain_by_default = by_default)).await;
            assert_eq!(
                (blockers(&change), finding(&change.findings, Code::Unchecked).grade),
                (vec![], Grade::Warning)
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn going_below_the_floor_is_a_risk_to_accept_by_name() {
    let sick = "failing_checks = true";
    for (instances, floor, at_risk) in [
        (&[""][..], MinHealthy::default(), &[true][..]),
        (&[""], MinHealthy::Count(0), &[false]),
        (&["", sick], MinHealthy::default(), &[true, false]),
        (&["", "", ""], MinHealthy::Percent(66), &[false; 3]),
        (&["", "", ""], MinHealthy::Percent(67), &[true; 3]),
    ] {
        let plan = tier(instances, "").await.preview(&draining(|it| it.min_healthy = floor)).await.plan;
        assert_eq!(
            Vec::from_iter(plan.changes.iter().map(|it| it.has_risk(Code::MinHealthy))),
            at_risk,
            "{floor}"
        );
    }
    let account = tier(&[""], "").await;
    let preview = account.preview(&draining(|_| ())).await;
    assert!(
        account.session.confirm(preview.clone(), [Code::Downtime].into(), WhenBlocked::ApplyNothing).is_err()
    );
    let consent = [Code::Downtime, Code::MinHealthy].into();
    let report = account.apply_with(preview, consent, WhenBlocked::ApplyNothing, &Control::default()).await;
    assert_eq!((error(&report), members(&account.sim.fleet())), ("", vec!["web web-1:80".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn a_batch_shrinks_to_keep_the_floor() {
    let account = tier(&[""; 5], "").await;
    account.sim.keep_history();
    let request = draining(|it| (it.batch, it.min_healthy) = (5.try_into().unwrap(), MinHealthy::Count(3)));
    assert_eq!(statuses(&account.run(&request).await), [Status::Applied; 5]);
    assert_eq!(account.sim.history().iter().map(|it| members(&it.after).len()).min(), Some(3));
}

#[tokio::test(start_paused = true)]
async fn a_drained_rollout_takes_the_zones_in_turn() {
    let account = tier(
        &["zone = 'eu-west-1a'", "zone = 'eu-west-1a'", "zone = 'eu-west-1b'", "zone = 'eu-west-1b'"],
        "",
    )
    .await;
    for (drain, order) in [(true, "web-1 web-3 web-2 web-4"), (false, "web-1 web-2 web-3 web-4")] {
        let plan = account.preview(&draining(|it| it.drain = Some(drain))).await.plan;
        assert_eq!(Vec::from_iter(plan.changes.iter().map(|it| it.label())).join(" "), order);
    }
}

#[tokio::test(start_paused = true)]
async fn a_peer_that_fails_meanwhile_halts_the_rollout_at_the_floor() {
    let account = tier(&["", "", ""], "").await;
    let preview = account.preview(&draining(|it| it.min_healthy = MinHealthy::Count(2))).await;
    let sicken = async |_: &Control| account.edit("web-3", |it| it.unhealthy_on = vec![OLD.into()]);
    let report = account.apply_and(preview, wrote("web-1 stop"), sicken).await;
    assert_eq!(
        (error(&report), statuses(&report)),
        ("halted", vec![Status::Applied, Status::Skipped, Status::Skipped])
    );
    assert_eq!(account.calls("DeregisterTargets").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_group_without_health_checks_has_a_floor_too() {
    let account = Account::new(&fleet(&[""; 3], "delay = 2; health_checks = false", "")).await;
    account.sim.keep_history();
    let request = draining(|it| (it.batch, it.min_healthy) = (3.try_into().unwrap(), MinHealthy::Count(2)));
    assert_eq!(statuses(&account.run(&request).await), [Status::Applied; 3]);
    assert_eq!(account.sim.history().iter().map(|it| members(&it.after).len()).min(), Some(2));
}

#[tokio::test(start_paused = true)]
async fn consent_to_go_below_the_floor_does_not_cover_a_later_failure() {
    let account = tier(&["", "", ""], "").await;
    let preview = account.preview(&draining(|it| it.min_healthy = MinHealthy::Count(3))).await;
    let sicken = async |_: &Control| account.edit("web-3", |it| it.unhealthy_on = vec![OLD.into()]);
    let report = account.apply_and(preview, wrote("web-1 stop"), sicken).await;
    assert_eq!((error(&report), account.calls("DeregisterTargets").len()), ("halted", 1));
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_is_draining_already_is_blocked() {
    let account = tier(&["", ""], "").await;
    account.sim.edit(|fleet| fleet.target_groups[0].targets[0].deregistered = Some(jiff::Timestamp::now()));
    assert_eq!(blockers(&account.preview(&draining(|_| ())).await.plan.changes[0]), [Code::WrongState]);
}

#[tokio::test(start_paused = true)]
async fn an_undo_of_a_drained_run_drains_too() {
    let account = tier(&["", ""], "").await;
    account.run(&draining(|_| ())).await;
    assert_eq!(statuses(&account.apply(account.preview_undo().await).await), [Status::Applied; 2]);
    assert_eq!((account.fleet(), dropped(&account.sim.fleet())), (vec!["t3.small running".into(); 2], 0));
}

#[tokio::test(start_paused = true)]
async fn a_target_that_its_group_no_longer_knows_has_nothing_to_drain() {
    let account = Account::new(&fleet(&[""; 2], "delay = 0; rejects_unknown = true", "")).await;
    let before = members(&account.sim.fleet());
    account.sim.inject(Rule::on("DeregisterTargets", Fault::LoseReply).times(1));
    // An old read still shows the target, so the call is sent again.
    let age = Duration::from_secs(10);
    account.sim.inject(Rule::on("DescribeTargetHealth", Fault::OldRead(age..age)));
    assert_eq!(statuses(&account.run(&draining(|_| ())).await), [Status::Applied; 2]);
    assert!(account.sim.writes().iter().any(|it| it.error.as_deref() == Some("InvalidTarget")));
    assert_eq!((dropped(&account.sim.fleet()), members(&account.sim.fleet())), (0, before));
}

#[tokio::test(start_paused = true)]
async fn one_unknown_target_does_not_keep_the_other_ports_from_draining() {
    let account = tier(&[""; 2], ADMIN).await;
    let unknown = Rule::on("DeregisterTargets", Fault::refuse(400, "InvalidTarget", "Not registered."));
    account.sim.inject(unknown.param("Targets.member.2.Port", "9001"));
    assert_eq!(statuses(&account.run(&draining(|_| ())).await), [Status::Applied; 2]);
    assert!(account.sim.writes().iter().any(|it| it.error.as_deref() == Some("InvalidTarget")));
    assert_eq!(dropped(&account.sim.fleet()), 0);
}

#[tokio::test(start_paused = true)]
async fn a_group_with_no_healthy_target_sends_requests_to_all_and_so_is_not_emptied() {
    let account = tier(&["unhealthy_on = ['t3.small']"; 3], "").await;
    assert_eq!(error(&account.run(&draining(|it| it.batch = 3.try_into().unwrap())).await), "");
    assert!(account.calls("DeregisterTargets").last().unwrap().at > account.calls("RegisterTargets")[0].at);

    let account = tier(&["unhealthy_on = ['t3.small']"], "").await;
    assert!(account.change(&draining(|_| ())).await.has_risk(Code::MinHealthy));
}

#[tokio::test(start_paused = true)]
async fn a_target_that_recovers_after_the_preview_is_still_resized() {
    let account = tier(&["unhealthy_on = ['t3.small']", ""], "").await;
    let preview = account.preview(&draining(|_| ())).await;
    account.edit("web-1", |it| it.unhealthy_on.clear());
    assert_eq!(statuses(&account.apply(preview).await), [Status::Applied; 2]);
    assert_eq!(account.fleet(), ["m7i.large running"; 2]);
}

#[tokio::test(start_paused = true)]
async fn an_undo_keeps_the_floor_of_its_run() {
    let account = tier(&[""; 3], "").await;
    account.run(&draining(|it| it.min_healthy = MinHealthy::Count(2))).await;
    assert_eq!(account.preview_undo().await.plan.rollout.min_healthy, MinHealthy::Count(2));
}
