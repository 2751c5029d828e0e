//! Events from the egress monitor. `host` is always a destination, and the event's `agent`, `server` and `run` are
//! those of whoever connected, never the monitor's own.

use std::net::{IpAddr, SocketAddr};
use std::ops::Not;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AlertReason, AttributedBy, Code, LearningState, NamedBy, Protocol};
use crate::Severity;

/// What a run of the monitor covers. Whatever lies outside it is unknown.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Watching {
    /// The network interface that was watched live. Absent if a capture was read instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interface: Option<String>,
    /// The masked path of the capture that was read, or `-` for stdin. Absent for a live interface.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capture: Option<String>,
    /// If there are any, only what these networks started was looked at.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
    /// If there is one, only this cgroup's processes were looked at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cgroup: Option<String>,
    /// If there is one, only this command and its descendants were looked at. It is a name, without arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// New endpoints joined the baseline instead of being reported.
    pub learning: bool,
    /// The masked path of the baseline that endpoints were judged against.
    pub baseline: String,
    /// The account that started the monitor.
    #[serde(flatten)]
    pub actor: Actor,
}

impl Watching {
    /// The networks, cgroup or command to which it was narrowed.
    pub fn limits(&self) -> impl Iterator<Item = &String> {
        self.sources.iter().chain(&self.cgroup).chain(&self.command)
    }

    /// Those, and the interface if it was only one. With none, the whole machine was watched.
    pub fn scope(&self) -> impl Iterator<Item = &String> {
        self.interface.iter().filter(|name| *name != "any").chain(self.limits())
    }
}

/// An endpoint outside the baseline was reached.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Novel {
    /// The endpoint that was reached, and how its name is known.
    #[serde(flatten)]
    pub destination: Destination,
    /// How worrying it is, as stored. [`severity`](Self::severity()) also handles a code that is not known.
    pub severity: Code<Severity>,
    /// What makes the endpoint worth an alert.
    pub reason: Code<AlertReason>,
    /// The address and port that the connection or lookup came from.
    pub source: SocketAddr,
    /// The connection was open before the capture began, so the event's time is not its start.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub midstream: bool,
    /// By the time of the alert. The `connections` events count the same bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes_sent: Option<u64>,
    /// It belongs in a digest, and should interrupt nobody.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub digest: bool,
    /// How many endpoints a flood stands for. The destination is the first of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    /// The first endpoints of a flood, ten at most. Empty for an alert about one endpoint.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<String>,
    /// The packet headers that show the flow. Absent if none were kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    /// The process that connected, as far as it is known.
    #[serde(flatten)]
    pub process: Process,
    /// The run of the monitor that raised the alert.
    #[serde(flatten)]
    pub witness: Witness,
}

impl Novel {
    /// A severity that this release does not know counts as the worst.
    pub fn severity(&self) -> Severity {
        self.severity.known().unwrap_or(Severity::High)
    }
}

impl Destination {
    /// Whether `ip` is a proxy's, and not the destination's own.
    pub fn is_proxied(&self) -> bool {
        self.named_by == Some(NamedBy::Proxy.into())
    }
}

impl Process {
    /// Whether a proxy recorded the event. A monitor may have recorded the same traffic.
    pub fn is_from_proxy(&self) -> bool {
        self.attributed_by == Some(AttributedBy::Proxy.into())
    }
}

/// Where the headers of a flow's first packets are kept. These bytes are a pcapng file of their own.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Evidence {
    /// Relative to the home.
    pub file: String,
    /// Where the bytes start in `file`, counted from 0.
    pub offset: u64,
    /// How many bytes there are.
    pub length: u64,
    /// Of those bytes alone, in hexadecimal.
    pub sha256: String,
}

/// Part of the traffic to one endpoint: first at `since`, last at the event's own time. Parts add up.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Connections {
    /// The endpoint that the traffic went to.
    #[serde(flatten)]
    pub destination: Destination,
    /// When the first traffic of this part was seen.
    pub since: Timestamp,
    /// Connections opened, or lookups made. Zero if only an older connection sent more.
    pub count: u64,
    /// TCP or UDP payload. Not measured for lookups.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes_sent: Option<u64>,
    /// The process that connected. A sum over several processes names none of them.
    #[serde(flatten)]
    pub process: Process,
    /// The run of the monitor that counted the traffic.
    #[serde(flatten)]
    pub witness: Witness,
}

