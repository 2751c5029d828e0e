//! Rows written in brackets, over any number of lines: SQL's `VALUES`, a result's `rows`, a statement's parameters.

use std::ops::Range;

use super::Pass;
use super::columns::Columns;
use super::scope::Stop;
use crate::Field;
use crate::syntax::bytes::{Around, is_blank, is_line_end};
use crate::syntax::lines::starts_log_record;
use crate::syntax::margin::margin_end;
use crate::syntax::tokens::{Token, Tokens, is_among};

/// Another writer's lines are passed over, up to this many in a row.
const MAX_STRAYS: usize = 64;
/// Nothing that a database or a program prints is nested deeper.
const MAX_DEPTH: usize = 32;
const MAX_LINE: usize = 32 << 10;
/// A string is followed over this many lines, and so many of them are masked.
const MAX_STRING_LINES: usize = 1000;
const MAX_MASKED_LINES: usize = 8;

#[derive(Clone, PartialEq)]
pub(super) struct Tuples {
    pub tokens: Tokens,
    pub columns: Columns,
    /// If there are any, a value has the column of the one that it repeats, and no place counts.
    pub literals: Vec<(Field, Box<[u8]>)>,
    layout: Layout,
    column: usize,
    depth: usize,
    /// The depth inside the brackets of a call, such as `date(1991, 1, 15)`, which is one value.
    call: Option<usize>,
    /// The column that a part of that call has shown it to be of.
    call_field: Field,
    /// The last token was a word, so a bracket would open a call.
    follows_word: bool,
    /// What follows is a cast, such as `::numeric(10, 2)`.
    in_cast: bool,
    /// The next value is the type of a cell, as in `{"type": "text", "value": "a"}`.
    expects_type: bool,
    /// The list has no brackets, and ends with its line.
    is_bare: bool,
    /// No row has started since the last comma, or since the start.
    expects_row: bool,
    strays: usize,
    /// Since the value began.
    lines: usize,
    /// Only SQL lets a string go on in the next line.
    pub is_sql: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    /// `(1, 'a'), (2, 'b')`.
    Rows,
    /// One list, in which the columns come round again however it is nested.
    Flat,
    /// `{"f": [1, "a"]}, {"f": [2, "b"]}`, with this many brackets open around the rows.
    InObjects(usize),
}

/// The keys under which an object holds its row: BigQuery's, Neo4j's and others'.
pub(super) const ROW_KEYS: [&str; 4] = ["f", "row", "cells", "_fields"];

impl Tuples {
    pub fn new(tokens: Tokens, columns: Columns, layout: Layout) -> Self {
        Self {
            tokens,
            columns,
            literals: Vec::new(),
            layout,
            column: 0,
            depth: 0,
            call: None,
            call_field: Field::PLAIN,
            follows_word: false,
            in_cast: false,
            expects_type: false,
            is_bare: false,
            expects_row: true,
            strays: 0,
            lines: 0,
            is_sql: false,
        }
    }

    /// For a flat list with no brackets.
    pub fn without_brackets(self) -> Self {
        Self { depth: 1, is_bare: true, ..self }
    }
}

