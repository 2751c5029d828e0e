//! Turns text into bit masks of character classes, and those into masks of triggers, eight blocks at a time.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x16, u8x64, u64x8};

use super::layouts::RECORD_DIGITS;
use crate::rules::shapes::SHORTEST_SHAPE;
use crate::rules::starts::{RARE_PAIRS, TOKEN_LENGTH};

pub(super) const BLOCK: usize = 64;
pub(super) const BLOCKS: usize = 128;
pub(super) const LANES: usize = 8;
/// Letters that end this many hexadecimal digits and joiners belong to a hash or a UUID, and are no word.
pub(super) const HASH_LENGTH: usize = 7;
/// No key has this many letters and digits in a row, with a digit among the later ones, and then goes on.
pub(super) const NOISE_LENGTH: usize = 14;

/// One bit for each byte of a window, with room to read a vector past its end.
#[derive(Clone, Copy)]
pub(super) struct Mask(pub [u64; BLOCKS + 2 * LANES]);

#[derive(Default)]
pub(super) struct Classes {
    lower: Mask,
    upper: Mask,
    digit: Mask,
    /// `a` to `f`.
    hex: Mask,
    dot: Mask,
    high: Mask,
    /// `_`, `.`, `+`, `/` and `-`.
    joiner: Mask,
    space: Mask,
    backslash: Mask,
    rare: Mask,
}

#[derive(Default)]
pub(super) struct Marks {
    /// The last letter of a word.
    pub words: Mask,
    /// The last digit of a number.
    pub numbers: Mask,
    pub starts: Mask,
    /// The start of a long token that holds a capital.
    pub maybe_base64: Mask,
    /// These two tell a digit, a letter, a dot and anything else apart.
    pub alnum: PackedMask,
    pub digit_or_dot: PackedMask,
}

/// The masks of eight blocks, and of the block before and after each.
#[derive(Clone, Copy)]
struct Run<S: Simd> {
    previous: u64x8<S>,
    this: u64x8<S>,
    next: u64x8<S>,
}

/// A set of ASCII bytes in the form of `Starts::rare_bytes`.
const JOINERS: [u8; 16] = {
    let (mut set, mut rest) = ([0; 16], b"_.+/-".as_slice());
    while let [byte, later @ ..] = rest {
        set[(*byte & 15) as usize] |= 1 << (*byte >> 4);
        rest = later;
    }
    set
};

/// The first bytes of the rare pairs and the second ones, by the low four bits of the second.
const PAIRS: [[u8; 16]; 2] = {
    // No byte is a capital once it is in lower case.
    let (mut pairs, mut rest) = ([[b'A'; 16]; 2], RARE_PAIRS.as_slice());
    while let [[first, second], later @ ..] = rest {
        pairs[0][(*second & 15) as usize] = *first;
        pairs[1][(*second & 15) as usize] = *second;
        rest = later;
    }
    pairs
};

impl Classes {
    /// Classifies a block, given with the byte before it, and returns it with all digits alike and escapes blanked.
    #[inline(always)]
    pub fn classify<S: Simd>(
        &mut self,
        simd: S,
        rare: &[u8; 16],
        block: usize,
        bytes: &[u8],
    ) -> u8x64<S> {
        // A closure would be compiled without this level's instructions, and make each of them a call.
        let earlier = u8x64::from_slice(simd, &bytes[..BLOCK]);
        let bytes = u8x64::from_slice(simd, &bytes[1..=BLOCK]);
        let column = bytes & u8x64::splat(simd, 15);
        let escape_letters = look_up(b"\x01\0r\0t\0\0\0\0\0\0\0\0\0n\0", column);
        let is_escaped = is(earlier, b'\\') & bytes.simd_eq(escape_letters);
        let bytes = is_escaped.select(u8x64::splat(simd, 0), bytes);
        let row = look_up(&[1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0], bytes >> 4);
        let digit = is_within(bytes, b'0', b'9');
        let is_paired = in_lower_case(earlier).simd_eq(look_up(&PAIRS[0], column))
            & in_lower_case(bytes).simd_eq(look_up(&PAIRS[1], column));

        let block = block % BLOCKS;
        self.lower.0[block] = is_within(bytes, b'a', b'z').to_bitmask();
        self.upper.0[block] = is_within(bytes, b'A', b'Z').to_bitmask();
        self.digit.0[block] = digit.to_bitmask();
        self.hex.0[block] = is_within(bytes, b'a', b'f').to_bitmask();
        self.dot.0[block] = is(bytes, b'.').to_bitmask();
        self.high.0[block] = is_within(bytes, 0x80, 0xFF).to_bitmask();
        self.joiner.0[block] = !is(look_up(&JOINERS, column) & row, 0).to_bitmask();
        self.space.0[block] = is(bytes, b' ').to_bitmask();
        self.backslash.0[block] = is(bytes, b'\\').to_bitmask();
        // A no-break space starts with 0xC2, and no letter does.
        let is_rare = !is(look_up(rare, column) & row, 0) | is_paired | is(bytes, 0xC2);
        self.rare.0[block] = is_rare.to_bitmask();

        digit.select(u8x64::splat(simd, b'0'), bytes)
    }

