//! Finds people's names in prose: after a cue, or where capitalised words follow one another.

use std::ops::Range;

use super::Pass;
use super::span::Basis;
use crate::ValueKind;
use crate::rules::dictionary::Listed;
use crate::rules::name_word::Word;
use crate::rules::person::{self, Cue};
use crate::rules::spec::Detector;
use crate::syntax::bytes::{Around, is_digit};
use crate::syntax::letters::{letter_at, letters_end, letters_start, plain_letters};
use crate::syntax::quote::Quote;

/// So many of a row's last masks are looked through for a name.
const CELLS: usize = 16;

impl Pass<'_> {
    /// A capitalised word ends at `end`, and another follows a space, a comma or a dot.
    pub(super) fn name_around(&mut self, end: usize) {
        let text = self.text;
        if end <= self.state.done.name.max(self.state.done.value) {
            return;
        }
        if self.is_in_named_cell(end) {
            return;
        }
        let start = letters_start(text, end);
        let word = &text[start..end];
        if word == b"Ms" {
            return self.name_after(end, Cue::Title);
        }
        let listed = Listed::of(word);
        let is_dotted = text.at(end) == b'.';
        if listed.is_office() && (is_dotted || !listed.is_given()) {
            return self.name_in_prose(end + 1 + usize::from(is_dotted), Cue::Office);
        }
        // Vietnamese names lose their accents in the lists, and a lone letter is an initial.
        let is_plain = !listed.may_be_name() && word.is_ascii() && word.len() > 1;
        let is_abbreviation = word.len() == 1 && text.back(start, 1) == b'.';
        if is_plain || is_abbreviation || listed.is_namesake() {
            return;
        }
        let cue = if follows_office(text, start) { Cue::Office } else { Cue::None };
        self.name_in_prose(start, cue);
    }

    /// Whether a table masks a whole cell around `at` as a name, which prose could not make any longer.
    fn is_in_named_cell(&mut self, at: usize) -> bool {
        if !self.state.tables.is_open() {
            return false;
        }
        let text = self.text;
        self.table_rows(at);
        let is_wall = |byte: u8| matches!(byte, b';' | b',' | b'\t' | b'|' | b'"' | b'\n' | b'\r');
        let name = self.state.spans.iter().rev().take(CELLS).find(|span| {
            (span.start..span.end).contains(&at)
                && self.rules[span.rule].kind() == ValueKind::Name
                && is_wall(text.back(span.start, 1))
                && is_wall(text.at(span.end))
                && (text.at(span.end) != b',' || person::past_spaces(text, span.end + 1).is_none())
        });
        name.inspect(|name| self.state.done.name = name.end - 1).is_some()
    }

    fn name_in_prose(&mut self, start: usize, cue: Cue) {
        let Some(end) = person::name_end(self.text, start, cue) else { return };
        let name = person::name_start(self.text, start)..end;
        let is_thing = is_named_by_word_before(self.text, name.clone())
            || (cue == Cue::None && is_place_or_firm(self.text, name.clone()));
        if !is_thing {
            self.found_name(name.start, name.end);
        }
    }

    /// A family name ends at `end`, and a hyphenated given name may precede it.
    pub(super) fn name_before(&mut self, end: usize) {
        let text = self.text;
        let syllable = letters_start(text, letters_start(text, end).saturating_sub(1));
        if text.back(syllable, 1) == b'-' {
            let start = letters_start(text, syllable - 1);
            if let Some(end) = person::name_end(text, start, Cue::None) {
                self.found_name(start, end);
            }
        }
    }

    pub(super) fn name_after(&mut self, cue_end: usize, cue: Cue) {
        let text = self.text;
        let is_filler = |byte| {
            matches!(byte, b' ' | b':' | b'\'' | b'[' | b'(' | b',')
                || (byte == b'.' && cue == Cue::Title)
        };
        let mut start = text.until(cue_end + 4).skip(cue_end, is_filler);
        if !text.at(start).is_ascii() {
            start = person::past_spaces(text, start).unwrap_or(start);
        }
        start += Quote::at(text, start).filter(|_| start > cue_end).map_or(0, Quote::width);
        if let Some(end) = person::name_end(text, start, cue).filter(|_| start > cue_end) {
            self.found_name(start, end);
        }
    }

    fn found_name(&mut self, start: usize, end: usize) {
        self.state.done.name = self.state.done.name.max(end);
        if let Some(rule) = self.rules.detector(Detector::PersonName) {
            self.found(rule, start..end, Basis::Bare);
        }
    }
}

