//! Masks one log file. `scan` and `redact` both go through here, so what one finds the other removes.

mod audit;
mod base64;
mod csv;
mod docker;
mod envelope;
mod format;
mod journal;
mod lane;
mod masked;
mod notary;
mod plain;
mod prefix;
mod tail;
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
use format::Format;
use lane::Lane;
pub(crate) use masked::{MarkTime, Masked};
use notary::{Notary, Purpose};
use plain::Plain;
use wrapped::Wrapped;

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
    /// `None` once the text has ended.
    engine: Option<Engine>,
}

enum Engine {
    Plain(Box<Plain>),
    Wrapped(Box<Wrapped>),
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
        let (format, mut masked) = (Format::of(text.head()), Masked::default());
        let engine = if format.has_envelopes() {
            Engine::Wrapped(Box::new(Wrapped::new(
                format,
                Lane::new(notary),
                Vec::new(),
                &mut masked,
            )))
        } else {
            Engine::Plain(Box::new(Plain::new(notary)))
        };
        Ok(Self { text, masked, refuses_binary: on_mixed == OnMixed::ReadOn, engine: Some(engine) })
    }

    /// Reads once. After `false` or an error, all that was read is ready to [`take`](Self::take).
    pub fn advance(&mut self) -> Result<bool, ReadError> {
        let length = match &mut self.engine {
            Some(Engine::Plain(plain)) => plain.fill(&mut self.text, &mut self.masked),
            Some(Engine::Wrapped(wrapped)) => wrapped.fill(&mut self.text, &mut self.masked),
            None => return Ok(false),
        };
        let has_met_envelope = |engine: &mut Engine| matches!(engine, Engine::Plain(plain) if plain.has_met_envelope());
        if let Some(Engine::Plain(plain)) = self.engine.take_if(has_met_envelope) {
            let (lane, unread) = plain.into_parts();
            let wrapped = Wrapped::new(Format::default(), lane, unread, &mut self.masked);
            self.engine = Some(Engine::Wrapped(Box::new(wrapped)));
        }
        match self.engine.take_if(|_| !matches!(length, Ok(1..))) {
            Some(Engine::Plain(plain)) => plain.finish(&mut self.masked),
            Some(Engine::Wrapped(wrapped)) => wrapped.finish(&mut self.masked),
            None => return Ok(true),
        }
        length?;
        let binary = (self.refuses_binary && self.text.is_binary()).then_some(ReadError::Binary);
        self.masked.problem.take().or(binary).map_or(Ok(false), Err)
    }

    /// Makes every finished line ready, for when the input pauses.
    pub fn flush(&mut self) {
        match &mut self.engine {
            Some(Engine::Plain(plain)) => plain.flush(&mut self.masked),
            Some(Engine::Wrapped(wrapped)) => wrapped.flush(&mut self.masked),
            None => {}
        }
    }

    /// Whether a record of several lines is open, so that a brief wait before a flush is worthwhile.
    pub fn is_mid_record(&self) -> bool {
        match &self.engine {
            Some(Engine::Plain(plain)) => plain.lane().is_mid_record(),
            Some(Engine::Wrapped(wrapped)) => wrapped.is_mid_record(),
            None => false,
        }
    }

    /// Whether the last line is inside an object that has yet to close. A flush would let its members out before the
    /// rest shows whose they are, so none should come, however long the input pauses.
    pub fn is_in_object(&self) -> bool {
        match &self.engine {
            Some(Engine::Plain(plain)) => plain.lane().is_in_object(),
            Some(Engine::Wrapped(wrapped)) => wrapped.is_in_object(),
            None => false,
        }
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
