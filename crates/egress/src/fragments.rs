//! Puts fragmented IP packets together again, within bounds.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::Duration;

use etherparse::IpNumber;

use crate::naming::Stream;
use crate::packet::{Carrier, Packet, Skipped};

/// Fragments follow each other closely, so few packets are ever unfinished at once.
const MOST_UNFINISHED: usize = 64;
/// After this long, the same identifier is another packet's.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(crate) struct Fragment<'a> {
    pub carrier: Carrier<'a>,
    pub id: u32,
    pub offset: u16,
    pub is_last: bool,
}

#[derive(Default)]
pub(crate) struct Fragments {
    /// Oldest first.
    unfinished: VecDeque<Datagram>,
}

/// A whole packet, or as much of its start as came.
pub(crate) struct Datagram {
    key: (IpAddr, IpAddr, IpNumber, u32),
    time: Duration,
    /// The first fragment's.
    ip_header: Vec<u8>,
    payload: Stream,
    length: Option<usize>,
    is_clipped: bool,
}

impl Fragments {
    /// Returns the packet that this fragment completes, or one that was given up to make room.
    pub fn add(&mut self, fragment: &Fragment<'_>) -> Option<Datagram> {
        let Carrier { time, source, destination, protocol, header, payload, cut, .. } =
            fragment.carrier;
        let key = (source, destination, protocol, fragment.id);
        let is_same = |it: &Datagram| it.key == key && time.abs_diff(it.time) <= LONGEST_WAIT;
        let index = self.unfinished.iter().rposition(is_same).unwrap_or_else(|| {
            let (ip_header, mut payload) = (Vec::new(), Stream::default());
            payload.start_at(0);
            let new = Datagram { key, time, ip_header, payload, length: None, is_clipped: false };
            self.unfinished.push_back(new);
            self.unfinished.len() - 1
        });
        let datagram = &mut self.unfinished[index];
        if fragment.offset == 0 {
            datagram.ip_header = header.into();
        }
        if fragment.is_last {
            datagram.length = Some(usize::from(fragment.offset) + payload.len() + cut as usize);
        }
        datagram.is_clipped |= cut > 0;
        datagram.payload.push(fragment.offset.into(), payload);
        if datagram.is_whole() {
            return self.unfinished.remove(index);
        }
        let is_full = self.unfinished.len() > MOST_UNFINISHED;
        self.unfinished.pop_front_if(|_| is_full)
    }

    /// Gives up a packet that has waited too long.
    pub fn overdue(&mut self, now: Duration, patience: Duration) -> Option<Datagram> {
        let patience = patience.min(LONGEST_WAIT);
        self.unfinished.pop_front_if(|oldest| now.saturating_sub(oldest.time) >= patience)
    }
}

impl Datagram {
    pub fn packet(&self) -> Result<Packet<'_>, Skipped<'_>> {
        let (source, destination, protocol, _) = self.key;
        let (header, payload) = (&self.ip_header[..], self.payload.ready());
        if payload.is_empty() {
            return Err(Skipped::Other);
        }
        let missing = self.length.map_or(1, |length| length.saturating_sub(payload.len()));
        let cut = if self.is_clipped { missing as u32 } else { 0 };
        let (time, is_partial) = (self.time, !self.is_whole());
        Carrier { time, source, destination, protocol, header, payload, cut, is_partial }.open(0)
    }

    fn is_whole(&self) -> bool {
        self.length.is_some_and(|length| self.payload.ready().len() >= length)
    }
}

impl std::fmt::Debug for Fragments {
    /// Fragments hold payload.
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Fragments").finish_non_exhaustive()
    }
}
