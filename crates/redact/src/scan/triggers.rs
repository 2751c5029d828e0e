//! The SIMD pass: finds the few positions at which a detector has anything to look at.
//!
//! Each 64 bytes become bit masks of character classes, the masks become lists of positions, and small tables sift
//! the lists without a branch. `reference.rs` says the same a byte at a time.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x64, u8x16, u8x64, u16x32};

use crate::rules::RuleSet;
use crate::rules::starts::{TOKEN_LENGTH, bucket};

const BLOCK: usize = 64;
/// A stripe with a block of context on each side.
const WINDOW: usize = 4096;
pub(super) const STRIPE: usize = WINDOW - 2 * BLOCK;

/// A position in the text, and the buckets of rules that may apply there.
#[derive(Clone, Copy, Default)]
pub(super) struct Hit {
    pub at: usize,
    pub buckets: u64,
}

pub(super) struct Triggers {
    bytes: [u8; WINDOW + 8],
    /// Each letter's place in the alphabet, 0 for anything else in ASCII, and the high bit beyond it.
    symbols: [u8; WINDOW + 8],
    digits: Bits,
    alphanumerics: Bits,
    maybe_base64: Bits,
    words: Positions,
    numbers: Positions,
    starts: Positions,
    origin: usize,
}

struct Bits([u8; WINDOW / 8 + 8]);

struct Positions {
    list: [u16; WINDOW + BLOCK],
    count: usize,
}

#[derive(Clone, Copy)]
struct Classes {
    lower: u64,
    upper: u64,
    digit: u64,
    high: u64,
    /// `_`, `.`, `+`, `/` and `-`.
    joiner: u64,
    space: u64,
    backslash: u64,
    rare: u64,
}

impl Triggers {
    pub fn new() -> Box<Self> {
        let bits = || Bits([0; WINDOW / 8 + 8]);
        let positions = || Positions { list: [0; WINDOW + BLOCK], count: 0 };
        Box::new(Self {
            bytes: [0; WINDOW + 8],
            symbols: [0; WINDOW + 8],
            digits: bits(),
            alphanumerics: bits(),
            maybe_base64: bits(),
            words: positions(),
            numbers: positions(),
            starts: positions(),
            origin: 0,
        })
    }

    /// Finds the triggers in `text[from..to]`, which is at most a [`STRIPE`].
    pub fn find(&mut self, level: Level, rules: &RuleSet, text: &[u8], from: usize, to: usize) {
        let length = to - from;
        let (before, copied) = (from.min(BLOCK), (text.len() - from).min(length + TOKEN_LENGTH));
        self.bytes[..BLOCK].fill(b'\n');
        self.bytes[BLOCK - before..BLOCK + copied]
            .copy_from_slice(&text[from - before..from + copied]);
        self.bytes[BLOCK + copied..][..TOKEN_LENGTH + 1].fill(b'\n');
        self.origin = from.wrapping_sub(BLOCK);
        dispatch!(level, simd => {
            self.list(simd, rules, length);
            self.sift(rules);
        });
    }

    /// The ends of words that the lexicon may hold.
    pub fn words(&self) -> impl Iterator<Item = usize> {
        self.words.iter().map(|last| self.origin.wrapping_add(last + 1))
    }

    /// The ends of numbers that may have a known shape.
    pub fn numbers(&self, rules: &RuleSet) -> impl Iterator<Item = Hit> {
        self.numbers.iter().map(|last| Hit {
            at: self.origin.wrapping_add(last + 1),
            buckets: shape_buckets(rules, &self.digits, &self.alphanumerics, last),
        })
    }

    pub fn starts(&self, rules: &RuleSet) -> impl Iterator<Item = Hit> {
        self.starts.iter().map(|at| Hit {
            at: self.origin.wrapping_add(at),
            buckets: start_buckets(rules, &self.bytes, &self.maybe_base64, at),
        })
    }

