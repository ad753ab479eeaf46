//! The diff and the result of many changes: grouped, expanded and as Markdown.

use super::{apply, named, sandbox};
use crate::support::Sandbox;

const RESIZE: &str = "resize --tag Role=web --type m7i.large --allow downtime";

/// `count` instances from web-1 on with these keys, and then the `others`.
fn web(count: usize, keys: &str, others: &[&str]) -> Sandbox {
    let tables = (1..=count).map(|number| format!("name = 'web-{number}'\n{keys}"));
    let tables = tables.chain(others.iter().map(ToString::to_string));
    Sandbox::new(&String::from_iter(tables.map(|it| format!("[[instance]]\ntags.Role = 'web'\n{it}\n"))))
}

fn words(text: &str) -> Vec<&str> {
    text.split([' ', ',', '\n']).collect()
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let places: Vec<_> = parts.iter().map(|part| text.find(part)).collect();
    assert!(places[0].is_some() && places.is_sorted(), "{parts:?} are at {places:?} in\n{text}");
}

#[test]
fn sixty_one_resizes_with_one_exception_fit_a_page_and_name_every_instance() {
    let sandbox = web(60, "public_ip = 'auto'", &["name = 'zebra'\ntype = 'm7g.large'"]);
    let shown = sandbox.run(&format!("{RESIZE} --check")).exits(3).stdout;
    assert!(shown.lines().count() <= 30, "{shown}");
    assert_in_order(&shown, &["✗ zebra", "architecture:", "~ 60 instances", "downtime risk", "public-ip:"]);
    assert_eq!(
        ["steps", "downtime risk", "public-ip:"].map(|it| shown.matches(it).count()),
        [1; 3],
        "{shown}"
    );
    assert!((1..=60).all(|number| words(&shown).contains(&format!("web-{number}").as_str())), "{shown}");
    assert!(shown.lines().filter(|line| line.starts_with("  web-")).all(|line| line.len() <= 80), "{shown}");

    let each = sandbox.run(&format!("{RESIZE} --check --expand")).exits(3).stdout;
    for instance in (1..=60).map(|number| sandbox.instance(&format!("web-{number}"))) {
        assert!(each.contains(&format!("~ {}  {}", instance.name, instance.id)), "{each}");
        assert!(words(&each).contains(&instance.public_ip.unwrap().as_str()), "{each}");
    }
}

#[test]
fn a_finding_names_the_few_that_have_it_or_the_few_that_do_not() {
    let sandbox = web(8, "encrypted = true", &["name = 'edge'\npublic_ip = 'auto'"]);
    let shown = sandbox.run(&format!("{RESIZE} --check")).exits(0).prints("~ 9 instances").stdout;
    assert_in_order(&shown, &["encrypted-volumes:", "for 8: all but edge · example from web-1"]);
    assert_in_order(&shown, &["public-ip:", "    for edge\n"]);
}

#[test]
fn what_several_groups_share_is_said_once_and_a_blocked_group_still_says_why() {
    let others = [
        "name = 'big'\ntype = 'm5.large'",
        "name = 'a'\nstop_protection = true",
        "name = 'b'\ntype = 'm5.large'\nstop_protection = true",
    ];
    let shown = web(2, "", &others).run(&format!("{RESIZE} --check")).exits(3).stdout;
    assert_eq!(["stop-protection:", "downtime risk"].map(|it| shown.matches(it).count()), [1; 2], "{shown}");
    let order = [
        "stop-protection:",
        "for a, b · example from a",
        "downtime risk",
        "blocked (stop-protection)",
        "~ 2 instances",
    ];
    assert_in_order(&shown, &order);
}

#[test]
fn risks_that_differ_are_each_shown() {
    let sandbox = web(0, "", &["name = 'a'\ntype = 'i4i.large'", "name = 'b'\ntype = 'm5d.large'"]);
    let stop = sandbox.run("stop --tag Role=web --check").exits(3).prints("✗ 2 instances  blocked");
    stop.prints("local disks of this i4i.large").prints("local disks of this m5d.large");
}

#[test]
fn a_name_that_is_not_unique_gets_its_id() {
    let sandbox = web(3, "", &["name = 'twin'", "name = 'twin'"]);
    let shown = sandbox.run("protect --tag Role=web --check").exits(0).stdout;
    assert_eq!(["twin (i-", "i-0"].map(|it| shown.matches(it).count()), [2; 2], "{shown}");
}

