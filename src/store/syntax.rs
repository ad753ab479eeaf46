//! Syntax checks and error messages that the config and request files share.

use std::thread;

use toml::de::{DeTable, DeValue};

/// How deep a file may nest. It is checked before anything walks the file by recursion.
pub(super) const MAX_DEPTH: usize = 32;
/// The parser allows 80 inline tables with 80 dotted keys each, and frees all those levels by recursion.
const STACK_BYTES: usize = 64 << 20;

/// A hint for a line that does not parse, if it looks pasted from a web page.
pub(super) fn paste_hint(line: &str) -> Option<&'static str> {
    if line.starts_with("```") {
        Some("that line is a Markdown fence, which comes with copied text; remove it")
    } else if line.contains(['“', '”', '‘', '’']) {
        Some("that line has curly quotes; type straight ones")
    } else if line.contains(|letter: char| letter.is_whitespace() && !letter.is_ascii()) {
        Some("that line has a no-break space, which comes with copied text; type a plain one")
    } else {
        None
    }
}

/// serde's words for what it expected, without Rust's names for types.
pub(super) fn plain_type_name(expected: &str) -> &str {
    match expected {
        "a string" | "path string" => "text",
        "a boolean" => "true or false",
        "IPv4 address" => "text with an IPv4 address",
        "a sequence" => "a list",
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number, zero or more",
        "i32" | "i64" => "a whole number",
        "f64" => "a number",
        name if name.starts_with("a nonzero") => "a whole number, one or more",
        name if name == "a map" || name.starts_with("struct ") => "a table",
        other => other,
    }
}

/// Counted from 1.
pub(super) fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

pub(super) fn too_deep() -> String {
    format!("its tables and lists nest more than {MAX_DEPTH} deep")
}

/// The line on which TOML passes the limit, whether or not the rest is valid.
pub(super) fn line_too_deep(text: &str) -> Option<usize> {
    let find = || offset_below(&DeValue::Table(DeTable::parse_recoverable(text).0.into_inner()), MAX_DEPTH);
    let offset = thread::scope(|scope| {
        thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, find).ok()?.join().ok()?
    });
    offset.map(|offset| line_at(text, offset))
}

fn offset_below(value: &DeValue<'_>, levels: usize) -> Option<usize> {
    let values = value.as_table().into_iter().flat_map(|table| table.values());
    let mut inner = values.chain(value.as_array().into_iter().flat_map(|items| items.iter()));
    match levels.checked_sub(1) {
        Some(levels) => inner.find_map(|inner| offset_below(inner.get_ref(), levels)),
        None => inner.next().map(|inner| inner.span().start),
    }
}
