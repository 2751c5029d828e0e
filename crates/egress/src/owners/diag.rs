//! Finds owners without eBPF: asks the kernel for each new flow's socket, then looks for it in
//! `/proc`. A socket that has closed by then has no owner.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;
use std::{fmt, io, mem};

use foldhash::HashMap;
use netlink_packet_core::{NLM_F_DUMP, NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
use netlink_packet_sock_diag::inet::{ExtensionFlags, InetRequest, SocketId, StateFlags};
use netlink_packet_sock_diag::{AF_INET, AF_INET6, IPPROTO_TCP, IPPROTO_UDP, SockDiagMessage};
use netlink_sys::Socket;
use netlink_sys::protocols::NETLINK_SOCK_DIAG;
use rustix::time::{ClockId, clock_gettime};

use super::Reach;
use super::lineage::Lineage;
use super::proc::{self, Ends, Holders, unmapped};
use crate::Transport;
use crate::capture::{CaptureError, Frame, Interface, Progress, Seen, Source, wall_clock};
use crate::packet::Packet;
use crate::process::{Method, Opened};

const MOST_FLOWS: usize = 32_768;
/// After this long in silence, a port may belong to another socket.
const UDP_PAUSE: Duration = Duration::from_secs(1);

pub struct SockDiag {
    interface: Interface,
    lineage: Lineage,
    own: Vec<IpAddr>,
    /// The newer and the older flows.
    flows: [HashMap<Ends, Flow>; 2],
}

#[derive(Clone, Copy)]
struct Flow {
    last_seen: Duration,
    /// Its socket belongs to a process that is not watched.
    is_foreign: bool,
}

/// The sockets and their holders, as of a time after the frames that they explain.
#[derive(Default)]
struct Snapshot {
    connected: HashMap<Ends, u64>,
    /// The unconnected UDP sockets on each port.
    bound: HashMap<u16, Vec<(IpAddr, u64)>>,
    holders: Holders,
    taken: Duration,
}

impl SockDiag {
    pub fn new(interface: Interface, reach: Reach) -> Self {
        let own = interface.own_addresses().unwrap_or_default();
        Self { interface, lineage: Lineage::seeded(reach), own, flows: Default::default() }
    }
}

impl Source for SockDiag {
    fn read(&mut self, each: &mut dyn FnMut(&Frame<'_>)) -> Result<Progress, CaptureError> {
        self.read_owned(&mut |seen| seen.frame().into_iter().for_each(&mut *each))
    }

    fn read_owned(&mut self, each: &mut dyn FnMut(Seen<'_>)) -> Result<Progress, CaptureError> {
        let Self { interface, lineage, own, flows: [newer, older] } = self;
        lineage.announcements().for_each(&mut *each);
        let mut snapshot: Option<Snapshot> = None;
        interface.read(&mut |frame| {
            let Ok(Packet { time, source, destination, transport, tcp, .. }) =
                Packet::decode(frame)
            else {
                return each(Seen::Frame(frame));
            };
            let (ends, reversed) =
                ((source, destination, transport), (destination, source, transport));
            let known = [ends, reversed]
                .into_iter()
                .find_map(|ends| Some((ends, *newer.get(&ends).or_else(|| older.get(&ends))?)));
            let known = known.filter(|(known, flow)| match transport {
                Transport::Tcp => !tcp.syn || tcp.ack,
                Transport::Udp => *known != ends || time < flow.last_seen + UDP_PAUSE,
            });
            let (ends, is_foreign) = match known {
                Some((ends, flow)) => (ends, flow.is_foreign),
                None => {
                    snapshot.take_if(|snapshot| snapshot.taken < time);
                    let snapshot = snapshot.get_or_insert_with(|| {
                        *own = crate::capture::own_addresses().unwrap_or_default();
                        Snapshot::take(lineage.reach())
                    });
                    let is_sent = source.ip().is_loopback() || own.contains(&source.ip());
                    if !is_sent && !tcp.syn {
                        // Its socket is looked for when it first sends.
                        return each(Seen::Frame(frame));
                    }
                    let inode = snapshot.socket(ends).filter(|_| is_sent);
                    let holder =
                        inode.and_then(|inode| snapshot.holders.by_inode.get(&inode).copied());
                    let holder = holder.filter(|holder| holder.start <= ticks_at(time));
                    let process = holder.and_then(|holder| {
                        lineage.look_up(holder.pid);
                        lineage.process(holder)
                    });
                    let is_foreign = holder.is_none()
                        && inode.is_some_and(|inode| snapshot.is_foreign(inode, lineage.reach()));
                    if let Some(process) = process {
                        let method = Method::SockDiag;
                        let opened =
                            Opened { time, source, destination, transport, process, method };
                        each(Seen::Opened(opened));
                    }
                    (ends, is_foreign)
                }
            };
            if newer.len() == MOST_FLOWS {
                *older = mem::take(newer);
            }
            newer.insert(ends, Flow { last_seen: time, is_foreign });
            if !is_foreign {
                each(Seen::Frame(frame));
            }
        })
    }

    fn stop(&mut self) {
        self.interface.stop();
    }

    fn own_addresses(&self) -> Option<Vec<IpAddr>> {
        self.interface.own_addresses()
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

impl Snapshot {
    /// Holders are read first: a socket that is still there afterwards and had none is another's.
    fn take(reach: &Reach) -> Self {
        let mut snapshot =
            Self { taken: wall_clock(), holders: proc::holders(reach), ..Self::default() };
        for family in [AF_INET, AF_INET6] {
            for transport in [Transport::Tcp, Transport::Udp] {
                // A kernel may lack a family or a module. Those flows then have no owner.
                let _ = snapshot.add_sockets(family, transport);
            }
        }
        snapshot
    }

    fn socket(&self, ends @ (source, _, transport): Ends) -> Option<u64> {
        self.connected.get(&ends).copied().or_else(|| {
            let bound = self.bound.get(&source.port()).filter(|_| transport == Transport::Udp)?;
            let mut fitting =
                bound.iter().filter(|(ip, _)| ip.is_unspecified() || *ip == source.ip());
            fitting.next().filter(|_| fitting.next().is_none()).map(|&(_, inode)| inode)
        })
    }

    fn is_foreign(&self, inode: u64, reach: &Reach) -> bool {
        !matches!(reach, Reach::Host)
            && self.holders.is_whole
            && !self.holders.by_inode.contains_key(&inode)
    }

    fn add_sockets(&mut self, family: u8, transport: Transport) -> io::Result<()> {
        let mut request = NetlinkMessage::from(SockDiagMessage::InetRequest(InetRequest {
            family,
            protocol: if transport == Transport::Tcp { IPPROTO_TCP } else { IPPROTO_UDP },
            extensions: ExtensionFlags::empty(),
            states: StateFlags::all() - StateFlags::TIME_WAIT - StateFlags::LISTEN,
            socket_id: if family == AF_INET { SocketId::new_v4() } else { SocketId::new_v6() },
        }));
        request.header.flags = NLM_F_REQUEST | NLM_F_DUMP;
        request.finalize();
        let mut bytes = vec![0; request.buffer_len()];
        request.serialize(&mut bytes);
        let socket = Socket::new(NETLINK_SOCK_DIAG)?;
        socket.send(&bytes, 0)?;
        loop {
            let (bytes, _) = socket.recv_from_full()?;
            let mut rest = &bytes[..];
            while !rest.is_empty() {
                let reply = NetlinkMessage::deserialize(rest).map_err(io::Error::other)?;
                rest = rest.get(reply.header.length as usize..).unwrap_or_default();
                let NetlinkPayload::InnerMessage(SockDiagMessage::InetResponse(found)) =
                    reply.payload
                else {
                    return Ok(());
                };
                let (id, inode) = (found.header.socket_id, found.header.inode.into());
                let local = unmapped(SocketAddr::new(id.source_address, id.source_port));
                let remote = unmapped(SocketAddr::new(id.destination_address, id.destination_port));
                match (inode, remote.port()) {
                    // Closed, and only finishing its goodbyes.
                    (0, _) => {}
                    (_, 0) if transport == Transport::Tcp => {}
                    (_, 0) => self.bound.entry(local.port()).or_default().push((local.ip(), inode)),
                    _ => _ = self.connected.insert((local, remote, transport), inode),
                }
            }
        }
    }
}

/// Clock ticks from boot to a frame's time. A process that started later did not send it.
fn ticks_at(time: Duration) -> u64 {
    let up = Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or_default();
    proc::ticks(up.saturating_sub(wall_clock().saturating_sub(time)).as_nanos() as u64) + 1
}
