//! A key with its value beside it and no usual separator: psql's expanded `senha | abc`, pandas's `senha    abc`,
//! redis-cli's numbered lines, and flat lists such as `["senha", "abc1!"]`.

use std::ops::Range;

use super::Pass;
use super::scope::{Scope, Syntax};
use crate::rules::RuleId;
use crate::syntax::bytes::{
    Around, count_digits, is_blank, is_digit, is_escape_letter, is_line_end,
};
use crate::syntax::key::{MAX_KEY, is_key_byte};
use crate::syntax::lines::{Breaks, ends_any_line};
use crate::syntax::quote::Quote;
use crate::syntax::set::set;
use crate::syntax::tokens::is_among;
use crate::syntax::value::token_end;
use crate::{Field, ValueKind};

const MAX_LINE: usize = 1024;
/// How far above a field the heading of its record is looked for.
const HEADING_REACH: usize = 4096;

impl Pass<'_> {
    /// A key's name ends at `end`. Returns whether a value stands beside it.
    pub(super) fn vertical_field(&mut self, end: usize) -> bool {
        let text = self.text;
        let sign = text.until(end + MAX_KEY).skip(end, |byte| byte == b' ');
        let bar = bar_end(text, sign);
        let is_numbered = text.has(end, b"\"\n");
        if bar.is_none() && sign == end && text.at(end) != b'\t' && !is_numbered {
            return false;
        }
        let start = match bar {
            Some(_) => {
                text.skip_back_long(end, MAX_KEY, set!(|byte| is_key_byte(byte) || byte == b' '))
            }
            None => text.skip_back_long(end, MAX_KEY, set!(is_key_byte)),
        };
        let start = start + usize::from(is_escape_letter(text, start));
        let line =
            text.skip_back(start, MAX_KEY, |byte| b" |)\"".contains(&byte) || is_digit(byte));
        if !is_line_end(text.back(line, 1)) && !is_escape_letter(text, line.wrapping_sub(1)) {
            return false;
        }
        let Some(rule) = self.certain_rule(start..end) else { return false };
        if is_numbered {
            if text.has_before(start, b") \"") {
                self.open_scope(Scope { rule, syntax: Syntax::NextLine }, end + 1);
            }
            return false;
        }
        let first = text.skip(bar.unwrap_or(sign), is_blank);
        let most = text.len().min(first + MAX_LINE);
        let ends = |&at: &usize| {
            ends_any_line(text, at) || bar_end(text, at).is_some() || text[at] == b'\t'
        };
        let cell_end = (first..most).find(ends).unwrap_or(most);
        let after = bar_end(text, cell_end).map_or(cell_end, |after| text.skip(after, is_blank));
        if !ends_any_line(text, after) {
            return false;
        }
        // After one blank stands a sentence, unless this is a directive such as `rootpw abc1!`.
        let value = &text[first..cell_end];
        if bar.is_none()
            && first == end + 1
            && text[end] == b' '
            && (self.rules[rule].kind() != ValueKind::Secret
                || value.has_any(b" ")
                || count_digits(value) == 0
                || !self.is_data(rule, value))
        {
            return false;
        }
        let is_in_record =
            bar.is_some() && self.is_in_record(line, rule, text[first..cell_end].trim_ascii());
        let (mut value_start, mut has_value) = (first, false);
        // A transposed table has a value for each record.
        while value_start < cell_end {
            let gap = text[value_start..cell_end].windows(2).position(|pair| pair == b"  ");
            let value = value_start..gap.map_or(cell_end, |gap| value_start + gap);
            value_start = text.skip(value.end, is_blank);
            let is_quoted =
                text[value.start] == b'\'' && text.back(value.end, 1) == b'\'' && value.len() > 1;
            let value = value.start + usize::from(is_quoted)..value.end - usize::from(is_quoted);
            let content = text[value.clone()].trim_ascii();
            has_value |= is_in_record
                || (self.rules.is_evidence(Field::certain(rule), content)
                    && !self.is_part_of_source(rule, value.start, content));
            if !has_value {
                break;
            }
            self.cell_alone(Field::certain(rule), value);
        }
        has_value
    }

    /// A key's name ends at `end`. In a flat list the next item may as well be another name, so it must be plainly data.
    pub(super) fn next_item(&mut self, end: usize) {
        let text = self.text;
        let quote = Quote::at(text, end);
        let comma = end + quote.map_or(0, Quote::width);
        if text.at(comma) != b',' {
            return;
        }
        let name = text.skip_back_long(end, MAX_KEY, set!(is_key_byte));
        let (first, near) =
            (comma + 1 + usize::from(text.at(comma + 1) == b' '), text.until(comma + MAX_LINE));
        let value = match quote {
            Some(quote)
                if Quote::before(text, name).is_some() && Quote::at(text, first) == Some(quote) =>
            {
                first + quote.width()..quote.closing(near, first + quote.width()).end
            }
            None if text[name..end].has_any(b"-") && first > comma + 1 => {
                first..token_end(near, first)
            }
            _ => return,
        };
        let has_digit = text[value.clone()].iter().copied().any(is_digit);
        if has_digit
            && let Some(rule) = self.certain_rule(name..end)
            && self.is_data(rule, &text[value.clone()])
        {
            self.found_keyed(rule, value);
        }
    }

    /// A key's name ends at `end`. If it is an option in a YAML list of arguments, the next item is its value.
    pub(super) fn listed_option(&mut self, end: usize) {
        let text = self.text;
        let after = end + Quote::at(text, end).map_or(0, Quote::width);
        if !is_line_end(text.at(after)) && Breaks::escaped_at(text, after).is_none() {
            return;
        }
        let name = text.skip_back_long(end, MAX_KEY, set!(is_key_byte));
        if text.has(name, b"--")
            && text.has_before(name.saturating_sub(after - end), b"- ")
            && let Some(rule) = self.certain_rule(name..end)
        {
            self.open_scope(Scope { rule, syntax: Syntax::NextLine }, after);
        }
    }

    fn certain_rule(&self, name: Range<usize>) -> Option<RuleId> {
        let field = self.rules.field(&self.text[name], false);
        field.claim.filter(|_| field.is_certain()).map(|(rule, _)| rule)
    }

    /// Whether psql's `-[ RECORD 1 ]` stands above the line, or another field does and this may be a value.
    fn is_in_record(&self, line: usize, rule: RuleId, value: &[u8]) -> bool {
        let above = self.text[line.saturating_sub(HEADING_REACH)..line].trim_ascii_end();
        let mut lines = above.rsplit(|&byte| byte == b'\n');
        let bars = |line: &[u8]| (0..line.len()).filter(|&at| bar_end(line, at).is_some()).count();
        // A manual's table of Markdown describes its fields.
        let is_of_values = |line: &[u8]| {
            let last = line.rsplit(|&byte| byte == b'|').nth(1).unwrap_or_default();
            bars(line) == 3 && is_among(last.trim_ascii(), &["value", "valor"])
        };
        let is_like_this = |above: &[u8]| {
            bars(above) == 1 || (bars(above) == 3 && above.starts_with("│".as_bytes()))
        };
        let is_heading = |line: &[u8]| line.until(32).windows(4).any(|four| four == b"[ RE");
        let may_be_value = self.rules.may_be_value(Field::certain(rule), value)
            && self.rules.field(value, false).is_plain()
            && !is_among(value, &["text", "string", "integer", "date", "varchar"]);
        (may_be_value
            && (lines.clone().next().is_some_and(is_like_this)
                || lines.clone().take_while(|line| bars(line) == 3).any(is_of_values)))
            || lines.find(|line| is_heading(line) || bars(line) == 0).is_some_and(is_heading)
    }
}

fn bar_end(text: &[u8], at: usize) -> Option<usize> {
    match text.get(at..)? {
        [b'|', ..] => Some(at + 1),
        rest => rest.starts_with("│".as_bytes()).then_some(at + "│".len()),
    }
}
