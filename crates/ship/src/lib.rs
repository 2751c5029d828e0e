//! Sends a home's ledger elsewhere as it grows, and reads back what a fleet has sent.
//!
//! A [`Shipper`] follows the ledger from a cursor to one [`Destination`]: a [`fleet::Writer`], an [`OcsfFile`], [`Otlp`]
//! or a [`Webhook`]. A [`fleet::Fleet`] reads a store back. `sigilo ship` sends with this crate, and `sigilo-query` reads.

mod alert;
pub mod fleet;
mod ocsf;
mod otlp;
mod post;
mod shipper;
mod sink;
mod webhook;

pub use ocsf::OcsfFile;
pub use otlp::Otlp;
pub use shipper::{Shipper, Step};
pub use sink::{Destination, Failure, Sink};
pub use webhook::Webhook;
