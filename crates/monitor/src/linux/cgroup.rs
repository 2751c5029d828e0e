//! The cgroup that is made for a command, and removed after it.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use sigilo_core::text::counted;
use sigilo_egress::owners::Cgroup;

/// How long a process may outlive the command, still watched.
const GRACE: Duration = Duration::from_secs(5);
/// How long it then has after SIGTERM, and again after SIGKILL.
const AFTER_SIGNAL: Duration = Duration::from_secs(2);

/// Dropping it removes the cgroup.
#[derive(Debug)]
pub struct CommandCgroup {
    pub cgroup: Cgroup,
    /// A process joins the cgroup by writing `0` here.
    pub procs: File,
    warn: fn(&str),
}

impl CommandCgroup {
    /// Below this process's own, so that the limits on that still hold.
    pub fn make(now: jiff::Timestamp, warn: fn(&str)) -> io::Result<Self> {
        let name = format!("sigilo-{}-{}", std::process::id(), now.as_nanosecond());
        let folder = Cgroup::own()?.folder().join(name);
        fs::create_dir(&folder)?;
        let opened = Cgroup::find(&folder).and_then(|cgroup| {
            Ok(Self {
                cgroup,
                warn,
                procs: File::options().write(true).open(folder.join("cgroup.procs"))?,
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
        (self.warn)(&format!("ending {left} that outlived the command and would go unwatched"));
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
            if let Some(signal) = repeated {
                self.signal(signal);
            }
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

impl Drop for CommandCgroup {
    fn drop(&mut self) {
        let folder = self.cgroup.folder();
        if let Err(error) = remove(folder) {
            (self.warn)(&format!("cannot remove the cgroup {}: {error}", folder.display()));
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
