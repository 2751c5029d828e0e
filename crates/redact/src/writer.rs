use std::io::{self, Write};

use crate::Stream;

/// Masks all that is written to it, and passes it on. Dropping it writes what was still held back.
///
/// ```
/// use std::io::Write;
///
/// let mut log = Vec::new();
/// let mut writer = sigilo_redact::Redactor::default().writer(&mut log);
/// write!(writer, "doc 529.982.")?;
/// write!(writer, "247-25")?;
/// drop(writer);
/// assert_eq!(log, b"doc [CPF]");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Writer<W: Write> {
    /// `None` once it is finished.
    stream: Option<Stream>,
    out: W,
    /// Masked text that `out` has not taken yet.
    ready: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub(crate) fn new(stream: Stream, out: W) -> Self {
        Self { stream: Some(stream), out, ready: Vec::new() }
    }

    /// Writes the rest, as dropping it does, and tells whether that worked.
    pub fn finish(mut self) -> io::Result<()> {
        self.write_rest()
    }

    fn write_rest(&mut self) -> io::Result<()> {
        let Some(stream) = self.stream.take() else { return Ok(()) };
        stream.finish(&mut self.ready, &mut ());
        self.write_ready()?;
        self.out.flush()
    }

    /// What `out` does not take is kept for the next try.
    fn write_ready(&mut self) -> io::Result<()> {
        let mut rest = &self.ready[..];
        let mut outcome = Ok(());
        while !rest.is_empty() && outcome.is_ok() {
            match self.out.write(rest) {
                Ok(0) => outcome = Err(io::ErrorKind::WriteZero.into()),
                Ok(length) => rest = &rest[length..],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => outcome = Err(error),
            }
        }
        self.ready.drain(..self.ready.len() - rest.len());
        outcome
    }
}

impl<W: Write> Write for Writer<W> {
    /// An error means that none of `piece` was taken.
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        self.write_ready()?;
        if let Some(stream) = &mut self.stream {
            stream.push(piece, &mut self.ready, &mut ());
        }
        // The piece is taken by now, so a failure is left for the next call to meet.
        let _ = self.write_ready();
        Ok(piece.len())
    }

    /// Passes on every finished line. An unfinished one waits, since it may end in half a value.
    fn flush(&mut self) -> io::Result<()> {
        if let Some(stream) = &mut self.stream {
            stream.flush(&mut self.ready, &mut ());
        }
        self.write_ready()?;
        self.out.flush()
    }
}

impl<W: Write> Drop for Writer<W> {
    fn drop(&mut self) {
        // Whoever wants to hear of a failure calls `finish`.
        let _ = self.write_rest();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Redactor;

    /// Takes a few bytes at a time, and refuses every third call until it has `until` bytes.
    struct Flaky<'a> {
        taken: &'a mut Vec<u8>,
        calls: usize,
        until: usize,
    }

    impl Write for Flaky<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.calls += 1;
            if self.calls.is_multiple_of(3) && self.taken.len() < self.until {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            self.taken.write(&bytes[..bytes.len().min(7)])
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn an_output_that_fails_now_and_then_gets_every_byte_once() {
        let (redactor, text) = (Redactor::default(), "cpf 529.982.247-25 ok\n".repeat(900) + "end");
        let mut taken = Vec::new();
        let mut writer = redactor.writer(Flaky { taken: &mut taken, calls: 0, until: 4000 });
        let mut failures = 0;
        for piece in text.as_bytes().chunks(100) {
            while writer.write(piece).is_err() {
                failures += 1;
            }
        }
        writer.finish().unwrap();
        assert!(failures > 0);
        assert_eq!(taken, redactor.redact(&text).as_bytes());
    }
}
