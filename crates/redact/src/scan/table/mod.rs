//! Tables made of lines: CSV, TSV, `COPY`, and those drawn with bars or lined up with blanks. They may start at any
//! line, in a file or inside a string. A header is a guess until a row bears it out.

mod cells;
mod header;
mod profile;
mod rows;
mod verdict;

use std::ops::Range;

use super::Pass;
use super::columns::Columns;
use super::scratch::Scratch;
use crate::Field;
use crate::syntax::bytes::Around;
use crate::syntax::key::is_key_byte;
use crate::syntax::lines::{Breaks, Prefix};
use cells::{Delimiter, Dialect};
use header::{Header, end_of_names};
use profile::Profile;
use rows::OpenCell;

/// A guess does not displace the table that it interrupts, and a cell may hold a table, so several may be open.
const MAX_OPEN: usize = 4;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Tables {
    /// The oldest first.
    open: Vec<Table>,
    /// No header is looked for before this position.
    searched: usize,
    /// Room for one line's cells.
    cells: Scratch<Vec<Range<usize>>>,
}

#[derive(Clone, PartialEq)]
struct Table {
    /// The start of its next line.
    at: usize,
    dialect: Dialect,
    prefix: Option<Prefix>,
    columns: Columns,
    names: Vec<Box<[u8]>>,
    /// See [`Header`] for these five.
    places: Vec<Range<usize>>,
    is_exact: Vec<bool>,
    is_tight: bool,
    is_padded: bool,
    is_first: bool,
    /// A rule stood under its header.
    is_framed: bool,
    /// Its header was no row of the tables before it, which end when it is borne out.
    replaces_others: bool,
    /// Its rows start with a time, as a log's records do.
    has_times: bool,
    profile: Profile,
    open_cell: Option<OpenCell>,
    /// These two are counted no further than matters.
    rows: usize,
    unconvincing: usize,
    /// Lines since the last row.
    strays: usize,
    /// How many more strays its rows have earned it.
    allowance: usize,
    /// How many cells the last row had.
    last_width: usize,
}

impl Tables {
    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn clear(&mut self) {
        self.open.clear();
        self.searched = 0;
    }

    pub fn rebase(&mut self, removed: usize) {
        self.searched = self.searched.saturating_sub(removed);
        for table in &mut self.open {
            table.at -= removed;
            table.columns.rebase(removed);
        }
    }
}

impl Pass<'_> {
    /// A key's name ends at `word_end`, with no value after it: its line may be a header.
    pub(super) fn table_header(&mut self, word_end: usize) {
        let text = self.text;
        if word_end <= self.state.tables.searched {
            return;
        }
        let (end, breaks) = end_of_names(text, word_end);
        if text.has_before(end + 1, b"}:") {
            self.toon_header(word_end, end);
        }
        let tables = &mut self.state.tables;
        let floor = std::mem::replace(&mut tables.searched, end);
        let header = breaks.and_then(|breaks| {
            Header::read(self.rules, text, floor, word_end, (end, breaks), &mut tables.cells)
        });
        let header =
            header.or_else(|| Header::of_first_line(self.rules, text, word_end, &mut tables.cells));
        if let Some(header) = header.filter(|header| {
            (header.is_tight && header.dialect.delimiter == Delimiter::Byte(b';'))
                || !self.is_in_source(word_end)
        }) {
            self.open_table(header, word_end);
        }
    }

    /// TOON, which MCP servers use to save tokens, heads a table with `users[2]{id,senha}:`.
    fn toon_header(&mut self, word_end: usize, colon: usize) {
        let text = self.text;
        let first = text.skip_back(word_end, 4096, |byte| is_key_byte(byte) || byte == b',');
        let breaks = Breaks::escaped_at(text, colon + 1).unwrap_or(Breaks::RAW);
        let rest = breaks.line(text, colon + 1, 1);
        if let Some(rows) =
            rest.next.filter(|_| text.has_before(first, b"]{") && rest.range.is_empty())
        {
            let fields = self.rules.fields(text[first..colon - 1].split(|&byte| byte == b','));
            self.declared_rows(fields, breaks, true, word_end..rows);
        }
    }

    /// `rest` runs from within a line that declares the columns, such as a `COPY` statement, to the first row.
    pub(super) fn declared_rows(
        &mut self,
        fields: Vec<Field>,
        breaks: Breaks,
        is_csv: bool,
        rest: Range<usize>,
    ) {
        let delimiter = if is_csv { Delimiter::Byte(b',') } else { Delimiter::Tab };
        let line = breaks.line_start(self.text, rest.start);
        let header = Header {
            dialect: Dialect { breaks, delimiter },
            prefix: line.and_then(|line| Prefix::of_viewer(self.text, line)),
            next: rest.end,
            names: vec![0..0; fields.len()],
            places: Vec::new(),
            is_exact: vec![true; fields.len()],
            is_tight: true,
            is_padded: false,
            is_first: false,
            fields,
        };
        self.open_table(header, rest.start);
    }

    /// Reads the lines that start before `end`, in the order of the text.
    pub(super) fn table_rows(&mut self, end: usize) {
        if self.state.tables.open.iter().all(|table| table.at >= end) {
            return;
        }
        let mut open = std::mem::take(&mut self.state.tables.open);
        let mut cells = std::mem::take(&mut *self.state.tables.cells);
        while let Some(index) = (0..open.len()).rev().min_by_key(|&index| open[index].at) {
            let table = &mut open[index];
            if table.at >= end {
                break;
            }
            if !self.table_line(table, &mut cells) {
                open.remove(index);
            } else if table.rows > 0 && std::mem::take(&mut table.replaces_others) {
                let (breaks, mut older) = (table.dialect.breaks, 0..index);
                open.retain(|other| older.next().is_none() || other.dialect.breaks != breaks);
            }
        }
        self.state.tables.open = open;
        *self.state.tables.cells = cells;
    }

    /// `within` is a position in the header's line.
    fn open_table(&mut self, header: Header, within: usize) {
        let Header {
            dialect,
            prefix,
            next,
            names,
            places,
            fields,
            is_exact,
            is_tight,
            is_padded,
            is_first,
        } = header;
        let Some(columns) = Columns::new(fields, false) else { return };
        let names: Vec<Box<[u8]>> = names.into_iter().map(|name| self.text[name].into()).collect();
        self.table_rows(within);
        let open = &mut self.state.tables.open;
        let is_own_row = |table: &Table| {
            table.rows > 0 && table.strays == 0 && !names.iter().any(|name| table.has_name(name))
        };
        let replaces_others = !open.iter().any(is_own_row);
        if open.len() == MAX_OPEN {
            let weakest = (0..MAX_OPEN).min_by_key(|&index| open[index].rows);
            open.remove(weakest.unwrap_or(0));
        }
        open.push(Table {
            at: next,
            dialect,
            prefix,
            profile: Profile::new(names.len()),
            columns,
            names,
            places,
            is_exact,
            is_tight,
            is_padded,
            is_framed: false,
            has_times: false,
            replaces_others,
            open_cell: None,
            rows: 0,
            unconvincing: 0,
            strays: 0,
            allowance: rows::FIRST_ALLOWANCE,
            last_width: 0,
            is_first,
        });
    }
}

impl Table {
    fn has_name(&self, name: &[u8]) -> bool {
        !name.is_empty() && self.names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }
}
