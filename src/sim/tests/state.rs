//! Fleet files, and state shared through a file.

use super::*;
use crate::sim::{FleetError, State};

#[test]
fn mistaken_fleet_is_an_error() {
    for fleet in [
        "colour = 'red'",
        "[[instance]]\ncolour = 'red'",
        "[[instance]]\ntype = 't3.vast'",
        "instance = [{ id = 'i-1' }, { id = 'i-1' }]",
        "scaling_group = [{ name = 'a', min = 2, max = 1 }]",
        "scaling_group = [{ name = 'a', target_groups = ['none'] }]",
        "scaling_group = [{ name = 'a', launch_template = 'none' }]",
        "[[stack]]\nname = 'child'\nparent = 'nobody'",
        "stack = [{ name = 'a', parent = 'b' }, { name = 'b', parent = 'a' }]",
    ] {
        assert!(Fleet::from_toml(fleet).is_err(), "{fleet}");
    }
}

#[tokio::test(start_paused = true)]
async fn every_demo_instance_can_start_as_it_is() {
    let mut fleet = Fleet::demo().unwrap();
    fleet.throttle = false;
    // A group would replace its stopped members.
    fleet.scaling_groups.clear();
    for instance in &mut fleet.instances {
        instance.state = State::Stopped;
    }
    let account = Account::of(Sim::new(fleet));
    for instance in account.sim.instances() {
        assert_eq!(account.start(&instance.id).await, "ok", "{}", instance.name);
    }
}

#[tokio::test(start_paused = true)]
async fn the_demo_has_a_steady_group_at_its_minimum_and_a_target_that_fails_on_one_type() {
    let sim = Sim::new(Fleet::demo().unwrap());
    pass_millis(3_600_000).await;
    sim.edit(|fleet| {
        let tier = fleet.instances.iter_mut().filter(|it| it.name.starts_with("api-"));
        tier.for_each(|it| it.instance_type = "c7i.large".into());
    });
    let (fleet, now) = (sim.fleet(), sim.clock.now());
    let states = fleet.target_groups.iter().map(|group| {
        Vec::from_iter(group.targets.iter().map(|it| fleet.view_target(group, it, now).unwrap().state))
    });
    assert_eq!(
        Vec::from_iter(states),
        [&["healthy", "unhealthy", "healthy"][..], &["healthy"; 3], &["healthy"; 2]]
    );
    let group = fleet.scaling_group("checkout").unwrap();
    assert_eq!((group.min, group.desired, group.replaced), (3, Some(3), 0));
}

#[tokio::test(start_paused = true)]
async fn a_replacement_is_the_same_for_every_simulator_that_shares_the_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("cloud.json");
    let (writer, idle) = (Account::of(Sim::persistent(&path).unwrap()), Sim::persistent(&path).unwrap());
    assert_eq!(writer.stop(&idle.instance("checkout-1").unwrap().id).await, "ok");
    for _ in 0..20 {
        pass_millis(1000).await;
        writer.sim.fleet();
    }
    for fleet in [writer.sim.fleet(), idle.fleet()] {
        let members = fleet.members("checkout").map(|it| it.group_state());
        assert_eq!(Vec::from_iter(members), ["InService"; 3]);
        assert_eq!((fleet.scaling_groups[0].replaced, fleet.target_groups[1].dropped), (1, 40));
    }
}

#[tokio::test(start_paused = true)]
async fn two_simulators_share_one_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("demo/cloud.json");
    let writer = Account::of(Sim::persistent(&path).unwrap());
    let reader = Sim::persistent(&path).unwrap();
    let id = reader.instance("web-1").unwrap().id;

    assert_eq!(writer.stop(&id).await, "ok");
    assert!(writer.sim.calls().is_empty());
    drop(writer);
    assert_eq!(reader.instance(&id).unwrap().state, State::Stopping);
    pass_millis(60_000).await;
    assert_eq!(reader.instance(&id).unwrap().state, State::Stopped);
}

#[test]
fn unreadable_state_file_is_an_error() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("cloud.json");
    let open = |contents| {
        std::fs::write(&path, contents).unwrap();
        Sim::persistent(&path).unwrap_err()
    };
    assert!(matches!(open("{"), FleetError::Damaged { .. }));
    let error = open(r#"{"format":99,"fleet":[]}"#);
    assert!(matches!(error, FleetError::OtherFormat { found: 99, .. }));
}
