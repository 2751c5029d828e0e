//! Finds whose a flow is: joins sockets to packets, and processes to agents and their servers.

mod attribution;

pub use attribution::{Attribution, Role};
