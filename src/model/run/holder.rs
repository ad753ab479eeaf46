//! A run's hold on a resource, and the process that is working on the run.

use std::fmt;

use jiff::Timestamp;

use crate::model::{Operator, Remedy, Suggestion, remedy};

/// An unfinished run's hold on a resource.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub run: String,
    /// The process that is still working on that run, if one is.
    pub holder: Option<Holder>,
}

impl Claim {
    /// A run that is dead or suspended cannot start what it stopped, so anyone else may.
    pub fn allows_a_start(&self) -> bool {
        self.holder.as_ref().is_none_or(|holder| holder.suspended)
    }
}

/// The process that has a run's lock.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Holder {
    pub pid: Option<u32>,
    /// It keeps the lock and does nothing, as after Ctrl-Z. One on another machine may be dead.
    pub suspended: bool,
    /// `None` on this machine.
    pub remote: Option<Box<Remote>>,
}

/// What the team's bucket says of a holder on another machine.
#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    pub operator: Operator,
    pub since: Timestamp,
    /// When it last renewed its lock.
    pub heard: Timestamp,
}

impl Holder {
    /// Whether it is on another machine, and has stopped renewing its lock.
    pub fn is_silent(&self) -> bool {
        self.suspended && self.remote.is_some()
    }

    pub fn remedy(&self, run: &str) -> Remedy {
        let take_over = Suggestion::TakeOver(run.to_owned());
        let by_pid = self.pid.map(|pid| format!(" or `kill -CONT {pid}`")).unwrap_or_default();
        match (&self.remote, self.suspended) {
            (Some(_), true) => remedy![take_over, " makes sure that it has stopped, and shows what remains"],
            (Some(_), false) => remedy!["wait for that run to end; if its machine is gone, use ", take_over],
            (None, true) => {
                format!("continue it with `fg`{by_pid}; meanwhile the verb start works on what it stopped")
                    .into()
            }
            (None, false) => "wait for that run to end".into(),
        }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suspended = if self.suspended { "suspended " } else { "" };
        match (self.remote.as_deref(), self.pid) {
            (Some(Remote { operator, since, heard }), _) => {
                let (since, last) = (since.strftime("%F %T UTC"), heard.strftime("%F %T UTC").to_string());
                let since = since.to_string();
                // The date is said once where it is the same.
                let last = since.get(..11).and_then(|day| last.strip_prefix(day)).unwrap_or(&last);
                write!(out, "{operator} (since {since}, last heard from at {last})")
            }
            (None, Some(pid)) => write!(out, "{suspended}process {pid}"),
            (None, None) => write!(out, "another {suspended}process"),
        }
    }
}