/// Where a connection or a DNS lookup went.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Destination {
    /// As the baseline spells it, which is what joins the events about one endpoint.
    pub endpoint: String,
    /// The name that was reached or looked up. Absent if no name is known.
    pub host: Option<String>,
    /// Absent for a lookup, whose transport is `dns`.
    pub port: Option<u16>,
    /// TCP or UDP for a connection, and DNS for a lookup.
    pub transport: Code<Protocol>,
    /// The first peer on the wire: the resolver for a lookup, the proxy for a proxied request.
    pub ip: Option<IpAddr>,
    /// Where `host` came from, which says how far to trust it. Absent if no name is known.
    pub named_by: Option<Code<NamedBy>>,
    /// Other names that DNS gave the same address. The traffic may have gone to one of them instead.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_hosts: Vec<String>,
}

/// The process that connected, as far as it is known.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Process {
    /// Absent if the process was not found, or if the event sums up several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    /// The process's name, stored as `process`. Absent whenever `pid` is.
    #[serde(default, rename = "process", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The method that found it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attributed_by: Option<Code<AttributedBy>>,
    /// The names of the processes from the agent down to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chain: Vec<String>,
}

/// Which run of the monitor saw something.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Witness {
    /// The `run` of its `start`, `watching`, `alive`, `gap` and `stop` events.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub watch: Option<String>,
    /// The file that it read. The event's `machine` is then where that was read, not where it was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capture: Option<String>,
}

/// One entry joined or left a baseline. The event's `agent` and `server` are the entry's, and may be `*`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct BaselineChange {
    /// What happened to the entry.
    pub action: BaselineAction,
    /// What made the change: learning, a command or an edit of the file.
    pub via: ChangedVia,
    /// The entry's endpoint as the baseline spells it, masked.
    pub endpoint: String,
    /// The masked path of the baseline's file.
    pub baseline: String,
    /// When a learned endpoint was first reached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_seen: Option<Timestamp>,
    /// The account that made the change. It is empty if the change was only noticed afterwards.
    #[serde(flatten)]
    pub actor: Actor,
    /// Where the change was only noticed afterwards, the file's owner and time are all that points to who made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file_owner: Option<String>,
    /// When the file was last modified. Present only where the change was noticed afterwards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file_modified: Option<Timestamp>,
    /// The run of the monitor that made or noticed the change, if it was one.
    #[serde(flatten)]
    pub witness: Witness,
}

/// What happened to an entry of a baseline.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BaselineAction {
    /// The entry joined the baseline, so its endpoint is no longer novel.
    Added,
    /// The entry left the baseline.
    Removed,
    /// Somebody looked at a learned entry and kept it.
    Reviewed,
}

/// What changed a baseline.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangedVia {
    /// The monitor or a proxy, while it was learning.
    Learn,
    /// `sigilo baseline accept`.
    Accept,
    /// `sigilo baseline forget`.
    Forget,
    /// `sigilo baseline review --done`.
    Review,
    /// By hand, by another program, or by a command that records in another home.
    Edit,
    /// The entry was there when this home first saw the file.
    Found,
}

/// The event's `agent` or `server` began or ceased to learn.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Learning {
    /// Whether it learns, or else why not.
    pub state: Code<LearningState>,
    /// When it is due to end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    /// The account whose command changed the state. It is empty where nobody is known.
    #[serde(flatten)]
    pub actor: Actor,
    /// The run of the monitor that changed the state, if it was one.
    #[serde(flatten)]
    pub witness: Witness,
}

/// Who ran a command. What is not known is absent.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Actor {
    /// The account's name; under sudo, that of the account that ran sudo.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// The account that the command ran as.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uid: Option<u32>,
    /// The account that logged in, as the kernel keeps it through `su` and `sudo`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub login_uid: Option<u32>,
}
