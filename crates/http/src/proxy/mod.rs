//! A forward proxy that applies a [`Policy`] to `CONNECT` and to plain HTTP. It needs the feature `proxy`.

mod conversation;
mod dial;
mod exchange;
mod failure;
mod leg;
mod message;
#[cfg(target_os = "linux")]
mod splice;
#[cfg(test)]
mod tests;
mod waiver;

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use jiff::Timestamp;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;

use crate::{Destination, Policy, Recorder, Resolver};
use failure::Failure;
pub use waiver::{Grant, Waiver};

const BACKLOG: u32 = 1024;

/// A forward proxy's settings. Fill them in, and pass a listener from [`listen`] to [`serve`](Self::serve).
pub struct Proxy {
    /// Judges every destination that the `waiver` does not cover.
    pub policy: Policy,
    /// Whose lists apply, besides the shared ones.
    pub tool: Option<String>,
    /// Destinations that another policy judges instead, while a [`Grant`] lives.
    pub waiver: Option<Waiver>,
    /// Looks names up. Its answers are judged before any is dialled.
    pub resolver: Box<dyn Resolver>,
    /// How many clients are served at once, and how long they are waited for.
    pub limits: Limits,
    /// Told of every decision.
    pub recorder: Recorder,
    /// Told of what passes. The proxy waits for it.
    pub observer: Box<dyn Fn(Passage) + Send + Sync>,
}

/// Bounds on a [`Proxy`]'s clients. By default: 1,024 at once, 10 seconds for the first request and 15 minutes idle.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Clients at once. Further ones get a 503.
    pub connections: usize,
    /// From connecting to the end of the first request's headers.
    pub first_request: Duration,
    /// With no byte relayed either way.
    pub idle: Duration,
}

/// What a [`Proxy`] tells its observer of the traffic that it lets through.
#[derive(Debug)]
pub enum Passage {
    /// A host was dialled, whether or not it answered.
    Dialled(Arc<Visit>),
    /// This many more bytes went to it.
    Sent(Arc<Visit>, u64),
}

/// One connection to a host. Its name is not masked.
#[derive(Debug)]
pub struct Visit {
    /// When the dialling ended, in a connection or in failure.
    pub time: Timestamp,
    /// The host and port that the client asked for.
    pub destination: Destination,
    /// Where the client's connection to the proxy came from.
    pub client: SocketAddr,
    /// The address that answered, or the host's first if none did.
    pub address: SocketAddr,
}

/// Call it within a Tokio runtime.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows it would let another program take the port.
    #[cfg(unix)]
    socket.set_reuseaddr(true)?;
    // Accepted sockets inherit it.
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

impl Proxy {
    /// Serves until it is dropped. Open connections last as long as the runtime.
    pub async fn serve(self, listener: TcpListener) -> io::Result<()> {
        let own = listener.local_addr()?;
        let room = Arc::new(Semaphore::new(self.limits.connections.min(Semaphore::MAX_PERMITS)));
        let proxy = Arc::new(self);
        loop {
            let Ok((socket, client)) = listener.accept().await else {
                // Most likely out of descriptors, until a connection ends.
                tokio::time::sleep(Duration::from_millis(20)).await;
                continue;
            };
            let Ok(seat) = room.clone().try_acquire_owned() else {
                let busy = Failure::Busy.response().unwrap_or_default();
                let _ = socket.into_std().and_then(|mut socket| socket.write(busy.as_bytes()));
                continue;
            };
            let proxy = proxy.clone();
            tokio::spawn(async move {
                conversation::hold(&proxy, socket, client, own).await;
                drop(seat);
            });
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        // A model may think for ten minutes before it sends a byte.
        let (first_request, idle) = (Duration::from_secs(10), Duration::from_secs(900));
        Self { connections: 1024, first_request, idle }
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Proxy").field("limits", &self.limits).finish_non_exhaustive()
    }
}
