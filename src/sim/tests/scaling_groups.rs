//! Auto Scaling groups: standby, sizes, launch templates and replacement.

use aws_sdk_autoscaling::{
    Client,
    operation::update_auto_scaling_group::builders::UpdateAutoScalingGroupFluentBuilder as Update,
    types::{AutoScalingGroup, LaunchTemplateSpecification},
};

use super::*;
use crate::sim::{Fault, Rule, State};

/// The group `web`, with two members and these keys.
fn group(timing: &str, keys: &str) -> Account {
    Account::new(&format!(
        "timing = {{ {timing} }}
        instance = [{{ auto_scaling_group = 'web' }}, {{ auto_scaling_group = 'web', zone = 'eu-west-1b' }}, {{}}]
        target_group = [{{ name = 'web', delay = 10 }}]
        parts.images = [{{ id = 'ami-1' }}]
        parts.launch_templates = [
            {{ name = 'base', image = 'ami-1', type = 't3.small' }},
            {{ name = 'base', image = 'ami-1', type = 'm5.large' }},
            {{ name = 'base', type = 'm5.large' }},
            {{ name = 'base', image = 'ami-1', type = 't4g.small' }},
        ]
        [[scaling_group]]
        name = 'web'
        target_groups = ['web']
        launch_template = 'base'
        {}",
        keys.replace("; ", "\n")
    ))
}

/// `ok`, or the error's message, since the code is nearly always `ValidationError`.
fn message<T, E: ProvideErrorMetadata>(result: Result<T, E>) -> String {
    result.err().map_or("ok".into(), |error| error.message().unwrap().to_owned())
}

impl Account {
    fn scaling(&self) -> Client {
        Client::new(&self.config)
    }

    async fn group(&self) -> AutoScalingGroup {
        let request = self.scaling().describe_auto_scaling_groups().auto_scaling_group_names("web");
        request.send().await.unwrap().auto_scaling_groups()[0].clone()
    }

    /// The desired capacity and each member's state, such as `1: Standby InService`.
    async fn members(&self) -> String {
        let group = self.group().await;
        let states = group.instances().iter().map(|it| it.lifecycle_state().unwrap().as_str());
        format!("{}: {}", group.desired_capacity.unwrap(), Vec::from_iter(states).join(" "))
    }

    async fn enter(&self, id: &str, decrements: bool) -> String {
        let request = self.scaling().enter_standby().auto_scaling_group_name("web").instance_ids(id);
        message(request.should_decrement_desired_capacity(decrements).send().await)
    }

    async fn exit(&self, id: &str) -> String {
        message(self.scaling().exit_standby().auto_scaling_group_name("web").instance_ids(id).send().await)
    }

    async fn update(&self, set: impl FnOnce(Update) -> Update) -> String {
        message(set(self.scaling().update_auto_scaling_group().auto_scaling_group_name("web")).send().await)
    }

    fn replaced(&self) -> u32 {
        self.sim.fleet().scaling_groups[0].replaced
    }
}

#[tokio::test(start_paused = true)]
async fn standby_waits_for_the_drain_and_leaving_it_registers_again() {
    let account = group("standby = 2000, warm_up = 1000", "health_check = 'ELB'");
    assert_eq!(account.enter(FIRST, true).await, "ok");
    pass_millis(9999).await;
    assert_eq!(
        [account.members().await, account.targets().await],
        ["1: EnteringStandby InService", "draining healthy"]
    );
    assert_eq!(account.exit(FIRST).await, format!("The instance {FIRST} is not in Standby."));
    pass_millis(1).await;
    account.stop(FIRST).await;
    assert_eq!([account.members().await, account.targets().await], ["1: Standby InService", "healthy"]);
    account.start(FIRST).await;
    assert_eq!([account.exit(FIRST).await, account.members().await], ["ok", "2: Pending InService"]);
    pass_millis(2000).await;
    assert_eq!(
        [account.members().await, account.targets().await],
        ["2: InService InService", "initial healthy"]
    );
    pass_millis(1000).await;
    assert_eq!((&*account.targets().await, account.replaced(), account.dropped()), ("healthy healthy", 0, 0));
}

#[tokio::test(start_paused = true)]
async fn standby_respects_the_sizes_the_states_and_a_suspended_launch() {
    let account = group("", "min = 1; max = 2");
    assert!(account.enter(THIRD, true).await.contains("is not part of Auto Scaling group web"));
    assert_eq!(account.enter(FIRST, true).await, "ok");
    assert!(account.enter(FIRST, true).await.contains("is not in InService"));
    assert!(account.enter(SECOND, true).await.contains("min-size=1, max-size=2, and desired-size=1"));
    pass_millis(10_000).await;
    account.update(|it| it.max_size(1)).await;
    assert!(account.exit(FIRST).await.contains("max-size=1"));
    account.sim.edit(|fleet| fleet.scaling_groups[0].suspended.push("Launch".into()));
    assert!(account.exit(FIRST).await.contains("Launch process is suspended"));
    assert_eq!(account.members().await, "1: Standby InService");
}

#[tokio::test(start_paused = true)]
async fn standby_without_a_decrement_launches_from_the_template() {
    let account = group("start = 3000", "version = '2'");
    account.enter(FIRST, false).await;
    assert_eq!(account.members().await, "2: EnteringStandby InService Pending");
    pass_millis(10_000).await;
    assert_eq!(
        [account.members().await, account.targets().await],
        ["2: Standby InService InService", "healthy healthy"]
    );
    let new = account.group().await.instances()[2].clone();
    assert_eq!((new.instance_type(), new.availability_zone()), (Some("m5.large"), Some("eu-west-1a")));
}

