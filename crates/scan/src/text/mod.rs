//! The one reader of log files: undoes compression and UTF-16, and refuses what is not text.

mod mixed;
mod sniff;

use std::io::{self, Cursor, ErrorKind, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::ReadError;
pub(crate) use mixed::OnMixed;
use mixed::Watched;

/// The most that is looked at to tell what a file is.
const HEAD: usize = 64 << 10;
/// Rotation gone wrong compresses a log twice; a crafted file could go on for ever.
const MAX_LAYERS: usize = 5;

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
    /// Outermost first.
    layers: Vec<Layer>,
}

impl<'a> Text<'a> {
    /// Waits for no more than the first line, so that a live stream is not held up.
    pub fn open(source: impl Read + 'a, on_mixed: OnMixed) -> Result<Self, ReadError> {
        let ((mut head, mut whole), mut layers) = (peek(Box::new(source)), Vec::new());
        while let Some(layer) = sniff::layer(&head) {
            if layers.len() == MAX_LAYERS {
                return Err(ReadError::Nested);
            }
            (head, whole) = peek(match layer {
                Layer::Gzip => Box::new(MultiGzDecoder::new(whole)),
                Layer::Zstd => Box::new(zstd::Decoder::new(whole)?),
                Layer::Utf16(encoding) => {
                    let watched = Watched::new(whole, Some(encoding), on_mixed);
                    Box::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(watched))
                }
            });
            layers.push(layer);
        }
        match sniff::container(&head) {
            Some(error) => Err(error),
            None => Ok(Self { head, whole: Watched::new(whole, None, on_mixed), layers }),
        }
    }

    /// The start of the text, which `read` still yields.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    pub fn is_binary(&self) -> bool {
        sniff::is_binary(self.head())
    }

    /// As [`Read::read`]. An error comes after all the text that could be had.
    pub fn read(&mut self, room: &mut [u8]) -> Result<usize, ReadError> {
        read_patiently(&mut self.whole, room).map_err(|error| self.explain(error))
    }

    fn explain(&self, error: io::Error) -> ReadError {
        let is_compressed = matches!(self.layers.first(), Some(Layer::Gzip | Layer::Zstd));
        match error.downcast::<ReadError>() {
            Ok(error) => error,
            Err(error) if is_compressed && error.raw_os_error().is_none() => {
                ReadError::Damaged(error)
            }
            Err(error) => ReadError::Io(error),
        }
    }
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
