//! Whether a line's cells are a row of the table.

use std::ops::Range;

use super::Table;
use super::cells::Delimiter;
use super::profile::Look;
use crate::ValueKind;
use crate::rules::RuleSet;
use crate::rules::field::Claim;
use crate::syntax::bytes::{Around, count_digits, is_alnum, is_line_end};
use crate::syntax::lines::{is_level, starts_log_record};
use crate::syntax::tokens::is_among;

/// So many delimiters as the header has do not come by chance.
const WIDE: usize = 5;

pub(super) enum Verdict {
    Row,
    /// It shows neither that it is a row nor that it is none.
    Unconvincing,
    Stray,
}

pub(super) struct Candidate<'a> {
    pub rules: &'a RuleSet,
    pub text: &'a [u8],
    pub table: &'a Table,
    pub cells: &'a [Range<usize>],
    /// Its last cell goes on in the next line.
    pub goes_on: bool,
}

impl<'a> Candidate<'a> {
    pub fn verdict(&self) -> Verdict {
        let (table, width) = (self.table, self.table.names.len());
        if width == 1 {
            return self.of_lone_cell();
        }
        if table.columns.is_sure && self.is_whole() && width >= WIDE {
            return Verdict::Row;
        }
        if self.cells.len() == 1 && !self.goes_on || (self.has_inner_mask() && !self.has_evidence())
        {
            Verdict::Stray
        } else if !table.columns.is_sure {
            self.under_guess()
        } else if self.is_like_other_rows() {
            Verdict::Row
        } else {
            Verdict::Stray
        }
    }

    /// Whether the cells are words, one of them a name of this table's, as in the header of the next file. A role may
    /// be "user", and a password "password".
    pub fn is_other_header(&self) -> bool {
        let table = self.table;
        let is_word = |(_, value): (usize, &[u8])| {
            matches!(value, [] | [b'A'..=b'Z' | b'a'..=b'z' | b'_' | 0xC3, ..])
                && !value.has_any(b"@")
                && count_digits(value) < 3
        };
        let is_own_name = |&(column, value): &(usize, &[u8])| {
            !value.is_empty()
                && table.names.get(column).is_some_and(|name| name.eq_ignore_ascii_case(value))
        };
        let shares_name = || {
            self.values()
                .filter(is_own_name)
                .any(|(column, _)| table.columns.field(column).is_plain())
                || self.values().all(|cell| is_own_name(&cell))
                || (self.misfit() > 0 && self.values().any(|(_, value)| table.has_name(value)))
        };
        table.rows > 0 && self.cells.len() > 1 && self.values().all(is_word) && shares_name()
    }

    fn is_like_other_rows(&self) -> bool {
        let table = self.table;
        if !table.has_times && table.rows > 0 && starts_log_record(self.text, self.cells[0].start) {
            return false;
        }
        let is_first_alike = table.profile.misfit(self.text, &self.cells[..1]) == 0;
        if !self.is_whole() && self.cells.len() != table.last_width {
            // A mask in a plain column was made by another rule, which found no row here.
            let is_masked = table.columns.field(0).is_plain()
                && self.rules.mask_end(self.text, self.cells[0].start).is_some();
            let holds_numbers = table.profile.first() == Look::Number
                && table
                    .columns
                    .field(0)
                    .claim
                    .is_none_or(|(rule, _)| self.rules[rule].kind() == ValueKind::Number);
            return is_first_alike && !is_masked && (holds_numbers || self.has_evidence());
        }
        let is_phrase = |(_, value): (usize, &[u8])| value.has_any(b" ");
        let is_next =
            table.strays == 0 && (is_first_alike || !self.values().take(1).any(is_phrase));
        (!self.is_prose() && (is_next || self.misfit() < 2 || !self.values().any(is_phrase)))
            || self.has_evidence()
    }

    fn under_guess(&self) -> Verdict {
        let table = self.table;
        let repeats_name = self
            .values()
            .zip(&table.names)
            .any(|((_, value), name)| is_alnum(value.at(0)) && value == &name[..]);
        if (repeats_name && !table.is_tight) || self.misfit() >= 2 {
            return Verdict::Stray;
        }
        let exact =
            || self.values().filter(|&(column, _)| table.is_exact.get(column) == Some(&true));
        let has_exact_key = || exact().any(|(column, _)| !table.columns.field(column).is_plain());
        if self.has_evidence() {
            let is_borne_out = match table.dialect.delimiter {
                Delimiter::Blanks => (table.names.len() > 2 || table.is_tight) && has_exact_key(),
                // A writer may leave out the last cells, or put a delimiter into one.
                _ => self.is_whole() || table.is_tight,
            };
            return if is_borne_out { Verdict::Row } else { Verdict::Stray };
        }
        let has_level = |(_, value): (usize, &[u8])| {
            value.has_any(b" ") && value.split(|&byte| byte == b' ').any(is_level)
        };
        let is_ragged = table.is_tight && self.cells.len().abs_diff(table.names.len()) == 1;
        if !(self.is_whole() || is_ragged) || self.is_prose() || self.values().any(has_level) {
            return Verdict::Stray;
        }
        let fits = || {
            exact()
                .all(|(column, value)| self.rules.may_be_value(table.columns.field(column), value))
        };
        let has_number = self
            .values()
            .any(|(_, value)| Look::of(value) == Look::Number && count_digits(value) > 0);
        // A passphrase has blanks, and a sentence has them on both sides of its comma.
        let has_one_phrase = || self.values().filter(|(_, value)| value.has_any(b" ")).count() == 1;
        let is_borne_out = match table.dialect.delimiter {
            _ if table.rows > 0 => false,
            Delimiter::Blanks => false,
            _ if !self.is_whole() => has_number && fits(),
            _ if table.is_tight => fits() || has_number || (table.is_first && has_one_phrase()),
            Delimiter::Bar => has_exact_key() && has_number && fits(),
            _ => false,
        };
        if is_borne_out { Verdict::Row } else { Verdict::Unconvincing }
    }

