//! The processes that have been described, each linked to the one that started it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use super::{Reach, proc};
use crate::capture::Seen;
use crate::process::Process;

/// Each time that this many more are known, those that have ended and gone unused are forgotten.
const SWEEP_EVERY: usize = 2048;
const MOST_ANCESTORS: usize = 32;
/// A version manager's shim runs several programs in a row, and only the last is the server.
const SETTLING: Duration = Duration::from_millis(300);

/// Tells a process from a later user of its number. The older of two is the lesser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Identity {
    pub start: u64,
    pub pid: u32,
}

pub(super) struct Described {
    /// With no parent linked.
    pub process: Process,
    pub parent: Option<Identity>,
    /// Changes with each program that it runs. `/proc` does not have it.
    pub program: Option<u64>,
}

pub(super) struct Lineage {
    reach: Reach,
    known: HashMap<Identity, Known>,
    sweep_at: usize,
    /// Each with when it ran its latest program.
    unannounced: HashMap<Identity, Instant>,
}

struct Known {
    process: Arc<Process>,
    parent: Option<Identity>,
    program: Option<u64>,
    /// As it was when it last used a socket. It may have run another program since.
    as_sender: Option<Arc<Process>>,
    is_recent: bool,
    is_announced: bool,
    has_children: bool,
}

impl Lineage {
    fn new(reach: Reach) -> Self {
        Self {
            reach,
            known: HashMap::default(),
            sweep_at: SWEEP_EVERY,
            unannounced: HashMap::default(),
        }
    }

    /// Starts with the processes that are running, while there are privileges to read them.
    pub fn seeded(reach: Reach) -> Self {
        let mut lineage = Self::new(reach);
        lineage.catch_up();
        lineage
    }

    /// Announces the processes that are new, or run another program than was last announced.
    pub fn catch_up(&mut self) {
        for pid in proc::pids(&self.reach.clone()) {
            if let Some(identity) = self.look_up(pid)
                && self.known.get(&identity).is_some_and(|known| !known.is_announced)
            {
                self.announce(identity);
            }
        }
    }

    pub fn announce(&mut self, identity: Identity) {
        self.known.entry(identity).and_modify(|known| known.is_announced = true);
        self.unannounced.insert(identity, Instant::now());
    }

