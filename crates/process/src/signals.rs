//! The signals that ask Sigilo to stop, and those that it passes on to a child.

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustix::process::Signal;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::Origin;

const STOPPING: [i32; 3] = [SIGHUP, SIGINT, SIGTERM];

/// What a process that wraps another hears.
#[derive(Debug)]
pub struct Signals(SignalsInfo<WithOrigin>);

pub(crate) struct Received(Origin);

impl Signals {
    /// Call it before the child starts, so that none is missed.
    pub fn catch() -> io::Result<Self> {
        SignalsInfo::new(stopping().chain([SIGCHLD, SIGQUIT, SIGUSR1, SIGUSR2])).map(Self)
    }

    /// Returns when a signal asks this process to stop.
    pub fn wait_for_stop(&mut self) {
        while self.receive().stop_code().is_none() {}
    }

    pub(crate) fn receive(&mut self) -> Received {
        Received(self.0.forever().next().expect("nothing closes the stream of signals"))
    }
}

impl Received {
    pub fn is_child_exit(&self) -> bool {
        self.0.signal == SIGCHLD
    }

    /// The terminal sends its keys to the whole process group, so a child has those already.
    pub fn to_forward(&self) -> Option<Signal> {
        let is_typed = self.0.process.is_none() && matches!(self.0.signal, SIGINT | SIGQUIT);
        Signal::from_named_raw(self.0.signal).filter(|_| !self.is_child_exit() && !is_typed)
    }

    /// If it asks this process to stop, the exit code for that.
    pub fn stop_code(&self) -> Option<u8> {
        let signal = self.0.signal;
        (STOPPING.contains(&signal) || signal == SIGQUIT)
            .then(|| exit_code(ExitStatus::from_raw(signal)))
    }
}

/// Set when a signal asks for an orderly end. A repeat changes nothing, since `timeout` and `sudo` can send one twice.
pub fn stop_flag() -> io::Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in stopping() {
        signal_hook::flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}

/// As a shell reports it: the program's own code, or 128 plus the signal that ended it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8
}

/// Under `nohup` a hang-up stays ignored, for this process and for its children.
fn stopping() -> impl Iterator<Item = i32> {
    STOPPING.into_iter().filter(|&signal| signal != SIGHUP || !is_ignored(signal))
}

#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with a null new action, the call only writes the present one to `action`. That is a C struct for which
    // all zeros are valid, so it is initialised even if the call fails.
    let action = unsafe {
        libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr());
        action.assume_init()
    };
    action.sa_sigaction == libc::SIG_IGN
}
