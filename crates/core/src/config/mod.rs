//! `sigilo.toml`. It is never looked for in the working directory, so a cloned repository cannot weaken it.

mod agent;
mod command;
pub(crate) mod http;
pub(crate) mod lgpd;
pub(crate) mod mcp;
pub(crate) mod ship;
pub(crate) mod watch;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

pub use agent::{AgentRule, User};
pub use command::CommandConfig;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use sigilo_redact::{Builder, Redactor, RuleSpec};
use toml::Spanned;

use crate::disk::read_text_at_most;
use crate::home::path_from_env;
use crate::{Error, Home, IoError, token_key};

/// Room for a list of 100,000 hosts.
const LARGEST_MIB: u64 = 4;

/// `sigilo.toml` as a library reads it. A table is checked only by what uses it, so that a key for a newer `sigilo`
/// command cannot stop an older server. Cloning it does not copy the file's text.
#[derive(Clone, Debug, Default)]
pub struct Config {
    path: PathBuf,
    text: Text,
    masking: Masking,
}

/// It may hold secrets, so `Debug` leaves it out.
#[derive(Clone, Default)]
struct Text(Arc<str>);

/// The tables that say what is masked. Others are passed over.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Masking {
    redact: Redact,
    rule: Vec<Spanned<RuleSpec>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Redact {
    enable: Vec<Spanned<String>>,
    disable: Vec<Spanned<String>>,
    allow: Vec<String>,
    tokens: bool,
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

    /// Reads the file, and checks its syntax and the tables for masking.
    pub fn load(path: impl Into<PathBuf>) -> Result<Self, Error> {
        let path = path.into();
        let text = fs::File::open(&path)
            .and_then(|file| read_text_at_most(LARGEST_MIB, file))
            .map_err(IoError::on("read", &path))?;
        let mut config = Self { path, text: Text(text.into()), masking: Masking::default() };
        config.masking = config.tables()?;
        config.check_spelling(&[
            ("redact", "[redact]"),
            ("rule", "[[rule]]"),
            ("enable", "`enable` under [redact]"),
            ("disable", "`disable` under [redact]"),
            ("allow", "`allow` under [redact]"),
            ("tokens", "`tokens` under [redact]"),
        ])?;
        Ok(config)
    }

    /// The file that it was read from, if any.
    pub fn path(&self) -> Option<&Path> {
        Some(self.path.as_path()).filter(|path| !path.as_os_str().is_empty())
    }

    /// Has masks carry tokens, whatever the file says.
    pub fn with_tokens(mut self) -> Self {
        self.masking.redact.tokens = true;
        self
    }

    /// Has masks carry no tokens, so that no key is read or made.
    pub fn without_tokens(mut self) -> Self {
        self.masking.redact.tokens = false;
        self
    }

    /// Whether masks carry tokens, which takes a key.
    pub fn has_tokens(&self) -> bool {
        self.masking.redact.tokens
    }

    /// With the rules of `[redact]` and `[[rule]]`.
    pub fn redactor(&self) -> Result<Redactor, Error> {
        self.redactor_with(|builder| builder)
    }

    /// The configured redactor, after `adjust` has had its say.
    pub fn redactor_with(
        &self,
        adjust: impl FnOnce(Builder) -> Builder,
    ) -> Result<Redactor, Error> {
        let Redact { enable, disable, allow, tokens } = &self.masking.redact;
        let mut builder = self
            .masking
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
                sigilo_redact::Error::BadRule { id, .. } => self
                    .masking
                    .rule
                    .iter()
                    .rfind(|rule| rule.get_ref().id == *id)
                    .map(Spanned::span),
                sigilo_redact::Error::UnknownRule { id } => enable
                    .iter()
                    .chain(disable)
                    .find(|named| named.get_ref() == id)
                    .map(Spanned::span),
                sigilo_redact::Error::BadSimdLevel(_) => return Error::Setting(error.to_string()),
                _ => None,
            };
            self.error_at(span, &error.to_string())
        })
    }

    /// An error that names the file, and the line on which `span` starts.
    pub fn error_at(&self, span: Option<Range<usize>>, problem: &str) -> Error {
        let before = self.text.0.bytes().take(span.map_or(0, |span| span.start));
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        Error::Config { path: self.path.clone(), line, problem: problem.to_owned() }
    }

    /// A slip such as `[[rules]]` or `[htpp]` must not pass for a newer table, since that would leave data unmasked or
    /// a host allowed. `meant` pairs each name with how it should be written.
    fn check_spelling(&self, meant: &[(&str, &str)]) -> Result<(), Error> {
        for key in self.tables::<BTreeMap<Spanned<String>, IgnoredAny>>()?.into_keys() {
            let name = key.get_ref();
            let is_near = |known| strsim::osa_distance(&name.to_lowercase(), known) <= 1;
            if !matches!(name.as_str(), "redact" | "rule" | "http")
                && let Some((_, meant)) = meant.iter().find(|(known, _)| is_near(known))
            {
                let problem = format!("unknown field `{name}`; did you mean {meant}?");
                return Err(self.error_at(Some(key.span()), &problem));
            }
        }
        Ok(())
    }

    /// Reads the tables that `T` has fields for.
    fn tables<T: DeserializeOwned>(&self) -> Result<T, Error> {
        toml::from_str(&self.text.0).map_err(|error| self.error_at(error.span(), error.message()))
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} bytes", self.0.len())
    }
}
