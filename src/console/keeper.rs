//! The worker's side of the cached rows: it loads and saves them away from the drawing thread.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::task::spawn_blocking;

use super::message::{CacheUse, Keep, Reply};
use crate::engine::{Session, Setup, settings_digest};
use crate::model::{Error, Guard, Identity};
use crate::store::{ListingCache, Recalled};

#[derive(Clone)]
pub(super) struct Keeper(Arc<ListingCache>);

impl Keeper {
    pub fn new(setup: &Setup) -> Self {
        Self(Arc::new(ListingCache::new(&setup.paths.cache)))
    }

    /// Signs in. Meanwhile it sends the cached rows of wherever the same settings led the last time, and
    /// afterwards those of wherever else they lead now.
    pub async fn sign_in(
        &self,
        setup: &Setup,
        regions: &[String],
        (cache_use, now): (CacheUse, Timestamp),
        send: impl Fn(Reply),
    ) -> Result<Session, Error> {
        if cache_use == CacheUse::Off {
            return Session::open_across(setup, regions).await;
        }
        let (cache, source, names, guards) =
            (self.0.clone(), setup.source.clone(), regions.to_vec(), setup.guards.clone());
        // It starts at once, since the first steps of a sign-in keep its task busy.
        let guess = spawn_blocking(move || {
            let settings = settings_digest(&source, &names);
            let last = if cache_use == CacheUse::ShowAndSave {
                cache.last_identities(&settings)
            } else {
                Vec::new()
            };
            let guarded = |it: Identity| Identity { guard: Guard::on(&it, &guards).into(), ..it };
            let recalled: Vec<_> = last.iter().map(|it| cache.load(guarded(it.clone()), now)).collect();
            (settings, last, recalled)
        });
        let show = |recalled: Vec<Recalled>| {
            if recalled.iter().flat_map(|it| &it.listings).any(|(.., rows)| !rows.is_empty()) {
                send(Reply::Recalled(recalled));
            }
        };
        let guessed = async {
            let (settings, last, recalled) = guess.await.ok()?;
            show(recalled);
            Some((settings, last))
        };
        let (guessed, opened) = tokio::join!(guessed, Session::open_in_any(setup, regions));
        let (session, (settings, last)) = (opened?, guessed.unwrap_or_default());
        // Another account's rows go now, since the list of regions may be slow or denied.
        if last.iter().any(|it| it.scope.account != session.identity().scope.account) {
            send(Reply::Identified(session.identities()));
        }
        let session = session.across(setup, regions).await?;
        let (cache, identities) = (self.0.clone(), session.identities());
        send(Reply::Identified(identities.clone()));
        let rest = spawn_blocking(move || {
            let saved = cache.save_identities(settings, &identities, now);
            let is_new =
                |it: &Identity| cache_use == CacheUse::ShowAndSave && !last.iter().any(|old| old.is_at(it));
            (saved, identities.into_iter().filter(is_new).map(|it| cache.load(it, now)).collect())
        });
        if let Ok((saved, recalled)) = rest.await {
            saved.unwrap_or_else(|error| setup.warnings.note(error));
            show(recalled);
        }
        Ok(session)
    }

    /// It blocks on the disk.
    pub fn keep(&self, keep: Keep) -> Result<(), Error> {
        match keep {
            Keep::Rows(identity, kind, at, rows) => self.0.save_rows(&identity, kind, at, &rows),
            Keep::Flags(identity, now, flags) => self.0.save_flags(&identity, flags, now),
            Keep::Nothing => self.0.remove_all(),
        }
    }
}
