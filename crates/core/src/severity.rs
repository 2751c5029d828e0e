use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How worrying an alert or a finding is.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Low,
    #[default]
    Medium,
    High,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

impl FromStr for Severity {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut all = [Self::Low, Self::Medium, Self::High].into_iter();
        all.find(|severity| severity.as_str().eq_ignore_ascii_case(text))
            .ok_or("expected low, medium or high")
    }
}
