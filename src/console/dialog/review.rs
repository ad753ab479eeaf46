//! The review: a plan made from fresh reads, and the only place where one can be confirmed.

use std::{collections::BTreeSet, num::NonZeroUsize, sync::Arc};

use ratatui::layout::Rect;
use strum::IntoEnumIterator;

use super::{
    AppView, Dialog, Input, Intent, Response,
    review_list::ReviewList,
    review_plans::{ReviewPlans, Writable},
};
use crate::console::{
    keymap::{Command, Mode},
    message::{Previews, Subject},
    pane::{Count, ResourcePane},
    widget::{
        Canvas, Hint, Scroller, TextField, alert, busy, error_lines, fixed_hints, number_hint, take_rows,
        take_rows_but,
    },
};
use crate::kinds::{Kind, instance::can_snapshot};
use crate::model::{Change, Code, Consent, Direction, Error, Plan, ResourceKey};
use crate::render::{Line, Tone, diff, group::GroupedPlan, words};

const NAMES_BESIDE_A_RISK: usize = 3;
/// Opening a group shows the rest.
const MOST_NAMES: usize = 64;

#[derive(Default)]
pub struct Review {
    subject: Subject,
    /// `None` while it is being made.
    preview: Option<Result<ReviewPlans, Error>>,
    accepted: Consent,
    /// Once the operator has chosen one.
    batch: Option<NonZeroUsize>,
    /// Open while a guard's word, or the name or count of what will be terminated, is typed.
    phrase: Option<TextField>,
    /// How many accounts' phrases have been typed.
    typed: usize,
    mistyped: bool,
    /// The lines above the changes.
    risks: Vec<Line>,
    list: ReviewList,
    scroller: Scroller,
    /// The width at which the current plan was drawn. A plan that was never drawn cannot be confirmed.
    drawn_at: Option<u16>,
    hidden: BTreeSet<ResourceKey>,
}

impl Review {
    pub fn new(subject: Subject) -> Self {
        Self { subject, ..Self::default() }
    }

    /// Forgets the plan and what was accepted of it, but not the batch size or which groups are open.
    fn start_over(&mut self) {
        self.list.set(None);
        let list = std::mem::take(&mut self.list);
        *self = Self { list, batch: self.batch, ..Self::new(self.subject.clone()) };
    }

    fn plans(&self) -> Option<&ReviewPlans> {
        self.preview.as_ref()?.as_ref().ok()
    }

    fn plan(&self) -> Option<&Plan> {
        self.plans()?.whole()
    }

    /// The risks to accept one by one. Confirming accepts downtime, and the phrase a termination.
    fn open_risks(plan: &Plan) -> Vec<Code> {
        let standing = plan.standing_consent();
        let open = plan.risks().into_iter().filter(|code| !standing.contains(code));
        open.filter(|code| !matches!(code, Code::Downtime | Code::Terminate)).collect()
    }

    fn consent(&self, plan: &Plan) -> Consent {
        let open = Self::open_risks(plan);
        plan.risks().into_iter().filter(|code| !open.contains(code) || self.accepted.contains(code)).collect()
    }

