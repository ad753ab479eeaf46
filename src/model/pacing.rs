//! How much of AWS's rate limits refit may use.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pacing {
    pub share: Share,
}

/// A fraction of each of AWS's buckets. The rest is left to the account's other callers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Share(f64);

impl Share {
    pub fn get(self) -> f64 {
        self.0
    }
}

impl Default for Share {
    fn default() -> Self {
        Self(0.5)
    }
}

impl TryFrom<f64> for Share {
    type Error = &'static str;

    fn try_from(share: f64) -> Result<Self, Self::Error> {
        if (0.05..=1.0).contains(&share) {
            Ok(Self(share))
        } else {
            Err("the share is a fraction from 0.05 to 1, such as 0.5 for half")
        }
    }
}
