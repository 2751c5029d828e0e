//! What a word from the lexicon sets off: a key, a label in prose, a cue for a name or a pattern.

use super::Pass;
use crate::ValueKind;
use crate::rules::lexicon::{follower, role};
use crate::rules::person::Cue;
use crate::rules::{RuleId, is_label_byte};
use crate::syntax::bytes::{Around, is_alnum, is_digit, is_line_end};
use crate::syntax::key::{MAX_KEY, is_key_byte};
use crate::syntax::letters::{letter_at, letter_before, letters_end, starts_word};
use crate::syntax::quote::{Quote, ends_json_string};
use crate::syntax::set::set;

/// A label reaches over this many words, and this many bytes, to its value.
const LABEL_WORDS: usize = 5;
const LABEL_REACH: usize = 64;
const MAX_LABELLED: usize = 96;

const STARTING_ROLES: u32 = role::PRIVATE_KEY
    | role::RESOURCE_TYPE
    | role::SEGMENT
    | role::DEFINITION
    | role::INSERTED_ROWS
    | role::COPIED_ROWS
    | role::PARAMETERS
    | role::COLUMNS
    | role::QUOTED_PRINTABLE;

impl Pass<'_> {
    pub(super) fn word(&mut self, end: usize) {
        let (text, rules) = (self.text, self.rules);
        // A private key's header may be the value, or its first line, with the key itself on the lines below.
        if end <= self.state.done.token.max(self.state.done.value) && !text.has(end, b"-----") {
            return;
        }
        if text.at(end) == b'>'
            && text.has_before(text.skip_back_long(end, MAX_KEY, set!(is_key_byte)), b"</")
        {
            return;
        }
        let next = follower(text, end);
        let (mut roles, mut label, mut is_keyword, mut cue_of) = (0, None, false, &[][..]);
        let (mut is_certain, mut message, mut start) = (false, None, end);
        for phrase in rules.lexicon.waking_at(text, end, next) {
            let (entry, follows_letter) =
                (phrase.entry, letter_before(text, phrase.start).is_some());
            if phrase.followers(text, follows_letter) & next == 0 {
                continue;
            }
            is_certain |= entry.key.is_some();
            if follows_letter {
                // One word may come between, as in `nomedamae`.
                let before = |end| rules.lexicon.ending_at(text, end);
                let follows_key = || {
                    before(phrase.start).any(|word| {
                        word.entry.is_key()
                            || (word.entry.has(role::AFFIX)
                                && before(word.start).any(|word| word.entry.is_key()))
                    })
                };
                is_keyword |= entry.is_key() || starts_word(text, phrase.start) || follows_key();
                roles |= entry.roles & role::COLUMNS;
            } else {
                is_keyword |=
                    entry.is_key() || entry.is_slot() || entry.has(role::PERSON | role::PARTY);
                roles |= entry.roles;
                start = if entry.has(STARTING_ROLES) { phrase.start } else { start };
                message = entry.message.or(message);
                label = entry.label.or(label);
                cue_of = if entry.cue_of.is_empty() { cue_of } else { &entry.cue_of };
            }
        }
        let is_known =
            is_keyword || roles != 0 || label.is_some() || !cue_of.is_empty() || message.is_some();
        if !is_known
            || letter_at(text, end).is_some_and(|letter| !letter.upper)
            || self.is_in_mask(end)
        {
            return;
        }
        if roles & STARTING_ROLES != 0 {
            self.start_detectors(roles, start, end);
        }
        if let Some(message) = message {
            self.message(message, end);
        }
        if is_keyword && self.keyed(end, is_certain) {
            return;
        }
        for &rule in cue_of {
            // `TokenFilter` announces no secret.
            if text.at(end).is_ascii_alphabetic()
                && rules[rule].built_in
                && rules[rule].kind() == ValueKind::Secret
            {
                continue;
            }
            self.wake(rule, end);
        }
        if let Some(rule) = label {
            self.labelled(rule, end);
        }
        if roles & role::FAMILY != 0 {
            self.name_before(end);
        }
        let is_unit = roles & role::MEASURE != 0 && !text.has_before(end, b"Ms");
        if roles & (role::PERSON | role::PARTY | role::TITLE) != 0 && !is_unit {
            self.name_after(end, if roles & role::TITLE != 0 { Cue::Title } else { Cue::Word });
        }
    }

    /// The phrase at `start..end` has these roles.
    fn start_detectors(&mut self, roles: u32, start: usize, end: usize) {
        let has = |role: u32| roles & role != 0;
        if has(role::PRIVATE_KEY) {
            self.private_key(end);
        }
        if has(role::RESOURCE_TYPE) {
            self.clinical_resource(end);
        }
        if has(role::SEGMENT) {
            self.segment(end);
        }
        if has(role::DEFINITION) {
            self.table_definition(start, end);
        }
        if has(role::INSERTED_ROWS) {
            self.inserted_rows(start, end);
        }
        if has(role::COPIED_ROWS) {
            self.copy_statement(start, end);
        }
        if has(role::PARAMETERS) {
            self.parameters(start, end);
        }
        if has(role::QUOTED_PRINTABLE) {
            self.quoted_printable(end);
        }
        if has(role::COLUMNS) {
            self.announced_names(end);
        }
    }

    /// Looks for the label's value among the next few words: "CPF do titular é 529…".
    fn labelled(&mut self, rule: RuleId, label_end: usize) {
        let text = self.text;
        if letter_at(
            text,
            label_end + usize::from(matches!(text.at(label_end), b'_' | b'-' | b'.')),
        )
        .is_some()
        {
            return;
        }
        let (near, mut at, mut words) = (text.until(label_end + LABEL_REACH), label_end, 0);
        // Every built-in value has a digit, and looking for one is far cheaper than trying the pattern at each word.
        let first_digit = near.skip_long(at, set!(|byte| !is_digit(byte) & (byte != b'\n')));
        if self.rules[rule].built_in && !is_digit(text.at(first_digit)) {
            return;
        }
        while words < LABEL_WORDS {
            while !is_alnum(near.at(at)) && letter_at(near, at).is_none() {
                let byte = near.at(at);
                let leaves_field = matches!(byte, b';' | b'{' | b'}' | b'\\' | b'<')
                    || (byte == b'=' && words > 0);
                let opens_string = byte == b'\\' && Quote::at(text, at).is_some();
                if is_line_end(byte)
                    || (leaves_field && !opens_string)
                    || ends_json_string(text, at)
                    || self.rules.mask_end(text, at).is_some()
                {
                    return;
                }
                // "(11) 9…", "+55…" and "***.456…" start before their first digit.
                if matches!(byte, b'(' | b'+' | b'*')
                    && text.back(at, 1) != b'*'
                    && self.labelled_list(rule, at, words)
                {
                    return;
                }
                at += 1;
            }
            let end = letters_end(near, at);
            if self.labelled_list(rule, at, words)
                || is_digit(text.at(end))
                || self.ends_label_reach(end)
            {
                return;
            }
            // Articles and prepositions do not use up the reach.
            words += usize::from(words < 2 || end - at > 3);
            at = end;
        }
    }

    /// Takes the value at `start`, and any that a list adds to it.
    fn labelled_list(&mut self, rule: RuleId, mut start: usize, words_before: usize) -> bool {
        let (text, first) = (self.text, start);
        let Some(pattern) = &self.rules[rule].labelled else { return false };
        while let Some(found) = pattern.at(text, start..text.len().min(start + MAX_LABELLED)) {
            let end = found.whole.end;
            let goes_on = matches!(text.at(end), b'-' | b'.' | b':' | b'/')
                && is_alnum(text.at(end + 1))
                && !text.at(end + 1).is_ascii_lowercase();
            // A year or a count is too easily near a label.
            let is_too_weak = found.whole.len() <= 5 && (words_before > 1 || start > first);
            let has_unit = text.at(end) == b' '
                && self.rules.lexicon.roles_at(text, letters_end(text.until(end + 16), end + 1))
                    & role::MEASURE
                    != 0;
            if goes_on || is_too_weak || has_unit {
                break;
            }
            self.found_keyed(rule, found.value);
            let Some(joint) = [", ", " e ", " and ", " ou ", " or ", " / "]
                .iter()
                .find(|joint| text.has(end, joint.as_bytes()))
            else {
                return true;
            };
            start = end + joint.len();
            if start - first > 8 * MAX_LABELLED {
                break;
            }
        }
        start > first
    }

    /// Whether the word that ends here is another label, or announces some other kind of number.
    fn ends_label_reach(&self, end: usize) -> bool {
        let phrases = self.rules.lexicon.ending_at(self.text, end);
        phrases.filter(|phrase| starts_word(self.text, phrase.start)).any(|phrase| {
            phrase.entry.label.is_some() || phrase.entry.has(role::MEASURE | role::REFERENCE)
        })
    }

    fn is_in_mask(&self, end: usize) -> bool {
        is_label_byte(self.text.back(end, 1)) && {
            let start = self.text.skip_back_long(end, 32, set!(is_label_byte));
            start > 0 && self.rules.mask_end(self.text, start - 1).is_some()
        }
    }
}
