//! A server at a URL: Streamable HTTP of any revision, or the older HTTP+SSE.

mod channel;
mod dispatch;
mod exchange;
mod legacy;
mod link;
mod outlet;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, thread};

use reqwest::redirect::Policy;
use reqwest::{Client, StatusCode, Url};
use sigilo_redact::Redactor;
use tokio::runtime::{Builder, Handle};
use tokio::sync::{mpsc, oneshot};

use super::Target;
pub use channel::{Order, Report};

const CONNECTING: Duration = Duration::from_secs(15);
const KEEPALIVE: Duration = Duration::from_secs(30);
const MOST_REDIRECTS: usize = 5;
/// Of orders, and of reports.
const MOST_WAITING: usize = 8;

#[derive(Clone, Debug)]
pub struct Remote {
    client: Client,
    target: Target,
    redactor: Redactor,
    warn: fn(&str),
    is_lost: Arc<AtomicBool>,
    runtime: Handle,
    /// The runtime's thread ends with the last clone.
    _running: Arc<oneshot::Sender<()>>,
}

/// Who opens the server's stream of notifications, and renews an expired session.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Upkeep {
    /// The client knows nothing of HTTP.
    Ours,
    Clients,
}

impl Remote {
    /// `warn` is told, masked, why a request failed.
    pub fn new(target: Target, redactor: Redactor, warn: fn(&str)) -> io::Result<Self> {
        let mut tls = sigilo_http::Tls::default();
        let mut builder = Client::builder()
            .user_agent(concat!("sigilo/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECTING)
            .tcp_keepalive(KEEPALIVE)
            .referer(false)
            .redirect(within_origin(target.url.clone()));
        if super::is_loopback(target.url.host_str().unwrap_or_default()) {
            builder = builder.no_proxy();
            tls.ignores_system = target.url.scheme() == "http";
        }
        let builder = builder.tls_backend_preconfigured(tls.config().map_err(io::Error::other)?);
        let client = builder.build().map_err(|error| io::Error::other(causes(error)))?;
        let owned = Builder::new_current_thread().enable_all().build()?;
        let runtime = owned.handle().clone();
        let (running, stopped) = oneshot::channel();
        thread::Builder::new().name("sigilo-http".into()).spawn(move || owned.block_on(stopped))?;
        let (is_lost, _running) = (Arc::default(), Arc::new(running));
        Ok(Self { client, target, redactor, warn, is_lost, runtime, _running })
    }

    /// Whether the server has broken off a session that cannot be resumed.
    pub fn is_lost(&self) -> bool {
        self.is_lost.load(Ordering::Relaxed)
    }

    /// A session with no guard on it. After the orders end, so does the session, and then the reports.
    pub(crate) fn session(&self) -> (mpsc::Sender<Order>, mpsc::Receiver<Report>) {
        self.start(Upkeep::Ours)
    }

    fn start(&self, upkeep: Upkeep) -> (mpsc::Sender<Order>, mpsc::Receiver<Report>) {
        let (orders, taken) = mpsc::channel(MOST_WAITING);
        let (reporter, reports) = mpsc::channel(MOST_WAITING);
        let link = link::Link::new(self.clone(), upkeep, channel::Reporter(reporter));
        self.runtime.spawn(dispatch::run(link, taken));
        (orders, reports)
    }
}

/// The other redirects turn a POST into a GET, and another origin must see neither the headers nor the message.
fn within_origin(url: Url) -> Policy {
    Policy::custom(move |attempt| {
        let keeps_method = matches!(
            attempt.status(),
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
        );
        let is_safe = keeps_method && attempt.url().origin() == url.origin();
        match is_safe && attempt.previous().len() <= MOST_REDIRECTS {
            true => attempt.follow(),
            false => attempt.stop(),
        }
    })
}

fn causes(error: reqwest::Error) -> String {
    sigilo_core::causes(&error.without_url())
}
