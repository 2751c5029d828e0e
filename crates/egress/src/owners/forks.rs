//! Remembers who started whom, which the kernel forgets when a parent ends before its child.

use std::fs::File;
use std::io;

use foldhash::HashMap;
use perf_event::data::Record;
use perf_event::events::Software;
use perf_event::{Builder, Clock, Sampler};

use super::lineage::{Identity, Lineage, exists};

/// For each processor: about 2,000 processes between two reads.
const BUFFER: usize = 256 << 10;
const SWEEP_EVERY: usize = 8192;
/// `PERF_RECORD_MISC_COMM_EXEC`: the name changed because a program was run.
const BY_EXEC: u16 = 1 << 13;

pub(super) struct Forks {
    samplers: Vec<Sampler>,
    births: HashMap<u32, Birth>,
    sweep_at: usize,
    /// Notices that the kernel had no room for.
    pub lost: u64,
}

#[derive(Clone, Copy)]
struct Birth {
    /// In clock ticks from boot.
    time: u64,
    /// The nearest ancestor that lived long enough to be described.
    ancestor: Option<Identity>,
    /// Itself, once it has been described.
    identity: Option<Identity>,
    is_recent: bool,
}

impl Forks {
    /// The kernel reports only the forks within `cgroup`.
    pub fn follow(cgroup: &File) -> io::Result<Self> {
        let processors = aya::util::online_cpus().map_err(|(_, error)| error)?;
        let samplers = processors.into_iter().map(|processor| {
            let mut builder = Builder::new(Software::DUMMY);
            builder.observe_cgroup(cgroup).one_cpu(processor as usize);
            builder.task(true).comm(true).comm_exec(true);
            builder.clockid(Clock::BOOTTIME).enabled(true).build()?.sampled(BUFFER)
        });
        let samplers = samplers.collect::<io::Result<_>>()?;
        Ok(Self { samplers, births: HashMap::default(), sweep_at: SWEEP_EVERY, lost: 0 })
    }

    /// Describes each parent now, since it may end long before its child connects.
    pub fn catch_up(&mut self, lineage: &mut Lineage) {
        let (mut forks, mut programs) = (Vec::new(), Vec::new());
        for sampler in &mut self.samplers {
            while let Some(record) = sampler.next_record() {
                match record.parse_record() {
                    Ok(Record::Fork(fork)) if fork.pid == fork.tid => {
                        forks.push((fork.time, fork.pid, fork.ppid));
                    }
                    Ok(Record::Comm(comm)) if record.misc() & BY_EXEC != 0 => {
                        programs.push(comm.pid)
                    }
                    Ok(Record::Lost(notices)) => self.lost += notices.lost,
                    _ => {}
                }
            }
        }
        forks.sort_unstable();
        let mut looked_up = HashMap::default();
        for &(time, pid, parent) in &forks {
            let time = super::proc::ticks(time);
            let found = *looked_up.entry(parent).or_insert_with(|| {
                let found = lineage.meet(parent)?;
                self.restore_parent(found, lineage);
                Some(found)
            });
            let mut found = found.filter(|found| found.start <= time);
            if let Some(birth) = self.births.get_mut(&parent) {
                birth.identity = found.or(birth.identity);
                found = birth.identity.or(birth.ancestor);
            }
            self.births
                .insert(pid, Birth { time, ancestor: found, identity: None, is_recent: true });
        }
        for pid in programs {
            if let Some(identity) = lineage.look_up(pid) {
                self.restore_parent(identity, lineage);
                lineage.announce(identity);
            }
        }
        // A child that is known keeps its ancestors from being forgotten.
        for (_, pid, _) in forks {
            if let Some(identity) = lineage.meet(pid) {
                self.restore_parent(identity, lineage);
            }
        }
        if self.births.len() >= self.sweep_at {
            self.births.retain(|&pid, birth| std::mem::take(&mut birth.is_recent) || exists(pid));
            self.sweep_at = self.births.len() + SWEEP_EVERY;
        }
    }

    /// Replaces a parent that only adopted the process.
    pub fn restore_parent(&self, child: Identity, lineage: &mut Lineage) {
        // A fork is reported just after the start time is taken; any other is another process's.
        let birth = self.births.get(&child.pid).filter(|birth| birth.time >= child.start);
        let birth = birth.filter(|birth| birth.time - child.start <= procfs::ticks_per_second());
        if let Some(ancestor) = birth.and_then(|birth| birth.ancestor)
            && lineage.parent_of(child).is_none_or(|parent| parent < ancestor)
        {
            lineage.set_parent(child, ancestor);
        }
    }
}
