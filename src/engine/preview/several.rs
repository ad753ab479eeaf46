//! Previews one request in several accounts at once. Each gets a plan of its own.

use futures_util::future::join_all;

use super::{Preview, Session};
use crate::model::{Error, Request, phrase::count};
use crate::plan::{self, Coverage};

/// One preview for each session, in their order. If any account fails, none has one.
pub async fn preview_in(sessions: &[&Session], request: &Request) -> Result<Vec<Preview>, Error> {
    if let [only] = sessions {
        return Ok(vec![only.preview(request).await?]);
    }
    let parts = Vec::from_iter(sessions.iter().map(|session| session.preview_part(request)));
    let parts: Vec<_> = join_all(parts).await.into_iter().collect::<Result<_, _>>()?;
    let (mut previews, found): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    let involved = previews.iter_mut().zip(&found).filter(|(_, found)| !found.is_empty());
    let plans = involved.map(|(preview, _)| &mut preview.plan).collect();
    let coverage = Coverage::joined(found);
    let regions = sessions.iter().map(|session| session.scopes.len()).sum();
    coverage.require_matches(&format!(
        "{} of {}",
        count(regions, "region"),
        count(sessions.len(), "account")
    ))?;
    coverage.keep_what_is_missing_everywhere(plans, "accounts");
    Ok(previews)
}

impl Session {
    async fn preview_part(&self, request: &Request) -> Result<(Preview, Coverage), Error> {
        let part = self
            .preview_with(request, |request, lookup| plan::part_of_several(request, &self.scopes, lookup));
        part.await.map_err(|error| self.identity.locate(error))
    }
}
