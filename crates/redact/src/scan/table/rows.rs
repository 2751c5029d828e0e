//! Judges the lines after a header: each is a row, a part of one, a rule or a stray.

use std::ops::Range;

use super::cells::{Delimiter, is_rule, split_aligned, trimmed};
use super::profile::Look;
use super::{Pass, Table};
use crate::rules::field::Claim;
use crate::syntax::bytes::{Around, count_digits, is_alnum, is_digit};
use crate::syntax::lines::{Line, is_level, starts_log_record};
use crate::{Field, ValueKind};

/// A longer line is read a piece at a time.
const MAX_LINE: usize = 32 << 10;
/// A guess is dropped after this many lines that are no rows, or rows that do not bear it out.
const GUESS_STRAYS: usize = 8;
const GUESS_ROWS: usize = 32;
/// After this many strays in a row a table is a guess again, and after the second number it has ended.
const DOUBT_STRAYS: usize = 16;
const MAX_STRAYS: usize = 1000;
/// A quoted cell of more lines than this has a stray quote.
const MAX_CELL_LINES: usize = 1000;
/// So many delimiters as the header has do not come by chance.
const WIDE: usize = 5;

/// A cell that goes on in the next line.
#[derive(Clone, Copy)]
pub(super) struct OpenCell {
    column: usize,
    in_quotes: bool,
    lines: usize,
    /// Lines since it opened that were rows by themselves.
    rows: usize,
}

