//! Remembers which words the lexicon does not hold. Logs repeat a small vocabulary, so one look-up settles nearly every word.

use crate::rules::RuleSet;
use crate::rules::lexicon::{follower, possible_followers};

/// A short ending is a word's last seven bytes and the one after it, which rule out most words.
pub(super) const SHORT: usize = 8;
/// A long one has this many bytes up to the word's end, and three after.
pub(super) const LONG_BEFORE: usize = 13;
const LONG: usize = 16;

const SHORT_BITS: u32 = 12;
const LONG_BITS: u32 = 9;

pub(super) struct Memo {
    /// Of the rules that it was filled under.
    serial: u64,
    ruled_out: [u64; 1 << SHORT_BITS],
    verdicts: [Known; 1 << LONG_BITS],
}

#[derive(Clone, Copy)]
struct Known {
    key: [u64; 2],
    may_hold: bool,
}

impl Memo {
    pub fn new() -> Self {
        Self { serial: 0, ruled_out: [0; _], verdicts: [Known { key: [0; 2], may_hold: true }; _] }
    }

    /// Forgets everything if the rules are not those of the last call.
    #[inline]
    pub fn switch_to(&mut self, rules: &RuleSet) {
        if std::mem::replace(&mut self.serial, rules.serial) != rules.serial {
            self.ruled_out.fill(0);
            self.verdicts.iter_mut().for_each(|known| (known.key, known.may_hold) = ([0; 2], true));
        }
    }

    #[inline(always)]
    pub fn has_ruled_out(&self, ending: [u8; SHORT]) -> bool {
        let key = key(ending);
        self.ruled_out[slot(key, SHORT_BITS)] == key
    }

    /// Rules out most new endings, random ones above all, without a branch.
    #[inline(always)]
    pub fn passes_glance(&mut self, rules: &RuleSet, ending: [u8; SHORT]) -> bool {
        let (key, [_, _, _, word @ .., next]) = (key(ending), ending);
        let passes = rules.word_filter.may_hold(word, next);
        let known = &mut self.ruled_out[slot(key, SHORT_BITS)];
        *known = std::hint::select_unpredictable(passes, *known, key);
        passes
    }

    #[inline(always)]
    pub fn may_hold(&mut self, rules: &RuleSet, ending: [u8; LONG]) -> bool {
        let halves = ending.as_chunks().0;
        let key = [key(halves[0]), key(halves[1])];
        let slot = slot(key[0].rotate_left(7) ^ key[1], LONG_BITS);
        if self.verdicts[slot].key != key {
            self.verdicts[slot] = Known { key, may_hold: self.consult(rules, &ending) };
        }
        self.verdicts[slot].may_hold
    }

    #[inline(never)]
    fn consult(&mut self, rules: &RuleSet, ending: &[u8; LONG]) -> bool {
        let mut phrases = rules.lexicon.waking_at(ending, LONG_BEFORE);
        let followers =
            phrases.by_ref().fold(0, |followers, phrase| followers | phrase.followers(ending));
        // What a byte beyond ASCII is depends on the one before it.
        let first_seen =
            phrases.start.saturating_sub(usize::from(!ending[phrases.start].is_ascii()));
        let short_start = LONG_BEFORE + 1 - SHORT;
        if first_seen >= short_start && followers & possible_followers(ending[LONG_BEFORE]) == 0 {
            let key = key(std::array::from_fn(|place| ending[short_start + place]));
            self.ruled_out[slot(key, SHORT_BITS)] = key;
        }
        first_seen == 0 || followers & follower(ending, LONG_BEFORE) != 0
    }
}

/// Multiplying by an odd number loses nothing, so the product is both the hash and the whole key.
#[inline(always)]
fn key(bytes: [u8; 8]) -> u64 {
    u64::from_le_bytes(bytes).wrapping_mul(0xFF51_AFD7_ED55_8CCD)
}

#[inline(always)]
fn slot(key: u64, bits: u32) -> usize {
    (key >> (64 - bits)) as usize
}
