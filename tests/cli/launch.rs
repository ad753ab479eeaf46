//! Launching through the binary: its JSON, saved plans and the examples.

use std::path::Path;

use refit::sim::{Fault, Rule};
use serde_json::json;

use super::{demo, files::file, keys, names, stored, texts};
use crate::support::Sandbox;

const FLEET: &str = include_str!("../../assets/examples/fleet.toml");

fn launches(sandbox: &Sandbox) -> usize {
    sandbox.sim().instances().iter().filter(|it| !it.origin.client_token.is_empty()).count()
}

#[test]
fn a_check_shows_each_option_of_a_launch_in_its_spec() {
    let sandbox = Sandbox::new(
        "[parts]
         images = [{ id = 'ami-1' }]
         security_groups = ['web']
         key_pairs = ['deploy']
         subnets = [{ id = 'subnet-b', zone = 'eu-west-1b', cidr = '10.0.64.0/28' }]
         interfaces = [{ id = 'eni-1', subnet = 'subnet-b' }]",
    );
    let options = [
        ("", json!({ "/image_id": "ami-1", "/instance_type": "t3.small", "/tags/Name": "new" })),
        (
            "volumes = [{ device_name = '/dev/sdb', ebs = { volume_type = 'gp3', volume_size = 50, encrypted = true } }]",
            json!({
                "/volumes/0/device_name": "/dev/sdb",
                "/volumes/0/ebs/volume_type": "gp3",
                "/volumes/0/ebs/volume_size": 50,
                "/volumes/0/ebs/encrypted": true,
            }),
        ),
        (
            "cpu_options = { core_count = 1, threads_per_core = 2 }",
            json!({ "/cpu_options": { "core_count": 1, "threads_per_core": 2 } }),
        ),
        ("network.interfaces = 'eni-1'", json!({ "/network/interfaces": ["eni-1"] })),
        ("instance_role = 'app'", json!({ "/iam_instance_profile": "app" })),
        (
            "user_data = 'echo hi'; tags.Team = 'a'; network.source_dest_check = false",
            json!({ "/user_data/bytes": 7, "/tags/Team": "a", "/network/source_dest_check": false }),
        ),
        ("termination_protection = true", json!({ "/termination_protection": true })),
        ("stop_protection = true", json!({ "/stop_protection": true })),
        (
            "vpc_subnet_id = 'subnet-b'; network.private_ip_address = '10.0.64.9'; security_group = 'web'",
            json!({
                "/vpc_subnet_id": "subnet-b",
                "/network/private_ip_address": "10.0.64.9",
                "/security_groups/0/group_name": "web",
            }),
        ),
        (
            "availability_zone = 'eu-west-1c'; network.assign_public_ip = false; placement.tenancy = 'dedicated'",
            json!({ "/availability_zone": "eu-west-1c", "/network/assign_public_ip": false, "/placement/tenancy": "dedicated" }),
        ),
        (
            "key_name = 'deploy'; ebs_optimized = true; detailed_monitoring = true",
            json!({ "/key_name": "deploy", "/ebs_optimized": true, "/detailed_monitoring": true }),
        ),
        (
            "cpu_credit_specification = 'standard'; metadata_options.http_put_response_hop_limit = 3",
            json!({ "/cpu_credit_specification": "standard", "/metadata_options/http_put_response_hop_limit": 3 }),
        ),
    ];
    let check = |keys: &str| {
        let table =
            format!("[[instance]]; name = 'new'; image_id = 'ami-1'; instance_type = 't3.small'; {keys}");
        sandbox.write("r.toml", table.replace("; ", "\n"));
        let mut document = sandbox.run("apply r.toml --check -o json").exits(0).json();
        assert_eq!(document["changed"], true, "{keys}");
        document["changes"][0]["spec"].take()
    };
    for (keys, expected) in options {
        let spec = check(keys);
        for (pointer, value) in expected.as_object().unwrap() {
            assert_eq!(spec.pointer(pointer), Some(value), "{pointer} of {spec:#}");
        }
    }
    sandbox.assert_no_writes();

    let default_vpc = check("")["vpc_id"].take();
    let launched = sandbox.run("apply r.toml --yes -o json").exits(0).json();
    assert!(default_vpc.is_string());
    assert_eq!((&launched["instances"][0]["vpc_id"], launches(&sandbox)), (&default_vpc, 1));
}

