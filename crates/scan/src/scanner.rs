//! Scans one file, in one pass.

use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use sha2::{Digest, Sha256};
use sigilo_core::passing_token_key;
use sigilo_redact::{Redactor, TokenKey};

use crate::locate::{Calendar, Located, Locator};
use crate::{Finding, Masker, ReadError, Report};

/// Finds what a [`Redactor`] would mask, and whose it is.
#[derive(Debug)]
pub struct Scanner {
    redactor: Redactor,
    pub(crate) key: TokenKey,
    zone: TimeZone,
    wants_digests: bool,
    bytes_read: AtomicU64,
}

/// Takes findings as they come, and may ask for the scan to stop.
pub(crate) type Listener<'a> = &'a mut dyn FnMut(&[Located]) -> ControlFlow<()>;

impl Scanner {
    /// Tokens are made under a random key that is never stored, so they mean nothing outside this scanner.
    pub fn new(redactor: Redactor) -> io::Result<Self> {
        Ok(Self::with_key(redactor, passing_token_key()?))
    }

    pub fn with_key(redactor: Redactor, key: TokenKey) -> Self {
        Self { redactor, key, zone: TimeZone::UTC, wants_digests: false, bytes_read: 0.into() }
    }

    /// The zone of timestamps that name none. It is UTC unless set.
    pub fn in_zone(self, zone: TimeZone) -> Self {
        Self { zone, ..self }
    }

    /// Has each [`Report`] carry its file's SHA-256.
    pub fn with_digests(self) -> Self {
        Self { wants_digests: true, ..self }
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// Stored bytes read so far, for another thread to show progress by.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }

    /// Scans one log on this thread, telling `found` of each finding in order.
    pub fn read(&self, source: impl Read, mut found: impl FnMut(Finding<'_>)) -> Report {
        self.scan(source, None, &mut |batch| {
            batch.iter().for_each(|located| found(self.finding(located)));
            ControlFlow::Continue(())
        })
    }

    pub(crate) fn scan_path(&self, path: &Path, listener: Listener<'_>) -> Report {
        if path == "-" {
            return self.scan(io::stdin().lock(), None, listener);
        }
        match File::open(path) {
            Ok(file) => self.scan_file(&file, listener),
            Err(error) => Report { problem: Some(error.into()), ..Report::default() },
        }
    }

    pub(crate) fn scan_file(&self, file: &File, listener: Listener<'_>) -> Report {
        let written = file.metadata().and_then(|metadata| metadata.modified()).ok();
        self.scan(file, written.and_then(|time| time.try_into().ok()), listener)
    }

    pub(crate) fn finding(&self, located: &Located) -> Finding<'_> {
        Finding {
            rule: &self.redactor.rules()[located.rule],
            line: located.line,
            time: located.time,
        }
    }

    fn scan(
        &self,
        source: impl Read,
        written: Option<Timestamp>,
        listener: Listener<'_>,
    ) -> Report {
        let digest = self.wants_digests.then(Sha256::new);
        let mut tap = Tap { source, digest, bytes: 0, progress: &self.bytes_read };
        let written = written.unwrap_or_else(Timestamp::now);
        let locator = Locator::new(Calendar { zone: self.zone.clone(), written });
        let mut report = Report::default();
        report.problem = self.search(&mut tap, locator, &mut report, listener).err();
        // A damaged archive is evidence too, so the digest covers what the decoder did not reach.
        let is_readable = !matches!(report.problem, Some(ReadError::Io(_)));
        if self.wants_digests && is_readable && io::copy(&mut tap, &mut io::sink()).is_ok() {
            report.sha256 = tap.digest.map(|digest| digest.finalize().into());
        }
        report.counts.bytes = tap.bytes;
        report.headcount = report.tally.headcount();
        report
    }

    fn search(
        &self,
        source: impl Read,
        mut locator: Locator,
        report: &mut Report,
        listener: Listener<'_>,
    ) -> Result<(), ReadError> {
        let mut masker = Masker::noting(&self.redactor, &self.key, source)?;
        let rules = self.redactor.rules();
        let (mut by_rule, mut batch) = (vec![0; rules.len()], Vec::new());
        let ending = loop {
            let step = masker.advance();
            let is_last = !matches!(step, Ok(true));
            locator.advance(&mut masker.masked, is_last, &mut batch);
            masker.masked.subjects.drain(..).for_each(|subject| report.tally.add(subject));
            for located in &batch {
                by_rule[located.rule] += 1;
                report.counts.period.include(located.time);
            }
            if listener(&batch).is_break() {
                break Err(io::Error::from(io::ErrorKind::Interrupted).into());
            }
            if is_last {
                break step;
            }
            batch.clear();
        };
        for (rule, count) in rules.iter().zip(by_rule).filter(|&(_, count)| count > 0) {
            report.counts.add(rule, count);
        }
        ending?;
        if masker.text.is_binary() { Err(ReadError::Binary) } else { Ok(()) }
    }
}

/// Counts and hashes the stored bytes as they pass.
struct Tap<'a, R> {
    source: R,
    digest: Option<Sha256>,
    bytes: u64,
    progress: &'a AtomicU64,
}

impl<R: Read> Read for Tap<'_, R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(room)?;
        if let Some(digest) = &mut self.digest {
            digest.update(&room[..length]);
        }
        self.bytes += length as u64;
        self.progress.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}
