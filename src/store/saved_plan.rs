//! A plan saved for a later `refit apply`.

use std::{collections::BTreeMap, path::Path};

use jiff::Timestamp;
use serde::de::IgnoredAny;

use super::{
    files,
    record::{self, Format, Record},
};
use crate::model::{Consent, Error, ErrorCode, Identity, Plan, Request, ResourceKey, Suggestion, remedy};

pub(super) const MAX_BYTES: usize = 64 << 20;

/// The request comes along so that apply can plan it again, and go ahead only if that gives the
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

    /// Whether this is meant for a plan, whole or not. `write` begins each with these keys, and a
    /// tool that sorts them leaves them all there.
    pub(super) fn is_in(text: &str) -> bool {
        const KEYS: [&str; 3] = ["format", "saved", "endpoint"];
        match serde_json::from_str::<BTreeMap<String, IgnoredAny>>(text) {
            Ok(keys) => KEYS.into_iter().chain(["plan"]).all(|key| keys.contains_key(key)),
            Err(_) => {
                text.trim_start().starts_with('{')
                    && text.split('"').skip(1).step_by(2).take(2).eq(KEYS[..2].iter().copied())
            }
        }
    }

    pub(super) fn parse(text: &str, path: &Path) -> Result<Self, Error> {
        let error =
            Error::bad_input(ErrorCode::SavedPlan, format!("cannot read the plan {}", path.display()));
        let format = Format::of_file(text.as_bytes())
            .map_err(|unknown| error.clone().cause(unknown).hint("apply it with the refit that saved it"))?;
        let saved = format.read(text.as_bytes()).map(record::SavedPlan::into_live);
        saved.map_err(|cause| {
            error
                .cause(cause)
                .hint(remedy!["save it again with ", Suggestion::Refit("plan FILE --out PLAN".into())])
        })
    }

    /// A plan's own record leaves them out, since the journal has no use for them.
    pub(super) fn restore_matched(&mut self) {
        self.plan.matched.clone_from(&self.matched);
    }

    /// It replaces an older plan in one move, and never a file of any other kind.
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        let error =
            Error::failed(ErrorCode::SavedPlan, format!("cannot save the plan as {}", path.display()));
        let in_the_way = path.metadata().is_ok_and(|file| file.len() > 0 || !file.is_file());
        let holds_a_plan = || {
            files::read_text(path, MAX_BYTES, &error).ok().flatten().is_some_and(|text| Self::is_in(&text))
        };
        if in_the_way && !(path.is_file() && holds_a_plan()) {
            return Err(error.cause("something that is not a plan is there").hint("choose another name"));
        }
        let write = || files::replace(path, &serde_json::to_vec_pretty(&record::SavedPlan::from_live(self))?);
        write().map_err(|cause| error.cause(cause).hint("check that the folder exists and is writable"))
    }
}
