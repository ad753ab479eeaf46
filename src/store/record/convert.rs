//! Conversion between a record and the live type that it stores.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroUsize,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};

use super::Format;
use crate::kinds::{Kind, instance::Attribute, stack::Replacement};
use crate::model::{ActKind, Code, Field, Gate, Grade, MinHealthy, RunState, Status, Tags};

pub trait Record: Serialize + DeserializeOwned {
    type Live;

    fn from_live(live: &Self::Live) -> Self;
    fn into_live(self) -> Self::Live;

    fn encode(live: &Self::Live) -> serde_json::Result<String> {
        serde_json::to_string(&Self::from_live(live))
    }

    fn decode(json: &str) -> serde_json::Result<Self::Live> {
        Format::CURRENT.read(json.as_bytes()).map(Self::into_live)
    }
}

/// Declares records that have the shape of their live types, and both conversions. Neither compiles
/// until every field and variant of the live type is named. Where the shapes differ, declare a plain
/// type and implement [`Record`] by hand.
///
/// - `struct Name for LIVE { field: Record, … } unstored { field, … } then FUNCTION;` where the last two
///   are optional. Unstored fields load as their defaults, and `FUNCTION(&mut live)` can fill them in.
/// - `implied { field: Record = FUNCTION }` in place of `unstored`: the field is stored only where it differs from
///   `FUNCTION(&live)`, which is also its value in a file that lacks it.
/// - `enum Name for LIVE { Unit, Tuple(any_name: Record, …), Struct { field: Record, … } };`
///
/// When a live field or variant is renamed, keep its stored name with `#[serde(rename = "…")]`.
macro_rules! records {
    () => {};
    ($(#[$meta:meta])* struct $name:ident for $live:path {
        $($(#[$field_meta:meta])* $field:ident: $record:ty),* $(,)?
    } $(unstored { $($unstored:ident),* })? $(implied { $implied:ident: $implied_record:ty = $imply:path })?
      $(then $finish:path)?; $($rest:tt)*) => {
        #[derive(PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$meta])*
        pub struct $name {
            $($(#[$field_meta])* pub(super) $field: $record,)*
            $(#[serde(default, skip_serializing_if = "Option::is_none")] $implied: Option<$implied_record>,)?
        }

        impl Record for $name {
            type Live = $live;

            fn from_live(live: &$live) -> Self {
                let Self::Live { $($field,)* $($($unstored: _,)*)? $($implied,)? } = live;
                Self {
                    $($field: Record::from_live($field),)*
                    $($implied: (*$implied != $imply(live)).then(|| Record::from_live($implied)),)?
                }
            }

            fn into_live(self) -> $live {
                let live = Self::Live {
                    $($field: self.$field.into_live(),)*
                    $($($unstored: Default::default(),)*)? $($implied: Default::default(),)?
                };
                $(let live = Self::Live { $implied: self.$implied.into_live().unwrap_or_else(|| $imply(&live)), ..live };)?
                $(let mut live = live; $finish(&mut live);)?
                live
            }
        }
        records!($($rest)*);
    };
    ($(#[$meta:meta])* enum $name:ident for $live:path {
        $($(#[$variant_meta:meta])* $variant:ident
            $(($($item:ident: $item_record:ty),*))? $({ $($field:ident: $record:ty),* })?),* $(,)?
    }; $($rest:tt)*) => {
        #[derive(PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "snake_case")]
        $(#[$meta])*
        pub enum $name { $($(#[$variant_meta])* $variant $(($($item_record),*))? $({ $($field: $record),* })?,)* }

        impl Record for $name {
            type Live = $live;

            fn from_live(live: &$live) -> Self {
                type Live = $live;
                match live {
                    $(Live::$variant $(($($item),*))? $({ $($field),* })? => Self::$variant
                        $(($(Record::from_live($item)),*))? $({ $($field: Record::from_live($field)),* })?,)*
                }
            }

            fn into_live(self) -> $live {
                type Live = $live;
                match self {
                    $(Self::$variant $(($($item),*))? $({ $($field),* })? => Live::$variant
                        $(($($item.into_live()),*))? $({ $($field: $field.into_live()),* })?,)*
                }
            }
        }
        records!($($rest)*);
    };
}
pub(super) use records;

/// For `skip_serializing_if`.
pub(super) fn is_default<R: Default + PartialEq>(record: &R) -> bool {
    *record == R::default()
}

macro_rules! stored_as_they_are {
    ($($live:ty),*) => {$(
        impl Record for $live {
            type Live = Self;

            fn from_live(live: &Self) -> Self { Clone::clone(live) }
            fn into_live(self) -> Self { self }
        }
    )*};
}
stored_as_they_are!(bool, i32, i64, u32, u64, usize, f64, NonZeroUsize, (i32, i32));
stored_as_they_are!(String, Arc<str>, PathBuf, Duration, jiff::Timestamp);
stored_as_they_are!((String, String), BTreeSet<String>, BTreeSet<Code>, Tags);
// These are stored by their public names, so a new attribute, field, code or kind needs nothing here.
stored_as_they_are!(
    ActKind,
    Attribute,
    Code,
    Field,
    Gate,
    Grade,
    Kind,
    MinHealthy,
    Replacement,
    RunState,
    Status
);

impl<R: Record> Record for Option<R> {
    type Live = Option<R::Live>;

    fn from_live(live: &Self::Live) -> Self {
        live.as_ref().map(R::from_live)
    }

    fn into_live(self) -> Self::Live {
        self.map(R::into_live)
    }
}

impl<R: Record> Record for Box<R> {
    type Live = Box<R::Live>;

    fn from_live(live: &Self::Live) -> Self {
        Self::new(R::from_live(live))
    }

    fn into_live(self) -> Self::Live {
        Box::new(R::into_live(*self))
    }
}

impl<R: Record> Record for Vec<R> {
    type Live = Vec<R::Live>;

    fn from_live(live: &Self::Live) -> Self {
        live.iter().map(R::from_live).collect()
    }

    fn into_live(self) -> Self::Live {
        self.into_iter().map(R::into_live).collect()
    }
}

impl<K: Record<Live: Ord> + Ord, R: Record> Record for BTreeMap<K, R> {
    type Live = BTreeMap<K::Live, R::Live>;

    fn from_live(live: &Self::Live) -> Self {
        live.iter().map(|(key, value)| (K::from_live(key), R::from_live(value))).collect()
    }

    fn into_live(self) -> Self::Live {
        self.into_iter().map(|(key, value)| (key.into_live(), value.into_live())).collect()
    }
}
