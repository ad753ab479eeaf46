//! The arguments, and their help.

mod history;
mod shared;
mod stack;
mod time;
mod volume;

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum, builder::NonEmptyStringValueParser};
use clap_complete::Shell;

use self::shared::risk;
use super::kinds::{Listed, Select};
use crate::engine::Accounts;
use crate::model::Code;
use crate::render::Flags;
pub use history::History;
pub(super) use shared::pair;
pub use shared::{Confirm, HookFlags, Owner, Restart, Rolling, Targets};
pub use stack::{Deploy, OnChangeSet, Show, Stacks};
pub use volume::Volume;

pub(super) const EXIT_STATUS: &str = "  0  done, or a clean preview
  1  failed, rolled back or unknown
  2  bad arguments, config or request file
  3  refused: blocked, unmet, stale, read-only or not confirmed
  4  changes are pending (only with --check --exit-code)";

/// Browse EC2 instances, CloudFormation stacks and Batch compute environments, stage changes, read the diff, and apply them.
///
/// With no command, refit opens its console.
#[derive(Debug, Parser)]
#[command(name = "refit", version, after_help = format!("Exit status:\n{EXIT_STATUS}\n\nTry it with no account: refit --demo"))]
#[command(next_help_heading = "Everywhere")]
pub struct Args {
    #[command(subcommand)]
    pub verb: Option<Verb>,

    /// Use the built-in simulated account; --demo=fresh starts it over
    #[arg(long, global = true, value_name = "fresh", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "keep", hide_possible_values = true)]
    pub demo: Option<Demo>,

    /// The AWS profile; it wins over keys in the environment. Repeat it for several accounts
    #[arg(long, global = true, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub profile: Vec<String>,

    /// The AWS region. Repeat it for several, or give `all` for every one that is enabled
    #[arg(long, global = true, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub region: Vec<String>,

    /// With --region all, a region to leave out. It can be repeated
    #[arg(long, global = true, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub except_region: Vec<String>,

    /// Send API calls here instead of to AWS
    #[arg(long, global = true, value_name = "URL", value_parser = NonEmptyStringValueParser::new())]
    pub endpoint_url: Option<String>,

    /// Read this config file instead of the usual one
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Browse and preview, but never write
    #[arg(long, global = true)]
    pub read_only: bool,

    /// How to print the result; csv is for `list` and `advise`, markdown for a plan or a run
    #[arg(short, long, global = true, value_name = "FORMAT", default_value = "table")]
    pub output: Format,
}

impl Args {
    /// As [`Accounts`] takes them.
    pub fn regions(&self) -> Vec<String> {
        let left_out = self.except_region.iter().map(|name| format!("{}{name}", Accounts::EXCEPT));
        self.region.iter().cloned().chain(left_out).collect()
    }

