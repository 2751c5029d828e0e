//! The server as a child process, one for each session.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal};
use sigilo_mcp::guard::{Inbox, Outlet, Packet, Upstream};
use sigilo_mcp::stdio;

use super::egress::Egress;
use super::family::Family;
use super::report::Report;

/// How long a server whose input or output has ended is given before SIGTERM, and again before SIGKILL.
const GRACE: Duration = Duration::from_secs(3);
/// How long it may go on while it owes answers.
const LAST_ANSWERS: Duration = Duration::from_secs(60);
/// How long a silent server counts as still being fetched.
const LONGEST_FETCH: Duration = Duration::from_secs(300);
const STEP: Duration = Duration::from_millis(250);

pub struct Launcher {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub egress: Option<Egress>,
    pub family: Arc<Family>,
    pub report: Arc<Report>,
}

struct Stdin {
    pipe: ChildStdin,
    is_closed: Arc<AtomicBool>,
}

impl Upstream for Launcher {
    fn connect(&self, inbox: Inbox) -> io::Result<Box<dyn Outlet>> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).envs(self.report.origin.variables());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let fetching = self.egress.as_ref().map(|egress| egress.direct(&mut command));
        let (mut child, exit) = self.family.spawn(command).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot run {}: {error}", self.program.display()))
        })?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((pipe, stdout), stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        self.report.mask(OwnedFd::from(stderr).into())?;
        let stdout = Arc::new(File::from(OwnedFd::from(stdout)));
        widen(&pipe);
        widen(&stdout);

        let is_closed = Arc::new(AtomicBool::new(false));
        let (output, messages, is_over) = (stdout.clone(), inbox.clone(), is_closed.clone());
        thread::Builder::new().spawn(move || {
            if let Some(_grant) = fetching {
                let mut speaks = [PollFd::new(&output, PollFlags::IN)];
                let patience = LONGEST_FETCH.try_into().ok();
                let _ = rustix::io::retry_on_intr(|| poll(&mut speaks, patience.as_ref()));
            }
            // An output that cannot be read has ended.
            let _ = stdio::read_lines(&*output, &messages);
            is_over.store(true, Ordering::Relaxed);
            messages.end();
        })?;
        let (family, pid, is_over) =
            (self.family.clone(), Pid::from_child(&child), is_closed.clone());
        thread::Builder::new().spawn(move || {
            see_out(&family, pid, &exit, &is_over, &inbox);
            // What the server left running can hold its output open for ever.
            let mut hangup = [PollFd::new(&stdout, PollFlags::empty())];
            let second = Duration::from_secs(1).try_into().ok();
            if poll(&mut hangup, second.as_ref()) == Ok(0) {
                inbox.end();
            }
        })?;
        Ok(Box::new(Stdin { pipe, is_closed }))
    }
}

impl Outlet for Stdin {
    fn send(&self, packet: &Packet) -> io::Result<()> {
        stdio::write_line(&self.pipe, &packet.bytes)
    }

    fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }
}

/// Returns when the server has exited, which it is made to do once its session is over.
fn see_out(family: &Family, pid: Pid, exit: &Receiver<()>, is_over: &AtomicBool, inbox: &Inbox) {
    let outlives = |time| exit.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    while !is_over.load(Ordering::Relaxed) && outlives(STEP) {}
    let deadline = Instant::now() + LAST_ANSWERS;
    while inbox.is_awaited() && Instant::now() < deadline && outlives(STEP) {}
    for signal in [Signal::TERM, Signal::KILL] {
        if outlives(GRACE) {
            family.signal(pid, signal);
        }
    }
}

/// A message that fits in the pipe is passed in one turn. If it cannot be widened, that is only slower.
fn widen(_pipe: &impl AsFd) {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(_pipe, 256 << 10);
}
