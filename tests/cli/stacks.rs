//! Stacks through the real binary: files, secrets, signals and the stack verbs.

use refit::sim::{Fault, Rule};
use serde_json::json;

use super::{demo, stored};
use crate::support::{Sandbox, Signal};

const TEMPLATE: &str = include_str!("../fixtures/app.yaml");
const OLD_SECRET: &str = "old-hunter2";
const SECRET: &str = "new-hunter2";

fn shop() -> Sandbox {
    let app = format!(
        "name = 'app'\ntemplate = '''\n{TEMPLATE}'''\nparameters = {{ Size = '1', Password = '{OLD_SECRET}' }}"
    );
    let sandbox = Sandbox::new(&format!("[[stack]]\n{app}"));
    sandbox.write("app.yaml", TEMPLATE);
    sandbox
}

fn parameter(sandbox: &Sandbox, stack: &str, key: &str) -> String {
    sandbox.sim().stack(stack).unwrap().parameters[key].clone()
}

#[test]
fn no_echo_value_appears_in_no_output_log_journal_or_plan() {
    let inline = format!("template_parameters = {{ Password = '{SECRET}' }}");
    for given in [
        &inline,
        "template_parameters = { Password = { env = 'APP_PASSWORD' } }",
        "parameters_file = 'secret.json'",
    ] {
        let sandbox = shop().with("APP_PASSWORD", SECRET);
        sandbox.write("secret.json", format!("[\"Password={SECRET}\"]"));
        sandbox.write("app.toml", format!("[[stack]]\nstack_name = 'app'\n{given}"));
        sandbox.write(
            "typo.toml",
            format!("[[stack]]\nstack_name = 'app'\n{}", inline.replace("Password", "Pasword")),
        );
        let mut said = String::new();
        let mut run = |line: &str, status| {
            let ran = sandbox.run(line).exits(status);
            said.extend([ran.stdout, ran.stderr]);
        };
        run("plan app.toml -o json", 0);
        run("plan typo.toml --out typo.plan --skip-blocked", 0);
        run(&format!("deploy --stack app --parameter Password={SECRET} --check"), 0);
        // AWS quotes it: first in a refusal, then in the event of a resource that fails.
        let quoting = Fault::refuse(400, "ValidationError", format!("{SECRET} is too weak"));
        sandbox.sim().inject(Rule::on("CreateChangeSet", quoting).times(1));
        run("plan app.toml", 3);
        sandbox.sim().edit(|fleet| {
            _ = fleet.rejected.insert(format!("password={SECRET}"), format!("{SECRET} is too weak"))
        });
        run("apply app.toml --yes", 1);
        sandbox.sim().edit(|fleet| fleet.rejected.clear());
        run("plan app.toml --out app.plan", 0);
        run("apply app.plan --yes -o json", 0);
        assert_eq!(parameter(&sandbox, "app", "Password"), SECRET);
        run("history -o json", 0);
        run("history last", 0);
        run("undo last --check", 3);
        run("stack app parameters", 0);
        assert!(said.contains("(supplied, not comparable)") && said.contains("**** is too weak"), "{said}");
        let home = sandbox.write("empty", "").parent().unwrap().to_owned();
        let plans =
            ["app.plan", "typo.plan"].map(|name| std::fs::read_to_string(home.join(name)).unwrap()).concat();
        let stored = stored(&sandbox);
        assert!(stored.contains("parameters.Password") && stored.contains("CreateChangeSet"));
        for (place, text) in [("output", said), ("plans", plans), ("journal, log or cache", stored)] {
            assert!(!text.contains("hunter2"), "a secret is in the {place}:\n{text}");
        }
    }
}

#[test]
fn template_is_not_stored_and_a_saved_plan_is_stale_once_it_is_edited() {
    let sandbox = shop();
    let edited = format!("# a remark to look for\n{TEMPLATE}  Topic: {{Type: AWS::SNS::Topic}}\n");
    sandbox.write("app.yaml", &edited);
    let request = sandbox.write("app.toml", "[[stack]]\nstack_name = 'app'\ntemplate = 'app.yaml'");
    sandbox.run("plan app.toml --out app.plan").exits(0).prints("+ # a remark to look for");
    sandbox.write("app.yaml", edited.replace("Topic:", "Other:"));
    sandbox.run("apply app.plan --yes").exits(3).says("template has been edited");
    sandbox.write("app.yaml", &edited);
    sandbox.run("apply app.plan --yes").exits(0).says("Topic CREATE_COMPLETE");
    let stored = stored(&sandbox) + &std::fs::read_to_string(request.with_extension("plan")).unwrap();
    assert!(!stored.contains("a remark"));
}

