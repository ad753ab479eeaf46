//! CSV and TSV as requests.

use super::{WEB_1, demo, named, sandbox};
use crate::support::{Finished, Sandbox};

fn apply(sandbox: &Sandbox, text: &str, flags: &str) -> Finished {
    sandbox.write("s.csv", text);
    sandbox.run(&format!("apply s.csv --yes {flags}"))
}

#[test]
fn each_row_gets_its_own_values_and_an_empty_cell_is_left_alone() {
    let sandbox = sandbox();
    let text = format!(
        "Instance ID,Name,Instance Type,Tag:Env,termination protection,HTTP tokens\n\
         {WEB_1},,T3.Medium,,Yes,\n,web-2,,{{n}},,Optional\n"
    );
    apply(&sandbox, &text, "--allow downtime").exits(0);
    let (one, two) = (sandbox.instance("web-1"), sandbox.instance("web-2"));
    let facts = |it: &refit::sim::Instance| {
        format!(
            "{} {} {} {}",
            it.instance_type, it.tags["Env"], it.termination_protection, it.metadata_tokens
        )
    };
    assert_eq!([facts(&one), facts(&two)], ["t3.medium prod true true", "t3.small {n} false false"]);
    apply(&sandbox, &text, "").exits(0).prints("No changes");
}

#[test]
fn files_as_excel_saves_them_mean_the_same() {
    for text in [
        "\u{feff}Name;tag:Team\r\ndb;a, b\r\n",
        "sep=;\nOwners, by name;\n;\n name ; TAG: Team ;;\n\n db\u{a0}; a, b ;;\n;;\n",
        "name\ttag:Team\t# why\rdb\ta, b\tasked for\r",
        "\"name\",\"tag:Team\"\n\"db\",\"a, b\"\nname,tag:Team\ndb,\"a, b\"",
    ] {
        let sandbox = sandbox();
        apply(&sandbox, text, "").exits(0);
        assert_eq!(sandbox.instance("db").tags["Team"], "a, b", "{text:?}");
        assert_eq!(sandbox.writes(), ["CreateTags"]);
    }
}

#[test]
fn an_unedited_list_of_each_kind_changes_nothing() {
    let sandbox = demo();
    let every = "--columns account,region,name,id,state,type,zone,private_ip,public_ip,protected,stop_protected,checks,\
        monthly,price,cpu,memory,verdict,proposed,change,age,architecture,platform,imds,target_groups,vpc,subnet,image,tag:Env";
    for list in ["instances --protection", every, "stacks --protection", "environments"] {
        let csv = sandbox.run(&format!("list {list} -o csv")).exits(0).stdout;
        apply(&sandbox, &csv, "").exits(0).prints("No changes").prints("passed over");
    }
    sandbox.assert_no_writes();
}

#[test]
fn an_edited_list_goes_back_in_with_its_text_restored() {
    let sandbox = Sandbox::new("instance = [{ name = '007', tags = { F = '=1;-2', Env = 'old' } }]");
    let csv = sandbox.run("list --columns name,zone,tag:Name,tag:F,tag:Env -o csv").exits(0).stdout;
    apply(&sandbox, &csv.replace("old", "new"), "").exits(0).prints("passed over: zone");
    assert_eq!(Vec::from_iter(sandbox.instance("007").tags.into_values()), ["new", "=1;-2", "007"]);
}

#[test]
fn stacks_and_environments_are_edited_and_never_created() {
    let sandbox =
        Sandbox::new("stack = [{ name = 'app' }]\ncompute_environment = [{ name = 'render', max = 64 }]");
    apply(&sandbox, "stack name,protected\napp,yes\nnew,yes", "--skip-blocked").exits(0).prints("not-found");
    apply(&sandbox, "name,max\nrender,128\nnew,8", "--skip-blocked").exits(0).prints("not-found");
    assert_eq!(sandbox.writes(), ["UpdateTerminationProtection", "UpdateComputeEnvironment"]);
    sandbox.run("list environments --columns name,max -o csv").prints("render,128");
}

