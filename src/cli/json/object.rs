//! JSON objects that are serialised without building a `Value`, which would make the listing of a large
//! fleet a third slower.

use serde::{Serialize, Serializer, ser::SerializeMap};

/// `object!({ "key": value, … })`, for values that serialise. Each is borrowed if it is given with `&`.
macro_rules! object {
    ({ $($key:literal: $value:expr),* $(,)? }) => { $crate::cli::json::object::Object(object!(@ $($key $value,)*)) };
    (@) => { () };
    (@ $key:literal $value:expr, $($rest:tt)*) => { ($key, $value, object!(@ $($rest)*)) };
}
pub(in crate::cli) use object;

pub(in crate::cli) struct Object<T>(pub T);

pub(in crate::cli) trait Entries {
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
