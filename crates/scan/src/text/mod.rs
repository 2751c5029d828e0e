//! The one reader of log files: undoes compression and UTF-16, and refuses what is not text.

mod level;
mod mixed;
mod signature;
mod sniff;
mod unpack;

use std::io::{self, Cursor, ErrorKind, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::ReadError;
pub(crate) use mixed::OnMixed;
use mixed::Watched;
pub(crate) use sniff::is_journal_export;
use unpack::Unpacker;

/// The most that is looked at to tell what a file is.
const HEAD: usize = 64 << 10;

/// What stands between a file's bytes and its text.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Layer {
    Gzip,
    Zstd,
    Utf16(&'static Encoding),
}

type Source<'a> = Box<dyn Read + 'a>;

/// The unmasked text of a log, out of its compression and in UTF-8 if it was UTF-16.
pub fn open_text<'a>(source: impl Read + 'a) -> Result<impl Read + 'a, ReadError> {
    struct Reader<'a>(Text<'a>);

    impl Read for Reader<'_> {
        fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
            self.0.read(room).map_err(io::Error::other)
        }
    }

    Text::open(source, OnMixed::ReadOn).map(Reader)
}

pub(crate) struct Text<'a> {
    head: Vec<u8>,
    whole: Watched<Source<'a>>,
    /// Those around the start of the text, outermost first.
    layers: Vec<Layer>,
    is_binary: bool,
    /// Whether binary data is looked for past the head.
    minds_noise: bool,
}

impl<'a> Text<'a> {
    /// Waits for no more than the first line, so that a live stream is not held up.
    pub fn open(source: impl Read + 'a, on_mixed: OnMixed) -> Result<Self, ReadError> {
        let unpacker = Unpacker::open(Box::new(source));
        let mut layers = unpacker.layers().to_vec();
        let (mut head, mut whole) = peek(Box::new(unpacker));
        if let Some(encoding) = sniff::utf16(&head) {
            let watched = Watched::new(whole, Some(encoding), on_mixed);
            let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(watched);
            (head, whole) = peek(Box::new(decoded));
            layers.push(Layer::Utf16(encoding));
        }
        if let Some(error) = sniff::container(&head) {
            return Err(error);
        }
        // An export's binary fields are judged one by one.
        let is_export = is_journal_export(&head);
        Ok(Self {
            is_binary: !is_export && sniff::is_binary(&head),
            minds_noise: !is_export && on_mixed == OnMixed::ReadOn,
            head,
            whole: Watched::new(whole, None, on_mixed),
            layers,
        })
    }

    /// The start of the text, which `read` still yields.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    pub fn is_binary(&self) -> bool {
        self.is_binary
    }

    /// As [`Read::read`]. An error comes after all the text that could be had.
    pub fn read(&mut self, room: &mut [u8]) -> Result<usize, ReadError> {
        let length = read_patiently(&mut self.whole, room)
            .map_err(|error| error.downcast().unwrap_or_else(ReadError::Io))?;
        self.is_binary |= self.minds_noise && sniff::has_noise(&room[..length]);
        Ok(length)
    }
}

/// Whether gzip or zstd data begins anywhere in `bytes`, or an archive does.
pub(crate) fn holds_packed(bytes: &[u8]) -> bool {
    matches!(signature::find(bytes), signature::Found::Whole(..))
}

/// The start of `rest`, and a source that still yields all of it.
fn peek<'a>(mut rest: Source<'a>) -> (Vec<u8>, Source<'a>) {
    let (mut head, mut filled) = (vec![0; HEAD], 0);
    while filled < HEAD {
        match read_patiently(&mut rest, &mut head[filled..]) {
            Ok(length @ 1..) => {
                filled += length;
                if sniff::is_enough(&head[..filled], length) {
                    break;
                }
            }
            ending => {
                rest = Box::new(Ended(ending.err()));
                break;
            }
        }
    }
    head.truncate(filled);
    (head.clone(), Box::new(Cursor::new(head).chain(rest)))
}

/// A source that ended within the head. Asking it again would lose its error, or wait on a terminal.
struct Ended(Option<io::Error>);

impl Read for Ended {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

fn read_patiently(source: &mut impl Read, room: &mut [u8]) -> io::Result<usize> {
    loop {
        match source.read(room) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
