//! Several regions and profiles at once.

use refit::sim::{Fault, Rule};
use serde_json::{Value, json};

use crate::support::{Sandbox, Signal};

/// The first instance of each region has the same id, so that any mixing of regions shows.
const FLEET: &str = r#"
instance = [{ name = "web-eu", tags = { Role = "web" } }, { name = "db" }]
[[other_region]]
region = "us-east-1"
instance = [{ name = "web-us", type = "m5.large", tags = { Role = "web" } }]
"#;
const BOTH: &str = "--region eu-west-1 --region us-east-1";

fn places(document: &Value) -> Vec<String> {
    let place =
        |it: &Value| format!("{} {}", it["region"].as_str().unwrap(), it["tags"]["Name"].as_str().unwrap());
    let mut places: Vec<_> = document["instances"].as_array().unwrap().iter().map(place).collect();
    places.sort();
    places
}

fn writes(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .sim()
        .writes()
        .into_iter()
        .map(|call| format!("{} {}", call.region.unwrap(), call.action))
        .collect()
}

#[test]
fn all_regions_are_listed_in_one_table_after_one_sign_in() {
    let sandbox = Sandbox::new(FLEET).without("AWS_REGION");
    let document = sandbox.run("list --region all -o json").exits(0).json();
    assert_eq!(places(&document), ["eu-west-1 db", "eu-west-1 web-eu", "us-east-1 web-us"]);
    assert_eq!(
        json!([document["account"], document["region"], document["partial"]]),
        json!(["111122223333", null, false])
    );
    let count = |action: &str| sandbox.sim().calls().iter().filter(|call| call.action == action).count();
    assert_eq!([count("GetCallerIdentity"), count("DescribeInstances")], [1, 17]);
    sandbox
        .run(&format!("list {BOTH} -o csv"))
        .exits(0)
        .prints("account,region,name,id")
        .prints("111122223333,us-east-1,web-us,");
}

#[test]
fn a_failing_region_makes_the_list_partial_and_nothing_is_planned() {
    let sandbox = Sandbox::new(FLEET);
    sandbox.sim().inject(Rule::any(Fault::Deny).region("us-east-1"));
    let document = sandbox
        .run(&format!("list {BOTH} -o json"))
        .exits(1)
        .says("us-east-1: cannot list instances")
        .says("partial")
        .json();
    assert_eq!(places(&document), ["eu-west-1 db", "eu-west-1 web-eu"]);
    let unread = &document["unread"][0];
    assert_eq!(
        json!([document["partial"], document["error"]["code"], unread["region"], unread["error"]["code"]]),
        json!([true, "partial", "us-east-1", "denied"])
    );
    sandbox
        .run(&format!("stop --tag Role=web {BOTH} --yes"))
        .exits(1)
        .says("us-east-1")
        .says("nothing is planned in any region");
    sandbox.assert_no_writes();
}

#[test]
fn one_plan_rolls_through_two_regions_and_one_undo_restores_both() {
    let sandbox = Sandbox::new(FLEET);
    let resize = format!("resize --tag Role=web --type m7i.large --allow downtime --yes {BOTH}");
    sandbox
        .run(&resize)
        .exits(0)
        .prints("region eu-west-1, us-east-1")
        .prints("── us-east-1 ──")
        .prints("2 applied");
    let steps = ["StopInstances", "ModifyInstanceAttribute", "StartInstances"];
    assert_eq!(
        writes(&sandbox),
        ["eu-west-1", "us-east-1"].map(|region| steps.map(|step| format!("{region} {step}"))).concat()
    );
    sandbox.run(&resize).exits(0).prints("No changes");
    assert_eq!(
        sandbox.run("history -o json").json()["runs"][0]["regions"],
        json!(["eu-west-1", "us-east-1"])
    );
    sandbox.run("undo last --allow downtime --yes").exits(0);
    assert_eq!(
        ["web-eu", "web-us"].map(|name| sandbox.type_and_state(name)),
        ["t3.small running", "m5.large running"]
    );
}

#[test]
fn each_region_is_checked_against_its_own_offerings() {
    let sandbox = Sandbox::new(&format!("{FLEET}not_offered = {{ us-east-1a = ['m7i.large'] }}"));
    let document = sandbox
        .run(&format!("resize --tag Role=web --type m7i.large --allow downtime --check -o json {BOTH}"))
        .exits(3)
        .json();
    assert_eq!(
        json!([document["changes"][0]["status"], document["changes"][1]["findings"][0]["code"]]),
        json!(["planned", "zone-offering"])
    );
}

#[test]
fn a_name_is_missing_only_if_no_region_has_it() {
    let sandbox = Sandbox::new(FLEET);
    sandbox.run(&format!("protect --name db --name web-us --yes {BOTH}")).exits(0);
    assert_eq!(
        ["db", "web-us", "web-eu"].map(|name| sandbox.instance(name).termination_protection),
        [true, true, false]
    );
    sandbox
        .run(&format!("stop --name db --name web-us --name nope --yes {BOTH}"))
        .exits(3)
        .prints("2 to change, 1 blocked");
    sandbox.run(&format!("stop --name nope --yes {BOTH}")).exits(1).says("looked in 2 regions");
}

