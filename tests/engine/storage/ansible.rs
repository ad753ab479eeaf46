//! Tables that use the keys of Ansible's modules.

use refit::{
    model::{Error, Target},
    store,
};

use crate::engine::{account::*, file::*};

fn refusal(text: &str) -> Error {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text.replace("; ", "\n")).unwrap();
    store::open(file.path(), Default::default()).err().expect(text)
}

#[test]
fn an_alias_asks_for_the_same_as_its_key() {
    let folder = tempfile::tempdir().unwrap();
    let read = |keys: &str| {
        let mut request =
            request_at(&folder.path().join("r.toml"), &format!("[[instance]]; name = 'a'; {keys}"));
        let Target::Fleet(fleet) = &mut request.entries[0].target else { panic!("{keys}") };
        fleet.token.clear();
        request
    };
    for (alias, key) in [
        ("subnet_id = 's'; resource_tags.A = '1'", "vpc_subnet_id = 's'; tags.A = '1'"),
        (
            "source_dest_check = false; image.id = 'ami-1'",
            "network.source_dest_check = false; image_id = 'ami-1'",
        ),
        (
            "tenancy = 'dedicated'; placement_group = 'g'",
            "placement = { tenancy = 'dedicated', group_name = 'g' }",
        ),
        (
            "subnet_id = 's'; network = { subnet_id = 's', groups = ['a'] }",
            "vpc_subnet_id = 's'; security_group = 'a'",
        ),
        (
            "network_interfaces_ids = [{ id = 'eni-2', device_index = 1 }, { id = 'eni-1' }]",
            "network.interfaces = ['eni-1', 'eni-2']",
        ),
    ] {
        assert_eq!(read(alias), read(key));
        assert_ne!(read(alias), read(""));
    }
    let stack = |arns| {
        request_at(
            &folder.path().join("r.toml"),
            &format!("[[stack]]; stack_name = 'a'; notification_arns = {arns}"),
        )
    };
    assert_eq!(stack("'arn:a,arn:b'"), stack("['arn:a', 'arn:b']"));
}

#[tokio::test(start_paused = true)]
async fn a_table_in_ansibles_words_launches_what_it_describes() {
    let account = Account::with_parts(&[]).await;
    let interface = "subnet_id = 'subnet-b', private_ip_address = '10.0.64.9', device_index = 0";
    let keys = format!(
        "resource_tags.Env = 'prod'; source_dest_check = false; network_interfaces = [{{ {interface} }}]"
    );
    account.converge(&format!("name = 'nat'; {SMALL}; {keys}")).await;
    let launched = account.sim.instance("nat").unwrap();
    assert_eq!((launched.tags["Env"].as_str(), launched.source_dest_check), ("prod", false));
    let launch = account.sim.writes().into_iter().find(|call| call.action == "RunInstances").unwrap();
    ["subnet-b", "10.0.64.9"].into_iter().for_each(|sent| assert_has(format!("{launch:?}"), sent));
}

#[test]
fn a_flaw_is_placed_under_the_name_that_was_typed() {
    for (keys, told) in [
        ("resource_tags.'aws:x' = '1'", ":3: instance.resource_tags.aws:x: "),
        (
            "tags = {}; resource_tags = {}",
            ":4: instance.resource_tags: it cannot be given together with tags",
        ),
        (
            "network_interfaces = [{ subnet_id = '' }]",
            ":3: instance.network_interfaces.subnet_id: it is empty",
        ),
        (
            "subnet_id = 'a'; network.subnet_id = 'b'",
            ":4: instance.network.subnet_id: it cannot be given together with subnet_id",
        ),
        ("network_interfaces = [{}, {}]", "refit only the primary one"),
        ("network_interfaces = [{ delete_on_termination = false }]", "refit only true"),
        ("network.device_index = 1", "refit only 0"),
        ("network_interfaces_ids = [{ id = 'eni-1', device_index = 1 }]", "0, 1, 2 and so on"),
    ] {
        assert_has(refusal(&format!("[[instance]]; name = 'a'; {keys}")).message, told);
    }
}

#[test]
fn a_key_that_only_ansible_has_is_named_as_such_and_gets_no_guess() {
    for table in [
        "[[instance]]; license_specifications = []",
        "[[instance]]; hibernation_options = true",
        "[[instance]]; network_interfaces = [{ private_ip_addresses = [] }]",
        "[[instance]]; placement.affinity = 'host'",
        "[[instance]]; volumes = [{ device_name = 'a', no_device = '' }]",
        "[[stack]]; template_body = '{}'",
        "[[stack]]; disable_rollback = true",
        "[[compute_environment]]; aws_secret_key = 'hunter2'",
    ] {
        let error = refusal(table);
        assert_has(&error.message, "Ansible has this key, and refit does not");
        let told = format!("{error:?}");
        assert!(!told.contains("did you mean") && !told.contains("hunter2"), "{told}");
    }
    assert_has(refusal("[[stack]]; hibernation_options = true").message, "no such key");
    assert_has(refusal("[[instance]]; instance_typ = 'a'").hint.unwrap(), "did you mean instance_type?");
}
