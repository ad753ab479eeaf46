//! Edits the tags of one resource or many. Each edit is staged at once.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
};

use ratatui::layout::Rect;

use super::{
    AppView, Dialog, Input, Intent, Response,
    editor::{Editor, MAX_KEY_WIDTH, blocked},
    resources,
};
use crate::console::{
    keymap::{Command, Mode},
    pane::Scene,
    widget::{Canvas, Heading, Hint, Row, error_text, take_rows, widest},
};
use crate::model::{Code, Grade, ResourceKey, TagEdit, Tags, is_reserved_tag, validate_tag};
use crate::render::{Line, Tone, diff::shift};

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
            // The editor has already refused a rename that cannot be staged.
            Self::Rename(old, new) => _ = edit.then_rename(tags, old, new),
            Self::Revert(key) => edit.revert(key),
        }
    }
}

enum EntryFor {
    NewTag,
    ValueOf { key: String, mixed: bool },
    NewKeyFor(String),
}

/// The values that one key has across the targets, and on how many.
#[derive(Default, PartialEq)]
struct TagValues {
    values: BTreeSet<String>,
    count: usize,
}

impl TagValues {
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
            None => format!("mixed: {}", Vec::from_iter(self.values.iter().take(8).cloned()).join(", ")),
        }
    }
}

#[derive(Default)]
struct Tag {
    before: TagValues,
    after: TagValues,
}

pub struct TagEditor {
    editor: Editor<EntryFor>,
    /// The key that the cursor moves to once its edit shows.
    follow: Option<String>,
}

impl TagEditor {
    pub fn new(targets: Vec<ResourceKey>) -> Self {
        Self { editor: Editor::new(targets), follow: None }
    }

    /// AWS's own keys come last.
    fn tags(&mut self, scene: Scene<'_>) -> Vec<(String, Tag)> {
        let mut tags = BTreeMap::<String, Tag>::new();
        for resource in resources(&self.editor.targets, scene) {
            let after = scene.draft.get(resource.key()).map(|edit| edit.tags.applied_to(resource.tags()));
            for (key, value) in resource.tags() {
                tags.entry(key.clone()).or_default().before.add(value);
            }
            for (key, value) in after.as_ref().unwrap_or(resource.tags()) {
                tags.entry(key.clone()).or_default().after.add(value);
            }
        }
        let mut tags = Vec::from_iter(tags);
        tags.sort_by_key(|(key, _)| is_reserved_tag(key));
        let followed = self.follow.take().and_then(|wanted| tags.iter().position(|(key, _)| *key == wanted));
        self.editor.cursor.index = followed.unwrap_or(self.editor.cursor.index);
        tags
    }

    fn stage(&mut self, change: TagChange) -> Response {
        let (key, value) = match &change {
            TagChange::Set(key, value) => (key, value.as_str()),
            TagChange::Remove(key) | TagChange::Revert(key) | TagChange::Rename(_, key) => (key, ""),
        };
        if let Err(error) = validate_tag(key, value) {
            self.editor.fail(error.brief());
            return Response::Stay;
        }
        (self.editor.entry, self.follow) = (None, Some(key.clone()));
        Response::Do(Intent::Tags(self.editor.targets.clone(), change))
    }

    fn rename(&mut self, old: String, new: String, scene: Scene<'_>) -> Response {
        self.editor.error_text = resources(&self.editor.targets, scene).into_iter().find_map(|resource| {
            let mut edit = scene.draft.get(resource.key())?.tags.clone();
            let conflict = edit.then_rename(resource.tags(), &old, &new).err()?;
            Some(format!("{}: {conflict}", resource.label()))
        });
        match self.editor.error_text {
            Some(_) => Response::Stay,
            None => self.stage(TagChange::Rename(old, new)),
        }
    }

    fn submit(&mut self, scene: Scene<'_>) -> Response {
        let Some((purpose, field)) = &self.editor.entry else { return Response::Stay };
        let text = field.text().trim().to_owned();
        match (purpose, text.split_once('=')) {
            (EntryFor::NewTag, Some((key, value))) => {
                return self.stage(TagChange::Set(key.trim().to_owned(), value.trim().to_owned()));
            }
            (EntryFor::NewTag, None) => match validate_tag(&text, "") {
                Ok(()) => self.editor.ask(EntryFor::ValueOf { key: text, mixed: false }, ""),
                Err(error) => self.editor.fail(error.brief()),
            },
            // A stray Enter must not blank many different values.
            (EntryFor::ValueOf { mixed: true, .. }, _) if text.is_empty() => self.editor.entry = None,
            (EntryFor::ValueOf { key, .. }, _) => return self.stage(TagChange::Set(key.clone(), text)),
            (EntryFor::NewKeyFor(old), _) => return self.rename(old.clone(), text, scene),
        }
        Response::Stay
    }