#[test]
fn a_run_that_was_killed_in_its_second_region_resumes_from_the_first() {
    let sandbox = Sandbox::new(FLEET);
    sandbox.sim().inject(Rule::on("ModifyInstanceAttribute", Fault::Hang).real_only().region("us-east-1"));
    let process =
        sandbox.spawn(&format!("resize --tag Role=web --type m7i.large --allow downtime --yes {BOTH}"));
    sandbox.wait_for(|sim| sim.writes().len() == 5);
    process.signal(Signal::SIGKILL);
    process.finish();
    sandbox.sim().clear_faults();
    sandbox.run("resume --yes").exits(0);
    assert_eq!(["web-eu", "web-us"].map(|name| sandbox.type_and_state(name)), ["m7i.large running"; 2]);
}

#[test]
fn profiles_of_one_account_list_it_once_and_one_that_fails_is_named() {
    let sandbox = Sandbox::new(FLEET);
    let keys = "aws_access_key_id = AKIADUMMY\naws_secret_access_key = dummy";
    sandbox.write(".aws/config", format!("[profile a]\n{keys}\n[profile b]\n{keys}\n"));
    let document = sandbox
        .run("list --profile a --profile b --profile gone -o json")
        .exits(1)
        .says("profile gone: ")
        .json();
    assert_eq!(places(&document), ["eu-west-1 db", "eu-west-1 web-eu"]);
    assert_eq!(document["unread"][0]["profile"], "gone");
}

#[test]
fn what_has_no_meaning_across_several_is_refused() {
    let sandbox = Sandbox::new(FLEET);
    sandbox.write("web.toml", "[[instance]]\nname = 'db'\nimage_id = 'ami-1'\ninstance_type = 't3.small'");
    sandbox.run("stack app --profile a --profile b").exits(2).says("one account at a time");
    sandbox.run(&format!("stack app {BOTH}")).exits(2).says("one region at a time");
    sandbox.run(&format!("apply web.toml --yes {BOTH}")).exits(3).says("is for one region, and 2 are open");
    sandbox
        .run("--region us-east-1 stop --name db --yes --region eu-west-1")
        .exits(2)
        .says("both before and after");
    sandbox.run("list --region eu-west-1 --region 'us east'").exits(1).says("is not a region name");
    sandbox.assert_no_writes();
}

fn not_enabled(region: &str) -> Rule {
    Rule::any(Fault::refuse(403, "InvalidClientTokenId", "The security token is invalid.")).region(region)
}

#[test]
fn a_region_that_is_not_enabled_is_marked_in_whichever_place_it_is_given() {
    let sandbox = Sandbox::new(FLEET);
    sandbox.sim().inject(not_enabled("af-south-1"));
    for regions in ["af-south-1 --region eu-west-1", "eu-west-1 --region af-south-1"] {
        let document = sandbox.run(&format!("list -o json --region {regions}")).exits(1).json();
        assert_eq!(places(&document), ["eu-west-1 db", "eu-west-1 web-eu"]);
        let unread = &document["unread"][0];
        assert_eq!(unread["region"], "af-south-1");
        assert_eq!(unread["error"]["hint"], "af-south-1 may not be enabled for this account");
        sandbox.run(&format!("stop --name db --yes --region {regions}")).exits(1).says("nothing is planned");
    }
    sandbox.run("list --region af-south-1").exits(1).says("may not be enabled for this account; if it is");
    sandbox.terminal("--region af-south-1 --region eu-west-1", 120, 30).wait_for("web-eu");
    sandbox.assert_no_writes();
}

#[test]
fn all_regions_are_found_when_the_default_one_fails() {
    for rule in [not_enabled("eu-west-1"), Rule::any(Fault::Deny).region("eu-west-1")] {
        let sandbox = Sandbox::new(FLEET);
        sandbox.sim().inject(rule);
        let document = sandbox.run("list --region all -o json").exits(1).json();
        assert_eq!(places(&document), ["us-east-1 web-us"]);
        assert_eq!(document["unread"][0]["region"], "eu-west-1");
    }
}

#[test]
fn a_region_that_the_organisation_denies_is_told_as_such_with_the_way_round() {
    let sandbox = Sandbox::new(FLEET);
    let message = "User: me is not authorized to perform: ec2:DescribeInstances with an explicit deny in a service control policy";
    sandbox.sim().inject(
        Rule::on("DescribeInstances", Fault::refuse(403, "UnauthorizedOperation", message))
            .region("us-west-1"),
    );
    for verb in ["list", "stop --name db --yes"] {
        let ran = sandbox.run(&format!("{verb} --region us-west-1 {BOTH}")).exits(1);
        let ran = ran.says("is denied by a service control policy").says(BOTH);
        assert!(!ran.stderr.contains("your IAM policy"), "{ran}");
    }
    sandbox.run("doctor --region us-west-1").exits(1).prints("by a service control policy").says("no grant");
    sandbox.assert_no_writes();
}

