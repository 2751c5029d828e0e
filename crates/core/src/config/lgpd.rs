//! The `[lgpd]` table: what moves an incident's legal terms.

use jiff::civil::Date;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

/// The `[lgpd]` table: what moves an incident's legal terms, and how large its export may be.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lgpd {
    /// The controller declares itself an *agente de tratamento de pequeno porte*, whose terms are doubled.
    pub small_agent: bool,
    /// Days that are not business days, besides weekends and national holidays.
    #[serde(deserialize_with = "dates")]
    pub closed_days: Vec<Date>,
    /// The largest ZIP that an export may write, in millions of bytes.
    pub max_bundle_mb: Option<f64>,
}

/// TOML's own dates, or the same in quotes.
fn dates<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Date>, D::Error> {
    let values = Vec::<toml::Value>::deserialize(deserializer)?;
    let date = |value: &toml::Value| match value {
        toml::Value::Datetime(date) => date.to_string().parse().ok(),
        _ => value.as_str()?.parse().ok(),
    };
    let dates: Option<_> = values.iter().map(date).collect();
    dates.ok_or_else(|| D::Error::custom("write each day as year-month-day, like 2027-02-08"))
}
