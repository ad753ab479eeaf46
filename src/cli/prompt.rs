//! Asks the operator to confirm.

use std::io::{self, IsTerminal};

use super::{Context, args::Confirm};
use crate::{
    model::Problem,
    render::{Line, Tone},
};

pub(super) fn will_ask(confirm: &Confirm) -> bool {
    !confirm.yes && !confirm.check && io::stdin().is_terminal()
}

/// With a `phrase`, only typing that counts as yes.
pub(super) async fn confirm(
    context: &mut Context,
    confirm: &Confirm,
    question: &str,
    phrase: Option<String>,
) -> Result<(), Problem> {
    let refused =
        |message: &str| Problem::refused("not-confirmed", format!("{message}, so nothing was changed"));
    if confirm.yes {
        return Ok(());
    }
    if !will_ask(confirm) {
        return Err(
            refused("there is no terminal to ask on").hint("add --yes to apply, or --check to preview")
        );
    }
    context.output.ask(&match &phrase {
        Some(phrase) => Line::of(Tone::Bad, "This cannot be undone. ")
            .plain("Type ")
            .add(Tone::Strong, phrase)
            .plain(" to go ahead:"),
        None => Line::of(Tone::Strong, question).plain(" [y/N]"),
    });
    // On a thread of its own, since a read cannot be cancelled and a signal must end the wait.
    let (sender, typed) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(io::stdin().lines().next()));
    let answer = tokio::select! {
        typed = typed => typed.ok().flatten().and_then(Result::ok),
        _ = context.interrupts.next() => None,
    };
    match (answer.as_deref().map(str::trim), phrase) {
        (Some(answer), Some(phrase)) if answer == phrase => Ok(()),
        (Some(answer), None) if answer.eq_ignore_ascii_case("y") || answer.eq_ignore_ascii_case("yes") => {
            Ok(())
        }
        (answer, _) => {
            if answer.is_none() {
                context.output.say(&[Line::default()]);
            }
            Err(refused("it was not confirmed"))
        }
    }
}
