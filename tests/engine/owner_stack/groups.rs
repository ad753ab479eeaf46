//! A stack's Auto Scaling group, and launch templates.

use refit::model::{Code, Edit, Status};

use super::{diff, executions, first_one, fleet, risks, size, through_owner};
use crate::engine::{
    account::{Account, assert_has, blockers, finding, statuses},
    requests::{NEW, named, tag},
};

const PARTS: &str = "Parameters:
  Size: {Type: String, Default: t3.small}
Conditions: {Always: !Equals [a, a]}
Resources:
  Launch: {Type: AWS::EC2::LaunchTemplate, Properties: {LaunchTemplateData: {InstanceType: !Ref Size}}}
  Config: {Type: AWS::AutoScaling::LaunchConfiguration, Properties: {InstanceType: !Ref Size}}
";
const LATEST: &str = "{LaunchTemplateId: !Ref Launch, Version: !GetAtt Launch.LatestVersionNumber}";

/// Each way in which a group can take its type from the parameter.
fn launchers() -> [String; 5] {
    [
        format!("LaunchTemplate: {LATEST}"),
        "LaunchTemplate: {LaunchTemplateId: {Ref: Launch}, Version: {'Fn::GetAtt': [Launch, LatestVersionNumber]}}".into(),
        "LaunchConfigurationName: !Ref Config".into(),
        format!("MixedInstancesPolicy: {{LaunchTemplate: {{LaunchTemplateSpecification: {LATEST}}}}}"),
        "MixedInstancesPolicy: {LaunchTemplate: {Overrides: [{InstanceType: !Ref Size}]}}".into(),
    ]
}

async fn group(launcher: &str, policy: &str) -> Account {
    let template = format!(
        "{PARTS}  Group:\n    Type: AWS::AutoScaling::AutoScalingGroup\n    Properties: {{{launcher}}}\n    UpdatePolicy: {policy}\n"
    );
    Account::new(&fleet(&template, &["auto_scaling_group = 'web'"; 2])).await
}

fn living_types(account: &Account) -> Vec<String> {
    account.living().into_iter().map(|it| it.instance_type).collect()
}

#[tokio::test(start_paused = true)]
async fn without_an_update_policy_the_members_keep_their_type() {
    for launcher in launchers() {
        let account = group(&launcher, "{AutoScalingReplacingUpdate: {WillReplace: false}}").await;
        assert_eq!(risks(&account.change(&first_one()).await), [], "{launcher}");
        let diff = diff(&account, &first_one()).await;
        assert_has(&diff, "stays t3.small; new members are m7i.large");
        assert_has(&diff, "Not met: app: group web has no UpdatePolicy");
        assert_eq!(statuses(&account.run(&first_one()).await), [Status::Applied], "{launcher}");
        assert_eq!((size(&account), account.fleet()), (NEW.into(), vec!["t3.small running".to_owned(); 2]));

        let again = account.preview(&first_one()).await.plan;
        assert_eq!((again.changes.len(), again.unmet().len(), executions(&account)), (0, 1, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_policy_that_replaces_members_needs_consent() {
    let policies = [
        ("{AutoScalingRollingUpdate: {MaxBatchSize: 1}}", "replaces, in a rolling update, web-1, web-2"),
        ("{AutoScalingReplacingUpdate: {WillReplace: true}}", "replaces the group, and with it web-1, web-2"),
        ("{AutoScalingInstanceRefresh: {Strategy: Rolling}}", "in an instance refresh, web-1, web-2"),
        ("!If [Always, {AutoScalingRollingUpdate: {}}, {}]", "may replace, by a computed UpdatePolicy,"),
    ];
    for ((policy, what), launcher) in policies.into_iter().cycle().zip(launchers()) {
        let account = group(&launcher, policy).await;
        let old = account.instance("web-1").id;
        assert_eq!(risks(&account.change(&first_one()).await), [Code::Replacement], "{policy}");
        assert_has(diff(&account, &first_one()).await, what);
        assert_eq!(statuses(&account.run(&first_one()).await), [Status::Applied], "{policy}");
        assert_eq!(living_types(&account), [NEW; 2], "{launcher}");
        assert!(account.living().iter().all(|it| it.id != old));
        assert_eq!(account.preview(&first_one()).await.plan.changes, []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_type_that_the_members_could_not_run_blocks() {
    let account = group(&launchers()[0], "{}").await;
    assert_eq!(
        blockers(&account.change(&named("web-1", through_owner("m7g.large"))).await),
        [Code::Architecture, Code::BootMode]
    );
}

#[tokio::test(start_paused = true)]
async fn a_tag_for_a_member_that_is_replaced_blocks() {
    let account = group(&launchers()[0], "{AutoScalingRollingUpdate: {}}").await;
    let edit = Edit { tags: tag("Team", "a").tags, ..through_owner(NEW) };
    let plan = account.preview(&named("web-1", edit)).await.plan;
    assert_has(&plan.changes[1].findings[0].message, "settings that its replacement would lack");
}

#[tokio::test(start_paused = true)]
async fn a_group_that_would_not_follow_the_parameter_gets_the_place_to_edit() {
    for (launcher, why) in [
        (
            "LaunchTemplate: {LaunchTemplateId: !Ref Launch, Version: '1'}",
            "Resources.Group.Properties.LaunchTemplate.Version (line 9) does not follow Launch.LatestVersionNumber",
        ),
        (
            "LaunchTemplate: {LaunchTemplateId: lt-1, Version: '1'}",
            "does not refer to a launch template of this stack",
        ),
        (
            "MixedInstancesPolicy: {LaunchTemplate: {Overrides: [{InstanceType: !Ref Size}, {InstanceType: t3.large}]}}",
            "Overrides (line 9) lists several types",
        ),
    ] {
        let account = group(launcher, "{}").await;
        let change = account.change(&first_one()).await;
        assert_eq!(blockers(&change), [Code::Owner]);
        assert_has(&finding(&change.findings, Code::Owner).message, why);
        account.assert_no_writes();
    }
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_takes_its_type_from_a_launch_template_is_replaced() {
    let template =
        format!("{PARTS}  A: {{Type: AWS::EC2::Instance, Properties: {{LaunchTemplate: {LATEST}}}}}\n");
    let account = Account::new(&fleet(&template, &[""])).await;
    assert_eq!(risks(&account.change(&first_one()).await), [Code::Replacement]);
    assert_eq!(statuses(&account.run(&first_one()).await), [Status::Applied]);
    assert_eq!((account.sim.instances().len(), living_types(&account)), (2, vec![NEW.to_owned()]));
}
