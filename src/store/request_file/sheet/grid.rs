//! The cells of a spreadsheet, and which row is its header.

use super::{KeyError, columns::names_resources};

const MAX_COLUMNS: usize = 500;
/// The header is looked for only near the top, so that a wrong file is refused quickly.
const MAX_TITLE_ROWS: usize = 50;

pub(super) struct Record {
    pub line: usize,
    /// Trimmed, and without the empty ones at the end.
    pub cells: Vec<String>,
    has_open_quote: bool,
    pub has_spaced_quote: bool,
}

impl Record {
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// Whether it heads a second table, whose columns need not be those of `header`.
    pub fn is_header_like(&self, header: &Self) -> bool {
        self.is_header()
            && self.cells.iter().filter(|it| !it.is_empty() && header.cells.contains(it)).count() > 1
    }

    fn is_header(&self) -> bool {
        self.filled() > 1 && self.cells.iter().any(|cell| names_resources(cell))
    }
}

/// Empty rows are left out.
pub(super) struct Grid {
    pub above: Vec<Record>,
    pub header: Record,
    pub rows: Vec<Record>,
}

impl Grid {
    pub fn parse(text: &str, max_rows: usize) -> Result<Self, KeyError> {
        let no_header = || {
            let hint = "it needs a column id or name, and one to change, such as instance_type or tag:Owner";
            KeyError::new("it has no header row").hint(hint)
        };
        let mut records = records(text, delimiter(text).ok_or_else(no_header)?).peekable();
        let above = std::iter::from_fn(|| records.next_if(|it| !it.is_header())).collect();
        let header = records.next().ok_or_else(no_header)?;
        if header.cells.len() > MAX_COLUMNS {
            return Err(KeyError::new(format!("it has more than {MAX_COLUMNS} columns")).hint("delete some"));
        }
        let rows: Vec<_> = records.take(max_rows + 1).collect();
        if rows.len() > max_rows {
            return Err(KeyError::new(format!("it has more than {max_rows} rows"))
                .hint("split it into several files"));
        }
        // It has swallowed every row after it.
        if let Some(last) = rows.last().filter(|it| it.has_open_quote) {
            return Err(
                KeyError::new(format!("line {}: a double quote is not closed", last.line)).hint("close it")
            );
        }
        Ok(Self { above, header, rows })
    }
}

/// The one that gives a header row soonest, and then the most columns.
pub(super) fn delimiter(text: &str) -> Option<u8> {
    let header = |delimiter| {
        let header = records(text, delimiter).take(MAX_TITLE_ROWS).find(Record::is_header)?;
        Some((header.line, std::cmp::Reverse(header.filled()), delimiter))
    };
    b",;\t".iter().copied().filter_map(header).min().map(|(.., delimiter)| delimiter)
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Record> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let (mut record, mut line) = (csv::StringRecord::new(), 1);
    let is_break = |letter: &char| matches!(letter, '\n' | '\r');
    let all = std::iter::from_fn(move || {
        let start = reader.position().byte() as usize;
        // Text in memory, with rows of any length, cannot fail to be read.
        reader.read_record(&mut record).ok().filter(|has_more| *has_more)?;
        let raw = text.get(start..reader.position().byte() as usize)?;
        // The reader's own line is that of the first empty line before the record.
        let first_line = line + raw.chars().take_while(is_break).count();
        line += raw.chars().filter(is_break).count();
        let has_open_quote =
            raw.matches('"').count() % 2 == 1 && record.iter().any(|cell| cell.contains('\n'));
        let has_spaced_quote =
            record.iter().any(|it| it.starts_with(' ') && it.trim_start().starts_with('"'));
        let mut cells: Vec<_> = record.iter().map(|cell| cell.trim().to_owned()).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        Some(Record { line: first_line, cells, has_open_quote, has_spaced_quote })
    });
    all.filter(|record| !record.cells.is_empty())
}
