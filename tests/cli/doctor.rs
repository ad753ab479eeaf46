//! `refit doctor`.

use refit::sim::{Fault, Rule};

use super::sandbox;
use crate::support::Sandbox;

#[test]
fn doctor_says_where_everything_came_from_and_changes_nothing() {
    let sandbox =
        sandbox().with_config("[[guard]]\nprofiles = ['prod']\nmax_resources = 5").without("AWS_REGION");
    let profile =
        "[profile prod]\naws_access_key_id = AKIAPROD\naws_secret_access_key = dummy\nregion = eu-west-1";
    let aws_config = sandbox.write("elsewhere", profile);
    let sandbox = sandbox.with("AWS_CONFIG_FILE", &aws_config);
    let ran = sandbox.run("doctor --profile prod").exits(0).prints("assumed-role/Operator");
    let ran =
        ran.prints("prod (stored keys)").prints("eu-west-1 (profile prod)").prints("at most 5 resources");
    let ran = ran.prints(aws_config.to_str().unwrap()).prints("journal.sqlite (not there)");
    assert!(!ran.stdout.contains("unknown") && !ran.stdout.contains("AKIAPROD"), "{ran}");
    sandbox.assert_no_writes();
}

#[test]
fn doctor_names_exactly_the_reads_that_are_denied() {
    let sandbox = sandbox();
    sandbox.sim().inject(Rule::on("DescribeVolumes", Fault::Deny));
    sandbox.sim().inject(Rule::on("DescribeStacks", Fault::Deny));
    sandbox.sim().inject(Rule::on("GetProducts", Fault::Offline));
    sandbox
        .run("doctor")
        .exits(1)
        .prints("ec2:DescribeVolumes (for resize checks)")
        .says("IAM denies 2 reads");
    let document = sandbox.run("doctor -o json").exits(1).json();
    let reads = document["doctor"]["reads"].as_array().unwrap().iter();
    let troubled =
        reads.filter(|it| it["access"] != "allowed").map(|it| format!("{} {}", it["action"], it["access"]));
    assert_eq!(
        troubled.map(|it| it.replace('"', "")).collect::<Vec<_>>(),
        ["ec2:DescribeVolumes denied", "pricing:GetProducts unknown", "cloudformation:DescribeStacks denied"]
    );
}

#[test]
fn doctor_only_warns_of_reads_that_the_first_policy_lacked() {
    let sandbox = sandbox();
    for action in ["DescribeTargetGroups", "ListMetrics", "DescribeSnapshots"] {
        sandbox.sim().inject(Rule::on(action, Fault::Deny));
    }
    sandbox.run("doctor").exits(0).prints("cloudwatch:ListMetrics").says("warning: IAM denies 3 reads");
}

#[test]
fn doctor_does_not_guess_about_a_read_that_it_could_not_try() {
    Sandbox::new("").run("doctor").exits(0).prints("ec2:GetConsoleOutput (no instance to try it on)");
}

#[test]
fn doctor_shows_the_files_even_when_it_cannot_sign_in() {
    let ran = sandbox().without("AWS_ACCESS_KEY_ID").run("doctor").exits(1);
    ran.prints(".aws/credentials (not there)").says("no credentials were found");
}

#[test]
fn doctor_fails_when_reads_do_and_tells_a_shared_cause_once() {
    let sandbox = sandbox();
    sandbox.sim().inject(Rule::any(Fault::refuse(500, "InternalError", "It broke.")).skip(1));
    let ran = sandbox.run("doctor").exits(1).says("could not be checked");
    assert_eq!(ran.stdout.matches("reads (InternalError: It broke.)").count(), 1, "{ran}");
    assert!(!ran.stdout.contains("ec2:DescribeVolumes"), "{ran}");
}

#[test]
fn doctor_warns_of_a_guard_on_a_profile_that_does_not_exist() {
    let sandbox =
        sandbox().with_config("[[guard]]\nprofiles = ['prod', 'prdo', 'default']\nread_only = true");
    sandbox.write(".aws/config", "[profile prod]\nregion = eu-west-1");
    let document = sandbox.run("doctor -o json").exits(0).says("a guard names profile prdo").json();
    assert_eq!(document["doctor"]["unknown_profiles"], serde_json::json!(["prdo"]));
}

#[test]
fn doctor_refuses_several_places_before_it_prints_anything() {
    for flags in ["--profile a --profile b", "--region all"] {
        let ran = sandbox().run(&format!("doctor {flags}")).exits(2).says("one profile and one region");
        assert_eq!(ran.stdout, "");
    }
}