    fn writable<'a>(&'a self, app: AppView<'a>) -> Vec<Writable<'a>> {
        let writable = |(plans, plan): (&'a ReviewPlans, _)| plans.writable(&self.consent(plan), app);
        self.plans().zip(self.plan()).map(writable).unwrap_or_default()
    }

    fn can_apply(&self, app: AppView<'_>) -> bool {
        !self.writable(app).is_empty()
    }

    /// The accounts whose phrase is still to be typed.
    fn to_type<'a>(&'a self, app: AppView<'a>) -> Vec<Writable<'a>> {
        self.writable(app).into_iter().filter(|it| it.phrase.is_some()).skip(self.typed).collect()
    }

    /// Nothing is applied anywhere until every account has its phrase.
    fn confirm(&mut self, app: AppView<'_>) -> Response {
        if self.drawn_at.is_none() || !self.can_apply(app) {
            return Response::Stay;
        }
        if let Some(typed) = &self.phrase {
            let wanted = self.to_type(app).into_iter().next().and_then(|it| it.phrase);
            self.mistyped = wanted.as_deref() != Some(typed.text().trim());
            if self.mistyped {
                return Response::Stay;
            }
            self.typed += 1;
        }
        if !self.to_type(app).is_empty() {
            self.phrase = Some(TextField::default());
            return Response::Stay;
        }
        let previews =
            self.writable(app).into_iter().map(|it| Arc::new(it.preview.clone().with_typed(it.phrase)));
        let consent = self.plan().map(|plan| self.consent(plan)).unwrap_or_default();
        Response::CloseAnd(Intent::Apply(previews.collect(), consent))
    }

    fn type_phrase(&mut self, input: Input, app: AppView<'_>) -> Response {
        self.mistyped = false;
        match (input, &mut self.phrase) {
            (Input::Command(Command::Open), _) => return self.confirm(app),
            (Input::Command(Command::Back), _) => (self.phrase, self.typed) = (None, 0),
            (Input::Command(command), _) => _ = self.scroller.step(command),
            (input, Some(field)) => _ = input.type_into(field),
            _ => {}
        }
        Response::Stay
    }

    /// Whether the plan drains, if the operator can change that and it would make a difference.
    fn drain_choice(&self) -> Option<bool> {
        let plan = self.plan().filter(|_| matches!(self.subject, Subject::Staged | Subject::Undo(_)))?;
        let is_at_stake = |it: &Change| {
            it.drains()
                || it.findings.iter().any(|it| matches!(it.code, Code::LoadBalancer | Code::AutoScaling))
        };
        let matters = plan
            .changes
            .iter()
            .any(|it| it.takes_down() && (is_at_stake(it) || plan.rollout.drain == Some(true)));
        // A stack cannot drain, so there the key can only withdraw the demand for it.
        let is_refused =
            plan.rollout.drain == Some(true) && plan.changes.iter().any(|it| !it.resized().is_empty());
        (matters || is_refused).then(|| plan.rollout.drains())
    }

    /// Whether snapshots are asked for, if the plan has a change that they can go before.
    fn snapshot_choice(&self) -> Option<bool> {
        let plan = self.plan().filter(|_| self.subject == Subject::Staged)?;
        let is_on = plan.changes.iter().any(|it| it.edit.instance.snapshot);
        plan.changes.iter().any(can_snapshot).then_some(is_on)
    }

    fn change_batch(&mut self, by: isize) {
        let Some(plan) = self.plan() else { return };
        let most = plan.changes.iter().filter(|change| change.is_rolling()).count();
        let batch =
            self.batch.unwrap_or(plan.rollout.batch).get().min(most).saturating_add_signed(by).min(most);
        if let Some(Ok(plans)) = &mut self.preview {
            plans.set_batch(*self.batch.insert(NonZeroUsize::new(batch).unwrap_or(NonZeroUsize::MIN)));
        }
    }

    fn toggle_risk(&mut self, index: Option<usize>) {
        let risks = self.plan().map(Self::open_risks).unwrap_or_default();
        if let Some(code) = index.and_then(|index| risks.get(index)).filter(|_| self.drawn_at.is_some()) {
            if !self.accepted.remove(code) {
                self.accepted.insert(*code);
            }
            self.drawn_at = None;
        }
    }

    /// What stays in view above the changes.
    fn summary(&self, plan: &Plan, app: AppView<'_>) -> Vec<Line> {
        let consent = self.consent(plan);
        let note = |text: String| alert(Tone::Warn, "! ", text);
        let undone = diff::purpose(plan).filter(|_| matches!(self.subject, Subject::Undo(_)));
        let mut lines = Vec::from_iter(undone.map(|purpose| Line::of(Tone::Accent, purpose)));
        lines.extend(diff::totals(plan, &consent, &app.scene.identity.prices));
        if self.plans().is_some_and(|plans| plans.is_read_only(&consent, app)) {
            lines.push(note("Read-only mode: this plan cannot be applied.".to_owned()));
        }
        match plan.blocked(&consent).count() {
            0 => {}
            1 => lines.push(note("The blocked change is left out.".to_owned())),
            blocked => lines.push(note(format!("The {blocked} blocked changes are left out."))),
        }
        // They follow a long list of fields, which may fill the window.
        let findings = plan.ready(&consent).flat_map(|change| &change.findings);
        let omitted = findings.filter(|it| it.code == Code::NotCopied).count();
        if omitted > 0 {
            lines.push(note(format!("Not everything is copied: see the {omitted} warnings at the end.")));
        }
        if !self.hidden.is_empty() {
            let rows = words::count(self.hidden.len(), "row");
            lines.push(note(format!("Includes {rows} that the filter hides.")));
        }
        if self.subject == Subject::Staged {
            lines.extend(app.panes.lists.iter().flat_map(coverage_warnings).map(note));
        }
        lines
    }

    fn risk(&self, plan: &Plan, code: Code, number: usize) -> Line {
        let hit: Vec<_> =
            plan.changes.iter().filter(|change| !change.has_blocker() && change.has_risk(code)).collect();
        let mut names =
            hit.iter().take(NAMES_BESIDE_A_RISK).map(|change| change.label()).collect::<Vec<_>>().join(", ");
        if hit.len() > NAMES_BESIDE_A_RISK {
            names += &format!(" and {} more", hit.len() - NAMES_BESIDE_A_RISK);
        }
        let finding =
            hit.first().and_then(|change| change.findings.iter().find(|finding| finding.code == code));
        let has_finding = |change: &&Change| change.findings.iter().any(|it| Some(it) == finding);
        let example = hit.first().filter(|_| !hit.iter().all(has_finding));
        let example = example.map(|first| format!("for {}, ", first.label())).unwrap_or_default();
        let (tone, tick, state) = match self.accepted.contains(&code) {
            true => (Tone::Good, "[x]", "Accepted.".to_owned()),
            false => (Tone::Warn, "[ ]", format!("Left out unless you press {number}.")),
        };
        let line = Line::of(Tone::Accent, format!("{number} ")).add(tone, format!("{tick} ")).hang();
        line.add(Tone::Strong, format!("{code} risk"))
            .plain(format!(" for {names}: {example}{}. ", finding.map_or("", |finding| &finding.message)))
            .add(tone, state)
    }

    fn lay_out(&mut self) {
        let mut lines = self.risks.clone();
        self.list.append_to(&mut lines);
        self.scroller.set(lines);
        self.show_cursor();
    }

    fn show_cursor(&mut self) {
        self.scroller.select(self.list.selected_line());
    }

    fn unstage_selected(&mut self, app: AppView<'_>) -> Response {
        if self.subject != Subject::Staged {
            return Response::Do(Intent::Warn("This plan is not made of staged changes.".to_owned()));
        }
        let selected = self.list.selection().filter(|_| self.scroller.shows_selection());
        let Some(keys) = selected.map(|(_, keys)| keys.cloned().collect()) else {
            let select = app.scene.keys.label(Command::NextGroup);
            return Response::Do(Intent::Warn(format!("Press {select} to select what to unstage.")));
        };
        self.start_over();
        Response::Do(Intent::UnstageReviewed(keys))
    }

    fn list_hints(&self, app: AppView<'_>) -> Vec<Hint> {
        let keys = app.scene.keys;
        let unstage = self.list.selection().filter(|_| self.subject == Subject::Staged).map(|(count, _)| {
            let does = if count > 1 { format!("unstage all {count}") } else { "unstage".to_owned() };
            keys.hint(Command::UnstageSelected, &does)
        });
        let toggle = self
            .list
            .toggled()
            .map(|(_, is_open)| keys.hint(Command::ToggleGroup, if is_open { "close" } else { "open" }));
        let select = keys.hint_if(self.list.has_choice(), Command::NextGroup, "select");
        unstage.into_iter().chain(toggle).chain([select]).collect()
    }

    fn title(&self) -> String {
        match (&self.subject, self.plan().and_then(diff::purpose)) {
            (Subject::Resume(run, Direction::Back), _) => format!("Review: rolling back run {run}"),
            (Subject::Undo(_), _) => "Review: undo".to_owned(),
            (Subject::Launch(..), _) => "Review: launch".to_owned(),
            (Subject::File(path), _) => format!("Review: {path}"),
            (_, Some(purpose)) => format!("Review: {purpose}"),
            (_, None) => "Review".to_owned(),
        }
    }

    fn render_plan(&mut self, width: usize, app: AppView<'_>) {
        let consent = self.plan().map(|plan| self.consent(plan)).unwrap_or_default();
        let Some(Ok(plans)) = &mut self.preview else { return };
        let plan = plans.worded(&consent, app);
        let (accounts, identities) = (plans.accounts(&consent, app), plans.identities(app));
        if self.subject == Subject::Staged {
            self.hidden = app.panes.hidden(plan.changes.iter().map(|change| &change.key));
        }
        let risks =
            Self::open_risks(&plan).into_iter().zip(1..).map(|(code, number)| self.risk(&plan, code, number));
        let headcounts = plan.headcounts.iter().map(crate::render::launch::headcount);
        self.risks = risks.chain(accounts).chain(headcounts).collect();
        let grouped = GroupedPlan::of(&plan, &consent, &self.hidden, width, MOST_NAMES);
        self.list.set(Some(if identities.len() > 1 { grouped.in_accounts(&identities) } else { grouped }));
        self.lay_out();
    }

    fn draw_phrase(&self, canvas: &mut Canvas<'_>, area: &mut Rect, app: AppView<'_>) {
        let (Some(field), Some(whole)) = (&self.phrase, self.plan()) else { return };
        let Some(Writable { preview, identity, phrase }) = self.to_type(app).into_iter().next() else {
            return;
        };
        let (plan, consent, phrase) = (&preview.plan, self.consent(whole), phrase.unwrap_or_default());
        let name = self.plans().is_some_and(ReviewPlans::is_several).then(|| identity.account_name());
        let ending = |kind: Kind| {
            let count =
                plan.ready(&consent).filter(|it| it.key.kind == kind && it.has_risk(Code::Terminate)).count();
            let verb = if kind == Kind::Instance { "terminates" } else { "deletes" };
            (count > 0).then(|| format!("{verb} {}", words::count(count, kind.noun())))
        };
        let ending: Vec<_> = Kind::iter().filter_map(ending).collect();
        let ask = match (ending.join(" and "), name) {
            (ending, None) if ending.is_empty() => Line::of(Tone::Warn, "This account is guarded. "),
            (ending, Some(name)) if ending.is_empty() => {
                Line::of(Tone::Warn, format!("Account {name} is guarded. "))
            }
            (ending, None) => Line::of(Tone::Bad, format!("This {ending} for good. ")),
            (ending, Some(name)) => {
                Line::of(Tone::Bad, format!("In account {name}, this {ending} for good. "))
            }
        };
        let ask = ask.plain(if self.mistyped { "That differs: type " } else { "Type " });
        let ask = ask.add(Tone::Strong, phrase).plain(" to confirm.").wrapped(area.width.into());
        let above = take_rows_but(area, ask.len() + 2);
        take_rows(area, 1);
        canvas.lines(take_rows(area, ask.len()), ask);
        field.draw(canvas, *area, "› ", "");
        *area = above;
    }
}

/// Warnings that rows which the user meant to include may be missing from the plan.
fn coverage_warnings(pane: &ResourcePane) -> Vec<String> {
    let rows = |count| words::count(count, pane.kind.noun());
    let (Count { unread, unknown, old, .. }, late) = (pane.count, pane.marked_late);
    let incomplete = pane.has_marks() && !pane.listing.is_complete();
    let warnings = [
        (unread > 0).then(|| format!("The filter has {} still unread, which may match too.", rows(unread))),
        (unknown > 0).then(|| format!("The filter could not read {}, which may match too.", rows(unknown))),
        (old > 0)
            .then(|| format!("The filter went by cached flags for {}, which may be out of date.", rows(old))),
        (late > 0).then(|| format!("Not in this plan: {} marked after you staged.", rows(late))),
        incomplete.then(|| format!("The list of {}s is not complete.", pane.kind.noun())),
    ];
    warnings.into_iter().flatten().collect()
}

impl Dialog for Review {
    fn mode(&self) -> Option<Mode> {
        self.phrase.is_none().then_some(Mode::Review)
    }

