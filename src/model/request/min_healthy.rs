//! The floor of healthy targets that a drain leaves in each group.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "WrittenFloor", into = "WrittenFloor")]
pub enum MinHealthy {
    Count(u32),
    /// Of the group's registered targets, rounded up.
    Percent(u32),
}

#[derive(Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "expected a count such as 2, or a percentage such as \"50%\"")]
#[schemars(rename = "MinHealthy")]
pub enum WrittenFloor {
    Count(u32),
    Text(String),
}

impl MinHealthy {
    pub fn of(self, registered: usize) -> usize {
        match self {
            Self::Count(count) => count as usize,
            Self::Percent(percent) => (registered * percent as usize).div_ceil(100),
        }
    }
}

impl Default for MinHealthy {
    fn default() -> Self {
        Self::Count(1)
    }
}

impl FromStr for MinHealthy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = match text.trim().strip_suffix('%') {
            Some(number) => number.trim().parse().ok().filter(|it| *it <= 100).map(Self::Percent),
            None => text.trim().parse().ok().map(Self::Count),
        };
        parsed.ok_or("it must be a count such as 2, or a whole percentage from 0% to 100%")
    }
}

impl fmt::Display for MinHealthy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => write!(out, "{count}"),
            Self::Percent(percent) => write!(out, "{percent}%"),
        }
    }
}

impl TryFrom<WrittenFloor> for MinHealthy {
    type Error = &'static str;

    fn try_from(written: WrittenFloor) -> Result<Self, Self::Error> {
        match written {
            WrittenFloor::Count(count) => Ok(Self::Count(count)),
            WrittenFloor::Text(text) => text.parse(),
        }
    }
}

impl From<MinHealthy> for WrittenFloor {
    fn from(floor: MinHealthy) -> Self {
        if let MinHealthy::Count(count) = floor { Self::Count(count) } else { Self::Text(floor.to_string()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentage_is_rounded_up_and_nonsense_is_refused() {
        let of_five = |text: &str| text.parse().ok().map(|floor: MinHealthy| floor.of(5));
        assert_eq!(["0", " 2 ", "50%", "50 %", "100%"].map(of_five), [0, 2, 3, 3, 5].map(Some));
        assert_eq!(["", "-1", "101%", "0.5", "half"].map(of_five), [None; 5]);
    }
}
