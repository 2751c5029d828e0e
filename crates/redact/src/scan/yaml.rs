//! Walks the lines that are indented under a key.

use super::Pass;
use super::scope::{Scope, Stop, Syntax};
use crate::rules::RuleId;
use crate::rules::likeness::is_mere_flag;
use crate::syntax::bytes::{Around, is_blank, is_line_end};
use crate::syntax::key::{Key, MAX_KEY, Separator};
use crate::syntax::lines::starts_log_record;
use crate::syntax::margin::{Margin, follows_omission};
use crate::syntax::quote::Quote;
use crate::syntax::value::{is_null, starts_key};

const MAX_STRAYS: u8 = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Block {
    key_column: usize,
    holds: Holds,
    /// Its columns are counted from the end of this.
    margin: Option<Margin>,
    /// Another writer's lines since the last of its own.
    strays: u8,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    Members,
    /// One text, with no keys of its own.
    Text,
    /// The rest of one word, after a single blank.
    Word,
}

impl Pass<'_> {
    /// Opens a block after the line that ends at `line_end`, if `key` is the first thing on it.
    pub(super) fn open_block(&mut self, rule: RuleId, key: &Key, line_end: usize, holds: Holds) {
        // A mask may have taken the punctuation that showed the key to end a sentence.
        let mut brackets =
            memchr::memchr_iter(b'[', &self.text[key.start.saturating_sub(1)..key.end]);
        if brackets
            .any(|at| self.rules.mask_end(self.text, key.start.saturating_sub(1) + at).is_some())
        {
            return;
        }
        // "Mind the following symptoms:" leads into a text.
        let name = &self.text[key.start..key.end];
        if memchr::memchr_iter(b' ', name).count() > 2 && !self.rules.is_whole_key(name) {
            return;
        }
        let own_column = key.column(self.text).map(|column| (column, None));
        let past_margin = || {
            let (margin, content) = Margin::before(self.text, key.end)?;
            let start = key.start.max(content);
            let is_first = self.text[content..start].iter().all(|byte| b" -".contains(byte));
            (is_first && holds != Holds::Word).then_some((start - content, Some(margin)))
        };
        if let Some((key_column, margin)) =
            own_column.or_else(past_margin).filter(|_| key.separator == Separator::Colon)
        {
            let syntax = Syntax::Block(Block { key_column, holds, margin, strays: 0 });
            self.open_scope(Scope { rule, syntax }, self.text.line_end(line_end));
        }
    }

    pub(super) fn walk_block(&mut self, rule: RuleId, block: &mut Block, mut at: usize) -> Stop {
        let text = self.text;
        loop {
            at = text.until(self.limit).skip(at, is_line_end);
            if at >= self.limit {
                return Stop::Paused(at);
            }
            if let Some(margin) = block.margin {
                let Some(content) = margin.end(text, at).filter(|_| !follows_omission(text, at))
                else {
                    return Stop::Closed(at);
                };
                at = content;
            }
            let (first, end) = (text.skip(at, is_blank), text.line_end(at));
            let is_item = text.has(first, b"- ") && block.holds == Holds::Members;
            // Some JSON printers put the opening bracket on a line of its own, under the key.
            let is_bracket =
                matches!(&text[first..end], b"{" | b"[") && block.holds == Holds::Members;
            if first < end && first - at + usize::from(is_item || is_bracket) <= block.key_column {
                // Another writer's line, unless it opens a block of its own.
                let is_stray =
                    starts_log_record(text, at) && !matches!(text[end - 1], b':' | b'{' | b'[');
                if !is_stray || block.holds == Holds::Word || block.strays == MAX_STRAYS {
                    return Stop::Closed(at);
                }
                (block.strays, at) = (block.strays + 1, end);
                continue;
            }
            if block.strays > 0 && !is_item && !starts_key(text, first, b":") {
                return Stop::Closed(at);
            }
            block.strays = 0;
            let end = first + text[first..end].trim_ascii_end().len();
            if block.holds == Holds::Word
                && (first != at + 1 || text[first..end].iter().any(|byte| b" :".contains(byte)))
            {
                return Stop::Closed(at);
            }
            if block.holds != Holds::Members {
                self.enclosed(rule, None, first..end);
            } else if text.at(first) != b'#' {
                self.block_line(rule, first + if is_item { 2 } else { 0 }, end);
            }
            at = text.line_end(end);
        }
    }

    fn block_line(&mut self, rule: RuleId, mut start: usize, mut end: usize) {
        let line = self.text.until(end);
        let key_end = line.until(start + MAX_KEY).skip(start, |byte| byte != b':');
        let has_key = line.at(key_end) == b':' && line.at(key_end + 1) <= b' ';
        if has_key {
            start = line.skip(key_end + 1, is_blank);
        }
        if let Some(quote) = Quote::at(line, start) {
            start += quote.width();
            end = quote.closing(line, start).end;
        } else if start >= end
            || is_null(&line[start..])
            || is_mere_flag(self.rules[rule].kind(), &line[start..])
            || matches!(line[start], b'|' | b'>')
        {
            return;
        } else if line[end - 1] == b',' {
            end -= 1;
        }
        self.enclosed(rule, has_key.then_some(key_end), start..end);
    }
}
