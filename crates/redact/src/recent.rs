//! Answers for short texts that came by lately. Keys, messages and tool names recur in line after line.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

const SLOTS: usize = 512;

/// Holds texts of up to `LONGEST` bytes. A newcomer pushes out whatever had its slot.
pub(crate) struct Recent<T, const LONGEST: usize>(Vec<Slot<T, LONGEST>>);

#[derive(Clone, Copy)]
struct Slot<T, const LONGEST: usize> {
    /// Whatever else the answer depended on, such as the rules.
    context: u64,
    answer: Option<T>,
    length: u8,
    bytes: [u8; LONGEST],
}

impl<T: Copy, const LONGEST: usize> Recent<T, LONGEST> {
    #[inline]
    pub fn get(&self, context: u64, text: &[u8]) -> Option<T> {
        let slot = self.0.get(Self::index(text)?)?;
        slot.answer.filter(|_| slot.context == context && slot.bytes[..slot.length.into()] == *text)
    }

    #[inline]
    pub fn insert(&mut self, context: u64, text: &[u8], answer: T) {
        let Some(index) = Self::index(text) else { return };
        if self.0.is_empty() {
            self.0 = vec![Slot { context: 0, answer: None, length: 0, bytes: [0; LONGEST] }; SLOTS];
        }
        let slot = &mut self.0[index];
        (slot.context, slot.answer, slot.length) = (context, Some(answer), text.len() as u8);
        slot.bytes[..text.len()].copy_from_slice(text);
    }

    #[inline]
    fn index(text: &[u8]) -> Option<usize> {
        (text.len() <= LONGEST).then(|| FxBuildHasher.hash_one(text) as usize % SLOTS)
    }
}

impl<T, const LONGEST: usize> Default for Recent<T, LONGEST> {
    fn default() -> Self {
        Self(Vec::new())
    }
}
