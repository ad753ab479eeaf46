//! The state machine that takes one change through its steps, and rolls it back if one fails.
//!
//! It reads the marks that the planner put on the steps, and knows no kind's actions or states.
//! `docs/architecture.md` has the diagram.

use std::collections::VecDeque;

use super::{
    change::ChangeContext,
    error::{FailedStep, StepError},
    launch::launch,
    poll::poll,
    retry::send_unwatched,
    step::perform,
    verify::{StepResults, verify},
};
use crate::model::{
    Action, Change, Code, Direction, Event, Finding, Needs, Observation, Outcome, Repeat, Role, Status, Step,
};
use crate::plan;

enum State {
    /// Read the resource again, to see that the confirmed change still stands.
    Recheck,
    /// Wait for the resource that the first step has just created.
    AwaitLaunch,
    /// Perform the first of these steps.
    Forward(VecDeque<Step>),
    /// A step has failed, so reverse those that were taken.
    RollBack,
    /// Somebody else has changed the resource, so repay only the debts that do not touch its power.
    HandOver,
    /// Wait until what was rolled back is in service again.
    AwaitService,
    /// Contact with AWS is lost, so send only what repays a debt.
    Repay,
    /// Read the resource back, and work out the outcome.
    Verify,
    Done(Outcome),
}

/// `findings` are what has come up since the plan was confirmed.
pub(super) async fn run_change(mut cx: ChangeContext<'_>, findings: Vec<Finding>) -> (Outcome, Observation) {
    let (change, results) = (cx.change, StepResults { findings, ..StepResults::default() });
    let Some(request) = change.launch() else {
        return Runner::new(cx, results).run(State::Recheck).await;
    };
    // Until AWS has given the new resource an id, there is nothing to read.
    match Box::pin(launch(&mut cx, request)).await {
        Ok((id, warning)) => {
            let change = Change { key: change.key.scope.key(change.key.kind, &id), ..change.clone() };
            let mut runner = Runner::new(ChangeContext { change: &change, ..cx }, results);
            runner.results.findings.extend(warning);
            Box::pin(runner.run(State::AwaitLaunch)).await
        }
        Err(outcome) => cx.end(*outcome).await,
    }
}

struct Runner<'a> {
    cx: ChangeContext<'a>,
    results: StepResults,
    /// A gate or a step that puts it back has failed since the resource last came up, so it must not be trusted as healthy.
    is_unfit: bool,
    /// The gates that were tried on the way back.
    regated: Vec<Action>,
}

impl<'a> Runner<'a> {
    fn new(cx: ChangeContext<'a>, results: StepResults) -> Self {
        Self { cx, results, is_unfit: false, regated: Vec::new() }
    }

    async fn run(mut self, mut state: State) -> (Outcome, Observation) {
        loop {
            state = match state {
                State::Recheck => self.recheck().await,
                State::AwaitLaunch => self.await_launch().await,
                State::Forward(steps) => self.forward(steps).await,
                State::RollBack => self.roll_back().await,
                State::AwaitService => self.await_service().await,
                State::Repay => self.repay().await,
                State::HandOver => self.hand_over().await,
                State::Verify => State::Done(verify(&mut self.cx, std::mem::take(&mut self.results)).await),
                State::Done(outcome) => return self.cx.end(outcome).await,
            };
        }
    }

