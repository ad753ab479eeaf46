//! `--where`, and EC2's own filters.

use refit::sim::{Fault, Rule};

use super::{named, selected, texts};
use crate::support::Sandbox;

const FLEET: &str = r#"
instance = [
    { name = "web-1", tags = { Env = "prod" }, cpu = 60, metadata_tokens = false },
    { name = "web-10", tags = { Env = "test" }, cpu = 2, load = { memory = 10 }, monitoring = true },
    { name = "db", type = "m6i.2xlarge", cpu = 60, tags = { Env = "prod" }, termination_protection = true },
    { name = "old", type = "m4.large", state = "stopped", metadata_tokens = false, metadata_endpoint = false },
]
stack = [{ name = "network", drift = "DRIFTED" }, { name = "billing", tags = { Env = "prod" } }]
compute_environment = [{ name = "render", max = 64 }, { name = "spare", type = "FARGATE" }]
"#;

fn matching(sandbox: &Sandbox, filter: &str) -> String {
    selected(sandbox, &format!("--where '{filter}'"))
}

/// The names of the instances that a command which writes would select.
fn written(sandbox: &Sandbox, filter: &str) -> String {
    let plan = sandbox.run(&format!("tag --set A=b --check -o json --where '{filter}'")).json();
    super::names(&plan).join(" ")
}

#[test]
fn terms_select_the_same_for_reading_and_writing() {
    let sandbox = Sandbox::new(FLEET);
    for (filter, names) in [
        ("Env=prod !is:protected", "web-1"),
        ("state:stopped or type:m6i", "db old"),
        ("Env=prod type:t3 or state:stopped", "web-1"),
        ("monthly>150", "db"),
        ("price<=$150", "web-1 web-10"),
        ("!monthly>150", "web-1 web-10"),
        ("vcpus>=8", "db"),
        ("generation<5 type:m", "old"),
        ("generation:6", "db"),
        ("generation:previous type:m4", "old"),
        ("generation:current type:t3,m4", "web-1 web-10"),
        ("imds:v1", "web-1"),
        ("imds:v2,off", "web-10 db old"),
        ("name:WEB-*0", "web-10"),
    ] {
        assert_eq!([matching(&sandbox, filter), written(&sandbox, filter)], [names; 2], "{filter}");
    }
    sandbox.assert_no_writes();
}

#[test]
fn where_narrows_the_other_flags_and_repeats() {
    let sandbox = Sandbox::new(FLEET);
    assert_eq!(selected(&sandbox, "--name db --name web-10 --where Env=prod"), "db");
    assert_eq!(selected(&sandbox, "--where 'db or old' --where state:running"), "db");
    sandbox.run("stop --name db --name gone --where Env=prod --yes").exits(3).prints("not-found");
    sandbox.assert_no_writes();
}

#[test]
fn a_bare_word_writes_only_to_that_whole_name() {
    let sandbox = Sandbox::new(FLEET);
    assert_eq!([matching(&sandbox, "web-1"), matching(&sandbox, "wb1")], ["web-1 web-10", ""]);
    for word in ["web", "wb1", "prod"] {
        sandbox.run(&format!("stop --where {word} --yes")).exits(1).says("a whole name or id");
    }
    sandbox.assert_no_writes();
    assert_eq!(written(&sandbox, "!web"), "db old");
    sandbox.run("stop --where web-1 --yes").exits(0);
    assert_eq!(
        ["web-1", "web-10"].map(|it| sandbox.type_and_state(it)),
        ["t3.small stopped", "t3.small running"]
    );
}

#[test]
fn a_filter_that_would_mislead_is_refused_before_any_call() {
    let sandbox = Sandbox::new(FLEET);
    for (filter, cause) in [
        (" ", "it is empty"),
        ("!stat:running", "no field stat"),
        ("state!=running", "write state:VALUE"),
        ("Env!=", "value is missing"),
        ("!tag:Env=prod|test", "put or between"),
        ("!name:db,old", "takes one value"),
        ("!web-*", "no wildcards"),
        ("!type:t3.*", "with no *"),
        ("!Env=*prod", "only end"),
        ("db or", "each side"),
        ("db or or old", "each side"),
        ("(db or old)", "no brackets"),
        ("not db", "! means not"),
        ("cpu < 5", "no spaces"),
        ("!cpus>5", "no spaces"),
        ("cpu<lots", "with a number"),
        ("!is:marked", "only the console"),
        ("is:s", "in full"),
        ("!drift:drifted", "nothing about instances; for that, use --kind stacks"),
        ("!state:complete", "nothing about instances"),
        ("!\"Env=prod", "not closed"),
    ] {
        sandbox.run(&format!("terminate --where '{filter}' --yes")).exits(2).says(cause);
    }
    assert_eq!(sandbox.sim().calls().len(), 0);
}

#[test]
fn a_term_that_cannot_be_read_stops_the_plan_and_fails_the_list() {
    let sandbox = Sandbox::new(FLEET);
    sandbox.sim().inject(Rule::on("DescribeInstanceAttribute", Fault::Deny));
    for filter in ["is:unprotected", "!is:protected", "db or is:protected"] {
        let line = format!("tag --set A=b --where '{filter}' --yes --skip-blocked");
        sandbox.run(&line).exits(1).says("cannot tell whether").says("is denied");
    }
    sandbox.assert_no_writes();
    sandbox.run("list --where 'db or is:protected'").exits(1).prints("db").says("web-1, web-10, old");
    assert_eq!(written(&sandbox, "db Env=prod or is:protected"), "db");
}

