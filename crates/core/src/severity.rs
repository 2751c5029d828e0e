use std::str::FromStr;

use crate::event::code::codes;

codes! {
    /// How worrying an alert or a finding is.
    #[derive(Default)]
    pub enum Severity {
        Low = ("low", "leve", "low"),
        #[default]
        Medium = ("medium", "médio", "medium"),
        High = ("high", "grave", "high"),
    }
}

impl FromStr for Severity {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::named(&text.to_ascii_lowercase()).ok_or("expected low, medium or high")
    }
}
