//! What every part of Sigilo shares. It links no system library and no SQLite, so that servers can embed it.
//!
//! The `sigilo` command and Sigilo's other crates build on it. A server usually gets it through `sigilo-tracing` or
//! `sigilo-http`, and names it only to load a configuration or to record events of its own.
//!
//! - [`Home`] is the directory of state and keys. [`Config`] is `sigilo.toml` as a library reads it.
//! - [`event::Event`] is what the ledger records, and [`Origin`] says whom it is about.
//! - [`Auditor`] turns a run's findings into events, and [`Outbox`] takes events to a [`Sink`] such as the [`Spool`].
//! - [`Tally`] counts distinct data subjects.

#![warn(missing_docs)]

mod audit;
mod config;
pub mod disk;
mod error;
pub mod event;
mod home;
mod key;
mod language;
pub mod metadata;
pub mod net;
mod origin;
mod outbox;
mod severity;
mod tally;
pub mod text;
mod token_key;

pub use audit::{Auditor, Collector, Passage};
pub use config::http::Http as HttpConfig;
pub use config::lgpd::Lgpd as LgpdConfig;
pub use config::mcp::{Mcp as McpConfig, McpAgent, McpServer};
pub use config::ship::{
    OcsfConfig, OtlpConfig, PostgresConfig, Secret, Ship as ShipConfig, WebhookConfig,
};
pub use config::watch::{Watch as WatchConfig, parse_duration};
pub use config::{AgentRule, User};
pub use config::{CommandConfig, Config};
pub use error::{Error, IoError, causes};
pub use home::Home;
pub use key::{new_secret, secret, secret_or_new};
pub use language::{Language, MONTHS};
pub use origin::{Origin, container_in, proxy_address, run_named, run_of};
pub use outbox::{LogStream, Lost, Outbox, Reserve, Sink, Spool, spool_files};
pub use severity::Severity;
pub use tally::{Headcount, People, Tally};
pub use token_key::{
    known_token_keys, passing_token_key, recall_token_key, rotate_token_key, token_key,
    token_key_in,
};
pub use toml::Spanned;
