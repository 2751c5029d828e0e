//! Decides what passes between an MCP client and a server.
//!
//! A [`Session`] takes bytes and time and returns [`Packet`]s. A [`Switchboard`] drives sessions for the transports.

mod packet;
mod relay;
mod session;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use packet::{Packet, Side, Tag};
pub use relay::{Inbox, Outlet, Switchboard, Upstream};
pub use session::Session;

/// What the sessions with one server share.
#[derive(Debug)]
pub struct Guard {}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
