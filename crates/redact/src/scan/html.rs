//! HTML tables: a cell is masked by the heading of its column.

use super::Pass;
use super::columns::Columns;
use super::listing::Listing;
use super::lookalikes::SCHEMA_TYPES;
use super::scope::Stop;
use crate::Field;
use crate::rules::likeness::MAX_JUDGED;
use crate::syntax::bytes::{Around, is_backslash, is_line_end, skip_space};
use crate::syntax::key::MAX_KEY;
use crate::syntax::lines::{ends_any_line, starts_log_record};
use crate::syntax::quote::ends_json_string;
use crate::syntax::tokens::is_among;

/// How far before a personal heading the start of its row is looked for.
const ROW_REACH: usize = 4096;
const MAX_COLUMNS: usize = 4096;
/// After this many lines with no tag, the table was cut short.
const MAX_LINES: usize = 4;
/// A longer text or tag is read a piece at a time.
const MAX_PIECE: usize = 32 << 10;

#[derive(Clone, PartialEq)]
pub(super) struct HtmlTable {
    pub at: usize,
    headings: Vec<Vec<u8>>,
    /// Set once the row of headings has ended.
    pub columns: Option<Columns>,
    /// Its headings are in ordinary cells, so a row must bear them out.
    is_guess: bool,
    /// How many cells the row has opened.
    cells: usize,
    is_one_row: bool,
    in_cell: bool,
    /// Since the last tag.
    lines: usize,
}

