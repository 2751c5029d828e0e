//! Walks what lies in brackets: JSON at any depth of escaping, Python reprs, Rust's `Debug`, Java's `toString`.

use super::Pass;
use super::lookalikes::SCHEMA_TYPES;
use super::scope::Stop;
use crate::rules::RuleId;
use crate::rules::likeness::is_mere_flag;
use crate::syntax::bytes::{
    Around, control_sequence_end, is_backslash, is_blank, is_digit, is_escape_letter, is_line_end,
};
use crate::syntax::key::{Key, MAX_KEY, is_key_byte};
use crate::syntax::lines::{Breaks, Prefix};
use crate::syntax::margin::{Margin, follows_omission};
use crate::syntax::quote::{Quote, ends_json_string};
use crate::syntax::value::{is_null, starts_key};

/// Another writer's lines are passed over, up to this many in a row and this long.
const MAX_STRAYS: u8 = 64;
const MAX_STRAY_LINE: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Brackets {
    depth: usize,
    /// The quote of the scope's key. One with fewer backslashes ends the string that holds the scope.
    level: Option<Quote>,
    takes: Takes,
    /// Set if it is printed a member to a line.
    lines: Option<Lines>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Takes {
    Everything,
    /// A secret's struct holds kinds and handles too, which have no quotes.
    Strings,
    /// In source code and schemas, only strings that are plainly data.
    Data,
}

#[derive(Clone, Copy, PartialEq)]
struct Lines {
    /// What a logger wrote before the line that opened it.
    prefix: Option<Prefix>,
    /// Another writer's lines since the last of its own.
    strays: u8,
}

impl Brackets {
    pub fn opening_at(text: &[u8], bracket: usize, level: Option<Quote>, takes: Takes) -> Self {
        let is_last = is_line_end(text.at(bracket + 1)) && takes != Takes::Data;
        Self { depth: 0, level, takes, lines: is_last.then(|| Lines::of(text, bracket)) }
    }

    /// The rest of the object that has this key.
    pub fn around(text: &[u8], key: &Key, level: Option<Quote>) -> Self {
        let lines = key.column(text).map(|_| Lines { prefix: None, strays: 0 });
        Self { depth: 1, level, takes: Takes::Everything, lines }
    }
}

impl Lines {
    /// The prefix is what stands before the indentation of the line that holds `at`.
    fn of(text: &[u8], at: usize) -> Self {
        let margin = Margin::before(text, at);
        let words = Breaks::RAW.line_start(text, at).and_then(|start| {
            let indentation = text[start..at]
                .windows(3)
                .rposition(|three| three[0] != b' ' && three[1..] == *b"  ")?;
            let has_more = margin.is_none_or(|(_, content)| start + indentation >= content);
            Prefix::of(&text[start..=start + indentation]).filter(|_| has_more)
        });
        Self { prefix: words.or(margin.map(|(margin, _)| Prefix::Margin(margin))), strays: 0 }
    }
}

impl Pass<'_> {
    pub(super) fn walk_brackets(
        &mut self,
        rule: RuleId,
        scope: &mut Brackets,
        mut at: usize,
    ) -> Stop {
        let text = self.text;
        while at < self.limit {
            if at > 0 && is_line_end(text[at - 1]) && !is_line_end(text[at]) {
                let Some(own) = scope.own_text(text, at) else { return Stop::Closed(at) };
                at = own;
                if at >= text.len() {
                    break;
                }
            }
            at = match text[at] {
                b'[' if let Some(end) = self.rules.mask_end(text, at) => {
                    match is_cut_short(text, end) {
                        true => return Stop::Closed(end),
                        false => end,
                    }
                }
                0x1B => control_sequence_end(text, at + 1).unwrap_or(at + 1),
                b'{' | b'[' | b'(' => {
                    scope.depth += 1;
                    at + 1
                }
                b'}' | b']' | b')' if scope.depth <= 1 => return Stop::Closed(at + 1),
                b'}' | b']' | b')' => {
                    scope.depth -= 1;
                    at + 1
                }
                b'"' | b'\'' | b'\\' => match Quote::at(text, at) {
                    Some(quote) => match self.string_in_brackets(rule, scope, quote, at) {
                        Some(end) => end,
                        None => return Stop::Closed(at),
                    },
                    None => {
                        let end = text.skip(at, is_backslash);
                        end + usize::from(is_escape_letter(text, end))
                    }
                },
                0..=b' ' | b',' | b':' | b'=' | b'>' | b';' => at + 1,
                _ => {
                    let end = self.word_in_brackets(rule, scope, at);
                    if is_cut_short(text, end) {
                        return Stop::Closed(end);
                    }
                    end
                }
            };
        }
        Stop::Paused(at)
    }

    /// Returns the position past the string, or `None` if the scope ends here.
    fn string_in_brackets(
        &mut self,
        rule: RuleId,
        scope: &mut Brackets,
        quote: Quote,
        at: usize,
    ) -> Option<usize> {
        let (text, start) = (self.text, at + quote.width());
        let is_outer = match scope.level {
            Some(level) => quote.is_outside(level),
            None => ends_json_string(text, start - 1),
        };
        if is_outer {
            return None;
        }
        let closing = self.string_end(rule, quote, start);
        let after = closing.end + if closing.closed { quote.width() } else { 0 };
        let sign = self.past_colours(after);
        let is_key = closing.closed && (text.at(sign) == b':' || text.has(sign, b"=>"));
        let key_end = own_key_end(text, at);
        let is_type = key_end
            .is_some_and(|end| text.has_before(end, b"type") && !is_key_byte(text.back(end, 5)));
        // A JSON Schema describes the field, but `{"type": "string", "value": …}` is the field.
        if is_type && scope.lines.is_some() && SCHEMA_TYPES.contains(&&text[start..closing.end]) {
            scope.takes = Takes::Data;
        }
        let is_value = key_end.is_some_and(|end| text.has_before(end, b"value"));
        let value = &text[start..closing.end];
        let is_taken = match scope.takes {
            _ if is_value => true,
            // A table of error codes may stand under `CreditCard`.
            Takes::Data => self.is_data(rule, value) && !is_short_number(value),
            Takes::Everything | Takes::Strings => !self.names_field(rule, start, value),
        };
        if !is_key && is_taken {
            self.enclosed(rule, key_end, start..closing.end);
        }
        (closing.closed || closing.end == text.len()).then_some(after)
    }

    /// Unquoted text up to punctuation: a key, a type's name, or a value.
    fn word_in_brackets(&mut self, rule: RuleId, scope: &Brackets, start: usize) -> usize {
        let text = self.text;
        let key_end = text.until(start + MAX_KEY).skip(start, is_key_byte);
        let next = text.until(key_end + 2).skip(key_end, is_blank);
        let names_something = matches!(text.at(next), b':' | b'=' | b'{' | b'[')
            || matches!(text.at(key_end), b'(' | b'\'');
        if names_something
            && !text[start].is_ascii_digit()
            && key_end > start
            && (text.at(key_end) != b'\'' || matches!(&text[start..key_end], b"b" | b"u" | b"r"))
        {
            return key_end;
        }
        let mut end = start + 1;
        loop {
            end = text.skip(end, |byte| byte > b' ' && !b",;()[]{}\"\\".contains(&byte));
            if text.at(end) != b' ' || text.at(end + 1) <= b' ' || starts_key(text, end + 1, b"=:")
            {
                break;
            }
            end += 1;
        }
        let value = text[start..end].trim_ascii_end();
        if scope.takes == Takes::Everything
            && !is_null(value)
            && !is_mere_flag(self.rules[rule].kind(), value)
        {
            self.enclosed(rule, own_key_end(text, start), start..start + value.len());
        }
        end
    }

    fn past_colours(&self, mut at: usize) -> usize {
        for _ in 0..4 {
            at = self.text.until(at + 8).skip(at, is_blank);
            match control_sequence_end(self.text, at + 1) {
                Some(end) if self.text.at(at) == 0x1B => at = end,
                _ => break,
            }
        }
        at
    }
}

