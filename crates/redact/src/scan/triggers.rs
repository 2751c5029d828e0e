//! The SIMD pass: finds the few positions at which a detector has anything to look at.
//!
//! The masks of `classes.rs` become lists of positions, and small tables sift the lists without a branch.
//! `reference.rs` says the same a byte at a time.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x64, u8x64, u16x32, u64x8};

use super::classes::{BLOCK, BLOCKS, Classes, LANES, Marks, Mask};
use super::memo::{LONG_BEFORE, Memo, SHORT};
use crate::rules::starts::{TOKEN_LENGTH, bucket};
use crate::rules::{RuleSet, set_bits};
use crate::syntax::bytes::Around;

/// A stripe with a block of context on each side.
const WINDOW: usize = BLOCKS * BLOCK;
pub(super) const STRIPE: usize = WINDOW - 2 * BLOCK;

/// Up to this many positions, setting up vectors costs more than it saves.
const FEW: usize = 12;

/// A window, after the byte that precedes it.
type Source = [u8; 1 + WINDOW + 4];

pub(super) enum Trigger {
    /// The end of a word that the lexicon may hold.
    Word(usize),
    /// The end of a number that may have a known shape.
    Number(Hit),
    Start(Hit),
}

/// A position in the text, and the buckets of rules that may apply there.
#[derive(Clone, Copy, Default)]
pub(super) struct Hit {
    pub at: usize,
    pub buckets: u64,
}

pub(super) struct Triggers {
    /// Stands in for the text where a window would run over its ends.
    padded: Source,
    lists: Lists,
}

#[repr(C, align(64))]
struct Lists {
    /// The window with all digits alike and escapes blanked, after a block of padding.
    plain: [u8; BLOCK + WINDOW + BLOCK],
    memo: Memo,
    classes: Classes,
    marks: Marks,
    words: Positions,
    numbers: Positions,
    starts: Positions,
    unsifted: [Positions; 2],
    verdicts: Verdicts,
    /// The position in the text of the window's first byte.
    origin: usize,
}

type Verdicts = [u8; WINDOW + BLOCK];

struct Positions {
    list: [u16; WINDOW + BLOCK],
    count: usize,
}

impl Triggers {
    pub fn new() -> Box<Self> {
        let positions = || Positions { list: [0; WINDOW + BLOCK], count: 0 };
        let lists = Lists {
            plain: [0; _],
            memo: Memo::new(),
            classes: Classes::default(),
            marks: Marks::default(),
            words: positions(),
            numbers: positions(),
            starts: positions(),
            unsifted: [positions(), positions()],
            verdicts: [0; _],
            origin: 0,
        };
        Box::new(Self { padded: [b'\n'; _], lists })
    }

    /// Finds the triggers in `text[from..to]`, which is at most a [`STRIPE`].
    pub fn find(&mut self, level: Level, rules: &RuleSet, text: &[u8], from: usize, to: usize) {
        let length = to - from;
        let source = text
            .get(from.wrapping_sub(1 + BLOCK)..)
            .and_then(<[u8]>::first_chunk)
            .unwrap_or_else(|| {
                let (before, copied) =
                    (from.min(BLOCK), (text.len() - from).min(length + TOKEN_LENGTH));
                let window = &mut self.padded[1..];
                window[..BLOCK].fill(b'\n');
                window[BLOCK - before..BLOCK + copied]
                    .copy_from_slice(&text[from - before..from + copied]);
                window[BLOCK + copied..][..TOKEN_LENGTH + 1].fill(b'\n');
                &self.padded
            });
        let lists = &mut self.lists;
        lists.memo.switch_to(rules);
        lists.origin = from.wrapping_sub(BLOCK);
        dispatch!(level, simd => {
            lists.mark(simd, rules, source, length);
            lists.sift(simd, rules, source, length);
        });
    }

    /// Calls `handle` for each trigger, in the order of the text.
    #[inline(always)]
    pub fn for_each(&self, rules: &RuleSet, text: &[u8], mut handle: impl FnMut(Trigger)) {
        let Lists { words, numbers, starts, marks, origin, .. } = &self.lists;
        let mut taken = [0; 3];
        loop {
            let (word, number, start) =
                (words.get(taken[0]), numbers.get(taken[1]), starts.get(taken[2]));
            if number < word && number <= start {
                handle(Trigger::Number(Hit {
                    at: origin.wrapping_add(number + 1),
                    buckets: shape_buckets(rules, marks, number),
                }));
                taken[1] += 1;
            } else if start < word {
                let at = origin.wrapping_add(start);
                let next = text[at..]
                    .first_chunk()
                    .copied()
                    .unwrap_or_else(|| std::array::from_fn(|place| text.at(at + place)));
                handle(Trigger::Start(Hit {
                    at,
                    buckets: start_buckets(rules, next, marks, start),
                }));
                taken[2] += 1;
            } else if word < WINDOW {
                handle(Trigger::Word(origin.wrapping_add(word + 1)));
                taken[0] += 1;
            } else {
                return;
            }
        }
    }
}

impl Lists {
    #[inline(always)]
    fn mark<S: Simd>(&mut self, simd: S, rules: &RuleSet, source: &Source, length: usize) {
        let (last, rare) = (length.div_ceil(BLOCK), rules.starts.rare_bytes);
        for block in 0..(last + 2).min(BLOCKS) {
            let start = block * BLOCK;
            let plain = self.classes.classify(simd, &rare, block, &source[start..][..=BLOCK]);
            plain.store_slice(&mut self.plain[BLOCK + start..][..BLOCK]);
        }
        self.classes.mark_context(&mut self.marks);
        for first in (1..last + 1).step_by(LANES) {
            self.classes.mark(simd, first, &mut self.marks);
        }
    }

