//! Files of JSON with comments, as editors keep them.

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

/// Once read, each takes many times the bytes that it had in the file.
const MOST_PARTS: usize = 2_000_000;

/// To be asked before the text is parsed. A fault in its syntax is left for the parser to name.
pub(crate) fn check_size(text: &str) -> Result<(), &'static str> {
    if text.len() <= MOST_PARTS {
        return Ok(());
    }
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut parts = std::iter::from_fn(|| scanner.scan().ok()?).filter(|token| {
        !matches!(token, Token::Comma | Token::Colon | Token::CloseBrace | Token::CloseBracket)
    });
    let mut lines = memchr::memchr_iter(b'\n', text.as_bytes());
    match lines.nth(MOST_PARTS).is_some() || parts.nth(MOST_PARTS).is_some() {
        true => Err("it has over 2,000,000 lines, or as many keys and values"),
        false => Ok(()),
    }
}
