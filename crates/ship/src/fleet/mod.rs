//! PostgreSQL as the store of many hosts' ledgers. `docs/fleet.md` has the format.

mod address;
mod branch;
mod connection;
mod error;
mod libpq;
mod owner;
mod reader;
mod shipment;
mod tls;
mod writer;

pub use address::Address;
pub use branch::Branch;
pub use error::Error;
pub use owner::{SCHEMA, explain, prune, set_up};
pub use reader::Fleet;
pub use writer::{Notice, Writer};

const FORMAT: i32 = 1;
