//! Edits the in-place settings of one resource or many. Each edit is staged at once.

use std::ops::ControlFlow;

use ratatui::layout::Rect;

use super::{
    Backdrop, Dialog, Input, Intent, Response,
    editor::{Editor, WIDEST_KEY, WIDTH, blocked},
    resources,
};
use crate::console::{
    keymap::{Command, Place},
    pane::Scene,
    widget::{Canvas, Heading, Hint, Row, error_text, take_rows, warning},
};
use crate::model::{Form, Grade, Known, MASK, ResourceKey, Setting, Value};
use crate::render::{Line, Tone, diff::shift};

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
    editor: Editor<Setting>,
}

impl SettingsEditor {
    pub fn new(targets: Vec<ResourceKey>) -> Self {
        Self { editor: Editor::new(targets) }
    }

    /// Those that every target has.
    fn settings(&self, scene: Scene<'_>) -> Vec<Setting> {
        let each = resources(&self.editor.targets, scene)
            .into_iter()
            .map(|it| it.settings(scene.draft.get(it.key()), scene.lookup));
        each.reduce(|shared, next| shared.into_iter().filter(|it| next.contains(it)).collect())
            .unwrap_or_default()
    }

    /// As it is now, and as it is staged to be.
    fn values(&self, setting: &Setting, scene: Scene<'_>) -> (Common, Common) {
        // All are asked for before any is judged, so that they are read together.
        let now: Vec<_> = self
            .editor
            .targets
            .iter()
            .map(|key| scene.lookup.value(key, &setting.field))
            .map(Known::value)
            .collect();
        let staged = self
            .editor
            .targets
            .iter()
            .map(|key| scene.draft.get(key).and_then(|edit| edit.get(&setting.field)));
        let after = Common::of(staged.zip(&now).map(|(staged, now)| staged.or_else(|| now.clone())));
        (Common::of(now.into_iter()), after)
    }

    fn stage(&mut self, setting: &Setting, value: Option<Value>) -> Response {
        self.editor.entry = None;
        let value = value.map(|value| setting.field.value_type().convert(value));
        Response::Do(Intent::Set(self.editor.targets.clone(), setting.field.clone(), value))
    }

    fn change(&mut self, setting: &Setting, scene: Scene<'_>) -> Response {
        let (now, shown) = self.values(setting, scene);
        let value = if let Common::Is(value) = &shown { Some(value) } else { None };
        let text = value.and_then(Value::as_typed);
        let text = text.as_deref();
        match &setting.form {
            Form::Flag if shown == Common::Unknown => {
                self.editor.error_text =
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
            Form::Secret => self.editor.ask(setting.clone(), ""),
            Form::Path if shown == now => self.editor.ask(setting.clone(), ""),
            Form::Path | Form::Number | Form::Text => {
                self.editor.ask(setting.clone(), text.unwrap_or_default())
            }
        }
        Response::Stay
    }

    fn submit(&mut self, scene: Scene<'_>) -> Response {
        let Some((setting, field)) = self.editor.entry.clone() else { return Response::Stay };
        let text = field.text().trim();
        match (&setting.form, text.parse::<u32>()) {
            (Form::Secret | Form::Path, _) if text.is_empty() => self.editor.entry = None,
            (Form::Secret, _) => return self.stage(&setting, Some(field.text().into())),
            // A stray Enter must not blank values that were never shown.
            _ if text.is_empty()
                && !matches!(self.values(&setting, scene).1, Common::Is(shown) if shown.as_typed().is_some()) =>
            {
                self.editor.entry = None
            }
            (Form::Number, Ok(number)) => return self.stage(&setting, Some(Value::Number(number.into()))),
            (Form::Number, Err(_)) => {
                self.editor.error_text =
                    Some(format!("{} takes a whole number, zero or more.", setting.field))
            }
            _ => return self.stage(&setting, Some(text.into())),
        }
        Response::Stay
    }

    fn row(&self, setting: &Setting, scene: Scene<'_>) -> Row {
        let (now, after) = self.values(setting, scene);
        let staged = self
            .editor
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
        let findings = self.editor.findings(scene).filter(|(_, finding)| finding.grade != Grade::Warning);
        let worst = findings.min_by_key(|(_, finding)| finding.grade);
        match (&self.editor.error_text, worst, setting.map(|setting| &setting.form)) {
            (Some(text), ..) => Some(error_text(text)),
            (_, Some((change, it)), _) if it.grade == Grade::Blocker => Some(error_text(blocked(change, it))),
            (.., Some(Form::Choice(choices))) => {
                Some(Line::of(Tone::Dim, format!("one of {}", choices.join(", "))))
            }
            (_, Some((change, it)), _) => {
                Some(warning(format!("{} risk for {}: {}", it.code, change.label(), it.message)))
            }
            _ => None,
        }
    }
}

impl Dialog for SettingsEditor {
    fn place(&self) -> Option<Place> {
        self.editor.entry.is_none().then_some(Place::Settings)
    }

    fn input(&mut self, input: Input, behind: Backdrop<'_>) -> Response {
        let settings = self.settings(behind.scene);
        match (self.editor.input(input, settings.len()), settings.get(self.editor.cursor.index)) {
            (ControlFlow::Break(response), _) => response,
            (ControlFlow::Continue(Command::Open), _) if self.editor.entry.is_some() => {
                self.submit(behind.scene)
            }
            (ControlFlow::Continue(Command::Open), Some(setting)) => self.change(setting, behind.scene),
            (ControlFlow::Continue(Command::Unstage), Some(setting)) => self.stage(setting, None),
            _ => Response::Stay,
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, behind: Backdrop<'_>) {
        let settings = self.settings(behind.scene);
        let rows: Vec<_> = settings.iter().map(|setting| self.row(setting, behind.scene)).collect();
        let widest = rows.iter().map(|row| row.cells[0].width()).max().unwrap_or(0);
        let mut headings = [
            Heading::new("SETTING", widest.min(WIDEST_KEY), 0),
            Heading::new("VALUE", WIDTH, 1).squeezable_to(8),
        ];
        let mut inner = self.editor.draw_table(canvas, area, behind, "Settings", &mut headings, rows);
        if let Some((setting, field)) = &self.editor.entry {
            let field = if setting.form == Form::Secret { &field.masked() } else { field };
            field.draw(
                canvas,
                take_rows(&mut inner, 1),
                Line::of(Tone::Accent, format!("{} = ", setting.field)),
                if setting.form == Form::Path { "a file, or an https URL in S3" } else { "" },
            );
        }
        canvas.lines(inner, self.remark(settings.get(self.editor.cursor.index), behind.scene));
    }

    fn hints(&self, behind: Backdrop<'_>) -> Vec<Hint> {
        self.editor.hints(behind, &[(Command::Open, "change"), (Command::Unstage, "unstage")])
    }

    fn targets(&self) -> &[ResourceKey] {
        &self.editor.targets
    }
}
