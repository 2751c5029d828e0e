//! Sigilo's tamper-evident record: events in SQLite, chained by hashes and signed at every commit.

mod append;
mod chain;
mod checkpoint;
mod cursor;
mod error;
mod header;
mod import;
#[cfg(target_os = "linux")]
mod notice;
mod proof;
mod prune;
mod query;
mod source;
mod store;
mod tables;
mod upkeep;
mod verify;
mod writer;

pub use chain::{Hash, Salt};
pub use checkpoint::{Checkpoint, PublicKey, SECRET_FILE, home_key};
pub use cursor::{Cursor, HeldCursor};
pub use error::Error;
pub use import::{Imported, Importer, chain_spool};
#[cfg(target_os = "linux")]
pub use notice::DriftNotices;
pub use proof::{Extract, Proved, is_manifest_signed, sign_manifest, write_extract};
pub use prune::Pruned;
pub use query::{Events, Filter, Stored, Unreadable, merged};
pub use source::{
    BODIES_AT_ONCE, ChainSource, Entry, EventSource, Expiry, Order, Page, Row, Verifier,
};
pub use store::Ledger;
pub use verify::{Fault, FaultKind, Verdict, verify_all, verify_chain};
pub use writer::start_writer;
