//! Keys to sort rows by.

use crate::render::Natural;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum SortKey {
    Number(i64),
    Text(Natural),
    Missing,
}

impl SortKey {
    pub fn text(text: &str) -> Self {
        Self::Text(Natural::of(text))
    }
}
