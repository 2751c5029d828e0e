//! Sigilo's tamper-evident record: events in SQLite, chained by hashes and signed at every commit.
//!
//! Whatever records starts from a [`Context`], whose [`writer`](Context::writer) appends to the home's [`Ledger`].
//! Readers take an [`EventSource`] and a [`Filter`], so that a fleet's store serves as well as a home. The monitor, the
//! guard and the command write here; `sigilo-query`, incidents and shipping read. Servers do not link it.

mod anchor;
mod append;
mod chain;
mod checkpoint;
mod context;
mod cursor;
mod error;
mod files;
mod header;
mod import;
mod keys;
mod notice;
#[cfg(target_os = "linux")]
mod notice_socket;
mod outside;
mod proof;
mod prune;
mod query;
mod source;
mod store;
mod tables;
mod takeover;
mod upkeep;
mod verify;
mod wrapped;
mod writer;

pub use chain::{Hash, Salt};
pub use checkpoint::{Checkpoint, PublicKey};
pub use context::Context;
pub use cursor::{Cursor, HeldCursor};
pub use error::Error;
pub use import::{Imported, Importer, chain_spool};
pub use keys::{SECRET_FILE, check_signing_key, home_key, home_keys, used_token_key};
pub use notice::Notice;
#[cfg(target_os = "linux")]
pub use notice_socket::DriftNotices;
pub use proof::{Extract, Proved, is_manifest_signed, sign_manifest, write_extract};
pub use prune::Pruned;
pub use query::{Events, Filter, Stored, Unreadable, merged};
pub use source::{
    BODIES_AT_ONCE, ChainSource, Entry, EventSource, Expiry, Order, Page, Row, Verifier,
};
pub use store::Ledger;
pub use verify::{Fault, FaultKind, Verdict, verify_all, verify_chain};
pub use wrapped::WrappedRun;
pub use writer::start_writer;
