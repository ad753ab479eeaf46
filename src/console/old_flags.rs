//! The protection flags of an earlier session, and those of this one that are still to be saved.

use jiff::Timestamp;

use crate::model::{
    AwsErrorKind, DatedFlag, DatedFlags, Fact, Observation, Protection, Read, Reading, Scope,
};

/// Of the flags that are read at once, so few are for rows out of sight.
const RENEWED_AT_ONCE: usize = 2;

#[derive(Default)]
pub struct OldFlags {
    /// Only cells, filters and sorting see these, and each goes once AWS has answered for it.
    pub recalled: DatedFlags,
    pub unsaved: DatedFlags,
    /// After one denial, the rest are read only when something shows them.
    is_denied: bool,
}

impl OldFlags {
    pub fn note(&mut self, read: &Read, reading: &Reading, now: Timestamp) {
        match (read, reading) {
            (Read::Protection(..), Ok(Fact::Flag(on))) => {
                self.recalled.remove(read);
                self.unsaved.insert(read.clone(), DatedFlag { on: *on, read_at: now });
            }
            (Read::Protection(..), Err(error)) if !error.is_loss_of_contact() => {
                self.recalled.remove(read);
                self.is_denied |= error.kind == AwsErrorKind::Denied;
            }
            (Read::Resource(key), Ok(Fact::Resource(None))) => {
                for which in Protection::BOTH {
                    self.recalled.remove(&Read::Protection(key.clone(), which));
                }
            }
            _ => {}
        }
    }

    /// The next to read again when nothing else waits. One that cannot get through holds the others back.
    pub fn next_to_renew(&mut self, fresh: &Observation, is_ready: impl Fn(&Scope) -> bool) -> Vec<Read> {
        let ready = self.recalled.keys().filter(|read| read.scope().is_some_and(&is_ready));
        let next: Vec<_> = ready.take(if self.is_denied { 0 } else { RENEWED_AT_ONCE }).cloned().collect();
        // A stack's flag also comes with a read of the stack.
        for read in next.iter().filter(|read| matches!(fresh.get(read), Some(Ok(_)))) {
            self.recalled.remove(read);
        }
        next
    }
}
