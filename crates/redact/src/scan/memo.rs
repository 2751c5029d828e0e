//! Remembers the endings of words that the lexicon does not hold. One look-up then settles most words of a log.

use crate::rules::RuleSet;
use crate::rules::lexicon::possible_followers;
use crate::rules::word_filter::BATCH;

/// An ending is a word's last seven bytes and the one after it.
pub(super) const ENDING: usize = 8;
const SLOT_BITS: u32 = 12;

pub(super) struct Memo {
    /// Of the rules that it was filled under.
    serial: u64,
    ruled_out: [u64; 1 << SLOT_BITS],
}

impl Memo {
    pub fn new() -> Self {
        Self { serial: 0, ruled_out: [0; _] }
    }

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

    /// Whether the lexicon may hold words that end so.
    #[inline(always)]
    pub fn judge(&mut self, rules: &RuleSet, endings: [&[u8; ENDING]; BATCH]) -> [bool; BATCH] {
        let followers = rules.word_filter.followers(endings.map(|[word @ .., _]| word));
        let mut verdicts = [false; BATCH];
        for lane in 0..BATCH {
            verdicts[lane] = followers[lane] & possible_followers(endings[lane][ENDING - 1]) != 0;
            let key = key(*endings[lane]);
            let known = &mut self.ruled_out[slot(key)];
            *known = std::hint::select_unpredictable(verdicts[lane], *known, key);
        }
        verdicts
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
