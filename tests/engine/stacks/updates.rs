//! Previewing and applying an update.

use std::time::Duration;

use refit::kinds::stack::StackPlan;
use refit::model::{Code, Event, Grade, Status, Unstored};
use refit::render;
use refit::sim::{Fault, Rule};

use super::{NESTED, PASSWORD, Shop, TEMPLATE};
use crate::engine::account::{assert_has, blockers, error, finding, first, message, statuses};

const RESIZE: &str = "template_parameters = { Size = '2' }";

#[tokio::test(start_paused = true)]
async fn untouched_parameters_keep_their_values_and_the_mask_is_never_sent() {
    for (keys, size) in [
        (RESIZE, "2"),
        ("tags = { Env = 'prod' }", "1"),
        ("template = 'app.yaml'; tags = { Env = 'prod' }", "1"),
    ] {
        let shop = Shop::new("").await;
        assert!(!shop.diff(keys).await.contains("Password"));
        assert_eq!(statuses(&shop.runs(keys).await), [Status::Applied]);
        assert_eq!([shop.parameter("Size"), shop.parameter("Password")], [size, PASSWORD]);
        assert!(
            shop.calls("CreateChangeSet")
                .iter()
                .all(|call| call.params.values().all(|value| value != "****"))
        );
        assert!(shop.is_settled(keys).await);
    }
}

#[tokio::test(start_paused = true)]
async fn tags_are_merged_and_go_only_when_purged() {
    let shop = Shop::new("").await;
    shop.runs("tags = { Env = 'prod' }").await;
    assert_eq!(Vec::from_iter(shop.app().tags.keys()), ["CostCentre", "Env", "Owner"]);
    assert_has(shop.diff("tags = {}; purge_tags = true").await, "- tag Owner payments");
    assert_eq!(error(&shop.runs("tags = {}; purge_tags = true").await), "");
    assert!(shop.app().tags.is_empty());
}

#[tokio::test(start_paused = true)]
async fn one_diff_holds_protection_parameters_tags_template_and_resources() {
    let shop = Shop::new("").await;
    shop.write("app.yaml", &format!("{TEMPLATE}  Topic:\n    Type: AWS::SNS::Topic\n"));
    let keys =
        format!("{RESIZE}; template = 'app.yaml'; tags = {{ Env = 'prod' }}; termination_protection = true");
    let diff = shop.diff(&keys).await;
    for line in [
        "termination protection no → yes",
        "parameter Size 1 → 2",
        "+ tag Env prod",
        "+ Type: AWS::SNS::Topic",
        "~ Queue AWS::SQS::Queue tags",
        "DelaySeconds 1 → 2",
        "+ Topic AWS::SNS::Topic",
    ] {
        assert_has(&diff, line);
    }
    assert_eq!(shop.writes(), ["app CreateChangeSet", "app DeleteChangeSet"]);
}

#[tokio::test(start_paused = true)]
async fn replacing_or_removing_a_resource_is_a_risk() {
    let shop = Shop::new("").await;
    let renamed = shop.plans("template_parameters = { QueueName = 'new' }").await;
    assert_eq!(finding(&renamed.findings, Code::Replacement).message, "it replaces Queue");
    shop.write("app.yaml", TEMPLATE.split("  Setting:").next().unwrap());
    let removed = shop.plans("template = 'app.yaml'").await;
    assert_eq!(finding(&removed.findings, Code::Replacement).message, "it removes Setting");
    assert!(renamed.has_risk(Code::Replacement) && removed.has_risk(Code::Replacement));
    assert!(!shop.plans(RESIZE).await.has_risk(Code::Replacement));
}

