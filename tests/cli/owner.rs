//! `--through-owner` for the instances of a stack, in the demo's account.

use serde_json::json;

use super::{blocks, demo, texts};
use crate::support::Sandbox;

const MANUAL: &str = include_str!("../../docs/owners.md");
const RESIZE: &str = "resize --name billing-1 --type m7i.large --through-owner";

/// Of the two servers, and of the stack's parameter.
fn types(sandbox: &Sandbox) -> [String; 3] {
    let of = |name| sandbox.sim().instance(name).unwrap().instance_type;
    [
        of("billing-1"),
        of("billing-2"),
        sandbox.sim().stack("billing").unwrap().parameters["InstanceType"].clone(),
    ]
}

#[test]
fn the_flag_needs_only_downtime_allowed_and_the_json_lists_each_instance() {
    let sandbox = demo();
    let refused = sandbox.run(&format!("{RESIZE} --yes -o json")).json();
    assert_eq!(
        (&refused["error"]["code"], types(&sandbox)),
        (&json!("blocked"), ["m5.large"; 3].map(String::from))
    );

    let applied = sandbox.run(&format!("{RESIZE} --allow downtime --yes -o json")).exits(0).json();
    let change = &applied["changes"][0];
    assert_eq!(texts(&change["instances"], "/name"), ["billing-1", "billing-2"]);
    assert_eq!(texts(&change["instances"], "/effect"), ["restarted"; 2]);
    assert_eq!(texts(&change["resource_changes"], "/replacement"), ["no"; 2]);
    let price = |of: &serde_json::Value| of["monthly_price_difference"].as_f64().unwrap();
    assert!((price(change) - 2.0 * price(&change["instances"][0])).abs() < 0.02);
    assert_eq!(texts(&applied["instances"], "/instance_type"), ["m7i.large"]);
    assert_eq!(types(&sandbox), ["m7i.large"; 3]);

    assert_eq!(sandbox.run(&format!("{RESIZE} --yes -o json")).exits(0).json()["changes"], json!([]));
    sandbox.run("undo last --allow downtime --yes").exits(0);
    assert_eq!(types(&sandbox), ["m5.large"; 3]);
}

#[test]
fn the_manuals_file_is_saved_as_a_plan_that_goes_stale_with_any_of_its_instances() {
    let sandbox = demo();
    sandbox.write("billing.toml", blocks(MANUAL, "toml")[0]);
    sandbox.run("plan billing.toml --out billing.plan").exits(0);
    let retype = |name: &str| {
        sandbox.sim().edit(|fleet| fleet.instance_mut("billing-2").unwrap().instance_type = name.into())
    };
    retype("m6i.large");
    assert_eq!(sandbox.run("apply billing.plan --yes -o json").json()["error"]["code"], "stale");
    retype("m5.large");
    sandbox.run("apply billing.plan --yes").exits(0);
    assert_eq!(types(&sandbox), ["m7i.large"; 3]);
}

#[test]
fn the_key_needs_a_type() {
    let sandbox = demo();
    sandbox.write("r.toml", "[[instance]]\nname = 'billing-1'\nthrough_owner = true");
    let said = sandbox.run("plan r.toml").exits(2).stderr;
    assert!(said.contains("through_owner") && said.contains("add instance_type"), "{said}");
}