    #[inline(always)]
    fn sift<S: Simd>(&mut self, simd: S, rules: &RuleSet, source: &Source, length: usize) {
        let Self { plain, memo, marks, verdicts, unsifted: [all, doubtful], .. } = self;
        let short = |last: usize| array(plain, BLOCK + last + 2 - SHORT);
        let long = |last: usize| array(plain, BLOCK + last + 1 - LONG_BEFORE);
        all.fill(simd, &mut marks.words, length);
        doubtful.sift(simd, all, verdicts, |last| !memo.has_ruled_out(short(last)));
        all.sift(simd, doubtful, verdicts, |last| memo.passes_glance(rules, short(last)));
        self.words.sift(simd, all, verdicts, |last| memo.may_hold(rules, long(last)));

        all.fill(simd, &mut marks.numbers, length);
        self.numbers.sift(simd, all, verdicts, |last| {
            shape_buckets(rules, marks, last)
                & rules.shapes.allowing_thirteenth(source[last.wrapping_sub(11) % WINDOW])
                != 0
        });
        all.fill(simd, &mut marks.starts, length);
        self.starts.sift(simd, all, verdicts, |at| {
            start_buckets(rules, array(source, 1 + at), marks, at) != 0
        });
    }
}

impl Positions {
    /// Lists the bits of a stripe of `length` bytes.
    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, mask: &mut Mask, length: usize) {
        let last = length.div_ceil(BLOCK);
        mask.0[last] &= !0 >> (last * BLOCK - length);
        let mut count = 0;
        for first in (1..last + 1).step_by(64) {
            // Half the blocks have no number, and half no start.
            let mut occupied = 0;
            for offset in (0..64.min(last + 1 - first)).step_by(LANES) {
                let masks = u64x8::from_slice(simd, &mask.0[first + offset..][..LANES]);
                occupied |= masks.simd_ne(u64x8::splat(simd, 0)).to_bitmask() << offset;
            }
            for block in set_bits(occupied & !0 >> (first + 63).saturating_sub(last))
                .map(|offset| first + offset)
            {
                count += self.list_block(simd, count, block, mask.0[block % BLOCKS]);
            }
        }
        self.count = count;
    }

    /// Writes the block's positions from `count` on, and returns how many there are.
    #[inline(always)]
    fn list_block<S: Simd>(&mut self, simd: S, count: usize, block: usize, bits: u64) -> usize {
        let offsets =
            u8x64::from_fn(simd, |lane| lane as u8).compress(mask8x64::from_bitmask(simd, bits));
        let base = u16x32::splat(simd, (block * BLOCK) as u16);
        let free = &mut self.list[count % WINDOW..][..BLOCK];
        (offsets.split().0.widen().0 + base.split().0).store_slice(&mut free[..16]);
        if bits.count_ones() > 16 {
            let (first, second) = offsets.widen();
            (first + base).store_slice(&mut free[..32]);
            (second + base).store_slice(&mut free[32..]);
        }
        bits.count_ones() as usize
    }

    #[inline(always)]
    fn sift<S: Simd>(
        &mut self,
        simd: S,
        all: &Self,
        verdicts: &mut Verdicts,
        mut is_kept: impl FnMut(usize) -> bool,
    ) {
        if all.count <= FEW {
            self.count = 0;
            for &position in &all.list[..all.count] {
                self.list[self.count] = position;
                self.count += usize::from(is_kept(usize::from(position) % WINDOW));
            }
            self.list[self.count] = u16::MAX;
            return;
        }
        // Verdicts go to places known beforehand. A store whose address awaited one would hold up every later load
        // on machines that forbid speculative store bypass, as most sandboxes do.
        let total = all.count.min(WINDOW);
        for (verdict, &position) in verdicts.iter_mut().zip(&all.list[..total]) {
            *verdict = is_kept(usize::from(position) % WINDOW).into();
        }
        let mut count = 0;
        for first in (0..total).step_by(BLOCK) {
            let flags =
                u8x64::from_slice(simd, &verdicts[first..][..BLOCK]).simd_ne(u8x64::splat(simd, 0));
            let mut kept = flags.to_bitmask() & !0 >> (first + BLOCK).saturating_sub(total);
            while kept != 0 {
                self.list[count % WINDOW] = all.list[first + kept.trailing_zeros() as usize];
                (count, kept) = (count + 1, kept & (kept - 1));
            }
        }
        self.list[count % WINDOW] = u16::MAX;
        self.count = count;
    }

    /// One past the last of a sifted list lies beyond the window.
    #[inline(always)]
    fn get(&self, index: usize) -> usize {
        self.list[index % WINDOW].into()
    }
}

#[inline(always)]
fn shape_buckets(rules: &RuleSet, marks: &Marks, last: usize) -> u64 {
    let first = last.wrapping_sub(15);
    rules.shapes.candidates(marks.digit_or_dot.sixteen_from(first), marks.alnum.sixteen_from(first))
}

#[inline(always)]
fn start_buckets(rules: &RuleSet, next: [u8; 4], marks: &Marks, at: usize) -> u64 {
    let is_base64 = marks.maybe_base64.0[at % WINDOW / BLOCK] >> (at % BLOCK) & 1;
    rules.starts.candidates(next) | (is_base64 * bucket::BASE64)
}

#[inline(always)]
fn array<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
    *bytes[start..].first_chunk().expect("the buffers have room past the window")
}
