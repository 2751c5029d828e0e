//! The `[http]` table: where tools may connect. `sigilo-http` gives the entries their meaning.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use toml::Spanned;

use super::Config;
use crate::Error;

/// The lists that all tools share, or under `tool` those of one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    pub allow: Option<Vec<Spanned<String>>>,
    pub deny: Vec<Spanned<String>>,
    pub allow_private: Option<Vec<Spanned<String>>>,
    pub ports: Option<Vec<Spanned<Ports>>>,
    pub deny_ports: Vec<Spanned<Ports>>,
    pub report_only: Option<Spanned<bool>>,
    pub dangerous_replace: Option<Spanned<bool>>,
    pub tool: BTreeMap<Spanned<String>, Http>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a port, or a range such as \"8000-8099\"")]
pub enum Ports {
    Number(i64),
    Text(String),
}

impl Config {
    /// Reads and checks the `[http]` table.
    pub fn http(&self) -> Result<Http, Error> {
        #[derive(Deserialize)]
        struct OnlyHttp {
            #[serde(default)]
            http: Http,
        }
        Ok(self.tables::<OnlyHttp>()?.http)
    }
}

impl fmt::Display for Ports {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(port) => port.fmt(out),
            Self::Text(text) => text.fmt(out),
        }
    }
}
