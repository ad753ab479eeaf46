//! Ready-made and saved filters, each with the number of rows that it would show.

use std::collections::BTreeMap;

use super::{Item, Menu};
use crate::console::{
    dialog::Intent,
    pane::{Count, ResourcePane, view},
};
use crate::query::Filter;
use crate::render::{Line, Tone};

/// An audit narrows the filter in force, and takes the place of any audit that is part of it.
pub fn audits(
    pane: &ResourcePane,
    from_config: BTreeMap<String, String>,
    saved: BTreeMap<String, String>,
) -> Menu {
    let audits = view(pane.kind).audits;
    let standing = pane.filter_text().trim().to_owned();
    let is_audit = |word: &str| {
        word.trim_start_matches('"').starts_with("!tag:") && !word.contains('=')
            || audits.iter().any(|(_, term)| *term == word)
    };
    let base = Filter::words(&standing).filter(|word| !is_audit(word)).collect::<Vec<_>>().join(" ");
    let title = if base.is_empty() {
        "Audits and saved filters".to_owned()
    } else {
        format!("Audits within /{base}")
    };
    Menu::searched(title, move |typed, behind| {
        let pane = behind.panes.list();
        let item = |label: String, text: String| {
            let count = pane.judge(&Filter::parse(&text), behind.scene.lookup, behind.scene.draft, |_| {});
            Item::new(label, Intent::Filter(text)).note(count_note(count))
        };
        let narrowed = |label: String, term: &str| item(label, format!("{base} {term}").trim().to_owned());
        let missing = |key: &str| {
            let quote = if key.contains(char::is_whitespace) { "\"" } else { "" };
            narrowed(format!("missing the tag {key}"), &format!("{quote}!tag:{key}{quote}"))
        };
        let mut items: Vec<_> =
            audits.iter().map(|(label, term)| narrowed((*label).to_owned(), term)).collect();
        items.extend(pane.common_tag_keys().map(|key| missing(key).also_found_by(key)));
        items.extend(
            from_config
                .iter()
                .chain(&saved)
                .map(|(name, text)| item(format!("saved: {name}"), text.clone()).also_found_by(name)),
        );
        if !typed.is_empty() && !pane.common_tag_keys().any(|key| key.eq_ignore_ascii_case(typed)) {
            items.push(missing(typed).always_shown());
        }
        items.extend(save_or_forget(&standing, typed, &saved));
        items
    })
}

/// For the filter in force.
fn save_or_forget(standing: &str, typed: &str, saved: &BTreeMap<String, String>) -> Option<Item> {
    if let Some((name, _)) = saved.iter().find(|(_, text)| *text == standing) {
        return Some(Item::new(
            format!("forget the saved filter {name}"),
            Intent::SaveFilter(name.clone(), None),
        ));
    }
    let (name, note) = if typed.is_empty() { (standing, "or type a name") } else { (typed, "") };
    let intent = Intent::SaveFilter(name.to_owned(), Some(standing.to_owned()));
    let save = Item::new(format!("save this filter as {name}"), intent).note(Line::of(Tone::Dim, note));
    (!standing.is_empty()).then(|| save.always_shown())
}

fn count_note(count: Count) -> Line {
    let mut note =
        Line::of(if count.shown > 0 { Tone::Strong } else { Tone::Dim }, format!("{:>4}", count.shown));
    for (count, what) in [(count.unread, "still unread"), (count.unknown, "unknown")] {
        note = note.add(Tone::Warn, if count > 0 { format!(" · {count} {what}") } else { String::new() });
    }
    note
}
