//! The columns of a table of any syntax. Their names are a guess until a row bears them out.

use std::ops::Range;

use super::Pass;
use super::relatives::RELATIVE_REACH;
use crate::Field;

#[derive(Clone, PartialEq)]
pub(super) struct Columns {
    pub fields: Vec<Field>,
    pub is_sure: bool,
    /// Recent cells, which are masked after all if a later one bears the names out.
    held: Vec<(Field, Range<usize>)>,
}

impl Columns {
    /// `None` if no column may be personal.
    pub fn new(fields: Vec<Field>, is_sure: bool) -> Option<Self> {
        let is_personal = fields.iter().any(|field| !field.is_plain());
        is_personal.then_some(Self { fields, is_sure, held: Vec::new() })
    }

    pub fn field(&self, column: usize) -> Field {
        self.fields.get(column).copied().unwrap_or_default()
    }

    pub fn rebase(&mut self, removed: usize) {
        self.held.retain(|(_, cell)| cell.start >= removed);
        for (_, cell) in &mut self.held {
            *cell = cell.start - removed..cell.end - removed;
        }
    }
}

impl Pass<'_> {
    /// Masks the cell if its column is personal and sure, and holds it if that is still a guess.
    pub(super) fn column_cell(&mut self, columns: &mut Columns, field: Field, cell: Range<usize>) {
        if field.is_plain() {
            return;
        }
        if columns.is_sure {
            // The columns' siblings were weighed with their names.
            self.cell_alone(field, cell);
        } else {
            columns.held.retain(|(_, held)| held.start + RELATIVE_REACH >= cell.start);
            columns.held.push((field, cell));
        }
    }

    /// What stands at `at` has borne the names out.
    pub(super) fn confirm(&mut self, columns: &mut Columns, at: usize) {
        columns.is_sure = true;
        for (field, cell) in columns.held.drain(..) {
            if cell.start + RELATIVE_REACH >= at {
                self.cell_alone(field, cell);
            }
        }
    }
}
