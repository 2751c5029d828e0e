//! The `[watch]` table: how new endpoints are learned and graded.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

/// The `[watch]` table: how new endpoints are learned and graded.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Watch {
    /// How long a new agent or server learns. Zero turns that off.
    #[serde(deserialize_with = "duration")]
    pub learn_for: Duration,
    /// The servers that reach new sites as their job.
    pub open: Vec<String>,
    /// From this many bytes sent, a new site leaves the digest and is an alert.
    pub large_upload_bytes: NonZeroU64,
    /// Other homes, whose `drift` events end learning.
    #[serde(deserialize_with = "absolute_paths")]
    pub from: Vec<PathBuf>,
}

impl Default for Watch {
    fn default() -> Self {
        Self {
            learn_for: Duration::from_secs(24 * 3600),
            open: Vec::new(),
            large_upload_bytes: const { NonZeroU64::new(256 << 10).unwrap() },
            from: Vec::new(),
        }
    }
}

/// A length of time as people type it: `90m`, `30d`.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
    let seconds = units.iter().find_map(|&(unit, seconds)| {
        Some(u64::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) * seconds)
    });
    seconds.map(Duration::from_secs).ok_or("write a number and one of s, m, h, d and w, as in 30d")
}

pub(super) fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    parse_duration(&String::deserialize(deserializer)?).map_err(D::Error::custom)
}

fn absolute_paths<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    let paths = Vec::<PathBuf>::deserialize(deserializer)?;
    match paths.iter().all(|path| path.is_absolute()) {
        true => Ok(paths),
        false => Err(D::Error::custom("write each home's full path, with no ~")),
    }
}
