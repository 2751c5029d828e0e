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
    pub decision: Decision,
    /// Why they were refused, or under `report_only` would have been.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Code<OutboundReason>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// That of the first request, masked. It is `host:port` for a tunnel, and absent for the rest of a flood.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    pub host: Option<String>,
    pub port: Option<u16>,
    /// The address that the first request reached, or was refused for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ip: Option<IpAddr>,
    pub since: Timestamp,
    pub count: u64,
}
