//! The SIMD pass: finds the few positions at which a detector has anything to look at.
//!
//! The masks of `classes.rs` become lists of positions, and small tables sift the lists without a branch.
//! `reference.rs` says the same a byte at a time.

use std::cell::Cell;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};

use super::classes::{Classes, Marks, high_columns};
use super::masks::{BLOCK, WINDOW};
use super::memo::{ENDING, Memo};
use super::positions::{Positions, Verdicts};
use crate::rules::RuleSet;
use crate::rules::lexicon::{MAX_SEPARATORS, possible_followers};
use crate::rules::starts::{AFTER, BEFORE, TOKEN_LENGTH, bucket};
use crate::rules::word_filter::{Automaton, column};
use crate::syntax::bytes::Around;

pub(super) const STRIPE: usize = WINDOW - 2 * BLOCK;

/// The last look at a word reads this many bytes, which may hold other words of a phrase.
const PHRASE: usize = 11;

/// A window as the word filter reads it, between blocks of padding.
type Columns = [u8; BLOCK + WINDOW + BLOCK];

/// A window, after the byte that precedes it.
type Source = [u8; 1 + WINDOW + 8];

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
    /// For a scan of decoded text, while this one is lent out.
    next_spare: Option<Box<Self>>,
}

thread_local! {
    static SPARE: Cell<Option<Box<Triggers>>> = const { Cell::new(None) };
}

#[repr(C, align(64))]
struct Lists {
    columns: Columns,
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

impl Triggers {
    /// A thread's scanners share this memory, and what it has learned of words.
    #[inline]
    pub fn lend(scan: impl FnOnce(&mut Self)) {
        let mut triggers = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(Self::new);
        // During the thread's teardown there is nowhere to keep it.
        let _ = SPARE.try_with(|spare| spare.set(triggers.next_spare.take()));
        scan(&mut triggers);
        let _ = SPARE.try_with(|spare| {
            triggers.next_spare = spare.take();
            spare.set(Some(triggers));
        });
    }

