//! Templates and parameters that AWS does not give back as they were sent, and transforms.

use refit::{
    model::{Code, Grade, Status},
    sim::{Fault, Rule},
};

use super::{NESTED, Shop, TEMPLATE};
use crate::engine::account::{assert_has, blockers, error, finding, message, statuses};

const LOOP: &str = "Transform: AWS::LanguageExtensions
Parameters: {Names: {Type: CommaDelimitedList}}
Resources:
  Fn::ForEach::Topics:
    - Name
    - !Ref Names
    - Topic${Name}: {Type: AWS::SNS::Topic, Properties: {DisplayName: !Sub 'Hello ${Name}'}}
";
const FUNCTION: &str = "Transform: AWS::Serverless-2016-10-31
Resources:
  Api: {Type: AWS::Serverless::Function, Properties: {Handler: main}}
";
const GIVEN: &str = "template = 'app.yaml'";
const ADD_NAME: &str = "template_parameters = { Names = 'A,B' }";
const TAG: &str = "tags = { Env = 'prod' }";

async fn deployed(template: &str) -> Shop {
    let shop = Shop::of(&format!(
        "[[stack]]\nname = 'app'\nparameters = {{ Names = 'A' }}\ntemplate = '''\n{template}'''"
    ))
    .await;
    shop.write("app.yaml", template);
    shop
}

#[tokio::test(start_paused = true)]
async fn nested_template_that_has_changed_is_deployed_though_the_parent_reads_the_same() {
    let shop = Shop::of(NESTED).await;
    shop.write("app.yaml", &shop.app().template);
    assert!(shop.is_settled(GIVEN).await);
    shop.edit_nested("Resources:\n", "Resources:\n  Topic: {Type: AWS::SNS::Topic}\n");
    assert_has(shop.diff(GIVEN).await, "+ Topic AWS::SNS::Topic");
    assert_eq!(statuses(&shop.runs(GIVEN).await), [Status::Applied]);
    assert!(shop.sim.stack("app-child").unwrap().logical_ids().contains(&"Topic"));
    assert!(shop.is_settled(GIVEN).await);
}

#[tokio::test(start_paused = true)]
async fn change_set_left_for_review_is_made_again_once_a_nested_template_has_changed() {
    let shop = Shop::of(NESTED).await;
    shop.write("app.yaml", &shop.app().template);
    let keys = format!("{GIVEN}; {TAG}; create_changeset = true");
    shop.runs(&keys).await;
    assert!(shop.is_settled(&keys).await);
    shop.edit_nested("Resources:\n", "Resources:\n  Topic: {Type: AWS::SNS::Topic}\n");
    assert_eq!((statuses(&shop.runs(&keys).await), shop.change_sets().len()), (vec![Status::Applied], 1));
    assert!(shop.is_settled(&keys).await);
}

#[tokio::test(start_paused = true)]
async fn same_template_is_no_change_but_unchecked_where_no_change_set_may_be_made() {
    let shop = Shop::new("").await;
    let read_only = shop.open(|setup| setup.read_only = true).await;
    shop.sim.inject(Rule::on("CreateChangeSet", Fault::Deny));
    for session in [&read_only, &shop.session] {
        let plan = session.preview(&shop.request(GIVEN)).await.unwrap().plan;
        assert_eq!(plan.changes, []);
        assert_has(&finding(&plan.remarks[0].findings, Code::Unchecked).message, "nested template");
    }
    shop.sim.clear_faults();
    shop.sim.inject(Rule::on("CreateChangeSet", Fault::refuse(500, "InternalFailure", "try again")));
    assert_eq!(blockers(&shop.plans(GIVEN).await), [Code::Unknown]);
}

#[tokio::test(start_paused = true)]
async fn protection_is_set_beside_a_secret_that_turns_out_to_be_the_same() {
    let shop = Shop::new("").await;
    let keys = format!(
        "template_parameters = {{ Password = '{}' }}; termination_protection = true",
        super::PASSWORD
    );
    assert_eq!((error(&shop.runs(&keys).await), shop.app().termination_protection), ("", true));
}

#[tokio::test(start_paused = true)]
async fn language_extensions_are_expanded_afresh_for_a_tag_and_for_a_parameter() {
    let shop = deployed(LOOP).await;
    for keys in [TAG, ADD_NAME] {
        assert_eq!((error(&shop.runs(keys).await), shop.app().template.as_str()), ("", LOOP));
    }
    assert_eq!(shop.app().logical_ids(), ["TopicA", "TopicB"]);
}