impl Pass<'_> {
    /// A key's name ends at `end`, and a tag follows.
    pub(super) fn html_heading(&mut self, end: usize) {
        let text = self.text;
        let (name, is_closing) = tag_name(text, end);
        if !is_closing
            || !is_among(name, &["th", "td", "dt", "b", "strong", "span"])
            || end <= self.state.done.name_list
        {
            return;
        }
        if self.state.listings.is_free(end) && self.cell_beside(end) {
            return;
        }
        let floor = end.saturating_sub(ROW_REACH).max(self.state.done.name_list);
        self.state.done.name_list = end;
        let mut tags = memchr::memrchr_iter(b'<', &text[floor..end]).map(|at| floor + at);
        if let Some(at) = tags.find(|&at| is_among(tag_name(text, at).0, &["tr"]))
            && self.state.listings.is_free(at)
            && (!is_among(name, &["td"])
                || tags.next().is_some_and(|before| {
                    is_among(tag_name(text, before).0, &["table", "tbody", "thead"])
                }))
        {
            let table = HtmlTable {
                at,
                headings: Vec::new(),
                columns: None,
                is_guess: false,
                cells: 0,
                is_one_row: false,
                in_cell: false,
                lines: 0,
            };
            self.walk_listing(Listing::Html(table));
        }
    }

    /// Masks the next cell if it holds the value of the key that ends this one at `end`. Returns whether it does.
    fn cell_beside(&mut self, end: usize) -> bool {
        let (text, near) = (self.text, self.text.until(end + 2 * MAX_JUDGED));
        // Gives the next text, and whether one of these tags stands before it.
        let past_tags = |mut at: usize, names: &[&str], is_closing: bool| {
            let mut is_met = false;
            while near.at(at) == b'<' {
                let tag = tag_name(near, at);
                is_met |= tag.1 == is_closing && is_among(tag.0, names);
                at = skip_space(near, near.skip(at, |byte| byte != b'>' && byte >= b' ') + 1);
            }
            (at, is_met)
        };
        let (start, is_cell) = past_tags(end, &["td", "dd"], false);
        let value = start..near.skip(start, |byte| byte != b'<' && byte != b'"' && byte >= b' ');
        if !is_cell || near.at(value.end) != b'<' || past_tags(end, &["tr"], false).1 {
            return false;
        }
        let key = text.skip_back(end, MAX_KEY, |byte| byte != b'>');
        let (field, content) =
            (self.rules.field(text[key..end].trim_ascii(), false), &text[value.clone()]);
        // A first row of two words may be the headings.
        let before = &text[key.saturating_sub(MAX_KEY)..key];
        let is_pair = || {
            field.is_certain()
                && past_tags(value.end, &["tr", "dd"], true).1
                && ["</tr>", "<dt>"]
                    .iter()
                    .any(|tag| memchr::memmem::find(before, tag.as_bytes()).is_some())
                && self.rules.may_be_value(field, content)
                && !SCHEMA_TYPES.contains(&content)
        };
        (self.rules.is_evidence(field, content) || is_pair())
            && self.cell_alone(field, value).is_none()
    }

    pub(super) fn walk_html(&mut self, table: &mut HtmlTable) -> Stop {
        let text = self.text;
        while table.at < self.limit {
            let (at, near) = (table.at, text.until(table.at + MAX_PIECE));
            table.lines += usize::from(text.back(at, 1) == b'\n');
            if table.lines > MAX_LINES
                || (is_line_end(text.back(at, 1)) && starts_log_record(text, at))
            {
                return Stop::Closed(at);
            }
            if text[at] == b'<' {
                let close = (at..near.len()).find(|&end| {
                    text[end] == b'>' || is_line_end(text[end]) || ends_json_string(text, end)
                });
                table.at = close.unwrap_or(near.len()) + 1;
                if text.back(table.at, 1) == b'"' {
                    return Stop::Closed(at);
                }
                table.lines = 0;
                if !self.html_tag(table, at) {
                    return Stop::Closed(at);
                }
                continue;
            }
            let end = (at..near.len()).find(|&end| text[end] == b'<' || ends_any_line(text, end));
            let end = end.unwrap_or(near.len());
            let escape_end = text.until(end + MAX_KEY).skip(end, is_backslash);
            if text.at(escape_end) == b'"' {
                return Stop::Closed(end);
            }
            table.at = if text.at(end) == b'<' { end } else { escape_end + 1 };
            let content = at..text.skip_back(end, end - at, is_backslash);
            match (&mut table.columns, table.headings.last_mut()) {
                _ if !table.in_cell => {}
                (Some(columns), _) => {
                    let field = columns.field(table.cells - 1);
                    if !columns.is_sure
                        && self.rules.is_evidence(field, text[content.clone()].trim_ascii())
                    {
                        self.confirm(columns, content.start);
                    }
                    self.column_cell(columns, field, content);
                }
                (None, Some(heading)) => {
                    heading.extend(text[content].iter().take(MAX_KEY - heading.len()))
                }
                (None, None) => {}
            }
        }
        Stop::Paused(table.at)
    }

    /// Returns whether the table goes on.
    fn html_tag(&self, table: &mut HtmlTable, at: usize) -> bool {
        let (name, is_closing) = tag_name(self.text, at);
        if is_among(name, &["th", "td"]) {
            table.in_cell = !is_closing;
            table.cells += usize::from(!is_closing);
            if table.columns.is_none() && !is_closing {
                table.is_guess |= table.headings.is_empty() && is_among(name, &["td"]);
                if table.is_guess || is_among(name, &["th"]) {
                    table.headings.push(Vec::new());
                    return table.headings.len() < MAX_COLUMNS;
                }
                // A heading beside a cell names that row alone.
                let [heading] = &table.headings[..] else { return false };
                let field = self.rules.field(heading.trim_ascii(), false);
                (table.columns, table.is_one_row) =
                    (Columns::new(vec![Field::PLAIN, field], true), true);
                return table.columns.is_some();
            }
        } else if is_among(name, &["tr"]) {
            if table.is_one_row {
                return false;
            }
            (table.cells, table.in_cell) = (0, false);
            if table.columns.is_none() && !table.headings.is_empty() {
                let fields = self.rules.fields(table.headings.iter().map(|name| name.trim_ascii()));
                table.columns = Columns::new(fields, !table.is_guess);
                return table.columns.is_some();
            }
        }
        !is_among(name, &["table"])
    }
}

/// The name of the tag at `at`, and whether it closes an element.
fn tag_name(text: &[u8], at: usize) -> (&[u8], bool) {
    if text.at(at) != b'<' {
        return (&[], false);
    }
    let slash = text.until(at + 16).skip(at + 1, is_backslash);
    let is_closing = text.at(slash) == b'/';
    let start = if is_closing { slash + 1 } else { at + 1 };
    (&text[start..text.until(start + 8).skip(start, |byte| byte.is_ascii_alphabetic())], is_closing)
}
