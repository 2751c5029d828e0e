//! SQL: the rows of an `INSERT` or a `COPY` are judged by their columns, and parameters by their statement.

mod definitions;
mod parameters;
mod statement;

use super::Pass;
use super::columns::Columns;
use super::listing::Listing;
use super::tuples::{Layout, Tuples};
use crate::Field;
use crate::syntax::bytes::{Around, is_alnum, is_escape_letter, skip_space_back};
use crate::syntax::key::{MAX_KEY, is_key_byte};
use crate::syntax::lines::Breaks;
use crate::syntax::set::set;
use crate::syntax::tokens::{Tokens, is_among};
use definitions::Definitions;
use statement::Statement;

/// How far before its rows a statement's columns are looked for.
const MAX_HEAD: usize = 16 << 10;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Sql {
    definitions: Definitions,
    /// The last one that was read for its parameters.
    statement: Statement,
    /// No head is looked for before this position.
    heads_read: usize,
    /// No statement is looked for before this position.
    statements_read: usize,
    /// No line is read forwards from before this position.
    lines_read: usize,
    /// No parameters are looked for at the end of a line before this position.
    trailers_read: usize,
}

impl Sql {
    pub fn clear(&mut self) {
        self.definitions.clear();
        self.statement.clear();
        self.positions().into_iter().for_each(|position| *position = 0);
    }

    pub fn rebase(&mut self, removed: usize) {
        self.definitions.rebase(removed);
        for position in self.positions() {
            *position = position.saturating_sub(removed);
        }
        // No parameters can still be its own.
        if self.heads_read.max(self.statements_read) == 0 && !self.statement.is_assumed {
            self.statement.clear();
        }
    }

    fn positions(&mut self) -> [&mut usize; 4] {
        [
            &mut self.heads_read,
            &mut self.statements_read,
            &mut self.lines_read,
            &mut self.trailers_read,
        ]
    }
}

/// `INSERT INTO t (a, b)` or `COPY t (a, b)`.
struct Head {
    start: usize,
    fields: Vec<Field>,
}

impl Pass<'_> {
    /// `VALUES`, or the `UNNEST` that stands for it in a bulk insert, lies at `start..end`.
    pub(super) fn inserted_rows(&mut self, start: usize, end: usize) {
        let text = self.text;
        if matches!(text.at(end), b'"' | b':' | b'=' | b'.') {
            return;
        }
        let mut head_end = start;
        for words in ["select * from", "overriding system value"] {
            let before = skip_space_back(text, head_end);
            if is_among(&text[before.saturating_sub(words.len())..before], &[words]) {
                head_end = before - words.len();
            }
        }
        // SQL Server names what it returns before the rows.
        let clause =
            text.skip_back(head_end, 256, |byte| is_name_byte(byte) || b" ,*".contains(&byte));
        if text.back(clause, 1) == b')'
            && is_among(&text[clause..head_end.min(clause + 8)], &[" output "])
        {
            head_end = clause;
        }
        let Some(head) = self.head(head_end, &["into", "insert", "ignore", "replace"]) else {
            return;
        };
        let Some(columns) = Columns::new(head.fields, true) else { return };
        self.state.sql.statement.assume_columns(&columns.fields);
        if self.state.listings.is_free(start) {
            let tokens = Tokens::within(text, head.start, end);
            let mut tuples = Tuples::new(tokens, columns, Layout::Rows);
            tuples.is_sql = true;
            self.walk_listing(Listing::Tuples(tuples));
        }
        let sign = text
            .until(end + 256)
            .skip_long(end, set!(|byte| (byte != b'$') & (byte != b'?') & (byte >= b' ')));
        if matches!(text.at(sign), b'$' | b'?') {
            self.trailing_parameters(head.start, end);
        }
    }

    /// `FROM stdin` lies at `start..end`.
    pub(super) fn copy_statement(&mut self, start: usize, end: usize) {
        let text = self.text;
        let Some(head) = self.head(start, &["copy"]) else { return };
        let near = text.until(end + 256);
        let line_end = near.skip(end, |byte| byte >= b' ' && byte != b'\\');
        let breaks = Breaks::escaped_at(text, line_end).unwrap_or(Breaks::RAW);
        let is_csv = text[end..line_end].windows(3).any(|word| is_among(word, &["csv"]));
        if let Some(rows) = breaks.line(text, line_end, 256).next {
            self.declared_rows(head.fields, breaks, is_csv, end..rows);
        }
    }

    /// Reads backwards from `end`. With no list of columns, they are those of the table's definition.
    fn head(&mut self, end: usize, verbs: &[&str]) -> Option<Head> {
        let text = self.text;
        let floor = std::mem::replace(&mut self.state.sql.heads_read, end);
        let mut name_end = skip_space_back(text, end);
        if text.has_before(name_end, b"*/") {
            let comment = text.skip_back(name_end - 2, MAX_KEY, |byte| byte != b'*');
            name_end = skip_space_back(text, comment.saturating_sub(2));
        }
        let mut list = None;
        if text.back(name_end, 1) == b')' {
            let is_in_list =
                |byte: u8| is_name_byte(byte) || byte == b',' || byte.is_ascii_whitespace();
            let reach = MAX_HEAD.min(name_end.saturating_sub(floor));
            let first = text.skip_back(name_end - 1, reach, is_in_list);
            if text.back(first, 1) != b'(' {
                return None;
            }
            list = Some(&text[first..name_end - 1]);
            name_end = skip_space_back(text, first - 1);
        }
        let name_start = text.skip_back(name_end, MAX_KEY, is_name_byte);
        let word_before = |end: usize| {
            let end = skip_space_back(text, end);
            let start = text.skip_back(end, MAX_KEY, is_name_byte);
            (start + usize::from(is_escape_letter(text, start))).min(end)..end
        };
        // A table's name may have blanks or an alias, and `MERGE` leaves it out.
        let words = std::iter::successors(Some(word_before(name_end)), |word| {
            Some(word_before(word.start))
        });
        let verb = words
            .take(if list.is_some() { 5 } else { 2 })
            .find(|word| is_among(bare_name(&text[word.clone()]), verbs))?;
        let start = verb.end - bare_name(&text[verb]).len();
        let fields = match list {
            Some(list) => self.rules.fields(list.split(|&byte| byte == b',').map(bare_name)),
            None => self.defined_columns(&text[name_start..name_end], start)?,
        };
        Some(Head { start, fields })
    }
}

fn is_name_byte(byte: u8) -> bool {
    is_key_byte(byte) || b"\"`[]\\$#".contains(&byte)
}

/// The last part of a name, without its quotes and any escaped white space.
fn bare_name(name: &[u8]) -> &[u8] {
    let is_part =
        |at: &usize| (is_alnum(name[*at]) || name[*at] >= 0x80) && !is_escape_letter(name, *at);
    let end = (0..name.len()).rfind(is_part).map_or(0, |last| last + 1);
    let start = name.skip_back(end, MAX_KEY, |byte| is_key_byte(byte) && byte != b'.');
    &name[(start + usize::from(is_escape_letter(name, start))).min(end)..end]
}
