//! The body of a PEM or PGP private key: on lines of its own, escaped into one, or each line behind a log prefix.

use super::Pass;
use super::scope::{ARMOURED, Scope, Stop, Syntax};
use super::span::Basis;
use crate::rules::RuleId;
use crate::rules::likeness::is_one_common_word;
use crate::rules::spec::Detector;
use crate::syntax::bytes::{Around, is_alnum, is_backslash, is_escape_letter, is_line_end};

/// A run this long is key material wherever it stands; full lines have 64 to 76 characters.
const FULL_LINE: usize = 40;
/// Headers and a blank line may precede the body. After more lines without it, only runs of a full line's width count.
const IDLE_LINES: u8 = 5;
/// Another writer may put this many lines in a row among the key's.
const MAX_IDLE_LINES: u8 = 200;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct PrivateKey {
    idle_lines: u8,
    /// The two bytes before the last run, if it was a full line: the short last line will follow the same two.
    lead_in: Option<[u8; 2]>,
}

impl Pass<'_> {
    /// "PRIVATE KEY" ends at `end`.
    pub(super) fn private_key(&mut self, end: usize) {
        let text = self.text;
        let start = text.skip_back(end, 48, |byte| byte != b'-');
        let is_header = text.has(end, b"-----") && text.has(start, b"BEGIN ");
        if let Some(rule) = self.rules.detector(Detector::PrivateKey).filter(|_| is_header) {
            let syntax = Syntax::PrivateKey(PrivateKey { idle_lines: 0, lead_in: None });
            self.open_in(ARMOURED, Scope { rule, syntax }, end + 5);
        }
    }

    pub(super) fn walk_private_key(
        &mut self,
        rule: RuleId,
        key: &mut PrivateKey,
        mut at: usize,
    ) -> Stop {
        let text = self.text;
        while at < self.limit {
            if text.has(at, b"-----END") || key.idle_lines > MAX_IDLE_LINES {
                return Stop::Closed(at);
            }
            if !is_base64(text[at]) || is_escape_letter(text, at) {
                key.idle_lines +=
                    u8::from(text[at] == b'\n' || (text[at] == b'n' && is_escape_letter(text, at)));
                at = self.rules.mask_end(text, at).unwrap_or(at + 1);
                continue;
            }
            let end = run_end(text, at);
            let lead_in = [text.back(at, 2), text.back(at, 1)]
                .map(|byte| if is_base64(byte) { b'A' } else { byte });
            let is_alone = is_line_end(text.at(end))
                || matches!(text.at(end), b'\\' | b'"' | b'\'')
                || text.has(end, b" -----")
                || text.has(end, b"-----");
            let follows_break = is_line_end(lead_in[1]) || lead_in == *b"\\A";
            let is_last_line = is_alone
                && key.lead_in.is_some_and(|last| last == lead_in || follows_break)
                && (end - at).is_multiple_of(4)
                && !is_one_common_word(&text[at..end]);
            // A key that was cut short, or PGP's checksum.
            let is_fragment = is_alone
                && follows_break
                && (text[at] == b'='
                    || (end - at >= 12 && !text[at..end].iter().all(u8::is_ascii_lowercase)));
            let is_key = if key.idle_lines <= IDLE_LINES {
                end - at >= FULL_LINE || is_last_line || is_fragment
            } else {
                let is_mixed = text[at..end].iter().skip(1).any(u8::is_ascii_uppercase)
                    && text[at..end].iter().any(u8::is_ascii_lowercase);
                is_mixed
                    && (is_last_line
                        || is_fragment
                        || (is_alone && matches!(end - at, 64 | 70 | 76)))
            };
            if is_key {
                self.found(rule, at..end, Basis::SecretKey);
                let lead_in = if end - at >= FULL_LINE { Some(lead_in) } else { key.lead_in };
                *key = PrivateKey { idle_lines: 0, lead_in };
            }
            at = end;
        }
        Stop::Paused(at)
    }
}

/// Some JSON encoders write `/` as `\/`.
fn run_end(text: &[u8], mut at: usize) -> usize {
    loop {
        at = text.skip(at, is_base64);
        let slash = text.until(at + 16).skip(at, is_backslash);
        if text.at(slash) != b'/' {
            return at;
        }
        at = slash;
    }
}

const fn is_base64(byte: u8) -> bool {
    is_alnum(byte) || matches!(byte, b'+' | b'/' | b'=')
}
