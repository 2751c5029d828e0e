//! Stderr, shared between the command's lines and our own so that neither cuts into the other.

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::output::Escaped;

/// With this much waiting for the command to end a line, more is refused.
const MAX_WAITING: usize = 16 << 20;

/// Each write to it is a whole line of our own.
#[derive(Clone)]
pub struct SharedLog(Arc<Mutex<State>>);

/// One of the command's streams.
pub struct Turn {
    log: SharedLog,
    is_mid_line: bool,
}

struct State {
    out: File,
    /// How many of the command's streams are in the middle of a line.
    open_lines: usize,
    waiting: Vec<u8>,
}

impl SharedLog {
    pub fn new(out: File) -> Self {
        Self(Arc::new(Mutex::new(State { out, open_lines: 0, waiting: Vec::new() })))
    }

    pub fn turn(&self) -> Turn {
        Turn { log: self.clone(), is_mid_line: false }
    }

    pub fn note(&self, message: &str) {
        let _ = self.clone().write_all(format!("sigilo: {}\n", Escaped(message)).as_bytes());
    }

    /// Once the command is done, ends its last line if any of ours wait for that.
    pub fn close(&self) -> io::Result<()> {
        let state = &mut *self.lock();
        if !state.waiting.is_empty() {
            state.waiting.insert(0, b'\n');
            state.open_lines = 0;
        }
        state.release()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write for SharedLog {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let state = &mut *self.lock();
        if state.waiting.len() > MAX_WAITING {
            return Err(io::Error::other("the command has left a line of stderr unfinished"));
        }
        state.waiting.extend_from_slice(line);
        state.release().map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Write for Turn {
    /// Stops after the last line end, which is where waiting lines get in.
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let last_feed = text.iter().rposition(|&byte| byte == b'\n');
        let text = last_feed.map_or(text, |feed| &text[..=feed]);
        let state = &mut *self.log.lock();
        state.out.write_all(text)?;
        state.open_lines -= usize::from(self.is_mid_line);
        self.is_mid_line = text.last().map_or(self.is_mid_line, |&last| last != b'\n');
        state.open_lines += usize::from(self.is_mid_line);
        state.release().map(|()| text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl State {
    fn release(&mut self) -> io::Result<()> {
        match self.open_lines {
            0 => self.out.write_all(&std::mem::take(&mut self.waiting)),
            _ => Ok(()),
        }
    }
}
