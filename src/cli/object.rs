//! JSON that is written as it is made. A tree of values for each instance of a large fleet would
//! take a third as long again as listing it.

use std::io::{self, Write};

use serde::{Serialize, Serializer, ser::SerializeMap};

use crate::render;

/// `object!({ "key": value, … })`, for values that serialise. Each is borrowed if it is given with `&`.
macro_rules! object {
    ({ $($key:literal: $value:expr),* $(,)? }) => { $crate::cli::object::Object(object!(@ $($key $value,)*)) };
    (@) => { () };
    (@ $key:literal $value:expr, $($rest:tt)*) => { ($key, $value, object!(@ $($rest)*)) };
}
pub(super) use object;

pub(super) struct Object<T>(pub T);

pub(super) trait Entries {
    fn add_to<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error>;
}

impl Entries for () {
    fn add_to<M: SerializeMap>(&self, _: &mut M) -> Result<(), M::Error> {
        Ok(())
    }
}

impl<V: Serialize, R: Entries> Entries for (&str, V, R) {
    fn add_to<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        map.serialize_entry(self.0, &self.1)?;
        self.2.add_to(map)
    }
}

impl<T: Entries> Serialize for Object<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.0.add_to(&mut map)?;
        map.end()
    }
}

/// JSON leaves some control characters as they are. Escaping them too changes no value.
/// Neither serde_json nor a `BufWriter` splits a character between two writes.
pub(super) struct Escaping<W>(pub W);

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.is_ascii() && !bytes.contains(&0x7f) {
            return self.0.write_all(bytes).map(|()| bytes.len());
        }
        let mut safe = String::with_capacity(bytes.len());
        for letter in String::from_utf8_lossy(bytes).chars() {
            match letter >= '\u{7f}' && render::is_unsafe(letter) {
                true => safe.push_str(&format!("\\u{:04x}", u32::from(letter))),
                false => safe.push(letter),
            }
        }
        self.0.write_all(safe.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
