//! Finds entries in a template's text, for what no CloudFormation call tells, such as a DeletionPolicy.
//!
//! It works out no value, and keeps each entry's place in the text so that one can be masked.

use std::ops::Range;

/// A template in JSON or YAML, or one value in it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outline<'a> {
    text: &'a str,
    start: usize,
}

impl<'a> Outline<'a> {
    pub fn of(template: &'a str) -> Self {
        Self { text: template, start: 0 }
    }

    pub fn get(self, key: &str) -> Option<Self> {
        self.entries().into_iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// The entries of the mapping under `key`, in the order written.
    pub fn section(self, key: &str) -> Vec<(&'a str, Self)> {
        self.get(key).map(Self::entries).unwrap_or_default()
    }

    /// The value under `key` as written, without quotes or a comment.
    pub fn word(self, key: &str) -> Option<&'a str> {
        let text = self.get(key)?.trimmed().text;
        Some(unquoted(text.split(" #").next()?.lines().next()?))
    }

    /// Where it stands in the template.
    pub fn span(self) -> Range<usize> {
        let Self { text, start } = self.trimmed();
        start..start + text.len()
    }

    fn part(self, range: Range<usize>) -> Self {
        Self { start: self.start + range.start, text: self.text.get(range).unwrap_or_default() }
    }

    /// Without the blank space and comments that lead up to it, or the space after it.
    fn trimmed(self) -> Self {
        let mut rest = self.text.trim_start();
        while rest.starts_with('#') || rest.starts_with("---\n") {
            rest = rest.split_once('\n').map_or("", |(_, below)| below).trim_start();
        }
        let from = self.text.len() - rest.len();
        self.part(from..from + rest.trim_end().len())
    }

    fn entries(self) -> Vec<(&'a str, Self)> {
        let inner = self.trimmed();
        let items = if inner.text.starts_with('{') { inner.flow_items() } else { self.block_items() };
        let entry = |item: Self| {
            let item = item.trimmed();
            let key_length = quoted_length(item.text).unwrap_or(0);
            let colon = key_length + item.text.get(key_length..)?.find(':')?;
            Some((unquoted(&item.text[..colon]), item.part(colon + 1..item.text.len())))
        };
        items.into_iter().filter_map(entry).collect()
    }

    /// Each runs from a line that is indented like the first, to the next such line.
    fn block_items(self) -> Vec<Self> {
        let (mut starts, mut level, mut at) = (Vec::new(), None, 0);
        for line in self.text.split_inclusive('\n') {
            let content = line.trim_start();
            let indent = line.len() - content.len();
            let has_key = !content.is_empty() && !content.starts_with(['#', '-', '&', '%', '}', ']']);
            if has_key && *level.get_or_insert(indent) == indent {
                starts.push(at);
            }
            at += line.len();
        }
        starts.push(at);
        starts.windows(2).map(|pair| self.part(pair[0]..pair[1])).collect()
    }

    /// What stands between the commas of `{…}`.
    fn flow_items(self) -> Vec<Self> {
        let bytes = self.text.as_bytes();
        let (mut items, mut depth, mut from, mut at, mut previous) = (Vec::new(), 0, 1, 1, b'{');
        while let Some(&byte) = bytes.get(at) {
            match byte {
                // An apostrophe inside a plain word opens nothing.
                b'"' | b'\'' if byte == b'"' || !previous.is_ascii_alphanumeric() => {
                    at += quoted_length(&self.text[at..]).map_or(0, |length| length - 1);
                }
                b'#' if bytes[at - 1].is_ascii_whitespace() => at += self.text[at..].find('\n').unwrap_or(0),
                b'{' | b'[' => depth += 1,
                b'}' | b']' if depth > 0 => depth -= 1,
                b',' | b'}' if depth == 0 => {
                    items.push(self.part(from..at));
                    from = at + 1;
                    if byte == b'}' {
                        break;
                    }
                }
                _ => {}
            }
            (previous, at) = (byte, at + 1);
        }
        items
    }
}

/// The length of the quoted string that `text` begins with.
fn quoted_length(text: &str) -> Option<usize> {
    let quote = text.bytes().next().filter(|byte| matches!(byte, b'"' | b'\''))?;
    let mut escaped = false;
    let closes = |byte: u8| {
        let closes = byte == quote && !escaped;
        escaped = quote == b'"' && byte == b'\\' && !escaped;
        closes
    };
    text.bytes().skip(1).position(closes).map(|inside| inside + 2)
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

#[cfg(test)]
mod tests {
    use super::Outline;

    #[test]
    fn json_and_both_styles_of_yaml_give_the_same_entries() {
        for text in [
            r#"{"Description": "a \"}, é", "Resources": {"A": {"Properties": {"Policy": [1, 2]}, "Policy": "Retain"}, "B": {}}}"#,
            "---\n# Resources:\nResources: # all\n\n  A:\n    Properties:\n      Policy: |\n        B: x\n    Policy: Retain # é\r\n  'B':\n    List:\n    - Policy: x\n",
            "Resources:\n  A: {Note: it's, Properties: {Policy: 'x, }'}, # so, there\n    Policy: 'Retain'\n  }\n  B: {}",
        ] {
            let resources = Outline::of(text).section("Resources");
            let policies: Vec<_> = resources.iter().map(|(name, it)| (*name, it.word("Policy"))).collect();
            assert_eq!(policies, [("A", Some("Retain")), ("B", None)], "{text}");
        }
    }
}
