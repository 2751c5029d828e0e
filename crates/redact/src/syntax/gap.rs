//! How two positions are related in the nesting of a record: by brackets on one line, by indentation across lines.

use std::ops::Range;

use super::bytes::{Around, is_alnum, is_blank, is_line_end};
use super::key::{MAX_KEY, is_key_byte};
use super::lines::starts_log_record;
use super::margin::viewer_margin_end;

/// How far back the start of a line is looked for.
const MAX_LINE: usize = 1024;

/// Depths on the way from one position to another, relative to the first.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Gap {
    /// The shallowest depth passed.
    pub lowest: i32,
    /// The depth of the first thing after the start, which for a parent's key is that of its members.
    pub first: i32,
    pub last: i32,
    /// Whether the way left what was opened just after the start.
    pub returned: bool,
    /// The shallowest depth at which a key stood, or zero.
    lowest_key: i32,
}

impl Gap {
    /// `None` if another log record begins in between.
    pub fn between(text: &[u8], from: usize, to: usize) -> Option<Self> {
        match memchr::memchr(b'\n', &text[from..to]) {
            None if text.back(from, 1) == b'>' && text.at(from) == b'<' => {
                Some(Self::by_tags(&text[from..to]))
            }
            None => Some(Self::by_brackets(&text[from..to])),
            // Indentation says nothing where a line was folded after a key.
            Some(feed) if text.has_before(from + feed, b"\":") => {
                Some(Self::by_brackets(&text[from..to]))
            }
            Some(_) => Self::by_indentation(text, from, to),
        }
    }

    /// Whether a key stood at a shallower depth, as none does between the items of an array.
    pub fn passed_key_above(self) -> bool {
        self.lowest_key < 0
    }

    pub fn joins_siblings(self) -> bool {
        self.lowest == 0 && self.last == 0
    }

    /// Whether the two ends lie at one depth in neighbouring items of an array.
    pub fn joins_items(self) -> bool {
        self.last == 0 && self.lowest < 0 && !self.passed_key_above()
    }

    /// Whether the way leaves one item of an array and enters another, to any depth.
    pub fn passes_to_item(self) -> bool {
        self.lowest < self.lowest_key && self.last > self.lowest
    }

    /// Whether the end is a member of what opens at the start, or of one of its items.
    pub fn enters_members(self) -> bool {
        !self.returned && self.last == self.first && self.last > 0
    }

    fn by_brackets(span: &[u8]) -> Self {
        let mut gap = Self::default();
        let opening = span.skip(0, |byte| matches!(byte, b'[' | b'{' | b'(' | b' '));
        gap.first = span[..opening].iter().filter(|&&byte| byte != b' ').count() as i32;
        for &byte in span {
            match byte {
                b'{' | b'[' | b'(' => gap.last += 1,
                b'}' | b']' | b')' => gap.descend_to(gap.last - 1),
                b':' | b'=' => gap.lowest_key = gap.lowest_key.min(gap.last),
                _ => {}
            }
        }
        gap
    }

    /// From just inside an element to a text in it, on one line.
    fn by_tags(span: &[u8]) -> Self {
        let mut gap = Self { first: 1, ..Self::default() };
        for open in memchr::memchr_iter(b'<', span) {
            let is_empty = span.back(span.skip(open, |byte| byte != b'>'), 1) == b'/';
            match span.at(open + 1) {
                b'/' | b'\\' => gap.last -= 1,
                b'!' | b'?' => {}
                _ => gap.last += i32::from(!is_empty),
            }
            gap.lowest = gap.lowest.min(gap.last);
        }
        Self { returned: gap.lowest < 0, ..gap }
    }

    fn by_indentation(text: &[u8], from: usize, to: usize) -> Option<Self> {
        let mut previous = Line::at(text, text.skip_back(from, MAX_LINE, |byte| byte != b'\n'));
        let origin = previous.level;
        let (mut gap, mut is_stray) = (Self::default(), false);
        for feed in memchr::memchr_iter(b'\n', &text[from..to]) {
            let line = Line::at(text, from + feed + 1);
            // Another writer's line, after one that promises more.
            let promises_more = matches!(
                text.back(text.skip_back(from + feed, 1, is_line_end), 1),
                b',' | b'{' | b'['
            );
            let is_passed = text[from + feed + 1..to].contains(&b'\n');
            is_stray = (is_stray || promises_more)
                && is_passed
                && starts_log_record(text, from + feed + 1);
            if is_stray {
                continue;
            }
            if line.indent == 0
                && !line.is_item
                && !(line.is_member && (previous.is_member || previous.level > 0))
            {
                return None;
            }
            // A YAML list may sit at its parent's own indentation.
            gap.descend_to(line.indent + i32::from(line.is_item) - origin);
            gap.last = line.level - origin;
            if line.is_member {
                gap.lowest_key = gap.lowest_key.min(gap.last);
            }
            if gap.first == 0 && line.is_member {
                gap.first = gap.last;
            }
            previous = line;
        }
        Some(gap)
    }

    fn descend_to(&mut self, depth: i32) {
        self.last = depth;
        self.lowest = self.lowest.min(depth);
        self.returned |= depth <= 0;
    }
}

/// Whether the object that holds `value`, in an array, is a record of its own and not one of a person's documents:
/// it has a record's keys, or the value is part of a message. The previous value ended at `from`.
pub(crate) fn is_in_next_record(text: &[u8], from: usize, value: Range<usize>) -> bool {
    let holds = |word: &[u8]| memchr::memmem::find(&text[from..value.start], word).is_some();
    let follows_word =
        matches!(text.back(value.start, 1), b' ' | b'=') && !text.has_before(value.start, b"\": ");
    let is_in_message =
        follows_word || (text.at(value.end) == b' ' && is_alnum(text.at(value.end + 1)));
    holds(b"},")
        && holds(b"\":")
        && (is_in_message || holds(b"\"_id") || holds(b"\"_source") || holds(b"timestamp"))
}

#[derive(Clone, Copy)]
struct Line {
    indent: i32,
    /// The column of its content, past any list dash or opening bracket.
    level: i32,
    is_item: bool,
    /// Starts with `key:`, `"key":` or an XML tag.
    is_member: bool,
}

impl Line {
    fn at(text: &[u8], start: usize) -> Self {
        let text = text.until(start + MAX_LINE);
        let start = viewer_margin_end(text, start).unwrap_or(start);
        let first = text.skip(start, is_blank);
        let is_item = text.has(first, b"- ");
        let content = text.skip(first + if is_item { 2 } else { 0 }, |byte| {
            is_blank(byte) || matches!(byte, b'{' | b'[')
        });
        let key_end = text
            .until(content + MAX_KEY)
            .skip(content, |byte| is_key_byte(byte) || matches!(byte, b'"' | b'\''));
        let after = text.at(key_end + 1);
        let has_key = text.at(key_end) == b':'
            && (is_blank(after) || is_line_end(after) || text.back(key_end, 1) == b'"');
        let is_own_record = first == start && content > first && !is_item;
        Self {
            indent: (first - start) as i32,
            level: (content - start) as i32,
            is_item,
            is_member: !is_own_record && (has_key || (first > start && text.at(content) == b'<')),
        }
    }
}
