//! Edits the tags of one instance or many. Each edit is staged at once.

use std::collections::{BTreeMap, BTreeSet};

use ratatui::layout::Rect;

use super::{Backdrop, Dialog, Input, Intent, Response, centred, describe_targets, resources, take_rows};
use crate::{
    console::{
        keymap::{Command, Place},
        pane::Scene,
        widget::{Canvas, Cursor, Heading, Hint, Row, TextField, entry_hints, fit, hint, table},
    },
    engine::validate_tag,
    model::{Code, Grade, ResourceKey, TagEdit, Tags, is_reserved_tag},
    render::{Line, Tone, diff::shift},
};

const WIDTH: usize = 92;
const FEWEST_ROWS: usize = 6;
/// A blank row, one for text entry, and two for a message.
const ENTRY_ROWS: usize = 4;

#[derive(Clone, Debug)]
pub enum TagChange {
    Set(String, String),
    Remove(String),
    Rename(String, String),
    Revert(String),
}

impl TagChange {
    /// Adds this to the edit of a resource that has `tags`.
    pub fn stage(&self, edit: &mut TagEdit, tags: &Tags) {
        match self {
            Self::Set(key, value) => edit.then_set(tags, key, value),
            Self::Remove(key) => edit.then_remove(tags, key),
            Self::Rename(old, new) => edit.then_rename(tags, old, new),
            Self::Revert(key) => {
                edit.set.remove(key);
                edit.remove.remove(key);
                edit.rename.retain(|old, new| old != key && new != key);
            }
        }
    }
}

enum Asking {
    NewTag,
    ValueOf { key: String, mixed: bool },
    NewKeyFor(String),
}

/// The values that one key has across the targets, and on how many.
#[derive(Default, PartialEq)]
struct Spread {
    values: BTreeSet<String>,
    count: usize,
}

impl Spread {
    fn add(&mut self, value: &str) {
        self.values.insert(value.to_owned());
        self.count += 1;
    }

    fn only(&self) -> Option<&String> {
        self.values.first().filter(|_| self.values.len() == 1)
    }

    fn text(&self) -> String {
        match self.only() {
            Some(value) if value.is_empty() => "\"\"".to_owned(),
            Some(value) => value.clone(),
            None => format!(
                "mixed: {}",
                self.values.iter().take(8).map(String::as_str).collect::<Vec<_>>().join(", ")
            ),
        }
    }
}

#[derive(Default)]
struct Tag {
    before: Spread,
    after: Spread,
}

pub struct TagEditor {
    targets: Vec<ResourceKey>,
    cursor: Cursor,
    /// The key that the cursor moves to once its edit shows.
    follow: Option<String>,
    entry: Option<(Asking, TextField)>,
    complaint: Option<String>,
}

impl TagEditor {
    pub fn new(targets: Vec<ResourceKey>) -> Self {
        Self { targets, cursor: Cursor::default(), follow: None, entry: None, complaint: None }
    }

    /// AWS's own keys come last.
    fn tags(&mut self, scene: Scene<'_>) -> Vec<(String, Tag)> {
        let mut tags = BTreeMap::<String, Tag>::new();
        for resource in resources(&self.targets, scene) {
            resource
                .tags()
                .iter()
                .for_each(|(key, value)| tags.entry(key.clone()).or_default().before.add(value));
            let after = scene.draft.get(resource.key()).map(|edit| edit.tags.applied_to(resource.tags()));
            after
                .as_ref()
                .unwrap_or(resource.tags())
                .iter()
                .for_each(|(key, value)| tags.entry(key.clone()).or_default().after.add(value));
        }
        let mut tags = Vec::from_iter(tags);
        tags.sort_by_key(|(key, _)| is_reserved_tag(key));
        if let Some(index) =
            self.follow.take().and_then(|wanted| tags.iter().position(|(key, _)| *key == wanted))
        {
            self.cursor.index = index;
        }
        tags
    }

    fn stage(&mut self, change: TagChange) -> Response {
        let (key, value) = match &change {
            TagChange::Set(key, value) => (key, value.as_str()),
            TagChange::Remove(key) | TagChange::Revert(key) | TagChange::Rename(_, key) => (key, ""),
        };
        if let Err(problem) = validate_tag(key, value) {
            self.complaint = Some(problem.brief());
            return Response::Stay;
        }
        (self.entry, self.follow) = (None, Some(key.clone()));
        Response::Do(Intent::Tags(self.targets.clone(), change))
    }

