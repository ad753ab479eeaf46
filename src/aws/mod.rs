//! The only code that talks to the SDK: sign-in, reads, writes, and what their errors mean.
//!
//! A [`Reader`] has no way to write. A [`Writer`] comes only from a [`WriteAccess`], which a
//! read-only session never keeps.

mod autoscaling;
mod batch;
mod calls;
mod chain;
mod checkup;
mod cloudformation;
mod cloudwatch;
mod credentials;
mod ec2;
mod environment;
mod faults;
mod http;
mod keyring;
mod mfa;
mod pacing;
mod pricing;
mod profiles;
mod reader;
mod regions;
mod sign_in;
mod writer;

pub use calls::CallLog;
pub use cloudformation::{Scratch, scratch_sets, scratch_sets_deleted};
pub use environment::ENVIRONMENT_KEYS;
pub use keyring::Keyring;
pub use pacing::{Pacer, Urgency};
pub use profiles::{Profile, aws_files, profiles};
pub use reader::{Pages, Reader};
pub use regions::{may_be_regional, spare_regions};
pub use sign_in::{Connection, SignIn, SignedIn, Source, sign_in};
pub use writer::{Probe, WriteAccess, Writer};

fn timestamp(time: &aws_smithy_types::DateTime) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_nanosecond(time.as_nanos()).ok()
}

/// AWS often sends an empty element for what is not there.
fn present(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}
