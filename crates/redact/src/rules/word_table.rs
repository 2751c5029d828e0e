//! The layout of the dictionary's hash table. The build script fills it and the library reads it, so that start-up
//! parses no word list.

/// Each slot is four bytes: a word's tag, and in its low bits the lists that hold the word.
pub const SLOTS: usize = 3 << 17;

pub const GIVEN: u32 = 1;
pub const SURNAME: u32 = 1 << 1;
pub const COMMON: u32 = 1 << 2;
pub const RARE_GIVEN: u32 = 1 << 3;
pub const RARE_SURNAME: u32 = 1 << 4;
pub const RARE_WORD: u32 = 1 << 5;
pub const TERM: u32 = 1 << 6;
pub const OFFICE: u32 = 1 << 7;
pub const NAMESAKE: u32 = 1 << 8;
pub const NAMESAKE_ENDING: u32 = 1 << 9;
pub const PLACE: u32 = 1 << 10;
const LISTS: u32 = (1 << 11) - 1;

/// Where a word is, or would go.
pub struct Place {
    pub lists: u32,
    #[allow(dead_code, reason = "only the build script writes")]
    pub slot: usize,
    #[allow(dead_code, reason = "only the build script writes")]
    pub tag: u32,
}

/// Takes ASCII letters in either case, and gives `None` for anything else. Most words are read in two loads that
/// overlap, since the end of a loop over their letters could not be foreseen.
#[inline]
pub fn fingerprint(word: &[u8]) -> Option<u64> {
    const EACH: u64 = u64::MAX / 0xFF;
    let mix = |number: Option<u64>, bytes: [u8; 8]| {
        let lower = u64::from_le_bytes(bytes) | (0x20 * EACH);
        let is_letter = lower.wrapping_add(0x1F * EACH) & !lower.wrapping_add(0x05 * EACH) & !lower;
        let product = u128::from(number? ^ lower) * 0x9E37_79B9_7F4A_7C15;
        (is_letter & (0x80 * EACH) == 0x80 * EACH)
            .then_some(product as u64 ^ (product >> 64) as u64)
    };
    let seed = Some((word.len() as u64).wrapping_mul(0xFF51_AFD7_ED55_8CCD));
    let number = match *word {
        [] => seed,
        _ if let Some(&last) = word.last_chunk() => {
            mix(word.as_chunks().0.iter().copied().fold(seed, mix), last)
        }
        [a, b, c, d, ..] if let [.., e, f, g, h] = *word => mix(seed, [a, b, c, d, e, f, g, h]),
        [first, ..] => mix(
            seed,
            [first, word[word.len() / 2], word[word.len() - 1], b'a', b'a', b'a', b'a', b'a'],
        ),
    };
    number.map(|number| number.wrapping_mul(0x9E37_79B9_7F4A_7C15))
}

#[inline]
pub fn find(table: &[u8; 4 * SLOTS], fingerprint: u64) -> Place {
    let mut slot = (((fingerprint >> 32) * SLOTS as u64) >> 32) as usize;
    let tag = (fingerprint >> 8) as u32 & !LISTS;
    loop {
        let entry = u32::from_le_bytes(table.as_chunks().0[slot]);
        if entry == 0 || entry & !LISTS == tag {
            return Place { lists: entry & LISTS, slot, tag };
        }
        slot = (slot + 1) % SLOTS;
    }
}
