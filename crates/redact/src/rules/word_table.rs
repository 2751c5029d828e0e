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

/// Takes ASCII letters in either case.
pub fn fingerprint(letters: impl Iterator<Item = u8>) -> u64 {
    let number = letters
        .fold(1_u64, |number, letter| number.wrapping_mul(29).wrapping_add(u64::from(letter & 31)));
    number.wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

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