    /// `current` is the row under the cursor.
    fn command(&mut self, command: Command, current: Option<&(String, Tag)>, scene: Scene<'_>) -> Response {
        match (command, current) {
            (Command::Open, _) if self.editor.entry.is_some() => return self.submit(scene),
            (Command::AddTag, _) => self.editor.ask(EntryFor::NewTag, ""),
            (Command::Open | Command::RenameTag, Some((key, _))) if is_reserved_tag(key) => {
                self.editor.error_text = validate_tag(key, "").err().map(|error| error.brief());
            }
            (Command::Open, Some((key, tag))) => {
                let value = tag.after.only();
                let purpose = EntryFor::ValueOf { key: key.clone(), mixed: value.is_none() };
                self.editor.ask(purpose, value.map_or("", String::as_str));
            }
            (Command::RenameTag, Some((key, _))) => self.editor.ask(EntryFor::NewKeyFor(key.clone()), key),
            (Command::RemoveTag, Some((key, _))) => return self.stage(TagChange::Remove(key.clone())),
            (Command::RevertTag, Some((key, _))) => return self.stage(TagChange::Revert(key.clone())),
            _ => {}
        }
        Response::Stay
    }

    fn row(&self, key: &str, Tag { before, after }: &Tag) -> Row {
        let tone = if is_reserved_tag(key) { Tone::Dim } else { Tone::Plain };
        let changed = Line::of(Tone::Changed, " ~ ");
        let (sign, value) = match (before.count, after.count) {
            (0, _) => (Line::of(Tone::Good, " + "), Line::of(Tone::Good, after.text())),
            (_, 0) => (Line::of(Tone::Bad, " - "), Line::of(Tone::Bad, before.text())),
            _ if before == after => {
                (Line::of(tone, "   "), Line::of(after.only().map_or(Tone::Dim, |_| tone), after.text()))
            }
            _ if before.values == after.values => (changed, Line::of(tone, after.text())),
            _ if before.only().is_some() => (changed, shift(&before.text(), &after.text())),
            _ => (changed, shift("mixed", &after.text())),
        };
        let all = self.editor.targets.len();
        let [had, has] =
            [before.count, after.count].map(|it| if it == all { "all".to_owned() } else { it.to_string() });
        let on = if had == has { Line::of(Tone::Dim, has) } else { shift(&had, &has) };
        Row::new(sign, vec![Line::of(tone, key), value, on])
    }

    /// The planner's first blocker on the tags as staged.
    fn blocker(&self, scene: Scene<'_>) -> Option<String> {
        let about_tags = |code| matches!(code, Code::TagLimit | Code::TagConflict | Code::TagKey);
        let found =
            self.editor.findings(scene).find(|(_, it)| it.grade == Grade::Blocker && about_tags(it.code));
        found.map(|(change, finding)| blocked(change, finding))
    }
}

impl Dialog for TagEditor {
    fn mode(&self) -> Option<Mode> {
        self.editor.entry.is_none().then_some(Mode::Tags)
    }

    fn input(&mut self, input: Input, app: AppView<'_>) -> Response {
        let tags = self.tags(app.scene);
        match self.editor.input(input, tags.len()) {
            ControlFlow::Continue(command) => {
                self.command(command, tags.get(self.editor.cursor.index), app.scene)
            }
            ControlFlow::Break(response) => response,
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, app: AppView<'_>) {
        let tags = self.tags(app.scene);
        let rows: Vec<_> = tags.iter().map(|(key, tag)| self.row(key, tag)).collect();
        let mut headings = vec![
            Heading::new("KEY", widest(&rows, 0).min(MAX_KEY_WIDTH), 0),
            Heading::new("VALUE", widest(&rows, 1).max(20), 2).shrinkable_to(8),
        ];
        headings.extend((self.editor.targets.len() > 1).then(|| Heading::new("ON", widest(&rows, 2), 1)));
        let mut inner = self.editor.draw_table(canvas, area, app, "Tags", &mut headings, rows);
        if let Some((purpose, field)) = &self.editor.entry {
            let everywhere = if self.editor.targets.len() > 1 { "one value for all of them" } else { "" };
            let (prompt, placeholder) = match purpose {
                EntryFor::NewTag => ("Add ".to_owned(), "Key=value"),
                EntryFor::ValueOf { key, .. } => (format!("{key} = "), everywhere),
                EntryFor::NewKeyFor(key) => (format!("Rename {key} to "), ""),
            };
            field.draw(canvas, take_rows(&mut inner, 1), &prompt, placeholder);
        }
        let error = self.editor.error_text.clone().or_else(|| self.blocker(app.scene));
        canvas.lines(inner, error.map(error_text));
    }

    fn hints(&self, app: AppView<'_>) -> Vec<Hint> {
        let commands = [
            (Command::AddTag, "add"),
            (Command::Open, "change"),
            (Command::RenameTag, "rename"),
            (Command::RemoveTag, "remove"),
            (Command::RevertTag, "unstage"),
        ];
        self.editor.hints(app, &commands)
    }

    fn targets(&self) -> &[ResourceKey] {
        &self.editor.targets
    }
}
