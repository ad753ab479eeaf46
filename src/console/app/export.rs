//! Exports the rows of a pane as CSV, once all that its columns need has been read.

use std::collections::BTreeSet;

use super::App;
use crate::console::{
    dialog::FilePrompt,
    message::Work,
    pane::{Column, ResourcePane},
    widget::alert,
};
use crate::kinds::Resource;
use crate::model::{Known, Read};
use crate::query::Filter;
use crate::render::{Tone, table, words};

/// The start of a filter's word, and the column that shows why a row passes it.
const EVIDENCE: [(&str, &str); 12] = [
    ("imds:", "imds"),
    ("is:unprotected", "protected"),
    ("is:failing", "checks"),
    ("is:scheduled", "checks"),
    ("is:public", "public_ip"),
    ("is:oversized", "proposed"),
    ("is:undersized", "proposed"),
    ("is:old-generation", "proposed"),
    ("is:idle", "cpu"),
    ("drift:", "drift"),
    ("state:failed", "cause"),
    ("state:rollback", "cause"),
];

pub(super) struct Export {
    path: String,
    columns: Vec<table::Column>,
    /// A row's cells are kept once they are all read, since the cache drops what is old.
    rows: Vec<(Resource, Option<Vec<String>>)>,
    pub needs: BTreeSet<Read>,
    /// Why rows may be missing.
    caveat: &'static str,
}

/// The pane's columns, the id, and what the filter is about.
fn columns(pane: &ResourcePane) -> Vec<table::Column> {
    let named = |name: &str| table::Column::parse(pane.kind, name).ok();
    let shown = pane.columns().into_iter().filter_map(|(column, _)| match column {
        Column::Tag(key) => Some(table::Column::tag(&key)),
        other => named(&other.to_string()),
    });
    let is_asked = |start: &str| Filter::words(pane.filter_text()).any(|word| word.starts_with(start));
    let evidence = EVIDENCE.iter().filter(|(start, _)| is_asked(start)).filter_map(|(_, name)| named(name));
    let lacking = Filter::words(pane.filter_text()).filter_map(|word| {
        word.replace('"', "").strip_prefix("!tag:").filter(|key| !key.contains('=')).map(table::Column::tag)
    });
    let misspelt = pane.misspelt_keys().into_iter().filter(|_| is_asked("tagkey:"));
    let misspelt = misspelt.flat_map(|it| [it.usual].into_iter().chain(it.others));
    let all = ["name", "id"].into_iter().filter_map(named).chain(shown).chain(evidence).chain(lacking);
    let mut seen = BTreeSet::new();
    let all = all.chain(misspelt.map(|key| table::Column::tag(&key)));
    all.filter(|it| seen.insert(it.heading.clone())).collect()
}

impl App {
    pub(super) fn ask_where_to_export(&mut self) {
        let pane = self.panes.list();
        let count = pane.marked_or_shown().len();
        match () {
            () if !self.auth.signed_in => self.warn_signed_out(),
            () if self.export.is_some() => self.warn("An export is still being read."),
            () if pane.may_grow() => self.warn("The list is still being read. Try again in a moment."),
            () if count == 0 => self.warn("There is no row to export."),
            () => {
                let rows = words::count(count, if pane.has_marks() { "marked row" } else { "row" });
                self.open(FilePrompt::to_export(&rows));
            }
        }
    }

    pub(super) fn begin_export(&mut self, path: String) {
        let pane = self.panes.list();
        let rows = pane.marked_or_shown().into_iter().map(|it| (it.clone(), None)).collect();
        let is_whole = pane.count.unknown + pane.count.unread == 0 && pane.listing.is_complete();
        let caveat = if is_whole { "" } else { " Not everything could be read, so rows may be missing." };
        let reading = alert(Tone::Accent, "… ", format!("Reading what {path} needs."));
        self.export = Some(Export { path, columns: columns(pane), rows, needs: BTreeSet::new(), caveat });
        self.notices.current = Some((reading, None));
    }

    pub(super) fn continue_export(&mut self) {
        let cache = &self.state.cache;
        let Some(export) = &mut self.export else { return };
        export.needs.retain(|read| cache.observation.get(read).is_none());
        if !export.needs.is_empty() {
            return;
        }
        let lookup = cache.lookup();
        for (resource, cells) in export.rows.iter_mut().filter(|(_, cells)| cells.is_none()) {
            let cell = |column: &table::Column| match column.cell(resource, &lookup, true) {
                Known::Is(text) => text.unwrap_or_default(),
                Known::Unread | Known::Failed(_) => "unknown".to_owned(),
            };
            let missed = lookup.misses();
            let row = lookup.within(&resource.key().scope, || export.columns.iter().map(cell).collect());
            *cells = (lookup.misses() == missed).then_some(row);
        }
        export.needs = lookup.needs();
        let Some(Export { path, columns, rows, caveat, .. }) = self.export.take_if(|it| it.needs.is_empty())
        else {
            return;
        };
        let done = format!("Exported {} to {path}.{caveat}", words::count(rows.len(), "row"));
        let headings: Vec<_> = columns.iter().map(|it| it.heading.as_str()).collect();
        match table::csv(&headings, rows.into_iter().filter_map(|(_, cells)| cells)) {
            Ok(csv) => self.work(Work::Export(path, csv, done)),
            Err(error) => self.show_error(&error),
        }
    }
}
