//! Judges the lines after a header: each is a row, a part of one, a rule or a stray.

use std::ops::Range;

use super::cells::{Delimiter, is_rule, split_aligned, trimmed};
use super::header::is_folder;
use super::profile::Look;
use super::verdict::{Candidate, Verdict};
use super::{Pass, Table};
use crate::syntax::bytes::{Around, is_blank, is_digit};
use crate::syntax::lines::{Line, starts_log_record};
use crate::syntax::tokens::Words;

/// A longer line is read a piece at a time.
const MAX_LINE: usize = 32 << 10;
/// A guess is dropped after this many lines that are no rows, or rows that do not bear it out.
const GUESS_STRAYS: usize = 16;
const GUESS_ROWS: usize = 32;
/// After this many strays in a row a table is a guess again, and after the second number it has ended.
const DOUBT_STRAYS: usize = 16;
const MAX_STRAYS: usize = 1000;
/// A false table finds a row now and then in a long text, so each row allows for only so many strays.
const STRAYS_A_ROW: usize = 8;
pub(super) const FIRST_ALLOWANCE: usize = 32 * STRAYS_A_ROW + 1;
/// A table that has earned this many is no false one, and spends no more of them.
const MAX_ALLOWANCE: usize = 1 << 16;
/// Tables of so many rows are equally well established.
const MAX_COUNTED_ROWS: usize = 1024;
/// A quoted cell of more lines than this has a stray quote.
const MAX_CELL_LINES: usize = 1000;
const MAX_MASKED_LINES: usize = 32;
/// A value with more delimiters than this has its last parts judged as the cells before them.
const MAX_SURPLUS: usize = 16;

const TYPES: Words = Words::of(
    "--- bigint bool boolean date double f32 f64 i32 i64 int16 int32 int64 integer \
    str timestamp varchar",
);

/// A cell that goes on in the next line.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct OpenCell {
    column: usize,
    in_quotes: bool,
    lines: usize,
    /// Lines since it opened that were rows by themselves.
    rows: usize,
}

