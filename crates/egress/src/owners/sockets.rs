//! Asks the kernel, through sock_diag, which sockets there are.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use foldhash::HashMap;
use netlink_packet_core::{NLM_F_DUMP, NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
use netlink_packet_sock_diag::inet::{ExtensionFlags, InetRequest, SocketId, StateFlags};
use netlink_packet_sock_diag::{AF_INET, AF_INET6, IPPROTO_TCP, IPPROTO_UDP, SockDiagMessage};
use netlink_sys::Socket;
use netlink_sys::protocols::NETLINK_SOCK_DIAG;
use rustix::time::{ClockId, clock_gettime};

use super::Reach;
use super::lineage::Identity;
use super::proc::{self, Ends, Holders, unmapped};
use crate::Transport;
use crate::capture::wall_clock;

/// The sockets and their holders, as of a time after the frames that they explain.
#[derive(Default)]
pub(super) struct Snapshot {
    connected: HashMap<Ends, u64>,
    /// The unconnected UDP sockets on each port.
    bound: HashMap<u16, Vec<(IpAddr, u64)>>,
    holders: Holders,
    taken: Duration,
}

pub(super) enum Holder {
    Watched(Identity),
    /// No watched process holds it.
    Foreign,
    Unknown,
}

impl Snapshot {
    /// Holders are read first: a socket that is still there afterwards and had none is another's.
    pub fn take(reach: &Reach) -> Self {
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

    pub fn is_after(&self, time: Duration) -> bool {
        self.taken >= time
    }

    /// Of the socket that sent a frame at `time`.
    pub fn holder(&self, ends: Ends, time: Duration) -> Holder {
        match self.socket(ends).map(|inode| self.holders.by_inode.get(&inode)) {
            Some(Some(&holder)) if holder.start <= ticks_at(time) => Holder::Watched(holder),
            Some(None) if self.holders.is_whole => Holder::Foreign,
            _ => Holder::Unknown,
        }
    }

    fn socket(&self, ends @ (source, _, transport): Ends) -> Option<u64> {
        self.connected.get(&ends).copied().or_else(|| {
            let bound = self.bound.get(&source.port()).filter(|_| transport == Transport::Udp)?;
            let mut fitting =
                bound.iter().filter(|(ip, _)| ip.is_unspecified() || *ip == source.ip());
            fitting.next().filter(|_| fitting.next().is_none()).map(|&(_, inode)| inode)
        })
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
