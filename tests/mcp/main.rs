//! `sigilo mcp`, through the real binary.

#[path = "../common/mod.rs"]
mod common;

mod agency;
mod approve;
mod guard;
mod history;
mod puppet;
mod scan;
