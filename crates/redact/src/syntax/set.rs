//! Sets of bytes that are searched for sixteen at a time. The end of a loop over single bytes cannot be foreseen, and
//! the compiler cannot be relied on to vectorise one.
//!
//! Every processor of a target has its baseline's instructions, so nothing is left of the dispatches here.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i8x16, mask8x16, u8x16};

pub(crate) const WIDTH: usize = 16;

/// A few bytes such as `b";,"`, or what [`set!`] gives.
pub(crate) trait Set: Copy {
    /// A bit for each of the bytes that is in the set.
    fn flags(self, bytes: [u8; WIDTH]) -> u16;
}

/// A set that is known at compile time, so that a search has only its comparisons.
pub(crate) trait Fixed: Copy {
    const RANGES: &'static Ranges;
}

#[derive(Clone, Copy)]
pub(super) struct Others<T>(pub T);

pub(crate) struct Ranges {
    /// Each one's first byte and length. They may wrap around.
    list: [(u8, u8); 12],
    count: usize,
    /// They hold the bytes that are outside the set.
    are_inverted: bool,
}

/// The bytes for which a `const fn`, or a closure of such, is true.
macro_rules! set {
    (|$byte:ident| $test:expr) => {{
        use $crate::syntax::set::{Fixed, Ranges};
        #[derive(Clone, Copy)]
        struct Members;
        impl Fixed for Members {
            const RANGES: &'static Ranges = &{
                let (mut members, mut index) = ([false; 256], 0);
                while index < members.len() {
                    let $byte = index as u8;
                    members[index] = $test;
                    index += 1;
                }
                Ranges::of(&members)
            };
        }
        Members
    }};
    ($test:path) => {
        $crate::syntax::set::set!(|byte| $test(byte))
    };
}
pub(crate) use set;

impl<const N: usize> Set for &[u8; N] {
    #[inline(always)]
    fn flags(self, bytes: [u8; WIDTH]) -> u16 {
        dispatch!(const { Level::baseline() }, simd => {
            let (bytes, mut found) = (u8x16::load_array(simd, bytes), mask8x16::splat(simd, false));
            for &member in self {
                found |= bytes.simd_eq(member);
            }
            found.to_bitmask() as u16
        })
    }
}

impl<T: Fixed> Set for T {
    #[inline(always)]
    fn flags(self, bytes: [u8; WIDTH]) -> u16 {
        let listed = dispatch!(const { Level::baseline() }, simd => {
            let (bytes, mut found) = (u8x16::load_array(simd, bytes), mask8x16::splat(simd, false));
            for &(first, length) in const { T::RANGES.list.split_at(T::RANGES.count).0 } {
                // Only a signed comparison is one instruction.
                let shifted: i8x16<_> = (bytes + 0x80_u8.wrapping_sub(first)).bitcast();
                found |= match length {
                    1 => bytes.simd_eq(first),
                    _ => shifted.simd_lt(i8::MIN.wrapping_add_unsigned(length)),
                };
            }
            found.to_bitmask() as u16
        });
        if T::RANGES.are_inverted { !listed } else { listed }
    }
}

impl<T: Set> Set for Others<T> {
    #[inline(always)]
    fn flags(self, bytes: [u8; WIDTH]) -> u16 {
        !self.0.flags(bytes)
    }
}

impl Ranges {
    /// Those of the members or of the others, whichever take fewer comparisons.
    pub const fn of(members: &[bool; 256]) -> Self {
        let (inside, outside) = (Self::listing(members, false), Self::listing(members, true));
        if inside.singles() >= outside.singles() { inside } else { outside }
    }

    const fn listing(members: &[bool; 256], are_inverted: bool) -> Self {
        let (mut ranges, mut first) = (Self { list: [(0, 0); _], count: 0, are_inverted }, 0);
        while first < 256 {
            if members[first] != are_inverted && members[(first + 255) % 256] == are_inverted {
                let mut length = 1;
                while members[(first + length) % 256] != are_inverted {
                    length += 1;
                }
                ranges.list[ranges.count] = (first as u8, length as u8);
                ranges.count += 1;
            }
            first += 1;
        }
        assert!(ranges.count > 0, "a set holds some bytes and not all");
        ranges
    }

    const fn singles(&self) -> usize {
        let (mut singles, mut index) = (0, 0);
        while index < self.count {
            singles += (self.list[index].1 == 1) as usize;
            index += 1;
        }
        singles
    }
}

/// The start of a text, with zeros after a short one. Its loads overlap, since a copy through memory would stall.
#[inline(never)]
pub(crate) fn padded(text: &[u8]) -> u128 {
    let length = text.len().min(WIDTH);
    let eight = |at: usize| u64::from_le_bytes(*text[at..].first_chunk().expect("it is that long"));
    let four = |at: usize| {
        u64::from(u32::from_le_bytes(*text[at..].first_chunk().expect("it is that long")))
    };
    let one = |at: usize| u64::from(text[at]) << (8 * at);
    let (low, high) = match length {
        9.. => (eight(0), eight(length - 8) >> (8 * (WIDTH - length))),
        4.. => (four(0) | four(length - 4) << (8 * (length - 4)), 0),
        1.. => (one(0) | one(length / 2) | one(length - 1), 0),
        0 => (0, 0),
    };
    u128::from(high) << 64 | u128::from(low)
}

/// The sixteen bytes before `end`, which is near the start of the text or past its end.
#[cold]
pub(super) fn ending(text: &[u8], end: usize) -> u128 {
    match text.get(..end) {
        Some(short) => padded(short) << (8 * (WIDTH - end)),
        None => u128::from_le_bytes(std::array::from_fn(|place| {
            *text.get((end + place).wrapping_sub(WIDTH)).unwrap_or(&b'\n')
        })),
    }
}
