//! What every part of Sigilo shares: the home, keys and configuration, events and their way to the disk, and the
//! counting of data subjects. It links no system library and no SQLite, so that servers can embed it.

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
pub use key::{
    known_token_keys, passing_token_key, secret, secret_or_new, token_key, token_key_in,
};
pub use language::{Language, MONTHS};
pub use origin::{Origin, container_in, proxy_address, run_named, run_of};
pub use outbox::{LogStream, Lost, Outbox, Reserve, Sink, Spool, spool_files};
pub use severity::Severity;
pub use tally::{Headcount, People, Tally};
pub use toml::Spanned;
