//! Serves clients over Streamable HTTP, on loopback only.

mod endpoint;
mod reply;
mod routes;
mod sessions;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use sigilo_core::net::listen_address;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{interval, sleep, timeout};

use crate::guard::Relays;
pub(super) use routes::{Leg, Posted, Relayed, Routes};
use sessions::Sessions;

const MOST_CONNECTIONS: usize = 512;
const SWEEP: Duration = Duration::from_secs(30);
/// How long a connection may wait before it makes its next request.
const LONGEST_SILENCE: Duration = Duration::from_secs(300);
/// How long the servers get to end.
const FAREWELL: Duration = Duration::from_secs(5);
const MOMENT: Duration = Duration::from_millis(20);

#[derive(Debug)]
pub struct Listener(std::net::TcpListener);

impl Listener {
    /// Takes `PORT`, `localhost:PORT` or a loopback address with its port.
    pub fn bind(address: &str) -> io::Result<Self> {
        let address = listen_address(address).map_err(io::Error::other)?;
        if !address.ip().is_loopback() {
            return Err(io::Error::other(
                "the guard asks for no password, so it listens only on loopback; use 127.0.0.1",
            ));
        }
        std::net::TcpListener::bind(address).map(Self)
    }

    pub fn url(&self) -> io::Result<String> {
        Ok(format!("http://{}/mcp", self.0.local_addr()?))
    }

    /// Serves until `until`, which may block, returns. Then it ends every session.
    /// `admits` is given the client's end of each connection, and ours.
    pub fn serve(
        self,
        relays: Relays,
        admits: impl Fn(SocketAddr, SocketAddr) -> bool,
        until: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        self.0.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let _inside = runtime.enter();
        let listener = TcpListener::from_std(self.0)?;
        let sessions = Arc::new(Sessions::new(relays));
        runtime.block_on(async {
            let mut stop = tokio::task::spawn_blocking(until);
            let (mut connections, mut sweep) = (JoinSet::new(), interval(SWEEP));
            loop {
                tokio::select! {
                    accepted = listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                        Ok((stream, theirs)) => {
                            let is_admitted = stream.local_addr().is_ok_and(|ours| admits(theirs, ours));
                            connections.spawn(converse(is_admitted.then(|| sessions.clone()), stream));
                        }
                        // Most likely out of descriptors, until a connection ends.
                        Err(_) => sleep(MOMENT).await,
                    },
                    Some(_) = connections.join_next() => {}
                    _ = sweep.tick() => sessions.end_idle(),
                    _ = &mut stop => break,
                }
            }
            connections.shutdown().await;
            let ending = sessions.end_all();
            let ended = async {
                while ending.iter().any(|routes| routes.strong_count() > 0) {
                    sleep(MOMENT).await;
                }
            };
            let _ = timeout(FAREWELL, ended).await;
        });
        drop(_inside);
        runtime.shutdown_background();
        Ok(())
    }
}

/// A client that is not admitted gets no sessions, and is told so.
async fn converse(sessions: Option<Arc<Sessions>>, stream: TcpStream) {
    // Events are small and must not wait for the next.
    let _ = stream.set_nodelay(true);
    let service = service_fn(move |request| {
        let sessions = sessions.clone();
        async move { Ok::<_, Infallible>(endpoint::handle(sessions.as_deref(), request).await) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(LONGEST_SILENCE);
    // A connection that breaks concerns only its client.
    let _ = http.serve_connection(TokioIo::new(stream), service).await;
}
