//! The header, and the banners for an expired sign-in, a failed profile or an unfinished run.

use std::collections::BTreeSet;

use super::{App, running::left_stopped};
use crate::console::{
    keymap::{Command, Mode},
    widget::{alert, dotted, spinner},
};
use crate::model::{AwsErrorKind, Guard, Identity, Renewal, SignedOut};
use crate::render::{Line, Tone, words};

impl App {
    /// The left and the right of the header. A long profile name is cut to keep the account and region.
    pub(super) fn header(&self, width: usize) -> (Line, Line) {
        let identity = &self.state.identity;
        let guard = self.current_guard();
        let read_only = self.context.read_only || guard.read_only;
        let mode = Line::of(Tone::Warn, if read_only { "  READ-ONLY" } else { "" });
        let label = guard.label.as_deref().map(|label| format!("{label}  ")).unwrap_or_default();
        let name = Line::of(Tone::Accent, "refit").plain("  ").add(Tone::Warn, label);
        if identity.scope.account.is_empty() {
            let state = if self.auth.is_signing_in() { "signing in…" } else { "not signed in" };
            return (name.add(Tone::Dim, state).join(mode), Line::default());
        }
        // Each is named if it is the only one, and counted if not.
        let one_or_many = |noun: &str, part: fn(&Identity) -> &str| match self
            .state
            .identities
            .iter()
            .map(part)
            .collect::<BTreeSet<_>>()
            .len()
        {
            0 | 1 => Line::of(Tone::Strong, part(identity)),
            count => Line::of(Tone::Strong, words::count(count, noun)),
        };
        let account = one_or_many("account", |it| &it.scope.account);
        let place = dotted([account, one_or_many("region", |it| &it.scope.region)]).join(mode);
        let profiles: BTreeSet<_> = self.state.identities.iter().map(|it| it.profile.as_str()).collect();
        let profile = Line::of(Tone::Strong, Vec::from_iter(profiles).join(", "))
            .truncated(width.saturating_sub(name.width() + place.width() + 16).max(8));
        let mut left = name.join(dotted([profile, place]));
        let mut status = self.status();
        while !status.is_empty() && left.width() + dotted(status.clone()).width() + 2 > width {
            status.pop();
        }
        let right = dotted(status);
        let endpoint = &identity.endpoint;
        if !endpoint.is_empty() && left.width() + right.width() + endpoint.len() + 5 <= width {
            left = left.add(Tone::Dim, format!(" · {endpoint}"));
        }
        (left, right)
    }

    /// The guard of the account that the next key would act on, since another account's label would mislead.
    pub(super) fn current_guard(&self) -> &Guard {
        let scope = if self.dialogs.is_empty() { self.current_scope() } else { self.dialog_scope.clone() };
        &self.state.identity_of(&scope).guard
    }

    /// The most important first.
    fn status(&self) -> Vec<Line> {
        let (now, staging) = (self.state.now, &self.state.staging);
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
        let run = self.run.as_ref().filter(|live| live.is_running());
        let (staged, flags) = (staging.draft.len(), staging.awaited.len());
        let items = [
            run.map(|live| Line::of(Tone::Accent, format!("{} run: ", spinner(now))).join(live.tally())),
            (staged > 0).then(|| Line::of(Tone::Changed, format!("{staged} staged"))),
            self.scan.map(|scan| Line::of(Tone::Accent, scan.to_string())),
            (flags > 0).then(|| Line::of(Tone::Warn, format!("reading {}", words::count(flags, "flag")))),
            self.panes.list().is_marking().then(|| Line::of(Tone::Warn, "marking as rows are read")),
            self.cached_status().or(freshness),
        ];
        items.into_iter().flatten().collect()
    }

    pub(super) fn signed_out_banner(&self) -> Option<Line> {
        let SignedOut { profile, renewal, .. } = self.auth.signed_out.first()?;
        let key = self.key(Command::SignIn);
        let problem = |text| alert(Tone::Bad, "! ", format!("{profile} {text}. "));
        Some(match renewal {
            Renewal::Login(arguments) => {
                problem("is signed out").plain(format!("Press {key} to run {}", Renewal::command(arguments)))
            }
            Renewal::MfaCode(_) => problem("needs an MFA code").plain(format!("Press {key} to enter it.")),
            Renewal::Elsewhere => {
                problem("can no longer sign in").plain(format!("Renew the credentials, then press {key}."))
            }
        })
    }

    pub(super) fn failed_profile_banner(&self) -> Option<Line> {
        // The signed-out banner already reports this profile, with better advice.
        let reported = self.auth.signed_out.first().map(|signed_out| &signed_out.profile);
        let mut failures =
            self.auth.failures.iter().filter(|(it, _)| reported.is_none() || it.as_ref() != reported);
        let (profile, error) = failures.next().filter(|_| self.auth.signed_in)?;
        let more = failures.count();
        let others = if more > 0 { format!(" and {more} more") } else { String::new() };
        let problem = format!("Profile {}{others} is left out: ", profile.as_deref().unwrap_or("default"));
        let (cause, key) = (error.cause.as_ref().unwrap_or(&error.message), self.key(Command::Refresh));
        Some(alert(Tone::Bad, "✗ ", problem).plain(format!("{cause}. {key} tries again.")))
    }

    pub(super) fn unfinished_banner(&self) -> Option<Line> {
        if matches!(self.mode(), Some(Mode::Review | Mode::Run)) {
            return None;
        }
        let own = self.running().map(|run| &run.id);
        let run = self.panes.history.unfinished().find(|run| Some(&run.id) != own)?;
        let harm = left_stopped(run).map(|names| format!(" and may have left {names} stopped"));
        let line =
            alert(Tone::Bad, "! ", format!("Run {} did not finish{}. ", run.id, harm.unwrap_or_default()));
        let (history, resume) = (self.key(Command::ShowHistory), self.key(Command::Resume));
        Some(line.plain(format!("Press {history}, then {resume}, to resume it.")))
    }
}
