//! Guards MCP servers: pinned definitions, description review, least agency and config audit.
//!
//! A [`guard::Guard`] holds what is known of one server, and a [`guard::Session`] judges one client's messages to it.
//! [`guard::Relays`] join sessions to the transports in [`stdio`] and [`http`]. [`pins`] keeps the approved
//! definitions, [`review`] reads descriptions for hidden orders, and [`agency`] decides which calls pass or wait.
//! [`clients`] and [`audit`] read the clients' configs. The `sigilo mcp` commands are built on this crate.

pub mod agency;
pub mod audit;
#[cfg(unix)]
pub mod check;
pub mod clients;
pub mod guard;
pub mod http;
mod jsonc;
pub mod jsonrpc;
mod pager;
pub mod pins;
pub mod probe;
pub mod registries;
pub mod review;
pub mod stdio;
