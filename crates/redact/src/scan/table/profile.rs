//! What a table's cells have looked like so far, which tells its rows from the lines that stray among them.

use std::ops::Range;

use crate::rules::likeness::is_empty_marker;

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
        let is_mask = cell.first() == Some(&b'[') && cell.last() == Some(&b']');
        if cell.is_empty() || (!is_mask && is_empty_marker(cell)) {
            Self::Empty
        } else if is_mask || cell.iter().all(|byte| matches!(byte, b'+'..=b'9')) {
            Self::Number
        } else if cell.contains(&b' ') {
            Self::Phrase
        } else {
            Self::Word
        }
    }
}

/// The widest look of each column.
pub(super) struct Profile(Vec<Look>);

impl Profile {
    pub fn new(columns: usize) -> Self {
        Self(vec![Look::Empty; columns])
    }

    pub fn learn(&mut self, text: &[u8], cells: &[Range<usize>]) {
        for (widest, cell) in self.0.iter_mut().zip(cells) {
            if *widest != Look::Phrase {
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
