//! Makes the previews of a review, in the background.

use std::{path::PathBuf, sync::Arc};

use futures_util::future::join_all;

use super::message::{Previews, Subject};
use crate::engine::{self, Preview, Session};
use crate::model::{Error, ErrorCode, Request};
use crate::store::{self, Opened};

/// An account that fails is left out, unless all do, so that it cannot hold up what is staged in the others.
pub(super) async fn preview(
    sessions: &[Arc<Session>],
    subject: Subject,
    staged: Vec<(Arc<str>, Request)>,
) -> Result<Previews, Error> {
    let mut work = Vec::new();
    for (account, request) in &staged {
        work.push(in_account(sessions, account, &subject, request, staged.len() > 1));
    }
    let mut previews = Previews::default();
    for result in join_all(work).await {
        match result {
            Ok(made) => previews.made.extend(made.into_iter().map(Arc::new)),
            Err(error) => previews.left_out.push(error),
        }
    }
    if previews.made.is_empty() {
        let nothing = || Error::failed(ErrorCode::NoMatch, "nothing is staged");
        return Err(previews.left_out.into_iter().next().unwrap_or_else(nothing));
    }
    Ok(previews)
}

async fn in_account(
    sessions: &[Arc<Session>],
    account: &str,
    subject: &Subject,
    staged: &Request,
    has_others: bool,
) -> Result<Vec<Preview>, Error> {
    let Some(session) = sessions.iter().find(|it| *it.identity().scope.account == *account) else {
        return Err(Error::failed(ErrorCode::Credentials, "cannot preview the plan")
            .cause(format!("account {account} is not signed in")));
    };
    let preview = match subject {
        Subject::Staged => session.preview(staged).await,
        Subject::Launch(entry) => {
            session.preview(&Request { entries: vec![(**entry).clone()], ..staged.clone() }).await
        }
        Subject::Undo(run) => session.preview_undo(run, staged.rollout).await,
        Subject::Resume(run, direction) => session.preview_resume(run, *direction).await,
        Subject::File(path) => {
            let opened = store::open(&from_home(path), staged.rollout)?;
            let open = if names_accounts(&opened) { sessions } else { std::slice::from_ref(session) };
            let open = Vec::from_iter(open.iter().map(Arc::as_ref));
            let mut previews = engine::preview_file_in(&open, &opened).await?;
            let is_involved = |it: &Preview| {
                !it.plan.changes.is_empty() || !it.plan.matched.is_empty() || !it.plan.warnings.is_empty()
            };
            if previews.iter().any(is_involved) {
                previews.retain(is_involved);
            }
            return Ok(previews);
        }
    };
    preview
        .map(|only| vec![only])
        .map_err(|error| if has_others { session.identity().locate(error) } else { error })
}

/// Any other file is for the account under the cursor, since accounts that are open for browsing were not chosen for it.
fn names_accounts(opened: &Opened) -> bool {
    match opened {
        Opened::Plans(_) => true,
        Opened::Request(file) => {
            file.request.account.is_some() || file.request.entries.iter().all(|entry| entry.account.is_some())
        }
    }
}

/// Expands `~/`, since no shell does it for a path typed into the console.
pub(super) fn from_home(path: &str) -> PathBuf {
    let in_home = path.strip_prefix("~/").zip(std::env::home_dir());
    in_home.map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}
