//! The bounds on what a summary holds.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use foldhash::HashMap;
use sigilo_core::Origin;
use sigilo_core::event::{Code, Vocabulary};
use sigilo_core::text::shortened;

/// Longer than any host name.
const LONGEST_NAME: usize = 400;

/// A map that takes no more keys once it has `MOST`.
#[derive(Debug)]
pub struct Table<K, V, const MOST: usize> {
    pub rows: HashMap<K, V>,
    /// How often a key was turned away.
    pub refused: u64,
}

/// Whose event it is.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Party {
    pub machine: String,
    pub agent: Option<String>,
    pub server: Option<String>,
}

impl<K: Eq + Hash, V: Default, const MOST: usize> Table<K, V, MOST> {
    pub fn row(&mut self, key: K) -> Option<&mut V> {
        self.ranked_row(key, 0)
    }

    /// Each rank has room that lower ones cannot use up.
    pub fn ranked_row(&mut self, key: K, rank: usize) -> Option<&mut V> {
        let is_full = self.rows.len() >= MOST + rank * MOST / 2;
        match self.rows.entry(key) {
            Entry::Vacant(_) if is_full => {
                self.refused += 1;
                None
            }
            entry => Some(entry.or_default()),
        }
    }
}

impl<K, V, const MOST: usize> Default for Table<K, V, MOST> {
    fn default() -> Self {
        Self { rows: HashMap::default(), refused: 0 }
    }
}

impl Party {
    pub fn of(origin: &Origin) -> Self {
        Self {
            machine: clip(&origin.machine),
            agent: origin.agent.as_deref().map(clip),
            server: origin.server.as_deref().map(clip),
        }
    }
}

pub fn clip(name: &str) -> String {
    shortened(name, LONGEST_NAME)
}

pub fn clip_code<T: Vocabulary>(code: &Code<T>) -> Code<T> {
    Code::parse(&clip(code.as_str()))
}

/// Events may come from anybody's log, with any numbers in them.
pub fn add(sum: &mut u64, amount: u64) {
    *sum = sum.saturating_add(amount);
}

pub fn total(amounts: impl IntoIterator<Item = u64>) -> u64 {
    amounts.into_iter().fold(0, u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_keeps_its_rows_and_room_for_what_ranks_higher() {
        let mut table = Table::<u8, u8, 2>::default();
        let taken = [1, 2, 3, 1].map(|key| table.row(key).is_some());
        assert_eq!(taken, [true, true, false, true]);
        assert_eq!([3, 4].map(|key| table.ranked_row(key, 1).is_some()), [true, false]);
        assert_eq!(table.refused, 2);
    }
}
