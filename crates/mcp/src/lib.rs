//! Guards MCP servers: pinned definitions, description review, least agency and config audit.

pub mod agency;
pub mod audit;
pub mod clients;
pub mod guard;
pub mod http;
mod jsonc;
pub mod jsonrpc;
mod pager;
pub mod pins;
pub mod probe;
pub mod review;
pub mod stdio;
