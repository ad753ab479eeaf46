//! What stands above the panes: the header, and the banners of a lapsed sign-in or an unfinished run.

use std::collections::BTreeSet;

use super::App;
use crate::console::{
    keymap::{Command, Place},
    widget::{dotted, spinner},
};
use crate::model::{AwsErrorKind, Guard, Identity, Renewal, SignedOut};
use crate::render::{Line, Tone, words};

impl App {
    /// The left and the right of the header. A long profile name gives way to account and region.
    pub(super) fn header(&self, width: usize) -> (Line, Line) {
        let identity = &self.known.identity;
        let guard = self.current_guard();
        let mode =
            Line::of(Tone::Warn, if self.known.read_only || guard.read_only { "  READ-ONLY" } else { "" });
        let label = guard.label.as_deref().map(|label| format!("{label}  ")).unwrap_or_default();
        let name = Line::of(Tone::Accent, "refit").plain("  ").add(Tone::Warn, label);
        if identity.scope.account.is_empty() {
            let state = if self.link.is_signing_in() { "signing in…" } else { "not signed in" };
            return (name.add(Tone::Dim, state).join(mode), Line::default());
        }
        // Each is named if it is the only one, and counted if not.
        let one_or_many = |noun: &str, part: fn(&Identity) -> &str| {
            let names: BTreeSet<_> = self.known.identities.iter().map(part).collect();
            Line::of(
                Tone::Strong,
                if names.len() > 1 { words::count(names.len(), noun) } else { part(identity).to_owned() },
            )
        };
        let place = dotted([
            one_or_many("account", |it| &it.scope.account),
            one_or_many("region", |it| &it.scope.region),
        ])
        .join(mode);
        let profiles: BTreeSet<_> = self.known.identities.iter().map(|it| it.profile.as_str()).collect();
        let profile = Line::of(Tone::Strong, Vec::from_iter(profiles).join(", "))
            .truncated(width.saturating_sub(name.width() + place.width() + 16).max(8));
        let mut left = name.join(dotted([profile, place]));
        let mut news = self.news();
        while !news.is_empty() && left.width() + dotted(news.clone()).width() + 2 > width {
            news.pop();
        }
        let right = dotted(news);
        if !identity.endpoint.is_empty()
            && left.width() + right.width() + identity.endpoint.len() + 5 <= width
        {
            left = left.add(Tone::Dim, format!(" · {}", identity.endpoint));
        }
        (left, right)
    }

    /// That of the account which the next key would act on. Another's label there would mislead.
    pub(super) fn current_guard(&self) -> &Guard {
        let scope = if self.dialogs.is_empty() { self.current_scope() } else { self.dialog_scope.clone() };
        &self.known.identity_of(&scope).guard
    }

    /// The most important first.
    fn news(&self) -> Vec<Line> {
        let (now, staging) = (self.known.now, &self.known.staging);
        let listing = &self.panes.list().listing;
        let freshness = match (listing.total_failure(), listing.completed()) {
            (Some(error), Some(at)) if error.is_loss_of_contact() => {
                let state = match error.kind {
                    AwsErrorKind::SignIn => "not signed in",
                    AwsErrorKind::Throttled => "throttled",
                    _ => "offline",
                };
                Some(Line::of(Tone::Bad, format!("{state}, read {}", words::ago(at, now))))
            }
            (_, Some(_)) if listing.is_loading() => Some(Line::of(Tone::Dim, "refreshing…")),
            (_, at) => at.map(|at| Line::of(Tone::Dim, format!("refreshed {}", words::ago(at, now)))),
        };
        let run = self.run.as_ref().filter(|live| live.is_going());
        [
            run.map(|live| Line::of(Tone::Accent, format!("{} run: ", spinner(now))).join(live.tally())),
            (!staging.draft.is_empty())
                .then(|| Line::of(Tone::Changed, format!("{} staged", staging.draft.len()))),
            (!staging.awaited.is_empty()).then(|| {
                Line::of(Tone::Warn, format!("reading {}", words::count(staging.awaited.len(), "flag")))
            }),
            self.panes.list().is_marking().then(|| Line::of(Tone::Warn, "marking as rows are read")),
            freshness,
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    pub(super) fn signed_out_banner(&self) -> Option<Line> {
        let SignedOut { profile, renewal, .. } = self.signed_out_profiles.first()?;
        let key = self.known.keys.label(Command::SignIn);
        let (news, offer) = match renewal {
            Renewal::Login(arguments) => {
                ("is signed out", format!("Press {key} to run {}", Renewal::command(arguments)))
            }
            Renewal::MfaCode(_) => ("needs an MFA code", format!("Press {key} to enter it.")),
            Renewal::Elsewhere => {
                ("can no longer sign in", format!("Renew the credentials, then press {key}."))
            }
        };
        Some(Line::of(Tone::Bad, "! ").hang().add(Tone::Bad, format!("{profile} {news}. ")).plain(offer))
    }

    pub(super) fn banner(&self) -> Option<Line> {
        // The line above already tells of this one, and has the better offer.
        let lapsed = self.signed_out_profiles.first().map(|signed_out| &signed_out.profile);
        let untold: Vec<_> = self
            .link
            .failures
            .iter()
            .filter(|(profile, _)| lapsed.is_none() || profile.as_ref() != lapsed)
            .collect();
        let failure = untold.first().filter(|_| self.link.is_up()).map(|(profile, error)| {
            let others =
                if untold.len() > 1 { format!(" and {} more", untold.len() - 1) } else { String::new() };
            let line = Line::of(Tone::Bad, "✗ ").hang().add(
                Tone::Bad,
                format!("Profile {}{others} is left out: ", profile.as_deref().unwrap_or("default")),
            );
            line.plain(format!(
                "{}. {} tries again.",
                error.cause.as_ref().unwrap_or(&error.message),
                self.known.keys.label(Command::Refresh)
            ))
        });
        self.unfinished_banner().or(failure)
    }

    fn unfinished_banner(&self) -> Option<Line> {
        if matches!(self.place(), Some(Place::Review | Place::Run)) {
            return None;
        }
        let own = self.running().map(|run| &run.id);
        let run = self.panes.history.unfinished().find(|run| Some(&run.id) != own)?;
        let down: Vec<_> = run.down.iter().map(|instance| instance.label.as_str()).collect();
        let harm = if down.is_empty() {
            String::new()
        } else {
            format!(" and may have left {} stopped", down.join(", "))
        };
        let (history, resume) =
            (self.known.keys.label(Command::ShowHistory), self.known.keys.label(Command::Resume));
        let line =
            Line::of(Tone::Bad, "! ").hang().add(Tone::Bad, format!("Run {} did not finish{harm}. ", run.id));
        Some(line.plain(format!("Press {history}, then {resume}, to resume it.")))
    }
}
