//! The only code that talks to the SDK: sign-in, reads, writes, and what their errors mean.
//!
//! A [`Reader`] changes no resource. A [`Writer`] comes only from a [`WriteAccess`], which a
//! read-only session never keeps.

mod calls;
mod checkup;
mod errors;
mod hints;
mod pacing;
mod paging;
mod reader;
mod regions;
mod replies;
mod scans;
mod services;
mod sign_in;
mod writer;

pub use calls::CallLog;
pub use pacing::{Pacer, Urgency};
pub use reader::{Pages, Reader};
pub use regions::{commercial_regions, may_be_regional};
pub use scans::ScanProgress;
pub use services::cloudformation::{Scratch, scratch_sets, scratch_sets_deleted};
pub use services::s3::{Bucket, Object};
pub use sign_in::{
    Connection, ENVIRONMENT_KEYS, Keyring, Profile, SignIn, SignedIn, Source, aws_files, profiles,
    settings_digest, sign_in, spare_regions,
};
pub use writer::{Probe, WriteAccess, Writer};

fn timestamp(time: &aws_smithy_types::DateTime) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_nanosecond(time.as_nanos()).ok()
}

/// AWS often sends an empty element for what is not there.
fn present(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

/// The text of one of the SDK's enums, or `None` if it is absent or empty.
fn word(value: Option<impl AsRef<str>>) -> Option<String> {
    present(value.map(|value| value.as_ref().to_owned()))
}