    fn submit(&mut self) -> Response {
        let Some((asking, field)) = &self.entry else { return Response::Stay };
        let text = field.text().trim().to_owned();
        match (asking, text.split_once('=')) {
            (Asking::NewTag, Some((key, value))) => {
                return self.stage(TagChange::Set(key.trim().to_owned(), value.trim().to_owned()));
            }
            (Asking::NewTag, None) => match validate_tag(&text, "") {
                Ok(()) => {
                    self.entry = Some((Asking::ValueOf { key: text, mixed: false }, TextField::default()))
                }
                Err(problem) => self.complaint = Some(problem.brief()),
            },
            // A stray Enter must not blank many different values.
            (Asking::ValueOf { mixed: true, .. }, _) if text.is_empty() => self.entry = None,
            (Asking::ValueOf { key, .. }, _) => return self.stage(TagChange::Set(key.clone(), text)),
            (Asking::NewKeyFor(old), _) => return self.stage(TagChange::Rename(old.clone(), text)),
        }
        Response::Stay
    }

    fn command(&mut self, command: Command, scene: Scene<'_>) -> Response {
        let tags = self.tags(scene);
        match (command, tags.get(self.cursor.index)) {
            (Command::Back | Command::Quit, _) => return Response::Close,
            (Command::Help, _) => return Response::Do(Intent::Command(command)),
            (Command::AddTag, _) => self.entry = Some((Asking::NewTag, TextField::default())),
            (Command::Open | Command::RenameTag, Some((key, _))) if is_reserved_tag(key) => {
                self.complaint = validate_tag(key, "").err().map(|problem| problem.brief());
            }
            (Command::Open, Some((key, tag))) => {
                let value = tag.after.only();
                self.entry = Some((
                    Asking::ValueOf { key: key.clone(), mixed: value.is_none() },
                    TextField::new(value.map_or("", String::as_str)),
                ));
            }
            (Command::RenameTag, Some((key, _))) => {
                self.entry = Some((Asking::NewKeyFor(key.clone()), TextField::new(key)))
            }
            (Command::RemoveTag, Some((key, _))) => return self.stage(TagChange::Remove(key.clone())),
            (Command::RevertTag, Some((key, _))) => return self.stage(TagChange::Revert(key.clone())),
            _ => _ = self.cursor.step(command, tags.len()),
        }
        Response::Stay
    }

    fn row(&self, key: &str, Tag { before, after }: &Tag) -> Row {
        let tone = if is_reserved_tag(key) { Tone::Dim } else { Tone::Plain };
        let (sign, value) = match (before.count, after.count) {
            (0, _) => (Line::of(Tone::Good, " + "), Line::of(Tone::Good, after.text())),
            (_, 0) => (Line::of(Tone::Bad, " - "), Line::of(Tone::Bad, before.text())),
            _ if before == after => (
                Line::of(tone, "   "),
                Line::of(if after.only().is_some() { tone } else { Tone::Dim }, after.text()),
            ),
            _ if before.values == after.values => {
                (Line::of(Tone::Changed, " ~ "), Line::of(tone, after.text()))
            }
            _ => (
                Line::of(Tone::Changed, " ~ "),
                shift(&before.only().map_or("mixed".to_owned(), |_| before.text()), &after.text()),
            ),
        };
        let share = |spread: &Spread| {
            if spread.count == self.targets.len() { "all".to_owned() } else { spread.count.to_string() }
        };
        let on = if before.count == after.count {
            Line::of(Tone::Dim, share(after))
        } else {
            shift(&share(before), &share(after))
        };
        Row { gutter: sign, cells: vec![Line::of(tone, key), value, on], ..Row::default() }
    }

    /// What the planner holds against the tags as staged.
    fn blocker(&self, scene: Scene<'_>) -> Option<String> {
        let changes = scene
            .staged
            .changes
            .iter()
            .filter(|change| change.has_blocker() && self.targets.contains(&change.key));
        let mut findings =
            changes.flat_map(|change| change.findings.iter().map(move |finding| (change, finding)));
        let about_tags = |code| matches!(code, Code::TagLimit | Code::TagConflict | Code::TagKey);
        let (change, finding) =
            findings.find(|(_, finding)| finding.grade == Grade::Blocker && about_tags(finding.code))?;
        Some(format!("{} is blocked: {}", change.label(), finding.message))
    }
}

