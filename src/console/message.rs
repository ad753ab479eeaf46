//! What reaches the console, and what it asks to have done.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use crate::engine::{Preview, Profile, Source};
use crate::kinds::{Kind, Resource};
use crate::model::{
    ApiCall, AwsError, Consent, Direction, Error, ErrorCode, Identity, MfaCode, Progress, Read, Reading,
    Report, Request, ResourceKey, Run, Scope, SignedOut, Suggestion, remedy,
};
use crate::store::{Runs, request_file::Staged};

pub enum Message {
    Terminal(crossterm::event::Event),
    Tick(Timestamp),
    /// `connection` counts sign-ins, so that a reply from an account that was left is dropped.
    Reply {
        connection: u64,
        reply: Reply,
    },
    /// The one on an instance, or the operator's own after a suspend.
    ShellEnded(Result<(), Error>),
    LoginEnded(Result<(), Error>),
    /// The console cannot go on.
    Broken(Error),
}

pub(super) fn crashed() -> Error {
    Error::failed(ErrorCode::Bug, "refit hit a bug, described above")
        .hint(remedy![Suggestion::History(String::new()), " shows whether a run needs resuming"])
}

pub enum Reply {
    /// One for each profile, with an identity for each of its regions.
    Connected(Option<String>, Result<Vec<Identity>, Error>),
    Profiles(Vec<Profile>),
    SignedOut(Vec<SignedOut>),
    /// `None` ends the listing. A reply whose `ticket` is not the newest is dropped.
    Page {
        scope: Scope,
        kind: Kind,
        ticket: u64,
        page: Result<Option<Vec<Resource>>, AwsError>,
    },
    Readings(Vec<(Read, Reading)>),
    History(Result<Runs, Error>),
    /// The run of that id, whole.
    Record(String, Result<Box<Run>, Error>),
    /// Trouble with a file, which stops nothing.
    Warning(Error),
    Previewed {
        ticket: u64,
        preview: Result<Box<Preview>, Error>,
    },
    RunBegan(Box<Run>),
    Progress(Progress),
    RunEnded(Box<Report>),
    Abandoned(Result<String, Error>),
    Calls(Vec<ApiCall>),
    FileSaved(Result<String, Error>),
    SavedFilters(Result<BTreeMap<String, String>, Error>),
}

pub enum Effect {
    Work(Work),
    Copy(String),
    Lend(External),
    Quit,
}

/// What the terminal is handed over for.
pub enum External {
    /// The arguments to `aws`.
    Shell(Vec<String>),
    Login(Vec<String>),
    Suspend,
}

/// What the worker does in the background.
#[derive(Clone)]
pub enum Work {
    Connect {
        connection: u64,
        sources: Vec<Source>,
        regions: Vec<String>,
    },
    List {
        scope: Scope,
        kind: Kind,
        ticket: u64,
    },
    /// All of one account.
    Read(Vec<Read>),
    History,
    Record {
        account: Arc<str>,
        run: String,
    },
    /// An undo takes its rollout from `staged`.
    Preview {
        account: Arc<str>,
        ticket: u64,
        subject: Subject,
        staged: Request,
    },
    /// The only way from the console to a write.
    Apply {
        preview: Arc<Preview>,
        consent: Consent,
    },
    Interrupt,
    Force(Vec<ResourceKey>),
    Abandon {
        account: Arc<str>,
        run: String,
    },
    /// An MFA device's serial, and its code.
    GiveCode(String, MfaCode),
    Calls,
    SaveRequest {
        path: String,
        edits: Vec<Staged>,
        risks: Consent,
    },
    LoadFilters,
    SaveFilter(String, Option<String>),
}

/// What a review is of.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Staged,
    /// A request file or a saved plan, by its path as typed.
    File(String),
    Undo(String),
    Resume(String, Direction),
}
