//! A load balancer's target group, and the health of its targets through time.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Fleet, Instance, State, fingerprint, traffic::Outage};
use crate::sim::clock::{after, after_millis};

/// A `[[target_group]]` table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TargetGroup {
    pub name: String,
    /// For the targets that name none; 80 by default.
    pub port: u16,
    /// The deregistration delay in seconds; 300 by default.
    pub delay: u32,
    /// Its targets are IP addresses, and not instance ids.
    pub by_address: bool,
    /// Whether a load balancer sends it requests; true by default.
    pub in_use: bool,
    /// True by default.
    pub health_checks: bool,
    /// Another VPC than the account's one, whose addresses may look the same.
    pub vpc: Option<String>,
    pub targets: Vec<Target>,
    /// Deregistering a target that it lacks fails with `InvalidTarget`, as in moto. AWS reports success.
    pub rejects_unknown: bool,
    /// The requests a second that each target gets; 10 by default.
    pub rate: u32,
    /// The requests that went to a target that was down. The simulator counts them.
    pub dropped: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Target {
    /// Its name or id.
    pub instance: String,
    pub port: Option<u16>,
    /// In a group of addresses: which address of the primary interface it is.
    pub address: u32,
    /// The simulator sets the rest.
    pub registered: Option<Timestamp>,
    pub deregistered: Option<Timestamp>,
    pub outage: Option<Outage>,
}

impl Default for TargetGroup {
    fn default() -> Self {
        Self {
            name: String::new(),
            port: 80,
            delay: 300,
            by_address: false,
            in_use: true,
            health_checks: true,
            vpc: None,
            targets: Vec::new(),
            rejects_unknown: false,
            rate: 10,
            dropped: 0,
        }
    }
}

impl TargetGroup {
    pub(super) fn drain_end(&self, target: &Target) -> Option<Timestamp> {
        target.deregistered.map(|at| after(at, Duration::from_secs(self.delay.into())))
    }
}

/// A target as DescribeTargetHealth shows it.
pub struct TargetView<'a> {
    pub instance: &'a Instance,
    pub id: String,
    pub port: u16,
    pub state: &'static str,
    pub reason: Option<(&'static str, &'static str)>,
}

impl Fleet {
    pub(in crate::sim) fn target_group_arn(&self, name: &str) -> String {
        let id = fingerprint(name, 0);
        format!("arn:aws:elasticloadbalancing:{}:{}:targetgroup/{name}/{id:016x}", self.region, self.account)
    }

    /// `None` once it has drained, or its instance is terminated.
    pub fn view_target(
        &self,
        group: &TargetGroup,
        target: &Target,
        now: Timestamp,
    ) -> Option<TargetView<'_>> {
        let instance = self.instance(&target.instance).filter(|it| it.state != State::Terminated)?;
        let is_up = instance.state == State::Running;
        let since = target.registered.unwrap_or(Timestamp::MIN).max(instance.lifecycle.since);
        let is_warm = now >= after_millis(since, self.timing.warm_up);
        let works = instance.answers_requests() && !self.is_recovering(instance, now);
        let is_unnoticed =
            target.outage.is_some_and(|it| now < after_millis(it.since, self.timing.detection));
        let (state, reason) = match target.deregistered {
            Some(_) if group.drain_end(target).is_some_and(|end| now >= end) => return None,
            Some(_) => (
                "draining",
                Some(("Target.DeregistrationInProgress", "Target deregistration is in progress")),
            ),
            None if !group.in_use => {
                ("unused", Some(("Target.NotInUse", "Target group is not configured to receive traffic")))
            }
            None if is_unnoticed && group.health_checks => ("healthy", None),
            None if !is_up && !group.by_address => {
                ("unused", Some(("Target.InvalidState", "Target is in the stopped state")))
            }
            None if !group.health_checks => {
                ("unavailable", Some(("Target.HealthCheckDisabled", "Health checks are disabled")))
            }
            None if is_up && !is_warm => {
                ("initial", Some(("Elb.InitialHealthChecking", "Initial health checks in progress")))
            }
            None if works => ("healthy", None),
            None => ("unhealthy", Some(("Target.FailedHealthChecks", "Health checks failed"))),
        };
        let id = if group.by_address { instance.private_ip(0, target.address) } else { instance.id.clone() };
        Some(TargetView { instance, id, port: target.port.unwrap_or(group.port), state, reason })
    }

    /// Whether health checks failed during its last reboot, and have yet to pass again.
    fn is_recovering(&self, instance: &Instance, now: Timestamp) -> bool {
        instance.lifecycle.last_reboot.as_ref().is_some_and(|down| {
            after_millis(down.start, self.timing.detection) < down.end
                && now < after_millis(down.end, self.timing.warm_up)
        })
    }
}
