//! Turns text into bit masks of character classes, and those into masks of triggers.
//!
//! A closure would be compiled without the level's instructions and make each of them a call, so there are none.

use fearless_simd::prelude::*;
use fearless_simd::u8x16;

use super::layouts::RECORD_DIGITS;
use super::masks::Mask;
use crate::rules::shapes::SHORTEST_SHAPE;
use crate::rules::starts::RARE_PAIRS;
use crate::rules::word_filter::column;
use crate::syntax::letters::UNACCENTED;

/// Letters that end this many hexadecimal digits and joiners belong to a hash or a UUID, and are no word.
pub(super) const HASH_LENGTH: usize = 7;
/// No key has this many letters and digits in a row, with a digit among the later ones, and then goes on.
pub(super) const NOISE_LENGTH: usize = 14;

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
    pub alnum: Mask,
    pub digit_or_dot: Mask,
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

/// The columns of Latin-1's letters in either case, by their low five bits.
const ACCENTED: [[u8; 16]; 2] = {
    let (mut columns, mut index) = ([[column::BREAK; 16]; 2], 0);
    while index < 32 {
        columns[index / 16][index % 16] = match UNACCENTED[index] {
            b'*' => column::BREAK,
            plain if plain == UNACCENTED[index + 32] => column::CAPITAL + (plain & 31),
            _ => column::UNKNOWN,
        };
        index += 1;
    }
    columns
};

impl Classes {
    /// Classifies one vector of `text`, which has a byte more on each side, and returns its columns for the word filter.
    #[inline(always)]
    pub fn classify<S: Simd>(
        &mut self,
        simd: S,
        rare: &[u8; 16],
        start: usize,
        text: &[u8],
    ) -> S::u8s {
        let width = S::u8s::LEN;
        let (earlier, bytes) =
            (S::u8s::from_slice(simd, &text[..width]), S::u8s::from_slice(simd, &text[1..=width]));
        let (low, zero) = (bytes & 15, S::u8s::splat(simd, 0));
        let escape_letters = look_up(simd, b"\x01\0r\0t\0\0\0\0\0\0\0\0\0n\0", low);
        let bytes = (earlier.simd_eq(b'\\') & bytes.simd_eq(escape_letters)).select(zero, bytes);
        let row = look_up(simd, &[1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0], bytes >> 4);
        let (lower, upper) = (is_within::<S>(bytes, b'a', b'z'), is_within::<S>(bytes, b'A', b'Z'));
        let (digit, space) = (is_within::<S>(bytes, b'0', b'9'), bytes.simd_eq(b' '));
        let joiner = (look_up(simd, &JOINERS, low) & row).simd_ne(zero);
        let is_paired = in_lower_case::<S>(earlier).simd_eq(look_up(simd, &PAIRS[0], low))
            & in_lower_case::<S>(bytes).simd_eq(look_up(simd, &PAIRS[1], low));
        // A no-break space starts with 0xC2, and no letter does.
        let is_rare =
            (look_up(simd, rare, low) & row).simd_ne(zero) | is_paired | bytes.simd_eq(0xC2);
        let high = bytes.bitcast::<S::i8s>().simd_lt(0);

        self.lower.set::<S>(start, lower);
        self.upper.set::<S>(start, upper);
        self.digit.set::<S>(start, digit);
        self.hex.set::<S>(start, is_within::<S>(bytes, b'a', b'f'));
        self.dot.set::<S>(start, bytes.simd_eq(b'.'));
        self.high.set::<S>(start, high);
        self.joiner.set::<S>(start, joiner);
        self.space.set::<S>(start, space);
        self.backslash.set::<S>(start, bytes.simd_eq(b'\\'));
        self.rare.set::<S>(start, is_rare);

        (lower | upper).select((bytes ^ 0x20) & 63, zero)
            | joiner.select(S::u8s::splat(simd, column::JOINER), zero)
            | space.select(S::u8s::splat(simd, column::BLANK), zero)
            | digit.select(S::u8s::splat(simd, column::DIGIT), zero)
    }

    /// Whether the block has bytes beyond ASCII, whose columns [`classify`](Self::classify) leaves at zero.
    #[inline(always)]
    pub fn has_high(&self, block: usize) -> bool {
        self.high.block(block) != 0
    }

    /// Stands for classifying a first block of line feeds.
    #[inline(always)]
    pub fn clear_context(&mut self) {
        let Self { lower, upper, digit, hex, dot, high, joiner, space, backslash, rare } = self;
        for mask in [lower, upper, digit, hex, dot, high, joiner, space, backslash, rare] {
            mask.set_block(0, 0);
        }
    }

    /// The window's first block is only looked back at, so it gets no marks of its own.
    #[inline(always)]
    pub fn mark_context(&self, marks: &mut Marks) {
        let digit = self.digit.block(0);
        marks.alnum.set_block(0, self.lower.block(0) | self.upper.block(0) | digit);
        marks.digit_or_dot.set_block(0, digit | self.dot.block(0));
    }

