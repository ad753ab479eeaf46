//! From previews to their end: the diffs, the questions, the runs and the reports.
//!
//! Each account has a plan and a run of its own. Nothing is written until all of the plans are confirmed.

use std::sync::Arc;

use super::{Context, Format, accounts::Account, args::Confirm, json::AccountResult, progress};
use crate::engine::{Confirmed, Preview, Session, WhenBlocked};
use crate::model::{
    Change, Consent, Error, ErrorCode, Identity, Outcome, Plan, Remedy, Report, Status, Suggestion, remedy,
};
use crate::render::{
    Line, Tone, Wording,
    diff::{self, Layout, NAMES_WIDTH},
    group::Names,
    outcomes, words,
};
use crate::{engine, render};

/// One account's share of a review.
struct Part<'a> {
    account: &'a Account,
    /// With its remedies in words.
    plan: Plan,
    consent: Consent,
    confirm: &'a Confirm,
    /// Such as `2 of 3`. `None` if there is no other account.
    turn: Option<String>,
}

pub(super) async fn review(
    context: &mut Context,
    session: Arc<Session>,
    preview: Preview,
    confirm: &Confirm,
) -> Result<(), Error> {
    let account = Account { session, flags: context.output.flags.clone() };
    review_each(context, &[account], vec![preview], confirm).await
}

pub(super) async fn review_each(
    context: &mut Context,
    accounts: &[Account],
    previews: Vec<Preview>,
    confirm: &Confirm,
) -> Result<(), Error> {
    let mut parts = Vec::new();
    for (preview, number) in previews.iter().zip(1..) {
        let account = Account::of(accounts, preview)
            .ok_or_else(|| Error::refused(ErrorCode::WrongScope, "the plan was made for another account"))?;
        let mut plan = preview.plan.clone();
        account.flags.word_plan(&mut plan);
        let consent = confirm.allow.iter().copied().chain(plan.standing_consent()).collect();
        let turn = (accounts.len() > 1).then(|| format!("{number} of {}", previews.len()));
        let part = Part { account, plan, consent, confirm, turn };
        if context.output.format == Format::Json {
            context.document.add_plan(&part.plan, &part.consent, &preview.observation);
        }
        part.record(
            context,
            if part.ready() > 0 { AccountResult::NotBegun } else { AccountResult::NothingToDo },
        );
        part.show(context, number == 1);
        parts.push(part);
    }
    let working = parts.iter().filter(|part| part.ready() > 0).count();
    if parts.len() > 1 {
        let whole = Plan::joined(parts.iter().map(|part| part.plan.clone()));
        let counts = diff::counts(&whole, &confirm.allow.iter().copied().collect());
        let total = Line::of(Tone::Strong, format!("In all {} accounts: ", parts.len())).join(counts);
        context.show(confirm, "All accounts", &[Line::default(), total]);
    }
    for part in &parts {
        part.check(working > 0).map_err(|error| part.failure(context, error))?;
    }
    if working == 0 {
        // A run that the team's bucket could not show may have left this half done, with a server down.
        let must_know = parts.iter().filter(|_| !confirm.check && !confirm.only_starts);
        return must_know.map(Part::session).try_for_each(Session::check_team_is_known);
    }
    let (parts, previews): (Vec<_>, Vec<_>) =
        parts.into_iter().zip(previews).filter(|(part, _)| part.ready() > 0).unzip();
    if confirm.check {
        parts.iter().for_each(|part| part.warn_of_guards(context));
        context.pending = confirm.exit_code;
        return Ok(());
    }
    for part in &parts {
        part.session()
            .check_applicable(&part.plan, &part.consent)
            .map_err(|error| part.failure(context, error))?;
    }
    ask(context, &parts, confirm).await?;
    let mut confirmed = Vec::new();
    for (part, preview) in parts.iter().zip(previews) {
        // The engine checks this against the guard.
        let typed = if confirm.yes { part.given_word().cloned() } else { part.phrase() };
        let plan =
            part.session().confirm(preview.with_typed(typed), part.consent.clone(), part.when_blocked());
        confirmed.push(plan.map_err(|error| part.failure(context, error))?);
    }
    apply_in_turn(context, &parts, confirmed).await
}

