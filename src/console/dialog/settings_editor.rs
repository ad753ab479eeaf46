//! Edits the in-place settings of one resource or many, or their volumes. Each edit is staged at once.

use std::ops::ControlFlow;

use ratatui::layout::Rect;

use super::{
    AppView, Dialog, Input, Intent, Response,
    editor::{Editor, MAX_KEY_WIDTH, WIDTH, blocked},
    resources,
};
use crate::console::{
    keymap::{Command, Mode},
    pane::Scene,
    widget::{Canvas, Heading, Hint, Row, error_text, take_rows, warning, widest},
};
use crate::kinds::instance::volume_settings;
use crate::model::{Field, Form, Grade, MASK, ResourceKey, Setting, Value};
use crate::render::{Line, Tone, diff::shift, words};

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

    fn text(&self, field: &Field) -> String {
        match self {
            Self::Is(value) => field.show(value),
            Self::Mixed => "mixed".to_owned(),
            Self::Unknown => "unknown".to_owned(),
        }
    }
}

pub struct SettingsEditor {
    editor: Editor<Setting>,
    is_for_volumes: bool,
}

impl SettingsEditor {
    pub fn new(targets: Vec<ResourceKey>) -> Self {
        Self { editor: Editor::new(targets), is_for_volumes: false }
    }

    pub fn of_volumes(targets: Vec<ResourceKey>) -> Self {
        Self { is_for_volumes: true, ..Self::new(targets) }
    }

    /// The settings that every target has.
    fn settings(&self, scene: Scene<'_>) -> Vec<Setting> {
        let targets = resources(&self.editor.targets, scene).into_iter();
        let each = targets.map(|it| {
            match (it.instance().filter(|_| self.is_for_volumes), scene.draft.get(it.key())) {
                (Some(instance), staged) => volume_settings(instance, staged, scene.lookup),
                (None, staged) => it.settings(staged, scene.lookup),
            }
        });
        let shared = each.reduce(|shared, next| shared.into_iter().filter(|it| next.contains(it)).collect());
        shared.unwrap_or_default()
    }

    /// As it is now, and as it is staged to be.
    fn values(&self, setting: &Setting, scene: Scene<'_>) -> (Common, Common) {
        let (targets, field) = (&self.editor.targets, &setting.field);
        // Look every value up first, so that all missing reads go out together.
        let now: Vec<_> = targets.iter().map(|key| scene.lookup.value(key, field).value()).collect();
        // A volume's new type brings speeds of its own, which only the plan knows.
        let planned = |key| scene.change(key).filter(|_| self.is_for_volumes)?.after.get(field).cloned();
        let staged = targets.iter().map(|key| scene.draft.get(key)?.get(field).or_else(|| planned(key)));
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
                self.editor.fail(format!("{} has not been read, so it cannot be toggled.", setting.field))
            }
            Form::Flag => {
                return self.stage(setting, Some(Value::Flag(value.and_then(Value::flag) != Some(true))));
            }
            Form::Choice(choices) => {
                let next = choices.iter().skip_while(|choice| Some(choice.as_str()) != text).nth(1);
                return self.stage(setting, next.or(choices.first()).map(|choice| choice.as_str().into()));
            }
            Form::Secret => self.editor.ask(setting.clone(), ""),
            Form::Path if shown == now => self.editor.ask(setting.clone(), ""),
            Form::Path | Form::Number | Form::Text => self.editor.ask(setting.clone(), text.unwrap_or("")),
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
            // It would parse, and is meant as so much more.
            (Form::Number, _) if text.trim().starts_with('+') => {
                self.editor.fail("Give the new total, with no +.".to_owned())
            }
            (Form::Number, Ok(number)) => return self.stage(&setting, Some(Value::Number(number.into()))),
            (Form::Number, Err(_)) => {
                self.editor.fail(format!("{} takes a whole number, zero or more.", setting.field))
            }
            _ => return self.stage(&setting, Some(text.into())),
        }
        Response::Stay
    }

    fn row(&self, setting: &Setting, scene: Scene<'_>) -> Row {
        let (now, after) = self.values(setting, scene);
        let mut edits = self.editor.targets.iter().filter_map(|key| scene.draft.get(key));
        let staged = edits.any(|edit| edit.get(&setting.field).is_some());
        let value = match now {
            _ if staged && setting.form == Form::Secret => shift(MASK, "a new secret"),
            _ if staged || (self.is_for_volumes && now != after) => {
                shift(&now.text(&setting.field), &after.text(&setting.field))
            }
            Common::Is(_) => Line::of(Tone::Plain, now.text(&setting.field)),
            Common::Mixed | Common::Unknown => Line::of(Tone::Dim, now.text(&setting.field)),
        };
        let cells = vec![Line::of(Tone::Plain, setting.field.to_string()), value];
        Row::new(Line::of(Tone::Changed, if staged { " ~ " } else { "   " }), cells)
    }

    /// What the staged changes to volumes cost.
    fn price(&self, scene: Scene<'_>) -> Option<Line> {
        let changes = self.editor.targets.iter().filter_map(|key| scene.change(key));
        let costs = changes
            .filter(|it| self.is_for_volumes && !it.has_blocker())
            .flat_map(|it| it.volume_costs.values());
        let sum = costs.map(|it| it.monthly_difference()).reduce(|a, b| Some(a? + b?))??;
        Some(Line::of(Tone::Strong, format!("{}/month", words::dollar_difference(sum))))
    }

    /// The error, the planner's most severe finding on what is staged, or the setting's choices.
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
    fn mode(&self) -> Option<Mode> {
        self.editor.entry.is_none().then_some(Mode::Settings)
    }

    fn input(&mut self, input: Input, app: AppView<'_>) -> Response {
        let settings = self.settings(app.scene);
        match (self.editor.input(input, settings.len()), settings.get(self.editor.cursor.index)) {
            (ControlFlow::Break(response), _) => response,
            (ControlFlow::Continue(Command::Open), _) if self.editor.entry.is_some() => {
                self.submit(app.scene)
            }
            (ControlFlow::Continue(Command::Open), Some(setting)) => self.change(setting, app.scene),
            (ControlFlow::Continue(Command::Unstage), Some(setting)) => self.stage(setting, None),
            _ => Response::Stay,
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, app: AppView<'_>) {
        let settings = self.settings(app.scene);
        let rows: Vec<_> = settings.iter().map(|setting| self.row(setting, app.scene)).collect();
        let mut headings = [
            Heading::new("SETTING", widest(&rows, 0).min(MAX_KEY_WIDTH), 0),
            Heading::new("VALUE", WIDTH, 1).shrinkable_to(8),
        ];
        let what = if self.is_for_volumes { "Volumes" } else { "Settings" };
        let mut inner = self.editor.draw_table(canvas, area, app, what, &mut headings, rows);
        if let Some((setting, field)) = &self.editor.entry {
            let field = if setting.form == Form::Secret { &field.masked() } else { field };
            let placeholder = if setting.form == Form::Path { "a file, or an https URL in S3" } else { "" };
            field.draw(canvas, take_rows(&mut inner, 1), &format!("{} = ", setting.field), placeholder);
        }
        let remark = self.remark(settings.get(self.editor.cursor.index), app.scene);
        canvas.lines(inner, self.price(app.scene).into_iter().chain(remark));
    }

    fn hints(&self, app: AppView<'_>) -> Vec<Hint> {
        self.editor.hints(app, &[(Command::Open, "change"), (Command::Unstage, "unstage")])
    }

    fn targets(&self) -> &[ResourceKey] {
        &self.editor.targets
    }
}
