//! The commands that read and look after the ledger.

pub mod bundle;
pub mod events;
pub mod ingest;
pub mod key;
pub mod prune;
pub mod verify;
