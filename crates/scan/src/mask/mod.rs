//! Masks one log file. `scan` and `redact` both go through here, so what one finds the other removes.

mod audit;
mod base64;
mod crew;
mod csv;
mod docker;
mod engine;
mod envelope;
mod format;
mod journal;
mod lane;
mod masked;
mod notary;
mod plain;
mod prefix;
mod tail;
mod threads;
mod wrapped;
mod writer;

use std::fmt;
use std::io::Read;
use std::sync::Arc;

use sigilo_core::Auditor;
use sigilo_redact::{Redactor, TokenKey};

use crate::ReadError;
use crate::locate::Calendar;
use crate::text::{OnMixed, Text};
use engine::Engine;
pub(crate) use masked::{MarkTime, Masked};
use notary::{Notary, Purpose};
use threads::Threads;

/// Reads a log of any supported compression, encoding and format, and gives its masked text.
///
/// ```
/// let log = "cpf 529.982.247-25\n".as_bytes();
/// let mut masker = sigilo_scan::Masker::open(&Default::default(), log)?;
/// while masker.advance()? {}
/// assert_eq!(masker.take(<[u8]>::to_vec), b"cpf [CPF]\n");
/// # Ok::<(), sigilo_scan::ReadError>(())
/// ```
pub struct Masker<'a> {
    pub(crate) text: Text<'a>,
    pub(crate) masked: Masked,
    /// Whether binary data is an error, as it is where the text is only searched.
    refuses_binary: bool,
    is_audited: bool,
    /// `None` once the text has ended.
    engine: Option<Engine>,
    threads: Threads,
}

impl<'a> Masker<'a> {
    /// Reads as far as the end of the first line, to tell what `source` is.
    pub fn open(redactor: &Redactor, source: impl Read + 'a) -> Result<Self, ReadError> {
        Self::start(Notary::new(redactor, Purpose::Mask), source, OnMixed::Stop)
    }

    /// Like [`open`](Self::open), and `auditor` is told of what is masked before it can be taken.
    pub fn audited(
        redactor: &Redactor,
        auditor: Arc<Auditor>,
        source: impl Read + 'a,
    ) -> Result<Self, ReadError> {
        Self::start(Notary::new(redactor, Purpose::audit(auditor)), source, OnMixed::Stop)
    }

    /// Findings and subjects are noted beside the text, which is not fit to be written out.
    pub(crate) fn noting(
        redactor: &Redactor,
        key: &TokenKey,
        calendar: &Arc<Calendar>,
        source: impl Read + 'a,
    ) -> Result<Self, ReadError> {
        Self::start(Notary::new(redactor, Purpose::note(key, calendar)), source, OnMixed::ReadOn)
    }

    fn start(notary: Notary, source: impl Read + 'a, on_mixed: OnMixed) -> Result<Self, ReadError> {
        let text = Text::open(source, on_mixed)?;
        let (mut masked, is_audited) = (Masked::default(), notary.is_auditing());
        let engine = Some(Engine::new(text.head(), notary, &mut masked));
        Ok(Self {
            text,
            masked,
            refuses_binary: on_mixed == OnMixed::ReadOn,
            is_audited,
            engine,
            threads: Threads::One,
        })
    }

    /// Shares a long text among all cores, with the same result. It then reads megabytes ahead, so this is for a
    /// source that never pauses, and not for use with [`flush`](Self::flush). An audited text stays on one core.
    #[must_use]
    pub fn on_all_cores(mut self) -> Self {
        if matches!(self.threads, Threads::One) && !self.is_audited {
            self.threads = Threads::WANTED;
        }
        self
    }

    /// Reads once. After `false` or an error, all that was read is ready to [`take`](Self::take).
    pub fn advance(&mut self) -> Result<bool, ReadError> {
        let Some(engine) = &mut self.engine else { return Ok(false) };
        let read = &mut |room: &mut [u8]| self.text.read(room);
        let length = match &mut self.threads {
            Threads::All(crew) => crew.advance(engine, read, &mut self.masked),
            _ => engine.fill(read, &mut self.masked),
        };
        if let Ok(length @ 1..) = length {
            self.threads.count(length);
            return Ok(true);
        }
        self.threads = Threads::One;
        self.engine.take().into_iter().for_each(|engine| engine.finish(&mut self.masked));
        length?;
        let binary = (self.refuses_binary && self.text.is_binary()).then_some(ReadError::Binary);
        self.masked.problem.take().or(binary).map_or(Ok(false), Err)
    }

    /// Makes every finished line ready, for when the input pauses.
    pub fn flush(&mut self) {
        if let Some(engine) = &mut self.engine {
            engine.flush(&mut self.masked);
        }
    }

    /// Whether a record of several lines is open, so that a brief wait before a flush is worthwhile.
    pub fn is_mid_record(&self) -> bool {
        self.engine.as_ref().is_some_and(Engine::is_mid_record)
    }

    /// Whether the last line is inside an object that has yet to close. A flush would let its members out before the
    /// rest shows whose they are, so none should come, however long the input pauses.
    pub fn is_in_object(&self) -> bool {
        self.engine.as_ref().is_some_and(Engine::is_in_object)
    }

    /// Hands the text that is ready to `consume`, once.
    pub fn take<T>(&mut self, consume: impl FnOnce(&[u8]) -> T) -> T {
        let result = consume(&self.masked.text);
        self.masked.discard(self.masked.text.len());
        result
    }
}

impl fmt::Debug for Masker<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Masker").finish_non_exhaustive()
    }
}
