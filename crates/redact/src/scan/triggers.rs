//! The SIMD pass: finds the few positions at which a detector has anything to look at.
//!
//! The masks of `classes.rs` become lists of positions, and small tables sift the lists without a branch.
//! `reference.rs` says the same a byte at a time.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use super::classes::{BLOCK, BLOCKS, Classes, LANES, Marks, Mask};
use super::memo::{ENDING, Memo};
use crate::rules::RuleSet;
use crate::rules::lexicon::follower;
use crate::rules::starts::{TOKEN_LENGTH, bucket};
use crate::rules::word_filter::BATCH;
use crate::syntax::bytes::Around;

/// A stripe with a block of context on each side.
const WINDOW: usize = BLOCKS * BLOCK;
pub(super) const STRIPE: usize = WINDOW - 2 * BLOCK;

/// Up to this many positions, setting up vectors costs more than it saves.
const FEW: usize = 12;

/// The last look at a word reads this many bytes, which may hold other words of a phrase.
const PHRASE: usize = 12;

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
        dispatch!(level, simd => lists.mark(simd, rules, source, length));
        dispatch!(level, simd => lists.sift(simd, rules, source, length));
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
        let ending = |last: usize| array(plain, BLOCK + last + 2 - ENDING);
        all.fill::<12>(&mut marks.words, length);
        doubtful.sift(simd, all, verdicts, |last| !memo.has_ruled_out(*ending(last)));
        all.sift_batches(
            simd,
            doubtful,
            verdicts,
            #[inline(always)]
            |lasts| memo.judge(rules, lasts.map(ending)),
        );
        self.words.sift_batches(
            simd,
            all,
            verdicts,
            #[inline(always)]
            |lasts| {
                let phrases = lasts.map(|last| array::<PHRASE>(plain, BLOCK + last + 1 - PHRASE));
                let followers = rules.word_filter.followers(phrases);
                std::array::from_fn(|lane| followers[lane] & follower(source, lasts[lane] + 2) != 0)
            },
        );

        all.fill::<3>(&mut marks.numbers, length);
        self.numbers.sift(simd, all, verdicts, |last| {
            shape_buckets(rules, marks, last)
                & rules.shapes.allowing_thirteenth(source[last.wrapping_sub(11) % WINDOW])
                != 0
        });
        all.fill::<4>(&mut marks.starts, length);
        self.starts.sift(simd, all, verdicts, |at| {
            start_buckets(rules, *array(source, 1 + at), marks, at) != 0
        });
    }
}

impl Positions {
    /// Lists the bits of a stripe of `length` bytes. They are written `STEP` at a time, be there so many or not, since a
    /// loop whose end cannot be foreseen costs more.
    #[inline(always)]
    fn fill<const STEP: usize>(&mut self, mask: &mut Mask, length: usize) {
        let last = length.div_ceil(BLOCK).min(BLOCKS - 1);
        mask.0[last] &= !0 >> (last * BLOCK - length);
        let mut count = 0;
        for block in 1..last + 1 {
            let (mut bits, mut free) = (mask.0[block], count);
            count += bits.count_ones() as usize;
            loop {
                for position in &mut self.list[free % WINDOW..][..STEP] {
                    *position = (block * BLOCK) as u16 + bits.trailing_zeros() as u16;
                    bits &= bits.wrapping_sub(1);
                }
                if bits == 0 {
                    break;
                }
                free += STEP;
            }
        }
        self.count = count;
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
        self.keep(simd, all, verdicts);
    }

    /// [`sift`](Self::sift) for a test of several positions at once. The last batch is filled up with stale ones.
    #[inline(always)]
    fn sift_batches<S: Simd>(
        &mut self,
        simd: S,
        all: &Self,
        verdicts: &mut Verdicts,
        mut are_kept: impl FnMut([usize; BATCH]) -> [bool; BATCH],
    ) {
        let batches = all.list.as_chunks::<BATCH>().0.iter().take(all.count.div_ceil(BATCH));
        for (verdicts, positions) in verdicts.as_chunks_mut().0.iter_mut().zip(batches) {
            *verdicts =
                are_kept(positions.map(|position| usize::from(position) % WINDOW)).map(u8::from);
        }
        self.keep(simd, all, verdicts);
    }

    /// Becomes those of `all` whose verdict is not zero.
    #[inline(always)]
    fn keep<S: Simd>(&mut self, simd: S, all: &Self, verdicts: &Verdicts) {
        let (total, mut count) = (all.count.min(WINDOW), 0);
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
fn array<const N: usize>(bytes: &[u8], start: usize) -> &[u8; N] {
    bytes[start..].first_chunk().expect("the buffers have room past the window")
}