impl Brackets {
    /// Where to go on in the line at `start`: past its prefix, or at its end if it is another writer's.
    fn own_text(&mut self, text: &[u8], start: usize) -> Option<usize> {
        let Some(lines) = &mut self.lines else {
            return continues_record(text, start).then_some(start);
        };
        let message = lines.prefix.and_then(|prefix| prefix.end(text, start)).unwrap_or(start);
        // After a stray line, an indented one may be its stack trace.
        let first = text.skip(message, is_blank);
        let is_member = b"\"'}]){[".contains(&text.at(first)) || starts_key(text, first, b":=");
        let has_margin = matches!(lines.prefix, Some(Prefix::Margin(_)));
        if has_margin && follows_omission(text, start) {
            return None;
        }
        // Every line has the margin, so it does not show that one belongs.
        let belongs = match has_margin {
            true => message > start && (is_member || is_digit(text.at(first))),
            false => lines.strays == 0 || is_member,
        };
        if continues_record(text, message) && belongs {
            lines.strays = 0;
            return Some(message);
        }
        lines.strays += 1;
        let end = text.until(start + MAX_STRAY_LINE).line_end(start);
        // A record that was cut short is followed by the start of another.
        let opens_record = matches!(text.back(end, 1), b'{' | b'[' | b'(');
        (lines.strays <= MAX_STRAYS && is_line_end(text.at(end)) && !opens_record).then_some(end)
    }
}

fn is_short_number(value: &[u8]) -> bool {
    (5..=6).contains(&value.len()) && value.iter().all(u8::is_ascii_digit)
}

/// A quote straight after a word, or the mask that took its place, closes the string around the scope.
fn is_cut_short(text: &[u8], word_end: usize) -> bool {
    Quote::at(text, word_end)
        .is_some_and(|quote| ends_json_string(text, word_end + quote.width() - 1))
}

/// Whether the line at `start` goes on with a pretty-printed record, rather than following one that was cut short.
fn continues_record(text: &[u8], start: usize) -> bool {
    match text.at(start) {
        b' ' | b'\t' | b'\n' | b'\r' | b'"' | b'\'' | b'}' | b']' | b')' => true,
        0x1B => control_sequence_end(text, start + 1)
            .is_some_and(|end| !text.at(end).is_ascii_alphanumeric() && text.at(end) != 0x1B),
        b'{' | b'[' => is_line_end(text.at(start + 1)),
        _ => false,
    }
}

/// The end of the key whose value starts at `start`.
fn own_key_end(text: &[u8], start: usize) -> Option<usize> {
    let sign = text.skip_back(start, 4, is_blank);
    matches!(text.back(sign, 1), b':' | b'=')
        .then(|| sign - 1 - Quote::before(text, sign - 1).map_or(0, Quote::width))
}