    /// Marks the triggers in a vector's worth of blocks, from the one after `previous`.
    #[inline(always)]
    pub fn mark<S: Simd>(&self, simd: S, previous: usize, marks: &mut Marks) {
        let (lower, upper, digit, high) = (
            self.lower.run(simd, previous),
            self.upper.run(simd, previous),
            self.digit.run(simd, previous),
            self.high.run(simd, previous),
        );
        let (alpha, joiner, space) =
            (lower.or(upper), self.joiner.run(simd, previous), self.space.run(simd, previous));
        let alnum = alpha.or(digit);
        let (letter, token) = (alpha.or(high), alnum.or(joiner));

        let is_word = letter.or(joiner).before(1) | (upper.this & !alnum.before(1));
        let stops = !alpha.after(1) & !(high.this & high.after(1));
        let hump = upper.after(1) & (!upper.this | lower.after(2));
        let (dot, hex) = (self.dot.run(simd, previous), self.hex.run(simd, previous));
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

        let backslash = self.backslash.run(simd, previous).this;
        let tokens = alnum.this & !alnum.before(1) & !token.not().any_within_token();
        let maybe_base64 = tokens & upper.any_within_token() & !dot.any_within_token();
        let starts = maybe_base64
            | (tokens
                & !(hash.this
                    & hash.after(1)
                    & hash.after(2)
                    & hash.after(3)
                    & hash.or(joiner).after(4)))
            | self.rare.run(simd, previous).this
            | (backslash & token.after(1))
            | ((space.this | space.after(1) | backslash) & letter.ends_of(upper.or(high)))
            // `SURNAME/GIVEN` and `Given_Surname`.
            | (joiner.this & upper.after(1) & letter.ends_of(upper.or(high)))
            // A narrow no-break space is three bytes.
            | (high.this & high.after(1) & high.after(2) & upper.after(3))
            | (high.this & digit.before(1))
            | (upper.this & digit.shifted().all_before(RECORD_DIGITS));

        marks.words.set_run::<S>(previous, words);
        marks.numbers.set_run::<S>(previous, numbers);
        marks.starts.set_run::<S>(previous, starts);
        marks.maybe_base64.set_run::<S>(previous, maybe_base64);
        marks.alnum.set_run::<S>(previous, alnum.this);
        marks.digit_or_dot.set_run::<S>(previous, digit.this | dot.this);
    }
}

/// The columns of the bytes beyond ASCII in one vector of `text`, which has a byte more on each side.
#[inline(always)]
pub(super) fn high_columns<S: Simd>(simd: S, text: &[u8]) -> S::u8s {
    let (width, zero) = (S::u8s::LEN, S::u8s::splat(simd, 0));
    let earlier = S::u8s::from_slice(simd, &text[..width]);
    let bytes = S::u8s::from_slice(simd, &text[1..][..width]);
    let later = S::u8s::from_slice(simd, &text[2..][..width]);
    let is_lead = is_within::<S>(later, 0x80, 0xBF);
    // After 0xC3, UTF-8 has the same low bits as Latin-1.
    let code = is_lead.select(later, bytes);
    let accented = (code & 16)
        .simd_eq(zero)
        .select(look_up(simd, &ACCENTED[0], code & 15), look_up(simd, &ACCENTED[1], code & 15));
    let is_rarer = is_within::<S>(bytes, 0xC4, 0xC6) | bytes.simd_eq(0xCC) | bytes.simd_eq(0xE1);
    let first = (is_lead & bytes.simd_ne(0xC3))
        .select(is_rarer.select(S::u8s::splat(simd, column::UNKNOWN), zero), accented);
    let rest = earlier
        .simd_eq(0xC3)
        .select(S::u8s::splat(simd, column::ACCENT), S::u8s::splat(simd, column::JOINER));
    is_within::<S>(bytes, 0xC0, 0xFF).select(first, zero)
        | is_within::<S>(bytes, 0x80, 0xBF).select(rest, zero)
}

/// Only a signed comparison is one instruction at every level.
#[inline(always)]
fn is_within<S: Simd>(bytes: S::u8s, first: u8, last: u8) -> S::mask8s {
    (bytes + 0x80_u8.wrapping_sub(first))
        .bitcast::<S::i8s>()
        .simd_lt(i8::MIN + (last - first + 1) as i8)
}

#[inline(always)]
fn look_up<S: Simd>(simd: S, table: &[u8; 16], indices: S::u8s) -> S::u8s {
    S::u8s::block_splat(u8x16::from_slice(simd, table)).swizzle_dyn_within_blocks(indices)
}

/// Sets bit 5 where bit 6 is set.
#[inline(always)]
fn in_lower_case<S: Simd>(bytes: S::u8s) -> S::u8s {
    bytes | ((bytes >> 1) & 0x20)
}
