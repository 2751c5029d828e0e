//! Captures at a cgroup's sockets, through the eBPF programs in `bpf/`.
//!
//! Processes and packets share one buffer, so an owner always comes before its packets.

use std::error::Error;
use std::fs::{self, File};
use std::net::IpAddr;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use aya::maps::{Array, MapData, RingBuf};
use aya::programs::{CgroupAttachMode, CgroupSkbAttachType, Program, ProgramError};
use aya::{Btf, Ebpf, EbpfLoader};
use foldhash::HashMap;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::thread::{CapabilitySet, capabilities};
use rustix::time::{ClockId, clock_gettime};

use super::forks::Forks;
use super::lineage::{Identity, Lineage};
use super::proc::{self, Ends};
use super::records::Record;
use super::{Cgroup, OnlyInterface, Reach};
use crate::AttributedBy;
use crate::capture::{CaptureError, Frame, Progress, Seen, Source, own_addresses, wall_clock};
use crate::packet::Packet;
use crate::process::{Opened, Process};

static OBJECT: &[u8] = aya::include_bytes_aligned!("../../bpf/hooks.o");
const RAW_IP: u16 = 101;
const PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
const RECORDS_PER_READ: usize = 1024;

pub struct Hooks {
    /// Dropping it detaches the programs, and so does the end of the process.
    programs: Option<Ebpf>,
    records: RingBuf<MapData>,
    losses: Array<MapData, u64>,
    lost: u64,
    interface: Option<OnlyInterface>,
    lineage: Lineage,
    forks: io::Result<Forks>,
    open_at_start: HashMap<Ends, Arc<Process>>,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HooksError {
    #[error("eBPF needs root, or CAP_BPF, CAP_PERFMON and CAP_NET_ADMIN")]
    Denied,
    #[error("eBPF needs Linux 5.8 or later, built with BTF")]
    NoTypes,
    #[error("eBPF needs a cgroup")]
    NoCgroup,
    #[error("eBPF needs a cgroup: {0}")]
    Cgroup(#[from] io::Error),
    #[error("the kernel refused the eBPF programs: {0}")]
    Refused(String),
}

impl Hooks {
    pub fn attach(reach: &Reach, interface: Option<OnlyInterface>) -> Result<Self, HooksError> {
        let (cgroup, id) = match reach {
            Reach::Host => (File::open(Cgroup::root()?.folder())?, 0),
            Reach::Cgroup(cgroup) => (File::open(cgroup.folder())?, cgroup.id()),
            Reach::Descendants(_) => return Err(HooksError::NoCgroup),
        };
        if !Self::is_permitted() {
            return Err(HooksError::Denied);
        }
        let types = Btf::from_sys_fs().map_err(|_| HooksError::NoTypes)?;
        let namespace = fs::metadata("/proc/self/ns/pid")?.ino() as u32;
        let mut programs = EbpfLoader::new()
            .btf(Some(&types))
            .override_global("watched_cgroup", &id, true)
            .override_global("monitor_namespace", &namespace, true)
            .load(OBJECT)
            .map_err(refused)?;
        let mut map = |name| programs.take_map(name).ok_or(HooksError::Refused(name.into()));
        let records = map("records")?.try_into().map_err(refused)?;
        let losses = map("losses")?.try_into().map_err(refused)?;
        let forks = Forks::follow(&cgroup);
        // Owners first, so that no new socket's packet is seen without one.
        for name in ["created", "connect4", "connect6", "sendmsg4", "sendmsg6", "received", "sent"]
        {
            let program = programs.program_mut(name).ok_or(HooksError::Refused(name.into()))?;
            attach(program, name, &cgroup).map_err(refused)?;
        }
        let mut lineage = Lineage::seeded(reach.clone());
        let open = proc::open_connections(reach).into_iter();
        let open_at_start =
            open.filter_map(|(ends, holder)| Some((ends, lineage.process(holder)?))).collect();
        Ok(Self {
            programs: Some(programs),
            records,
            losses,
            lost: 0,
            interface,
            lineage,
            forks,
            open_at_start,
        })
    }

    /// Whether this process has the capabilities that attaching takes.
    pub fn is_permitted() -> bool {
        let needed = CapabilitySet::BPF | CapabilitySet::PERFMON | CapabilitySet::NET_ADMIN;
        let held = capabilities(None).map_or(CapabilitySet::empty(), |sets| sets.effective);
        held.contains(needed) || held.contains(CapabilitySet::SYS_ADMIN)
    }

    /// Why a process whose parent has ended cannot be traced to it, if so.
    pub fn loses_orphans(&self) -> Option<&io::Error> {
        self.forks.as_ref().err()
    }

    /// `None` if there is no record. Otherwise a packet's time, or zero.
    fn read_one(&mut self, offset: Duration, each: &mut dyn FnMut(Seen<'_>)) -> Option<Duration> {
        let bytes = self.records.next()?;
        let Some((record, lost)) = Record::parse(&bytes) else { return Some(Duration::ZERO) };
        self.lost = self.lost.max(lost);
        let (packet, data) = match record {
            Record::Packet(packet, data) => (packet, data),
            Record::Process(record) => {
                let Some(described) = record.describe() else { return Some(Duration::ZERO) };
                let Process { pid, start, .. } = described.process;
                self.lineage.insert(described);
                if let Ok(forks) = &mut self.forks {
                    forks.catch_up(&mut self.lineage);
                    forks.restore_parent(Identity { pid, start }, &mut self.lineage);
                }
                return Some(Duration::ZERO);
            }
        };
        let time = offset + Duration::from_micros(packet.time / 1000);
        if self.interface.as_mut().is_some_and(|only| !only.is(packet.interface)) {
            return Some(time);
        }
        let restored = packet.restore_destination(data);
        let data = restored.as_deref().unwrap_or(data);
        let frame = Frame { time, link: RAW_IP, data, wire_length: packet.length };
        if packet.is_opening != 0
            && let Ok(Packet { source, destination, transport, tcp, .. }) = Packet::decode(&frame)
        {
            let ends = (source, destination, transport);
            if tcp.syn {
                self.open_at_start.remove(&ends);
            }
            let owner = match packet.owner.get() {
                Some(owner) => {
                    self.lineage.sender(owner).map(|process| (process, AttributedBy::Ebpf))
                }
                None => self.open_at_start.get(&ends).map(|it| (it.clone(), AttributedBy::Procfs)),
            };
            if let Some((process, method)) = owner {
                each(Seen::Opened(Opened {
                    time,
                    source,
                    destination,
                    transport,
                    process,
                    method,
                }));
            }
        }
        each(Seen::Frame(&frame));
        Some(time)
    }
}

impl Source for Hooks {
    fn read(&mut self, each: &mut dyn FnMut(&Frame<'_>)) -> Result<Progress, CaptureError> {
        self.read_owned(&mut |seen| seen.frame().into_iter().for_each(&mut *each))
    }

    fn read_owned(&mut self, each: &mut dyn FnMut(Seen<'_>)) -> Result<Progress, CaptureError> {
        if let Ok(forks) = &mut self.forks {
            forks.catch_up(&mut self.lineage);
        }
        self.lineage.announcements(self.programs.is_none()).for_each(&mut *each);
        let (now, steady) = (wall_clock(), clock_gettime(ClockId::Monotonic));
        let offset = now.saturating_sub(steady.try_into().unwrap_or_default());
        let offset = Duration::from_micros(offset.as_micros() as u64);
        let mut reached = Duration::ZERO;
        for _ in 0..RECORDS_PER_READ {
            match self.read_one(offset, each) {
                Some(time) => reached = reached.max(time),
                None if self.programs.is_none() => return Ok(Progress::Ended),
                None => {
                    // Whatever ends the wait, the buffer is read again.
                    let _ = poll(&mut [PollFd::new(&self.records, PollFlags::IN)], Some(&PAUSE));
                    return Ok(Progress::Live(now));
                }
            }
        }
        Ok(Progress::Live(reached))
    }

    fn stop(&mut self) {
        self.programs = None;
    }

    fn own_addresses(&self) -> Option<Vec<IpAddr>> {
        own_addresses()
    }

    fn outsiders(&self) -> Vec<Process> {
        proc::outsiders(self.lineage.reach())
    }

    fn dropped(&mut self) -> u64 {
        self.lost = self.lost.max(self.losses.get(&0, 0).unwrap_or(0));
        self.lost
    }

    fn lost_forks(&self) -> u64 {
        self.forks.as_ref().map_or(0, |forks| forks.lost)
    }
}

impl fmt::Debug for Hooks {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Hooks").field("lost", &self.lost).finish_non_exhaustive()
    }
}

fn attach(program: &mut Program, name: &str, cgroup: &File) -> Result<(), ProgramError> {
    // A link takes no flags, and always leaves room for other programs.
    let mode = CgroupAttachMode::Single;
    match program {
        Program::CgroupSockAddr(program) => {
            program.load()?;
            program.attach(cgroup, mode).map(drop)
        }
        Program::CgroupSock(program) => {
            program.load()?;
            program.attach(cgroup, mode).map(drop)
        }
        Program::CgroupSkb(program) => {
            use CgroupSkbAttachType::{Egress, Ingress};
            program.load()?;
            program.attach(cgroup, if name == "sent" { Egress } else { Ingress }, mode).map(drop)
        }
        _ => Err(ProgramError::UnexpectedProgramType),
    }
}

/// The verifier's log runs to pages, and ends with its reason and some counts.
fn refused(error: impl Error) -> HooksError {
    let cause = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
    let text = error.to_string();
    let last = text.lines().rfind(|line| {
        !["processed ", "subprog ", "verification time", "stack depth"]
            .iter()
            .any(|it| line.starts_with(it))
            && !line.trim().is_empty()
    });
    HooksError::Refused(format!("{} ({})", last.unwrap_or_default(), cause.unwrap_or(&error)))
}
