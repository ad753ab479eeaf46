//! A sign-in that has lapsed: saying so, and renewing it with all that is staged left in place.

use super::App;
use crate::{
    console::{
        dialog::MfaPrompt,
        keymap::Command,
        message::{Effect, Loan, Work},
    },
    model::{Lapse, MfaCode, Problem, Renewal},
    render::{Line, Tone},
};

impl App {
    pub(super) fn on_lapses(&mut self, lapses: Vec<Lapse>) {
        self.lapses = lapses;
        // Later on, a dialog that opened by itself would catch keys that were meant for the rows.
        let is_expected = |lapse: &Lapse| {
            matches!(lapse.renewal, Renewal::MfaCode(_))
                && (lapse.wrong_code || self.panes.instances.len() == 0)
        };
        if self.dialogs.is_empty() && self.lapses.first().is_some_and(is_expected) {
            self.renew();
        }
    }

    pub(super) fn lapse_banner(&self) -> Option<Line> {
        let Lapse { profile, renewal, .. } = self.lapses.first()?;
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

    /// The rows are out of sight meanwhile, so nothing may act on one.
    pub(super) fn warn_signed_out(&mut self) {
        self.warn(format!("Not signed in. {} tries again.", self.known.keys.label(Command::Refresh)));
    }

    pub(super) fn renew(&mut self) {
        match self.lapses.first().cloned() {
            Some(Lapse { renewal: Renewal::Login(arguments), .. }) => {
                self.effects.push(Effect::Lend(Loan::Login(arguments)))
            }
            Some(Lapse { renewal: Renewal::MfaCode(serial), profile, wrong_code }) => {
                self.open(MfaPrompt::new(profile, serial, wrong_code))
            }
            _ => self.sign_in_again(),
        }
    }

    pub(super) fn give_code(&mut self, serial: String, code: MfaCode) {
        self.work(Work::GiveCode(serial, code));
        self.sign_in_again();
    }

    pub(super) fn on_login_ended(&mut self, result: Result<(), Problem>) {
        match result {
            Ok(()) => self.sign_in_again(),
            Err(problem) => self.complain(&problem),
        }
    }

    /// A run keeps its connection, which finds the new credentials by itself.
    fn sign_in_again(&mut self) {
        if self.running().is_some() {
            return self.refresh_everything();
        }
        self.lapses.clear();
        self.connect();
    }
}