enum Verdict {
    Row,
    /// It has the columns' number, and shows neither that it is a row nor that it is none.
    Unconvincing,
    Stray,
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
        if is_footer(content) {
            return false;
        }
        let (verdict, opened) = self.split_and_judge(table, line.clone(), cells, is_cut);
        if table.open_cell.is_none() && table.is_other_header(text, cells) {
            // Its rows may be this table's after all, if they show it.
            (table.columns.is_sure, table.strays) = (false, DOUBT_STRAYS);
            return table.rows > 0;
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
                (table.rows, table.strays) = (table.rows + 1, 0);
                table.open_cell = opened.or(table.open_cell);
            }
            Verdict::Unconvincing => table.unconvincing += 1,
            Verdict::Stray => return table.passes_stray(),
        }
        // A delimiter inside a value has moved the cells after it, by up to this many places.
        let surplus = cells.len().saturating_sub(table.names.len());
        for (index, cell) in cells.iter().enumerate() {
            let mut fields = (index.saturating_sub(surplus)..=index)
                .rev()
                .map(|column| table.columns.field(column));
            if let Some(field) = fields.find(|field| !field.is_plain()) {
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
            let is_in_frame = table.is_framed && !starts_log_record(text, line.start);
            let verdict = if is_lined_up || is_in_frame {
                self.judge(table, cells, false)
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
        (self.judge(table, cells, open.is_some()), open)
    }

    fn judge(&self, table: &Table, cells: &[Range<usize>], goes_on: bool) -> Verdict {
        let (text, width) = (self.text, table.names.len());
        let values =
            || cells.iter().enumerate().map(|(column, cell)| (column, &text[cell.clone()]));
        let has_evidence = || {
            values()
                .any(|(column, value)| self.rules.is_evidence(table.columns.field(column), value))
        };
        let is_whole = cells.len() == width || (goes_on && cells.len() < width);
        if width == 1 {
            return self.judge_lone_cell(table, &text[cells[0].clone()]);
        }
        if table.columns.is_sure && is_whole && width >= WIDE {
            return Verdict::Row;
        }
        // A sentence has a blank after each comma, where a table's header had none.
        let is_prose = || {
            matches!(table.dialect.delimiter, Delimiter::Byte(_))
                && table.is_tight
                && cells[1..]
                    .iter()
                    .all(|cell| text.back(cell.start, 1) == b' ' && !cell.is_empty())
        };
        // An earlier pass left this line to the other rules.
        let has_inner_mask = |(column, value): (usize, &[u8])| {
            (!table.columns.is_sure || !table.columns.field(column).is_plain())
                && memchr::memchr_iter(b'[', value).any(|at| {
                    self.rules.mask_end(value, at).is_some_and(|end| end - at < value.len())
                })
        };
        if values().any(has_inner_mask) && !has_evidence() {
            return Verdict::Stray;
        }
        if table.columns.is_sure {
            let is_log =
                !table.has_times && table.rows > 0 && starts_log_record(text, cells[0].start);
            let misfit = table.profile.misfit(text, cells) + 2 * usize::from(is_log || is_prose());
            let is_row = if is_whole {
                misfit < 2 || (has_evidence() && !is_log)
            } else {
                let is_first_alike = table.profile.first() == Look::Number || has_evidence();
                cells.len() > 1
                    && is_first_alike
                    && table.profile.misfit(text, &cells[..1]) == 0
                    && !is_log
            };
            return if is_row { Verdict::Row } else { Verdict::Stray };
        }
        let repeats_name = values()
            .zip(&table.names)
            .any(|((_, value), name)| is_alnum(value.at(0)) && value == &name[..]);
        if !is_whole || repeats_name || table.profile.misfit(text, cells) >= 2 {
            return Verdict::Stray;
        }
        let has_level = || {
            values().any(|(_, value)| {
                value.contains(&b' ') && value.split(|&byte| byte == b' ').any(is_level)
            })
        };
        if (is_prose() || has_level()) && !has_evidence() {
            return Verdict::Stray;
        }
        let exact = || values().filter(|&(column, _)| table.is_exact[column]);
        let fits = || {
            exact()
                .all(|(column, value)| self.rules.may_be_value(table.columns.field(column), value))
        };
        let has_number = || {
            values().any(|(_, value)| {
                Look::of(value) == Look::Number && value.iter().copied().any(is_digit)
            })
        };
        let has_exact_key = || exact().any(|(column, _)| !table.columns.field(column).is_plain());
        let is_borne_out = match table.dialect.delimiter {
            Delimiter::Blanks => width > 2 && has_evidence() && has_exact_key(),
            _ if table.rows > 0 => has_evidence(),
            Delimiter::Bar if has_exact_key() && has_number() && fits() => true,
            _ => has_evidence() || (table.is_tight && (fits() || has_number())),
        };
        if is_borne_out { Verdict::Row } else { Verdict::Unconvincing }
    }

    /// Any line has one cell, so each must show that it belongs.
    fn judge_lone_cell(&self, table: &Table, value: &[u8]) -> Verdict {
        let field = table.columns.field(0);
        let is_next = table.strays == 0;
        if table.is_framed && is_next && !starts_log_record(value, 0) {
            Verdict::Row
        } else if !self.rules.may_be_value(field, value) || value.contains(&b'"') {
            Verdict::Stray
        } else if self.rules.is_evidence(field, value) {
            let is_number = Look::of(value) == Look::Number;
            if table.is_tight || (is_number && !table.is_padded) {
                Verdict::Row
            } else {
                Verdict::Stray
            }
        } else if !is_next || !table.is_tight || !self.is_plain_cell(field, value) {
            Verdict::Stray
        } else if table.columns.is_sure {
            Verdict::Row
        } else {
            Verdict::Unconvincing
        }
    }

    /// Whether a value that is no evidence still is nothing that a log or a text would have on a line of its own.
    fn is_plain_cell(&self, field: Field, value: &[u8]) -> bool {
        field.claim.is_some_and(|(rule, _)| match self.rules[rule].kind() {
            ValueKind::Name => self.rules.bears_out(rule, Claim::Likely, value),
            ValueKind::Address | ValueKind::Code => false,
            ValueKind::Number | ValueKind::Secret | ValueKind::Word => true,
        })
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
            let field = table.columns.field(column);
            self.column_cell(&mut table.columns, field, trimmed(self.text, cell.clone()));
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

    /// Whether the cells are words, one of them a name of this table's, as in the header of the next file. A password
    /// may be "password".
    fn is_other_header(&self, text: &[u8], cells: &[Range<usize>]) -> bool {
        let is_name = |(column, cell): (usize, &Range<usize>)| {
            self.has_name(&text[cell.clone()])
                && (self.columns.field(column).is_plain() || self.profile.misfit(text, cells) > 0)
        };
        let is_same = || {
            cells.iter().map(|cell| &text[cell.clone()]).eq(self.names.iter().map(|name| &name[..]))
        };
        cells.len() > 1
            && cells.iter().all(|cell| {
                matches!(text[cell.clone()], [] | [b'A'..=b'Z' | b'a'..=b'z' | b'_' | 0xC3, ..])
                    && !text[cell.clone()].contains(&b'@')
            })
            && cells.iter().all(|cell| count_digits(&text[cell.clone()]) < 3)
            && (is_same() || cells.iter().enumerate().any(is_name))
    }

    /// Returns whether the table goes on after a line that is no row.
    fn passes_stray(&mut self) -> bool {
        self.strays += 1;
        if self.rows == 0 && !self.is_framed {
            return self.strays <= if self.is_tight { GUESS_STRAYS } else { 0 };
        }
        if self.strays >= DOUBT_STRAYS {
            self.columns.is_sure = false;
        }
        self.strays < if self.names.len() == 1 { DOUBT_STRAYS } else { MAX_STRAYS }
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
