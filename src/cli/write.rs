//! Every verb that writes: preview, diff, confirm, apply, report.

use std::sync::Arc;

use super::{
    Context, Format,
    args::{ChangeVerb, Confirm, WriteVerb},
    bar::Bar,
    interrupt::Wish,
    prompt,
};
use crate::{
    engine::{self, Confirmed, Preview, Session, WhenBlocked},
    model::{
        Code, Consent, Direction, Event, Identity, Plan, Problem, Progress, Report, Run, Status, StepState,
    },
    render::{self, Line, Place, Tone},
    store::DamagedRun,
};

pub(super) async fn run(context: &mut Context, verb: WriteVerb) -> Result<(), Problem> {
    let mut confirm = verb.confirm();
    let (session, preview);
    match verb {
        WriteVerb::Change(verb) => {
            confirm.allow.extend(matches!(verb, ChangeVerb::Terminate(_)).then_some(Code::Terminate));
            let request = verb.request(context.rollout)?;
            engine::validate(&request)?;
            session = context.connect_across(true).await?;
            preview = context.interrupts.cancelling(session.preview(&request)).await?;
        }
        WriteVerb::Plan { file, out, rolling, .. } => {
            return super::file::run(context, &file, out, &rolling, confirm).await;
        }
        WriteVerb::Apply { file, rolling, .. } => {
            return super::file::run(context, &file, None, &rolling, confirm).await;
        }
        WriteVerb::Undo { run, rolling, .. } => {
            session = context.connect_across(true).await?;
            preview = context
                .interrupts
                .cancelling(session.preview_undo(&run, rolling.over(context.rollout)))
                .await?;
        }
        WriteVerb::Resume { run, rollback, abandon, .. } => {
            session = context.connect_across(false).await?;
            let damaged = session.open_runs()?.damaged;
            let named = |it: &&DamagedRun| run.as_ref().is_some_and(|id| id.eq_ignore_ascii_case(&it.id));
            if let Some(run) = damaged.iter().find(named).filter(|_| abandon) {
                return let_go_of_damaged(context, &session, run, &confirm).await;
            }
            let newest = || Ok::<_, Problem>(session.unfinished_runs()?.into_iter().next().map(|run| run.id));
            let Some(id) = run.map_or_else(newest, |id| Ok(Some(id)))? else {
                return match damaged.into_iter().next() {
                    Some(run) => Err(run.problem),
                    None => nothing_to_resume(context, &session),
                };
            };
            if abandon {
                return let_go(context, &session, &id, &confirm).await;
            }
            let direction = if rollback { Direction::Back } else { Direction::Forward };
            preview = context.interrupts.cancelling(session.preview_resume(&id, direction)).await?;
        }
    }
    review(context, session, preview, &confirm).await
}

pub(super) async fn review(
    context: &mut Context,
    session: Arc<Session>,
    preview: Preview,
    confirm: &Confirm,
) -> Result<(), Problem> {
    let mut plan = preview.plan.clone();
    context.output.place.complete_plan(&mut plan);
    let consent: Consent = confirm.allow.iter().copied().chain(plan.standing_consent()).collect();
    let when_blocked =
        if confirm.skip_blocked { WhenBlocked::ApplyTheRest } else { WhenBlocked::ApplyNothing };
    let ready = plan.ready(&consent).count();
    context.document.set_plan(&plan, &consent, &preview.observation);
    show(context, confirm, &render::diff::plan(session.identity(), &plan, &consent));
    if let Some(problem) = engine::refusal(&plan, &consent, when_blocked) {
        return Err(problem);
    }
    if confirm.check || ready == 0 {
        if ready > 0 {
            foretell_guards(context, &session, &plan, &consent, confirm);
        }
        context.pending = confirm.exit_code && ready > 0;
        return Ok(());
    }
    session.check_applicable(&plan, &consent)?;
    let typed = prompt::confirm_plan(context, confirm, session.identity(), &plan, &consent).await?;
    let confirmed = session.confirm(preview.with_typed(typed), consent, when_blocked)?;
    let mut report = follow(context, session, confirmed).await;
    report.outcomes.values_mut().for_each(|outcome| context.output.place.complete_outcome(outcome));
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
        let undoable = report.outcomes.values().any(|it| it.status == Status::Applied)
            && report.outcomes.values().all(|it| !it.resumable);
        let verb = if undoable && plan.is_reversible() { "undo" } else { "history" };
        let command = context.output.place.text(&format!("`refit {verb} {run}`"));
        tally = tally.add(Tone::Dim, format!(" · run {run} · {command}"));
    }
    lines.push(tally);
    context.output.result(&lines);
    report.problem.map_or(Ok(()), Err)
}

