//! Finds owners without eBPF: asks the kernel for each new flow's socket, then looks for it in
//! `/proc`. A socket that has closed by then has no owner.

use std::fmt;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use super::Reach;
use super::lineage::Lineage;
use super::proc::{self, Ends};
use super::sockets::{Holder, Snapshot};
use crate::AttributedBy;
use crate::Transport;
use crate::capture::{CaptureError, Frame, Interface, Progress, Seen, Source, own_addresses};
use crate::packet::Packet;
use crate::process::{Opened, Process};
use crate::recent::Recent;

const MOST_FLOWS: usize = 32_768;
/// After this long in silence, a port may belong to another socket.
const UDP_PAUSE: Duration = Duration::from_secs(1);
/// Nothing tells of a launch, so the processes are listed this often.
const LIST_EVERY: Duration = Duration::from_secs(5);

pub struct SockDiag {
    interface: Interface,
    listed: Instant,
    is_stopping: bool,
    finder: Finder,
}

struct Finder {
    lineage: Lineage,
    snapshot: Snapshot,
    own: Vec<IpAddr>,
    flows: Recent<Ends, Flow>,
}

#[derive(Clone, Copy)]
struct Flow {
    last_seen: Duration,
    is_foreign: bool,
}

impl SockDiag {
    pub fn new(interface: Interface, reach: Reach) -> Self {
        let (snapshot, flows) = (Snapshot::default(), Recent::new(MOST_FLOWS));
        let own = own_addresses().unwrap_or_default();
        Self {
            interface,
            listed: Instant::now(),
            is_stopping: false,
            finder: Finder { lineage: Lineage::seeded(reach), snapshot, own, flows },
        }
    }
}

impl Source for SockDiag {
    fn read(&mut self, each: &mut dyn FnMut(&Frame<'_>)) -> Result<Progress, CaptureError> {
        self.read_owned(&mut |seen| seen.frame().into_iter().for_each(&mut *each))
    }

    fn read_owned(&mut self, each: &mut dyn FnMut(Seen<'_>)) -> Result<Progress, CaptureError> {
        if self.listed.elapsed() >= LIST_EVERY {
            self.finder.lineage.catch_up();
            self.listed = Instant::now();
        }
        self.finder.lineage.announcements(self.is_stopping).for_each(&mut *each);
        self.interface.read(&mut |frame| {
            if !Packet::decode(frame).is_ok_and(|packet| self.finder.is_foreign(&packet, each)) {
                each(Seen::Frame(frame));
            }
        })
    }

    fn stop(&mut self) {
        self.is_stopping = true;
        self.interface.stop();
    }

    fn own_addresses(&self) -> Option<Vec<IpAddr>> {
        self.interface.own_addresses()
    }

    fn outsiders(&self) -> Vec<Process> {
        proc::outsiders(self.finder.lineage.reach())
    }

    fn needs_proc(&self) -> bool {
        true
    }

    fn dropped(&mut self) -> u64 {
        self.interface.dropped()
    }
}

impl fmt::Debug for SockDiag {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("SockDiag").field("interface", &self.interface).finish_non_exhaustive()
    }
}

impl Finder {
    /// Whether the packet is of a process that is not watched. Announces a new flow of one that is.
    fn is_foreign(&mut self, packet: &Packet<'_>, each: &mut dyn FnMut(Seen<'_>)) -> bool {
        let Some((ends, is_foreign)) = self.recall(packet).or_else(|| self.find(packet, each))
        else {
            return false;
        };
        self.flows.insert(ends, Flow { last_seen: packet.time, is_foreign });
        is_foreign
    }

    fn recall(&self, packet: &Packet<'_>) -> Option<(Ends, bool)> {
        let &Packet { time, source, destination, transport, tcp, .. } = packet;
        let (sent, received) = ((source, destination, transport), (destination, source, transport));
        let get = |ends| Some((ends, self.flows.get(&ends)?));
        let (ends, flow) = get(sent).or_else(|| get(received))?;
        let is_same = match transport {
            Transport::Tcp => !tcp.syn || tcp.ack,
            Transport::Udp | Transport::Icmp => {
                ends == received || time < flow.last_seen + UDP_PAUSE
            }
        };
        is_same.then_some((ends, flow.is_foreign))
    }

    /// `None` for a packet that came in: its socket is looked for when it first sends.
    fn find(
        &mut self,
        packet: &Packet<'_>,
        each: &mut dyn FnMut(Seen<'_>),
    ) -> Option<(Ends, bool)> {
        let &Packet { time, source, destination, transport, tcp, .. } = packet;
        let ends = (source, destination, transport);
        let is_own = |address: IpAddr| address.is_loopback() || self.own.contains(&address);
        if !is_own(source.ip()) && is_own(destination.ip()) {
            return tcp.syn.then_some((ends, false));
        }
        // The kernel's table has no socket by a ping's ends.
        if transport == Transport::Icmp {
            return None;
        }
        if !self.snapshot.is_after(time) {
            self.own = own_addresses().unwrap_or_default();
            self.snapshot = Snapshot::take(self.lineage.reach());
        }
        let holder = self.snapshot.holder(ends, time);
        if let Holder::Watched(holder) = holder
            && self.lineage.look_up(holder.pid).is_some()
            && let Some(process) = self.lineage.process(holder)
        {
            let method = AttributedBy::SockDiag;
            each(Seen::Opened(Opened { time, source, destination, transport, process, method }));
        }
        // On the whole host, a socket with no holder is that of a process that cannot be seen.
        Some((
            ends,
            matches!(holder, Holder::Foreign) && !matches!(self.lineage.reach(), Reach::Host),
        ))
    }
}
