//! Tells from a word's last four bytes whether the lexicon may hold it: an automaton that runs without a branch.

use std::fmt;

use super::lexicon::{ANY, Entry, Lexicon, is_separator, possible_followers};

const DEPTH: usize = 4;

/// The states before the root are verdicts, which no byte changes: the followers before which a phrase was found.
const ROOT: u16 = ANY as u16 + 1;

/// A small letter's column is its place in the alphabet.
const ROW: usize = 64;
const BREAK: usize = 0;
const SEPARATOR: usize = 27;
const BEYOND_ASCII: usize = 28;
const CAPITAL: usize = 32;

static COLUMNS: [u8; 256] = {
    let (mut table, mut index) = ([0; 256], 0);
    while index < 256 {
        table[index] = match index as u8 {
            byte @ b'a'..=b'z' => byte & 31,
            byte @ b'A'..=b'Z' => (byte & 31) + CAPITAL as u8,
            byte if is_separator(byte) => SEPARATOR as u8,
            0x80.. => BEYOND_ASCII as u8,
            _ => BREAK as u8,
        };
        index += 1;
    }
    table
};

pub(crate) struct WordFilter {
    next: Vec<[u16; ROW]>,
}

/// The followers that matter to the phrases at a node of the trie.
#[derive(Clone, Copy, Default)]
struct Wakes {
    apart: u8,
    at_hump: u8,
    glued: u8,
    /// Those of every phrase at the node or beyond it.
    any: u8,
}

impl WordFilter {
    pub fn of(lexicon: &Lexicon) -> Self {
        let mut next = Vec::with_capacity(1 << 11);
        next.extend((0..ROOT).chain([0]).map(|verdict| [verdict; ROW]));
        let mut filter = Self { next };
        let mut wakes = vec![Wakes::default(); filter.next.len()];
        lexicon.entries().iter().for_each(|entry| filter.insert(entry, &mut wakes));
        (usize::from(ROOT)..wakes.len()).for_each(|node| filter.complete(node, &wakes));
        filter
    }

    /// Whether a phrase that `next` may follow can end in these bytes. Anything beyond ASCII can.
    #[inline(always)]
    pub fn may_hold(&self, word: [u8; DEPTH], next: u8) -> bool {
        let state = word
            .iter()
            .rev()
            .fold(ROOT, |state, &byte| self.step(state, COLUMNS[usize::from(byte)]));
        state & (u16::from(possible_followers(next)) | !(ROOT - 1)) != 0
    }

    #[inline(always)]
    fn step(&self, state: u16, column: u8) -> u16 {
        self.next[usize::from(state)][usize::from(column) % ROW]
    }

    fn insert(&mut self, entry: &Entry, wakes: &mut Vec<Wakes>) {
        let any = entry.wakes_apart | entry.wakes_at_hump | entry.wakes_glued;
        let mut node = usize::from(ROOT);
        for column in entry.letters.iter().rev().take(DEPTH).map(|letter| usize::from(letter & 31))
        {
            if any == 0 {
                return;
            }
            if self.next[node][column] == 0 {
                self.next[node][column] = self.next.len() as u16;
                self.next.push([0; ROW]);
                wakes.push(Wakes::default());
            }
            node = usize::from(self.next[node][column]);
            wakes[node].any |= any;
        }
        if entry.letters.len() <= DEPTH {
            wakes[node] = Wakes {
                apart: entry.wakes_apart,
                at_hump: entry.wakes_at_hump,
                glued: entry.wakes_glued,
                ..wakes[node]
            };
        }
    }

    /// Turns a node's children into its whole row. A verdict must cover the longer phrases that it cuts short.
    fn complete(&mut self, node: usize, wakes: &[Wakes]) {
        let (row, here) = (&mut self.next[node], wakes[node]);
        for letter in 1..=26 {
            let (child, there) = (row[letter], wakes[usize::from(row[letter])]);
            row[letter] = if here.glued == 0 { child } else { here.any.into() };
            row[letter + CAPITAL] =
                if here.glued == 0 && there.at_hump != 0 { there.any.into() } else { row[letter] };
        }
        row[BEYOND_ASCII] = ANY.into();
        row[BREAK] = here.apart.into();
        row[SEPARATOR] = if here.apart == 0 { node as u16 } else { here.any.into() };
    }
}

impl fmt::Debug for WordFilter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("WordFilter").finish_non_exhaustive()
    }
}
