//! One stack, a tab for each of its parts.

use ratatui::layout::Rect;

use super::{Backdrop, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::{Command, Place},
    pane::Scene,
    widget::{
        Canvas, Cursor, Heading, Hint, Row, Scroller, error_lines, fixed_hint, hint, rows, scroll_hint,
        spinner, take_rows,
    },
};
use crate::kinds::{
    Kind,
    stack::{Stack, StackRead, Waiting},
};
use crate::model::{Known, Protection, Read, ResourceKey};
use crate::render;
use crate::render::{
    Line, Tone,
    stack::{Link, Part, Rows},
};

pub struct StackView {
    key: ResourceKey,
    tab: usize,
    /// The change set that is open, in place of their list.
    change_set: Option<String>,
    /// A detection takes AWS a while, so passing over its tab starts none.
    wants_drift: bool,
    cursor: Cursor,
    scroller: Scroller,
}

impl StackView {
    pub fn new(key: ResourceKey, part: Part) -> Self {
        Self {
            key,
            tab: Part::ALL.iter().position(|(it, _)| *it == part).unwrap_or(0),
            change_set: None,
            wants_drift: false,
            cursor: Cursor::default(),
            scroller: Scroller::default(),
        }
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

    /// An error is what to say instead.
    fn content(&self, scene: Scene<'_>) -> Result<Rows, Vec<Line>> {
        let say = |text: String| vec![Line::of(Tone::Dim, text)];
        let (part, name) = Part::ALL[self.tab];
        let Some(stack) = scene.lookup.stack(&self.key).value().flatten() else {
            return Err(say("This stack is gone.".into()));
        };
        let stack = &Stack {
            termination_protection: scene.lookup.protection(&self.key, Protection::Termination).value(),
            ..stack.clone()
        };
        let content = match &self.change_set {
            Some(set) => render::stack::change_set(stack, set, scene.lookup)
                .map(|lines| lines.into_iter().flatten().map(|line| (line, None)).collect()),
            None if part == Part::Drift && !self.wants_drift => {
                let (last, key) =
                    (stack.drift.as_deref().unwrap_or("NOT_CHECKED"), scene.keys.label(Command::Open));
                return Err(say(format!(
                    "Last result: {last}. Press {key} to compare the resources with the template now."
                )));
            }
            None => render::stack::part(part, stack, scene.lookup),
        };
        match content {
            Known::Unread if part == Part::Drift => {
                Err(say(format!("{} Detecting drift…", spinner(scene.now))))
            }
            Known::Unread => Err(say("Reading…".into())),
            Known::Failed(error) => Err(error_lines(
                &error.to_error(&format!("read its {name}")),
                &[hint(scene.keys, Command::Refresh, "try again")],
            )),
            Known::Is(rows) if rows.is_empty() && self.change_set.is_some() => {
                Err(say("It is no longer waiting.".into()))
            }
            Known::Is(rows) if rows.is_empty() => Err(say(format!("It has no {name}."))),
            Known::Is(rows) => Ok(rows),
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
        match self.link(scene) {
            Some(Link::ChangeSet(name)) => {
                Response::CloseAnd(Intent::ChangeSet(self.key.clone(), waiting(name)))
            }
            _ => Response::Stay,
        }
    }

    /// Numbers show only where there is room for them.
    fn tabs(&self, width: usize, scene: Scene<'_>) -> Line {
        let waiting = scene.lookup.change_sets(&self.key).value().map_or(0, <[_]>::len);
        let line = |gap: &str, numbered: bool| {
            Part::ALL.iter().enumerate().fold(Line::default(), |line, (tab, (part, name))| {
                let number = if numbered { format!("{} ", tab + 1) } else { String::new() };
                let (tone, name) = if tab == self.tab {
                    (Tone::Changed, name.to_uppercase())
                } else {
                    (Tone::Plain, (*name).to_owned())
                };
                let name = name.replace(' ', "-");
                let mark = if *part == Part::ChangeSets && waiting > 0 { "•" } else { "" };
                line.add(Tone::Dim, number).add(tone, name).add(Tone::Warn, mark).plain(gap)
            })
        };
        let fitting = [line("   ", true), line("  ", false)].into_iter().find(|line| line.width() <= width);
        fitting.unwrap_or_else(|| line(" ", false))
    }
}

impl Dialog for StackView {
    fn place(&self) -> Option<Place> {
        Some(Place::Stack)
    }

    fn input(&mut self, input: Input, behind: Backdrop<'_>) -> Response {
        let scene = behind.scene;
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

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, behind: Backdrop<'_>) {
        let scene = behind.scene;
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
                let row = |index: usize| Row {
                    cells: vec![all[index].0.clone()],
                    selected: index == self.cursor.index,
                    ..Row::default()
                };
                rows(canvas, inner, &[Heading::new("", inner.width.into(), 0)], window.map(row), true);
                canvas.bottom_note(area, self.cursor.note(all.len()));
            }
            content => {
                self.scroller.set(
                    content.map_or_else(|said| said, |rows| rows.into_iter().map(|(line, _)| line).collect()),
                );
                self.scroller.draw(canvas, area, inner);
            }
        }
    }

    fn hints(&self, behind: Backdrop<'_>) -> Vec<Hint> {
        let keys = behind.scene.keys;
        let mut hints = match self.link(behind.scene) {
            Some(Link::ChangeSet(_)) => {
                let view = self.is_list().then(|| hint(keys, Command::Open, "view"));
                view.into_iter()
                    .chain([hint(keys, Command::Execute, "execute"), hint(keys, Command::Discard, "discard")])
                    .collect()
            }
            Some(Link::Resource(key)) => {
                vec![hint(keys, Command::Open, &format!("go to the {}", key.kind.noun()))]
            }
            None if self.part() == Part::Drift => vec![hint(keys, Command::Open, "detect drift")],
            None => Vec::new(),
        };
        hints.extend([
            hint(keys, Command::NextTab, "next part"),
            fixed_hint(&format!("1-{}", Part::ALL.len()), "part"),
            scroll_hint(keys),
        ]);
        hints.extend([hint(keys, Command::Refresh, "read again"), hint(keys, Command::Back, "back")]);
        hints
    }

    fn targets(&self) -> &[ResourceKey] {
        std::slice::from_ref(&self.key)
    }

    fn follows(&self) -> Vec<Read> {
        let live = match self.part() {
            Part::Events => Some(StackRead::Events),
            Part::ChangeSets => {
                Some(self.change_set.clone().map_or(StackRead::ChangeSets, StackRead::ChangeSet))
            }
            Part::Resources => Some(StackRead::Resources),
            _ => None,
        };
        live.into_iter()
            .flat_map(|read| [Read::Stack(self.key.clone(), read), Read::Resource(self.key.clone())])
            .collect()
    }
}
