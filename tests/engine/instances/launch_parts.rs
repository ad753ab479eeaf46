//! Templates, images and user data as people really make them.

use refit::kinds::instance::Attribute;
use refit::model::{Code, Field, Grade};
use refit::sim::{Fault, Rule};

use crate::engine::{account::*, file::SMALL};

const FROM_TEMPLATE: &str = "name = 'new'; launch_template = { name = 'base', version = 2 }";

/// Its template holds the group `web` outside any interface.
async fn with_template_groups(by_name: bool) -> Account {
    let account = Account::with_parts(&[]).await;
    account.sim.edit(|fleet| {
        let template = &mut fleet.parts.launch_templates[1];
        if by_name { &mut template.groups_by_name } else { &mut template.groups_by_id }.push("web".into());
    });
    account
}

#[tokio::test(start_paused = true)]
async fn a_templates_groups_are_shown_and_reach_the_instance() {
    // Whether they are held by name, the keys, whether it gets a public address, and whether EC2 may object.
    for (by_name, keys, public, warned) in [
        (false, "", true, false),
        (false, "network.assign_public_ip = true", true, false),
        (false, "network.assign_public_ip = false; vpc_subnet_id = 'subnet-b'", false, false),
        (false, "network.assign_public_ip = false", false, true),
        (false, "network.assign_public_ip = true; vpc_subnet_id = 'subnet-b'", true, true),
        (true, "", true, false),
        (true, "network.assign_public_ip = true", true, false),
        (true, "vpc_subnet_id = 'subnet-b'", false, true),
        (true, "network.assign_public_ip = false", false, true),
    ] {
        let (account, table) = (with_template_groups(by_name).await, format!("{FROM_TEMPLATE}; {keys}"));
        let change = account.table(&table).await.plan.changes.remove(0);
        assert_eq!(
            change.field(&Field::Attribute(Attribute::SecurityGroups)).unwrap().after,
            ["web"].into_iter().collect()
        );
        assert_eq!(change.findings.len(), usize::from(warned), "{by_name} {keys}");
        account.converge(&table).await;
        let new = account.instance("new");
        assert_eq!((new.security_groups, new.public_ip.is_some()), (vec!["web".into()], public), "{keys}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_requests_groups_replace_the_templates() {
    let account = with_template_groups(true).await;
    account.converge(&format!("{FROM_TEMPLATE}; security_group = 'ssh'")).await;
    assert_eq!(account.instance("new").security_groups, ["ssh"]);
}

#[tokio::test(start_paused = true)]
async fn a_templates_group_ids_need_no_permission_to_describe_them() {
    let account = with_template_groups(false).await;
    account.sim.inject(Rule::on("DescribeSecurityGroups", Fault::Deny));
    account.converge(&format!("{FROM_TEMPLATE}; network.assign_public_ip = false")).await;
    assert_eq!(account.instance("new").security_groups, ["web"]);
}

#[tokio::test(start_paused = true)]
async fn a_templates_groups_block_a_launch_with_existing_interfaces() {
    let account = with_template_groups(false).await;
    let preview = account.table(&format!("{FROM_TEMPLATE}; network.interfaces = 'eni-1'")).await;
    assert_eq!(blockers(&preview.plan.changes[0]), [Code::Mismatch]);
}

#[tokio::test(start_paused = true)]
async fn an_image_that_does_not_show_ena_is_warned_of_on_a_type_that_needs_it() {
    let account = Account::with_parts(&[]).await;
    let on = async |name| {
        account.table(&format!("name = 'a'; image_id = 'ami-old'; instance_type = '{name}'")).await
    };
    assert_eq!(finding(&on("t3.small").await.plan.changes[0].findings, Code::Ena).grade, Grade::Warning);
    assert_eq!(on("t2.small").await.plan.changes[0].findings, []);
}

#[tokio::test(start_paused = true)]
async fn user_data_with_a_byte_order_mark_is_warned_of_and_sent_as_it_is() {
    let cases: [(&[u8], _, _); 4] = [
        (b"\xEF\xBB\xBF#!", "77u/IyE=", true),
        (b"\xFF\xFE#\0", "//4jAA==", true),
        (b"\xFE\xFF\0#", "/v8AIw==", true),
        (b"#!", "IyE=", false),
    ];
    for (bytes, sent, warned) in cases {
        let account = Account::with_parts(&[]).await;
        std::fs::write(account.setup.paths.config.with_file_name("boot"), bytes).unwrap();
        let preview = account.table(&format!("name = 'new'; {SMALL}; user_data_file = 'boot'")).await;
        let codes: Vec<_> = preview.plan.changes[0].findings.iter().map(|it| it.code).collect();
        assert_eq!(codes, Vec::from_iter(warned.then_some(Code::UserData)));
        account.apply(preview).await;
        assert_eq!(account.instance("new").origin.user_data.unwrap(), sent);
    }
}
