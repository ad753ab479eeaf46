//! `--id -` and `plan -`.

use super::{WEB_1, sandbox};

#[test]
fn a_list_of_ids_goes_into_a_command() {
    let sandbox = sandbox();
    let ids = sandbox.run("list --where Role=web --columns id").exits(0).stdout;
    sandbox.run_with_input("stop --id - --where Env=test --yes", &ids).exits(0);
    assert_eq!(
        ["web-1", "web-2"].map(|it| sandbox.type_and_state(it)),
        ["t3.small running", "t3.small stopped"]
    );
}

#[test]
fn an_empty_pipe_selects_nothing_whatever_comes_with_it() {
    let sandbox = sandbox();
    for input in ["", "\n \n", "id\r\n"] {
        for others in ["", "--tag Env=prod", "--where Env=prod", "--filter instance-type=*"] {
            sandbox
                .run_with_input(&format!("terminate --id - {others} --yes"), input)
                .exits(1)
                .says("held no ids");
        }
        assert_eq!(sandbox.run_with_input("list --id - --columns id -o csv", input).exits(0).stdout, "id\n");
    }
    sandbox.assert_no_writes();
}

#[test]
fn a_pipe_with_more_than_ids_is_refused() {
    let sandbox = sandbox();
    sandbox.run_with_input("stop --id - --yes", &format!("{WEB_1}\ndb\n")).exits(2).says("line 2");
    sandbox.assert_no_writes();
}

#[test]
fn a_request_is_read_from_a_pipe_in_any_format() {
    let sandbox = sandbox();
    for (value, request) in [
        ("toml", "[[instance]]\nname = 'db'\ntags = { From = 'toml' }"),
        ("json", r#"{"instance": [{"name": "db", "tags": {"From": "json"}}]}"#),
        ("csv", "name,tag:From\ndb,csv\n"),
    ] {
        sandbox.run_with_input("plan - --out p.plan", request).exits(0);
        sandbox.run("apply p.plan --yes").exits(0);
        assert_eq!(sandbox.instance("db").tags["From"], value);
    }
    sandbox.run_with_input("apply - --yes", "").exits(2).says("asks for nothing");
    let launch = "[[instance]]\nname = 'new'\nimage_id = 'ami-1'\nuser_data = 'x'";
    sandbox.run_with_input("apply - --yes", launch).exits(2).says("user_data_file");
    assert_eq!(sandbox.writes(), ["CreateTags"; 3]);
}
