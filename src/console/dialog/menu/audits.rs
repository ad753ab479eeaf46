//! Ready-made and saved filters, each with the number of rows that it would show.

use std::collections::BTreeMap;

use super::{Item, Menu};
use crate::console::{
    dialog::Intent,
    pane::{ResourcePane, view},
};
use crate::query::{Filter, Spellings};
use crate::render::{Line, Tone};

/// An audit narrows the active filter, and replaces any audit that is part of it.
pub fn audits(
    pane: &ResourcePane,
    from_config: BTreeMap<String, String>,
    saved: BTreeMap<String, String>,
) -> Menu {
    let audits = view(pane.kind).audits;
    let active = pane.filter_text().trim().to_owned();
    let is_audit = |word: &str| {
        word.trim_start_matches('"').starts_with("!tag:") && !word.contains('=')
            || word.starts_with("tagkey:")
            || audits.iter().any(|(_, term)| *term == word)
    };
    // Without one of its sides, an `or` would join other words.
    let has_or = Filter::words(&active).any(|word| word.eq_ignore_ascii_case("or"));
    let base = Filter::words(&active).filter(|word| has_or || !is_audit(word)).collect::<Vec<_>>().join(" ");
    let title = match base.as_str() {
        "" => "Audits and saved filters".to_owned(),
        base => format!("Audits within /{base}"),
    };
    let spellings = pane.spellings();
    Menu::searched(title, move |typed, app| {
        let pane = app.panes.list();
        let item = |label: String, text: String| {
            let count = pane.count_matches(
                &Filter::parse(&text),
                app.scene.lookup,
                app.scene.cache,
                app.scene.draft,
                |_, _| {},
            );
            let shown = Line::of(
                if count.shown > 0 { Tone::Strong } else { Tone::Dim },
                format!("{:>4}", count.shown),
            );
            Item::new(label, Intent::Filter(text)).note(shown.join(count.warnings("unknown")))
        };
        let narrowed = |label: String, term: &str| item(label, format!("{base} {term}").trim().to_owned());
        let missing = |key: &str| {
            let quote = if key.contains(char::is_whitespace) { "\"" } else { "" };
            narrowed(format!("missing the tag {key}"), &format!("{quote}!tag:{key}{quote}"))
        };
        let mut items: Vec<_> =
            audits.iter().map(|(label, term)| narrowed((*label).to_owned(), term)).collect();
        items.extend(pane.common_tag_keys().map(|key| missing(key).also_found_by(key)));
        for Spellings { usual, others } in &spellings {
            let keys = others.join(",");
            let quote = if keys.contains(char::is_whitespace) { "\"" } else { "" };
            let label = format!("with the tag {usual} spelt {quote}{}{quote}", others.join(", "));
            items.push(
                narrowed(label, &format!("tagkey:{quote}{keys}{quote}")).also_found_by("spelling,case,merge"),
            );
        }
        for (name, text) in from_config.iter().chain(&saved) {
            items.push(item(format!("saved: {name}"), text.clone()).also_found_by(name));
        }
        if !typed.is_empty() && !pane.common_tag_keys().any(|key| key.eq_ignore_ascii_case(typed)) {
            items.push(missing(typed).always_shown());
        }
        items.extend(save_or_forget(&active, typed, &saved));
        items
    })
}

/// The item that saves the active filter, or forgets it if it is saved.
fn save_or_forget(active: &str, typed: &str, saved: &BTreeMap<String, String>) -> Option<Item> {
    if let Some((name, _)) = saved.iter().find(|(_, text)| *text == active) {
        let intent = Intent::SaveFilter(name.clone(), None);
        return Some(Item::new(format!("forget the saved filter {name}"), intent));
    }
    let (name, note) = if typed.is_empty() { (active, "or type a name") } else { (typed, "") };
    let intent = Intent::SaveFilter(name.to_owned(), Some(active.to_owned()));
    let save = Item::new(format!("save this filter as {name}"), intent).note(Line::of(Tone::Dim, note));
    (!active.is_empty()).then(|| save.always_shown())
}
