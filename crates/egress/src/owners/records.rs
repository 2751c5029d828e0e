//! What the hooks write, as `bpf/records.h` lays it out.

use zerocopy::{FromBytes, Immutable, KnownLayout};

use super::lineage::{Described, Identity};
use super::proc::{split_arguments, ticks};
use crate::process::Process;

const PROCESS: u32 = 1;
const PACKET: u32 = 2;

pub(super) enum Record<'a> {
    Process(&'a ProcessRecord),
    Packet(&'a PacketRecord, &'a [u8]),
}

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Header {
    kind: u32,
    _unused: u32,
    lost: u64,
}

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(super) struct RawIdentity {
    start: u64,
    pid: u64,
}

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Names {
    length: u32,
    is_whole: u32,
    text: [u8; 768],
}

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(super) struct ProcessRecord {
    identity: RawIdentity,
    parent: RawIdentity,
    program: u64,
    namespace: u32,
    inner_pid: u32,
    uid: u32,
    argument_length: u32,
    leads_session: u64,
    executable: Names,
    directory: Names,
    cgroup: Names,
    arguments: [u8; 3072],
}

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(super) struct PacketRecord {
    pub owner: RawIdentity,
    pub time: u64,
    pub length: u32,
    captured: u32,
    pub is_opening: u32,
    pub interface: u32,
    _unused: u32,
    port_offset: u16,
    port: u16,
    peer: [u8; 16],
}

impl<'a> Record<'a> {
    /// With how many records had been lost before it.
    pub fn parse(bytes: &'a [u8]) -> Option<(Self, u64)> {
        let (header, body) = Header::ref_from_prefix(bytes).ok()?;
        let record = match header.kind {
            PROCESS => Self::Process(ProcessRecord::ref_from_bytes(body).ok()?),
            PACKET => {
                let (packet, data) = PacketRecord::ref_from_prefix(body).ok()?;
                Self::Packet(packet, data.get(..packet.captured as usize)?)
            }
            _ => return None,
        };
        Some((record, header.lost))
    }
}

impl RawIdentity {
    pub fn get(&self) -> Option<Identity> {
        (self.pid != 0).then(|| Identity { pid: self.pid as u32, start: ticks(self.start) })
    }
}

impl ProcessRecord {
    pub fn describe(&self) -> Option<Described> {
        let Identity { pid, start } = self.identity.get()?;
        let process = Process {
            pid,
            start,
            inner: (self.namespace.into(), self.inner_pid),
            uid: self.uid,
            leads_session: self.leads_session != 0,
            cgroup: self.cgroup.path().into(),
            executable: self.executable.path(),
            directory: self.directory.path(),
            arguments: split_arguments(self.arguments.get(..self.argument_length as usize)?),
            parent: None,
        };
        Some(Described { process, parent: self.parent.get(), program: Some(self.program) })
    }
}

impl PacketRecord {
    /// The packet with the destination that the process asked for, if a NAT rule has changed it.
    pub fn restore_destination(&self, data: &[u8]) -> Option<Vec<u8>> {
        let at = Some(usize::from(self.port_offset)).filter(|&at| at != 0)?;
        let address = if data.first()? >> 4 == 4 { 16..20 } else { 24..40 };
        let mut restored = data.to_vec();
        restored.get_mut(address.clone())?.copy_from_slice(&self.peer[..address.len()]);
        restored.get_mut(at..at + 2)?.copy_from_slice(&self.port.to_be_bytes());
        Some(restored)
    }
}

impl Names {
    /// One too long to be read whole lacks its start, and so its leading slash.
    fn path(&self) -> String {
        let text = self.text.get(..self.length as usize).unwrap_or_default();
        let names: Vec<_> = text.rsplit(|&byte| byte == 0).skip(1).collect();
        let root = if self.is_whole != 0 { "/" } else { "" };
        format!("{root}{}", String::from_utf8_lossy(&names.join(&b'/')))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_its_names_in_reverse() {
        for (names, is_whole, path) in
            [("node\0bin\0", 1, "/bin/node"), ("node\0bin\0", 0, "bin/node"), ("", 1, "/")]
        {
            let mut text = [b'x'; 768];
            text[..names.len()].copy_from_slice(names.as_bytes());
            assert_eq!(Names { length: names.len() as u32, is_whole, text }.path(), path);
        }
    }

    #[test]
    fn a_packet_is_what_was_captured_or_nothing() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let (captured, room) = (random.u64(..128), random.usize(..16));
            let mut words = vec![PACKET.into(), 7, 0, 0, 0, captured << 32, 0, 0, 0, 0];
            words.extend((0..room).map(|_| random.u64(..)));
            let bytes = zerocopy::IntoBytes::as_bytes(&words[..]);
            let data = match Record::parse(bytes) {
                Some((Record::Packet(_, data), 7)) => Some(data),
                _ => None,
            };
            assert_eq!(data, bytes[80..].get(..captured as usize));
        }
    }
}
