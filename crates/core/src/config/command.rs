//! `sigilo.toml` as the command reads it.

use std::num::NonZeroU16;
use std::ops::Deref;

use jiff::SignedDuration;
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::{AgentRule, Config, http, lgpd, mcp, ship, watch};
use crate::Error;

/// A [`Config`] whose every table is checked, and in which an unknown one is an error. It is not for libraries that a
/// server embeds, since those may be older than the file.
#[derive(Clone, Debug, Default)]
pub struct CommandConfig {
    config: Config,
    file: File,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    redact: IgnoredAny,
    ledger: Ledger,
    watch: watch::Watch,
    mcp: mcp::Mcp,
    http: http::Http,
    lgpd: lgpd::Lgpd,
    ship: ship::Ship,
    rule: IgnoredAny,
    agent: Vec<Spanned<AgentRule>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Ledger {
    retention_days: Option<NonZeroU16>,
}

impl CommandConfig {
    /// Checks the rest of the file.
    pub fn new(config: Config) -> Result<Self, Error> {
        Ok(Self { file: config.tables()?, config })
    }

    /// How long the ledger keeps an event's body.
    pub fn retention(&self) -> SignedDuration {
        SignedDuration::from_hours(
            24 * self.file.ledger.retention_days.map_or(180, |days| days.get().into()),
        )
    }

    /// The `[lgpd]` table.
    pub fn lgpd(&self) -> &lgpd::Lgpd {
        &self.file.lgpd
    }

    /// The `[mcp]` tables.
    pub fn mcp(&self) -> &mcp::Mcp {
        &self.file.mcp
    }

    /// The `[ship]` tables.
    pub fn ship(&self) -> &ship::Ship {
        &self.file.ship
    }

    /// The `[watch]` table.
    pub fn watch(&self) -> &watch::Watch {
        &self.file.watch
    }

    /// The rules, with every user as a number. `uid_of` finds an account by name.
    pub fn agents(&self, uid_of: impl Fn(&str) -> Option<u32>) -> Result<Vec<AgentRule>, Error> {
        let check = |spanned: &Spanned<AgentRule>| {
            let rule = spanned.get_ref().clone().checked(&uid_of);
            rule.map_err(|problem| self.error_at(Some(spanned.span()), problem))
        };
        self.file.agent.iter().map(check).collect()
    }

    /// See [`Config::with_tokens`].
    pub fn with_tokens(self) -> Self {
        Self { config: self.config.with_tokens(), ..self }
    }

    /// See [`Config::without_tokens`].
    pub fn without_tokens(self) -> Self {
        Self { config: self.config.without_tokens(), ..self }
    }
}

impl Deref for CommandConfig {
    type Target = Config;

    fn deref(&self) -> &Config {
        &self.config
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Result<Config, Error> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Config::load(file.path())
    }

    #[test]
    fn a_newer_key_stops_only_those_whose_table_it_is_in() {
        for newer in ["[ship.kafka]", "[console]", "[watch]\nnewer = 1", "[http]\nnewer = 1"] {
            let config = load(&format!("redact.disable = ['email']\n{newer}")).unwrap();
            assert_eq!(
                config.redactor().unwrap().redact("ana@correio.com.br"),
                "ana@correio.com.br"
            );
            assert_eq!(config.http().is_err(), newer.starts_with("[http]"), "{newer}");
            let line = format!("line {}", 1 + newer.lines().count());
            assert!(CommandConfig::new(config).unwrap_err().to_string().contains(&line), "{newer}");
        }
        assert!(load("[redact]\nnewer = 1").unwrap_err().to_string().contains("line 2"));
    }

    #[test]
    fn a_slip_in_the_name_of_the_http_table_does_not_allow_every_host() {
        for slip in ["[htpp]", "[https]", "[HTTP]", "[htp.tool.fetch]", "deny = ['a.test']"] {
            let error = load(&format!("\n{slip}")).unwrap().http().unwrap_err().to_string();
            assert!(error.contains("line 2") && error.contains("[http]"), "{error}");
        }
    }

    #[test]
    fn a_slip_in_a_table_for_masking_stops_a_library_too() {
        for slip in ["[[rules]]", "[redcat]", "[Redact]", "enable = ['ipv4']"] {
            let error = load(&format!("\n{slip}")).unwrap_err().to_string();
            assert!(error.contains("line 2") && error.contains("did you mean"), "{error}");
        }
    }
}
