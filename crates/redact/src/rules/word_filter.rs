//! Tells from a word's last bytes whether the lexicon holds it: an automaton that runs backwards without a branch.

use std::fmt;

use rustc_hash::FxHashMap;

use super::lexicon::{ANY, Lexicon, NodeId, SHORTEST_PARTED};

/// What the automaton reads in place of a byte. A small letter is its place in the alphabet, so text in lower case
/// reads one cache line of each row.
pub(crate) mod column {
    use crate::rules::lexicon::{ENDED, JOINED, PROSE};

    /// No phrase goes on past it.
    pub const BREAK: u8 = 0;
    /// Punctuation inside a phrase, or a later byte of a character that may yet be a letter.
    pub const JOINER: u8 = 27;
    pub const BLANK: u8 = 28;
    /// The second byte of an accented letter.
    pub const ACCENT: u8 = 29;
    /// The first byte of a rarer letter, which is taken for any.
    pub const UNKNOWN: u8 = 30;
    /// Added to a capital or an accented letter.
    pub const CAPITAL: u8 = 32;
    /// Read as a blank is, but another kind of follower.
    pub const DIGIT: u8 = 32;

    /// The kinds of follower that may start with each column.
    pub static FOLLOWERS: [u8; 256] = {
        let mut table = [ENDED | JOINED; 256];
        (table[BREAK as usize], table[BLANK as usize]) = (ENDED | PROSE, ENDED | PROSE);
        table[DIGIT as usize] = JOINED;
        table
    };
}

/// No byte has this column. It holds the followers that the state has found or may still find.
const POSSIBLE: usize = 31;
const ROW: usize = 64;
/// A state is its row's number times this, so that one address computation finds a step.
const STRIDE: usize = 8;
const ROWS: usize = (1 << 16) / STRIDE;
/// Any state and any byte are within it, which spares the checks of bounds.
const STEPS: usize = (1 << 16) * (ROW / STRIDE) + 256;
const PAIRS: usize = 1 << 16;
/// The first rows are final: each one's number is the followers that were found.
const ROOT: usize = ANY as usize + 1;
/// The rest of a longer phrase is taken on trust.
const DEPTH: usize = 9;

pub(crate) struct WordFilter {
    /// The pairs and then the steps, from `start`, where a cache line does. Pages that stay zero are never touched.
    memory: Vec<u16>,
    start: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Automaton<'a> {
    /// The state after the last two columns.
    pairs: &'a [u16; PAIRS],
    steps: &'a [u16; STEPS],
}

#[derive(Clone, Copy)]
pub(crate) struct State(u16);

/// What a state stands for.
#[derive(Clone, Copy, Default, Eq, Hash, PartialEq)]
struct Reading {
    node: NodeId,
    depth: u8,
    found: u8,
    /// What a letter before it would add to `found`, and what anything else would.
    if_glued: u8,
    if_apart: u8,
    is_parted: bool,
}

struct Builder<'a> {
    lexicon: &'a Lexicon,
    /// By row, from [`ROOT`].
    readings: Vec<Reading>,
    rows: FxHashMap<Reading, usize>,
}

impl WordFilter {
    pub fn of(lexicon: &Lexicon) -> Self {
        let mut memory = vec![0; PAIRS + STEPS + ROW];
        let start = memory.as_ptr().align_offset(2 * ROW).min(ROW);
        let (pairs, steps) = memory[start..].split_at_mut(PAIRS);
        let rows = FxHashMap::with_capacity_and_hasher(ROWS / 2, Default::default());
        let mut builder = Builder { lexicon, readings: vec![Reading::default()], rows };
        for (number, row) in steps.as_chunks_mut::<ROW>().0.iter_mut().enumerate() {
            match number.checked_sub(ROOT).map(|index| builder.readings.get(index)) {
                None => {
                    row.fill(state(number));
                    row[POSSIBLE] = number as u16;
                }
                Some(Some(&reading)) => builder.fill(row, reading),
                Some(None) => break,
            }
        }
        for last in (0..ROW).filter(|&last| last != POSSIBLE) {
            let row = usize::from(steps[ROOT * ROW + last]) / STRIDE;
            pairs[last << 8..][..ROW].copy_from_slice(&steps[row * ROW..][..ROW]);
        }
        Self { memory, start }
    }

