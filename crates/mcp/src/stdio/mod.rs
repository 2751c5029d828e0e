//! The stdio transport: a client on this process's own streams, and a server as a child process.

#[cfg(unix)]
mod client;
mod lines;
#[cfg(unix)]
mod log;
#[cfg(unix)]
mod server;

#[cfg(unix)]
pub use client::serve_client;
pub(crate) use lines::read_line;
pub use lines::{read_lines, write_line};
#[cfg(unix)]
pub use log::GuardLog;
#[cfg(unix)]
pub use server::{LocalServer, Prepare};