impl Pass<'_> {
    pub(super) fn walk_tuples(&mut self, tuples: &mut Tuples) -> Stop {
        let text = self.text;
        while tuples.tokens.at < self.limit {
            let start = tuples.tokens.at;
            let starts_line = is_line_end(text.back(start, 1)) && !is_line_end(text[start]);
            if starts_line && tuples.depth > 0 {
                // A row that was cut short never closes.
                tuples.lines += 1;
                let most = if tuples.tokens.is_in_string() { MAX_STRING_LINES } else { MAX_DEPTH };
                if tuples.lines > most || (tuples.tokens.is_in_string() && !tuples.is_sql) {
                    return Stop::Closed(start);
                }
            }
            let first = text.until(start + 64).skip(start, is_blank);
            if text.has(first, b"-- ") && !tuples.tokens.is_in_string() {
                // Some loggers put the parameters in a comment after the last row.
                if tuples.depth == 0 && !tuples.expects_row && !starts_line {
                    return Stop::Closed(start);
                }
                tuples.tokens.at = text.until(first + MAX_LINE).line_end(first);
                continue;
            }
            if starts_line
                && let Some(end) = margin_end(text, start)
                && text.at(text.skip(end, is_blank)) == b'('
            {
                tuples.tokens.at = end;
                continue;
            }
            if starts_line && starts_log_record(text, start) {
                tuples.strays += 1;
                let was_cut_short = tuples.tokens.is_in_string() || tuples.layout == Layout::Flat;
                if was_cut_short || !tuples.expects_row || tuples.strays > MAX_STRAYS {
                    return Stop::Closed(start);
                }
                tuples.tokens.at = text.until(start + MAX_LINE).line_end(start);
                continue;
            }
            let mask = self.rules.mask_end(text, first);
            if let Some(end) = mask.filter(|_| !tuples.tokens.is_in_string()) {
                tuples.tokens.at = end;
                continue;
            }
            let (was_in_string, lines) = (tuples.tokens.is_in_string(), tuples.lines);
            let token = tuples.tokens.next(text);
            if matches!(token, Token::Comma)
                && tuples.depth == 1
                && (tuples.column < tuples.columns.fields.len() || tuples.layout == Layout::Flat)
            {
                tuples.lines = 0;
            }
            // The lines of a long text are followed, but a log after a cut is not masked as one.
            if was_in_string && lines > MAX_MASKED_LINES {
                continue;
            }
            let goes_on = if tuples.depth == 0 {
                tuples.between_rows(text, token)
            } else {
                self.in_row(tuples, token)
            };
            if !goes_on {
                return Stop::Closed(start);
            }
        }
        Stop::Paused(tuples.tokens.at)
    }

    /// Returns whether the rows go on.
    fn in_row(&mut self, tuples: &mut Tuples, token: Token) -> bool {
        let follows_word = std::mem::take(&mut tuples.follows_word);
        match token {
            Token::Open(bracket) => {
                tuples.depth += 1;
                if (follows_word && bracket == b'(') || bracket == b'{' {
                    tuples.call.get_or_insert(tuples.depth);
                }
                return tuples.depth < MAX_DEPTH;
            }
            Token::Close => {
                if tuples.call.take_if(|call| *call == tuples.depth).is_some() {
                    tuples.call_field = Field::PLAIN;
                }
                tuples.depth -= 1;
            }
            Token::Comma
                if tuples.depth == 1
                    || (tuples.layout == Layout::Flat && tuples.call.is_none()) =>
            {
                (tuples.column, tuples.in_cast) = (tuples.column + 1, false);
            }
            // The key of an object's member.
            Token::Text(key) if matches!(self.text[tuples.tokens.at..], [b':', next, ..] if next != b':') =>
            {
                tuples.expects_type = tuples.depth == 2 && &self.text[key] == b"type";
            }
            Token::Text(_) if std::mem::take(&mut tuples.expects_type) => {}
            Token::LineEnd if tuples.is_bare => return false,
            Token::Text(value) => self.tuple_value(tuples, value),
            Token::Number(value) if !tuples.in_cast => self.tuple_value(tuples, value),
            Token::Word(word) => {
                tuples.follows_word = true;
                // SQLAlchemy leaves out the middle of a long list, so the places after it are unknown.
                if &self.text[word.clone()] == b"truncated"
                    && self.text.has_before(word.start, b"parameters ")
                {
                    tuples.columns.fields = vec![self.rules.unnamed_field()];
                }
                tuples.in_cast |= is_among(&self.text[word], &["as"]);
            }
            Token::Sign(b':') => tuples.in_cast |= self.text.at(tuples.tokens.at) == b':',
            Token::Sign(b';') | Token::End => return false,
            _ => {}
        }
        true
    }

    fn tuple_value(&mut self, tuples: &mut Tuples, value: Range<usize>) {
        let columns = &mut tuples.columns;
        let field = match tuples.layout {
            Layout::Rows | Layout::InObjects(_) => columns.field(tuples.column),
            Layout::Flat if tuples.literals.is_empty() => {
                columns.field(tuples.column % columns.fields.len())
            }
            Layout::Flat if !tuples.call_field.is_plain() => tuples.call_field,
            Layout::Flat => {
                let value = &self.text[value.clone()];
                // The year of `date(1991, 1, 15)` stands for the date.
                let is_same = |literal: &[u8]| {
                    literal == value
                        || (value.len() == 4 && literal.starts_with(value) && literal.at(4) == b'-')
                };
                let same = tuples.literals.iter().find(|(_, literal)| is_same(literal));
                same.map_or(Field::PLAIN, |&(field, _)| field)
            }
        };
        if tuples.call.is_some() {
            tuples.call_field = field;
        }
        if !columns.is_sure && self.rules.is_evidence(field, &self.text[value.clone()]) {
            self.confirm(columns, value.start);
        }
        self.column_cell(columns, field, value);
    }
}

impl Tuples {
    /// Returns whether the rows go on.
    fn between_rows(&mut self, text: &[u8], token: Token) -> bool {
        match token {
            Token::Open(bracket)
                if self.expects_row && (bracket != b'{' || self.layout == Layout::Flat) =>
            {
                (self.depth, self.column, self.expects_row, self.strays) = (1, 0, false, 0);
                (self.in_cast, self.lines) = (false, 0);
            }
            _ if let Layout::InObjects(open) = &mut self.layout => {
                match token {
                    Token::Open(_) => *open += 1,
                    Token::Close => *open -= 1,
                    Token::Text(key) => {
                        self.expects_row = *open == 2 && is_among(&text[key], &ROW_KEYS)
                    }
                    Token::End => return false,
                    _ => {}
                }
                return (1..MAX_DEPTH).contains(open);
            }
            Token::Comma if self.layout == Layout::Rows => self.expects_row = true,
            Token::LineEnd | Token::Sign(b' ') => {}
            // MySQL's `ROW(…)`.
            Token::Word(word) if self.is_sql && self.expects_row && word.len() == 3 => {}
            _ => return false,
        }
        true
    }
}
