//! A list to pick from: short and numbered, or long and searched. Each file here fills one.

mod audits;
mod columns;
mod copy;
mod palette;
mod power;
mod switch;

use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};
use ratatui::layout::Rect;

use super::{Backdrop, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::{Command, Place},
    widget::{
        Canvas, Cursor, Heading, Hint, Row, TextField, centred, fit, fixed_hint, hint, rows, take_rows,
    },
};
use crate::model::ResourceKey;
use crate::render::{Line, Tone};
pub use audits::audits;
pub use columns::{columns, sort};
pub use copy::copy;
pub use palette::palette;
pub use power::{is_already, power};
pub use switch::switch;

const WIDTH: usize = 74;
const MOST_ROWS: usize = 22;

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
        Self {
            lead: String::new(),
            label: label.into(),
            note: Line::default(),
            keywords: Some(String::new()),
            intent,
        }
    }

    fn lead(self, lead: impl Into<String>) -> Self {
        Self { lead: lead.into(), ..self }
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

/// Gives the items for what has been typed. It is asked at every frame, so counts stay current.
type Items = Box<dyn Fn(&str, Backdrop<'_>) -> Vec<Item>>;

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
    fuzzy: bool,
}

impl Menu {
    fn numbered(title: impl Into<String>, items: impl Fn(&str, Backdrop<'_>) -> Vec<Item> + 'static) -> Self {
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

    fn searched(title: impl Into<String>, items: impl Fn(&str, Backdrop<'_>) -> Vec<Item> + 'static) -> Self {
        Self { search: Some(TextField::default()), ..Self::numbered(title, items) }
    }

    /// What is found nowhere as typed is then matched loosely with keywords.
    /// Not for a menu that makes an item of what is typed: a chance match would come before it.
    fn fuzzy(self) -> Self {
        Self { fuzzy: true, ..self }
    }

    fn about(self, targets: Vec<ResourceKey>) -> Self {
        Self { targets, ..self }
    }

    fn starting_at(mut self, index: usize) -> Self {
        self.cursor.index = index;
        self
    }

    fn staying_open(self, picking_does: &'static str) -> Self {
        Self { toggles: Some(picking_does), ..self }
    }

    fn shown(&self, behind: Backdrop<'_>) -> Vec<Item> {
        let Some(search) = &self.search else {
            let items = (self.items)("", behind).into_iter().zip(1..);
            return items.map(|(item, number): (_, u8)| item.lead(number.to_string())).collect();
        };
        let literal = self.matching(search.text().trim(), AtomKind::Substring, behind);
        if literal.is_empty() && self.fuzzy {
            self.matching(search.text().trim(), AtomKind::Fuzzy, behind)
        } else {
            literal
        }
    }

    fn matching(&self, text: &str, kind: AtomKind, behind: Backdrop<'_>) -> Vec<Item> {
        let pattern = Pattern::new(text, CaseMatching::Ignore, Normalization::Smart, kind);
        let (mut matcher, mut letters) = (Matcher::new(Config::DEFAULT), Vec::new());
        let score = |item: Item| {
            let Some(keywords) = &item.keywords else { return Some((0, item)) };
            let exact = u32::from(
                !text.is_empty()
                    && keywords
                        .split(',')
                        .chain([item.label.as_str()])
                        .any(|it| it.eq_ignore_ascii_case(text)),
            );
            let words =
                if kind == AtomKind::Fuzzy { keywords.clone() } else { format!("{keywords} {}", item.label) };
            Some((pattern.score(Utf32Str::new(&words, &mut letters), &mut matcher)? + 1 + exact * 1000, item))
        };
        let mut scored: Vec<_> = (self.items)(text, behind).into_iter().filter_map(score).collect();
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
    fn place(&self) -> Option<Place> {
        self.search.is_none().then_some(Place::Reading)
    }

    fn input(&mut self, input: Input, behind: Backdrop<'_>) -> Response {
        let items = self.shown(behind);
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

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, behind: Backdrop<'_>) {
        let items = self.shown(behind);
        self.tallest = self.tallest.max(items.len()).min(MOST_ROWS);
        let search_rows = if self.search.is_some() { 2 } else { 0 };
        let frame = centred(area, WIDTH, self.tallest + search_rows + 2);
        let mut inner = canvas.frame(frame, Line::of(Tone::Strong, &self.title), true);
        if let Some(search) = &self.search {
            search.draw(
                canvas,
                take_rows(&mut inner, search_rows),
                Line::of(Tone::Accent, " / "),
                "type to search",
            );
        }
        if items.is_empty() {
            canvas.line(inner, Line::of(Tone::Dim, " Nothing matches."));
        }
        let cells = |item: &Item| {
            vec![Line::of(Tone::Accent, &item.lead), Line::of(Tone::Plain, &item.label), item.note.clone()]
        };
        let cells: Vec<_> = items.iter().map(cells).collect();
        let heading = |column: usize| {
            Heading::new("", cells.iter().map(|row| row[column].width()).max().unwrap_or(0), column)
        };
        let mut headings = [heading(0), heading(1).squeezable_to(30), heading(2).squeezable_to(8)];
        // An empty column would be dropped, and shift the cells after it.
        let skip = usize::from(headings[0].width == 0);
        fit(&mut headings[skip..], usize::from(inner.width).saturating_sub(1));
        let window = self.cursor.window(inner, items.len());
        let row = |index: usize| Row {
            gutter: Line::of(Tone::Plain, " "),
            cells: cells[index][skip..].to_vec(),
            tail: None,
            selected: index == self.cursor.index,
        };
        rows(canvas, inner, &headings[skip..], window.map(row), true);
        canvas.bottom_note(frame, self.cursor.note(items.len()));
    }

    fn hints(&self, behind: Backdrop<'_>) -> Vec<Hint> {
        let keys = behind.scene.keys;
        match (&self.search, self.toggles) {
            (None, _) => vec![
                fixed_hint(
                    &if self.tallest > 1 { format!("1-{}", self.tallest) } else { "1".to_owned() },
                    "pick",
                ),
                hint(keys, Command::Open, "pick this one"),
                hint(keys, Command::Back, "cancel"),
            ],
            (Some(_), does) => vec![
                fixed_hint("↑↓", "move"),
                fixed_hint("enter", does.unwrap_or("pick")),
                fixed_hint("esc", if does.is_some() { "done" } else { "cancel" }),
            ],
        }
    }

    fn targets(&self) -> &[ResourceKey] {
        &self.targets
    }
}
