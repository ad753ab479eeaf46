//! Draws a list of resources.

use ratatui::layout::Rect;

use super::{
    Column, Focus, ResourcePane, Scene, advice::READING_METRICS, column::OwnColumn, column::cell,
    kinds::batch::column_of, rows::Entry,
};
use crate::console::{
    keymap::Command,
    widget::{Canvas, Heading, Row, below_heading, dotted, error_lines, fit, spinner, table, take_rows},
};
use crate::kinds::{Kind, Resource};
use crate::model::Identity;
use crate::model::{Edit, Field, Protection};
use crate::render::{Line, Tone, words};

const GUTTER: usize = 3;
const MAX_COLUMN_WIDTH: usize = 48;

impl ResourcePane {
    /// `tabs` names the panes that are out of sight.
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, scene: Scene<'_>, focused: bool, tabs: Line) {
        self.area = area;
        let title = self.title(scene, focused);
        let mut inner = canvas.frame(area, title.clone(), focused);
        canvas.top_note(area, title.width(), tabs);
        if self.is_advising && !self.shown.is_empty() {
            canvas.rows(take_rows(&mut inner, 2), self.summary.lines(scene));
        }
        if self.shown.is_empty() {
            canvas.lines(below_heading(inner), self.why_empty(scene));
            canvas.bottom_note(area, self.footnote(scene));
            return;
        }

