//! Edits the in-place settings of one resource or many. Each edit is staged at once.

use ratatui::layout::Rect;

use super::{Backdrop, Dialog, Input, Intent, Response, centred, describe_targets, resources, take_rows};
use crate::{
    console::{
        keymap::{Command, Place},
        pane::Scene,
        widget::{Canvas, Cursor, Heading, Hint, Row, TextField, entry_hints, fit, hint, table},
    },
    engine,
    model::{Form, Grade, Known, MASK, ResourceKey, Setting, Value},
    render::{Line, Tone, diff::shift},
};

const WIDTH: usize = 92;
/// A blank row, one for text entry, and two for a message.
const ENTRY_ROWS: usize = 4;

/// What the targets have in one field.
#[derive(Clone, PartialEq)]
enum Common {
    Is(Value),
    Mixed,
    Unknown,
}

impl Common {
    fn of(values: impl Iterator<Item = Option<Value>>) -> Self {
        let values: Option<Vec<_>> = values.collect();
        match values.as_deref() {
            Some([first, rest @ ..]) if rest.iter().all(|value| value == first) => Self::Is(first.clone()),
            Some([_, ..]) => Self::Mixed,
            _ => Self::Unknown,
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Is(value) => value.to_string(),
            Self::Mixed => "mixed".to_owned(),
            Self::Unknown => "unknown".to_owned(),
        }
    }
}

pub struct SettingsEditor {
    targets: Vec<ResourceKey>,
    cursor: Cursor,
    entry: Option<(Setting, TextField)>,
    complaint: Option<String>,
}

impl SettingsEditor {
    pub fn new(targets: Vec<ResourceKey>) -> Self {
        Self { targets, cursor: Cursor::default(), entry: None, complaint: None }
    }

    /// Those that every target has.
    fn settings(&self, scene: Scene<'_>) -> Vec<Setting> {
        let each = resources(&self.targets, scene)
            .into_iter()
            .map(|it| engine::settings(it, scene.draft.get(it.key()), scene.lookup));
        each.reduce(|shared, next| shared.into_iter().filter(|it| next.contains(it)).collect())
            .unwrap_or_default()
    }

    /// As it is now, and as it is staged to be.
    fn values(&self, setting: &Setting, scene: Scene<'_>) -> (Common, Common) {
        // All are asked for before any is judged, so that they are read together.
        let now: Vec<_> = self
            .targets
            .iter()
            .map(|key| scene.lookup.value(key, &setting.field))
            .map(Known::value)
            .collect();
        let staged =
            self.targets.iter().map(|key| scene.draft.get(key).and_then(|edit| edit.get(&setting.field)));
        let after = Common::of(staged.zip(&now).map(|(staged, now)| staged.or_else(|| now.clone())));
        (Common::of(now.into_iter()), after)
    }

    fn stage(&mut self, setting: &Setting, value: Option<Value>) -> Response {
        self.entry = None;
        Response::Do(Intent::Set(self.targets.clone(), setting.field.clone(), value))
    }

    fn change(&mut self, setting: &Setting, scene: Scene<'_>) -> Response {
        let (_, shown) = self.values(setting, scene);
        let value = if let Common::Is(value) = &shown { Some(value) } else { None };
        let text = value.and_then(Value::text);
        match &setting.form {
            Form::Flag if shown == Common::Unknown => {
                self.complaint =
                    Some(format!("{} has not been read, so it cannot be toggled.", setting.field))
            }
            Form::Flag => {
                return self.stage(setting, Some(Value::Flag(value.and_then(Value::flag) != Some(true))));
            }
            Form::Choice(choices) => {
                let next = choices
                    .iter()
                    .skip_while(|choice| Some(choice.as_str()) != text)
                    .nth(1)
                    .or(choices.first());
                return self.stage(setting, next.map(|choice| choice.as_str().into()));
            }
            Form::Path if shown != self.values(setting, scene).0 => {
                self.entry = Some((setting.clone(), TextField::new(text.unwrap_or_default())))
            }
            Form::Secret | Form::Path => self.entry = Some((setting.clone(), TextField::default())),
            Form::Number | Form::Text => {
                self.entry = Some((setting.clone(), TextField::new(text.unwrap_or_default())))
            }
        }
        Response::Stay
    }

    fn submit(&mut self, scene: Scene<'_>) -> Response {
        let Some((setting, field)) = self.entry.clone() else { return Response::Stay };
        let text = field.text().trim();
        match (&setting.form, text.parse::<u32>()) {
            (Form::Secret | Form::Path, _) if text.is_empty() => self.entry = None,
            (Form::Secret, _) => return self.stage(&setting, Some(field.text().into())),
            // A stray Enter must not blank values that were never shown.
            _ if text.is_empty() && !matches!(self.values(&setting, scene).1, Common::Is(Value::Text(_))) => {
                self.entry = None
            }
            (Form::Number, Ok(number)) => return self.stage(&setting, Some(Value::Text(number.to_string()))),
            (Form::Number, Err(_)) => {
                self.complaint = Some(format!("{} takes a whole number, zero or more.", setting.field))
            }
            _ => return self.stage(&setting, Some(text.into())),
        }
        Response::Stay
    }

