//! Masks one log file. `scan` and `redact` both go through here, so what one finds the other removes.

mod audit;
mod csv;
mod docker;
mod envelope;
mod lane;
mod wrapped;
mod writer;

use std::fmt;
use std::io::Read;
use std::sync::Arc;

use sigilo_core::Auditor;
use sigilo_redact::{Redactor, TokenKey};

use crate::ReadError;
use crate::text::{OnMixed, Text};
use envelope::Format;
pub(crate) use lane::Masked;
use lane::{Lane, Notary, Purpose};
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
    /// `None` once the text has ended.
    engine: Option<Engine>,
}

enum Engine {
    Plain(Box<Lane>),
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
        source: impl Read + 'a,
    ) -> Result<Self, ReadError> {
        Self::start(Notary::new(redactor, Purpose::note(key)), source, OnMixed::ReadOn)
    }

    fn start(notary: Notary, source: impl Read + 'a, on_mixed: OnMixed) -> Result<Self, ReadError> {
        let text = Text::open(source, on_mixed)?;
        let engine = match Format::of(text.head()) {
            Some(format) => Engine::Wrapped(Box::new(Wrapped::new(format, notary))),
            None => Engine::Plain(Box::new(Lane::new(notary))),
        };
        Ok(Self { text, masked: Masked::default(), engine: Some(engine) })
    }

    /// Reads once. After `false` or an error, all that was read is ready to [`take`](Self::take).
    pub fn advance(&mut self) -> Result<bool, ReadError> {
        let length = match &mut self.engine {
            Some(Engine::Plain(lane)) => lane.fill(&mut self.text, &mut self.masked),
            Some(Engine::Wrapped(wrapped)) => wrapped.fill(&mut self.text, &mut self.masked),
            None => Ok(0),
        };
        match self.engine.take_if(|_| !matches!(length, Ok(1..))) {
            Some(Engine::Plain(lane)) => lane.finish(&mut self.masked),
            Some(Engine::Wrapped(wrapped)) => wrapped.finish(&mut self.masked),
            None => {}
        }
        Ok(length? > 0)
    }

    /// Makes every finished line ready, for when the input pauses.
    pub fn flush(&mut self) {
        match &mut self.engine {
            Some(Engine::Plain(lane)) => lane.flush(&mut self.masked),
            Some(Engine::Wrapped(wrapped)) => wrapped.flush(&mut self.masked),
            None => {}
        }
    }

    /// Whether a record of several lines is open, so that a brief wait before a flush is worthwhile.
    pub fn is_mid_record(&self) -> bool {
        match &self.engine {
            Some(Engine::Plain(lane)) => lane.is_mid_record(),
            Some(Engine::Wrapped(wrapped)) => wrapped.is_mid_record(),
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
