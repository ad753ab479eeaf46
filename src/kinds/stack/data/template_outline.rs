//! Parses a template into a tree, for what no CloudFormation call tells, such as a DeletionPolicy.
//!
//! It evaluates nothing, and keeps each entry's position in the text so that an entry can be masked.

use std::ops::Range;

use saphyr_parser::{Event, Parser, Tag};

/// Dropping a deeper tree could overflow the stack.
const MAX_DEPTH: usize = 200;

/// A template in JSON or YAML, or one value in it.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    word: Option<String>,
    entries: Vec<(String, Self)>,
    items: Vec<Self>,
    span: Option<Range<usize>>,
}

impl Outline {
    /// `None` if it is not well-formed, or has an alias, which CloudFormation does not take either.
    pub fn of(template: &str) -> Option<Self> {
        // The parser counts characters, and spans are in bytes.
        let offsets: Vec<_> = template.char_indices().map(|(at, _)| at).chain([template.len()]).collect();
        let (mut open, mut tags) = (vec![Vec::new()], Vec::new());
        for event in Parser::new_from_iter(template.chars()) {
            let (event, place) = event.ok()?;
            let (value, tag) = match event {
                Event::MappingStart(_, tag) | Event::SequenceStart(_, tag) if open.len() < MAX_DEPTH => {
                    tags.push(tag);
                    open.push(Vec::new());
                    continue;
                }
                Event::MappingStart(..) | Event::SequenceStart(..) | Event::Alias(_) => return None,
                Event::MappingEnd => (Self::mapping(open.pop()?), tags.pop()?),
                Event::SequenceEnd => {
                    let items = open.pop()?;
                    (Self { span: Self::spanning(&items).span, items, ..Self::default() }, tags.pop()?)
                }
                Event::Scalar(text, _, _, tag) => {
                    let start = *offsets.get(place.start.index())?;
                    let written = template.get(start..*offsets.get(place.end.index())?)?.trim_end();
                    let span = (!text.is_empty()).then_some(start..start + written.len());
                    (Self { span, word: Some(text.into_owned()), ..Self::default() }, tag)
                }
                _ => continue,
            };
            open.last_mut()?.push(value.tagged(tag.as_deref()));
        }
        Some(open.pop()?.into_iter().next().unwrap_or_default())
    }

    /// Spells out a short form such as `!Ref`, so that YAML and JSON give the same tree.
    fn tagged(self, tag: Option<&Tag>) -> Self {
        let name = match tag.filter(|tag| !tag.is_yaml_core_schema()).map(|tag| tag.suffix.as_str()) {
            None => return self,
            Some(name @ ("Ref" | "Condition")) => name.to_owned(),
            Some(name) => format!("Fn::{name}"),
        };
        Self { span: self.span(), entries: vec![(name, self)], ..Self::default() }
    }

    fn spanning(items: &[Self]) -> Self {
        let span = items.iter().filter_map(Self::span).reduce(|first, last| first.start..last.end);
        Self { span, ..Self::default() }
    }

    fn mapping(keys_and_values: Vec<Self>) -> Self {
        let mut mapping = Self::spanning(&keys_and_values);
        let mut items = keys_and_values.into_iter();
        while let Some((key, value)) = items.next().zip(items.next()) {
            mapping.entries.extend(key.word.map(|key| (key, value)));
        }
        mapping
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// The entries of the mapping under `key`, in the order written.
    pub fn section(&self, key: &str) -> &[(String, Self)] {
        self.get(key).map_or(&[], |section| &section.entries)
    }

    /// The text under `key`. `None` for a list, a mapping or a function such as `!Ref`.
    pub fn word(&self, key: &str) -> Option<&str> {
        self.get(key)?.word.as_deref()
    }

    /// `None` for a list, a mapping or a function.
    pub fn text(&self) -> Option<&str> {
        self.word.as_deref()
    }

    /// Empty unless it is a list.
    pub fn items(&self) -> &[Self] {
        &self.items
    }

    /// Its long name and its argument, if it is a call such as `Ref` or `Fn::If`.
    pub fn function(&self) -> Option<(&str, &Self)> {
        let [(name, argument)] = &self.entries[..] else { return None };
        let is_call = name == "Ref" || (name.starts_with("Fn::") && !name.starts_with("Fn::ForEach::"));
        is_call.then_some((name, argument))
    }

    /// From its first word to its last, in bytes of the template.
    pub fn span(&self) -> Option<Range<usize>> {
        self.span.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::Outline;

    #[test]
    fn json_and_both_styles_of_yaml_give_the_same_entries() {
        for text in [
            r#"{"Description": "a \"}, é", "Resources": {"A": {"Properties": {"Policy": [1, 2]}, "Policy": "Retain"}, "B": {}}}"#,
            "{\n\t\"Resources\":\t{\n\t\t\"A\":{\"Policy\":\"Retain\"},\n\t\t\"B\":{}\n\t}\n}",
            "---\n# Resources: é\nResources: # all\n\n  A:\n    Properties:\n      Policy: |\n        B: é\n    Policy: Retain # é\r\n  'B':\n    List:\n    - Policy: x\n",
            "Resources:\n  A: {Note: it's, Properties: {Policy: 'x, }'}, # so, there\n    Policy: 'Retain'\n  }\n  B: {Policy: !Ref Retain}",
        ] {
            let outline = Outline::of(text).unwrap();
            let resources = outline.section("Resources");
            let policies: Vec<_> = resources.iter().map(|(name, it)| (&**name, it.word("Policy"))).collect();
            assert_eq!(policies, [("A", Some("Retain")), ("B", None)], "{text}");
            let place = resources[0].1.get("Policy").unwrap().span().unwrap();
            assert_eq!(text[place].trim_matches(['"', '\'']), "Retain", "{text}");
        }
    }

    #[test]
    fn what_is_malformed_aliased_or_absurdly_deep_has_no_outline() {
        for text in ["A: [1", "A: &a 1\nB: *a", &"- ".repeat(20_000)] {
            assert!(Outline::of(text).is_none());
        }
    }
}