impl Pass<'_> {
    /// Reads the table's next line. Returns whether the table goes on.
    pub(super) fn table_line(&mut self, table: &mut Table, cells: &mut Vec<Range<usize>>) -> bool {
        let Line { range: line, next } = table.dialect.breaks.line(self.text, table.at, MAX_LINE);
        table.at = next.unwrap_or(line.end);
        let is_cut = next == Some(line.end);
        let goes_on = match table.open_cell {
            Some(open) if !open.in_quotes || is_cut => self.rest_of_row(table, line, cells, is_cut),
            _ if line.is_empty() => {
                table.dialect.breaks.is_inside_crlf(self.text, line.start) || !table.ends_at_gap()
            }
            _ => self.whole_line(table, line, cells, is_cut),
        };
        goes_on && next.is_some()
    }

    fn whole_line(
        &mut self,
        table: &mut Table,
        whole: Range<usize>,
        cells: &mut Vec<Range<usize>>,
        is_cut: bool,
    ) -> bool {
        let text = self.text;
        let message =
            table.prefix.and_then(|prefix| prefix.end(text.until(whole.end), whole.start));
        let line = message.unwrap_or(whole.start)..whole.end;
        let content = text[line.clone()].trim_ascii();
        if is_rule(content) && table.open_cell.is_none() {
            if table.rows + table.strays == 0 && table.is_drawn(content) {
                table.is_framed = true;
                self.confirm(&mut table.columns, line.start);
            }
            return true;
        }
        if is_footer(content) || (table.names.len() == 1 && is_folder(content)) {
            return false;
        }
        let (verdict, opened) = self.split_and_judge(table, line.clone(), cells, is_cut);
        // DuckDB and polars give each column's type under its name.
        let is_type = |cell: &Range<usize>| cell.is_empty() || TYPES.has(&text[cell.clone()]);
        if table.rows == 0 && table.dialect.delimiter == Delimiter::Bar && cells.iter().all(is_type)
        {
            return true;
        }
        if table.open_cell.is_none() && self.candidate(table, cells, false).is_other_header() {
            // Its rows may be this table's after all, if they show it.
            (table.columns.is_sure, table.strays) = (false, DOUBT_STRAYS);
            return true;
        }
        if let Some(open) = &mut table.open_cell {
            open.lines += 1;
            if opened.is_some()
                || !matches!(verdict, Verdict::Row)
                || cells.len() != table.names.len()
            {
                return self.rest_of_row(table, whole, cells, false);
            }
            open.rows += 1;
            let field = table.columns.field(open.column);
            if open.rows == 2 || Look::of(&text[cells[0].clone()]) == Look::Number {
                table.open_cell = None;
            } else {
                self.column_cell(&mut table.columns, field, line.clone());
            }
        }
        match verdict {
            Verdict::Row => {
                self.confirm(&mut table.columns, line.start);
                table.profile.learn(text, cells);
                table.has_times |= table.rows == 0 && starts_log_record(text, line.start);
                table.rows = MAX_COUNTED_ROWS.min(table.rows + 1);
                table.allowance = MAX_ALLOWANCE.min(table.allowance + STRAYS_A_ROW);
                (table.strays, table.last_width) = (0, cells.len());
                table.open_cell = opened.or(table.open_cell);
            }
            Verdict::Unconvincing => table.unconvincing = GUESS_ROWS.min(table.unconvincing + 1),
            Verdict::Stray => return table.passes_stray(),
        }
        // A delimiter inside a value has moved the cells after it, by up to this many places.
        let surplus = cells.len().saturating_sub(table.names.len());
        for (index, cell) in cells.iter().enumerate() {
            let end = table.names.len().min(index + 1);
            let first = index.saturating_sub(surplus).max(end.saturating_sub(MAX_SURPLUS));
            if let Some(&field) =
                table.columns.fields[first..end].iter().rfind(|field| !field.is_plain())
            {
                self.column_cell(&mut table.columns, field, cell.clone());
            }
        }
        table.unconvincing < GUESS_ROWS || table.rows > 0
    }

    /// Fills `cells`. Also returns the last of them if it goes on.
    fn split_and_judge(
        &self,
        table: &Table,
        line: Range<usize>,
        cells: &mut Vec<Range<usize>>,
        is_cut: bool,
    ) -> (Verdict, Option<OpenCell>) {
        let text = self.text;
        cells.clear();
        if table.dialect.delimiter == Delimiter::Blanks {
            let is_lined_up = split_aligned(text, line.clone(), &table.places, cells);
            // A frame's columns are as wide as their cells.
            let overruns = cells[0].is_empty() && !is_blank(text.at(line.start));
            let is_in_frame = table.is_framed && !starts_log_record(text, line.start);
            let verdict = if (is_lined_up || is_in_frame) && !(table.is_framed && overruns) {
                self.candidate(table, cells, false).verdict()
            } else {
                Verdict::Stray
            };
            return (verdict, None);
        }
        let in_quotes = table.dialect.split(text, line.clone(), false, cells);
        let open = OpenCell { column: cells.len() - 1, in_quotes, lines: 0, rows: 0 };
        if in_quotes && !is_cut {
            // The quote may be a stray one, in a line that is whole without it.
            let quoted = cells.len();
            table.dialect.split_unquoted(text, line, cells);
            if cells.len() - quoted == table.names.len()
                && table.columns.field(open.column).is_plain()
            {
                cells.drain(..quoted);
            } else {
                cells.truncate(quoted);
            }
        }
        let open = (in_quotes || is_cut).then_some(open);
        (self.candidate(table, cells, open.is_some()).verdict(), open)
    }

    fn candidate<'a>(
        &'a self,
        table: &'a Table,
        cells: &'a [Range<usize>],
        goes_on: bool,
    ) -> Candidate<'a> {
        Candidate { rules: self.rules, text: self.text, table, cells, goes_on }
    }

    /// Reads a line that goes on with the open cell.
    fn rest_of_row(
        &mut self,
        table: &mut Table,
        line: Range<usize>,
        cells: &mut Vec<Range<usize>>,
        is_cut: bool,
    ) -> bool {
        let Some(open) = table.open_cell else { return true };
        cells.clear();
        let in_quotes = table.dialect.split(self.text, line, open.in_quotes, cells);
        for (column, cell) in (open.column..).zip(cells.iter()) {
            // The lines of a long cell are followed, but a log after a stray quote is not masked as one.
            if open.lines <= MAX_MASKED_LINES || column > open.column {
                let field = table.columns.field(column);
                self.column_cell(&mut table.columns, field, trimmed(self.text, cell.clone()));
            }
        }
        let column = open.column + cells.len() - 1;
        table.open_cell = ((in_quotes || is_cut) && open.lines < MAX_CELL_LINES)
            .then_some(OpenCell { column, in_quotes, ..open });
        true
    }
}

impl Table {
    /// Whether this rule under the header shows it to be one. A title is underlined too.
    fn is_drawn(&self, rule: &[u8]) -> bool {
        match self.dialect.delimiter {
            Delimiter::Bar | Delimiter::Blanks => {
                rule.iter().any(|byte| !matches!(byte, b'-' | b'='))
            }
            Delimiter::None => self.is_padded,
            Delimiter::Byte(_) | Delimiter::Tab => self.is_tight,
        }
    }

    /// Programs draw a table in one piece, while a CSV may have empty lines.
    fn ends_at_gap(&self) -> bool {
        self.is_framed || self.dialect.delimiter == Delimiter::Blanks
    }

    /// Returns whether the table goes on after a line that is no row.
    fn passes_stray(&mut self) -> bool {
        self.strays += 1;
        self.allowance = self.allowance.saturating_sub(usize::from(self.allowance < MAX_ALLOWANCE));
        if self.rows == 0 && !self.is_framed {
            return self.strays <= if self.is_tight { GUESS_STRAYS } else { 0 };
        }
        if self.strays >= DOUBT_STRAYS {
            self.columns.is_sure = false;
        }
        self.allowance > 0
            && self.strays < if self.names.len() == 1 { DOUBT_STRAYS } else { MAX_STRAYS }
    }
}

/// psql's `(3 rows)`, and the `\.` that ends a `COPY`.
fn is_footer(line: &[u8]) -> bool {
    match line {
        [b'(', b'0'..=b'9', rest @ .., b')'] => {
            let word = &rest[rest.skip(0, is_digit)..];
            [&b" row"[..], b" linha", b" registro"].iter().any(|noun| word.starts_with(noun))
        }
        [backslashes @ .., b'\\', b'.'] => backslashes.iter().all(|&byte| byte == b'\\'),
        _ => false,
    }
}