/// Whether what precedes the name gives it to a saint, a law, an institution or a town: "Fundação Oswaldo Cruz",
/// "Governador Valadares", "comarca de Teófilo Otoni".
fn is_named_by_word_before(text: &[u8], name: Range<usize>) -> bool {
    let previous = word_before(text, name.start);
    if is_one_of(&text[previous.clone()], &["de"]) {
        let seat = word_before(text, previous.start);
        return is_one_of(&text[seat], &["comarca", "municipio", "prefeitura"]);
    }
    // Unicode's `ARABIC LETTER ALEF MAKSURA`.
    if matches!(&text[previous.clone()], b"LETTER" | b"CHARACTER" | b"SIGN" | b"LIGATURE") {
        return true;
    }
    is_capitalised(text, &previous)
        && (Listed::of(&text[previous.clone()]).is_namesake()
            || Listed::of(&text[previous.start..name.end]).is_place())
}

/// "Montes Claros", "Morgan Stanley", "Carnegie Mellon University".
fn is_place_or_firm(text: &[u8], name: Range<usize>) -> bool {
    let whole = Listed::of(&text[name.clone()]);
    if whole.is_term() {
        return true;
    }
    // Many people are called as João Pessoa is, so such a town needs more to show it.
    if Word::at(text, name.start).is_some_and(Word::is_sure_given) {
        return whole.is_place()
            && (is_one_of(&text[word_before(text, name.start)], &["em", "in"])
                || is_before_state(text, name.end));
    }
    let next = name.end + 1..letters_end(text.until(name.end + 16), name.end + 1);
    let has_ending = text.at(name.end) == b' '
        && is_capitalised(text, &next)
        && Listed::of(&text[next]).is_namesake_ending();
    whole.is_place() || has_ending
}

/// Whether "/PB" or " - PB" follows.
fn is_before_state(text: &[u8], end: usize) -> bool {
    let state = text.until(end + 3).skip(end, |byte| matches!(byte, b' ' | b'-' | b'/'));
    state > end
        && letters_end(text.until(state + 3), state) == state + 2
        && text.at(state + 1).is_ascii_uppercase()
}

fn is_capitalised(text: &[u8], word: &Range<usize>) -> bool {
    !word.is_empty() && letter_at(text, word.start).is_some_and(|letter| letter.upper)
}

/// The letters that end one space before `start`, which may be none.
pub(super) fn word_before(text: &[u8], start: usize) -> Range<usize> {
    let end = text.skip_back(start, 1, |byte| byte == b' ');
    letters_start(text, end)..end
}

/// Whether "Min. ", "relator: ", "Des.(a) " or the like ends at `start`.
fn follows_office(text: &[u8], start: usize) -> bool {
    let is_filler = |byte| matches!(byte, b' ' | b'.' | b':');
    let mut end = text.skip_back(start, 4, is_filler);
    for ending in ["(s)", "(S)", "(a)", "(A)", "ª"] {
        if text.has_before(end, ending.as_bytes()) {
            end = text.skip_back(end - ending.len(), 1, is_filler);
        }
    }
    let office = letters_start(text, end);
    // "5 min" is a duration.
    let is_unit = &text[office..end] == b"min"
        && is_digit(text.back(text.skip_back(office, 1, |byte| byte == b' '), 1));
    !is_unit && Listed::of(&text[office..end]).is_office()
}

/// Compares without case or accents.
pub(super) fn is_one_of(word: &[u8], words: &[&str]) -> bool {
    words.iter().any(|known| plain_letters(word).eq(known.bytes()))
}
