//! Masks a file as one text, for as long as no line of it looks like an envelope.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::engine::Reader;
use super::envelope::MAX_PREFIX;
use super::lane::Lane;
use super::masked::Masked;
use super::notary::Notary;
use crate::ReadError;

/// A line with one of these near its start may be Docker's, the journal's, or a full or partial one of CRI's. Each
/// has what must follow it, if anything.
static CUES: LazyLock<[(Finder<'static>, &[&str]); 3]> = LazyLock::new(|| {
    let streams: &[&str] = &["out F ", "out P ", "err F ", "err P "];
    [("\"log\":\"", &[""][..]), ("__REALTIME_TIMESTAMP", &[""]), (" std", streams)]
        .map(|(cue, after)| (Finder::new(cue), after))
});

#[derive(Clone, PartialEq)]
pub(super) struct Plain {
    lane: Lane,
    /// A line that is too short so far to tell, or all the text from the first envelope on.
    held: Vec<u8>,
    /// The lane has had the start of the next line.
    is_mid_line: bool,
    has_met_envelope: bool,
}

impl Plain {
    pub fn new(notary: Notary) -> Self {
        Self {
            lane: Lane::new(notary),
            held: Vec::new(),
            is_mid_line: false,
            has_met_envelope: false,
        }
    }

    pub fn fill(&mut self, read: Reader<'_>, out: &mut Masked) -> Result<usize, ReadError> {
        let Self { lane, held, is_mid_line, has_met_envelope } = self;
        let mut length = 0;
        let read_plain = |room: &mut [u8]| {
            length = read(&mut room[held.len()..])?;
            room[..held.len()].copy_from_slice(held);
            let piece = &room[..held.len() + length];
            let envelope = first_envelope(piece, *is_mid_line);
            let plain = envelope.or(line_start(piece, piece.len(), *is_mid_line));
            *has_met_envelope = envelope.is_some();
            *is_mid_line = plain.is_none();
            let plain = plain.unwrap_or(piece.len());
            held.clear();
            held.extend_from_slice(&piece[plain..]);
            Ok(plain)
        };
        lane.fill(read_plain, out)?;
        Ok(length)
    }

    pub fn lane(&self) -> &Lane {
        &self.lane
    }

    pub fn flush(&mut self, out: &mut Masked) {
        self.lane.flush(out);
    }

    pub fn shed(&mut self, out: &mut Masked) {
        self.lane.shed(out);
    }

    /// Once a line has looked like an envelope: the lane, which knows the text so far, and what it has not been given.
    pub fn leave_at_envelope(&mut self) -> Option<(Lane, Vec<u8>)> {
        self.has_met_envelope.then(|| {
            let unused = Self::new(self.lane.notary.for_another_text());
            let Self { lane, held, .. } = std::mem::replace(self, unused);
            (lane, held)
        })
    }

    pub fn finish(mut self, out: &mut Masked) {
        self.lane.push(&self.held, out);
        self.lane.finish(out);
    }
}

/// The start of the first line that has a cue.
fn first_envelope(piece: &[u8], is_mid_line: bool) -> Option<usize> {
    let starts = CUES.iter().filter_map(|(finder, endings)| {
        finder.find_iter(piece).find_map(|at| {
            let end = at + finder.needle().len();
            let ending =
                endings.iter().find(|ending| piece[end..].starts_with(ending.as_bytes()))?;
            line_start(piece, end + ending.len() - 1, is_mid_line)
        })
    });
    starts.min()
}

/// The start of the line that `at` is on, if it is in `piece` and near.
fn line_start(piece: &[u8], at: usize, is_mid_line: bool) -> Option<usize> {
    let floor = at.saturating_sub(MAX_PREFIX);
    let line_end = memchr::memrchr2(b'\n', b'\r', &piece[floor..at]);
    line_end.map(|end| floor + end + 1).or((at < MAX_PREFIX && !is_mid_line).then_some(0))
}