#[test]
fn a_script_can_name_what_was_launched_by_position_and_run_twice() {
    let sandbox = demo();
    let path = file(&sandbox, "r.toml", FLEET.replace("Name = \"storefront-{n}\", ", ""));
    let check = sandbox.run(&format!("apply {path} --check -o json")).exits(0).json();
    sandbox.assert_no_writes();
    let spec = &check["changes"][2]["spec"];
    assert_eq!(
        json!([
            check["changed"],
            check["changes"][2]["id"],
            spec["volumes"][0]["ebs"]["volume_size"],
            spec["network"]["assign_public_ip"]
        ]),
        json!([true, null, 100, true])
    );
    let [first, second] = [true, false].map(|changes| {
        let run = sandbox.run(&format!("apply {path} --yes -o json")).exits(0).json();
        assert_eq!((keys(&run), &run["changed"]), (keys(&check), &json!(changes)));
        for (place, id) in texts(&run["instances"], "/instance_id").iter().enumerate() {
            let named =
                sandbox.run(&format!("tag --id {id} --set Name=shop-{place} --yes -o json")).exits(0).json();
            assert_eq!(named["changed"], changes);
        }
        run
    });
    assert_eq!(first["instance_ids"], second["instance_ids"]);
    assert_eq!(texts(&first["instances"], "/launch_time"), texts(&second["instances"], "/launch_time"));
    assert_eq!(
        (names(&second), launches(&sandbox)),
        (["shop-0", "shop-1", "shop-2"].map(String::from).into(), 3)
    );
}

#[test]
fn a_saved_plan_launches_once_even_where_nothing_else_could_tell() {
    let sandbox = demo();
    let (path, plan) =
        (file(&sandbox, "r.toml", FLEET.replace("exact_count", "count")), file(&sandbox, "r.plan", ""));
    sandbox.run(&format!("plan {path} --out {plan}")).exits(0);
    sandbox.run(&format!("apply {plan} --yes")).exits(0);
    sandbox.run(&format!("apply {plan} --yes")).exits(3).says("already launched i-");
    // Another machine has no journal of it, and here no search finds the instances either.
    std::fs::remove_dir_all(sandbox.data()).unwrap();
    sandbox.sim().edit(|fleet| {
        fleet.instances.iter_mut().filter(|it| it.name.is_empty()).for_each(|it| it.tags.clear())
    });
    let again = sandbox.spawn(&format!("apply {plan} --yes"));
    sandbox.wait_for(|sim| sim.writes().len() == 6);
    // The run fails either way, but would wait a while for the tags to show.
    sandbox.sim().inject(Rule::on("DescribeInstances", Fault::Deny));
    again.finish().exits(1);
    assert_eq!((sandbox.writes(), launches(&sandbox)), (vec!["RunInstances".to_owned(); 6], 3));
}

#[test]
fn user_data_is_in_no_output_plan_journal_or_log_and_is_read_again_at_apply() {
    let sandbox = demo();
    let request = |secret: &str| {
        format!("[[instance]]\nname = 'a'\nlaunch_template.name = 'runner'\nuser_data = '{secret}'")
    };
    let mut said = String::new();
    let mut run = |line: &str, status| {
        let ran = sandbox.run(line).exits(status);
        said += &ran.to_string();
        ran
    };
    let path = sandbox.write("r.toml", request("hunter2"));
    run("plan r.toml -o json", 0).prints("\"bytes\": 7");
    run("plan r.toml --out r.plan", 0);
    sandbox.write("r.toml", request("hunter2-edited"));
    run("apply r.plan --yes", 3).says("user data");
    std::fs::remove_file(&path).unwrap();
    run("apply r.plan --yes", 2).says("holds the user data");
    sandbox.assert_no_writes();
    sandbox.write("r.toml", format!("[[instance]]\nname = 'web-1'\n{}", request("hunter2")));
    for line in ["apply r.plan --yes -o json", "history last", "history last -o json"] {
        run(line, 0);
    }
    assert_eq!(sandbox.instance("a").origin.user_data.as_deref(), Some("aHVudGVyMg=="));
    let (plan, stored) = (std::fs::read_to_string(path.with_extension("plan")).unwrap(), stored(&sandbox));
    assert!(stored.contains("user_data") && stored.contains("RunInstances"));
    for (place, text) in [("output", said), ("plan", plan), ("journal, log or cache", stored)] {
        // In base64, whatever follows the first six letters.
        assert!(!text.contains("hunter2") && !text.contains("aHVudGVy"), "it is in the {place}:\n{text}");
    }
}

