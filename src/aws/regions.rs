//! The list of regions, and which failures may be specific to one of them.

use aws_config::Region;

use crate::model::{Error, ErrorCode, Scope};

/// The commercial regions, by continent. A star marks one that an account must enable.
const REGIONS: &str = "us-east-1 us-east-2 us-west-1 us-west-2 ca-central-1 ca-west-1* mx-central-1* sa-east-1 \
    eu-west-1 eu-west-2 eu-west-3 eu-central-1 eu-central-2* eu-north-1 eu-south-1* eu-south-2* il-central-1* \
    me-central-1* me-south-1* af-south-1* ap-east-1* ap-east-2* ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 \
    ap-south-2* ap-southeast-1 ap-southeast-2 ap-southeast-3* ap-southeast-4* ap-southeast-5* ap-southeast-6* ap-southeast-7*";

/// A region that is not enabled does not know the account's keys, and gives these same codes.
pub(super) const UNKNOWN_KEYS: [&str; 3] = ["InvalidClientTokenId", "AuthFailure", "UnrecognizedClient"];
const STS_FAILURES: [&str; 3] = ["RegionDisabled", "InternalFailure", "ServiceUnavailable"];

pub(super) fn partition(region: &str) -> &'static str {
    Scope { region: region.into(), ..Scope::default() }.partition()
}

pub fn commercial_regions<'a>() -> impl Iterator<Item = &'a str> {
    REGIONS.split(' ').map(|name| name.trim_end_matches('*'))
}

/// A region that is missing from the list is newer than it, and all new regions are opt-in.
pub(super) fn is_opt_in(region: &str) -> bool {
    !region.is_empty() && partition(region) == "aws" && REGIONS.split(' ').all(|name| name != region)
}

/// Whether the same credentials could fare better in another region.
pub fn may_be_regional(error: &Error) -> bool {
    match error.code {
        // The SDK's providers call STS themselves, and pass on its code only as text.
        ErrorCode::Credentials => {
            let cause = error.cause.as_deref().unwrap_or_default();
            UNKNOWN_KEYS.iter().chain(&STS_FAILURES).any(|code| cause.contains(code))
        }
        code => {
            matches!(code, ErrorCode::Unreachable | ErrorCode::Throttled | ErrorCode::Denied | ErrorCode::Aws)
        }
    }
}

/// The Price List API lives in a few regions, and prices all of them.
pub(super) fn pricing_region(priced: &str) -> Region {
    Region::from_static(match priced.split('-').next() {
        Some("cn") => "cn-northwest-1",
        Some("eu") => "eu-central-1",
        Some("ap") => "ap-south-1",
        _ => "us-east-1",
    })
}
