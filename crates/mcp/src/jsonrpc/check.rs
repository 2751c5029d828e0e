//! Whether a text is JSON that every decoder reads the same way.

use std::borrow::Cow;

use super::json::unescape;
use super::{Fault, MOST_DEPTH, MOST_OBJECTS, MOST_VALUES};

pub(super) fn check(text: &str) -> Result<(), Fault> {
    let mut checker = Checker { text, at: 0, values: 0, objects: 0, keys: Vec::new() };
    checker.value(0)?;
    if checker.peek().is_none() { Ok(()) } else { Err(Fault::Syntax) }
}

struct Checker<'a> {
    text: &'a str,
    at: usize,
    values: usize,
    objects: usize,
    /// Of the objects that are open, outermost first.
    keys: Vec<Cow<'a, str>>,
}

impl<'a> Checker<'a> {
    fn value(&mut self, depth: usize) -> Result<(), Fault> {
        self.values += 1;
        match self.peek() {
            _ if self.values > MOST_VALUES => Err(Fault::TooMany),
            Some(b'{') if self.objects == MOST_OBJECTS => Err(Fault::TooMany),
            Some(b'{' | b'[') if depth == MOST_DEPTH => Err(Fault::TooDeep),
            Some(b'{') => self.object(depth + 1),
            Some(b'[') => self.sequence(b']', |checker| checker.value(depth + 1)),
            Some(b'"') => self.string().map(drop),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ => {
                let rest = &self.text[self.at..];
                let word = ["true", "false", "null"].into_iter().find(|w| rest.starts_with(w));
                self.at += word.ok_or(Fault::Syntax)?.len();
                Ok(())
            }
        }
    }

    fn object(&mut self, depth: usize) -> Result<(), Fault> {
        self.objects += 1;
        let first = self.keys.len();
        self.sequence(b'}', |checker| {
            require(checker.peek() == Some(b'"'))?;
            let key = checker.string()?;
            checker.keys.push(unescape(key));
            require(checker.peek() == Some(b':'))?;
            checker.at += 1;
            checker.value(depth)
        })?;
        let keys = &mut self.keys[first..];
        keys.sort_unstable();
        if keys.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(Fault::DuplicateKey);
        }
        self.keys.truncate(first);
        Ok(())
    }

    fn sequence(
        &mut self,
        close: u8,
        mut part: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.at += 1;
        if self.peek() != Some(close) {
            part(self)?;
            while self.peek() == Some(b',') {
                self.at += 1;
                part(self)?;
            }
        }
        require(self.take(&[close]))
    }

    /// What stands between the quotes.
    fn string(&mut self) -> Result<&'a str, Fault> {
        let (bytes, start) = (self.text.as_bytes(), self.at + 1);
        let mut at = start;
        loop {
            at += memchr::memchr2(b'"', b'\\', &bytes[at..]).ok_or(Fault::Syntax)?;
            at += match &bytes[at..] {
                [b'"', ..] => break,
                [_, b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [_, b'u', a, b, c, d, ..]
                    if [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit) =>
                {
                    6
                }
                _ => return Err(Fault::Syntax),
            };
        }
        // With no early exit, this compiles to vector instructions.
        require(bytes[start..at].iter().fold(u8::MAX, |least, &byte| least.min(byte)) >= b' ')?;
        self.at = at + 1;
        Ok(&self.text[start..at])
    }

    fn number(&mut self) -> Result<(), Fault> {
        self.take(b"-");
        if !self.take(b"0") {
            self.digits()?;
        }
        if self.take(b".") {
            self.digits()?;
        }
        if self.take(b"eE") {
            self.take(b"+-");
            self.digits()?;
        }
        Ok(())
    }

    fn digits(&mut self) -> Result<(), Fault> {
        let count = self.text[self.at..].bytes().take_while(u8::is_ascii_digit).count();
        self.at += count;
        require(count > 0)
    }

    fn take(&mut self, any_of: &[u8]) -> bool {
        let is_there = self.text.as_bytes().get(self.at).is_some_and(|byte| any_of.contains(byte));
        self.at += usize::from(is_there);
        is_there
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        while self.take(b" \t\r\n") {}
        self.text.as_bytes().get(self.at).copied()
    }
}

fn require(holds: bool) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::Syntax) }
}
