//! From a preview to its end: the diff, the question, the run and the report.

use std::sync::Arc;

use super::{Context, Format, args::Confirm, follow::follow, prompt};
use crate::engine::{Preview, Session, WhenBlocked};
use crate::model::{Consent, Error, ErrorCode, Identity, Plan, Suggestion};
use crate::render::{Line, Tone, Wording};
use crate::{engine, render};

pub(super) async fn review(
    context: &mut Context,
    session: Arc<Session>,
    preview: Preview,
    confirm: &Confirm,
) -> Result<(), Error> {
    let mut plan = preview.plan.clone();
    context.output.flags.word_plan(&mut plan);
    let consent: Consent = confirm.allow.iter().copied().chain(plan.standing_consent()).collect();
    let when_blocked =
        if confirm.skip_blocked { WhenBlocked::ApplyTheRest } else { WhenBlocked::ApplyNothing };
    let ready = plan.ready(&consent).count();
    context.document.set_plan(&plan, &consent, &preview.observation);
    show(context, confirm, &render::diff::plan(session.identity(), &plan, &consent));
    if let Some(error) = engine::refusal(&plan, &consent, when_blocked) {
        return Err(error);
    }
    if let Some(unmet) = render::diff::unmet(&plan).filter(|_| confirm.strict) {
        let error =
            Error::refused(ErrorCode::Unmet, "part of the request cannot be met, so nothing was changed");
        return Err(error
            .cause(unmet)
            .hint("see the warnings in the diff; without --strict, refit does the rest"));
    }
    if confirm.check || ready == 0 {
        if ready > 0 {
            warn_of_guards(context, &session, &plan, &consent, confirm);
        }
        context.pending = confirm.exit_code && ready > 0;
        return Ok(());
    }
    session.check_applicable(&plan, &consent)?;
    let typed = prompt::confirm_plan(
        &context.output,
        &mut context.interrupts,
        confirm,
        session.identity(),
        &plan,
        &consent,
    )
    .await?;
    let confirmed = session.confirm(preview.with_typed(typed), consent, when_blocked)?;
    let mut report = follow(context, session, confirmed).await;
    report.outcomes.values_mut().for_each(|outcome| context.output.flags.word_outcome(outcome));
    context.document.set_report(&plan, &report);
    let mut lines = vec![Line::default()];
    for change in &plan.changes {
        lines.extend(
            report
                .outcomes
                .get(&change.key)
                .into_iter()
                .flat_map(|outcome| render::run::outcome(change, outcome)),
        );
    }
    let mut tally = render::run::tally(report.outcomes.values());
    if let Some(run) = &report.run {
        let verb = if report.is_undoable(&plan) { Suggestion::Undo } else { Suggestion::History };
        let command = context.output.flags.suggestion(&verb(run.clone()));
        tally = tally.add(Tone::Dim, format!(" · run {run} · {command}"));
    }
    lines.push(tally);
    context.output.result(&lines);
    report.error.map_or(Ok(()), Err)
}

/// A check that passes in silence would promise a run that a guard then refuses.
fn warn_of_guards(context: &Context, session: &Session, plan: &Plan, consent: &Consent, confirm: &Confirm) {
    let Identity { guard, scope, .. } = session.identity();
    let would = if guard.forbids(plan, consent) {
        "makes it read-only, so this cannot be applied".to_owned()
    } else if let Some(word) = guard.word_for(plan, consent)
        && session.check_typed(plan, consent, confirm.word.as_deref()).is_err()
    {
        let word = shlex::try_quote(word).unwrap_or_default();
        format!("asks for a word before this is applied; a script passes --yes --confirm {word}")
    } else {
        return;
    };
    context
        .output
        .warn(&Error::refused(ErrorCode::Guard, format!("a guard on account {} {would}", scope.account)));
}

/// Whoever is asked must see what they are asked about, wherever the result is going.
pub(super) fn show(context: &Context, confirm: &Confirm, lines: &[Line]) {
    context.output.result(lines);
    let on_screen =
        context.output.format == Format::Table && std::io::IsTerminal::is_terminal(&std::io::stdout());
    if prompt::will_ask(confirm) && !on_screen {
        context.output.say(lines);
    }
}