#[test]
fn a_missing_change_set_blocks_in_several_regions_as_it_does_in_one() {
    let sandbox = Sandbox::new(
        "stack = [{ name = 'app' }]\n[[other_region]]\nregion = 'us-east-1'\nstack = [{ name = 'app' }]",
    );
    let line = format!("execute --stack app --change-set nope {BOTH} --yes -o json");
    let document = sandbox.run(&line).exits(3).says("no change set nope is waiting").json();
    assert_eq!(super::statuses(&document), ["blocked"; 2]);
    sandbox.assert_no_writes();
}

#[test]
fn a_rename_that_finds_its_key_in_no_region_is_warned_of() {
    let sandbox = Sandbox::new(FLEET);
    let rename = |old| sandbox.run(&format!("tag --tag Role=web --rename {old}=New {BOTH} --check")).exits(0);
    rename("Nope").prints("tag-missing");
    sandbox
        .sim()
        .edit(|fleet| _ = fleet.instance_mut("web-eu").unwrap().tags.insert("Nope".into(), "x".into()));
    assert!(!rename("Nope").stdout.contains("tag-missing"));
}

#[test]
fn what_is_created_in_an_empty_region_stays_there() {
    let sandbox = Sandbox::new(FLEET);
    sandbox.write("t.yaml", "Resources: {Queue: {Type: AWS::SQS::Queue}}");
    sandbox.run("deploy --stack new --template t.yaml --region us-west-2 --yes").exits(0);
    sandbox.run("list stacks --region us-west-2").exits(0).prints("CREATE_COMPLETE");
    assert_eq!(writes(&sandbox), ["us-west-2 CreateChangeSet", "us-west-2 ExecuteChangeSet"]);
}

#[test]
fn a_list_that_reads_no_region_gives_only_the_error() {
    let sandbox = Sandbox::new(FLEET);
    sandbox.sim().inject(Rule::on("DescribeInstances", Fault::Deny));
    for flags in ["--region all --name db", "--region all -o csv"] {
        let ran = sandbox.run(&format!("list {flags}")).exits(1).says("ask for ec2:DescribeInstances");
        assert!(ran.stdout.is_empty() && ran.stderr.starts_with("error: none of"), "{ran}");
    }
    let document = sandbox.run(&format!("list {BOTH} -o json")).exits(1).json();
    assert_eq!(json!([document["partial"], document["error"]["code"]]), json!([true, "partial"]));
    assert_eq!(document["unread"].as_array().unwrap().len(), 2);

    let sandbox = Sandbox::new(FLEET);
    sandbox.sim().inject(Rule::on("DescribeInstances", Fault::Deny).region("us-east-1"));
    sandbox
        .sim()
        .inject(Rule::on("DescribeInstances", Fault::refuse(400, "Blocked", "No.")).region("eu-west-1"));
    let ran = sandbox.run(&format!("list {BOTH}")).exits(1).says("is denied").says("Blocked");
    assert!(!ran.stderr.contains("No instances"), "{ran}");
}

#[test]
fn each_table_of_a_file_applies_in_the_regions_that_have_a_match() {
    let sandbox = Sandbox::new(FLEET);
    let table = |selector: &str, tag: &str| format!("[[instance]]\n{selector}\ntags.{tag} = 'x'\n");
    let tables = table("name = 'db'", "A") + &table("filters = { 'tag:Role' = 'web' }", "B");
    sandbox.write("typo.toml", tables.clone() + &table("name = 'nope'", "C"));
    sandbox.run(&format!("apply typo.toml --yes {BOTH}")).exits(1).says("nope").says("looked in 2 regions");
    sandbox.assert_no_writes();

    sandbox.write("r.toml", tables);
    sandbox.run(&format!("plan r.toml --out r.plan {BOTH}")).exits(0).prints("3 to change");
    sandbox.run("apply r.plan --yes").exits(3).says("web-us");
    sandbox.run(&format!("apply r.plan --yes {BOTH}")).exits(0);
    let has = |(name, tag)| sandbox.instance(name).tags.contains_key(tag);
    assert_eq!(
        [("db", "A"), ("web-eu", "B"), ("web-us", "B"), ("web-us", "A")].map(has),
        [true, true, true, false]
    );
}

#[test]
fn a_region_that_is_left_out_is_not_touched_even_if_it_is_the_default() {
    let sandbox = Sandbox::new(FLEET);
    let protect = "protect --tag Role=web --yes --region all --except-region";
    sandbox.run(&format!("{protect} eu-wset-1")).exits(2).says("no region \"eu-wset-1\" to leave out");
    sandbox.assert_no_writes();
    sandbox.sim().inject(Rule::on("DescribeInstances", Fault::Deny).region("eu-west-1"));
    sandbox.run(&format!("{protect} eu-west-1")).exits(0).prints("--region all --except-region eu-west-1`");
    assert_eq!(writes(&sandbox), ["us-east-1 ModifyInstanceAttribute"]);
    let listed = sandbox.run("list -o json --region all --except-region eu-west-1").exits(0).json();
    assert_eq!(places(&listed), ["us-east-1 web-us"]);
    sandbox.run("undo last --yes --region all --except-region eu-west-1").exits(0);
    assert!(!sandbox.instance("web-us").termination_protection);
}
