//! A plan saved for a later `refit apply`, and telling one from a request file.

use std::{collections::BTreeMap, path::Path};

use jiff::Timestamp;
use serde::de::IgnoredAny;

use super::{
    files,
    record::{self, Format, Record},
    request_file::{self, RequestFile, Source},
};
use crate::model::{
    Consent, Error, ErrorCode, Identity, Plan, Request, ResourceKey, Rollout, Suggestion, remedy,
};

pub(super) const MAX_BYTES: usize = 64 << 20;

/// What `refit apply` can be given.
pub enum Opened {
    Request(RequestFile),
    /// One for each account, all of the same request.
    Plans(Vec<SavedPlan>),
}

impl Opened {
    pub fn request(&self) -> Option<&Request> {
        match self {
            Self::Request(file) => Some(&file.request),
            Self::Plans(saved) => saved.first().map(|first| &first.request),
        }
    }
}

/// Reads a request file or a saved plan, whichever `path` holds.
pub fn open(path: &Path, rollout: Rollout) -> Result<Opened, Error> {
    parse(&Source::read(path)?, rollout)
}

pub fn open_stdin(rollout: Rollout) -> Result<Opened, Error> {
    parse(&Source::stdin()?, rollout)
}

fn parse(source: &Source, rollout: Rollout) -> Result<Opened, Error> {
    if SavedPlan::looks_like_plan(&source.text) {
        let parts = match serde_json::from_str::<Vec<serde_json::Value>>(&source.text) {
            Ok(parts) => parts.iter().map(|part| SavedPlan::parse(&part.to_string(), &source.name)).collect(),
            Err(_) => SavedPlan::parse(&source.text, &source.name).map(|only| vec![only]),
        };
        return parts.map(Opened::Plans);
    }
    request_file::parse(source, rollout).map(Opened::Request)
}

/// The request is saved too, so that apply can plan it again, and go ahead only if that gives the
/// same plan. Neither holds a secret or user data: only where to read them.
#[derive(Clone, Debug, PartialEq)]
pub struct SavedPlan {
    pub(super) format: u32,
    pub saved: Timestamp,
    /// Empty for AWS itself.
    pub endpoint: String,
    pub allow: Consent,
    pub request: Request,
    pub(super) matched: Vec<ResourceKey>,
    pub plan: Plan,
}

impl SavedPlan {
    pub fn new(identity: &Identity, request: Request, plan: Plan, allow: Consent) -> Self {
        let (endpoint, matched) = (identity.cloud().to_owned(), plan.matched.clone());
        let format = Format::CURRENT as u32;
        Self { format, saved: Timestamp::now(), endpoint, allow, request, matched, plan }
    }

    /// True for a truncated plan too, since `write` begins each with these keys. A complete plan may have
    /// its keys in any order.
    fn looks_like_plan(text: &str) -> bool {
        const KEYS: [&str; 3] = ["format", "saved", "endpoint"];
        let first_of_several = || serde_json::from_str::<Vec<_>>(text).ok()?.into_iter().next();
        match serde_json::from_str::<BTreeMap<String, IgnoredAny>>(text).ok().or_else(first_of_several) {
            Some(keys) => KEYS.into_iter().chain(["plan"]).all(|key| keys.contains_key(key)),
            None => {
                text.trim_start().trim_start_matches('[').trim_start().starts_with('{')
                    && text.split('"').skip(1).step_by(2).take(2).eq(KEYS[..2].iter().copied())
            }
        }
    }

    fn parse(text: &str, name: &str) -> Result<Self, Error> {
        let error = Error::bad_input(ErrorCode::SavedPlan, format!("cannot read the plan {name}"));
        let format = Format::of_file(text.as_bytes())
            .map_err(|unknown| error.clone().cause(unknown).hint("apply it with the refit that saved it"))?;
        let hint = remedy!["save it again with ", Suggestion::Refit("plan FILE --out PLAN".into())];
        let saved = format.read(text.as_bytes()).map_err(|cause| error.cause(cause).hint(hint))?;
        Ok(record::SavedPlan::into_live(saved))
    }

    /// A plan's own record leaves out `matched`, since the journal has no use for them.
    pub(super) fn restore_matched(&mut self) {
        self.plan.matched.clone_from(&self.matched);
    }

    /// Replaces an older plan atomically, but never a file of any other kind. The plans of several accounts
    /// are a list.
    pub fn write(plans: &[Self], path: &Path) -> Result<(), Error> {
        let error =
            Error::failed(ErrorCode::SavedPlan, format!("cannot save the plan as {}", path.display()));
        let is_occupied = path.metadata().is_ok_and(|file| file.len() > 0 || !file.is_file());
        let holds_a_plan = || {
            files::read_text(path, MAX_BYTES, &error)
                .ok()
                .flatten()
                .is_some_and(|text| Self::looks_like_plan(&text))
        };
        if is_occupied && !(path.is_file() && holds_a_plan()) {
            return Err(error.cause("something that is not a plan is there").hint("choose another name"));
        }
        let json = match &Vec::from_iter(plans.iter().map(record::SavedPlan::from_live))[..] {
            [only] => serde_json::to_vec_pretty(only),
            several => serde_json::to_vec_pretty(several),
        };
        let write = || files::replace(path, &json?);
        write().map_err(|cause| error.cause(cause).hint("check that the folder exists and is writable"))
    }
}
