//! MCP over HTTP: [`Remote`] reaches a server, and [`Listener`] serves clients.

mod listen;
mod mirror;
mod outline;
mod remote;
mod sse;
mod target;

use hyper::header::{CONTENT_TYPE, HeaderMap};
use sigilo_core::net::is_loopback;

pub use listen::Listener;
pub use remote::Remote;
pub(crate) use remote::{Order, Report};
pub use target::{Target, TargetError};

const JSON: &str = "application/json";
const EVENT_STREAM: &str = "text/event-stream";
const SESSION: &str = "mcp-session-id";
const LAST_EVENT: &str = "last-event-id";

/// Of requests in one session.
const MOST_OPEN: usize = 128;

/// Names one request of an HTTP client, so that the server's reply can be relayed to it as it comes.
type Ticket = u64;

/// The start of a server's reply.
#[derive(Clone, Debug, Default)]
pub(crate) struct Head {
    status: hyper::StatusCode,
    headers: HeaderMap,
    is_stream: bool,
}

fn has_type(headers: &HeaderMap, wanted: &str) -> bool {
    let value = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    value
        .and_then(|value| value.split(';').next())
        .is_some_and(|kind| kind.trim().eq_ignore_ascii_case(wanted))
}

fn only(headers: &HeaderMap, is_kept: impl Fn(&str) -> bool) -> HeaderMap {
    let kept = headers.iter().filter(|(name, _)| is_kept(name.as_str()));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Those of a client's headers that hold for any request of its, and so for those made on its behalf.
fn credentials(headers: &HeaderMap) -> HeaderMap {
    only(headers, |name| !name.starts_with("mcp-") && name != LAST_EVENT)
}