#[test]
fn every_bad_row_is_reported_at_once_with_its_line() {
    let sandbox = sandbox();
    let text = "Title\n\nid,name,state,protected,tag:A\n,db,,,\"two\nlines\"\n\nweb-1,,,,\n,web-1,runing,maybe,\n,,,yes,\n\
                ,web-2,,,a,b\n,spare,,yes,\n,spare,,no,\n,db,terminated,,\n,x,,,#N/A\n";
    let refused = apply(&sandbox, text, "--skip-blocked -o json").exits(2).json();
    let causes = refused["error"]["cause"].as_str().unwrap();
    let expected = [
        "line 4: tag:A: it holds a line break",
        "line 7: \"web-1\" is not an instance id",
        "line 8: protected: \"maybe\"",
        "line 8: state: \"runing\"",
        "line 9: it has no id or name",
        "line 10: cell 6 has no heading",
        "line 12: line 11 asks something else",
        "line 13: a row that terminates needs an id",
        "line 14: tag:A: #N/A",
    ];
    assert_eq!(causes.lines().count(), expected.len(), "{causes}");
    causes.lines().zip(expected).for_each(|(cause, start)| assert!(cause.starts_with(start), "{cause}"));
    assert_eq!(sandbox.sim().calls().len(), 0);
}

#[test]
fn a_file_that_could_be_misread_is_refused() {
    let sandbox = sandbox();
    for (text, cause) in [
        ("", "no header row"),
        ("type,tag:A\nt3.large,b", "no header row"),
        ("name,type\n", "no rows"),
        ("name,zone\ndb,a", "no column can be changed"),
        ("name,instance typ\ndb,t3.large", "did you mean instance_type?"),
        ("name,Owner\ndb,ops", "tag:Owner"),
        ("name,type,instance_type\ndb,a,b", "means the same"),
        ("db,t3.large\nname,type\nweb-1,t3.large", "above the header"),
        ("name,tag:A,notes\ndb,b,\"oops\nweb-1,b,\n", "not closed"),
        ("name,tag:A,region\ndb,b,eu-west-1\nweb-1,b,us-east-1", "a file for each region"),
        (&format!("name,tag:A\n{}", "db,b\n".repeat(10_001)), "more than 10000 rows"),
    ] {
        apply(&sandbox, text, "").exits(2).says(cause);
    }
    apply(&sandbox, "name,tag:A,account\ndb,b,999999999999", "").exits(3);
    sandbox.assert_no_writes();
}

#[test]
fn dead_rows_block_the_run_unless_they_are_skipped() {
    let sandbox = sandbox();
    let text = format!("id,name,tag:A\ni-00000000000000000,,b\n{WEB_1},,b\n,web-*,b\n");
    apply(&sandbox, &text, "").exits(3).prints("s.csv:2").prints("s.csv:4");
    sandbox.assert_no_writes();
    apply(&sandbox, &text, "--skip-blocked").exits(0);
    assert_eq!(["web-1", "web-2"].map(|it| sandbox.instance(it).tags.contains_key("A")), [true, false]);
}

#[test]
fn a_saved_plan_is_stale_once_a_row_selects_another_instance() {
    let sandbox = sandbox();
    sandbox.write("s.tsv", "name\tstate\nweb-1\tstopped\n");
    sandbox.run("plan s.tsv --out s.plan").exits(0);
    sandbox
        .sim()
        .edit(|fleet| _ = fleet.instance_mut("web-2").unwrap().tags.insert("Name".into(), "web-1".into()));
    sandbox.run("apply s.plan --yes").exits(3).says("now matches too");
    sandbox.assert_no_writes();
}

