//! The records of a cached listing. They hold only what the console's columns, filters and details show.
//!
//! So a row that is loaded from here is not the whole resource, and nothing may be planned from it.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    action::Protection,
    convert::{Record, is_default, records},
    launch::SecurityGroup,
    plan::Scope,
};
use crate::kinds::{
    Kind, Resource, batch,
    instance::{self, Attribute, State},
    stack,
};
use crate::model::{self, Tags, Value};

/// Declares a record of the named fields alone, so that a new live field is stored only on purpose.
macro_rules! some_fields {
    ($(struct $name:ident of $live:path { $($field:ident: $record:ty),* $(,)? })*) => {$(
        #[derive(Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {
            $(#[serde(skip_serializing_if = "is_default")] $field: $record,)*
        }

        impl $name {
            fn of(live: &$live) -> Self {
                Self { $($field: Record::from_live(&live.$field),)* }
            }

            fn onto(self, mut live: $live) -> $live {
                $(live.$field = self.$field.into_live();)*
                live
            }
        }
    )*};
}

some_fields! {
    struct Instance of instance::Instance {
        instance_type: String, state: StateName, launch_time: Option<Timestamp>, created: Option<Timestamp>,
        tags: Tags, image_id: Option<String>, key_name: Option<String>, profile_arn: Option<String>,
        architecture: Option<String>, windows: bool, platform_details: Option<String>,
        usage_operation: Option<String>, zone: Option<String>, tenancy: Option<String>,
        placement_group: Option<String>, vpc_id: Option<String>, subnet_id: Option<String>,
        private_ip: Option<String>, public_ip: Option<String>, security_groups: Vec<SecurityGroup>,
        lifecycle: Option<String>, root_device_type: Option<String>, cpu_options: Option<(i32, i32)>,
        managed_by: Option<String>, attributes: Imds,
    }

    // Never its outputs or parameters. Its description is part of the template, and a reason can quote a parameter.
    struct Stack of stack::Stack {
        name: String, status: String, created: Option<Timestamp>, updated: Option<Timestamp>, tags: Tags,
        parent_id: Option<String>, root_id: Option<String>, role_arn: Option<String>, drift: Option<String>,
    }

    struct Environment of batch::Environment {
        name: String, management: String, state: String, status: String, service_role: Option<String>,
        orchestrator: Option<String>, cluster_arn: Option<String>, compute: Compute,
        ends_jobs_on_update: Option<bool>, job_timeout_minutes: Option<i64>, tags: Tags,
    }
}

records! {
    #[derive(Default)]
    struct Compute for batch::Compute {
        resource_type: Option<String>, min: Option<i64>, desired: Option<i64>, max: Option<i64>,
        instance_types: Vec<String>, strategy: Option<String>, subnets: Vec<String>, security_groups: Vec<String>,
        instance_role: Option<String>, image: Option<String>, key_pair: Option<String>,
        launch_template: Option<LaunchTemplate>, bid_percentage: Option<i64>, spot_fleet_role: Option<String>,
    };

    struct LaunchTemplate for batch::LaunchTemplate {
        id: Option<String>, name: Option<String>, version: Option<String>, overrides: usize,
    };

    struct Identity for model::Identity {
        scope: Scope, profile: String, shadowed_profile: Option<String>, endpoint: String, prices: String,
    } unstored { arn, method, region_source, guard };
}

/// As EC2 names it.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct StateName(String);

impl Record for StateName {
    type Live = State;

    fn from_live(live: &State) -> Self {
        Self(live.name().to_owned())
    }

    fn into_live(self) -> State {
        State::named(&self.0)
    }
}

/// The attributes that the `imds` filter goes by.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Imds(Vec<(Attribute, String)>);

impl Record for Imds {
    type Live = Box<[(Attribute, Value)]>;

    fn from_live(live: &Self::Live) -> Self {
        let wanted =
            live.iter().filter(|(it, _)| matches!(it, Attribute::HttpEndpoint | Attribute::HttpTokens));
        Self(wanted.filter_map(|(it, value)| Some((*it, value.text()?.to_owned()))).collect())
    }

    fn into_live(self) -> Self::Live {
        self.0.into_iter().map(|(it, text)| (it, Value::Text(text))).collect()
    }
}

/// A resource's id and its fields. The file says which account and region it is in.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "only one is in memory at a time")]
pub enum Row {
    Instance(Arc<str>, Instance),
    Stack(Arc<str>, Stack),
    Environment(Arc<str>, Environment),
}

impl Row {
    pub fn of(resource: &Resource) -> Self {
        let id = resource.key().id.clone();
        match resource {
            Resource::Instance(it) => Self::Instance(id, Instance::of(it)),
            Resource::Stack(it) => Self::Stack(id, Stack::of(it)),
            Resource::Environment(it) => Self::Environment(id, Environment::of(it)),
        }
    }

    pub fn placed_in(self, scope: &model::Scope) -> Resource {
        let key = |kind, id| model::ResourceKey { kind, id, scope: scope.clone() };
        match self {
            Self::Instance(id, row) => {
                let live =
                    row.onto(instance::Instance { key: key(Kind::Instance, id), ..Default::default() });
                let configuration = Arc::unwrap_or_clone(live.configuration).shared();
                Resource::Instance(instance::Instance { configuration, ..live }.into())
            }
            Self::Stack(id, row) => Resource::Stack(
                row.onto(stack::Stack { key: key(Kind::Stack, id), ..Default::default() }).into(),
            ),
            Self::Environment(id, row) => {
                let blank = batch::Environment { key: key(Kind::Environment, id), ..Default::default() };
                Resource::Environment(row.onto(blank).into())
            }
        }
    }
}

/// A resource's kind and id, which of its flags this is, the value, and when that was read.
#[derive(Serialize, Deserialize)]
pub struct Flag(Kind, Arc<str>, Protection, bool, Timestamp);

impl Flag {
    pub fn of(read: &model::Read, flag: &model::DatedFlag) -> Option<Self> {
        let model::Read::Protection(key, which) = read else { return None };
        Some(Self(key.kind, key.id.clone(), Protection::from_live(which), flag.on, flag.read_at))
    }

    pub fn placed_in(self, scope: &model::Scope) -> (model::Read, model::DatedFlag) {
        let Self(kind, id, which, on, read_at) = self;
        let key = model::ResourceKey { kind, id, scope: scope.clone() };
        (model::Read::Protection(key, which.into_live()), model::DatedFlag { on, read_at })
    }
}

/// The digest of a sign-in's settings, and where they led.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct SignIn(pub String, pub Vec<Identity>);
