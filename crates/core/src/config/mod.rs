//! `sigilo.toml`. It is never looked for in the working directory, so a cloned repository cannot weaken it.

mod agent;
pub(crate) mod http;
pub(crate) mod lgpd;
pub(crate) mod mcp;
pub(crate) mod ship;
pub(crate) mod watch;

use std::fs;
use std::io::ErrorKind;
use std::num::NonZeroU16;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use agent::{AgentRule, User};
use jiff::SignedDuration;
use serde::Deserialize;
use sigilo_redact::{Builder, Redactor, RuleSpec};
use toml::Spanned;

use crate::disk::read_text_at_most;
use crate::home::path_from_env;
use crate::{Error, Home, IoError, token_key};

/// Room for a list of 100,000 hosts.
const LARGEST_MIB: u64 = 4;

#[derive(Clone, Debug, Default)]
pub struct Config {
    path: PathBuf,
    /// Where each line of the file starts, for errors.
    line_starts: Vec<usize>,
    file: File,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    redact: Redact,
    ledger: Ledger,
    watch: watch::Watch,
    mcp: mcp::Mcp,
    http: http::Http,
    lgpd: lgpd::Lgpd,
    ship: ship::Ship,
    rule: Vec<Spanned<RuleSpec>>,
    agent: Vec<Spanned<AgentRule>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Redact {
    enable: Vec<Spanned<String>>,
    disable: Vec<Spanned<String>>,
    allow: Vec<String>,
    tokens: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Ledger {
    retention_days: Option<NonZeroU16>,
}

impl Config {
    /// `$SIGILO_CONFIG`, else the home's `sigilo.toml` if there is one, else the defaults. Nothing is created.
    pub fn discover() -> Result<Self, Error> {
        if let Some(path) = path_from_env("SIGILO_CONFIG") {
            return Self::load(path);
        }
        let Ok(home) = Home::locate() else { return Ok(Self::default()) };
        let path = home.path().join("sigilo.toml");
        // A service account often has a home that it cannot enter.
        match fs::symlink_metadata(&path).map_err(|error| error.kind()) {
            Err(ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Self::default()),
            Err(ErrorKind::PermissionDenied) if path_from_env("SIGILO_HOME").is_none() => {
                Ok(Self::default())
            }
            _ => Self::load(path),
        }
    }

    pub fn load(path: impl Into<PathBuf>) -> Result<Self, Error> {
        let path = path.into();
        let text = fs::File::open(&path)
            .and_then(|file| read_text_at_most(LARGEST_MIB, file))
            .map_err(IoError::on("read", &path))?;
        let line_starts =
            std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let mut config = Self { path, line_starts, file: File::default() };
        config.file = toml::from_str(&text)
            .map_err(|error| config.error_at(error.span(), error.message()))?;
        Ok(config)
    }

    /// The file that it was read from, if any.
    pub fn path(&self) -> Option<&Path> {
        Some(self.path.as_path()).filter(|path| !path.as_os_str().is_empty())
    }

    /// How long the ledger keeps an event's body.
    pub fn retention(&self) -> SignedDuration {
        SignedDuration::from_hours(
            24 * self.file.ledger.retention_days.map_or(180, |days| days.get().into()),
        )
    }

    pub fn lgpd(&self) -> &lgpd::Lgpd {
        &self.file.lgpd
    }

    pub fn mcp(&self) -> &mcp::Mcp {
        &self.file.mcp
    }

    pub fn ship(&self) -> &ship::Ship {
        &self.file.ship
    }

    pub fn watch(&self) -> &watch::Watch {
        &self.file.watch
    }

    /// Has masks carry tokens, whatever the file says.
    pub fn with_tokens(mut self) -> Self {
        self.file.redact.tokens = true;
        self
    }

    /// Has masks carry no tokens, so that no key is read or made.
    pub fn without_tokens(mut self) -> Self {
        self.file.redact.tokens = false;
        self
    }

    pub fn redactor(&self) -> Result<Redactor, Error> {
        self.redactor_with(|builder| builder)
    }

    /// The configured redactor, after `adjust` has had its say.
    pub fn redactor_with(
        &self,
        adjust: impl FnOnce(Builder) -> Builder,
    ) -> Result<Redactor, Error> {
        let Redact { enable, disable, allow, tokens } = &self.file.redact;
        let mut builder = self
            .file
            .rule
            .iter()
            .fold(Redactor::builder(), |builder, rule| builder.rule(rule.get_ref().clone()));
        builder = enable.iter().fold(builder, |builder, id| builder.enable(id.get_ref()));
        builder = disable.iter().fold(builder, |builder, id| builder.disable(id.get_ref()));
        builder = allow.iter().fold(builder, Builder::allow);
        if *tokens {
            builder = builder.tokens(token_key()?);
        }
        adjust(builder).build().map_err(|error| {
            let span = match &error {
                sigilo_redact::Error::BadRule { id, .. } => {
                    self.file.rule.iter().rfind(|rule| rule.get_ref().id == *id).map(Spanned::span)
                }
                sigilo_redact::Error::UnknownRule { id } => enable
                    .iter()
                    .chain(disable)
                    .find(|named| named.get_ref() == id)
                    .map(Spanned::span),
                _ => None,
            };
            self.error_at(span, &error.to_string())
        })
    }

    /// An error that names the file, and the line on which `span` starts.
    pub fn error_at(&self, span: Option<Range<usize>>, problem: &str) -> Error {
        let line = self
            .line_starts
            .partition_point(|&start| start <= span.as_ref().map_or(0, |span| span.start));
        Error::Config { path: self.path.clone(), line, problem: problem.to_owned() }
    }
}