        let window = self.cursor.window(below_heading(inner), self.shown.len());
        let (columns, headings) = self.layout(scene, usize::from(inner.width).saturating_sub(GUTTER));
        let row = |index: usize| {
            let entry = &self.rows[self.shown[index]];
            let resource = &entry.resource;
            let mut cells: Vec<_> = columns.iter().map(|column| self.cell(column, resource, scene)).collect();
            if entry.recall.row {
                cells = cells.into_iter().map(|cell| cell.toned(Tone::Dim)).collect();
            }
            cells.push(other_edits(resource, &columns, scene));
            Row { selected: index == self.cursor.index, ..Row::new(gutter(entry, scene), cells) }
        };
        table(canvas, inner, &headings, window.map(row).collect(), focused);
        let mut left = inner.x + GUTTER as u16;
        let locate = |(column, heading): (Column, &Heading)| {
            let area = Rect { x: left, width: heading.width as u16 + 2, height: 1, ..inner };
            left = area.right();
            (column, area)
        };
        self.headings = columns.into_iter().zip(&headings).map(locate).collect();
        canvas.bottom_note(area, self.footnote(scene));
    }

    /// Advice has the proposed type in a column of its own, so it shows a staged type only if that is another.
    fn cell(&self, column: &Column, resource: &Resource, scene: Scene<'_>) -> Line {
        let is_advised = || {
            let staged = scene.draft.get(resource.key())?.instance.instance_type.as_deref();
            Some(scene.lookup.advice(resource.instance()?).value()??.proposed_type() == staged)
        };
        match column.text(resource) {
            Some(text) if self.is_advising && *column == Column::Type && is_advised() == Some(true) => {
                Line::of(Tone::Plain, text)
            }
            _ => cell(column, resource, scene),
        }
    }

    /// The columns that have room, in order.
    pub fn columns_on_screen(&self, scene: Scene<'_>) -> Vec<Column> {
        self.layout(scene, usize::from(self.area.width).saturating_sub(4 + GUTTER)).0
    }

    /// The columns that fit, and their headings followed by that of the other staged edits.
    fn layout(&self, scene: Scene<'_>, width: usize) -> (Vec<Column>, Vec<Heading>) {
        let staged: Vec<_> = self.on_screen().filter(|it| scene.draft.get(it.key()).is_some()).collect();
        // An account has few environments, and several of their cells are more than plain text.
        let measured = if self.kind == Kind::Environment {
            self.shown.iter().map(|slot| &self.rows[*slot].resource).collect()
        } else {
            staged.clone()
        };
        let mut columns = self.columns();
        // Without permission to read prices, the default columns would include one of question marks.
        let no_prices = || {
            self.on_screen().filter_map(Resource::instance).all(|it| {
                scene.lookup.within(&it.key.scope, || scene.lookup.prices(&it.platform())).error().is_some()
            })
        };
        columns.retain(|(column, _)| *column != Column::Monthly || !self.chosen.is_empty() || !no_prices());
        // An edit may push a column out, but never brings another in, so that the list holds still.
        let unedited = if self.kind == Kind::Environment { &measured[..] } else { &[] };
        let heading = |column: &_, measured: &[&Resource]| self.heading(column, measured, scene, width);
        let room = columns.iter().map(|column| heading(column, unedited)).collect();
        let (columns, _) = fitted(&columns, room, width);
        let headings: Vec<_> = columns.iter().map(|column| heading(column, &measured)).collect();
        let columns: Vec<_> = columns.into_iter().map(|(column, _)| column).collect();
        let plain = fitted(&columns, headings.clone(), width);
        match staged.iter().map(|resource| other_edits(resource, &plain.0, scene).width()).max() {
            Some(needed @ 1..) if !self.is_advising => {
                let others = Heading::new("STAGED", needed, 3).shrinkable_to(width / 7);
                fitted(&columns, headings.into_iter().chain([others]).collect(), width)
            }
            _ => plain,
        }
    }

    /// Wide enough for the text of every row, and for the cells of `measured`. `width` is the table's.
    fn heading(
        &self,
        (column, rank): &(Column, usize),
        measured: &[&Resource],
        scene: Scene<'_>,
        width: usize,
    ) -> Heading {
        let arrow = match &self.sort {
            (sorted, true) if sorted == column => " ↓",
            (sorted, false) if sorted == column && *column != Column::Name => " ↑",
            _ => "",
        };
        let usual = match column {
            Column::State => "running ✗".chars().count(),
            Column::Account => {
                let width = |it: &Identity| {
                    Line::of(Tone::Plain, format!("{} {}", it.scope.account, it.profile)).width()
                };
                scene.identities.iter().map(width).max().unwrap_or(0)
            }
            Column::Checks => "failing".len(),
            Column::Age => "1000d".len(),
            Column::Own(own) => own.usual_width,
            Column::Updated => "1000d ago".len(),
            _ => 0,
        };
        let edited =
            measured.iter().map(|resource| self.cell(column, resource, scene).width()).max().unwrap_or(0);
        let natural = self.rows.width(column).max(usual).max(edited).min(MAX_COLUMN_WIDTH);
        let heading = Heading::new(&(column.title() + arrow), natural, *rank);
        match column {
            Column::Name => heading.shrinkable_to((width / 4).max(12)),
            Column::Tag(_)
            | Column::Description
            | Column::Platform
            | Column::Own(OwnColumn { shrinks: true, .. }) => heading.shrinkable_to(16),
            // A stack's status is wide, and matters more than the name of the profile.
            Column::Account => heading.shrinkable_to(if self.kind == Kind::Stack { 14 } else { 22 }),
            Column::Status => heading.shrinkable_to("UPDATE_ROLLBACK_COMPLETE".len()),
            _ if column.is_numeric() => heading.numeric(),
            _ => heading,
        }
    }

    fn title(&self, scene: Scene<'_>, focused: bool) -> Line {
        let (command, name) =
            if self.is_advising { Focus::Advice } else { Focus::Resources(self.kind) }.tab();
        let tone = if focused { Tone::Strong } else { Tone::Plain };
        let mut title = Line::of(Tone::Accent, scene.keys.label(command)).plain(" ").add(tone, name);
        let filter = self.filter_text().trim();
        if self.listing.completed().is_some() || self.len() > 0 {
            let shown = if filter.is_empty() { String::new() } else { format!("{}/", self.shown.len()) };
            title = title.add(Tone::Dim, format!(" {shown}{}", self.len()));
        }
        if self.listing.is_first_load() {
            title = title.add(Tone::Accent, format!(" {}", spinner(scene.now)));
        }
        title = title.join(self.count.warnings("could not be read"));
        if filter.is_empty() {
            title
        } else {
            title.add(Tone::Dim, " · ").add(Tone::Accent, format!("/{filter}"))
        }
    }

    fn footnote(&self, scene: Scene<'_>) -> Line {
        let recalled = self.listing.recalled().filter(|_| self.len() > 0);
        let mut notes = Vec::from_iter(
            recalled.map(|at| Line::of(Tone::Warn, format!("cached {}", words::ago(at, scene.now)))),
        );
        let mut failures = self.listing.failures();
        if let Some((scope, error)) =
            failures.next().filter(|_| self.len() > 0 || self.listing.total_failure().is_none())
        {
            let state =
                if self.listing.is_complete() || recalled.is_some() { "out of date" } else { "incomplete" };
            let place = match (self.listing.accounts_and_regions(), failures.count()) {
                ((1, 1), _) => String::new(),
                ((1, _), 0) => format!(" in {}", scope.region),
                (_, 0) => format!(" in {} {}", scope.account, scope.region),
                (_, more) => format!(" in {} and {more} more", scope.region),
            };
            notes.push(Line::of(Tone::Bad, format!("{state}{place}: {}", error.brief())));
        }
        if self.has_marks() {
            let (marked, hidden) = self.marks();
            let so_far = if self.is_marking() { " so far" } else { "" };
            let hidden = if hidden > 0 { format!(", {hidden} hidden") } else { String::new() };
            notes.push(Line::of(Tone::Accent, format!("{marked} marked{so_far}")).add(Tone::Warn, hidden));
        }
        dotted(notes.into_iter().chain(self.cursor.note(self.shown.len())))
    }

    fn why_empty(&self, scene: Scene<'_>) -> Vec<Line> {
        let (noun, keys) = (self.kind.noun(), scene.keys);
        let [switch, refresh, filter, back] =
            [Command::Switch, Command::Refresh, Command::Filter, Command::Back].map(|it| keys.label(it));
        let waiting =
            |text: String| vec![Line::of(Tone::Accent, format!("{} ", spinner(scene.now))).plain(text)];
        let advice =
            |what: String, next: String| vec![Line::of(Tone::Plain, what), Line::of(Tone::Dim, next)];
        let place = match scene.identities {
            [only] => format!("{} of account {}", only.scope.region, only.scope.account),
            all => words::count(all.len(), "region"),
        };
        match (self.listing.total_failure(), self.filter.error_text()) {
            (Some(error), _) if self.len() == 0 => {
                let next =
                    [keys.hint(Command::Refresh, "try again"), keys.hint(Command::NextPane, "other panes")];
                error_lines(&error.to_error(&format!("list {noun}s")), &next)
            }
            _ if self.listing.is_first_load() && self.len() == 0 => {
                waiting(format!("Loading {noun}s from {place}…"))
            }
            _ if self.len() == 0 => advice(
                format!("There are no {noun}s in {place}."),
                format!("Press {switch} to switch profile or region, or {refresh} to refresh."),
            ),
            (_, Some(why)) => {
                advice(format!("The filter is not understood: {why}."), format!("Press {back} to clear it."))
            }
            _ if self.count.unread > 0 => {
                waiting(format!("Reading {}…", words::count(self.count.unread, "row")))
            }
            _ if self.count.lacking_metrics > 0 && scene.cache.is_reading_metrics() => {
                waiting(READING_METRICS.to_owned())
            }
            _ if self.count.lacking_metrics > 0 => advice(
                "The filter needs metrics that have not been read.".to_owned(),
                format!(
                    "Press {} to read them, or {back} to clear the filter.",
                    keys.label(Command::ReadMetrics)
                ),
            ),
            _ => advice(
                match self.count.unknown {
                    0 => format!("No {noun} matches the filter."),
                    _ => format!("No {noun} is known to match the filter."),
                },
                format!("Press {filter} to change it, or {back} to clear it."),
            ),
        }
    }
}

