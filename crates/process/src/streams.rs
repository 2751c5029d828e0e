//! This process's standard streams, as a wrapper shares them with a child.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sigilo_core::text::Escaped;

/// With this much waiting for a child to end a line, more is refused.
const MAX_WAITING: usize = 16 << 20;

/// Stderr, where a child's lines and our own do not cut into one another. Each write to it is a whole line of ours.
#[derive(Clone, Debug)]
pub struct SharedLog(Arc<Mutex<State>>);

/// The way into a [`SharedLog`] for one of a child's streams.
#[derive(Debug)]
pub struct ChildStream {
    log: SharedLog,
    is_mid_line: bool,
}

#[derive(Debug)]
struct State {
    out: File,
    /// How many of a child's streams are in the middle of a line.
    open_lines: usize,
    waiting: Vec<u8>,
}

impl SharedLog {
    pub fn new(out: File) -> Self {
        Self(Arc::new(Mutex::new(State { out, open_lines: 0, waiting: Vec::new() })))
    }

    pub fn child_stream(&self) -> ChildStream {
        ChildStream { log: self.clone(), is_mid_line: false }
    }

    pub fn note(&self, message: &str) {
        let _ = self.clone().write_all(format!("sigilo: {}\n", Escaped(message)).as_bytes());
    }

    /// [`note`](Self::note), as a function that can be handed on.
    pub fn notes(&self) -> impl Fn(&str) + Clone + Send + Sync + use<> {
        let log = self.clone();
        move |message| log.note(message)
    }

    /// Once the child is done, ends its last line if any of ours wait for that.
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

impl Write for ChildStream {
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

/// The standard streams buffer by line, which only costs time here.
pub fn unbuffered(stream: &impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// Whether both are one file, pipe or terminal.
pub fn is_same_file(a: &File, b: &File) -> bool {
    let identity = |file: &File| file.metadata().ok().map(|meta| (meta.dev(), meta.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
}
