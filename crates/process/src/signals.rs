//! The signals that ask Sigilo to stop, and those that it passes on to a child.

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};

use rustix::process::Signal;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::Origin;

const STOPPING: [i32; 3] = [SIGHUP, SIGINT, SIGTERM];

/// Whether hang-ups were ignored when this process started. It must be read before they are caught.
static IS_UNDER_NOHUP: LazyLock<bool> = LazyLock::new(|| is_ignored(SIGHUP));

/// What a process that wraps another hears.
#[derive(Debug)]
pub struct Signals(SignalsInfo<WithOrigin>);

pub(crate) struct Received(Origin);

impl Signals {
    /// Call it before the child starts, so that none is missed.
    pub fn catch() -> io::Result<Self> {
        LazyLock::force(&IS_UNDER_NOHUP);
        SignalsInfo::new(STOPPING.into_iter().chain([SIGCHLD, SIGQUIT, SIGUSR1, SIGUSR2])).map(Self)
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
        (stopping().any(|it| it == signal) || signal == SIGQUIT)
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

/// Under `nohup` a hang-up stops nothing. It is still passed on, for a server that reloads on one.
fn stopping() -> impl Iterator<Item = i32> {
    STOPPING.into_iter().filter(|&signal| signal != SIGHUP || !*IS_UNDER_NOHUP)
}

/// A signal that this process catches would be deadly to its child, though `nohup` meant both to ignore it.
#[allow(unsafe_code)]
pub(crate) fn inherit_nohup(command: &mut Command) {
    if *IS_UNDER_NOHUP {
        // SAFETY: `signal` is async-signal-safe, and the closure touches no memory.
        unsafe {
            command.pre_exec(|| {
                libc::signal(SIGHUP, libc::SIG_IGN);
                Ok(())
            })
        };
    }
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
