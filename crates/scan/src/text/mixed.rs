//! Notices text of the other width in a file, as when PowerShell's `>>` appends UTF-16 to UTF-8.
//! It is not decoded, so it must neither pass for checked nor be written out as if masked.

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_16BE};

use crate::ReadError;

/// So many characters in a row are text and not chance.
const RUN: usize = 11;
/// The most that waits for what follows to show its width.
const MAX_DOUBTFUL: usize = 64 << 10;

/// When text of the other width becomes an error.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum OnMixed {
    /// Before any of it is read, for text that will be written out.
    Stop,
    /// At the end, for text that is only searched.
    ReadOn,
}

/// Bytes of one width, which end in an error if text of the other is among them.
pub(super) struct Watched<R> {
    source: R,
    /// `None` for 8-bit text.
    utf16: Option<&'static Encoding>,
    on_mixed: OnMixed,
    /// Read but not yet handed on. The first `cleared` bytes may be.
    held: Vec<u8>,
    cleared: usize,
    is_mixed: bool,
    has_ended: bool,
}

impl<R> Watched<R> {
    pub fn new(source: R, utf16: Option<&'static Encoding>, on_mixed: OnMixed) -> Self {
        let held = Vec::new();
        Self { source, utf16, on_mixed, held, cleared: 0, is_mixed: false, has_ended: false }
    }

    fn judge(&mut self) {
        let held = self.held.as_slice();
        let other = match self.utf16 {
            None => has_utf16(held).then(|| line_of_first_nul(held)),
            Some(encoding) => narrow_line_end(held, self.has_ended)
                .map(|end| past_last_nul(&held[..end], encoding)),
        };
        self.is_mixed |= other.is_some();
        self.cleared = match (other, self.utf16) {
            (Some(start), _) if self.on_mixed == OnMixed::Stop => {
                self.has_ended = true;
                self.held.truncate(start);
                start
            }
            _ if self.is_mixed || self.has_ended => held.len(),
            (_, None) => held.len() - utf16_tail(held),
            (_, Some(encoding)) => {
                past_last_nul(held, encoding).max(held.len().saturating_sub(MAX_DOUBTFUL))
            }
        };
    }
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        while self.cleared == 0 && !self.has_ended && !room.is_empty() {
            let length = self.source.read(room)?;
            self.has_ended = length == 0;
            let fresh = &room[..length];
            let is_plain = self.utf16.is_none() && memchr::memchr(0, fresh).is_none();
            if is_plain && self.held.is_empty() && !self.has_ended {
                return Ok(length);
            }
            self.held.extend_from_slice(fresh);
            self.judge();
        }
        if self.cleared == 0 && self.is_mixed {
            return Err(io::Error::other(ReadError::MixedEncodings));
        }
        let length = self.cleared.min(room.len());
        room[..length].copy_from_slice(&self.held[..length]);
        self.held.drain(..length);
        self.cleared -= length;
        Ok(length)
    }
}

fn has_utf16(text: &[u8]) -> bool {
    text.windows(2 * RUN).any(is_utf16)
}

fn is_utf16(run: &[u8]) -> bool {
    let is_latin = |byte| is_printable(byte) || matches!(byte, b'\t' | b'\n' | b'\r' | 0xC0..=0xFC);
    run.chunks(2).all(|pair| is_latin(pair[0]) && pair.get(1).is_none_or(|&high| high == 0))
}

/// How many bytes at the end may be the start of a run of UTF-16. A single NUL holds nothing up.
fn utf16_tail(text: &[u8]) -> usize {
    let mut lengths = 4..=text.len().min(2 * RUN);
    lengths.rfind(|length| is_utf16(&text[text.len() - length..])).unwrap_or(0)
}

/// UTF-16 may begin with characters that make no run, but not without a NUL.
fn line_of_first_nul(text: &[u8]) -> usize {
    let first_nul = memchr::memchr(0, text).unwrap_or(0);
    memchr::memrchr(b'\n', &text[..first_nul]).map_or(0, |feed| feed + 1)
}

/// The end of the last ASCII character of UTF-16, which is at or after that of its last line.
fn past_last_nul(bytes: &[u8], encoding: &'static Encoding) -> usize {
    let width = if encoding == UTF_16BE { 2 } else { 1 };
    memchr::memrchr(0, bytes).map_or(0, |nul| bytes.len().min(nul + width))
}

fn narrow_line_end(bytes: &[u8], is_last: bool) -> Option<usize> {
    memchr::memchr_iter(b'\n', bytes).chain(is_last.then_some(bytes.len())).find(|&end| {
        let before = &bytes[end.saturating_sub(RUN + 1)..end];
        // Kana and box drawing also look like ASCII, but every other byte of theirs is the same.
        let varies =
            |first: usize| before[first..].iter().step_by(2).any(|&byte| byte != before[first]);
        before.len() > RUN
            && bytes.get(end + 1) != Some(&0)
            && before.iter().all(|&byte| is_printable(byte) || byte == b'\r')
            && varies(0)
            && varies(1)
    })
}

fn is_printable(byte: u8) -> bool {
    matches!(byte, b' '..=b'~')
}

#[cfg(test)]
mod tests {
    use encoding_rs::UTF_16LE;

    use super::*;

    #[test]
    fn the_other_width_stays_unread_wherever_a_read_ends() {
        let (first, second) = ("started in 12 ms\n", "Sá\r\nrefused 529.982.247-25");
        let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        for (utf16, first, second) in
            [(None, first.into(), wide(second)), (Some(UTF_16LE), wide(first), second.into())]
        {
            let both = [first.clone(), second].concat();
            for cut in 1..both.len() {
                let (source, mut read) = (both[..cut].chain(&both[cut..]), Vec::new());
                assert!(Watched::new(source, utf16, OnMixed::Stop).read_to_end(&mut read).is_err());
                // A character or two cannot yet be told from a stray NUL.
                assert!(read.starts_with(&first) && read.len() < first.len() + 4, "{cut}");
            }
        }
    }
}
