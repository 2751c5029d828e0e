//! `INSERT INTO t (a, b) VALUES (1, 'x')`: each value is judged by its column.

use std::ops::Range;

use super::Pass;
use crate::Field;
use crate::syntax::bytes::{Around, is_alnum, is_backslash, is_blank, is_digit, skip_space};
use crate::syntax::key::{MAX_KEY, is_key_byte};
use crate::syntax::quote::Quote;

const MAX_STATEMENT: usize = 16 << 10;

impl Pass<'_> {
    /// "INSERT INTO" ends at `end`.
    pub(super) fn insert_statement(&mut self, end: usize) {
        if end <= self.state.done.statement {
            return;
        }
        let text = self.text.until(end + MAX_STATEMENT);
        let is_name_byte = |byte| is_key_byte(byte) || b" \"`[]\\".contains(&byte);
        let open = text.until(end + MAX_KEY).skip(end, is_name_byte);
        if text.at(open) != b'(' {
            return;
        }
        let close = text.skip(open + 1, |byte| is_name_byte(byte) || byte == b',');
        self.state.done.statement = close;
        let keyword = skip_space(text, close + 1);
        let has_values =
            text.get(keyword..keyword + 6).is_some_and(|word| word.eq_ignore_ascii_case(b"values"));
        if text.at(close) != b')' || !has_values {
            return;
        }
        // `("cpf", "nome")` is no key with its value.
        self.state.done.key = self.state.done.key.max(close);
        let names = text[open + 1..close].split(|&byte| byte == b',');
        let columns = self.rules.fields(names.map(|name| {
            let start = name.skip(0, |byte| !is_alnum(byte));
            &name[start..name.skip(start, is_key_byte)]
        }));
        let mut at = skip_space(text, keyword + 6);
        while let Some(end) = self.row(text, at, &columns).filter(|&end| text.at(end) == b',') {
            at = skip_space(text, end + 1);
        }
    }

    /// Returns the position past the row that opens at `at`.
    fn row(&mut self, text: &[u8], mut at: usize, columns: &[Field]) -> Option<usize> {
        for (index, &field) in columns.iter().enumerate() {
            if text.at(at) != if index == 0 { b'(' } else { b',' } {
                return None;
            }
            let literal;
            (literal, at) = expression(text, skip_space(text, at + 1))?;
            self.state.done.statement = at;
            if let Some(literal) = literal {
                self.cell_alone(field, literal);
            }
        }
        (text.at(at) == b')').then_some(at + 1)
    }
}

/// The string or number at `start`, if it is one, and the end of the whole expression.
fn expression(text: &[u8], start: usize) -> Option<(Option<Range<usize>>, usize)> {
    let start =
        start + usize::from(matches!(&text[start.min(text.len())..], [b'N' | b'E', b'\'', ..]));
    let (literal, mut at) = match Quote::at(text, start).filter(|quote| quote.mark == b'\'') {
        Some(quote) => {
            let content = start + quote.width();
            let is_empty = text.at(content) == b'\'' && text.at(content + 1) != b'\'';
            let end = if is_empty {
                content
            } else {
                Some(quote.closing(text, content)).filter(|closing| closing.closed)?.end
            };
            (Some(content..end), end + quote.width())
        }
        None => {
            let end = text.skip(start, |byte| is_digit(byte) || byte == b'.');
            (Some(start..end).filter(|_| end > start), end)
        }
    };
    let mut depth = 0_usize;
    loop {
        match text.at(at) {
            b',' | b')' if depth == 0 => return Some((literal, at)),
            b'(' if depth < 4 => depth += 1,
            b')' => depth -= 1,
            byte if byte == b'('
                || byte == b'"'
                || is_backslash(byte)
                || (byte < b' ' && !is_blank(byte)) =>
            {
                return None;
            }
            _ => {}
        }
        at += 1;
    }
}
