//! Follows what a TCP client sends, message by message, for the destinations that it names.

use super::{Claim, Reading, Stream, http, http2, socks, tls};

/// How many segments to keep past a gap between messages, in case they only came early.
const MOST_AHEAD: u16 = 8;
/// Each segment has the message read again, so a trickle must end somewhere.
const MOST_SEGMENTS: u16 = 4096;
/// A plain-text dialogue that leads to TLS is shorter than this.
const MOST_UNKNOWN: u8 = 12;

/// Reads from the first byte if that was seen. Once it has lost its place, it waits for a segment
/// that begins a hello or a request, so it also names flows joined midway.
#[derive(Default)]
pub(crate) struct Opening {
    stream: Stream,
    expects: Expects,
    /// The stream is at the connection's first message, which is worth waiting for.
    is_first: bool,
    /// Segments since the last message ended, and how many of them lay past a gap.
    segments: u16,
    ahead: u16,
    /// Messages in no known protocol.
    unknown: u8,
    /// Where a message was due when a later one overtook it.
    overtaken: Option<u32>,
}

#[derive(Default)]
enum Expects {
    #[default]
    Message,
    Chunk,
    Frame(Box<http2::Frames>),
}

impl Opening {
    pub fn at(sequence: u32) -> Self {
        let mut opening = Self { is_first: true, ..Self::default() };
        opening.stream.start_at(sequence);
        opening
    }

    pub fn begins(payload: &[u8]) -> bool {
        tls::begins(payload)
            || http::begins(payload)
            || socks::begins(payload)
            || payload.starts_with(http2::PREFACE)
    }

    /// A request may be claimed more than once while its head comes in.
    pub fn read(&mut self, sequence: u32, payload: &[u8]) -> Vec<Claim> {
        if Self::begins(payload) && self.restarts_at(sequence) {
            self.overtaken = self.stream.end().filter(|_| self.stream.is_ahead(sequence));
            self.stream.start_at(sequence);
            (self.expects, self.segments, self.ahead) = (Expects::Message, 0, 0);
        }
        self.segments = self.segments.saturating_add(1);
        self.ahead = self.ahead.saturating_add(self.stream.is_ahead(sequence).into());
        if self.segments > MOST_SEGMENTS || (self.ahead > MOST_AHEAD && !self.is_midway()) {
            self.lose_place();
            return Vec::new();
        }
        self.stream.push(sequence, payload);
        let mut claims = Vec::new();
        while !self.stream.ready().is_empty() && self.read_message(&mut claims) {
            (self.is_first, self.segments, self.ahead) = (false, 0, 0);
        }
        claims
    }

    /// Whether a name may be in the bytes that come next.
    pub fn is_midway(&self) -> bool {
        self.is_first || !self.stream.ready().is_empty()
    }

    pub fn held(&self) -> usize {
        self.stream.held()
            + if let Expects::Frame(frames) = &self.expects { frames.held() } else { 0 }
    }

    /// For a segment that looks like the start of a message.
    fn restarts_at(&self, sequence: u32) -> bool {
        let ready = self.stream.ready();
        match self.stream.end() {
            None => true,
            _ if self.overtaken == Some(sequence) => true,
            _ if self.stream.is_ahead(sequence) => true,
            // A plain-text preamble can look like the unfinished start of a request.
            Some(end) => {
                let is_text = ready.first().is_some_and(u8::is_ascii_graphic);
                end == sequence && is_text && !Self::begins(ready)
            }
        }
    }

    /// False if there is no more to read for now.
    fn read_message(&mut self, claims: &mut Vec<Claim>) -> bool {
        let ready = self.stream.ready();
        let reading = match &mut self.expects {
            Expects::Frame(frames) => frames.read(ready),
            Expects::Chunk => http::read_chunk(ready),
            Expects::Message if ready.starts_with(http2::PREFACE) => {
                self.expects = Expects::Frame(Box::new(http2::Frames::new()));
                Reading::Whole(None, http2::PREFACE.len())
            }
            // Later in an unknown protocol, these bytes would be a coincidence.
            Expects::Message if self.unknown == 0 && matches!(ready, [4 | 5, ..]) => {
                socks::read(ready)
            }
            Expects::Message => read_any(ready),
        };
        let length = match reading {
            Reading::NeedsMore if !self.stream.is_full() => return false,
            Reading::Begun(claim) if !self.stream.is_full() => {
                claims.push(claim);
                return false;
            }
            Reading::Whole(claim, length) => {
                claims.extend(claim);
                if matches!(self.expects, Expects::Chunk) {
                    self.expects = Expects::Message;
                }
                length
            }
            Reading::Chunked(claim, length) => {
                claims.extend(claim);
                self.expects = Expects::Chunk;
                length
            }
            unframed => {
                if let Reading::Named(claim) | Reading::Begun(claim) = unframed {
                    claims.push(claim);
                }
                self.expects = Expects::Message;
                self.unknown = self.unknown.saturating_add(1);
                if self.unknown > MOST_UNKNOWN { usize::MAX } else { ready.len() }
            }
        };
        // Sequence numbers cannot be compared over more than half their range.
        let is_followed = length < 1 << 30;
        if is_followed {
            self.stream.consume(length)
        } else {
            self.lose_place()
        }
        is_followed
    }

    fn lose_place(&mut self) {
        *self = Self { unknown: self.unknown, ahead: MOST_AHEAD, ..Self::default() };
    }
}

fn read_any(bytes: &[u8]) -> Reading {
    match bytes {
        [b'\r' | b'\n', ..] => Reading::Whole(None, 1),
        _ if http2::PREFACE.starts_with(bytes) => Reading::NeedsMore,
        // A load balancer's line about the client, sent ahead of the client's own bytes.
        [b'P', b'R', b'O', b'X', b'Y', b' ', ..] => {
            let end = bytes.iter().position(|&byte| byte == b'\n');
            end.map_or(Reading::NeedsMore, |end| Reading::Whole(None, end + 1))
        }
        [first, ..] if first.is_ascii_alphabetic() => http::read(bytes),
        _ => tls::read(bytes),
    }
}
