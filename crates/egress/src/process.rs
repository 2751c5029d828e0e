//! What the operating system says about who opened a socket. Nothing here is masked yet.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use crate::Transport;
use sigilo_core::event::AttributedBy;

/// A socket that has begun to send to `destination`. IPv4-mapped addresses are given as IPv4.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opened {
    /// Since the Unix epoch, like a frame's.
    pub time: Duration,
    pub source: SocketAddr,
    pub destination: SocketAddr,
    pub transport: Transport,
    pub process: Arc<Process>,
    pub method: AttributedBy,
}

/// A process, as it was when it last ran a new program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Process {
    /// In the monitor's pid namespace.
    pub pid: u32,
    /// Clock ticks from boot to its start. With `pid`, this tells it from a later user of the number.
    pub start: u64,
    /// The inode of its own pid namespace, and its pid there.
    pub inner: (u64, u32),
    pub uid: u32,
    /// It began a session of its own, as `setsid` does.
    pub leads_session: bool,
    /// From the root of the cgroup2 hierarchy. Empty if unknown.
    pub cgroup: Arc<str>,
    /// Empty if unknown.
    pub executable: String,
    /// Its working directory when it was first seen to run this program. Empty if unknown.
    pub directory: String,
    /// May hold secrets, and may be cut short.
    pub arguments: Vec<String>,
    /// Who started it, even if that process has since ended.
    pub parent: Option<Arc<Process>>,
}

impl Process {
    /// Itself, then its ancestors.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |process| process.parent.as_deref())
    }
}
