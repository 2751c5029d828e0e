//! Guards MCP servers: pinned definitions, description review, least agency and config audit.

pub mod agency;
pub mod guard;
pub mod http;
pub mod jsonrpc;
pub mod clients;
pub mod pins;
pub mod review;
pub mod stdio;
