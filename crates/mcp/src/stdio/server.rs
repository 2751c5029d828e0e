//! The server as a child process, one for each session.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use rustix::event::{PollFd, PollFlags, poll};
use sigilo_process::{Family, Member, Pipes, Signal};

use super::{GuardLog, read_lines, write_line};
use crate::guard::{Inbox, Outlet, Packet, Upstream};

/// How long a server whose input or output has ended is given before SIGTERM, and again before SIGKILL.
const GRACE: Duration = Duration::from_secs(3);
/// How long it may go on while it owes answers.
const LAST_ANSWERS: Duration = Duration::from_secs(60);
/// How long a silent server counts as still being fetched.
const LONGEST_FETCH: Duration = Duration::from_secs(300);
const STEP: Duration = Duration::from_millis(250);

/// Adjusts the server's command. What it returns is kept until the server first speaks, which is for as long as a
/// launcher such as `npx` may be fetching it.
pub type Prepare = Box<dyn Fn(&mut Command) -> Box<dyn Send> + Send + Sync>;

/// A server that the guard starts itself.
pub struct LocalServer {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub prepare: Option<Prepare>,
    pub family: Arc<Family>,
    /// Takes the server's stderr.
    pub log: Arc<GuardLog>,
}

/// One running server's way to its session.
struct Link {
    stdout: File,
    inbox: Inbox,
    /// Whether the server's input or output has ended.
    is_over: Arc<AtomicBool>,
}

struct Stdin {
    pipe: ChildStdin,
    is_over: Arc<AtomicBool>,
}

impl Upstream for LocalServer {
    fn connect(&self, inbox: Inbox) -> io::Result<Box<dyn Outlet>> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).envs(self.log.origin.variables());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let while_fetching = self.prepare.as_ref().map(|prepare| prepare(&mut command));
        let (server, pipes) = self.family.spawn(command)?;
        let Pipes { stdin: Some(pipe), stdout: Some(stdout), stderr: Some(stderr) } = pipes else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        self.log.mask(OwnedFd::from(stderr).into())?;
        widen(&pipe);
        widen(&stdout);

        let link =
            Arc::new(Link { stdout: OwnedFd::from(stdout).into(), inbox, is_over: Arc::default() });
        let is_over = Arc::clone(&link.is_over);
        let reader = Arc::clone(&link);
        thread::Builder::new().spawn(move || reader.read_all(while_fetching))?;
        thread::Builder::new().spawn(move || link.end_with(&server))?;
        Ok(Box::new(Stdin { pipe, is_over }))
    }
}

impl Link {
    fn read_all(&self, while_fetching: Option<Box<dyn Send>>) {
        if let Some(_kept) = while_fetching {
            let mut speaks = [PollFd::new(&self.stdout, PollFlags::IN)];
            let timeout = LONGEST_FETCH.try_into().ok();
            let _ = rustix::io::retry_on_intr(|| poll(&mut speaks, timeout.as_ref()));
        }
        // An output that cannot be read has ended.
        let _ = read_lines(&self.stdout, &self.inbox);
        self.is_over.store(true, Ordering::Relaxed);
        self.inbox.end();
    }

    /// Makes the server exit once its session is over, and ends the session once the server has exited.
    fn end_with(&self, server: &Member) {
        while !self.is_over.load(Ordering::Relaxed) && server.outlives(STEP) {}
        let deadline = Instant::now() + LAST_ANSWERS;
        while self.inbox.is_awaited() && Instant::now() < deadline && server.outlives(STEP) {}
        for signal in [Signal::TERM, Signal::KILL] {
            if server.outlives(GRACE) {
                server.signal(signal);
            }
        }
        // What the server left running can hold its output open for ever.
        let mut hangup = [PollFd::new(&self.stdout, PollFlags::empty())];
        if poll(&mut hangup, Duration::from_secs(1).try_into().ok().as_ref()) == Ok(0) {
            self.inbox.end();
        }
    }
}

impl Outlet for Stdin {
    fn send(&self, packet: &Packet) -> io::Result<()> {
        write_line(&self.pipe, &packet.bytes)
    }

    fn close(&self) {
        self.is_over.store(true, Ordering::Relaxed);
    }
}

impl fmt::Debug for LocalServer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("LocalServer").field("program", &self.program).finish_non_exhaustive()
    }
}

/// A message that fits in the pipe is passed in one turn. If it cannot be widened, that is only slower.
fn widen(_pipe: &impl AsFd) {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(_pipe, 256 << 10);
}
