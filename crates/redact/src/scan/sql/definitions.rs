//! Remembers the columns of `CREATE TABLE`, since dumps leave them out of their `INSERT`s.

use rustc_hash::FxHashMap;

use super::{Pass, bare_name};
use crate::Field;
use crate::syntax::bytes::Around;
use crate::syntax::tokens::{Token, Tokens, is_among};

/// It must lie within the text that a stream keeps.
const MAX_DEFINITION: usize = 24 << 10;
/// The tables that are remembered have no more columns than this in all.
const MAX_COLUMNS: usize = 1 << 17;

const CONSTRAINTS: [&str; 7] =
    ["primary", "unique", "constraint", "foreign", "check", "key", "index"];

#[derive(Clone, Default, PartialEq)]
pub(super) struct Definitions {
    /// Only tables with a personal column, by their names in lower case.
    tables: FxHashMap<Vec<u8>, Vec<Field>>,
    columns: usize,
    /// Stands after a `CREATE TABLE` whose columns may not have come yet.
    pending: Option<Tokens>,
}

impl Definitions {
    pub fn clear(&mut self) {
        self.tables.clear();
        (self.columns, self.pending) = (0, None);
    }

    pub fn rebase(&mut self, removed: usize) {
        if let Some(tokens) = &mut self.pending {
            tokens.at -= removed;
        }
    }
}

impl Pass<'_> {
    /// `CREATE TABLE` lies at `start..end`.
    pub(in crate::scan) fn table_definition(&mut self, start: usize, end: usize) {
        self.read_definition(start);
        self.state.sql.definitions.pending = Some(Tokens::within(self.text, start, end));
    }

    /// Reads a pending definition before its text is lost.
    pub(in crate::scan) fn read_old_definition(&mut self) {
        let pending = self.state.sql.definitions.pending;
        if pending.is_some_and(|tokens| tokens.at + MAX_DEFINITION <= self.limit) {
            self.read_definition(self.limit);
        }
    }

    /// For a statement at `at`.
    pub(super) fn defined_columns(&mut self, table: &[u8], at: usize) -> Option<Vec<Field>> {
        self.read_definition(at);
        let tables = &self.state.sql.definitions.tables;
        if tables.is_empty() {
            return None;
        }
        tables.get(&bare_name(table).to_ascii_lowercase()).cloned()
    }

    fn read_definition(&mut self, end: usize) {
        let Some(mut tokens) = self.state.sql.definitions.pending.take() else { return };
        let text = self.text.until(end.min(tokens.at + MAX_DEFINITION));
        let (mut table, mut names) = (&[][..], Vec::new());
        let (mut depth, mut wants_name) = (0, true);
        while tokens.at < text.len() {
            let token = tokens.next(text);
            match token {
                // SQL Server quotes names with square brackets.
                Token::Open(b'(') => depth += 1,
                Token::Close if text[tokens.at - 1] != b')' => {}
                Token::Close if depth > 1 => depth -= 1,
                Token::Close | Token::End | Token::Sign(b';') => break,
                Token::Comma => wants_name |= depth == 1,
                Token::Sign(b'-') if text.at(tokens.at) == b'-' => {
                    tokens.at = text.line_end(tokens.at)
                }
                Token::Word(name) | Token::Text(name) if depth == 0 => table = &text[name],
                Token::Word(word) if wants_name && is_among(&text[word.clone()], &CONSTRAINTS) => {
                    wants_name = false;
                }
                Token::Word(name) | Token::Text(name) if std::mem::take(&mut wants_name) => {
                    names.push(&text[name]);
                }
                _ => {}
            }
        }
        let fields = self.rules.fields(names.into_iter());
        let definitions = &mut self.state.sql.definitions;
        let table = bare_name(table).to_ascii_lowercase();
        if let Some(old) = definitions.tables.remove(&table) {
            definitions.columns -= old.len();
        }
        let is_personal = fields.iter().any(|field| !field.is_plain());
        if is_personal && definitions.columns + fields.len() <= MAX_COLUMNS {
            definitions.columns += fields.len();
            definitions.tables.insert(table, fields);
        }
    }
}
