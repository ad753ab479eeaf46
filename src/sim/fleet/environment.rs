//! A Batch compute environment as a fleet file describes it, and how its status settles.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Fleet;
use crate::sim::clock::after_millis;

const LINKED_ROLE: &str = "aws-service-role/batch.amazonaws.com/AWSServiceRoleForBatch";

/// A `[[compute_environment]]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Environment {
    pub name: String,
    /// `ENABLED` by default.
    pub state: String,
    /// `VALID` by default. One that names a role in the fleet's `missing_roles` settles on `INVALID`.
    pub status: String,
    pub status_reason: Option<String>,
    /// `EC2` by default; or `SPOT`, `FARGATE`, `FARGATE_SPOT`, or `UNMANAGED` for no resources.
    #[serde(rename = "type")]
    pub resource_type: String,
    pub min: i64,
    pub desired: i64,
    /// 16 by default.
    pub max: i64,
    pub instance_types: Vec<String>,
    /// `BEST_FIT_PROGRESSIVE` by default. Empty if it was created without one, which means `BEST_FIT`.
    pub strategy: String,
    pub subnets: Vec<String>,
    pub security_groups: Vec<String>,
    pub instance_role: Option<String>,
    /// A name or an ARN; the service-linked role if left out.
    pub service_role: Option<String>,
    pub image: Option<String>,
    pub key_pair: Option<String>,
    /// With the API's member names, such as `launchTemplateName`.
    pub launch_template: BTreeMap<String, String>,
    /// The names of launch templates that take its place for some instance types.
    pub template_overrides: Vec<String>,
    pub bid_percentage: Option<i64>,
    pub spot_fleet_role: Option<String>,
    pub tags: BTreeMap<String, String>,
    /// The job queues that it is attached to.
    pub queues: Vec<String>,
    /// How many updates have replaced its instances.
    pub replacements: u32,
    /// When its transitional status ends.
    pub(in crate::sim) settles: Option<Timestamp>,
    /// What reads still show, and until when.
    pub(in crate::sim) earlier: Option<(Timestamp, Box<Environment>)>,
}

impl Default for Environment {
    fn default() -> Environment {
        Environment {
            name: String::new(),
            state: "ENABLED".into(),
            status: "VALID".into(),
            status_reason: Some("ComputeEnvironment Healthy".into()),
            resource_type: "EC2".into(),
            min: 0,
            desired: 0,
            max: 16,
            instance_types: vec!["optimal".into()],
            strategy: "BEST_FIT_PROGRESSIVE".into(),
            subnets: vec!["subnet-0a11ce5e0f1d2c3b4".into()],
            security_groups: vec!["sg-0ba7c4e5d6f708192".into()],
            instance_role: Some("ecsInstanceRole".into()),
            service_role: None,
            image: None,
            key_pair: None,
            launch_template: BTreeMap::new(),
            template_overrides: Vec::new(),
            bid_percentage: None,
            spot_fleet_role: None,
            tags: BTreeMap::new(),
            queues: Vec::new(),
            replacements: 0,
            settles: None,
            earlier: None,
        }
    }
}

impl Environment {
    pub(in crate::sim) fn is_fargate(&self) -> bool {
        self.resource_type.starts_with("FARGATE")
    }

    pub(in crate::sim) fn is_managed(&self) -> bool {
        self.resource_type != "UNMANAGED"
    }

    pub(in crate::sim) fn has_linked_role(&self) -> bool {
        self.service_role.as_ref().is_none_or(|role| role.ends_with(LINKED_ROLE))
    }

    pub(in crate::sim) fn is_best_fit(&self) -> bool {
        matches!(self.strategy.as_str(), "" | "BEST_FIT")
    }

    /// As a read shows it, which may be as it was before the last write.
    pub(in crate::sim) fn visible(&self) -> &Environment {
        self.earlier.as_ref().map_or(self, |(_, earlier)| earlier)
    }

    fn malformed_id(&self) -> Option<&String> {
        let kinds = [
            (&self.subnets[..], "subnet-"),
            (&self.security_groups[..], "sg-"),
            (self.image.as_slice(), "ami-"),
        ];
        kinds.into_iter().find_map(|(ids, prefix)| ids.iter().find(|id| !id.starts_with(prefix)))
    }

    fn advance(&mut self, missing_roles: &[String], now: Timestamp) {
        self.earlier.take_if(|(until, _)| *until <= now);
        if self.settles.take_if(|at| *at <= now).is_none() {
            return;
        }
        let is_missing =
            |role: &&String| missing_roles.iter().any(|name| role.rsplit('/').next() == Some(name));
        let (status, reason) = if self.status == "DELETING" {
            ("DELETED", "ComputeEnvironment deleted".to_owned())
        } else if let Some(role) = self.service_role.iter().find(is_missing) {
            ("INVALID", format!("CLIENT_ERROR - Not authorized to perform sts:AssumeRole on {role}"))
        } else if let Some(role) = self.instance_role.iter().find(is_missing) {
            ("INVALID", format!("CLIENT_ERROR - Invalid IamInstanceProfile: {role}"))
        } else if let Some(id) = self.malformed_id() {
            ("INVALID", format!("CLIENT_ERROR - The ID '{id}' is not valid"))
        } else {
            self.desired = self.desired.max(self.min);
            ("VALID", "ComputeEnvironment Healthy".to_owned())
        };
        (self.status, self.status_reason) = (status.to_owned(), Some(reason));
    }
}

impl Fleet {
    /// Skips deleted environments.
    pub fn environment(&self, name: &str) -> Option<&Environment> {
        self.environments.iter().find(|it| it.name == name && it.status != "DELETED")
    }

    pub fn environment_mut(&mut self, name: &str) -> Option<&mut Environment> {
        self.environments.iter_mut().find(|it| it.name == name && it.status != "DELETED")
    }

    pub(in crate::sim) fn advance_environments(&mut self, now: Timestamp) {
        for environment in &mut self.environments {
            environment.advance(&self.missing_roles, now);
        }
    }

    /// Stores the result of a write. A `status` is transitional, and settles after `timing.batch`.
    pub(in crate::sim) fn write_environment(
        &mut self,
        mut written: Environment,
        status: Option<&str>,
        now: Timestamp,
    ) {
        if let Some(status) = status {
            (written.status, written.status_reason) = (status.to_owned(), None);
            written.settles = Some(after_millis(now, self.timing.batch));
        }
        let until = after_millis(now, self.timing.read_lag);
        written.earlier = self.environment(&written.name).map(|it| (until, Box::new(it.visible().clone())));
        self.environments.retain(|it| it.name != written.name);
        self.environments.push(written);
        self.environments.sort_by(|a, b| a.name.cmp(&b.name));
    }

    pub(in crate::sim) fn batch_arn(&self, kind: &str, name: &str) -> String {
        format!("arn:aws:batch:{}:{}:{kind}/{name}", self.region, self.account)
    }

    /// Batch answers with an ARN even where it was given a name.
    pub(in crate::sim) fn service_role_arn(&self, environment: &Environment) -> String {
        match environment.service_role.as_deref().unwrap_or(LINKED_ROLE) {
            arn if arn.starts_with("arn:") => arn.to_owned(),
            name => format!("arn:aws:iam::{}:role/{}", self.account, name.trim_start_matches('/')),
        }
    }
}
