//! Reads a capture from a file or a pipe, in constant memory.

use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::Path;
use std::time::Duration;

use flate2::read::MultiGzDecoder;

use super::format::{Format, Unreadable};
use super::pipe::Pipe;
use super::{CaptureError, Frame, Progress, Source, wall_clock};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
/// Small enough to stay in the processor's cache. It grows for a longer record.
const FIRST_BUFFER: usize = 128 << 10;
const LARGEST_BUFFER: usize = 8 << 20;
/// A pipe whose frames are no older than this is being fed by a live capture.
const FRESH: Duration = Duration::from_secs(10);

/// A pcap or pcapng capture, plain or gzipped.
pub struct Recording {
    input: Box<dyn Read>,
    format: Format,
    buffer: Vec<u8>,
    filled: usize,
    frames: u64,
    is_gzipped: bool,
    is_pipe: bool,
    is_live: bool,
    is_stopped: bool,
}

impl Recording {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self, CaptureError> {
        let piped = |pipe: Pipe| Self { is_pipe: true, ..Self::new(pipe) };
        if path == Path::new("-") {
            return Ok(piped(Pipe::new(io::stdin())));
        }
        let file = File::open(path)?;
        Ok(if file.metadata()?.is_file() { Self::new(file) } else { piped(Pipe::new(file)) })
    }

    pub fn new(input: impl Read + 'static) -> Self {
        Self {
            input: Box::new(input),
            format: Format::Unknown,
            buffer: vec![0; FIRST_BUFFER],
            filled: 0,
            frames: 0,
            is_gzipped: false,
            is_pipe: false,
            is_live: false,
            is_stopped: false,
        }
    }

    /// Hands over the whole frames in the buffer, and returns the time of the last.
    fn drain(
        &mut self,
        each: &mut dyn FnMut(&Frame<'_>),
    ) -> Result<Option<Duration>, CaptureError> {
        let (mut rest, mut last_time) = (&self.buffer[..self.filled], None);
        loop {
            match self.format.next(rest) {
                Ok((after, frame)) => {
                    rest = after;
                    let Some(frame) = frame else { continue };
                    self.frames += 1;
                    last_time = Some(frame.time);
                    each(&frame);
                }
                Err(Unreadable::Incomplete) if rest.len() < LARGEST_BUFFER => break,
                Err(_) if self.is_unrecognised() => return Err(CaptureError::NotACapture),
                Err(_) => return Err(CaptureError::Damaged(self.frames)),
            }
        }
        let left = rest.len();
        self.buffer.copy_within(self.filled - left..self.filled, 0);
        self.filled = left;
        if left == self.buffer.len() {
            self.buffer.resize(2 * left, 0);
        }
        Ok(last_time)
    }

    fn is_unrecognised(&self) -> bool {
        matches!(self.format, Format::Unknown)
    }

    fn start_decompressing(&mut self) {
        let seen = Cursor::new(self.buffer[..self.filled].to_vec());
        let unseen = std::mem::replace(&mut self.input, Box::new(io::empty()));
        self.input = Box::new(MultiGzDecoder::new(seen.chain(unseen)));
        (self.filled, self.is_gzipped) = (0, true);
    }

    fn end(&self) -> Result<Progress, CaptureError> {
        match (self.is_unrecognised(), self.filled) {
            (true, 0) => Err(CaptureError::Empty),
            (true, 1..4) => Err(CaptureError::NotACapture),
            (false, 0) => Ok(Progress::Ended),
            _ => Err(CaptureError::Truncated(self.frames)),
        }
    }

    fn progress(&self, time: Option<Duration>) -> Progress {
        time.filter(|_| self.is_live).map_or(Progress::Recorded, Progress::Live)
    }
}

impl Source for Recording {
    fn read(&mut self, each: &mut dyn FnMut(&Frame<'_>)) -> Result<Progress, CaptureError> {
        if self.is_stopped && !self.is_live {
            return Err(CaptureError::Interrupted(self.frames));
        } else if self.is_stopped {
            return Ok(Progress::Ended);
        }
        match self.input.read(&mut self.buffer[self.filled..]) {
            Ok(0) => return self.end(),
            Ok(length) => self.filled += length,
            Err(error) => {
                return match error.kind() {
                    ErrorKind::WouldBlock => Ok(self.progress(Some(wall_clock()))),
                    ErrorKind::Interrupted => Ok(Progress::Recorded),
                    ErrorKind::UnexpectedEof => Err(CaptureError::Truncated(self.frames)),
                    ErrorKind::InvalidInput if self.is_gzipped => {
                        Err(CaptureError::Damaged(self.frames))
                    }
                    _ => Err(error.into()),
                };
            }
        }
        let is_gzip = self.buffer[..self.filled].starts_with(GZIP_MAGIC);
        if is_gzip && self.is_unrecognised() && !self.is_gzipped {
            self.start_decompressing();
        }
        let last_time = self.drain(each)?;
        self.is_live |=
            self.is_pipe && last_time.is_some_and(|at| at.abs_diff(wall_clock()) < FRESH);
        Ok(self.progress(last_time))
    }

    fn stop(&mut self) {
        self.is_stopped = true;
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Recording").field("frames", &self.frames).finish_non_exhaustive()
    }
}