    /// The window's first block is only looked back at, so it gets no marks of its own.
    #[inline(always)]
    pub fn mark_context(&self, marks: &mut Marks) {
        marks.alnum.0[..8]
            .copy_from_slice(&(self.lower.0[0] | self.upper.0[0] | self.digit.0[0]).to_le_bytes());
        marks.digit_or_dot.0[..8].copy_from_slice(&(self.digit.0[0] | self.dot.0[0]).to_le_bytes());
    }

    /// Marks the triggers in the eight blocks from `first`, which is not the window's first.
    #[inline(always)]
    pub fn mark<S: Simd>(&self, simd: S, first: usize, marks: &mut Marks) {
        let at = (first - 1) % BLOCKS;
        let run = |mask: &Mask| Run::load(simd, mask, at);
        let (lower, upper, digit, high) =
            (run(&self.lower), run(&self.upper), run(&self.digit), run(&self.high));
        let (alpha, joiner, space) = (lower.or(upper), run(&self.joiner), run(&self.space));
        let alnum = alpha.or(digit);
        let (letter, token) = (alpha.or(high), alnum.or(joiner));

        let is_word = letter.or(joiner).before(1) | (upper.this & !alnum.before(1));
        let stops = !alpha.after(1) & !(high.this & high.after(1));
        let hump = upper.after(1) & (!upper.this | lower.after(2));
        let (dot, hex) = (run(&self.dot), run(&self.hex));
        let hash = hex.or(digit);
        let is_in_hash = hash.or(joiner).all_before(HASH_LENGTH)
            | (hash.all_before(2) & hash.after(1) & hash.after(2) & hash.after(3));
        // A word with more of its token after it must be spelled like one, which most of base64 is not.
        let is_spelled = (lower.all_before(2) & letter.before(2))
            | upper.all_before(3)
            | !alnum.before(2)
            | high.before(1)
            | high.this;
        let is_in_noise =
            alnum.all_before(NOISE_LENGTH) & !digit.not().all_before(NOISE_LENGTH - 4);
        let is_final = !(alnum.after(1) & alnum.after(2) & alnum.after(3));
        let words = letter.this
            & is_word
            & (stops | hump)
            & !is_in_hash
            & ((is_spelled & !is_in_noise) | is_final);

        let is_long = token.or(space).all_before(SHORTEST_SHAPE);
        let stops = !digit.after(1) & (!alpha.after(1) | (dot.before(6) & joiner.before(2)));
        let is_month = joiner.after(1) & joiner.before(2) & !token.before(SHORTEST_SHAPE as u32);
        let is_date = digit.after(2) & (is_month | (upper.before(2) & joiner.before(5)));
        let is_dotted = dot.before(3) & digit.all_before(3) & !(joiner.after(1) & upper.after(2));
        let numbers =
            digit.this & stops & is_long & !is_date & !is_dotted & hex.not().all_before(4);

        let tokens = alnum.this & !alnum.before(1) & !token.not().any_within_token();
        let maybe_base64 = tokens & upper.any_within_token() & !dot.any_within_token();
        let starts = maybe_base64
            | (tokens
                & !(hash.this
                    & hash.after(1)
                    & hash.after(2)
                    & hash.after(3)
                    & hash.or(joiner).after(4)))
            | run(&self.rare).this
            | (run(&self.backslash).this & token.after(1))
            | ((space.this | space.after(1) | run(&self.backslash).this) & letter.ends_of(upper.or(high)))
            // `SURNAME/GIVEN` and `Given_Surname`.
            | (joiner.this & upper.after(1) & letter.ends_of(upper.or(high)))
            // A narrow no-break space is three bytes.
            | (high.this & high.after(1) & high.after(2) & upper.after(3))
            | (high.this & digit.before(1))
            | (upper.this & digit.shifted().all_before(RECORD_DIGITS));

        let store =
            |bits: u64x8<S>, mask: &mut Mask| bits.store_slice(&mut mask.0[at + 1..][..LANES]);
        store(words, &mut marks.words);
        store(numbers, &mut marks.numbers);
        store(starts, &mut marks.starts);
        store(maybe_base64, &mut marks.maybe_base64);
        marks.alnum.store(at + 1, alnum.this);
        marks.digit_or_dot.store(at + 1, digit.this | dot.this);
    }
}

