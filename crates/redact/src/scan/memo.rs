//! Remembers the endings of words that the lexicon does not hold. One look-up then settles most words of a text.

use crate::rules::RuleSet;

/// An ending is the columns of a word's last seven bytes and of the one after it.
pub(super) const ENDING: usize = 8;
const SLOT_BITS: u32 = 13;

pub(super) struct Memo {
    /// Of the rules that it was filled under.
    serial: u64,
    ruled_out: [u64; 1 << SLOT_BITS],
}

impl Memo {
    pub const EMPTY: Self = Self { serial: 0, ruled_out: [0; _] };

    /// Forgets everything if the rules are not those of the last call.
    #[inline]
    pub fn switch_to(&mut self, rules: &RuleSet) {
        if std::mem::replace(&mut self.serial, rules.serial) != rules.serial {
            self.ruled_out.fill(0);
        }
    }

    #[inline(always)]
    pub fn has_ruled_out(&self, ending: [u8; ENDING]) -> bool {
        let key = key(ending);
        self.ruled_out[slot(key)] == key
    }

    #[inline(always)]
    pub fn note(&mut self, ending: [u8; ENDING], is_possible: bool) {
        let key = key(ending);
        let known = &mut self.ruled_out[slot(key)];
        *known = std::hint::select_unpredictable(is_possible, *known, key);
    }
}

/// Multiplying by an odd number loses nothing, so the product is both the hash and the whole key.
#[inline(always)]
fn key(bytes: [u8; ENDING]) -> u64 {
    u64::from_le_bytes(bytes).wrapping_mul(0xFF51_AFD7_ED55_8CCD)
}

#[inline(always)]
fn slot(key: u64) -> usize {
    (key >> (64 - SLOT_BITS)) as usize
}
