//! The simulator, driven through the real SDK clients.

mod change_sets;
mod ec2_reads;
mod ec2_writes;
mod faults;
mod launch_templates;
mod outages;
mod scaling_groups;
mod services;
mod state;

use std::{fmt::Debug, time::Duration};

use aws_sdk_ec2::{
    error::ProvideErrorMetadata,
    types::{AttributeValue, Filter},
};
use aws_sdk_elasticloadbalancingv2 as balancing;
use aws_types::{SdkConfig, sdk_config::RetryConfig};

use super::{Fleet, Sim};

const FIRST: &str = "i-0a1b2c3d4e5f60001";
const SECOND: &str = "i-0a1b2c3d4e5f60002";
const THIRD: &str = "i-0a1b2c3d4e5f60003";

struct Account {
    sim: Sim,
    /// Without retries, so that one call is one request.
    config: SdkConfig,
    ec2: aws_sdk_ec2::Client,
}

impl Account {
    fn new(fleet: &str) -> Account {
        Account::of(Sim::new(Fleet::from_toml(fleet).unwrap()))
    }

    fn of(sim: Sim) -> Account {
        let builder = sim.sdk_config().into_builder();
        let config = builder.retry_config(RetryConfig::disabled()).build();
        let ec2 = aws_sdk_ec2::Client::new(&config);
        Account { sim, config, ec2 }
    }

    async fn describe(&self, id: &str) -> aws_sdk_ec2::types::Instance {
        let reply = self.ec2.describe_instances().instance_ids(id).send().await;
        reply.unwrap().reservations()[0].instances()[0].clone()
    }

    async fn state(&self, id: &str) -> String {
        let instance = self.describe(id).await;
        instance.state().unwrap().name().unwrap().to_string()
    }

    async fn guest_check(&self, id: &str) -> String {
        let request = self.ec2.describe_instance_status().instance_ids(id);
        let reply = request.send().await.unwrap();
        let check = reply.instance_statuses()[0].instance_status().unwrap();
        check.status().unwrap().to_string()
    }

    async fn start(&self, id: &str) -> String {
        outcome(self.ec2.start_instances().instance_ids(id).send().await)
    }

    async fn stop(&self, id: &str) -> String {
        outcome(self.ec2.stop_instances().instance_ids(id).send().await)
    }

    async fn reboot(&self, id: &str) -> String {
        outcome(self.ec2.reboot_instances().instance_ids(id).send().await)
    }

    /// From the target group `web`.
    async fn deregister(&self, id: &str) -> String {
        let request = balancing::Client::new(&self.config).deregister_targets();
        let request = request.targets(balancing::types::TargetDescription::builder().id(id).build());
        outcome(request.target_group_arn(self.sim.fleet().target_group_arn("web")).send().await)
    }

    /// The state of each target in the target group `web`.
    async fn targets(&self) -> String {
        let request = balancing::Client::new(&self.config).describe_target_health();
        let reply = request.target_group_arn(self.sim.fleet().target_group_arn("web")).send().await.unwrap();
        let health = reply.target_health_descriptions().iter().map(|it| it.target_health().unwrap());
        Vec::from_iter(health.map(|it| it.state().unwrap().as_str())).join(" ")
    }

    fn dropped(&self) -> u32 {
        self.sim.fleet().target_groups[0].dropped
    }

    async fn set_type(&self, id: &str, name: &str) -> String {
        let request = self.ec2.modify_instance_attribute().instance_id(id);
        let value = AttributeValue::builder().value(name).build();
        outcome(request.instance_type(value).send().await)
    }
}

/// `ok`, the error code, or `no reply`.
fn outcome<T, E: ProvideErrorMetadata + Debug>(result: Result<T, E>) -> String {
    match result {
        Ok(_) => "ok".to_owned(),
        Err(error) => error.code().unwrap_or("no reply").to_owned(),
    }
}

fn filter(name: &str, value: &str) -> Filter {
    Filter::builder().name(name).values(value).build()
}

async fn pass_millis(millis: u64) {
    tokio::time::sleep(Duration::from_millis(millis)).await;
}
