//! A menu: a short numbered list, or a long searchable one. Each file here builds one.

mod audits;
mod columns;
mod copy;
mod owner;
mod palette;
mod power;
mod switch;

use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};
use ratatui::layout::Rect;

use super::{AppView, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::{Command, Mode},
    widget::{
        Canvas, Cursor, Heading, Hint, Row, TextField, centred, fit, fixed_hints, number_hint, rows,
        take_rows, widest,
    },
};
use crate::model::ResourceKey;
use crate::render::{Line, Tone};
pub use audits::audits;
pub use columns::{columns, sort};
pub use copy::copy;
pub use owner::{owner, owner_of};
pub use palette::palette;
pub use power::{is_already, power};
pub use switch::switch;

const WIDTH: usize = 74;
const MAX_ROWS: usize = 22;

struct Item {
    /// Its key, or a tick.
    lead: String,
    label: String,
    note: Line,
    /// More words to find it by. `None` for an item made from the search, which always comes last.
    keywords: Option<String>,
    intent: Intent,
}

impl Item {
    fn new(label: impl Into<String>, intent: Intent) -> Self {
        let (label, keywords) = (label.into(), Some(String::new()));
        Self { lead: String::new(), label, note: Line::default(), keywords, intent }
    }

    fn lead(self, lead: impl Into<String>) -> Self {
        Self { lead: lead.into(), ..self }
    }

    fn tick(self, is_ticked: bool) -> Self {
        self.lead(if is_ticked { "✓" } else { " " })
    }

    fn note(self, note: Line) -> Self {
        Self { note, ..self }
    }

    fn also_found_by(self, keywords: impl Into<String>) -> Self {
        Self { keywords: Some(keywords.into()), ..self }
    }

    fn always_shown(self) -> Self {
        Self { keywords: None, ..self }
    }
}

