//! Finds an incident's subjects in the controller's own list, by token, so that each can be told.

mod cell;
mod columns;
mod sheet;
mod table;
mod wanted;

use std::io::{self, Read};

use cell::Number;
use columns::{Column, Layout};
use serde::Serialize;
pub use sheet::Sheet;
pub use sigilo_scan::{ReadError, open_text};
pub use table::decode;
use table::{Row, Table};
pub use wanted::{Identifier, Wanted};

use crate::evidence::Exposure;

/// How many rows show what the columns hold.
const SAMPLE_ROWS: usize = 200;
/// The most runs of unreadable rows that are listed. All are counted.
const MOST_RUNS: usize = 1000;

/// The controller's list, being read.
pub struct Roster<'a> {
    table: Table<'a>,
    sample: std::vec::IntoIter<Row>,
    layout: Layout,
    wanted: Wanted,
    summary: Summary,
}

/// A row that names somebody affected.
#[derive(Debug, Serialize)]
pub struct Match {
    /// As the spreadsheet numbers it.
    pub row: u64,
    pub exposure: Exposure,
    pub by: Identifier,
    /// With a matched document in its usual form, which a spreadsheet leaves alone.
    #[serde(skip)]
    pub cells: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub rows: u64,
    pub exposed: u64,
    pub possibly_exposed: u64,
    /// Affected people whom no row names.
    pub not_listed: u64,
    /// Rows that matched nobody and have a number that scientific notation cut short.
    pub rounded: u64,
    /// The first and last row of each run of those.
    pub rounded_rows: Vec<[u64; 2]>,
    /// Whether any row had a kind of identifier that the evidence has too.
    #[serde(skip)]
    pub has_identifiers: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum ListError {
    #[error("a quote opened in row {row} is never closed")]
    OpenQuote { row: u64 },
    #[error("row {row} is over 1 MB")]
    LongRow { row: u64 },
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl<'a> Roster<'a> {
    pub fn open(list: impl Read + 'a, wanted: Wanted) -> Result<Self, ListError> {
        let mut table = Table::open(list)?;
        let rows = std::iter::from_fn(|| table.next().transpose()).take(SAMPLE_ROWS);
        let mut sample = rows.collect::<Result<Vec<_>, _>>()?;
        let layout = Layout::of(&sample);
        // Rows above the header are searched too, in case they were taken for titles by mistake.
        if let Some(header) = layout.preamble.checked_sub(1) {
            sample.remove(header);
        }
        Ok(Self { table, sample: sample.into_iter(), layout, wanted, summary: Summary::default() })
    }

    /// Empty if the list has none.
    pub fn header(&self) -> &[String] {
        &self.layout.header
    }

    pub fn next_match(&mut self) -> Result<Option<Match>, ListError> {
        while let Some(row) =
            self.sample.next().map_or_else(|| self.table.next(), |row| Ok(Some(row)))?
        {
            if row.cells.iter().any(|cell| self.holds_rows(cell)) {
                return Err(ListError::OpenQuote { row: row.number });
            }
            self.summary.rows += 1;
            if let Some(found) = self.search(row) {
                match found.exposure {
                    Exposure::Exposed => self.summary.exposed += 1,
                    Exposure::PossiblyExposed => self.summary.possibly_exposed += 1,
                }
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub fn summary(self) -> Summary {
        let titles = self.layout.preamble.saturating_sub(1) as u64;
        let rows = self.summary.rows.saturating_sub(titles);
        Summary { rows, not_listed: self.wanted.not_listed(), ..self.summary }
    }

    fn search(&mut self, Row { number: row, mut cells }: Row) -> Option<Match> {
        let (mut candidates, is_rounded) = self.identifiers(&cells);
        candidates.sort();
        let is_comparable = |(kind, value, _): &(Identifier, String, usize)| {
            self.wanted.has(*kind) && (*kind != Identifier::Cpf || self.layout.is_cpf(value))
        };
        self.summary.has_identifiers =
            self.summary.has_identifiers || candidates.iter().any(is_comparable);
        let mut found: Option<(Exposure, Identifier)> = None;
        for (kind, value, at) in &candidates {
            let (layout, mut is_match) = (&self.layout, false);
            let has_cpf = || {
                candidates
                    .iter()
                    .any(|(kind, value, _)| *kind == Identifier::Cpf && layout.is_cpf(value))
            };
            self.wanted.find(*kind, value, |person| {
                // Somebody else's row with the same address, as in a family, does not account for this person.
                person.is_listed |=
                    *kind == person.known_by || person.known_by != Identifier::Cpf || !has_cpf();
                let (exposure, _) = found.get_or_insert((person.exposure, *kind));
                (*exposure, is_match) = (person.exposure.min(*exposure), true);
            });
            if is_match && cell::number(&cells[*at]).is_some() {
                cells[*at] = punctuated(*kind, value);
            }
        }
        let is_rounded =
            is_rounded && (self.wanted.has(Identifier::Cpf) || self.wanted.has(Identifier::Ssn));
        self.summary.has_identifiers |= is_rounded || found.is_some();
        if found.is_none() && is_rounded {
            self.summary.note_rounded(row);
        }
        found.map(|(exposure, by)| Match { row, exposure, by, cells })
    }

    /// Each with its column, and whether a number that may be a document was rounded.
    fn identifiers(&self, cells: &[String]) -> (Vec<(Identifier, String, usize)>, bool) {
        let (mut all, mut rounded) = (Vec::new(), Vec::new());
        for (at, text) in cells.iter().enumerate() {
            all.extend(
                cell::addresses(text).map(|address| (Identifier::Email, address.to_owned(), at)),
            );
            let (whole, column) = match cell::number(text) {
                Some(number) => (Some(number), self.layout.column(at)),
                None => (None, Column::Other),
            };
            let within = whole.is_none().then(|| cell::numbers_within(text));
            for number in whole.into_iter().chain(within.into_iter().flatten()) {
                match number {
                    Number::Ssn(digits) => all.push((Identifier::Ssn, digits, at)),
                    Number::Digits(digits) => {
                        let is_unknown = column == Column::Unknown && digits.len() >= 7;
                        if digits.len() <= 9 && (column == Column::Ssn || is_unknown) {
                            all.push((Identifier::Ssn, digits.clone(), at));
                        }
                        if digits.len() == 11 || column == Column::Cpf || is_unknown {
                            all.push((Identifier::Cpf, digits, at));
                        }
                    }
                    Number::Rounded { digits, shown } => {
                        // Only a final zero may be missing, and then the check digits tell.
                        match shown + 1 == digits.len() && self.layout.is_cpf(&digits) {
                            true => all.push((Identifier::Cpf, digits, at)),
                            false => rounded.push(column),
                        }
                    }
                }
            }
        }
        // Beside a whole CPF, a rounded number in some other column is a phone's.
        let has_cpf = || {
            all.iter().any(|(kind, value, _)| *kind == Identifier::Cpf && self.layout.is_cpf(value))
        };
        let is_rounded =
            rounded.iter().any(|column| matches!(column, Column::Cpf | Column::Ssn) || !has_cpf());
        (all, is_rounded)
    }

    /// Whether a stray quote has drawn other people's rows into this cell.
    fn holds_rows(&self, text: &str) -> bool {
        text.lines().skip(1).any(|line| {
            let mut parts =
                line.split(self.table.delimiter).map(|part| part.trim().trim_matches('"'));
            let is_identifier = |part: &str| match cell::number(part) {
                Some(Number::Digits(digits)) => self.layout.is_cpf(&digits),
                Some(_) => true,
                None => cell::addresses(part).eq([part]),
            };
            let width = self.layout.width();
            parts.clone().count() >= width.min(width / 2 + 2) && parts.any(is_identifier)
        })
    }
}

impl Summary {
    fn note_rounded(&mut self, row: u64) {
        self.rounded += 1;
        let has_room = self.rounded_rows.len() < MOST_RUNS;
        match self.rounded_rows.last_mut() {
            Some([_, last]) if *last + 1 == row => *last = row,
            _ if has_room => self.rounded_rows.push([row, row]),
            _ => {}
        }
    }
}

impl std::fmt::Debug for Roster<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Roster").field("summary", &self.summary).finish_non_exhaustive()
    }
}

fn punctuated(kind: Identifier, digits: &str) -> String {
    let shape = if kind == Identifier::Cpf { "###.###.###-##" } else { "###-##-####" };
    let padded = format!("{digits:0>0$}", shape.matches('#').count());
    let mut digits = padded.chars();
    shape
        .chars()
        .map(|place| if place == '#' { digits.next().unwrap_or('0') } else { place })
        .collect()
}

/// Keeps the kind of an I/O error, by which a closed pipe is known.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        _ => io::ErrorKind::InvalidData.into(),
    }
}
