//! The messages that the app receives, and the effects that it returns.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use crate::engine::{Preview, Profile, ScanProgress, Source};
use crate::kinds::{Kind, Resource};
use crate::model::{
    ApiCall, AwsError, Consent, DatedFlags, Direction, Entry, Error, ErrorCode, Identity, MfaCode,
    NamedResource, Progress, Read, Reading, Report, Request, ResourceKey, Run, RunFilter, RunSummary, Scope,
    SignedOut, Suggestion, Timeline, remedy,
};
use crate::store::{Recalled, Runs, request_file::Staged};

pub enum Message {
    Terminal(crossterm::event::Event),
    Tick(Timestamp),
    /// `connection` counts sign-ins, so that a reply from an account that was left is dropped.
    Reply {
        connection: u64,
        reply: Reply,
    },
    /// A shell on an instance ended, or refit was continued after a suspend.
    ShellEnded(Result<(), Error>),
    LoginEnded(Result<(), Error>),
    /// The console cannot go on.
    Fatal(Error),
}

pub(super) fn crashed() -> Error {
    Error::failed(ErrorCode::Bug, "refit hit a bug, described above")
        .hint(remedy![Suggestion::History(String::new()), " shows whether a run needs resuming"])
}

pub enum Reply {
    /// One for each profile, with an identity for each of its regions.
    Connected(Option<String>, Result<Vec<Identity>, Error>),
    /// What the cache has of one profile's regions. It comes before that profile's `Connected`.
    Recalled(Vec<Recalled>),
    /// Where a profile really leads, as soon as STS has said.
    Identified(Vec<Identity>),
    Profiles(Vec<Profile>),
    SignedOut(Vec<SignedOut>),
    /// `None` ends the listing.
    Page(ListingId, Result<Option<Vec<Resource>>, AwsError>),
    Readings(Vec<(Read, Reading)>),
    /// The instances of a [`Work::ReadUsage`], and its first error.
    UsageRead(Vec<ResourceKey>, Option<AwsError>),
    Scan(ScanProgress),
    History(Result<Runs, Error>),
    FoundRuns(RunFilter, Result<Runs, Error>),
    /// Sent twice: with refit's own runs, and then with CloudTrail's events too.
    Timeline(Box<Timeline>),
    /// The full record of the run with that id.
    Record(String, Result<Box<Run>, Error>),
    /// A file error that does not stop the console.
    Warning(Error),
    /// With the ticket of the [`Work::Preview`] that it answers.
    Previewed(u64, Result<Previews, Error>),
    RunBegan(Box<Run>),
    Progress(Progress),
    RunEnded(Box<Report>),
    /// The holder of a run that is being taken over has answered.
    HolderIsAlive(String),
    TakenOver(Result<String, Error>),
    Abandoned(Result<String, Error>),
    Calls(Vec<ApiCall>),
    FileSaved(Result<String, Error>),
    Exported(Result<String, Error>),
    SavedFilters(Result<BTreeMap<String, String>, Error>),
}

/// What a review shows.
#[derive(Clone, Default)]
pub struct Previews {
    /// One for each account, in the order of their runs. Never empty.
    pub made: Vec<Arc<Preview>>,
    /// Why what is staged in other accounts could not be planned.
    pub left_out: Vec<Error>,
}

pub enum Effect {
    Work(Work),
    Copy(String),
    External(External),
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
        /// With the time, by which what is too old is left out.
        cache: (CacheUse, Timestamp),
    },
    Keep(Box<Keep>),
    List(ListingId),
    /// The reads are all for one account.
    Read(Vec<Read>),
    /// The only way from the console to a read of metrics, which AWS bills for.
    ReadUsage(Scope, Vec<Resource>, UsageRead),
    History,
    /// The first search of a filter also copies all of the team's runs.
    FindRuns {
        filter: RunFilter,
        is_first: bool,
    },
    Timeline(NamedResource),
    Record(Box<RunSummary>),
    Preview {
        ticket: u64,
        subject: Subject,
        /// For each account, in turn, what is staged there. Any other subject has one, and takes only its rollout.
        staged: Vec<(Arc<str>, Request)>,
    },
    /// The only way from the console to a write.
    Apply(Arc<Preview>, Consent),
    Interrupt,
    Force(Vec<ResourceKey>),
    Abandon(Box<RunSummary>),
    TakeOver(Box<RunSummary>),
    /// An MFA device's serial, and its code.
    GiveCode(String, MfaCode),
    Calls,
    /// A request file's path, its edits, and the risks that it accepts.
    SaveRequest(String, Vec<Staged>, Consent),
    /// A path, the CSV, and what to say once it is written.
    Export(String, String, String),
    LoadFilters,
    SaveFilter(String, Option<String>),
}

/// What a sign-in does with the cached rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CacheUse {
    Off,
    /// The console has rows already.
    Save,
    ShowAndSave,
}

/// What to have in the cache at the next start.
#[derive(Clone)]
pub enum Keep {
    /// A whole listing, and when it ended.
    Rows(Identity, Kind, Timestamp, Vec<Resource>),
    /// With the time now.
    Flags(Identity, Timestamp, DatedFlags),
    /// Removes what is there.
    Nothing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UsageRead {
    /// Instances whose type is not judged are left out.
    ForAdvice,
    /// The type picker, which shows an error itself.
    ForCharts,
}

#[derive(Clone)]
pub struct ListingId {
    pub scope: Scope,
    pub kind: Kind,
    /// A page whose ticket is not the newest is dropped.
    pub ticket: u64,
}

/// What a review is of.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Subject {
    #[default]
    Staged,
    /// A request file or a saved plan, by its path as typed.
    File(String),
    /// One more instance like an existing one.
    Launch(Box<Entry>),
    Undo(String),
    Resume(String, Direction),
}
