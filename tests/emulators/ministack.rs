//! The command line on MiniStack: stacks, and instances where its EC2 falls short of AWS's.

use serde_json::json;

use super::account::Account;

#[test]
#[ignore = "needs .ci/emulators"]
fn a_stack_is_protected_listed_and_unprotected() {
    let account = Account::on_ministack();
    let names = ["billing", "network"];
    names.iter().for_each(|name| account.create_stack(name));
    let protected = || names.map(|name| account.stack_is_protected(name));
    account.sandbox.run("protect --stack billing --check --exit-code").exits(4);
    account.assert_no_writes();

    account.sandbox.run("protect --stack billing --yes").exits(0).prints("1 applied");
    account.sandbox.run("protect --stack billing --yes").exits(0).prints("No changes");
    assert_eq!(protected(), [true, false]);
    assert_eq!(account.wiretap.writes(), ["UpdateTerminationProtection"]);
    let stacks = &account.sandbox.run("list stacks --protection -o json").exits(0).json()["stacks"];
    assert_eq!(
        [0, 1].map(|index| json!([
            stacks[index]["stack_name"],
            stacks[index]["enable_termination_protection"]
        ])),
        [json!(["billing", true]), json!(["network", false])]
    );

    account.sandbox.run("unprotect --stack billing --yes").exits(0);
    assert_eq!(protected(), [false, false]);
    account.sandbox.run("undo last --yes").exits(0);
    assert_eq!(protected(), [true, false]);
}

#[test]
#[ignore = "needs .ci/emulators"]
fn a_missing_stack_is_named_and_holds_back_the_others() {
    let account = Account::on_ministack();
    account.create_stack("billing");
    account.sandbox.run("protect --stack biling --yes").exits(1).says("nothing matches --stack biling");
    account.sandbox.run("protect --stack billing --stack biling --yes").exits(3).prints("not-found");
    account.assert_no_writes();
}

#[test]
#[ignore = "needs .ci/emulators"]
fn an_endpoint_that_ignores_the_id_filter_still_has_only_the_named_instance_changed() {
    let account = Account::on_ministack();
    let [first, second] = ["web-1", "web-2"].map(|name| account.launch(name, "t3.small", &[]));
    account.sandbox.run(&format!("tag --id {second} --set Owner=me --yes")).exits(0);
    assert_eq!(account.tags(&first), ["Name=web-1"]);
    assert_eq!(account.tags(&second), ["Name=web-2", "Owner=me"]);
}

#[test]
#[ignore = "needs .ci/emulators"]
fn an_endpoint_that_ignores_dry_runs_and_cannot_resize_leaves_the_instance_running() {
    let account = Account::on_ministack();
    let id = account.launch("web-1", "t3.small", &[]);
    let ran = account.sandbox.run("resize --name web-1 --type t3.large --allow downtime --yes");
    ran.exits(1).prints("1 rolled back").says("ModifyInstanceAttribute");
    assert_eq!(account.type_and_state(&id), "t3.small running");
}
