//! No termination rests on an instance outside the place that its table names.

use refit::{
    engine::WhenBlocked,
    model::Code,
    sim::{Fault, Rule},
};

use crate::engine::{account::*, file::SMALL, requests::consent};

const WEB: &str = "filters.'tag:Role' = 'web'";
const IN_B: &str = "subnet = 'subnet-b'; zone = 'eu-west-1b'";

#[tokio::test(start_paused = true)]
async fn a_namesake_in_another_place_is_not_terminated() {
    let account = Account::with_parts(&[""]).await;
    for (key, filter) in [
        ("vpc_subnet_id = 'subnet-b'", r#""subnet-id" = "subnet-b""#),
        ("availability_zone = 'eu-west-1b'", r#""availability-zone" = "eu-west-1b""#),
        ("placement.availability_zone = 'eu-west-1b'", r#""availability-zone" = "eu-west-1b""#),
        ("placement.group_name = 'tight'", r#""placement-group-name" = "tight""#),
        ("placement.partition_number = 2", r#""placement-partition-number" = "2""#),
        ("placement.host_id = 'h-1'", r#""host-id" = "h-1""#),
        ("placement.tenancy = 'dedicated'", r#""tenancy" = "dedicated""#),
        ("network.private_ip_address = '10.0.64.9'", r#""private-ip-address" = "10.0.64.9""#),
        ("network.interfaces = 'eni-1'", r#""network-interface.network-interface-id" = "eni-1""#),
        ("launch_template.name = 'base'", r#""subnet-id" = "subnet-b""#),
        ("launch_template.name = 'zoned'", r#""availability-zone-id" = "euw1-az2""#),
        ("launch_template.name = 'grouped'", r#""placement-group-name" = "tight""#),
        ("launch_template.name = 'attached'", r#""network-interface.network-interface-id" = "eni-1""#),
    ] {
        for end in ["state = 'absent'", "exact_count = 0"] {
            let preview = account.table(&format!("name = 'web-1'; {end}; {key}")).await;
            let change = &preview.plan.changes[0];
            assert_eq!(blockers(change), [Code::Selector], "{key}; {end}");
            assert_has(finding(&change.findings, Code::Selector).remedy.as_ref().unwrap(), filter);
            assert!(account.session.confirm(preview, consent(), WhenBlocked::ApplyNothing).is_err());
        }
    }
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn a_teardown_that_skips_what_is_blocked_ends_only_those_in_its_place() {
    let account = Account::with_parts(&["", IN_B]).await;
    let preview = account.table(&format!("{WEB}; state = 'absent'; vpc_subnet_id = 'subnet-b'")).await;
    account.apply_with(preview, consent(), WhenBlocked::ApplyTheRest, &Default::default()).await;
    assert_eq!(account.living_names(), ["web-1"]);
}

#[tokio::test(start_paused = true)]
async fn a_count_that_includes_a_namesake_elsewhere_terminates_nothing_whichever_is_older() {
    for fleet in [["", IN_B], [IN_B, ""]] {
        let account = Account::with_parts(&fleet).await;
        let table = format!("{WEB}; exact_count = 1; {SMALL}; vpc_subnet_id = 'subnet-b'");
        let changes = account.table(&table).await.plan.changes;
        assert_eq!(changes.iter().map(blockers).collect::<Vec<_>>(), [[Code::Selector]]);
        account.converge(&format!("{table}; filters.subnet-id = 'subnet-b'")).await;
        account.assert_no_writes();
    }
}

#[tokio::test(start_paused = true)]
async fn a_count_within_its_place_scales_down() {
    for place in ["vpc_subnet_id = 'subnet-b'", "launch_template.name = 'zoned'"] {
        let account = Account::with_parts(&[IN_B, IN_B]).await;
        let preview = account.table(&format!("{WEB}; exact_count = 1; {place}")).await;
        assert_eq!(account.apply(preview).await.error, None);
        assert_eq!(account.living_names(), ["web-1"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_teardown_whose_template_is_missing_or_unreadable_is_blocked() {
    let account = Account::with_parts(&[""]).await;
    let preview = account.table("name = 'web-1'; state = 'absent'; launch_template.name = 'typo'").await;
    assert_eq!(blockers(&preview.plan.changes[0]), [Code::NotFound]);
    account.sim.inject(Rule::on("DescribeLaunchTemplateVersions", Fault::Deny));
    let preview = account.table("name = 'web-1'; state = 'absent'; launch_template.name = 'base'").await;
    assert_has(&finding(&preview.plan.changes[0].findings, Code::Unknown).message, "launch template");
    assert_eq!(blockers(&preview.plan.changes[0]), [Code::Unknown]);
}
