//! The command line on moto, for instances.

use serde_json::json;

use super::account::Account;

#[test]
#[ignore = "needs .ci/emulators"]
fn list_shows_what_was_launched_and_selectors_narrow_it() {
    let account = Account::on_moto();
    let web = account.launch("web-1", "t3.small", &[("Role", "web"), ("Note", "größe & <b>")]);
    let db = account.launch("db", "m5.large", &[]);
    account.stop(&db);
    let listed =
        |selector: &str| account.sandbox.run(&format!("list instances -o json {selector}")).exits(0).json();

    assert_eq!(listed("")["instance_ids"].as_array().unwrap().len(), 2);
    for selector in ["--name db", &format!("--id {db}"), "--filter instance-state-name=stopped"] {
        assert_eq!(listed(selector)["instance_ids"], json!([db]), "{selector}");
    }
    let found = &listed("--tag Role=web --protection")["instances"][0];
    assert_eq!(
        json!([
            found["instance_id"],
            found["instance_type"],
            found["state"]["name"],
            found["disable_api_stop"]
        ]),
        json!([web, "t3.small", "running", false])
    );
    assert_eq!(found["private_ip_address"].as_str(), account.instance(&web).private_ip_address());
    assert_eq!(found["tags"]["Note"], "größe & <b>");
    account.assert_no_writes();
}

#[test]
#[ignore = "needs .ci/emulators"]
fn a_resize_goes_through_without_prices_and_keeps_each_power_state() {
    let account = Account::on_moto();
    let [first, second] = ["web-1", "web-2"].map(|name| account.launch(name, "t3.small", &[("Role", "web")]));
    let bystander = account.launch("db", "t3.small", &[]);
    account.stop(&second);
    let line = "resize --tag Role=web --type m7i.large --allow downtime";
    account.sandbox.run(&format!("{line} --check --exit-code")).exits(4).prints("t3.small → m7i.large");
    account.assert_no_writes();

    let applied = account.sandbox.run(&format!("{line} --yes -o json")).exits(0).json();
    assert_eq!(applied["changes"][0]["monthly_price_difference"], json!(null));
    assert_eq!(
        [&first, &second, &bystander].map(|id| account.type_and_state(id)),
        ["m7i.large running", "m7i.large stopped", "t3.small running"]
    );
    let writes = account.wiretap.writes();
    account.sandbox.run(&format!("{line} --yes")).exits(0).prints("No changes");
    assert_eq!(account.wiretap.writes(), writes);
}

#[test]
#[ignore = "needs .ci/emulators"]
fn a_resize_that_aws_would_refuse_is_blocked_though_moto_would_take_it() {
    let account = Account::on_moto();
    account.launch("web-1", "t3.small", &[]);
    for (instance_type, code) in [("t3.lage", "unknown-type"), ("m7g.large", "architecture")] {
        let line = format!("resize --name web-1 --type {instance_type} --allow downtime --yes");
        account.sandbox.run(&line).exits(3).prints(code);
    }
    account.assert_no_writes();
}

#[test]
#[ignore = "needs .ci/emulators"]
fn the_present_type_outweighs_fields_that_contradict_it() {
    let account = Account::on_moto();
    let id = account.launch("cache", "m7g.large", &[]);
    let stated = account.instance(&id);
    assert_eq!(stated.architecture.unwrap().as_str(), "x86_64");
    assert_eq!(stated.virtualization_type.unwrap().as_str(), "paravirtual");
    let resize =
        |to: &str| account.sandbox.run(&format!("resize --name cache --type {to} --allow downtime --yes"));
    resize("m7i.large").exits(3).says("the instance is arm64");
    resize("m7g.xlarge").exits(0);
    assert_eq!(account.type_and_state(&id), "m7g.xlarge running");
}

#[test]
#[ignore = "needs .ci/emulators"]
fn tags_are_set_renamed_and_removed() {
    let account = Account::on_moto();
    let id = account.launch("web-1", "t3.small", &[("env", "prod"), ("Old", "x"), ("Kept", "y")]);
    let edit = "--set 'Owner=a b&c=ü' --set Empty= --rename env=Env --remove Old";
    account.sandbox.run(&format!("tag --name web-1 {edit} --yes")).exits(0);
    assert_eq!(account.tags(&id), ["Empty=", "Env=prod", "Kept=y", "Name=web-1", "Owner=a b&c=ü"]);
}

#[test]
#[ignore = "needs .ci/emulators"]
fn each_protection_is_set_respected_and_lifted() {
    let account = Account::on_moto();
    let id = account.launch("web-1", "t3.small", &[]);
    let run = |verb: &str| account.sandbox.run(&format!("{verb} --name web-1 --yes"));
    run("protect").exits(0);
    assert_eq!(account.protection(&id), [true, false]);
    run("protect --stop").exits(0);
    assert_eq!(account.protection(&id), [true, true]);

    run("terminate").exits(3).prints("termination-protection");
    run("stop").exits(3).prints("stop-protection");
    assert_eq!(account.wiretap.writes(), ["ModifyInstanceAttribute"; 2]);

    run("unprotect").exits(0);
    assert_eq!(account.protection(&id), [false, true]);
    run("unprotect --stop").exits(0);
    assert_eq!(account.protection(&id), [false, false]);
}

#[test]
#[ignore = "needs .ci/emulators"]
fn an_instance_is_stopped_started_rebooted_and_terminated() {
    let account = Account::on_moto();
    let id = account.launch("web-1", "t3.small", &[]);
    for (verb, state) in
        [("stop", "stopped"), ("start", "running"), ("reboot", "running"), ("terminate", "terminated")]
    {
        account.sandbox.run(&format!("{verb} --id {id} --yes")).exits(0).prints("1 applied");
        assert_eq!(account.type_and_state(&id), format!("t3.small {state}"));
    }
    assert!(account.wiretap.writes().contains(&"RebootInstances".to_owned()));
    // moto would bring it back to life.
    account.sandbox.run(&format!("start --id {id} --yes")).exits(3).prints("terminated");
    assert_eq!(account.type_and_state(&id), "t3.small terminated");
}

#[test]
#[ignore = "needs .ci/emulators"]
fn undo_restores_types_tags_and_protection() {
    let account = Account::on_moto();
    let ids = [("web-1", "t3.small"), ("web-2", "t3.micro")].map(|(name, instance_type)| {
        account.launch(name, instance_type, &[("Role", "web"), ("Env", "prod")])
    });
    let seen =
        || ids.each_ref().map(|id| (account.type_and_state(id), account.tags(id), account.protection(id)));
    let before = seen();
    for change in ["resize --type m5.large", "tag --set Owner=me --remove Env", "protect", "stop"] {
        account.sandbox.run(&format!("{change} --tag Role=web --allow downtime --yes")).exits(0);
        assert_ne!(seen(), before, "{change}");
        account.sandbox.run("undo last --allow downtime --yes").exits(0);
        assert_eq!(seen(), before, "{change}");
    }
}
