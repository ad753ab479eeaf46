//! `launch --like`.

use refit::sim::{Fault, Instance, Rule};

use super::{WEB_1, named, sandbox};
use crate::support::Sandbox;

const ODD: &str = "
[[instance]]
name = 'db-01'
type = 't3.large'
zone = 'eu-west-1b'
tags = { Env = 'prod', Pattern = 'x-{n}' }
key_name = 'ops'
profile = 'db'
security_groups = ['ssh', 'db']
credits = 'standard'
cpu_options = { cores = 1, threads_per_core = 1 }
monitoring = true
metadata_tokens = false
metadata_hops = 3
source_dest_check = false
shutdown_terminates = true
termination_protection = true
stop_protection = true
encrypted = true
volumes = 2
disks = [{ size = 40, type = 'gp2' }, { size = 200, type = 'gp3', iops = 6000 }]
hibernation = true
interfaces = 2
stack = 'data'
origin.user_data = 'c2VjcmV0'
[[stack]]
name = 'data'
";

#[test]
fn the_copy_has_the_settings_and_the_diff_names_what_it_lacks() {
    let sandbox = Sandbox::new(ODD);
    let mut shown = sandbox.run("launch --like db-01 --check").exits(0);
    for lacking in [
        "its user data",
        "private addresses",
        "aws:cloudformation:stack-name",
        "stack data",
        "hibernation",
        "eni-",
    ] {
        shown = shown.prints(lacking);
    }
    sandbox.assert_no_writes();
    sandbox.run("launch --like db-01 --yes").exits(0);
    let settings = |it: &Instance| {
        let place =
            (&it.instance_type, &it.zone, &it.key_name, &it.profile, &it.security_groups, &it.cpu_options);
        let flags = [it.monitoring, it.metadata_tokens, it.source_dest_check, it.shutdown_terminates];
        format!(
            "{place:?} {flags:?} {:?}",
            (&it.credits, it.metadata_hops, it.termination_protection, it.stop_protection)
        )
    };
    let (old, new) = (sandbox.instance("db-01"), sandbox.instance("db-02"));
    assert_eq!(settings(&new), settings(&old));
    assert_eq!(Vec::from_iter(new.tags.values()), ["prod", "db-02", "x-{n}"]);
    assert_eq!(new.origin.user_data, None);
    let disks = new.origin.disks.iter().map(|it| (it.size, it.volume_type.as_str(), it.encrypted));
    assert_eq!(Vec::from_iter(disks), [(40, "gp2", true), (200, "gp3", true)]);
    assert_eq!(new.origin.disks[1].iops, 6000);
    let launch = sandbox.sim().writes().remove(0);
    assert!(!format!("{launch:?}").contains("PrivateIpAddress"), "{launch:?}");
}

#[test]
fn each_launch_takes_a_free_number_or_the_name_given_and_can_be_undone() {
    let sandbox = sandbox();
    for source in [WEB_1, "web-1", "spare", "spare --name extra"] {
        sandbox.run(&format!("launch --like {source} --yes")).exits(0);
    }
    sandbox.run("undo last --yes --allow terminate").exits(0);
    let states = ["web-3", "web-4", "spare-1", "extra"].map(|name| sandbox.type_and_state(name));
    assert_eq!(states.map(|it| it.ends_with("running")), [true, true, true, false]);
}

#[test]
fn nothing_is_launched_unless_one_instance_is_meant() {
    let sandbox = named(["twin", "twin"]);
    sandbox.run("launch --like twin --yes").exits(2).says("2 instances are named twin").says(WEB_1);
    sandbox.run("launch --like other --yes").exits(1).says("nothing matches");
    sandbox.run("launch --like '' --yes").exits(2);
    sandbox.run(&format!("launch --like {WEB_1} --yes --region eu-west-1 --region us-east-1")).exits(2);
    sandbox.assert_no_writes();
}

#[test]
fn a_setting_that_cannot_be_read_is_named_and_unread_volumes_block() {
    let sandbox = Sandbox::new(ODD);
    sandbox.sim().inject(Rule::on("DescribeInstanceAttribute", Fault::Deny));
    let shown = sandbox.run("launch --like db-01 --check").exits(0);
    shown.prints("termination protection, since it could not be read").prints("any user data");
    sandbox.sim().inject(Rule::on("DescribeVolumes", Fault::Deny));
    sandbox.run("launch --like db-01 --yes").exits(3).prints("the volumes to copy could not be read");
    sandbox.assert_no_writes();
}
