//! The guard's stderr and its way into the ledger.

use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use sigilo_core::{Auditor, Origin};
use sigilo_ledger::WrappedRun;
use sigilo_process::{SharedLog, unbuffered};
use sigilo_redact::Redactor;
use sigilo_scan::relay_masked;

use crate::guard::{Record, Recorder, Reporter, lock};

/// How long the end of a log is awaited. A process that could not be ended may hold it open.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// The [`Reporter`] of a guard that runs as a process: records go to the ledger, and all else to stderr, masked.
#[derive(Debug)]
pub struct GuardLog {
    pub origin: Origin,
    redactor: Redactor,
    pub stderr: SharedLog,
    auditor: Arc<Auditor>,
    recorder: Recorder,
    /// What a server prints among its messages is masked as a stream too, since a record may span lines.
    strays: Mutex<Option<PipeWriter>>,
    maskers: Mutex<Vec<JoinHandle<()>>>,
}

impl GuardLog {
    /// Records the run's `start` event.
    pub fn start(run: WrappedRun) -> io::Result<Self> {
        let origin = run.origin.clone();
        let redactor = run.redactor.clone();
        let stderr = SharedLog::new(unbuffered(&io::stderr())?);
        let auditor = Arc::new(run.start(stderr.clone(), stderr.notes())?);
        let recorder = Recorder::start(Arc::clone(&auditor), origin.clone(), redactor.clone())?;
        Ok(Self {
            origin,
            redactor,
            stderr,
            auditor,
            recorder,
            strays: Mutex::default(),
            maskers: Mutex::default(),
        })
    }

    /// Copies `pipe` to stderr, masked, until it ends.
    pub fn mask(&self, pipe: File) -> io::Result<()> {
        let redactor = self.redactor.clone();
        let auditor = self.auditor.clone();
        let stderr = self.stderr.clone();
        let masker = thread::Builder::new().spawn(move || {
            relay_masked(&redactor, pipe, stderr.child_stream(), Some(&auditor), stderr.notes());
        })?;
        let mut maskers = lock(&self.maskers);
        maskers.retain(|masker| !masker.is_finished());
        maskers.push(masker);
        Ok(())
    }

    /// Stores what is left, and the run's `stop` event.
    pub fn finish(&self) {
        // A writer that is stuck behind an unread stderr must not hold up the end.
        drop(self.strays.try_lock().map(|mut strays| strays.take()));
        let deadline = Instant::now() + LONGEST_WAIT;
        while !lock(&self.maskers).iter().all(JoinHandle::is_finished) && Instant::now() < deadline
        {
            thread::sleep(Duration::from_millis(1));
        }
        self.recorder.finish();
        // Any loss has been warned of.
        let _ = self.auditor.finish();
        if Instant::now() < deadline {
            let _ = self.stderr.close();
        }
    }

    fn write_stray(&self, line: &[u8]) -> io::Result<()> {
        let pipe = &mut *lock(&self.strays);
        let pipe = match pipe {
            Some(pipe) => pipe,
            None => {
                let (reader, writer) = io::pipe()?;
                self.mask(OwnedFd::from(reader).into())?;
                pipe.insert(writer)
            }
        };
        pipe.write_all(&[line, b"\n"].concat())
    }
}

impl Reporter for GuardLog {
    fn record(&self, record: Record) {
        self.recorder.record(record);
    }

    fn note(&self, message: &str) {
        self.stderr.note(message);
    }

    fn stray(&self, line: &[u8]) {
        // If stderr is gone, there is nowhere to say so.
        let _ = self.write_stray(line);
    }
}