    #[inline(always)]
    fn list<S: Simd>(&mut self, simd: S, rules: &RuleSet, length: usize) {
        (self.words.count, self.numbers.count, self.starts.count) = (0, 0, 0);
        let rare = u8x64::block_splat(u8x16::from_slice(simd, &rules.starts.rare_bytes));
        let mut previous = self.classify(simd, rare, 0);
        let mut this = self.classify(simd, rare, 1);
        let mut in_capitalised = previous.capitalised_ends(0, false).1;
        for block in 1..=length.div_ceil(BLOCK).min(STRIPE / BLOCK) {
            let next = self.classify(simd, rare, block + 1);
            // The class of the byte `by` places before or after each position.
            let before = |class: fn(&Classes) -> u64, by: u32| {
                class(&this) << by | class(&previous) >> (64 - by)
            };
            let after = |class: fn(&Classes) -> u64, by: u32| {
                class(&this) >> by | class(&next) << (64 - by)
            };
            let ahead = |class: fn(&Classes) -> u64| {
                u128::from(class(&this)) | u128::from(class(&next)) << 64
            };

            let follows_alnum = before(Classes::alnum, 1);
            let is_word = before(|c| c.letter() | c.joiner, 1) | (this.upper & !follows_alnum);
            let stops = !after(Classes::alpha, 1) & !(this.high & after(|c| c.high, 1));
            let hump = after(|c| c.upper, 1) & (!this.upper | after(|c| c.lower, 2));
            let words = this.letter() & is_word & (stops | hump);

            let numbers = this.digit
                & !after(|c| c.digit, 1)
                & (!after(Classes::alpha, 1) | before(|c| c.joiner, 2));

            let tokens =
                this.alnum() & !follows_alnum & over_token(ahead(Classes::token), |a, b| a & b);
            let capitalised_ends;
            (capitalised_ends, in_capitalised) =
                this.capitalised_ends(previous.letter() >> 63, in_capitalised);
            let starts = tokens
                | this.rare
                | (this.backslash & after(Classes::token, 1))
                | (this.space & capitalised_ends)
                | (this.high & before(|c| c.digit, 1));

            let wanted = !0 >> (block * BLOCK).saturating_sub(length);
            self.maybe_base64.set(block, tokens & over_token(ahead(|c| c.upper), |a, b| a | b));
            self.words.push(simd, block, words & wanted);
            self.numbers.push(simd, block, numbers & wanted);
            self.starts.push(simd, block, starts & wanted);
            (previous, this) = (this, next);
        }
    }

    #[inline(always)]
    fn classify<S: Simd>(&mut self, simd: S, rare: u8x64<S>, block: usize) -> Classes {
        let start = block * BLOCK % WINDOW;
        let load = |start: usize| u8x64::from_slice(simd, &self.bytes[start..start + BLOCK]);
        let splat = |byte: u8| u8x64::splat(simd, byte);
        let table = |bytes: &[u8; 16]| u8x64::block_splat(u8x16::from_slice(simd, bytes));
        let (bytes, earlier) = (load(start), load(start.saturating_sub(1)));
        let column = bytes & splat(15);
        let is_escape = earlier.simd_eq(splat(b'\\'))
            & bytes.simd_eq(
                table(b"\x01\0r\0t\0\0\0\0\0\0\0\0\0n\0").swizzle_dyn_within_blocks(column),
            );
        let bytes = is_escape.select(splat(b'\n'), bytes);
        let within = |first: u8, last: u8| (bytes - splat(first)).simd_le(splat(last - first));
        let (lower, upper, high) =
            (within(b'a', b'z'), within(b'A', b'Z'), bytes.simd_ge(splat(0x80)));
        let row = table(&[1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0])
            .swizzle_dyn_within_blocks(bytes >> 4);
        let is_in = |set: u8x64<S>| (set.swizzle_dyn_within_blocks(column) & row).simd_ne(splat(0));
        let symbols = (lower | upper).select(bytes & splat(31), bytes & splat(0x80));
        let classes = Classes {
            lower: lower.to_bitmask(),
            upper: upper.to_bitmask(),
            digit: within(b'0', b'9').to_bitmask(),
            high: high.to_bitmask(),
            joiner: is_in(table(&JOINERS)).to_bitmask(),
            space: bytes.simd_eq(splat(b' ')).to_bitmask(),
            backslash: bytes.simd_eq(splat(b'\\')).to_bitmask(),
            rare: is_in(rare).to_bitmask(),
        };
        symbols.store_slice(&mut self.symbols[start..start + BLOCK]);
        self.digits.set(block, classes.digit);
        self.alphanumerics.set(block, classes.alnum());
        classes
    }

