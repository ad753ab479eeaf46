//! Launching through the binary: its JSON, saved plans, the examples and the manual.

use std::path::Path;

use refit::{sim::Fleet, store::request_file};
use serde_json::{Value, json};

use super::{files::file, names, texts};
use crate::support::Sandbox;

const FLEET: &str = include_str!("../../assets/examples/fleet.toml");
const MANUAL: &str = include_str!("../../docs/requests.md");

/// The demo's account, without its waits.
fn demo() -> Sandbox {
    let mut fleet = Fleet::demo().unwrap();
    fleet.timing = Default::default();
    Sandbox::serving(fleet)
}

fn launches(sandbox: &Sandbox) -> usize {
    sandbox.sim().instances().iter().filter(|it| !it.origin.client_token.is_empty()).count()
}

fn keys(object: &Value) -> Vec<String> {
    object.as_object().unwrap().keys().cloned().collect()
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
    sandbox.sim().inject(refit::sim::Rule::on("DescribeInstances", refit::sim::Fault::Deny).skip(3));
    sandbox.run(&format!("apply {plan} --yes"));
    let sent = sandbox.sim().writes().into_iter().filter(|call| call.action == "RunInstances").count();
    assert_eq!((sent, launches(&sandbox)), (6, 3));
}

#[test]
fn user_data_is_in_no_output_plan_journal_or_log_and_is_read_again_at_apply() {
    let sandbox = demo();
    let request = |secret: &str| {
        format!("[[instance]]\nname = 'a'\nlaunch_template.name = 'runner'\nuser_data = '{secret}'")
    };
    let (path, plan) = (file(&sandbox, "r.toml", request("hunter2")), file(&sandbox, "r.plan", ""));
    let mut texts = vec![sandbox.run(&format!("plan {path} --out {plan}")).exits(0).stdout];
    file(&sandbox, "r.toml", request("changed"));
    sandbox.run(&format!("apply {plan} --yes")).exits(3).says("user data");
    std::fs::remove_file(&path).unwrap();
    sandbox.run(&format!("apply {plan} --yes")).exits(2).says("holds the user data");
    file(&sandbox, "r.toml", format!("[[instance]]\nname = 'web-1'\n{}", request("hunter2")));
    texts.push(sandbox.run(&format!("apply {plan} --yes -o json")).exits(0).stdout);
    assert_eq!(sandbox.instance("a").origin.user_data.as_deref(), Some("aHVudGVyMg=="));
    let stored =
        std::fs::read_dir(sandbox.data()).unwrap().map(|entry| entry.unwrap().path()).chain([plan.into()]);
    texts.extend(
        stored
            .filter(|it| it.is_file())
            .map(|it| String::from_utf8_lossy(&std::fs::read(it).unwrap()).into_owned()),
    );
    assert!(
        texts.len() > 3 && texts.iter().all(|text| !text.contains("hunter2") && !text.contains("aHVudGVyMg"))
    );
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
        ("tenancy = 'default'", "did you mean placement.tenancy?"),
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
fn the_manual_names_every_key_of_an_instance_and_its_examples_are_valid() {
    let sandbox = demo();
    let schema = sandbox.run("schema").exits(0).json();
    let tables = [
        "InstanceTable",
        "Network",
        "MetadataOptions",
        "Template",
        "Volume",
        "Ebs",
        "CpuOptions",
        "Placement",
    ];
    for table in tables.map(|name| &schema["$defs"][name]).into_iter().chain([&schema]) {
        assert_eq!(table["additionalProperties"], false);
        for key in keys(&table["properties"]) {
            assert!(MANUAL.contains(&format!("{key}`")), "docs/requests.md lacks {key}");
        }
    }
    let examples: Vec<_> =
        MANUAL.split("```toml\n").skip(1).filter_map(|block| block.split("```").next()).collect();
    assert!(!examples.is_empty());
    for example in examples {
        assert_eq!(request_file::open(&sandbox.write("r.toml", example), Default::default()).err(), None);
    }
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
fn a_preview_tells_like_launches_once_and_a_cut_plan_is_called_a_plan() {
    let sandbox = demo();
    let path = file(&sandbox, "r.toml", FLEET.replace("state =", "termination_protection = true\nstate ="));
    let plan = file(&sandbox, "r.plan", "");
    let shown = sandbox.run(&format!("plan {path} --out {plan}")).exits(0).stdout;
    let times = |text: &str| shown.matches(text).count();
    assert_eq!(
        ["/dev/sdf", "the same as storefront-1", "if needed", "without storage"].map(times),
        [1, 2, 1, 1],
        "{shown}"
    );
    file(&sandbox, "r.plan", &std::fs::read_to_string(&plan).unwrap()[..500]);
    sandbox.run(&format!("apply {plan} --yes")).exits(2).says("save it again");
}
