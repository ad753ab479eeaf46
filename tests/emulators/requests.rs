//! Request files on moto. It ignores client tokens and resizes a running instance without complaint,
//! so lost replies and refusals are tested on the simulator only.

use aws_sdk_ec2::types::{
    ArchitectureValues, InstanceAttributeName, RequestLaunchTemplateData, VirtualizationType,
};
use serde_json::{Value, json};

use super::account::Account;

/// The keys that launch a small instance, and a subnet of the default VPC.
fn parts(account: &Account) -> (String, String) {
    // The wiretap proves itself on a first call.
    account.sandbox.run("list instances").exits(0);
    let subnets = account.granted(account.ec2.describe_subnets().send());
    let subnet = subnets.subnets()[0].subnet_id().unwrap();
    (format!("image_id = '{}'; instance_type = 't3.small'", image(account)), subnet.to_owned())
}

fn image(account: &Account) -> String {
    let images = account.granted(account.ec2.describe_images().owners("amazon").send()).images.unwrap();
    let usual = images.into_iter().find(|it| {
        it.architecture == Some(ArchitectureValues::X8664)
            && it.virtualization_type == Some(VirtualizationType::Hvm)
    });
    usual.unwrap().image_id.unwrap()
}

fn run(account: &Account, keys: &str, flags: &str, status: i32) -> Value {
    let path = account.sandbox.write("r.toml", format!("[[instance]]\n{}\n", keys.replace("; ", "\n")));
    account.sandbox.run(&format!("apply {} -o json {flags}", path.display())).exits(status).json()
}

/// Check mode reports a change and writes nothing, apply makes it, and a second apply does not.
fn converge(account: &Account, keys: &str, flags: &str) -> Vec<String> {
    let writes = account.wiretap.writes();
    assert_eq!(run(account, keys, &format!("--check {flags}"), 0)["changed"], true, "{keys}");
    assert_eq!(account.wiretap.writes(), writes, "{keys}");
    let [first, second] = [(); 2].map(|()| run(account, keys, &format!("--yes {flags}"), 0));
    assert_eq!(json!([first["changed"], second["changed"]]), json!([true, false]), "{keys}");
    let ids = |run: &Value| serde_json::from_value::<Vec<String>>(run["instance_ids"].clone()).unwrap();
    assert!(flags.contains("terminate") || ids(&first) == ids(&second), "{keys}");
    ids(&second)
}

#[test]
#[ignore = "needs .ci/emulators"]
fn an_exact_count_is_launched_once_then_resized_then_scaled_down() {
    let account = Account::on_moto();
    let (small, subnet) = parts(&account);
    let table = format!(
        "filters.'tag:Role' = 'web'; exact_count = 3; {small}; tags = {{ Role = 'web', Name = 'web-{{n}}' }}; \
         vpc_subnet_id = '{subnet}'; network.assign_public_ip = true; \
         volumes = [{{ device_name = '/dev/sdb', ebs = {{ volume_type = 'gp3', volume_size = 20 }} }}]"
    );
    let ids = converge(&account, &table, "");
    let instance = account.instance(&ids[2]);
    assert_eq!(
        (ids.len(), instance.subnet_id(), instance.public_ip_address.is_some()),
        (3, Some(&*subnet), true)
    );
    assert!(instance.block_device_mappings().iter().any(|it| it.device_name() == Some("/dev/sdb")));

    account.stop(&ids[1]);
    let larger = table.replace("t3.small", "m5.large");
    assert_eq!(run(&account, &larger, "--yes", 3)["error"]["code"], "blocked");
    assert_eq!(converge(&account, &larger, "--allow downtime"), ids);
    let states: Vec<_> = ids.iter().map(|id| account.type_and_state(id)).collect();
    assert_eq!(states, ["m5.large running", "m5.large stopped", "m5.large running"]);
    assert_eq!(converge(&account, &larger.replace("count = 3", "count = 1"), "--allow terminate"), ids[..1]);
}

#[test]
#[ignore = "needs .ci/emulators"]
fn each_kind_of_launch_is_checked_and_then_done() {
    let account = Account::on_moto();
    let (small, subnet) = parts(&account);
    let launch = |name: &str, keys: &str| {
        converge(&account, &format!("name = '{name}'; {small}; {keys}"), "").remove(0)
    };

    let interface = account.create_interface(&subnet);
    let wired = account.instance(&launch("wired", &format!("network.interfaces = ['{interface}']")));
    assert_eq!(wired.network_interfaces()[0].network_interface_id(), Some(&*interface));

    account.iam("CreateInstanceProfile&InstanceProfileName=app");
    let with_role = account.instance(&launch("role", "instance_role = 'app'"));
    assert!(with_role.iam_instance_profile.unwrap().arn.unwrap().ends_with("/app"));

    launch("cpu", "cpu_options = { core_count = 1, threads_per_core = 1 }");
    let router =
        launch("router", "user_data = 'echo hi'; tags.Team = 'a'; network.source_dest_check = false");
    let data = account
        .ec2
        .describe_instance_attribute()
        .instance_id(&router)
        .attribute(InstanceAttributeName::UserData);
    assert_eq!(account.granted(data.send()).user_data.unwrap().value(), Some("ZWNobyBoaQ=="));
    assert_eq!(
        (account.instance(&router).source_dest_check, account.tags(&router).join(" ")),
        (Some(false), "Name=router Team=a".into())
    );

    // moto can read the shutdown behaviour, but not set it.
    let table = "name = 'router'; instance_initiated_shutdown_behavior = 'terminate'";
    assert_eq!(run(&account, table, "--check", 0)["changes"][0]["fields"][0]["before"], "stop");

    let guarded = launch("guarded", "termination_protection = true");
    assert_eq!(account.protection(&guarded), [true, false]);
    let absent = run(&account, "name = 'guarded'; state = 'absent'", "--yes --allow terminate", 3);
    assert_eq!(absent["changes"][0]["findings"][0]["code"], "termination-protection");
    for (state, ends) in [("stopped", "stopped"), ("running", "running"), ("absent", "terminated")] {
        converge(&account, &format!("name = 'router'; state = '{state}'"), "--allow terminate");
        assert_eq!(account.type_and_state(&router), format!("t3.small {ends}"));
    }
}

#[test]
#[ignore = "needs .ci/emulators"]
fn a_template_groups_metadata_a_profile_and_an_interface_reach_the_instance() {
    let account = Account::on_moto();
    let (_, subnet) = parts(&account);
    let data = RequestLaunchTemplateData::builder().image_id(image(&account));
    let template = account.ec2.create_launch_template().launch_template_name("base");
    account.granted(template.launch_template_data(data.instance_type("t3.micro".into()).build()).send());
    for name in ["web", "ssh"] {
        account.granted(account.ec2.create_security_group().group_name(name).description(name).send());
    }
    account.iam("CreateInstanceProfile&InstanceProfileName=app");
    let table = format!(
        "name = 'a'; launch_template.name = 'base'; vpc_subnet_id = '{subnet}'; security_group = 'web'"
    );
    let id = converge(&account, &table, "").remove(0);
    converge(
        &account,
        "name = 'a'; security_group = 'ssh'; instance_role = 'app'; metadata_options.http_tokens = 'required'",
        "",
    );
    let interface = account.create_interface(&subnet);
    converge(&account, &format!("name = 'a'; network.interfaces = '{interface}'"), "");
    let instance = account.instance(&id);
    assert_eq!(
        (account.type_and_state(&id), instance.network_interfaces().len()),
        ("t3.micro running".into(), 2)
    );
    assert_eq!(instance.security_groups()[0].group_name(), Some("ssh"));
}
