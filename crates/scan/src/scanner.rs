//! Scans one file, in one pass.

use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use sha2::{Digest, Sha256};
use sigilo_core::passing_token_key;
use sigilo_redact::{Redactor, TokenKey};

use crate::chance::BareNumbers;
use crate::locate::{Calendar, DateOrder, Located, Locator};
use crate::rotation::{Stamp, Watch};
use crate::{Finding, Masker, ReadError, Report};

/// Finds what a [`Redactor`] would mask, and whose it is.
#[derive(Debug)]
pub struct Scanner {
    redactor: Redactor,
    pub(crate) key: TokenKey,
    zone: Option<TimeZone>,
    date_order: Option<DateOrder>,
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
        Self {
            redactor,
            key,
            zone: None,
            date_order: None,
            wants_digests: false,
            bytes_read: 0.into(),
        }
    }

    /// The zone of timestamps that name none. It is this machine's unless set.
    pub fn in_zone(self, zone: TimeZone) -> Self {
        Self { zone: Some(zone), ..self }
    }

    /// How to read `03/04/2027`. Unless set, each file's own dates settle it.
    pub fn with_date_order(self, order: DateOrder) -> Self {
        Self { date_order: Some(order), ..self }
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
        self.scan(source, None, false, &mut |batch| {
            batch.iter().for_each(|located| found(self.finding(located)));
            ControlFlow::Continue(())
        })
    }

    /// `listed` is given for a regular file.
    pub(crate) fn scan_path(
        &self,
        path: &Path,
        listed: Option<Stamp>,
        listener: Listener<'_>,
    ) -> Report {
        if path == "-" {
            return self.scan(io::stdin().lock(), None, false, listener);
        }
        let mut scan = || {
            let file = File::open(path)?;
            let watch = listed.map(|listed| Watch::start(&file, listed)).transpose()?;
            let mut report = self.scan_file(&file, listener);
            if let Some(Err(problem)) = watch.map(|watch| watch.finish(&file, path)) {
                // The digest would be of something that is no longer there, or never was.
                report.sha256 = None;
                report.problem = Some(problem);
            }
            Ok(report)
        };
        scan().unwrap_or_else(|problem| Report { problem: Some(problem), ..Report::default() })
    }

    pub(crate) fn scan_file(&self, file: &File, listener: Listener<'_>) -> Report {
        let metadata = file.metadata().ok();
        let written =
            metadata.as_ref().and_then(|metadata| metadata.modified().ok()?.try_into().ok());
        self.scan(file, written, metadata.is_some_and(|metadata| metadata.is_file()), listener)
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
        on_all_cores: bool,
        listener: Listener<'_>,
    ) -> Report {
        let digest = self.wants_digests.then(Sha256::new);
        let mut tap = Tap { source, digest, bytes: 0, progress: &self.bytes_read };
        let written = written.unwrap_or_else(Timestamp::now);
        let calendar = Arc::new(Calendar::new(self.zone.clone(), written));
        let mut report = Report::default();
        report.problem = self.search(&mut tap, calendar, on_all_cores, &mut report, listener).err();
        // A damaged archive is evidence too, so the digest covers what the decoder did not reach.
        let is_readable = !matches!(report.problem, Some(ReadError::Io(_)));
        if self.wants_digests && is_readable && io::copy(&mut tap, &mut io::sink()).is_ok() {
            report.sha256 = tap.digest.map(|digest| digest.finalize().into());
        }
        report.counts.bytes = tap.bytes;
        report.tally.shrink();
        report.headcount = report.tally.headcount();
        report
    }

    fn search(
        &self,
        source: impl Read,
        calendar: Arc<Calendar>,
        on_all_cores: bool,
        report: &mut Report,
        listener: Listener<'_>,
    ) -> Result<(), ReadError> {
        let mut masker = Masker::noting(&self.redactor, &self.key, &calendar, source)?;
        if on_all_cores {
            masker = masker.on_all_cores();
        }
        let mut locator = Locator::new(calendar, self.date_order);
        let rules = self.redactor.rules();
        let (mut by_rule, mut batch) = (vec![0; rules.len()], Vec::new());
        let mut bare_numbers = BareNumbers::default();
        let today = Offset::UTC.to_datetime(Timestamp::now()).date();
        let ending = loop {
            let known = masker.masked.text.len();
            let step = masker.advance();
            bare_numbers.add(&masker.masked.text[known..], &masker.masked.subjects);
            let is_last = !matches!(step, Ok(true));
            locator.advance(&mut masker.masked, is_last, &mut batch);
            for subject in masker.masked.subjects.drain(..) {
                report.tally.add(&subject, today);
            }
            if is_last {
                (report.counts.period, report.counts.assumed) = locator.finish(&mut batch);
                report.counts.assumed.merge(&masker.masked.assumed);
            }
            for located in &batch {
                by_rule[located.rule] += 1;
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
        if bare_numbers.are_cpfs() {
            report.tally.stop_doubting("CPF");
        }
        ending.map(drop)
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