    #[inline(always)]
    pub fn automaton(&self) -> Automaton<'_> {
        let (pairs, rest) =
            self.memory[self.start..].split_first_chunk().expect("it has that room");
        Automaton { pairs, steps: rest.first_chunk().expect("it has that room") }
    }
}

impl Automaton<'_> {
    /// Reads the columns that end with a word's last.
    #[inline(always)]
    pub fn read<const N: usize>(self, columns: &[u8; N]) -> State {
        let pair = usize::from(u16::from_le_bytes([columns[N - 2], columns[N - 1]]));
        columns[..N - 2]
            .iter()
            .rfold(State(self.pairs[pair]), |state, &column| self.step(state, column))
    }

    #[inline(always)]
    pub fn step(self, state: State, column: u8) -> State {
        State(self.steps[usize::from(state.0) * (ROW / STRIDE) + usize::from(column)])
    }

    /// The followers before which a phrase ends with what was read, or may once more is read.
    #[inline(always)]
    pub fn followers(self, state: State) -> u8 {
        self.step(state, POSSIBLE as u8).0 as u8
    }
}

impl Builder<'_> {
    fn fill(&mut self, row: &mut [u16; ROW], here: Reading) {
        let (glued, apart) = (here.found | here.if_glued, here.found | here.if_apart);
        row.fill(state(glued.into()));
        for (letter, node) in self.lexicon.waking_children(here.node) {
            let (entry, depth) = (self.lexicon.entry_at(node), here.depth + 1);
            let counts =
                if here.is_parted && usize::from(depth) < SHORTEST_PARTED { 0 } else { ANY };
            let there = Reading { node, depth, found: glued, if_glued: 0, if_apart: 0, ..here };
            row[letter + 1] = self.state(Reading {
                if_glued: entry.wakes_glued & counts,
                if_apart: entry.wakes_in_lower_case & counts,
                ..there
            });
            row[letter + 1 + usize::from(column::CAPITAL)] =
                self.state(Reading { found: glued | (entry.wakes() & counts), ..there });
        }
        let past = Reading { found: apart, if_glued: 0, if_apart: 0, ..here };
        let (possible, parted) =
            (self.possible(here), self.state(Reading { is_parted: true, ..past }));
        for (column, next) in [
            (column::BREAK, state(apart.into())),
            (column::JOINER, self.state(past)),
            (column::BLANK, parted),
            (column::DIGIT, parted),
            (column::ACCENT, self.state(here)),
            (column::UNKNOWN, state(possible.into())),
        ] {
            row[usize::from(column)] = next;
        }
        row[POSSIBLE] = possible.into();
    }

    fn possible(&self, reading: Reading) -> u8 {
        // A rarer letter's later bytes have passed for punctuation, so the phrase here may still be glued to it.
        reading.found | self.lexicon.followers_from(reading.node)
    }

    fn state(&mut self, mut reading: Reading) -> u16 {
        reading.if_glued &= !reading.found;
        reading.if_apart &= !reading.found;
        reading.is_parted &= usize::from(reading.depth) + 1 < SHORTEST_PARTED;
        let (possible, next) = (self.possible(reading), ROOT + self.readings.len());
        if reading == Reading::default() {
            return state(ROOT);
        }
        if possible == reading.found || usize::from(reading.depth) > DEPTH {
            return state(possible.into());
        }
        state(*self.rows.entry(reading).or_insert_with(|| {
            if next == ROWS {
                return possible.into();
            }
            self.readings.push(reading);
            next
        }))
    }
}

fn state(row: usize) -> u16 {
    (row * STRIDE) as u16
}

impl fmt::Debug for WordFilter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("WordFilter").finish_non_exhaustive()
    }
}
