//! The IAM policies in `assets`, held against the calls in `src/aws`.

use std::{collections::BTreeSet, fs, path::Path};

use refit::{
    model::Access,
    sim::{Fault, Rule},
};
use serde_json::Value;

use super::account::Account;

const BROWSE: &str = include_str!("../../assets/iam-browse.json");
const OPERATE: &str = include_str!("../../assets/iam-operate.json");
const DRIFT: &str = "cloudformation:DetectStackDrift";

/// What refit never calls, but AWS checks on behalf of the call that comes first here.
const DEPENDENCIES: &[(&str, &[&str])] = &[
    ("ec2:StartInstances", &["kms:CreateGrant"]),
    (
        "ec2:RunInstances",
        &[
            "iam:PassRole",
            "kms:Decrypt",
            "kms:DescribeKey",
            "kms:GenerateDataKeyWithoutPlaintext",
            "kms:ReEncryptFrom",
            "kms:ReEncryptTo",
            "ssm:GetParameters",
        ],
    ),
    ("batch:CreateComputeEnvironment", &["iam:PassRole", "iam:CreateServiceLinkedRole"]),
    ("cloudformation:DescribeStacks", &["cloudformation:ListStacks"]),
    (DRIFT, &["cloudformation:DetectStackResourceDrift", "cloudformation:BatchDescribeTypeConfigurations"]),
];

fn sources(folder: &Path) -> Vec<String> {
    let read = |path: &Path| match path.is_dir() {
        true => sources(path),
        // It only repeats the reads of the others.
        false if path.ends_with("checkup.rs") => Vec::new(),
        false => vec![fs::read_to_string(path).unwrap()],
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| read(&entry.unwrap().path())).collect()
}

fn code() -> String {
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/aws")).concat()
}

/// Those of S3 have a policy of their own.
fn calls() -> BTreeSet<String> {
    all_calls().into_iter().filter(|it| !it.starts_with("s3:")).collect()
}

/// Every call names its IAM action. Those of STS are for signing in, which no policy of refit's governs.
fn all_calls() -> BTreeSet<String> {
    let is_action = |text: &&str| {
        text.split_once(':').is_some_and(|(service, name)| {
            !["", "sts"].contains(&service)
                && service.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
                && name.starts_with(|it: char| it.is_ascii_uppercase())
                && name.chars().all(|it| it.is_ascii_alphanumeric())
        })
    };
    code().split('"').filter(is_action).map(str::to_owned).collect()
}

fn is_read(action: &str) -> bool {
    [":Describe", ":Get", ":List", ":Lookup"].iter().any(|verb| action.contains(verb))
}

fn with_dependencies(mut actions: BTreeSet<String>) -> BTreeSet<String> {
    for (_, needed) in DEPENDENCIES.iter().filter(|(call, _)| actions.contains(*call)).collect::<Vec<_>>() {
        actions.extend(needed.iter().map(|it| (*it).to_owned()));
    }
    actions
}

fn allowed(policy: &str) -> BTreeSet<String> {
    let policy: Value = serde_json::from_str(policy).unwrap();
    assert!(policy.to_string().len() <= 6144, "IAM takes no managed policy this long");
    let statements = policy["Statement"].as_array().unwrap().iter().filter(|it| it["Effect"] == "Allow");
    statements
        .flat_map(|it| it["Action"].as_array().unwrap())
        .map(|it| it.as_str().unwrap().to_owned())
        .collect()
}

#[track_caller]
fn assert_same(place: &str, has: &BTreeSet<String>, needs: &BTreeSet<String>) {
    let (add, remove): (Vec<_>, Vec<_>) = (needs.difference(has).collect(), has.difference(needs).collect());
    assert!(add.is_empty() && remove.is_empty(), "in {place}, add {add:?} and remove {remove:?}");
}

#[test]
fn the_operate_policy_allows_every_call_and_nothing_else() {
    assert_same("assets/iam-operate.json", &allowed(OPERATE), &with_dependencies(calls()));
}

#[test]
fn the_browse_policy_allows_every_read_and_nothing_else() {
    let reads = calls().into_iter().filter(|action| is_read(action) || action == DRIFT).collect();
    assert_same("assets/iam-browse.json", &allowed(BROWSE), &with_dependencies(reads));
}

#[test]
fn the_team_policy_allows_every_call_to_the_bucket_and_nothing_else() {
    let team = allowed(include_str!("../../assets/iam-team.json"));
    assert_same("assets/iam-team.json", &team, &(&all_calls() - &calls()));
}

/// A misspelt action would be just as misspelt in the policies.
#[test]
fn every_action_is_the_name_of_an_sdk_call_in_the_code() {
    let code = code();
    for action in calls() {
        let snake = |letter: char| match letter.is_ascii_uppercase() {
            true => format!("_{}", letter.to_ascii_lowercase()),
            false => letter.to_string(),
        };
        let method: String = action.split_once(':').unwrap().1.chars().map(snake).collect();
        assert!(code.contains(&format!(".{}()", &method[1..])), "nothing in src/aws calls {action}");
    }
}

#[tokio::test(start_paused = true)]
async fn doctor_tries_every_read_under_its_own_name() {
    let account = Account::new("instance = [{ name = 'web' }]\nstack = [{ name = 'app' }]").await;
    let tried = account.session.check_reads().await;
    let reads = calls().into_iter().filter(|action| is_read(action)).collect();
    assert_same("src/aws/checkup.rs", &tried.iter().map(|it| it.action.to_owned()).collect(), &reads);
    for read in tried {
        assert_eq!(read.access, Access::Allowed, "{}", read.action);
        account.sim.clear_faults();
        account.sim.inject(Rule::on(read.action.split_once(':').unwrap().1, Fault::Deny));
        let mut denied = account.session.check_reads().await;
        denied.retain(|it| it.access == Access::Denied(None));
        assert_eq!(denied.iter().map(|it| it.action).collect::<Vec<_>>(), [read.action]);
    }
}