#[tokio::test(start_paused = true)]
async fn capability_is_a_risk_until_the_request_or_the_stack_has_it() {
    let shop = Shop::new("").await;
    shop.write("app.yaml", &format!("{TEMPLATE}  Role:\n    Type: AWS::IAM::Role\n"));
    assert!(shop.plans("template = 'app.yaml'").await.has_risk(Code::Capabilities));
    assert!(
        !shop
            .plans("template = 'app.yaml'; capabilities = ['CAPABILITY_NAMED_IAM']")
            .await
            .has_risk(Code::Capabilities)
    );
    assert_eq!(error(&shop.runs("template = 'app.yaml'").await), "");
    assert_eq!(shop.plans(RESIZE).await.findings, []);
    assert_eq!(error(&shop.runs("tags = { Env = 'prod' }").await), "");
}

#[tokio::test(start_paused = true)]
async fn capability_that_only_a_nested_template_needs_is_a_risk() {
    let shop = Shop::of(NESTED).await;
    shop.sim.edit(|fleet| {
        fleet.templates.values_mut().for_each(|text| text.push_str("  Role: {Type: AWS::IAM::Role}\n"))
    });
    let change = shop.plans("tags = { Env = 'prod' }").await;
    assert_eq!((change.has_risk(Code::Capabilities), blockers(&change)), (true, vec![]));
}

#[tokio::test(start_paused = true)]
async fn replacement_inside_a_nested_stack_is_shown_and_the_child_points_to_its_root() {
    let shop = Shop::of(NESTED).await;
    let keys = "template_parameters = { Name = 'new' }";
    let diff = shop.diff(keys).await;
    assert_has(&diff, "QueueName orders → new forces replacement");
    assert_has(&diff, "it replaces Child/Queue");
    let direct = shop.change(&shop.request_for("app-child", keys)).await;
    assert_has(&finding(&direct.findings, Code::NestedStack).message, "root stack app");
    assert_eq!(error(&shop.runs(keys).await), "");
    assert_eq!(shop.sim.stack("app-child").unwrap().parameters["Name"], "new");

    shop.reject("taken", "that name is taken");
    let report = shop.runs("template_parameters = { Name = 'taken' }").await;
    assert_has(message(&report), "Child/Queue (AWS::SQS::Queue) failed: that name is taken");
}

#[tokio::test(start_paused = true)]
async fn nested_stack_that_cannot_be_inspected_is_named_and_its_hidden_replacement_is_refused() {
    let shop = Shop::of(NESTED).await;
    shop.deny_reading_the_child();
    let preview = shop.preview(&shop.request("template_parameters = { Name = 'new' }")).await;
    let risk = finding(&preview.plan.changes[0].findings, Code::Replacement);
    assert_has(&risk.message, "nested stack Child was not inspected");
    assert_eq!(risk.grade, Grade::Risk);

    let report = shop.apply(preview).await;
    finding(&first(&report).findings, Code::Stale);
    assert_eq!((shop.calls("ExecuteChangeSet"), shop.change_sets()), (vec![], vec![]));
}

