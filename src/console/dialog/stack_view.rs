//! The dialog of one stack, with a tab for each of its parts.

use ratatui::layout::Rect;

use super::{AppView, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::{Command, Mode},
    pane::Scene,
    widget::{Canvas, Cursor, Heading, Hint, Row, Scroller, number_hint, rows, spinner, take_rows},
};
use crate::kinds::{
    Kind,
    stack::{Stack, StackRead, Waiting},
};
use crate::model::{Known, Protection, Read, ResourceKey};
use crate::render::{
    self, Line, Tone,
    stack::{Link, Part, Rows},
};

#[derive(Default)]
pub struct StackView {
    key: ResourceKey,
    tab: usize,
    /// The change set that is open, in place of their list.
    change_set: Option<String>,
    /// Drift detection is slow, so passing over its tab does not start one.
    wants_drift: bool,
    cursor: Cursor,
    scroller: Scroller,
}

impl StackView {
    pub fn new(key: ResourceKey, part: Part) -> Self {
        let tab = Part::ALL.iter().position(|(it, _)| *it == part).unwrap_or(0);
        Self { key, tab, ..Self::default() }
    }

    fn part(&self) -> Part {
        Part::ALL[self.tab].0
    }

    fn go_to(&mut self, tab: usize) {
        (self.tab, self.change_set) = (tab % Part::ALL.len(), None);
        (self.cursor, self.scroller) = Default::default();
    }

    /// Rows to pick from, or else text to scroll.
    fn is_list(&self) -> bool {
        matches!(self.part(), Part::Resources | Part::ChangeSets) && self.change_set.is_none()
    }

    /// `Err` holds a message to show in place of the rows.
    fn content(&self, scene: Scene<'_>) -> Result<Rows, Vec<Line>> {
        let message = |text: &str| Err(vec![Line::of(Tone::Dim, text)]);
        let (part, name) = Part::ALL[self.tab];
        let stack = match scene.lookup.stack(&self.key) {
            Known::Is(Some(stack)) => stack,
            Known::Is(None) => return message("This stack is gone."),
            // A cached row has too little of the stack to show here.
            Known::Unread => return message("Waiting for AWS…"),
            Known::Failed(error) => return Err(scene.retryable_error(&error.to_error("read the stack"))),
        };
        let termination_protection = scene.lookup.protection(&self.key, Protection::Termination).value();
        let stack = &Stack { termination_protection, ..stack.clone() };
        let content = match &self.change_set {
            Some(set) => render::stack::change_set(stack, set, scene.lookup)
                .map(|lines| lines.into_iter().flatten().map(|line| (line, None)).collect()),
            None if part == Part::Drift && !self.wants_drift => {
                let (last, key) =
                    (stack.drift.as_deref().unwrap_or("NOT_CHECKED"), scene.keys.label(Command::Open));
                let offer = format!("Press {key} to compare the resources with the template now.");
                return message(&format!("Last result: {last}. {offer}"));
            }
            None => render::stack::part(part, stack, scene.lookup),
        };
        match content {
            Known::Unread if part == Part::Drift => {
                message(&format!("{} Detecting drift…", spinner(scene.now)))
            }
            Known::Unread => message("Reading…"),
            Known::Failed(error) => Err(scene.retryable_error(&error.to_error(&format!("read its {name}")))),
            Known::Is(rows) if !rows.is_empty() => Ok(rows),
            Known::Is(_) if self.change_set.is_some() => message("It is no longer waiting."),
            Known::Is(_) => message(&format!("It has no {name}.")),
        }
    }

    fn link(&self, scene: Scene<'_>) -> Option<Link> {
        let selected = || self.content(scene).ok()?.into_iter().nth(self.cursor.index)?.1;
        self.change_set.clone().map(Link::ChangeSet).or_else(selected)
    }

    fn open(&mut self, scene: Scene<'_>) -> Response {
        match self.link(scene) {
            Some(Link::ChangeSet(name)) => {
                (self.change_set, self.scroller) = (Some(name), Scroller::default())
            }
            Some(Link::Resource(key)) if key.kind == Kind::Stack => {
                return Response::Do(Intent::ShowStack(key));
            }
            Some(Link::Resource(key)) => return Response::CloseAnd(Intent::GoTo(key)),
            None if self.part() == Part::Drift => {
                self.wants_drift = true;
                return Response::Do(Intent::Reread(Read::Stack(self.key.clone(), StackRead::Drift)));
            }
            None if self.part() == Part::Overview => return Response::Close,
            None => {}
        }
        Response::Stay
    }

    fn stage(&self, waiting: fn(String) -> Waiting, scene: Scene<'_>) -> Response {
        let Some(Link::ChangeSet(name)) = self.link(scene) else { return Response::Stay };
        Response::CloseAnd(Intent::ChangeSet(self.key.clone(), waiting(name)))
    }

