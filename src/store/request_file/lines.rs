//! Finds the line of each key in a file, which the parsers do not keep.

use std::{
    cell::Cell,
    collections::{HashMap, HashSet},
    fmt,
    io::{self, Read},
};

use serde::de::{self, DeserializeSeed};
use toml::de::{DeTable, DeValue};

use super::key_error::Segment;
use crate::store::syntax;

/// Maps (the parent's number, a segment) to (the value's own number, its line). The root is number 0.
/// Storing whole paths would repeat a long key for everything beneath it.
pub(super) struct Lines(HashMap<(usize, Segment), (usize, usize)>);

impl Lines {
    pub fn of(text: &str, is_json: bool) -> Self {
        let breaks: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let (mut lines, mut parents) = (HashMap::new(), vec![0]);
        let mut on_key = |path: &[Segment], offset: usize| {
            let Some(segment) = path.last() else { return };
            parents.truncate(path.len());
            let (number, line) = (lines.len() + 1, breaks.partition_point(|at| *at < offset) + 1);
            lines.insert((parents.last().copied().unwrap_or_default(), segment.clone()), (number, line));
            parents.push(number);
        };
        if is_json {
            let _ = walk_json(text, &mut on_key);
        } else if let Ok(table) = DeTable::parse(text) {
            walk_toml(&DeValue::Table(table.into_inner()), &mut Vec::new(), &mut on_key);
        }
        Self(lines)
    }

    /// The line of as much of `path` as is in the file.
    pub fn nearest(&self, path: &[Segment]) -> Option<usize> {
        let found = path.iter().scan(0, |parent, segment| {
            let (number, line) = *self.0.get(&(*parent, segment.clone()))?;
            *parent = number;
            Some(line)
        });
        found.last()
    }
}

/// It fails on a key that is given twice, and on nesting past the limit.
pub(super) fn walk_json(text: &str, on_key: OnKey<'_>) -> Result<(), serde_json::Error> {
    let offset = Cell::new(0);
    let reader = Counting { rest: text.as_bytes(), offset: &offset };
    JsonWalk { path: &mut Vec::new(), offset: &offset, on_key }
        .deserialize(&mut serde_json::Deserializer::from_reader(reader))
}

/// Called with the path and byte offset of each key and list item.
type OnKey<'a> = &'a mut dyn FnMut(&[Segment], usize);

fn walk_toml(value: &DeValue<'_>, path: &mut Vec<Segment>, on_key: OnKey<'_>) {
    let keys = value.as_table().into_iter().flatten();
    let keys = keys.map(|(key, inner)| (Segment::Key(key.get_ref().to_string()), key.span(), inner));
    let items = value.as_array().into_iter().flat_map(|items| items.iter().enumerate());
    for (segment, span, inner) in keys.chain(items.map(|(index, it)| (Segment::Index(index), it.span(), it)))
    {
        path.push(segment);
        on_key(path, span.start);
        walk_toml(inner.get_ref(), path, on_key);
        path.pop();
    }
}

/// serde_json has no spans, but it takes one byte at a time from a reader.
struct Counting<'a> {
    rest: &'a [u8],
    offset: &'a Cell<usize>,
}

impl Read for Counting<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.rest.read(buffer).inspect(|count| self.offset.set(self.offset.get() + count))
    }
}

struct JsonWalk<'a> {
    path: &'a mut Vec<Segment>,
    offset: &'a Cell<usize>,
    on_key: OnKey<'a>,
}

impl JsonWalk<'_> {
    fn enter<T>(&mut self, segment: Segment, walk: impl FnOnce(JsonWalk<'_>) -> T) -> T {
        self.path.push(segment);
        let walked = walk(JsonWalk { path: self.path, offset: self.offset, on_key: self.on_key });
        self.path.pop();
        walked
    }
}

impl<'de> DeserializeSeed<'de> for JsonWalk<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if self.path.len() > syntax::MAX_DEPTH {
            return Err(de::Error::custom(syntax::too_deep()));
        }
        (self.on_key)(self.path, self.offset.get().saturating_sub(1));
        deserializer.deserialize_any(self)
    }
}

macro_rules! ignore_scalars {
    ($($method:ident($($kind:ty)?))*) => {
        $(fn $method<E>(self $(, _: $kind)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> de::Visitor<'de> for JsonWalk<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("any value")
    }

    ignore_scalars!(visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str));

    fn visit_seq<A: de::SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let mut index = 0;
        while self.enter(Segment::Index(index), |walk| items.next_element_seed(walk))?.is_some() {
            index += 1;
        }
        Ok(())
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut pairs: A) -> Result<(), A::Error> {
        let mut seen = HashSet::new();
        while let Some(key) = pairs.next_key::<String>()? {
            if !seen.insert(key.clone()) {
                return Err(de::Error::custom(format!("the key {key} is given twice")));
            }
            self.enter(Segment::Key(key), |walk| pairs.next_value_seed(walk))?;
        }
        Ok(())
    }
}
