//! `sigilo mcp`, through the real binary.

#[path = "../common/mod.rs"]
mod common;

mod agency;
mod guard;
mod puppet;