    /// Those that have settled, or at the end all, oldest first.
    pub fn announcements(&mut self, is_end: bool) -> impl Iterator<Item = Seen<'static>> {
        let now = Instant::now();
        let settled = self.unannounced.extract_if(|_, since| is_end || now - *since >= SETTLING);
        let settled: BTreeSet<_> = settled.map(|(identity, _)| identity).collect();
        settled.into_iter().filter_map(|identity| self.process(identity)).map(Seen::Running)
    }

    pub fn reach(&self) -> &Reach {
        &self.reach
    }

    pub fn insert(&mut self, Described { mut process, mut parent, program }: Described) {
        let identity = Identity { pid: process.pid, start: process.start };
        let earlier = self.known.remove(&identity);
        // An orphan is handed to another parent, which did not start it.
        parent = earlier.as_ref().and_then(|earlier| earlier.parent).or(parent);
        // Its children's scripts could not be found without this.
        if !process.directory.is_empty()
            && earlier.as_ref().is_some_and(|it| it.has_children && it.process.directory.is_empty())
        {
            let children = self.known.iter().filter(|(_, known)| known.parent == Some(identity));
            self.unannounced.extend(children.map(|(&child, _)| (child, Instant::now())));
        }
        if let Some(parent) = parent.and_then(|parent| self.known.get_mut(&parent)) {
            parent.has_children = true;
        }
        let has_children = earlier.as_ref().is_some_and(|earlier| earlier.has_children);
        let is_sender = program.is_some() && !process.arguments.is_empty();
        let as_sender = earlier.as_ref().and_then(|earlier| earlier.as_sender.clone());
        if process.arguments.is_empty() {
            let same = earlier.as_ref().filter(|it| it.program.is_none() || it.program == program);
            let arguments = proc::arguments(identity).filter(|arguments| !arguments.is_empty());
            process.arguments =
                arguments.or_else(|| Some(same?.process.arguments.clone())).unwrap_or_default();
        }
        // A script's path is relative to where it started, and not to where it has gone since.
        if let Some(Known { process: earlier, .. }) = earlier
            && earlier.arguments == process.arguments
            && !earlier.directory.is_empty()
        {
            process.directory.clone_from(&earlier.directory);
        }
        let process = Arc::new(process);
        let as_sender = if is_sender { Some(process.clone()) } else { as_sender };
        self.known.insert(
            identity,
            Known {
                process,
                parent,
                program,
                as_sender,
                is_recent: true,
                is_announced: false,
                has_children,
            },
        );
        if self.known.len() >= self.sweep_at {
            self.sweep();
        }
    }

    /// Like [`look_up`](Self::look_up), but content with what is known already.
    pub fn meet(&mut self, pid: u32) -> Option<Identity> {
        let identity = proc::identify(pid)?;
        if self.known.contains_key(&identity) { Some(identity) } else { self.look_up(pid) }
    }

    /// Reads a process that is running now from `/proc`.
    pub fn look_up(&mut self, pid: u32) -> Option<Identity> {
        let mut described = proc::describe(pid, &self.reach)?;
        let identity = Identity { pid, start: described.process.start };
        // What the hooks said is kept while it is current: without privileges, `/proc` says less.
        let known = self.known.get(&identity).map(|known| &known.process);
        let Process { arguments, executable, inner, .. } = &mut described.process;
        let is_current = known.is_some_and(|known| {
            arguments.is_empty()
                || (known.arguments == *arguments
                    && (executable.is_empty() || known.executable == *executable))
        });
        if inner.0 == 0 {
            inner.0 = known.map_or(0, |known| known.inner.0);
        }
        if !is_current {
            self.insert(described);
        }
        Some(identity)
    }

    pub fn parent_of(&self, child: Identity) -> Option<Identity> {
        self.known.get(&child)?.parent
    }

    /// For an orphan, whose parent as the kernel has it only adopted it.
    pub fn set_parent(&mut self, child: Identity, parent: Identity) {
        if let Some(known) = self.known.get_mut(&child).filter(|_| parent.start <= child.start) {
            known.parent = Some(parent);
        }
    }

    pub fn process(&mut self, identity: Identity) -> Option<Arc<Process>> {
        self.link(identity, MOST_ANCESTORS)
    }

    /// The process as the hooks last saw it connect or send.
    pub fn sender(&mut self, identity: Identity) -> Option<Arc<Process>> {
        let now = self.process(identity)?;
        let Some(then) = &mut self.known.get_mut(&identity)?.as_sender else { return Some(now) };
        adopt(then, now.parent.clone());
        Some(then.clone())
    }

    fn sweep(&mut self) {
        let mut kept = HashSet::default();
        for (&identity, _) in
            self.known.iter().filter(|(it, known)| known.is_recent || exists(it.pid))
        {
            let lineage = std::iter::successors(Some(identity), |&child| self.parent_of(child));
            kept.extend(lineage.take(1 + MOST_ANCESTORS));
        }
        self.known.retain(|identity, known| {
            known.is_recent = false;
            kept.contains(identity)
        });
        self.sweep_at = self.known.len() + SWEEP_EVERY;
    }

    fn link(&mut self, identity: Identity, ancestors: usize) -> Option<Arc<Process>> {
        if !self.known.contains_key(&identity) {
            self.meet(identity.pid);
        }
        let parent = self.known.get(&identity)?.parent.filter(|_| ancestors > 0);
        let parent = parent.and_then(|parent| self.link(parent, ancestors - 1));
        let known = self.known.get_mut(&identity)?;
        known.is_recent = true;
        adopt(&mut known.process, parent);
        Some(known.process.clone())
    }
}

fn adopt(process: &mut Arc<Process>, parent: Option<Arc<Process>>) {
    if process.parent.as_ref().map(Arc::as_ptr) != parent.as_ref().map(Arc::as_ptr) {
        Arc::make_mut(process).parent = parent;
    }
}

pub(super) fn exists(pid: u32) -> bool {
    let pid = pid.try_into().ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Above any that a kernel gives out.
    const UNUSED: u32 = 1 << 23;

    fn add(lineage: &mut Lineage, pid: u32, start: u64, parent: Option<Identity>) -> Identity {
        let arguments = vec![format!("{pid}@{start}")];
        let process = Process { pid: UNUSED + pid, start, arguments, ..Process::default() };
        lineage.insert(Described { process, parent, program: Some(1) });
        Identity { pid: UNUSED + pid, start }
    }

    #[test]
    fn neither_a_reused_number_nor_adoption_changes_who_started_a_process() {
        let mut lineage = Lineage::new(Reach::Host);
        let parent = add(&mut lineage, 1, 10, None);
        let child = add(&mut lineage, 2, 11, Some(parent));
        let stranger = add(&mut lineage, 1, 12, None);
        add(&mut lineage, 2, 11, Some(stranger));
        let process = lineage.process(child).unwrap();
        let names: Vec<_> = process.lineage().map(|process| &process.arguments[0]).collect();
        assert_eq!(names, ["2@11", "1@10"]);
    }

    #[test]
    fn ended_processes_are_forgotten_but_not_the_ancestors_of_one_in_use() {
        let mut lineage = Lineage::new(Reach::Host);
        let parent = add(&mut lineage, 1, 1, None);
        let child = add(&mut lineage, 2, 2, Some(parent));
        for pid in 3..20_000 {
            add(&mut lineage, pid, 3, None);
            assert!(lineage.known.len() <= 3 * SWEEP_EVERY);
            assert_eq!(lineage.process(child).unwrap().lineage().count(), 2);
        }
    }
}