    #[cold]
    fn new() -> Box<Self> {
        let lists = Lists {
            columns: [0; _],
            memo: Memo::EMPTY,
            classes: Classes::default(),
            marks: Marks::default(),
            words: Positions::EMPTY,
            numbers: Positions::EMPTY,
            starts: Positions::EMPTY,
            unsifted: [Positions::EMPTY; 2],
            verdicts: [0; _],
            origin: 0,
        };
        Box::new(Self { padded: [b'\n'; _], lists, next_spare: None })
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
                let around = (text.get(at.wrapping_sub(BEFORE)..).and_then(<[u8]>::first_chunk))
                    .copied()
                    .unwrap_or_else(|| std::array::from_fn(|place| text.back(at + place, BEFORE)));
                handle(Trigger::Start(Hit {
                    at,
                    buckets: start_buckets(rules, &around, marks, start),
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
        let is_first = self.origin.wrapping_add(BLOCK) == 0;
        let (last, rare, width) = (length.div_ceil(BLOCK), rules.starts.rare_bytes, S::u8s::LEN);
        // A short text is mostly what lies around it, which need not be read.
        let (first, end) = (usize::from(is_first), BLOCK + length + TOKEN_LENGTH + 1);
        if is_first {
            self.classes.clear_context();
            self.columns[BLOCK..][..BLOCK].fill(column::BREAK);
        }
        for start in
            (first * BLOCK / width..end.min(WINDOW).div_ceil(width)).map(|part| part * width)
        {
            let columns = self.classes.classify(simd, &rare, start, &source[start..][..=width]);
            columns.store_slice(&mut self.columns[BLOCK + start..][..width]);
        }
        for block in
            (first..end.min(WINDOW).div_ceil(BLOCK)).filter(|&block| self.classes.has_high(block))
        {
            for start in (0..BLOCK / width).map(|part| block * BLOCK + part * width) {
                let room = &mut self.columns[BLOCK + start..][..width];
                let high = high_columns(simd, &source[start..][..width + 2]);
                (S::u8s::from_slice(simd, room) | high).store_slice(room);
            }
        }
        self.classes.mark_context(&mut self.marks);
        for previous in (0..last).step_by(S::u64s::LEN) {
            self.classes.mark(simd, previous, &mut self.marks);
        }
        for mask in [&mut self.marks.words, &mut self.marks.numbers, &mut self.marks.starts] {
            mask.set_block(last, mask.block(last) & !0 >> (last * BLOCK - length));
        }
    }

    #[inline(always)]
    fn sift<S: Simd>(&mut self, simd: S, rules: &RuleSet, source: &Source, length: usize) {
        let Self { columns, memo, marks, verdicts, unsifted: [all, fewer], .. } = self;
        let (blocks, filter) = (length.div_ceil(BLOCK), rules.word_filter.automaton());
        let ending = |last: usize| *array::<ENDING>(columns, BLOCK + last + 2 - ENDING);
        all.fill_dense(simd, &marks.words, blocks);
        fewer.sift(simd, all, verdicts, |last| !memo.has_ruled_out(ending(last)));
        all.sift(
            simd,
            fewer,
            verdicts,
            #[inline(always)]
            |last| {
                let state =
                    filter.read::<{ ENDING - 1 }>(array(columns, BLOCK + last + 2 - ENDING));
                let next = column::FOLLOWERS[usize::from(columns[BLOCK + last + 1])];
                let is_possible = filter.followers(state) & next != 0;
                memo.note(ending(last), is_possible);
                is_possible
            },
        );
        self.words.sift(
            simd,
            all,
            verdicts,
            #[inline(always)]
            |last| {
                let followers = phrase_followers(simd, filter, columns, last);
                followers & possible_followers(source[last + 2]) != 0
            },
        );

        all.fill::<3>(&marks.numbers, blocks);
        self.numbers.sift(simd, all, verdicts, |last| {
            shape_buckets(rules, marks, last)
                & rules.shapes.allowing_thirteenth(source[last.wrapping_sub(11) % WINDOW])
                != 0
        });
        all.fill::<4>(&marks.starts, blocks);
        self.starts.sift(simd, all, verdicts, |at| {
            start_buckets(rules, array(source, (1 + at).wrapping_sub(BEFORE) % WINDOW), marks, at)
                != 0
        });
    }
}

/// The automaton passes over any number of separators, where a phrase has only a few in a row.
#[inline(always)]
fn phrase_followers<S: Simd>(simd: S, filter: Automaton<'_>, columns: &Columns, last: usize) -> u8 {
    let before = u8x16::load_array_ref(simd, array(columns, BLOCK + last + 1 - 16));
    let blanks = (before.simd_eq(column::BLANK) | before.simd_eq(column::DIGIT)).to_bitmask()
        >> (16 - PHRASE);
    let has_gap = (0..=MAX_SEPARATORS).fold(!0, |run, by| run & blanks >> by) != 0;
    let state = filter.read::<PHRASE>(array(columns, BLOCK + last + 1 - PHRASE));
    filter.followers(std::hint::select_unpredictable(
        has_gap,
        filter.step(state, column::BREAK),
        state,
    ))
}

#[inline(always)]
fn shape_buckets(rules: &RuleSet, marks: &Marks, last: usize) -> u64 {
    let first = last.wrapping_sub(15);
    rules.shapes.candidates(marks.digit_or_dot.sixteen_from(first), marks.alnum.sixteen_from(first))
}

#[inline(always)]
fn start_buckets(rules: &RuleSet, around: &[u8; BEFORE + AFTER], marks: &Marks, at: usize) -> u64 {
    rules.starts.candidates(around) | (u64::from(marks.maybe_base64.has(at)) * bucket::BASE64)
}

#[inline(always)]
fn array<const N: usize>(bytes: &[u8], start: usize) -> &[u8; N] {
    bytes[start..].first_chunk().expect("the buffers have room past the window")
}

#[test]
fn no_spelling_of_a_phrase_is_sifted_out() {
    use crate::rules::lexicon::follower;
    use crate::syntax::letters::{UNACCENTED, letter_before};

    let rules = crate::Redactor::default().rules;
    let (mut random, mut triggers, mut needed) = (fastrand::Rng::with_seed(3), Triggers::new(), 0);
    let contexts: [&[u8]; 16] = [
        b"",
        b" ",
        b"    ",
        b"x",
        b"X",
        b"7",
        b"\"",
        b"\\n",
        b"x\x96",
        b"\xC3\xA9\x96",
        b"\xE9",
        "│".as_bytes(),
        "é".as_bytes(),
        "ł".as_bytes(),
        "ạ".as_bytes(),
        "×".as_bytes(),
    ];
    for entry in rules.lexicon.entries().iter().cycle().take(60_000) {
        let mut text =
            [b" ".repeat(random.usize(..80)), contexts[random.usize(..contexts.len())].to_vec()]
                .concat();
        for &letter in &entry.letters {
            let accented = (0..64).filter(|&index| UNACCENTED[usize::from(index)] == letter);
            match (random.u8(..16), random.choice(accented.collect::<Vec<u8>>())) {
                (0, Some(index)) => text.extend([0xC3, 0x80 + index]),
                (1, Some(index)) => text.push(0xC0 + index),
                (2, _) => text.extend([letter, 0xCC, 0x81]),
                (3, _) => text.extend([&b"_ 1-"[random.usize(..4)..], &[letter]].concat()),
                (4 | 5, _) => text.push(letter.to_ascii_uppercase()),
                _ => text.push(letter),
            }
        }
        let end = text.len();
        text.extend(
            ["", "=", " a", " A", "_", "1", "Ab", "\",\"", "+", "É"][random.usize(..10)].bytes(),
        );
        let next = follower(&text, end);
        let wakes = rules.lexicon.waking_at(&text, end, next).any(|phrase| {
            phrase.followers(&text, letter_before(&text, phrase.start).is_some()) & next != 0
        });
        triggers.find(crate::simd::level(), &rules, &text, 0, text.len());
        if wakes && triggers.lists.marks.words.has(BLOCK + end - 1) {
            let mut is_kept = false;
            triggers.for_each(&rules, &text, |trigger| {
                is_kept |= matches!(trigger, Trigger::Word(at) if at == end)
            });
            assert!(is_kept, "{}", text.escape_ascii());
            needed += 1;
        }
    }
    assert!(needed > 10_000, "{needed}");
}
