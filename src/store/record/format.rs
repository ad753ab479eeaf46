//! The upgrade path: from the format number of a file or a journal to today's records.

use serde::{Deserialize, de::DeserializeOwned};

/// The formats that this refit reads. One number covers every record, and the journal's tables.
#[derive(Clone, Copy)]
pub enum Format {
    One = 1,
}

#[derive(Debug, thiserror::Error)]
#[error("it is format {0}, and this refit reads format {current}", current = Format::CURRENT as u32)]
pub struct UnknownFormat(u32);

impl UnknownFormat {
    /// A file that a later refit wrote is never replaced.
    pub fn is_newer(&self) -> bool {
        self.0 > Format::CURRENT as u32
    }
}

impl Format {
    /// The one that is written.
    pub const CURRENT: Self = Self::One;

    pub fn numbered(number: u32) -> Result<Self, UnknownFormat> {
        match number {
            1 => Ok(Self::One),
            other => Err(UnknownFormat(other)),
        }
    }

    /// A file with no `format` key is damaged, and reading it as the current format says how.
    pub fn of_file(json: &[u8]) -> Result<Self, UnknownFormat> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        serde_json::from_slice(json).map_or(Ok(Self::CURRENT), |Header { format }| Self::numbered(format))
    }

    /// Today's record, from JSON of this format. Everything that is stored is read through here.
    pub fn read<R: DeserializeOwned>(self, json: &[u8]) -> serde_json::Result<R> {
        match self {
            Self::One => serde_json::from_slice(json),
        }
    }
}
