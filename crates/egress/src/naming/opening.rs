//! Follows what a TCP client sends until it names its destination.

use super::{Claim, Reading, Stream, http, tls};

/// How many segments to keep while the start of the stream is unknown, in case they came early.
const SEGMENTS_KEPT_BLIND: u8 = 3;

/// Reads from the first byte if that was seen. Otherwise, and after each message, it waits for a
/// segment that begins a hello or a request: so it also names flows joined midway, TLS after a
/// plain-text preamble, and later requests on a kept-alive connection.
#[derive(Default)]
pub(crate) struct Opening {
    stream: Stream,
    segments: u8,
}

impl Opening {
    pub fn at(sequence: u32) -> Self {
        let mut opening = Self::default();
        opening.stream.start_at(sequence);
        opening
    }

    pub fn begins(payload: &[u8]) -> bool {
        tls::begins(payload) || http::begins(payload)
    }

    pub fn read(&mut self, sequence: u32, payload: &[u8]) -> Option<Claim> {
        self.segments = self.segments.saturating_add(1);
        // A plain-text preamble can look like the unfinished start of a request.
        let restarts = !self.stream.is_started() || !self.stream.ready().is_empty();
        if restarts && !Self::begins(self.stream.ready()) && Self::begins(payload) {
            self.stream.start_at(sequence);
        }
        if !self.stream.is_started() && self.segments > SEGMENTS_KEPT_BLIND {
            self.stream = Stream::default();
            return None;
        }
        self.stream.push(sequence, payload);
        let claim = match read_any(self.stream.ready()) {
            Reading::NeedsMore if !self.stream.is_full() => return None,
            Reading::Named(claim) => Some(claim),
            _ => None,
        };
        *self = Self { stream: Stream::default(), segments: u8::MAX };
        claim
    }

    /// Whether a name may be in the bytes that come next.
    pub fn is_midway(&self) -> bool {
        self.stream.is_started()
    }

    pub fn held(&self) -> usize {
        self.stream.held()
    }
}

fn read_any(bytes: &[u8]) -> Reading {
    match bytes.first() {
        None => Reading::NeedsMore,
        Some(first) if first.is_ascii_alphabetic() => http::read(bytes),
        Some(_) => tls::read(bytes),
    }
}
