//! Announced sockets that no packet has claimed yet.

use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use super::Sender;
use crate::AttributedBy;
use crate::Transport;
use crate::packet::Packet;
use crate::process::Opened;
use crate::recent::Recent;

/// For one pair of addresses.
const MOST_ALIKE: usize = 8;

#[derive(Debug)]
pub(super) struct Sockets(Recent<(SocketAddr, SocketAddr, Transport), Vec<Socket>>);

#[derive(Debug)]
pub(super) struct Socket {
    time: Duration,
    /// Its pid and start.
    process: (u32, u64),
    pub method: AttributedBy,
    /// `None` if the process is not watched.
    pub sender: Option<Arc<Sender>>,
}

impl Sockets {
    pub fn new() -> Self {
        Self(Recent::new(14_000))
    }

    pub fn add(&mut self, opened: &Opened, sender: Option<Arc<Sender>>) {
        let Opened { time, source, destination, transport, method, .. } = *opened;
        let ends = (source, destination, transport);
        let mut alike = self.0.remove(&ends).unwrap_or_default();
        if alike.len() == MOST_ALIKE {
            alike.remove(0);
        }
        alike.push(Socket {
            time,
            process: (opened.process.pid, opened.process.start),
            method,
            sender,
        });
        self.0.insert(ends, alike);
    }

    /// Takes the socket that sent the packet, from those announced within `times`. Where two
    /// processes fit and neither at the packet's very time, it is nobody's.
    pub fn claim(
        &mut self,
        packet: &Packet<'_>,
        times: RangeInclusive<Duration>,
    ) -> Option<Socket> {
        let ends = (packet.source, packet.destination, packet.transport);
        let alike = self.0.get(&ends)?;
        let mut fitting =
            alike.iter().enumerate().filter(|(_, socket)| times.contains(&socket.time));
        let (at, _) =
            fitting.clone().find(|(_, socket)| socket.time == packet.time).or_else(|| {
                let first = fitting.next()?;
                fitting.all(|(_, other)| other.process == first.1.process).then_some(first)
            })?;
        let mut alike = self.0.remove(&ends)?;
        let socket = alike.remove(at);
        if !alike.is_empty() {
            self.0.insert(ends, alike);
        }
        Some(socket)
    }
}
