//! Reads a statement for the column that each of its placeholders and literals stands for.

use std::ops::Range;

use crate::Field;
use crate::rules::RuleSet;
use crate::syntax::bytes::{Around, follows_alnum};
use crate::syntax::tokens::{Token, Tokens, is_among};

const MAX_PLACEHOLDERS: usize = 4096;
const MAX_LITERALS: usize = 1024;

const VERBS: [&str; 4] = ["insert", "update", "select", "delete"];
/// These show a verb to be SQL's.
const CLAUSES: [&str; 4] = ["into", "set", "from", "where"];
/// These stand between a column and its value.
const OPERATORS: [&str; 11] =
    ["like", "ilike", "in", "is", "not", "between", "and", "any", "array", "date", "timestamp"];

#[derive(Clone, Default, PartialEq)]
pub(super) struct Statement {
    /// The column of each placeholder.
    pub placeholders: Vec<Field>,
    /// The column of each placeholder that has a name, such as `@p0`.
    pub named: Vec<(Field, Box<[u8]>)>,
    /// Some loggers write the values into the statement, and list them again after it.
    pub literals: Vec<(Field, Box<[u8]>)>,
    /// Its placeholders are only a guess: an `INSERT`'s columns, over and over.
    pub is_assumed: bool,
    pub is_known: bool,
}

