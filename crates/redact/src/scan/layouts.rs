//! Values known by their place: in an HL7 segment, a record of fixed width, or an error's text.

use std::ops::Range;

use super::Pass;
use crate::rules::RuleId;
use crate::rules::field::Claim;
use crate::rules::layouts::Segment;
use crate::syntax::bytes::{Around, follows_alnum, is_backslash, is_digit};
use crate::syntax::key::Key;
use crate::syntax::letters::is_continuation;
use crate::syntax::lines::ends_any_line;
use crate::syntax::quote::is_between_strings;
use crate::syntax::tokens::is_among;
use crate::{Field, ValueKind};

/// A record is noticed at a capital after this many digits.
pub(super) const RECORD_DIGITS: usize = 13;
const MAX_SEGMENT: usize = 32 << 10;
const MAX_RECORD: usize = 1024;
/// How far a message may reach before and after its cue.
const AROUND_CUE: (usize, usize) = (768, 4096);

/// What ends the name of an index, after its column's.
const INDEX_ENDINGS: [&str; 9] = ["key", "unique", "uniq", "uk", "uq", "idx", "index", "ix", "un"];

impl Pass<'_> {
    /// The letters of a segment's name end at `end`.
    pub(super) fn segment(&mut self, end: usize) {
        let (text, rules) = (self.text, self.rules);
        let bar = end + usize::from(is_digit(text.at(end)));
        if !matches!(text.at(bar), b'|' | b'.') || bar < self.state.done.record {
            return;
        }
        let mut segments = rules.layouts.segments.iter();
        let Some(segment) = segments.find(|segment| text.has_before(bar, segment.name.as_bytes()))
        else {
            return;
        };
        let name = bar - segment.name.len();
        if text[bar] == b'.' {
            return self.numbered_field(segment, bar + 1);
        }
        // `PID|USER|COMMAND` is a header, and `1|PID|x` a row.
        let first_field =
            &text[bar + 1..text.until(bar + 9).skip(bar + 1, |byte| byte > b' ' && byte != b'|')];
        let is_word = first_field.len() > 2 && first_field.iter().all(u8::is_ascii_alphabetic);
        if follows_alnum(text, name) || text.back(name, 1) == b'|' || is_word {
            return;
        }
        // Some loggers drop the carriage returns.
        let is_next_segment = |at: usize| {
            text.at(at + 4) == b'|'
                && text[at] == b' '
                && rules.layouts.segments.iter().any(|next| text.has(at + 1, next.name.as_bytes()))
        };
        let line = text.until(line_end(text, bar, MAX_SEGMENT, is_next_segment));
        self.state.done.record = line.len();
        // A row of numbers under `PID|CPU|MEM` has neither components nor empty fields.
        if !line[bar..].windows(2).any(|pair| pair[1] == b'^' || pair == b"||") {
            return;
        }
        let (mut start, mut number) = (bar + 1, 1);
        for &(wanted, rule) in &segment.fields {
            while number < wanted {
                (start, number) = (line.skip(start, |byte| byte != b'|') + 1, number + 1);
            }
            if start < line.len() {
                self.cell_alone(Field::certain(rule), start..line.skip(start, |byte| byte != b'|'));
            }
        }
    }

    /// HL7's XML and the engines that route it name a field by its number: `<PID.5>`, `"PID.5":`.
    fn numbered_field(&mut self, segment: &Segment, start: usize) {
        let end = self.text.until(start + 2).skip(start, is_digit);
        let number =
            str::from_utf8(&self.text[start..end]).ok().and_then(|number| number.parse().ok());
        let field = segment.fields.iter().find(|(known, _)| Some(*known) == number);
        if let Some((&(_, rule), key)) = field.zip(Key::ending_at(self.text, end)) {
            self.keyed_value(Field::certain(rule), &key);
        }
    }

    /// A capital at `letter` follows many digits.
    pub(super) fn fixed_record(&mut self, letter: usize) {
        let (text, rules) = (self.text, self.rules);
        if letter < self.state.done.record {
            return;
        }
        let start_of = |column: usize| {
            (letter + 1).checked_sub(column).filter(|&start| !follows_alnum(text, start))
        };
        let Some((record, start)) = rules.layouts.records.iter().find_map(|record| {
            let start = start_of(record.letter)?;
            record
                .start
                .at(text, start..text.len().min(start + MAX_RECORD))
                .map(|_| (record, start))
        }) else {
            return;
        };
        let line = text.until(line_end(text, letter, MAX_RECORD, |_| false));
        // An accented letter takes one column, and in UTF-8 two bytes.
        let is_utf8 = str::from_utf8(&line[start..]).is_ok();
        let mut columns =
            (start..line.len()).filter(|&at| !(is_utf8 && is_continuation(line[at]))).peekable();
        let mut column = 1;
        let mut place = |wanted: usize| {
            while column < wanted && columns.next().is_some() {
                column += 1;
            }
            columns.peek().copied().unwrap_or(line.len())
        };
        for &([first, last], rule) in &record.fields {
            let field = place(first)..place(last + 1);
            // A mask or an escape has another width than what it stands for.
            if text[letter.min(field.start)..field.end]
                .iter()
                .any(|byte| matches!(byte, b'[' | b'\\'))
            {
                return;
            }
            self.state.done.record = field.end;
            // Banks put different things in some places.
            let value = &text[field.clone()];
            let is_other = !self.rules[rule].stands_for.is_empty()
                && value.len() < 16
                && value.iter().any(u8::is_ascii_lowercase);
            if !is_other && !value.iter().all(|byte| matches!(byte, b'0' | b' ')) {
                self.cell_alone(Field::certain(rule), self.without_padding(rule, field));
            }
        }
    }

    /// A CPF in a field of 14 or 15 digits has zeros before it, which are no part of it.
    fn without_padding(&self, rule: RuleId, field: Range<usize>) -> Range<usize> {
        let zeros_end = self.text.until(field.end).skip(field.start, |byte| byte == b'0');
        let documents = [11, 14].map(|length| field.end.saturating_sub(length)..field.end);
        let is_document = |document: &Range<usize>| {
            (field.start..=zeros_end).contains(&document.start)
                && self.rules.stand_in(rule, &self.text[document.clone()]).is_some()
        };
        documents.into_iter().find(is_document).unwrap_or(field)
    }

    /// A cue of the message with this index ends at `at`.
    pub(super) fn message(&mut self, index: usize, at: usize) {
        let (text, message) = (self.text, &self.rules.layouts.messages[index]);
        self.state.messages.resize(self.rules.layouts.messages.len(), 0);
        if at < self.state.messages[index] {
            return;
        }
        let (before, after) = AROUND_CUE;
        let end = text.until(at + 2 * after).line_end(at);
        let mut start = at.saturating_sub(before);
        self.state.messages[index] = end.min(at + after);
        if message.literal.find(&text[start..end]).is_none() {
            return;
        }
        while let Some(found) = message.pattern.within(text, start..end) {
            start = found.whole.end;
            // One that ended before this cue had a cue of its own.
            if found.whole.end + 32 < at || is_between_strings(text, &found.value) {
                continue;
            }
            let keys = found.key.map(|key| &text[key]);
            if message.is_list {
                self.quoted_list(keys, found.value);
            } else {
                let field = keys.map_or(self.rules.unnamed_field(), |key| self.quoted_field(key));
                self.cell_alone(field, found.value);
            }
        }
    }

    fn quoted_list(&mut self, keys: Option<&[u8]>, values: Range<usize>) {
        let text = self.text;
        let commas =
            || memchr::memmem::find_iter(&text[values.clone()], b", ").map(|at| values.start + at);
        let fields: Vec<Field> = match keys {
            Some(keys) => {
                keys.split(|&byte| byte == b',').map(|key| self.quoted_field(key)).collect()
            }
            None => vec![self.rules.unnamed_field(); commas().count() + 1],
        };
        if fields.len() != commas().count() + 1 {
            // A value holds a comma, so there is no telling them apart.
            let field = fields.into_iter().find(|field| !field.is_plain());
            self.cell_alone(field.unwrap_or_default(), values);
            return;
        }
        let mut start = values.start;
        for (field, end) in fields.into_iter().zip(commas().chain([values.end])) {
            let is_row_number = keys.is_none()
                && start == values.start
                && end - start < 8
                && text[start..end].iter().copied().all(is_digit);
            if !is_row_number {
                self.cell_alone(field, start..end);
            }
            start = end + 2;
        }
    }

    /// `key` may be a path, or the name of an index such as `users_phone_unique`.
    fn quoted_field(&self, mut key: &[u8]) -> Field {
        for _ in 0..3 {
            let field = self.rules.field(key, false);
            let last = key.skip_back(key.len(), key.len(), |byte| !matches!(byte, b'_' | b'.'));
            let is_ending =
                is_among(&key[last..], &INDEX_ENDINGS) || key[last..].iter().copied().any(is_digit);
            match field.claim {
                // Nothing but the message can vouch for a `name` here.
                Some((rule, Claim::Generic)) if self.rules[rule].kind() == ValueKind::Name => {
                    return Field { claim: Some((rule, Claim::Likely)), ..field };
                }
                _ if field.is_certain() || !is_ending || last == 0 => return field,
                _ => key = &key[..last - 1],
            }
        }
        Field::PLAIN
    }
}

/// The end of the line that holds `from`, escaped or not, or of a string around it, or the first that `is_end`.
fn line_end(text: &[u8], from: usize, most: usize, is_end: impl Fn(usize) -> bool) -> usize {
    let most = text.len().min(from + most);
    let ends = |&at: &usize| {
        is_end(at) || ends_any_line(text, at) || (text[at] == b'"' && text.at(at + 1) == b' ')
    };
    let end = (from..most).find(ends).unwrap_or(most);
    text.skip_back(end, end - from, is_backslash)
}