    /// Numbers show only where there is room for them.
    fn tabs(&self, width: usize, scene: Scene<'_>) -> Line {
        let waiting = scene.lookup.change_sets(&self.key).value().map_or(0, <[_]>::len);
        let line = |gap: &str, numbered: bool| {
            Part::ALL.iter().enumerate().fold(Line::default(), |line, (tab, (part, name))| {
                let number = if numbered { format!("{} ", tab + 1) } else { String::new() };
                let name = name.replace(' ', "-");
                let (tone, name) =
                    if tab == self.tab { (Tone::Changed, name.to_uppercase()) } else { (Tone::Plain, name) };
                let mark = if *part == Part::ChangeSets && waiting > 0 { "•" } else { "" };
                line.add(Tone::Dim, number).add(tone, name).add(Tone::Warn, mark).plain(gap)
            })
        };
        let fitting = [line("   ", true), line("  ", false)].into_iter().find(|line| line.width() <= width);
        fitting.unwrap_or_else(|| line(" ", false))
    }
}

impl Dialog for StackView {
    fn mode(&self) -> Option<Mode> {
        Some(Mode::Stack)
    }

    fn input(&mut self, input: Input, app: AppView<'_>) -> Response {
        let scene = app.scene;
        let count = self.content(scene).map_or(0, |rows| rows.len());
        match input {
            Input::Command(Command::Back) if self.change_set.is_some() => self.change_set = None,
            Input::Command(Command::Back | Command::Quit) => return Response::Close,
            Input::Command(Command::Help) => return Response::Do(Intent::Command(Command::Help)),
            Input::Command(Command::NextTab) => self.go_to(self.tab + 1),
            Input::Command(Command::PreviousTab) => self.go_to(self.tab + Part::ALL.len() - 1),
            Input::Command(Command::Open) => return self.open(scene),
            Input::Command(Command::Refresh) if self.part() == Part::Drift => return self.open(scene),
            Input::Command(Command::Refresh) => return Response::Do(Intent::RereadStacks),
            Input::Command(Command::EditStack) => return Response::Do(Intent::EditStack(self.key.clone())),
            Input::Command(Command::Execute) => return self.stage(Waiting::Execute, scene),
            Input::Command(Command::Discard) => return self.stage(Waiting::Discard, scene),
            Input::Command(command) if self.is_list() => _ = self.cursor.step(command, count),
            Input::Command(command) => _ = self.scroller.step(command),
            Input::Key(_) => {
                if let Some(tab) = input.pick().filter(|tab| *tab < Part::ALL.len()) {
                    self.go_to(tab);
                }
            }
            Input::Click(position) if self.is_list() => _ = self.cursor.click(position, count),
            Input::Click(_) | Input::Paste(_) => {}
        }
        Response::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, app: AppView<'_>) {
        let scene = app.scene;
        let status =
            scene.lookup.stack(&self.key).value().flatten().map(|stack| render::stack::status(&stack.status));
        let title =
            Line::of(Tone::Strong, Stack::name_in(&self.key.id)).plain("  ").join(status.unwrap_or_default());
        let mut inner = canvas.frame(area, title, true);
        let tabs = self.tabs(usize::from(inner.width) + 1, scene);
        canvas.line(take_rows(&mut inner, 2), tabs.trimmed());
        match self.content(scene) {
            Ok(all) if self.is_list() => {
                let window = self.cursor.window(inner, all.len());
                let cell = |index: usize| Row::new(Line::default(), vec![all[index].0.clone()]);
                let row = |index| Row { selected: index == self.cursor.index, ..cell(index) };
                rows(canvas, inner, &[Heading::new("", inner.width.into(), 0)], window.map(row), true);
                canvas.bottom_note(area, self.cursor.note(all.len()));
            }
            content => {
                let lines = content.map(|rows| rows.into_iter().map(|(line, _)| line).collect());
                self.scroller.set(lines.unwrap_or_else(|message| message));
                self.scroller.draw(canvas, area, inner);
            }
        }
    }

    fn hints(&self, app: AppView<'_>) -> Vec<Hint> {
        let keys = app.scene.keys;
        let link = self.link(app.scene);
        let is_change_set = matches!(link, Some(Link::ChangeSet(_)));
        let open = match link {
            Some(Link::ChangeSet(_)) => keys.hint_if(self.is_list(), Command::Open, "view"),
            Some(Link::Resource(key)) => keys.hint(Command::Open, &format!("go to the {}", key.kind.noun())),
            None => keys.hint_if(self.part() == Part::Drift, Command::Open, "detect drift"),
        };
        vec![
            open,
            keys.hint_if(is_change_set, Command::Execute, "execute"),
            keys.hint_if(is_change_set, Command::Discard, "discard"),
            keys.hint_if(self.part() == Part::Parameters, Command::EditStack, "edit"),
            keys.hint(Command::NextTab, "next tab"),
            number_hint(Part::ALL.len(), "go to one"),
            keys.scroll_hint(),
            keys.hint(Command::Refresh, "read again"),
            keys.hint(Command::Back, "back"),
        ]
    }

    fn targets(&self) -> &[ResourceKey] {
        std::slice::from_ref(&self.key)
    }

    fn follows(&self) -> Vec<Read> {
        let read = match self.part() {
            Part::Events => StackRead::Events,
            Part::ChangeSets => self.change_set.clone().map_or(StackRead::ChangeSets, StackRead::ChangeSet),
            Part::Resources => StackRead::Resources,
            _ => return Vec::new(),
        };
        vec![Read::Stack(self.key.clone(), read), Read::Resource(self.key.clone())]
    }
}
