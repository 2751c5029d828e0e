//! Picks gzip in base64 out of a text that comes in pieces. That is how CloudWatch delivers logs to a subscriber.

use std::io;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use flate2::bufread::GzDecoder;
use memchr::memmem::Finder;

/// gzip's signature.
const START: &[u8] = b"H4sI";
const HEADER: usize = 10;
const HEADER_CHARACTERS: usize = 14;
/// A Lambda function's whole event is smaller.
const MAX_RUN: usize = 8 << 20;
/// The widths at which encoders and terminals wrap a run. The first line may start far to the right.
const WIDTHS: RangeInclusive<usize> = HEADER_CHARACTERS..=256;
/// A line that starts with so many characters of base64 is more of it, whatever follows them.
const LONG_WORD: usize = 24;
/// The ways of spelling a character in JSON and in URLs.
const ESCAPES: [(&[u8], u8); 13] = [
    (b"\\/", b'/'),
    (b"\\\\/", b'/'),
    (b"\\\\\\/", b'/'),
    (b"\\u002f", b'/'),
    (b"\\u002b", b'+'),
    (b"\\u003d", b'='),
    (b"%2f", b'/'),
    (b"%2b", b'+'),
    (b"%3d", b'='),
    (b"\r\n", b'\n'),
    (b"\\n", b'\n'),
    (b"\\r\\n", b'\n'),
    (b"\\\\n", b'\n'),
];

static FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(START));
/// A run that was cut short may end on any bit.
const DECODER: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(base64::engine::DecodePaddingMode::RequireNone),
);

pub(super) enum Part<'a> {
    Text(&'a [u8]),
    Run(Run),
}

pub(super) struct Run {
    /// As it was written, unless it is overlong.
    pub text: Vec<u8>,
    pub bytes: Vec<u8>,
    pub line_feeds: usize,
    /// Only its start is in `bytes`.
    pub is_overlong: bool,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Runs {
    /// From the start of what may be a run.
    held: Vec<u8>,
    /// How much of that has been read into `open`.
    cursor: usize,
    open: Open,
}

#[derive(Clone, Default, PartialEq)]
struct Open {
    /// In the standard alphabet.
    characters: Vec<u8>,
    line_feeds: usize,
    column: usize,
    /// Of its widest finished line.
    width: usize,
    is_padded: bool,
    is_overlong: bool,
    /// Where to end instead, should the line after a break turn out to be something else.
    before_break: Option<Place>,
}

#[derive(Clone, Copy, PartialEq)]
struct Place {
    cursor: usize,
    characters: usize,
    line_feeds: usize,
}

impl Runs {
    /// How much of the next piece may go by without [`push`](Self::push).
    pub fn plain_length(&self, piece: &[u8]) -> usize {
        if self.held.is_empty() { start_of_run(piece) } else { 0 }
    }

