//! Notices text of the other width in a file, as when PowerShell's `>>` appends UTF-16 to UTF-8.
//! It is not decoded, but the file must not pass for checked.

use std::io::{self, Read};

use crate::ReadError;

/// So many characters in a row are text and not chance.
const RUN: usize = 11;

/// UTF-16 bytes, which end in an error if a line of 8-bit text was among them.
pub(super) struct Watched<R> {
    source: R,
    is_mixed: bool,
}

impl<R> Watched<R> {
    pub fn new(source: R) -> Self {
        Self { source, is_mixed: false }
    }
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(room)?;
        self.is_mixed = self.is_mixed || has_narrow_line(&room[..length]);
        if length == 0 && self.is_mixed {
            return Err(io::Error::other(ReadError::MixedEncodings));
        }
        Ok(length)
    }
}

pub(super) fn has_utf16(text: &[u8]) -> bool {
    let Some(first_nul) = memchr::memchr(0, text) else { return false };
    text[first_nul.saturating_sub(1)..]
        .windows(2 * RUN)
        .any(|run| run.chunks_exact(2).all(|pair| is_printable(pair[0]) && pair[1] == 0))
}

fn has_narrow_line(bytes: &[u8]) -> bool {
    memchr::memchr_iter(b'\n', bytes).any(|end| {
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
