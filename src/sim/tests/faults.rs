//! Injected faults, the call log and the loopback server.

use aws_types::request_id::RequestId;

use super::*;
use crate::sim::{Fault, Rule, State};

#[tokio::test(start_paused = true)]
async fn rule_fires_only_for_the_calls_it_names() {
    let account = Account::new("instance = [{}, {}]");
    let rule = Rule::on("StopInstances", Fault::refuse(400, "Nope", "No."));
    account.sim.inject(rule.id(SECOND).skip(1).times(1).real_only());
    let probe = account.ec2.stop_instances().instance_ids(SECOND).dry_run(true);
    assert_eq!(outcome(probe.send().await), "DryRunOperation");
    for (id, expected) in [(FIRST, "ok"), (SECOND, "ok"), (SECOND, "Nope"), (SECOND, "ok")] {
        assert_eq!(account.stop(id).await, expected);
    }
    let refused = &account.sim.writes()[2];
    assert_eq!(refused.ids, [SECOND]);
    assert_eq!(refused.error.as_deref(), Some("Nope"));
}

#[tokio::test(start_paused = true)]
async fn each_protocol_carries_its_own_errors() {
    let account = Account::new("");
    let config = &account.config;
    for (fault, expected) in [
        (Fault::Deny, "UnauthorizedOperation AccessDenied AccessDeniedException AccessDenied"),
        (Fault::Throttle, "RequestLimitExceeded Throttling ThrottlingException Throttling"),
        (Fault::Expired, "RequestExpired ExpiredToken ExpiredTokenException ExpiredToken"),
    ] {
        account.sim.clear_faults();
        account.sim.inject(Rule::any(fault));
        let ec2 = account.ec2.describe_instances().send().await;
        assert!(ec2.request_id().is_some());
        let stacks = aws_sdk_cloudformation::Client::new(config).describe_stacks();
        let prices = aws_sdk_pricing::Client::new(config).get_products();
        let metrics = aws_sdk_cloudwatch::Client::new(config).get_metric_data();
        let codes = [
            outcome(ec2),
            outcome(stacks.send().await),
            outcome(prices.send().await),
            outcome(metrics.send().await),
        ];
        assert_eq!(codes.join(" "), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn unanswered_call_may_or_may_not_take_effect() {
    for (fault, expected) in [
        (Fault::Offline, State::Running),
        (Fault::Hang, State::Running),
        (Fault::LoseReply, State::Stopped),
        (Fault::HangAfter, State::Stopped),
    ] {
        let account = Account::new("timing.latency = 50\n[[instance]]");
        account.sim.inject(Rule::any(fault));
        tokio::select! {
            result = account.stop(FIRST) => assert_eq!(result, "no reply"),
            () = account.sim.wait_for(|sim| !sim.writes().is_empty()) => {}
        }
        assert_eq!(account.sim.instance(FIRST).unwrap().state, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn sdk_retries_on_the_paused_clock() {
    let sim = Sim::new(Fleet::default());
    sim.inject(Rule::any(Fault::Throttle).times(2));
    let ec2 = aws_sdk_ec2::Client::new(&sim.sdk_config());
    ec2.describe_instances().send().await.unwrap();
    assert_eq!(sim.calls().len(), 3);
}

#[tokio::test]
async fn loopback_server_answers_and_drops_connections() {
    let mut account = Account::new("[[instance]]");
    let address = account.sim.serve().await.unwrap();
    let mut config = account.config.to_builder();
    config.set_http_client(None);
    config.set_endpoint_url(Some(format!("http://{address}")));
    account.ec2 = aws_sdk_ec2::Client::new(&config.build());

    account.sim.inject(Rule::any(Fault::LoseReply).times(1));
    assert_eq!(account.stop(FIRST).await, "no reply");
    assert_eq!(account.state(FIRST).await, "stopped");
}
