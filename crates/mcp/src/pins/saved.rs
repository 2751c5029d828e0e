//! Reads definitions from a server's answers that somebody saved to a file.

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use serde_json::value::RawValue;

use super::{Error, Item, Kind, Members};
use crate::jsonc;

/// A batch, a response, its result and a list.
const DEEPEST: usize = 4;

#[derive(Debug, Default)]
pub struct Saved {
    pub items: Vec<Item>,
    /// The last page of some list points to another.
    pub is_partial: bool,
}

impl Saved {
    /// Takes results, whole JSON-RPC messages, arrays of either or of tools, and any sequence of those.
    pub fn parse(text: &str) -> Result<Self, Error> {
        jsonc::check_size(text).map_err(not_saved)?;
        let (mut saved, text) = (Self::default(), without_comments(text));
        for document in serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>() {
            saved.add(document.map_err(not_saved)?.get(), 0)?;
        }
        Ok(saved)
    }

    fn add(&mut self, json: &str, depth: usize) -> Result<(), Error> {
        if depth > DEEPEST || !json.starts_with(['[', '{']) {
            return Err(not_saved("it holds something that is neither a list nor a definition"));
        }
        if json.starts_with('[') {
            let elements: Vec<&RawValue> = serde_json::from_str(json).map_err(not_saved)?;
            return elements.iter().try_for_each(|element| self.add(element.get(), depth + 1));
        }
        let members = Members::parse(json).map_err(not_saved)?;
        let has = |key| members.get(key).is_some();
        let has_lists = Kind::ALL.iter().any(|kind| kind.method().is_some() && has(kind.member()));
        if has("name") && (has("inputSchema") || !has_lists) {
            let kind = match () {
                () if has("inputSchema") => Kind::Tool,
                () if has("uriTemplate") => Kind::Template,
                () if has("arguments") => Kind::Prompt,
                () => Kind::Tool,
            };
            self.items.push(Item::parse(kind, json)?);
            return Ok(());
        }
        if has("error") {
            return Err(not_saved("it holds an error that the server gave instead of a list"));
        }
        for kind in Kind::ALL {
            match members.get(kind.member()) {
                // PowerShell writes a list of one as its element.
                Some(one) if one.starts_with('{') => self.items.push(Item::parse(kind, one)?),
                Some(list) => self.items.extend(Item::parse_all(kind, list)?),
                None => {}
            }
        }
        if has_lists {
            self.is_partial = has("nextCursor");
        }
        let is_known = has_lists
            || ["instructions", "method", "capabilities", "resources"].into_iter().any(has);
        match members.get("result") {
            Some(result) => self.add(result, depth + 1),
            None if is_known || members.iter().next().is_none() => Ok(()),
            None => Err(not_saved("it holds an object with no `tools`, `result` or `name`")),
        }
    }
}

/// Blanks the comments and trailing commas that editors allow. Any fault stays where it is, for the parser to name.
fn without_comments(text: &str) -> String {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let (mut plain, mut comma) = (text.as_bytes().to_vec(), None);
    while let Ok(Some(token)) = scanner.scan() {
        let span = scanner.token_start()..scanner.token_end();
        let extra = match token {
            Token::CommentLine(_) | Token::CommentBlock(_) => Some(span),
            Token::CloseBrace | Token::CloseBracket => comma.take(),
            other => {
                comma = matches!(other, Token::Comma).then_some(span);
                None
            }
        };
        plain[extra.unwrap_or_default()]
            .iter_mut()
            .filter(|byte| **byte != b'\n')
            .for_each(|byte| *byte = b' ');
    }
    String::from_utf8_lossy(&plain).into_owned()
}

fn not_saved(problem: impl ToString) -> Error {
    Error::NotAList(problem.to_string())
}
