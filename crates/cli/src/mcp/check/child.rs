//! A server that is started only to be asked, in a process group that does not outlive the asking.

use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use sigilo_mcp::probe::Line;
use sigilo_redact::Redactor;

const GRACE: Duration = Duration::from_millis(500);
/// Of the start of its log, which is masked whole so that no value is cut from what labels it.
const MOST_LOGGED: u64 = 64 << 10;

pub struct Started {
    child: Child,
    log: Receiver<Option<Vec<u8>>>,
}

impl Started {
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Line)> {
        command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| {
            io::Error::other(format!("cannot run {}: {error}", command.get_program().display()))
        })?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = pipes.expect("all three are piped");
        let (logged, log) = mpsc::channel();
        thread::spawn(move || {
            let (mut stderr, mut start) = (BufReader::new(stderr), Vec::new());
            let _ = stderr.by_ref().take(MOST_LOGGED).read_to_end(&mut start);
            let is_whole = stderr.fill_buf().is_ok_and(<[u8]>::is_empty);
            let _ = io::copy(&mut stderr, &mut io::sink());
            logged.send(is_whole.then_some(start))
        });
        let started = Self { child, log };
        Ok((started, Line::over_pipes(stdin, stdout)?))
    }

    /// Ends it, and returns the last line that it logged, masked.
    pub fn stop(self, redactor: &Redactor) -> Option<String> {
        self.signal(Signal::TERM);
        let log = self.log.recv_timeout(GRACE).ok()??;
        let log = String::from_utf8_lossy(&redactor.redact_bytes(&log)).into_owned();
        log.lines().map(str::trim).rfind(|line| !line.is_empty()).map(String::from)
    }

    /// The child is not reaped before the last signal, so its id is still the group's.
    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.child), signal);
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