    fn row(&self, setting: &Setting, scene: Scene<'_>) -> Row {
        let (now, after) = self.values(setting, scene);
        let staged = self
            .targets
            .iter()
            .any(|key| scene.draft.get(key).is_some_and(|edit| edit.get(&setting.field).is_some()));
        let value = match now {
            _ if staged && setting.form == Form::Secret => shift(MASK, "a new secret"),
            _ if staged => shift(&now.text(), &after.text()),
            Common::Is(_) => Line::of(Tone::Plain, now.text()),
            Common::Mixed | Common::Unknown => Line::of(Tone::Dim, now.text()),
        };
        let cells = vec![Line::of(Tone::Plain, setting.field.to_string()), value];
        Row { gutter: Line::of(Tone::Changed, if staged { " ~ " } else { "   " }), cells, ..Row::default() }
    }

    /// The gravest thing that the planner holds against what is staged, or else the choices.
    fn remark(&self, setting: Option<&Setting>, scene: Scene<'_>) -> Option<Line> {
        let changes = scene.staged.changes.iter().filter(|change| self.targets.contains(&change.key));
        let findings =
            changes.flat_map(|change| change.findings.iter().map(move |finding| (change, finding)));
        let worst = findings
            .filter(|(_, finding)| finding.grade != Grade::Warning)
            .min_by_key(|(_, finding)| finding.grade);
        let told = |tone, sign: &str, text: &str| Some(Line::of(tone, sign).hang().plain(text));
        match (&self.complaint, worst, setting.map(|setting| &setting.form)) {
            (Some(complaint), ..) => told(Tone::Bad, "✗ ", complaint),
            (_, Some((change, it)), _) if it.grade == Grade::Blocker => {
                told(Tone::Bad, "✗ ", &format!("{} is blocked: {}", change.label(), it.message))
            }
            (.., Some(Form::Choice(choices))) => {
                Some(Line::of(Tone::Dim, format!("one of {}", choices.join(", "))))
            }
            (_, Some((change, it)), _) => {
                told(Tone::Warn, "! ", &format!("{} risk for {}: {}", it.code, change.label(), it.message))
            }
            _ => None,
        }
    }
}

impl Dialog for SettingsEditor {
    fn place(&self) -> Option<Place> {
        self.entry.is_none().then_some(Place::Settings)
    }

    fn input(&mut self, input: Input, behind: Backdrop<'_>) -> Response {
        self.complaint = None;
        let settings = self.settings(behind.scene);
        match (input, &mut self.entry, settings.get(self.cursor.index)) {
            (Input::Command(Command::Open), Some(_), _) => return self.submit(behind.scene),
            (Input::Command(Command::Back), Some(_), _) => self.entry = None,
            (Input::Key(key), Some((_, field)), _) => _ = field.key(key),
            (Input::Paste(text), Some((_, field)), _) => field.paste(&text),
            (Input::Command(Command::Back | Command::Quit), None, _) => return Response::Close,
            (Input::Command(Command::Help), None, _) => return Response::Do(Intent::Command(Command::Help)),
            (Input::Command(Command::Open), None, Some(setting)) => {
                return self.change(setting, behind.scene);
            }
            (Input::Command(Command::Unstage), None, Some(setting)) => return self.stage(setting, None),
            (Input::Command(command), None, _) => _ = self.cursor.step(command, settings.len()),
            (Input::Click(position), None, _) => _ = self.cursor.click(position, settings.len()),
            _ => {}
        }
        Response::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, behind: Backdrop<'_>) {
        let settings = self.settings(behind.scene);
        let frame = centred(area, WIDTH, settings.len() + ENTRY_ROWS + 3);
        let title =
            Line::of(Tone::Strong, format!("Settings of {}", describe_targets(&self.targets, behind)));
        let mut inner = canvas.frame(frame, title, true);
        let list_rows = usize::from(inner.height).saturating_sub(ENTRY_ROWS);
        let list = take_rows(&mut inner, list_rows);
        let window = self
            .cursor
            .window(Rect { y: list.y + 1, height: list.height.saturating_sub(1), ..list }, settings.len());
        if window.len() < settings.len() {
            canvas.bottom_note(
                frame,
                Line::of(Tone::Dim, format!("{} of {}", self.cursor.index + 1, settings.len())),
            );
        }
        let rows = window.map(|index| Row {
            selected: index == self.cursor.index,
            ..self.row(&settings[index], behind.scene)
        });
        let widest =
            settings.iter().map(|it| Line::of(Tone::Plain, it.field.to_string()).width()).max().unwrap_or(0);
        let mut headings =
            [Heading::new("SETTING", widest.min(36), 0), Heading::new("VALUE", WIDTH, 1).squeezable_to(8)];
        fit(&mut headings, usize::from(list.width).saturating_sub(3));
        table(canvas, list, &headings, rows.collect(), self.entry.is_none());
        take_rows(&mut inner, 1);
        if let Some((setting, field)) = &self.entry {
            let field = if setting.form == Form::Secret { &field.masked() } else { field };
            field.draw(
                canvas,
                take_rows(&mut inner, 1),
                Line::of(Tone::Accent, format!("{} = ", setting.field)),
                if setting.form == Form::Path { "a file, or an https URL in S3" } else { "" },
            );
        }
        canvas.lines(inner, self.remark(settings.get(self.cursor.index), behind.scene));
    }

    fn hints(&self, behind: Backdrop<'_>) -> Vec<Hint> {
        if self.entry.is_some() {
            return entry_hints();
        }
        let hints = [(Command::Open, "change"), (Command::Unstage, "unstage"), (Command::Back, "done")];
        hints.map(|(command, does)| hint(behind.scene.keys, command, does)).into()
    }

    fn targets(&self) -> &[ResourceKey] {
        &self.targets
    }
}
