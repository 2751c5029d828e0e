//! Keeps JSON valid: a masked number or boolean must become a string, quoted at its own depth.

use std::ops::Range;

use super::bytes::{Around, is_escape_letter, is_line_end, skip_space_back};
use super::quote::Quote;

/// How far back a list of numbers is followed to its opening bracket.
pub(crate) const LIST_REACH: usize = 32 << 10;

/// Decides the quotes for values given in order, so that a long list is walked once.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Quoter {
    last_item: Option<(usize, Option<Quote>)>,
}

impl Quoter {
    /// The quote that a mask over `value` needs, if the value stands unquoted in JSON or a Python repr.
    #[inline]
    pub fn quote_for(&mut self, text: &[u8], value: Range<usize>) -> Option<Quote> {
        let may_be_bare = (text.back(value.start, 1) != b'"') & (text.back(value.start, 1) != b'=');
        may_be_bare.then(|| self.quote_for_bare(text, value))?
    }

    fn quote_for_bare(&mut self, text: &[u8], value: Range<usize>) -> Option<Quote> {
        let before = skip_space_back(text, value.start);
        if !matches!(text.back(before, 1), b':' | b',' | b'[') || !is_scalar(&text[value.clone()]) {
            return None;
        }
        let after = text.skip(value.end, |byte| byte == b' ');
        let next = text.at(after);
        if !(matches!(next, b',' | b']' | b'}' | b'\\') || is_line_end(next)) {
            return None;
        }
        if text[before - 1] == b':' {
            return closing_quote(text, skip_space_back(text, before - 1));
        }
        let quote = self.list_quote(text, before, after);
        self.last_item = Some((value.start, quote));
        quote
    }

    pub fn rebase(&mut self, removed: usize) {
        self.last_item =
            self.last_item.and_then(|(at, quote)| Some((at.checked_sub(removed)?, quote)));
    }

    /// Walks back over the list's other items to a quote that shows the depth, or to text that shows it is no list.
    fn list_quote(&self, text: &[u8], from: usize, after: usize) -> Option<Quote> {
        let mut has_bracket = false;
        let mut at = from;
        while from - at < LIST_REACH {
            if let Some((_, quote)) = self.last_item.filter(|&(start, _)| start == at) {
                return quote;
            }
            match text.back(at, 1) {
                b'[' if is_line_end(text.back(at, 2)) => {
                    // "[52998224725] started" is a tag.
                    let is_tag = text.at(after) == b']' && text.at(after + 1) == b' ';
                    return (!is_tag).then_some(Quote::DOUBLE);
                }
                b'[' => has_bracket = true,
                b'0'..=b'9'
                | b','
                | b' '
                | b'\t'
                | b'.'
                | b'-'
                | b'+'
                | b'e'
                | b'E'
                | b']'
                | b'{'
                | b'}'
                | b'\\' => {}
                b'\n' | b'\r' if at > 0 && matches!(text.at(at), b' ' | b'\t' | b'\n') => {}
                b':' if has_bracket || text[at..from].has_any(b"}") => {
                    return closing_quote(text, skip_space_back(text, at - 1));
                }
                b'"' => return closing_quote(text, at),
                _ if is_escape_letter(text, at.wrapping_sub(1)) => {}
                // A final `e` was passed as an exponent.
                _ => {
                    at -= [&b"null"[..], b"tru", b"fals"]
                        .into_iter()
                        .find(|word| text.has_before(at, word))?
                        .len()
                        - 1
                }
            }
            at -= 1;
        }
        Some(Quote::DOUBLE)
    }
}

/// The quote before `end`, unless it opens a string.
fn closing_quote(text: &[u8], end: usize) -> Option<Quote> {
    let quote = Quote::before(text, end)?.without_escaped_backslashes();
    let before = text.skip_back(end - quote.width(), 1, |byte| byte == b' ');
    if !matches!(text.back(before, 1), b':' | b',' | b'[' | b'{') {
        return Some(quote);
    }
    // A string may end in punctuation too, so count the quotes of this depth back to where the document starts.
    let start = text.skip_back(end, 1024, |byte| !is_line_end(byte));
    let earlier = (start + 1..end)
        .rev()
        .filter_map(|end| Quote::before(text, end))
        .filter(|other| other.mark == quote.mark);
    let depths = earlier.map(|other| other.without_escaped_backslashes().backslashes);
    let count = depths
        .take_while(|&other| other >= quote.backslashes)
        .filter(|&other| other == quote.backslashes)
        .count();
    (count % 2 == 1 || end - start == 1024).then_some(quote)
}

pub(crate) fn is_boolean(value: &[u8]) -> bool {
    value.eq_ignore_ascii_case(b"true") || value.eq_ignore_ascii_case(b"false")
}

pub(crate) fn is_number_byte(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'+' | b'e' | b'E')
}

fn is_scalar(value: &[u8]) -> bool {
    is_boolean(value) || value.iter().all(|&byte| is_number_byte(byte))
}
