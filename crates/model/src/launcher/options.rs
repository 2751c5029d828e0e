//! Splits a launcher's arguments into its options and what follows them.

use super::name::is_script;
use super::syntax::{Runs, Syntax};

#[derive(Clone, Debug)]
pub(super) struct Word {
    pub text: String,
    /// The argument that it is, or is part of.
    pub argument: usize,
}

impl Word {
    pub fn new(text: &str, argument: usize) -> Self {
        Self { text: text.into(), argument }
    }
}

#[derive(Debug, Default)]
pub(super) struct Options<'a> {
    given: Vec<(&'a str, Word)>,
    pub rest: &'a [Word],
    pub is_code: bool,
}

impl<'a> Options<'a> {
    /// `None` unless the arguments hold the syntax's subcommands. Options may come between those.
    pub fn read(syntax: &Syntax, arguments: &'a [Word]) -> Option<Self> {
        let mut options = Self { rest: arguments, ..Self::default() };
        for subcommand in syntax.subcommands.split_whitespace() {
            options.skip(syntax, Some(subcommand));
            options.rest =
                options.rest.split_first().filter(|(word, _)| word.text == subcommand)?.1;
        }
        options.skip(syntax, None);
        if syntax.permutes {
            let end = arguments.iter().position(|word| word.text == "--");
            let start = arguments.len() - options.rest.len();
            let later = arguments.get(start..end.unwrap_or(arguments.len())).unwrap_or_default();
            for (at, word) in later.iter().enumerate() {
                let value = match word.text.strip_prefix("--package=") {
                    Some(joined) => Some(Word::new(joined, word.argument)),
                    None => later.get(at + 1).filter(|_| word.text == "--package").cloned(),
                };
                options.given.extend(value.map(|value| ("--package", value)));
            }
        }
        Some(options)
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &Word> {
        self.given.iter().filter(|(name, _)| is_among(name, names)).map(|(_, value)| value)
    }

    fn skip(&mut self, syntax: &Syntax, subcommand: Option<&str>) {
        while let [word, after @ ..] = self.rest
            && word.text.starts_with('-')
        {
            self.rest = after;
            let (name, joined) = split(&word.text, syntax);
            self.is_code |= name == "-" || is_among(name, syntax.code);
            if let Some(value) = joined {
                self.given.push((name, Word::new(value, word.argument)));
            } else if let [next, later @ ..] = after
                && Some(next.text.as_str()) != subcommand
                && takes_value(syntax, name, &next.text, later.is_empty())
            {
                self.given.push((name, next.clone()));
                self.rest = later;
            }
            if name == "--" || is_among(name, syntax.module) || self.is_code {
                return;
            }
        }
    }
}

pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// The option, and a value that is joined to it. Of `-uc` or `-ite`, only the last letter counts.
fn split<'a>(text: &'a str, syntax: &Syntax) -> (&'a str, Option<&'a str>) {
    if text.starts_with("--") || is_among(text, syntax.bare) {
        return text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
    }
    let short = |list: &'static str, letter: char| {
        list.split_whitespace().find(|name| name.chars().eq(['-', letter]))
    };
    for (at, letter) in text.char_indices().skip(1) {
        let lists = [syntax.code, syntax.valued, syntax.from, syntax.with, syntax.module];
        let value = &text[at + letter.len_utf8()..];
        if let Some(name) = lists.into_iter().find_map(|list| short(list, letter)) {
            return (name, Some(value.trim_start_matches('=')).filter(|value| !value.is_empty()));
        }
        match short(syntax.bare, letter) {
            Some(name) if value.is_empty() => return (name, None),
            Some(_) => {}
            None => return (text, Some(value).filter(|value| !value.is_empty())),
        }
    }
    (text, None)
}

/// An unknown option is taken to have a value, which could be a secret, unless the next word is
/// plainly what is run.
fn takes_value(syntax: &Syntax, option: &str, next: &str, is_last: bool) -> bool {
    let lists = [syntax.valued, syntax.from, syntax.with, syntax.module];
    if lists.iter().any(|list| is_among(option, list)) {
        return true;
    }
    let names_secret = ["key", "token", "secret", "pass"].iter().any(|word| option.contains(word));
    let is_target = match syntax.runs {
        Runs::Fetched(_) => (is_last && !names_secret) || next.starts_with('@'),
        _ => is_script(next) || next.starts_with("/") || next.starts_with("./"),
    };
    let is_bare = option == "--" || option.starts_with("--no-") || is_among(option, syntax.bare);
    !(is_bare || is_target || next.starts_with('-'))
}