/// Returns the items for what has been typed. It is asked at every frame, so counts stay current.
type Items = Box<dyn Fn(&str, AppView<'_>) -> Vec<Item>>;

pub struct Menu {
    title: String,
    items: Items,
    search: Option<TextField>,
    cursor: Cursor,
    targets: Vec<ResourceKey>,
    /// What picking does, if the menu stays open after it.
    toggles: Option<&'static str>,
    /// The most items that it has shown, so that it holds still during a search.
    tallest: usize,
    /// Whether a search with no literal match falls back to a fuzzy match on keywords. Not for a menu that
    /// makes an item of what is typed, since a chance match would come before it.
    fuzzy: bool,
}

impl Menu {
    fn numbered(title: impl Into<String>, items: impl Fn(&str, AppView<'_>) -> Vec<Item> + 'static) -> Self {
        Self {
            title: title.into(),
            items: Box::new(items),
            search: None,
            cursor: Cursor::default(),
            targets: Vec::new(),
            toggles: None,
            tallest: 1,
            fuzzy: false,
        }
    }

    fn searched(title: impl Into<String>, items: impl Fn(&str, AppView<'_>) -> Vec<Item> + 'static) -> Self {
        Self { search: Some(TextField::default()), ..Self::numbered(title, items) }
    }

    fn shown(&self, app: AppView<'_>) -> Vec<Item> {
        let Some(search) = &self.search else {
            let items = (self.items)("", app).into_iter().zip(1..);
            return items.map(|(item, number): (_, u8)| item.lead(number.to_string())).collect();
        };
        let text = search.text().trim();
        let literal = self.matching(text, AtomKind::Substring, app);
        if literal.is_empty() && self.fuzzy { self.matching(text, AtomKind::Fuzzy, app) } else { literal }
    }

    fn matching(&self, text: &str, kind: AtomKind, app: AppView<'_>) -> Vec<Item> {
        let pattern = Pattern::new(text, CaseMatching::Ignore, Normalization::Smart, kind);
        let (mut matcher, mut letters) = (Matcher::new(Config::DEFAULT), Vec::new());
        let score = |item: Item| {
            let Some(keywords) = &item.keywords else { return Some((0, item)) };
            let is_text = |name: &str| name.eq_ignore_ascii_case(text);
            let exact =
                u32::from(!text.is_empty() && (is_text(&item.label) || keywords.split(',').any(is_text)));
            let words =
                if kind == AtomKind::Fuzzy { keywords.clone() } else { format!("{keywords} {}", item.label) };
            Some((pattern.score(Utf32Str::new(&words, &mut letters), &mut matcher)? + 1 + exact * 1000, item))
        };
        let mut scored: Vec<_> = (self.items)(text, app).into_iter().filter_map(score).collect();
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        scored.into_iter().map(|(_, item)| item).collect()
    }

    fn pick(&self, item: Option<&Item>) -> Response {
        match item.map(|item| item.intent.clone()) {
            Some(intent) if self.toggles.is_some() => Response::Do(intent),
            Some(intent) => Response::CloseAnd(intent),
            None => Response::Stay,
        }
    }
}

impl Dialog for Menu {
    fn mode(&self) -> Option<Mode> {
        self.search.is_none().then_some(Mode::Pager)
    }

    fn input(&mut self, input: Input, app: AppView<'_>) -> Response {
        let items = self.shown(app);
        match (input, &mut self.search) {
            (Input::Command(Command::Back | Command::Quit), _) => return Response::Close,
            (Input::Command(Command::Open), _) => return self.pick(items.get(self.cursor.index)),
            (Input::Command(command), _) => _ = self.cursor.step(command, items.len()),
            (Input::Click(position), _) if self.cursor.click(position, items.len()) => {
                return self.pick(items.get(self.cursor.index));
            }
            (input, None) => return self.pick(input.pick().and_then(|index| items.get(index))),
            (input, Some(search)) => {
                if input.type_into(search) {
                    self.cursor.index = 0;
                }
            }
        }
        Response::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, app: AppView<'_>) {
        let items = self.shown(app);
        self.tallest = self.tallest.max(items.len()).min(MAX_ROWS);
        let search_rows = if self.search.is_some() { 2 } else { 0 };
        let frame = centred(area, WIDTH, self.tallest + search_rows + 2);
        let mut inner = canvas.dialog(frame, &self.title);
        if let Some(search) = &self.search {
            search.draw(canvas, take_rows(&mut inner, search_rows), " / ", "type to search");
        }
        if items.is_empty() {
            canvas.line(inner, Line::of(Tone::Dim, " Nothing matches."));
        }
        let (count, window) = (items.len(), self.cursor.window(inner, items.len()));
        let row = |(index, item): (usize, Item)| {
            let cells = vec![Line::of(Tone::Accent, item.lead), Line::of(Tone::Plain, item.label), item.note];
            Row { selected: index == self.cursor.index, ..Row::new(Line::of(Tone::Plain, " "), cells) }
        };
        let mut all: Vec<_> = items.into_iter().enumerate().map(row).collect();
        let heading = |column| Heading::new("", widest(&all, column), column);
        let mut headings = [heading(0), heading(1).shrinkable_to(30), heading(2).shrinkable_to(8)];
        fit(&mut headings, usize::from(inner.width).saturating_sub(1));
        rows(canvas, inner, &headings, all.drain(window), true);
        canvas.bottom_note(frame, self.cursor.note(count));
    }

    fn hints(&self, app: AppView<'_>) -> Vec<Hint> {
        let keys = app.scene.keys;
        if self.search.is_none() {
            let (open, back) =
                (keys.hint(Command::Open, "pick this one"), keys.hint(Command::Back, "cancel"));
            return vec![number_hint(self.tallest, "pick"), open, back];
        }
        let (enter, esc) = self.toggles.map_or(("pick", "cancel"), |does| (does, "done"));
        fixed_hints(&[("↑↓", "move"), ("enter", enter), ("esc", esc)])
    }

    fn targets(&self) -> &[ResourceKey] {
        &self.targets
    }
}