    async fn recheck(&mut self) -> State {
        let (change, rollout) = (self.cx.change, self.cx.run.record.plan.rollout);
        let verdict =
            self.cx.read_with_retry(|lookup| change.key.kind.rules().recheck(change, rollout, lookup)).await;
        // The tag that puts it off limits may be newer than the preview.
        let off_limits =
            plan::off_limits(change, &self.cx.run.session.identity.guard, &self.cx.seen.lookup());
        let mut outcome = match verdict.map(|verdict| off_limits.map_or(verdict, Err)) {
            Ok(Ok(steps)) => return self.start(steps).await,
            Ok(Err(blocker)) => Outcome::blocked_by(blocker),
            Err(error) => {
                let message = format!("it could not be read again, so it was left alone: {error}");
                let resumable = error.is_loss_of_contact() && self.cx.is_worth_resuming();
                Outcome { resumable, hint: error.hint, ..Outcome::new(Status::Failed, message) }
            }
        };
        // If an earlier attempt has touched the resource, the run goes on holding it.
        outcome.resumable |= !self.cx.log.steps.is_empty();
        if outcome.resumable {
            outcome.hint = Some(self.cx.resume_hint(outcome.hint));
        }
        outcome.left_stopped = self.cx.is_down() && !plan::is_in_service(&change.key, &self.cx.seen.lookup());
        outcome.owed = self.cx.log.unpaid(change).cloned().collect();
        State::Done(outcome)
    }

    async fn await_launch(&mut self) -> State {
        let change = self.cx.change;
        let mut steps = change.steps.clone();
        let Some((first, rest)) = steps.split_first_mut() else { return State::Verify };
        let mut watch = self.cx.watch(&first.action);
        if let Err(error) = poll(&mut self.cx, &first.action, &mut watch, false).await {
            self.cx.report(Event::Failed(error.cause())).await;
            self.results.taken.push(first.clone());
            self.results.errors.push(error);
            return State::Verify;
        }
        self.cx.report(Event::Settled).await;
        first.done = true;
        for step in rest {
            step.done = self.cx.read(|lookup| plan::shows_values(&step.action, &change.key, lookup)).await
                == Ok(true);
        }
        self.start(steps).await
    }

    /// Takes over what an earlier attempt did, so that a failure reverses that too.
    async fn start(&mut self, steps: Vec<Step>) -> State {
        // A step that was stuck and has ended since must not make the next one look stuck.
        self.cx.log.stuck &= self.cx.can_force();
        let rolling_back = self.cx.change.resumed == Some(Direction::Back);
        if rolling_back && !self.cx.log.rolling_back {
            self.cx.report(Event::RollingBack).await;
        }
        // A resumed rollback does not take over its done steps: reversing them would redo the original change.
        // An open debt is taken over in both directions, even if its step has not finished.
        let is_open = |step: &Step| self.cx.log.open_debts(self.cx.change).any(|(it, _)| *it == step.action);
        let was_taken = |step: &&Step| (step.done && !rolling_back) || is_open(step);
        self.results.taken = steps.iter().filter(was_taken).cloned().collect();
        State::Forward(steps.into_iter().filter(|step| !step.done).collect())
    }

    async fn forward(&mut self, mut steps: VecDeque<Step>) -> State {
        let Some(step) = steps.pop_front() else { return State::Verify };
        if !self.is_ready_for(&step.action) {
            return State::Forward(steps);
        }
        let must_finish = self.must_finish(&step);
        match perform(&mut self.cx, &step.action, must_finish).await {
            Ok(()) => self.mark_taken(step),
            Err(FailedStep { error: error @ (StepError::Halted(_) | StepError::Unreadable(_)), .. })
                if step.role == Role::Gate =>
            {
                let warning = Code::Unchecked.warning(format!("refit did not {}: {error}", step.action));
                self.results.findings.push(warning.remedy("check that it is in service"));
            }
            Err(FailedStep { error: error @ StepError::Refused(..), .. }) if step.keep_on_failure => {
                self.results.kept = true;
                self.results.errors.push(error);
                self.is_unfit |= step.role == Role::Gate || step.action.policy().needs == Needs::Health;
                // The steps after a repayment depend on it, so they are left for a resume. A hook holds up nothing.
                if !step.action.is_hook() && self.owed().contains(&step.action) {
                    return State::Verify;
                }
            }
            // It may be under way and cannot be sent again, so the debts are repaid as if it were.
            Err(FailedStep { error: error @ StepError::Unreachable(_), may_have_acted: true })
                if step.action.policy().repeat == Repeat::Never && !self.owed().is_empty() =>
            {
                self.mark_taken(step);
                self.results.errors.push(error);
            }
            Err(FailedStep { error, may_have_acted }) => {
                if may_have_acted {
                    self.mark_taken(step);
                }
                self.results.gave_up = true;
                self.results.errors.push(error);
                return self.state_if_rollback_is_unsafe().unwrap_or(State::RollBack);
            }
        }
        State::Forward(steps)
    }