#[tokio::test(start_paused = true)]
async fn matching_stack_stays_unchanged_twenty_times_and_keeps_the_change_sets_of_others() {
    let shop = Shop::new("[[stack.change_set]]\nname = 'theirs'\nparameters = { Size = '9' }").await;
    // Only a change set can tell that the secret is the same, and that a comment changes nothing.
    shop.write("app.yaml", &format!("# The shop's queue\n{TEMPLATE}"));
    let keys =
        format!("template = 'app.yaml'; template_parameters = {{ Size = '1', Password = '{PASSWORD}' }}");
    for _ in 0..20 {
        let report = shop.runs(&keys).await;
        assert_eq!((report.outcomes.len(), report.error), (0, None));
    }
    assert_eq!((shop.calls("CreateChangeSet").len(), shop.change_sets()), (20, vec!["theirs".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn change_set_with_no_resource_changes_is_not_taken_for_empty() {
    let shop = Shop::new("").await;
    shop.write("app.yaml", &format!("{TEMPLATE}Outputs:\n  Url:\n    Value: !Ref Queue\n"));
    assert_has(shop.diff("template = 'app.yaml'").await, "no resource changes");
    shop.runs("template = 'app.yaml'").await;
    assert_has(shop.app().template, "Outputs");
}

#[tokio::test(start_paused = true)]
async fn setting_that_cloudformation_would_drop_is_refused() {
    let shop = Shop::new("").await;
    let change = shop.plans("role_arn = 'arn:aws:iam::111122223333:role/deploy'").await;
    assert_has(&finding(&change.findings, Code::ChangeSet).message, "would not store role");
    assert!(change.has_blocker());
}

#[tokio::test(start_paused = true)]
async fn role_topics_policy_and_template_url_are_applied_once() {
    let shop = Shop::new("").await;
    let url = "https://templates.example/app";
    shop.sim.edit(|fleet| {
        _ = fleet.templates.insert(url.into(), format!("{TEMPLATE}  Topic: {{Type: AWS::SNS::Topic}}\n"))
    });
    shop.write("policy.json", r#"{ "Statement": [{ "Effect": "Deny", "Action": "Update:Replace" }] }"#);
    let keys = format!(
        "template_url = '{url}'; role_arn = 'arn:role'; notification_arns = ['arn:topic']; stack_policy = 'policy.json'"
    );
    assert_has(shop.diff(&keys).await, "+ Topic: {Type: AWS::SNS::Topic}");
    assert_eq!(error(&shop.runs(&keys).await), "");
    let app = shop.app();
    assert_eq!(
        (app.role.as_deref(), &app.topics[..], app.logical_ids().len()),
        (Some("arn:role"), &["arn:topic".to_owned()][..], 3)
    );
    assert_has(app.policy.unwrap(), "Update:Replace");
    assert!(shop.is_settled(&keys).await);
    shop.runs("notification_arns = []").await;
    assert!(shop.app().topics.is_empty());
}

#[tokio::test(start_paused = true)]
async fn undoing_a_first_policy_sets_one_that_allows_every_update() {
    let shop = Shop::new("").await;
    shop.write("policy.json", r#"{ "Statement": [{ "Effect": "Deny", "Action": "Update:Replace" }] }"#);
    shop.runs("stack_policy = 'policy.json'").await;
    assert_eq!(shop.apply(shop.preview_undo().await).await.error, None);
    let policy: serde_json::Value = serde_json::from_str(&shop.app().policy.unwrap()).unwrap();
    let statement =
        serde_json::json!({ "Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*" });
    assert_eq!(policy["Statement"], serde_json::json!([statement]));
}

#[tokio::test(start_paused = true)]
async fn rollback_names_the_first_failure_and_its_status_holds_up_nothing_later() {
    let shop = Shop::new("").await;
    shop.reject("901", "DelaySeconds must be at most 900");
    for _ in 0..2 {
        let report = shop.runs("template_parameters = { Size = '901' }").await;
        assert_eq!((error(&report), shop.app().status.as_str()), ("rolled-back", "UPDATE_ROLLBACK_COMPLETE"));
        assert_has(message(&report), "Queue (AWS::SQS::Queue) failed: DelaySeconds must be at most 900");
    }
    assert!(shop.is_settled("template_parameters = { Size = '1' }").await);
    assert_eq!(statuses(&shop.runs(RESIZE).await), [Status::Applied]);
}

#[tokio::test(start_paused = true)]
async fn apply_streams_the_events_of_its_own_operation_once_each() {
    let shop = Shop::new("").await;
    shop.runs(RESIZE).await;
    let notes = shop
        .events()
        .into_iter()
        .filter_map(|event| if let Event::Note(note) = event { Some(note) } else { None });
    assert_eq!(
        Vec::from_iter(notes),
        [
            "app UPDATE_IN_PROGRESS: User Initiated",
            "Queue UPDATE_IN_PROGRESS",
            "Queue UPDATE_COMPLETE",
            "app UPDATE_COMPLETE_CLEANUP_IN_PROGRESS",
            "app UPDATE_COMPLETE"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn bad_input_is_named_in_the_preview_and_leaves_nothing_behind() {
    let shop = Shop::new("").await;
    shop.write("broken.yaml", "Resources:\n  Queue: [oops\n");
    shop.write("needy.yaml", &TEMPLATE.replace("Parameters:\n", "Parameters:\n  Extra:\n    Type: String\n"));
    shop.write("strict.yaml", &TEMPLATE.replace("Default: 5", "MaxValue: 0"));
    for (keys, code, words) in [
        ("template = 'broken.yaml'", Code::Template, "YAML not well-formed. (line 3)"),
        ("template_url = 'https://templates.example/none'", Code::Template, "Access Denied"),
        ("template = 'needy.yaml'", Code::Parameter, "needs a value for Extra"),
        ("template = 'strict.yaml'", Code::ChangeSet, "not greater than 0"),
        ("template_parameters = { Sise = '2' }", Code::Parameter, "no parameter Sise"),
        ("template_parameters = { Size = '2x' }", Code::Parameter, "is a number"),
        ("template_parameters = { Tier = 'huge' }", Code::Parameter, "cannot be \"huge\""),
        ("template_parameters = { Password = '****' }", Code::Parameter, "the mask"),
        ("tags = { Env = '' }", Code::TagKey, "may not be empty"),
    ] {
        let change = shop.plans(keys).await;
        assert_eq!(blockers(&change), [code], "{keys}");
        assert_has(&finding(&change.findings, code).message, words);
    }
    assert_eq!(shop.writes(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn status_that_allows_no_update_blocks_it() {
    for status in ["ROLLBACK_COMPLETE", "UPDATE_IN_PROGRESS", "UPDATE_ROLLBACK_FAILED", "DELETE_FAILED"] {
        let shop = Shop::new(&format!("status = '{status}'")).await;
        assert_has(&finding(&shop.plans(RESIZE).await.findings, Code::WrongState).message, status);
        shop.assert_no_writes();
    }
}

#[tokio::test(start_paused = true)]
async fn read_only_or_denied_preview_shows_the_local_diff_and_says_so() {
    let shop = Shop::new("").await;
    let read_only = shop.open(|setup| setup.read_only = true).await;
    let unwritten = read_only.preview(&shop.request(RESIZE)).await.unwrap().plan.changes.remove(0);
    shop.assert_no_writes();
    shop.sim.inject(Rule::on("CreateChangeSet", Fault::Deny));
    for change in [unwritten, shop.plans(RESIZE).await] {
        let warning = finding(&change.findings, Code::Unchecked);
        assert_has(&warning.message, "resources were not inspected");
        assert_eq!((warning.grade, change.fields.len()), (Grade::Warning, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn replacement_that_the_preview_could_not_show_is_refused() {
    let shop = Shop::new("").await;
    shop.sim.inject(Rule::on("CreateChangeSet", Fault::Deny).times(1));
    let report = shop.runs("template_parameters = { QueueName = 'new' }").await;
    assert_has(&finding(&first(&report).findings, Code::Stale).message, "replaces Queue");
    assert_eq!((shop.parameter("QueueName").as_str(), shop.change_sets()), ("orders", vec![]));
}

#[tokio::test(start_paused = true)]
async fn apply_refuses_a_change_set_that_differs_from_the_confirmed_one() {
    let shop = Shop::of(NESTED).await;
    let preview = shop.preview(&shop.request("tags = { Env = 'prod' }; termination_protection = true")).await;
    shop.sim.edit(|fleet| {
        fleet.templates.values_mut().for_each(|text| text.push_str("  Topic: {Type: AWS::SNS::Topic}\n"))
    });
    let report = shop.apply(preview).await;
    assert_eq!((error(&report), statuses(&report)), ("stale", vec![Status::Blocked]));
    assert!(
        shop.calls("ExecuteChangeSet").is_empty()
            && shop.change_sets().is_empty()
            && !shop.app().termination_protection
    );
}

#[tokio::test(start_paused = true)]
async fn update_by_somebody_else_since_the_preview_makes_it_stale() {
    let shop = Shop::new("").await;
    let preview = shop.preview(&shop.request("tags = { Env = 'prod' }")).await;
    shop.runs("tags = { Team = 'search' }").await;
    assert_eq!(error(&shop.apply(preview).await), "stale");
    assert!(shop.app().tags.contains_key("Team"));
}

#[tokio::test(start_paused = true)]
async fn scratch_change_set_is_deleted_when_the_preview_is_cancelled_or_fails() {
    let shop = Shop::new("").await;
    let request = shop.request(RESIZE);
    tokio::select! {
        _ = shop.session.preview(&request) => panic!("the preview ended first"),
        () = shop.sim.wait_for(|_| !shop.change_sets().is_empty()) => {}
    }
    let deleted = shop.sim.wait_for(|_| shop.change_sets().is_empty());
    tokio::time::timeout(Duration::from_secs(30), deleted).await.unwrap();
    for rule in [Rule::on("DescribeChangeSet", Fault::Deny), Rule::on("CreateChangeSet", Fault::LoseReply)] {
        shop.sim.clear_faults();
        shop.sim.inject(rule);
        finding(&shop.change(&request).await.findings, Code::Unchecked);
        assert_eq!(shop.change_sets(), [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn scratch_change_set_that_cannot_be_deleted_is_named_and_swept_up_later() {
    let shop = Shop::new("").await;
    shop.sim.inject(Rule::on("DeleteChangeSet", Fault::Deny).times(1));
    let change = shop.plans(RESIZE).await;
    assert_has(&finding(&change.findings, Code::ChangeSet).message, &shop.change_sets()[0]);
    shop.plans(RESIZE).await;
    assert_eq!(shop.change_sets().len(), 1, "it may belong to a preview that is still going");
    shop.sim
        .edit(|fleet| fleet.stack_mut("app").unwrap().change_sets[0].created = jiff::Timestamp::UNIX_EPOCH);
    shop.plans(RESIZE).await;
    assert_eq!(shop.change_sets(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn stack_that_matches_only_while_its_update_lasts_is_not_called_unchanged() {
    let shop = Shop::new("status = 'UPDATE_IN_PROGRESS'").await;
    assert_eq!(blockers(&shop.plans("template_parameters = { Size = '1' }").await), [Code::WrongState]);
}

#[tokio::test(start_paused = true)]
async fn secret_that_reaches_a_nested_stack_is_masked_there_however_it_is_spelt() {
    let fleet = NESTED.replace("QueueName: !Ref Name", "Tags: [{Value: !Ref Name}]").replace(
        "template = '''\nParameters: {Name: {Type: String",
        "template = '''\nParameters: {Name: {NoEcho: true, Type: String",
    );
    let diff = Shop::of(&fleet).await.diff(r#"template_parameters = { Name = 'hunter"2' }"#).await;
    assert_has(&diff, "Tags ****");
    assert!(!diff.contains("hunter") && !diff.contains("orders"), "{diff}");
}

#[tokio::test(start_paused = true)]
async fn template_that_cloudformation_would_not_store_is_never_called_as_requested() {
    let shop = Shop::new("").await;
    shop.write("app.yaml", &TEMPLATE.replace("Default: 5", "Default: 3"));
    let keys = "template = 'app.yaml'; termination_protection = true";
    assert_eq!(blockers(&shop.plans(keys).await), [Code::ChangeSet]);
    assert_has(shop.diff(keys).await, "- Default: 5\n+ Default: 3");
    assert_has(shop.diff(keys).await, "would not store template");

    shop.write("app.yaml", &format!("# A comment\n{TEMPLATE}"));
    let plan = shop.preview(&shop.request("template = 'app.yaml'")).await.plan;
    assert_eq!(finding(&plan.remarks[0].findings, Code::ChangeSet).grade, Grade::Warning);
}

#[tokio::test(start_paused = true)]
async fn template_diff_stands_under_its_row_and_masks_the_default_of_a_secret() {
    let shop = Shop::new("").await;
    let keys = |size| format!("template = 'app.yaml'; template_parameters = {{ Size = '{size}' }}");
    for (size, default, shown) in
        [(2, "hush-1", "+ Default: ****\n"), (3, "'hush-2'", "+ Default: **** (changed)\n")]
    {
        shop.write(
            "app.yaml",
            &TEMPLATE.replace("    NoEcho", &format!("    Default: {default}\n    NoEcho")),
        );
        let diff = shop.diff(&keys(size)).await;
        assert_has(&diff, "template as deployed → app.yaml\n@ line");
        assert_has(&diff, shown);
        assert!(!diff.contains("hush"), "{diff}");
        shop.runs(&keys(size)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn journal_of_an_update_holds_no_outputs_or_credentials() {
    let shop =
        Shop::of("stack = [{ name = 'app', outputs = { Key = 's3cret' }, parameters = { Size = '1' } }]")
            .await;
    shop.runs(RESIZE).await;
    assert_eq!([&shop.parameter("Size"), &shop.app().outputs["Key"]], ["2", "s3cret"]);
    let stored = std::fs::read(shop.setup.paths.data.join("journal.sqlite")).unwrap();
    let stored = String::from_utf8_lossy(&stored);
    assert_has(&stored, "parameters.Size");
    assert!(!stored.contains("s3cret") && !stored.contains("SIMULATED"));
}

#[tokio::test(start_paused = true)]
async fn stack_with_a_tag_of_aws_can_be_updated() {
    let shop = Shop::new("").await;
    shop.sim.edit(|fleet| {
        _ = fleet.stacks[0].tags.insert("aws:servicecatalog:productArn".into(), "arn:x".into())
    });
    assert_eq!(error(&shop.runs("tags = { Env = 'prod' }").await), "");
    assert_eq!([&shop.app().tags["Env"], &shop.app().tags["Owner"]], ["prod", "payments"]);
}

#[tokio::test(start_paused = true)]
async fn presigned_template_url_is_refused_without_being_repeated() {
    let shop = Shop::new("").await;
    let request = shop
        .request("template_url = 'https://b.s3.amazonaws.com/k?X-Amz-Security-Token=hush&X-Amz-Signature=1'");
    let refused = shop.session.preview(&request).await.unwrap_err();
    assert_has(&refused.message, "presigned");
    assert!(!format!("{refused:?}").contains("hush"));
    shop.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn default_of_a_secret_is_masked_in_every_style_of_yaml() {
    for default in
        ["|\n      hush\n      hush", "\"é hush\n      hush\"", ">-\n\n      hush # no comment", "!!str hush"]
    {
        let shop = Shop::new("").await;
        shop.write(
            "app.yaml",
            &TEMPLATE
                .replace("    NoEcho", &format!("    Description: é\n    Default: {default}\n    NoEcho")),
        );
        let diff = shop.diff(&format!("template = 'app.yaml'; {RESIZE}")).await;
        assert!(diff.contains("****") && diff.contains("NoEcho") && !diff.contains("hush"), "{diff}");
    }
}

#[test]
fn template_that_cannot_be_parsed_is_not_shown_if_it_may_hold_a_secret() {
    let aliased = "Shared: &secret {NoEcho: true}\nParameters:\n  Key:\n    <<: *secret\n    Default: hush\n";
    let plan = StackPlan { texts: Unstored(Some((TEMPLATE.into(), aliased.into()))), ..StackPlan::default() };
    let told: String =
        render::stack::changes::plan(&plan, render::Detail::Full).iter().map(render::Line::text).collect();
    assert!(told.contains("the diff is not shown") && !told.contains("hush"), "{told}");
}
