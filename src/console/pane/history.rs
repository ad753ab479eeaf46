//! The list of this account's runs.

use ratatui::layout::{Constraint, Layout, Position, Rect};

use super::Scene;
use crate::console::{
    keymap::Command,
    widget::{Canvas, Cursor, Heading, Row, below_heading, error_lines, fit, hint, spinner, table},
};
use crate::model::{Error, Run, RunState, RunSummary};
use crate::render;
use crate::render::{Line, Tone, words};
use crate::store::Runs;

#[derive(Default)]
pub struct HistoryPane {
    /// `None` until the journal has been read.
    runs: Option<Result<Runs, Error>>,
    /// The one run that is held whole, to be shown beside the list.
    record: Option<Record>,
    /// One read at a time, so that scrolling over large runs does not queue them all.
    is_reading_record: bool,
    cursor: Cursor,
    area: Rect,
}

struct Record {
    id: String,
    run: Result<Box<Run>, Error>,
    is_stale: bool,
}

impl HistoryPane {
    /// The cursor stays on its run. Until the pane has been seen, it is on what most needs attention.
    pub fn set(&mut self, runs: Result<Runs, Error>) {
        let current = self.current().filter(|_| !self.area.is_empty()).map(|run| run.id.clone());
        self.runs = Some(runs);
        self.record.iter_mut().for_each(|record| record.is_stale = true);
        // A new sign-in drops the replies that were on their way.
        self.is_reading_record = false;
        let wanted = current.or_else(|| self.unfinished().next().map(|run| run.id.clone()));
        self.cursor.index = self.runs().iter().position(|run| Some(&run.id) == wanted.as_ref()).unwrap_or(0);
    }

    /// The run under the cursor, if it must be read. The answer goes to [`Self::set_record`].
    pub fn record_to_read(&mut self) -> Option<RunSummary> {
        let is_held =
            |run: &RunSummary| self.record.as_ref().is_some_and(|it| it.id == run.id && !it.is_stale);
        let wanted = self.current().filter(|run| !self.is_reading_record && !is_held(run))?.clone();
        self.is_reading_record = true;
        Some(wanted)
    }

    pub fn set_record(&mut self, id: String, run: Result<Box<Run>, Error>) {
        (self.record, self.is_reading_record) = (Some(Record { id, run, is_stale: false }), false);
    }

    pub fn record(&self, id: &str, scene: Scene<'_>) -> Vec<Line> {
        match self.record.as_ref().filter(|record| record.id == id).map(|record| &record.run) {
            Some(Ok(run)) => render::run::record(run, scene.now),
            Some(Err(error)) => error_lines(error, &[]),
            None => vec![Line::of(Tone::Dim, "Reading…")],
        }
    }

    pub fn runs(&self) -> &[RunSummary] {
        match &self.runs {
            Some(Ok(runs)) => &runs.sound,
            _ => &[],
        }
    }

    /// What may be hiding an unfinished run, and so cannot wait until this pane is opened.
    pub fn alarm(&self) -> Option<&Error> {
        match self.runs.as_ref()? {
            Ok(runs) => runs.damaged.iter().find(|run| !run.holds.is_empty()).map(|run| &run.error),
            Err(error) => Some(error),
        }
    }

    /// Tells of damaged runs at the foot of the area, and gives what is left of it.
    fn draw_damage(&self, canvas: &mut Canvas<'_>, area: Rect) -> Rect {
        let Some(Ok(Runs { damaged, .. })) = &self.runs else { return area };
        let lines: Vec<_> = damaged
            .iter()
            .flat_map(|run| error_lines(&run.error, &[]))
            .flat_map(|line| line.wrapped(area.width.into()))
            .take(usize::from(area.height / 2))
            .collect();
        let [rest, foot] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(lines.len() as u16)]).areas(area);
        canvas.lines(foot, lines);
        rest
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &RunSummary> {
        self.runs().iter().filter(|run| run.state() == RunState::Unfinished)
    }

    pub fn current(&self) -> Option<&RunSummary> {
        self.runs().get(self.cursor.index)
    }

    pub fn step(&mut self, command: Command) {
        self.cursor.step(command, self.runs().len());
    }

    pub fn contains(&self, position: Position) -> bool {
        self.area.contains(position)
    }

    pub fn click(&mut self, position: Position) {
        self.cursor.click(position, self.runs().len());
    }

    pub fn hide(&mut self) {
        self.area = Rect::default();
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, scene: Scene<'_>, tabs: Line) {
        self.area = area;
        let title =
            Line::of(Tone::Accent, scene.keys.label(Command::ShowHistory)).add(Tone::Strong, " History");
        let inner = canvas.frame(area, title.clone(), true);
        canvas.top_note(area, title.width(), tabs);
        let inner = self.draw_damage(canvas, inner);

        let message = match &self.runs {
            None => vec![Line::of(Tone::Accent, spinner(scene.now)).plain(" Reading the journal…")],
            Some(Err(error)) => error_lines(error, &[hint(scene.keys, Command::Refresh, "try again")]),
            Some(Ok(runs)) if runs.sound.is_empty() && runs.damaged.is_empty() => vec![
                Line::of(Tone::Plain, format!("No runs yet in account {}.", scene.identity.scope.account)),
                Line::of(Tone::Dim, "Whatever you apply is recorded here, and can be undone from here."),
            ],
            Some(Ok(_)) => Vec::new(),
        };
        if !message.is_empty() {
            canvas.lines(below_heading(inner), message);
            return;
        }
        let window = self.cursor.window(below_heading(inner), self.runs().len());
        let row = |index: usize| {
            let run = &self.runs()[index];
            let cells = vec![
                Line::of(Tone::Plain, &run.id),
                Line::of(Tone::Dim, words::ago(run.started, scene.now)),
                render::run::state(run.state()),
                Line::of(Tone::Plain, &run.what),
                Line::of(Tone::Dim, words::caller(&run.who)),
                Line::of(Tone::Dim, run.regions.join(", ")),
            ];
            Row {
                gutter: Line::of(Tone::Plain, " "),
                cells,
                tail: None,
                selected: index == self.cursor.index,
            }
        };
        let rows: Vec<_> = window.map(row).collect();
        let heading = |(index, title)| {
            Heading::new(
                title,
                rows.iter().map(|row: &Row| Line::width(&row.cells[index])).max().unwrap_or(0),
                index,
            )
        };
        let mut headings: Vec<_> =
            ["RUN", "WHEN", "STATE", "WHAT", "WHO", "REGION"].into_iter().enumerate().map(heading).collect();
        headings[3] = headings[3].clone().squeezable_to(40);
        fit(&mut headings, usize::from(inner.width).saturating_sub(1));
        table(canvas, inner, &headings, rows, true);
    }
}
