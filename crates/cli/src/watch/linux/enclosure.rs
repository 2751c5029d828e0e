//! The cgroup that is made for a command, and removed after it.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use sigilo_egress::owners::Cgroup;

use crate::output::{counted, note};

/// How long a process that outlives the command may go on, watched, and then has to obey SIGTERM.
const GRACE: Duration = Duration::from_secs(5);
const AFTER_SIGNAL: Duration = Duration::from_secs(2);

pub struct Enclosure {
    pub cgroup: Cgroup,
    /// A process joins the cgroup by writing `0` here.
    pub door: File,
}

impl Enclosure {
    /// Below this process's own, so that the limits on that still hold.
    pub fn make() -> io::Result<Self> {
        let name =
            format!("sigilo-{}-{}", std::process::id(), jiff::Timestamp::now().as_nanosecond());
        let folder = Cgroup::own()?.folder().join(name);
        fs::create_dir(&folder)?;
        let opened = Cgroup::find(&folder).and_then(|cgroup| {
            Ok(Self {
                cgroup,
                door: File::options().write(true).open(folder.join("cgroup.procs"))?,
            })
        });
        opened.inspect_err(|_| _ = fs::remove_dir(&folder))
    }

    /// Leaves nothing running: what stayed could send anything once the watch has ended.
    pub fn empty(&self) {
        if self.empties_within(GRACE, None) {
            return;
        }
        let left = counted(self.cgroup.members().len() as u64, "program");
        note(format_args!("ending {left} that outlived the command and would go unwatched"));
        self.signal(Signal::TERM);
        if !self.empties_within(AFTER_SIGNAL, None) {
            // Since Linux 5.14 this ends them all at once, however fast they fork.
            let _ = fs::write(self.cgroup.folder().join("cgroup.kill"), "1");
            self.empties_within(AFTER_SIGNAL, Some(Signal::KILL));
        }
    }

    fn empties_within(&self, time: Duration, repeated: Option<Signal>) -> bool {
        let started = Instant::now();
        while !self.cgroup.members().is_empty() {
            if started.elapsed() > time {
                return false;
            }
            repeated.into_iter().for_each(|signal| self.signal(signal));
            std::thread::sleep(Duration::from_millis(10));
        }
        true
    }

    fn signal(&self, signal: Signal) {
        for pid in self.cgroup.members().into_iter().filter_map(|pid| Pid::from_raw(pid as i32)) {
            // It fails only if the process has just ended.
            let _ = kill_process(pid, signal);
        }
    }
}

impl Drop for Enclosure {
    fn drop(&mut self) {
        let folder = self.cgroup.folder();
        if let Err(error) = remove(folder) {
            note(format_args!("cannot remove the cgroup {}: {error}", folder.display()));
        }
    }
}

/// A cgroup's files go with it, but not the cgroups that the command made below it.
fn remove(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        if entry.file_type()?.is_dir() {
            remove(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}