    fn input(&mut self, input: Input, app: AppView<'_>) -> Response {
        if self.phrase.is_some() {
            return self.type_phrase(input, app);
        }
        match input {
            Input::Command(Command::Apply) if self.plan().is_some() && !self.can_apply(app) => {
                let read_only = self
                    .plans()
                    .zip(self.plan())
                    .is_some_and(|(plans, plan)| plans.is_read_only(&self.consent(plan), app));
                let why =
                    if read_only { "this is read-only" } else { "there is no change that is not blocked" };
                return Response::Do(Intent::Warn(format!("Nothing was applied: {why}.")));
            }
            Input::Command(Command::Apply) => return self.confirm(app),
            Input::Command(Command::Back) => return Response::Close,
            Input::Command(command @ (Command::Quit | Command::Help | Command::SignIn)) => {
                return Response::Do(Intent::Command(command));
            }
            Input::Command(Command::Refresh) => {
                self.start_over();
                return Response::Do(Intent::Preview(self.subject.clone()));
            }
            Input::Command(Command::ToggleDrain) => {
                let Some(drains) = self.drain_choice() else { return Response::Stay };
                self.start_over();
                return Response::Do(Intent::Drain(self.subject.clone(), !drains));
            }
            Input::Command(Command::ToggleSnapshots) => {
                let Some(is_on) = self.snapshot_choice() else { return Response::Stay };
                self.start_over();
                return Response::Do(Intent::Snapshots(!is_on));
            }
            Input::Command(Command::LargerBatch) => self.change_batch(1),
            Input::Command(Command::SmallerBatch) => self.change_batch(-1),
            Input::Command(command @ (Command::NextGroup | Command::PreviousGroup)) => {
                self.list.select_next(command == Command::NextGroup);
                self.show_cursor();
            }
            Input::Command(Command::ToggleGroup) => {
                self.list.toggle();
                self.lay_out();
            }
            Input::Command(Command::UnstageSelected) => return self.unstage_selected(app),
            Input::Command(command) if self.scroller.shows_selection() && self.list.step(command) => {
                self.show_cursor()
            }
            Input::Command(command) => _ = self.scroller.step(command),
            _ => self.toggle_risk(input.pick()),
        }
        Response::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, app: AppView<'_>) {
        let scene = app.scene;
        let mut inner = canvas.dialog(area, self.title());
        if self.plans().is_some() && self.drawn_at.replace(inner.width) != Some(inner.width) {
            self.render_plan(inner.width.into(), app);
        }
        let is_elsewhere = |(key, _): (&ResourceKey, _)| key.scope.account != scene.identity.scope.account;
        let mut top = match self.plans() {
            Some(plans) => plans.heading(app),
            None if self.subject == Subject::Staged && scene.draft.iter().any(is_elsewhere) => {
                vec![Line::of(Tone::Strong, "Several accounts")]
            }
            None => vec![diff::target(scene.identity)],
        };
        let pane = app.panes.list();
        match &self.preview {
            None if pane.is_marking() && pane.count.unread > 0 => {
                let text =
                    format!(" The filter has {} still unread…", words::count(pane.count.unread, "row"));
                top.extend([Line::default(), busy(scene.now, text)]);
            }
            None => {
                top.extend([Line::default(), busy(scene.now, " Reading the targets and checking the plan…")]);
                top.extend(app.scan.map(|scan| Line::of(Tone::Dim, format!("  {scan}"))));
            }
            Some(Err(error)) => top.extend([Line::default()].into_iter().chain(error_lines(error, &[]))),
            Some(Ok(plans)) => {
                top.extend(plans.whole().into_iter().flat_map(|plan| self.summary(plan, app)));
                top.push(Line::of(Tone::Dim, "─".repeat(inner.width.into())));
            }
        }
        self.draw_phrase(canvas, &mut inner, app);
        canvas.lines_above(&mut inner, &top);
        self.scroller.draw(canvas, area, inner);
    }

