//! Tells from a word's last bytes whether the lexicon may hold it: an automaton that runs backwards without a branch.

use std::fmt;

use super::lexicon::{ANY, Entry, Lexicon, is_separator};
use crate::syntax::letters::{UNACCENTED, is_continuation};

/// No more letters of a phrase than this are read.
const DEPTH: usize = 8;
/// A step gives the next state, and below it the followers before which a phrase has just been found.
const SHIFT: u32 = ANY.count_ones();
const STATES: usize = 1 << (16 - SHIFT);
/// The state in which no phrase can be found any more, and the first one.
const DEAD: usize = 0;
const ROOT: usize = 1;

/// A small letter's column is its place in the alphabet, so text in lower case reads one cache line of each row.
const ROW: usize = 64;
const BREAK: usize = 0;
const SEPARATOR: usize = 27;
const BEYOND_ASCII: usize = 28;
/// The first byte of most accented letters in UTF-8, and `Ã` in Latin-1.
const LEAD: usize = 29;
/// The first byte of any other letter, whose later bytes have been read as something else.
const RARE_LEAD: usize = 30;
const CAPITAL: usize = 32;
/// The columns of the bytes that end these letters, when they have an accent.
const ACCENTED: [(u8, usize); 6] =
    [(b'a', 31), (b'c', 59), (b'e', 60), (b'i', 61), (b'o', 62), (b'u', 63)];
/// So many words are read in step, since each byte waits for a load that the one before has chosen.
pub(crate) const BATCH: usize = 8;

static COLUMNS: [u8; 256] = {
    let (mut table, mut index) = ([0; 256], 0);
    while index < 256 {
        table[index] = match index as u8 {
            byte @ b'a'..=b'z' => byte & 31,
            byte @ b'A'..=b'Z' => (byte & 31) + CAPITAL as u8,
            byte if is_separator(byte) => SEPARATOR as u8,
            byte @ 0x80..0xC0 => accented_column(UNACCENTED[byte as usize - 0x80]) as u8,
            0xC3 => LEAD as u8,
            0xC4..=0xC6 | 0xCC | 0xE1 => RARE_LEAD as u8,
            0xC0.. => BEYOND_ASCII as u8,
            _ => BREAK as u8,
        };
        index += 1;
    }
    table
};

const fn accented_column(plain: u8) -> usize {
    let mut rest = ACCENTED.as_slice();
    while let [(letter, column), later @ ..] = rest {
        if *letter == plain {
            return *column;
        }
        rest = later;
    }
    BEYOND_ASCII
}

pub(crate) struct WordFilter {
    steps: Box<[[u16; ROW]; STATES]>,
}

/// The followers that matter at a state.
#[derive(Clone, Copy, Default)]
struct Wakes {
    /// Those of the phrase that is whole here, when it starts with a capital, after no letter, and after one.
    capitalised: u8,
    apart: u8,
    glued: u8,
    /// Those of every phrase here or beyond.
    any: u8,
    has_children: bool,
}

impl WordFilter {
    pub fn of(lexicon: &Lexicon) -> Self {
        let steps = vec![[0; ROW]; STATES].try_into().expect("it has that length");
        let (mut filter, mut wakes) = (Self { steps }, vec![Wakes::default(); ROOT + 1]);
        lexicon.entries().iter().for_each(|entry| filter.insert(entry, &mut wakes));
        (DEAD..wakes.len()).for_each(|state| filter.complete(state, &wakes));
        filter
    }

    /// For each word, the followers before which a phrase may end with its bytes: all, if they are too few to tell.
    #[inline(always)]
    pub fn followers<const N: usize>(&self, words: [&[u8; N]; BATCH]) -> [u8; BATCH] {
        let (mut steps, mut found) = ([(ROOT << SHIFT) as u16; BATCH], [0; BATCH]);
        for place in (0..N).rev() {
            for lane in 0..BATCH {
                let column = usize::from(COLUMNS[usize::from(words[lane][place])]);
                steps[lane] = self.steps[usize::from(steps[lane] >> SHIFT)][column % ROW];
                found[lane] |= steps[lane] as u8;
            }
        }
        for lane in 0..BATCH {
            let is_open =
                (usize::from(steps[lane] >> SHIFT) != DEAD) | is_continuation(words[lane][0]);
            found[lane] = (found[lane] & ANY) | (ANY * u8::from(is_open));
        }
        found
    }