/// A check that passes in silence would promise a run that a guard then refuses.
fn foretell_guards(context: &Context, session: &Session, plan: &Plan, consent: &Consent, confirm: &Confirm) {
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
    context.output.warn(&Problem::refused("guard", format!("a guard on account {} {would}", scope.account)));
}

fn nothing_to_resume(context: &Context, session: &Session) -> Result<(), Problem> {
    let live = session.live_runs()?;
    for run in &live {
        let problem = Problem::refused("busy", format!("run {} is still running in another process", run.id));
        let hint = format!("`refit history {}` shows how far it has got", run.id);
        context.output.warn(&problem.cause(render::run::summary(&run.plan)).hint(hint));
    }
    let other = if live.is_empty() { "" } else { "other " };
    context.output.result(&[Line::of(Tone::Good, format!("No {other}run is unfinished."))]);
    Ok(())
}

/// Whoever is asked must see what they are asked about, wherever the result is going.
fn show(context: &Context, confirm: &Confirm, lines: &[Line]) {
    context.output.result(lines);
    let on_screen =
        context.output.format == Format::Table && std::io::IsTerminal::is_terminal(&std::io::stdout());
    if prompt::will_ask(confirm) && !on_screen {
        context.output.say(lines);
    }
}

/// The run has a task of its own, so that output which blocks or fails cannot hold up a step.
async fn follow(context: &mut Context, session: Arc<Session>, confirmed: Confirmed) -> Report {
    let mut run = confirmed.run();
    let mut bar = Bar::new(&run);
    let applying = context.interrupts.applying();
    let (sender, mut progress) = tokio::sync::mpsc::unbounded_channel();
    let mut task = tokio::spawn(async move {
        session.apply(confirmed, applying.control(), &move |news| drop(sender.send(news))).await
    });
    loop {
        tokio::select! {
            biased;
            wish = context.interrupts.next() => match wish {
                Wish::Exit if !task.is_finished() => break,
                Wish::Exit => {}
                Wish::WindDown => {
                    let message = "Interrupted: restoring what is in flight, and starting nothing new. Ctrl-C again exits at once.";
                    bar.above(|| context.output.say(&[Line::of(Tone::Warn, message)]));
                }
            },
            Some(news) = progress.recv() => {
                bar.above(|| context.output.say(&narrate(&run, &news, &context.output.place)));
                run.follow(&news);
            }
            finished = &mut task => match finished {
                Ok(report) if context.output.format == Format::Table => return without_repeat(report, &run),
                Ok(report) => return report,
                Err(_) => break,
            },
            () = bar.advance(&run) => {}
        }
    }
    task.abort();
    while let Ok(news) = progress.try_recv() {
        run.follow(&news);
    }
    Report::of_unfinished(&run, render::run::cut_short(&run))
}

/// The closing error leaves out a cause that the progress has given, and that the report gives in full.
fn without_repeat(mut report: Report, run: &Run) -> Report {
    let told = |cause: &mut String| {
        run.logs.values().any(|log| {
            log.outcome.as_ref().and_then(|outcome| outcome.message.as_ref()) == Some(cause)
                && log.steps.iter().any(|step| matches!(step.state, StepState::Failed(_)))
        })
    };
    if let Some(problem) = &mut report.problem {
        problem.cause.take_if(told);
    }
    report
}

