//! Lines as Markdown, for a pull request or a ticket.

use super::Line;

/// A fenced block, in which nothing is a link, a mention or HTML. The fence is longer than any run of
/// backticks in the lines, so no name or tag can end it.
pub fn block(lines: &[Line]) -> String {
    let text: String = lines.iter().map(|line| format!("{}\n", line.text().trim_end())).collect();
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n\n", text.trim_matches('\n'))
}

/// The heading is not escaped, so it must hold only refit's own words.
pub fn section(heading: &str, lines: &[Line]) -> String {
    format!("### {heading}\n\n{}", block(lines))
}
