//! The Advice pane: the list of instances with other columns, and the charts and reasons of its row.

use ratatui::layout::{Constraint::Fill, Layout, Rect};

use super::{
    Column, ResourcePane, Scene,
    column::{OwnColumn, price},
    order::SortKey,
};
use crate::console::{
    keymap::Command,
    widget::{Canvas, busy, chart_key, dotted, take_rows, usage_charts},
};
use crate::kinds::{
    Resource,
    instance::{Advice, Instance, State, Totals, Trace, Usage},
};
use crate::model::{Known, Lookup};
use crate::render::{Line, Tone, advice as render, words};

pub(super) const READING_METRICS: &str = "Reading metrics from CloudWatch…";

/// Each with its rank.
pub(super) const COLUMNS: [(Column, usize); 9] = [
    (Column::Name, 0),
    (VERDICT, 1),
    (Column::Type, 2),
    (PROPOSED, 1),
    (CPU, 5),
    (MEMORY, 6),
    (Column::Monthly, 7),
    (CHANGE, 1),
    (Column::Id, 30),
];

const PLAIN: OwnColumn = OwnColumn {
    name: "",
    cell: |_, _| None,
    sort_key: |_, _| None,
    is_lazy: true,
    usual_width: 4,
    shrinks: false,
};

pub(super) const VERDICT: Column = Column::Own(OwnColumn {
    name: "verdict",
    cell: |it, scene| Some(render::verdict(advice(it, scene.lookup)?.verdict)),
    sort_key: |it, lookup| Some(SortKey::Number(advice(it, lookup)?.verdict as i64)),
    usual_width: "old-generation".len(),
    ..PLAIN
});

pub(super) const PROPOSED: Column = Column::Own(OwnColumn {
    name: "proposed",
    cell: |it, scene| render::proposal(advice(it, scene.lookup)?),
    sort_key: |it, lookup| advice(it, lookup)?.proposed_type().map(SortKey::text),
    usual_width: "m7i.xlarge +gp3 !".len(),
    ..PLAIN
});

pub(super) const CHANGE: Column = Column::Own(OwnColumn {
    name: "change",
    cell: |it, scene| render::difference(advice(it, scene.lookup)?),
    sort_key: |it, lookup| {
        // After the proposals come the other verdicts, the most pressing first.
        let advice = advice(it, lookup)?;
        let rest = i64::from(i32::MAX) + advice.verdict as i64;
        Some(SortKey::Number(if advice.has_proposal() { (advice.difference() * 100.0) as i64 } else { rest }))
    },
    ..PLAIN
});

pub(super) const CPU: Column = Column::Own(OwnColumn {
    name: "cpu",
    cell: |it, scene| Some(render::peak(&advice(it, scene.lookup)?.history.as_ref()?.cpu)),
    sort_key: |it, lookup| Some(by_peak(&advice(it, lookup)?.history.as_ref()?.cpu)),
    ..PLAIN
});

pub(super) const MEMORY: Column = Column::Own(OwnColumn {
    name: "memory",
    cell: |it, scene| advice(it, scene.lookup)?.history.as_ref()?.memory.as_ref().map(render::peak),
    sort_key: |it, lookup| advice(it, lookup)?.history.as_ref()?.memory.as_ref().map(by_peak),
    ..PLAIN
});

fn advice<'a>(resource: &Resource, lookup: &Lookup<'a>) -> Option<&'a Advice> {
    lookup.advice(resource.instance().filter(|it| !it.is_gone())?).value()?
}

fn by_peak(trace: &Trace) -> SortKey<'static> {
    SortKey::Number((trace.peak_percent() * 10.0) as i64)
}

/// Whether its metrics were never read, or not for a day. False until that is known.
pub fn is_due(instance: &Instance, lookup: &Lookup<'_>, now: jiff::Timestamp) -> bool {
    let is_recent = |advice: &Advice| advice.read_at.is_some_and(|at| Usage::is_recent(at, now));
    !instance.is_gone()
        && match lookup.advice(instance).value() {
            Some(Some(advice)) => instance.state == State::Running && !is_recent(advice),
            known => known.is_some(),
        }
}

/// Of the rows that show.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    /// Of those that have advice, volumes included.
    totals: Totals,
    pub advised: usize,
    unadvised: usize,
    /// The monthly price of those that have none. Their volumes are not read yet.
    unadvised_price: f64,
    pub due: usize,
}

