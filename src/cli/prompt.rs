//! Asks the operator to confirm, or for an MFA code.

use std::io::{self, IsTerminal};

use super::{Output, args::Confirm, interrupt::Interrupts};
use crate::engine::Keyring;
use crate::model::{Consent, Error, ErrorCode, Identity, MfaCode, Plan, Renewal, SignedOut};
use crate::render::{Line, Tone, words};

pub(super) fn will_ask(confirm: &Confirm) -> bool {
    !confirm.yes && !confirm.check && io::stdin().is_terminal()
}

/// Gives what was typed, or passed in its place, for the engine to hold against the guard.
pub(super) async fn confirm_plan(
    output: &Output,
    interrupts: &mut Interrupts,
    options: &Confirm,
    identity: &Identity,
    plan: &Plan,
    consent: &Consent,
) -> Result<Option<String>, Error> {
    let question = match plan.confirmation_phrase(consent) {
        Some(_) => "This cannot be undone.".to_owned(),
        None => format!("Apply {}?", words::count(plan.ready(consent).count(), "change")),
    };
    let phrase = identity.guard.phrase(plan, consent);
    confirm(output, interrupts, options, &question, phrase.clone()).await?;
    Ok(if options.yes { options.word.clone() } else { phrase })
}

/// With a `phrase`, only typing that counts as yes.
pub(super) async fn confirm(
    output: &Output,
    interrupts: &mut Interrupts,
    confirm: &Confirm,
    question: &str,
    phrase: Option<String>,
) -> Result<(), Error> {
    let refused =
        |message: &str| Error::refused(ErrorCode::NotConfirmed, format!("{message}, so nothing was changed"));
    if confirm.yes {
        return Ok(());
    }
    if !will_ask(confirm) {
        return Err(
            refused("there is no terminal to ask on").hint("add --yes to apply, or --check to preview")
        );
    }
    output.ask(&match &phrase {
        Some(phrase) => {
            Line::of(Tone::Bad, question).plain(" Type ").add(Tone::Strong, phrase).plain(" to go ahead:")
        }
        None => Line::of(Tone::Strong, question).plain(" [y/N]"),
    });
    let answer = read_line(output, interrupts).await;
    match (answer.as_deref().map(str::trim), phrase) {
        (Some(answer), Some(phrase)) if answer == phrase => Ok(()),
        (Some(answer), None) if answer.eq_ignore_ascii_case("y") || answer.eq_ignore_ascii_case("yes") => {
            Ok(())
        }
        _ => Err(refused("it was not confirmed")),
    }
}

/// Asks for the code that a sign-in is waiting for. True if it is now worth trying again.
pub(super) async fn mfa_code(keyring: &Keyring, output: &Output, interrupts: &mut Interrupts) -> bool {
    let signed_out_profiles = keyring.signed_out_profiles().borrow().clone();
    let wanted =
        signed_out_profiles.into_iter().find(|signed_out| matches!(signed_out.renewal, Renewal::MfaCode(_)));
    let Some(SignedOut { profile, renewal: Renewal::MfaCode(serial), wrong_code }) = wanted else {
        return false;
    };
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return false;
    }
    if wrong_code {
        output.say(&[Line::of(Tone::Warn, "AWS refused that code. Wait for the next one.")]);
    }
    loop {
        let question = Line::of(Tone::Strong, format!("MFA code for {profile}"));
        output.ask(&question.add(Tone::Dim, format!(" ({serial})")).plain(":"));
        let Some(typed) = read_line(output, interrupts).await.filter(|typed| !typed.trim().is_empty()) else {
            return false;
        };
        if let Some(code) = MfaCode::parse(&typed) {
            keyring.give_code(&serial, code);
            return true;
        }
        output.say(&[Line::of(Tone::Warn, "A code has six digits.")]);
    }
}

/// `None` at the end of input, or on a signal.
async fn read_line(output: &Output, interrupts: &mut Interrupts) -> Option<String> {
    // On a thread of its own, since a read cannot be cancelled and a signal must end the wait.
    let (sender, typed) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(io::stdin().lines().next()));
    let answer = tokio::select! {
        typed = typed => typed.ok().flatten().and_then(Result::ok),
        _ = interrupts.next() => None,
    };
    if answer.is_none() {
        output.say(&[Line::default()]);
    }
    answer
}
