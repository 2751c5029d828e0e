//! What ties an answer to its request.

use std::fmt;

use serde_json::Value;

use super::Json;

/// Ids are held for as long as their requests are open.
const LONGEST: usize = 1024;

/// `1`, `1.0` and `1e0` are one id, and `"1"` is another. It displays as JSON.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Id {
    Number(Box<str>),
    Text(Box<str>),
}

impl Id {
    pub fn of(json: Json) -> Option<Self> {
        let raw = Some(json.raw()).filter(|raw| raw.len() <= LONGEST)?;
        json.as_str().map(|text| Self::Text(text.into())).or_else(|| Self::number(raw))
    }

    /// The same digits in the other type. Some servers answer with it, and the official clients accept that.
    pub fn twin(&self) -> Option<Self> {
        match self {
            Self::Number(digits) => Some(Self::Text(digits.clone())),
            Self::Text(text) => Self::number(text),
        }
    }

    fn number(raw: &str) -> Option<Self> {
        let float = || raw.parse::<f64>().ok().filter(|float| float.is_finite());
        let whole = raw.parse::<i128>().ok().map(|whole| whole.to_string());
        // Adding zero drops the sign of -0.0.
        Some(Self::Number(whole.or_else(|| Some((float()? + 0.0).to_string()))?.into()))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(digits) => formatter.write_str(digits),
            Self::Text(text) => Value::from(&**text).fmt(formatter),
        }
    }
}
