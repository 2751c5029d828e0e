//! The guard's stderr and its way into the ledger.

use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use sigilo_core::{Auditor, Origin};
use sigilo_mcp::guard::{Record, Recorder, Reporter};
use sigilo_redact::Redactor;

use crate::redact::{Plan, SharedLog, relay, unbuffered};

/// How long the end of a log is awaited. A process that could not be ended may hold it open.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Report {
    pub origin: Origin,
    redactor: Redactor,
    pub log: SharedLog,
    auditor: Arc<Auditor>,
    recorder: Recorder,
    /// What a server prints among its messages is masked as a stream too, since a record may span lines.
    strays: Mutex<Option<PipeWriter>>,
    maskers: Mutex<Vec<JoinHandle<()>>>,
}

impl Report {
    pub fn start(plan: Plan, redactor: Redactor) -> io::Result<Self> {
        let (origin, log) = (plan.origin.clone(), SharedLog::new(unbuffered(&io::stderr())?));
        let auditor = Arc::new(plan.start(log.clone())?);
        let recorder = Recorder::start(Arc::clone(&auditor), origin.clone(), redactor.clone())?;
        let (strays, maskers) = Default::default();
        Ok(Self { origin, redactor, log, auditor, recorder, strays, maskers })
    }

    /// Copies `pipe` to stderr, masked, until it ends.
    pub fn mask(&self, pipe: File) -> io::Result<()> {
        let (redactor, auditor, log) =
            (self.redactor.clone(), self.auditor.clone(), self.log.clone());
        let masker = thread::Builder::new()
            .spawn(move || _ = relay(&redactor, pipe, log.turn(), Some(&auditor), &log))?;
        let mut maskers = lock(&self.maskers);
        maskers.retain(|masker| !masker.is_finished());
        maskers.push(masker);
        Ok(())
    }

    /// Stores what is left, and the run's `stop` event.
    pub fn finish(&self) {
        // A writer that is stuck behind an unread stderr must not hold up the end.
        drop(self.strays.try_lock().map(|mut strays| strays.take()));
        let deadline = Instant::now() + PATIENCE;
        while !lock(&self.maskers).iter().all(JoinHandle::is_finished) && Instant::now() < deadline
        {
            thread::sleep(Duration::from_millis(1));
        }
        self.recorder.finish();
        // Any loss has been warned of.
        let _ = self.auditor.finish();
        if Instant::now() < deadline {
            let _ = self.log.close();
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

impl Reporter for Report {
    fn record(&self, record: Record) {
        self.recorder.record(record);
    }

    fn note(&self, message: &str) {
        self.log.note(message);
    }

    fn stray(&self, line: &[u8]) {
        // If stderr is gone, there is nowhere to say so.
        let _ = self.write_stray(line);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
