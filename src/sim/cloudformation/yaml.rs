//! A YAML template as JSON, with short-form intrinsics spelt out. Every scalar is text.

use saphyr_parser::{Event, Parser, Tag};
use serde_json::{Map, Value, json};

/// As deep as serde_json goes.
const MAX_DEPTH: usize = 128;

/// The error is the number of the offending line.
pub fn parse(text: &str) -> Result<Value, usize> {
    let (mut items, mut outer) = (Vec::new(), Vec::new());
    for event in Parser::new_from_str(text) {
        let (event, place) = event.map_err(|error| error.marker().line())?;
        let line = place.start.line();
        let (tag, value) = match event {
            Event::MappingStart(_, tag) | Event::SequenceStart(_, tag) if outer.len() < MAX_DEPTH => {
                outer.push((tag, std::mem::take(&mut items)));
                continue;
            }
            // CloudFormation takes no aliases.
            Event::MappingStart(..) | Event::SequenceStart(..) | Event::Alias(_) => return Err(line),
            Event::MappingEnd | Event::SequenceEnd => {
                let (tag, around) = outer.pop().ok_or(line)?;
                let inner = std::mem::replace(&mut items, around);
                (tag, if event == Event::MappingEnd { mapping(inner).ok_or(line)? } else { inner.into() })
            }
            Event::Scalar(text, _, _, tag) => (tag, text.into()),
            _ => continue,
        };
        items.push(intrinsic(tag.as_deref(), value));
    }
    Ok(items.into_iter().next().unwrap_or_default())
}

fn mapping(keys_and_values: Vec<Value>) -> Option<Value> {
    let (mut map, mut items) = (Map::new(), keys_and_values.into_iter());
    while let Some((key, value)) = items.next().zip(items.next()) {
        map.insert(key.as_str()?.to_owned(), value);
    }
    Some(map.into())
}

fn intrinsic(tag: Option<&Tag>, value: Value) -> Value {
    match tag.filter(|tag| !tag.is_yaml_core_schema()).map(|tag| tag.suffix.as_str()) {
        None => value,
        Some(name @ ("Ref" | "Condition")) => json!({ name: value }),
        Some(name) => json!({ format!("Fn::{name}"): value }),
    }
}