#[inline(always)]
fn is<S: Simd>(bytes: u8x64<S>, byte: u8) -> mask8x64<S> {
    bytes.simd_eq(u8x64::splat(bytes.simd, byte))
}

#[inline(always)]
fn is_within<S: Simd>(bytes: u8x64<S>, first: u8, last: u8) -> mask8x64<S> {
    (bytes - u8x64::splat(bytes.simd, first)).simd_le(u8x64::splat(bytes.simd, last - first))
}

#[inline(always)]
fn look_up<S: Simd>(table: &[u8; 16], indices: u8x64<S>) -> u8x64<S> {
    u8x64::block_splat(u8x16::from_slice(indices.simd, table)).swizzle_dyn_within_blocks(indices)
}

/// Sets bit 5 where bit 6 is set.
#[inline(always)]
fn in_lower_case<S: Simd>(bytes: u8x64<S>) -> u8x64<S> {
    bytes | ((bytes >> 1) & u8x64::splat(bytes.simd, 0x20))
}

impl<S: Simd> Run<S> {
    /// Each bit moved one position on. Only the last bits of `previous` mean anything, and `next` does not.
    #[inline(always)]
    fn shifted(self) -> Self {
        Self { previous: self.previous << 1, this: self.before(1), next: self.next }
    }

    #[inline(always)]
    fn load(simd: S, mask: &Mask, previous: usize) -> Self {
        let load = |offset: usize| u64x8::from_slice(simd, &mask.0[previous + offset..][..LANES]);
        Self { previous: load(0), this: load(1), next: load(2) }
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        Self {
            previous: self.previous | other.previous,
            this: self.this | other.this,
            next: self.next | other.next,
        }
    }

    #[inline(always)]
    fn not(self) -> Self {
        Self { previous: !self.previous, this: !self.this, next: !self.next }
    }

    /// The bit of the byte `by` places before each position.
    #[inline(always)]
    fn before(self, by: u32) -> u64x8<S> {
        self.this << by | self.previous >> (64 - by)
    }

    #[inline(always)]
    fn after(self, by: u32) -> u64x8<S> {
        self.this >> by | self.next << (64 - by)
    }

    /// Whether all of the `count` bits that end at each position are set.
    #[inline(always)]
    fn all_before(mut self, count: usize) -> u64x8<S> {
        let mut covered = 1;
        while covered < count as u32 {
            let by = covered.min(count as u32 - covered);
            (self.previous, self.this) =
                (self.previous & self.previous << by, self.this & self.before(by));
            covered += by;
        }
        self.this
    }

    /// Whether any bit is set over the length of a token from each position.
    #[inline(always)]
    fn any_within_token(mut self) -> u64x8<S> {
        for by in [1, 2, 4, TOKEN_LENGTH as u32 - 8] {
            (self.this, self.next) = (self.this | self.after(by), self.next | self.next >> by);
        }
        self.this
    }

    /// Just past each run that begins with one of `firsts`: adding its first bit to a run carries it there.
    #[inline(always)]
    fn ends_of(self, firsts: Self) -> u64x8<S> {
        let earlier = self.previous + (firsts.previous & !(self.previous << 1));
        let carry = (self.previous & !earlier) >> 63;
        (self.this + (firsts.this & !self.before(1)) + carry) & !self.this
    }
}

/// A [`Mask`] as bytes, to be read from any position.
pub(super) struct PackedMask([u8; 8 * (BLOCKS + 2 * LANES)]);

impl PackedMask {
    /// The bits of the sixteen positions from `first`.
    #[inline(always)]
    pub fn sixteen_from(&self, first: usize) -> u16 {
        let bytes = &self.0[first / 8 % (8 * BLOCKS)..][..4];
        (u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]) >> (first % 8)) as u16
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, block: usize, bits: u64x8<S>) {
        for (bytes, bits) in
            self.0[8 * block..][..8 * LANES].as_chunks_mut().0.iter_mut().zip(bits.as_slice())
        {
            *bytes = bits.to_le_bytes();
        }
    }
}

impl Default for PackedMask {
    fn default() -> Self {
        Self([0; 8 * (BLOCKS + 2 * LANES)])
    }
}

impl Default for Mask {
    fn default() -> Self {
        Self([0; BLOCKS + 2 * LANES])
    }
}
