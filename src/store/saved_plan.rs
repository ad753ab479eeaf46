//! A plan saved for a later `refit apply`.

use std::{io::Write, path::Path};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Consent, Identity, Plan, Problem, Request, ResourceKey};

const FORMAT: u32 = 1;

/// The request comes along so that apply can plan it again, and go ahead only if that gives the
/// same plan. Neither holds a secret or user data: only where to read them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedPlan {
    format: u32,
    pub saved: Timestamp,
    /// Empty for AWS itself.
    pub endpoint: String,
    pub allow: Consent,
    pub request: Request,
    matched: Vec<ResourceKey>,
    pub plan: Plan,
}

impl SavedPlan {
    pub fn new(identity: &Identity, request: Request, plan: Plan, allow: Consent) -> Self {
        let (endpoint, matched) = (identity.endpoint.clone(), plan.matched.clone());
        Self { format: FORMAT, saved: Timestamp::now(), endpoint, allow, request, matched, plan }
    }

    pub(super) fn parse(text: &str, path: &Path) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let problem = Problem::bad_input("saved-plan", format!("cannot read the plan {}", path.display()));
        if let Ok(Head { format }) = serde_json::from_str(text)
            && format != FORMAT
        {
            let cause = format!("it is format {format}, and this refit reads format {FORMAT}");
            return Err(problem.cause(cause).hint("apply it with the refit that saved it"));
        }
        let mut saved: Self = serde_json::from_str(text)
            .map_err(|error| problem.cause(error).hint("save it again with `refit plan FILE --out PLAN`"))?;
        saved.plan.matched.clone_from(&saved.matched);
        Ok(saved)
    }

    /// It replaces an older plan in one move, and never a file of any other kind.
    pub fn write(&self, path: &Path) -> Result<(), Problem> {
        let problem = Problem::failed("saved-plan", format!("cannot save the plan as {}", path.display()));
        let in_the_way = path.metadata().is_ok_and(|file| file.len() > 0 || !file.is_file());
        if in_the_way && !super::request_file::holds_saved_plan(path) {
            return Err(problem.cause("something that is not a plan is there").hint("choose another name"));
        }
        let write = || {
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
            let mut file = tempfile::NamedTempFile::new_in(folder.unwrap_or(Path::new(".")))?;
            file.write_all(&serde_json::to_vec_pretty(self)?)?;
            file.persist(path).map(drop).map_err(std::io::Error::from)
        };
        write().map_err(|error| problem.cause(error).hint("check that the folder exists and is writable"))
    }
}