/// What a statement has, by an index into its names.
#[derive(Default)]
struct Parts<'a> {
    names: Vec<&'a [u8]>,
    placeholders: Vec<Option<usize>>,
    named: Vec<(usize, &'a [u8])>,
    literals: Vec<(usize, &'a [u8])>,
    has_clause: bool,
    is_insert: bool,
    /// The names that an `INSERT` lists, once its rows have started.
    listed: Option<Range<usize>>,
    first_listed: usize,
    column: usize,
    depth: usize,
}

impl Statement {
    pub fn clear(&mut self) {
        self.placeholders.clear();
        self.named.clear();
        self.literals.clear();
        (self.is_assumed, self.is_known) = (false, false);
    }

    /// For an `INSERT` that may prove too long to be read again.
    pub fn assume_columns(&mut self, columns: &[Field]) {
        self.clear();
        self.placeholders.extend_from_slice(columns);
        (self.is_assumed, self.is_known) = (true, true);
    }

    /// Becomes the last statement in `range`. Returns whether there is one.
    pub fn read_last(&mut self, rules: &RuleSet, text: &[u8], range: Range<usize>) -> bool {
        let text = text.until(range.end);
        let is_verb = |&at: &usize| {
            matches!(text[at] | 0x20, b'i' | b'u' | b's' | b'd')
                && text.at(at + 6) <= b' '
                && text.get(at..at + 6).is_some_and(|word| is_among(word, &VERBS))
                && !follows_alnum(text, at)
        };
        let (mut from, mut last) = (range.start, None);
        while let Some(start) = possible_verbs(text, from).find(is_verb) {
            let mut tokens = Tokens::within(text, start, start + 6);
            let mut parts = Parts { is_insert: text[start] | 0x20 == b'i', ..Parts::default() };
            from = parts.read(text, &mut tokens);
            last = Some(parts).filter(|parts| parts.has_clause).or(last);
        }
        let Some(parts) = last else { return false };
        let fields = rules.fields(parts.names.iter().copied());
        let field = |name: Option<usize>| name.map_or(Field::PLAIN, |name| fields[name]);
        self.clear();
        self.is_known = true;
        self.placeholders.extend(parts.placeholders.into_iter().map(field));
        let personal = |texts: Vec<(usize, &[u8])>| -> Vec<(Field, Box<[u8]>)> {
            let texts = texts.into_iter().filter(|&(name, _)| !fields[name].is_plain());
            texts.take(MAX_LITERALS).map(|(name, text)| (fields[name], text.into())).collect()
        };
        (self.named, self.literals) = (personal(parts.named), personal(parts.literals));
        true
    }
}

/// The places from `from` on where six letters may be a verb, by their first and last, and a blank follows.
fn possible_verbs(text: &[u8], from: usize) -> impl Iterator<Item = usize> {
    const STEP: usize = 16;
    (from..text.len())
        .step_by(STEP)
        .filter(move |&at| {
            text[at..].first_chunk::<{ STEP + 6 }>().is_none_or(|bytes| {
                (0..STEP).fold(false, |any, place| {
                    let (first, last) = (bytes[place] | 0x20, bytes[place + 5] | 0x20);
                    let is_first =
                        (first == b'i') | (first == b'u') | (first == b's') | (first == b'd');
                    any | (is_first
                        & ((last == b't') | (last == b'e'))
                        & (bytes[place + 6] <= b' '))
                })
            })
        })
        .flat_map(move |at| at..text.len().min(at + STEP))
}

impl<'a> Parts<'a> {
    /// Returns where the statement ends.
    fn read(&mut self, text: &'a [u8], tokens: &mut Tokens) -> usize {
        let mut previous: &[u8] = &[];
        while tokens.at < text.len() {
            let start = tokens.at;
            match tokens.next(text) {
                Token::Word(word) => {
                    let word = &text[word];
                    let is_nested = self.depth > 0
                        || (self.is_insert && self.listed.is_none())
                        || is_among(previous, &["union", "all", "for", "do", "key"]);
                    if is_among(word, &VERBS) && !is_nested {
                        return start;
                    }
                    self.word(word, text.at(tokens.at) == b'(');
                    previous = word;
                }
                Token::Text(name) if text.back(name.start, 1) != b'\'' => {
                    self.names.push(&text[name])
                }
                Token::Text(_) if tokens.is_in_string() => return tokens.at,
                Token::Text(value) | Token::Number(value) => {
                    self.literals.extend(self.name().map(|name| (name, &text[value])));
                }
                Token::Placeholder(number) => {
                    let placeholder = text[start..tokens.at].trim_ascii_start();
                    self.named.extend(
                        self.name()
                            .filter(|_| placeholder[0] == b'@')
                            .map(|name| (name, placeholder)),
                    );
                    self.placeholder(number);
                }
                Token::Open(b'(') => {
                    if self.depth == 0 {
                        (self.column, self.first_listed) = (0, self.names.len());
                    }
                    self.depth += 1;
                }
                Token::Open(_) => self.depth += 1,
                Token::Close => self.depth = self.depth.saturating_sub(1),
                Token::Comma => self.column += usize::from(self.depth == 1),
                Token::Sign(b';') | Token::End => break,
                // The next record of the log.
                Token::LineEnd if text.at(tokens.at).is_ascii_digit() => break,
                _ => {}
            }
        }
        tokens.at
    }

    fn word(&mut self, word: &'a [u8], is_call: bool) {
        self.has_clause |= is_among(word, &CLAUSES);
        if self.is_insert && self.listed.is_none() && is_among(word, &["values", "select"]) {
            self.listed = Some(self.first_listed..self.names.len());
        } else if self.depth == 0 && is_among(word, &["set", "update", "where"]) {
            (self.is_insert, self.listed) = (false, None);
            self.names.push(word);
        } else if !is_call && !is_among(word, &OPERATORS) {
            self.names.push(word);
        }
    }

    /// The name that a value here belongs to.
    fn name(&self) -> Option<usize> {
        match &self.listed {
            Some(listed) => listed.clone().nth(self.column),
            None => self.names.len().checked_sub(1),
        }
    }

    fn placeholder(&mut self, number: Option<usize>) {
        let index = number.map_or(self.placeholders.len(), |number| number.saturating_sub(1));
        if index < MAX_PLACEHOLDERS {
            self.placeholders.resize(self.placeholders.len().max(index + 1), None);
            self.placeholders[index] = self.placeholders[index].or(self.name());
        }
    }
}
