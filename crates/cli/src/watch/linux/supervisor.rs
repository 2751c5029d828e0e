//! `watch -- CMD` is two processes. The supervisor keeps the privileges to start the command,
//! signal it and remove its cgroup, and sees no packet. The monitor is this program run again,
//! and drops them. A socket on the monitor's stdin joins the two.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, thread};

use anyhow::{Context as _, ensure};
use rustix::process::{getpid, set_child_subreaper};
use sigilo_egress::owners::{Cgroup, Reach};
use sigilo_monitor::linux::CommandCgroup;
use sigilo_process::{Child, Signals, exit_code, start_as_invoker};

use crate::output::{note, warn};
use crate::watch::Args;
use crate::{FAILED, FOUND};

/// Set only for the monitor: the command's cgroup, or nothing if none could be made.
const WATCHED_CGROUP: &str = "SIGILO_WATCHED_CGROUP";

pub fn is_supervisor(args: &Args) -> bool {
    !args.command.is_empty() && env::var_os(WATCHED_CGROUP).is_none()
}

pub fn supervise(command: &[OsString]) -> anyhow::Result<ExitCode> {
    let mut signals = Signals::catch()?;
    let cgroup = CommandCgroup::make(jiff::Timestamp::now(), warn)
        .inspect_err(|error| note(format_args!("cannot make a cgroup for the command: {error}")))
        .ok();
    if cgroup.is_none() {
        // A detached process then stays among this one's descendants.
        set_child_subreaper(Some(getpid()))?;
    }
    let (mut monitor, mut line) = start_monitor(cgroup.as_ref()).context("cannot watch")?;
    // A monitor that cannot start says why, and the command is not run unwatched.
    let ran = line.read_exact(&mut [0]).map(|()| run(command, cgroup.as_ref(), &mut signals));
    drop(line);
    let verdict = monitor.wait()?;
    ensure!(verdict.code().is_some(), "the monitor was ended by a signal ({verdict})");
    Ok(ExitCode::from(match (ran.unwrap_or(Ok(FAILED))?, exit_code(verdict)) {
        (0, verdict @ (0 | FOUND)) => verdict,
        (0, _) => FAILED,
        (failed, _) => failed,
    }))
}

/// In the monitor: what to watch.
pub fn reach_of_command() -> anyhow::Result<Reach> {
    Ok(match env::var_os(WATCHED_CGROUP).filter(|folder| !folder.is_empty()) {
        Some(folder) => Reach::Cgroup(Cgroup::find(Path::new(&folder))?),
        None => Reach::Descendants(parent_id()),
    })
}

/// In the monitor, once it is watching. Returns a flag that is set when the supervisor is done or
/// gone. A signal must not end the watch while the command still runs.
pub fn let_command_run() -> io::Result<Arc<AtomicBool>> {
    rustix::io::write(io::stdin(), b"1")?;
    let is_done = Arc::new(AtomicBool::new(false));
    let flag = is_done.clone();
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        flag.store(true, Ordering::Relaxed);
    });
    Ok(is_done)
}

fn start_monitor(cgroup: Option<&CommandCgroup>) -> io::Result<(Child, UnixStream)> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut monitor = Command::new(env::current_exe()?);
    monitor
        .args(env::args_os().skip(1))
        .env(WATCHED_CGROUP, cgroup.map_or(Path::new(""), |made| made.cgroup.folder()))
        .stdin(OwnedFd::from(theirs));
    // In a group of its own, out of reach of the terminal's keys, which are for the command.
    Ok((Child::start_group(&mut monitor)?, ours))
}

fn run(
    command: &[OsString],
    cgroup: Option<&CommandCgroup>,
    signals: &mut Signals,
) -> anyhow::Result<u8> {
    let procs = cgroup.map(|made| made.procs.try_clone()).transpose()?;
    let status = start_as_invoker(&command[0], &command[1..], procs)?.wait_forwarding(signals);
    if let Some(cgroup) = cgroup {
        cgroup.empty();
    }
    Ok(exit_code(status?))
}
