//! The services other than EC2.

use aws_sdk_cloudwatch::types::{Dimension, Metric, MetricDataQuery, MetricStat};
use aws_sdk_pricing::types::FilterType;
use aws_smithy_types::DateTime;
use aws_types::region::Region;

use super::*;

const STACKS: &str = "page_size = 1
    stack = [
        { name = 'network', termination_protection = true, outputs.Vpc = 'main' },
        { name = 'subnets', parent = 'network' },
        { name = 'gone', status = 'DELETE_COMPLETE' },
    ]";

#[tokio::test(start_paused = true)]
async fn caller_and_group_members_are_named() {
    let account = Account::new("instance = [{}, { auto_scaling_group = 'web' }]");
    let sts = aws_sdk_sts::Client::new(&account.config);
    let caller = sts.get_caller_identity().send().await.unwrap();
    assert_eq!(caller.account(), Some("111122223333"));

    let groups = aws_sdk_autoscaling::Client::new(&account.config);
    let request = groups.describe_auto_scaling_instances();
    let reply = request.instance_ids(FIRST).instance_ids(SECOND).send().await;
    let members = reply.unwrap().auto_scaling_instances.unwrap();
    assert_eq!(members.len(), 1);
    assert_eq!(members[0].auto_scaling_group_name(), Some("web"));
}

#[tokio::test(start_paused = true)]
async fn stack_protection_shows_only_by_name_and_is_inherited() {
    let client = aws_sdk_cloudformation::Client::new(&Account::new(STACKS).config);
    let pages = client.describe_stacks().into_paginator().items();
    let listed = pages.send().try_collect().await.unwrap();
    assert_eq!(listed.len(), 2);
    assert_eq!(listed[0].enable_termination_protection(), None);
    assert_eq!(listed[0].outputs()[0].output_value(), Some("main"));
    assert_eq!(listed[1].root_id(), listed[0].stack_id());

    let describe = |name| client.describe_stacks().stack_name(name).send();
    let nested = describe("subnets").await.unwrap();
    assert_eq!(nested.stacks()[0].enable_termination_protection(), Some(true));
    assert_eq!(outcome(describe("gone").await), "ValidationError");
}

#[tokio::test(start_paused = true)]
async fn protection_changes_only_on_a_live_root_stack() {
    let account = Account::new(STACKS);
    let client = aws_sdk_cloudformation::Client::new(&account.config);
    for (name, expected) in [("network", "ok"), ("subnets", "ValidationError"), ("gone", "ValidationError")] {
        let id = account.sim.stack(name).unwrap().id;
        let request = client.update_termination_protection().stack_name(id);
        let result = request.enable_termination_protection(false).send().await;
        assert_eq!(outcome(result), expected);
    }
    assert!(!account.sim.stack("network").unwrap().termination_protection);
}

#[tokio::test(start_paused = true)]
async fn windows_costs_more_than_linux() {
    let config = Account::new("").config.into_builder();
    let client = aws_sdk_pricing::Client::new(&config.region(Region::new("us-east-1")).build());
    for (operation, rate) in [("RunInstances", "0.1008"), ("RunInstances:0002", "0.1928")] {
        let mut request = client.get_products().service_code("AmazonEC2");
        for (field, value) in [
            ("regionCode", "eu-west-1"),
            ("instanceType", "m7i.large"),
            ("operation", operation),
            ("tenancy", "Shared"),
            ("capacitystatus", "Used"),
        ] {
            let term = aws_sdk_pricing::types::Filter::builder().r#type(FilterType::TermMatch);
            request = request.filters(term.field(field).value(value).build().unwrap());
        }
        let products = request.send().await.unwrap().price_list.unwrap();
        assert_eq!(products.len(), 1);
        assert!(products[0].contains(&format!(r#""USD":"{rate}000000""#)));
    }
}

#[tokio::test(start_paused = true)]
async fn cpu_follows_the_instance_level_while_it_runs() {
    let account = Account::new(
        "now = '2026-03-02T09:00:00Z'\ninstance = [{ cpu = 30 }, { state = 'stopped' }, { cpu = 500 }]",
    );
    let now = 1_772_442_000;
    let mut request = aws_sdk_cloudwatch::Client::new(&account.config)
        .get_metric_data()
        .start_time(DateTime::from_secs(now - 14 * 86_400))
        .end_time(DateTime::from_secs(now));
    let queries = [(FIRST, "Average"), (FIRST, "Maximum"), (SECOND, "Average"), (THIRD, "Maximum")];
    for (index, (id, statistic)) in queries.into_iter().enumerate() {
        let metric = Metric::builder()
            .namespace("AWS/EC2")
            .metric_name("CPUUtilization")
            .dimensions(Dimension::builder().name("InstanceId").value(id).build());
        let stat = MetricStat::builder().metric(metric.build()).period(3600).stat(statistic);
        let query = MetricDataQuery::builder().id(format!("q{index}"));
        request = request.metric_data_queries(query.metric_stat(stat.build()).build());
    }
    let reply = request.send().await.unwrap();
    let [average, peak, stopped, saturated] = reply.metric_data_results() else {
        panic!("expected four results");
    };
    assert_eq!(average.timestamps()[0].secs(), now - 3600);
    assert_eq!(average.values().len(), 14 * 24);
    let mean = average.values().iter().sum::<f64>() / (14.0 * 24.0);
    assert!((25.0..35.0).contains(&mean), "{mean}");
    assert!(peak.values().iter().zip(average.values()).all(|(a, b)| a >= b));
    assert!(stopped.values().is_empty());
    assert_eq!(saturated.values()[0], 100.0);
}
