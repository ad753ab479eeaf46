//! The document's `runs`. Each is read only as it is printed, since together they can be gigabytes.

use std::cell::Cell;

use serde::{
    Serialize, Serializer,
    ser::{Error as _, SerializeSeq},
};

use crate::model::{Error, Run};

type Source = Box<dyn Iterator<Item = Result<Run, Error>>>;

#[derive(Default)]
pub(super) struct RunStream(Cell<Option<Source>>);

impl RunStream {
    pub fn new(runs: Source) -> Self {
        Self(Cell::new(Some(runs)))
    }
}

impl Serialize for RunStream {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for run in self.0.take().into_iter().flatten() {
            let run = run.map_err(|error| S::Error::custom(error.brief()))?;
            list.serialize_element(&super::change::run(&run))?;
        }
        list.end()
    }
}
