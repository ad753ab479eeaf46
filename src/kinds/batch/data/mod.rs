//! A Batch compute environment. Its key holds its ARN, which follows from its name.

mod action;
mod setting;

use crate::kinds::Kind;
use crate::model::{ResourceKey, Scope, Tags};
pub use action::*;
pub use setting::*;

const IN_ARN: &str = ":compute-environment/";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Environment {
    pub key: ResourceKey,
    pub name: String,
    /// `MANAGED` or `UNMANAGED`.
    pub management: String,
    /// `ENABLED` or `DISABLED`.
    pub state: String,
    /// `CREATING`, `UPDATING`, `VALID`, `INVALID` or `DELETING`.
    pub status: String,
    pub status_reason: Option<String>,
    pub service_role: Option<String>,
    /// `ECS` or `EKS`.
    pub orchestrator: Option<String>,
    pub cluster_arn: Option<String>,
    /// All empty for an unmanaged environment.
    pub compute: Compute,
    /// What an update that replaces instances does to running jobs, where that is not the default.
    pub ends_jobs_on_update: Option<bool>,
    pub job_timeout_minutes: Option<i64>,
    pub tags: Tags,
}

/// What Batch calls the compute resources.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Compute {
    /// `EC2`, `SPOT`, `FARGATE` or `FARGATE_SPOT`.
    pub resource_type: Option<String>,
    pub min: Option<i64>,
    pub desired: Option<i64>,
    pub max: Option<i64>,
    pub instance_types: Vec<String>,
    pub strategy: Option<String>,
    pub subnets: Vec<String>,
    pub security_groups: Vec<String>,
    pub instance_role: Option<String>,
    pub image: Option<String>,
    pub key_pair: Option<String>,
    pub launch_template: Option<LaunchTemplate>,
    pub bid_percentage: Option<i64>,
    pub spot_fleet_role: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LaunchTemplate {
    pub id: Option<String>,
    pub name: Option<String>,
    pub version: Option<String>,
    /// Other templates, for particular instance types.
    pub overrides: usize,
}

impl Environment {
    /// The key that an environment has, or will have once it is created.
    pub fn key_for(scope: &Scope, name: &str) -> ResourceKey {
        let Scope { account, region } = scope;
        let arn = format!("arn:{}:batch:{region}:{account}{IN_ARN}{name}", scope.partition());
        scope.key(Kind::Environment, &arn)
    }

    pub fn name_in(name_or_arn: &str) -> &str {
        name_or_arn.split_once(IN_ARN).map_or(name_or_arn, |(_, name)| name)
    }

    /// What it runs jobs on, or `UNMANAGED`.
    pub fn type_name(&self) -> &str {
        self.compute.resource_type.as_deref().unwrap_or(&self.management)
    }

    pub fn is_enabled(&self) -> bool {
        self.state == "ENABLED"
    }

    pub fn is_invalid(&self) -> bool {
        self.status == "INVALID"
    }

    pub fn in_transition(&self) -> bool {
        matches!(self.status.as_str(), "CREATING" | "UPDATING" | "DELETING")
    }
}

/// `NAME` or `NAME:VERSION`, with the id in place of the name if that is how it was given.
impl std::fmt::Display for LaunchTemplate {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.id.as_deref().or(self.name.as_deref()).unwrap_or_default())?;
        let version = self.version.as_deref().filter(|version| *version != "$Default");
        version.map_or(Ok(()), |version| write!(out, ":{version}"))
    }
}
