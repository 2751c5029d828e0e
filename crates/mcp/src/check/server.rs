//! A server that is started only to be asked, in a process group that does not outlive the asking.

use std::io::{self, BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use sigilo_process::{Child, Pipes, Signal};
use sigilo_redact::Redactor;

use crate::probe::Line;

const GRACE: Duration = Duration::from_millis(500);
/// A longer log is not quoted, since a cut could part a value from the label that gets it masked.
const MOST_LOGGED: u64 = 64 << 10;

pub struct ProbedServer {
    child: Child,
    log: Receiver<Option<Vec<u8>>>,
}

impl ProbedServer {
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Line)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = Child::start_group(command)?;
        let Pipes { stdin: Some(stdin), stdout: Some(stdout), stderr: Some(stderr) } =
            child.take_pipes()
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let (logged, log) = mpsc::channel();
        thread::spawn(move || {
            let mut stderr = BufReader::new(stderr);
            let mut start = Vec::new();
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
        self.child.signal(Signal::TERM);
        let log = self.log.recv_timeout(GRACE).ok()??;
        let log = String::from_utf8_lossy(&redactor.redact_bytes(&log)).into_owned();
        log.lines().map(str::trim).rfind(|line| !line.is_empty()).map(String::from)
    }
}