    fn hints(&self, app: AppView<'_>) -> Vec<Hint> {
        let keys = app.scene.keys;
        if self.phrase.is_some() {
            let ends =
                self.plan().is_some_and(|plan| plan.confirmation_phrase(&self.consent(plan)).is_some());
            let does = match self.to_type(app).len() {
                2.. => "next account",
                _ if ends => "terminate",
                _ => "apply",
            };
            return fixed_hints(&[("enter", does), ("esc", "cancel")]);
        }
        let mut hints = vec![keys.hint_if(self.can_apply(app), Command::Apply, "apply")];
        if let Some(plan) = self.plan() {
            match Self::open_risks(plan).len() {
                0 => {}
                1 => hints.push(number_hint(1, "accept the risk")),
                risks => hints.push(number_hint(risks, "accept a risk")),
            }
            // A narrow footer shows only the first few hints.
            let list_place = self.list.selected_line().map(|_| hints.len());
            if plan.ready(&self.consent(plan)).filter(|change| change.is_rolling()).count() > 1 {
                hints.push(keys.pair_hint(Command::LargerBatch, Command::SmallerBatch, "batch size"));
            }
            hints.extend(
                self.drain_choice()
                    .map(|on| keys.hint(Command::ToggleDrain, if on { "no drain" } else { "drain" })),
            );
            let snapshots = self.snapshot_choice().map(|on| if on { "no snapshots" } else { "snapshots" });
            hints.extend(snapshots.map(|does| keys.hint(Command::ToggleSnapshots, does)));
            let place = list_place.unwrap_or(hints.len());
            hints.splice(place..place, self.list_hints(app));
            hints.push(keys.scroll_hint());
        }
        hints.push(keys.hint_if(self.preview.is_some(), Command::Refresh, "check again"));
        hints.push(keys.hint(Command::Back, "back"));
        hints
    }

    fn is_waiting(&self) -> bool {
        self.preview.is_none()
    }

    fn awaits_previews(&self) -> bool {
        self.preview.is_none()
    }

    fn previewed(&mut self, previews: Result<Previews, Error>) {
        if self.preview.is_none() {
            self.preview = Some(previews.map(ReviewPlans::new));
            self.accepted = self.plans().map(ReviewPlans::allowed).unwrap_or_default();
            if self.batch.is_some() {
                self.change_batch(0);
            }
        }
    }
}
