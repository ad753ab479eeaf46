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
    for instance in &mut fleet.instances {
        instance.state = State::Stopped;
    }
    let account = Account::of(Sim::new(fleet));
    for instance in account.sim.instances() {
        assert_eq!(account.start(&instance.id).await, "ok", "{}", instance.name);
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
