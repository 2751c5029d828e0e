//! The triggers a byte at a time, with no SIMD and no filter: what `triggers.rs` must equal.

use std::ops::Range;

use super::Pass;
use super::triggers::Hit;
use crate::rules::starts::{TOKEN_LENGTH, bucket};
use crate::syntax::bytes::{Around, is_alnum, is_escape_letter, is_token_byte};

impl Pass<'_> {
    pub(super) fn reference(&mut self, range: Range<usize>) {
        let text = self.text;
        let is_letter = |byte: u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
        let is_joiner = |byte: u8| is_token_byte(byte) && !is_alnum(byte);
        for at in range {
            let byte = |offset: isize| {
                let index = at.wrapping_add_signed(offset);
                if is_escape_letter(text, index) { b'\n' } else { text.at(index) }
            };
            let (previous, this, next) = (byte(-1), byte(0), byte(1));

            let is_word = is_letter(previous)
                || is_joiner(previous)
                || (this.is_ascii_uppercase() && !is_alnum(previous));
            let stops = !next.is_ascii_alphabetic() && (this.is_ascii() || next.is_ascii());
            let hump = next.is_ascii_uppercase()
                && (!this.is_ascii_uppercase() || byte(2).is_ascii_lowercase());
            if is_letter(this) && is_word && (stops || hump) {
                self.word(at + 1);
            }

            if this.is_ascii_digit()
                && !next.is_ascii_digit()
                && (!next.is_ascii_alphabetic() || is_joiner(byte(-2)))
            {
                self.number(Hit { at: at + 1, buckets: !0 });
            }

            let ahead = || (0..TOKEN_LENGTH as isize).map(byte);
            let is_token = is_alnum(this) && !is_alnum(previous) && ahead().all(is_token_byte);
            let is_rare = this.is_ascii()
                && self.rules.starts.rare_bytes[usize::from(this & 15)] >> (this >> 4) & 1 == 1;
            let ends_capitalised = || {
                let first =
                    (1..).map(|back| byte(-back)).take_while(|&byte| is_letter(byte)).last();
                first.is_some_and(|first| !first.is_ascii_lowercase())
            };
            let is_start = is_token
                || is_rare
                || (this == b'\\' && is_token_byte(next))
                || (this == b' ' && ends_capitalised())
                || (!this.is_ascii() && previous.is_ascii_digit());
            if is_start {
                let built_in =
                    self.rules.starts.candidates(std::array::from_fn(|place| text.at(at + place)));
                let base64 = if is_token && ahead().any(|byte| byte.is_ascii_uppercase()) {
                    bucket::BASE64
                } else {
                    0
                };
                self.start(Hit { at, buckets: built_in | base64 | bucket::LITERALS });
            }
        }
    }
}
