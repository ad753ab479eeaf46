//! The things that refit suggests doing, and how the command line says each. They are stored in those words.

use std::{collections::BTreeSet, fmt};

use crate::kinds::Kind;
use crate::model::{Consent, Protection, ResourceKey};

/// A run's id may be empty, where it is clear which run is meant.
#[derive(Clone, Debug, PartialEq)]
pub enum Suggestion {
    Resume(String),
    RollBack(String),
    Abandon(String),
    TakeOver(String),
    Undo(String),
    History(String),
    /// The same, in a region that is not open.
    InRegion(Box<Self>, String),
    List,
    Start(ResourceKey),
    StartOnAnotherType(ResourceKey),
    /// As part of the same request.
    AlsoStart,
    ConsoleOutput(ResourceKey),
    /// With the instance's id, or the name of any other kind.
    Unprotect(Kind, String, Protection),
    DeleteStack(String),
    StackEvents(String),
    /// With the stack, and then the change set.
    ShowChangeSet(String, String),
    ExecuteChangeSet(String, String),
    DiscardChangeSet(String, String),
    /// With what the flag takes: `FILE` or `URL`.
    Template(&'static str),
    Parameter,
    Allow(Consent),
    Confirm(String),
    SkipBlocked,
    NoRollback,
    Drain,
    NoDrain,
    ThroughOwner,
    ChooseProfile,
    ChooseRegion,
    ChooseRegions(BTreeSet<String>),
    Select(Kind),
    SelectInstancesOfStack,
    /// Arguments to refit, for what only the command line does.
    Refit(String),
    /// Arguments to the AWS CLI.
    Aws(String),
}

impl Suggestion {
    /// The program and its arguments, if it is a whole command.
    pub fn command(&self) -> Option<String> {
        self.words().ok()
    }

    /// A whole command, or else flags to add to one.
    fn words(&self) -> Result<String, String> {
        let refit = |words: &[&str]| {
            Ok(format!("refit {}", words.join(" ").split_whitespace().collect::<Vec<_>>().join(" ")))
        };
        let flags = |flags: &str| Err(flags.to_owned());
        let at = |key: &ResourceKey| format!("{} --region {}", key.id, key.scope.region);
        match self {
            Self::Resume(run) => refit(&["resume", run]),
            Self::RollBack(run) => refit(&["resume", run, "--rollback"]),
            Self::Abandon(run) => refit(&["resume", run, "--abandon"]),
            Self::TakeOver(run) => refit(&["resume", run, "--take-over"]),
            Self::Undo(run) => refit(&["undo", run]),
            Self::History(run) => refit(&["history", run]),
            Self::InRegion(suggestion, region) => Ok(format!("{} --region {region}", suggestion.words()?)),
            Self::List => refit(&["list"]),
            Self::Start(key) => refit(&["start --id", &at(key)]),
            Self::StartOnAnotherType(key) => refit(&["resize --id", &at(key), "--type TYPE --state running"]),
            Self::AlsoStart => flags("--state running, or state = \"running\" in a file"),
            Self::ConsoleOutput(key) => Ok(format!("aws ec2 get-console-output --instance-id {}", at(key))),
            Self::Unprotect(kind, name, which) => {
                let stop = if *which == Protection::Stop { "--stop" } else { "" };
                refit(&["unprotect", stop, kind.row().flag, name])
            }
            Self::DeleteStack(stack) => refit(&["terminate --stack", stack]),
            Self::StackEvents(stack) => refit(&["stack", stack, "events"]),
            Self::ShowChangeSet(stack, set) => refit(&["stack", stack, "--change-set", set]),
            Self::ExecuteChangeSet(stack, set) => refit(&["execute --stack", stack, "--change-set", set]),
            Self::DiscardChangeSet(stack, set) => refit(&["discard --stack", stack, "--change-set", set]),
            Self::Template(form) => Err(format!("deploy's --template {form}")),
            Self::Parameter => flags("--parameter"),
            Self::Allow(risks) => {
                Err(risks.iter().map(|risk| format!("--allow {risk}")).collect::<Vec<_>>().join(" "))
            }
            Self::Confirm(word) => Err(format!("--confirm {}", shlex::try_quote(word).unwrap_or_default())),
            Self::SkipBlocked => flags("--skip-blocked"),
            Self::NoRollback => flags("--no-rollback"),
            Self::Drain => flags("--drain"),
            Self::NoDrain => flags("--no-drain"),
            Self::ThroughOwner => flags("--through-owner"),
            Self::ChooseProfile => flags("--profile"),
            Self::ChooseRegion => flags("--region"),
            Self::ChooseRegions(names) => {
                Err(names.iter().map(|name| format!("--region {name}")).collect::<Vec<_>>().join(" "))
            }
            Self::Select(Kind::Instance) => {
                flags("--id, --name, --tag KEY=VALUE, --filter NAME=VALUE or --where FILTER")
            }
            Self::Select(kind) => Err(format!("{} NAME", kind.row().flag)),
            Self::SelectInstancesOfStack => flags("--tag aws:cloudformation:stack-name=NAME"),
            Self::Refit(arguments) => Ok(format!("refit {arguments}")),
            Self::Aws(arguments) => Ok(format!("aws {arguments}")),
        }
    }
}

impl fmt::Display for Suggestion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.words().map_or_else(|flags| flags, |command| format!("`{command}`")))
    }
}
