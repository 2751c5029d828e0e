//! What the scanner carries from one window to the next.

use super::Unfinished;
use super::encoded::Nested;
use super::folded::Folded;
use super::line_break::AwaitedValue;
use super::listing::Listings;
use super::relatives::Clue;
use super::scope::Lane;
use super::scratch::Scratch;
use super::span::Span;
use super::sql::Sql;
use super::table::Tables;
use crate::rules::RuleId;
use crate::syntax::source::Neighbours;

#[derive(Clone, Default, PartialEq)]
pub(super) struct State {
    pub spans: Vec<Span>,
    pub clues: Vec<Clue>,
    pub done: Done,
    pub neighbours: Scratch<Neighbours>,
    /// How far each woken rule's pattern was searched.
    pub searched: Vec<(RuleId, usize)>,
    /// How far each message was searched for.
    pub messages: Vec<usize>,
    pub lanes: [Lane; 4],
    pub tables: Tables,
    pub listings: Listings,
    /// Room for a list of names, so that clean text allocates nothing.
    pub spare_names: Scratch<Vec<u8>>,
    pub sql: Sql,
    pub folded: Folded,
    pub awaited: Option<AwaitedValue>,
    pub unfinished: Option<Unfinished>,
    /// Where a long run of base64, clean so far, goes on.
    pub base64_piece: Option<usize>,
    /// Scans decoded text.
    pub nested: Scratch<Option<Box<Nested>>>,
    /// How many decodings deep this scanner is.
    pub depth: u8,
}

/// How far each detector has got. Not going over the same text again is what keeps the scan linear.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Done {
    /// The end of the last key that was read.
    pub key: usize,
    /// The end of the last value that was masked under a key.
    pub value: usize,
    /// The end of the last name in prose.
    pub name: usize,
    /// The end of the last secret.
    pub token: usize,
    /// The start of the last token that had a vendor's prefix and not its form.
    pub failed_token: usize,
    /// How many such tokens lay in one run. This is no position.
    pub failures: usize,
    /// The end of the text that was scanned again without its escapes.
    pub decoded: usize,
    /// The end of the CSV cell that was scanned again without its doubled quotes.
    pub doubled: usize,
    /// The end of the last run of base64 that was decoded.
    pub base64: usize,
    /// The last `@`.
    pub url: usize,
    /// The last `@` that ended a password.
    pub password_end: usize,
    /// The clues before this are judged.
    pub clues: usize,
    /// The last name from which the start of its list or row was looked for.
    pub name_list: usize,
    /// The end of the last HL7 segment or record of fixed width.
    pub record: usize,
    /// The end of the last key whose value was awaited, or of the lines passed over on the way to it.
    pub awaited: usize,
}

impl State {
    /// Keeps the buffers.
    pub fn clear(&mut self) {
        self.spans.clear();
        self.clues.clear();
        self.searched.clear();
        self.messages.clear();
        self.tables.clear();
        self.sql.clear();
        self.folded.clear();
        self.neighbours.clear();
        self.done = Done::default();
        self.lanes = Default::default();
        self.listings = Listings::default();
        (self.awaited, self.unfinished) = (None, None);
    }

    /// Follows the text's loss of its first `removed` bytes, and forgets the first `spent` spans.
    pub fn rebase(&mut self, removed: usize, spent: usize) {
        self.spans.drain(..spent);
        self.clues.retain(|clue| clue.range.start >= removed);
        self.tables.rebase(removed);
        self.listings.rebase(removed);
        self.sql.rebase(removed);
        self.folded.rebase(removed);
        self.neighbours.clear();
        let keys = self.awaited.iter_mut().map(|awaited| &mut awaited.key);
        let positions = (self.done.positions().into_iter())
            .chain(self.spans.iter_mut().flat_map(|span| [&mut span.start, &mut span.end]))
            .chain(
                self.clues.iter_mut().flat_map(|clue| [&mut clue.range.start, &mut clue.range.end]),
            )
            .chain(self.searched.iter_mut().map(|(_, end)| end))
            .chain(&mut self.messages)
            .chain(self.lanes.iter_mut().map(|lane| &mut lane.at))
            .chain(keys.flat_map(|key| [&mut key.start, &mut key.end, &mut key.after]))
            .chain(&mut self.base64_piece)
            .chain(self.unfinished.iter_mut().map(|value| &mut value.at));
        for position in positions {
            *position = position.saturating_sub(removed);
        }
        // What now lies before the text leaves no trace, so that states with different pasts can be equal.
        self.searched.retain(|&(_, end)| end > 0);
        self.searched.sort_unstable();
        while self.messages.pop_if(|end| *end == 0).is_some() {}
        if self.done.failed_token == 0 {
            self.done.failures = 0;
        }
    }
}

impl Done {
    fn positions(&mut self) -> [&mut usize; 14] {
        let Self {
            key,
            value,
            name,
            token,
            failed_token,
            failures: _,
            decoded,
            doubled,
            base64,
            url,
            password_end,
            clues,
            name_list,
            record,
            awaited,
        } = self;
        [
            key,
            value,
            name,
            token,
            failed_token,
            decoded,
            doubled,
            base64,
            url,
            password_end,
            clues,
            name_list,
            record,
            awaited,
        ]
    }
}