#[tokio::test(start_paused = true)]
async fn preview_of_a_new_stack_names_the_loop_that_it_cannot_expand() {
    let shop = Shop::of("").await;
    shop.write("app.yaml", LOOP);
    let keys = format!("{GIVEN}; {ADD_NAME}");
    assert_has(shop.diff(&keys).await, "the resources of Fn::ForEach::Topics are not listed");
    assert_eq!(error(&shop.runs_without_consent(&keys).await.unwrap()), "");
    assert_eq!(shop.app().logical_ids(), ["TopicA", "TopicB"]);
}

#[tokio::test(start_paused = true)]
async fn template_that_may_be_damaged_or_is_too_long_is_asked_for_and_never_sent_back() {
    let greeting = LOOP.replace("Hello", "Grüße");
    let long = format!("{LOOP}{}", "# padding\n".repeat(6000));
    for (template, remedy) in [(&greeting, "--template FILE"), (&long, "--template URL")] {
        let shop = deployed(template).await;
        for keys in [TAG, ADD_NAME] {
            let change = shop.plans(keys).await;
            assert_eq!((blockers(&change), change.fields.len()), (vec![Code::Template], 1));
            assert_has(finding(&change.findings, Code::Template).remedy.as_ref().unwrap(), remedy);
        }
        assert!(shop.is_settled("template_parameters = { Names = 'A' }").await);
        shop.assert_no_writes();
    }
    let shop = deployed(&greeting).await;
    assert_eq!(error(&shop.runs(&format!("{GIVEN}; {ADD_NAME}")).await), "");
    assert_eq!((shop.app().template, shop.app().logical_ids().len()), (greeting, 2));
}

#[tokio::test(start_paused = true)]
async fn tag_needs_no_permission_to_read_the_template() {
    for read in ["GetTemplateSummary", "GetTemplate"] {
        let shop = deployed(LOOP).await;
        shop.sim.inject(Rule::on(read, Fault::Deny));
        assert_has(&finding(&shop.plans(TAG).await.findings, Code::Unchecked).message, read);
        assert_eq!((error(&shop.runs(TAG).await), shop.app().tags.len()), ("", 1));
    }
}

#[tokio::test(start_paused = true)]
async fn letters_that_aws_cannot_give_back_are_no_difference_but_a_change_to_them_is_deployed() {
    let template = "Parameters: {Names: {Type: String}}\n\
                    Resources:\n  Topic: {Type: AWS::SNS::Topic, Properties: {DisplayName: Grüße}}\n";
    let shop = deployed(template).await;
    let plan = shop.preview(&shop.request(GIVEN)).await.plan;
    assert_eq!((plan.changes, plan.remarks), (vec![], vec![]));
    shop.write("app.yaml", &template.replace("Grüße", "Größe"));
    assert_has(shop.diff(GIVEN).await, "DisplayName Grüße → Größe");
    assert_eq!(error(&shop.runs(GIVEN).await), "");
    assert_has(shop.app().template, "Größe");
}

#[tokio::test(start_paused = true)]
async fn list_is_compared_without_the_spaces_that_aws_trims_and_other_text_keeps_them() {
    let template = "Parameters:\n  Names: {Type: CommaDelimitedList}\n  Ports: {Type: List<Number>, Default: '1, 2'}\n  \
                    Note: {Type: String, Default: x}\n\
                    Resources:\n  Queue: {Type: AWS::SQS::Queue, Properties: {A: !Ref Names, B: !Ref Ports, C: !Ref Note}}\n";
    let keys = format!("{GIVEN}; template_parameters = {{ Names = ' a, b c ,d', Note = 'a, b' }}");
    for shop in [deployed(template).await, Shop::of("").await] {
        shop.write("app.yaml", template);
        assert_eq!(error(&shop.runs(&keys).await), "");
        assert_eq!(["Names", "Ports", "Note"].map(|key| shop.parameter(key)), ["a,b c,d", "1,2", "a, b"]);
        assert!(shop.is_settled(&keys).await);
        assert!(shop.is_settled("template_parameters = { Ports = '1 , 2' }").await);
    }
}

