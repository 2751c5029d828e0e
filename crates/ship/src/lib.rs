//! Sends a home's ledger elsewhere as it grows, and reads back what a fleet has sent.

pub mod fleet;
mod shipper;
mod sink;

pub use shipper::{Shipper, Step};
pub use sink::{Destination, Failure, Sink};