#[tokio::test(start_paused = true)]
async fn new_bounds_move_the_desired_capacity() {
    let account = group("", "max = 4");
    assert!(account.update(|it| it.min_size(5)).await.starts_with("Max bound, 4,"));
    assert!(account.update(|it| it.desired_capacity(5)).await.starts_with("Desired capacity:5"));
    account.update(|it| it.min_size(3)).await;
    assert_eq!(account.members().await, "3: InService InService InService");
    account.update(|it| it.min_size(0).max_size(2)).await;
    assert_eq!(account.members().await, "2: Terminating InService InService");
    pass_millis(10_000).await;
    assert_eq!(
        (&*account.members().await, account.replaced(), account.dropped()),
        ("2: InService InService", 0, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn a_group_takes_only_a_version_that_could_launch() {
    let account = group("", "version = '1'; overrides = ['c5.large']");
    assert_eq!(
        account.group().await.mixed_instances_policy.unwrap().launch_template.unwrap().overrides().len(),
        1
    );
    let set = async |version| {
        let template = LaunchTemplateSpecification::builder().launch_template_name("base").version(version);
        account.update(|it| it.launch_template(template.build())).await
    };
    for (version, expected) in
        [("9", "version 9"), ("3", "ImageId"), ("$Latest", "architecture"), ("2", "ok")]
    {
        assert!(set(version).await.contains(expected), "{version}");
    }
    account.sim.edit(|fleet| fleet.parts.template_use_denied = true);
    assert!(set("1").await.starts_with("You are not authorized to use launch template"));
    let group = account.group().await;
    assert_eq!(
        (group.launch_template().unwrap().version(), group.mixed_instances_policy()),
        (Some("2"), None)
    );
    assert_eq!(group.instances()[0].launch_template().unwrap().version(), Some("1"));
}

#[tokio::test(start_paused = true)]
async fn a_member_in_service_is_replaced_when_the_group_finds_it_unhealthy() {
    for (keys, deed, replaced) in [
        ("", "stop", 1),
        ("suspended = ['ReplaceUnhealthy']", "stop", 0),
        ("", "deregister", 0),
        ("health_check = 'ELB'", "deregister", 1),
        ("", "reboot", 0),
        ("health_check = 'ELB'", "reboot", 1),
    ] {
        let account = group("reboot_delay = 1000, reboot = 5000", keys);
        match deed {
            "stop" => account.stop(FIRST).await,
            "reboot" => account.reboot(FIRST).await,
            _ => account.deregister(FIRST).await,
        };
        pass_millis(60_000).await;
        assert_eq!(
            (account.replaced(), &*account.members().await),
            (replaced, "2: InService InService"),
            "{keys} {deed}"
        );
        assert_eq!(account.sim.instance(FIRST).unwrap().state == State::Terminated, replaced == 1);
    }
}

#[tokio::test(start_paused = true)]
async fn the_grace_period_begins_again_after_standby() {
    let account = group("", "health_check = 'ELB'; grace = 30");
    account.enter(FIRST, true).await;
    pass_millis(10_000).await;
    account.sim.edit(|fleet| fleet.instances[0].failing_checks = true);
    account.exit(FIRST).await;
    pass_millis(29_999).await;
    assert_eq!(account.replaced(), 0);
    pass_millis(1).await;
    assert_eq!(account.replaced(), 1);
}

#[tokio::test(start_paused = true)]
async fn members_imply_a_group_that_replaces_nothing() {
    let account = Account::new(
        "page_size = 1\ninstance = [{ auto_scaling_group = 'web' }, { auto_scaling_group = 'web' }, { auto_scaling_group = 'api' }]",
    );
    let pages = account.scaling().describe_auto_scaling_groups().into_paginator().items();
    assert_eq!(pages.send().try_collect().await.unwrap().len(), 2);
    account.enter(FIRST, true).await;
    account.stop(SECOND).await;
    assert_eq!(account.members().await, "1: Standby InService");
    assert_eq!(account.group().await.instances()[1].health_status(), Some("Unhealthy"));
}

#[tokio::test(start_paused = true)]
async fn reads_of_a_group_can_lag_or_be_old_and_its_writes_are_in_the_history() {
    let account = group("read_lag = 500", "");
    account.sim.keep_history();
    pass_millis(5000).await;
    account.enter(FIRST, true).await;
    assert_eq!(account.members().await, "2: InService InService");
    pass_millis(500).await;
    assert_eq!(account.members().await, "1: EnteringStandby InService");
    let age = Duration::from_secs(2);
    account.sim.inject(Rule::any(Fault::OldRead(age..age)).id("web"));
    assert_eq!(account.members().await, "2: InService InService");

    let moment = account.sim.history().pop().unwrap();
    assert_eq!(moment.call.unwrap().ids, [FIRST]);
    assert_eq!([moment.before, moment.after].map(|it| it.scaling_groups[0].desired), [Some(2), Some(1)]);
}

#[tokio::test(start_paused = true)]
async fn calls_to_auto_scaling_can_be_denied_and_throttled() {
    let account = group("", "");
    account.sim.inject(Rule::on("EnterStandby", Fault::Deny));
    assert!(account.enter(FIRST, true).await.contains("autoscaling:EnterStandby"));
    account.sim.edit(|fleet| fleet.throttle = true);
    for _ in 0..40 {
        account.group().await;
    }
    assert_eq!(account.update(|it| it.min_size(1)).await, "Rate exceeded");
}
