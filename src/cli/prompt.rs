//! Asks the operator to confirm, or for an MFA code.

use std::io::{self, IsTerminal};

use super::{Context, Format, args::Confirm};
use crate::model::{Error, ErrorCode, MfaCode, Renewal, SignedOut};
use crate::render::{Line, Tone};

fn will_ask(options: &Confirm) -> bool {
    !options.yes && !options.check && io::stdin().is_terminal()
}

impl Context {
    /// Prints a result. If a question will follow and stdout does not show it, stderr gets a copy.
    pub fn show(&self, options: &Confirm, heading: &str, lines: &[Line]) {
        self.output.section(heading, lines);
        let on_screen = self.output.format == Format::Table && io::stdout().is_terminal();
        if will_ask(options) && !on_screen {
            self.output.say(lines);
        }
    }

    /// With a `phrase`, only typing that counts as yes.
    pub async fn confirm(
        &mut self,
        options: &Confirm,
        question: &str,
        phrase: Option<&str>,
    ) -> Result<(), Error> {
        let refused = |why| Error::refused(ErrorCode::NotConfirmed, format!("{why}, so nothing was changed"));
        if options.yes {
            return Ok(());
        }
        if !will_ask(options) {
            let hint = "add --yes to apply, or --check to preview";
            return Err(refused("there is no terminal to ask on").hint(hint));
        }
        let question = match phrase {
            Some(phrase) => {
                Line::of(Tone::Bad, question).plain(" Type ").add(Tone::Strong, phrase).plain(" to go ahead:")
            }
            None => Line::of(Tone::Strong, question).plain(" [y/N]"),
        };
        let confirmed = self.ask(question).await.is_some_and(|answer| match phrase {
            Some(phrase) => answer.trim() == phrase,
            None => ["y", "yes"].iter().any(|yes| answer.trim().eq_ignore_ascii_case(yes)),
        });
        if confirmed { Ok(()) } else { Err(refused("it was not confirmed")) }
    }

    /// Asks for the code that a sign-in is waiting for. True if it is now worth signing in again.
    pub async fn ask_for_mfa_code(&mut self) -> bool {
        let signed_out = self.setup.keyring.signed_out_profiles().borrow().clone();
        let waiting = signed_out.into_iter().find(|it| matches!(it.renewal, Renewal::MfaCode(_)));
        let Some(SignedOut { profile, renewal: Renewal::MfaCode(serial), wrong_code }) = waiting else {
            return false;
        };
        if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return false;
        }
        if wrong_code {
            self.output.note(Tone::Warn, "AWS refused that code. Wait for the next one.");
        }
        let question = Line::of(Tone::Strong, format!("MFA code for {profile}")).dim(format!(" ({serial})"));
        while let Some(typed) = self.ask(question.clone().plain(":")).await
            && !typed.trim().is_empty()
        {
            if let Some(code) = MfaCode::parse(&typed) {
                self.setup.keyring.give_code(&serial, code);
                return true;
            }
            self.output.note(Tone::Warn, "A code has six digits.");
        }
        false
    }

    /// `None` at the end of input, or on a signal.
    async fn ask(&mut self, question: Line) -> Option<String> {
        self.output.prompt(question);
        // On a thread of its own, since a read cannot be cancelled and a signal must end the wait.
        let (sender, typed) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || sender.send(io::stdin().lines().next()));
        let answer = tokio::select! {
            typed = typed => typed.ok().flatten().and_then(Result::ok),
            _ = self.interrupts.next() => None,
        };
        if answer.is_none() {
            self.output.say(&[Line::default()]);
        }
        answer
    }
}
