//! Slips in a file that a person has typed, in words that fit the config and request files alike.

/// For a line that does not parse, if it shows the marks of text that was copied from a page.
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
pub(super) fn wanted(expected: &str) -> &str {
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
