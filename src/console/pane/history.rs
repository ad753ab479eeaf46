//! The list of this account's runs.

use jiff::Timestamp;
use ratatui::layout::{Position, Rect};

use super::Scene;
use crate::console::{
    keymap::Command,
    widget::{
        Canvas, Cursor, Heading, Row, below_heading, busy, error_lines, fit, table, take_rows_but, widest,
    },
};
use crate::model::{Error, Run, RunFilter, RunState, RunSummary, Timeline};
use crate::render::{self, Line, Tone, words};
use crate::store::Runs;

#[derive(Default)]
pub struct HistoryPane {
    /// `None` until the journal has been read.
    runs: Option<Result<Runs, Error>>,
    search: Search,
    /// Of the resource that was last asked about, for its page.
    pub timeline: Option<Box<Timeline>>,
    /// The one run whose full record is loaded, to show beside the list.
    record: Option<Record>,
    /// One read at a time, so that scrolling over large runs does not queue them all.
    is_reading_record: bool,
    cursor: Cursor,
    /// Empty while the pane is hidden.
    pub(super) area: Rect,
}

/// The filter, and what it found in the whole journal.
#[derive(Default)]
struct Search {
    text: String,
    /// From the last text that could be parsed.
    filter: RunFilter,
    error: Option<String>,
    found: Option<Result<Runs, Error>>,
    is_due: bool,
    /// One search at a time, so that typing does not queue one for each key.
    is_running: bool,
}

struct Record {
    id: String,
    run: Result<Box<Run>, Error>,
    is_stale: bool,
}

impl HistoryPane {
    /// The cursor stays on its run. While the pane is hidden, it goes to the first unfinished run.
    pub fn set(&mut self, runs: Result<Runs, Error>) {
        let current = self.current().filter(|_| !self.area.is_empty()).map(|run| run.id.clone());
        self.runs = Some(runs);
        self.record.iter_mut().for_each(|record| record.is_stale = true);
        // A new sign-in drops the replies that were on their way.
        (self.is_reading_record, self.search.is_running) = (false, false);
        self.search.is_due = true;
        let wanted = current.or_else(|| self.unfinished().next().map(|run| run.id.clone()));
        self.go_to(wanted);
    }

    fn go_to(&mut self, id: Option<String>) {
        self.cursor.index = self.shown().iter().position(|run| Some(&run.id) == id.as_ref()).unwrap_or(0);
    }

    pub fn filter_text(&self) -> &str {
        &self.search.text
    }

    pub fn set_filter(&mut self, text: &str, now: Timestamp) {
        let (current, search) = (self.current().map(|run| run.id.clone()), &mut self.search);
        text.trim().clone_into(&mut search.text);
        match RunFilter::parse(text, now) {
            Ok(filter) => (search.filter, search.error, search.is_due) = (filter, None, true),
            Err(error) => search.error = Some(error),
        }
        if search.filter.is_empty() && search.found.take().is_some() {
            self.go_to(current);
        }
    }

    /// The filter, if the journal must be searched, and whether it is new. The answer goes to [`Self::set_found`].
    pub fn search_to_run(&mut self) -> Option<(RunFilter, bool)> {
        let search = &mut self.search;
        (search.is_due && !search.is_running && !search.filter.is_empty()).then(|| {
            (search.is_due, search.is_running) = (false, true);
            (search.filter.clone(), search.found.is_none())
        })
    }

    pub fn set_found(&mut self, filter: &RunFilter, runs: Result<Runs, Error>) {
        self.search.is_running = false;
        self.search.is_due |= *filter != self.search.filter;
        if !self.search.filter.is_empty() {
            let current = self.current().map(|run| run.id.clone());
            self.search.found = Some(runs);
            self.go_to(current);
        }
    }

    fn listed(&self) -> Option<&Result<Runs, Error>> {
        self.search.found.as_ref().or(self.runs.as_ref())
    }