    /// Whether the step goes ahead even after an interrupt: it repays a debt, follows a point of no return,
    /// or is a gate that a repayment must not go before.
    fn must_finish(&self, step: &Step) -> bool {
        if step.role == Role::Gate {
            let needs_it = |it: &Action| matches!(it.policy().needs, Needs::Running | Needs::Health);
            // The operator's own check says when it may get requests again.
            return self.owed().iter().any(|it| step.action.is_hook() || needs_it(it));
        }
        let is_past_return = self.results.taken.iter().any(|it| it.role == Role::PointOfNoReturn);
        is_past_return || self.results.debts(self.cx.change).any(|owed| *owed == step.action)
    }

    /// The repayments that are still to be made, beside a start, in their order.
    fn owed(&self) -> Vec<Action> {
        self.results.owed(&self.cx)
    }

    fn is_up(&self) -> bool {
        // After a failed start, only an old read can show it running. A refused stop took nothing down.
        let went_down = self.results.taken.iter().any(|step| step.action.interrupts_service());
        let is_known_down =
            self.results.gave_up && !self.results.is_overtaken() && went_down && self.cx.is_down();
        !is_known_down && plan::is_in_service(&self.cx.change.key, &self.cx.seen.lookup())
    }

    fn is_ready_for(&self, action: &Action) -> bool {
        match action.policy().needs {
            Needs::Nothing => true,
            Needs::Running => self.is_up(),
            Needs::Health => !self.is_unfit && (self.is_up() || !self.owed().contains(action)),
            Needs::EarlierRepayments => {
                !self.is_unfit && self.owed().iter().all(|it| it.policy().needs != Needs::Health)
                    || plan::is_gone(&self.cx.change.key, &self.cx.seen.lookup())
            }
        }
    }

    /// Keeps `taken` in the plan's order, since a rollback reverses that order.
    fn mark_taken(&mut self, step: Step) {
        let (planned, taken) = (&self.cx.change.steps, &mut self.results.taken);
        taken.retain(|taken| taken.action != step.action);
        taken.push(step);
        taken.sort_by_key(|taken| planned.iter().position(|step| step.action == taken.action));
    }

    /// Nothing is reversed while the resource's state is in doubt, or after somebody else has changed it.
    fn state_if_rollback_is_unsafe(&self) -> Option<State> {
        let is_cut_off =
            |error: &StepError| matches!(error, StepError::Unreachable(_) | StepError::Unreadable(_));
        if self.results.errors.iter().any(is_cut_off) && self.cx.is_in_debt() {
            Some(State::Repay)
        } else if self.results.is_in_doubt() {
            Some(State::Verify)
        } else {
            self.results.is_overtaken().then_some(State::HandOver)
        }
    }

    async fn roll_back(&mut self) -> State {
        let mut compensations = Vec::new();
        for step in self.results.taken.iter().rev() {
            let debts = self.cx.change.debts().filter(|(it, _)| **it == step.action).map(|(_, owed)| owed);
            compensations.extend(step.compensation.iter().chain(debts).cloned());
        }
        compensations.dedup();
        if compensations.is_empty() {
            return State::Verify;
        }
        (self.is_unfit, self.results.kept) = (false, false);
        self.cx.report(Event::RollingBack).await;
        // A compensation that fails does not hold up the next, which may repay a debt. But those that need
        // the outage depend on each other, so after one of them has failed the others are skipped.
        let mut outage_work_failed = false;
        for action in compensations {
            if outage_work_failed && action.needs_outage() {
                continue;
            }
            let errors = self.put_back(&action).await;
            outage_work_failed |= action.needs_outage() && !errors.is_empty();
            // With its lock lost, a rollback that needs another outage is left to a resume.
            let is_halted = errors.iter().any(|it| matches!(it, StepError::Halted(_)));
            self.results.errors.extend(errors);
            if is_halted {
                return State::HandOver;
            }
            if let Some(state) = self.state_if_rollback_is_unsafe() {
                return state;
            }
        }
        // After a clean rollback the rollout may go on to take down the next resource.
        let goes_on = self.results.errors.len() == 1 && self.cx.run.record.plan.rollout.max_failures > 0;
        if goes_on && self.results.has_debt() { State::AwaitService } else { State::Verify }
    }

