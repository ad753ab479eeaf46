//! From a preview to its end: the diff, the question, the run and the report.

use std::sync::Arc;

use super::{Context, args::Confirm, progress};
use crate::engine::{Preview, Session, WhenBlocked};
use crate::model::{Change, Consent, Error, ErrorCode, Identity, Plan, Report, Suggestion};
use crate::render::{
    Line, Wording,
    diff::{Layout, NAMES_WIDTH},
    group::Names,
    outcomes, words,
};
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
    let layout = if confirm.expand { Layout::Expanded } else { Layout::Grouped };
    let heading = format!("Plan: {}", render::diff::counts(&plan, &consent).text());
    context.show(confirm, &heading, &render::diff::plan(session.identity(), &plan, &consent, layout));
    if let Some(error) = engine::refusal(&plan, &consent, when_blocked) {
        return Err(error);
    }
    if let Some(unmet) = render::diff::unmet(&plan).filter(|_| confirm.strict) {
        let message = "part of the request cannot be met, so nothing was changed";
        let hint = "see the warnings in the diff; without --strict, refit does the rest";
        return Err(Error::refused(ErrorCode::Unmet, message).cause(unmet).hint(hint));
    }
    if ready == 0 {
        return Ok(());
    }
    if confirm.check {
        warn_of_guards(context, &session, &plan, &consent, confirm);
        context.pending = confirm.exit_code;
        return Ok(());
    }
    session.check_applicable(&plan, &consent)?;
    let question = match plan.confirmation_phrase(&consent) {
        Some(_) => "This cannot be undone.".to_owned(),
        None => format!("Apply {}?", words::count(ready, "change")),
    };
    let phrase = session.identity().guard.phrase(&plan, &consent);
    context.confirm(confirm, &question, phrase.as_deref()).await?;
    // The engine checks this against the guard.
    let typed = if confirm.yes { confirm.word.clone() } else { phrase };
    let confirmed = session.confirm(preview.with_typed(typed), consent, when_blocked)?;
    let mut report = progress::apply(context, session, confirmed).await;
    report.outcomes.values_mut().for_each(|outcome| context.output.flags.word_outcome(outcome));
    context.document.set_report(&plan, &report);
    let mut lines = vec![Line::default()];
    lines.extend(results(&plan, &report, layout));
    let mut tally = render::run::tally(report.outcomes.values());
    let heading = match report.outcomes.is_empty() {
        true => "Result: nothing was applied".to_owned(),
        false => format!("Result: {}", tally.text()),
    };
    if let Some(run) = &report.run {
        let verb = if report.is_undoable(&plan) { Suggestion::Undo } else { Suggestion::History };
        let command = context.output.flags.suggestion(&verb(run.clone()));
        tally = tally.dim(format!(" · run {run} · {command}"));
    }
    lines.push(tally);
    context.output.section(&heading, &lines);
    report.error.map_or(Ok(()), Err)
}

fn results(plan: &Plan, report: &Report, layout: Layout) -> Vec<Line> {
    let ended = plan.changes.iter().filter_map(|change| Some((change, report.outcomes.get(&change.key)?)));
    if layout == Layout::Expanded || plan.changes.len() <= outcomes::MAX_SHOWN_IN_FULL {
        return ended.flat_map(|(change, outcome)| render::run::outcome(change, outcome)).collect();
    }
    let names = Names::new(plan.changes.iter().map(Change::label), NAMES_WIDTH, usize::MAX);
    outcomes::grouped(&Vec::from_iter(ended), &names)
}

/// Without this warning, `--check` would pass for a plan that a guard then refuses.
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
    let message = format!("a guard on account {} {would}", scope.account);
    context.output.warn(&Error::refused(ErrorCode::Guard, message));
}
