//! Changes to a document's text that leave every other byte alone.

use std::ops::Range;

use super::{Document, Format, Member, Node};

/// A part of the text, and what replaces it.
pub(in crate::clients) type Splice = (Range<usize>, String);

/// JSON's strings are also TOML's and YAML's.
pub(in crate::clients) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub(in crate::clients) fn list(words: &[String]) -> String {
    format!("[{}]", words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(", "))
}

impl Document {
    /// `None` if two of them overlap.
    pub fn spliced<'a>(&self, splices: impl Iterator<Item = &'a Splice>) -> Option<String> {
        let mut splices: Vec<_> = splices.collect();
        splices.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut text, mut at) = (String::new(), 0);
        for (range, new) in splices {
            text.push_str(self.text.get(at..range.start)?);
            text.push_str(new);
            at = range.end;
        }
        Some(text + self.text.get(at..)?)
    }

    pub fn written(&self, span: &Range<usize>) -> String {
        self.text[span.clone()].into()
    }

    /// `key` is a plain word.
    pub fn rename(&self, member: &Member, key: &str) -> Splice {
        (member.key_span.clone(), self.key(key))
    }

    /// Replaces the key's value, in whatever style it was written.
    pub fn reset(&self, member: &Member, value: &str) -> Splice {
        let is_blank = member.node.is_null() && self.format == Format::Yaml;
        let rest = &self.text[member.key_span.end..];
        let value_end = match is_blank {
            true => {
                member.key_span.end + rest.find(['\r', '\n', '#', ',', '}']).unwrap_or(rest.len())
            }
            false => member.node.span.end,
        };
        let end = self.text[..value_end].trim_end().len();
        (member.key_span.start..end, self.pair(&member.key, value))
    }

    pub fn add_after(&self, map: &Node, member: &Member, key: &str, value: &str) -> Splice {
        let (end, pair) = (member.node.span.end, self.pair(key, value));
        if self.is_bracketed(map) {
            return (end..end, self.comma_before(member.key_span.start) + &pair);
        }
        // In TOML this keeps the start of a dotted key, and in YAML the column.
        let mut margin = self.margin(member.key_span.start).to_string();
        if self.format == Format::Yaml {
            margin = margin.replace('-', " ");
        }
        let end = self.end_of_line(end);
        (end..end, format!("{}{margin}{pair}", self.line_end()))
    }

    pub fn remove(&self, map: &Node, member: &Member) -> Splice {
        let (start, end) = (member.key_span.start, member.node.span.end);
        let before = self.text[..start].trim_end();
        let range = if self.is_bracketed(map) {
            let after = self.text[end..].trim_start();
            match (before.strip_suffix(','), after.strip_prefix(',')) {
                (Some(before), _) => before.len()..end,
                (None, Some(after)) => start..self.text.len() - after.len(),
                (None, None) => start..end,
            }
        } else {
            let line = start - self.margin(start).len();
            line.saturating_sub(self.line_end().len())..self.end_of_line(end)
        };
        (range, String::new())
    }

    /// Lays the words out as the list's first item is.
    pub fn prepend(&self, member: &Member, words: &[String]) -> Splice {
        let node = &member.node;
        let Some(first) = node.items().first().map(|item| item.span.start) else {
            let inside = node.span.start + 1;
            return match self.is_bracketed(node) && !node.is_null() {
                true => (inside..inside, list(words)[1..].trim_end_matches(']').into()),
                false => self.reset(member, &list(words)),
            };
        };
        let separator = match self.is_bracketed(node) {
            true => self.comma_before(first),
            false => format!("{}{}", self.line_end(), self.margin(first)),
        };
        (first..first, words.iter().map(|word| quote(word) + &separator).collect())
    }

    pub fn drop_front(&self, member: &Member, count: usize) -> Splice {
        match member.node.items() {
            items if count < items.len() => {
                (items[0].span.start..items[count].span.start, String::new())
            }
            _ => self.reset(member, "[]"),
        }
    }

    fn key(&self, key: &str) -> String {
        let is_plain = key.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
        if self.format != Format::Json && is_plain { key.into() } else { quote(key) }
    }

    fn pair(&self, key: &str, value: &str) -> String {
        let sign = if self.format == Format::Toml { " =" } else { ":" };
        format!("{}{sign} {value}", self.key(key))
    }

    /// A TOML table's span is its `[header]`, so a map counts only with braces.
    fn is_bracketed(&self, node: &Node) -> bool {
        self.text[node.span.start..].starts_with(if node.is_map() { '{' } else { '[' })
    }

    fn comma_before(&self, at: usize) -> String {
        let before = self.text[..at].trim_end_matches([' ', '\t']);
        match before.ends_with('\n') {
            true => format!(",{}{}", self.line_end(), &self.text[before.len()..at]),
            false => ", ".into(),
        }
    }

    fn margin(&self, at: usize) -> &str {
        self.text[..at].rsplit('\n').next().unwrap_or_default()
    }

    fn end_of_line(&self, at: usize) -> usize {
        self.text[at..].find(['\r', '\n']).map_or(self.text.len(), |length| at + length)
    }

    fn line_end(&self) -> &'static str {
        let is_crlf = self.line_starts.first().is_some_and(|at| self.text[..*at].ends_with("\r\n"));
        if is_crlf { "\r\n" } else { "\n" }
    }
}