#[test]
fn one_change_looks_the_same_grouped_and_expanded() {
    let sandbox = web(1, "public_ip = 'auto'\nencrypted = true\ntype = 'm5d.xlarge'", &[]);
    let [grouped, expanded] =
        ["", "--expand"].map(|it| sandbox.run(&format!("{RESIZE} --check {it}")).stdout);
    assert!(grouped.contains("instance-store risk"), "{grouped}");
    assert_eq!(grouped, expanded);
}

#[test]
fn a_long_result_leads_with_what_failed_and_groups_the_rest() {
    let sandbox = web(9, "", &[]);
    sandbox.sim().edit(|fleet| {
        let instance = fleet.instance_mut("web-5").unwrap();
        instance.start_falls_back = Some("Server.InternalError".into());
        instance.falls_back_on = vec!["m7i.large".into()];
    });
    let shown = sandbox.run(&format!("{RESIZE} --yes")).exits(1).stdout;
    let order =
        ["↩ web-5", "✓ 4 instances  applied", "web-1, web-2, web-3, web-4\n", "· 4 instances  skipped"];
    assert_in_order(&shown, &order);
    let run = &super::runs(&sandbox, "")[0];
    let record = sandbox.run(&format!("history {run}")).exits(0).stdout;
    assert_in_order(&record, &["4 applied, 1 rolled back, 4 skipped", "↩ web-5"]);
    assert_in_order(&record, &order);
    let each = sandbox.run(&format!("history {run} --expand")).exits(0).stdout;
    assert_in_order(&each, &["↩ web-5", "✓ web-1"]);
    assert_eq!([record, each].map(|it| it.matches("t3.small → m7i.large").count()), [2, 9]);
}

#[test]
fn a_result_keeps_each_new_address() {
    let sandbox = web(4, "public_ip = 'auto'", &[]);
    let shown = sandbox.run(&format!("{RESIZE} --yes")).exits(0).stdout;
    for number in 1..=4 {
        let address = sandbox.instance(&format!("web-{number}")).public_ip.unwrap();
        assert!(shown.contains(&format!("new IP {address}")), "{shown}");
    }
}

#[test]
fn markdown_keeps_names_and_tags_inside_its_fences() {
    let sandbox = named(["````\n# owned @all <img src=x>"]);
    let id = sandbox.run("list instances -o json").json()["instances"][0]["instance_id"]
        .as_str()
        .unwrap()
        .to_owned();
    let shown =
        sandbox.run(&format!("tag --id {id} --set 'Note=`````[a](b)' --yes -o markdown")).exits(0).stdout;
    let (mut fence, mut outside) = (None, Vec::new());
    for line in shown.lines().filter(|line| !line.is_empty()) {
        match fence {
            None if line.starts_with("```") => fence = line.strip_suffix("text"),
            None => outside.push(line),
            Some(open) if line == open => fence = None,
            Some(open) => assert!(!line.contains(open), "{shown}"),
        }
    }
    assert_eq!((fence, outside), (None, vec!["### Plan: 1 to change", "### Result: 1 applied"]), "{shown}");
    assert!(shown.contains("`````[a](b)") && shown.contains("@all <img src=x>"), "{shown}");
}

#[test]
fn markdown_is_for_a_plan_or_a_run() {
    let sandbox = sandbox();
    let run = apply(&sandbox, "protect --name web-1");
    let record = sandbox.run(&format!("history {run} -o markdown")).exits(0);
    record.prints(&format!("### Run {run}: applied\n\n```text\n")).prints("web-1");
    for line in ["list instances", "history", "doctor"] {
        sandbox.run(&format!("{line} -o markdown")).exits(2).says("only a plan or a run prints as Markdown");
    }
}

#[test]
fn an_empty_list_reads_as_none_and_empty_text_keeps_its_quotes() {
    use refit::model::Value;
    let shown = [Value::List(Vec::new()), Value::Text(String::new())].map(|it| it.to_string());
    assert_eq!(shown, ["(none)", "\"\""]);
}

#[test]
fn a_blocker_is_said_once_above_its_different_remedies() {
    let sandbox = sandbox();
    sandbox.write("s.csv", "name,tag:A\nx,b\ny,b\n");
    let shown = sandbox.run("plan s.csv").exits(3).stdout;
    assert_eq!(shown.matches("not-found: there is no").count(), 1, "{shown}");
    assert_in_order(&shown, &["not-found:", "s.csv:2\n    for x", "s.csv:3\n    for y"]);
}

#[test]
fn a_name_that_could_be_read_as_two_is_in_quotes() {
    let sandbox = named(["a, b", "c d", "e", "f\"g"]);
    sandbox.run("tag --where type:t3 --set A=b --check").exits(0).prints(r#""a, b", "c d", e, "f\"g""#);
}
