use std::cell::Cell;
use std::fmt;

use crate::render::Renderer;
use crate::scan::{RELATIVE_REACH, ROWS_REACH, Scanner, Window};
use crate::syntax::bytes::{Around, is_backslash, is_blank, is_line_end};
use crate::syntax::json::LIST_REACH;
use crate::{Observer, Redactor};

/// Written text is kept this far back, for the detectors that look behind.
const HISTORY: usize = LIST_REACH;
/// Scanned text is not written for this long, since what follows may still show it to be personal.
const HELD_BACK: usize = 4 * RELATIVE_REACH;
/// A line that has not ended is scanned this much at a time, with as much more in sight: further than any detector looks ahead.
const LOOKAHEAD: usize = 64 << 10;
/// The most that is taken in at once, which bounds the memory whatever the size of a piece.
const MAX_PIECE: usize = 128 << 10;

thread_local! {
    /// The memory of the thread's last stream. Making it anew takes longer than scanning a small file.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Masks text that comes in pieces. The output does not depend on where the pieces end.
///
/// It holds the end of the text back until [`finish`](Self::finish), and has nowhere to put that if it is dropped.
/// A [`Writer`](crate::Writer) owns its output, and loses nothing.
///
/// ```
/// let mut stream = sigilo_redact::Redactor::default().stream();
/// let mut masked = Vec::new();
/// stream.push(b"doc 529.982.", &mut masked, &mut ());
/// stream.push(b"247-25 ok\n", &mut masked, &mut ());
/// stream.finish(&mut masked, &mut ());
/// assert_eq!(masked, b"doc [CPF] ok\n");
/// ```
#[must_use = "the end of the text is held back until `finish`"]
pub struct Stream {
    redactor: Redactor,
    pub(crate) scanner: Scanner,
    renderer: Renderer,
    /// Holds the text up to `filled`, and after it the room that [`Stream::fill`] lends.
    buffer: Vec<u8>,
    filled: usize,
    scanned: usize,
}

impl Stream {
    pub(crate) fn new(redactor: Redactor) -> Self {
        let (scanner, buffer) = (Scanner::new(), SPARE.try_with(Cell::take).unwrap_or_default());
        Self { redactor, scanner, renderer: Renderer::default(), buffer, filled: 0, scanned: 0 }
    }

    /// Takes the next piece and appends to `out` what is certain by now. Pass `&mut ()` to observe nothing.
    pub fn push(&mut self, piece: &[u8], out: &mut Vec<u8>, observer: &mut impl Observer) {
        for piece in piece.chunks(MAX_PIECE) {
            self.room(piece.len()).copy_from_slice(piece);
            self.advance(piece.len(), out, observer);
        }
    }

    /// [`push`](Self::push) without a copy: `read` writes the piece into the stream's own buffer and returns its
    /// length, as `std::io::Read::read` does. Returns what `read` did.
    pub fn fill<E>(
        &mut self,
        read: impl FnOnce(&mut [u8]) -> Result<usize, E>,
        out: &mut Vec<u8>,
        observer: &mut impl Observer,
    ) -> Result<usize, E> {
        read(self.room(MAX_PIECE)).inspect(|&length| self.advance(length, out, observer))
    }

    /// Appends every finished line, for when the input pauses. A later line can then no longer get one of these masked.
    pub fn flush(&mut self, out: &mut Vec<u8>, observer: &mut impl Observer) {
        if is_line_end(self.buffer.back(self.scanned, 1)) {
            self.scanner.conclude(&self.redactor.rules, &self.buffer[..self.scanned]);
            self.write(self.scanned, self.scanned, out, observer);
        }
    }

    /// Whether the last finished line is in the middle of a record of several, so that a brief wait before
    /// [`flush`](Self::flush) is worthwhile.
    pub fn is_mid_record(&self) -> bool {
        let end = self.buffer.skip_back(self.scanned, 2, is_line_end);
        let start = self.buffer.skip_back(end, RELATIVE_REACH, |byte| !is_line_end(byte));
        self.renderer.written < self.scanned
            && (is_blank(self.buffer.at(start))
                || matches!(self.buffer.back(end, 1), b',' | b'{' | b'['))
    }

    /// Appends the rest.
    pub fn finish(mut self, out: &mut Vec<u8>, observer: &mut impl Observer) {
        let end = self.filled;
        self.scan(end, end);
        self.scanner.conclude(&self.redactor.rules, &self.buffer[..end]);
        self.write(end, end, out, observer);
        let _ = SPARE.try_with(|spare| spare.set(self.buffer));
    }

    /// Forgets all that no later text can need. Streams that have had the same last 40 KB, up to a line's end, are then
    /// equal, unless something earlier is still open in one of them.
    pub fn shed(&mut self) {
        self.forget_old_text(1);
    }

    /// Whether the next finding may belong to the same record as the last.
    pub fn has_recent_finding(&self) -> bool {
        self.renderer.last_finding_end.is_some()
    }

    fn room(&mut self, length: usize) -> &mut [u8] {
        self.forget_old_text(MAX_PIECE);
        self.buffer.resize(self.buffer.len().max(self.filled + length), 0);
        &mut self.buffer[self.filled..][..length]
    }

    fn advance(&mut self, length: usize, out: &mut Vec<u8>, observer: &mut impl Observer) {
        let start = self.filled;
        self.filled += length;
        let feed = memchr::memchr2(b'\n', b'\r', &self.buffer[start..self.filled]);
        // A long line is cut at the same places, however it arrives.
        while feed.map_or(self.filled, |feed| start + feed) - self.scanned >= 2 * LOOKAHEAD {
            // An escape is never split between what is seen and what is not.
            let seen = self.buffer.skip_back(self.scanned + 2 * LOOKAHEAD, HELD_BACK, is_backslash);
            self.scan(self.scanned + LOOKAHEAD, seen);
        }
        if let Some(last) =
            feed.and_then(|_| memchr::memrchr2(b'\n', b'\r', &self.buffer[start..self.filled]))
        {
            self.scan(start + last + 1, start + last + 1);
        }
        self.write(
            self.scanned.saturating_sub(2 * RELATIVE_REACH),
            self.scanned.saturating_sub(self.held_back()),
            out,
            observer,
        );
    }

    /// Inside a line, rows may be waiting for their names.
    fn held_back(&self) -> usize {
        HELD_BACK + if is_line_end(self.buffer.back(self.scanned, 1)) { 0 } else { ROWS_REACH }
    }

    fn scan(&mut self, until: usize, seen: usize) {
        let window =
            Window { text: &self.buffer[..seen], range: self.scanned..until, is_cut: seen > until };
        self.scanner.scan(&self.redactor.rules, window);
        self.scanned = until;
    }

    fn write(
        &mut self,
        judged: usize,
        until: usize,
        out: &mut Vec<u8>,
        observer: &mut impl Observer,
    ) {
        let rules = &self.redactor.rules;
        self.scanner.settle(rules, &self.buffer[..self.filled], self.renderer.spans, judged);
        self.renderer.render(
            rules,
            &self.buffer[..self.filled],
            self.scanner.spans(),
            until,
            out,
            observer,
        );
    }

    fn forget_old_text(&mut self, least: usize) {
        let removed = self.scanned.saturating_sub(self.held_back() + HISTORY);
        if removed >= least {
            let spent = self.scanner.spans()[..self.renderer.spans]
                .partition_point(|span| span.start < removed);
            self.buffer.copy_within(removed..self.filled, 0);
            self.filled -= removed;
            self.scanned -= removed;
            self.scanner.rebase(removed, spent);
            self.renderer.rebase(removed, spent);
        }
    }
}

impl Clone for Stream {
    fn clone(&self) -> Self {
        Self {
            redactor: self.redactor.clone(),
            scanner: self.scanner.clone(),
            renderer: self.renderer.clone(),
            buffer: self.buffer[..self.filled].to_vec(),
            ..*self
        }
    }
}

/// Equal streams make the same of whatever text follows.
impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        let Self { redactor, scanner, renderer, buffer, filled, scanned } = self;
        redactor.rules.serial == other.redactor.rules.serial
            && (scanner, renderer, *scanned) == (&other.scanner, &other.renderer, other.scanned)
            && buffer[..*filled] == other.buffer[..other.filled]
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Stream").finish_non_exhaustive()
    }
}
