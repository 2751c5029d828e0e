//! Events from the egress monitor. `host` is always a destination.

use std::net::IpAddr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// An endpoint outside the baseline was reached.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Novel {
    #[serde(flatten)]
    pub destination: Destination,
    pub severity: String,
}

/// The connections to one endpoint between `since` and the event's own time.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Connections {
    #[serde(flatten)]
    pub destination: Destination,
    pub since: Timestamp,
    pub count: u64,
    pub bytes_sent: u64,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Destination {
    pub host: Option<String>,
    pub port: Option<u16>,
    pub transport: String,
    pub ip: Option<IpAddr>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct BaselineChange {
    pub action: String,
    pub endpoint: String,
    /// The account that made the change.
    pub by: String,
}