impl Summary {
    /// `hidden` counts the rows that the filter hides only for want of metrics.
    pub(super) fn of<'a>(
        rows: impl Iterator<Item = &'a Instance>,
        hidden: usize,
        lookup: &Lookup<'_>,
        now: jiff::Timestamp,
    ) -> Self {
        let mut summary = Self { due: hidden, ..Self::default() };
        for instance in rows.filter(|it| !it.is_gone()) {
            summary.due += usize::from(is_due(instance, lookup, now));
            if let Some(advice) = lookup.advice(instance).value().flatten() {
                summary.totals.add(advice);
                summary.advised += 1;
            } else if instance.state == State::Running {
                summary.unadvised += 1;
                summary.unadvised_price += price(instance, &instance.instance_type, lookup).unwrap_or(0.0);
            }
        }
        summary
    }

    /// The lines above the table.
    pub(super) fn lines(self, scene: Scene<'_>) -> Vec<Line> {
        let key = scene.keys.label(Command::ReadMetrics);
        let state = match self.due {
            _ if scene.cache.is_reading_metrics() => busy(scene.now, format!(" {READING_METRICS}")),
            0 => Line::of(Tone::Dim, render::SAVINGS_PLANS),
            due => Line::of(Tone::Warn, format!("{} no metrics from today. ", has(due)))
                .plain("Press ")
                .add(Tone::Accent, key)
                .plain(" to read them."),
        };
        let totals = match self.advised {
            0 if self.unadvised_price > 0.0 => {
                let price = words::dollars(self.unadvised_price);
                Line::of(Tone::Plain, format!("The running instances cost {price}/month"))
            }
            some @ 1.. if self.unadvised > 0 => {
                Line::of(Tone::Warn, format!("For the {some} with metrics: "))
                    .join(render::totals(self.totals))
            }
            _ => render::totals(self.totals),
        };
        vec![totals, state]
    }
}

fn has(instances: usize) -> String {
    format!("{} {}", words::count(instances, "instance"), if instances == 1 { "has" } else { "have" })
}

impl ResourcePane {
    /// The charts of the row under the cursor and, if `with_reasons`, the reasons under them.
    pub fn draw_charts(&self, canvas: &mut Canvas<'_>, area: Rect, scene: Scene<'_>, with_reasons: bool) {
        let advice = self.current().and_then(|it| advice(it, scene.lookup));
        let proposed = advice.and_then(|it| it.proposal.as_ref()).map(|it| &it.spec);
        let title = Line::of(Tone::Plain, self.current().map_or("Charts", Resource::label));
        let title = title.detail(self.current().and_then(Resource::type_name));
        let title =
            proposed.iter().fold(title, |title, spec| title.dim(" → ").add(Tone::Changed, &spec.name));
        let (mut inner, mut notes) = (canvas.frame(area, title, false), Vec::new());
        if let Some(history) = advice.and_then(|it| it.history.as_ref()) {
            let rows = usize::from(if with_reasons { inner.height.div_ceil(2) } else { inner.height });
            let halves: [Rect; 2] =
                Layout::horizontal([Fill(1); 2]).spacing(2).areas(take_rows(&mut inner, rows));
            let charts = usage_charts(
                history,
                proposed,
                halves[1].width.min(halves[0].width).into(),
                rows.saturating_sub(1),
            );
            halves.into_iter().zip(charts).for_each(|(half, chart)| canvas.rows(half, chart));
            notes.push(chart_key(proposed));
        } else if !with_reasons {
            canvas.lines(inner, [Line::of(Tone::Dim, "There is no history to chart.")]);
        }
        if with_reasons && !canvas.lines(inner, self.reasons(scene)) {
            notes.push(Line::of(Tone::Accent, scene.keys.label(Command::Open)).dim(" shows all"));
        }
        canvas.bottom_note(area, dotted(notes));
    }

    pub fn reasons(&self, scene: Scene<'_>) -> Vec<Line> {
        let Some(instance) = self.current().and_then(Resource::instance) else { return Vec::new() };
        match scene.lookup.advice(instance) {
            Known::Is(Some(advice)) => render::reasons(advice, 0),
            Known::Failed(error) => scene.retryable_error(&error.to_error("advise on it")),
            Known::Is(None) if !scene.cache.awaiting_usage.contains(&instance.key) => {
                let key = scene.keys.label(Command::ReadMetrics);
                let text = format!(
                    "Advice needs its metrics. CloudWatch bills for those, so {key} shows the cost and asks first."
                );
                vec![Line::of(Tone::Plain, text)]
            }
            _ => vec![Line::of(Tone::Dim, "Reading…")],
        }
    }
}
