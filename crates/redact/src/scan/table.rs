//! CSV, TSV and tables drawn with bars: a column is masked by its header.

use super::Pass;
use crate::Field;
use crate::rules::field::Claim;
use crate::syntax::bytes::{Around, is_blank, is_line_end};
use crate::syntax::letters::letter_at;

/// The header is looked for in this many lines from the top, since a title may stand above it.
const MAX_TITLE_LINES: u8 = 16;
/// A longer line that cannot be a header is a log's.
const MAX_TITLE: usize = 120;
const MAX_HEADER: usize = 32 << 10;
/// The table has ended after this many lines in a row without its delimiter.
const MAX_STRAY_LINES: u8 = 3;
const DELIMITERS: [u8; 4] = *b";\t,|";

#[derive(Default)]
pub(super) struct Table {
    pub at: usize,
    lines: u8,
    columns: Vec<Field>,
    delimiter: u8,
    column: usize,
    /// A quoted cell goes on from the line before.
    in_quotes: bool,
    stray_lines: u8,
}

impl Pass<'_> {
    pub(super) fn table(&mut self, from: usize) {
        self.state.table.at = self.state.table.at.max(from);
        while self.state.table.at < self.limit {
            match &self.state.table {
                table if !table.columns.is_empty() => self.table_cell(),
                table if table.lines < MAX_TITLE_LINES => self.table_header(),
                _ => return,
            }
        }
    }

    fn table_header(&mut self) {
        let (text, table) = (self.text, &mut self.state.table);
        let start = table.at + if text.has(table.at, "\u{feff}".as_bytes()) { 3 } else { 0 };
        let near = text.until(start + MAX_HEADER);
        let plain_end = near.skip_long(start, |byte| {
            ((byte >= b' ') | (byte == b'\t'))
                & (byte != b':')
                & (byte != b'=')
                & (byte != b'<')
                & (byte != b'[')
                & (byte != b'{')
        });
        let end = if is_line_end(near.at(plain_end)) {
            plain_end
        } else {
            near.until(plain_end.max(start + MAX_TITLE)).line_end(plain_end)
        };
        let line = &text[start..end];
        (table.at, table.lines) = (end + 1, table.lines + u8::from(!line.is_empty()));
        // A line of a log settles that there is no table, and a text of one line has no rows.
        if end == text.len() || !is_line_end(text[end]) || line.at(0) == b'{' {
            table.lines = MAX_TITLE_LINES;
        }
        if table.lines == MAX_TITLE_LINES || plain_end < end || line.is_empty() {
            return;
        }
        let count = |delimiter: &&u8| line.iter().filter(|byte| byte == delimiter).count();
        let delimiter = *DELIMITERS.iter().rev().max_by_key(count).unwrap_or(&b',');
        let names = || line.split(|&byte| byte == delimiter).map(column_name);
        if !names().all(is_column_name)
            || names().all(|name| self.rules.field(name, false).is_plain())
        {
            return;
        }
        let names: Vec<&[u8]> = names().collect();
        let columns = self.rules.fields(names.iter().copied());
        let is_sure =
            |field: &&Field| matches!(field.claim, Some((_, Claim::Certain | Claim::Likely)));
        let (sure, known) = (
            columns.iter().filter(is_sure).count(),
            columns.iter().filter(|field| !field.is_plain()).count(),
        );
        // "invalid password, try again" is a sentence.
        let has_phrases = names.iter().any(|name| name.contains(&b' '));
        let is_header = match names.len() {
            1 => {
                known == 1
                    && table.lines == 1
                    && (!has_phrases
                        || (sure == 1
                            && letter_at(line, 0).is_some_and(|letter| letter.upper)
                            && line.len() < 20))
            }
            _ => {
                sure >= 2
                    || (known >= 1 && !(has_phrases && line.windows(2).any(|pair| pair == b", ")))
            }
        };
        if is_header {
            let delimiter = if names.len() == 1 { b'\n' } else { delimiter };
            *table = Table {
                at: table.at,
                lines: MAX_TITLE_LINES,
                columns,
                delimiter,
                ..Table::default()
            };
        }
    }

    /// Reads one cell, or one line of a quoted one.
    fn table_cell(&mut self) {
        let (text, table) = (self.text, &mut self.state.table);
        let delimiter = table.delimiter;
        let mut start = text.skip(table.at, |byte| is_blank(byte) && byte != delimiter);
        let was_in_quotes = table.in_quotes;
        if !table.in_quotes && text.at(start) == b'"' {
            (start, table.in_quotes) = (start + 1, true);
        }
        let mut end = start;
        while table.in_quotes {
            end = text.skip(end, |byte| byte != b'"' && !is_line_end(byte));
            match (text.at(end), text.at(end + 1)) {
                (b'"', b'"') => end += 2,
                (b'"', _) => table.in_quotes = false,
                _ => break,
            }
        }
        let next =
            text.skip_long(end, |byte| (byte != delimiter) & (byte != b'\n') & (byte != b'\r'));
        let cell = start..if text.back(start, 1) == b'"' || was_in_quotes { end } else { next };
        let field = table.columns.get(table.column).copied().unwrap_or_default();
        let ends_row = is_line_end(text.at(next)) && !table.in_quotes;
        let is_stray = ends_row && table.column == 0 && delimiter != b'\n' && !was_in_quotes;
        table.at = next + 1;
        if ends_row {
            table.stray_lines =
                if is_stray { table.stray_lines + u8::from(!cell.is_empty()) } else { 0 };
            table.column = 0;
        } else if !table.in_quotes {
            table.column += 1;
        }
        if table.stray_lines == MAX_STRAY_LINES {
            table.columns.clear();
        }
        if !is_stray && !field.is_plain() {
            // The columns' siblings were weighed with the header.
            self.cell_alone(field, cell);
        }
    }
}

/// Without its quotes, or a note such as "(dd/mm/aaaa)".
fn column_name(cell: &[u8]) -> &[u8] {
    let cell = cell.trim_ascii();
    let cell = &cell[cell.skip(0, |byte| byte == b'"')..];
    cell[..cell.skip(0, |byte| !matches!(byte, b'"' | b'('))].trim_ascii()
}

/// A few words, where a log line or a row of data would have a time or a number.
fn is_column_name(name: &[u8]) -> bool {
    let has_number = name.windows(5).any(|five| {
        five.iter().all(|byte| matches!(byte, b'0'..=b'9' | b':' | b'-' | b'.' | b'/'))
    });
    name.len() <= 120 && !has_number
}