#[test]
fn every_shape_of_parameters_file_gives_one_plan() {
    let sandbox = shop();
    let plans = [
        r#"[{"ParameterKey": "Size", "ParameterValue": "02"}, {"ParameterKey": "QueueName", "ParameterValue": "a=b"},
            {"ParameterKey": "Password", "UsePreviousValue": true}]"#,
        "\u{feff}{\r\n\"Parameters\": {\"Size\": \"02\", \"QueueName\": \"a=b\"}}\r\n",
        r#"["Size=02", "QueueName=a=b"]"#,
    ]
    .map(|text| {
        sandbox.write("values.txt", text);
        sandbox.run("deploy --stack app --parameters-file values.txt --allow replacement --check -o json").exits(0).json()["changes"].take()
    });
    assert_eq!((&plans[0], &plans[1]), (&plans[2], &plans[2]));
    sandbox.run("deploy --stack app --parameters-file values.txt --allow replacement --yes").exits(0);
    assert_eq!(
        ["Size", "QueueName", "Password"].map(|key| parameter(&sandbox, "app", key)),
        ["02", "a=b", OLD_SECRET]
    );
}

#[test]
fn bad_files_and_keys_are_named_before_any_write() {
    let sandbox = shop();
    sandbox.write("huge.yaml", "#".repeat(51_201));
    sandbox.write("utf16.yaml", [0xff, 0xfe, b'R', 0]);
    sandbox.write("flat.json", r#"{"Size": "2"}"#);
    sandbox.write("typo.json", r#"[{"ParameterKey": "Size", "ParamaterValue": "2"}]"#);
    sandbox.write("twice.json", r#"["Size=1", "Size=2"]"#);
    sandbox.write("tags.json", r#"{"Parameters": {}, "Tags": {"Env": "prod"}}"#);
    for (keys, words) in [
        ("template = 'huge.yaml'", "51200 bytes"),
        ("template = 'utf16.yaml'", "save it as UTF-8"),
        ("template = 'none.yaml'", "check the path"),
        ("template = 'app.yaml'\ntemplate_url = 'https://x'", "keep one"),
        ("template = 'https://templates.example/app'", "use template_url"),
        ("template_url = 's3://bucket/key'", "not a template URL"),
        ("parameters_file = 'flat.json'", "none of the shapes"),
        ("parameters_file = 'typo.json'", "did you mean ParameterValue?"),
        ("parameters_file = 'twice.json'", "Size is given twice"),
        ("parameters_file = 'tags.json'", "only parameters are taken"),
        ("template_parameters = { Size = 2 }", "put the value in quotes"),
        ("template_parameters = { Password = { env = 'UNSET' } }", "UNSET is not set"),
        ("capabilities = ['IAM']", "no capability IAM"),
        ("changeset_name = 'my set'", "cannot be the name of a change set"),
        ("stack_policy = 'app.yaml'", "not a JSON object"),
    ] {
        sandbox.write("bad.toml", format!("[[stack]]\nstack_name = 'app'\n{keys}"));
        sandbox.run("apply bad.toml --yes").exits(2).says("bad.toml:").says(words);
    }
    sandbox.assert_no_writes();
}

#[test]
fn template_saved_on_windows_is_the_same_template() {
    let sandbox = shop();
    sandbox.write("app.yaml", format!("\u{feff}{}\r\n", TEMPLATE.replace('\n', "\r\n")));
    sandbox.run("deploy --stack app --template app.yaml --yes").exits(0).prints("No changes");
    let writes = sandbox.sim().writes().into_iter().map(|call| call.action);
    assert_eq!(Vec::from_iter(writes), ["CreateChangeSet", "DeleteChangeSet"]);
    assert_eq!(sandbox.run("stack app template").exits(0).stdout, TEMPLATE);
}

#[test]
fn printed_template_that_may_be_damaged_comes_with_a_caution() {
    let sandbox = shop();
    assert_eq!(sandbox.run("stack app template").exits(0).stderr, "");
    sandbox.sim().edit(|fleet| fleet.stacks[0].template = format!("# Grüße\n{TEMPLATE}"));
    let ran = sandbox.run("stack app template").exits(0).says("check each ?");
    assert_eq!(ran.stdout, format!("# Gr??e\n{TEMPLATE}"));
}

#[test]
fn ctrl_c_during_a_preview_waits_to_delete_the_scratch_change_set() {
    let sandbox = shop();
    sandbox.sim().edit(|fleet| fleet.timing.change_set = 3_600_000);
    let mut preview = sandbox.spawn("tag --stack app --set Env=prod --check");
    sandbox.wait_for_write("CreateChangeSet");
    preview.signal(Signal::SIGINT);
    preview.wait_for_stderr("Deleting the scratch change set");
    // A blank change set is ready, so this one can now be deleted.
    sandbox.sim().edit(|fleet| {
        let set = &mut fleet.stack_mut("app").unwrap().change_sets[0];
        set.name = std::mem::take(set).name;
    });
    preview.finish().exits(1).says("interrupted");
    assert!(sandbox.sim().stack("app").unwrap().change_sets.is_empty());
}

#[test]
fn new_stack_is_returned_and_deleting_it_needs_terminate_allowed() {
    let sandbox = shop().with("APP_PASSWORD", SECRET);
    let created = sandbox
        .run("deploy --stack second --template app.yaml --secret Password=APP_PASSWORD --yes -o json")
        .exits(0)
        .json();
    assert_eq!(
        json!([created["changed"], created["stacks"][0]["stack_status"]]),
        json!([true, "CREATE_COMPLETE"])
    );
    sandbox.write("gone.toml", "[[stack]]\nstack_name = 'second'\nstate = 'absent'");
    sandbox.run("apply gone.toml --yes").exits(3).says("--allow terminate");
    sandbox.run("apply gone.toml --yes --allow terminate").exits(0);
    sandbox.run("terminate --stack app --yes").exits(0);
    assert_eq!(sandbox.run("list stacks -o json").json()["stacks"], json!([]));
}

#[test]
fn each_part_of_a_demo_stack_can_be_shown() {
    let sandbox = demo();
    for (line, words) in [
        ("billing", "Invoicing service"),
        ("billing parameters", "one of m5.large, m7i.large"),
        ("network outputs", "exported as shop-vpc"),
        ("network resources", "  └ ZoneB"),
        ("search-trial events", "CREATE_FAILED"),
        ("checkout change-sets", "spring-sale"),
        ("checkout --change-set spring-sale", "MaxSize  9 → 24"),
    ] {
        sandbox.run(&format!("stack {line} --read-only")).exits(0).prints(words);
    }
    sandbox.assert_no_writes();
    let drift = sandbox.run("stack monitoring drift -o json").exits(0).json()["stacks"][0]["drift"].take();
    assert_eq!(
        drift["resources"][2]["property_differences"],
        json!([{ "property_path": "Threshold", "expected_value": "80", "actual_value": "95" }])
    );
    sandbox.run("stack nothing").exits(1).says("there is no stack nothing");
}

#[test]
fn waiting_change_set_is_executed_or_discarded_headless() {
    let sandbox = demo();
    sandbox
        .run("deploy --stack checkout --parameter MaxSize=12 --for-review --change-set mine --yes")
        .exits(0);
    sandbox.run("discard --stack checkout --change-set mine --yes").exits(0).prints("change set mine");
    sandbox.run("execute --stack checkout --change-set mine --yes").exits(3).prints("it has spring-sale");
    sandbox.run("execute --stack checkout --change-set spring-sale --yes").exits(0);
    assert_eq!(parameter(&sandbox, "checkout", "MaxSize"), "24");
}

#[test]
fn secret_given_in_place_of_its_variable_is_not_echoed() {
    for given in [format!("Password={SECRET}"), SECRET.to_owned()] {
        let ran =
            shop().run(&format!("deploy --stack app --secret {given} --check")).exits(2).says("KEY=VARIABLE");
        assert!(!(ran.stdout + &ran.stderr).contains(SECRET));
    }
}

#[test]
fn file_prefix_of_the_aws_cli_is_taken() {
    let sandbox = shop();
    sandbox.write("size.json", r#"["Size=4"]"#);
    sandbox
        .run("deploy --stack app --template file://app.yaml --parameters-file file://size.json -y")
        .exits(0);
    assert_eq!(parameter(&sandbox, "app", "Size"), "4");
}

#[test]
fn change_set_left_for_review_comes_with_its_commands() {
    let ran = shop().run("deploy --stack app --parameter Size=4 --for-review --change-set big -y").exits(0);
    assert!((ran.stdout + &ran.stderr).contains("refit execute --stack app --change-set big"));
}

#[test]
fn stale_plan_names_what_changed_on_the_stack() {
    let sandbox = shop();
    sandbox.write("app.toml", "[[stack]]\nstack_name = 'app'\ntags = { A = '1' }");
    sandbox.run("plan app.toml --out app.plan").exits(0);
    sandbox.run("tag --stack app --set B=2 -y").exits(0);
    sandbox.run("apply app.plan -y").exits(3).says("its tags changed since the plan");
}

#[test]
fn a_filter_deploys_to_each_stack_that_passes_and_creates_none() {
    let stack = |name: &str, env: &str| {
        let values = format!("tags.Env = '{env}'\nparameters = {{ Size = '1', Password = '{OLD_SECRET}' }}");
        format!("[[stack]]\nname = '{name}'\n{values}\ntemplate = '''\n{TEMPLATE}'''\n")
    };
    let sandbox = Sandbox::new(&[stack("a", "test"), stack("b", "test"), stack("c", "prod")].concat());
    let sizes = || ["a", "b", "c"].map(|name| parameter(&sandbox, name, "Size"));
    sandbox.write("app.yaml", TEMPLATE);
    sandbox.run("deploy --parameter Size=2 --yes").exits(2).says("--where");
    for filter in ["--where Env=none", "--stack c --where Env=test", "--stack new --where Env=test"] {
        sandbox
            .run(&format!("deploy {filter} --template app.yaml --parameter Size=2 --yes"))
            .exits(1)
            .says("refit list stacks");
    }
    sandbox.assert_no_writes();

    sandbox.run("deploy --where Env=test --template app.yaml --parameter Size=2 --yes").exits(0);
    assert_eq!(sizes(), ["2", "2", "1"]);
    sandbox.run("deploy --where name:* --parameter Size=3 --for-review --change-set next --yes").exits(0);
    sandbox.run("discard --where a --change-set next --yes").exits(0);
    sandbox.run("execute --where '!a' --change-set next --yes").exits(0);
    assert_eq!(sizes(), ["2", "3", "3"]);
}
