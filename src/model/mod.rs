//! The data that every other module shares, and what follows from it alone. Nothing here does I/O.

mod attribute;
mod aws_error;
mod call;
mod change;
mod change_log;
mod codes;
mod digest;
mod draft;
mod edit;
mod environment;
mod environment_setting;
mod error;
mod field;
mod finding;
mod fleet;
mod guard;
mod instance;
mod instance_type;
mod launch;
mod outcome;
mod pace;
mod part;
pub mod phrase;
mod plan;
mod policy;
mod reading;
mod renewal;
mod request;
mod resource;
mod run;
mod setting;
pub mod spelling;
mod stack;
mod step;
mod summary;
mod tags;
mod withheld;

pub use attribute::{Adjustment, Attribute, group_names, groups_value, profile_name};
pub use aws_error::{AwsError, AwsErrorKind};
pub use call::{Access, ApiCall, Permission};
pub use change::{Change, Cost, Direction, Fate, RolloutGroup, is_metal};
pub use change_log::{ChangeLog, Event, StepRecord, StepState};
pub use digest::{checksum, digest};
pub use draft::Draft;
pub use edit::{Edit, Power, Undoing};
pub use environment::{Compute, Environment, LaunchTemplate};
pub use environment_setting::{BatchSetting, BatchWrite};
pub use error::{Error, ErrorCode, ErrorKind};
pub use field::{Field, FieldChange, Protection, Value, Values, once_settled};
pub use finding::{Code, Finding, Grade};
pub use fleet::{Fleet, Headcount, MAX_INSTANCES, Member, Size};
pub use guard::{Colour, Guard};
pub use instance::{
    Attachment, Checks, CpuHistory, Health, Instance, Interface, SecurityGroup, State, StateReason, Volume,
};
pub use instance_type::{HOURS_PER_MONTH, Platform, Support, TypeSpec};
pub use launch::{Blueprint, Launch, PastLaunch, TemplateChoice, UserData, VolumeSpec, Wiring};
pub use outcome::{Outcome, Status};
pub use pace::{Gate, Pacing, Rollout, Timeouts, Wait};
pub use part::{Image, NetworkInterface, Part, PartRead, Subnet, TemplateInterface, TemplateVersion};
pub use plan::{Consent, Plan, Purpose};
pub use policy::{Outage, Overdue, Policy, Repeat};
pub use reading::{Fact, Filter, Known, Lookup, Observation, Read, Reading};
pub use renewal::{MfaCode, Renewal, SignedOut};
pub use request::{Entry, Request, Selector, Target};
pub use resource::{Identity, Kind, Resource, ResourceKey, Scope};
pub use run::{Claim, Holder, Progress, Report, Run, RunState};
pub use setting::{Form, Setting};
pub use stack::{
    ChangeSet, Declaration, Deployment, Difference, Drift, DriftedResource, Execution, Forecast,
    NESTED_STACK, Outline, Parameter, PropertyChange, Replacement, ResourceChange, SCRATCH_PREFIX, SetName,
    Stack, StackAction, StackEdit, StackEvent, StackFact, StackField, StackOutput, StackPlan, StackRead,
    StackResource, Summary, Template, Waiting,
};
pub use step::{Action, Role, Step};
pub use summary::{DownInstance, RunSummary};
pub use tags::{STACK_ID_TAG, STACK_NAME_TAG, TagEdit, Tags, is_reserved_tag, owning_stack, validate_tag};
pub use withheld::{MASK, Origin, Unstored, Withheld, without_secrets};