    fn shown(&self) -> &[RunSummary] {
        self.listed().and_then(|runs| runs.as_ref().ok()).map_or(&[], |runs| &runs.sound)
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
            Some(Ok(run)) => render::record::lines(run, render::diff::Layout::Expanded, scene.now),
            Some(Err(error)) => error_lines(error, &[]),
            None => vec![Line::of(Tone::Dim, "Reading…")],
        }
    }

    /// The newest, whatever the filter.
    pub fn runs(&self) -> &[RunSummary] {
        match &self.runs {
            Some(Ok(runs)) => &runs.sound,
            _ => &[],
        }
    }

    /// An error that may hide an unfinished run, and so cannot wait until this pane is opened.
    pub fn urgent_error(&self) -> Option<&Error> {
        match self.runs.as_ref()? {
            Ok(runs) => runs.damaged.iter().find(|run| !run.holds.is_empty()).map(|run| &run.error),
            Err(error) => Some(error),
        }
    }

    /// Lists damaged runs at the bottom of the area, and returns the rest of it.
    fn draw_damage(&self, canvas: &mut Canvas<'_>, mut area: Rect) -> Rect {
        let Some(Ok(Runs { damaged, .. })) = &self.runs else { return area };
        let lines = damaged.iter().flat_map(|run| error_lines(&run.error, &[]));
        let lines = lines.flat_map(|line| line.wrapped(area.width.into()));
        let lines: Vec<_> = lines.take(usize::from(area.height / 2)).collect();
        let rest = take_rows_but(&mut area, lines.len());
        canvas.lines(area, lines);
        rest
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &RunSummary> {
        self.runs().iter().filter(|run| run.state() == RunState::Unfinished)
    }

    pub fn current(&self) -> Option<&RunSummary> {
        self.shown().get(self.cursor.index)
    }

    pub fn step(&mut self, command: Command) {
        self.cursor.step(command, self.shown().len());
    }

    pub fn click(&mut self, position: Position) {
        self.cursor.click(position, self.shown().len());
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, scene: Scene<'_>, tabs: Line) {
        self.area = area;
        let mut title =
            Line::of(Tone::Accent, scene.keys.label(Command::ShowHistory)).add(Tone::Strong, " History");
        if !self.search.text.is_empty() {
            title = title.add(Tone::Accent, format!("  /{}", self.search.text));
        }
        let inner = canvas.frame(area, title.clone(), true);
        canvas.top_note(area, title.width(), tabs);
        canvas.bottom_note(area, self.search.error.as_ref().map(|error| Line::of(Tone::Warn, error)));
        let inner = self.draw_damage(canvas, inner);

        let message = match self.listed() {
            None => vec![busy(scene.now, " Reading the journal…")],
            Some(Err(error)) => scene.retryable_error(error),
            Some(Ok(runs)) if runs.sound.is_empty() && self.search.found.is_some() => {
                vec![Line::of(Tone::Plain, "No run matches the filter.")]
            }
            Some(Ok(runs)) if runs.sound.is_empty() && runs.damaged.is_empty() => vec![
                Line::of(Tone::Plain, "No runs yet."),
                Line::of(Tone::Dim, "Whatever you apply is recorded here, and can be undone from here."),
            ],
            Some(Ok(_)) => Vec::new(),
        };
        if !message.is_empty() {
            canvas.lines(below_heading(inner), message);
            return;
        }
        let window = self.cursor.window(below_heading(inner), self.shown().len());
        let has_several_accounts =
            scene.identities.iter().any(|it| it.scope.account != scene.identity.scope.account);
        let row = |index: usize| {
            let run = &self.shown()[index];
            let mut cells = vec![
                Line::of(Tone::Plain, &run.id),
                Line::of(Tone::Dim, words::ago(run.started, scene.now)),
                render::run::state(run.state()),
                Line::of(Tone::Plain, &run.what),
                Line::of(Tone::Dim, words::caller(&run.who)),
                Line::of(Tone::Dim, run.regions.join(", ")),
            ];
            if has_several_accounts {
                let identity = scene.identities.iter().find(|it| it.scope.account == run.scope.account);
                let profile = identity.map_or("", |it| &it.profile);
                cells.insert(4, Line::of(Tone::Plain, &run.scope.account).aside(profile));
            }
            Row { selected: index == self.cursor.index, ..Row::new(Line::of(Tone::Plain, " "), cells) }
        };
        let rows: Vec<_> = window.map(row).collect();
        let titles = ["RUN", "WHEN", "STATE", "WHAT", "ACCOUNT", "WHO", "REGION"].into_iter();
        let titles = titles.filter(|title| has_several_accounts || *title != "ACCOUNT").enumerate();
        let mut headings: Vec<_> =
            titles.map(|(index, title)| Heading::new(title, widest(&rows, index), index)).collect();
        headings[3] = headings[3].clone().shrinkable_to(40);
        fit(&mut headings, usize::from(inner.width).saturating_sub(1));
        table(canvas, inner, &headings, rows, true);
    }
}
