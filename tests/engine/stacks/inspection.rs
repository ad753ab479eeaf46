//! What a change set is found to do, where CloudFormation tells only part of it.

use refit::kinds::stack::{StackEdit, Waiting};
use refit::model::{Code, Edit, Grade, Request, Status};
use refit::render::stack::{Part, part};
use refit::sim::{Fault, Rule};

use super::{NESTED, Shop, TEMPLATE};
use crate::engine::{
    account::{assert_has, blockers, error, finding, first, message, refusal, statuses},
    requests::stack,
};

/// With property values, AWS leaves `Source` out once its `Configuration` changes.
const SOURCE: &str = "
Parameters: {Name: {Type: String}}
Resources:
  Alarm: {Type: AWS::CloudWatch::Alarm, Properties: {AlarmDescription: !Ref Name}}
  Source: {Type: AWS::QBusiness::DataSource, Properties: {IndexId: !Ref Name, Configuration: {Seed: !Ref Name}}}
  Topic: {Type: AWS::SNS::Topic, Properties: {DisplayName: !Ref Name}}
";
const RENAME: &str = "template_parameters = { Name = 'new' }";

fn with_template(template: &str) -> String {
    format!("[[stack]]\nname = 'app'\nparameters = {{ Name = 'orders' }}\ntemplate = '''{template}'''\n")
}

fn execute(name: &str) -> Request {
    let wish = StackEdit { waiting: Some(Waiting::Execute(name.into())), ..StackEdit::default() };
    stack("app", Edit { stack: wish, ..Edit::default() })
}

#[tokio::test(start_paused = true)]
async fn resource_that_is_left_out_of_the_reply_with_values_is_still_a_replacement_on_any_page() {
    for paging in ["", "page_size = 1\n"] {
        let shop = Shop::of(&format!("{paging}{}", with_template(SOURCE))).await;
        let diff = shop.diff(RENAME).await;
        assert_has(
            &diff,
            "± Source AWS::QBusiness::DataSource replaced\nConfiguration\nIndexId forces replacement",
        );
        assert_has(&diff, "DisplayName orders → new");
        assert!(shop.runs_without_consent(RENAME).await.is_none());
        assert_eq!((shop.parameter("Name").as_str(), shop.calls("ExecuteChangeSet")), ("orders", vec![]));
        assert_eq!((error(&shop.runs(RENAME).await), shop.parameter("Name").as_str()), ("", "new"));
    }
}

#[tokio::test(start_paused = true)]
async fn left_out_replacement_is_found_by_the_run_in_a_nested_stack_and_in_a_waiting_change_set() {
    let theirs = "[[stack.change_set]]\nname = 'theirs'\nparameters = { Name = 'new' }";
    let shop = Shop::of(&(with_template(SOURCE) + theirs)).await;
    assert!(shop.change(&execute("theirs")).await.has_risk(Code::Replacement));

    shop.sim.inject(Rule::on("CreateChangeSet", Fault::Deny).times(1));
    assert_has(&finding(&first(&shop.runs(RENAME).await).findings, Code::Stale).message, "replaces Source");
    assert_eq!(shop.calls("ExecuteChangeSet"), []);

    let shop =
        Shop::of(&NESTED.replace("{QueueName: !Ref Name", "{Configuration: !Ref Name, QueueName: !Ref Name"))
            .await;
    assert_has(shop.diff(RENAME).await, "it replaces Child/Queue");
}

#[tokio::test(start_paused = true)]
async fn values_that_only_the_preview_or_only_the_run_can_read_hold_nothing_up() {
    for skip in [1, 3] {
        let shop = Shop::new("").await;
        shop.sim.edit(|fleet| fleet.timing.change_set = 0);
        shop.sim.inject(Rule::on("DescribeChangeSet", refusal()).skip(skip).times(1));
        let preview = shop.preview(&shop.request("template_parameters = { QueueName = 'new' }")).await;
        assert!(preview.plan.changes[0].has_risk(Code::Replacement));
        assert_eq!((error(&shop.apply(preview).await), shop.parameter("QueueName").as_str()), ("", "new"));
        assert_eq!(shop.calls("DescribeChangeSet")[skip].params["IncludePropertyValues"], "true");
    }
}

#[tokio::test(start_paused = true)]
async fn value_that_has_moved_since_the_preview_makes_it_stale() {
    let shop = Shop::of(NESTED).await;
    shop.edit_nested("{QueueName", "{DelaySeconds: 1, QueueName");
    let preview = shop.preview(&shop.request("tags = { Env = 'prod' }")).await;
    shop.edit_nested("DelaySeconds: 1", "DelaySeconds: 2");
    assert_eq!((error(&shop.apply(preview).await), shop.calls("ExecuteChangeSet")), ("stale", vec![]));
}

#[tokio::test(start_paused = true)]
async fn new_resource_is_never_a_replacement() {
    let shop = Shop::new("").await;
    shop.write(
        "app.yaml",
        &format!("{TEMPLATE}  Topic: {{Type: AWS::SNS::Topic, Properties: {{TopicName: news}}}}\n"),
    );
    let report = shop.runs_without_consent("template = 'app.yaml'").await.unwrap();
    assert_eq!((statuses(&report), shop.app().logical_ids().len()), (vec![Status::Applied], 3));
}

