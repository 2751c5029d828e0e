//! The triggers a byte at a time, with no SIMD and no filter: what `triggers.rs` must equal.

use std::ops::Range;

use super::Pass;
use super::classes::{HASH_LENGTH, NOISE_LENGTH};
use super::layouts::RECORD_DIGITS;
use super::triggers::Hit;
use crate::rules::shapes::may_end_shape;
use crate::rules::starts::{BEFORE, RARE_PAIRS, TOKEN_LENGTH, bucket, starts_like_hash};
use crate::syntax::bytes::{Around, is_alnum, is_escape_letter, is_token_byte};

impl Pass<'_> {
    /// Returns what is left of `range` for the real triggers, which is nothing.
    pub(super) fn reference(&mut self, range: Range<usize>) -> Range<usize> {
        let text = self.text;
        let is_letter = |byte: u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
        let is_joiner = |byte: u8| is_token_byte(byte) && !is_alnum(byte);
        for at in range.clone() {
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
            let last = |count: usize| (0..count as isize).map(|back| byte(-back));
            let is_hex_letter = |byte: u8| matches!(byte, b'a'..=b'f');
            let is_in_hex = last(HASH_LENGTH)
                .all(|byte| is_hex_letter(byte) || byte.is_ascii_digit() || is_joiner(byte));
            let is_in_hex = is_in_hex
                || (-1..=3).map(byte).all(|byte| is_hex_letter(byte) || byte.is_ascii_digit());
            let is_spelled = (last(2).all(|byte| byte.is_ascii_lowercase()) && is_letter(byte(-2)))
                || last(3).all(|byte| byte.is_ascii_uppercase())
                || !is_alnum(byte(-2))
                || !last(2).all(|byte| byte.is_ascii());
            let is_in_noise = last(NOISE_LENGTH).all(is_alnum)
                && last(NOISE_LENGTH - 4).any(|byte| byte.is_ascii_digit());
            let is_final = !(1..=3).map(byte).all(is_alnum);
            if is_letter(this)
                && is_word
                && ((is_spelled && !is_in_noise) || is_final)
                && (stops || hump)
                && !is_in_hex
            {
                self.word(at + 1);
            }

            if may_end_shape(byte) {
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
            let maybe_base64 = is_token
                && ahead().any(|byte| byte.is_ascii_uppercase())
                && ahead().all(|byte| byte != b'.');
            let is_hex = starts_like_hash(&text[at..]);
            let pair = [text.back(at, 1), this].map(|byte| byte | (byte >> 1 & 0x20));
            let follows_digits = last(RECORD_DIGITS + 1).skip(1).all(|byte| byte.is_ascii_digit());
            let is_start = maybe_base64
                || RARE_PAIRS.contains(&&pair)
                || (this.is_ascii_uppercase() && follows_digits)
                || (is_token && !is_hex)
                || is_rare
                || (this == b'\\' && is_token_byte(next))
                || (is_joiner(this) && next.is_ascii_uppercase() && ends_capitalised())
                || this == 0xC2
                || ((this == b' ' || next == b' ' || this == b'\\')
                    && !is_letter(this)
                    && ends_capitalised())
                || ((0..3).all(|offset| !byte(offset).is_ascii()) && byte(3).is_ascii_uppercase())
                || (!this.is_ascii() && previous.is_ascii_digit());
            if is_start {
                let built_in = self
                    .rules
                    .starts
                    .candidates(&std::array::from_fn(|place| text.back(at + place, BEFORE)));
                let base64 = if maybe_base64 { bucket::BASE64 } else { 0 };
                self.start(Hit { at, buckets: built_in | base64 | bucket::LITERALS });
            }
        }
        range.end..range.end
    }
}
