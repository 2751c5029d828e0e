//! Tells the host's monitor of a changed tool, since it runs as another user and cannot read the guard's ledger.
//! A notice can only end learning, so anybody may send one.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use sha2::{Digest, Sha256};
use sigilo_core::event::{Body, Event};
use sigilo_core::{Home, Origin};

const LONGEST_NOTICE: usize = 4 << 10;
/// At one reading, so that a flood cannot hold the monitor up.
const MOST_READ: usize = 64;

/// The monitor's end. A network namespace has one.
#[derive(Debug)]
pub struct DriftNotices(UnixDatagram);

impl DriftNotices {
    pub fn listen() -> io::Result<Self> {
        let socket = UnixDatagram::bind_addr(&address()?)?;
        socket.set_nonblocking(true)?;
        Ok(Self(socket))
    }

    /// The servers that changed since the last call.
    pub fn take(&self) -> impl Iterator<Item = Origin> {
        let mut notice = [0; LONGEST_NOTICE];
        let notices = std::iter::from_fn(move || {
            let length = self.0.recv(&mut notice).ok()?;
            Some(serde_json::from_slice(&notice[..length]).ok())
        });
        notices.take(MOST_READ).flatten()
    }
}

/// Most hosts have no monitor to hear it, so a failure means nothing.
pub(crate) fn announce(events: &[Event]) {
    let drifts = events.iter().filter(|event| matches!(event.body, Body::Drift(_)));
    let mut origins: Vec<_> = drifts.map(|event| &event.origin).collect();
    origins.dedup();
    origins.into_iter().for_each(|origin| _ = send(origin));
}

fn send(origin: &Origin) -> io::Result<usize> {
    let socket = UnixDatagram::unbound()?;
    socket.set_nonblocking(true)?;
    socket.send_to_addr(&serde_json::to_vec(origin)?, &address()?)
}

/// Named after the service's home, so that a second installation has its own.
fn address() -> io::Result<SocketAddr> {
    let home = Sha256::digest(Home::system().path().as_os_str().as_encoded_bytes());
    SocketAddr::from_abstract_name(format!("sigilo-drift-{}", hex::encode(&home[..8])))
}
