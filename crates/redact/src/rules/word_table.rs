//! The layout of the dictionary's hash table. The build script fills it and the library reads it, so that start-up
//! parses no word list.

/// Each slot is four bytes: a word's tag, and in its low bits the lists that hold the word.
pub const SLOTS: usize = 1 << 17;

pub const GIVEN: u8 = 1;
pub const SURNAME: u8 = 2;
pub const COMMON: u8 = 4;

/// Where a word is, or would go.
pub struct Place {
    pub lists: u8,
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
    let (mut slot, tag) =
        ((fingerprint >> (64 - SLOTS.ilog2())) as usize, (fingerprint >> 12) as u32 & !7);
    loop {
        let entry = u32::from_le_bytes(table.as_chunks().0[slot]);
        if entry == 0 || entry & !7 == tag {
            return Place { lists: entry as u8 & 7, slot, tag };
        }
        slot = (slot + 1) % SLOTS;
    }
}