impl Dialog for TagEditor {
    fn place(&self) -> Option<Place> {
        self.entry.is_none().then_some(Place::Tags)
    }

    fn input(&mut self, input: Input, behind: Backdrop<'_>) -> Response {
        self.complaint = None;
        match (input, &mut self.entry) {
            (Input::Command(command), None) => return self.command(command, behind.scene),
            (Input::Click(position), None) => {
                let count = self.tags(behind.scene).len();
                self.cursor.click(position, count);
            }
            (Input::Command(Command::Open), Some(_)) => return self.submit(),
            (Input::Command(Command::Back), Some(_)) => self.entry = None,
            (Input::Key(key), Some((_, field))) => _ = field.key(key),
            (Input::Paste(text), Some((_, field))) => field.paste(&text),
            _ => {}
        }
        Response::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, behind: Backdrop<'_>) {
        let tags = self.tags(behind.scene);
        let frame = centred(area, WIDTH, tags.len().max(FEWEST_ROWS) + ENTRY_ROWS + 3);
        let title = Line::of(Tone::Strong, format!("Tags of {}", describe_targets(&self.targets, behind)));
        let mut inner = canvas.frame(frame, title, true);
        let list_rows = usize::from(inner.height).saturating_sub(ENTRY_ROWS);
        let list = take_rows(&mut inner, list_rows);
        let mut rows: Vec<_> = tags.iter().map(|(key, tag)| self.row(key, tag)).collect();
        let widest = |column: usize| rows.iter().map(|row| row.cells[column].width()).max().unwrap_or(0);
        let mut headings = vec![
            Heading::new("KEY", widest(0).min(36), 0),
            Heading::new("VALUE", widest(1).max(20), 2).squeezable_to(8),
        ];
        headings.extend((self.targets.len() > 1).then(|| Heading::new("ON", widest(2), 1)));
        fit(&mut headings, usize::from(list.width).saturating_sub(3));
        let window = self
            .cursor
            .window(Rect { y: list.y + 1, height: list.height.saturating_sub(1), ..list }, rows.len());
        rows.get_mut(self.cursor.index).into_iter().for_each(|row| row.selected = true);
        if window.len() < rows.len() {
            canvas.bottom_note(
                frame,
                Line::of(Tone::Dim, format!("{} of {}", self.cursor.index + 1, rows.len())),
            );
        }
        match rows.is_empty() {
            true => canvas.line(list, Line::of(Tone::Dim, "No tags yet.")),
            false => table(canvas, list, &headings, rows.drain(window).collect(), self.entry.is_none()),
        }
        take_rows(&mut inner, 1);
        if let Some((asking, field)) = &self.entry {
            let everywhere = if self.targets.len() > 1 { "one value for all of them" } else { "" };
            let (prompt, placeholder) = match asking {
                Asking::NewTag => ("Add ".to_owned(), "Key=value"),
                Asking::ValueOf { key, .. } => (format!("{key} = "), everywhere),
                Asking::NewKeyFor(key) => (format!("Rename {key} to "), ""),
            };
            field.draw(canvas, take_rows(&mut inner, 1), Line::of(Tone::Accent, prompt), placeholder);
        }
        let complaint = self.complaint.clone().or_else(|| self.blocker(behind.scene));
        canvas.lines(inner, complaint.map(|text| Line::of(Tone::Bad, "✗ ").hang().plain(text)));
    }

    fn hints(&self, behind: Backdrop<'_>) -> Vec<Hint> {
        if self.entry.is_some() {
            return entry_hints();
        }
        let hints = [
            (Command::AddTag, "add"),
            (Command::Open, "change"),
            (Command::RenameTag, "rename"),
            (Command::RemoveTag, "remove"),
            (Command::RevertTag, "unstage"),
            (Command::Back, "done"),
        ];
        hints.map(|(command, does)| hint(behind.scene.keys, command, does)).into()
    }

    fn targets(&self) -> &[ResourceKey] {
        &self.targets
    }
}
