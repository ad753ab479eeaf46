//! Which failures belong to one region, and where else to ask.

use super::{Source, environment};
use crate::model::{Problem, Scope};

/// Every commercial account has these. Those that opened after March 2019 must be enabled.
#[rustfmt::skip]
const ALWAYS_ENABLED: [&str; 17] = [
    "ap-northeast-1", "ap-northeast-2", "ap-northeast-3", "ap-south-1", "ap-southeast-1", "ap-southeast-2",
    "ca-central-1", "eu-central-1", "eu-north-1", "eu-west-1", "eu-west-2", "eu-west-3", "sa-east-1",
    "us-east-1", "us-east-2", "us-west-1", "us-west-2",
];

/// A region that is not enabled does not know the account's keys, and says so as if they were wrong.
pub(super) const UNKNOWN_KEYS: [&str; 3] = ["InvalidClientTokenId", "AuthFailure", "UnrecognizedClient"];
const STS_TROUBLE: [&str; 3] = ["RegionDisabled", "InternalFailure", "ServiceUnavailable"];

fn partition(region: &str) -> &'static str {
    Scope { region: region.into(), ..Scope::default() }.partition()
}

pub(super) fn is_opt_in(region: &str) -> bool {
    !region.is_empty() && partition(region) == "aws" && !ALWAYS_ENABLED.contains(&region)
}

/// Whether the same credentials could fare better in another region.
pub fn may_be_regional(problem: &Problem) -> bool {
    match problem.code {
        // The SDK's providers call STS themselves, and pass on its code only as text.
        "credentials" => {
            let cause = problem.cause.as_deref().unwrap_or_default();
            UNKNOWN_KEYS.iter().chain(&STS_TROUBLE).any(|code| cause.contains(code))
        }
        code => ["unreachable", "throttled", "denied", "aws"].contains(&code),
    }
}

/// Regions that every account has, in the partition of the source's own but for that one.
pub async fn spare_regions(source: &Source) -> Vec<String> {
    let own = match source {
        Source::Environment(choice) => environment::region(choice).await,
        Source::Given { config, region, .. } => region.clone().or(config.region().map(ToString::to_string)),
    };
    let own = own.unwrap_or_default();
    let spare = match partition(&own) {
        "aws-cn" => ["cn-north-1", "cn-northwest-1"],
        "aws-us-gov" => ["us-gov-west-1", "us-gov-east-1"],
        _ => ["us-east-1", "us-west-2"],
    };
    spare.into_iter().filter(|name| *name != own).map(str::to_owned).collect()
}
