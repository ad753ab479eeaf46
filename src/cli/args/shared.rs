//! The groups of flags that several verbs take.

use std::{num::NonZeroUsize, time::Duration};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::time;
use crate::cli::kinds::Select;
use crate::model::{Code, Gate, MinHealthy};

#[derive(Debug, clap::Args)]
pub struct Targets {
    #[command(flatten)]
    pub select: Select,
    #[command(flatten)]
    pub confirm: Confirm,
}

#[derive(Debug, clap::Args)]
pub struct Restart {
    #[command(flatten)]
    pub on: Targets,
    #[command(flatten)]
    pub rolling: Rolling,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Confirmation")]
pub struct Confirm {
    /// Print the diff and stop
    #[arg(long)]
    pub check: bool,
    /// With --check, exit 4 if anything would change
    #[arg(long, requires = "check")]
    pub exit_code: bool,
    /// Apply without asking
    #[arg(short, long)]
    pub yes: bool,
    /// With --yes, the word that a guard in the config asks for. Repeat it for several accounts
    #[arg(long = "confirm", value_name = "WORD", requires = "yes")]
    pub words: Vec<String>,
    /// Accept a risk that the diff names
    #[arg(long, value_name = "RISK", value_delimiter = ',', value_parser = risk())]
    pub allow: Vec<Code>,
    /// Apply the other changes even if some are blocked
    #[arg(long)]
    pub skip_blocked: bool,
    /// Change nothing, and exit 3, if part of the request cannot be met
    #[arg(long)]
    pub strict: bool,
    /// Print each change on its own, instead of grouping equal ones
    #[arg(long)]
    pub expand: bool,
    #[arg(skip)]
    pub only_starts: bool,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Rolling")]
pub struct Rolling {
    /// How many instances go down at a time [default: 1]
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pub batch: Option<NonZeroUsize>,
    /// Go on past this many failures that leave the instance running as it was [default: 0]
    #[arg(long, value_name = "N")]
    pub max_failures: Option<usize>,
    /// Keep the new type even if the status checks fail
    #[arg(long)]
    pub no_rollback: bool,
    /// What each instance must reach before the next goes down [default: status-checks]
    #[arg(long, value_parser = gate())]
    pub gate: Option<Gate>,
    /// Take each instance out of its target groups, and put it on standby in its Auto Scaling group, while it is down
    #[arg(long)]
    pub drain: bool,
    /// Do not drain, whatever the config or the request file says
    #[arg(long, conflicts_with = "drain")]
    pub no_drain: bool,
    /// With --drain, the healthy targets to leave in each group, such as 2 or 50% [default: 1]
    #[arg(long, value_name = "N", requires = "drain")]
    pub min_healthy: Option<MinHealthy>,
    /// Take down no instance that is not expected back by then, such as 05:30, 2026-03-01T05:30Z or 90m
    #[arg(long, value_name = "TIME", value_parser = time::deadline)]
    pub not_after: Option<jiff::Timestamp>,
    #[command(flatten)]
    pub hooks: HookFlags,
}

#[derive(Debug, clap::Args)]
#[command(
    next_help_heading = "Hooks (shell commands that get $REFIT_INSTANCE_ID, $REFIT_PRIVATE_IP and more)"
)]
pub struct HookFlags {
    /// Run this for each instance just before it goes down
    #[arg(long, value_name = "COMMAND")]
    pub before: Option<String>,
    /// Run this once it is up again, also in a rollback
    #[arg(long, value_name = "COMMAND")]
    pub after: Option<String>,
    /// Then repeat this until it succeeds, before the instance gets requests again
    #[arg(long, value_name = "COMMAND")]
    pub health: Option<String>,
    /// How long each may take [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = time::duration)]
    pub hook_timeout: Option<Duration>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Owner")]
pub struct Owner {
    /// Change the type in the stack or Auto Scaling group that owns the instance, so that it lasts
    #[arg(long)]
    pub through_owner: bool,
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or("it needs an = between the two parts")
}

pub(super) fn at_least_one(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "it must be a whole number, 1 or more")
}

pub(super) fn risk() -> impl TypedValueParser<Value = Code> {
    PossibleValuesParser::new(Code::RISKS.map(Code::name))
        .try_map(|name| Code::RISKS.into_iter().find(|risk| risk.name() == name).ok_or("no such risk"))
}

fn gate() -> impl TypedValueParser<Value = Gate> {
    PossibleValuesParser::new(["status-checks", "running"])
        .map(|name| if name == "running" { Gate::Running } else { Gate::StatusChecks })
}
