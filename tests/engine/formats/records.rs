//! Every stored type reads into the model, and is written again byte for byte.

use refit::kinds::instance::InstanceAction;
use refit::kinds::stack::{Deployment, Parameter, Template};
use refit::model::{Change, Origin, Plan, Role, RolloutGroup, Step, Withheld};
use refit::store::record::{self, Record};

fn rewritten<R: Record>(json: &str) -> String {
    match R::decode(json) {
        Ok(live) => R::encode(&live).unwrap(),
        // The list of known names grows from release to release.
        Err(error) => format!("error: {error}").split(", expected one of").take(1).collect(),
    }
}

#[test]
fn format_1_records_are_read_and_written_as_they_always_were() {
    let fixture = include_str!("../../fixtures/records-format-1.txt");
    let lines: Vec<_> = fixture.lines().filter(|line| !line.starts_with('#')).collect();
    assert_eq!(lines.len(), 92);
    for line in lines {
        let (name, json) = line.split_once(' ').unwrap();
        let (stored, expected) = json.split_once(" => ").unwrap_or((json, json));
        let rewritten = match name {
            "key" => rewritten::<record::ResourceKey>,
            "consent" => rewritten::<record::Consent>,
            "event" => rewritten::<record::Event>,
            "plan" => rewritten::<record::Plan>,
            "saved-plan" => rewritten::<record::SavedPlan>,
            "summary" => rewritten::<record::RunSummary>,
            "type" => rewritten::<record::TypeSpec>,
            other => panic!("no record is called {other}"),
        };
        assert_eq!(rewritten(stored), expected);
    }
}

#[test]
fn marks_that_the_actions_do_not_imply_are_stored() {
    let steps = vec![Step::one_way(InstanceAction::Reboot).marked(Role::Debt)];
    let change = Change { steps, group: RolloutGroup::Rolling, ..Change::default() };
    let plan = Plan { changes: vec![change], ..Plan::default() };
    assert_eq!(record::Plan::decode(&record::Plan::encode(&plan).unwrap()).unwrap(), plan);
}

#[test]
fn deployment_keeps_the_digest_that_names_its_change_set() {
    let parameters = [
        ("Key".into(), Parameter::Withheld(Withheld::new(Origin::Typed, "secret"))),
        ("Old".into(), Parameter::Previous),
        ("Size".into(), Parameter::Plain("3".into())),
    ];
    let deployment = Deployment {
        template: Some(Template::Url("https://templates.example/queue".into())),
        parameters: parameters.into(),
        tags: [("Env".into(), "prod".into())].into(),
        capabilities: ["CAPABILITY_IAM".into()].into(),
        role: Some("role".into()),
        topics: Some(["topic".into()].into()),
        on_failure: Some("DELETE".into()),
        ..Deployment::default()
    };
    assert_eq!(deployment.digest(), "0c925880f42e");
}
