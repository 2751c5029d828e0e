//! What a table's cells have looked like so far, which tells its rows from the lines that stray among them.

use std::ops::Range;

use crate::rules::likeness::is_empty_marker;
use crate::syntax::bytes::Around;
use crate::syntax::set::{WIDTH, set};

/// From the narrowest to the widest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Look {
    Empty,
    /// Digits and their punctuation. A mask counts as one, so that a second pass takes no more lines for rows.
    Number,
    Word,
    /// Holds a blank.
    Phrase,
}

impl Look {
    pub fn of(cell: &[u8]) -> Self {
        if cell.is_empty() || (!is_mask(cell) && is_empty_marker(cell)) {
            Self::Empty
        } else if is_mask(cell) || cell.has_only(set!(is_numeric)) {
            Self::Number
        } else if cell.has_any(b" ") {
            Self::Phrase
        } else {
            Self::Word
        }
    }
}

const fn is_numeric(byte: u8) -> bool {
    matches!(byte, b'+'..=b'9')
}

fn is_mask(cell: &[u8]) -> bool {
    matches!(cell, [b'[', .., b']'])
}

/// The widest look of each column.
#[derive(Clone, PartialEq)]
pub(super) struct Profile(Vec<Look>);

impl Profile {
    pub fn new(columns: usize) -> Self {
        Self(vec![Look::Empty; columns])
    }

    pub fn learn(&mut self, text: &[u8], cells: &[Range<usize>]) {
        for (widest, cell) in self.0.iter_mut().zip(cells) {
            let near = text.until(cell.end + WIDTH);
            let may_widen = match *widest {
                Look::Phrase => false,
                Look::Word => near.find_any(cell.start, b" ") < cell.end,
                Look::Number => near.skip_long(cell.start, set!(is_numeric)) < cell.end,
                Look::Empty => true,
            };
            if may_widen {
                let look = Look::of(&text[cell.clone()]);
                *widest = if look > *widest { look } else { *widest };
            }
        }
    }

    /// By how many steps the cells are wider than their columns have been.
    pub fn misfit(&self, text: &[u8], cells: &[Range<usize>]) -> usize {
        let known = self.0.iter().zip(cells).filter(|(widest, _)| **widest != Look::Empty);
        known
            .map(|(&widest, cell)| {
                (Look::of(&text[cell.clone()]) as usize).saturating_sub(widest as usize)
            })
            .sum()
    }

    pub fn first(&self) -> Look {
        self.0[0]
    }
}