    pub fn flags(&self) -> Flags {
        let config = self.config.as_ref().map(|path| path.display().to_string());
        let named = [
            ("--profile", &self.profile[..]),
            ("--region", &self.region[..]),
            ("--except-region", &self.except_region[..]),
            ("--endpoint-url", self.endpoint_url.as_slice()),
            ("--config", config.as_slice()),
        ];
        let named = named
            .into_iter()
            .flat_map(|(flag, values)| values.iter().flat_map(|value| [flag.to_owned(), value.clone()]));
        Flags(self.demo.map(|_| "--demo".to_owned()).into_iter().chain(named).collect())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Demo {
    Keep,
    Fresh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
    Markdown,
}

#[derive(Debug, Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process has only one")]
pub enum Verb {
    /// List instances, stacks or Batch compute environments
    #[command(after_help = "Example: refit list instances --tag Env=prod --protection")]
    List(List),
    /// Say which instances to resize, and what that saves, from up to 62 days of their metrics
    ///
    /// CloudWatch bills about $0.08 for the metrics of 1,000 instances. They are cached for a day.
    #[command(after_help = "Example: refit advise --tag Env=prod --out advice.toml")]
    Advise(Advise),
    /// Show a stack's parameters, outputs, resources, events, template, change sets or drift
    #[command(after_help = "Example: refit stack billing events")]
    Stack(Show),
    #[command(flatten)]
    Write(WriteVerb),
    /// List past runs, show one in full, or show who changed a resource
    #[command(after_help = "Example: refit history --name web-1 --since 7d --cloudtrail")]
    History(History),
    /// Show who you are signed in as, where the files are, and which reads are denied
    #[command(after_help = "Example: refit doctor --region us-east-1")]
    Doctor,
    #[command(flatten)]
    Reference(Reference),
}

#[derive(Debug, Subcommand)]
pub enum Reference {
    /// Print the JSON Schema of request files, for editors
    #[command(after_help = "Example: refit schema > refit.schema.json")]
    Schema,
    /// Print the script that completes refit's commands in a shell
    #[command(after_help = "Example: refit completions bash > refit.bash")]
    Completions {
        /// The shell that will read it
        shell: Shell,
    },
    /// Write a man page for refit, and one for each command
    #[command(after_help = "Example: refit man ~/.local/share/man/man1")]
    Man {
        /// Where to put them; it is created if need be
        folder: PathBuf,
    },
}

#[derive(Debug, Subcommand)]
pub enum WriteVerb {
    #[command(flatten)]
    Change(ChangeVerb),
    /// Preview a request file or a spreadsheet, and optionally save the plan
    #[command(after_help = "Example: refit plan web.toml --out web.plan")]
    Plan {
        /// A request in TOML, JSON, CSV or TSV, or a saved plan to check again; - reads standard input
        file: PathBuf,
        /// Save the plan here, for `refit apply`
        #[arg(long, value_name = "PLAN")]
        out: Option<PathBuf>,
        /// Exit 4 if anything would change
        #[arg(long)]
        exit_code: bool,
        /// Accept a risk that the diff names
        #[arg(long, value_name = "RISK", value_delimiter = ',', value_parser = risk())]
        allow: Vec<Code>,
        /// Succeed even if some changes are blocked
        #[arg(long)]
        skip_blocked: bool,
        /// Exit 3 if part of the request cannot be met
        #[arg(long)]
        strict: bool,
        /// Print each change on its own, instead of grouping equal ones
        #[arg(long)]
        expand: bool,
        #[command(flatten)]
        owner: Owner,
        #[command(flatten)]
        rolling: Rolling,
    },
    /// Apply a request file, a spreadsheet or a saved plan
    #[command(after_help = "Example: refit apply web.toml --yes")]
    Apply {
        /// A request in TOML, JSON, CSV or TSV, or a saved plan; - reads standard input
        file: PathBuf,
        #[command(flatten)]
        owner: Owner,
        #[command(flatten)]
        rolling: Rolling,
        #[command(flatten)]
        confirm: Confirm,
    },
    /// Finish a run that was cut short, take it back, or let go of it
    #[command(after_help = "Example: refit resume --rollback")]
    Resume {
        /// The run; the newest unfinished one if left out
        run: Option<String>,
        /// Reverse the changes in progress and drop the rest; completed changes stay
        #[arg(long, conflicts_with = "abandon")]
        rollback: bool,
        /// Leave everything as it is, and release the run's resources
        #[arg(long)]
        abandon: bool,
        /// In a team: first take the run from another machine, once that has let go or is surely silent
        #[arg(long)]
        take_over: bool,
        #[command(flatten)]
        hooks: HookFlags,
        #[command(flatten)]
        confirm: Confirm,
    },
    /// Reverse what a run changed
    #[command(after_help = "Example: refit undo last --allow downtime")]
    Undo {
        /// The run, or `last`
        run: String,
        #[command(flatten)]
        rolling: Rolling,
        #[command(flatten)]
        confirm: Confirm,
    },
}

#[derive(Debug, Subcommand)]
pub enum ChangeVerb {
    /// Change the type of instances
    #[command(after_help = "Example: refit resize --tag Role=web --type m7i.large --allow downtime")]
    #[command(override_usage = "refit resize --type <TYPE> <SELECTOR> [OPTIONS]")]
    #[command(mut_arg("stack", hidden), mut_arg("environment", hidden), mut_arg("kind", hidden))]
    Resize {
        /// The new type, such as m7i.large
        #[arg(long = "type", value_name = "TYPE")]
        instance_type: String,
        /// The power state to end in; each keeps its own if left out
        #[arg(long)]
        state: Option<EndState>,
        /// First take a snapshot of each of the instance's volumes
        #[arg(long)]
        snapshot: bool,
        #[command(flatten)]
        owner: Owner,
        #[command(flatten)]
        rolling: Rolling,
        #[command(flatten)]
        on: Targets,
    },
    /// Grow a volume of instances, or change its type or speed, with no downtime
    #[command(after_help = "Example: refit volume --name web-1 --size 100 --allow volume-growth")]
    #[command(override_usage = "refit volume <SELECTOR> [OPTIONS]")]
    #[command(mut_arg("stack", hidden), mut_arg("environment", hidden), mut_arg("kind", hidden))]
    Volume(Volume),
    /// Set, remove or rename tags
    #[command(after_help = "Example: refit tag --name web-1 --set Owner=payments --rename env=Env")]
    #[command(override_usage = "refit tag <SELECTOR> [OPTIONS]")]
    Tag {
        /// Add a tag or change its value
        #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
        set: Vec<(String, String)>,
        /// Remove a tag
        #[arg(long, value_name = "KEY")]
        remove: Vec<String>,
        /// Change a tag's key; each instance keeps its value
        #[arg(long, value_name = "OLD=NEW", value_parser = pair)]
        rename: Vec<(String, String)>,
        /// Remove every other tag, Name included
        #[arg(long)]
        purge: bool,
        #[command(flatten)]
        on: Targets,
    },
    /// Turn on termination protection of instances or stacks
    #[command(after_help = "Example: refit protect --tag Env=prod")]
    #[command(override_usage = "refit protect <SELECTOR> [OPTIONS]", mut_arg("environment", hidden))]
    Protect(Protect),
    /// Turn off termination protection of instances or stacks
    #[command(after_help = "Example: refit unprotect --stack billing")]
    #[command(override_usage = "refit unprotect <SELECTOR> [OPTIONS]", mut_arg("environment", hidden))]
    Unprotect(Protect),
    /// Start instances, or enable compute environments
    #[command(after_help = "Example: refit start --name web-1")]
    #[command(override_usage = "refit start <SELECTOR> [OPTIONS]", mut_arg("stack", hidden))]
    Start(Targets),
    /// Stop instances, or disable compute environments
    #[command(after_help = "Example: refit stop --tag Env=staging")]
    #[command(override_usage = "refit stop <SELECTOR> [OPTIONS]", mut_arg("stack", hidden))]
    Stop(Targets),
    /// Reboot instances, a batch at a time
    #[command(after_help = "Example: refit reboot --name web-1")]
    #[command(override_usage = "refit reboot <SELECTOR> [OPTIONS]")]
    #[command(mut_arg("stack", hidden), mut_arg("environment", hidden), mut_arg("kind", hidden))]
    Reboot(Restart),
    /// Stop and start instances, a batch at a time, which moves them off a host that is failing or being retired
    #[command(after_help = "Example: refit relocate --name web-1 --allow downtime")]
    #[command(override_usage = "refit relocate <SELECTOR> [OPTIONS]")]
    #[command(mut_arg("stack", hidden), mut_arg("environment", hidden), mut_arg("kind", hidden))]
    Relocate(Restart),
    /// Terminate instances, or delete stacks or compute environments, for good
    #[command(after_help = "Example: refit terminate --name sandbox-1")]
    #[command(override_usage = "refit terminate <SELECTOR> [OPTIONS]")]
    Terminate(Targets),
    /// Launch one more instance like an existing one; the diff says what is not copied
    #[command(after_help = "Example: refit launch --like web-1")]
    Launch {
        /// The id or name of the instance to copy
        #[arg(long, value_name = "INSTANCE")]
        like: String,
        /// The new instance's name [default: the same, with the lowest free number]
        #[arg(long, value_parser = NonEmptyStringValueParser::new())]
        name: Option<String>,
        #[command(flatten)]
        confirm: Confirm,
    },
    /// Change a stack's parameters or template, or create a stack
    #[command(after_help = "Example: refit deploy --stack billing --parameter RetentionDays=14")]
    Deploy(Deploy),
    /// Execute a change set that is waiting
    #[command(after_help = "Example: refit execute --stack checkout --change-set spring-sale")]
    Execute(OnChangeSet),
    /// Delete a change set that is waiting, and nothing else
    #[command(after_help = "Example: refit discard --stack checkout --change-set spring-sale")]
    Discard(OnChangeSet),
}

#[derive(Debug, clap::Args)]
pub struct List {
    /// Instances if left out, unless --stack or --environment is the only selector
    pub what: Option<Listed>,
    /// Read the protection flags too, which costs a call for each
    #[arg(long)]
    pub protection: bool,
    /// The columns of the table or CSV: any of the console's, such as name,id,monthly,tag:Env
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub columns: Vec<String>,
    #[command(flatten)]
    pub select: Select,
}

#[derive(Debug, clap::Args)]
pub struct Advise {
    /// Give the reasons for every verdict, in place of the table
    #[arg(long)]
    pub reasons: bool,
    /// Write the proposals to this new request file, for `refit plan` and `refit apply`
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Read the newest metrics, even if the last read was less than a day ago
    #[arg(long)]
    pub refresh: bool,
    #[command(flatten)]
    pub select: Select,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum EndState {
    Running,
    Stopped,
}

#[derive(Debug, clap::Args)]
pub struct Protect {
    /// Stop protection instead of termination protection
    #[arg(long)]
    pub stop: bool,
    #[command(flatten)]
    pub on: Targets,
}

impl WriteVerb {
    pub fn hooks(&self) -> Option<&HookFlags> {
        use ChangeVerb::{Reboot, Relocate, Resize};
        match self {
            Self::Plan { rolling, .. } | Self::Apply { rolling, .. } | Self::Undo { rolling, .. } => {
                Some(&rolling.hooks)
            }
            Self::Change(
                Resize { rolling, .. } | Reboot(Restart { rolling, .. }) | Relocate(Restart { rolling, .. }),
            ) => Some(&rolling.hooks),
            Self::Resume { hooks, .. } => Some(hooks),
            Self::Change(_) => None,
        }
    }

    pub fn confirm(&self) -> Confirm {
        use ChangeVerb::{Protect, Reboot, Relocate, Resize, Start, Stop, Tag, Terminate, Unprotect};
        match self {
            Self::Plan { exit_code, allow, skip_blocked, strict, expand, .. } => Confirm {
                check: true,
                exit_code: *exit_code,
                allow: allow.clone(),
                skip_blocked: *skip_blocked,
                strict: *strict,
                expand: *expand,
                ..Confirm::default()
            },
            Self::Apply { confirm, .. } | Self::Resume { confirm, .. } | Self::Undo { confirm, .. } => {
                confirm.clone()
            }
            Self::Change(ChangeVerb::Volume(it)) => it.on.confirm.clone(),
            Self::Change(ChangeVerb::Launch { confirm, .. }) => confirm.clone(),
            Self::Change(ChangeVerb::Deploy(it)) => it.confirm.clone(),
            Self::Change(ChangeVerb::Execute(it) | ChangeVerb::Discard(it)) => it.confirm.clone(),
            Self::Change(Protect(protect) | Unprotect(protect)) => protect.on.confirm.clone(),
            Self::Change(
                Resize { on, .. }
                | Tag { on, .. }
                | Start(on)
                | Stop(on)
                | Reboot(Restart { on, .. })
                | Relocate(Restart { on, .. })
                | Terminate(on),
            ) => on.confirm.clone(),
        }
    }
}

/// Hides a selector that the verb refuses. It still parses, so that the error can say what to use instead.
fn hidden(flag: clap::Arg) -> clap::Arg {
    flag.hide(true)
}
