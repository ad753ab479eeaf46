//! The objects in a team's bucket, and the checks on what is read from it.
//!
//! Their times are by the bucket's clock, since the machines' own may disagree.

use std::{collections::BTreeMap, time::Duration};

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::record::{self, Format, Record};
use crate::model::{Act, Code, Consent, Event, Operator, Plan, Run, Team};

pub const MAX_BYTES: usize = super::saved_plan::MAX_BYTES;

/// `locks.json`: an account's unfinished runs. Each holds what its plan names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Locks {
    /// It goes up whenever a lock is taken or let go, and not for a renewal.
    pub generation: u64,
    /// `None` where nobody is working on the run.
    pub open: BTreeMap<String, Option<Lock>>,
    /// The runs whose work AWS's reads may not show yet.
    pub ended: BTreeMap<String, Ended>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Lock {
    /// Random, and new for each attempt at a run.
    pub token: String,
    pub operator: Operator,
    pub since: Timestamp,
    pub heard: Timestamp,
    /// Whoever watches this for a whole lease needs no clock to know that the holder has stopped.
    pub renewals: u64,
    pub lease: Duration,
    /// Who is waiting to take the run over.
    pub wanted_by: Option<Operator>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ended {
    pub at: Timestamp,
    pub revision: u64,
}

/// `plans/ID.json`, which is written once.
#[derive(Clone, Debug, PartialEq)]
pub struct Intent {
    pub id: String,
    pub started: Timestamp,
    pub who: String,
    pub plan: Plan,
    pub consent: Consent,
}

/// `runs/ID.json`: all that has happened in a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunLog {
    /// It goes up with each write.
    pub revision: u64,
    /// The token of whoever wrote it last.
    pub writer: String,
    pub abandoned: bool,
    pub acts: Vec<Act>,
    pub events: Vec<Logged>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Logged {
    /// Its place in the plan.
    pub change: usize,
    pub at: Timestamp,
    pub event: Event,
}

impl Locks {
    /// Longer than a new instance may be missing from reads.
    const ENDED_KEPT: SignedDuration = SignedDuration::from_mins(15);

    pub fn parse(json: &[u8]) -> Result<Self, String> {
        let locks = parse::<record::Locks>(json)?;
        let leases = Team::SHORTEST_LEASE..=Team::LONGEST_LEASE;
        check(
            locks.open.keys().chain(locks.ended.keys()).all(|id| Run::is_id(id)),
            "it names what is not a run",
        )?;
        check(locks.open.values().flatten().all(|it| leases.contains(&it.lease)), "a lease is out of range")?;
        Ok(locks)
    }

    pub fn to_json(&self) -> Vec<u8> {
        to_json::<record::Locks>(self)
    }

    pub fn lock(&mut self, run: &str) -> Option<&mut Lock> {
        self.open.get_mut(run)?.as_mut()
    }

    pub fn set(&mut self, run: &str, lock: Option<Lock>) {
        self.generation = self.generation.wrapping_add(1);
        self.open.insert(run.to_owned(), lock);
    }

    /// With no `revision`, the run never began.
    pub fn end(&mut self, run: &str, revision: Option<u64>, now: Timestamp) {
        self.generation = self.generation.wrapping_add(1);
        self.open.remove(run);
        self.ended.retain(|_, it| now.duration_since(it.at).abs() < Self::ENDED_KEPT);
        self.ended.extend(revision.map(|revision| (run.to_owned(), Ended { at: now, revision })));
    }
}

impl Intent {
    pub fn of(run: &Run) -> Self {
        let Run { id, started, who, plan, consent, .. } = run;
        Self {
            id: id.clone(),
            started: *started,
            who: who.clone(),
            plan: plan.clone(),
            consent: consent.clone(),
        }
    }

    pub fn parse(json: &[u8], id: &str, account: &str) -> Result<Self, String> {
        let mut intent = parse::<record::Intent>(json)?;
        let Plan { scope, changes, .. } = &intent.plan;
        let mut keys: Vec<_> = changes.iter().map(|it| &it.key).collect();
        keys.sort();
        check(intent.id == id, "it is the plan of another run")?;
        check(
            keys.iter().map(|it| &it.scope).chain([scope]).all(|it| *it.account == *account),
            "it is for another account",
        )?;
        check(keys.windows(2).all(|pair| pair[0] != pair[1]), "it names a resource twice")?;
        check(changes.iter().all(|it| it.resumed.is_none()), "it was never a first plan")?;
        // Whoever resumes a run that destroys something accepts that for themselves.
        intent.consent.remove(&Code::Terminate);
        Ok(intent)
    }

    pub fn to_json(&self) -> Vec<u8> {
        to_json::<record::Intent>(self)
    }
}

impl RunLog {
    pub fn parse(json: &[u8]) -> Result<Self, String> {
        let log = parse::<record::RunLog>(json)?;
        check(log.revision < u64::from(u32::MAX), "its revision is out of range")?;
        Ok(log)
    }

    pub fn to_json(&self) -> Vec<u8> {
        to_json::<record::RunLog>(self)
    }

    /// Whether the run still holds any of the `changes` that its plan has.
    pub fn is_open(&self, changes: usize) -> bool {
        let mut is_open = vec![!self.abandoned; changes];
        for Logged { change, event, .. } in &self.events {
            if let (Some(is_open), Event::Ended(outcome)) = (is_open.get_mut(*change), event) {
                *is_open &= outcome.resumable;
            }
        }
        is_open.contains(&true)
    }

    /// The same, by a clock that is this far ahead.
    pub fn shifted(mut self, by: SignedDuration) -> Self {
        let times =
            self.acts.iter_mut().map(|it| &mut it.at).chain(self.events.iter_mut().map(|it| &mut it.at));
        times.for_each(|at| *at = shift(*at, by));
        self
    }
}

pub fn shift(at: Timestamp, by: SignedDuration) -> Timestamp {
    at.checked_add(by).unwrap_or(at)
}

fn check(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

fn parse<R: Record>(json: &[u8]) -> Result<R::Live, String> {
    let format = Format::of_file(json).map_err(|unknown| format!("{unknown}; upgrade refit"))?;
    format.read(json).map(R::into_live).map_err(|cause| format!("it is damaged: {cause}"))
}

fn to_json<R: Record>(live: &R::Live) -> Vec<u8> {
    #[derive(Serialize)]
    struct Versioned<R> {
        format: u32,
        #[serde(flatten)]
        record: R,
    }
    // These records have been through the journal, or hold only text and numbers.
    serde_json::to_vec(&Versioned { format: Format::CURRENT as u32, record: R::from_live(live) })
        .unwrap_or_default()
}
