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
    /// The only domains and address ranges that may be reached. `None` sets no limit; an empty list allows nothing.
    pub allow: Option<Vec<Spanned<String>>>,
    /// Ranges, and domains with all that is under them, that are refused whatever else allows them.
    pub deny: Vec<Spanned<String>>,
    /// Ranges that are treated as public, but for any metadata address in them.
    pub allow_private: Option<Vec<Spanned<String>>>,
    /// The ports that may be reached. `None` means 443 and 80, or for a tool the shared ports.
    pub ports: Option<Vec<Spanned<Ports>>>,
    /// Ports that are refused even if `ports` has them.
    pub deny_ports: Vec<Spanned<Ports>>,
    /// Reports what the lists of hosts and ports would refuse, and lets it pass. `None` in a tool takes the
    /// shared value.
    pub report_only: Option<Spanned<bool>>,
    /// Has a tool's `allow`, `allow_private` and `ports` replace the shared ones. It is an error outside a tool.
    pub dangerous_replace: Option<Spanned<bool>>,
    /// The `[http.tool.NAME]` tables, by the tool's name. They narrow the shared lists, and cannot be nested.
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
        self.check_spelling(&[
            ("http", "[http]"),
            ("tool", "[http.tool.NAME]"),
            ("deny", "`deny` under [http]"),
            ("ports", "`ports` under [http]"),
            ("deny_ports", "`deny_ports` under [http]"),
        ])?;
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
