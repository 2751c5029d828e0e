//! Tells from a list's first rows what its columns hold, so that a customer's code is not taken for a document.

use sigilo_redact::{Field, Finding, Redactor};

use super::cell::{self, Number};
use super::table::Row;

/// How a column's bare numbers are read.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(super) enum Column {
    Cpf,
    Ssn,
    /// Its numbers are something else, and count only with all of a CPF's digits.
    Other,
    /// The first rows had no number in it.
    #[default]
    Unknown,
}

pub(super) struct Layout {
    pub header: Vec<String>,
    /// How many of the first rows are titles and the header.
    pub preamble: usize,
    columns: Vec<Column>,
    documents: Documents,
}

/// The engine's own checks of CPFs and SSNs, and of the names that columns have for them.
struct Documents {
    redactor: Redactor,
    cpf: Field,
}

impl Layout {
    pub fn of(first_rows: &[Row]) -> Self {
        let redactor = Redactor::default();
        let documents = Documents { cpf: redactor.field("cpf"), redactor };
        let filled = |row: &Row| row.cells.iter().filter(|cell| !cell.is_empty()).count();
        let is_data = |row: &Row| {
            let is_address = |text: &str| cell::addresses(text).eq([text]);
            let is_long = |text: &str| text.bytes().filter(u8::is_ascii_digit).count() >= 6;
            row.cells
                .iter()
                .any(|text| is_address(text) || is_long(text) && cell::number(text).is_some())
        };
        // A title may hold a date or an address too, but fills fewer cells than the rows below it.
        let widest = first_rows.iter().map(filled).max().unwrap_or(0);
        let is_wordy =
            |row: &Row| !is_data(row) && row.cells.iter().all(|text| text.parse::<u64>().is_err());
        let full = first_rows.iter().position(|row| is_data(row) && filled(row) * 2 > widest);
        let above = first_rows[..full.unwrap_or(first_rows.len())].iter().enumerate();
        let mut candidates = above.filter(|(_, row)| is_wordy(row) && filled(row) * 2 > widest);
        let header = match widest {
            1 => candidates.next_back(),
            _ => candidates.min_by_key(|(_, row)| widest - filled(row)),
        };
        let (preamble, header) =
            header.map_or((0, Vec::new()), |(at, row)| (at + 1, row.cells.clone()));

        let width = first_rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let named: Vec<_> = header.iter().map(|name| documents.named(name)).collect();
        let column = |at: usize| {
            let cells =
                first_rows[preamble..].iter().filter_map(|row| cell::number(row.cells.get(at)?));
            let by_values = documents.holding(cells, !named.contains(&Some(Column::Ssn)));
            named.get(at).copied().flatten().unwrap_or(by_values)
        };
        Self { columns: (0..width).map(column).collect(), header, preamble, documents }
    }

    pub fn column(&self, at: usize) -> Column {
        self.columns.get(at).copied().unwrap_or_default()
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn is_cpf(&self, digits: &str) -> bool {
        self.documents.is_cpf(digits)
    }
}

impl Documents {
    fn is_cpf(&self, digits: &str) -> bool {
        let mut is_valid = false;
        self.redactor.redact_observed(
            self.cpf,
            &format!("{digits:0>11}"),
            &mut |found: &Finding<'_>| {
                is_valid = found.is_confirmed();
            },
        );
        is_valid
    }

    fn named(&self, header: &str) -> Option<Column> {
        let name = header.to_lowercase().replace('.', "");
        let has =
            |word| name.split(|letter: char| !letter.is_alphabetic()).any(|part| part == word);
        match (has("cpf"), has("ssn") || has("social") && has("security")) {
            (true, false) => Some(Column::Cpf),
            (false, true) => Some(Column::Ssn),
            (true, true) => Some(Column::Unknown),
            (false, false) => None,
        }
    }

    fn holding(&self, numbers: impl Iterator<Item = Number>, may_be_ssn: bool) -> Column {
        let (mut all, mut cpfs, mut ssns, mut rounded) = (0, 0, 0, 0);
        for number in numbers {
            all += 1;
            match number {
                Number::Digits(digits) if self.is_cpf(&digits) => cpfs += 1,
                Number::Digits(digits) => ssns += usize::from(digits.len() == 9),
                Number::Ssn(_) => ssns += 1,
                Number::Rounded { .. } => rounded += 1,
            }
        }
        // One number in a hundred has a CPF's check digits by chance.
        match (cpfs * 5 > all, may_be_ssn && ssns * 5 > all) {
            (true, false) => Column::Cpf,
            (false, true) => Column::Ssn,
            (false, false) if all > 0 && rounded == 0 => Column::Other,
            _ => Column::Unknown,
        }
    }
}
