//! A list of column names, and the way from it to the rows: `"columns": ["id", "senha"], "rows": [[…`, or a first row
//! of names as in `[["id", "senha"], […`.

use super::Pass;
use super::columns::Columns;
use super::listing::Listing;
use super::relatives::RELATIVE_REACH;
use super::scope::Stop;
use super::tuples::{Layout, ROW_KEYS, Tuples};
use crate::Field;
use crate::syntax::bytes::{Around, is_alnum, is_blank, is_line_end};
use crate::syntax::gap::Gap;
use crate::syntax::key::{Key, MAX_KEY, is_key_byte};
use crate::syntax::lines::starts_log_record;
use crate::syntax::quote::Quote;
use crate::syntax::set::set;
use crate::syntax::tokens::{Token, Tokens, is_among};
use crate::syntax::value::Value;

const MAX_COLUMNS: usize = 4096;
/// How far before a personal name the start of its list is looked for.
const LIST_REACH: usize = 4096;
/// How far before their names, on one line, rows are looked for.
pub(crate) const ROWS_REACH: usize = 32 << 10;
/// The keys of a column's name, where each column is an object.
const NAME_KEYS: [&str; 7] =
    ["name", "column_name", "columnName", "field", "label", "text", "nome"];

#[derive(Clone, PartialEq)]
pub(super) struct NameList {
    pub tokens: Tokens,
    origin: Origin,
    /// Of its key, or else of its names.
    quote: Option<Quote>,
    /// The names so far, each followed by a line feed.
    names: Vec<u8>,
    count: usize,
    /// Counted from outside the list.
    depth: isize,
    /// Set once the list has closed.
    columns: Option<Columns>,
    /// The item so far has no name, and the next string is one.
    wants_name: bool,
    has_name: bool,
    /// The last token opened a list.
    follows_list: bool,
    /// The last token opened an object, as the first item of a list.
    follows_item: bool,
}

/// Why a list is taken for one of names.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// Its key says so.
    Key,
    /// It is the first item of a list that its key says is of rows.
    Sheet,
    FirstRow,
}

