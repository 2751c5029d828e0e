//! `sigilo mcp`, through the real binary.

mod check;
#[path = "../common/mod.rs"]
mod common;

mod agency;
mod approve;
mod audit;
mod guard;
mod history;
mod http;
mod install;
mod puppet;
mod scan;
#[path = "../common/terminal.rs"]
mod terminal;
