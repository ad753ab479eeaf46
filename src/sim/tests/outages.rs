//! Reboots, guests that come back broken, and the requests that an outage drops.

use aws_sdk_ec2::types::AttributeBooleanValue;

use super::*;

fn balanced(timing: &str, instance: &str, group: &str) -> Account {
    Account::new(&format!(
        "timing = {{ {timing} }}\n[[instance]]\nname = 'a'\n{instance}
        [[target_group]]\nname = 'web'\ndelay = 10\ntargets = [{{ instance = 'a' }}]\n{group}"
    ))
}

#[tokio::test(start_paused = true)]
async fn a_reboot_fails_targets_later_while_ec2_shows_nothing() {
    let account = balanced("reboot_delay = 1000, reboot = 5000, detection = 2000, warm_up = 1000", "", "");
    assert_eq!(account.reboot(FIRST).await, "ok");
    for (wait, target, dropped) in [
        (999, "healthy", 0),
        (1001, "healthy", 10),
        (1000, "unhealthy", 20),
        (3999, "unhealthy", 20),
        (1, "healthy", 20),
    ] {
        pass_millis(wait).await;
        assert_eq!((&*account.targets().await, account.dropped()), (target, dropped));
        assert_eq!([account.state(FIRST).await, account.guest_check(FIRST).await], ["running", "ok"]);
    }
}

#[tokio::test(start_paused = true)]
async fn dropped_requests_are_counted_although_nobody_looks() {
    for (timing, group, dropped) in [
        ("", "", 1),
        ("reboot = 3000, detection = 60000", "rate = 100", 300),
        ("reboot_delay = 500, reboot = 9000, detection = 2000", "", 20),
        ("reboot = 9000", "health_checks = false", 90),
        ("reboot = 9000", "in_use = false", 0),
    ] {
        let account = balanced(timing, "", group);
        account.reboot(FIRST).await;
        pass_millis(100_000).await;
        assert_eq!(account.dropped(), dropped, "{timing} {group}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_drops_requests_for_what_is_left_of_the_drain() {
    for (wait, dropped) in [(4000, 60), (10_000, 0)] {
        let account = balanced("", "", "");
        account.deregister(FIRST).await;
        pass_millis(wait).await;
        account.stop(FIRST).await;
        pass_millis(100_000).await;
        assert_eq!(account.dropped(), dropped);
    }
}

#[tokio::test(start_paused = true)]
async fn a_fragile_guest_comes_back_broken_from_a_reboot_or_a_restart() {
    for restarts in [false, true] {
        let account = balanced("", "breaks_on_reboot = true", "");
        assert_eq!([account.guest_check(FIRST).await, account.targets().await], ["ok", "healthy"]);
        if restarts {
            account.stop(FIRST).await;
            account.start(FIRST).await;
        } else {
            account.reboot(FIRST).await;
        }
        assert_eq!([account.guest_check(FIRST).await, account.targets().await], ["impaired", "unhealthy"]);
    }
}

#[tokio::test(start_paused = true)]
async fn deregistering_an_unknown_target_fails_only_where_the_group_says_so() {
    for (group, expected) in [("", "ok"), ("rejects_unknown = true", "InvalidTarget")] {
        let account = balanced("", "", group);
        assert_eq!([account.deregister(FIRST).await, account.deregister(FIRST).await], ["ok", "ok"]);
        pass_millis(10_000).await;
        assert_eq!(account.deregister(FIRST).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn ena_is_set_while_stopped_and_does_not_supply_the_driver() {
    for (has_driver, check) in [(true, "ok"), (false, "impaired")] {
        let account =
            Account::new(&format!("[[instance]]\ntype = 't2.small'\nena = false\nena_driver = {has_driver}"));
        let set = async |on, dry_run| {
            let request = account.ec2.modify_instance_attribute().instance_id(FIRST).dry_run(dry_run);
            outcome(request.ena_support(AttributeBooleanValue::builder().value(on).build()).send().await)
        };
        assert_eq!(account.guest_check(FIRST).await, "ok");
        assert_eq!(
            [set(true, true).await, set(true, false).await],
            ["DryRunOperation", "IncorrectInstanceState"]
        );
        account.stop(FIRST).await;
        account.set_type(FIRST, "t3.small").await;
        assert_eq!([set(true, false).await, account.start(FIRST).await], ["ok", "ok"]);
        assert_eq!(account.guest_check(FIRST).await, check);
        account.stop(FIRST).await;
        assert_eq!(
            [set(false, false).await, account.start(FIRST).await],
            ["ok", "InvalidParameterCombination"]
        );
        assert_eq!(account.describe(FIRST).await.ena_support(), Some(false));
    }
}
