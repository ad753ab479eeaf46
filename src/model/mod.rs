//! Plain data that every other module shares. Nothing here does I/O.

mod attribute;
mod clock;
mod environment;
mod environment_setting;
mod fault;
mod field;
mod finding;
mod guard;
mod instance;
mod instance_type;
mod launch;
mod observation;
mod pacing;
mod part;
mod plan;
mod problem;
mod read;
mod renewal;
mod request;
mod resource;
mod run;
mod setting;
mod stack;
mod step;
mod tags;
mod withheld;

pub use attribute::{Adjustment, Attribute, group_names, groups_value, profile_name};
pub use clock::Clock;
pub use environment::{Compute, Environment, LaunchTemplate};
pub use environment_setting::{BatchSetting, BatchWrite};
pub use fault::{Access, ApiCall, Fault, FaultKind, Permission};
pub use field::{Field, FieldChange, Protection, Value, Values, once_settled};
pub use finding::{Code, Finding, Grade};
pub use guard::{Colour, Guard};
pub use instance::{
    Attachment, Checks, Health, Instance, Interface, SecurityGroup, State, StateReason, Volume,
};
pub use instance_type::{HOURS_PER_MONTH, Platform, Support, TypeSpec};
pub use launch::{
    Blueprint, Fleet, Headcount, Launch, MAX_INSTANCES, Member, PastLaunch, Size, TemplateChoice, UserData,
    VolumeSpec, Wiring, checksum, cpu_layout,
};
pub use observation::{Known, Lookup, Observation};
pub use pacing::{Pacing, Share};
pub use part::{Image, NetworkInterface, Part, PartRead, Subnet, TemplateInterface, TemplateVersion};
pub use plan::{Change, Consent, Cost, Direction, Plan, Purpose};
pub use problem::{Problem, ProblemKind};
pub use read::{Claim, CpuHistory, Fact, Filter, Read, Reading};
pub use renewal::{Lapse, MfaCode, Renewal};
pub use request::{Draft, Edit, Entry, Gate, Power, Request, Rollout, Selector, Target, Undoing, Wait};
pub use resource::{Identity, Kind, Resource, ResourceKey, Scope};
pub use run::{ChangeLog, Event, Outcome, Progress, Report, Run, RunState, Status, StepRecord, StepState};
pub use setting::{Form, Setting};
pub use stack::{
    ChangeSet, Declaration, Deployment, Difference, Drift, DriftedResource, Execution, Forecast,
    NESTED_STACK, Outline, Parameter, PropertyChange, Replacement, ResourceChange, SCRATCH_PREFIX, SetName,
    Stack, StackAction, StackEdit, StackEvent, StackFact, StackField, StackOutput, StackPlan, StackRead,
    StackResource, Summary, Template, Waiting,
};
pub use step::{Action, Step, Timeouts};
pub use tags::{TagEdit, Tags, is_reserved_tag, validate_tag};
pub use withheld::{MASK, Origin, Unstored, Withheld, digest, without_secrets};
