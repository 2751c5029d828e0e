//! Finds people's names in prose: after a cue, or where capitalised words follow one another.

use super::Pass;
use super::span::Basis;
use crate::rules::dictionary::Listed;
use crate::rules::person::{self, Cue};
use crate::rules::spec::Detector;
use crate::syntax::bytes::Around;
use crate::syntax::letters::{letters_start, plain_letters, word_start};
use crate::syntax::quote::Quote;

impl Pass<'_> {
    /// A capitalised word ends at `end` and another follows.
    pub(super) fn name_around(&mut self, end: usize) {
        let text = self.text;
        if end <= self.state.done.name.max(self.state.done.value) {
            return;
        }
        let end = end - if text.has_before(end, "\u{a0}".as_bytes()) { 2 } else { 0 };
        let start = letters_start(text, end);
        if &text[start..end] == b"Ms" {
            return self.name_after(end, Cue::Title);
        }
        if !Listed::of(&text[start..end]).may_be_name() && text[start..end].is_ascii() {
            return;
        }
        if let Some(end) = person::name_end(text, start, Cue::None) {
            self.state.done.name = end;
            let start = person::name_start(text, start);
            // São José dos Campos and Santa Maria Madalena are places.
            let previous = start.saturating_sub(1);
            let is_saint = |saint: &&str| {
                plain_letters(&text[word_start(text, previous)..previous]).eq(saint.bytes())
            };
            if !["sao", "santa", "santo", "san", "saint"].iter().any(is_saint) {
                self.found_name(start, end);
            }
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
        if let Some(rule) = self.rules.detector(Detector::PersonName) {
            self.found(rule, start..end, Basis::Bare);
        }
    }
}
