//! Who changed one resource: refit's runs, merged with the writes that CloudTrail recorded.

use std::cmp::Reverse;

use jiff::Timestamp;

use crate::kinds::{Kind, stack::ResizedInstance};
use crate::model::{
    Change, ChangeLog, Error, Fate, FieldChange, NamedResource, Run, RunFilter, Status, Value,
};

/// A write, with only those of its parameters that cannot be secret.
#[derive(Clone, Debug, PartialEq)]
pub struct TrailEvent {
    pub id: String,
    pub at: Timestamp,
    /// Such as `StopInstances`.
    pub action: String,
    /// The caller's ARN, or a service's name.
    pub who: String,
    /// The service or the tool that made the call for them.
    pub via: Option<String>,
    /// The run that the call says it is part of.
    pub run: Option<String>,
    pub details: Vec<String>,
    /// Only the code, since a message can quote a parameter.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trail {
    /// Newest first.
    pub events: Vec<TrailEvent>,
    /// Set if the search gave up here, so that earlier events may be missing.
    pub cut_at: Option<Timestamp>,
    /// Why the search failed, at once or part-way.
    pub error: Option<Error>,
}

/// What one run did to the resource.
#[derive(Clone, Debug, PartialEq)]
pub struct RunPart {
    pub run: String,
    pub at: Timestamp,
    pub who: String,
    /// The others who worked on the run, such as by resuming it.
    pub others: Vec<String>,
    pub what: String,
    pub status: Status,
    /// CloudTrail's record of the same, oldest first.
    pub calls: Vec<TrailEvent>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TimelineEntry {
    Run(RunPart),
    Call(TrailEvent),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Timeline {
    pub resource: NamedResource,
    /// Newest first.
    pub entries: Vec<TimelineEntry>,
    /// Whether the limit left older entries out.
    pub has_more: bool,
    /// The runs that could not be read.
    pub journal_errors: Vec<Error>,
    /// `None` until CloudTrail has been asked. Its events have moved to the entries.
    pub trail: Option<Trail>,
}

impl TrailEvent {
    pub fn summary(&self) -> String {
        let colon = if self.details.is_empty() { "" } else { ": " };
        format!("{}{colon}{}", self.action, self.details.join(", "))
    }
}

impl RunPart {
    fn is_by(&self, who: &str) -> bool {
        self.who == who || self.others.iter().any(|other| other == who)
    }
}

impl TimelineEntry {
    pub fn at(&self) -> Timestamp {
        match self {
            Self::Run(part) => part.at,
            Self::Call(event) => event.at,
        }
    }

    pub fn who(&self) -> &str {
        match self {
            Self::Run(part) => &part.who,
            Self::Call(event) => &event.who,
        }
    }
}

impl Timeline {
    pub fn merge(&mut self, mut trail: Trail, filter: &RunFilter, limit: usize) {
        for event in std::mem::take(&mut trail.events) {
            // Any caller can name a run, so that alone must not hide a call.
            let own_run = self.entries.iter_mut().find_map(|entry| match entry {
                TimelineEntry::Run(part)
                    if Some(&part.run) == event.run.as_ref() && part.is_by(&event.who) =>
                {
                    Some(part)
                }
                _ => None,
            });
            let is_by_them = filter.admits_person(&event.who)
                || event.via.as_ref().is_some_and(|via| via.contains('.') && filter.admits_person(via));
            match own_run {
                Some(part) => part.calls.insert(0, event),
                None if is_by_them && filter.admits_time(event.at) => {
                    self.entries.push(TimelineEntry::Call(event))
                }
                None => {}
            }
        }
        self.trail = Some(trail);
        self.entries.sort_by_key(|entry| Reverse(entry.at()));
        self.has_more = self.entries.len() > limit;
        self.entries.truncate(limit);
    }
}

impl Run {
    /// `None` if the resource is not in it.
    pub fn part_for(&self, resource: &NamedResource) -> Option<RunPart> {
        let describe = |change: &Change, log: &ChangeLog| {
            let key = log.subject(change).unwrap_or_else(|| change.key.clone());
            if resource.is(&NamedResource { key, name: change.name.clone() }) {
                return Some(what_changes(change));
            }
            let is_it = |it: &&ResizedInstance| change.key.scope.key(Kind::Instance, &it.id) == resource.key;
            let resized = change.resized().iter().find(is_it)?;
            Some(format!("type {} → {}, through {}", resized.before, resized.after, change.title()))
        };
        self.changes().find_map(|(change, log)| {
            Some(RunPart {
                what: describe(change, log)?,
                run: self.id.clone(),
                at: log.steps.first().map_or(self.started, |step| step.began),
                who: self.who.clone(),
                others: self.acts.iter().map(|act| act.by.who.clone()).collect(),
                status: log.outcome_so_far(change, Status::Planned).status,
                calls: Vec::new(),
            })
        })
    }
}

fn what_changes(change: &Change) -> String {
    let field = |FieldChange { field, before, after }: &FieldChange| match (before, after) {
        (Value::Absent, _) => format!("{field} → {}", field.show(after)),
        (_, Value::Absent) => format!("{field} removed"),
        _ => format!("{field} {} → {}", field.show(before), field.show(after)),
    };
    match change.fate() {
        Some(Fate::Launched) => "launch".to_owned(),
        Some(Fate::Created) => "create".to_owned(),
        Some(Fate::Deleted) => "delete".to_owned(),
        None if change.fields.is_empty() => {
            Vec::from_iter(change.steps.iter().map(|step| step.action.to_string())).join(", ")
        }
        None => Vec::from_iter(change.fields.iter().map(field)).join(", "),
    }
}
