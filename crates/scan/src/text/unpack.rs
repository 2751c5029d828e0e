//! Undoes gzip and zstd wherever they begin, as in the output of `cat app.log*`.
//!
//! What cannot be unpacked is left out, up to the next lines of text, and is an error at the end.

use std::io::{self, BufRead, Read};

use super::level::Level;
use super::signature::{self, Found, Packing};
use super::{Layer, Source, sniff};
use crate::ReadError;

/// Rotation gone wrong compresses a log twice; a crafted file could go on for ever.
const MAX_LAYERS: usize = 5;
/// So many printable bytes before a line feed are text and not chance.
const TEXT_RUN: usize = 16;
/// The longest first line of text that is recovered whole.
const MAX_LINE: usize = 16 << 10;

pub(super) struct Unpacker<'a> {
    /// The innermost.
    level: Level<'a>,
    /// Those around `level`, outermost first.
    layers: Vec<Layer>,
    /// The first bytes that were given out, and the last two.
    opening: Vec<u8>,
    last: [u8; 2],
    is_skipping: bool,
    has_ended: bool,
    problem: Option<ReadError>,
}

impl<'a> Unpacker<'a> {
    /// Reads as far as the first byte of text.
    pub fn open(source: Source<'a>) -> Self {
        let mut unpacker = Self {
            level: Level::of(source),
            layers: Vec::new(),
            opening: Vec::new(),
            last: [0; 2],
            is_skipping: false,
            has_ended: false,
            problem: None,
        };
        while let Some(layer) = unpacker.level.next_layer() {
            unpacker.enter(layer);
        }
        unpacker
    }

    /// Those around the text that is being read.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// Gives text, or else moves on without giving any.
    fn step(&mut self, room: &mut [u8]) -> usize {
        if self.is_skipping {
            self.skip();
            return 0;
        }
        if self.level.ready().is_empty() {
            let length = self.level.read_past_buffer(room);
            if length == 0 {
                self.leave();
                return 0;
            }
            let text = match self.find(&room[..length]) {
                Found::Whole(at, _) | Found::Partial(at) => at,
                Found::Nothing => length,
            };
            self.level.put_back(&room[text..length]);
            return text;
        }
        let text = match self.find(self.level.ready()) {
            Found::Whole(0, Packing::Readable(layer)) => {
                self.enter(layer);
                0
            }
            Found::Whole(0, Packing::Foreign) => {
                self.problem = self.problem.take().or(sniff::appended(self.level.ready()));
                self.level.consume(1);
                self.is_skipping = true;
                0
            }
            Found::Partial(0) if !self.level.has_ended() => {
                self.level.read_more();
                0
            }
            Found::Partial(0) | Found::Nothing => self.level.ready().len(),
            Found::Whole(at, _) | Found::Partial(at) => at,
        };
        let length = text.min(room.len());
        room[..length].copy_from_slice(&self.level.ready()[..length]);
        self.level.consume(length);
        length
    }

    /// The first signature in the next `bytes` that is this reader's to act on.
    fn find(&self, bytes: &[u8]) -> Found {
        let mut from = 0;
        loop {
            match signature::find(&bytes[from..]) {
                Found::Whole(at, packing) if self.leaves_alone(&bytes[..from + at], packing) => {
                    from += at + 1;
                }
                Found::Whole(at, packing) => return Found::Whole(from + at, packing),
                Found::Partial(at) => return Found::Partial(from + at),
                Found::Nothing => return Found::Nothing,
            }
        }
    }

    /// A file that is an archive is refused by its head. A journal export gives each binary field's length, so only
    /// what stands between its entries may be replaced.
    fn leaves_alone(&self, before: &[u8], packing: Packing) -> bool {
        if packing == Packing::Foreign && self.opening.is_empty() && before.is_empty() {
            return true;
        }
        let opening = [&self.opening, &before[..before.len().min(sniff::OPENING)]].concat();
        sniff::is_journal_export(&opening) && last_two(self.last, before) != *b"\n\n"
    }

    fn enter(&mut self, layer: Layer) {
        if self.layers.len() == MAX_LAYERS {
            return self.abandon(ReadError::Nested);
        }
        self.level = std::mem::take(&mut self.level).enter(layer);
        self.layers.push(layer);
    }

    fn leave(&mut self) {
        let (outer, failure) = std::mem::take(&mut self.level).leave();
        let layer = self.layers.pop();
        self.has_ended = outer.is_none();
        self.level = outer.unwrap_or_default();
        match (failure, layer) {
            (None, _) => {}
            (Some(error), None) => self.problem = Some(ReadError::Io(error)),
            (Some(error), Some(Layer::Gzip)) => {
                self.problem.get_or_insert(ReadError::Damaged(error));
                self.level.rewind();
                self.is_skipping = true;
            }
            // zstd keeps scraps of text as they are. Cut off from their keys, they would pass for harmless lines.
            (Some(error), Some(_)) => self.abandon(ReadError::Damaged(error)),
        }
    }

    /// An error of the disk's is the better explanation, if there was one.
    fn abandon(&mut self, problem: ReadError) {
        self.problem.get_or_insert(problem);
        while self.layers.pop().is_some() {
            self.level = std::mem::take(&mut self.level).leave().0.unwrap_or_default();
        }
        self.leave();
    }

    /// Drops bytes up to the next member or lines of text.
    fn skip(&mut self) {
        let ready = self.level.ready();
        let member = match self.find(ready) {
            Found::Whole(at, _) => Some(at),
            _ => None,
        };
        if let Some(at) = start_of_text(&ready[..member.unwrap_or(ready.len())]).or(member) {
            self.level.consume(at);
            self.is_skipping = false;
        } else if self.level.has_ended() {
            self.level.consume(ready.len());
            self.is_skipping = false;
        } else {
            self.level.consume(ready.len().saturating_sub(MAX_LINE));
            self.level.read_more();
        }
    }
}

impl Read for Unpacker<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        while !self.has_ended && !room.is_empty() {
            let length = self.step(room);
            if length > 0 {
                let wanted = sniff::OPENING - self.opening.len();
                self.opening.extend_from_slice(&room[..length.min(wanted)]);
                self.last = last_two(self.last, &room[..length]);
                return Ok(length);
            }
        }
        let problem = self.problem.take_if(|_| self.has_ended);
        problem.map_or(Ok(0), |problem| Err(io::Error::other(problem)))
    }
}

fn last_two(earlier: [u8; 2], bytes: &[u8]) -> [u8; 2] {
    match *bytes {
        [] => earlier,
        [last] => [earlier[1], last],
        [.., before, last] => [before, last],
    }
}

/// Just after the last binary byte before the first line that is plainly text.
fn start_of_text(bytes: &[u8]) -> Option<usize> {
    let is_control = |byte: &u8| *byte < b' ' && !b"\t\n\r\x1B".contains(byte);
    let ends_text = |&feed: &usize| {
        feed >= TEXT_RUN
            && bytes[feed - TEXT_RUN..feed].iter().all(|it| it.is_ascii() && !is_control(it))
    };
    let feed = memchr::memchr_iter(b'\n', bytes).find(ends_text)?;
    let start = bytes[..feed].iter().rposition(is_control).map_or(0, |control| control + 1);
    let stray = bytes[start..].utf8_chunks().take_while(|chunk| chunk.valid().is_empty());
    Some(start + stray.map(|chunk| chunk.invalid().len()).sum::<usize>())
}
