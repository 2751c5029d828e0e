//! Tells from a word's last four letters whether the lexicon may hold it.

use super::lexicon::{Entry, Lexicon, follower};

const TABLE_BITS: u32 = 15;

/// Letters are numbered from 1; anything else is 0.
const SYMBOLS: std::ops::RangeInclusive<u8> = 0..=26;

static FOLLOWERS: [u8; 256] = {
    let (mut table, mut byte) = ([0; 256], 0);
    while byte < 256 {
        table[byte] = follower(byte as u8);
        byte += 1;
    }
    table
};

/// Two bits for each hash of four symbols: the followers before which some phrase ends so.
#[derive(Debug)]
pub(crate) struct WordFilter {
    cells: Box<[u32; 1 << TABLE_BITS]>,
}

impl WordFilter {
    pub fn of(lexicon: &Lexicon) -> Self {
        let mut filter =
            Self { cells: vec![0; 1 << TABLE_BITS].try_into().expect("the length is the array's") };
        for entry in
            lexicon.entries().iter().filter(|entry| entry.wakes_apart | entry.wakes_glued != 0)
        {
            filter.insert(entry, &entry.letters, 0, 0);
        }
        filter
    }

    /// `symbols` are a word's last four, in little-endian order. One beyond ASCII has its high bit set and passes.
    #[inline(always)]
    pub fn may_hold(&self, symbols: u32, next: u8) -> bool {
        let (cell, shift) = place(symbols);
        (self.cells[cell] >> shift & u32::from(FOLLOWERS[usize::from(next)]))
            | (symbols & 0x8080_8080)
            != 0
    }

    /// Goes backwards through `letters`, with and without separators between them.
    fn insert(&mut self, entry: &Entry, letters: &[u8], symbols: u32, count: u32) {
        match letters {
            _ if count == 4 => {
                self.insert_any(symbols, count, entry.wakes_apart | entry.wakes_glued)
            }
            [rest @ .., last] => {
                self.insert(entry, rest, symbols << 8 | u32::from(last & 31), count + 1);
                if count > 0 {
                    self.insert(entry, letters, symbols << 8, count + 1);
                }
            }
            [] => {
                for symbol in SYMBOLS {
                    let followers = if symbol == 0 { entry.wakes_apart } else { entry.wakes_glued };
                    self.insert_any(symbols << 8 | u32::from(symbol), count + 1, followers);
                }
            }
        }
    }

    fn insert_any(&mut self, symbols: u32, count: u32, followers: u8) {
        if count == 4 {
            let (cell, shift) = place(symbols);
            self.cells[cell] |= u32::from(followers) << shift;
        } else if followers != 0 {
            SYMBOLS.for_each(|symbol| {
                self.insert_any(symbols << 8 | u32::from(symbol), count + 1, followers)
            });
        }
    }
}

#[inline(always)]
fn place(symbols: u32) -> (usize, u32) {
    let hash = symbols.wrapping_mul(0x9E37_79B1);
    ((hash >> (32 - TABLE_BITS)) as usize, hash >> (27 - TABLE_BITS) & 30)
}