/// The columns that there is room for, and the headings likewise.
fn fitted<T: Clone>(columns: &[T], mut headings: Vec<Heading>, width: usize) -> (Vec<T>, Vec<Heading>) {
    fit(&mut headings, width);
    let kept = columns.iter().zip(&headings).filter(|(_, heading)| heading.width > 0);
    let kept = kept.map(|(column, _)| column.clone()).collect();
    headings.retain(|heading| heading.width > 0);
    (kept, headings)
}

fn gutter(Entry { resource, marked, .. }: &Entry, scene: Scene<'_>) -> Line {
    let mark = Line::of(Tone::Accent, if *marked { "●" } else { " " });
    match scene.draft.get(resource.key()) {
        Some(_) if scene.is_blocked(resource.key()) => mark.add(Tone::Bad, "✗ "),
        Some(_) => mark.add(Tone::Changed, "~ "),
        None => mark.plain("  "),
    }
}

/// A summary of the staged edits that none of `columns` shows.
fn other_edits(resource: &Resource, columns: &[Column], scene: Scene<'_>) -> Line {
    let Some(edit @ Edit { tags, protection, .. }) = scene.draft.get(resource.key()) else {
        return Line::default();
    };
    let fields = scene.change(resource.key()).into_iter().flat_map(|change| &change.fields);
    let shows =
        |key: &String| columns.contains(&if key == "Name" { Column::Name } else { Column::Tag(key.clone()) });
    let unseen = fields.filter(|it| matches!(&it.field, Field::Tag(key) if !shows(key))).count();
    let mut parts = Vec::from_iter((unseen > 0 && !tags.is_empty()).then(|| words::count(unseen, "tag")));
    for (which, on) in protection.iter().filter(|(which, _)| !columns.contains(&Column::Protected(**which))) {
        let name = if *which == Protection::Stop { "stop protection" } else { "protection" };
        parts.push(format!("{}{name}", if *on { '+' } else { '-' }));
    }
    let has_column = |field: &Field| matches!(field, Field::Batch(it) if column_of(*it).is_some_and(|it| columns.contains(&it)));
    parts.extend(edit.settings().keys().filter(|field| !has_column(field)).map(Field::to_string));
    Line::of(Tone::Changed, parts.join(", "))
}
