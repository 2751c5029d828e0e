//! Tells the host's monitor of a changed tool or server, since it runs as another user and cannot read the guard's ledger.
//! A notice can only end learning, so anybody may send one.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use sha2::{Digest, Sha256};
use sigilo_core::Home;
use sigilo_core::event::Event;

use crate::Notice;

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
    pub fn take(&self) -> impl Iterator<Item = Notice> {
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
    let ending = events.iter().filter(|event| Notice::TYPES.contains(&event.body.event_type()));
    let notice = |event: &Event| Notice {
        origin: event.origin.clone(),
        kind: event.body.event_type().as_str().into(),
    };
    let mut notices: Vec<_> = ending.map(notice).collect();
    notices.dedup();
    notices.iter().for_each(|notice| _ = send(notice));
}

fn send(notice: &Notice) -> io::Result<usize> {
    let socket = UnixDatagram::unbound()?;
    socket.set_nonblocking(true)?;
    socket.send_to_addr(&serde_json::to_vec(notice)?, &address()?)
}

/// Named after the service's home, so that a second installation has its own.
fn address() -> io::Result<SocketAddr> {
    let home = Sha256::digest(Home::system().path().as_os_str().as_encoded_bytes());
    SocketAddr::from_abstract_name(format!("sigilo-drift-{}", hex::encode(&home[..8])))
}
