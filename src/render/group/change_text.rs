//! One change, rendered and ready to be grouped.

use std::rc::Rc;

use super::{
    findings::{self, FindingText},
    hash,
    names::Name,
};
use crate::model::{Change, Consent, ResourceKey};
use crate::render::{Detail, Line, Natural, Tone, diff};

/// The console keeps these, so that a large draft is not rendered at every frame.
pub struct ChangeText {
    pub key: ResourceKey,
    /// The instances whose edits a stack carries out.
    pub(super) served: Vec<ResourceKey>,
    pub(super) name: Name,
    pub(super) order: Natural,
    pub(super) noun: &'static str,
    /// What its heading begins and ends with.
    pub(super) mark: Line,
    pub(super) state: Line,
    pub(super) title: Line,
    /// Its fields and steps.
    pub(super) rows: Vec<Line>,
    pub(super) findings: Vec<FindingText>,
    /// Lowest for what most needs attention.
    pub(super) rank: (bool, bool),
    /// Equal for changes that belong in one group.
    pub(super) shape: u64,
}

impl ChangeText {
    /// `hidden` says that a filter keeps its row off the screen.
    pub fn of(change: &Change, consent: &Consent, detail: Detail, hidden: bool) -> Rc<Self> {
        let findings = findings::texts(diff::findings(change), consent, detail);
        Self::new(change, diff::sign(change, consent), diff::rows(change, detail), findings, hidden)
    }

    /// A resource that stays as it is, but has a warning.
    pub(super) fn of_remark(remark: &Change) -> Rc<Self> {
        let sign = (Line::of(Tone::Dim, "= "), Line::of(Tone::Dim, "  unchanged"));
        let findings = findings::texts(remark.findings.iter(), &Consent::new(), Detail::Full);
        Self::new(remark, sign, Vec::new(), findings, false)
    }

    fn new(
        change: &Change,
        (mark, state): (Line, Line),
        rows: Vec<Line>,
        findings: Vec<FindingText>,
        hidden: bool,
    ) -> Rc<Self> {
        let noun = if change.launch().is_some() { "new instance" } else { change.key.kind.noun() };
        let text: Vec<_> = [&mark, &state].into_iter().chain(&rows).map(Line::text).collect();
        Rc::new(Self {
            key: change.key.clone(),
            served: change.serves().skip(1).collect(),
            name: Name::of(change, hidden),
            order: Natural::of(change.label()),
            rank: (!change.has_blocker(), !findings.iter().any(|it| it.blocks)),
            shape: hash((&change.key.scope, noun, change.resumed.is_some(), change.has_blocker(), text)),
            title: diff::title(change),
            noun,
            mark,
            state,
            rows,
            findings,
        })
    }

    /// The resources whose staged edits it carries out.
    pub fn serves(&self) -> impl Iterator<Item = &ResourceKey> {
        std::iter::once(&self.key).chain(&self.served)
    }
}