#[test]
fn keys_that_contradict_each_other_or_pass_a_limit_are_refused_before_any_call() {
    let sandbox = demo();
    let long = format!("user_data = '{}'", "x".repeat(16_385));
    let ebs =
        |rest: &str| format!("volumes = [{{ device_name = '/dev/sdb', ebs = {{ volume_type = {rest} }} }}]");
    let cases = [
        ("exact_count = 1001", "limit of 1000"),
        ("exact_count = -1", "zero or more"),
        ("exact_count = 1.5", "whole number"),
        ("count = 1\nexact_count = 1", "together with exact_count"),
        ("exact_count = 2\nstate = 'absent'", "together with state"),
        ("exact_count = 2\nnetwork.interfaces = ['eni-1']", "cannot share"),
        ("network.private_ip_address = '10.0.0'", "IPv4"),
        ("security_groups = 'a, b'", "as a list"),
        ("instance_role = 'a'\niam_instance_profile = 'b'", "keep one"),
        (
            "volumes = [{ device_name = '/dev/sdb', ebs = { size = 1 } }]",
            "volumes.ebs.size: there is no such key",
        ),
        (
            "volumes = [{ device_name = '/dev/sdb', ebs = { volume_type = 'gp2', iops = 100 } }]",
            "only gp3, io1 and io2",
        ),
        ("launch_template = { name = 'a', version = 'newest' }", "$Latest"),
        ("user_data_file = 'missing.sh'", "relative to the request file"),
        ("instance_role = 'ｗｅｂ'", "cannot be the name"),
        ("key_name = 'deploy '", "ends with a space"),
        ("```", "Markdown fence"),
        ("purge_tags = true", "tags = {}"),
        (&long, "16 KiB"),
        ("host_id = 'h-1'", "did you mean placement.host_id?"),
        ("http_tokens = 'required'", "did you mean metadata_options.http_tokens?"),
        ("filters.instance-stat-name = 'running'", "r.toml:3: instance.filters.instance-stat-name"),
        ("filters.instance_type = 't3.small'", "did you mean instance-type?"),
        ("filters.'Tags:Role' = 'web'", "did you mean tag:Role?"),
        (&ebs("'gp3', volume_size = 999999"), "1 to 65536 GiB"),
        (&ebs("'st1', volume_size = 100"), "125 to 16384 GiB"),
        (&ebs("'gp3', iops = 1"), "3000 to 80000 IOPS"),
        (&ebs("'io1', volume_size = 10, iops = 501"), "100 to 500 IOPS"),
        (&ebs("'gp3', throughput = 99999"), "125 to 750 MiB/s"),
    ];
    for (keys, words) in cases {
        let path = file(&sandbox, "r.toml", format!("[[instance]]\nname = 'a'\n{keys}"));
        sandbox.run(&format!("apply {path} --yes")).exits(2).says("r.toml:").says(words);
    }
    assert_eq!(sandbox.sim().calls(), []);
}

#[test]
fn each_example_changes_the_demo_once() {
    let sandbox = demo();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/examples");
    for name in ["fleet.toml", "gateway.toml", "harden.toml", "runners.json"] {
        for changes in [true, false] {
            let run =
                sandbox.run(&format!("apply {} --yes -o json", folder.join(name).display())).exits(0).json();
            assert_eq!((&run["changed"], &run["warnings"]), (&json!(changes), &json!([])), "{name}");
        }
    }
    assert_eq!(launches(&sandbox), 6);
}

#[test]
fn a_selector_that_matches_nothing_is_told_in_the_files_terms_with_the_near_miss() {
    let sandbox = demo();
    let plan = |keys: &str| {
        sandbox.run(&format!("plan {}", file(&sandbox, "r.toml", format!("[[instance]]\n{keys}"))))
    };
    plan("name = 'wbe-1'").exits(1).says("nothing matches name \"wbe-1\"").says("did you mean web-1?");
    plan("filters.'tag:Role' = 'wbe'").exits(1).says("did you mean tag:Role=web?");
    plan("filters.'tag:role' = 'web'\nstate = 'absent'")
        .exits(0)
        .prints("No changes: nothing matched")
        .prints("did you mean tag:Role=web?");
    assert!(!plan("name = 'web-9'\nstate = 'absent'").exits(0).stdout.contains("did you mean"));
    plan("name = 'web-*'\nlaunch_template.name = 'runner'").exits(0).prints("will be named web-*, exactly");
}

#[test]
fn a_preview_tells_like_launches_once() {
    let sandbox = demo();
    let path = file(&sandbox, "r.toml", FLEET.replace("state =", "termination_protection = true\nstate ="));
    let shown = sandbox.run(&format!("plan {path}")).exits(0).stdout;
    let times = |text: &str| shown.matches(text).count();
    assert_eq!(
        ["/dev/sdf", "+ 3 new instances", "if needed", "without storage"].map(times),
        [1; 4],
        "{shown}"
    );
}
