//! One level of a file's packing: the stored bytes, or what a compressed member of the level outside unpacks to.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

use super::signature::{self, Packing};
use super::{Layer, Source, read_patiently};

const PIECE: usize = 64 << 10;
/// A decoder takes the text after a cut member for more of it, so this much of what it took can be read again.
const KEPT: usize = 64 << 10;

/// An error ends it like the end of its bytes, and is kept in `failure`.
#[derive(Default)]
pub(super) struct Level<'a> {
    feed: Feed<'a>,
    buffer: Vec<u8>,
    /// The bytes of `buffer` before this are consumed.
    start: usize,
    /// Where the member that is being unpacked began, or 0 if that has left the buffer.
    member_start: usize,
    has_ended: bool,
    failure: Option<io::Error>,
}

#[derive(Default)]
enum Feed<'a> {
    #[default]
    Nothing,
    Stored(Source<'a>),
    Gzip(Box<GzDecoder<Level<'a>>>),
    Zstd(Box<zstd::Decoder<'static, Level<'a>>>),
}

impl<'a> Level<'a> {
    pub fn of(source: Source<'a>) -> Self {
        Self { feed: Feed::Stored(source), ..Self::default() }
    }

    /// The level inside the member that is next in this one.
    pub fn enter(self, layer: Layer) -> Self {
        match Feed::unpacking(self, layer) {
            Ok(feed) => Self { feed, ..Self::default() },
            Err(error) => Self { has_ended: true, failure: Some(error), ..Self::default() },
        }
    }

    /// The level outside, if there is one, and the error that ended this one.
    pub fn leave(self) -> (Option<Self>, Option<io::Error>) {
        (self.feed.into_outer(), self.failure)
    }

    /// What has been read and not consumed.
    pub fn ready(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Reads once, and adds to what is [`ready`](Self::ready).
    pub fn read_more(&mut self) {
        let dropped = self.start.saturating_sub(KEPT);
        let mut buffer = std::mem::take(&mut self.buffer);
        buffer.drain(..dropped);
        self.start -= dropped;
        self.member_start = self.member_start.saturating_sub(dropped);
        let known = buffer.len();
        buffer.resize(known + PIECE, 0);
        let length = self.read_past_buffer(&mut buffer[known..]);
        buffer.truncate(known + length);
        self.buffer = buffer;
    }

    /// Spares plain text a copy. Nothing must be ready.
    pub fn read_past_buffer(&mut self, room: &mut [u8]) -> usize {
        if self.has_ended {
            return 0;
        }
        let length = self.feed.read(room).unwrap_or_else(|error| {
            self.failure = Some(error);
            0
        });
        self.has_ended = length == 0;
        length
    }

    /// Takes back the end of what [`read_past_buffer`](Self::read_past_buffer) gave.
    pub fn put_back(&mut self, bytes: &[u8]) {
        self.buffer.clear();
        self.buffer.extend_from_slice(bytes);
        self.start = 0;
    }

    /// Goes back to just inside the member that could not be unpacked.
    pub fn rewind(&mut self) {
        self.start = self.buffer.len().min(self.member_start + 1);
    }

    /// The layer of the member that is next. It waits only while the bytes so far could begin one.
    pub fn next_layer(&mut self) -> Option<Layer> {
        while !self.has_ended && signature::may_start_frame(self.ready()) {
            self.read_more();
        }
        match signature::packing(self.ready()) {
            Some(Packing::Readable(layer)) => Some(layer),
            _ => signature::is_skippable_frame(self.ready()).then_some(Layer::Zstd),
        }
    }
}

impl<'a> Feed<'a> {
    fn unpacking(mut outer: Level<'a>, layer: Layer) -> io::Result<Self> {
        outer.member_start = outer.start;
        Ok(match layer {
            Layer::Zstd => Self::Zstd(Box::new(zstd::Decoder::with_buffer(outer)?.single_frame())),
            _ => Self::Gzip(Box::new(GzDecoder::new(outer))),
        })
    }

    fn into_outer(self) -> Option<Level<'a>> {
        match self {
            Self::Nothing | Self::Stored(_) => None,
            Self::Gzip(decoder) => Some(decoder.into_inner()),
            Self::Zstd(decoder) => Some(decoder.finish()),
        }
    }

    /// Members of one kind in a row are one stream, since what they hold may be an archive that runs across them.
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        loop {
            let (length, layer, outer) = match self {
                Self::Nothing => return Ok(0),
                Self::Stored(source) => return read_patiently(source, room),
                Self::Gzip(decoder) => (decoder.read(room)?, Layer::Gzip, decoder.get_mut()),
                Self::Zstd(decoder) => (decoder.read(room)?, Layer::Zstd, decoder.get_mut()),
            };
            if length > 0 || outer.next_layer() != Some(layer) {
                return Ok(length);
            }
            let outer = std::mem::take(outer);
            *self = Self::unpacking(outer, layer)?;
        }
    }
}

impl Read for Level<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(room)?;
        self.consume(length);
        Ok(length)
    }
}

impl BufRead for Level<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.ready().is_empty() && !self.has_ended {
            self.read_more();
        }
        Ok(self.ready())
    }

    fn consume(&mut self, length: usize) {
        self.start += length;
    }
}
