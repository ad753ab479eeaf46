//! Compute environments on the command line.

use refit::sim::{Fault, Rule};
use serde_json::json;

use super::{files::file, texts};
use crate::support::Sandbox;

const FLEET: &str = r#"
missing_roles = ["gone"]
compute_environment = [
    { name = "render", max = 64, desired = 32, queues = ["video"], tags = { CostCentre = "7" } },
    { name = "spare", type = "FARGATE" },
    { name = "old", status = "DELETED" },
]
"#;
const NEEDED: &str = "maxv_cpus = 8; subnets = ['subnet-1']; security_group_ids = ['sg-1']; \
                      instance_types = ['m7i']; instance_role = 'r'";

fn request(sandbox: &Sandbox, name: &str, keys: &str) -> String {
    let keys = keys.replace("; ", "\n");
    file(sandbox, "r.toml", format!("[[compute_environment]]\ncompute_environment_name = '{name}'\n{keys}\n"))
}

fn describes(sandbox: &Sandbox) -> usize {
    sandbox.sim().calls().iter().filter(|call| call.action == "DescribeComputeEnvironments").count()
}

#[test]
fn list_shows_limits_and_queues_and_leaves_out_the_deleted() {
    let sandbox = Sandbox::new(FLEET);
    assert_eq!(
        sandbox.run("list environments -o csv").exits(0).stdout,
        "name,state,status,type,min,desired,max,instance_types,queues,reason\n\
         render,ENABLED,VALID,EC2,0,32,64,optimal,video,\nspare,ENABLED,VALID,FARGATE,,,16,,,\n"
    );
    let found = &sandbox.run("list --environment render -o json").exits(0).json()["compute_environments"];
    assert_eq!(texts(found, "/tags/CostCentre"), ["7"]);
    assert_eq!(
        (&found[0]["compute_resources"]["maxv_cpus"], &found[0]["job_queues"]),
        (&json!(64), &json!(["video"]))
    );
    sandbox
        .run("list stacks --environment render")
        .exits(2)
        .says("--environment selects compute environments");

    sandbox.sim().inject(Rule::on("DescribeJobQueues", Fault::Deny));
    sandbox.run("list environments").exits(0).prints("unknown").says("batch:DescribeJobQueues");
}

#[test]
fn check_mode_reports_other_limits_field_by_field_and_waits_for_nothing() {
    let sandbox = Sandbox::new(FLEET);
    let path = request(&sandbox, "render", "minv_cpus = 4; maxv_cpus = 256");
    let document = sandbox.run(&format!("apply {path} --check -o json")).exits(0).json();
    assert_eq!(
        (&document["changed"], &document["changes"][0]["kind"]),
        (&json!(true), &json!("compute_environment"))
    );
    assert_eq!(
        document["changes"][0]["fields"],
        json!([{ "field": "minv_cpus", "before": 0, "after": 4 }, { "field": "maxv_cpus", "before": 64, "after": 256 }])
    );
    assert_eq!(
        (texts(&document["compute_environments"], "/status"), describes(&sandbox)),
        (vec!["VALID".into()], 1)
    );
    sandbox.assert_no_writes();
}

#[test]
fn check_mode_reports_a_missing_environment_and_the_same_request_then_creates_it() {
    let sandbox = Sandbox::new(FLEET);
    let path = request(&sandbox, "new", NEEDED);
    let document = sandbox.run(&format!("apply {path} --check -o json")).exits(0).json();
    let fields = document["changes"][0]["fields"].as_array().unwrap();
    assert!(fields.contains(&json!({ "field": "state", "before": "absent", "after": "present" })));
    assert!(fields.contains(&json!({ "field": "instance_types", "before": null, "after": ["m7i"] })));
    assert_eq!(
        (&document["changed"], &document["compute_environments"], describes(&sandbox)),
        (&json!(true), &json!([]), 1)
    );
    sandbox.assert_no_writes();

    let plan = file(&sandbox, "r.plan", "");
    sandbox.run(&format!("plan {path} --out {plan}")).exits(0).prints("+ new");
    for (source, changed) in [(&plan, true), (&path, false)] {
        let document = sandbox.run(&format!("apply {source} --yes -o json")).exits(0).json();
        assert_eq!(document["changed"], changed);
        assert_eq!(texts(&document["compute_environments"], "/compute_environment_name"), ["new"]);
    }
    assert_eq!(sandbox.writes(), ["CreateComputeEnvironment"]);
    sandbox.run("history").exits(0).prints("create new");
}

#[test]
fn replacement_needs_consent_and_an_invalid_result_exits_1_with_its_reason() {
    let sandbox = Sandbox::new(FLEET);
    let path = request(&sandbox, "render", "instance_role = 'gone'");
    sandbox.run(&format!("apply {path} --yes")).exits(3).says("--allow replacement");
    sandbox.run(&format!("apply {path} --check --allow replacement")).exits(0);
    sandbox.assert_no_writes();
    sandbox
        .run(&format!("apply {path} --yes --allow replacement"))
        .exits(1)
        .says("Invalid IamInstanceProfile: gone");
}

#[test]
fn verbs_tag_disable_enable_and_delete() {
    let sandbox = Sandbox::new(FLEET);
    let spare = || sandbox.sim().environment("spare");
    sandbox
        .run("tag --environment spare --environment render --set Owner=me --yes")
        .exits(0)
        .prints("2 applied");
    sandbox.run("stop --environment spare --yes").exits(0);
    assert_eq!(
        spare().map(|it| (it.state, it.tags["Owner"].clone())),
        Some(("DISABLED".into(), "me".into()))
    );
    sandbox
        .run("start --environment arn:aws:batch:eu-west-1:111122223333:compute-environment/spare --yes")
        .exits(0);
    assert_eq!(spare().unwrap().state, "ENABLED");
    sandbox.run("terminate --environment spare --environment render --yes").exits(3).says("job queue video");
    sandbox.run("terminate --environment spare --yes").exits(0);
    assert_eq!(spare(), None);
    sandbox.run("stop --environment spare --yes").exits(1).says("nothing matches --environment spare");
    for verb in ["reboot", "protect", "resize --type m7i.large"] {
        sandbox
            .run(&format!("{verb} --environment render --yes"))
            .exits(2)
            .says("cannot be done to a compute environment");
    }
}

#[test]
fn bad_table_is_named_by_key_before_any_call() {
    let sandbox = Sandbox::new(FLEET);
    for (name, keys, cause) in [
        ("render", "max_vcpus = 4", "maxv_cpus"),
        ("render", "maxv_cpus = -1", "maxv_cpus"),
        ("render", "compute_resource_type = 'fargat'", "FARGATE"),
        ("render", "subnets = ['']", "subnets"),
        ("render", "launch_template = { version = 2 }", "one of id and name"),
        ("render", "launch_template = { name = 'a', version = 'latest' }", "$Latest"),
        ("render", "[[compute_environment]]; compute_environment_name = 'render'", "one table"),
        ("my env", "", "cannot hold ' '"),
        (&"x".repeat(129), "", "129 characters"),
    ] {
        sandbox.run(&format!("apply {} --yes", request(&sandbox, name, keys))).exits(2).says(cause);
    }
    assert_eq!(sandbox.sim().calls(), []);
    let path = request(&sandbox, "new", &format!("{NEEDED}; minv_cpus = 9"));
    sandbox.run(&format!("apply {path} --yes")).exits(3).says("minimum of 9 vCPUs is above the maximum of 8");
    sandbox.assert_no_writes();
}