    /// Performs a compensation if that is safe, after those gates before it that it depends on.
    async fn put_back(&mut self, action: &Action) -> Vec<StepError> {
        let before = self.cx.change.steps.iter().take_while(|step| step.action != *action);
        let gates: Vec<_> = before.filter(|step| step.role == Role::Gate && self.went_past(action)).collect();
        let is_needed = matches!(action.policy().needs, Needs::Running | Needs::Health);
        let is_repayment = self.owed().contains(action);
        let mut errors = Vec::new();
        if is_repayment && (is_needed || gates.iter().any(|it| it.action.is_hook())) && self.is_up() {
            errors = self.pass_again(gates).await;
        }
        let is_cut_short = errors.iter().any(|it| !matches!(it, StepError::Refused(..)));
        if !is_cut_short
            && self.is_ready_for(action)
            && let Err(failed) = perform(&mut self.cx, action, true).await
        {
            self.is_unfit |= is_repayment && !action.is_hook();
            errors.push(failed.error);
        }
        errors
    }

    /// Whether the change got beyond the step that `repayment` repays. If not, there is nothing for a gate to
    /// check, and it may even wait for the repayment itself: a standby takes a target out of its groups.
    fn went_past(&self, repayment: &Action) -> bool {
        let steps = &self.cx.change.steps;
        let debt = steps.iter().position(|step| step.compensation.as_ref() == Some(repayment));
        let has_acted = |step: &Step| {
            self.cx.log.has_settled(&step.action)
                || self.results.taken.iter().any(|it| it.action == step.action)
        };
        debt.is_none_or(|debt| steps.iter().skip(debt + 1).any(has_acted))
    }

    /// A gate that cannot be read holds nothing up.
    async fn pass_again(&mut self, gates: Vec<&Step>) -> Vec<StepError> {
        let mut errors = Vec::new();
        for gate in gates {
            let (action, must_finish) = (&gate.action, self.must_finish(gate));
            if self.is_unfit || self.regated.contains(action) {
                continue;
            }
            match perform(&mut self.cx, action, must_finish).await.map_err(|failed| failed.error) {
                Err(StepError::Halted(_)) => continue,
                Ok(()) | Err(StepError::Unreadable(_)) => {}
                Err(error) => {
                    self.is_unfit = true;
                    errors.push(error);
                }
            }
            self.regated.push(action.clone());
        }
        errors
    }

    async fn await_service(&mut self) -> State {
        let gates =
            self.cx.change.steps.iter().filter(|step| step.role == Role::Gate && !step.keep_on_failure);
        let errors = self.pass_again(gates.collect()).await;
        self.results.errors.extend(errors.into_iter().filter(|it| !it.leaves_doubt()));
        State::Verify
    }

    async fn repay(&mut self) -> State {
        let is_taken = |action: &Action| self.results.taken.iter().any(|step| step.action == *action);
        let open =
            self.cx.log.open_debts(self.cx.change).filter(|(it, _)| is_taken(it)).map(|(_, owed)| owed);
        for repayment in open.filter(|it| it.policy().needs == Needs::Nothing).cloned().collect::<Vec<_>>() {
            send_unwatched(&mut self.cx, &repayment).await;
        }
        State::Verify
    }

    async fn hand_over(&mut self) -> State {
        for repayment in self.owed() {
            // A failure shows in the read-back, and the outcome then says what is missing.
            self.put_back(&repayment).await;
        }
        State::Verify
    }
}