    /// Hands `take` what is certain by now, or with `is_last` everything.
    pub fn push(&mut self, piece: &[u8], is_last: bool, take: &mut dyn FnMut(Part<'_>)) {
        let plain = self.plain_length(piece);
        take(Part::Text(&piece[..plain]));
        self.held.extend_from_slice(&piece[plain..]);
        let mut start = 0;
        while start < self.held.len() {
            let Some(end) = self.read_run(is_last) else { break };
            let open = std::mem::take(&mut self.open);
            let mut text_start = start;
            if let Some(bytes) = gzip(&open.characters) {
                let Open { line_feeds, is_overlong, .. } = open;
                let text = self.held[start..end].to_vec();
                take(Part::Run(Run { text, bytes, line_feeds, is_overlong }));
                text_start = end;
            }
            // What is no run may overlap the start of one.
            let searched = if text_start == end && end > start { end } else { start + 1 };
            start = searched + start_of_run(&self.held[searched..]);
            take(Part::Text(&self.held[text_start..start]));
            self.cursor = start;
        }
        // The text of an overlong run is never written, so it need not be kept.
        if self.open.is_overlong {
            start =
                self.open.before_break.map_or(self.cursor, |place| place.cursor).saturating_sub(1);
        }
        self.held.drain(..start);
        self.cursor -= start;
        if let Some(place) = &mut self.open.before_break {
            place.cursor -= start;
        }
    }

    /// Reads on from the cursor. Returns the end of the run, or `None` if more may follow.
    fn read_run(&mut self, is_last: bool) -> Option<usize> {
        let open = &mut self.open;
        loop {
            let rest = &self.held[self.cursor..];
            let next = next_character(rest);
            if next.is_none() && !is_last {
                return None;
            }
            let (character, width) = next.unwrap_or((b'\n', 0));
            match character {
                b'=' => open.is_padded = true,
                b' ' | b'\t' if open.column == 0 && open.before_break.is_some() => {}
                b'\n' if width > 0 && open.may_be_wrapped() => {
                    open.width = open.width.max(open.column);
                    open.before_break = Some(open.place(self.cursor));
                    open.line_feeds += usize::from(rest[width - 1] == b'\n');
                    open.column = 0;
                }
                _ if is_base64(character) && !open.is_padded => {
                    open.add(character);
                    // Whatever is not gzip is let go at once.
                    if open.characters.len() == HEADER_CHARACTERS
                        && gzip(&open.characters).is_none()
                    {
                        return Some(self.cursor + width);
                    }
                }
                _ => {
                    return Some(open.end(self.cursor));
                }
            }
            self.cursor += width;
        }
    }
}

impl Open {
    fn add(&mut self, character: u8) {
        self.column += 1;
        self.is_overlong |= self.characters.len() == MAX_RUN;
        if !self.is_overlong {
            self.characters.push(match character {
                b'-' => b'+',
                b'_' => b'/',
                other => other,
            });
        }
        // No wrapped line is this long, so there is no going back.
        self.before_break.take_if(|_| self.column > *WIDTHS.end());
    }

    /// Whether the next line may go on with the run. A live stream must not wait for one after a whole value.
    fn may_be_wrapped(&self) -> bool {
        !self.is_padded
            && WIDTHS.contains(&self.column)
            && self.column >= self.width
            && (self.width > 0 || !self.is_whole())
    }

    /// Whether the characters are one gzip member, and nothing more.
    fn is_whole(&self) -> bool {
        let bytes = gzip(&self.characters).unwrap_or_default();
        let mut decoder = GzDecoder::new(&bytes[..]);
        io::copy(&mut decoder, &mut io::sink()).is_ok() && decoder.get_ref().is_empty()
    }

    fn place(&self, cursor: usize) -> Place {
        Place { cursor, characters: self.characters.len(), line_feeds: self.line_feeds }
    }

    /// A short word after a break, such as the key of the next line, is no part of the run unless it completes it.
    fn end(&mut self, cursor: usize) -> usize {
        let is_apart =
            |_: &Place| self.column == 0 || (self.column < LONG_WORD && !self.is_whole());
        let Some(place) = self.before_break.filter(is_apart) else { return cursor };
        self.characters.truncate(place.characters);
        self.line_feeds = place.line_feeds;
        place.cursor
    }
}

/// Where a run may start, be it with the first letters of its signature at the very end. Else the length.
fn start_of_run(text: &[u8]) -> usize {
    let partial = || (1..START.len()).find(|&length| text.ends_with(&START[..length]));
    FINDER.find(text).unwrap_or_else(|| text.len() - partial().unwrap_or(0))
}

/// With its width. `None` if `text` ends before that can be told.
fn next_character(text: &[u8]) -> Option<(u8, usize)> {
    let &first = text.first()?;
    if matches!(first, b'\\' | b'%' | b'\r') {
        for (escape, character) in ESCAPES {
            let length = escape.len().min(text.len());
            if escape[..length].eq_ignore_ascii_case(&text[..length]) {
                return (length == escape.len()).then_some((character, length));
            }
        }
    }
    Some(if text.starts_with(b"\\\"") { (b'"', 2) } else { (first, 1) })
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_')
}

/// The bytes, if they start with gzip's header. Its four letters alone turn up in any picture of some size.
fn gzip(characters: &[u8]) -> Option<Vec<u8>> {
    let length = characters.len() - usize::from(characters.len() % 4 == 1);
    let bytes = DECODER.decode(&characters[..length]).ok()?;
    let header: [u8; HEADER] = *bytes.first_chunk()?;
    matches!(header, [0x1F, 0x8B, 8, ..0x20, _, _, _, _, 0 | 2 | 4, ..=19 | 255]).then_some(bytes)
}