#[test]
fn only_advise_pays_for_the_metrics_that_a_comparison_needs() {
    let sandbox = Sandbox::new(FLEET);
    sandbox.run("stop --where 'cpu<20' --yes").exits(1).says("refit advise");
    assert!(sandbox.sim().calls().iter().all(|call| call.action != "GetMetricData"));
    let advised = sandbox.run("advise --where 'cpu<20' -o json").exits(0).json();
    assert_eq!(texts(&advised["advice"], "/name"), ["web-10"]);
    assert_eq!([matching(&sandbox, "!cpu<20"), matching(&sandbox, "memory<50")], ["web-1 db", "web-10"]);
    sandbox.run("stop --where 'cpu<20' --yes").exits(0);
    assert_eq!(sandbox.writes(), ["StopInstances"]);
    assert_eq!(sandbox.type_and_state("web-10"), "t3.small stopped");
}

#[test]
fn memory_that_was_denied_is_unknown() {
    let sandbox = Sandbox::new(FLEET);
    sandbox.sim().inject(Rule::on("ListMetrics", Fault::Deny));
    sandbox.run("advise");
    assert_eq!(matching(&sandbox, "cpu<20"), "web-10");
    sandbox.run("stop --where 'memory<50' --yes").exits(1).says("cannot tell whether memory<50");
    sandbox.assert_no_writes();
}

#[test]
fn stacks_and_environments_are_selected_only_when_asked_for() {
    let sandbox = Sandbox::new(FLEET);
    let stacks = |flags: &str| {
        texts(&sandbox.run(&format!("list stacks -o json {flags}")).exits(0).json()["stacks"], "/stack_name")
    };
    assert_eq!(stacks("--where drift:drifted"), ["network"]);
    sandbox.run("protect --kind stacks --where Env=prod --yes").exits(0);
    assert_eq!(stacks("--where is:protected"), ["billing"]);
    sandbox.run("stop --kind environments --where type:fargate --yes").exits(0).prints("spare");
    sandbox.run("stop --kind stacks --where Env=prod --yes").exits(2);
    sandbox.run("terminate --kind stacks --yes").exits(2);
    assert_eq!(sandbox.writes(), ["UpdateTerminationProtection", "UpdateComputeEnvironment"]);
}

#[test]
fn a_name_with_a_star_that_matches_nothing_gets_a_hint() {
    let sandbox = named(["web-1", "db"]);
    sandbox.run("list --name 'web-*'").exits(0).says("--where 'name:web-*'");
    sandbox.run("stop --name 'web-*' --yes").exits(1).says("no wildcards");
    sandbox.run("stop --name 'web-*' --name db --yes").exits(3).prints("no wildcards");
    sandbox.assert_no_writes();
}

#[test]
fn the_simulator_takes_the_filters_of_ec2() {
    let sandbox = Sandbox::new(FLEET);
    let all = "web-1 web-10 db old";
    for (filter, names) in [
        ("metadata-options.http-tokens=optional", "web-1 old"),
        ("metadata-options.http-endpoint=disabled", "old"),
        ("monitoring-state=enabled", "web-10"),
        ("instance-state-code=80", "old"),
        ("state-reason-code=Client.*", "old"),
        ("tag-value=test", "web-10"),
        ("tenancy=default", all),
        ("image-id=ami-*", all),
        ("block-device-mapping.volume-id=vol-*", all),
        ("block-device-mapping.device-name=/dev/*", all),
        ("network-interface.addresses.primary=true", all),
        ("network-interface.group-id=sg-*", all),
        ("platform=windows", ""),
        ("kernel-id=*", ""),
    ] {
        assert_eq!(selected(&sandbox, &format!("--filter '{filter}'")), names, "{filter}");
    }
}

#[test]
fn other_quotes_and_punctuation_that_would_widen_a_write_are_refused() {
    let sandbox = super::sandbox();
    for filter in [
        "Env!='prod'",
        "!Env=“prod”",
        "!Env=prod;dev",
        "!name:web-?",
        "!ip:10.0.0.0/24",
        "!zone:eu-west-1",
        "Env=\"prod,dev\"",
        "Env=\"prod*\"",
        "\"db|web-1\"",
    ] {
        let filter = shlex::try_quote(filter).unwrap();
        sandbox.run(&format!("tag --where {filter} --set Z=1 --yes")).exits(2).says("cannot use the filter");
    }
    sandbox.assert_no_writes();
}

#[test]
fn a_whole_address_is_not_the_start_of_a_longer_one() {
    let sandbox = super::demo();
    sandbox.run("list --where ip:10.0.0.11").exits(0).prints("web-1");
    sandbox.run("tag --where ip:10.0.0.1 --set Z=1 --yes").exits(1);
    sandbox.assert_no_writes();
}

#[test]
fn a_colon_for_an_equals_sign_is_refused_and_a_key_with_a_colon_is_not() {
    let sandbox = Sandbox::new(
        "instance = [{ name = 'a', tags = { Env = 'prod' } }, { name = 'b', tags = { Env = 'dev', 'Env:dev' = '' } }]",
    );
    sandbox.run("stop --where '!account:prod' --yes").exits(2).says("not a profile's name");
    sandbox.run("stop --where '!tag:Env:prod' --yes").exits(2).says("write env=prod");
    assert_eq!(sandbox.run("list --where '!tag:Env:prod' --columns id").exits(2).stdout, "");
    sandbox.assert_no_writes();
    assert_eq!(written(&sandbox, "!tag:Env:dev"), "a");
    assert_eq!(written(&sandbox, "!tag:team:owner"), "a b");
    assert_eq!(written(&sandbox, "!tag:\"Env:prod\""), "a b");
}
