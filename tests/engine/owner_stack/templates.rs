//! The ways in which a template can give an instance its type.

use refit::{
    model::{Code, Status},
    sim::{Fault, Rule},
};

use super::{SHARED, executions, first_one, fleet, risks, shared, size, through_owner};
use crate::engine::{
    account::{Account, assert_has, blockers, finding, statuses},
    requests::{NEW, OLD, named},
};

/// With `web-1`'s type written in another way.
fn first_is(value: &str) -> String {
    let more = "Mappings: {Types: {t3.small: {Web: t3.small}, m7i.large: {Web: m5.large}}}\n\
                Conditions: {Always: !Equals [a, a]}\n";
    SHARED.replacen("!Ref Size", value, 1) + more
}

#[tokio::test(start_paused = true)]
async fn a_reference_is_followed_in_every_notation() {
    let json = r#"{"Parameters": {"Size": {"Type": "String", "Default": "t3.small"}},
        "Resources": {"A": {"Type": "AWS::EC2::Instance", "Properties": {"InstanceType": {"Ref": "Size"}}}}}"#;
    let extended = format!("Transform: AWS::LanguageExtensions\n{SHARED}");
    for template in [json, &first_is("{Ref: Size}"), &first_is("!Ref \"Size\""), &extended] {
        let account = Account::new(&fleet(template, &[""; 3])).await;
        assert_eq!(statuses(&account.run(&first_one()).await), [Status::Applied], "{template}");
        assert_eq!((size(&account), account.instance("web-1").instance_type), (NEW.into(), NEW.into()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_type_that_is_no_parameter_gets_the_place_to_edit() {
    for (value, what) in [
        ("t3.small", "is t3.small"),
        ("!FindInMap [Types, !Ref Size, Web]", "is computed by Fn::FindInMap"),
        ("!If [Always, !Ref Size, t3.nano]", "is computed by Fn::If"),
        ("{'Fn::Sub': '${Size}'}", "is computed by Fn::Sub"),
        ("'{{resolve:ssm:size}}'", "is a dynamic reference"),
    ] {
        let account = Account::new(&fleet(&first_is(value), &[""; 3])).await;
        let change = account.change(&first_one()).await;
        assert_eq!(blockers(&change), [Code::Owner]);
        let place = format!("in stack app, Resources.A.Properties.InstanceType (line 7) {what}");
        assert_has(&finding(&change.findings, Code::Owner).message, &place);
        account.assert_no_writes();
    }
}

#[tokio::test(start_paused = true)]
async fn a_template_that_was_edited_as_advised_blocks_no_more() {
    for value in [OLD, "!FindInMap [Types, !Ref Size, Web]"] {
        let account = Account::new(&fleet(&first_is(value), &[""; 3])).await;
        assert_eq!(account.preview(&named("web-1", through_owner(OLD))).await.plan.changes, []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_parameter_that_cannot_take_the_type_blocks() {
    for (declared, code, why) in [
        (
            "Type: String, AllowedValues: [t3.small, t3.large]",
            Code::Parameter,
            "Size cannot be \"m7i.large\"",
        ),
        ("Type: 'AWS::SSM::Parameter::Value<String>'", Code::Owner, "from Parameter Store"),
        ("Type: String, NoEcho: true", Code::Owner, "Parameters.Size (line 2) is NoEcho"),
    ] {
        let account = Account::new(&fleet(&SHARED.replace("Type: String", declared), &[""; 3])).await;
        let change = account.change(&first_one()).await;
        assert_eq!(blockers(&change), [code]);
        assert_has(&finding(&change.findings, code).message, why);
        account.assert_no_writes();
    }
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_read_blocks_and_never_falls_back_to_a_resize_in_place() {
    for call in ["GetTemplate", "ListStackResources", "DescribeStacks"] {
        let account = shared([""; 3]).await;
        account.sim.inject(Rule::on(call, Fault::Deny));
        assert_eq!(blockers(&account.change(&first_one()).await), [Code::Unknown], "{call}");
    }
    let account = shared([""; 3]).await;
    account.sim.edit(|fleet| fleet.stack_mut("app").unwrap().template = "Resources: [".into());
    assert_has(&account.change(&first_one()).await.findings[0].message, "cannot parse the template");
}

#[tokio::test(start_paused = true)]
async fn the_change_set_shows_what_a_mapping_or_a_loop_resizes_too() {
    let account = Account::new(&fleet(&first_is("!FindInMap [Types, !Ref Size, Web]"), &[""; 3])).await;
    let request = named("web-2", through_owner(NEW));
    let change = account.change(&request).await;
    assert_eq!(Vec::from_iter(change.resized().iter().map(|it| &it.after)), ["m5.large", NEW]);
    assert_eq!(statuses(&account.run(&request).await), [Status::Applied]);

    let looped = "  Fn::ForEach::More: [Name, [D], {'${Name}': {Type: AWS::EC2::Instance, Properties: {InstanceType: !Ref Size}}}]\n";
    let template = format!("Transform: AWS::LanguageExtensions\n{SHARED}{looped}");
    let account = Account::new(&fleet(&template, &[""; 4])).await;
    let change = account.change(&first_one()).await;
    assert_eq!(Vec::from_iter(change.resized().iter().map(|it| it.label())), ["web-1", "web-2", "web-4"]);
    let change = account.change(&named("web-4", through_owner(NEW))).await;
    assert_has(&change.findings[0].message, "Resources.D is made by a transform");
}

#[tokio::test(start_paused = true)]
async fn a_real_replacement_keeps_its_risk() {
    let queue = format!("{SHARED}  Queue: {{Type: AWS::SQS::Queue, Properties: {{QueueName: !Ref Size}}}}\n");
    let user_data = SHARED.replacen("!Ref Size", "!Ref Size\n      UserData: !Ref Size", 1);
    for (template, keys, what) in [
        (&*queue, "", "it replaces Queue"),
        (&user_data, "", "it may replace A"),
        (SHARED, "root_device = 'instance-store'", "CloudFormation replaces web-2"),
    ] {
        let account = Account::new(&fleet(template, &["", keys, ""])).await;
        let change = account.change(&first_one()).await;
        assert_eq!(risks(&change), [Code::Downtime, Code::Replacement], "{what}");
        assert_has(&finding(&change.findings, Code::Replacement).message, what);
    }
}

fn nested(passed: &str, declared: &str) -> String {
    format!(
        r#"
[templates]
"https://templates.example/tier" = '''
Parameters:
  Kind: {{Type: String, Default: t3.small{declared}}}
Resources:
  Server: {{Type: AWS::EC2::Instance, Properties: {{InstanceType: !Ref Kind}}}}
'''
[[instance]]
name = "web-1"
stack = "app-tier"
[[instance]]
name = "web-2"
stack = "app"
[[stack]]
name = "app"
template = '''
Parameters:
  Size: {{Type: String, Default: t3.small}}
Resources:
  Own: {{Type: AWS::EC2::Instance, Properties: {{InstanceType: !Ref Size}}}}
  Tier:
    Type: AWS::CloudFormation::Stack
    Properties:
      TemplateURL: https://templates.example/tier
      Parameters: {{{passed}}}
'''
[[stack]]
name = "app-tier"
parent = "app"
logical_id = "Tier"
"#
    )
}

#[tokio::test(start_paused = true)]
async fn a_parameter_is_followed_up_to_the_root_and_down_again() {
    for name in ["web-1", "web-2"] {
        let account = Account::new(&nested("Kind: !Ref Size", "")).await;
        let request = named(name, through_owner(NEW));
        let change = account.change(&request).await;
        assert_eq!(
            (change.label(), risks(&change), change.resized().len()),
            ("app", vec![Code::Downtime], 2)
        );
        assert_eq!(statuses(&account.run(&request).await), [Status::Applied]);
        assert_eq!((account.fleet(), executions(&account)), (vec!["m7i.large running".to_owned(); 2], 1));
        assert_eq!(account.preview(&request).await.plan.changes, []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_nested_parameter_that_the_root_does_not_decide_blocks() {
    for (passed, declared, why) in [
        (
            "Kind: t3.small",
            "",
            "in stack app, Resources.Tier.Properties.Parameters.Kind (line 9) is t3.small",
        ),
        ("", "", "is not set"),
        ("Kind: !Ref Size", ", AllowedValues: [t3.small]", "Kind of nested stack app-tier cannot be"),
    ] {
        let change = Account::new(&nested(passed, declared)).await.change(&first_one()).await;
        assert!(change.has_blocker());
        assert_has(&change.findings[0].message, why);
    }
}