impl Pass<'_> {
    /// A key such as `columns` ends at `end`.
    pub(super) fn announced_names(&mut self, end: usize) {
        let text = self.text;
        let Some(key) = Key::ending_at(text, end) else { return };
        if let Value::Container { bracket, typed: false, .. } = Value::after(text, &key)
            && text[bracket] != b'{'
        {
            self.open_names(bracket, key.quote, Origin::Key);
        }
    }

    /// A key's name ends at `end`. If it is an item of a list in a list, that may be the first row of a table.
    pub(super) fn listed_name(&mut self, end: usize) {
        let text = self.text;
        let Some(quote) = Quote::at(text, end) else { return };
        if end <= self.state.done.name_list || !self.state.listings.is_free(end) {
            return;
        }
        let reach = LIST_REACH.min(end - self.state.done.name_list);
        self.state.done.name_list = end;
        let first = text.skip_back_long(
            end,
            reach,
            set!(|byte| is_key_byte(byte)
                || matches!(
                    byte,
                    b' ' | b'\t' | b'\r' | b'\n' | b'"' | b'\'' | b'\\' | b',' | b'/'
                )),
        );
        if !matches!(text.back(first, 1), b'[' | b'(') {
            return;
        }
        let outer = text.skip_back(first - 1, 256, |byte| byte.is_ascii_whitespace());
        if text.back(outer, 1) == b'[' && self.state.listings.is_free(first - 1) {
            // A spreadsheet's `"values": [["id", "senha"], …`.
            let key_end = text.skip_back(outer - 1, 32, |byte| b" :\"'\\".contains(&byte));
            let is_sheet =
                ["values", "rows"].iter().any(|key| text.has_before(key_end, key.as_bytes()));
            self.open_names(
                first - 1,
                Some(quote),
                if is_sheet { Origin::Sheet } else { Origin::FirstRow },
            );
        }
    }

    fn open_names(&mut self, bracket: usize, quote: Option<Quote>, origin: Origin) {
        if self.state.listings.is_free(bracket) {
            let mut names = std::mem::take(&mut *self.state.spare_names);
            names.clear();
            self.walk_listing(Listing::Names(NameList {
                tokens: Tokens::quoted_with(self.text, bracket, quote),
                origin,
                quote,
                names,
                count: 0,
                depth: 0,
                columns: None,
                wants_name: true,
                has_name: false,
                follows_list: false,
                follows_item: false,
            }));
        }
    }

    /// Gives the rows once they start.
    pub(super) fn walk_names(&mut self, list: &mut NameList) -> Result<Tuples, Stop> {
        let text = self.text;
        while list.tokens.at < self.limit {
            let before = list.tokens;
            let is_next_record = is_line_end(text.back(before.at, 1))
                && (before.is_in_string()
                    || (is_alnum(text[before.at]) && !text.has(before.at + 1, b"ows:"))
                    || starts_log_record(text, before.at));
            let token = if is_next_record { Token::End } else { list.tokens.next(text) };
            if matches!(token, Token::LineEnd | Token::Sign(b' ')) {
                continue;
            }
            let opens_list = matches!(token, Token::Open(b'[' | b'('));
            let starts_rows = opens_list && (list.follows_list || list.origin != Origin::Key);
            if let Some(columns) = list.columns.take_if(|_| starts_rows) {
                return Ok(Tuples::new(before, columns, Layout::Rows));
            }
            let is_row_key = matches!(&token, Token::Text(key) if is_among(&text[key.clone()], &ROW_KEYS))
                && text.at(list.tokens.at) == b':';
            if let Some(columns) = list.columns.take_if(|_| is_row_key && list.follows_item) {
                return Ok(Tuples::new(before, columns, Layout::InObjects(2)));
            }
            list.follows_item = list.follows_list && matches!(token, Token::Open(b'{'));
            list.follows_list = opens_list;
            let goes_on = if list.columns.is_some() {
                list.seek_rows(token)
            } else {
                self.take_name(list, token)
            };
            if !goes_on {
                *self.state.spare_names = std::mem::take(&mut list.names);
                return Err(Stop::Closed(before.at));
            }
        }
        Err(Stop::Paused(list.tokens.at))
    }

    /// Returns whether the list still looks like one of names.
    fn take_name(&mut self, list: &mut NameList, token: Token) -> bool {
        let text = self.text;
        match token {
            Token::Open(bracket) => {
                list.depth += 1;
                list.wants_name = list.depth == 1 || (list.depth == 2 && bracket != b'{');
                list.depth == 1 || list.origin == Origin::Key
            }
            Token::Close if list.depth > 1 => {
                list.depth -= 1;
                true
            }
            Token::Close | Token::Comma if list.depth == 1 => {
                if list.has_name {
                    list.names.push(b'\n');
                    list.count += 1;
                }
                (list.wants_name, list.has_name) = (true, false);
                if matches!(token, Token::Close) {
                    list.depth = 0;
                    list.columns = self.named_columns(list);
                    if let Some(columns) =
                        list.columns.as_ref().filter(|_| list.origin == Origin::Key)
                    {
                        self.earlier_rows(list, &columns.fields);
                    }
                    return list.columns.is_some();
                }
                list.count < MAX_COLUMNS
            }
            Token::Text(word) | Token::Word(word) if text.at(list.tokens.at) == b':' => {
                list.wants_name =
                    list.depth == 2 && !list.has_name && is_among(&text[word], &NAME_KEYS);
                list.depth > 1
            }
            Token::Text(name) if list.wants_name => {
                list.names.extend_from_slice(text[name].until(MAX_KEY));
                (list.wants_name, list.has_name) = (false, true);
                true
            }
            Token::End => false,
            _ => list.depth > 1,
        }
    }

    /// Some servers put the rows first.
    fn earlier_rows(&mut self, list: &NameList, fields: &[Field]) {
        let (text, end) = (self.text, list.tokens.at);
        let start = text.skip_back(
            end,
            ROWS_REACH.min(end.saturating_sub(self.state.listings.end)),
            |byte| !is_line_end(byte),
        );
        let is_rows = |&at: &usize| {
            text.has(at, b"[[") && {
                let after = text.skip_back(at, 1, is_blank);
                // A key that is quoted otherwise is in another string.
                text.back(after, 1) == b':' && Quote::before(text, after - 1) == list.quote
            }
        };
        // Distant rows must lie in the object that holds the names, or in one beside it.
        let is_related = |&rows: &usize| {
            end - rows <= RELATIVE_REACH
                || Gap::between(text, rows, end).is_some_and(|gap| gap.lowest >= -1)
        };
        if let Some((rows, columns)) =
            (start..end).rfind(is_rows).filter(is_related).zip(Columns::new(fields.to_vec(), true))
        {
            let mut tuples = Tuples::new(list.tokens, columns, Layout::Rows);
            tuples.tokens.at = rows + 1;
            Pass { limit: end.min(self.limit), state: self.state, ..*self }
                .walk_tuples(&mut tuples);
        }
    }

    fn named_columns(&self, list: &NameList) -> Option<Columns> {
        let names = || list.names.split(|&byte| byte == b'\n').take(list.count);
        if names().all(|name| self.rules.field(name, false).is_plain()) {
            return None;
        }
        let fields: Vec<Field> = self.rules.fields(names());
        // `[["x-api-key", "abc"], ["accept", "*/*"]]` is a list of pairs.
        let is_pair = matches!(fields[..], [key, value] if !key.is_plain() && value.is_plain());
        let is_said = list.origin != Origin::FirstRow;
        let is_sure = is_said
            || (fields.len() > 2 && fields.iter().filter(|field| field.is_certain()).count() > 1);
        Columns::new(fields, is_sure).filter(|_| is_said || !is_pair)
    }
}

impl NameList {
    /// Returns whether rows may still come. They may lie a level or two above the names, as beside a `schema`.
    fn seek_rows(&mut self, token: Token) -> bool {
        match token {
            Token::Comma => {}
            _ if self.origin != Origin::Key => return false,
            Token::Open(_) => self.depth += 1,
            Token::Close => self.depth -= 1,
            Token::End => return false,
            _ => {}
        }
        self.depth > -3
    }
}
