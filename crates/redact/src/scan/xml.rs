//! The text of XML elements.

use super::Pass;
use super::relatives::Kind;
use super::scope::{Scope, Stop, Syntax};
use crate::Field;
use crate::rules::RuleId;
use crate::rules::field::Claim;
use crate::syntax::bytes::{Around, follows_alnum, is_backslash, is_line_end, skip_space};
use crate::syntax::key::MAX_KEY;
use crate::syntax::lines::starts_log_record;
use crate::syntax::quote::{Quote, ends_json_string};

const MAX_TAG: usize = 1024;
const CDATA: &[u8] = b"<![CDATA[";

struct Tag {
    /// Just past the `>`.
    end: usize,
    is_empty: bool,
    /// Its `value` attribute, which is where FHIR puts the text.
    value: Option<std::ops::Range<usize>>,
}

impl Pass<'_> {
    /// Handles the element whose name ends at `name_end`.
    pub(super) fn element(&mut self, field: Field, name_end: usize) {
        let text = self.text;
        let Some(tag) = Tag::from(text, name_end) else { return };
        self.state.done.key = self.state.done.key.max(name_end);
        if let Some(value) = tag.value {
            self.cell(field, value);
        }
        if tag.is_empty {
            return;
        }
        let first = skip_space(text, tag.end);
        let content = text_at(text, first);
        let is_closed = is_closing_tag(text, content.end) || text.has(content.end, b"]]>");
        let has_children = content.is_empty()
            && (is_line_end(text.at(first))
                || first == tag.end
                || text.back(first, 1) != b' '
                || first > tag.end + 1);
        if is_closed {
            let spans = self.state.spans.len();
            self.cell(field, content.clone());
            if content.start == name_end + 1 {
                self.pass_over_name(spans, content.end);
            }
        } else if (has_children || (first == tag.end && text.at(content.end) != b'<'))
            && !(field.is_certain() && self.is_type_parameter(name_end))
        {
            match field.claim {
                Some((rule, Claim::Certain)) => {
                    self.open_scope(Scope { rule, syntax: Syntax::Element { depth: 1 } }, tag.end)
                }
                _ => self.clue(Kind::Parent(field), tag.end..tag.end),
            }
        }
    }

    /// `Promise<Token>`, or a `<token>` in a comment or a string of its own.
    fn is_type_parameter(&self, name_end: usize) -> bool {
        let name = self.text.skip_back(name_end, MAX_KEY, |byte| byte != b'<');
        let is_alone = self.text.back(name, 2) == b'"'
            && Quote::at(self.text, skip_space(self.text, name_end + 1)).is_some();
        is_alone || follows_alnum(self.text, name.saturating_sub(1)) || self.is_in_source(name)
    }

    pub(super) fn walk_element(&mut self, rule: RuleId, depth: &mut usize, mut at: usize) -> Stop {
        let text = self.text;
        while at < self.limit {
            let is_new_record = || {
                !matches!(text[at], b' ' | b'\t' | b'<' | b'\n' | b'\r')
                    && !is_closing_tag(text, text_at(text, at).end)
            };
            if at > 0 && is_line_end(text[at - 1]) && is_new_record() {
                // One line of another writer's, between two that are an element each.
                let end = text.until(at + MAX_TAG).line_end(at);
                let follows_tag = text.back(text.skip_back(at, 2, is_line_end), 1) == b'>';
                if !follows_tag
                    || !starts_log_record(text, at)
                    || !is_line_end(text.at(end))
                    || text[at..end].has_any(b"<")
                {
                    return Stop::Closed(at);
                }
                at = end;
                continue;
            }
            let first = skip_space(text, at);
            let content = text_at(text, first);
            at = if is_line_end(text.at(first)) {
                first + 1
            } else if !content.is_empty() || text.has(first, CDATA) {
                let end = content.start + text[content.clone()].trim_ascii_end().len();
                // `<status>` describes the element around it, and FHIR's `<value>` or ISO 20022's `<Id>` do not.
                let name_end = (text.back(first, 1) == b'>').then(|| first - 1);
                self.enclosed(rule, name_end, content.start..end);
                content.end + if text.has(content.end, b"]]>") { 3 } else { 0 }
            } else if let Some(tag) = Tag::from(text, first + 1).filter(|_| text[first] == b'<') {
                if is_closing_tag(text, first) {
                    *depth -= 1;
                } else if !tag.is_empty && !matches!(text.at(first + 1), b'!' | b'?') {
                    *depth += 1;
                }
                if let Some(value) = tag.value {
                    self.enclosed(rule, Some(text.skip(first + 1, |byte| byte > b' ')), value);
                }
                if *depth == 0 {
                    return Stop::Closed(tag.end);
                }
                tag.end
            } else {
                return Stop::Closed(first);
            };
        }
        Stop::Paused(at.min(text.len()))
    }
}

impl Tag {
    /// Reads the rest of a tag from anywhere in its name.
    fn from(text: &[u8], from: usize) -> Option<Self> {
        let close = text.until(from + MAX_TAG).find_any(from, b"<>\n\r");
        if text.at(close) != b'>' {
            return None;
        }
        let value =
            text[from..close].windows(7).position(|name| name == b" value=").and_then(|offset| {
                let quote = Quote::at(text, from + offset + 7)?;
                let start = from + offset + 7 + quote.width();
                Some(start..quote.closing(text.until(close), start).end)
            });
        Some(Self { end: close + 1, is_empty: text.back(close, 1) == b'/', value })
    }
}

/// The text or CDATA at `start`, up to a tag, the end of the line or the end of a JSON string around it.
fn text_at(text: &[u8], start: usize) -> std::ops::Range<usize> {
    let is_cdata = text.has(start, CDATA);
    let start = start + if is_cdata { CDATA.len() } else { 0 };
    let mut end = start;
    loop {
        end = text.find_any(end, b"<]\"\n\r");
        let stops = match text.at(end) {
            b'<' => !is_cdata,
            b']' => is_cdata && text.has(end, b"]]>"),
            b'"' => ends_json_string(text, end),
            _ => true,
        };
        if stops {
            return start..text.skip_back(end, end - start, is_backslash);
        }
        end += 1;
    }
}

fn is_closing_tag(text: &[u8], at: usize) -> bool {
    text.at(at) == b'<' && text.at(text.until(at + 16).skip(at + 1, is_backslash)) == b'/'
}