#[tokio::test(start_paused = true)]
async fn role_that_sam_adds_is_a_capability_risk_in_a_new_stack_as_in_an_update() {
    let shop = Shop::of("").await;
    shop.write("app.yaml", FUNCTION);
    assert_has(&finding(&shop.plans(GIVEN).await.findings, Code::Capabilities).message, "role for Api");
    assert!(shop.runs_without_consent(GIVEN).await.is_none());
    shop.assert_no_writes();
    assert_eq!(error(&shop.runs(GIVEN).await), "");
    assert_eq!(
        (shop.app().logical_ids(), shop.app().capabilities),
        (vec!["Api", "ApiRole"], vec!["CAPABILITY_IAM".into()])
    );

    let shop = Shop::of("stack = [{ name = 'app' }]").await;
    shop.write("app.yaml", FUNCTION);
    assert!(shop.plans(GIVEN).await.has_risk(Code::Capabilities));

    let shop = Shop::of("").await;
    shop.write("app.yaml", &FUNCTION.replace("Handler", "Role: 'arn:role', Handler"));
    assert_eq!(error(&shop.runs_without_consent(GIVEN).await.unwrap()), "");
    assert_eq!(shop.app().capabilities, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn capability_that_only_the_run_can_find_is_granted_by_consent_and_not_without() {
    let url = "https://templates.example/inner";
    let parent = format!(
        "Resources: {{Child: {{Type: AWS::CloudFormation::Stack, Properties: {{TemplateURL: '{url}'}}}}}}"
    );
    let named_role = "Resources: {Role: {Type: AWS::IAM::Role, Properties: {RoleName: deploy}}}";
    for (inner, keys) in [(FUNCTION, format!("template_url = '{url}'")), (named_role, GIVEN.to_owned())] {
        let shop = Shop::of("").await;
        shop.sim.edit(|fleet| _ = fleet.templates.insert(url.into(), inner.into()));
        shop.write("app.yaml", &parent);
        assert_has(shop.diff(&keys).await, "--allow capabilities");
        assert_has(message(&shop.runs_without_consent(&keys).await.unwrap()), "Requires capabilities");
        assert!(shop.sim.stack("app").is_none_or(|app| app.is_deleted()));
        assert_eq!((error(&shop.runs(&keys).await), shop.app().status.as_str()), ("", "CREATE_COMPLETE"));
    }
}

#[tokio::test(start_paused = true)]
async fn stack_that_something_else_deploys_gets_a_warning_that_names_it() {
    let metadata = format!(
        "template = '''\n{TEMPLATE}  CDKMetadata: {{Type: AWS::CDK::Metadata}}'''\nparameters = {{ Password = 'x' }}"
    );
    for (name, more, owner) in [
        ("StackSet-baseline-0f5c3a1e-7b1d-4c58-9a55-2f1c6d0e8b44", "", Some("a stack set")),
        ("SC-111122223333-pp-abcdefghijklm", "", Some("Service Catalog")),
        ("app", "tags = { 'aws:servicecatalog:productArn' = 'arn:x' }", Some("Service Catalog")),
        ("app", "parameters = { BootstrapVersion = '/cdk-bootstrap/hnb659fds/version' }", Some("the CDK")),
        ("app", &metadata, Some("the CDK")),
        ("app", "parameters = { BootstrapVersion = '2' }", None),
    ] {
        let shop = Shop::of(&format!("[[stack]]\nname = '{name}'\n{more}")).await;
        for keys in [TAG, "state = 'absent'"] {
            let change = shop.change(&shop.request_for(name, keys)).await;
            let warning =
                change.findings.iter().find(|it| (it.code, it.grade) == (Code::Managed, Grade::Warning));
            assert_eq!(warning.and_then(|it| it.message.split(" manages").next()), owner, "{name} {keys}");
            assert_eq!(error(&shop.run(&shop.request_for(name, keys)).await), "");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn remedy_for_a_failed_stack_says_what_it_deletes_and_never_deletes_one_that_may_be_in_use() {
    for (status, says, never) in [
        ("CREATE_FAILED", "a rollback would delete it all", "rollback-stack"),
        ("UPDATE_FAILED", "deletes a stack that was never complete", "refit terminate"),
        ("UPDATE_ROLLBACK_FAILED", "continue-update-rollback --stack-name arn:", "refit terminate"),
        ("IMPORT_ROLLBACK_FAILED", "may still be in use", "refit terminate"),
        ("ROLLBACK_COMPLETE", "lists what would go, then deletes it", "rollback-stack"),
    ] {
        let shop = Shop::new(&format!("status = '{status}'")).await;
        let remedy =
            finding(&shop.plans(TAG).await.findings, Code::WrongState).remedy.clone().unwrap().to_string();
        assert!(remedy.contains(says) && !remedy.contains(never), "{status}: {remedy}");
    }
}
