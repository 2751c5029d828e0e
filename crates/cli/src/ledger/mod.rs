//! The commands that read and look after the ledger.

pub mod bundle;
pub mod events;
pub mod ingest;
pub mod moment;
pub mod prune;
mod reader;
mod sources;
mod subject;
pub mod verify;
mod witness;

use jiff::Timestamp;
use sources::read;
pub use sources::{Source, Sources};

/// Which times a reader looks at.
#[derive(clap::Args)]
pub struct Period {
    /// From this date, time or age: 2027-01-31, 2027-01-31T14:00, 30d
    #[arg(long, value_name = "WHEN", value_parser = moment::start)]
    pub since: Option<Timestamp>,
    /// Up to this time or age, or through this date
    #[arg(long, value_name = "WHEN", value_parser = moment::end)]
    pub until: Option<Timestamp>,
}
