//! The values that drivers and servers log after a prepared statement.

use std::ops::Range;

use super::Pass;
use crate::Field;
use crate::scan::columns::Columns;
use crate::scan::listing::Listing;
use crate::scan::tuples::{Layout, Tuples};
use crate::syntax::bytes::{
    Around, is_alnum, is_backslash, is_blank, is_digit, is_escape_letter, is_line_end,
};
use crate::syntax::key::{MAX_KEY, is_key_byte};
use crate::syntax::lines::ends_any_line;
use crate::syntax::quote::Quote;
use crate::syntax::tokens::{Token, Tokens, is_among};

/// How far from its parameters a statement is looked for, and how far they are read on one line.
const REACH: usize = 16 << 10;
const SPRING_INDEX: &[u8] = b" value: column index ";

impl Pass<'_> {
    /// A word such as `parameters` lies at `start..end`.
    pub(in crate::scan) fn parameters(&mut self, start: usize, end: usize) {
        let text = self.text;
        let near = text.until(end + 64);
        let is_sign = |byte| is_blank(byte) || is_backslash(byte) || b"\"':=".contains(&byte);
        let mut first = near.skip(end, is_sign);
        // SQLAlchemy's `[generated in 0.0002s] (…`, and `EXECUTE name (…`.
        if text.back(start, 1) == b'[' && text.at(end) != b':' && text.at(end) != b'=' {
            first = near.skip(near.skip(end, |byte| byte != b']' && byte >= b' ') + 1, is_blank);
        } else if text[start..end].eq_ignore_ascii_case(b"execute") {
            first = near.skip(near.skip(first, is_key_byte), is_blank);
        } else if is_among(&text[start..end], &["varchar", "nvarchar"]) {
            let is_declared =
                text.back(text.skip_back(start.saturating_sub(1), MAX_KEY, is_key_byte), 1) == b'@';
            if is_declared && start >= self.state.sql.lines_read {
                self.declared_parameters(
                    text.skip_back(start, REACH / 4, |byte| byte != b'\'' && byte >= b' '),
                );
            }
            return;
        } else if text.has_before(end, b"executesql") {
            // If the statement has several lines, only a type shows where its parameters are.
            let from = end.max(self.state.sql.trailers_read);
            let line = text.until(text.until(end + REACH).line_end(from));
            self.state.sql.trailers_read = line.len();
            if let Some(quote) = line.get(from..).and_then(|rest| memchr::memmem::find(rest, b"'@"))
            {
                self.declared_parameters(from + quote + 1);
            }
            return;
        } else if text.has(end, SPRING_INDEX) {
            return self.bound_parameter(start, end + SPRING_INDEX.len());
        } else if first == end {
            return;
        } else if text.has(first, b"array{") {
            first += "array".len();
        }
        match text[first.min(text.len())..] {
            _ if self.rules.mask_end(text, first).is_some() => {}
            [b'$', b'1', ..] | [b'[', b'@', ..] => self.numbered_parameters(start, first),
            [b'[' | b'(', b'0'..=b'9', ..]
                if text[start..end].eq_ignore_ascii_case(b"parameter") =>
            {
                self.bound_parameter(start, first + 1);
            }
            [b'[' | b'(', next, ..] if !matches!(next, b']' | b')') => {
                self.listed_parameters(start, end, first)
            }
            [b'{', ..] if is_by_number(text, first) => self.listed_parameters(start, end, first),
            // Drizzle's `params: a,1`.
            [b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'$', ..]
                if &text[start..first] == b"params: "
                    && (is_line_end(text.back(start, 1)) || is_escape_letter(text, start - 1))
                    && self.find_statement(start) =>
            {
                let list = self.rest_of_line(first);
                self.unquoted_parameters(list, b',');
            }
            _ if text.has_before(start, b"==> ") => self.typed_parameters(start, first),
            _ => {}
        }
    }

    /// Ecto and Sequelize put the values straight after the statement. That holds `start`, and is read on from `from`.
    pub(in crate::scan) fn trailing_parameters(&mut self, start: usize, from: usize) {
        let text = self.text;
        if from < self.state.sql.trailers_read {
            return;
        }
        let mut tokens = Tokens::within(text, start, from);
        let starts_value = |at: usize| {
            Quote::at(text, at).is_some()
                || matches!(text.at(at), b'<' | b'~')
                || (is_digit(text.at(at))
                    && b",]\r\n".contains(&text.at(number_or_time_end(text, at))))
                || text.has(at, b"null,")
                || text.has(at, b"nil,")
        };
        let first = loop {
            let (token, at) = (tokens.next(text), tokens.at);
            match token {
                _ if at > from + REACH => break None,
                Token::Open(b'[') if text.back(at, 2) == b' ' && starts_value(at) => {
                    break Some(at - 1);
                }
                Token::Sign(b';')
                    if text.at(at) == b' '
                        && (starts_value(at + 1) || is_by_number(text, at + 1)) =>
                {
                    break Some(at + 1);
                }
                // Rails lists pairs of a name and a value.
                Token::Open(b'[') if text.at(at) == b'[' => break None,
                Token::Sign(b';') | Token::LineEnd | Token::End => break None,
                _ => {}
            }
        };
        self.state.sql.trailers_read = tokens.at;
        let Some(first) = first.filter(|&first| self.state.listings.is_free(first)) else { return };
        if self.find_statement(first)
            && let Some(columns) = Columns::new(self.state.sql.statement.placeholders.clone(), true)
        {
            tokens.at = first;
            let tuples = Tuples::new(tokens, columns, Layout::Flat);
            let is_bare = !matches!(text[first], b'[' | b'{');
            self.walk_listing(Listing::Tuples(if is_bare {
                tuples.without_brackets()
            } else {
                tuples
            }));
        }
    }

    /// SQL Server's `sp_executesql N'…', N'@p0 varchar(9)', @p0='a'`, whose values may have no names.
    /// They are declared from `first` on.
    fn declared_parameters(&mut self, first: usize) {
        let (text, line) = (self.text, self.rest_of_line(first));
        if line.is_empty() || !text.has_before(first, b"'") || !self.find_statement(first - 1) {
            return;
        }
        let named = std::mem::take(&mut self.state.sql.statement.named);
        let field_of = |name: &[u8]| {
            named
                .iter()
                .find(|(_, known)| **known == *name)
                .map_or(Field::PLAIN, |&(field, _)| field)
        };
        let end = text.until(line.end).skip(first, |byte| byte != b'\'');
        let words = text[first..end].split(|byte| b" ,".contains(byte));
        let mut declared = words.filter(|word| word.at(0) == b'@').map(field_of);
        let (mut tokens, mut field) = (Tokens::within(text, first, end + 1), Field::PLAIN);
        while tokens.at < line.end {
            let start = tokens.at;
            match tokens.next(text) {
                Token::Comma => field = declared.next().unwrap_or_default(),
                Token::Placeholder(_) => {
                    field = field_of(text[start..tokens.at].trim_ascii_start())
                }
                Token::Text(value) | Token::Number(value) => {
                    self.cell_alone(field, value);
                }
                Token::End => break,
                _ => {}
            }
        }
    }

    /// Whether a statement stands between the last parameters and those at `start`. If none does, a recent one stays known.
    fn find_statement(&mut self, start: usize) -> bool {
        let sql = &mut self.state.sql;
        let floor = std::mem::replace(&mut sql.statements_read, start).min(start);
        let since = floor.max(start.saturating_sub(REACH))..start;
        let is_new = sql.statement.read_last(self.rules, self.text, since);
        let is_recent = start - floor.max(sql.heads_read.min(start)) < REACH / 4;
        let is_long_insert = sql.statement.is_assumed && sql.heads_read >= floor;
        if !(is_new || is_recent || is_long_insert) {
            sql.statement.clear();
        }
        is_new || is_long_insert
    }

    /// `('a', 1)`, `["a", 1]` or a list of such.
    fn listed_parameters(&mut self, start: usize, end: usize, bracket: usize) {
        let text = self.text;
        if !self.state.listings.is_free(bracket) {
            return;
        }
        let is_repeat = text[start..end].eq_ignore_ascii_case(b"execute");
        let has_statement =
            self.find_statement(start) || (is_repeat && self.state.sql.statement.is_known);
        if !has_statement {
            // Some loggers put the statement last.
            let sql = &mut self.state.sql;
            if bracket < sql.lines_read {
                return;
            }
            sql.lines_read = text.until(bracket + REACH).line_end(bracket);
            if !sql.statement.read_last(self.rules, text, bracket..sql.lines_read) {
                return;
            }
            sql.statements_read = sql.lines_read;
        }
        if self.spaced_parameters(bracket) {
            return;
        }
        let statement = &self.state.sql.statement;
        let literals = statement.literals.iter().map(|&(field, _)| field);
        let fields = if statement.placeholders.is_empty() {
            literals.collect()
        } else {
            statement.placeholders.clone()
        };
        if let Some(columns) = Columns::new(fields, true) {
            let tokens = match Quote::before(text, bracket) {
                Some(_) => Tokens::within(text, bracket, bracket),
                None => Tokens::quoted_with(text, bracket, Quote::at(text, end)),
            };
            let mut tuples = Tuples::new(tokens, columns, Layout::Flat);
            if statement.placeholders.is_empty() {
                tuples.literals.clone_from(&statement.literals);
            }
            self.walk_listing(Listing::Tuples(tuples));
        }
    }

    /// Go prints a list as `[a 1]`. Returns whether the one at `bracket` is such.
    fn spaced_parameters(&mut self, bracket: usize) -> bool {
        let text = self.text;
        let mut depth = 0;
        let is_inside = |&&byte: &&u8| {
            depth += i32::from(byte == b'[') - i32::from(byte == b']');
            depth > 0 && byte >= b' ' && !b"\"'\\".contains(&byte)
        };
        let end =
            bracket + text.until(bracket + REACH)[bracket..].iter().take_while(is_inside).count();
        let commas = memchr::memchr_iter(b',', &text[bracket..end]).count();
        let is_spaced = end > bracket
            && text.at(end) == b']'
            && (commas == 0 || commas + 1 < self.state.sql.statement.placeholders.len());
        if is_spaced {
            self.unquoted_parameters(bracket + 1..end, b' ');
        }
        is_spaced
    }

    fn unquoted_parameters(&mut self, list: Range<usize>, separator: u8) {
        let (text, fields) = (self.text, self.state.sql.statement.placeholders.clone());
        let values = || text[list.clone()].split(|&byte| byte == separator);
        if values().count() == fields.len() {
            let mut start = list.start;
            for (value, field) in values().zip(fields) {
                self.cell_alone(field, start..start + value.len());
                start += value.len() + 1;
            }
        } else if fields.iter().any(|field| field.is_certain()) {
            // A value holds the separator, so there is no telling them apart.
            self.cell_alone(self.rules.unnamed_field(), list);
        }
    }

    /// PostgreSQL's `$1 = 'a', $2 = '1'` and Entity Framework's `[@p0='a' (Size = 9), …`. With no statement before
    /// them, any may be personal.
    fn numbered_parameters(&mut self, start: usize, first: usize) {
        let text = self.text;
        if first < self.state.sql.lines_read {
            return;
        }
        let is_known = self.find_statement(start) && text[first] == b'$';
        let (mut tokens, mut field) = (Tokens::within(text, start, first), None);
        while tokens.at < first + REACH {
            match tokens.next(text) {
                Token::Placeholder(Some(number)) if is_known => {
                    field = Some(self.placeholder(number))
                }
                Token::Placeholder(_) => field = Some(self.rules.unnamed_field()),
                Token::Text(value) if let Some(field) = field.take() => {
                    self.cell_alone(field, value);
                }
                Token::LineEnd | Token::End => break,
                Token::Sign(b'=') => {}
                _ => field = None,
            }
        }
        self.state.sql.lines_read = tokens.at;
    }

    /// Hibernate's `[1] as [VARCHAR] - [a]` and `(1:VARCHAR) <- [a]`, and Spring's
    /// `1, parameter value [a], value class`.
    fn bound_parameter(&mut self, start: usize, digits: usize) {
        let text = self.text;
        self.find_statement(start);
        let number = str::from_utf8(&text[digits..text.skip(digits, is_digit)]);
        let Some(number) = number.ok().and_then(|number| number.parse().ok()) else { return };
        let mut signs = text.until(digits + 64)[digits..].windows(3);
        let Some(sign) = signs.position(|sign| matches!(sign, b"- [" | b"e [")) else { return };
        let line = self.rest_of_line(digits + sign + 3);
        let end = match memchr::memmem::rfind(&text[line.clone()], b"], value class") {
            Some(length) => line.start + length,
            None => text.skip_back(line.end, 1, |byte| byte == b']').max(line.start),
        };
        self.cell_alone(self.placeholder(number), line.start..end);
    }

    /// MyBatis's `a(String), null, 1(Integer)`.
    fn typed_parameters(&mut self, start: usize, first: usize) {
        self.find_statement(start);
        let line = self.rest_of_line(first);
        let (text, mut value_start, mut number) = (self.text.until(line.end), first, 1);
        let ends = memchr::memmem::find_iter(&text[line.clone()], b", ").map(|end| first + end);
        for end in ends.chain([line.end]) {
            let type_start = text.skip_back(end.saturating_sub(1), 32, is_alnum);
            if text.back(end, 1) == b')'
                && text.back(type_start, 1) == b'('
                && type_start > value_start
            {
                self.cell_alone(self.placeholder(number), value_start..type_start - 1);
            } else if text.get(value_start..end) != Some(b"null") {
                continue;
            }
            (value_start, number) = (end + 2, number + 1);
        }
    }

    fn placeholder(&self, number: usize) -> Field {
        let placeholders = &self.state.sql.statement.placeholders;
        placeholders.get(number.wrapping_sub(1)).copied().unwrap_or_default()
    }

    /// Empty if another parameter has read it.
    fn rest_of_line(&mut self, start: usize) -> Range<usize> {
        let text = self.text;
        if start < self.state.sql.lines_read || start >= text.len() {
            return start.min(text.len())..start.min(text.len());
        }
        let most = text.len().min(start + REACH);
        let end = (start..most).find(|&at| ends_any_line(text, at)).unwrap_or(most);
        self.state.sql.lines_read = end;
        start..text.skip_back(end, end - start, is_backslash)
    }
}

/// Whether an object at `brace` holds values under their numbers, as `{"1": …` and `{"$1": …` do.
fn is_by_number(text: &[u8], brace: usize) -> bool {
    text.at(brace) == b'{'
        && [&b"1"[..], b"$1"].iter().any(|key| Quote::word_end(text, brace + 1, key).is_some())
}

/// A UUID counts as a number.
fn number_or_time_end(text: &[u8], start: usize) -> usize {
    let is_part = |byte: u8| byte.is_ascii_hexdigit() || b".-+:TZ".contains(&byte);
    let near = text.until(start + 48);
    let end = near.skip(start, is_part);
    if near.at(end) == b' ' && near.at(end + 3) == b':' { near.skip(end + 1, is_part) } else { end }
}
