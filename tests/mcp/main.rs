//! `sigilo mcp`, through the real binary.

mod check;

mod agency;
mod approve;
mod audit;
mod guard;
mod history;
mod http;
mod install;
mod puppet;
mod scan;

use sigilo_testing::terminal;

sigilo_testing::common!();