/// `run` is as it was before the news.
fn narrate(run: &Run, news: &Progress, place: &Place) -> Vec<Line> {
    let (key, event) = match news {
        Progress::CheckingPermissions => return vec![Line::of(Tone::Dim, "checking permissions")],
        Progress::Started { run } => return vec![Line::of(Tone::Dim, format!("run {run}"))],
        Progress::Trouble(problem) => return render::problem("warning", &place.problem(problem)),
        Progress::Change { key, event, .. } => (key, event),
    };
    let waiting = run.logs.get(key).and_then(|log| log.waiting.as_ref());
    let (tone, text) = match event {
        Event::Began(action) => (Tone::Plain, action.to_string()),
        Event::Note(note) => (if note.contains("_FAILED") { Tone::Bad } else { Tone::Dim }, format!("  {note}")),
        Event::Launched(id) => (Tone::Plain, format!("it is {id}")),
        Event::Waiting(reason) => (Tone::Warn, reason.clone()),
        Event::Stuck if run.consent.contains(&Code::ForceStop) => {
            (Tone::Warn, "the stop is stuck".to_owned())
        }
        Event::Stuck => (
            Tone::Warn,
            place.text("the stop is stuck; still waiting. To force it: Ctrl-C, then `refit resume --allow force-stop`"),
        ),
        Event::Failed(cause) if waiting.is_some_and(|reason| reason.ends_with(cause)) => {
            (Tone::Bad, "failed: gave up retrying".to_owned())
        }
        Event::Failed(cause) => (Tone::Bad, format!("failed: {cause}")),
        Event::RollingBack => (Tone::Warn, "rolling back".to_owned()),
        Event::Settled | Event::Ended(_) => return Vec::new(),
    };
    let name =
        run.plan.changes.iter().find(|change| change.key == *key).map_or(&*key.id, |change| change.label());
    vec![Line::of(Tone::Dim, format!("{name}: ")).hang().add(tone, text)]
}

async fn let_go(
    context: &mut Context,
    session: &Session,
    id: &str,
    confirm: &Confirm,
) -> Result<(), Problem> {
    let run = session.preview_abandon(id)?;
    let mut shown = run.clone();
    context.output.place.complete_run(&mut shown);
    show(context, confirm, &render::run::record(&shown, jiff::Timestamp::now()));
    if confirm.check {
        return Ok(());
    }
    abandon_if_confirmed(context, session, &run.id, confirm, || session.abandon(&run)).await?;
    for change in run.down() {
        let problem = Problem::failed("left-stopped", format!("{} may still be stopped", change.title()));
        context.output.warn(&problem.hint(engine::restart_hint(change)));
    }
    Ok(())
}

async fn let_go_of_damaged(
    context: &mut Context,
    session: &Session,
    run: &DamagedRun,
    confirm: &Confirm,
) -> Result<(), Problem> {
    let text = format!("Run {} cannot be read. It holds {}.", run.id, run.holds.join(", "));
    show(context, confirm, &[Line::of(Tone::Plain, text)]);
    if confirm.check {
        return Ok(());
    }
    abandon_if_confirmed(context, session, &run.id, confirm, || session.abandon_damaged(run)).await
}

async fn abandon_if_confirmed(
    context: &mut Context,
    session: &Session,
    id: &str,
    confirm: &Confirm,
    abandon: impl FnOnce() -> Result<(), Problem>,
) -> Result<(), Problem> {
    session.check_writable()?;
    let question = format!("Abandon run {id}, and leave its resources as they are?");
    prompt::confirm(context, confirm, &question, None).await?;
    abandon()?;
    context.document.set_run(id);
    context.output.result(&[Line::default(), Line::of(Tone::Strong, format!("Run {id} is abandoned."))]);
    Ok(())
}
