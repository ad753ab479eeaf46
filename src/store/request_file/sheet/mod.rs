//! Spreadsheets: CSV or TSV with a row for each resource, and a column for each setting.

mod columns;
mod grid;
mod row;

use std::collections::{BTreeSet, HashMap};

use self::{
    columns::{Header, Role},
    grid::{Grid, Record},
};
use super::{KeyError, RequestFile, Source};
use crate::kinds::instance::Instance;
use crate::model::{Code, Consent, Entry, Error, ErrorCode, Finding, Request, Rollout, RowKey, Target};

const MAX_BYTES: usize = 4 << 20;
const MAX_ROWS: usize = 10_000;

/// By its extension or, if that says nothing, by its header row.
pub(super) fn is_sheet(source: &Source) -> bool {
    let extension = source.absolute.extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        Some("csv" | "tsv") => true,
        Some("toml" | "json") => false,
        _ => grid::delimiter(&source.text).is_some() && source.tree().is_err(),
    }
}

pub(super) fn parse(source: &Source, rollout: Rollout) -> Result<RequestFile, Error> {
    let error = Error::bad_input(ErrorCode::Spreadsheet, format!("cannot use {}", source.name));
    if source.text.len() > MAX_BYTES {
        return Err(error.cause("it is larger than 4 MiB").hint("split it into several files"));
    }
    let Grid { above, header, rows } =
        Grid::parse(&source.text, MAX_ROWS).map_err(|it| with_cause(&error, it))?;
    let columns = Header::parse(&header, &rows).map_err(|mistakes| {
        let hint = "rename or delete it, or begin its heading with # to have it passed over";
        error.clone().cause(listed(mistakes.into_iter().map(|it| (header.line, it)))).hint(hint)
    })?;
    let mut sheet = Sheet { request: Request { rollout, ..Request::default() }, ..Sheet::default() };
    // After a sort that took the header along, these would be dropped as a title.
    let is_data =
        |it: &&Record| it.filled() >= header.filled() || it.cells.iter().any(|it| Instance::is_id(it));
    for record in above.iter().filter(is_data) {
        sheet.mistakes.push((record.line, KeyError::new("it is above the header").hint("move it below")));
    }
    for record in rows.iter().filter(|it| it.cells != header.cells) {
        if record.is_header_like(&header) {
            let error =
                KeyError::new("it is a second header, unlike the first").hint("make a file for each table");
            sheet.mistakes.push((record.line, error));
        } else if let Err(mistakes) = sheet.add(record, &columns, source) {
            sheet.mistakes.extend(mistakes.into_iter().map(|it| (record.line, it)));
        }
    }
    sheet.require_places();
    if !sheet.mistakes.is_empty() {
        return Err(error
            .cause(listed(sheet.mistakes.into_iter()))
            .hint("mend each of those rows, or delete it"));
    }
    if sheet.request.entries.is_empty() {
        return Err(error.cause("it has no rows under its header").hint("add a row for each resource"));
    }
    sheet.request.account = take_if_shared(&mut sheet.request.entries, |entry| &mut entry.account);
    sheet.request.region = take_if_shared(&mut sheet.request.entries, |entry| &mut entry.region);
    let warnings = Vec::from_iter(passed_over(&columns, &source.name));
    Ok(RequestFile { request: sheet.request, allow: Consent::new(), warnings })
}

/// A row's account, region, and id or name.
type PlacedKey = (Option<String>, Option<String>, RowKey);

#[derive(Default)]
struct Sheet {
    request: Request,
    /// The line and the entry that first named each resource.
    named: HashMap<PlacedKey, (usize, usize)>,
    mistakes: Vec<(usize, KeyError)>,
}

impl Sheet {
    /// Among rows of several accounts or regions, a name with an empty cell could mean any of them. An id is unique.
    fn require_places(&mut self) {
        for (index, what) in ["account", "region"].into_iter().enumerate() {
            let place = |(account, region, _): &PlacedKey| [account, region][index].clone();
            if self.named.keys().filter_map(place).collect::<BTreeSet<_>>().len() > 1 {
                let unplaced = self
                    .named
                    .iter()
                    .filter(|(key, _)| place(key).is_none() && !matches!(key.2, RowKey::Id(_)));
                let mistake = || {
                    KeyError::new("it is empty, and the other rows name several").hint("fill it in").at(what)
                };
                self.mistakes.extend(unplaced.map(|(_, (line, _))| (*line, mistake())));
                self.mistakes.sort_by_key(|(line, _)| *line);
            }
        }
    }

    fn add(&mut self, record: &Record, header: &Header, source: &Source) -> Result<(), Vec<KeyError>> {
        let [account, region] =
            [Role::Account, Role::Region].map(|role| header.cell(&role, record).map(str::to_lowercase));
        let (key, entry) = row::parse(record, header, &source.absolute)?;
        let entries = &mut self.request.entries;
        let selects = if let RowKey::Both { id, .. } = &key { RowKey::Id(id.clone()) } else { key.clone() };
        let (line, index) = *self
            .named
            .entry((account.clone(), region.clone(), selects))
            .or_insert((record.line, entries.len()));
        let target = Target::Row(header.kind, key);
        match entries.get(index) {
            Some(first) if (&first.edit, first.wait) != (&entry.edit, entry.wait) => {
                let message = format!("line {line} asks something else of the same {}", header.kind.noun());
                return Err(vec![KeyError::new(message).hint("keep one row")]);
            }
            Some(first) if first.target == target => {}
            _ => entries.push(Entry {
                target,
                origin: Some(format!("{}:{}", source.name, record.line)),
                account,
                region,
                ..entry
            }),
        }
        Ok(())
    }
}

/// An account or region on which all rows agree is that of the whole file, so it covers empty cells too.
fn take_if_shared(entries: &mut [Entry], place: fn(&mut Entry) -> &mut Option<String>) -> Option<String> {
    let mut given: BTreeSet<_> = entries.iter_mut().filter_map(|entry| place(entry).clone()).collect();
    let only = given.pop_first().filter(|_| given.is_empty())?;
    entries.iter_mut().for_each(|entry| *place(entry) = None);
    Some(only)
}

fn with_cause(error: &Error, mistake: KeyError) -> Error {
    Error { hint: mistake.hint, ..error.clone().cause(mistake.message) }
}

fn listed(mistakes: impl Iterator<Item = (usize, KeyError)>) -> String {
    let line = |(line, mistake): (usize, KeyError)| {
        let key = mistake.key();
        let key = if key.is_empty() { key } else { key + ": " };
        let hint = mistake.hint.map(|hint| format!("; {hint}")).unwrap_or_default();
        format!("line {line}: {key}{}{hint}", mistake.message).replace('\n', " ")
    };
    mistakes.map(line).collect::<Vec<_>>().join("\n")
}

fn passed_over(header: &Header, file: &str) -> Option<Finding> {
    let unused = header.columns.iter().filter(|it| it.role == Role::ReadOnly);
    let headings: Vec<_> = unused.map(|it| it.heading.as_str()).collect();
    let message =
        format!("{file}: these columns are read-only, and are passed over: {}", headings.join(", "));
    (!headings.is_empty()).then(|| Code::PassedOver.warning(message).remedy("an edit there changes nothing"))
}
