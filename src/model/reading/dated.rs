//! Protection flags that outlive the session which read them.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::model::{Fact, Read, Reading};

#[derive(Clone, Copy, Debug)]
pub struct DatedFlag {
    pub on: bool,
    pub read_at: Timestamp,
}

/// By their [`Read::Protection`].
pub type DatedFlags = BTreeMap<Read, DatedFlag>;

impl DatedFlag {
    pub(super) fn reading(self) -> &'static Reading {
        static READINGS: [Reading; 2] = [Ok(Fact::Flag(false)), Ok(Fact::Flag(true))];
        &READINGS[usize::from(self.on)]
    }
}
