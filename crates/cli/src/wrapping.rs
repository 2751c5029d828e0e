//! What every command that wraps another does: passes signals on, and exits with its status.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::Origin;

use crate::FAILED;

pub type Signals = SignalsInfo<WithOrigin>;

/// Call it before the child starts, so that none is missed.
pub fn catch_signals() -> io::Result<Signals> {
    Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])
}

/// The child is reaped here and nowhere else, so a signal cannot reach a process that inherited its id.
pub fn wait_forwarding(child: &mut Child, signals: &mut Signals) -> io::Result<ExitStatus> {
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for signal in signals.wait().filter_map(|origin| to_forward(&origin)) {
            // It fails only if the child has just ended, or has become another user.
            let _ = kill_process(Pid::from_child(child), signal);
        }
    }
}

/// The terminal sends its keys to the whole process group, so a child has those already.
pub fn to_forward(origin: &Origin) -> Option<Signal> {
    let is_typed = origin.process.is_none() && matches!(origin.signal, SIGINT | SIGQUIT);
    Signal::from_named_raw(origin.signal).filter(|_| origin.signal != SIGCHLD && !is_typed)
}

/// As a shell reports it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).map_or(FAILED, |code| code as u8)
}
