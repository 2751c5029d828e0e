//! Guards MCP servers: pinned definitions, description review, least agency and config audit.

pub mod agency;
pub mod review;
