//! What the destination policy decided, in the guarded client or the proxy.

use std::net::IpAddr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Code, Decision, OutboundReason, OutboundVia};

/// Requests that got one decision: the first at `since`, the last at the event's own time. Parts add up.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Outbound {
    /// What the requests went through.
    pub via: Code<OutboundVia>,
    /// `allowed`, `refused` or `reported`.
    pub decision: Code<Decision>,
    /// Why they were refused, or under `report_only` would have been.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Code<OutboundReason>>,
    /// The tool that made the requests, masked. Absent if none was named, and for the rest of a flood.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// That of the first request, masked. It is `host:port` for a tunnel, and absent for the rest of a flood.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The destination's name or address, masked. Absent if the URL gave no destination, and for the rest of a flood.
    pub host: Option<String>,
    /// The destination's port, or else its scheme's default. Absent whenever `host` is.
    pub port: Option<u16>,
    /// The address that the first request reached, or was refused for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ip: Option<IpAddr>,
    /// When the first of these requests was recorded.
    pub since: Timestamp,
    /// How many requests this part stands for. Each redirect is a request of its own.
    pub count: u64,
}