#[test]
fn many_rows_take_few_reads() {
    let sandbox = named((0..300).map(|number| format!("app-{number}")));
    let reads = || sandbox.sim().calls().iter().filter(|call| call.action == "DescribeInstances").count();
    for columns in ["id,type", "name,type"] {
        let csv = sandbox.run(&format!("list --columns {columns} -o csv")).exits(0).stdout;
        let before = reads();
        apply(&sandbox, &csv, "").exits(0).prints("300 resources matched");
        assert!(reads() - before <= 5, "{columns}: {}", reads() - before);
    }
}

#[test]
fn a_tag_key_in_another_case_gets_a_warning() {
    let sandbox = sandbox();
    sandbox.write("s.csv", "NAME,TAG:ENV\ndb,test\n");
    sandbox.run("plan s.csv").exits(0).prints("both the tags Env and ENV");
    sandbox.assert_no_writes();
}

#[test]
fn a_value_that_a_cell_cannot_hold_exactly_is_never_rewritten() {
    let tags = r#"{ A = " lead ", B = "'007", C = "a;'=b", D = "a\u200bb" }"#;
    let sandbox = Sandbox::new(&format!("instance = [{{ name = 'a', tags = {tags} }}]"));
    let list = |columns| sandbox.run(&format!("list --columns id,{columns} -o csv")).exits(0).stdout;
    apply(&sandbox, &list("tag:A,tag:B,tag:C"), "").exits(0).prints("No changes");
    apply(&sandbox, &list("tag:D"), "").exits(2).says("control character");
    sandbox.assert_no_writes();
}

#[test]
fn rows_that_would_put_a_value_in_the_wrong_column_are_refused() {
    let sandbox = sandbox();
    for (rows, why) in [
        ("web-1,o,p\n\nname,tag:P,tag:O\ndb,p,o", "line 4: it is a second header"),
        ("db, \"a,b\"", "line 2: a space before a double quote"),
        ("db,#NUM!,", "the error of a formula"),
    ] {
        apply(&sandbox, &format!("name,tag:O,tag:P\n{rows}"), "--skip-blocked").exits(2).says(why);
    }
    sandbox.assert_no_writes();
}

#[test]
fn a_row_whose_name_is_not_that_of_its_id_is_blocked_unless_it_renames() {
    let sandbox = sandbox();
    for rows in [
        format!("{WEB_1},web-2,b,"),
        format!("{WEB_1},web-2,b,new"),
        format!("{WEB_1},web-1,b,\n{WEB_1},db,b,"),
    ] {
        apply(&sandbox, &format!("id,name,tag:A,tag:Name\n{rows}"), "").exits(3).prints("wrong-name");
    }
    sandbox.assert_no_writes();
    for (name, new) in [("web-1", "front"), ("web-1", "front"), ("edge", "edge")] {
        apply(&sandbox, &format!("id,name,tag:Name\n{WEB_1},{name},{new}"), "").exits(0);
        assert_eq!(sandbox.instance(WEB_1).tags["Name"], new);
    }
}

#[test]
fn a_name_with_a_trailing_space_never_selects_its_trimmed_namesake() {
    let sandbox = named(["web", "web ", "db "]);
    apply(&sandbox, "name,tag:A\nweb ,b\ndb ,b", "--skip-blocked")
        .exits(0)
        .prints("cannot tell these names apart");
    assert_eq!(
        ["web", "web ", "db "].map(|it| sandbox.instance(it).tags.contains_key("A")),
        [false, false, true]
    );
    let csv = sandbox.run("list --columns id,name,type -o csv").exits(0).stdout;
    apply(&sandbox, &csv, "").exits(0).prints("No changes");
}

#[test]
fn a_name_with_no_account_among_rows_of_several_is_refused() {
    let sandbox = sandbox();
    sandbox.write("rows.csv", "account,name,tag:K\n111122223333,web-1,1\n222222222222,db,2\n,web-2,3\n");
    sandbox.run("apply rows.csv --yes").exits(2).says("line 4: account: it is empty");
    sandbox.assert_no_writes();
}