    /// Any line has one cell, so each must show that it belongs.
    fn of_lone_cell(&self) -> Verdict {
        let (table, value) = (self.table, &self.text[self.cells[0].clone()]);
        let (field, is_next) = (table.columns.field(0), table.strays == 0);
        let Some((rule, _)) = field.claim.filter(|_| !starts_log_record(value, 0)) else {
            return Verdict::Stray;
        };
        if table.is_framed && is_next {
            return Verdict::Row;
        }
        if value.iter().any(|byte| matches!(byte, b'"' | b'\t')) {
            return Verdict::Stray;
        }
        let may_be_value = self.rules.may_be_value(field, value);
        if may_be_value && self.rules.is_evidence(field, value) {
            let is_announced = table.is_tight
                || (!table.is_padded && (table.is_exact[0] || Look::of(value) == Look::Number));
            return if is_announced { Verdict::Row } else { Verdict::Stray };
        }
        // An export of one column starts with a name such as `data_nascimento`, where a text has a title.
        let is_export =
            table.is_first && !matches!(&table.names[0][..], [b'A'..=b'Z', b'a'..=b'z' | 0xC3, ..]);
        let is_short = || {
            value.iter().filter(|&&byte| byte == b' ').count() < 6
                && !value.iter().any(|byte| b":|=".contains(byte))
                && !value.ends_with(b".")
        };
        // A passphrase comes now and then, and sentences one after another.
        let follows_word = || {
            let end = self.text.skip_back(self.cells[0].start, 2, is_line_end);
            self.text.back(self.text.skip_back(end, 256, |byte| byte > b' '), 1) != b' '
                && self.text.back(end, 1) != b']'
        };
        let is_plain = match self.rules[rule].kind() {
            ValueKind::Name => {
                self.rules.bears_out(rule, Claim::Likely, value) || (is_export && may_be_value)
            }
            ValueKind::Address | ValueKind::Code => is_export && is_short(),
            ValueKind::Secret if is_plural(&table.names[0]) => false,
            ValueKind::Secret => {
                may_be_value || (is_export && table.columns.is_sure && is_short() && follows_word())
            }
            ValueKind::Number | ValueKind::Word => may_be_value,
        };
        if !is_next || !table.is_tight || !is_plain {
            Verdict::Stray
        } else if table.columns.is_sure || is_export || (table.is_first && table.unconvincing > 0) {
            Verdict::Row
        } else {
            Verdict::Unconvincing
        }
    }

    fn values(&self) -> impl Iterator<Item = (usize, &'a [u8])> + use<'a> {
        let text = self.text;
        self.cells.iter().map(move |cell| &text[cell.clone()]).enumerate()
    }

    fn is_whole(&self) -> bool {
        self.cells.len() == self.table.names.len()
            || (self.goes_on && self.cells.len() < self.table.names.len())
    }

    fn misfit(&self) -> usize {
        self.table.profile.misfit(self.text, self.cells)
    }

    fn has_evidence(&self) -> bool {
        self.values()
            .any(|(column, value)| self.rules.is_evidence(self.table.columns.field(column), value))
    }

    /// A sentence has a blank after each comma, where the header had none.
    fn is_prose(&self) -> bool {
        matches!(self.table.dialect.delimiter, Delimiter::Byte(_))
            && !self.table.is_padded
            && self.cells.len() > 1
            && self.cells[1..]
                .iter()
                .all(|cell| self.text.back(cell.start, 1) == b' ' && !cell.is_empty())
    }

    /// Whether an earlier pass left this line to the other rules.
    fn has_inner_mask(&self) -> bool {
        let columns = &self.table.columns;
        self.values()
            .filter(|&(column, _)| !columns.is_sure || !columns.field(column).is_plain())
            .any(|(_, value)| {
                memchr::memchr_iter(b'[', value).any(|at| {
                    self.rules.mask_end(value, at).is_some_and(|end| end - at < value.len())
                })
            })
    }
}

/// A folder or a table is called `secrets`, and a column `secret`.
fn is_plural(name: &[u8]) -> bool {
    is_among(name, &["secrets", "tokens", "credentials", "cookies"])
}