#[tokio::test(start_paused = true)]
async fn failed_validation_names_the_resource_and_the_cause_wherever_it_is_met() {
    let cause =
        "Queue (AWS::SQS::Queue): Resource of type 'AWS::SQS::Queue' with identifier 'new' already exists";
    let taken = "taken_names = ['new']\n";
    let queue = "Parameters: {Name: {Type: String}}\n\
                 Resources: {Queue: {Type: AWS::SQS::Queue, Properties: {QueueName: !Ref Name}}}";
    for fleet in [with_template(queue), NESTED.to_owned()] {
        let shop = Shop::of(&format!("{taken}{fleet}")).await;
        let change = shop.plans(RENAME).await;
        let told = &finding(&change.findings, Code::ChangeSet).message;
        assert_has(told, cause);
        assert!(!told.contains("DescribeEvents"), "{told}");
        assert_eq!((blockers(&change), shop.change_sets()), (vec![Code::ChangeSet], vec![]));

        shop.sim.inject(Rule::on("DescribeEvents", Fault::Deny));
        let change = shop.plans(RENAME).await;
        assert_has(
            &finding(&change.findings, Code::ChangeSet).message,
            "cloudformation:DescribeEvents is denied",
        );
        assert_eq!(blockers(&change), [Code::ChangeSet]);
    }
    let shop = Shop::of(taken).await;
    shop.write("app.yaml", queue);
    assert_has(message(&shop.runs(&format!("template = 'app.yaml'; {RENAME}")).await), cause);
    assert!(shop.app().is_deleted());
}

#[tokio::test(start_paused = true)]
async fn secret_that_validation_quotes_is_masked() {
    let secret = "Parameters: {Name: {Type: String, NoEcho: true}}\n\
                  Resources: {Queue: {Type: AWS::SQS::Queue, Properties: {QueueName: !Ref Name}}}";
    let shop = Shop::of(&format!("taken_names = ['hunter2']\n{}", with_template(secret))).await;
    assert_has(
        shop.diff("template_parameters = { Name = 'hunter2' }").await,
        "with identifier '****' already",
    );
}

/// One fails the call and one the change set, and each only if it reaches into the nested stack.
fn unreachable_children() -> [String; 2] {
    let exporter = "[[stack]]\nname = 'base'\ntemplate = '''\nResources: {Bucket: {Type: AWS::S3::Bucket}}\n\
                    Outputs: {Url: {Value: 'https://templates.example/child', Export: {Name: url}}}\n'''\n[[stack]]";
    let imported =
        NESTED.replace("TemplateURL: https://templates.example/child", "TemplateURL: !ImportValue url");
    let selecting = NESTED
        .replacen("{Name: {Type: String}}", "{Name: {Type: String}, Ids: {Type: CommaDelimitedList}}", 1)
        .replace("{QueueName: !Ref Name", "{Zone: !Select [0, !Ref Ids], QueueName: !Ref Name")
        .replace(
            "{Name: !Ref Name}\n",
            "{Name: !Ref Name, Ids: !GetAtt Net.Ids}\n  Net: {Type: AWS::EC2::VPC}\n",
        );
    [imported.replacen("[[stack]]", exporter, 1), selecting]
}

#[tokio::test(start_paused = true)]
async fn nested_stack_that_no_change_set_can_reach_into_is_a_replacement_risk() {
    for (fleet, why) in unreachable_children().into_iter().zip(["supported URL", "Fn::Select cannot select"])
    {
        let shop = Shop::of(&fleet).await;
        let keys = "tags = { Env = 'prod' }";
        let change = shop.plans(keys).await;
        let risk = finding(&change.findings, Code::Replacement);
        assert_has(&risk.message, "nested stack Child was not inspected");
        assert_has(&risk.message, why);
        assert_eq!((risk.grade, shop.change_sets()), (Grade::Risk, vec![]));
        assert!(shop.runs_without_consent(keys).await.is_none());
        assert_eq!(error(&shop.runs(keys).await), "");
        assert_eq!(shop.sim.stack("app-child").unwrap().tags["Env"], "prod");

        let for_review = format!("{RENAME}; create_changeset = true; changeset_name = 'ours'");
        assert_eq!(error(&shop.runs_without_consent(&for_review).await.unwrap()), "");
        assert!(shop.is_settled(&for_review).await);
        assert!(shop.change(&execute("ours")).await.has_risk(Code::Replacement));
    }
}

#[tokio::test(start_paused = true)]
async fn nested_stack_that_only_the_run_finds_out_of_reach_is_not_updated() {
    for fleet in unreachable_children() {
        let shop = Shop::of(&fleet).await;
        shop.sim.inject(Rule::on("CreateChangeSet", Fault::Deny).times(1));
        let report = shop.runs_without_consent("tags = { Env = 'prod' }").await.unwrap();
        assert!(report.error.is_some());
        assert_eq!((shop.calls("ExecuteChangeSet"), shop.change_sets()), (vec![], vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn stack_whose_nested_stack_no_change_set_can_reach_into_can_be_created() {
    for fleet in unreachable_children() {
        let shop = Shop::of(&fleet).await;
        shop.write("app.yaml", &shop.app().template);
        let report = shop.run(&shop.request_for("twin", &format!("template = 'app.yaml'; {RENAME}"))).await;
        assert_eq!(
            (error(&report), shop.sim.stack("twin").unwrap().status.as_str()),
            ("", "CREATE_COMPLETE")
        );
    }
}

#[tokio::test(start_paused = true)]
async fn resource_whose_drift_is_unknown_is_not_counted_as_drifted() {
    let shop = Shop::new("undetectable = { Setting = 'Rate exceeded' }").await;
    let key = shop.plans("tags = { Env = 'prod' }").await.key;
    let (rows, _) = (shop.session)
        .observe(|lookup| part(Part::Drift, lookup.stack(&key).value()??, lookup).value())
        .await;
    let told = rows.unwrap().iter().map(|(line, _)| line.text() + "\n").collect::<String>();
    assert_has(&told, "1 in sync, 0 not, 1 could not be checked");
    assert_has(&told, "UNKNOWN\n  Rate exceeded");
}