    #[inline(always)]
    fn sift(&mut self, rules: &RuleSet) {
        let Self { bytes, symbols, digits, alphanumerics, maybe_base64, .. } = self;
        self.words.retain(|last| {
            let first = last.wrapping_sub(3) % WINDOW;
            rules.word_filter.may_hold(u32::from_le_bytes(four(symbols, first)), bytes[first + 4])
        });
        self.numbers.retain(|last| shape_buckets(rules, digits, alphanumerics, last) != 0);
        self.starts.retain(|at| start_buckets(rules, bytes, maybe_base64, at) != 0);
    }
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

impl Classes {
    #[inline(always)]
    fn alpha(&self) -> u64 {
        self.lower | self.upper
    }

    #[inline(always)]
    fn letter(&self) -> u64 {
        self.alpha() | self.high
    }

    #[inline(always)]
    fn alnum(&self) -> u64 {
        self.alpha() | self.digit
    }

    #[inline(always)]
    fn token(&self) -> u64 {
        self.alnum() | self.joiner
    }

    /// Adding a word's first bit to the letters carries it to just past the word's end.
    #[inline(always)]
    fn capitalised_ends(&self, follows_letter: u64, carry: bool) -> (u64, bool) {
        let firsts = (self.upper | self.high) & !(self.letter() << 1 | follows_letter);
        let (sum, carry) = self.letter().carrying_add(firsts, carry);
        (sum & !self.letter(), carry)
    }
}

impl Positions {
    #[inline(always)]
    fn push<S: Simd>(&mut self, simd: S, block: usize, mask: u64) {
        let offsets =
            u8x64::from_fn(simd, |lane| lane as u8).compress(mask8x64::from_bitmask(simd, mask));
        let (first, second) = offsets.widen();
        let base = u16x32::splat(simd, (block * BLOCK) as u16);
        let free = &mut self.list[self.count % WINDOW..][..BLOCK];
        (first + base).store_slice(&mut free[..32]);
        if mask.count_ones() > 32 {
            (second + base).store_slice(&mut free[32..]);
        }
        self.count += mask.count_ones() as usize;
    }

    #[inline(always)]
    fn retain(&mut self, is_kept: impl Fn(usize) -> bool) {
        let mut kept = 0;
        for index in 0..self.count.min(WINDOW) {
            let position = self.list[index];
            self.list[kept % WINDOW] = position;
            kept += usize::from(is_kept(usize::from(position)));
        }
        self.count = kept;
    }

    fn iter(&self) -> impl Iterator<Item = usize> {
        self.list[..self.count].iter().map(|&position| usize::from(position))
    }
}

impl Bits {
    #[inline(always)]
    fn set(&mut self, block: usize, mask: u64) {
        self.0[block * 8 % (WINDOW / 8)..][..8].copy_from_slice(&mask.to_le_bytes());
    }

    #[inline(always)]
    fn sixteen_from(&self, first: usize) -> u16 {
        (u32::from_le_bytes(four(&self.0, first % WINDOW / 8)) >> (first % 8)) as u16
    }
}

/// Combines each bit with the following ones, over the length of a token.
#[inline(always)]
fn over_token(bits: u128, combine: impl Fn(u128, u128) -> u128) -> u64 {
    [1, 2, 4, TOKEN_LENGTH - 8].into_iter().fold(bits, |bits, by| combine(bits, bits >> by)) as u64
}

#[inline(always)]
fn shape_buckets(rules: &RuleSet, digits: &Bits, alphanumerics: &Bits, last: usize) -> u64 {
    let first = last.wrapping_sub(15);
    rules.shapes.candidates(digits.sixteen_from(first), alphanumerics.sixteen_from(first))
}

#[inline(always)]
fn start_buckets(rules: &RuleSet, bytes: &[u8; WINDOW + 8], maybe_base64: &Bits, at: usize) -> u64 {
    rules.starts.candidates(four(bytes, at % WINDOW))
        | (u64::from(maybe_base64.sixteen_from(at) & 1) * bucket::BASE64)
}

#[inline(always)]
fn four(bytes: &[u8], at: usize) -> [u8; 4] {
    bytes[at..at + 4].try_into().expect("the range is four long")
}
