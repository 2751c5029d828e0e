//! A value on a later line than its key, at any indentation: a multipart form's part, PHP's `var_dump`, a
//! property list.

use super::Pass;
use super::scope::Stop;
use crate::Field;
use crate::rules::RuleId;
use crate::syntax::bytes::{
    Around, is_backslash, is_blank, is_escape_letter, is_line_end, skip_space,
};
use crate::syntax::quote::{Quote, ends_json_string};

const MAX_LINE: usize = 1024;

impl Pass<'_> {
    pub(super) fn walk_next_line(&mut self, rule: RuleId, mut at: usize) -> Stop {
        let text = self.text;
        loop {
            at = text.until(self.limit).skip(at, is_line_end);
            if at >= self.limit {
                return Stop::Paused(at);
            }
            let start = skip_space(text, at);
            let end = line_end(text.until(start + MAX_LINE), start);
            let line = &text[start..end];
            if line.starts_with(b"Content-") || line.starts_with(b"content-") {
                at = end;
                continue;
            }
            let kind_end = line.skip(0, |byte| byte.is_ascii_lowercase());
            let value = match (&line[..kind_end], line.at(kind_end)) {
                (b"string", b'(') => {
                    let quote = line.skip(line.skip(kind_end, |byte| byte != b' '), is_blank);
                    (start + quote + 1).min(end)..end - usize::from(line.ends_with(b"\""))
                }
                (b"int" | b"float", b'(') => {
                    start + kind_end + 1..start + line.skip(kind_end, |byte| byte != b')')
                }
                (b"array" | b"object" | b"bool", b'(') => end..end,
                (b"", b'<') => {
                    let content = line.skip(0, |byte| byte != b'>') + 1;
                    start + content..start + line.skip(content, |byte| byte != b'<')
                }
                // redis-cli's `4) "abc"`.
                (b"", b'0'..=b'9')
                    if let Some(sign) = line.windows(3).position(|sign| sign == b") \"")
                        && sign < 8 =>
                {
                    (start + sign + 3).min(end)..end - usize::from(line.ends_with(b"\""))
                }
                // An item of a YAML list, unless it is another option.
                (b"", b'-') if line.at(1) == b' ' => {
                    let value = match Quote::at(text, start + 2) {
                        Some(quote) => {
                            start + 2 + quote.width()
                                ..quote.closing(text.until(end), start + 2 + quote.width()).end
                        }
                        None => {
                            start + 2
                                ..start + memchr::memmem::find(line, b" #").unwrap_or(line.len())
                        }
                    };
                    if text.at(value.start) == b'-' { end..end } else { value }
                }
                // An empty part is followed by the boundary.
                _ if line.starts_with(b"--") => end..end,
                _ => start..end,
            };
            if value.start < value.end {
                self.cell(Field::certain(rule), value);
            }
            return Stop::Closed(end);
        }
    }
}

/// The end of the line, escaped or not, or of a JSON string around it.
fn line_end(text: &[u8], start: usize) -> usize {
    let is_escaped = !is_line_end(text.back(text.skip_back(start, MAX_LINE, is_blank), 1));
    if !is_escaped {
        return text.line_end(start).max(start);
    }
    let stops = |&at: &usize| {
        is_line_end(text[at]) || is_escape_letter(text, at) || ends_json_string(text, at)
    };
    let end = (start..text.len()).find(stops).unwrap_or(text.len().max(start));
    text.skip_back(end, end - start, is_backslash)
}
