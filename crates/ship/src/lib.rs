//! Sends a home's ledger elsewhere as it grows, and reads back what a fleet has sent.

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