    fn insert(&mut self, entry: &Entry, wakes: &mut Vec<Wakes>) {
        let any = entry.wakes_apart | entry.wakes_at_hump | entry.wakes_glued;
        if any == 0 {
            return;
        }
        let mut state = ROOT;
        for (depth, letter) in entry.letters.iter().rev().enumerate() {
            wakes[state].any |= any;
            let child = &mut self.steps[state][usize::from(letter & 31)];
            if *child == 0 && (depth == DEPTH || wakes.len() == STATES) {
                // The rest of the phrase is taken on trust.
                let Wakes { capitalised, glued, .. } = &mut wakes[state];
                (*capitalised, *glued) = (*capitalised | any, *glued | any);
                return;
            }
            if *child == 0 {
                *child = wakes.len() as u16;
                wakes.push(Wakes::default());
            }
            wakes[state].has_children = true;
            state = usize::from(*child);
        }
        let here = &mut wakes[state];
        (here.any, here.capitalised) = (here.any | any, here.capitalised | any);
        here.apart |= entry.wakes_in_lower_case;
        here.glued |= entry.wakes_glued;
    }

    /// Turns a state's children into its whole row.
    fn complete(&mut self, state: usize, wakes: &[Wakes]) {
        let (row, here) = (&mut self.steps[state], wakes[state]);
        for letter in 1..=26 {
            let (child, there) = (row[letter] << SHIFT, wakes[usize::from(row[letter])]);
            row[letter] = child | u16::from(there.glued);
            row[letter + CAPITAL] = child | u16::from(there.capitalised);
        }
        for (letter, column) in ACCENTED {
            // The byte may also end something that is no letter.
            row[column] = row[usize::from(letter & 31) + CAPITAL] | u16::from(here.apart);
        }
        row[LEAD] = (state << SHIFT) as u16 | u16::from(wakes[usize::from(row[1] >> SHIFT)].any);
        row[RARE_LEAD] = ANY.into();
        row[BEYOND_ASCII] = here.any.into();
        row[BREAK] = here.apart.into();
        let next = if here.has_children { state } else { DEAD };
        row[SEPARATOR] = (next << SHIFT) as u16 | u16::from(here.apart);
    }
}

impl fmt::Debug for WordFilter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("WordFilter").finish_non_exhaustive()
    }
}

#[test]
fn no_spelling_of_a_phrase_is_filtered_out() {
    let rules = crate::Redactor::default().rules;
    let mut random = fastrand::Rng::with_seed(3);
    let contexts = ["", " ", "x", "X", "7", "\"", "│", "é", "ł", "ạ"];
    for entry in rules.lexicon.entries().iter().cycle().take(40_000) {
        let mut text =
            format!("            {}", contexts[random.usize(..contexts.len())]).into_bytes();
        for &letter in &entry.letters {
            let accented = (0..64).filter(|&index| UNACCENTED[usize::from(index)] == letter);
            match (random.u8(..12), random.choice(accented.collect::<Vec<u8>>())) {
                (0, Some(index)) => text.extend([0xC3, 0x80 + index]),
                (1, Some(index)) => text.push(0xC0 + index),
                (2, _) => text.extend([letter, 0xCC, 0x81]),
                (3, _) => text.extend([b'_', letter]),
                (4 | 5, _) => text.push(letter.to_ascii_uppercase()),
                _ => text.push(letter),
            }
        }
        let phrases = rules.lexicon.waking_at(&text, text.len());
        let needed = phrases.fold(0, |needed, phrase| needed | phrase.followers(&text));
        let short = rules.word_filter.followers::<7>([text.last_chunk().unwrap(); BATCH]);
        let long = rules.word_filter.followers::<12>([text.last_chunk().unwrap(); BATCH]);
        assert_eq!(short[0] & long[0] & needed, needed, "{}", text.escape_ascii());
    }
}
