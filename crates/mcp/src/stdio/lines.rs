//! Messages as lines.

use std::io::{self, BufRead, BufReader, IoSlice, Read, Write};

use crate::guard::Inbox;
use crate::jsonrpc::MOST_BYTES;

/// How much of the end of an overlong line is kept, since that is where some programs put the id.
const TAIL: usize = 2048;

/// Delivers each line until the input ends.
pub fn read_lines(input: impl Read, inbox: &Inbox) -> io::Result<()> {
    let mut input = BufReader::with_capacity(128 << 10, input);
    while let Some(line) = read_line(&mut input)? {
        inbox.deliver(line.into(), None);
    }
    Ok(())
}

/// Line ends inside the message become spaces, which JSON reads the same: Python takes a lone CR for the end of a
/// line, and would find a second message there.
pub fn write_line(mut out: impl Write, message: &[u8]) -> io::Result<()> {
    let inside = message.strip_suffix(b"\r").unwrap_or(message);
    if memchr::memchr2(b'\r', b'\n', inside).is_some() {
        let flat = |&byte: &u8| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte };
        return write_line(out, &message.iter().map(flat).collect::<Vec<_>>());
    }
    let mut parts = &mut [IoSlice::new(message), IoSlice::new(b"\n")][..];
    while !parts.is_empty() {
        match out.write_vectored(parts) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut parts, written),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// An overlong line loses its middle, and stays over the limit.
pub(crate) fn read_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    loop {
        if input.take(1 << 20).read_until(b'\n', &mut line)? == 0 {
            return Ok(Some(line).filter(|line| !line.is_empty()));
        }
        if line.len() > MOST_BYTES + TAIL {
            line.drain(MOST_BYTES..line.len() - TAIL);
        }
        if line.pop_if(|last| *last == b'\n').is_some() {
            return Ok(Some(line));
        }
    }
}