async fn ask(context: &mut Context, parts: &[Part<'_>], confirm: &Confirm) -> Result<(), Error> {
    let changes = words::count(parts.iter().map(Part::ready).sum(), "change");
    if parts.len() > 1 {
        let question = format!("Apply {changes} in {} accounts, one after another?", parts.len());
        context.confirm(confirm, &question, None).await?;
    }
    for part in parts.iter().filter(|part| parts.len() == 1 || part.phrase().is_some()) {
        let place = part.turn.as_ref().map(|_| format!(" in account {}", part.identity().account_name()));
        let place = place.unwrap_or_default();
        let question = match part.plan.confirmation_phrase(&part.consent) {
            Some(_) => format!("This cannot be undone{place}."),
            None => format!("Apply {}{place}?", words::count(part.ready(), "change")),
        };
        context.confirm(confirm, &question, part.phrase().as_deref()).await?;
    }
    Ok(())
}

/// A run that ends in any error halts the accounts after it, and so does an interrupt between two runs.
async fn apply_in_turn(
    context: &mut Context,
    parts: &[Part<'_>],
    confirmed: Vec<Confirmed>,
) -> Result<(), Error> {
    let mut halt: Option<(Error, String)> = None;
    for (index, (part, confirmed)) in parts.iter().zip(confirmed).enumerate() {
        if halt.is_none() && index > 0 && context.interrupts.is_interrupted() {
            let error = Error::failed(ErrorCode::Interrupted, "interrupted between two accounts");
            halt = Some((error, "refit was interrupted".to_owned()));
        }
        if let Some((_, why)) = &halt {
            part.skip(context, why);
        } else if let Some(error) = part.apply(context, confirmed).await {
            let why = format!("the run in account {} did not succeed", part.identity().account_name());
            halt = Some((part.failure(context, error), why));
        }
    }
    halt.map_or(Ok(()), |(error, _)| Err(error))
}

impl Part<'_> {
    fn session(&self) -> &Session {
        &self.account.session
    }

    fn identity(&self) -> &Identity {
        self.session().identity()
    }

    fn ready(&self) -> usize {
        self.plan.ready(&self.consent).count()
    }

    fn phrase(&self) -> Option<String> {
        self.identity().guard.phrase(&self.plan, &self.consent)
    }

    /// Of the words given with `--confirm`, the one that this account asks for. A lone wrong one is passed on,
    /// for the error to quote.
    fn given_word(&self) -> Option<&String> {
        let fits = |word: &&String| self.session().check_typed(&self.plan, &self.consent, Some(word)).is_ok();
        self.confirm.words.iter().find(fits).or(self.confirm.words.first().filter(|_| self.turn.is_none()))
    }

    fn layout(&self) -> Layout {
        Layout::expanded_if(self.confirm.expand)
    }

    fn when_blocked(&self) -> WhenBlocked {
        if self.confirm.skip_blocked { WhenBlocked::ApplyTheRest } else { WhenBlocked::ApplyNothing }
    }

    fn heading(&self, noun: &str, text: &str) -> String {
        format!("{noun}{}: {text}", self.turn.as_ref().map(|turn| format!(" {turn}")).unwrap_or_default())
    }

    /// The line that tells this account's result from the others'.
    fn title(&self) -> Option<Line> {
        self.turn.as_ref().map(|_| diff::target_of(self.identity(), &self.plan))
    }

    fn record(&self, context: &mut Context, result: AccountResult<'_>) {
        if self.turn.is_some() {
            context.document.set_account(self.identity(), result);
        }
    }

    /// The error that ends the command, whose suggestions are then for this account.
    fn failure(&self, context: &mut Context, error: Error) -> Error {
        context.output.flags = self.account.flags.clone();
        if self.turn.is_some() { self.identity().locate(error) } else { error }
    }

    fn show(&self, context: &Context, is_first: bool) {
        let Plan { changes, matched, warnings, .. } = &self.plan;
        let mut lines = Vec::from_iter((!is_first).then(Line::default));
        lines.extend(
            match self.title().filter(|_| changes.is_empty() && matched.is_empty() && warnings.is_empty()) {
                Some(title) => vec![
                    title,
                    Line::default(),
                    Line::of(Tone::Strong, "No changes: ").plain("nothing matches here"),
                ],
                None => diff::plan(self.identity(), &self.plan, &self.consent, self.layout()),
            },
        );
        context.show(
            self.confirm,
            &self.heading("Plan", &diff::counts(&self.plan, &self.consent).text()),
            &lines,
        );
    }

    /// Fails if the plan is blocked or, under `--strict`, falls short. `any_ready` is about all the accounts.
    fn check(&self, any_ready: bool) -> Result<(), Error> {
        if let Some(error) = engine::refusal(&self.plan, &self.consent, self.when_blocked()) {
            let skip = (any_ready && self.ready() == 0)
                .then(|| remedy![Suggestion::SkipBlocked, " applies the other changes"]);
            return Err(Error { hint: Remedy::joined(error.hint.iter().cloned().chain(skip)), ..error });
        }
        let Some(unmet) = diff::unmet(&self.plan).filter(|_| self.confirm.strict) else { return Ok(()) };
        let message = "part of the request cannot be met, so nothing was changed";
        let hint = "see the warnings in the diff; without --strict, refit does the rest";
        Err(Error::refused(ErrorCode::Unmet, message).cause(unmet).hint(hint))
    }

    /// Without this warning, `--check` would pass for a plan that a guard then refuses.
    fn warn_of_guards(&self, context: &Context) {
        let (Identity { guard, scope, .. }, Self { plan, consent, .. }) = (self.identity(), self);
        let would = if guard.forbids(plan, consent) {
            "makes it read-only, so this cannot be applied".to_owned()
        } else if let Some(word) = guard.word_for(plan, consent)
            && self.session().check_typed(plan, consent, self.given_word().map(String::as_str)).is_err()
        {
            let word = shlex::try_quote(word).unwrap_or_default();
            format!("asks for a word before this is applied; a script passes --yes --confirm {word}")
        } else {
            return;
        };
        let error = Error::refused(ErrorCode::Guard, format!("a guard on account {} {would}", scope.account));
        context.output.warn(&if self.turn.is_some() { self.identity().locate(error) } else { error });
    }

    async fn apply(&self, context: &mut Context, confirmed: Confirmed) -> Option<Error> {
        let flags = &self.account.flags;
        context.output.flags = flags.clone();
        if self.turn.is_some() {
            let line =
                Line::of(Tone::Strong, format!("Applying in account {}", self.identity().account_name()));
            context.output.say(&[Line::default(), line]);
        }
        let mut report = progress::apply(context, self.account.session.clone(), confirmed).await;
        report.outcomes.values_mut().for_each(|outcome| flags.word_outcome(outcome));
        context.document.add_report(&self.plan, &report);
        self.record(context, AccountResult::Ran(&report));
        let mut lines = Vec::from_iter([Line::default()].into_iter().chain(self.title()));
        lines.extend(results(&self.plan, &report, self.layout()));
        let mut tally = render::run::tally(report.outcomes.values());
        let text = if report.outcomes.is_empty() { "nothing was applied".to_owned() } else { tally.text() };
        if let Some(run) = &report.run {
            let verb = if report.is_undoable(&self.plan) { Suggestion::Undo } else { Suggestion::History };
            tally = tally.dim(format!(" · run {run} · {}", flags.suggestion(&verb(run.clone()))));
        }
        lines.push(tally);
        context.output.section(&self.heading("Result", &text), &lines);
        report.error
    }

    fn skip(&self, context: &mut Context, why: &str) {
        let skipped = |change: &Change| {
            (change.key.clone(), Outcome::new(Status::Skipped, format!("not begun, since {why}")))
        };
        let report =
            Report { outcomes: self.plan.ready(&self.consent).map(skipped).collect(), ..Report::default() };
        context.document.add_report(&self.plan, &report);
        let line = Line::of(Tone::Warn, "Not begun: ")
            .hang()
            .plain(format!("{}, since {why}", words::count(self.ready(), "change")));
        let lines = Vec::from_iter([Line::default()].into_iter().chain(self.title()).chain([line]));
        context.output.section(&self.heading("Result", "not begun"), &lines);
    }
}

fn results(plan: &Plan, report: &Report, layout: Layout) -> Vec<Line> {
    let ended = plan.changes.iter().filter_map(|change| Some((change, report.outcomes.get(&change.key)?)));
    if layout == Layout::Expanded || plan.changes.len() <= outcomes::MAX_SHOWN_IN_FULL {
        return ended.flat_map(|(change, outcome)| render::run::outcome(change, outcome)).collect();
    }
    let names = Names::new(plan.changes.iter().map(Change::label), NAMES_WIDTH, usize::MAX);
    outcomes::grouped(&Vec::from_iter(ended), &names)
}
